"""The Plan page: which controls, at which loads and for how long, and the runs that follow."""

from dataclasses import replace

from PySide6.QtWidgets import QHeaderView, QLineEdit

from engine.advisor.case import Case
from engine.advisor.tuning.plan import plan_test
from engine.advisor.tuning.settings import HOURS_RANGE, parse_loads
from engine.core.table import ResultTable
from gui.advising.page import TextTable, edit_state
from gui.widgets.cells import Cell
from gui.widgets.controls import split
from gui.widgets.table import Table
from gui.workspace import Workspace
from gui.workspaces.tuning.page import TuningPage

_INVITATION = "Give the hours that you have, and Fluewise plans the test. Limits are optional."
_MOST_CONTROLS_SHOWN = 6


class PlanPage(TuningPage):
    action = "Plan the test"
    action_tip = (
        "Runs that move several controls at once, inside the limits, in an order that drift cannot imitate."
    )
    uses_limits = True

    def __init__(self, tab: Workspace) -> None:
        super().__init__(tab)
        form = self.form
        form.heading("The test")
        form.number("hours", "Hours", "The time that you have, for all loads.", HOURS_RANGE, decimals=1)
        tip = "One load, or several with semicolons between them. Empty: where a test would serve the most."
        self.loads = form.add(QLineEdit(placeholderText="the most useful"), "Loads", tip)
        self.loads.editingFinished.connect(self._typed_loads)
        form.check("confirm", "Only confirm the advice", "Run today's and the advised settings in turn.")
        tip = "The controls to move. With none ticked, those whose effect is not settled yet."
        self.controls = form.add(Table(), tooltip=tip)
        self.controls.toggled.connect(self._ticked)
        self.save = self.save_button("Save the run sheet…", "plan", "run-sheet.xlsx")
        self.runs, self.notes = Table(whole_rows=True), TextTable(1)
        self.runs.placeholder = f"Choose the controls, limits and hours, and press '{self.action}'."
        self.box.addWidget(split((self.runs, 5), (self.notes, 2), vertical=True))

    def act(self) -> None:
        self.tab.run(
            self.action,
            plan_test,
            self.case,
            self.state.tuning,
            done=lambda plan: edit_state(self.tab, self.action, lambda state: replace(state, plan=plan)),
        )

    def propose(self, confirm: bool) -> None:
        """Plan the test that comes next."""
        self.ask_for("Plan the next test", controls=None, loads=(), confirm=confirm)
        self.act()

    def refresh(self, case: Case) -> None:
        plan, asked = self.state.plan, self.state.tuning
        self.announce(case, plan.sentence if plan else _INVITATION, [plan])
        if not self.loads.isModified():
            self.loads.setText("; ".join(Cell(load).exact for load in asked.loads))
        titles, table = case.unit.actuator_titles, self.controls
        chosen = set(map(case.unit.place_of, asked.controls or ()))
        ticks = [
            [Cell(titles[place], tooltip=tag.label, checked=place in chosen)]
            for place, tag in enumerate(case.unit.control_tags)
        ]
        table.fill(["Move" if asked.controls else "Move (none ticked: as needed)"], ticks)
        table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        rows = min(len(titles), _MOST_CONTROLS_SHOWN) * table.verticalHeader().defaultSectionSize()
        table.setFixedHeight(rows + table.horizontalHeader().sizeHint().height() + 4)
        self.save.setEnabled(plan is not None)
        self.runs.draw(plan.by_control if plan else ResultTable([], []))
        notes = [("Each run", f"{plan.condition} {plan.otherwise}")] if plan else []
        notes += [("Break off if", " ".join(plan.aborts)), ("Why so", " ".join(plan.notes))] if plan else []
        self.notes.fill(["", ""], notes)
        self.notes.horizontalHeader().hide()
        self.notes.setVisible(bool(notes))

    def _typed_loads(self) -> None:
        if self.loads.isModified():
            self.loads.setModified(False)
            self.tab.attempt(lambda: self.ask_for("Change loads", loads=parse_loads(self.loads.text())))

    def _ticked(self, row: int, _: int, ticked: bool) -> None:
        unit = self.case.unit
        chosen = set(map(unit.place_of, self.state.tuning.controls or ()))
        kept = tuple(
            t.name
            for place, t in enumerate(unit.control_tags)
            if (ticked if place == row else place in chosen)
        )
        self.ask_for("Choose the controls to test", controls=kept or None)
