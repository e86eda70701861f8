"""The station at a glance: a row for each unit, and their total. A click selects the unit."""

from functools import partial

from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.project.project import Project
from engine.update.overview import StationOverview, station_overview
from gui.widgets.controls import label
from gui.widgets.table import Table
from gui.workspace import Workspace


class StationPanel(QWidget):
    def __init__(self, tab: Workspace) -> None:
        super().__init__()
        self._tab = tab
        self.sentence = label(bold=True)
        self.table = Table(whole_rows=True, placeholder="The station's totals are being worked out.")
        self.table.horizontalHeader().setStretchLastSection(True)
        self.table.clicked.connect(self._select)
        self.table.activated.connect(self._select)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 6, 0, 0)
        layout.addWidget(self.sentence)
        layout.addWidget(self.table, 1)

    def refresh(self) -> None:
        project = self._tab.project
        if overview := self._tab.document.totals.of(project):
            self._tab.cancel("station")
            self._display(project, overview)
            return
        # A click on a row of the earlier table might select another unit than it names.
        self.sentence.clear()
        self.table.fill((), [])
        self._tab.compute(partial(station_overview, project), partial(self._display, project), "station")

    def fit_rows(self, most: int) -> None:
        """Take the height of the units' rows and the total, or of the `most` that there is room for."""
        rows = min(len(self._tab.project.units) + 1, most)
        row = self.table.verticalHeader().defaultSectionSize()
        self.table.setFixedHeight(row * (rows + 1) + 2 * self.table.frameWidth())

    def _display(self, project: Project, overview: StationOverview) -> None:
        totals = self._tab.document.totals
        totals.project, totals.overview = project, overview
        self.sentence.setText(overview.sentence)
        self.table.draw(overview.table)
        self.table.selectRow(self._tab.project.selected)

    def _select(self, index: QModelIndex) -> None:
        project = self._tab.project
        self.table.selectRow(project.selected)
        if index.row() < len(project.units):
            self._tab.document.select(index.row())
