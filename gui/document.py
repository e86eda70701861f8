"""The open project. Every edit passes through here, carries a label and can be undone."""

from collections.abc import Callable
from pathlib import Path
from typing import Self

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from engine.core.errors import InputError
from engine.project.project import Project
from engine.update.overview import StationOverview

Edit = Callable[[Project], Project]

_UNDO_STEPS = 200


class LastTotals:
    """Each unit has tabs of its own. They share this, so that a click on a unit finds it ready."""

    project: Project | None = None
    overview: StationOverview | None = None

    def of(self, project: Project) -> StationOverview | None:
        return self.overview if self.project and self.project.units == project.units else None


class _Contents(QObject):
    """What the window's document and those of its units share."""

    changed = Signal()
    replaced = Signal()
    switched = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.project = Project()
        self.path: Path | None = None
        self.totals = LastTotals()
        self.history = QUndoStack(self, undoLimit=_UNDO_STEPS)

    def become(self, project: Project) -> None:
        self.project = project
        self.switched.emit()
        self.changed.emit()


class Document(QObject):
    """The window's document follows the selected unit. Each workspace has its own view of it."""

    changed = Signal()
    replaced = Signal()
    """Another project was opened, so work on the last one must not land. `changed` follows."""
    switched = Signal()
    """The units or the selected one may have changed. After an edit, `changed` follows."""
    refused = Signal(str)

    def __init__(
        self, parent: QObject | None = None, whole: Self | None = None, key: int | None = None
    ) -> None:
        super().__init__(parent)
        self._contents: _Contents = whole._contents if whole else _Contents(self)
        self._key, self.history = key, self._contents.history
        self._contents.changed.connect(self.changed)
        self._contents.replaced.connect(self.replaced)
        self._contents.switched.connect(self.switched)

    def for_workspace(self, key: int | None) -> "Document":
        """One that stays on the unit with this key, if any, and tells only of its own refused edits."""
        return Document(self, self, key)

    @property
    def project(self) -> Project:
        project = self._contents.project
        return project if self._key is None else _showing(project, self._key)

    @property
    def path(self) -> Path | None:
        return self._contents.path

    @path.setter
    def path(self, path: Path | None) -> None:
        self._contents.path = path

    @property
    def totals(self) -> LastTotals:
        return self._contents.totals

    @property
    def name(self) -> str:
        return self.path.stem if self.path else "Untitled"

    @property
    def modified(self) -> bool:
        return not self.history.isClean()

    def edit(self, label: str, change: Edit) -> bool:
        """Apply `change` to the project as it is now. An `InputError` refuses the edit, and is shown."""
        before = self.project
        if self._key not in (None, before.unit.key):
            return False  # The unit is gone.
        try:
            after = change(before)
        except InputError as error:
            self.refused.emit(str(error))
            # So that the field which held the refused value shows the project's again.
            self.changed.emit()
            return False
        if after is not before:
            self.history.push(_Step(label, before, after, self._contents))
        return True

    def select(self, place: int) -> None:
        """Show another unit. That is no edit."""
        self._contents.project = self._contents.project.selecting(place)
        self._contents.switched.emit()

    def open(self, project: Project, path: Path | None = None) -> None:
        self._contents.project, self._contents.totals, self.path = project, LastTotals(), path
        self.history.clear()
        self._contents.replaced.emit()
        self._contents.become(project)


def _showing(project: Project, key: int) -> Project:
    place = project.place_of(key)
    return project if place is None else project.selecting(place)


class _Step(QUndoCommand):
    """Undo and redo show the unit that they change. A job that ends behind another unit does not."""

    def __init__(self, label: str, before: Project, after: Project, contents: _Contents) -> None:
        of_one = before.units[1:] and len(before.units) == len(after.units)
        changed = [new for old, new in zip(before.units, after.units, strict=False) if old is not new]
        text = f"{label} ({changed[0].title})" if of_one and len(changed) == 1 else label
        super().__init__(text.replace("&", "&&"))
        self._before, self._after, self._contents = before, after, contents
        self._changes_units = bool(changed) or len(before.units) != len(after.units)
        self._is_behind = contents.project.unit.key != before.unit.key
        self._is_new = True
        # A copy to other units changes those, and not the one in view.
        self._elsewhere = changed[0].key if of_one and changed and after.unit not in changed else None

    def undo(self) -> None:
        self._become(self._before)

    def redo(self) -> None:
        self._become(self._after)

    def _become(self, project: Project) -> None:
        if (self._is_new and self._is_behind) or not self._changes_units:
            project = _showing(project, self._contents.project.unit.key)
        elif self._elsewhere is not None and not self._is_new:
            project = _showing(project, self._elsewhere)
        self._is_new = False
        self._contents.become(project)
