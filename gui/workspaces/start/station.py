"""The station at a glance: a row for each unit, and their total."""

from functools import partial

from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.project.project import Project
from engine.update.overview import StationOverview, station_overview
from gui.widgets.controls import label
from gui.widgets.table import Table
from gui.workspace import Workspace

_MOST_ROWS = 9  # More scroll, so that the unit's own cards stay in view on a laptop.


class LastTotals:
    """Each unit has a Start tab of its own. They share this, so that a click on a unit finds it ready."""

    project: Project | None = None
    overview: StationOverview | None = None

    def of(self, project: Project) -> StationOverview | None:
        if self.project is None or self.project.units != project.units:
            return None
        return (
            self.overview if self.project.plant.reporting.period == project.plant.reporting.period else None
        )


class StationPanel(QWidget):
    def __init__(self, tab: Workspace, last: LastTotals) -> None:
        super().__init__()
        self._tab, self._last = tab, last
        self.sentence = label(bold=True, scale=1.1)
        self.table = Table(whole_rows=True, placeholder="The station's totals are being worked out.")
        self.table.horizontalHeader().setStretchLastSection(True)
        self.table.clicked.connect(self._select)
        self.table.activated.connect(self._select)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.sentence)
        layout.addWidget(self.table)

    def refresh(self) -> None:
        project, last = self._tab.project, self._last
        row, rows = self.table.verticalHeader().defaultSectionSize(), min(len(project.units) + 1, _MOST_ROWS)
        self.table.setFixedHeight(row * (rows + 1) + 2 * self.table.frameWidth() + 2)
        if overview := last.of(project):
            self._tab.cancel("station")
            self._display(project, overview)
            return
        # A click on a row of the earlier table might select another unit than it names.
        self.sentence.clear()
        self.table.fill((), [])
        self._tab.compute(partial(station_overview, project), partial(self._display, project), "station")

    def _display(self, project: Project, overview: StationOverview) -> None:
        self._last.project, self._last.overview = project, overview
        self.sentence.setText(overview.sentence)
        self.table.draw(overview.table)
        self.table.selectRow(self._tab.project.selected)

    def _select(self, index: QModelIndex) -> None:
        project = self._tab.project
        self.table.selectRow(project.selected)
        if index.row() < len(project.units):
            self._tab.document.select(index.row())
