"""The shape that every tab has: settings on the left, one primary button, and the result in a sentence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtGui import QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QStackedWidget, QVBoxLayout, QWidget

from engine.core.errors import InputError
from engine.core.progress import Stopped, Update
from engine.core.worker import Crashed, Finished, Outcome
from engine.importing.log import Import
from engine.importing.options import without_flags
from engine.project.project import Project
from engine.reports.report import Part
from gui.document import Document
from gui.jobs.pool import Job, Jobs
from gui.jobs.threads import Latest, wait_for
from gui.later_exports import own_export, read_files
from gui.problems import logged
from gui.tabs import Tab
from gui.widgets.colours import Tone
from gui.widgets.controls import AtLeast, button, label, scrolling
from gui.widgets.form import Form
from gui.widgets.status import Banner, EmptyState, JobBar, StatusStrip, make_primary

T = TypeVar("T")


class _Edited(Protocol):
    @property
    def project(self) -> Project: ...


Edited = TypeVar("Edited", bound=Project | _Edited)

ANALYSE = "Analyse the unit"
ANALYSE_TIP = "Work out the emissions, the best model, and the advice or the next test."

_SETTINGS_WIDTH = 270


@dataclass(frozen=True)
class Need:
    """What an empty workspace says, and its buttons. An action is a function, or a tab to go to."""

    message: str
    actions: tuple[tuple[str, Callable[[], object] | Tab], ...]


class Workspace(QWidget):
    """A tab builds its widgets in `__init__`, and shows `self.project` in `refresh`. It keeps no copy of it.

    Each unit of the station has its own workspace of a NOx tab, whose document stays on that unit.

    `form` holds the settings, `set_body` the plots and tables. `headline` is the result in one sentence,
    `warnings` what stands against it, and `banner` the outcome of the user's last action.
    """

    tab_wanted = Signal(object)
    """Carries the `Tab` to go to."""
    explanation_wanted = Signal(str, float, float)
    analysis_wanted = Signal()
    job_changed = Signal()

    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__()
        self.document, self.jobs = document, jobs
        self.settings_panel = QWidget()
        self.form = Form()
        self.headline = label(bold=True, scale=1.1)
        self.banner = Banner(closable=True, clipped=True)
        self.warnings = Banner(clipped=True)
        self.empty = EmptyState()
        self.job_bar = JobBar(self.stop)
        self._strip = StatusStrip(self.job_bar, self.banner, self.warnings)
        self._telling = QTimer(self, singleShot=True)
        self.primary: QPushButton | None = None
        self._job: Job | None = None
        self._computations: dict[str, Latest] = {}
        self._bindings: list[tuple[Form, Callable[[Project], object]]] = []
        self._stale = True
        self._lay_out()
        # Not the button's own shortcut, which Qt drops whenever the button's text is set.
        keys = QShortcut(self)
        keys.setKeys([QKeySequence("Ctrl+Return"), QKeySequence("Ctrl+Enter")])
        keys.activated.connect(self._press_primary)
        # An action may tell its outcome and then edit. The timer runs until it is back in the event loop.
        self.banner.changed.connect(self._telling.start)
        document.changed.connect(self._drop_outcome)
        document.changed.connect(self.update_view)
        document.replaced.connect(self._forget)
        document.refused.connect(self._refused)

    # What a tab overrides

    def need(self) -> Need | None:
        """What must be there before this tab can show anything."""
        return None

    def refresh(self) -> None:
        """Show the project. Called after each edit while the tab is in view and needs nothing."""

    def take_files(self, paths: Sequence[Path]) -> bool:
        """Take files that were dropped on the window, or return False to leave them to the Data tab."""
        return False

    def take_report(self, part: Part) -> bool:
        """Save this report as the tab's own choices shape it, or return False to leave it to the menu."""
        return False

    # What a tab calls

    @property
    def project(self) -> Project:
        return self.document.project

    @property
    def busy(self) -> bool:
        return self.job_running or any(computation.busy for computation in self._computations.values())

    @property
    def job_running(self) -> bool:
        return self._job is not None

    def explain(self, tag: str, start: float, end: float) -> None:
        """Show why a tag was as it was, from position `start` up to `end`."""
        self.explanation_wanted.emit(tag, start, end)

    def set_body(self, body: QWidget, least_height: int | None = 0) -> None:
        """On a screen with less than `least_height` for it, the body scrolls, and the rest stays in view.

        None is for a body of running text, which needs all the height that it asks for.
        """
        area = scrolling()
        area.setWidget(body if least_height is None else AtLeast(body, least_height))
        self._results.addWidget(area, 1)

    def set_primary(self, text: str, tooltip: str, action: Callable[[], object]) -> QPushButton:
        self.primary = make_primary(self.button(text, tooltip, action))
        self._settings.addWidget(self.primary)
        return self.primary

    def button(self, text: str, tooltip: str, action: Callable[[], object]) -> QPushButton:
        """A button whose action may raise `InputError`."""
        return button(text, tooltip, lambda: self.attempt(action))

    def attempt(self, action: Callable[[], object]) -> None:
        """Carry out something the user asked for. An `InputError` is shown in the banner."""
        self.banner.clear()
        self._guarded(action)

    def edit_after(
        self, label: str, work: Callable[[Project], Edited], message: str = "Looking at the tags…"
    ) -> Edited:
        """An edit that the user waits for. `work` gives the new project, or a result that holds it."""
        while True:
            began = self.project
            result = wait_for(self, message, partial(work, began))
            # A job may land meanwhile. The work is then done again, so that neither is lost.
            if (began.units, began.audit) == (self.project.units, self.project.audit):
                break
        after = result if isinstance(result, Project) else result.project
        self.document.edit(label, lambda now: now if after is began else after)
        return result

    def read_export(self, paths: Sequence[Path], take: Callable[[Import], object]) -> None:
        """Show the import dialog, and hand over this unit's part, under the names that its models know."""
        read_files(self, paths, lambda imported: (export := own_export(self, imported)) and take(export))

    def bind(self, form: Form, read: Callable[[Project], T], write: Callable[[Project, T], Project]) -> None:
        """Keep a form in step with a settings dataclass in the project. Each change is an edit."""

        def edit(field: str, value: object, text: str) -> None:
            def change(project: Project) -> Project:
                settings: Any = read(project)
                return write(project, replace(settings, **{field: value}))

            self.document.edit(f"Change {text[:1].lower()}{text[1:]}", change)

        form.edited.connect(edit)
        self._bindings.append((form, read))

    def run(
        self,
        message: str,
        function: Callable[..., T],
        *arguments: object,
        done: Callable[[T], object],
        updated: Callable[[Update], None] | None = None,
        stopped: Callable[[], object] | None = None,
    ) -> None:
        """Run `function(*arguments, progress)` in a worker process, with a progress bar and Stop."""
        if self._job is not None:
            raise InputError("This tab is still working. Wait until it has finished, or press Stop.")
        began = self.document.basis

        def ended(outcome: Outcome) -> None:
            self._set_job(None)
            with self.document.applying_result(began):
                self._settle(outcome, done, stopped or (lambda: self.banner.tell("Stopped.", Tone.MUTED)))
            if not isinstance(outcome, Finished):
                self.update_view()

        job = self.jobs.start(function, *arguments, ended=ended, updated=updated)
        job.updated.connect(self.job_bar.display)
        self.job_bar.display(Update(message))
        self._set_job(job)

    def compute(self, work: Callable[[], T], done: Callable[[T], object], key: str = "") -> None:
        """Work out something to show in a thread, for array work too slow for `refresh` itself.

        `work` touches no widget. A newer request with the same key supersedes an older one.
        """
        if key not in self._computations:
            self._computations[key] = Latest()
        self._computations[key].start(work, lambda outcome: self._settle(outcome, done, lambda: None))

    def cancel(self, key: str) -> None:
        """Let no result land that `compute` is still working out under this key."""
        if key in self._computations:
            self._computations[key].cancel()

    def stop(self) -> None:
        if self._job is not None:
            self._job.stop()

    def update_view(self) -> None:
        """Refresh now, or on next being shown."""
        self._stale = not self.isVisible()
        if self._stale:
            return
        need = self.need()
        self._pages.setCurrentIndex(0 if need else 1)
        if need:
            self._cancel_computations()
            self.warnings.clear()
            self.empty.display(need.message, [self._need_button(*action) for action in need.actions])
            return
        for form, read in self._bindings:
            form.display(read(self.project))
        self._guarded(self.refresh)

    # What the window calls

    def shut_down(self) -> None:
        self._forget()
        for computation in self._computations.values():
            computation.close()

    def showEvent(self, event: QShowEvent) -> None:
        if self._stale:
            self.update_view()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self.update_view()

    def _lay_out(self) -> None:
        scroll = scrolling()
        scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroll.setFixedWidth(_SETTINGS_WIDTH)
        scroll.setWidget(self.form)
        self._settings, self._results = QVBoxLayout(self.settings_panel), QVBoxLayout()
        self._settings.setContentsMargins(0, 0, 0, 0)
        self._settings.addWidget(scroll, 1)
        # Room for two lines, so that the page does not jump as the sentence changes.
        self.headline.setMinimumHeight(2 * self.headline.fontMetrics().lineSpacing() + 2)
        self._results.addWidget(self.headline)
        work = QWidget()
        sides = QHBoxLayout(work)
        sides.setContentsMargins(0, 0, 0, 0)
        sides.setSpacing(12)
        sides.addWidget(self.settings_panel)
        sides.addLayout(self._results, 1)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.empty)
        self._pages.addWidget(work)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(9, 6, 9, 4)
        layout.setSpacing(4)
        layout.addWidget(self._pages, 1)
        layout.addWidget(self._strip)

    def _press_primary(self) -> None:
        pressed = self.empty.buttons[0] if self.empty.isVisible() else self.primary
        if pressed and (self.empty.isVisible() or pressed.isVisible()):
            # A field reports what was typed into it on losing the focus.
            pressed.setFocus()
            pressed.click()

    def _need_button(self, text: str, action: Callable[[], object] | Tab) -> QPushButton:
        if not callable(action):
            return button(text, "", lambda: self.tab_wanted.emit(action))
        return self.button(text, "", action)

    def _guarded(self, action: Callable[[], object]) -> None:
        try:
            action()
        except InputError as error:
            self.banner.tell(without_flags(str(error)), Tone.BAD)

    def _settle(self, outcome: Outcome, done: Callable[[Any], object], stopped: Callable[[], object]) -> None:
        match outcome:
            case Finished(result):
                self._guarded(lambda: done(result))
            case Stopped():
                self._guarded(stopped)
            case Crashed(details):
                self.banner.tell(logged(details), Tone.BAD)
            case error:
                self.banner.tell(without_flags(str(error)), Tone.BAD)

    def _set_job(self, job: Job | None) -> None:
        self._job = job
        self.job_bar.setVisible(job is not None)
        self._strip.share_out()
        if self.primary is not None:
            self.primary.setEnabled(job is None)
        self.job_changed.emit()

    def _cancel_computations(self) -> None:
        for computation in self._computations.values():
            computation.cancel()

    def _forget(self) -> None:
        if self._job is not None:
            self._job.abandon()
            self._set_job(None)
        self._cancel_computations()
        self.banner.clear()

    def _drop_outcome(self) -> None:
        """A message that the user has had the chance to read goes with the project that it was about."""
        if not self._telling.isActive() and self.isVisible():
            self.banner.clear()

    def _refused(self, message: str) -> None:
        self.banner.tell(message, Tone.BAD)
