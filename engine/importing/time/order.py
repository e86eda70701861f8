"""Rows in the order in which they happened.

A wall clock runs through one autumn hour twice, and a stamp may repeat, so rows are ordered and matched
by a key that holds the hour, the pass through it, the time within it and the repeat of the stamp.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from engine.core.arrays import BoolArray, IntArray, TimeArray, latest
from engine.core.errors import InputError
from engine.core.text import counted
from engine.importing.dataset import Column, Dataset
from engine.importing.log import ImportLog
from engine.importing.options import ImportOptions
from engine.importing.time.notation import DAY_MS, HOUR_MS, MINUTE_MS, format_duration

_REPEATS = 1 << 17  # The room in a key for rows with one stamp: more than a day has seconds.
_NEWEST_FIRST_MARGIN = 3  # Shuffled rows step back as often as forward, and are sorted instead.
_GAP_STEPS = 1.5  # Half way between an ordinary step and one that skips a row.
_MOST_STEPS_BACK = 0.05  # In rows that are not in time order, a step back says nothing about the clock.
_FEWEST_CLASHES, _CLASHING_SHARE = 10, 0.25  # A few rows logged again are no second unit or 12-hour clock.
_LEAST_DIFFERING_SHARE = 0.1  # Rows whose stamps were cut short differ, where rows written twice do not.
# Summer time ends in these months, north or south, in the night from Saturday to Sunday.
_CHANGE_MONTHS, _CHANGE_HOURS = (3, 4, 9, 10, 11), (23, 0, 1, 2, 3)

_Offsets = NDArray[np.int32] | None

_MESSAGES = {
    "newest_first": "The file had the newest row first, and was turned round.",
    "unsorted": "The time went back at {rows}. The rows were sorted.",
    "clock_change": "Kept {rows} of the hour that repeats when summer time ends.",
    "spread": "The stamps are too coarse to tell {rows} apart, so they were spaced evenly (--coarse-times).",
    "duplicate_rows": "Left out {rows} that repeated both the time and the values of another.",
    "duplicate_stamps": "Kept {rows} with the same time as another but other values.",
}


@dataclass(frozen=True, eq=False)
class Recording:
    """Tags that share their rows. `keys` rise strictly, and are None where there is no clock."""

    columns: tuple[Column, ...]
    keys: IntArray | None = None
    breaks: tuple[int, ...] = ()
    interval_s: float | None = None
    utc_offset_min: int | None = None
    repairs: Counter[str] = field(default_factory=Counter)  # Rows, by the kinds in `_MESSAGES`.

    def __len__(self) -> int:
        return len(self.columns[0].values)


def wall_clock(keys: IntArray) -> TimeArray:
    passes, within = np.divmod(keys // _REPEATS, HOUR_MS)
    return np.asarray(passes // 2 * HOUR_MS + within, "datetime64[ms]")


def shifted(keys: IntArray, minutes: int) -> IntArray:
    """The keys on a clock that is so many minutes ahead."""
    second_pass = keys // _REPEATS // HOUR_MS % 2 == 1
    ms = wall_clock(keys).astype(np.int64) + minutes * MINUTE_MS
    return _unfolded(ms, second_pass) * _REPEATS + keys % _REPEATS


def in_time_order(
    time: TimeArray, columns: Sequence[Column], options: ImportOptions, source: str, offsets: _Offsets = None
) -> Recording:
    """The rows sorted, without those that were written twice. `offsets` are minutes from UTC."""
    rows = np.arange(len(time))
    if offsets is not None:
        # The offsets tell the two passes of the autumn hour apart even in a file that is sorted by its text.
        rows = np.argsort(time - offsets.astype("timedelta64[m]"), kind="stable")
    done = Counter(unsorted=int((np.diff(rows) < 0).sum()))
    ms = time.astype(np.int64)[rows]
    steps = np.diff(ms)
    if (steps > 0).all() and not done["unsorted"]:
        return Recording(tuple(columns), _unfolded(ms, np.zeros(len(ms), bool)) * _REPEATS)
    # The place of each row in the file or, where the offsets have ordered them, in that order.
    places = np.arange(len(ms))
    if is_newest_first(steps):
        done["newest_first"] = 1
        rows, places, ms = rows[::-1], places[::-1], ms[::-1]
    second_pass = _second_pass(ms, rows, columns)
    done["clock_change"] += int(second_pass.sum())
    moments = _unfolded(ms, second_pass)
    done["unsorted"] += int((np.diff(moments) < 0).sum())
    order = np.argsort(moments, kind="stable")
    rows, places, moments = rows[order], places[order], moments[order]

    again = np.diff(moments, prepend=-1) == 0
    copies = again.copy()
    copies[again] = _alike(columns, rows[again], rows[np.flatnonzero(again) - 1])
    adjacent = np.abs(np.diff(places, prepend=-2)) == 1
    clashes = int((again & ~copies & ~adjacent).sum())
    if clashes >= max(_FEWEST_CLASHES, _CLASHING_SHARE * len(ms)):
        raise InputError(
            f"In {source}, {counted(clashes, 'row')} repeat the time of a row elsewhere with "
            "other values. The clock may lack AM and PM, or the table may hold several units. Export it "
            "again, or read the rows as they stand (--time-column none)."
        )
    coarse = (again & ~copies & adjacent).sum() > _LEAST_DIFFERING_SHARE * again.sum()
    if coarse and (spread := _spread(moments, options, source)) is not None:
        done["spread"] += len(rows)
        keys = _keys(spread, source)
    else:
        done["duplicate_rows"] += int(copies.sum())
        done["duplicate_stamps"] += int((again & ~copies).sum())
        rows, moments = rows[~copies], moments[~copies]
        keys = _keys(moments, source)
    return Recording(_taken(columns, rows), keys, repairs=done)


def by_times_of_day(time: TimeArray, columns: Sequence[Column], log: ImportLog) -> Recording:
    """Without dates there is no clock to report, but the row interval and the gaps are known."""
    steps = (np.diff(time).astype(np.int64) + DAY_MS // 2) % DAY_MS - DAY_MS // 2
    recording = Recording(tuple(columns))
    if is_newest_first(steps):
        recording = Recording(_taken(columns, np.arange(len(time))[::-1]), repairs=Counter(newest_first=1))
        steps = -steps[::-1]
    usual = float(np.median(steps)) if len(steps) else 0
    apart = f", {format_duration(usual / 1000)} apart" if usual > 0 else ""
    log.note("no_dates", 1, f"The times have no date, so the rows are taken in their order{apart}.")
    if usual <= 0:
        return recording
    gaps = np.flatnonzero((steps > _GAP_STEPS * usual) | (steps < 0)) + 1
    return replace(recording, breaks=tuple(gaps.tolist()), interval_s=usual / 1000)


def as_recording(dataset: Dataset) -> Recording:
    """Data that was read earlier, ready to be joined again. Its keys fall where files were appended."""
    if dataset.time is None:
        return Recording(dataset.columns, None, dataset.breaks, dataset.interval_s)
    ms = dataset.time.astype(np.int64)
    moments = _unfolded(ms, _second_pass(ms, np.arange(len(ms)), dataset.columns))
    return Recording(dataset.columns, _keys(moments, "the data"), dataset.breaks)


def note_repairs(recordings: Sequence[Recording], log: ImportLog) -> None:
    done: Counter[str] = sum((recording.repairs for recording in recordings), Counter())
    done["newest_first"] = min(done["newest_first"], 1)  # Said of the file, not of each tag.
    for kind, message in _MESSAGES.items():
        text = message.format(rows=counted(done[kind], "row"))
        log.note(kind, done[kind], text, warning=kind in ("spread", "duplicate_stamps"))


def is_newest_first(steps: IntArray) -> bool:
    return bool((steps < 0).sum() > _NEWEST_FIRST_MARGIN * (steps > 0).sum())


def _taken(columns: Sequence[Column], rows: IntArray) -> tuple[Column, ...]:
    return tuple(replace(column, values=column.values[rows]) for column in columns)


def _unfolded(ms: IntArray, second_pass: BoolArray) -> IntArray:
    """Times on an axis that leaves room for every hour to pass twice."""
    return ms + (ms // HOUR_MS + second_pass) * HOUR_MS


def _alike(columns: Sequence[Column], rows: IntArray, others: IntArray) -> BoolArray:
    alike = np.ones(len(rows), bool)
    for column in columns:
        first, second = column.values[rows], column.values[others]
        alike &= (first == second) | (np.isnan(first) & np.isnan(second))
    return alike


def _second_pass(ms: IntArray, rows: IntArray, columns: Sequence[Column]) -> BoolArray:
    """The rows logged after the clock was put back by an hour."""
    steps = np.diff(ms)
    second_pass = np.zeros(len(ms), bool)
    if not (steps > 0).any() or (steps < 0).sum() > max(1, _MOST_STEPS_BACK * len(steps)):
        return second_pass
    usual = np.median(steps[steps > 0])
    hours = ms // HOUR_MS
    at_night = np.isin(hours[1:] % 24, _CHANGE_HOURS)
    # Seen from the clock that ran on, the step is an ordinary one.
    ordinary = steps + HOUR_MS <= max(_GAP_STEPS * usual, HOUR_MS / 2)
    set_back = (hours[1:] == hours[:-1]) & (steps <= 0) & ordinary
    for row in np.flatnonzero(set_back & at_night) + 1:
        moment = ms[row].astype("datetime64[ms]").item()
        in_season = moment.month in _CHANGE_MONTHS and moment.weekday() == (5 if moment.hour == 23 else 6)
        earlier = np.flatnonzero(ms[:row] == ms[row])[-1:]
        copied = earlier.size and _alike(columns, rows[earlier], rows[row : row + 1])[0]
        if in_season or (steps[row - 1] < 0 and not copied and usual <= HOUR_MS / 2):
            length = np.argmax(np.append(hours[row:] != hours[row], True))
            second_pass[row : row + length] = True
    return second_pass


def _spread(moments: IntArray, options: ImportOptions, source: str) -> IntArray | None:
    """Even spacing for rows that share a stamp because its seconds, or its whole time of day, were lost."""
    starts = np.flatnonzero(np.diff(moments, prepend=-1))
    lengths = np.diff(starts, append=len(moments))
    ms = wall_clock(moments[starts] * _REPEATS).astype(np.int64)
    grain = next((grain for grain in (DAY_MS, HOUR_MS, MINUTE_MS, 1000) if not (ms % grain).any()), 0)
    repeating = len(starts) > 1 and np.median(lengths) >= 2
    # The lower quartile, because gaps lengthen the other steps.
    if not repeating or np.quantile(np.abs(np.diff(ms)), 0.25, method="lower") != grain:
        return None
    text = f"Several rows of {source} share each {'date' if grain == DAY_MS else 'hour'}."
    unasked = grain <= MINUTE_MS and options.coarse_times is None  # Lost seconds move no row by a minute.
    if not unasked and not options.mends("coarse_times", text, "space them evenly", "keep their times"):
        return None
    # The first and the last stamp usually hold only part of their rows.
    slots = np.maximum(lengths, np.median(lengths[1:-1] if len(lengths) > 2 else lengths.max()).astype(int))
    places = np.arange(len(moments)) - np.repeat(starts, lengths)
    places[: lengths[0]] += slots[0] - lengths[0]
    spread = np.repeat(ms, lengths) + places * grain // np.repeat(slots, lengths)
    return _unfolded(spread, moments // HOUR_MS % 2 == 1)


def _keys(moments: IntArray, source: str) -> IntArray:
    rows = np.arange(len(moments))
    numbers = rows - latest(np.diff(moments, prepend=-1) != 0)
    if numbers.max() >= _REPEATS:
        raise InputError(f"The clock in {source} stands still. Leave it out (--time-column none).")
    return moments * _REPEATS + numbers
