"""Choosing between day first and month first for a whole file."""

import re
from dataclasses import replace
from datetime import date

import numpy as np

from engine.core.arrays import IntArray, TimeArray
from engine.core.errors import InputError
from engine.data.reading.account import Account
from engine.data.reading.dates import MONTHS, date_readings
from engine.data.reading.options import Ambiguous, DateOrder, ImportOptions, Question
from engine.data.reading.stamps import StampColumn

_WORDS = {DateOrder.DMY: "day first", DateOrder.MDY: "month first", DateOrder.YMD: "year first"}
_MOST_EMPTINESS = 10
"""A reading counts as continuous if its span is at most this many times what its rows need."""


def settle_date_order(
    column: StampColumn, days: list[str], options: ImportOptions, account: Account
) -> DateOrder:
    """The order that makes dates of all `days` and, where several do, keeps `column`'s rows together."""
    telling = [day for day in days if len({date_readings(day).get(order) for order in DateOrder}) > 1]
    if not telling:
        return DateOrder.DMY
    possible = [order for order in DateOrder if all(order in date_readings(day) for day in telling)]
    if options.date_order in possible:
        order = options.date_order
    elif options.date_order and not any(map(_names_month, telling)):
        misfit = next(day for day in telling if options.date_order not in date_readings(day))
        raise InputError(
            f"'{misfit}' in {account.source} is not a date with the {_WORDS[options.date_order]}. "
            "Choose another order of day and month (--date-order)."
        )
    elif not possible:
        first, second = (
            next(day for day in telling if order not in date_readings(day)) for order in list(DateOrder)[:2]
        )
        raise InputError(
            f"{account.source} mixes two orders of day and month, as in '{first}' and '{second}'. "
            "Export it again with one date format."
        )
    else:
        order = _most_plausible(column, telling, possible, options, account)
    account.found = replace(account.found, date_order=order)
    example = f"'{telling[0]}' is {_spelt(date_readings(telling[0])[order])}"
    if not _names_month(telling[0]):
        account.note("date_order", 1, f"Dates were read with the {_WORDS[order]}: {example}.")
    return order


def _most_plausible(
    column: StampColumn,
    telling: list[str],
    possible: list[DateOrder],
    options: ImportOptions,
    account: Account,
) -> DateOrder:
    times = {order: _distinct_ms(column, order) for order in possible}
    others = [order for order in possible if order != DateOrder.YMD] or possible
    # Few write 24/03/14, so it must be the only reading in which days follow each other.
    if DateOrder.YMD in possible and len(times[DateOrder.YMD]):
        if all(np.ptp(times[order]) > 20 * np.ptp(times[DateOrder.YMD]) for order in others):
            return DateOrder.YMD
        if options.usual_date_order == DateOrder.YMD and len(telling) == 1:
            return DateOrder.YMD
    differing = [day for day in telling if len({date_readings(day)[order] for order in others}) > 1]
    if not differing:
        if len(others) == 1 and not _names_month(telling[0]):
            account.found = replace(account.found, usual_date_order=others[0])
        return others[0]
    best, other = sorted(others, key=lambda order: _emptiness(times[order]))
    if _emptiness(times[best]) <= min(_MOST_EMPTINESS, _emptiness(times[other]) / 3):
        account.found = replace(account.found, usual_date_order=best)
        return best
    if all("." in day for day in differing):
        return DateOrder.DMY  # No country writes the month first with points.
    if options.usual_date_order and options.usual_date_order in others:
        return options.usual_date_order
    raise Ambiguous(
        Question(
            f"The order of day and month in {account.source} is unclear: "
            f"'{differing[0]}' can be read both ways.",
            "date_order",
            {order: f"{_WORDS[order]}: {_spelt(date_readings(differing[0])[order])}" for order in others},
        )
    )


def midnights(column: StampColumn, order: DateOrder, swap_stored: bool = False) -> TimeArray:
    """The start of each of the column's days, and NaT at the end for the rows without one."""
    days = [date_readings(day).get(order) for day in column.days]
    if swap_stored:
        days = [
            _swapped(found) if _is_iso(day) else found for day, found in zip(column.days, days, strict=True)
        ]
    return np.array([*days, None], "datetime64[ms]")


def swapped_by_excel(column: StampColumn, order: DateOrder) -> bool:
    """Whether Excel, set to the other order, made wrong dates of days 1 to 12 and left the rest as text."""
    stored = [date_readings(day)[order] for day in column.days if _is_iso(day)]
    texts = [date_readings(day).get(order) for day in column.days if not _is_iso(day)]
    if (
        not stored
        or not texts
        or any(day.day > 12 for day in stored)
        or any(d and d.day <= 12 for d in texts)
    ):
        return False
    as_is, swapped = (_emptiness(_distinct_ms(column, order, swap)) for swap in (False, True))
    return swapped < as_is / 1.5


def _names_month(day: str) -> bool:
    return any(map(str.isalpha, day))


def _is_iso(day: str) -> bool:
    return bool(re.fullmatch(r"\d{4}-\d\d-\d\d", day))


def _swapped(day: date | None) -> date | None:
    return day and date(day.year, day.day, day.month)


def _distinct_ms(column: StampColumn, order: DateOrder, swap_stored: bool = False) -> IntArray:
    time = midnights(column, order, swap_stored)[column.day_codes]
    dated = ~np.isnat(time)
    ms = np.sort(time[dated].astype(np.int64) + np.maximum(column.ms[dated], 0))
    # Stamps that differ by less than a minute often belong to one scan of several tags.
    return np.extract(np.diff(ms // 60_000, prepend=-1), ms)


def _emptiness(ms: IntArray) -> float:
    """The span of the times over the span that they would have without gaps."""
    steps = np.diff(ms)
    return float(steps.mean() / np.quantile(steps, 0.5, method="lower")) if len(steps) else 1.0


def _spelt(day: date) -> str:
    return f"{day.day} {MONTHS[day.month - 1]} {day.year}"
