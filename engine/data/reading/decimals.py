"""Settling a file's decimal mark, on which '1.234' and '1,234' depend."""

import re
from dataclasses import replace

import pandas as pd

from engine.core.progress import Progress, Update
from engine.data.reading.account import Account
from engine.data.reading.blocks import read_blocks
from engine.data.reading.cells import split_unit
from engine.data.reading.grids import Grid
from engine.data.reading.numbers import OTHER_MARK, evident_decimal, is_doubtful, number_readings
from engine.data.reading.options import Ambiguous, ImportOptions, Question
from engine.data.reading.structure import Structure
from engine.data.reading.text import TextGrid

_SAMPLE_ROWS = 60
_FEWEST_FIXED_CELLS = 20


def settle_decimal(
    grid: Grid, structure: Structure, options: ImportOptions, account: Account, progress: Progress
) -> str | None:
    """The decimal mark, or None where no number was seen to depend on it."""
    stamps = structure.stamp_columns
    columns = {
        column: [
            split_unit(cell.strip())[0]
            for row in structure.head[structure.start :][:_SAMPLE_ROWS]
            for cell in row[column : column + 1]
            if isinstance(cell, str)
        ]
        for column in range(structure.width)
        if column not in stamps
    }
    cells = [cell for column in columns.values() for cell in column]
    separator = grid.dialect.separator if isinstance(grid, TextGrid) else None
    mark = options.decimal or evident_decimal(cells)
    doubtful = next(filter(is_doubtful, cells), None)
    if not mark and separator == "," and not (doubtful and "," in doubtful):
        return "."
    if not mark and (separator or doubtful):
        mark, later = _search_whole_file(grid, structure, progress)
        doubtful = doubtful or later
    if mark:
        account.found = replace(account.found, decimal=mark, usual_decimal=mark)
    elif doubtful:
        mark = options.usual_decimal or _likely_mark(doubtful, separator, list(columns.values()))
        if mark is None:
            raise Ambiguous(decimal_question(account.source, doubtful))
        account.found = replace(account.found, decimal=mark)
        meaning = number_readings(doubtful)[mark]
        account.note("decimal_assumed", 1, f"Numbers like '{doubtful}' were read as {meaning:g} (--decimal).")
    return mark


def decimal_question(source: str, cell: str) -> Question:
    readings = number_readings(cell)
    return Question(
        f"Nothing in {source} shows whether the mark in '{cell}' is a decimal mark or a thousands separator.",
        "decimal",
        {mark: f"it means {readings[mark]:g}" for mark in OTHER_MARK},
    )


def _search_whole_file(grid: Grid, structure: Structure, progress: Progress) -> tuple[str | None, str | None]:
    """The mark that the first telling numbers have, and the first number that depends on it."""
    stamps = structure.stamp_columns
    doubtful = None
    for block in read_blocks(grid, structure.start, structure.width, stamps, None):
        for column, cells in enumerate(block):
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
    marked = [
        [cell for cell in column if number_readings(cell)]
        for column in columns
        if any(map(is_doubtful, column))
    ]
    # A thousands separator comes and goes with the size of the number; three fixed decimals stay.
    fixed = bool(marked) and all(is_doubtful(cell) for column in marked for cell in column)
    mark = "," if "," in doubtful else "."
    if fixed and mark == "." and separator != ";":
        return mark
    return mark if fixed and len(marked) > 1 and sum(map(len, marked)) >= _FEWEST_FIXED_CELLS else None
