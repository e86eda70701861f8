"""Bringing files into the project, in place of its data or after it."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtWidgets import QMessageBox

from engine.core.text import counted
from engine.data.plant import (
    PlantData,
    continues,
    is_table_of_points,
    new_plant_data,
    with_later,
    with_points,
)
from engine.data.points import TAKEN
from engine.importing.log import Import
from engine.importing.options import ImportOptions
from engine.project.project import Project
from gui.jobs.threads import wait_for
from gui.widgets.colours import Tone
from gui.widgets.files import ask_files
from gui.workspace import Workspace


class Importer:
    """Until a file has been read in full, the project is not touched."""

    def __init__(self, tab: Workspace) -> None:
        self._tab = tab

    def pick(self, adding: bool = False) -> None:
        if paths := ask_files(self._tab, "Add later files" if adding else "Import historian exports"):
            self.read(paths, adding)

    def read(self, paths: Sequence[Path], adding: bool = False) -> None:
        # The readers bring pandas with them, which would slow the window's start.
        from gui.widgets.importing.dialog import ImportDialog

        def take(imported: Import) -> None:
            plant = self._tab.project.data
            if plant and adding:
                self._add(imported)
            elif plant and continues(plant, imported.dataset):
                self._ask(imported)
            else:
                self._replace(imported)

        plant = self._tab.project.data
        dialog = ImportDialog(paths, plant.options if plant else ImportOptions(), self._tab)
        dialog.imported.connect(lambda imported: self._tab.attempt(lambda: take(imported)))
        dialog.open()

    def _ask(self, imported: Import) -> None:
        box = QMessageBox(
            QMessageBox.Icon.Question,
            "Import files",
            "These files have the same tags as the project's data.",
            parent=self._tab,
        )
        box.setInformativeText(
            "Adding them keeps your roles, rules and derived tags. Replacing starts afresh."
        )
        add = box.addButton("Add to the data", QMessageBox.ButtonRole.AcceptRole)
        add.clicked.connect(lambda: self._tab.attempt(lambda: self._add(imported)))
        box.addButton("Replace the data", QMessageBox.ButtonRole.DestructiveRole).clicked.connect(
            lambda: self._tab.attempt(lambda: self._replace(imported))
        )
        box.addButton(QMessageBox.StandardButton.Cancel)
        box.setDefaultButton(add)
        box.finished.connect(box.deleteLater)
        box.open()

    def _replace(self, imported: Import) -> None:
        tab = self._tab
        plant = wait_for(tab, "Looking at the tags…", lambda: _as_guessed(imported))
        told = [TAKEN] if plant.recipe.points else []
        if tab.project.data is not None:
            told.append("The new files took the place of the earlier data. Undo brings it back.")
        tab.banner.tell(" ".join(told), Tone.GOOD)
        tab.document.edit(
            "Import files", lambda project: project.with_unit(data=plant.with_permit_of(project.data))
        )

    def _add(self, imported: Import) -> None:
        tab, earlier = self._tab, self._tab.project.plant
        if tab.project.study.chosen_for(earlier.recipe.target):
            self._update(imported)
            return
        plant = wait_for(tab, "Joining the files…", lambda: with_later(earlier, imported))
        tab.document.edit("Add files", lambda project: project.with_unit(data=plant))
        rows = counted(len(plant.dataset) - len(earlier.dataset), "row")
        new = len(plant.recipe.tags) - len(earlier.recipe.tags)
        tags = f" and {counted(new, 'new tag')}, ignored until you choose a role" if new else ""
        tab.banner.tell(f"Added {rows}{tags}.", Tone.GOOD)

    def _update(self, imported: Import) -> None:
        """With a model, added files get the whole routine for a new month, as in the Emissions tab."""
        from engine.update.new_export import landed, with_new_export

        tab, began = self._tab, self._tab.project

        def done(result: Project) -> None:
            review = result.study.review
            if tab.document.edit("Add files", lambda now: landed(now, began, result)) and review:
                added = (
                    f"Added {counted(review.rows, 'row')}. {review.reason} The Emissions tab has the rest."
                )
                tab.banner.tell(added, Tone.GOOD)

        tab.run("Adding the files", with_new_export, began, imported, done=done)


def _as_guessed(imported: Import) -> PlantData:
    plant = new_plant_data(imported)
    return plant.with_recipe(with_points(plant, is_table_of_points(plant)))
