"""New, Open and Save, with the questions that keep work from being lost."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QSettings, Signal
from PySide6.QtWidgets import QMessageBox, QWidget

from engine.core.files import EXAMPLE
from engine.project.file import SUFFIX, load_project, save_project
from engine.project.project import Project
from gui.document import Document
from gui.jobs.threads import wait_for
from gui.questions import answered, question_box
from gui.widgets.files import ask_files, ask_save_path

Answer = QMessageBox.StandardButton

_KINDS = f"Fluewise projects (*{SUFFIX})"
_MOST_RECENT = 8


def recent_projects() -> list[Path]:
    names = QSettings().value("recent", [], type=list)
    assert isinstance(names, list)
    return [Path(name) for name in names]


class ProjectFiles(QObject):
    """Methods raise `InputError`, and return False where the user cancels."""

    filed = Signal()
    """The project was opened from or saved to a file."""

    def __init__(self, window: QWidget, document: Document) -> None:
        super().__init__(window)
        self._window, self._document = window, document
        self._seen: tuple[int, int] | None = None
        document.replaced.connect(self._forget)

    def new(self) -> bool:
        if allowed := self.may_leave():
            self._document.open(Project())
        return allowed

    def choose_and_open(self) -> bool:
        return any(map(self.open, ask_files(self._window, "Open a project", _KINDS, several=False)))

    def open(self, path: Path) -> bool:
        if not self.may_leave():
            return False
        path, seen = path.resolve(), _stamp(path)
        project = wait_for(self._window, "Opening the project…", lambda: load_project(path))
        # The example belongs to the installation, so saving it asks for a place of the user's own.
        self._document.open(project, None if path == EXAMPLE else path)
        if self._document.path:
            self._remember(path, seen)
        return True

    def save(self) -> bool:
        path = self._document.path
        if path is None:
            return self.save_as()
        if _stamp(path) not in (self._seen, None):
            answer = self._ask(
                f"'{path.name}' may have been changed by another window or program since this one read it. "
                "Save your work under another name, and keep both?",
                Answer.Yes | Answer.No | Answer.Cancel,
                Answer.Yes,
                {Answer.Yes: "Save as…", Answer.No: "Replace it"},
            )
            if answer != Answer.No:
                return answer == Answer.Yes and self.save_as()
        return self._write(path)

    def save_as(self) -> bool:
        path = ask_save_path(self._window, "Save the project", self._document.name + SUFFIX, _KINDS)
        return path is not None and self._write(path.resolve())

    def may_leave(self) -> bool:
        """Whether the open project can be given up: it is saved, or the user lets it go."""
        if not self._document.modified:
            return True
        answer = self._ask(
            f"Save the changes to '{self._document.name}'?",
            Answer.Save | Answer.Discard | Answer.Cancel,
            Answer.Save,
            {},
        )
        return self.save() if answer == Answer.Save else answer == Answer.Discard

    def _write(self, path: Path) -> bool:
        # A job may finish while the file is being written. Its result is then saved too.
        saved = None
        while saved is not self._document.project:
            saved = self._document.project
            wait_for(self._window, "Saving the project…", partial(save_project, saved, path))
        self._document.path = path
        self._document.history.setClean()
        self._remember(path, _stamp(path))
        return True

    def _remember(self, path: Path, seen: tuple[int, int] | None) -> None:
        self._seen = seen
        paths = dict.fromkeys([path, *recent_projects()])
        QSettings().setValue("recent", [str(recent) for recent in paths][:_MOST_RECENT])
        self.filed.emit()

    def _forget(self) -> None:
        self._seen = None

    def _ask(self, question: str, answers: Answer, default: Answer, texts: dict[Answer, str]) -> Answer:
        box = question_box(self._window, "Fluewise", question, answers)
        box.setDefaultButton(default)
        for answer, text in texts.items():
            box.button(answer).setText(text)
        return answered(box)


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
