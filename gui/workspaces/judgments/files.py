"""Templates, and the files that go to and come from experts."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from pathlib import Path

from PySide6.QtWidgets import QMenu, QPushButton

from engine.audit.ahp.panel import Panel
from engine.audit.ahp.reading import ImportedJudgments, read_judgments
from engine.audit.index import IndexSystem
from engine.audit.index_file import read_index
from engine.audit.templates import Template, templates
from engine.core.text import counted, listed
from gui.widgets.colours import Tone
from gui.widgets.controls import plain_tip
from gui.widgets.files import ask_files, ask_save_path
from gui.workspace import Workspace
from gui.workspaces.judgments.context import Edits


class Files:
    def __init__(self, tab: Workspace, edits: Edits) -> None:
        self._tab, self._edits = tab, edits

    def template_button(self) -> QPushButton:
        button = QPushButton("Template")
        button.setToolTip("Replace the index system by one of Fluewise's own.")
        menu = QMenu(button, toolTipsVisible=True)
        for template in templates().values():
            action = menu.addAction(template.title, partial(self.use_template, template))
            action.setToolTip(plain_tip(template.description))
        button.setMenu(menu)
        return button

    def use_template(self, template: Template) -> None:
        self._replace_index(template.index, template.description)

    def import_index(self, paths: Sequence[Path] = ()) -> None:
        if paths := paths or ask_files(self._tab, "Import an index system", several=False):
            self._tab.compute(lambda: read_index(paths[0]), self._replace_index, "index")

    def import_judgments(self, paths: Sequence[Path] = ()) -> None:
        if paths := paths or ask_files(self._tab, "Import filled questionnaires or judgments"):
            audit = self._tab.project.audit
            self._tab.compute(
                lambda: read_judgments(paths, audit.index, audit.panel), self._add_experts, "judgments"
            )

    def save_questionnaire(self) -> None:
        self._save("Questionnaire", _write_questionnaire, "Send each expert a copy, then import them here.")

    def export_index(self) -> None:
        self._save("Index system", _write_index, "It can be edited in Excel and imported again.")

    def _save(self, name: str, write: Callable[[IndexSystem, Path], None], advice: str) -> None:
        if path := ask_save_path(self._tab, f"Save the {name.lower()}", f"{name}.xlsx"):
            self._tab.compute(
                partial(write, self._tab.project.audit.index, path),
                lambda _: self._tab.banner.tell(f"Saved '{path.name}'. {advice}", Tone.GOOD),
                str(path),
            )

    def _replace_index(self, new: IndexSystem, note: str = "") -> None:
        gone = [item.name for item in self._tab.project.audit.index.indicators if not new.find(item.name)]
        if self._edits.index("Replace the index system", lambda old: old.succeeded_by(new)):
            criteria = counted(len(new.criteria), "criterion", "criteria")
            size = f"The index system now has {criteria} and {counted(len(new.indicators), 'indicator')}."
            loss = f"Gone, with their judgments and values: {listed(gone, 4)}. Undo brings them back."
            messages = [f"{size} {note}", loss if gone else ""]
            self._tab.banner.tell(messages, Tone.WARNING if gone else Tone.GOOD)

    def _add_experts(self, imported: ImportedJudgments) -> None:
        experts = [expert for expert in imported.panel.experts if expert.name in imported.experts]
        if self._edits.panel("Import judgments", lambda panel: reduce(Panel.with_expert, experts, panel)):
            messages = (f"Read the judgments of {listed(imported.experts)}.", *imported.notes)
            self._tab.banner.tell(messages, Tone.WARNING if imported.notes else Tone.GOOD)


# These import openpyxl, which is too slow to load before the window shows.


def _write_questionnaire(index: IndexSystem, path: Path) -> None:
    from engine.reports.questionnaire import save_questionnaire

    save_questionnaire(index, path)


def _write_index(index: IndexSystem, path: Path) -> None:
    from engine.reports.judgments import save_index

    save_index(index, path)
