"""Where raw rows lie in time, and how they are gathered into the evenly spaced rows that models see."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray, TimeArray, latest
from engine.core.errors import InputError
from engine.core.text import counted
from engine.importing.dataset import Dataset
from engine.importing.time.notation import format_duration, parse_duration

GAP_STEPS = 1.5
"""Rows further apart than this many steps have a gap between them."""

_CLOCK_CHANGE_MS = 3_600_000  # The clock steps back by an hour in autumn.
_SHORTEST_STEP = 0.9  # In raw steps: a clock that runs slightly slow can still be averaged at its own step.


@dataclass(frozen=True)
class Step:
    """How much is averaged into one row: a time, or a number of raw rows."""

    size: float
    unit: Literal["s", "rows"]


class TagPeriod(NamedTuple):
    """A tag's name, and the time from position `start` up to `end`: something to explain."""

    tag: str
    start: float
    end: float


def parse_step(text: str) -> Step:
    """'30 s', '5min' or '1 h' is a time; a bare number counts rows."""
    if rows := re.fullmatch(r"([1-9]\d{0,8})(?:\.0*)?\s*(?:rows?)?", text.strip().lower()):
        return Step(float(rows[1]), "rows")
    if re.fullmatch(r"[\d.,\s]*", text):
        raise InputError(
            f"'{text}' is not a step. Give a time such as 30s or 5min, or a whole number of rows."
        )
    return Step(parse_duration(text), "s")


def step_text(step: Step) -> str:
    """The step as `parse_step` reads it."""
    return format_duration(step.size) if step.unit == "s" else counted(int(step.size), "row").replace(",", "")


def rows_text(rows: int, step_s: float | None) -> str:
    """A number of rows as a time, where the step is known."""
    return format_duration(rows * step_s) if step_s else counted(rows, "row")


def datetime_of(position: float) -> datetime:
    """The plant's wall clock at a position on a time axis."""
    return datetime(1970, 1, 1) + timedelta(seconds=position)


def position_text(position: float, time_axis: bool) -> str:
    """'2024-03-14 08:00:00', or 'row 1,201' counting from 1."""
    if time_axis:
        return str(np.datetime64(round(position), "s")).replace("T", " ")
    return f"row {round(position) + 1:,}"


def parse_position(text: str, time_axis: bool, *, end: bool = False) -> float:
    """What `position_text` writes. As the `end` of a period, a date alone means the end of that day."""
    typed = text.strip().lower()
    if not time_axis:
        if row := re.fullmatch(r"(?:row)?\s*(\d{1,12}|\d{1,3}(?:,\d{3}){1,3})", typed):
            return float(row[1].replace(",", "")) - 1
        raise InputError(f"'{text}' is not a row number.")
    moment = re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[ t]+(\d\d?):(\d\d)(?::(\d\d))?)?", typed)
    with suppress(ValueError):
        if moment:
            year, month, day, hour, minute, second = (int(part or 0) for part in moment.groups())
            position = datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
            return position + (86_399.999 if end and moment[4] is None else 0)
    raise InputError(f"'{text}' is not a time. Write the year first, like 2024-03-14 08:00.")


def parse_span(start: object, end: object, time_axis: bool) -> tuple[float, float]:
    """From one position up to another, or for ever without an `end`. A last row or day counts."""
    stop = np.inf if end is None else round(parse_position(str(end), time_axis, end=True)) + (not time_axis)
    return parse_position(str(start), time_axis), float(stop)


def has_time_axis(dataset: Dataset) -> bool:
    """Whether positions are times. Recordings that overlap in time can only be told apart by row."""
    return (
        dataset.time is not None and np.diff(_milliseconds(dataset.time)).min(initial=0) >= -_CLOCK_CHANGE_MS
    )


def positions_of(dataset: Dataset) -> FloatArray:
    """Each row's position. They never decrease: in the repeated autumn hour they wait for the clock."""
    if dataset.time is None or not has_time_axis(dataset):
        return np.arange(len(dataset), dtype=np.float64)
    return np.maximum.accumulate(_milliseconds(dataset.time)) / 1000


def time_of_rows(dataset: Dataset, first: float, last: float) -> tuple[float, float]:
    """The start and the end of the time that the rows between these two positions stand for."""
    if dataset.time is None or not has_time_axis(dataset):
        return first, last + 1
    step_s = clock_step_s(dataset.time) or 1
    return (first - step_s, last) if dataset.stamps_at_end else (first, last + step_s)


def clock_step_s(time: TimeArray) -> float | None:
    """The usual time between rows. The median, because one logger pause would distort the mean."""
    steps = np.diff(_milliseconds(time))
    steps = steps[steps > 0]
    return float(np.quantile(steps, 0.5, method="lower")) / 1000 if len(steps) else None


@dataclass(frozen=True, eq=False)
class Timeline:
    """The raw rows, and the prepared rows that they are averaged into.

    `row_of` gives each raw row's prepared row; `first_raw` each prepared row's first raw row. `restarts` and
    `raw_restarts` mark the rows that do not follow the one before by one step.
    """

    positions: FloatArray
    time_axis: bool
    raw_restarts: BoolArray
    raw_step_s: float | None
    row_of: IntArray
    first_raw: IntArray
    restarts: BoolArray
    step_s: float | None
    time: TimeArray | None

    def __len__(self) -> int:
        return len(self.first_raw)

    @property
    def last_raw(self) -> IntArray:
        """Each prepared row's last raw row: only from then on is its mean known."""
        return np.append(self.first_raw[1:] - 1, len(self.row_of) - 1)

    @property
    def prepared_positions(self) -> FloatArray:
        return self.positions[self.first_raw]

    @property
    def extent(self) -> tuple[float, float]:
        """The positions of the first and the last raw row."""
        return float(self.positions[0]), float(self.positions[-1])

    @property
    def is_resampled(self) -> bool:
        return len(self.first_raw) < len(self.row_of)

    def means(self, values: FloatArray) -> FloatArray:
        """Each prepared row's mean of the raw values that are not missing."""
        if not self.is_resampled:
            return values
        present = np.isfinite(values)
        sums = np.add.reduceat(np.where(present, values, 0), self.first_raw)
        counts = np.add.reduceat(present, self.first_raw, dtype=np.int64)
        return np.asarray(sums / np.where(counts, counts, np.nan))


def lay_out(dataset: Dataset, interval_s: float | None, resample: Step | None) -> Timeline:
    rows = np.arange(len(dataset))
    recording_starts = np.zeros(len(rows), dtype=bool)
    recording_starts[[0, *dataset.breaks]] = True
    raw_restarts = recording_starts.copy()
    raw_step_s = interval_s if dataset.time is None else clock_step_s(dataset.time)
    if dataset.time is not None and raw_step_s:
        elapsed = np.diff(_milliseconds(dataset.time))
        # Rows that are averaged may come at ragged times, and only a whole step without any is a gap.
        longest_s = max(GAP_STEPS * raw_step_s, resample.size if resample and resample.unit == "s" else 0)
        raw_restarts[1:] |= (elapsed < 0) | (elapsed > 1000 * longest_s)
    raw = positions_of(dataset), has_time_axis(dataset), raw_restarts, raw_step_s
    size = 1.0 if resample is None else _rows_in(resample, raw_step_s)
    if resample is None or (size == 1 and resample.unit == "rows"):
        return Timeline(*raw, rows, rows, raw_restarts, raw_step_s, dataset.time)
    step_s = resample.size if resample.unit == "s" else raw_step_s and raw_step_s * size
    stamps = dataset.time
    if dataset.time is not None and step_s:
        step_ms = round(1000 * step_s)
        blocks = _milliseconds(dataset.time) // step_ms
        stamps = (blocks * step_ms).astype("datetime64[ms]")
    else:
        ages = rows - latest(recording_starts)
        blocks = (ages / size + 1e-9).astype(np.int64)
    advance = np.diff(blocks, prepend=blocks[0])
    begins = recording_starts | (advance != 0)
    restarts = (recording_starts | (advance != 1))[begins]
    time = None if stamps is None else stamps[begins]
    return Timeline(*raw, np.cumsum(begins) - 1, np.flatnonzero(begins), restarts, step_s, time)


def lay_out_runs(dataset: Dataset) -> Timeline:
    """Test points: no row follows another, and any clock is passed over."""
    rows, restarts = np.arange(len(dataset)), np.ones(len(dataset), dtype=bool)
    return Timeline(rows.astype(np.float64), False, restarts, None, rows, rows, restarts, None, None)


def _rows_in(step: Step, raw_step_s: float | None) -> float:
    if step.unit == "rows":
        return step.size
    if raw_step_s is None:
        raise InputError(
            f"The rows have no clock, so they cannot be averaged over {step_text(step)}. "
            "Give the row interval (--interval), or resample by a number of rows."
        )
    if step.size < _SHORTEST_STEP * raw_step_s:
        raise InputError(
            f"The rows are {format_duration(raw_step_s)} apart, so they cannot be averaged over "
            f"{step_text(step)}. Choose a longer step."
        )
    return max(step.size / raw_step_s, 1.0)


def _milliseconds(time: TimeArray) -> IntArray:
    return time.astype("datetime64[ms]", copy=False).view(np.int64)
