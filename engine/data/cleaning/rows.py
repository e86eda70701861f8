"""Which raw rows are used, and where they are split into training, validation and test periods."""

from collections.abc import Callable, Iterable

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, latest
from engine.core.constants import TRAINING_SHARE, VALIDATION_SHARE
from engine.data.cleaning.thresholds import Thresholds
from engine.data.recipe import Exclusion, Recipe, RowRule, outcomes
from engine.data.signals import Periods
from engine.plant.tag import Quantity
from engine.plant.timeline import Timeline

_OFF_LOAD_SHARE = 0.03  # Of the top load: above a meter's offset, and below any load that a unit can hold.
_SIGNED_SHARE = -0.1  # A "load" that swings lower is a deviation or a scaled value, and tells nothing.
_LONGEST_SILENCE_S = 8 * 3600.0  # A tag that is silent for longer than a shift is taken to be missing.


def in_exclusions(positions: FloatArray, exclusions: Iterable[Exclusion]) -> BoolArray:
    found = np.zeros(len(positions), dtype=bool)
    for period in exclusions:
        start = np.searchsorted(positions, period.start)
        found[start : np.searchsorted(positions, period.end, "right")] = True
    return found


def failing(rules: Iterable[RowRule], values_of: Callable[[str], FloatArray], rows: int) -> BoolArray:
    """The rows that break a rule. Where the tag has no reading, its last one counts."""
    found = np.zeros(rows, dtype=bool)
    for rule in rules:
        values = values_of(rule.tag)
        broken = values <= rule.value if rule.side == "above" else values >= rule.value
        found |= _carried_on(broken, np.isfinite(values))
    return found


def load_tags(recipe: Recipe, modelled: frozenset[str]) -> list[str]:
    """The raw tags that tell whether the unit runs: the measured loads, and of those the inputs."""
    loads = [
        tag
        for tag in recipe.tags
        if tag.quantity is Quantity.LOAD and tag.name not in modelled and recipe.formula(tag.name) is None
    ]
    loads = [tag for tag in loads if tag.is_reading] or loads
    return [tag.name for tag in [tag for tag in loads if tag.role.is_input] or loads]


def held_between(values: FloatArray, logged: BoolArray, timeline: Timeline) -> FloatArray:
    """A tag that is logged slowly, or only when it changes, keeps its value until the next one."""
    last = latest(logged)
    return np.where(timeline.positions - timeline.positions[last] <= _LONGEST_SILENCE_S, values[last], np.nan)


def _carried_on(state: BoolArray, known: BoolArray) -> BoolArray:
    """The state at the last row on which it was known."""
    return state if known.all() else state[latest(known)]


def ruling_tags(recipe: Recipe) -> list[str]:
    """The tags that decide which rows are used."""
    return [*load_tags(recipe, outcomes(recipe)), *(rule.tag for rule in recipe.row_rules)]


def outages(loads: Iterable[tuple[FloatArray, Thresholds | None]], timeline: Timeline) -> BoolArray:
    """The rows on which every load that is known is near zero. A single such row is left to be a spike."""
    off, running = np.zeros((2, len(timeline.positions)), dtype=bool)
    for values, usual in loads:
        if usual and usual.high > 0 and usual.low > _SIGNED_SHARE * usual.high:
            off |= np.abs(values) < _OFF_LOAD_SHARE * usual.high
            running |= values >= _OFF_LOAD_SHARE * usual.high
    off = _carried_on(off & ~running, off | running)
    return np.asarray(off & (np.append(False, off[:-1]) | np.append(off[1:], False)))


def periods_of(recipe: Recipe, timeline: Timeline, unusable: BoolArray) -> Periods:
    """The borders that the user chose, or those that divide the usable rows 60/20/20."""
    if recipe.split:
        borders = [recipe.split.validation_from, recipe.split.test_from]
        validation, test = np.searchsorted(timeline.prepared_positions, borders).tolist()
        return Periods(min(validation, test), test)
    usable = np.flatnonzero(~mostly(unusable, timeline))
    if len(usable) == 0:
        usable = np.arange(len(timeline))
    shares = np.array([TRAINING_SHARE, TRAINING_SHARE + VALIDATION_SHARE])
    return Periods(*usable[(shares * len(usable) + 1e-6).astype(int)].tolist())


def mostly(raw_mask: BoolArray, timeline: Timeline) -> BoolArray:
    """The prepared rows of which over half the raw rows are marked."""
    return timeline.means(raw_mask.astype(np.float64)) > 0.5 if timeline.is_resampled else raw_mask
