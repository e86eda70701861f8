"""Putting rows into the order in which they happened.

A wall clock runs through one autumn hour twice, and a stamp may repeat, so rows are ordered and matched
by a key that holds the hour, the pass through it, the time within it and the repeat of the stamp.
"""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import BoolArray, IntArray, TimeArray, latest
from engine.core.errors import InputError
from engine.core.text import counted
from engine.data.dataset import Column, Dataset
from engine.data.reading.account import Account

_HOUR_MS = 3_600_000
_DAY_MS = 24 * _HOUR_MS
_REPEATS = 1 << 17
_FEWEST_CLASHES = 10

_MESSAGES = {
    "newest_first": "The file had the newest row first, and was turned round.",
    "unsorted": "The time went back at {rows}. The rows were sorted.",
    "clock_change": "Kept {rows} of the hour that repeats when summer time ends.",
    "spread": "The time stamps are too coarse to tell {rows} apart. They were spaced evenly, in order.",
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

    def __len__(self) -> int:
        return len(self.columns[0].values)


def wall_clock(keys: IntArray) -> TimeArray:
    passes, within = np.divmod(keys // _REPEATS, _HOUR_MS)
    return np.asarray(passes // 2 * _HOUR_MS + within, "datetime64[ms]")


def shifted(keys: IntArray, minutes: int) -> IntArray:
    """The keys on a clock that is so many minutes ahead."""
    second_pass = keys // _REPEATS // _HOUR_MS % 2 == 1
    return (
        _unfolded(wall_clock(keys).astype(np.int64) + minutes * 60_000, second_pass) * _REPEATS
        + keys % _REPEATS
    )


def in_time_order(time: TimeArray, columns: list[Column], done: Counter[str], source: str) -> Recording:
    """Order the rows, and count in `done` what that took. `columns` is emptied, to free its arrays."""
    ms = time.astype(np.int64)
    rows = np.arange(len(ms))
    steps = np.diff(ms)
    if (steps > 0).all():
        keys = _unfolded(ms, np.zeros(len(ms), bool)) * _REPEATS
        return Recording(tuple(columns), keys)
    if (steps < 0).sum() > 3 * (steps > 0).sum():
        done["newest_first"] = 1
        rows, ms = rows[::-1], ms[::-1]
    second_pass = _second_pass(ms, rows, columns)
    done["clock_change"] += int(second_pass.sum())
    moments = _unfolded(ms, second_pass)
    done["unsorted"] += int((np.diff(moments) < 0).sum())
    order = np.argsort(moments, kind="stable")
    rows, moments = rows[order], moments[order]

    again = np.diff(moments, prepend=-1) == 0
    copies = again.copy()
    copies[again] = _alike(columns, rows[again], rows[np.flatnonzero(again) - 1])
    adjacent = np.abs(np.diff(rows, prepend=-2)) == 1
    _refuse_clashes(again & ~copies & ~adjacent, source)
    if 2 * (again & ~copies & adjacent).sum() > again.sum() / 5 and (spread := _spread(moments)) is not None:
        done["spread"] += len(rows)
        keys = spread * _REPEATS + _repeat_numbers(spread, source)
    else:
        done["duplicate_rows"] += int(copies.sum())
        done["duplicate_stamps"] += int((again & ~copies).sum())
        rows, moments = rows[~copies], moments[~copies]
        keys = moments * _REPEATS + _repeat_numbers(moments, source)
    ordered = []
    while columns:
        column = columns.pop(0)
        ordered.append(replace(column, values=column.values[rows]))
    return Recording(tuple(ordered), keys)


def as_recording(dataset: Dataset) -> Recording:
    """Data that was read earlier, ready to be joined again. Its keys fall where files were appended."""
    if dataset.time is None:
        return Recording(dataset.columns, None, dataset.breaks, dataset.interval_s)
    ms = dataset.time.astype(np.int64)
    moments = _unfolded(ms, _second_pass(ms, np.arange(len(ms)), list(dataset.columns)))
    return Recording(
        dataset.columns, moments * _REPEATS + _repeat_numbers(moments, "the data"), dataset.breaks
    )


def note_ordering(done: Counter[str], account: Account) -> None:
    for kind, message in _MESSAGES.items():
        text = message.format(rows=counted(done[kind], "row"))
        account.note(kind, done[kind], text, warning=kind in ("spread", "duplicate_stamps"))


def _unfolded(ms: IntArray, second_pass: BoolArray) -> IntArray:
    """Times on an axis that leaves room for every hour to pass twice."""
    return ms + (ms // _HOUR_MS + second_pass) * _HOUR_MS


def _alike(columns: list[Column], rows: IntArray, others: IntArray) -> BoolArray:
    alike = np.ones(len(rows), bool)
    for column in columns:
        first, second = column.values[rows], column.values[others]
        alike &= (first == second) | (np.isnan(first) & np.isnan(second))
    return alike


def _second_pass(ms: IntArray, rows: IntArray, columns: list[Column]) -> BoolArray:
    """The rows logged after the clock was put back by an hour."""
    steps = np.diff(ms)
    second_pass = np.zeros(len(ms), bool)
    # In rows that are not in time order, a step back says nothing about the clock.
    if not (steps > 0).any() or (steps < 0).sum() > max(1, len(steps) / 20):
        return second_pass
    usual = np.median(steps[steps > 0])
    hours = ms // _HOUR_MS
    at_night = np.isin(hours[1:] % 24, (23, 0, 1, 2, 3))
    # Seen from the clock that ran on, the step is an ordinary one.
    set_back = (hours[1:] == hours[:-1]) & (steps <= 0) & (steps + _HOUR_MS <= max(1.5 * usual, _HOUR_MS / 2))
    for row in np.flatnonzero(set_back & at_night) + 1:
        moment = ms[row].astype("datetime64[ms]").item()
        in_season = moment.month in (3, 4, 9, 10, 11) and moment.weekday() == (5 if moment.hour == 23 else 6)
        earlier = np.flatnonzero(ms[:row] == ms[row])[-1:]
        copied = earlier.size and _alike(columns, rows[earlier], rows[row : row + 1])[0]
        if in_season or (steps[row - 1] < 0 and not copied and usual <= _HOUR_MS / 2):
            length = np.argmax(np.append(hours[row:] != hours[row], True))
            second_pass[row : row + length] = True
    return second_pass


def _refuse_clashes(clashes: BoolArray, source: str) -> None:
    if clashes.sum() >= max(_FEWEST_CLASHES, len(clashes) / 4):
        raise InputError(
            f"In {source}, {counted(int(clashes.sum()), 'row')} repeat the time of a row elsewhere with "
            "other values. The clock may lack AM and PM, or the table may hold several units. Export it "
            "again, or read the rows as they stand (--time-column none)."
        )


def _spread(moments: IntArray) -> IntArray | None:
    """Even spacing for rows that share a stamp because its seconds, or its whole time of day, were lost."""
    starts = np.flatnonzero(np.diff(moments, prepend=-1))
    lengths = np.diff(starts, append=len(moments))
    ms = wall_clock(moments[starts] * _REPEATS).astype(np.int64)
    grain = next((grain for grain in (_DAY_MS, _HOUR_MS, 60_000, 1000) if not (ms % grain).any()), 0)
    if (
        len(starts) < 2
        or np.median(lengths) < 2
        or np.quantile(np.abs(np.diff(ms)), 0.25, method="lower") != grain
    ):
        return None
    # The first and the last stamp usually hold only part of their rows.
    slots = np.maximum(lengths, np.median(lengths[1:-1] if len(lengths) > 2 else lengths.max()).astype(int))
    places = np.arange(len(moments)) - np.repeat(starts, lengths)
    places[: lengths[0]] += slots[0] - lengths[0]
    spread = np.repeat(ms, lengths) + places * grain // np.repeat(slots, lengths)
    return _unfolded(spread, moments // _HOUR_MS % 2 == 1)


def _repeat_numbers(moments: IntArray, source: str) -> IntArray:
    rows = np.arange(len(moments))
    numbers = rows - latest(np.diff(moments, prepend=-1) != 0)
    if numbers.max() >= _REPEATS:
        raise InputError(
            f"The clock in {source} stands still. Read the rows without it (--time-column none)."
        )
    return numbers
