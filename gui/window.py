"""The main window: menus, tabs, reports, dropped files, and closing without losing work."""

import gc
import sys
from collections.abc import Callable, Collection, Sequence
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import cast

from PySide6.QtCore import QByteArray, QEvent, QSettings, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtWidgets import (
    QApplication,
    QMainWindow,
    QMenu,
    QMessageBox,
    QScrollArea,
    QStackedWidget,
    QTabWidget,
)

from engine.core.errors import InputError
from engine.core.text import listed
from engine.core.version import VERSION
from engine.core.worker import Crashed, Finished, Outcome
from engine.project.file import SUFFIX
from engine.reports.report import Part
from gui.autosave import Autosave
from gui.document import Document
from gui.folder_status import FolderStatus
from gui.follower import Follower
from gui.jobs.pool import Jobs
from gui.jobs.threads import GarbageCollector, Latest
from gui.manual import Manual
from gui.problems import logged
from gui.project_files import ProjectFiles, recent_projects
from gui.questions import confirmed
from gui.saving import save_model, save_report
from gui.steps import Mark, StepBar, marks_of
from gui.tabs import JOBS, OF_ONE_UNIT, TABS, Tab
from gui.units import UnitMenu, UnitSelector
from gui.widgets.colours import Tone
from gui.widgets.controls import AtLeast, column, scrolling
from gui.widgets.files import ask_folder
from gui.workspace import Workspace
from gui.workspaces.start.tab import StartTab

Key = QKeySequence.StandardKey

_ABOUT = f"Fluewise {VERSION}\n\nNOx models and cleaner-production audits. It advises, and never controls."
# A 1366 × 768 screen, less its task bar.
_LAPTOP_SIZE = (1366, 728)
_SWITCH_S = 0.0005  # The window waits this long for a working thread after each call into Qt.
_BUILD_EVERY_MS = 60  # Time for a few frames between two steps, and all is built before a file is picked.


class Tabs(QTabWidget):
    """Builds each workspace in an idle moment or when it is first opened, so that the window starts fast.

    Each unit of the station has its own NOx workspaces, so that no job, plot or message can reach another.
    `steps` stands in for the widget's own bar, which can show neither groups nor marks.
    """

    shown = Signal()
    """Another tab or unit may be in view."""

    def __init__(self, document: Document, jobs: Jobs, start: Callable[[Document], StartTab]) -> None:
        super().__init__(documentMode=True)
        self._document, self._jobs, self._start = document, jobs, start
        # By tab and by the unit's key, which is None for the audit's tabs.
        self.workspaces: dict[tuple[Tab, int | None], Workspace] = {}
        self._frames: dict[Workspace, QScrollArea] = {}
        self._stacks = {tab: QStackedWidget() for tab in TABS}
        self.selector = UnitSelector(document)
        self.steps, self.marking = StepBar(self.selector), Latest()
        self.building = QTimer(self, interval=_BUILD_EVERY_MS)
        self.tabBar().hide()
        # The Tab key would otherwise go on trying to reach the hidden bar.
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for tab, entry in TABS.items():
            self.addTab(self._stacks[tab], entry.title)
        self._in_front = self.go_to(Tab.START)
        self._mark_steps()
        self.steps.chosen.connect(self.go_to)
        self.currentChanged.connect(lambda: self.go_to(self.in_view))
        document.switched.connect(self._follow_unit)

    @property
    def built(self) -> dict[Tab, Workspace]:
        """The workspaces of the selected unit and of the audit."""
        return {tab: each for (tab, key), each in self.workspaces.items() if key == self._key_for(tab)}

    @property
    def in_view(self) -> Tab:
        return list(TABS)[self.currentIndex()]

    @property
    def title(self) -> str:
        return TABS[self.in_view].title

    @property
    def current(self) -> Workspace:
        return self.go_to(self.in_view)

    @property
    def working(self) -> bool:
        return any(each.job_running for each in self.workspaces.values())

    def go_to(self, tab: Tab) -> Workspace:
        workspace = self._in_front = self._build(tab)
        self._stacks[tab].setCurrentWidget(self._frames[workspace])
        self.setCurrentWidget(self._stacks[tab])
        self.steps.buttons[tab].setChecked(True)
        self.selector.display(wanted=tab in OF_ONE_UNIT)
        self._show_work()
        self.shown.emit()
        return workspace

    def may_stop_work(self, action: str, keys: Collection[int] | None = None) -> bool:
        """Ask if work is running, anywhere or on the units with these keys."""
        running = (
            tab
            for (tab, key), each in self.workspaces.items()
            if each.job_running and (keys is None or key in keys)
        )
        working = listed(dict.fromkeys(TABS[tab].title for tab in running))
        return not working or confirmed(
            self, "Fluewise", f"Work is still running in {working}. Stop it and {action}?"
        )

    def build_ahead(self) -> None:
        """Build the workspaces while the user reads the Start tab, with room for their clicks in between."""
        steps: list[Callable[[], object]] = [partial(import_module, "gui.widgets.plot")]
        for tab in TABS:
            steps += [partial(_workspace_type, tab), partial(self._build, tab)]
        # Libraries and tabs stay for good, and searching them for garbage would stall the window each time.
        steps.append(gc.freeze)

        def step() -> None:
            steps.pop(0)()
            if not steps:
                self.building.stop()

        self.building.timeout.connect(step)
        self.building.start()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._mark_steps()
        super().changeEvent(event)

    def _mark_steps(self) -> None:
        def show(outcome: Outcome) -> None:
            if isinstance(outcome, Finished):
                self.steps.display(cast(dict[Tab, Mark], outcome.result))
            elif isinstance(outcome, Crashed):
                logged(outcome.details)

        self.marking.start(partial(marks_of, self._document.project), show)

    def _show_work(self) -> None:
        self.selector.show_work({key for (_, key), each in self.workspaces.items() if each.job_running})

    def _analyse(self) -> None:
        start = cast(StartTab, self.go_to(Tab.START))
        start.attempt(start.analyse)

    def _explain(self, tag: str, start: float, end: float) -> None:
        self.go_to(Tab.EMISSIONS).explain(tag, start, end)

    def _follow_unit(self) -> None:
        earlier, workspace = self._in_front, self._build(self.in_view)
        if workspace is not earlier:
            _open_same_page(earlier, workspace)
        self.go_to(self.in_view)
        for tab, key in list(self.workspaces):
            if key is not None and self._document.project.place_of(key) is None:
                self._discard(self.workspaces.pop((tab, key)))
        self._mark_steps()

    def _key_for(self, tab: Tab) -> int | None:
        return self._document.project.unit.key if tab in OF_ONE_UNIT else None

    def _build(self, tab: Tab) -> Workspace:
        key = self._key_for(tab)
        if (tab, key) not in self.workspaces:
            document = self._document.for_workspace(key)
            made = self._start(document) if tab is Tab.START else _workspace_type(tab)(document, self._jobs)
            made.tab_wanted.connect(self.go_to)
            made.explanation_wanted.connect(self._explain)
            made.analysis_wanted.connect(self._analyse)
            made.job_changed.connect(self._show_work)
            # On a screen too small for a workspace, it scrolls rather than pushing the window off the edge.
            self.workspaces[tab, key], self._frames[made] = made, scrolling()
            self._frames[made].setWidget(holder := AtLeast(made, 0))
            holder.show()
            self._stacks[tab].addWidget(self._frames[made])
        return self.workspaces[tab, key]

    def _discard(self, workspace: Workspace) -> None:
        workspace.shut_down()
        workspace.document.blockSignals(True)
        workspace.document.deleteLater()
        self._frames.pop(workspace).deleteLater()


def _open_same_page(earlier: Workspace, workspace: Workspace) -> None:
    """Whoever steps through the units wants to compare them on one page."""
    for before, pages in zip(*(each.findChildren(QTabWidget) for each in (earlier, workspace)), strict=False):
        if pages.isTabVisible(before.currentIndex()):
            pages.setCurrentIndex(before.currentIndex())


def _workspace_type(tab: Tab) -> type[Workspace]:
    return cast(type[Workspace], resolve_name(f"gui.workspaces.{TABS[tab].workspace}"))


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self._garbage = GarbageCollector(self)
        sys.setswitchinterval(_SWITCH_S)
        self.document = Document(self)
        self.jobs = Jobs(self)
        self.files = ProjectFiles(self, self.document)
        self.autosave = Autosave(self.document)
        start = partial(StartTab, jobs=self.jobs, files=self.files, autosave=self.autosave)
        self.tabs = Tabs(self.document, self.jobs, start)
        self.setCentralWidget(column(self.tabs.steps, self.tabs, spacing=0))
        self.setAcceptDrops(True)
        self.follower = Follower(self.document, self.jobs, lambda: self.tabs.working)
        self.files.must_wait = self.follower.is_occupied
        self.folder_status = FolderStatus(self.follower, lambda: self.tabs.current, self.menuBar())
        self._add_menus()
        self.autosave.failed.connect(self.report_problem)
        self.files.told.connect(lambda message: self.tabs.current.banner.tell(message, Tone.MUTED))
        self.document.refused.connect(self.report_problem)
        for signal in (self.document.replaced, self.document.history.cleanChanged, self.files.filed):
            signal.connect(self._write_title)
        self._write_title()
        self.resize(*_LAPTOP_SIZE)
        if isinstance(geometry := QSettings().value("geometry"), QByteArray):
            self.restoreGeometry(geometry)

    @cached_property
    def manual(self) -> Manual:
        return Manual(self)

    def report_problem(self, message: str) -> None:
        self.tabs.current.banner.tell(message, Tone.BAD)

    def take_files(self, paths: Sequence[Path]) -> None:
        """Open a project or follow a folder. Other files go to the tab in view, or else to the Data tab."""
        if len(paths) == 1 and paths[0].suffix.lower() == SUFFIX:
            self.attempt(partial(self.files.open, paths[0]))
        elif len(paths) == 1 and paths[0].is_dir():
            self.attempt(partial(self.follower.follow, paths[0]))
        else:
            self.attempt(
                lambda: self.tabs.current.take_files(paths) or self.tabs.go_to(Tab.DATA).take_files(paths)
            )

    def attempt(self, action: Callable[[], object]) -> None:
        _finish_typing()
        self.tabs.current.banner.clear()
        try:
            action()
        except InputError as error:
            self.report_problem(str(error))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        self.take_files([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def closeEvent(self, event: QCloseEvent) -> None:
        event.ignore()
        self.attempt(lambda: event.setAccepted(self.tabs.may_stop_work("close") and self.files.may_leave()))
        if event.isAccepted():
            QSettings().setValue("geometry", self.saveGeometry())
            self.shut_down()

    def shut_down(self) -> None:
        """End every job, thread and process of this window."""
        self.tabs.building.stop()
        for workspace in self.tabs.workspaces.values():
            workspace.shut_down()
        self.tabs.marking.close()
        self.follower.close()
        self.jobs.close()
        self.files.close()
        self.autosave.close()
        self._garbage.close()

    def _add_menus(self) -> None:
        file = self.menuBar().addMenu("&File")
        self._add(file, "&New project", self.files.new, Key.New)
        self._add(file, "&Open…", self.files.choose_and_open, Key.Open)
        self._recent = file.addMenu("Open &recent")
        file.aboutToShow.connect(self._list_recent)
        self._add(file, "&Save", self.files.save, Key.Save)
        self._add(file, "Save &as…", self.files.save_as, "Ctrl+Shift+S")
        file.addSeparator()
        self._add(file, "&Follow a folder…", self._choose_folder)
        file.addSeparator()
        file.addAction("&Quit", "Ctrl+Q", self.close)
        edit = self.menuBar().addMenu("&Edit")
        history = self.document.history
        for action, keys in (
            (history.createUndoAction(self, "&Undo"), Key.Undo),
            (history.createRedoAction(self, "&Redo"), Key.Redo),
        ):
            action.setShortcuts(keys)
            edit.addAction(action)
        self._units = UnitMenu(
            self.tabs.selector, lambda: self.tabs.current, self.attempt, self.tabs.may_stop_work
        )
        self.menuBar().addMenu(self._units)
        self.tabs.shown.connect(self._offer_units)
        self._offer_units()
        self._add_report_menu()
        go = self.menuBar().addMenu("&Go")
        self._add(go, TABS[Tab.START].title, partial(self.tabs.go_to, Tab.START), "Ctrl+0")
        for (job, tabs), modifier in zip(JOBS.items(), ("Ctrl", "Alt"), strict=True):
            go.addSection(job)
            # Only some units have an SCR, so its key comes last.
            for number, tab in enumerate(sorted(tabs, key=lambda tab: tab is Tab.SCR), 1):
                self._add(go, TABS[tab].title, partial(self.tabs.go_to, tab), f"{modifier}+{number}")
        help_menu = self.menuBar().addMenu("&Help")
        self._add(help_menu, "&Manual", lambda: self.manual.explain(self.tabs.in_view), "F1")
        self._add(help_menu, "&About Fluewise", lambda: QMessageBox.about(self, "About Fluewise", _ABOUT))

    def _choose_folder(self) -> None:
        if folder := ask_folder(self, "Follow the folder of the historian's exports"):
            self.follower.follow(folder)

    def _offer_units(self) -> None:
        self._units.offer(self.document.project, wanted=self.tabs.in_view in OF_ONE_UNIT)

    def _add_report_menu(self) -> None:
        menu = self.menuBar().addMenu("&Report")
        self._add(menu, "&NOx study…", lambda: save_report(self.tabs.current, Part.NOX))
        self._add(menu, "&Audit…", lambda: save_report(self.tabs.current, Part.AUDIT))
        menu.addSeparator()
        self._add(menu, "Model as an &Excel calculator…", lambda: save_model(self.tabs.current, ".xlsx"))
        self._add(menu, "Model as a &Python file…", lambda: save_model(self.tabs.current, ".py"))

    def _add(self, menu: QMenu, text: str, action: Callable[[], object], keys: Key | str = "") -> None:
        item = menu.addAction(text)
        item.setShortcut(QKeySequence(keys))
        item.triggered.connect(lambda: self.attempt(action))

    def _list_recent(self) -> None:
        self._recent.clear()
        for path in recent_projects():
            self._add(self._recent, str(path).replace("&", "&&"), partial(self.files.open, path))
        self._recent.setEnabled(not self._recent.isEmpty())

    def _write_title(self) -> None:
        self.setWindowTitle(f"{self.document.name}[*] – Fluewise")
        self.setWindowModified(self.document.modified)


def _finish_typing() -> None:
    """A field reports its value on losing the focus, which Ctrl+S and the like do not take from it."""
    if field := QApplication.focusWidget():
        field.clearFocus()
        field.setFocus()
