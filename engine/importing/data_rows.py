"""The rows of data, told from the blank rows, repeated headers, totals and notes among them."""

from typing import NamedTuple

import numpy as np

from engine.core.arrays import BoolArray, IntArray
from engine.core.errors import InputError
from engine.core.text import counted, listed
from engine.importing.cell_text import SUMMARY
from engine.importing.columns import RawColumn, any_row, is_reading
from engine.importing.header import MOST_FOOTER_ROWS
from engine.importing.log import ImportLog
from engine.importing.time.clocks import Clock
from engine.importing.words import WORDS

# Totals and spoilt times are the exception. More rows than both of these mean a misread table.
_FEW_ROWS, _MOST_ODD_SHARE = 5, 0.2
_MOST_BLANK_SHARE = 0.02  # Fewer blank rows at the end are an ordinary gap, and leave a test period whole.


class Block(NamedTuple):
    """Columns with the clock that times them. A table has several where each tag has its own time column."""

    clock: Clock | None
    columns: list[RawColumn]
    titles: RawColumn | None = None


def keep_data_rows(block: Block, titles: RawColumn | None, first_row: int, log: ImportLog) -> Block:
    """The block without its other rows, which are logged by their numbers from `first_row` on."""
    rows = np.flatnonzero(_data_rows(block.columns, block.clock, first_row, log))
    # A slice copies nothing.
    kept: IntArray | slice = slice(len(rows)) if len(rows) and rows[-1] == len(rows) - 1 else rows
    columns = [column.take(kept) for column in block.columns]
    return Block(block.clock and block.clock.take(kept), columns, titles and titles.take(kept))


def _data_rows(columns: list[RawColumn], clock: Clock | None, first_row: int, log: ImportLog) -> BoolArray:
    every = [*(clock.columns if clock else ()), *columns]
    numbers = any_row(column.numbers() for column in columns)
    values = numbers | any_row([column.filled() for column in columns if column.words] or [numbers])
    filled = values | any_row([column.filled() for column in every if column not in columns] or [values])
    timed = ~np.isnat(clock.time) if clock else np.zeros(len(values), bool)
    if clock and clock.bare_dates is not None:
        # Excel writes midnight as a bare date, but one without values and beyond the others is a caption.
        captions = timed & clock.bare_dates & ~values
        if captions.any() and (others := clock.time[timed & ~captions]).size:
            beyond = (clock.time < others.min()) | (clock.time > others.max())
            captions &= beyond | np.isin(clock.time, others)
        timed, filled = timed & ~captions, filled | captions
    headers = _repeated_headers(every, ~timed & filled, numbers, first_row, log)
    if clock:
        summaries = ~headers & any_row(column.says(SUMMARY.fullmatch) for column in every)
        # A day's total may have the date, but no time. A tag that is named 'Total' has times.
        if clock.bare_dates is not None and not (summaries & timed & ~clock.bare_dates).any():
            timed = timed & ~summaries
        summaries &= ~timed
        # Whatever is named under the last time is a footer, while a spoilt time begins with a digit.
        under = np.arange(len(timed)) > np.flatnonzero(timed).max(initial=0)
        under &= (under & numbers).sum() <= MOST_FOOTER_ROWS
        summaries |= under & numbers & ~headers & every[0].says(lambda word: word[0].isalpha())
        keep = timed & ~_unfilled_end(columns, clock, timed, log)
        _note_untimed(numbers & ~timed & ~headers & ~summaries, clock, first_row, log)
        notes = filled & ~numbers & ~timed & ~headers & ~summaries
    else:
        summaries = columns[0].says(SUMMARY.fullmatch) & ~headers
        few = summaries.sum() <= max(_FEW_ROWS, _MOST_ODD_SHARE * len(summaries))
        summaries &= few or not (summaries[0] or summaries[: -summaries.sum()].any())
        notes = _notes(columns, numbers) & ~headers & ~summaries
        keep = filled & ~headers & ~summaries & ~notes
    # Blank rows at the end are no rows to anyone, and are how the shorter of two blocks ends.
    blanks = ~filled & ~timed & (np.arange(len(keep)) < np.flatnonzero(keep).max(initial=0))
    for kind, rows, what in (
        ("empty_rows", blanks, "empty row"),
        ("repeated_headers", headers, "repeated header row"),
        ("summary_rows", summaries, "summary row"),
        ("text_rows", notes, "text row"),
    ):
        count = int(rows.sum())
        log.note(kind, count, f"Left out {counted(count, what)} ({_numbers_of(rows, first_row)}).")
    return keep


def _unfilled_end(columns: list[RawColumn], clock: Clock, timed: BoolArray, log: ImportLog) -> BoolArray:
    """The rows after the last value, which a form for the whole month has for the days that are to come."""
    tags = [c for c in columns if c.numbers().any() or WORDS.flag.search(c.heading.name)]
    tags = [c for c in tags if not WORDS.label.fullmatch(c.heading.name)] or columns
    used = timed & any_row(
        c.filled() & ~c.says(WORDS.not_yet.fullmatch) if c.words else c.numbers() for c in tags
    )
    rows = np.zeros_like(timed)
    if clock.dated and used.any():
        rows |= clock.time > clock.time[used].max()
    rows &= rows.sum() > max(_FEW_ROWS, _MOST_BLANK_SHARE * len(rows))
    count = int(rows.sum())
    log.note("blank_end", count, f"Left out {counted(count, 'blank row')} after the last value.")
    return rows


def _numbers_of(rows: BoolArray, first_row: int) -> str:
    found = np.flatnonzero(rows)
    shown = [*map(str, first_row + found[:3]), *(["others"] if len(found) > 3 else [])]
    return f"row{'s' if len(found) > 1 else ''} {listed(shown)}"


def _repeated_headers(
    columns: list[RawColumn], candidates: BoolArray, numbers: BoolArray, first_row: int, log: ImportLog
) -> BoolArray:
    """The rows that repeat a row above the data. A header with other names is refused."""
    own, names, strange = (np.zeros(len(candidates), np.int16) for _ in range(3))
    labels = {column.heading.label for column in columns} - {""}
    for column in columns:
        if column.words:
            repeats = column.says(column.heading.texts.__contains__)
            own += repeats
            names += column.says(labels.__contains__)
            strange += column.filled() & ~repeats
    like_a_header = (names >= 2) | ((own > 0) & (names + strange == len(labels)))
    if (other := np.flatnonzero(candidates & ~numbers & like_a_header & (names > 0) & (strange > 0))).size:
        raise InputError(
            f"Row {first_row + other[0]:,} of {log.source} begins another table, with other columns. "
            "Save each table as a file of its own, and import them together."
        )
    repeated: BoolArray = candidates & (own > 0) & (strange == 0) & (~numbers | (names > 0))
    return repeated


def _note_untimed(rows: BoolArray, clock: Clock, first_row: int, log: ImportLog) -> None:
    count = int(rows.sum())
    if not count:
        return
    cells = [column.words[code] for column in clock.columns if (code := column.codes[rows.argmax()]) >= 0]
    example = _numbers_of(rows, first_row) + (f": '{cells[0][:40]}'" if cells else "")
    if count > max(_FEW_ROWS, _MOST_ODD_SHARE * len(rows)):
        raise InputError(
            f"{log.source} has {counted(count, 'row')} without a readable time ({example}). Mend the "
            "times, or read the rows without a clock (--time-column none)."
        )
    message = f"Left out {counted(count, 'row')} without a readable time ({example})."
    log.note("untimed_rows", count, message, warning=True)


def _notes(columns: list[RawColumn], numbers: BoolArray) -> BoolArray:
    """Without a clock: a lone remark, and the lines under the table such as 'Rows, 1440'."""
    remarks = columns[0].says(lambda word: word.startswith("# ") or not is_reading(word))
    if not remarks.any():
        return remarks
    others = any_row([column.filled() for column in columns[1:]] or [np.ones_like(numbers)])
    lone = remarks & ~others & ~numbers
    if not columns[0].numbers().any() or len(columns) == 1:
        return lone
    complete = any_row([columns[0].numbers(), columns[-1].numbers() & (len(columns) > 2)])
    remarks[: np.flatnonzero(complete).max()] = False
    return lone | (remarks & ~complete)
