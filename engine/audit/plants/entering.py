"""Text that was typed or pasted into the grid of plant-years, as an edit of the audit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum

from engine.audit.audit import Audit
from engine.audit.index import Indicator
from engine.audit.plants.cells import parse_entry, parse_overall_mark, parse_year
from engine.audit.plants.editing import with_changed_rows
from engine.audit.plants.rows import PlantYear
from engine.core.errors import InputError
from engine.data.reading.numbers import evident_decimal


class Field(Enum):
    """The columns of the grid that hold no indicator."""

    PLANT = "Plant"
    YEAR = "Year"
    OVERALL_MARK = "Overall mark"


@dataclass(frozen=True)
class Typed:
    row: int
    column: Field | Indicator
    text: str


def with_typed(audit: Audit, cells: Sequence[Typed]) -> Audit:
    """All of the cells, or none where one is refused. Cells below the last row add rows."""
    decimal = evident_decimal(cell.text for cell in cells)
    filled = {cell.row for cell in cells if cell.text}
    changed: dict[int, PlantYear] = {}
    for cell in cells:
        if cell.row >= len(audit.rows) and cell.row not in filled:
            continue
        row = changed.get(cell.row) or (
            audit.rows[cell.row] if cell.row < len(audit.rows) else PlantYear("", 0)
        )
        try:
            changed[cell.row] = _with_cell(row, cell, decimal)
        except InputError as error:
            place = row.label if row.plant and row.year else f"row {cell.row + 1}"
            raise InputError(f"In {place}, {error}") from error
    if any(at >= len(audit.rows) and not (row.plant and row.year) for at, row in changed.items()):
        raise InputError(
            "The pasted cells run past the last row, and name no plant and year for the new rows. "
            "Add the rows first, or paste from the Plant column on."
        )
    return with_changed_rows(audit, changed)


def _with_cell(row: PlantYear, cell: Typed, decimal: str | None) -> PlantYear:
    match cell.column:
        case Field.PLANT:
            return replace(row, plant=" ".join(cell.text.split()))
        case Field.YEAR:
            return replace(row, year=parse_year(cell.text))
        case Field.OVERALL_MARK:
            return replace(row, overall_mark=parse_overall_mark(cell.text, decimal))
        case indicator:
            entry = parse_entry(cell.text, indicator, decimal)
            return row.with_entry(indicator.key, replace(entry, source=row.entry(indicator.key).source))
