"""Importing plants' values, and writing the Excel template."""

from pathlib import Path

from PySide6.QtGui import QGuiApplication

from engine.audit.audit import Audit
from engine.audit.plants.editing import with_imported
from engine.audit.plants.reading import PlantTable, pasted_plants, read_plant_files
from engine.core.text import counted
from gui.widgets.colours import Tone
from gui.widgets.files import ask_files, ask_save_path
from gui.workspace import Workspace


def choose_files(tab: Workspace) -> None:
    if paths := ask_files(tab, "Import plants' values"):
        import_files(tab, paths)


def import_files(tab: Workspace, paths: list[Path]) -> None:
    index = tab.project.audit.index
    tab.run("Reading the table", read_plant_files, paths, index, done=lambda tables: _land(tab, tables))


def paste_table(tab: Workspace) -> None:
    _land(tab, [("", pasted_plants(QGuiApplication.clipboard().text(), tab.project.audit.index))])


def save_template(tab: Workspace, *, filled: bool) -> None:
    # openpyxl is slow to import, and start-up does not need it.
    from engine.reports.audit.template import write_template

    if path := ask_save_path(tab, "Save the workbook", "plants.xlsx" if filled else "template.xlsx"):
        message = f"Saved '{path.name}'.{'' if filled else ' Fill it in, then import it here.'}"
        work = write_template, tab.project.audit, path, filled
        tab.run("Writing the workbook", *work, done=lambda _: tab.banner.tell(message, Tone.GOOD))


def _land(tab: Workspace, tables: list[tuple[str, PlantTable]]) -> None:
    def change(audit: Audit) -> Audit:
        for file, table in tables:
            audit = with_imported(audit, table.rows, file)
        return audit

    known = tab.project.audit.positions
    read = {row.identity for _, table in tables for row in table.rows}
    if tab.document.edit("Import values", lambda project: project.with_audit(change)):
        notes = [note for _, table in tables for note in (table.absent, *table.notes) if note]
        outcome = (
            f"Added {counted(len(read - known.keys()), 'row')} and updated {len(read & known.keys()):,}."
        )
        tab.banner.tell([outcome, *notes], Tone.WARNING if notes else Tone.GOOD)
