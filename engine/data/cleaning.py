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

_GAP_READINGS = 10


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
    if readings.norms is None or readings.norms.every == 1:
        return _clean_rows(readings, recipe, outage, outcome, keep_rows)
    # A tag with a clock of its own has its neighbours in its own readings, not in the rows beside them.
    every, rows = readings.norms.every, np.flatnonzero(np.isfinite(readings.values))
    restarts = np.diff(np.cumsum(readings.restarts)[rows], prepend=-1) > 0
    restarts[1:] |= np.diff(rows) > _GAP_READINGS * every
    step_s = readings.step_s and readings.step_s * every
    own = replace(readings, values=readings.values[rows], restarts=restarts, step_s=step_s)
    cleaned = (
        _clean_rows(own, recipe, outage[rows], outcome, keep_rows) if len(rows) else Cleaned(own.values, {})
    )
    values = readings.values.copy()
    values[rows] = cleaned.values
    return Cleaned(values, {fault: rows[marked] for fault, marked in cleaned.marks.items()})


def _clean_rows(
    readings: Readings, recipe: Recipe, outage: BoolArray, outcome: bool, keep_rows: bool
) -> Cleaned:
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
        rows = marks[fault]
        values = values.copy()
        values[rows] = np.nan
        if rule.action is Action.CLIP:
            values[rows] = np.clip(raw[rows], *_clip_bounds(readings, fault))
        elif rule.action is Action.REPLACE and not outcome:
            values[rows] = _held(values, rows, readings)
        if keep_rows and not outcome and fault not in (Fault.SENTINEL, Fault.RANGE):
            values[rows] = np.where(np.isnan(values[rows]), raw[rows], values[rows])
    return Cleaned(values, marks)


def _clip_bounds(readings: Readings, fault: Fault) -> tuple[float, float]:
    if fault is Fault.OFF:
        return 0.0, np.inf
    if fault is Fault.RANGE or readings.norms is None:
        return valid_bounds(readings.tag)
    return readings.norms.low, readings.norms.high


def _held(values: FloatArray, rows: IntArray, readings: Readings) -> FloatArray:
    """For each of these rows the last good value, if that is recent and no gap lies between them."""
    anchors = np.append(0, np.flatnonzero(np.isfinite(values) | readings.restarts))
    last = anchors[np.searchsorted(anchors, rows, "right") - 1]
    return np.where(rows - last <= readings.longest_purge, values[last], np.nan)
