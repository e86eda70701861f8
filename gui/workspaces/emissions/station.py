"""Every unit's NOx and verdicts, and the station's total."""

from functools import partial

from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.core.table import ResultTable
from engine.emissions.station import station_of
from engine.project.project import Project
from gui.widgets.controls import label
from gui.widgets.table import Table
from gui.workspace import Workspace


class StationPage(QWidget):
    def __init__(self, tab: Workspace) -> None:
        super().__init__()
        self._tab = tab
        self.sentence, self.table = (
            label(),
            Table(whole_rows=True, placeholder="The totals are being worked out."),
        )
        self.table.clicked.connect(self._select)
        self.table.activated.connect(self._select)
        layout = QVBoxLayout(self)
        layout.addWidget(self.sentence)
        layout.addWidget(self.table, 1)

    def refresh(self) -> None:
        # A click on a row of the earlier table might select another unit than it names.
        self.sentence.clear()
        self.table.fill((), [])
        self._tab.compute(partial(_worked_out, self._tab.project), self._show, "station")

    def _show(self, found: tuple[str, ResultTable]) -> None:
        sentence, table = found
        self.sentence.setText(sentence)
        self.table.draw(table)
        self.table.selectRow(self._tab.project.selected)

    def _select(self, index: QModelIndex) -> None:
        project = self._tab.project
        self.table.selectRow(project.selected)
        if index.row() < len(project.units):
            self._tab.document.select(index.row())


def _worked_out(project: Project) -> tuple[str, ResultTable]:
    """Over the period that is in view for the selected unit."""
    station = station_of(project.units, project.plant.reporting.period)
    return station.headline, station.table.without_empty()
