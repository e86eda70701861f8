"""The rows under the header, read in chunks so that reading can be stopped and needs little memory."""

import re
from collections.abc import Collection, Generator
from contextlib import closing
from itertools import chain, islice, pairwise, zip_longest
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.core.errors import InputError
from engine.core.progress import Progress, Update
from engine.core.text import counted
from engine.importing.cell_text import split_suffix
from engine.importing.columns import Cells, ColumnReader, RawColumn
from engine.importing.header import Header, Heading, Structure
from engine.importing.log import ImportLog
from engine.importing.numbers import decimal_question, evident_decimal, is_doubtful, number_readings
from engine.importing.options import Ambiguous, ImportOptions, Layout
from engine.importing.text_chunks import text_chunks, too_many_cells
from engine.importing.text_file import TextGrid, is_cut_off
from engine.importing.time.stamps import StampColumn, StampReader
from engine.importing.turned import TurnedGrid
from engine.importing.words import WORDS
from engine.importing.workbook import SheetGrid

Grid = TextGrid | SheetGrid | TurnedGrid

_SHEET_CHUNK_CELLS = 200_000  # Few enough for Stop to be heard between chunks.
_DECIMAL_ROWS = 60  # These usually show the decimal mark. If not, the whole file is searched.
_FEWEST_FIXED_CELLS = 20  # A few numbers could all lie between a thousand and a million by chance.


class Body(NamedTuple):
    """The columns of dates or times, and all the others."""

    columns: list[RawColumn]
    stamps: list[StampColumn]


def read_body(
    grid: Grid,
    structure: Structure,
    header: Header,
    decimal: str | None,
    options: ImportOptions,
    log: ImportLog,
    progress: Progress,
) -> Body:
    stamps = {column: StampReader() for column in structure.stamp_columns}
    labels = _tag_columns(header.headings, options)
    others = {
        column: ColumnReader(grid.source, grid.height + 1, decimal, column in labels)
        for column in range(structure.width + 1)
        if column not in stamps
    }
    readers: dict[int, StampReader | ColumnReader] = {**stamps, **others}
    cut_off = isinstance(grid, TextGrid) and is_cut_off(grid, structure, labels, decimal or ".")
    rows = 0
    with _chunks(grid, structure, {*stamps, *labels}, decimal) as chunks:
        for whole, later in pairwise(chain(chunks, [None])):
            chunk = [cells[: -1 if cut_off and later is None else None] for cells in whole or ()]
            rows += len(chunk[0])
            progress(update := Update(f"Reading {log.file}", min(rows / grid.height, 1)))
            for column, cells in enumerate(chunk):
                if cells.dtype == object:
                    progress(update)
                readers[column].add(cells)
    message = "The file seems to end in the middle of its last row, which was left out."
    log.note("cut_off", cut_off, message, warning=True)
    strays = sum(reader.against_the_mark for reader in others.values())
    log.note("other_decimal", strays, f"Read {counted(strays, 'number')} that had the other decimal mark.")

    headings = [*header.headings, Heading("")]
    columns = [reader.finish(column, headings[column]) for column, reader in others.items()]
    if isinstance(grid, TextGrid):
        _refuse_shifted_rows(grid, structure.start + 1, header.width, columns)
    named = [column for column in columns[:-1] if column.heading.label or column.filled().any()]
    return Body(named, [reader.finish(c, headings[c]) for c, reader in stamps.items()])


def _tag_columns(headings: list[Heading], options: ImportOptions) -> set[int]:
    """The columns that name the tags of a long table, where '0012' is not the number 12."""
    if options.layout in (Layout.WIDE, Layout.PAIRS):
        return set()
    if options.tag_column:
        return {options.tag_column - 1}
    if not any(WORDS.value.fullmatch(heading.name) for heading in headings):
        return set()
    return {column for column, heading in enumerate(headings) if WORDS.tag.fullmatch(heading.name)}


def _refuse_shifted_rows(grid: TextGrid, first_row: int, width: int, columns: list[RawColumn]) -> None:
    """A number beyond the header, or a gap between spaces, would put values under other tags."""
    for column in columns:
        beyond = column.index >= width and not column.heading.label
        if beyond and (rows := np.flatnonzero(column.numbers())).size:
            raise too_many_cells(grid.source, first_row + int(rows[0]))
    if grid.dialect.gap and len(columns) > 1:
        last = next((column for column in reversed(columns) if column.numbers().any()), columns[0])
        some = np.logical_or.reduce([column.numbers() for column in columns])
        if (rows := np.flatnonzero(some & ~last.filled())).size:
            raise InputError(
                f"Row {first_row + rows[0]:,} of {grid.source} has fewer cells than the others, "
                "and spaces do not show which is missing. Export the file with tabs or commas."
            )


def _chunks(
    grid: Grid, structure: Structure, as_text: Collection[int], decimal: str | None
) -> closing[Generator[list[Cells]]]:
    """The columns, and one more for rows that are too long. Leaving the context ends the parsing."""
    if isinstance(grid, TextGrid):
        return closing(text_chunks(grid, structure, as_text, decimal))
    return closing(_sheet_chunks(grid, structure))


def _sheet_chunks(grid: SheetGrid | TurnedGrid, structure: Structure) -> Generator[list[Cells]]:
    rows = islice(grid.rows(), structure.start, None)
    while chunk := list(islice(rows, _SHEET_CHUNK_CELLS // structure.width)):
        cells = np.array(chunk, dtype=object)
        cells[cells == ""] = np.nan
        yield [*(pd.Series(c).infer_objects().to_numpy() for c in cells.T), np.full(len(chunk), np.nan)]


def settle_decimal(
    grid: Grid, structure: Structure, options: ImportOptions, log: ImportLog, progress: Progress
) -> tuple[str | None, bool]:
    """The decimal mark, or None where no number depends on it, and whether the file proves it."""
    top = zip_longest(*structure.head[structure.start :][:_DECIMAL_ROWS])
    columns = [
        [split_suffix(cell.strip())[0] for cell in cells if isinstance(cell, str)]
        for column, cells in enumerate(top)
        if column not in structure.stamp_columns
    ]
    cells = [cell for column in columns for cell in column]
    mark = options.decimal or evident_decimal(cells)
    doubtful = next(filter(is_doubtful, cells), None)
    if not mark and grid.separator == "," and not (doubtful and "," in doubtful):
        return ".", False
    if not mark and (grid.separator or doubtful):
        mark, later = _search_whole_file(grid, structure, progress)
        doubtful = doubtful or later
    if mark:
        log.chose(decimal=mark)
        return mark, True
    if doubtful:
        mark = options.usual_decimal or _likely_mark(doubtful, grid.separator, columns)
        if mark is None:
            raise Ambiguous(decimal_question(log.source, doubtful))
        log.chose(decimal=mark)
        meaning = number_readings(doubtful)[mark]
        log.note("decimal_assumed", 1, f"Numbers like '{doubtful}' were read as {meaning:g} (--decimal).")
    return mark, False


def _search_whole_file(grid: Grid, structure: Structure, progress: Progress) -> tuple[str | None, str | None]:
    """The mark that the first telling numbers have, and the first number that depends on it."""
    stamps = structure.stamp_columns
    doubtful = None
    with _chunks(grid, structure, stamps, None) as chunks:
        for chunk in chunks:
            for column, cells in enumerate(chunk):
                if column not in stamps and cells.dtype == object:
                    progress(Update("Looking for the decimal mark"))
                    texts = [cell for cell in pd.unique(cells) if isinstance(cell, str)]
                    # Most cells of a long search have three digits after their only mark, and tell nothing.
                    telling = [text for text in texts if not re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", text)]
                    if mark := evident_decimal(telling):
                        return mark, None
                    doubtful = doubtful or next(filter(is_doubtful, texts), None)
            progress(Update("Looking for the decimal mark"))
    return None, doubtful


def _likely_mark(doubtful: str, separator: str | None, columns: list[list[str]]) -> str | None:
    """The decimal mark where only one is plausible, although every number could be read both ways."""
    if separator == ",":
        return "."
    marked = [list(filter(number_readings, column)) for column in columns if any(map(is_doubtful, column))]
    # A thousands separator comes and goes with the size of the number; three fixed decimals stay.
    fixed = bool(marked) and all(is_doubtful(cell) for column in marked for cell in column)
    mark = "," if "," in doubtful else "."
    if fixed and mark == "." and separator != ";":
        return mark
    return mark if fixed and len(marked) > 1 and sum(map(len, marked)) >= _FEWEST_FIXED_CELLS else None
