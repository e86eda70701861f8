"""Saving the reports and the exported models, from whichever tab is in view."""

import re
from pathlib import Path

from engine.reports.export.model_file import export_model
from engine.reports.report import Part, parts_held, write_report
from gui.questions import picked
from gui.widgets.colours import Tone
from gui.widgets.files import WORKBOOK, ask_save_path
from gui.workspace import Workspace

_REPORTS = {Part.NOX: "NOx study", Part.AUDIT: "audit"}
_FORMS = {".xlsx": WORKBOOK, ".py": "Python file (*.py)"}


def save_report(tab: Workspace, part: Part) -> None:
    parts_held(tab.project, [part])
    if tab.take_report(part):
        return
    # A unit's name may hold what a file's name cannot.
    unit = re.findall(r"[\w#]+", tab.project.unit.name) if part is Part.NOX and tab.project.units[1:] else []
    name = " ".join([tab.document.name, *unit, f"{_REPORTS[part]}.xlsx"])
    if path := ask_save_path(tab, "Save the report", name):
        tab.run(
            "Writing the report", write_report, tab.project, [part], path, done=lambda _: _saved(tab, path)
        )


def save_model(tab: Workspace, suffix: str) -> None:
    """Export the model that the user picks; the chosen one is offered first."""
    name = tab.project.model().name
    names = [model.name for model in tab.project.study.models]
    if names[1:]:
        if (place := picked(tab, "Export a model", "Model", names, names.index(name))) is None:
            return
        name = names[place]
    model = tab.project.model(name)
    if path := ask_save_path(tab, "Export the model", f"model{suffix}", _FORMS[suffix]):
        tab.run(
            "Exporting the model",
            export_model,
            model,
            tab.project.data,
            path,
            done=lambda _: _saved(tab, path),
        )


def _saved(tab: Workspace, path: Path) -> None:
    tab.banner.tell(f"Saved as {path}", Tone.GOOD)
