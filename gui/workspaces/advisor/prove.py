"""The Prove it page: NOx before and after a change, and what the advice would have saved."""

from functools import partial
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker

from engine.advisor.case import Case
from engine.advisor.proof import Trend, prove, whole_trend
from engine.advisor.settings import AdvisorSettings, Period
from gui.advising.page import Page, TextTable, edit_settings
from gui.advising.periods import PeriodFields, TimePlot
from gui.widgets.colours import Tone, colour
from gui.widgets.controls import split
from gui.workspace import Workspace
from gui.workspaces.advisor.savings import SavingsPanel

_PERIODS = {"before": ("Before the change", 0), "after": ("After the change", 2)}
_CHANGED_TIP = """Any setting: every difference in the controls counts as the change.
One control: differences in the others are taken out.
No setting: for a repair, another fuel or the like. Differences in all controls are taken out."""


class ProvePage(Page):
    action = "Compare the periods"
    action_tip = (
        "The change in NOx between moments of the two periods that had the same load, fuel and weather."
    )

    def __init__(self, tab: Workspace) -> None:
        super().__init__(tab)
        self.fields = {}
        for field, (title, _) in _PERIODS.items():
            self.form.heading(title)
            tip = "You can also drag the period on the trend. A day or more of each gives a narrow interval."
            self.fields[field] = PeriodFields(tab, self.form, field, tip, partial(self._period, field))
        self.form.heading("The change")
        self.changed = self.form.choice("changed", "Made to", _CHANGED_TIP, {})
        self.plot = TimePlot("The unit's history is drawn here.")
        self.facts, self.savings = (
            TextTable(0, f"Press '{self.action}' to see the evidence."),
            SavingsPanel(self),
        )
        self.regions: dict[str, Any] = {}
        self._trend: Trend | None = None
        self._drawn = ""
        self.box.addWidget(
            split((self.plot, 1), (split((self.facts, 1), (self.savings, 1)), 1), vertical=True)
        )

    def act(self) -> None:
        if self.state.settings.before is None or self.state.settings.after is None:
            self._mark({})
        self.work_out(self.action, prove, "proof")

    def refresh(self, case: Case) -> None:
        proof = self.state.proof
        invitation = "Drag one period to before a change and the other to after it, and compare them."
        self.announce(case, proof.sentence if proof else invitation, [proof, self.state.savings])
        self.facts.fill(["Comparison", ""], proof.facts if proof else [])
        pairs = zip(case.unit.control_tags, case.unit.actuators, strict=True)
        controls = {(tag.name,): each.name if len(each.tags) > 1 else tag.label for tag, each in pairs}
        self.changed.offer({None: "Any setting", **controls, (): "No setting"})
        self.changed.display(case.settings.changed)
        self.savings.refresh(case)
        if self._drawn != (wanted := case.record_fingerprint + colour(Tone.INK).name()):
            self._trend, self._drawn = None, ""
            self.plot.start()
            self.tab.compute(partial(whole_trend, case), partial(self._draw, case, wanted), "record")
        self._show_periods()

    def _period(self, field: str) -> Period | None:
        """As marked, or else as first offered."""
        marked: Period | None = getattr(self.state.settings, field)
        return marked or (self._trend.last_periods[field == "after"] if self._trend else None)

    def _draw(self, case: Case, drawn: str, trend: Trend) -> None:
        self._trend, self._drawn, plot = trend, drawn, self.plot
        plot.begin(case.unit.target, trend.time_axis)
        x = plot.places(trend.positions)
        plot.line(x, trend.measured, "Measured", Tone.INK)
        for field, (title, shade) in _PERIODS.items():
            region = pg.LinearRegionItem(
                brush=colour(shade, 0.2), pen=pg.mkPen(colour(shade), width=2), bounds=x[[0, -1]]
            )
            region.setHoverBrush(colour(shade, 0.3))
            region.sigRegionChangeFinished.connect(partial(self._dragged, field))
            self.regions[field] = plot.add(region, title, shade)
        self._show_periods()

    def _show_periods(self) -> None:
        if trend := self._trend:
            for field, region in self.regions.items():
                self.fields[field].display(trend.time_axis)
                if period := self._period(field):
                    with QSignalBlocker(region):
                        region.setRegion(
                            self.plot.places((period.start, period.end)).clip(*region.lines[0].maxRange)
                        )

    def _dragged(self, field: str, region: Any) -> None:
        self._mark({field: Period(*map(self.plot.position, region.getRegion()))})

    def _mark(self, moved: dict[str, Period]) -> None:
        periods = {field: self._period(field) for field in _PERIODS} | moved

        def change(settings: AdvisorSettings) -> AdvisorSettings:
            for field, period in periods.items():
                settings = settings.with_period(field, period)
            return settings

        edit_settings(self.tab, "Mark a period", change)
