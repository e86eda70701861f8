"""Every unit's NOx and verdicts, and the station's total."""

from functools import partial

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
        self.sentence, self.table = label(), Table(whole_rows=True)
        layout = QVBoxLayout(self)
        layout.addWidget(self.sentence)
        layout.addWidget(self.table, 1)

    def refresh(self) -> None:
        self._tab.compute(partial(_worked_out, self._tab.project), self._show, "station")

    def _show(self, found: tuple[str, ResultTable]) -> None:
        sentence, table = found
        self.sentence.setText(sentence)
        self.table.draw(table)
        self.table.selectRow(self._tab.project.selected)


def _worked_out(project: Project) -> tuple[str, ResultTable]:
    """Over the period that is in view for the selected unit."""
    station = station_of(project.units, project.plant.reporting.period)
    return station.headline, station.table.without_empty()
