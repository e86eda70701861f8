"""Applying the cleaning rules to one tag. The raw values are never changed."""

from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.data.faults import DETECTORS, Readings, can_have, valid_bounds
from engine.data.recipe import Action, Fault, Recipe

ACTIONS: dict[Fault, tuple[Action, ...]] = {
    Fault.SENTINEL: (Action.EXCLUDE, Action.REPLACE, Action.KEEP),
    Fault.RANGE: tuple(Action),
    Fault.OFF: (Action.CLIP, Action.EXCLUDE, Action.KEEP),
    Fault.OUTAGE: (Action.EXCLUDE, Action.KEEP),
    Fault.PURGE: (Action.REPLACE, Action.EXCLUDE, Action.KEEP),
    Fault.SPIKE: (Action.REPLACE, Action.EXCLUDE, Action.CLIP, Action.KEEP),
    Fault.FROZEN: (Action.EXCLUDE, Action.KEEP),
}
"""What can sensibly be done about each fault."""


@dataclass(frozen=True, eq=False)
class Cleaned:
    """A tag's raw rows after cleaning. `marks` holds the raw rows on which each fault was found."""

    values: FloatArray
    marks: dict[Fault, IntArray]


def clean(readings: Readings, recipe: Recipe, outage: BoolArray, outcome: bool, keep_rows: bool) -> Cleaned:
    """Find each fault among the readings that are still believed, and act on it.

    A reading of an `outcome` is never made up, so it is excluded rather than replaced. With `keep_rows`, as
    in a file to predict, an input is left empty only where it holds no reading at all.
    """
    raw = readings.values
    values, marks = raw, {}
    for fault, detect in DETECTORS.items():
        rule = recipe.rule(fault, readings.tag.name)
        if rule.tag is None and not can_have(readings.tag, fault):
            continue
        found = detect(readings)
        if fault in (Fault.PURGE, Fault.SPIKE, Fault.FROZEN):
            # On a stopped unit, analysers rightly see air and stand still.
            found &= ~outage
        if not found.any():
            continue
        marks[fault] = np.flatnonzero(found)
        if rule.action is Action.KEEP:
            continue
        readings = replace(readings, values=np.where(found, np.nan, readings.values))
        if rule.action is Action.CLIP:
            mended = np.clip(raw, *_clip_bounds(readings, fault))
        elif rule.action is Action.REPLACE and not outcome:
            mended = _held(np.where(found, np.nan, values), readings.restarts, readings.longest_purge)
        else:
            mended = np.full(len(raw), np.nan)
        if keep_rows and not outcome and fault not in (Fault.SENTINEL, Fault.RANGE):
            mended = np.where(np.isnan(mended), raw, mended)
        values = np.where(found, mended, values)
    return Cleaned(values, marks)


def _clip_bounds(readings: Readings, fault: Fault) -> tuple[float, float]:
    if fault is Fault.OFF:
        return 0.0, np.inf
    if fault is Fault.RANGE or readings.norms is None:
        return valid_bounds(readings.tag)
    return readings.norms.low, readings.norms.high


def _held(values: FloatArray, restarts: BoolArray, most_rows: int) -> FloatArray:
    """Each missing value as the last good one, if that is recent and no gap lies between them."""
    rows = np.arange(len(values))
    last = np.maximum.accumulate(np.where(np.isfinite(values) | restarts, rows, 0))
    return np.where(rows - last <= most_rows, values[last], np.nan)
