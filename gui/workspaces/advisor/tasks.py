"""The Tasks page: the advice as an ordered list, and the log of what was done with it."""

from dataclasses import replace
from datetime import datetime
from functools import partial

from PySide6.QtWidgets import QPlainTextEdit

from engine.advisor.case import Case
from engine.advisor.optimisation.advice import advise
from engine.advisor.optimisation.tasks import GOING_BACK
from engine.advisor.state import log_entry, log_table, out_of_date
from engine.core.errors import InputError
from engine.core.table import ResultTable
from gui.advising.page import Page, TextTable, edit_state
from gui.widgets.colours import Tone
from gui.widgets.controls import column, label, row, split
from gui.workspace import Workspace
from gui.workspaces.advisor.optimise import OptimisePage


class TasksPage(Page):
    action, action_tip = OptimisePage.action, OptimisePage.action_tip
    holding_tip = OptimisePage.holding_tip
    uses_replay = True

    def __init__(self, tab: Workspace) -> None:
        super().__init__(tab)
        self.form.heading("Your decision")
        self.note = QPlainTextEdit(
            placeholderText="A note for the log: who decided, and why", tabChangesFocus=True
        )
        self.form.add(self.note, tooltip="Kept in the project with the advice, and shown in the report.")
        self.note.setFixedHeight(90)
        self.buttons = row(
            tab.button(
                "Accept",
                "Log that the moves will be made. Nothing is sent to the plant.",
                partial(self._log, True),
            ),
            tab.button("Decline", "Log that the moves will not be made.", partial(self._log, False)),
        )
        self.form.add(self.buttons)
        self.tasks = TextTable(1, "Where a move is advised, its steps for the operator are listed here.")
        self.notes, self.entries = label(), TextTable(5)
        self._logged = column(label("Log", bold=True), self.entries)
        self.box.addWidget(split((column(self.tasks, self.notes), 3), (self._logged, 1), vertical=True))

    def act(self) -> None:
        self.work_out(self.action, advise, "advice")

    def refresh(self, case: Case) -> None:
        advice = self.state.advice
        invitation = "Find the best settings, and the moves are listed here in order."
        self.announce(
            case, advice.sentence if advice else invitation, [advice], *(advice.warnings if advice else ())
        )
        steps = advice if advice and advice.tasks else None
        self.tasks.draw(steps.steps if steps else ResultTable((), ()))
        for place in range(2, self.tasks.cells.columnCount()):
            self.tasks.fit_column(place)
        self.notes.setText("\n".join([GOING_BACK, *steps.notes]) if steps else "")
        self.entries.draw(log_table(self.state.log[::-1]))
        self._logged.setVisible(bool(self.state.log))
        self.buttons.setEnabled(bool(steps))

    def _log(self, accepted: bool) -> None:
        advice = self.state.advice
        if advice is None or out_of_date(advice, self.case):
            raise InputError(f"This advice is out of date. Press '{self.action}' before you decide.")
        entry = log_entry(advice, accepted, self.note.toPlainText(), datetime.now())
        verb = "Accept" if accepted else "Decline"
        edit_state(self.tab, f"{verb} advice", lambda state: replace(state, log=(*state.log, entry)))
        self.note.clear()
        self.tab.banner.tell("Your decision is in the log.", Tone.GOOD)
