"""The selected value in full: its indicator, its source and the experts' marks."""

from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QSizePolicy

from engine.audit.audit import Audit
from engine.audit.index import LEVEL_NAMES, Indicator, Kind
from engine.audit.plants.cells import BANDS, band_of, parse_value, with_mark
from engine.audit.plants.rows import Entry
from engine.data.dataset import name_key
from gui.widgets import cells
from gui.widgets.cells import Cell
from gui.widgets.controls import label
from gui.widgets.form import Form
from gui.widgets.table import Table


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
        self.title.setText(f"{row.label}\n{indicator.name}")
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
    if indicator.limit is not None:
        parts.append(f"Legal limit {indicator.limit:g}.")
    return list(filter(None, parts))
