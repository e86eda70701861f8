"""The routine for a new month: one export in, every model's score on it, and one button for what follows."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.core.progress import Progress
from engine.core.text import counted
from engine.plant.timeline import position_text
from engine.project.merge import merged
from engine.project.project import Project
from engine.study.review import Action
from engine.update.actions import carried_out, pending, review_text
from engine.update.import_list import entry_lines, entry_warnings, imports_table
from engine.update.removal import rows_between, without_rows
from engine.update.review import without_faults
from engine.update.scores import scores_table
from gui.later_exports import add_files
from gui.questions import confirmed, typed
from gui.tabs import Tab
from gui.widgets.controls import label, pages, row
from gui.widgets.files import ask_files
from gui.widgets.table import Table
from gui.workspace import Workspace

_INVITATION = (
    "Press “Add a new month…”, or drop the export here. It joins the data, the permit and the sensors are "
    "checked, and every model is scored on it."
)


class NewMonthPage(QWidget):
    reviewed = Signal()

    def __init__(self, tab: Workspace) -> None:
        super().__init__()
        self._tab = tab
        self.summary, self.decision, self.scores = label(), label(bold=True), Table()
        self.imports = Table()
        self.imports.horizontalHeader().setStretchLastSection(True)
        self.imports.placeholder = "Each import is listed here, with what it added and changed."
        self.scores.placeholder = "Once a later export is loaded, each model's error on it is listed here."
        self.scores.horizontalHeader().setStretchLastSection(True)
        self.act = tab.button("", "Do what is advised. Undo brings the earlier model back.", self._carry_out)
        tip = "The Advisor's Monitor page has the new rows."
        self.events = tab.button("See the events", tip, lambda: tab.tab_wanted.emit(Tab.ADVISOR))
        tip = "Take a period's rows out of the record, such as those of the selected import."
        self.remove = tab.button("Remove rows…", tip, self._remove)
        tip = "Let models learn from the periods in which a sensor looked faulty."
        self.keep = tab.button("The sensor was sound…", tip, self._keep)
        layout = QVBoxLayout(self)
        for widget in (self.summary, self.decision, row(self.act, self.events, None, self.keep, self.remove)):
            layout.addWidget(widget)
        layout.addWidget(pages({"Imports": self.imports, "Models": self.scores}), 1)

    def pick(self) -> None:
        if paths := ask_files(self._tab, "Add the latest export"):
            self.read(paths)

    def read(self, paths: Sequence[Path]) -> None:
        add_files(self._tab, "Add a new month", paths, self.reviewed.emit)

    def refresh(self) -> None:
        project = self._tab.project
        review, monitoring, waiting = project.study.review, project.advisor.monitoring, pending(project)
        watched = monitoring.sentence if monitoring and review and review.decisions else ""
        added = [watched, *review.notes] if review else [_INVITATION]
        self.summary.setText(" ".join(filter(None, added)))
        self.decision.setText(review_text(project))
        self.act.setVisible(bool(waiting))
        self.act.setText(
            "Retrain" if any(each.action is Action.RETRAIN for each in waiting) else "Recalibrate"
        )
        self.events.setVisible(bool(watched))
        self.keep.setVisible(bool(project.plant.standing_faults))
        self.scores.draw(scores_table(project.study, followed=bool(project.folder)))
        self.imports.draw(imports_table(project.plant))

    def _remove(self) -> None:
        tab, began, name = self._tab, self._tab.project, "Remove rows"
        chosen = began.plant.imports.entries[::-1][max(self.imports.currentIndex().row(), 0) :]
        period = chosen[0].period if chosen else None
        first, last = (position_text(each, True) for each in period) if period else ("", "")
        if (start := typed(tab, name, "From this time, such as 2025-11-10 08:00:", first)) is None:
            return
        if (end := typed(tab, name, "Up to and including:", last)) is None:
            return
        rows = rows_between(began, start, end)

        def done(result: Project) -> None:
            if tab.document.edit(name, lambda now: merged(began, now, result)):
                entry, recipe = result.plant.imports.entries[-1], result.plant.recipe
                tab.banner.tell([*entry_lines(entry, recipe), *entry_warnings(entry, recipe)])

        record = f"the record of '{began.unit.name}'" if began.unit.name else "the record"
        which = f"{counted(len(rows), 'row')}, from {start} to {end},"
        if confirmed(tab, name, f"Remove {which} from {record}? Undo brings them back."):
            tab.run(name, without_rows, began, rows, done=done)

    def _keep(self) -> None:
        question = f"New models leave out {self._tab.project.plant.faults_text()}. Keep those rows?"
        if confirmed(self._tab, "Keep the rows", question):
            self._run("Keep the rows", without_faults)

    def _carry_out(self) -> None:
        self._run(self.act.text(), carried_out)

    def _run(self, name: str, work: Callable[[Project, Progress], Project]) -> None:
        tab, began = self._tab, self._tab.project

        def done(result: Project) -> None:
            if tab.document.edit(name, lambda now: merged(began, now, result)):
                self.reviewed.emit()

        tab.run(name, work, began, done=done)
