"""Where do I begin? The two jobs or the unit at a glance, recent projects, and what a crash left unsaved."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from engine.core.files import EXAMPLE
from gui.autosave import Autosave
from gui.document import Document
from gui.jobs.pool import Jobs
from gui.project_files import ProjectFiles, recent_projects
from gui.station_totals import StationPanel
from gui.tabs import Tab
from gui.widgets.controls import column, label, row
from gui.widgets.status import Banner, make_primary
from gui.workspace import Workspace
from gui.workspaces.start.overview import Card, OverviewPanel, side_by_side

_NOX = """Bring a historian export. Leave knowing how the unit stands against its permit, with a model of \
its NOx, and with settings to move or the test that will find them.

Drop the export on this window, check the tags, and press one button."""
_AUDIT = """Bring a standard's table or experts' judgments, and the plants' indicators. Leave with a level \
or a ranking that can be defended line by line, and with the options that would improve it."""
_EXAMPLE = """A finished project with results in every tab: a coal boiler's NOx study, and an audit of five \
plants over five years.

All of its data is simulated. Change whatever you like; the example itself stays as it is."""
_MOST_ROWS = 9  # Of the station's table. More scroll, so that the unit's cards stay in view on a laptop.


class StartTab(Workspace):
    def __init__(self, document: Document, jobs: Jobs, files: ProjectFiles, autosave: Autosave) -> None:
        super().__init__(document, jobs)
        self._files, self._autosave = files, autosave
        self._abandoned: Path | None = None
        self.settings_panel.hide()
        self.headline.hide()
        self.example_button = self.button("Open the example", "", lambda: self._open(EXAMPLE))
        self.nox_button = self.button("Start with plant data", "", partial(self.tab_wanted.emit, Tab.DATA))
        self.audit_button = self.button("Start an audit", "", partial(self.tab_wanted.emit, Tab.JUDGMENTS))
        self.restore_button = self.button("Restore it", "Open the unsaved work.", self._restore)
        discard_button = self.button("Discard it", "Delete the unsaved work for good.", self._discard)
        self._crash_note = Banner()
        self.recovery = row(self._crash_note, self.restore_button, discard_button)
        self.recent = QListWidget()
        self.recent.setSpacing(2)
        self.recent.itemActivated.connect(self._open_recent)
        browse = self.button("Open a project…", "", self._browse)
        self.overview, self.station = OverviewPanel(self), StationPanel(self)
        self._welcome = column(
            label("Fluewise", bold=True, scale=2.2),
            label("NOx models and cleaner-production audits for thermal power plants", scale=1.15),
            side_by_side(
                Card("Model NOx", _NOX, make_primary(self.nox_button)),
                Card("Audit cleaner production", _AUDIT, make_primary(self.audit_button)),
                Card("See it at work", _EXAMPLE, make_primary(self.example_button)),
            ),
            spacing=14,
        )
        body = column(
            self.recovery,
            self._welcome,
            self.station,
            self.overview,
            row(label("Recent projects", bold=True, scale=1.15), None, browse),
            self.recent,
            spacing=14,
        )
        body.setContentsMargins(32, 12, 32, 12)
        self.set_body(body, least_height=None)
        self.primary = self.overview.analyse_button
        files.filed.connect(self.update_view)

    def analyse(self) -> None:
        self.overview.analyse()

    def refresh(self) -> None:
        has_unit = self.project.data is not None
        self._welcome.setVisible(not has_unit)
        self.overview.setVisible(has_unit)
        if has_unit:
            self.overview.refresh()
        self.station.setVisible(has_several := len(self.project.units) > 1)
        if has_several:
            self.station.fit_rows(_MOST_ROWS)
            self.station.refresh()
        self.recent.clear()
        for path in recent_projects():
            item = QListWidgetItem(f"{path.stem}   ({path.parent})", self.recent)
            item.setData(Qt.ItemDataRole.UserRole, str(path))
        if not self.recent.count():
            hint = QListWidgetItem(
                "None yet. You can also drop a project or an export on this window.", self.recent
            )
            hint.setFlags(Qt.ItemFlag.NoItemFlags)
        abandoned = self._autosave.abandoned()
        self._abandoned = next(iter(abandoned), None)
        self.recovery.setVisible(bool(abandoned))
        if self._abandoned:
            when = f"{abandoned[self._abandoned]:%Y-%m-%d at %H:%M}"
            self._crash_note.tell(f"Fluewise ended with unsaved work, last kept on {when}.")

    def _open(self, path: Path) -> None:
        if self._files.open(path):
            self._show_work()

    def _browse(self) -> None:
        if self._files.choose_and_open():
            self._show_work()

    def _open_recent(self, item: QListWidgetItem) -> None:
        self.attempt(partial(self._open, Path(item.data(Qt.ItemDataRole.UserRole))))

    def _show_work(self) -> None:
        self.tab_wanted.emit(Tab.JUDGMENTS if self.project.data is None else Tab.START)

    def _restore(self) -> None:
        if (folder := self._abandoned) and self._files.may_leave():
            self._autosave.restore(folder)
            self._show_work()

    def _discard(self) -> None:
        if self._abandoned:
            self._autosave.discard(self._abandoned)
            self.update_view()
