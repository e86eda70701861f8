"""A table's rows in blocks of columns, so that reading can be stopped and needs little memory."""

import re
from collections import deque
from collections.abc import Collection, Iterator
from io import StringIO
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.core.errors import InputError
from engine.data.reading.grids import Grid
from engine.data.reading.text import TextGrid
from engine.data.reading.workbook import SheetGrid

Cells = NDArray[Any]
"""Floats, NaN where blank; or objects, which are text, floats and NaN."""

_TEXT_BLOCK_CELLS = 2_000_000
_SHEET_BLOCK_CELLS = 200_000
_MOST_BLOCK_ROWS = 50_000


def read_blocks(
    grid: Grid, start: int, width: int, as_text: Collection[int], decimal: str | None
) -> Iterator[list[Cells]]:
    """Columns from row `start` on, and one more that catches the cells of rows which are too long.

    Without `decimal`, numbers with any mark in them stay text.
    """
    if isinstance(grid, SheetGrid):
        return _sheet_blocks(grid, start, width)
    return _text_blocks(grid, start, width, as_text, decimal)


def _sheet_blocks(grid: SheetGrid, start: int, width: int) -> Iterator[list[Cells]]:
    rows = islice(grid.rows(), start, None)
    while block := list(islice(rows, _SHEET_BLOCK_CELLS // width)):
        cells = np.array(block, dtype=object)
        cells[cells == ""] = np.nan
        columns = [pd.Series(column).infer_objects().to_numpy() for column in cells.T]
        yield [*columns, np.full(len(block), np.nan)]


def _text_blocks(
    grid: TextGrid, start: int, width: int, as_text: Collection[int], decimal: str | None
) -> Iterator[list[Cells]]:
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
                low_memory=False,
                chunksize=min(_TEXT_BLOCK_CELLS // width, _MOST_BLOCK_ROWS),
            ) as frames:
                for frame in frames:
                    yield [_cells(column, number in as_text) for number, column in frame.items()]
        except pd.errors.ParserError as error:
            if line := re.search(r"in line (\d+), saw", str(error)):
                raise too_many_cells(grid, start + int(line[1])) from error
            raise InputError(
                f"{grid.source} is cut off, or has a quotation mark that is never closed. Export it again."
            ) from error


def _cells(column: "pd.Series[Any]", is_text: bool) -> Cells:
    if column.dtype.kind in "fiu":
        return column.to_numpy(np.float64)
    # pandas has turned True and False into booleans, which are to be counted as words.
    return np.asarray(column if is_text or column.dtype == "str" else column.astype("str"), object)


def too_many_cells(grid: Grid, row_number: int) -> InputError:
    return InputError(
        f"Row {row_number:,} of {grid.source} has more cells than the header, so its values cannot be "
        "matched to tags. A number or text may hold the separator without quotation marks. Export the file "
        "with another separator, or set the right one (--separator)."
    )
