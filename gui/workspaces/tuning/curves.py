"""The Curves page: each control's curve beside today's, and the outputs along the load range."""

from dataclasses import replace
from math import isfinite

from engine.advisor.case import Case
from engine.advisor.tuning.curves import Curves, work_out_curves
from engine.advisor.tuning.settings import BREAKPOINT_RANGE
from engine.core.table import ResultTable
from gui.advising.page import TextTable, edit_state
from gui.widgets.colours import Tone
from gui.widgets.controls import label, pages, split
from gui.widgets.form import Choice
from gui.widgets.plot import Plot
from gui.widgets.table import Table
from gui.workspace import Workspace
from gui.workspaces.tuning.page import TuningPage

_INVITATION = "Fluewise can turn what is known of the controls into f(x) curves for the control system."


class CurvesPage(TuningPage):
    action = "Work out the curves"
    action_tip = (
        "Each control's set-point against load, within the limits at the breakpoints and between them."
    )
    uses_limits = True

    def __init__(self, tab: Workspace) -> None:
        super().__init__(tab)
        form = self.form
        form.heading("The curves")
        tip = "As many as the control system's function block takes, often 6 or 11."
        form.number("breakpoints", "Breakpoints", tip, BREAKPOINT_RANGE)
        self.control = form.add(Choice(), "Control", "The curve to show.")
        self.output = form.add(Choice(), "Output", "What to show beside it.")
        for choice in (self.control, self.output):
            choice.chosen.connect(lambda: tab.attempt(tab.update_view))
        self.save = self.save_button("Save for printing…", "curves", "curves.xlsx")
        self.curve = Plot("Each control's new curve is drawn here, beside today's.")
        self.profile = Plot("NOx along the load range is drawn here.")
        self.table, self.reasons, self.dosing = Table(), TextTable(1), Table()
        self.table.placeholder = f"Press '{self.action}' to list the breakpoints."
        self.views = pages(
            {"Breakpoints": self.table, "Run as today": self.reasons, "Feed-forward": self.dosing}
        )
        self.notes = label()
        self.box.addWidget(self.notes)
        self.box.addWidget(
            split((split((self.curve, 1), (self.profile, 1)), 1), (self.views, 1), vertical=True)
        )

    def act(self) -> None:
        self.tab.run(
            self.action,
            work_out_curves,
            self.case,
            self.state.tuning,
            done=lambda curves: edit_state(
                self.tab, self.action, lambda state: replace(state, curves=curves)
            ),
        )

    def refresh(self, case: Case) -> None:
        found = self.state.curves
        self.announce(
            case, found.sentence if found else _INVITATION, [found], *(found.warnings if found else ())
        )
        self.save.setEnabled(found is not None)
        self.control.offer(dict(enumerate(each.tag.title for each in found.changed)) if found else {})
        self.output.offer(dict(enumerate(each.tag.title for each in found.profiles)) if found else {})
        self.notes.setText(" ".join(found.notes) if found else "")
        self.table.draw(found.table if found else ResultTable((), ()))
        self.reasons.draw(found.as_today if found else ResultTable((), ()))
        dosing = found and found.feed_forward
        self.dosing.draw(dosing.table(found.load) if found and dosing else ResultTable((), ()))
        for view in (self.reasons, self.dosing):
            self.views.setTabVisible(self.views.indexOf(view), view.cells.rowCount() > 0)
        self.curve.start()
        self.profile.start()
        if found:
            self._draw(found)

    def _draw(self, found: Curves) -> None:
        load = found.load.heading
        if found.changed:
            curve = found.changed[self.control.value]
            self.curve.start(load, curve.tag.heading)
            self.curve.line(found.breakpoints, curve.today, "Today", Tone.MUTED, dashed=True, width=2)
            self.curve.line(found.breakpoints, curve.advised, "Advised", 0, width=2)
            self.curve.points(found.breakpoints, curve.advised, "", 0, size=8)
        profile = found.profiles[self.output.value]
        self.profile.start(load, profile.tag.heading)
        if profile is found.profiles[0]:
            self.profile.band(found.loads, *found.interval, "90% interval", 0)
        self.profile.line(found.loads, profile.today, "Today", Tone.MUTED, dashed=True, width=2)
        self.profile.line(found.loads, profile.advised, "Advised", 0, width=2)
        for number, limit in enumerate(filter(isfinite, (profile.low, profile.high))):
            self.profile.level(limit, "" if number else "Limit", Tone.BAD)
