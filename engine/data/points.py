"""A table of test points, with one steady run in each row: its operating points, and what its columns are."""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.data.pipeline import PreparedData
from engine.plant.tag import Quantity, Role, Tag

SAME_LOAD_SHARE = 0.04
"""Of full load. A held load wanders less than this."""
HELD_SHARE = 0.01
"""Of its value. A speed or a pressure that a controller holds wanders less."""
FEWEST_RUNS = 6
"""At one load or operating point. Fewer cannot tell an effect from noise and drift."""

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
_NEVER_RESULTS = (*_LOADS, *WEATHER, *_SET, Quantity.MILL, Quantity.NOX)
_FEWEST_MODELLED = 8  # With fewer, the runs that are left out say next to nothing about the error.
_SPARE_RUNS = 4  # Beyond one for each input: the level, the run that is left out, and two for the noise.
_REPEATING_SHARE = 0.5  # Of the runs. A column with no more different values holds set-points.
_RESULT_SHARE, _RESULT_F = 0.5, 8.0  # Of a result's variance, the settings explain this much, and by this F.
_LONGEST_TEST = 1000  # Rows. A longer table is hardly plainly a test.
_SHORTEST_TREND = 50  # Rows. In fewer, even settings that were measured cannot be a trend's noise.
_JUMPING = 0.8  # Mean squared step over variance: 2 in a random order, and near 0 in a trend.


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


def results_among(tags: Sequence[Tag], inputs: FloatArray, controls: Sequence[int]) -> list[int]:
    """The columns of whole runs that follow the settings, as fuel consumption does.

    A model that held such a result still would miss the settings' effects. Without `controls`, the settings
    are the columns that hold set-points.
    """
    given = [c for c, tag in enumerate(tags) if tag.quantity in _SET or _repeats(inputs[:, c])]
    settings = list(controls) or [c for c in given if tags[c].quantity not in _LOADS]
    others = [column for column in range(len(tags)) if column not in settings]
    held, groups = operating_points(tags, inputs, others)
    loads = [column for column in others if tags[column].quantity in _LOADS]
    plain = np.column_stack([np.equal.outer(groups, np.unique(groups)), inputs[:, loads]])
    full = np.column_stack([plain, inputs[:, settings]])
    before, after = (np.sum((inputs - c @ np.linalg.lstsq(c, inputs)[0]) ** 2, axis=0) for c in (plain, full))
    follows = (before - after) * (len(inputs) - full.shape[1]) > _RESULT_F * len(settings) * after
    follows &= after < (1 - _RESULT_SHARE) * before
    return [
        c
        for c in others
        if follows[c] and c not in (*held, *given) and tags[c].quantity not in _NEVER_RESULTS
    ]


def _numbers_runs(tag: Tag, values: FloatArray) -> bool:
    if tag.quantity is not Quantity.UNKNOWN or tag.role is Role.CONTROL or tag.unit or (values % 1).any():
        return False
    consecutive = np.array_equal(np.sort(values), values.min() + np.arange(len(values)))
    return bool(consecutive and values.min() <= 1)


def unfit_for_points(prepared: PreparedData, names: Sequence[str]) -> dict[str, str]:
    """Of these tags, those that number the runs or are their results, each with the reason."""
    values = {prepared.recipe.tag(name): prepared.values(name) for name in names}
    known = {tag: own for tag, own in values.items() if np.isfinite(own).sum() >= FEWEST_RUNS}
    numbers = [tag for tag, own in known.items() if _numbers_runs(tag, own[np.isfinite(own)])]
    reasons = {tag.name: "it numbers the runs" for tag in numbers}
    if tags := [tag for tag in known if tag not in numbers]:
        inputs = np.column_stack([known[tag] for tag in tags])
        inputs = inputs[np.isfinite(inputs).all(axis=1)]
        controls = [column for column, tag in enumerate(tags) if tag.role is Role.CONTROL]
        for column in results_among(tags, inputs, controls) if len(inputs) >= FEWEST_RUNS else ():
            reasons[tags[column].name] = "it follows the settings, so it is a result of the runs and no cause"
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
