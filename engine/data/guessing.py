"""First guesses for new data: each tag's quantity, unit and valid range, and a step for ragged rows."""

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
    even = len(steps) >= 10 and np.mean(np.isclose(steps, np.median(steps), rtol=0.01) & (steps > 0)) > 0.95
    rises = np.sum(steps > 0)
    return bool(even or (rises >= 50 and len(steps) >= 200 and np.sum(steps < 0) < 0.002 * rises))


def guess_resampling(dataset: Dataset, target: str | None) -> Step | None:
    """A step at which tags and files that were logged at different moments meet on evenly spaced rows."""
    return _ragged_step(dataset, target) or _slowest_recording(dataset)


def _slowest_recording(dataset: Dataset) -> Step | None:
    """The longest step among files that were exported at different intervals."""
    recordings = [] if dataset.time is None else np.split(dataset.time, dataset.breaks)
    steps = [step_s for time in recordings if len(time) >= FEWEST_ROWS and (step_s := clock_step_s(time))]
    return Step(max(steps), "s") if steps and max(steps) > GAP_STEPS * min(steps) else None


def _ragged_step(dataset: Dataset, target: str | None) -> Step | None:
    """The pace of the target, or else of the middle tag. Slower inputs are held between their readings."""
    rows = min(int(TRAINING_SHARE * len(dataset)), 10 * _SAMPLE_ROWS)
    if dataset.time is None or not (step_s := clock_step_s(dataset.time[:rows])):
        return None
    seconds = (dataset.time[:rows] - dataset.time[0]) / np.timedelta64(1, "s")
    named = [column for column in dataset.columns if column.name == target]
    moments = (seconds[np.isfinite(column.values[:rows])] for column in named or dataset.columns)
    paces = sorted((np.quantile(np.diff(times), 0.9), len(times)) for times in moments if len(times) > 10)
    if not paces:
        return None
    pace_s, readings = paces[(len(paces) - 1) // 2]
    multiples = np.diff(seconds) / step_s
    even = np.mean((multiples > 0.5) & (np.abs(multiples - np.round(multiples)) < 0.2)) > 0.8
    sparse = readings < 0.6 * rows and pace_s > 1.5 * np.quantile(np.diff(seconds), 0.9)
    if even and not sparse:
        return None
    return Step(float(next((size for size in _ROUND_STEPS_S if size >= 0.98 * pace_s), pace_s)), "s")
