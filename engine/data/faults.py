"""Finding the readings of one tag that cannot be believed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray, true_runs
from engine.data.naming import is_set_point
from engine.data.norms import Norms, is_code
from engine.data.recipe import Fault
from engine.data.tags import Quantity, Tag
from engine.data.units import AIR_OXYGEN

_LONGEST_SPIKE_ROWS = 2
_LONGEST_PURGE_S = 3600.0
_LONGEST_PURGE_ROWS = 200
_SLOW_STEP_S = 600.0


@dataclass(frozen=True, eq=False)
class Readings:
    """One tag's raw rows, with NaN for those already found faulty.

    No fault is judged across a row that `restarts` marks. `live` readings are judged as they arrive, from the
    rows before them alone.
    """

    tag: Tag
    values: FloatArray
    norms: Norms | None
    restarts: BoolArray
    step_s: float | None
    live: bool = False

    @property
    def longest_purge(self) -> int:
        return max(round(_LONGEST_PURGE_S / self.step_s), 1) if self.step_s else _LONGEST_PURGE_ROWS

    def nothing(self) -> BoolArray:
        return np.zeros(len(self.values), dtype=bool)


def run_bounds(begins: BoolArray) -> tuple[IntArray, IntArray]:
    """For each row, the first row of its run and the row after the last."""
    starts = np.flatnonzero(begins)
    run = np.cumsum(begins) - 1
    return starts[run], np.append(starts[1:], len(begins))[run]


def _run_lengths(readings: Readings, changes: BoolArray) -> IntArray:
    """The length of each row's run; for live readings, its length so far."""
    starts, stops = run_bounds(readings.restarts | np.append(True, changes))
    return (np.arange(1, len(starts) + 1) if readings.live else stops) - starts


def sentinels(readings: Readings) -> BoolArray:
    """Codes such as -9999, unless the tag really reads about that much: 999 mbar is ordinary weather."""
    values, norms = readings.values, readings.norms
    if norms is None:
        return is_code(values) & ((values < 0) | (values >= 1e20))
    margin = max(norms.spread, 0.1 * abs(norms.median))
    unusual = (values < norms.low - margin) | (values > norms.high + margin)
    codes = is_code(values) & unusual
    # A historian that averages or interpolates mixes the code into the rows beside it.
    joined, found = ~readings.restarts[1:], codes.copy()
    found[1:] |= codes[:-1] & joined & unusual[1:]
    if not readings.live:
        found[:-1] |= codes[1:] & joined & unusual[:-1]
    # A flow may stop, but a hot pipe or the atmosphere reads exactly zero only when the signal is lost.
    never_zero = readings.tag.quantity in (Quantity.TEMPERATURE, Quantity.AMBIENT_PRESSURE)
    return found | (values == 0) if never_zero and norms.lower_decile > 0.6 * norms.high > 0 else found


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
    norms = readings.norms
    if norms is None or norms.high < 0:
        return readings.nothing()
    # Readings that spread evenly below zero belong to a deviation or a scaled value.
    centred = abs(norms.median) < 0.3 * norms.high
    if centred and norms.low + 0.05 * norms.spread < norms.lower_decile < -0.1 * norms.high:
        return readings.nothing()
    return readings.values < -0.02 * max(norms.high, 1)


def purges(readings: Readings) -> BoolArray:
    """The analyser sees air or zero gas, then perhaps span gas, and takes a while to recover."""
    values, norms = readings.values, readings.norms
    # A tag that often reads near zero says nothing by doing so.
    if norms is None or not 0 < 0.5 * norms.median < norms.lower_decile:
        return readings.nothing()
    if readings.tag.quantity is Quantity.OXYGEN:
        if norms.median > 18:
            return readings.nothing()
        purged = (values > AIR_OXYGEN - 0.25 * (AIR_OXYGEN - norms.median)) & (values < AIR_OXYGEN + 1.5)
        purged |= values < 0.05 * norms.median
        certain = readings.nothing()
    elif readings.tag.quantity is Quantity.UNKNOWN:
        purged = certain = np.abs(values) < 0.03 * norms.median
    else:
        purged, certain = values < 0.2 * norms.lower_decile, values < 0.03 * norms.median
    if not purged.any():
        return purged
    purged = purged & (certain | (_run_lengths(readings, np.diff(purged)) <= readings.longest_purge))
    found = purged.copy()
    for start, stop in zip(*true_runs(purged), strict=True):
        reach = min(3 * (stop - start) + 2, readings.longest_purge)
        found[stop : stop + _unsettled(readings, norms, start, stop, reach, forward=True)] = True
        if not readings.live:
            found[start - _unsettled(readings, norms, start, stop, reach, forward=False) : start] = True
    return found


def _unsettled(readings: Readings, norms: Norms, start: int, stop: int, reach: int, forward: bool) -> int:
    """How many rows beside a purge are still far from the level that the tag had before it."""
    before = readings.values[max(start - 3 * reach, 0) : start]
    before = before[np.isfinite(before)]
    level = np.median(before) if len(before) else norms.median
    rows = (
        np.arange(stop, min(stop + reach, len(readings.values)))
        if forward
        else np.arange(start - 1, max(start - reach, 0) - 1, -1)
    )
    joined = ~np.logical_or.accumulate(readings.restarts[rows if forward else rows + 1])
    far = joined & (np.abs(readings.values[rows] - level) > max(0.12 * norms.median, 3 * norms.step))
    if not readings.live:
        # On its way from zero gas to span gas the reading passes through its usual level.
        far[1:-1] |= far[:-2] & far[2:]
        if far.all():
            # The plant has moved to another level meanwhile, so only the leaps belong to the purge.
            leaps = np.abs(np.diff(readings.values[rows])) > 3 * norms.step
            return int(np.flatnonzero(leaps).max(initial=-1)) + 1
    return int(np.argmin(np.append(far, False)))


def spikes(readings: Readings) -> BoolArray:
    """One or two rows that leap far outside the usual range and straight back. A real peak takes longer."""
    values, norms = readings.values, readings.norms
    found = readings.nothing()
    if norms is None or norms.spread == 0:
        return found
    above, below = _spike_margins(readings, norms)
    rows = np.flatnonzero((values > norms.high + above) | (values < norms.low - below))
    padded = np.pad(values, (1, _LONGEST_SPIKE_ROWS), constant_values=np.nan)
    restarts = np.pad(readings.restarts, (0, _LONGEST_SPIKE_ROWS), constant_values=True)
    leap = np.abs(values[rows] - padded[rows])
    excess = np.abs(values[rows] - np.clip(values[rows], norms.low, norms.high))
    sudden = ~restarts[rows] & (leap > 6 * norms.step) & (leap > 0.9 * excess)
    rows, excess = rows[sudden], excess[sudden]
    if readings.live:
        found[rows] = True
        return found
    for length in range(1, _LONGEST_SPIKE_ROWS + 1):
        after = padded[rows + length + 1]
        joined = ~restarts[rows + length]
        back = joined & (np.abs(after - np.clip(after, norms.low, norms.high)) <= 0.1 * excess)
        for offset in range(length):
            found[rows[back] + offset] = True
        # A spike's second row is as high as its first; a peak that is dying away is lower.
        going_on = joined & ~back & (np.abs(after - values[rows]) < 0.25 * excess)
        rows, excess = rows[going_on], excess[going_on]
    return found


def _spike_margins(readings: Readings, norms: Norms) -> tuple[float, float]:
    """How far above and below the usual range a spike lies."""
    margin = max(0.5 * norms.spread, 0.05 * abs(norms.median))
    if readings.tag.quantity is Quantity.CO:
        return np.inf, margin
    # In slow data a whole real event fits into one row, so only the absurd is a spike.
    slow = (readings.step_s or 0) >= _SLOW_STEP_S or norms.step > 0.15 * norms.spread
    if slow:
        margin = max(5 * norms.spread, 0.5 * abs(norms.median))
    if readings.tag.quantity.is_emission or readings.tag.role.is_output:
        return max(margin, norms.spread, (5 if slow else 0.5) * abs(norms.high)), margin
    return margin, margin


def freezes(readings: Readings) -> BoolArray:
    """The same reading for longer than chance explains. Its first row counts too, if the tag leapt there."""
    values, norms = readings.values, readings.norms
    if norms is None or norms.frozen_rows is None:
        return readings.nothing()
    changes = values[1:] != values[:-1]
    leaps = np.abs(np.diff(values)) > max(6 * norms.step, 0.25 * abs(norms.median))
    found: BoolArray = _run_lengths(readings, changes) >= norms.frozen_rows
    found &= np.append(False, ~changes | leaps)
    if readings.tag.quantity in (Quantity.NOX, Quantity.OXYGEN):
        return np.asarray(found & (values != 0))
    # Other tags rightly rest at either end of their range: no CO, a stopped mill, a full tank.
    edge = 0.01 * norms.spread
    return found & (values > norms.low + edge) & (values < norms.high - edge)


DETECTORS: dict[Fault, Callable[[Readings], BoolArray]] = {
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
        case Fault.FROZEN if is_set_point(tag.name, tag.description) and not tag.role.is_output:
            return False
        case Fault.FROZEN:
            return tag.quantity.is_analysed or (tag.role.is_output and tag.quantity is Quantity.UNKNOWN)
        case _:
            return True
