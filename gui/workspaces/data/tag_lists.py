"""Taking the description to Excel and back, and to the station's other units."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMenu, QPushButton

from engine.importing.small_tables import Table, pasted_table, read_table
from engine.project.descriptions import Described, with_copy_of_unit, with_listed_tags
from engine.project.project import Project
from gui.jobs.threads import wait_for
from gui.widgets.colours import Tone
from gui.widgets.controls import plain_tip
from gui.widgets.files import ask_files, ask_save_path
from gui.workspace import Workspace

_LIST = "a tag list: a row per tag with its name, description and unit, or the table that you saved."


def tag_list_buttons(tab: Workspace) -> list[QPushButton]:
    return [
        tab.button("Save tag list…", "Save what each tag is, to correct it in Excel.", partial(_save, tab)),
        tab.button("Import tag list…", f"Read {_LIST}", partial(_import, tab)),
        tab.button("Paste tag list", f"Take from the clipboard {_LIST}", partial(_paste, tab)),
    ]


class CopyButton(QPushButton):
    """Shown only where the project has another unit."""

    def __init__(self, tab: Workspace) -> None:
        super().__init__("Copy to unit", autoDefault=False)
        self._tab = tab
        self.setToolTip(plain_tip("Give it this unit's description, roles, derived tags and permit."))
        self.setMenu(QMenu(self))

    def refresh(self) -> None:
        project, menu = self._tab.project, self.menu()
        others = {
            n: unit.title for n, unit in enumerate(project.units) if unit.data and n != project.selected
        }
        menu.clear()
        choices = [(title.replace("&", "&&"), [place]) for place, title in others.items()]
        for text, places in choices + [("All other units", list(others))] * (len(others) > 1):
            menu.addAction(text, partial(self._tab.attempt, partial(self._copy, places)))
        self.setVisible(bool(others))

    def _copy(self, places: Sequence[int]) -> None:
        _describe(self._tab, "Copy to another unit", partial(with_copy_of_unit, places=places))


def _save(tab: Workspace) -> None:
    # The workbook's library would slow the window's start.
    from engine.reports.tag_list import write_tag_list

    plants = {unit.name: unit.data for unit in tab.project.units if unit.data}
    if path := ask_save_path(tab, "Save the tag list", "tags.xlsx"):
        wait_for(tab, "Saving the tag list…", lambda: write_tag_list(path, plants))
        tab.banner.tell(f"Saved '{path.name}'. Correct it in Excel, then press Import tag list.", Tone.GOOD)


def _import(tab: Workspace) -> None:
    if paths := ask_files(tab, "Import a tag list", several=False):
        _take(tab, lambda: read_table(paths[0], header=False))


def _paste(tab: Workspace) -> None:
    text = QGuiApplication.clipboard().text()
    _take(tab, lambda: pasted_table(text, header=False))


def _take(tab: Workspace, read: Callable[[], Table]) -> None:
    _describe(tab, "Apply tag list", lambda project: with_listed_tags(project, read()))


def _describe(tab: Workspace, label: str, work: Callable[[Project], Described]) -> None:
    described = tab.edit_after(label, work)
    tab.banner.tell(described.messages, Tone.GOOD if described.is_whole else Tone.WARNING)
