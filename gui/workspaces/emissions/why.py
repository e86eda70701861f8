"""The page that explains a period: its waterfall, the trends that show it, and its entry in the log."""

import math
from functools import partial

from PySide6.QtWidgets import QLineEdit, QVBoxLayout, QWidget

from engine.core.errors import InputError
from engine.data.log import LogEntry
from engine.emissions.account import Account
from engine.emissions.causes import entry_for
from engine.explain.explanation import Explanation, Trend
from engine.explain.period import explain_period
from engine.plant.clock import moment_text
from engine.plant.timeline import TagPeriod, has_time_axis, parse_span
from engine.project.project import Project
from engine.update.known_effects import known_effects
from gui.advising.page import TextTable
from gui.widgets.colours import Tone, colour
from gui.widgets.controls import split
from gui.widgets.plot import Plot, positions
from gui.widgets.shading import Shading
from gui.widgets.table import Table
from gui.workspace import Workspace
from gui.workspaces.emissions.entry_form import EntryForm
from gui.workspaces.emissions.page import CausePage
from gui.workspaces.emissions.waterfall import Waterfall

_INVITATION = "Type a period on the left, or hold Shift and drag across any trend."
_TIME_TIP = "A time like 2024-03-14 08:00, or a row number where there is no clock."
_MOST_TRENDS = 4  # More would be too flat to read on a laptop.
_AXIS_WIDTH, _AXIS_HEIGHT = 48, 36  # In pixels. Fixed, so that the stacked time axes line up.


class WhyPage(CausePage):
    def __init__(self, tab: Workspace) -> None:
        super().__init__(tab)
        self.period: TagPeriod | None = None
        self._account: Account | None = None
        self.start, self.end = (self.form.add(QLineEdit(), name, _TIME_TIP) for name in ("From", "To"))
        self.tag.chosen.connect(lambda: tab.attempt(self._take_fields))
        self.end.setPlaceholderText("It goes on")
        for line in (self.start, self.end):
            line.editingFinished.connect(partial(self._leave, line))
        self.entry = EntryForm(tab, self.form, self._entry)
        self.add_saving()
        self.waterfall, self.causes, self.differed = Waterfall(), TextTable(2), Table()
        self.differed.horizontalHeader().setStretchLastSection(True)
        self.trends, self._stack = [Plot() for _ in range(_MOST_TRENDS)], QWidget()
        self._rows = QVBoxLayout(self._stack)
        self._rows.setSpacing(0)
        self._rows.setContentsMargins(0, 0, 0, 0)
        for plot in self.trends:
            self._rows.addWidget(plot)
            plot.item.setMouseEnabled(x=True, y=False)
        for plot in self.trends[1:]:
            plot.item.setXLink(self.trends[0].item)
        parts = split((self.waterfall, 5), (self.causes, 3), (self.differed, 2), vertical=True)
        self.box.addWidget(split((parts, 6), (self._stack, 5)))
        tab.document.replaced.connect(self._forget)

    def ask(self, period: TagPeriod) -> None:
        """Turn to another period, once what was typed about this one is in the log."""
        if self.entry.keep():
            self.period = period._replace(tag=period.tag or self.offer_tags())
            for line in (self.start, self.end):
                line.setModified(False)
            self._show("Comparing with ordinary operation…")
            self.display(self._account)

    def display(self, account: Account | None) -> None:
        self._account, project = account, self.tab.project
        if account:
            self.period = account.meant_by(self.period) if self.period else account.last_exceedance
        period = self.period
        dated = has_time_axis(project.plant.dataset)
        self.offer_tags()
        self.entry.display()
        if period is None:
            self._show(_INVITATION)
            return
        self.tag.display(period.tag)
        # Without a clock, the last row counts.
        for line, position in ((self.start, period.start), (self.end, period.end - (not dated))):
            if not line.isModified():
                line.setText(moment_text(position, dated) if math.isfinite(position) else "")
        self.tab.compute(partial(_worked_out, project, period), self._show, "why")

    def _entry(self) -> LogEntry | None:
        if self.period is None or self.tab.project.data is None:
            return None
        (tag, start, end), log = self.period, self.tab.project.log
        if self._account and self.period in self._account.subjects:
            return entry_for(self._account, log, self._account.subjects.index(self.period))
        return log.draft(start, end, tag)

    def _leave(self, line: QLineEdit) -> None:
        if line.isModified():
            self.tab.attempt(self._take_fields)

    def _take_fields(self) -> None:
        dataset, period = self.tab.project.plant.dataset, self.period
        if period and not (self.start.isModified() or self.end.isModified()):
            self.ask(period._replace(tag=self.tag.value))
        elif self.start.text().strip():
            span = parse_span(self.start.text(), self.end.text().strip() or None, has_time_axis(dataset))
            self.ask(TagPeriod(self.tag.value, *span))

    def _forget(self) -> None:
        self.period = self._account = None
        self.entry.clear()
        self.start.setText("")
        self.end.setText("")
        self._show("")

    def _show(self, found: Explanation | str) -> None:
        self.found = None if isinstance(found, str) else found
        for part in (self._stack, self.causes):
            part.setVisible(self.found is not None)
        if isinstance(found, str):
            self.differed.hide()
            self.waterfall.explain(found)
            if found:
                self.announce(found)
                self.entry.offer(())
            return
        self.announce(found.headline, found.notes)
        self.entry.offer(cause.title for cause in found.causes)
        self.waterfall.display(found)
        self.causes.draw(found.table.without("stage"))
        self.differed.draw(found.differed_table)
        self.differed.setVisible(bool(found.differed))
        trends = found.trends[:_MOST_TRENDS]
        for place, plot in enumerate(self.trends):
            plot.setVisible(place < len(trends))
        for place, (plot, trend) in enumerate(zip(self.trends, trends, strict=False)):
            _draw_trend(plot, found, trend, is_last := place == len(trends) - 1)
            self._rows.setStretch(place, self.height() // len(trends) + _AXIS_HEIGHT * is_last)


def _draw_trend(plot: Plot, found: Explanation, trend: Trend, is_last: bool) -> None:
    first_row = 0 if found.dated else 1
    plot.start("" if found.dated else "Row", time=found.dated)
    plot.item.showAxis("bottom", is_last)
    plot.item.getAxis("left").setWidth(_AXIS_WIDTH)
    plot.line(trend.positions + first_row, trend.values, trend.tag.heading, 0)
    plot.line(trend.positions + first_row, trend.ordinary, "Ordinary", Tone.MUTED).setZValue(-1)
    period = positions([found.start + first_row]), positions([found.end + first_row])
    plot.add(Shading(period, colour(Tone.WARNING, 0.18)), ignoreBounds=True)
    plot.follow(trend.tag.name)


def _worked_out(project: Project, period: TagPeriod) -> Explanation | str:
    try:
        return explain_period(project.plant, *period, known_effects(project.unit), project.log)
    except InputError as error:
        return str(error)
