"""Bringing files into the project: as its first units, as further ones, after their data or in its place."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from engine.core.text import counted, quoted
from engine.data.plant import PlantData, continues, is_table_of_points, with_points
from engine.data.points import TAKEN
from engine.importing.log import Import
from engine.project.allocation import Allocation, parts_of
from engine.project.project import PlantUnit, Project
from engine.project.station import fresh_data, further_units, new_units, with_units
from engine.update.all_units import Intake, merged, with_export_in_units
from gui.exports import add_to_units, allocation_of, as_further_units, read_files
from gui.jobs.threads import wait_for
from gui.widgets.colours import Tone
from gui.widgets.files import ask_files
from gui.workspace import Workspace

_LOOKING = "Looking at the tags…"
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
            self._start_afresh(imported)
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
            self._start_afresh(imported)

    def _ask(self, allocation: Allocation) -> None:
        tab, units = self._tab, self._tab.project.units
        names = quoted((units[place].title for place in allocation.exports), 12)
        text = f"These files hold data of {names}." if units[1:] else _SAME_TAGS
        box = QMessageBox(QMessageBox.Icon.Question, "Import files", text, parent=tab)
        box.setTextFormat(Qt.TextFormat.PlainText)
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
        offer("Replace the data", QMessageBox.ButtonRole.DestructiveRole, partial(self._replace, allocation))
        box.addButton(QMessageBox.StandardButton.Cancel)
        box.finished.connect(box.deleteLater)
        box.open()

    def _start_afresh(self, imported: Import) -> None:
        """The project's only unit gives way to those of the files."""
        tab = self._tab
        first, *others = wait_for(tab, _LOOKING, lambda: _as_guessed(new_units(imported, parts_of(imported))))
        assert first.data is not None
        plant, told = first.data, [TAKEN] if first.data.recipe.points else []
        if others:
            names = quoted((unit.title for unit in (first, *others)), 12)
            told.append(f"The files hold {len(others) + 1} units: {names}. Choose one at the top right.")
        tab.banner.tell(" ".join([*told, *([_REPLACED] if tab.project.data else [])]), Tone.GOOD)

        def change(project: Project) -> Project:
            name = first.name or ("" if project.unit.name == project.unit.mark else project.unit.name)
            data = plant.with_permit_of(project.data)
            return with_units(project.with_unit(data=data, name=name, mark=first.mark), others)

        tab.document.edit("Import files", change)

    def _replace(self, allocation: Allocation) -> None:
        tab, began = self._tab, self._tab.project

        def read() -> tuple[dict[int, PlantData], list[PlantUnit]]:
            exports = {began.units[place]: export for place, export in allocation.exports.items()}
            plants = {unit.key: _guessed(fresh_data(unit, export)) for unit, export in exports.items()}
            return plants, _as_guessed(further_units(allocation))

        plants, new = wait_for(tab, _LOOKING, read)

        def renewed(unit: PlantUnit) -> PlantUnit:
            return (
                replace(unit, data=plants[unit.key].with_permit_of(unit.data)) if unit.key in plants else unit
            )

        def change(project: Project) -> Project:
            project = allocation.marked(project)
            return with_units(replace(project, units=tuple(map(renewed, project.units))), new)

        taken = [TAKEN] if any(plant.recipe.points for plant in plants.values()) else []
        tab.banner.tell(" ".join([*taken, _REPLACED]), Tone.GOOD)
        tab.document.edit("Import files", change)

    def _add(self, allocation: Allocation) -> None:
        """With a model, added files get the whole routine for a new month, as in the Emissions tab."""
        tab, began = self._tab, self._tab.project

        def done(intake: Intake) -> None:
            told = [*_added(began, intake), *intake.added, *intake.refusals]
            told += [
                note for note in allocation.warnings if note not in allocation.imported.summary.warnings()
            ]
            tab.banner.tell(" ".join(told), Tone.WARNING if intake.refusals else Tone.GOOD)

        if any(began.units[place].study.chosen for place in allocation.exports):
            add_to_units(tab, "Add files", allocation, done, always_review=False)
            return
        work = partial(with_export_in_units, began, allocation, always_review=False)
        intake = wait_for(tab, "Joining the files…", work)
        if tab.document.edit("Add files", lambda now: merged(now, began, intake.project, intake.taken)):
            done(intake)


def add_as_units(tab: Workspace, imported: Import) -> None:
    if allocation := as_further_units(tab, imported):
        add_units(tab, allocation)


def add_units(tab: Workspace, allocation: Allocation) -> None:
    """Add the units that the project lacks, and show the first of them."""
    new = wait_for(tab, _LOOKING, lambda: _as_guessed(further_units(allocation)))
    tab.document.edit("Add a unit", lambda project: with_units(project, new).selecting(len(project.units)))


def _added(began: Project, intake: Intake) -> list[str]:
    """What became of the new rows."""
    if len(intake.taken) != 1:
        names = quoted((intake.project.units[place].title for place in intake.taken), 12)
        return [f"Added the new rows to {names}. The Emissions tab has each one's news."] if names else []
    before, after = (project.selecting(intake.taken[0]) for project in (began, intake.project))
    where = f" to '{after.unit.title}'" if after.units[1:] else ""
    if (review := after.study.review) and review is not before.study.review and review.decisions:
        return [
            f"Added {counted(review.rows, 'row')}{where}. {review.reason} The Emissions tab has the rest."
        ]
    rows = counted(len(after.plant.dataset) - len(before.plant.dataset), "row")
    new = len(after.plant.recipe.tags) - len(before.plant.recipe.tags)
    tags = f" and {counted(new, 'new tag')}, ignored until you choose a role" if new else ""
    return [f"Added {rows}{where}{tags}."]


def _as_guessed(units: Sequence[PlantUnit]) -> list[PlantUnit]:
    return [replace(unit, data=unit.data and _guessed(unit.data)) for unit in units]


def _guessed(plant: PlantData) -> PlantData:
    return plant.with_recipe(with_points(plant, is_table_of_points(plant)))
