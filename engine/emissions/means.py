"""Means over a permit's averaging periods, and which of them have enough readings to be judged."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.constants import HOUR_S
from engine.data.permit import Averaging, Permit
from engine.plant.clock import Clock, Interval

_WHOLE = 0.95  # Of a month or a year: an export may begin or end a little off its border.
_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Means:
    """One entry for each period in which the unit ran; for a rolling mean, for each slot or day of it.

    An entry belongs to the slots from `first` up to `stop`, and its readings begin at slot `opening`. `mean`
    is of those readings, and `share` their part of the period's operating time. A period that is not `valid`
    has too few, perhaps because it is `cut` by the start or the end of the data.
    """

    first: IntArray
    stop: IntArray
    opening: IntArray
    start: FloatArray
    end: FloatArray
    mean: FloatArray
    share: FloatArray
    valid: BoolArray
    cut: BoolArray

    def on_slots(self, slots: int) -> FloatArray:
        """The valid mean that each slot belongs to, or NaN."""
        entries = np.searchsorted(self.stop, np.arange(slots), "right")
        within = np.append(self.first, slots)[entries] <= np.arange(slots)
        return np.where(within, np.append(np.where(self.valid, self.mean, np.nan), np.nan)[entries], np.nan)


@dataclass(frozen=True, eq=False)
class Series:
    """Values on the slots of a clock, of which only the `counted` ones matter. Means are weighted by time."""

    clock: Clock
    permit: Permit
    values: FloatArray
    counted: BoolArray

    def means(self, averaging: Averaging) -> Means:
        if averaging.interval is Interval.MINUTES:
            return self._rolling(60 * averaging.length)
        if averaging.interval is Interval.OPERATING_DAYS:
            return self._rolling_days(round(averaging.length))
        return self._calendar(averaging.interval)

    def mean(self, slots: slice) -> float:
        read = self._read[slots].sum()
        return float(self._weighted[slots].sum() / read) if read else np.nan

    @cached_property
    def _due(self) -> FloatArray:
        """The seconds of each slot that should have a reading."""
        return self.clock.seconds * self.counted

    @cached_property
    def _read(self) -> FloatArray:
        return self._due * np.isfinite(self.values)

    @cached_property
    def _weighted(self) -> FloatArray:
        return self._read * np.where(np.isfinite(self.values), self.values, 0)

    def _sums(self, interval: Interval) -> "_Sums":
        clock, permit = self.clock, self.permit
        first, start, end = clock.periods(interval)
        due, read, weighted, unlogged = (
            np.add.reduceat(terms, first)
            for terms in (self._due, self._read, self._weighted, clock.seconds * clock.between_exports)
        )
        # The unit may have run through whatever part of a period the data does not reach.
        unknown = unlogged + (clock.wall[0] - start).clip(0) + (end - clock.end).clip(0)
        if interval is Interval.HOUR:
            sound, percent, enough = read, permit.hour_percent, read + _ROUNDING >= 60 * permit.hour_minutes
        else:
            parts = self._hours if interval is Interval.DAY else self._days
            places = np.searchsorted(parts.first, first)
            sound, percent = np.add.reduceat(parts.due * parts.valid, places), permit.day_percent
            if interval is Interval.DAY:
                hours = np.add.reduceat(parts.valid * np.maximum(parts.due / HOUR_S, 1), places)
                enough = hours >= permit.day_hours
            else:
                enough = unknown <= (1 - _WHOLE) * (end - start)
        valid = enough & (read > 0) & (sound + _ROUNDING >= percent / 100 * (due + unknown))
        return _Sums(first, start, end, due, unknown, read, weighted, valid)

    @cached_property
    def _hours(self) -> "_Sums":
        return self._sums(Interval.HOUR)

    @cached_property
    def _days(self) -> "_Sums":
        return self._sums(Interval.DAY)

    def _calendar(self, interval: Interval) -> Means:
        sums = self._sums(interval)
        stop, ran = np.append(sums.first[1:], len(self.clock)), sums.due > 0
        first, share = sums.first[ran], _ratio(sums.read, sums.due + sums.unknown)[ran]
        mean, valid = _ratio(sums.weighted, sums.read)[ran], sums.valid[ran]
        cut = ~valid & (sums.unknown[ran] > 0)
        return Means(first, stop[ran], first, sums.start[ran], sums.end[ran], mean, share, valid, cut)

    def _rolling_days(self, count: int) -> Means:
        """At the end of each day on which the unit ran, over that day and the operating days before it."""
        days = self._days
        ran = np.flatnonzero(days.due > 0)
        opening = np.maximum(np.arange(len(ran)) - count + 1, 0)
        sound, due, unknown, read, weighted = (
            _trailing(terms[ran], opening)
            for terms in (days.due * days.valid, days.due, days.unknown, days.read, days.weighted)
        )
        filled = np.minimum((np.arange(len(ran)) + 1) / count, 1)
        valid = (
            (filled == 1)
            & (read > 0)
            & (sound + _ROUNDING >= self.permit.day_percent / 100 * (due + unknown))
        )
        first, stop = days.first[ran], np.append(days.first[1:], len(self.clock))[ran]
        share, cut = filled * _ratio(read, due + unknown), ~valid & ((filled < 1) | (unknown > 0))
        start, end = days.start[ran], days.end[ran]
        return Means(first, stop, first[opening], start, end, _ratio(weighted, read), share, valid, cut)

    def _rolling(self, length_s: float) -> Means:
        """At each slot, over the operating time up to its end."""
        slots = np.flatnonzero(self.counted)
        operated = np.cumsum(self._due[slots])
        opening = np.searchsorted(operated, operated - length_s + _ROUNDING)
        read, weighted = (_trailing(terms[slots], opening) for terms in (self._read, self._weighted))
        cut, wall = operated + _ROUNDING < length_s, self.clock.wall[slots]
        valid = ~cut & (read > _ROUNDING) & (read + _ROUNDING >= self.permit.hour_percent / 100 * length_s)
        mean = _ratio(weighted, read)
        return Means(slots, slots + 1, slots[opening], wall, wall, mean, read / length_s, valid, cut)


@dataclass(frozen=True, eq=False)
class _Sums:
    """For each calendar period: its seconds that are due, unknown and read, and the readings times those."""

    first: IntArray
    start: FloatArray
    end: FloatArray
    due: FloatArray
    unknown: FloatArray
    read: FloatArray
    weighted: FloatArray
    valid: BoolArray


def _trailing(terms: FloatArray, opening: IntArray) -> FloatArray:
    totals = np.append(0, np.cumsum(terms))
    return np.asarray(totals[1:] - totals[opening])


def _ratio(top: FloatArray, bottom: FloatArray) -> FloatArray:
    return top / np.where(bottom > _ROUNDING, bottom, np.nan)
