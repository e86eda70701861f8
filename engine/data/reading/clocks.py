"""Finding the columns that tell the time, and each row's time."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.core.arrays import BoolArray, FloatArray, TimeArray, latest
from engine.core.errors import InputError
from engine.data.reading.account import Account
from engine.data.reading.body import Body
from engine.data.reading.columns import Codes, RawColumn
from engine.data.reading.date_order import midnights, settle_date_order, swapped_by_excel
from engine.data.reading.options import ImportOptions
from engine.data.reading.stamps import EXCEL_DAYS, EXCEL_EPOCH, NO_OFFSET, StampColumn
from engine.data.reading.words import (
    CALENDAR_NAMES,
    CLOCK_NAME,
    DATE_NAME,
    HOUR_NAME,
    TIME_NAME,
    column_letter,
)

_DAY_ZERO = re.compile("1899|1900")
_DAY_MS = 86_400_000
_HOUR_MS = 3_600_000
_UNIX_SECONDS = (6.3e8, 2.6e9)
"""The years 1990 to 2050."""


@dataclass(frozen=True, eq=False)
class Clock:
    """Each row's time, NaT where it has none, from one or more columns.

    A clock that is not `dated` has times of day only. `bare_dates` are rows that hold a date without a time
    although others have both.
    """

    columns: tuple[RawColumn, ...]
    time: TimeArray
    dated: bool = True
    bare_dates: BoolArray | None = None
    utc_offset_min: Codes | None = None

    @property
    def position(self) -> int:
        return min(column.index for column in self.columns)

    def distinct(self) -> int:
        return len(pd.unique(self.time[~np.isnat(self.time)]))


def find_clocks(body: Body, options: ImportOptions, account: Account) -> list[Clock]:
    """The table's clocks from left to right, or the one that the user chose."""
    if options.time_column == 0:
        return []
    chosen = options.time_column - 1 if options.time_column else None
    stamps = _paired(body)
    if chosen is not None:
        stamps = [(stamp, parts) for stamp, parts in stamps if chosen in [part.index for part in parts]]
    clocks = _from_stamps(stamps, options, account) if stamps else []
    if not any(clock.dated for clock in clocks):
        clocks = _from_numbers(body.columns, chosen, clocks, account) or clocks
    if chosen is not None and not clocks:
        raise InputError(
            f"Column {column_letter(chosen)} of {account.source} holds no dates or times. "
            "Choose another (--time-column)."
        )
    return sorted(clocks, key=lambda clock: clock.position)


def _paired(body: Body) -> list[tuple[StampColumn, tuple[RawColumn, ...]]]:
    """Stamp columns with the columns they are made of: a date is joined to its time of day or its hour."""
    dates = [stamp for stamp in body.stamps if stamp.days and not (stamp.ms > 0).any()]
    # Excel and Access give a bare time the date of their day zero.
    times = [stamp for stamp in body.stamps if stamp not in dates and all(map(_DAY_ZERO.search, stamp.days))]
    found = [(s, (s.rest,)) for s in body.stamps if s not in dates and s not in times]
    paired: list[tuple[StampColumn, tuple[RawColumn, ...]]] = [*found]
    for day in dates:
        time = min(times, key=lambda time: abs(time.rest.index - day.rest.index - 0.5), default=None)
        hours = next(
            (c for c in body.columns if abs(c.index - day.rest.index) == 1 and _hours_ms(c) is not None), None
        )
        if time and (abs(time.rest.index - day.rest.index) == 1 or len(dates) == 1):
            times.remove(time)
            paired.append((_with_time(day, time.ms, time.utc_offset_min), (day.rest, time.rest)))
        elif hours and (ms := _hours_ms(hours)) is not None:
            paired.append((_with_time(day, ms, day.utc_offset_min), (day.rest, hours)))
        else:
            paired.append((day, (day.rest,)))
    return paired + [(replace(time, days=()), (time.rest,)) for time in times]


def _hours_ms(column: RawColumn) -> Codes | None:
    """The times in a column of hours, or of Excel's fractions of a day."""
    values = column.values[column.numbers()]
    if not values.size or values.min() < 0:
        return None
    if HOUR_NAME.fullmatch(column.heading.name) and values.max() <= 24:
        return np.nan_to_num(column.values * _HOUR_MS, nan=-1).round().astype(np.int32)
    if column.heading.name.lower() in ("time", "zeit", "uhrzeit", "时间") and values.max() <= 1:
        return np.nan_to_num((column.values * 86_400).round() * 1000, nan=-1).astype(np.int32)
    return None


def _with_time(day: StampColumn, ms: Codes, offsets: Codes) -> StampColumn:
    """Reports write the date once a day, in a merged cell, so a blank date is the one above it."""
    written = latest((day.day_codes >= 0) | (day.rest.codes >= 0))
    return replace(
        day, day_codes=np.where(ms >= 0, day.day_codes[written], -1), ms=ms, utc_offset_min=offsets
    )


def _from_stamps(
    stamps: list[tuple[StampColumn, tuple[RawColumn, ...]]], options: ImportOptions, account: Account
) -> list[Clock]:
    fullest = max((stamp for stamp, _ in stamps), key=lambda stamp: (len(stamp.days), stamp.ms.max()))
    days = list(dict.fromkeys(day for stamp, _ in stamps for day in stamp.days))
    order = settle_date_order(fullest, days, options, account)
    clocks = []
    for stamp, columns in stamps:
        ms = np.maximum(stamp.ms, 0).astype("timedelta64[ms]")
        if not stamp.days:
            time = np.where(stamp.ms >= 0, np.datetime64(0, "ms") + ms, np.datetime64("NaT", "ms"))
            clocks.append(Clock(columns, time, dated=False))
            continue
        swap = swapped_by_excel(stamp, order)
        message = "Excel had swapped day and month in the dates up to the 12th. They were swapped back."
        account.note("dates_swapped", swap, message, warning=True)
        bare = (stamp.ms < 0) if (stamp.ms >= 0).any() else None
        offsets = stamp.utc_offset_min if (stamp.utc_offset_min != NO_OFFSET).any() else None
        clocks.append(
            Clock(columns, midnights(stamp, order, swap)[stamp.day_codes] + ms, True, bare, offsets)
        )
    return clocks


def _from_numbers(
    columns: list[RawColumn], chosen: int | None, times: list[Clock], account: Account
) -> list[Clock]:
    """Clocks in columns that are named like one, or chosen, and hold numbers."""
    clocks = []
    for column in columns:
        name = column.heading.name
        wanted = TIME_NAME.search(name) if chosen is None else column.index == chosen
        if wanted and (decoded := _decode(column.values, name, insist=chosen is not None)):
            clocks.append(Clock((column,), decoded[0]))
            account.note("numeric_time", 1, f"The numbers in '{name}' were read as {decoded[1]}.")
    if not clocks:
        clocks = _from_calendar(columns)
    if len(clocks) == len(times) == 1 and (clocks[0].time.astype(np.int64) % _DAY_MS == 0).mean() > 0.5:
        time = clocks[0].time + (times[0].time - np.datetime64(0, "ms"))
        return [Clock(clocks[0].columns + times[0].columns, time)]
    return clocks


def _decode(values: FloatArray, name: str, insist: bool) -> tuple[TimeArray, str] | None:
    known = values[~np.isnan(values)]
    if not known.size:
        return None
    # 'Running time' and 'Tonnes per day' are tags, whatever the size of their numbers.
    plainly_named = insist or bool(CLOCK_NAME.fullmatch(name))
    if not plainly_named and 10 * (np.diff(known) < 0).sum() > len(known):
        return None
    # A row of totals may lie far outside.
    low, high = np.quantile(known, [0.1, 0.6], method="nearest")
    for digits, spelling in ((8, "%Y%m%d"), (12, "%Y%m%d%H%M"), (14, "%Y%m%d%H%M%S")):
        if 1990 <= low / 10 ** (digits - 4) <= high / 10 ** (digits - 4) < 2051:
            time = pd.to_datetime([f"{value:.0f}" for value in values], format=spelling, errors="coerce")
            if np.sum(time.notna()) > 0.9 * known.size:
                return time.to_numpy("datetime64[ms]"), "year, month, day and time"
    for per_second in (1, 1e3, 1e6, 1e9):
        if _UNIX_SECONDS[0] <= low / per_second <= high / per_second <= _UNIX_SECONDS[1]:
            return _after(
                np.datetime64(0, "ms"), values / per_second, _UNIX_SECONDS
            ), "Unix time, which is UTC"
    # A counter of rows or of seconds also passes through Excel's days, but in round steps.
    like_dates = insist or DATE_NAME.search(name) or (known.round(3) != known).any()
    if plainly_named and like_dates and EXCEL_DAYS[0] <= low <= high <= EXCEL_DAYS[1]:
        seconds = values * 86_400
        if not 0 < np.median(np.abs(np.diff(known * 86_400, append=0))) < 0.9:
            seconds = seconds.round()  # Days with five decimals are up to 0.4 s out.
        limits = (EXCEL_DAYS[0] * 86_400, EXCEL_DAYS[1] * 86_400)
        return _after(np.datetime64(EXCEL_EPOCH, "ms"), seconds, limits), "Excel's dates"
    return None


def _after(epoch: np.datetime64, seconds: FloatArray, limits: tuple[float, float]) -> TimeArray:
    plausible = (seconds >= limits[0]) & (seconds <= limits[1])
    ms = (np.where(plausible, seconds, 0) * 1000).round().astype("timedelta64[ms]")
    return np.where(plausible, epoch + ms, np.datetime64("NaT", "ms"))


def _from_calendar(columns: list[RawColumn]) -> list[Clock]:
    """A clock from columns named year, month, day and perhaps hour, minute and second."""
    parts: list[RawColumn] = []
    for pattern in CALENDAR_NAMES:
        part = next((column for column in columns if pattern.fullmatch(column.heading.name)), None)
        if part is None:
            break
        parts.append(part)
    if len(parts) < 3:
        return []
    units = ("year", "month", "day", "hour", "minute", "second")
    frame = pd.DataFrame({unit: part.values for unit, part in zip(units, parts, strict=False)})
    time = pd.to_datetime(frame.where(frame.abs() < 10_000), errors="coerce")
    return [Clock(tuple(parts), time.to_numpy("datetime64[ms]"))] if time.notna().mean() > 0.5 else []
