"""First guesses for new data: each tag's quantity, unit and valid range, and a step for ragged rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.core.arrays import FloatArray
from engine.data.dataset import Column, Dataset
from engine.data.naming import guess_quantity, guess_unit, words
from engine.data.norms import FEWEST_ROWS
from engine.data.recipe import Step
from engine.data.rows import TRAINING_SHARE
from engine.data.tags import Quantity, Tag
from engine.data.timeline import GAP_STEPS, clock_step_s

_PHYSICAL_RANGES = {Quantity.OXYGEN: (-1.0, 25.0), Quantity.HUMIDITY: (-5.0, 110.0)}
_ROUND_STEPS_S = (1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200, 86_400)
_SAMPLE_ROWS = 20_000


def guess_tag(column: Column) -> Tag:
    """The tag with what its words and its earlier values tell. It has no role yet."""
    unit = column.unit or guess_unit(column.name, column.description)
    quantity = guess_quantity(column.name, column.description, unit)
    early = column.values[: max(int(TRAINING_SHARE * len(column.values)), 3)]
    sample = early[:: 1 + len(early) // _SAMPLE_ROWS]
    sample = sample[np.isfinite(sample)]
    # A column called 'No' is more often a row number than nitric oxide.
    if (quantity is Quantity.UNKNOWN or words(column.name) == "no") and _counts(early[:_SAMPLE_ROWS]):
        quantity = Quantity.COUNTER
    tag = Tag(column.name, unit, column.description, quantity)
    if quantity in _PHYSICAL_RANGES and len(sample):
        low, high = _PHYSICAL_RANGES[quantity]
        # Values that often lie outside are in another unit, or scaled.
        if np.mean((sample >= max(low, 0)) & (sample <= high)) > 0.9:
            return replace(tag, valid_low=low, valid_high=high)
    return tag


def _counts(values: FloatArray) -> bool:
    """Whether the values climb as a row number, a clock or a totaliser does."""
    steps = np.diff(values[np.isfinite(values)])
    if len(steps) < 10 or np.median(steps) <= 0:
        return False
    even = np.mean(np.isclose(steps, np.median(steps), rtol=0.01)) > 0.95
    return bool(even or (len(steps) >= 200 and np.mean(steps < 0) < 0.001 and np.mean(steps > 0) > 0.9))


def guess_resampling(dataset: Dataset, inputs: Sequence[str], target: str | None) -> Step | None:
    """A step at which tags and files that were logged at different moments meet on evenly spaced rows."""
    return _ragged_step(dataset, inputs, target) or _slowest_recording(dataset)


def _slowest_recording(dataset: Dataset) -> Step | None:
    """The longest step among files that were exported at different intervals."""
    recordings = [] if dataset.time is None else np.split(dataset.time, dataset.breaks)
    steps = [step_s for time in recordings if len(time) >= FEWEST_ROWS and (step_s := clock_step_s(time))]
    return Step(max(steps), "s") if steps and max(steps) > GAP_STEPS * min(steps) else None


def _ragged_step(dataset: Dataset, inputs: Sequence[str], target: str | None) -> Step | None:
    rows = min(int(TRAINING_SHARE * len(dataset)), 10 * _SAMPLE_ROWS)
    if dataset.time is None or not (step_s := clock_step_s(dataset.time[:rows])):
        return None
    seconds = (dataset.time[:rows] - dataset.time[0]) / np.timedelta64(1, "s")
    logged = {
        column.name: present
        for column in dataset.columns
        if (column.name in inputs or column.name == target)
        and (present := np.isfinite(column.values[:rows])).sum() > 10
    }
    spacings = {name: np.quantile(np.diff(seconds[present]), 0.9) for name, present in logged.items()}
    if not spacings:
        return None
    # One laboratory value a day must not set the pace for minute data.
    limit = 15 * np.quantile(list(spacings.values()), 0.5, method="lower")
    paced = [name for name, spacing in spacings.items() if spacing <= limit or name == target]
    complete = np.logical_and.reduce([logged[name] for name in paced])
    multiples = np.diff(seconds) / step_s
    even = np.mean((multiples > 0.5) & (np.abs(multiples - np.round(multiples)) < 0.2)) > 0.8
    slowest = max(spacings[name] for name in paced)
    sparse = complete.mean() < 0.6 and slowest > 1.5 * np.quantile(np.diff(seconds), 0.9)
    if even and not sparse:
        return None
    return Step(float(next((size for size in _ROUND_STEPS_S if size >= 0.98 * slowest), slowest)), "s")
