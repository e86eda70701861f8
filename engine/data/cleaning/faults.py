"""The faults of one tag's readings: how each is found, and what is done about it.

The limits are multiples of what is usual for the tag, so that they hold in any unit.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray, run_bounds, true_runs
from engine.data.cleaning.thresholds import FEWEST_ROWS, HUGE, Thresholds, is_code
from engine.data.recipe import Action, Fault, Recipe
from engine.plant.measures import AIR_OXYGEN
from engine.plant.tag import Quantity, Tag

_GAP_READINGS = 10  # A slowly logged tag that misses this many readings starts afresh.
_LEAP_STEPS = 6  # The plant does not move this many usual steps in one row.
_CODE_MARGIN = 0.1  # Of the median: a very steady tag still drifts, as the barometer does to 999 mbar.
_ALWAYS_HIGH = 0.6  # Of the top: a tag that stays above this cannot really be zero.
_STOPPED = -0.02  # Of a mill's top: anything above is a transmitter's slight offset.
# Readings that spread evenly below zero belong to a deviation or a scaled value: the median is small beside
# the top, and the lowest tenth is well below zero without bunching at the bottom.
_CENTRED, _WELL_BELOW, _BUNCHED = 0.3, -0.1, 0.05

_LONGEST_PURGE_S, _LONGEST_PURGE_ROWS = 3600.0, 200  # Anything longer is taken for the plant's own doing.
_RARELY_LOW = 0.5  # Of the median: a tag that often reads lower says nothing by reading near zero.
_AIRY_OXYGEN = 18.0  # O2 that is usually higher cannot be told from air.
_TOWARDS_AIR, _ABOVE_AIR = 0.25, 1.5  # Air reads up to a quarter of the way short, or 1.5 points over.
_ZERO_GAS, _ZERO_OXYGEN = 0.03, 0.05  # Of the median: zero gas, with the analyser's offset.
_DILUTED = 0.2  # Of the lower decile: no boiler's NOx falls so far, but a sample mixed with air does.
_RECOVERY = 3  # In lengths of the purge: how far span gas and recovery may reach beside it.
_SETTLED_SHARE, _SETTLED_STEPS = 0.12, 3  # A reading this near its earlier level has recovered.

_LONGEST_SPIKE_ROWS = 2  # A real peak takes longer to come and go.
# Of a spike's height: it gets there in one row, falls all the way back, and is flat if it has two rows.
_SUDDEN, _BACK, _FLAT = 0.9, 0.1, 0.25
# A spike's distance from the usual range, as shares of its spread, its median and, for an emission, its top.
_SPIKE_MARGINS = (0.5, 0.05, 0.5)
# In slow data a whole real event fits into one row, so only the absurd is a spike.
_SLOW_SPIKE_MARGINS = (5, 0.5, 5)
_SLOW_STEP_S, _SLOW_STEP_SHARE = 600.0, 0.15  # Slow by the clock, or by a usual step's share of the spread.

_LEAP_SHARE = 0.25  # Of the median: a freeze that begins with such a leap is faulty from its first row.
_EDGE = 0.01  # Of the spread: this near an end of its range, a tag may rightly rest.


@dataclass(frozen=True, eq=False)
class Readings:
    """One tag's raw rows, with NaN for those already found faulty.

    No fault is judged across a row that `restarts` marks. `live` readings are judged as they arrive, from the
    rows before them alone. `usual` is None where there were too few readings to learn it from.
    """

    tag: Tag
    values: FloatArray
    usual: Thresholds | None
    restarts: BoolArray
    step_s: float | None
    live: bool = False

    @property
    def longest_purge(self) -> int:
        return max(round(_LONGEST_PURGE_S / self.step_s), 1) if self.step_s else _LONGEST_PURGE_ROWS

    def nothing(self) -> BoolArray:
        return np.zeros(len(self.values), dtype=bool)


def _run_lengths(readings: Readings, changes: BoolArray) -> IntArray:
    """The length of each row's run; for live readings, its length so far."""
    starts, stops = run_bounds(readings.restarts | np.append(True, changes))
    return (np.arange(1, len(starts) + 1) if readings.live else stops) - starts


def sentinels(readings: Readings) -> BoolArray:
    """Codes such as -9999, unless the tag really reads about that much: 999 mbar is ordinary weather."""
    values, usual = readings.values, readings.usual
    if usual is None:
        return is_code(values) & ((values < 0) | (values >= HUGE))
    margin = max(usual.spread, _CODE_MARGIN * abs(usual.median))
    unusual = (values < usual.low - margin) | (values > usual.high + margin)
    codes = is_code(values) & unusual
    # A historian that averages or interpolates mixes the code into the rows beside it.
    joined, found = ~readings.restarts[1:], codes.copy()
    found[1:] |= codes[:-1] & joined & unusual[1:]
    if not readings.live:
        found[:-1] |= codes[1:] & joined & unusual[:-1]
    return found | (values == 0) if _never_zero(readings, usual) else found


def _never_zero(readings: Readings, usual: Thresholds) -> bool:
    """A flow may stop, but a hot pipe or the atmosphere reads exactly zero only when the signal is lost.

    A temperature that was high all summer may still reach zero in winter, and then it also reads near zero.
    """
    if readings.tag.quantity not in (
        Quantity.TEMPERATURE,
        Quantity.STEAM_TEMPERATURE,
        Quantity.AMBIENT_PRESSURE,
    ):
        return False
    cold = (readings.values != 0) & (np.abs(readings.values) < _RARELY_LOW * usual.lower_decile)
    return usual.lower_decile > _ALWAYS_HIGH * usual.high > 0 and int(cold.sum()) < FEWEST_ROWS


def valid_bounds(tag: Tag) -> tuple[float, float]:
    return (
        -np.inf if tag.valid_low is None else tag.valid_low,
        np.inf if tag.valid_high is None else tag.valid_high,
    )


def out_of_range(readings: Readings) -> BoolArray:
    low, high = valid_bounds(readings.tag)
    return (readings.values < low) | (readings.values > high)


def below_zero(readings: Readings) -> BoolArray:
    """A stopped mill's transmitter may read far below zero. A slight offset is left as it is."""
    usual = readings.usual
    if usual is None or usual.high < 0:
        return readings.nothing()
    centred = abs(usual.median) < _CENTRED * usual.high
    if centred and usual.low + _BUNCHED * usual.spread < usual.lower_decile < _WELL_BELOW * usual.high:
        return readings.nothing()
    return readings.values < _STOPPED * max(usual.high, 1)


def purges(readings: Readings) -> BoolArray:
    """The analyser sees air or zero gas, then perhaps span gas, and takes a while to recover."""
    values, usual = readings.values, readings.usual
    if usual is None or not 0 < _RARELY_LOW * usual.median < usual.lower_decile:
        return readings.nothing()
    if readings.tag.quantity is Quantity.OXYGEN:
        if usual.median > _AIRY_OXYGEN:
            return readings.nothing()
        airy = values > AIR_OXYGEN - _TOWARDS_AIR * (AIR_OXYGEN - usual.median)
        purged = (airy & (values < AIR_OXYGEN + _ABOVE_AIR)) | (values < _ZERO_OXYGEN * usual.median)
        certain = readings.nothing()
    elif readings.tag.quantity is Quantity.UNKNOWN:
        purged = certain = np.abs(values) < _ZERO_GAS * usual.median
    else:
        purged, certain = values < _DILUTED * usual.lower_decile, values < _ZERO_GAS * usual.median
    if not purged.any():
        return purged
    purged = purged & (certain | (_run_lengths(readings, np.diff(purged)) <= readings.longest_purge))
    found = purged.copy()
    for start, stop in zip(*true_runs(purged), strict=True):
        reach = min(_RECOVERY * (stop - start) + 2, readings.longest_purge)
        found[stop : stop + _unsettled(readings, usual, start, stop, reach, forward=True)] = True
        if not readings.live:
            found[start - _unsettled(readings, usual, start, stop, reach, forward=False) : start] = True
    return found


def _unsettled(
    readings: Readings, usual: Thresholds, start: int, stop: int, reach: int, forward: bool
) -> int:
    """How many rows beside a purge are still far from the level that the tag had before it."""
    before = readings.values[max(start - 3 * reach, 0) : start]
    before = before[np.isfinite(before)]
    level = np.median(before) if len(before) else usual.median
    rows = (
        np.arange(stop, min(stop + reach, len(readings.values)))
        if forward
        else np.arange(start - 1, max(start - reach, 0) - 1, -1)
    )
    joined = ~np.logical_or.accumulate(readings.restarts[rows if forward else rows + 1])
    near = max(_SETTLED_SHARE * usual.median, _SETTLED_STEPS * usual.step)
    far = joined & (np.abs(readings.values[rows] - level) > near)
    if not readings.live:
        # On its way from zero gas to span gas the reading passes through its usual level.
        far[1:-1] |= far[:-2] & far[2:]
        if far.all():
            # The plant has moved to another level meanwhile, so only the leaps belong to the purge.
            leaps = np.abs(np.diff(readings.values[rows])) > _SETTLED_STEPS * usual.step
            return int(np.flatnonzero(leaps).max(initial=-1)) + 1
    return int(np.argmin(np.append(far, False)))


def spikes(readings: Readings) -> BoolArray:
    """One or two rows that leap far outside the usual range and straight back."""
    values, usual = readings.values, readings.usual
    found = readings.nothing()
    if usual is None or usual.spread == 0:
        return found
    above, below = _spike_margins(readings, usual)
    rows = np.flatnonzero((values > usual.high + above) | (values < usual.low - below))
    padded = np.pad(values, (1, _LONGEST_SPIKE_ROWS), constant_values=np.nan)
    restarts = np.pad(readings.restarts, (0, _LONGEST_SPIKE_ROWS), constant_values=True)
    leap = np.abs(values[rows] - padded[rows])
    excess = np.abs(values[rows] - np.clip(values[rows], usual.low, usual.high))
    sudden = ~restarts[rows] & (leap > _LEAP_STEPS * usual.step) & (leap > _SUDDEN * excess)
    rows, excess = rows[sudden], excess[sudden]
    if readings.live:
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


def _spike_margins(readings: Readings, usual: Thresholds) -> tuple[float, float]:
    """How far above and below the usual range a spike lies."""
    is_co = readings.tag.quantity is Quantity.CO
    slow = (readings.step_s or 0) >= _SLOW_STEP_S or usual.step > _SLOW_STEP_SHARE * usual.spread
    of_spread, of_median, of_top = _SLOW_SPIKE_MARGINS if slow and not is_co else _SPIKE_MARGINS
    margin = max(of_spread * usual.spread, of_median * abs(usual.median))
    if is_co:
        return np.inf, margin
    if readings.tag.quantity.is_emission or readings.tag.role.is_output:
        return max(margin, usual.spread, of_top * abs(usual.high)), margin
    return margin, margin


def freezes(readings: Readings) -> BoolArray:
    """The same reading for longer than chance explains. Its first row counts too, if the tag leapt there."""
    values, usual = readings.values, readings.usual
    if usual is None or usual.frozen_rows is None:
        return readings.nothing()
    changes = values[1:] != values[:-1]
    leaps = np.abs(np.diff(values)) > max(_LEAP_STEPS * usual.step, _LEAP_SHARE * abs(usual.median))
    found: BoolArray = _run_lengths(readings, changes) >= usual.frozen_rows
    found &= np.append(False, ~changes | leaps)
    if readings.tag.quantity in (Quantity.NOX, Quantity.OXYGEN):
        return np.asarray(found & (values != 0))
    # Other tags rightly rest at either end of their range: no CO, a stopped mill, a full tank.
    edge = _EDGE * usual.spread
    return found & (values > usual.low + edge) & (values < usual.high - edge)


_DETECTORS: dict[Fault, Callable[[Readings], BoolArray]] = {
    Fault.SENTINEL: sentinels,
    Fault.RANGE: out_of_range,
    Fault.OFF: below_zero,
    Fault.PURGE: purges,
    Fault.SPIKE: spikes,
    Fault.FROZEN: freezes,
}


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
    """A tag's raw rows after cleaning. `marks` holds the raw rows on which each fault was found."""

    values: FloatArray
    marks: dict[Fault, IntArray]


def clean(readings: Readings, recipe: Recipe, outage: BoolArray, outcome: bool, keep_rows: bool) -> Cleaned:
    """Find each fault among the readings that are still believed, and act on it.

    A reading of an `outcome` is never made up, so it is excluded rather than replaced. With `keep_rows`, as
    in a file to predict, an input is left empty only where it holds no reading at all.
    """
    if readings.usual is None or readings.usual.every == 1:
        return _clean_rows(readings, recipe, outage, outcome, keep_rows)
    # A tag with a clock of its own has its neighbours in its own readings, not in the rows beside them.
    every, rows = readings.usual.every, np.flatnonzero(np.isfinite(readings.values))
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
    for fault, detect in _DETECTORS.items():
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
    if fault is Fault.RANGE or readings.usual is None:
        return valid_bounds(readings.tag)
    return readings.usual.low, readings.usual.high


def _held(values: FloatArray, rows: IntArray, readings: Readings) -> FloatArray:
    """For each of these rows the last good value, if that is recent and no gap lies between them."""
    anchors = np.append(0, np.flatnonzero(np.isfinite(values) | readings.restarts))
    last = anchors[np.searchsorted(anchors, rows, "right") - 1]
    return np.where(rows - last <= readings.longest_purge, values[last], np.nan)
