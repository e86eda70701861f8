"""How long each row stands for, across gaps in the log and changes of the clock."""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from engine.core.arrays import BoolArray, FloatArray, IntArray, latest, run_bounds
from engine.core.constants import DAY_S, HOUR_S
from engine.core.errors import InputError
from engine.core.table import Marked, Plain
from engine.importing.dataset import Dataset
from engine.plant.alignment import standing_rows
from engine.plant.timeline import GAP_STEPS, clock_step_s, datetime_of, has_time_axis, position_text

LONGEST_GAP_S = 7 * DAY_S  # A longer one lies between two exports, and no limit asks for its readings.
_JITTER = 0.2  # Of a step. Rows that mostly keep within it are logged at a fixed rate.
_RAGGED_PACE = 0.95  # Rows that are logged on change follow each other within this quantile of their steps.
_STEADY_STEPS = 10  # So many equal steps are a slower rate of logging, and not as many gaps.
_LAST_NIGHT_HOUR = 4  # No clock is put back later in the day.


class Interval(StrEnum):
    """The first five follow the clock and the calendar. The others roll."""

    HOUR = "hour"
    DAY = "day"
    MONTH = "month"
    YEAR = "year"
    BLOCK = "block"
    MINUTES = "minutes"
    OPERATING_DAYS = "operating-days"
    MONTHS = "months"
    OPERATING_MONTHS = "operating-months"


_NUMPY_UNITS = {Interval.HOUR: "h", Interval.DAY: "D", Interval.MONTH: "M", Interval.YEAR: "Y"}


@dataclass(frozen=True, eq=False)
class Clock:
    """Slots that cover the data's time without a hole: one for each row, and one for each hour of a gap.

    `wall` is where a slot begins on the plant's clock, and `elapsed` on one that never changes. `rows` is
    its row of the data or, where it is not `logged`, the row before. `between_exports` marks the long gaps.
    Rows that are not `dated` count their hours and days from the first. With `stamps_at_end`, a reading
    stands for the time before it.
    """

    wall: FloatArray
    elapsed: FloatArray
    seconds: FloatArray
    rows: IntArray
    logged: BoolArray
    between_exports: BoolArray
    step_s: float
    dated: bool
    stamps_at_end: bool

    def __len__(self) -> int:
        return len(self.wall)

    @cached_property
    def positions(self) -> FloatArray:
        return np.maximum.accumulate(self.wall) if self.dated else self.rows.astype(np.float64)

    @property
    def end(self) -> float:
        """Where the last slot ends on the plant's clock."""
        return float(self.wall[-1] + self.seconds[-1])

    def position(self, wall: float) -> float:
        return wall if self.dated else wall / self.step_s

    def slots(self, start: float, end: float) -> slice:
        """Those from one position up to another."""
        return slice(*np.searchsorted(self.positions, [start, end]).tolist())

    def placed(self, values: NDArray[Any], in_gaps: float = np.nan, first_row: int = 0) -> NDArray[Any]:
        """The values of the data's rows, or of those from `first_row` on, on the slots."""
        if len(values) == len(self):
            return values
        rows = self.rows - first_row
        inside = self.logged & (rows >= 0) & (rows < len(values))
        return np.where(inside, values.take(rows, mode="clip"), np.array(in_gaps, values.dtype))

    def slots_of(self, rows: IntArray | int) -> IntArray:
        return np.asarray(np.searchsorted(self.rows, rows))

    def standing_rows(self, logged: BoolArray) -> IntArray:
        """For a tag that is logged on these rows: each reading stands for as long as is usual for the tag."""
        starts, seconds = self.elapsed[self.logged], self.seconds[self.logged]
        if logged.sum() < 2:
            return np.arange(len(logged))
        if self.stamps_at_end:
            starts, seconds, logged = -(starts + seconds)[::-1], seconds[::-1], logged[::-1]
        lasting = np.zeros(len(logged))
        lasting[logged] = _durations(starts[logged], self.step_s) - seconds[logged] / 2
        rows = standing_rows(logged, starts + seconds / 2, lasting.clip(0))
        return len(rows) - 1 - rows[::-1] if self.stamps_at_end else rows

    def periods(self, interval: Interval) -> tuple[IntArray, FloatArray, FloatArray]:
        """Each calendar period's first slot, and its start and end on the plant's clock.

        The hour that autumn repeats is two periods.
        """
        firsts = self._hours
        stamps = self.wall[firsts].astype("datetime64[s]").astype(f"datetime64[{_NUMPY_UNITS[interval]}]")
        if interval is not Interval.HOUR:
            begins = np.append(True, stamps[1:] != stamps[:-1])
            firsts, stamps = firsts[begins], stamps[begins]
        starts, ends = (edge.astype("datetime64[s]").astype(np.float64) for edge in (stamps, stamps + 1))
        return firsts, starts, ends

    def blocks(self, length_s: float) -> tuple[IntArray, FloatArray, FloatArray]:
        """The same for even parts of an hour, or for whole hours that are even parts of a day."""
        if length_s < HOUR_S:
            firsts = np.flatnonzero(np.diff(np.floor(self.elapsed / length_s), prepend=-np.inf))
        else:
            firsts = self._hours
        starts = self.wall[firsts] // length_s * length_s
        begins = np.append(True, starts[1:] != starts[:-1]) | (length_s <= HOUR_S)
        return firsts[begins], starts[begins], starts[begins] + length_s

    @cached_property
    def _hours(self) -> IntArray:
        return np.flatnonzero(np.diff(np.floor(self.elapsed / HOUR_S), prepend=-np.inf))

    def extended(self, count: int, step_s: float) -> Self:
        """With more slots after the last, for a forecast."""
        ahead = self.seconds[-1] + step_s * np.arange(count)
        return replace(
            self,
            wall=np.append(self.wall, self.wall[-1] + ahead),
            elapsed=np.append(self.elapsed, self.elapsed[-1] + ahead),
            seconds=np.pad(self.seconds, (0, count), constant_values=step_s),
            rows=np.append(self.rows, self.rows[-1] + 1 + np.arange(count)),
            logged=np.pad(self.logged, (0, count), constant_values=True),
            between_exports=np.pad(self.between_exports, (0, count)),
        )


def moment_text(position: float, dated: bool) -> str:
    """'2025-03-14 08:00', or a row."""
    return position_text(position, dated)[:16] if dated else position_text(position, dated)


def moment_cell(position: float, dated: bool) -> Plain | Marked:
    if dated:
        return datetime_of(round(position))
    return Marked(round(position) + 1, moment_text(position, dated))


def hours_text(seconds: float) -> str:
    if seconds < HOUR_S:
        return f"{max(seconds / 60, 1):.0f} min"
    return f"{seconds / HOUR_S:,.1f} h".replace(".0 ", " ")


_latest: WeakKeyDictionary[Dataset, Clock] = WeakKeyDictionary()


def clock_of(dataset: Dataset, interval_s: float | None = None) -> Clock:
    """`interval_s` is the time between rows that have no clock, where the data set does not know it."""
    step_s = (
        (None if dataset.time is None else clock_step_s(dataset.time)) or interval_s or dataset.interval_s
    )
    if not step_s:
        raise InputError(
            "The rows have no clock, so they cannot be averaged over a permit's period or added up to "
            "tonnes. Give the row interval in the Data tab."
        )
    if dataset not in _latest or _latest[dataset].step_s != step_s:
        _latest[dataset] = _laid_out(dataset, step_s)
    return _latest[dataset]


def _laid_out(dataset: Dataset, step_s: float) -> Clock:
    dated = has_time_axis(dataset)
    at_end = dataset.stamps_at_end and dated
    if dataset.time is not None and dated:
        wall = dataset.time.astype("datetime64[ms]").astype(np.int64) / 1000
        # The end of a row belongs to the hour before it, also when the clock is changed.
        ahead = _summer_time_s(wall - at_end * min(step_s, HOUR_S), step_s, dataset.time_zone)
        elapsed = np.maximum.accumulate(wall - ahead)
    else:
        wall = elapsed = step_s * np.arange(len(dataset), dtype=np.float64)
    seconds = _durations(-elapsed[::-1], step_s)[::-1] if at_end else _durations(elapsed, step_s)
    wall, elapsed = wall - at_end * seconds, elapsed - at_end * seconds
    starts, stops = elapsed + seconds, np.append(elapsed[1:], -np.inf)
    gapped = stops - starts > 1e-3
    pieces = np.where(gapped, np.ceil(stops / HOUR_S) - np.floor(starts / HOUR_S), 0).astype(np.int64)
    rows = np.repeat(np.arange(len(wall)), 1 + pieces)
    logged = np.diff(rows, prepend=-1) > 0
    begins, lasting, gaps = elapsed[rows], seconds[rows], rows[~logged]
    hours = np.floor(starts[gaps] / HOUR_S) + (np.arange(len(rows)) - latest(logged) - 1)[~logged]
    begins[~logged] = np.maximum(hours * HOUR_S, starts[gaps])
    lasting[~logged] = np.minimum((hours + 1) * HOUR_S, stops[gaps]) - begins[~logged]
    long = ~logged & (stops - starts > LONGEST_GAP_S)[rows]
    return Clock(begins + (wall - elapsed)[rows], begins, lasting, rows, logged, long, step_s, dated, at_end)


def _summer_time_s(wall: FloatArray, step_s: float, zone: str) -> FloatArray:
    """How far the clock has been put forward since the first row.

    Without a zone, only an hour that the rows themselves repeat is known to be a change.
    """
    steps, hours = np.diff(wall), wall // HOUR_S
    at_night = (step_s == HOUR_S) & (hours[1:] % 24 <= _LAST_NIGHT_HOUR)
    back = np.append(False, (hours[1:] == hours[:-1]) & ((steps < 0) | ((steps == 0) & at_night)))
    if not zone:
        return -HOUR_S * np.cumsum(back, dtype=np.float64)
    import pandas as pd  # The window starts without it.

    repeated = hours == np.where(back, hours, np.nan)[latest(back)]
    local = pd.to_datetime(wall // 1, unit="s")
    true = local.tz_localize(zone, ambiguous=~repeated, nonexistent=pd.Timedelta(hours=-1))
    ahead = np.asarray((local - true.tz_convert(None)).total_seconds())
    return np.asarray(ahead - ahead[0])


def _durations(elapsed: FloatArray, step_s: float) -> FloatArray:
    """A reading stands until the next, or for one usual step before a gap. Those of one moment share."""
    fresh = np.diff(elapsed, prepend=-np.inf) > 0
    steps = np.diff(elapsed[fresh])
    if not len(steps):
        return np.full(len(elapsed), step_s / len(elapsed))
    usual = float(np.quantile(steps, 0.5, method="lower")) if len(steps) >= _STEADY_STEPS else step_s
    ragged = len(steps) >= _STEADY_STEPS and np.mean(np.abs(steps / usual - 1) < _JITTER) < 0.5
    longest = GAP_STEPS * (float(np.quantile(steps, _RAGGED_PACE)) if ragged else usual)
    if (gaps := steps > longest).any():
        first, stop = run_bounds(np.append(True, np.abs(np.diff(steps)) > _JITTER * steps[1:]))
        steps = np.where(gaps & (stop - first < _STEADY_STEPS), usual, steps)
    moment = np.cumsum(fresh) - 1
    return np.asarray(np.append(steps, steps[-1])[moment] / np.bincount(moment)[moment])
