"""The grid of plant-years by indicators, and the selected value in full."""

import textwrap
from dataclasses import replace
from math import isnan

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSizePolicy

from engine.audit.audit import Audit, Entry
from engine.audit.findings import Remark, Severity, value_remarks
from engine.audit.index import LEVEL_NAMES, NO_LEVEL, IndexSystem, Indicator, Kind
from engine.audit.plants.edits import Field
from engine.audit.plants.entries import (
    BANDS,
    NOT_APPLICABLE,
    band_of,
    entry_text,
    parse_value,
    value_text,
    with_mark,
)
from engine.audit.plants.plants_file import has_headings
from engine.audit.verdict import starred
from engine.core.text import counted
from engine.importing.dataset import name_key
from gui.widgets import cells
from gui.widgets.cells import Cell, pasted_cells
from gui.widgets.colours import Tone
from gui.widgets.controls import label
from gui.widgets.form import Form
from gui.widgets.table import Table

TONES = {Severity.NONE: None, Severity.DOUBT: Tone.WARNING, Severity.FAULT: Tone.BAD}
# In letters and in pixels: long names must leave room for the values.
_HEADING_WIDTH, _WIDEST_ROW_NAME = 16, 300
# A pasted table may have a title above its headings.
_HEADER_WITHIN = 8
# Enough for any typed value, and few enough for a mean over units.
_DIGITS = 7
_WORDS = {Kind.YES_NO: ("yes", "no"), Kind.LEVEL: (*LEVEL_NAMES, NO_LEVEL)}
_OVERALL_MARK_TIP = "Optional: a verdict on the whole plant from an independent source, on any scale."


class Grid(Table):
    """Plant-years by indicators, or `turned` round.

    `table_pasted` says that the clipboard holds a table with headings, which is matched by name.
    `overflowed` says that it holds more cells than fit.
    """

    table_pasted = Signal()
    overflowed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.fields: list[Field | Indicator] = []
        self.turned = False
        self._index = IndexSystem()
        self.verticalHeader().setMaximumWidth(_WIDEST_ROW_NAME)
        self.verticalHeader().setTextElideMode(Qt.TextElideMode.ElideMiddle)

    def display(self, audit: Audit, criterion: str, turned: bool) -> None:
        """Show the indicators of the criterion with this key, or all where it is empty."""
        index, remarks = audit.index, value_remarks(audit)
        row, field = self.place(self.currentIndex().row(), self.currentIndex().column())
        shown = [i for c in index.criteria if criterion in ("", c.key) for i in c.indicators]
        # Only the evaluator uses overall marks, and that needs several plants.
        fields = self.fields = [*shown, *[Field.OVERALL_MARK] * (len(audit.plants) > 1 or not shown)]
        self.turned, self._index = turned, index
        positions = {indicator.key: at for at, indicator in enumerate(index.indicators)}

        def cell(line: int, column: int) -> Cell:
            at, own = self.place(line, column)
            held, plant_year = fields[own], audit.rows[at]
            if isinstance(held, Field):
                mark = plant_year.overall_mark
                return Cell(mark, "" if mark is None else f"{mark:g}", _OVERALL_MARK_TIP, editable=True)
            return _value_cell(
                plant_year.entry(held.key), held, remarks.get((at, positions[held.key]), Remark())
            )

        labels = [
            str(r.year) if len(audit.plants) == 1 else f"{r.plant}\n{r.year}" if turned else r.label
            for r in audit.rows
        ]
        if turned:
            names = [own.value if isinstance(own, Field) else starred(own) for own in fields]
            self.fill_lazily(labels, len(fields), cell, names)
        else:
            self.fill_lazily(list(map(_heading, fields)), len(labels), cell, labels)
        if not self.currentIndex().isValid():
            self.go_to(min(max(row, 0), len(labels) - 1), field if 0 <= field < len(fields) else 0)

    def place(self, row: int, column: int) -> tuple[int, int]:
        """The positions of a cell's plant-year and field, and the other way round."""
        return (column, row) if self.turned else (row, column)

    def go_to(self, plant_year: int, field: int) -> None:
        self.setCurrentIndex(self.cells.index(*self.place(plant_year, field)))

    def current_row(self) -> int:
        """The plant-year under the cursor."""
        return max(self.place(self.currentIndex().row(), self.currentIndex().column())[0], 0)

    def current_value(self) -> tuple[int, Indicator] | None:
        """The plant-year and indicator under the cursor."""
        row, field = self.place(self.currentIndex().row(), self.currentIndex().column())
        held = self.fields[field] if 0 <= field < len(self.fields) else None
        return (row, held) if isinstance(held, Indicator) else None

    def selected_places(self) -> list[tuple[int, Field | Indicator]]:
        places = (self.place(index.row(), index.column()) for index in self.selectedIndexes())
        return [(row, self.fields[field]) for row, field in places]

    def selected_values(self) -> list[tuple[int, str]]:
        """The plant-years and indicator keys of the selection."""
        return [(row, held.key) for row, held in self.selected_places() if isinstance(held, Indicator)]

    def paste(self) -> None:
        block, selected = pasted_cells(), self.selectedIndexes()
        top, left = (
            min((i.row() for i in selected), default=0),
            min((i.column() for i in selected), default=0),
        )
        if has_headings(block[:_HEADER_WITHIN], self._index):
            self.table_pasted.emit()
        elif any(
            text and (top + down >= self.cells.rowCount() or left + across >= self.cells.columnCount())
            for down, texts in enumerate(block)
            for across, text in enumerate(texts)
        ):
            self.overflowed.emit()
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
    text, tone = entry_text(entry, indicator), TONES[remark.severity]
    choices = _WORDS.get(indicator.kind, ())
    if not entry.applicable:
        value, tone = NOT_APPLICABLE, tone or Tone.MUTED
        notes.insert(0, "Not applicable: its weight goes to the indicators beside it." * indicator.optional)
    elif entry.written or (choices and not isnan(entry.number)):
        value = text
    elif isnan(entry.number):
        return Cell(
            "",
            "missing",
            "Missing values give a range of scores, never a zero.",
            Tone.MUTED,
            editable=True,
            choices=choices,
        )
    elif indicator.kind is Kind.QUALITATIVE and 0 <= entry.number <= 1:
        if entry.marks:
            value = text
            notes.insert(0, f"The mean of {counted(len(entry.marks), 'mark')}: {text}")
        text = f"{entry.number:.2f} {band_of(entry.number)}"
    elif entry.marks:
        value = text = f"{entry.number:g}"
    else:
        text = value_text(entry.number, indicator, _DIGITS)
    # A sign as well as a colour, for colour-blind users.
    sign = {Severity.NONE: "", Severity.DOUBT: "? ", Severity.FAULT: "! "}[remark.severity]
    return Cell(value, sign + text, "\n".join(filter(None, notes)), tone, editable=True, choices=choices)


class Details(Form):
    """`source_given` carries a change for every selected entry, `marked` one for the entry that is shown."""

    source_given = Signal(object)
    marked = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._indicator: Indicator | None = None
        self._experts: list[str] = []
        self.title = self.add(label(bold=True))
        self.about = self.add(label())
        self.source = self.text(
            "source",
            "Source",
            "Where the value comes from, such as a report and its page. "
            "It is given to every selected cell, and printed in the report.",
        )
        self.edited.connect(lambda _, text, __: self.source_given.emit(lambda old: replace(old, source=text)))
        self.marks = self.add(
            Table(),
            tooltip="Each expert's mark: a band, or a number from 0 to 1. The mean counts. "
            "Experts are added in the Judgments tab.",
        )
        self.marks.horizontalHeader().setStretchLastSection(True)
        self.marks.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.marks.entered.connect(self._mark)

    def show_value(self, audit: Audit, place: tuple[int, Indicator] | None) -> None:
        self.setVisible(place is not None)
        if place is None:
            return
        row, indicator = audit.rows[place[0]], place[1]
        entry, self._indicator = row.entry(indicator.key), indicator
        self.title.setText(indicator.name)
        self.about.setText(" ".join(_about(indicator)))
        self.display(entry)
        given = {name_key(mark.expert): mark.value for mark in entry.marks}
        names = [expert.name for expert in audit.panel.experts] + [mark.expert for mark in entry.marks]
        self._experts = list({name_key(name): name for name in names if name}.values())
        self.marks.setVisible(indicator.kind is Kind.QUALITATIVE and bool(self._experts))
        self.marks.fill(("Expert", "Mark"), [[n, _mark_cell(given.get(name_key(n)))] for n in self._experts])
        lines = min(len(self._experts), 5) * self.marks.verticalHeader().defaultSectionSize()
        self.marks.setFixedHeight(lines + self.marks.horizontalHeader().sizeHint().height() + 4)

    def _mark(self, typed: list[cells.Entry]) -> None:
        indicator, experts = self._indicator, self._experts
        assert indicator is not None

        def change(entry: Entry) -> Entry:
            for cell in typed:
                entry = with_mark(
                    entry, experts[cell.row], parse_value(cell.text, indicator) if cell.text else None
                )
            return entry

        self.marked.emit(change)


def _mark_cell(mark: float | None) -> Cell:
    text = "" if mark is None else f"{mark:.2f} {band_of(mark)}"
    return Cell(mark, text, editable=True, choices=tuple(reversed(BANDS)))


def _about(indicator: Indicator) -> list[str]:
    parts = [indicator.definition, f"{indicator.kind.label}."]
    if indicator.best is not None:
        parts.append(f"Worst {indicator.worst:g}, best {indicator.best:g}.")
    if indicator.levels:
        thresholds = zip(LEVEL_NAMES, indicator.levels, strict=True)
        parts.append(f"Level {', '.join(f'{name} at {value:g}' for name, value in thresholds)}.")
    parts += (
        dict.fromkeys(indicator.wording)
        if indicator.kind is Kind.YES_NO
        else (f"{name}: {text}." for name, text in zip(LEVEL_NAMES, indicator.wording, strict=False))
    )
    if indicator.limit is not None:
        parts.append(f"Legal limit {indicator.limit:g}.")
    return list(filter(None, parts))
