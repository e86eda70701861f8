"""Which raw rows are used, and where they are split into training, validation and test periods."""

from collections.abc import Callable, Iterable

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.core.constants import TRAINING_SHARE, VALIDATION_SHARE
from engine.data.recipe import Exclusion, Recipe, RowRule, outcomes
from engine.data.signals import Periods
from engine.plant.alignment import carried
from engine.plant.operation import Operation
from engine.plant.record import Witnesses
from engine.plant.tag import Quantity
from engine.plant.timeline import Timeline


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
        found |= carried(broken, np.isfinite(values))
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


def witnesses_of(recipe: Recipe) -> Witnesses:
    """The raw tags that may tell a model whether the unit runs. No modelled tag is among them."""
    modelled, time = outcomes(recipe), recipe.description.operating_time.tag
    usable = time and time.name not in modelled and recipe.formula(time.name) is None
    return Witnesses(tuple(load_tags(recipe, modelled)), time.name if time and usable else None)


def ruling_tags(recipe: Recipe) -> list[str]:
    """The tags that decide which rows are used."""
    told = witnesses_of(recipe)
    return [*told.loads, *filter(None, [told.operating_time]), *(rule.tag for rule in recipe.row_rules)]


def outages(operation: Operation) -> BoolArray:
    """The rows on which the unit is off. A single row without load is left to be a spike."""
    off = operation.off
    return np.asarray(off & (np.append(False, off[:-1]) | np.append(off[1:], False) | (operation.given == 0)))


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
