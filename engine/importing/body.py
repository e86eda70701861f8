"""The rows under the header, read in chunks so that reading can be stopped and needs little memory."""

import re
from collections import deque
from collections.abc import Collection, Iterator
from io import StringIO
from itertools import chain, islice, pairwise, zip_longest
from typing import Any, NamedTuple
from warnings import catch_warnings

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
from engine.importing.text_file import TextGrid, is_cut_off
from engine.importing.time.stamps import StampColumn, StampReader
from engine.importing.words import WORDS
from engine.importing.workbook import SheetGrid

Grid = TextGrid | SheetGrid

# Chunks are small enough for Stop to be heard between them. A sheet's cells are slower to convert.
_TEXT_CHUNK_CELLS, _SHEET_CHUNK_CELLS, _MOST_CHUNK_ROWS = 4_000_000, 200_000, 80_000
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
        column: ColumnReader(grid.source, decimal, column in labels)
        for column in range(structure.width + 1)
        if column not in stamps
    }
    readers: dict[int, StampReader | ColumnReader] = {**stamps, **others}
    cut_off = isinstance(grid, TextGrid) and is_cut_off(grid, structure, labels, decimal or ".")
    chunks = _chunks(grid, structure, {*stamps, *labels}, decimal)
    rows = 0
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
            raise _too_many_cells(grid, first_row + int(rows[0]))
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
) -> Iterator[list[Cells]]:
    """The columns, and one more for rows that are too long. Without `decimal`, '1.5' and '1,5' stay text."""
    start, width = structure.start, structure.width
    if isinstance(grid, SheetGrid):
        rows = islice(grid.rows(), start, None)
        while chunk := list(islice(rows, _SHEET_CHUNK_CELLS // width)):
            cells = np.array(chunk, dtype=object)
            cells[cells == ""] = np.nan
            yield [*(pd.Series(c).infer_objects().to_numpy() for c in cells.T), np.full(len(chunk), np.nan)]
        return
    with grid.opened() as stream:
        deque(islice(grid.dialect.split(stream), start), maxlen=0)
        try:
            with pd.read_csv(
                StringIO("".join(grid.dialect.delimited(stream))) if grid.dialect.gap else stream,
                sep=grid.dialect.delimiter,
                decimal=decimal or "\x01",
                header=None,
                names=range(width + 1),
                index_col=False,
                dtype=dict.fromkeys(as_text, object),
                keep_default_na=False,
                # Between spaces, NaN must stay a word, or the row would seem to lack a cell.
                na_values=[""] if grid.dialect.gap else ["", "NaN", "nan"],
                skip_blank_lines=False,
                skipinitialspace=grid.padded,
                chunksize=min(_TEXT_CHUNK_CELLS // width, _MOST_CHUNK_ROWS),
            ) as frames:
                while (frame := _next_frame(frames)) is not None:
                    yield [_cells(column, number in as_text) for number, column in frame.items()]
        except pd.errors.ParserError as error:
            if line := re.search(r"in line (\d+), saw", str(error)):
                raise _too_many_cells(grid, start + int(line[1])) from error
            raise InputError(
                f"{grid.source} is cut off, or has a quotation mark that is never closed. Export it again."
            ) from error


def _next_frame(frames: Iterator[pd.DataFrame]) -> pd.DataFrame | None:
    # pandas parses a chunk in parts, which is quicker, and warns where only some have text in a column.
    with catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        return next(frames, None)


def _cells(column: "pd.Series[Any]", is_text: bool) -> Cells:
    if column.dtype.kind in "fiu":
        return column.to_numpy(np.float64)
    if is_text or column.dtype == "str":
        return np.asarray(column, object)
    # pandas has turned True and False into booleans, which are to be counted as words.
    return np.array([str(cell) if isinstance(cell, bool) else cell for cell in column.tolist()], object)


def _too_many_cells(grid: Grid, row_number: int) -> InputError:
    return InputError(
        f"Row {row_number:,} of {grid.source} has more cells than the header, so its values cannot be "
        "matched to tags. A number or text may hold the separator without quotation marks. Export the file "
        "with another separator, or set the right one (--separator)."
    )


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
    for chunk in _chunks(grid, structure, stamps, None):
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
