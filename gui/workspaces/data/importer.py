"""Bringing files into the project: as its first units, as further ones, after their data or in its place."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMessageBox

from engine.core.text import quoted
from engine.data.plant import continues
from engine.data.points import TAKEN
from engine.importing.log import Import
from engine.project.allocation import Allocation
from engine.project.project import Project
from engine.project.station import started_afresh, with_data_replaced, with_further_units
from engine.update.all_units import with_export_in_units
from gui.later_exports import add_to_units, allocation_of, as_further_units, read_files, tell_update
from gui.questions import Button, question_box
from gui.widgets.colours import Tone
from gui.widgets.files import ask_files
from gui.workspace import Workspace

_SAME_TAGS = "These files have the same tags as the project's data."
_REPLACED = "The new files took the place of the earlier data. Undo brings it back."


class Importer:
    """Until a file has been read in full, the project is not touched."""

    def __init__(self, tab: Workspace) -> None:
        self._tab = tab

    def pick(self, adding: bool = False) -> None:
        if paths := ask_files(self._tab, "Add later files" if adding else "Import historian exports"):
            self.read(paths, adding)

    def read(self, paths: Sequence[Path], adding: bool = False) -> None:
        read_files(self._tab, paths, partial(self._take, adding=adding))

    def _take(self, imported: Import, adding: bool) -> None:
        project = self._tab.project
        if project.data is None:
            self._replace(partial(started_afresh, imported=imported))
        elif (allocation := allocation_of(self._tab, imported)) is None:
            return
        elif adding and allocation.exports:
            self._add(allocation)
        elif not allocation.exports and (adding or project.units[1:] or project.unit.name):
            add_units(self._tab, allocation)
        elif project.units[1:] or any(
            continues(project.plant, e.dataset) for e in allocation.exports.values()
        ):
            self._ask(allocation)
        else:
            self._replace(partial(started_afresh, imported=imported))

    def _ask(self, allocation: Allocation) -> None:
        tab, units = self._tab, self._tab.project.units
        names = quoted((units[place].title for place in allocation.exports), 12)
        text = f"These files hold data of {names}." if units[1:] else _SAME_TAGS
        box = question_box(tab, "Import files", text, Button.Cancel)
        box.setInformativeText(
            "Adding them keeps your roles, rules and derived tags. Replacing starts afresh."
        )

        def offer(text: str, role: QMessageBox.ButtonRole, action: Callable[[], object]) -> None:
            button = box.addButton(text, role)
            button.clicked.connect(lambda: tab.attempt(action))
            if role is QMessageBox.ButtonRole.AcceptRole:
                box.setDefaultButton(button)

        offer("Add to the data", QMessageBox.ButtonRole.AcceptRole, partial(self._add, allocation))
        if not units[1:] and not allocation.new:
            further = partial(add_as_units, tab, allocation.imported)
            offer("Add as another unit", QMessageBox.ButtonRole.ActionRole, further)
        work = partial(with_data_replaced, allocation=allocation)
        offer("Replace the data", QMessageBox.ButtonRole.DestructiveRole, partial(self._replace, work))
        box.finished.connect(box.deleteLater)
        box.open()

    def _replace(self, work: Callable[[Project], Project]) -> None:
        before, after = self._tab.project, self._tab.edit_after("Import files", work)
        told = (
            [TAKEN] if any(each.recipe.points and each not in before.plants for each in after.plants) else []
        )
        if len(after.units) > len(before.units):
            names = quoted((unit.title for unit in after.units), 12)
            told.append(f"The project holds {len(after.units)} units: {names}. Choose one at the top right.")
        self._tab.banner.tell(" ".join([*told, *([_REPLACED] if before.data else [])]), Tone.GOOD)

    def _add(self, allocation: Allocation) -> None:
        """With a model, added files get the whole routine for a new month, as in the Emissions tab."""
        tab = self._tab
        if any(tab.project.units[place].study.chosen for place in allocation.exports):
            add_to_units(tab, "Add files", allocation, always_review=False)
            return
        work = partial(with_export_in_units, allocation=allocation, always_review=False)
        tell_update(tab, tab.edit_after("Add files", work, "Joining the files…"), allocation)


def add_as_units(tab: Workspace, imported: Import) -> None:
    if allocation := as_further_units(tab, imported):
        add_units(tab, allocation)


def add_units(tab: Workspace, allocation: Allocation) -> None:
    """Add the units that the project lacks, and show the first of them."""
    first = len(tab.project.units)
    tab.edit_after("Add a unit", lambda project: with_further_units(project, allocation).selecting(first))
