"""A text file's rows as chunks of columns, parsed on several cores."""

import os
import re
from collections import deque
from collections.abc import Collection, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from io import StringIO, TextIOBase
from itertools import islice
from typing import Any, TextIO
from warnings import catch_warnings

import numpy as np
import pandas as pd

from engine.core.errors import InputError
from engine.importing.columns import Cells
from engine.importing.header import Structure
from engine.importing.text_file import TextGrid

_CHUNK_CELLS, _MOST_CHUNK_ROWS = 2_000_000, 50_000  # Few enough for Stop to be heard between chunks.
_PIECE_CHARACTERS = 200_000  # Read at a time. pandas asks for a little more.
_THREADS = min(os.cpu_count() or 1, 4)  # More would wait for the interpreter's lock.


class _Pieces(TextIOBase):
    """Pieces of text as one stream. Joining them would take a third as long as parsing them."""

    def __init__(self, pieces: Iterable[str]) -> None:
        self._pieces = iter(pieces)

    def read(self, size: int | None = -1) -> str:
        return next(self._pieces, "")


def text_chunks(
    grid: TextGrid, structure: Structure, as_text: Collection[int], decimal: str | None
) -> Generator[list[Cells]]:
    """The columns, and one more for rows that are too long. Without `decimal`, '1.5' and '1,5' stay text."""
    rows = min(_CHUNK_CELLS // structure.width, _MOST_CHUNK_ROWS)
    pieces_per_chunk = 1 + rows * grid.path.stat().st_size // grid.height // _PIECE_CHARACTERS
    row_number = structure.start
    # pandas parses a chunk in parts, and warns where only some of them have text in a column.
    with (
        catch_warnings(action="ignore", category=pd.errors.DtypeWarning),
        grid.opened() as stream,
        ThreadPoolExecutor(_THREADS) as threads,
    ):
        deque(islice(grid.dialect.split(stream), structure.start), maxlen=0)
        pieces = _whole_rows(stream, grid)
        coming: deque[Future[list[Cells]]] = deque()
        while True:
            while len(coming) <= _THREADS and (own := list(islice(pieces, pieces_per_chunk))):
                coming.append(threads.submit(_parsed, own, grid, structure.width, as_text, decimal))
            if not coming:
                return
            try:
                chunk = coming.popleft().result()
            except pd.errors.ParserError as error:
                if line := re.search(r"in line (\d+), saw", str(error)):
                    raise too_many_cells(grid.source, row_number + int(line[1]) - 1) from error
                raise InputError(
                    f"{grid.source} is cut off, or has a quotation mark that is never closed. "
                    "Export it again."
                ) from error
            row_number += len(chunk[0])
            yield chunk


def _whole_rows(stream: TextIO, grid: TextGrid) -> Iterator[str]:
    """The text in pieces that end with a row, and not with a line within a cell."""
    # A quotation mark opens a cell only at its start. Elsewhere it is a sign of inches.
    within = rf"[^{re.escape(grid.dialect.delimiter)}\r\n{' ' * (grid.padded or bool(grid.dialect.gap))}]"
    closed = re.compile(rf'(?:[^"]*+(?:(?<={within})"|"[^"]*+(?:""[^"]*+)*+"))*+[^"]*+')
    while piece := stream.read(_PIECE_CHARACTERS):
        piece += stream.readline()
        while '"' in piece and not closed.fullmatch(piece):
            if not (more := stream.read(len(piece))):
                break
            piece += more + stream.readline()
        yield "".join(grid.dialect.delimited(StringIO(piece, newline=""))) if grid.dialect.gap else piece


def _parsed(
    pieces: list[str], grid: TextGrid, width: int, as_text: Collection[int], decimal: str | None
) -> list[Cells]:
    # pandas lets only a first row have too many cells, so a blank one goes ahead.
    stream: Any = _Pieces([grid.dialect.delimiter * width + "\n", *pieces])
    frame = pd.read_csv(
        stream,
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
    )
    return [_cells(column, number in as_text)[1:] for number, column in frame.items()]


def _cells(column: "pd.Series[Any]", is_text: bool) -> Cells:
    if column.dtype.kind in "fiu":
        return column.to_numpy(np.float64)
    if is_text or column.dtype == "str":
        return np.asarray(column, object)
    # pandas has turned True and False into booleans, which are to be counted as words.
    return np.array([str(cell) if isinstance(cell, bool) else cell for cell in column.tolist()], object)


def too_many_cells(source: str, row_number: int) -> InputError:
    return InputError(
        f"Row {row_number:,} of {source} has more cells than the header, so its values cannot be "
        "matched to tags. A number or text may hold the separator without quotation marks. Export the file "
        "with another separator, or set the right one (--separator)."
    )
