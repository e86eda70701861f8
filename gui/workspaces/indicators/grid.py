"""The grid of plant-years by indicators."""

import textwrap
from math import isnan

from PySide6.QtCore import Qt, Signal

from engine.audit.audit import Audit
from engine.audit.index import Indicator, Kind
from engine.audit.plants.cells import NOT_APPLICABLE, band_of, entry_text
from engine.audit.plants.columns import is_header
from engine.audit.plants.entering import Field
from engine.audit.plants.rows import Entry
from engine.audit.scoring.remarks import Gravity, Remark, value_remarks
from engine.core.text import counted
from gui.widgets.cells import Cell
from gui.widgets.clipboard import pasted_cells
from gui.widgets.colours import Tone
from gui.widgets.table import Table

TONES = {Gravity.NONE: None, Gravity.DOUBT: Tone.WARNING, Gravity.FAULT: Tone.BAD}
_HEADING_WIDTH = 16
_WIDEST_ROW_NAME = 200
_OVERALL_MARK_TIP = "Optional: a verdict on the whole plant from an independent source, on any scale."


class Grid(Table):
    """`table_pasted` says that the clipboard holds a table with headings, which is matched by name."""

    table_pasted = Signal()

    def __init__(self) -> None:
        super().__init__(grows=True)
        self.columns: list[Field | Indicator] = []
        self.verticalHeader().setMaximumWidth(_WIDEST_ROW_NAME)
        self.verticalHeader().setTextElideMode(Qt.TextElideMode.ElideMiddle)

    def display(self, audit: Audit, criterion: str) -> None:
        """Show the indicators of the criterion with this key, or all where it is empty."""
        index, remarks = audit.index, value_remarks(audit)
        shown = [i for c in index.criteria if criterion in ("", c.key) for i in c.indicators]
        columns = self.columns = [Field.PLANT, Field.YEAR, *shown, Field.OVERALL_MARK]
        positions = {indicator.key: at for at, indicator in enumerate(index.indicators)}

        def cell(row: int, column: int) -> Cell:
            held, plant_year = columns[column], audit.rows[row]
            match held:
                case Field.PLANT:
                    return Cell(plant_year.plant, editable=True)
                case Field.YEAR:
                    return Cell(plant_year.year, str(plant_year.year), editable=True)
                case Field.OVERALL_MARK:
                    mark = plant_year.overall_mark
                    return Cell(mark, "" if mark is None else f"{mark:g}", _OVERALL_MARK_TIP, editable=True)
                case _:
                    return _value_cell(
                        plant_year.entry(held.key), held, remarks.get((row, positions[held.key]), Remark())
                    )

        row, column = self.currentIndex().row(), self.currentIndex().column()
        self.fill_lazily(list(map(_heading, columns)), len(audit.rows), cell, [r.label for r in audit.rows])
        # The row's heading names the plant too, and stays in view.
        self.setColumnWidth(0, min(self.columnWidth(0), _WIDEST_ROW_NAME // 2))
        if not self.currentIndex().isValid():
            self.go_to(min(max(row, 0), len(audit.rows) - 1), column if 0 <= column < len(columns) else 2)

    def go_to(self, row: int, column: int) -> None:
        self.setCurrentIndex(self.cells.index(row, column))

    def current_value(self) -> tuple[int, Indicator] | None:
        """The row and indicator under the cursor."""
        index = self.currentIndex()
        held = self.columns[index.column()] if index.isValid() else None
        return (index.row(), held) if isinstance(held, Indicator) else None

    def selected_values(self) -> list[tuple[int, str]]:
        """The rows and indicator keys of the selection."""
        cells = ((index.row(), self.columns[index.column()]) for index in self.selectedIndexes())
        return [(row, held.key) for row, held in cells if isinstance(held, Indicator)]

    def paste(self) -> None:
        if any(map(is_header, pasted_cells()[:5])):
            self.table_pasted.emit()
        else:
            super().paste()


def _heading(column: Field | Indicator) -> str:
    if isinstance(column, Field):
        return column.value
    lines = textwrap.wrap(column.name, max(_HEADING_WIDTH, len(column.name) // 2), break_long_words=False)
    return "\n".join([*lines, f"({column.unit})"] if column.unit else lines)


def _value_cell(entry: Entry, indicator: Indicator, remark: Remark) -> Cell:
    notes = [remark.text, f"Source: {entry.source}" if entry.source else ""]
    value: str | float | None = entry.value
    text, tone = entry_text(entry), TONES[remark.gravity]
    if not entry.applicable:
        value, tone = NOT_APPLICABLE, Tone.MUTED
        notes.insert(0, "Not applicable: the weight is shared out within the criterion.")
    elif isnan(entry.number):
        return Cell(
            "", "missing", "Missing values give a range of scores, never a zero.", Tone.MUTED, editable=True
        )
    elif indicator.kind is Kind.QUALITATIVE and 0 <= entry.number <= 1:
        if entry.marks:
            value = text
            notes.insert(0, f"The mean of {counted(len(entry.marks), 'mark')}: {text}")
        text = f"{entry.number:.2f} {band_of(entry.number)}"
    elif entry.marks:
        value = text = f"{entry.number:g}"
    # A sign as well as a colour, for colour-blind users.
    sign = {Gravity.NONE: "", Gravity.DOUBT: "? ", Gravity.FAULT: "! "}[remark.gravity]
    return Cell(value, sign + text, "\n".join(filter(None, notes)), tone, editable=True)
