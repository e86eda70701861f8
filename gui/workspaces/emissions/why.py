"""The page that explains a period: its waterfall, the trends that show it, and its entry in the log."""

import math
from functools import partial

from PySide6.QtWidgets import QLineEdit, QVBoxLayout, QWidget

from engine.core.errors import InputError
from engine.core.text import figure
from engine.data.log import LogEntry
from engine.emissions.account import Account
from engine.emissions.causes import entry_for
from engine.explain.explanation import Explanation, Trend
from engine.explain.period import explain_period
from engine.explain.trends import Refusal, panels, refusal_of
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
_LINE_COLOURS = 0, 2, 4  # Of a tag and its witnesses, unlike those of limits and flags.
_AXIS_WIDTH, _AXIS_HEIGHT = 48, 36  # In pixels. Fixed, so that the stacked time axes line up.


class WhyPage(CausePage):
    def __init__(self, tab: Workspace) -> None:
        super().__init__(tab)
        self.period: TagPeriod | None = None
        self._account: Account | None = None
        self._grounds: object = None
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
        self._parts = split((self.waterfall, 5), (self.causes, 3), (self.differed, 2), vertical=True)
        self.box.addWidget(split((self._parts, 6), (self._stack, 5)))
        tab.document.replaced.connect(self._forget)

    def ask(self, period: TagPeriod) -> None:
        """Turn to another period, once what was typed about this one is in the log."""
        if self.entry.keep():
            self.period = period._replace(tag=period.tag or self.offer_tags())
            for line in (self.start, self.end):
                line.setModified(False)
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
            self._show(None, Refusal(_INVITATION))
            return
        self.tag.display(period.tag)
        # Without a clock, the last row counts.
        for line, position in ((self.start, period.start), (self.end, period.end - (not dated))):
            if not line.isModified():
                line.setText(moment_text(position, dated) if math.isfinite(position) else "")
        # A cause or a note changes no explanation, but a name may be its hint.
        names = [entry.name for entry in project.log.touching(period.start, period.end) if entry.name]
        grounds = project.plant, period, known_effects(project.unit), names, account and account.limits
        if grounds == self._grounds:
            self.tab.cancel("why")
        else:
            self._show(None, Refusal("Comparing with ordinary operation…"))
            self.tab.compute(partial(_worked_out, project, period), partial(self._show, grounds), "why")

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
        self.tab.cancel("why")
        self._show(None, Refusal(""))

    def _show(self, grounds: object, found: Explanation | Refusal) -> None:
        self._grounds, self.found = grounds, found if isinstance(found, Explanation) else None
        self.causes.setVisible(self.found is not None)
        self.differed.setVisible(bool(self.found and self.found.differed))
        self._parts.setVisible(self.found is not None or not found.trends)
        if isinstance(found, Refusal):
            self.waterfall.explain(found.headline)
            if found.headline:
                self.announce(found.headline)
                self.entry.offer(found.causes)
            self._draw_trends(found, [[trend] for trend in found.trends])
            return
        self.announce(found.headline, found.notes)
        self.entry.offer(cause.title for cause in found.causes)
        self.waterfall.display(found)
        self.causes.draw(found.table.without("stage"))
        self.differed.draw(found.differed_table)
        self._draw_trends(found, panels(found)[:_MOST_TRENDS])

    def _draw_trends(self, found: Explanation | Refusal, shown: list[list[Trend]]) -> None:
        self._stack.setVisible(bool(shown))
        for place, plot in enumerate(self.trends):
            plot.setVisible(place < len(shown))
            self._rows.setStretch(place, 0)
        for place, (plot, trends) in enumerate(zip(self.trends, shown, strict=False)):
            _draw_trend(plot, found, trends, is_last := place == len(shown) - 1)
            for once in (plot.explain_button, plot.flags):
                once.setVisible(place == 0)
            for limit in self._account.limits_on(trends[0].tag) if self._account else ():
                plot.level(
                    limit.value, f"Limit {figure(limit.value)} ({limit.limit.averaging.text})", Tone.BAD
                )
            self._rows.setStretch(
                place, self.height() // len(shown) + _AXIS_HEIGHT * ((place == 0) + is_last)
            )


def _draw_trend(plot: Plot, found: Explanation | Refusal, trends: list[Trend], is_last: bool) -> None:
    first_row, own = 0 if found.dated else 1, trends[0]
    plot.start("" if found.dated else "Row", time=found.dated)
    plot.item.showAxis("bottom", is_last)
    plot.item.getAxis("left").setWidth(_AXIS_WIDTH)
    for trend, shade in zip(trends, _LINE_COLOURS, strict=False):
        name = trend.tag.heading if trend is own else trend.tag.title
        plot.line(trend.positions + first_row, trend.values, name, shade).setOpacity(
            1 if trend is own else 0.5
        )
    if isinstance(found, Explanation):
        plot.line(own.positions + first_row, own.ordinary, own.ordinary_title, Tone.MUTED).setZValue(-1)
    period = positions([found.start + first_row]), positions([found.end + first_row])
    plot.add(Shading(period, colour(Tone.WARNING, 0.18)), ignoreBounds=True)
    plot.follow(own.tag.name)


def _worked_out(project: Project, period: TagPeriod) -> Explanation | Refusal:
    try:
        return explain_period(project.plant, *period, known_effects(project.unit), project.log)
    except InputError as error:
        return refusal_of(project.plant, *period, str(error))
