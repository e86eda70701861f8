"""Tables with a column per tag."""

from collections import Counter
from dataclasses import replace

import numpy as np

from engine.data.dataset import Column
from engine.data.reading.account import Account
from engine.data.reading.clocks import Clock
from engine.data.reading.columns import RawColumn
from engine.data.reading.durations import format_duration
from engine.data.reading.long_tables import chosen_column
from engine.data.reading.options import ImportOptions, Layout
from engine.data.reading.ordering import Recording, in_time_order
from engine.data.reading.quality import apply_flags, holds_flags, names_flags_of
from engine.data.reading.stamps import NO_OFFSET
from engine.data.reading.values import as_tag, is_text, note_text_columns

_DAY_MS = 86_400_000


def wide_tags(
    columns: list[RawColumn], options: ImportOptions, paired: bool, account: Account
) -> list[Column]:
    """The tags among `columns`, which is emptied, with their quality flags applied."""
    flags = _flag_columns(columns, options, paired, account.source)
    texts = [column for column in columns if column not in flags and is_text(column)]
    values = [column for column in columns if column not in (*flags, *texts)]
    columns.clear()
    for column in flags:
        before = [place for place, other in enumerate(values) if other.index < column.index]
        named = [
            place for place, other in enumerate(values) if names_flags_of(column, other, any_suffix=True)
        ]
        # One column of flags at an end of the table speaks for the whole row.
        whole_row = len(flags) == 1 and len(before) in (0, len(values))
        places = named[-1:] or (range(len(values)) if whole_row else before[-1:])
        for place, marked in zip(
            places, apply_flags([values[p] for p in places], column, options, account), strict=True
        ):
            values[place] = marked
    note_text_columns([column.heading.name for column in texts], account)
    return [as_tag(column, account) for column in values]


def _flag_columns(
    columns: list[RawColumn], options: ImportOptions, paired: bool, source: str
) -> list[RawColumn]:
    if options.quality_column == 0:
        return []
    if options.quality_column and not paired:
        return [chosen_column(columns, options.quality_column, "--quality-column", source)]
    return [
        column
        for before, column in zip([None, *columns], columns, strict=False)
        if holds_flags(column, beside_values=bool(before and names_flags_of(column, before)))
    ]


def on_the_clock(tags: list[Column], clock: Clock | None, done: Counter[str], account: Account) -> Recording:
    """The tags in time order, or as they stand where the table has no usable clock."""
    if clock is None:
        return Recording(tuple(tags))
    if not clock.dated:
        return _from_times_of_day(tags, clock, done, account)
    if len(clock.time) > 2 and (clock.time == clock.time[0]).all() and account.found.layout == Layout.WIDE:
        account.note(
            "constant_time", 1, "Every row has the same time, so the rows have no clock.", warning=True
        )
        return Recording(tuple(tags))
    if (
        clock.utc_offset_min is not None
        and np.ptp(clock.utc_offset_min)
        and NO_OFFSET not in clock.utc_offset_min
    ):
        # The offsets tell the two passes of the autumn hour apart even in a file that is sorted by its text.
        rows = np.argsort(clock.time - clock.utc_offset_min.astype("timedelta64[m]"), kind="stable")
        done["unsorted"] += int((np.diff(rows) < 0).sum())
        tags[:] = [replace(tag, values=tag.values[rows]) for tag in tags]
        return in_time_order(clock.time[rows], tags, done, account.source)
    return in_time_order(clock.time, tags, done, account.source)


def _from_times_of_day(tags: list[Column], clock: Clock, done: Counter[str], account: Account) -> Recording:
    """Without dates there is no clock to report, but the row interval and the gaps are known."""
    steps = (np.diff(clock.time).astype(np.int64) + _DAY_MS // 2) % _DAY_MS - _DAY_MS // 2
    if (steps < 0).sum() > 3 * (steps > 0).sum():
        done["newest_first"] = 1
        tags, steps = [replace(tag, values=tag.values[::-1].copy()) for tag in tags], -steps[::-1]
    usual = float(np.median(steps)) if len(steps) else 0
    apart = f", {format_duration(usual / 1000)} apart" if usual > 0 else ""
    account.note("no_dates", 1, f"The times have no date, so the rows are taken in their order{apart}.")
    if usual <= 0:
        return Recording(tuple(tags))
    gaps = np.flatnonzero((steps > 1.5 * usual) | (steps < 0)) + 1
    return Recording(tuple(tags), None, tuple(gaps.tolist()), usual / 1000)
