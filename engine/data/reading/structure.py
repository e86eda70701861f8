"""Finding where the table lies in a file's first rows."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

from engine.core.errors import InputError
from engine.data.reading.cells import Kind, kind_of, text_of
from engine.data.reading.grids import Grid
from engine.data.reading.numbers import Cell
from engine.data.reading.options import ImportOptions
from engine.data.reading.words import TIME_NAME

_HEAD_ROWS = 400
_HEAD_CELLS = 30_000
_FEWEST_HEAD_ROWS = 40
_MOST_DETAIL_ROWS = 40


@dataclass(frozen=True)
class Structure:
    """The first rows, as long as they are in the file, and the kind of each cell, padded to `width`."""

    head: list[list[Cell]]
    kinds: list[list[Kind]]
    width: int
    start: int

    def share(self, column: int, kind: Kind) -> float:
        """The share of this kind among the column's first values, status words and blanks aside."""
        kinds = Counter(row[column] for row in self.kinds[self.start :])
        return kinds[kind] / max(kinds.total() - kinds[Kind.EMPTY] - kinds[Kind.STATUS], 1)

    @cached_property
    def stamp_columns(self) -> list[int]:
        return [column for column in range(self.width) if self.share(column, Kind.STAMP) > 0.4]

    @cached_property
    def used_columns(self) -> list[int]:
        rows = self.kinds[self.start :]
        return [column for column in range(self.width) if any(row[column] is not Kind.EMPTY for row in rows)]

    def count(self, kind: Kind) -> int:
        return sum(row.count(kind) for row in self.kinds[self.start :])


def first_rows(grid: Grid, options: ImportOptions) -> list[list[Cell]]:
    """Enough rows to see the header and the kind of data under it."""
    skipped = max(options.first_data_row or 0, options.header_row or 0)
    head: list[list[Cell]] = []
    cells = 0
    for row in grid.rows():
        head.append(row)
        cells += len(row)
        seen = len(head) - skipped
        if seen >= _HEAD_ROWS or (seen >= _FEWEST_HEAD_ROWS and cells > _HEAD_CELLS):
            break
    return head


def find_structure(source: str, head: list[list[Cell]], options: ImportOptions) -> Structure:
    width = max(map(len, head), default=0)
    kinds = [[kind_of(cell) for cell in row] + [Kind.EMPTY] * (width - len(row)) for row in head]
    structure = Structure(head, kinds, width, 0)
    if not any(map(_filled, kinds)):
        raise InputError(f"{source} is empty. Export it again.")
    named = [options.header_row or 0, options.unit_row or 0, options.description_row or 0]
    if options.first_data_row:
        if not max(named) < options.first_data_row <= len(head):
            raise InputError(
                f"Row {options.first_data_row:,} of {source} cannot be the first row of data "
                "(--first-data-row). It must exist, and lie below the names, units and descriptions."
            )
        return replace(structure, start=options.first_data_row - 1)
    rows = _data_rows(replace(structure, start=max(named)))
    if not rows:
        raise InputError(f"{source} holds no rows of numbers. Export the tags' values, a row for each time.")
    return replace(structure, start=_after_details(structure, rows))


def _data_rows(structure: Structure) -> list[int]:
    """The rows that hold a time and a value or, where the table has no clock, numbers."""
    rows = dict(enumerate(structure.kinds[structure.start :], structure.start))
    valued = [index for index, row in rows.items() if Kind.NUMBER in row]
    stamps = Counter(
        column
        for row in rows.values()
        if _filled(row) > 1
        for column, kind in enumerate(row)
        if kind is Kind.STAMP
    )
    clock, count = max(stamps.items(), key=lambda item: item[1], default=(0, 0))
    with_values = sum(rows[index][clock] is Kind.STAMP for index in valued)
    if count and (2 * with_values >= len(valued) or with_values > 2):
        stamped = [index for index, row in rows.items() if row[clock] is Kind.STAMP]
        # A date alone is a title, unless it is one of the first rows and their values are blank.
        first = next(index for index in stamped if _filled(rows[index]) > 1)
        for index in reversed(range(structure.start, first)):
            row = structure.head[index]
            if index in stamped and len(row) > 1:
                first = index
            elif _filled(rows[index]) and row not in structure.head[:index]:
                break
        return [index for index in stamped if index >= first]
    body = replace(structure, start=valued[0]) if valued else structure
    numeric = [column for column in range(structure.width) if body.share(column, Kind.NUMBER) >= 0.5]
    return [index for index, row in rows.items() if valued and _holds_values(structure, index, numeric)]


def _holds_values(structure: Structure, index: int, numeric: list[int]) -> bool:
    row = structure.kinds[index]
    kinds = Counter(row[column] for column in numeric)
    if not kinds[Kind.NUMBER]:
        return index > 0 and kinds[Kind.STATUS] == len(numeric) > 0 and "-" not in structure.head[index][:1]
    # Tags may be numbered, but then the clock's column still has a name.
    named_clock = row[0] is Kind.TEXT and TIME_NAME.search(text_of(structure.head[index][0]))
    return kinds[Kind.NUMBER] >= kinds[Kind.TEXT] and not named_clock


def _after_details(structure: Structure, rows: list[int]) -> int:
    """The first of `rows` that is not an export detail above the header, such as 'Start, 14/03/2024'."""
    start = rows[0]
    data = set(rows)
    widest = max(_filled(structure.kinds[index]) for index in rows)
    seen: list[list[Cell]] = []
    for index in range(rows[-1]):
        kinds = structure.kinds[index]
        if index in data or structure.head[index] in seen or not _could_be_names(structure, index, widest):
            continue
        before = [row for row in rows if start <= row < index]
        after = [row for row in rows if row > index]
        narrow = all(_filled(structure.kinds[row]) < _filled(kinds) for row in before)
        # Rows under a header of their own that is as wide as this one are data.
        headed = bool(seen and before) and sum(cell != "" for cell in seen[-1]) >= _filled(kinds)
        if len(before) <= _MOST_DETAIL_ROWS and not headed and (narrow or len(before) < len(after)):
            start = after[0]
        seen.append(structure.head[index])
    return start


def _could_be_names(structure: Structure, index: int, widest: int) -> bool:
    kinds = structure.kinds[index]
    texts = [cell for cell, kind in zip(structure.head[index], kinds, strict=False) if kind is Kind.TEXT]
    return len(set(texts)) >= min(2, widest) and 2 * len(texts) >= widest and Kind.STAMP not in kinds


def _filled(kinds: list[Kind]) -> int:
    return len(kinds) - kinds.count(Kind.EMPTY)
