"""A table of test points, with one steady run in each row: its operating points, and what its columns are."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.errors import InputError
from engine.data.analysis.correlation import correlation
from engine.data.pipeline import PreparedData
from engine.plant.tag import Quantity, Role, Tag

SAME_LOAD_SHARE = 0.04
"""Of full load. A held load wanders less than this."""
HELD_SHARE = 0.01
"""Of its value. A speed or a pressure that a controller holds wanders less."""
FEWEST_RUNS = 6
"""At one load or operating point. Fewer cannot tell an effect from noise and drift."""

_MOST_RUNS = 2000  # Time grows with the cube of the runs, and a longer table is no designed test.

TAKEN = (
    "The rows are taken for steady test runs, since they have no clock and their settings jump. If they are "
    "a trend, untick 'Each row is a test run' in the Data tab, or give --no-points."
)
HINT = (
    "The rows look like steady test runs and not like a trend. If they are, tick 'Each row is a test run' in "
    "the Data tab, or give --points."
)

_LOADS = (Quantity.LOAD, Quantity.COAL_FLOW)
WEATHER = (Quantity.AMBIENT_TEMPERATURE, Quantity.AMBIENT_PRESSURE, Quantity.HUMIDITY)
_SET = (Quantity.OXYGEN, Quantity.OVERFIRE_AIR, Quantity.DAMPER, Quantity.TILT, Quantity.REAGENT_FLOW)
_AIR = (Quantity.AIR_FLOW, Quantity.FLUE_GAS_FLOW)
_NEVER_RESULTS = (*_LOADS, *WEATHER, *_SET, Quantity.MILL, Quantity.NOX)
_FEWEST_MODELLED = 8  # With fewer, the runs that are left out say next to nothing about the error.
_SPARE_RUNS = 4  # Beyond one for each input: the level, the run that is left out, and two for the noise.
_REPEATING_SHARE = 0.5  # Of the runs. A column with no more different values holds set-points.
_RESULT_SHARE, _RESULT_F = 0.5, 8.0  # Of a result's variance, the settings explain this much, and by this F.
_OVERLAP = 1.3  # What independent settings explain singly adds up to what they explain together, nearly.
_SLIGHT_SHARE = 0.25  # Of its value. Settings move air or fuel by less, and a sweep of the load by more.
_DESIGN_R = 0.15  # A design's settings are uncorrelated, but for missed set-points and a lost run.
_RESIDUAL_R = 0.05  # Rounding and a fit to logarithms leave a residual this much of a setting or a level.
_RUNS_PER_LEVEL, _MOST_GAPS, _GAPS_SHARE = 4, 4, 0.9  # The gaps between up to five levels fill their range.
_COMPUTED_SHARE = 0.01  # Of its variance. The settings leave less of a column that was worked out from them.
_LONGEST_TEST = 1000  # Rows. A longer table is hardly plainly a test.
_SHORTEST_TREND = 50  # Rows. In fewer, even settings that were measured cannot be a trend's noise.
_JUMPING = 0.8  # Mean squared step over variance: 2 in a random order, and near 0 in a trend.


def check_runs(count: int) -> None:
    if count > _MOST_RUNS:
        raise InputError(
            f"A table of test points has at most {_MOST_RUNS:,} runs, and this one has {count:,} rows. "
            "Model them as a trend."
        )


def fewest_runs(inputs: FloatArray) -> int:
    """For a model from these whole (runs, inputs). One that is the same in all takes none."""
    return max(_FEWEST_MODELLED, int((inputs != inputs[:1]).any(axis=0).sum()) + _SPARE_RUNS)


def _levels(tag: Tag, values: FloatArray) -> IntArray | None:
    """A number for each run, shared by those at one held value; None where the tag was not held at levels."""
    width = (SAME_LOAD_SHARE if tag.quantity in _LOADS else HELD_SHARE) * np.abs(values).max()
    ordered = np.sort(values)
    parts = np.split(ordered, np.flatnonzero(np.diff(ordered) > width / 2) + 1)
    if tag.quantity in WEATHER or any(np.ptp(part) > width for part in parts):
        return None
    return np.searchsorted([part[0] for part in parts], values, "right") - 1


def operating_points(
    tags: Sequence[Tag], inputs: FloatArray, conditions: Sequence[int]
) -> tuple[list[int], IntArray]:
    """The `conditions` that were held while the settings were stepped, and each run's operating point.

    One that would leave most runs with few others at their point was stepped too, and is no part of it.
    """
    levels = {c: found for c in conditions if (found := _levels(tags[c], inputs[:, c])) is not None}
    held, groups = [], np.zeros(len(inputs), dtype=np.int64)
    while levels:
        splits = {
            c: np.unique(groups * len(inputs) + own, return_inverse=True)[1] for c, own in levels.items()
        }
        column = min(splits, key=lambda c: (tags[c].quantity not in _LOADS, splits[c].max()))
        del levels[column]
        if np.median(np.bincount(splits[column])[splits[column]]) >= FEWEST_RUNS:
            held.append(column)
            groups = splits[column]
    return held, groups


def _repeats(values: FloatArray) -> bool:
    return len(np.unique(values)) <= _REPEATING_SHARE * len(values)


def _settings(tags: Sequence[Tag], inputs: FloatArray, controls: Sequence[int]) -> list[int]:
    """Without `controls`, the columns that hold set-points."""
    given = (c for c, tag in enumerate(tags) if tag.quantity in _SET or _repeats(inputs[:, c]))
    return list(controls) or [c for c in given if tags[c].quantity not in _LOADS]


def results_among(tags: Sequence[Tag], inputs: FloatArray, controls: Sequence[int]) -> list[int]:
    """The columns of whole runs that follow the settings, as fuel consumption does.

    A model that held such a result still would miss the settings' effects. It takes several settings that
    were moved independently to show one. A column that goes with one setting, or with settings that move
    together, may as well be the condition that they follow, and so it stays a cause. So does one that
    changes as much as a load does, unless the settings are plainly a design.
    """
    settings = _settings(tags, inputs, controls)
    others = [column for column in range(len(tags)) if column not in settings]
    held, groups = operating_points(tags, inputs, others)
    loads = [column for column in others if tags[column].quantity in _LOADS]
    plain = np.column_stack([np.equal.outer(groups, np.unique(groups)), inputs[:, loads]])

    def left_by(columns: Sequence[int]) -> FloatArray:
        terms = np.column_stack([plain, inputs[:, list(columns)]])
        return np.asarray(inputs - terms @ np.linalg.lstsq(terms, inputs)[0])

    def improves_on(before: FloatArray) -> BoolArray:
        spare = len(inputs) - plain.shape[1] - len(settings)
        is_clear = (before - after) * spare > _RESULT_F * len(settings) * after
        return np.asarray(is_clear & (after < (1 - _RESULT_SHARE) * before))

    moves = left_by([])
    whole, after = moves.var(axis=0), left_by(settings).var(axis=0)
    singly = np.array([whole, *(left_by([setting]).var(axis=0) for setting in settings)])
    joint = improves_on(singly.min(axis=0)) & ((whole - singly).sum(axis=0) < _OVERLAP * (whole - after))
    air = np.array([tag.quantity in _AIR for tag in tags]) & improves_on(whole)
    is_slight = np.ptp(moves, axis=0) < _SLIGHT_SHARE * np.abs(inputs).max(axis=0)
    is_design = all(abs(correlation(*pair)) < _DESIGN_R for pair in combinations(moves.T[settings], 2))
    follows = ((joint | air) & is_slight) | (joint & is_design)
    return [
        c
        for c in others
        if follows[c]
        and c not in held
        and (not _repeats(inputs[:, c]) or after[c] < _COMPUTED_SHARE * whole[c])
        and tags[c].quantity not in _NEVER_RESULTS
    ]


def _is_bare(tag: Tag) -> bool:
    return tag.quantity is Quantity.UNKNOWN and tag.role is not Role.CONTROL and not tag.unit


def _numbers_runs(tag: Tag, values: FloatArray) -> bool:
    """They count up from 0 or 1, or all runs are in block 1."""
    if not _is_bare(tag) or values.min() not in (0, 1):
        return False
    return not np.ptp(values) or np.array_equal(np.sort(values), values.min() + np.arange(len(values)))


def _tells_kind_of_run(tag: Tag, values: FloatArray, settings: FloatArray) -> bool:
    """A design's corners, edges and centre differ in how many of their settings are at the middle."""
    middles = np.isclose(settings, (settings.min(axis=0) + settings.max(axis=0)) / 2).sum(axis=1)
    kinds = len(np.unique(middles))
    is_code = _is_bare(tag) and not (values % 1).any() and 1 < len(np.unique(values)) <= kinds
    return is_code and len(np.unique(np.column_stack([middles, values]), axis=0)) == kinds


def _is_residual(values: FloatArray, settings: FloatArray) -> bool:
    """Least squares leaves nothing of the level or of any setting, as no measured cause would by chance."""
    terms = np.column_stack([np.ones(len(values)), settings])
    fitted = terms @ np.linalg.lstsq(terms, values)[0]
    # A design's own factor is as free of the others, but keeps to a few levels.
    gaps = np.sort(np.diff(np.sort(values)))[::-1]
    is_stepped = gaps[: len(values) // _RUNS_PER_LEVEL][:_MOST_GAPS].sum() >= _GAPS_SHARE * np.ptp(values)
    return not is_stepped and bool(np.linalg.norm(fitted) < _RESIDUAL_R * np.linalg.norm(values))


def unfit_for_points(prepared: PreparedData, names: Sequence[str]) -> dict[str, str]:
    """Of these tags, those that keep the test's books or are its results, each with the reason."""
    values = {prepared.recipe.tag(name): prepared.values(name) for name in names}
    known = {tag: own for tag, own in values.items() if np.isfinite(own).sum() >= FEWEST_RUNS}
    numbers = [tag for tag, own in known.items() if _numbers_runs(tag, own[np.isfinite(own)])]
    reasons = {tag.name: "it numbers the runs" for tag in numbers}
    firsts = {level.label: level.name for level in reversed(prepared.recipe.levels)}
    reasons |= {
        name: f"the other words of '{label}' are measured against it" for label, name in firsts.items()
    }
    reasons = {name: reason for name, reason in reasons.items() if name in names}
    tags = [tag for tag in known if tag.name not in reasons]
    inputs = np.column_stack([known[tag] for tag in tags]) if tags else np.empty((0, 0))
    inputs = inputs[np.isfinite(inputs).all(axis=1)]
    if len(inputs) < FEWEST_RUNS:
        return reasons
    controls = [column for column, tag in enumerate(tags) if tag.role is Role.CONTROL]
    for column in results_among(tags, inputs, controls):
        reasons[tags[column].name] = "it follows the settings, so it is a result of the runs and no cause"
    for column, tag in enumerate(tags):
        settings = [c for c in _settings(tags, inputs, controls) if c != column and np.ptp(inputs[:, c])]
        if _tells_kind_of_run(tag, inputs[:, column], inputs[:, settings]):
            reasons[tag.name] = "it tells a design's centre from its other runs"
        elif column not in controls and _is_residual(inputs[:, column], inputs[:, settings]):
            reasons[tag.name] = "it holds the residuals of an earlier fit"
    return reasons


def looks_like_points(prepared: PreparedData) -> bool:
    """Whether rows that are taken for a trend have two or more inputs that jump between set-points."""
    rows = len(prepared.timeline.positions)
    if prepared.recipe.points or rows > _LONGEST_TEST:
        return False
    columns = [values[np.isfinite(values)] for values in map(prepared.raw, prepared.recipe.inputs)]
    jumping = [
        values
        for values in columns
        if len(values) >= FEWEST_RUNS and np.mean(np.diff(values) ** 2) > _JUMPING * values.var() > 0
        if _repeats(values) or rows < _SHORTEST_TREND
    ]
    return len(jumping) >= 2
