"""A contractor's table of a test, with a row for each item and a column for each run, turned on its side."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

from engine.importing.cell_text import Kind, kind_of, text_of
from engine.importing.numbers import Cell
from engine.importing.text_file import TextGrid
from engine.importing.words import WORDS
from engine.importing.workbook import SheetGrid

_MOST_ITEMS = 500  # Rows. A longer table holds readings.
_TITLE_ROWS = 10
_FEWEST_RUNS = 4  # Fewer numbered columns may be the sides or the levels of a furnace.
_DISTINCT_SHARE = 0.7  # Of the items' names. One may come again for the other duct.
_NUMBERED = re.compile(r"(\D*)\d+(?:[-.]\d+)?(\D*)")


@dataclass(frozen=True)
class TurnedGrid:
    """Its rows are the file's columns. `source` names the file in messages."""

    source: str
    separator: str | None
    cells: list[list[Cell]]

    @property
    def height(self) -> int:
        return len(self.cells)

    def rows(self) -> Iterator[list[Cell]]:
        return map(list, self.cells)


def turned(grid: TextGrid | SheetGrid) -> TurnedGrid | None:
    """None unless numbered runs head the columns, and each row under them names another item."""
    rows = list(grid.rows()) if grid.height <= _MOST_ITEMS else []
    for number, row in enumerate(islice(rows, _TITLE_ROWS)):
        heads = list(map(text_of, row))
        if (first := _first_run(heads)) is None:
            continue
        items = [cells for cells in rows[number + 1 :] if any(map(text_of, cells[first:]))]
        items = [
            cells for cells in items if not WORDS.no_item.fullmatch("".join(map(text_of, cells[:first])))
        ]
        columns = [list(column) for column in zip_longest(row, *items, fillvalue="")]
        names = next((place for place in range(first) if _names_items(columns[place][1:])), None)
        if names is None:
            return None
        units = [columns[place] for place in range(names + 1, first) if WORDS.unit.fullmatch(heads[place])]
        runs = [run for run in columns[first:] if not WORDS.aside.fullmatch(text_of(run[0]))]
        return TurnedGrid(grid.source, grid.separator, [each[1:] for each in (columns[names], *units, *runs)])
    return None


def _first_run(heads: Sequence[str]) -> int | None:
    """Where the runs begin, if most headings are one word with a number: 'Test 1', 'Test 2'."""
    stems = [found and " ".join(found.groups()) for found in map(_NUMBERED.fullmatch, heads)]
    (stem, count), *_ = Counter(filter(None, stems)).most_common(1) or [("", 0)]
    if count < _FEWEST_RUNS or 2 * count < sum(map(bool, heads)):
        return None
    first = stems.index(stem)
    # 'TC 1' may as well be a thermocouple, unless the rows are called items or have units.
    listing = any(WORDS.item.fullmatch(head) or WORDS.unit.fullmatch(head) for head in heads[:first])
    if not listing and not WORDS.run.search(stem):
        return None
    while first > 1 and WORDS.baseline.search(heads[first - 1]):
        first -= 1
    return first


def _names_items(cells: Sequence[Cell]) -> bool:
    is_text = all(kind_of(cell) is Kind.TEXT for cell in cells)
    return is_text and len(set(cells)) > max(_DISTINCT_SHARE * len(cells), 1)
