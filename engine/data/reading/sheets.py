"""Choosing the sheet of a workbook that holds the data."""

from collections.abc import Sequence

from engine.core.errors import InputError
from engine.core.text import quoted
from engine.data.reading.account import Account
from engine.data.reading.cells import Kind
from engine.data.reading.grids import Grid, candidates
from engine.data.reading.header import read_header
from engine.data.reading.options import ALL_SHEETS, Ambiguous, ImportOptions, Question
from engine.data.reading.structure import Structure, find_structure, first_rows
from engine.data.reading.workbook import SheetGrid

_MOST_ANSWERS = 4


def choose_grids(grids: Sequence[Grid], options: ImportOptions, account: Account) -> Sequence[Grid]:
    """The grid to read: the one with a clock and most numbers, unless the user chose one or all."""
    account.sheets = tuple(grid.name for grid in grids if isinstance(grid, SheetGrid))
    grids = candidates(grids, options.sheet)
    sheets = [grid for grid in grids if isinstance(grid, SheetGrid)]
    if len(sheets) < 2:
        return grids
    tables = {
        sheet: table for sheet in sheets if (table := _table(sheet, options)) and table.count(Kind.NUMBER)
    }
    if not tables:
        raise InputError(f"No sheet of {account.source} holds rows of numbers. Export the tags' values.")

    def size(sheet: SheetGrid) -> float:
        table = tables[sheet]
        numbers = table.count(Kind.NUMBER) * sheet.height / len(table.head)
        return numbers * (10 if table.stamp_columns else 1)

    best = max(tables, key=size)
    timed = bool(tables[best].stamp_columns)
    names = {sheet: _names(table, options) for sheet, table in tables.items()}
    # A summary sheet has the same names, but no clock or far fewer rows.
    alike = [s for s in tables if names[s] == names[best] and size(s) > size(best) / (10 if timed else 3)]
    if options.sheet == ALL_SHEETS:
        chosen = [s for s in tables if (bool(tables[s].stamp_columns) if timed else names[s] == names[best])]
    elif len(alike) > 1:
        account.head = tables[best].head
        answers = {sheet.name: f"only '{sheet.name}'" for sheet in alike[:_MOST_ANSWERS]}
        text = f"The sheets {quoted(sheet.name for sheet in alike)} of {account.source} hold the same tags."
        raise Ambiguous(Question(text, "sheet", {ALL_SHEETS: "read them all", **answers}))
    else:
        chosen = [best]
    unread = [sheet for sheet in tables if sheet not in chosen]
    message = (
        f"Read {quoted(sheet.name for sheet in chosen)}. There are also numbers on "
        f"{quoted(sheet.name for sheet in unread)}, which were left out (--sheet)."
    )
    account.note("other_sheets", len(unread), message, warning=any(size(s) > size(best) / 10 for s in unread))
    return chosen


def _table(sheet: SheetGrid, options: ImportOptions) -> Structure | None:
    head = first_rows(sheet, options)
    try:
        return find_structure(sheet.source, head, options)
    except InputError:
        return None


def _names(table: Structure, options: ImportOptions) -> set[str]:
    return {heading.label for heading in read_header(table, options, Account(""))} - {""}
