"""The models' policy on one tag's readings: which they leave out, and what they do about them.

Codes, zeros and freezes are the record's findings. The rest is a model's own taste: it must not learn from a
spike, from a reading outside the valid range, or from the rows beside a purge.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray, true_runs
from engine.data.recipe import Action, Fault, Recipe
from engine.plant.span_gas import SETTLED, SETTLED_STEPS
from engine.plant.symptoms import Symptoms
from engine.plant.tag import Quantity, Tag
from engine.plant.thresholds import LEAP_STEPS, Thresholds

_STOPPED = -0.02  # Of a mill's top: anything above is a transmitter's slight offset.
# Readings that spread evenly below zero belong to a deviation or a scaled value: the median is small beside
# the top, and the lowest tenth is well below zero without bunching at the bottom.
_CENTRED, _WELL_BELOW, _BUNCHED = 0.3, -0.1, 0.05

_LONGEST_PURGE_S, _LONGEST_PURGE_ROWS = 3600.0, 200  # Anything longer is taken for the plant's own doing.
_ZERO_GAS = 0.03  # Of the median: no flue gas at all, with the analyser's offset.
_RECOVERY = 3  # In lengths of the purge: how far span gas and recovery may reach beside it.

_LONGEST_SPIKE_ROWS = 2  # A real peak takes longer to come and go.
# Of a spike's height: it gets there in one row, falls all the way back, and is flat if it has two rows.
_SUDDEN, _BACK, _FLAT = 0.9, 0.1, 0.25
# A spike's distance from the usual range, as shares of its spread, its median and, for an emission, its top.
_SPIKE_MARGINS = (0.5, 0.05, 0.5)
# In slow data a whole real event fits into one row, so only the absurd is a spike.
_SLOW_SPIKE_MARGINS = (5, 0.5, 5)
_SLOW_STEP_S, _SLOW_STEP_SHARE = 600.0, 0.15  # Slow by the clock, or by a usual step's share of the spread.


def valid_bounds(tag: Tag) -> tuple[float, float]:
    return (
        -np.inf if tag.valid_low is None else tag.valid_low,
        np.inf if tag.valid_high is None else tag.valid_high,
    )


def _longest_purge(symptoms: Symptoms) -> int:
    return max(round(_LONGEST_PURGE_S / symptoms.step_s), 1) if symptoms.step_s else _LONGEST_PURGE_ROWS


def _below_zero(symptoms: Symptoms, values: FloatArray) -> BoolArray:
    """A stopped mill's transmitter may read far below zero. A slight offset is left as it is."""
    usual = symptoms.usual
    if usual is None or usual.high < 0:
        return symptoms.nothing()
    centred = abs(usual.median) < _CENTRED * usual.high
    if centred and usual.low + _BUNCHED * usual.spread < usual.lower_decile < _WELL_BELOW * usual.high:
        return symptoms.nothing()
    return values < _STOPPED * max(usual.high, 1)


def _purges(symptoms: Symptoms, values: FloatArray) -> BoolArray:
    """The analyser sees air or zero gas, then perhaps span gas, and takes a while to recover."""
    usual, quantity = symptoms.usual, symptoms.tag.quantity
    if usual is None or not usual.is_rarely_low:
        return symptoms.nothing()
    certain = (values < _ZERO_GAS * usual.median) & (quantity is not Quantity.OXYGEN)
    purged = symptoms.zeros & np.isfinite(values)
    if quantity is Quantity.UNKNOWN:
        purged &= np.abs(values) < _ZERO_GAS * usual.median
    if not purged.any():
        return purged
    purged = purged & (certain | (symptoms.run_lengths(np.diff(purged)) <= _longest_purge(symptoms)))
    found = purged.copy()
    for start, stop in zip(*true_runs(purged), strict=True):
        reach = min(_RECOVERY * (stop - start) + 2, _longest_purge(symptoms))
        found[stop : stop + _unsettled(symptoms, values, usual, start, stop, reach, forward=True)] = True
        if not symptoms.live:
            found[start - _unsettled(symptoms, values, usual, start, stop, reach, forward=False) : start] = (
                True
            )
    return found


def _unsettled(
    symptoms: Symptoms,
    values: FloatArray,
    usual: Thresholds,
    start: int,
    stop: int,
    reach: int,
    forward: bool,
) -> int:
    """How many rows beside a purge are still far from the level that the tag had before it."""
    before = values[max(start - 3 * reach, 0) : start]
    before = before[np.isfinite(before)]
    level = np.median(before) if len(before) else usual.median
    rows = (
        np.arange(stop, min(stop + reach, len(values)))
        if forward
        else np.arange(start - 1, max(start - reach, 0) - 1, -1)
    )
    joined = ~np.logical_or.accumulate(symptoms.restarts[rows if forward else rows + 1])
    near = max(SETTLED * usual.median, SETTLED_STEPS * usual.step)
    far = joined & (np.abs(values[rows] - level) > near)
    if not symptoms.live:
        # On its way from zero gas to span gas the reading passes through its usual level.
        far[1:-1] |= far[:-2] & far[2:]
        if far.all():
            # The plant has moved to another level meanwhile, so only the leaps belong to the purge.
            leaps = np.abs(np.diff(values[rows])) > SETTLED_STEPS * usual.step
            return int(np.flatnonzero(leaps).max(initial=-1)) + 1
    return int(np.argmin(np.append(far, False)))


def _spikes(symptoms: Symptoms, values: FloatArray) -> BoolArray:
    """One or two rows that leap far outside the usual range and straight back."""
    usual, found = symptoms.usual, symptoms.nothing()
    if usual is None or usual.spread == 0:
        return found
    above, below = _spike_margins(symptoms, usual)
    rows = np.flatnonzero((values > usual.high + above) | (values < usual.low - below))
    padded = np.pad(values, (1, _LONGEST_SPIKE_ROWS), constant_values=np.nan)
    restarts = np.pad(symptoms.restarts, (0, _LONGEST_SPIKE_ROWS), constant_values=True)
    leap = np.abs(values[rows] - padded[rows])
    excess = np.abs(values[rows] - np.clip(values[rows], usual.low, usual.high))
    sudden = ~restarts[rows] & (leap > LEAP_STEPS * usual.step) & (leap > _SUDDEN * excess)
    rows, excess = rows[sudden], excess[sudden]
    if symptoms.live:
        found[rows] = True
        return found
    for length in range(1, _LONGEST_SPIKE_ROWS + 1):
        after = padded[rows + length + 1]
        joined = ~restarts[rows + length]
        back = joined & (np.abs(after - np.clip(after, usual.low, usual.high)) <= _BACK * excess)
        for offset in range(length):
            found[rows[back] + offset] = True
        # A spike's second row is as high as its first; a peak that is dying away is lower.
        going_on = joined & ~back & (np.abs(after - values[rows]) < _FLAT * excess)
        rows, excess = rows[going_on], excess[going_on]
    return found


def _spike_margins(symptoms: Symptoms, usual: Thresholds) -> tuple[float, float]:
    """How far above and below the usual range a spike lies."""
    is_co = symptoms.tag.quantity is Quantity.CO
    slow = (symptoms.step_s or 0) >= _SLOW_STEP_S or usual.step > _SLOW_STEP_SHARE * usual.spread
    of_spread, of_median, of_top = _SLOW_SPIKE_MARGINS if slow and not is_co else _SPIKE_MARGINS
    margin = max(of_spread * usual.spread, of_median * abs(usual.median))
    if is_co:
        return np.inf, margin
    if symptoms.tag.quantity.is_emission or symptoms.tag.role.is_output:
        return max(margin, usual.spread, of_top * abs(usual.high)), margin
    return margin, margin


_FINDERS: dict[Fault, Callable[[Symptoms, FloatArray], BoolArray]] = {
    Fault.SENTINEL: lambda symptoms, _: symptoms.codes,
    Fault.RANGE: lambda symptoms, _: symptoms.passed_over,
    Fault.OFF: _below_zero,
    Fault.PURGE: _purges,
    Fault.SPIKE: _spikes,
    Fault.FROZEN: lambda symptoms, _: symptoms.freezes,
}
"""Each is given the values that are still believed."""


def can_have(tag: Tag, fault: Fault) -> bool:
    """Whether the fault is looked for in this tag without a rule of its own."""
    match fault:
        case Fault.OFF:
            return tag.quantity is Quantity.MILL
        case Fault.PURGE:
            # A modelled tag whose name tells nothing is most likely NOx.
            nameless = tag.role.is_output and tag.quantity in (Quantity.OTHER_EMISSION, Quantity.UNKNOWN)
            return nameless or tag.quantity in (Quantity.NOX, Quantity.OXYGEN)
        case Fault.FROZEN if not tag.is_reading and not tag.role.is_output:
            return False
        case Fault.FROZEN:
            return tag.quantity.is_analysed or (tag.role.is_output and tag.quantity is Quantity.UNKNOWN)
        case _:
            return True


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
    """A tag's raw rows after cleaning. `marks` holds the raw rows on which each fault was found.

    A `slow` tag has a clock of its own.
    """

    values: FloatArray
    marks: dict[Fault, IntArray]
    slow: bool


def clean(symptoms: Symptoms, recipe: Recipe, outage: BoolArray, outcome: bool, keep_rows: bool) -> Cleaned:
    """Find each fault among the readings that are still believed, and act on it.

    A reading of an `outcome` is never made up, so it is excluded rather than replaced. With `keep_rows`, as
    in a file to predict, an input is left empty only where it holds no reading at all.
    """
    raw, marks = symptoms.values, {}
    values = believed = raw
    for fault, find in _FINDERS.items():
        rule = recipe.rule(fault, symptoms.tag.name)
        if rule.tag is None and not can_have(symptoms.tag, fault):
            continue
        found = find(symptoms, believed)
        if fault is not Fault.PURGE:
            found = found & ~np.isnan(believed)
        if fault in (Fault.PURGE, Fault.SPIKE, Fault.FROZEN):
            # On a stopped unit, analysers rightly see air and stand still.
            found = found & ~outage[symptoms.rows]
        if not found.any():
            continue
        marks[fault] = rows = np.flatnonzero(found)
        if rule.action is Action.KEEP:
            continue
        believed, values = np.where(found, np.nan, believed), np.where(found, np.nan, values)
        if rule.action is Action.CLIP:
            values[rows] = np.clip(raw[rows], *_clip_bounds(symptoms, fault))
        elif rule.action is Action.REPLACE and not outcome:
            values[rows] = _held(values, rows, symptoms)
        if keep_rows and not outcome and fault not in (Fault.SENTINEL, Fault.RANGE):
            values[rows] = np.where(np.isnan(values[rows]), raw[rows], values[rows])
    if isinstance(own := symptoms.rows, slice):
        return Cleaned(values, marks, slow=False)
    spread = np.full(len(outage), np.nan)
    spread[own] = values
    return Cleaned(spread, {fault: own[marked] for fault, marked in marks.items()}, slow=True)


def _clip_bounds(symptoms: Symptoms, fault: Fault) -> tuple[float, float]:
    if fault is Fault.OFF:
        return 0.0, np.inf
    if fault is Fault.RANGE or symptoms.usual is None:
        return valid_bounds(symptoms.tag)
    return symptoms.usual.low, symptoms.usual.high


def _held(values: FloatArray, rows: IntArray, symptoms: Symptoms) -> FloatArray:
    """For each of these rows the last good value, if that is recent and no gap lies between them."""
    anchors = np.append(0, np.flatnonzero(np.isfinite(values) | symptoms.restarts))
    last = anchors[np.searchsorted(anchors, rows, "right") - 1]
    return np.where(rows - last <= _longest_purge(symptoms), values[last], np.nan)
