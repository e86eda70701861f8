"""Stacked trends on one time axis."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QPushButton, QVBoxLayout, QWidget

from engine.data.analysis.statistics import nearest_row
from engine.data.analysis.trends import Spans, Trend, borders_of, moved_span, spans_of, trend_of
from engine.data.edits import with_split
from engine.data.pipeline import PreparedData
from engine.plant.timeline import Timeline, position_text
from gui.widgets.controls import as_paper, label, plain_tip, row, split
from gui.widgets.files import add_picture_actions
from gui.workspace import Workspace
from gui.workspaces.data.page import Page
from gui.workspaces.data.trend_period import PeriodPanel
from gui.workspaces.data.trend_picker import TrendPicker
from gui.workspaces.data.trend_plot import TrendPlot, scales_of

_AXIS_HEIGHT = 36
_HOW = (
    "Drag to pan, and turn the wheel to zoom. The arrow keys do both. Dashed borders can be dragged. "
    "Right-click to copy the picture."
)
# By which share of its width each key moves the view, and by which factor it widens it.
_KEYS = {"Left": (-0.25, 1), "Right": (0.25, 1), "Up": (0, 0.5), "Down": (0, 2)}


@dataclass(frozen=True)
class _Drawing:
    trends: list[list[Trend]]
    left_out: Spans
    borders: tuple[float, float]
    extent: tuple[float, float]
    timeline: Timeline


class TrendsPage(Page):
    def __init__(self, tab: Workspace) -> None:
        super().__init__(tab)
        self.plots: list[TrendPlot] = []
        self.span = self._extent = (0.0, 1.0)
        self._wanted_span: tuple[float, float] | None = None
        self._timeline: Timeline | None = None
        self._cursor: float | None = None
        self._following = False
        self.picker, self.panel = TrendPicker(tab), PeriodPanel(self)
        self.picker.changed.connect(self.refresh)
        self.panel.changed.connect(self._show_period)
        self.select = QPushButton("Select a period")
        self.select.setCheckable(True)
        tip = "Press this or hold Shift, and drag across a trend: to explain or exclude that period."
        self.select.setToolTip(plain_tip(tip))
        self.select.toggled.connect(self._arm)
        self.overlay = tab.button(
            "Overlay", "Put all tags on one plot, or each on its own.", self.picker.overlay_or_stack
        )
        self.moment = label(bold=True)
        self.moment.setToolTip(plain_tip(_HOW))
        self.moment.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        # At a fixed size, new text does not make the window lay itself out again on every frame.
        self.moment.setFixedSize(self.moment.fontMetrics().size(0, "Cursor at 2000-00-00 00:00:00  "))
        self.stack = stack = as_paper(QWidget(focusPolicy=Qt.FocusPolicy.StrongFocus))
        add_picture_actions(stack)
        for key, move in _KEYS.items():
            shortcut = QShortcut(key, stack, context=Qt.ShortcutContext.WidgetWithChildrenShortcut)
            shortcut.activated.connect(partial(self._move_view, *move))
        self._stack = QVBoxLayout(stack)
        self._stack.setContentsMargins(0, 0, 0, 0)
        self._stack.setSpacing(0)
        escape = QShortcut("Esc", self, context=Qt.ShortcutContext.WidgetWithChildrenShortcut)
        escape.activated.connect(lambda: self.panel.select(None))
        show_all = tab.button(
            "Show all", "Zoom out to the whole recording.", lambda: self.show_span(self._extent)
        )
        self.box.addWidget(row(self.select, self.overlay, show_all, None, self.moment))
        self.box.addWidget(split((stack, 3), (self.picker, 1)), 1)
        self.box.addWidget(self.panel)

    def look_at(self, name: str, start: float, end: float) -> None:
        """From the next refresh on, show this tag on top, and this span."""
        self.picker.put_on_top(name)
        self._wanted_span = (start, end)

    def show_span(self, span: tuple[float, float]) -> None:
        self.span = span
        self._following = True
        for plot in self.plots:
            if not plot.isHidden():
                plot.show_span(span)
        self._following = False

    def refresh(self) -> None:
        groups = self.picker.groups
        self.picker.refresh()
        self.overlay.setText("Stack" if self.picker.overlaid else "Overlay")
        self.compute(lambda prepared: _drawing(prepared, groups), self._draw)

    def _draw(self, drawing: _Drawing) -> None:
        if len(self.plots) < len(drawing.trends):
            # One plot at a time, since building them all at once would stall the window.
            self._add_plot()
            self.compute(lambda _: drawing, self._draw)
            return
        if drawing.extent != self._extent:
            self.span, self._cursor = drawing.extent, None
            self.panel.select(None)
        span = self._wanted_span or self.span
        self._extent, self._timeline, self._wanted_span = drawing.extent, drawing.timeline, None
        tags = [[self.recipe.tag(trend.name) for trend in trends] for trends in drawing.trends]
        count, self._following = len(drawing.trends), True
        for number, plot in enumerate(self.plots):
            plot.setVisible(number < count)
        for number, (plot, trends) in enumerate(zip(self.plots, drawing.trends, strict=False)):
            last = number == count - 1
            plot.item.vb.setLimits(xMin=drawing.extent[0], xMax=drawing.extent[1], minXRange=1)
            plot.show_trends(tags[number], trends, drawing.left_out, drawing.timeline.time_axis, last)
            plot.leave_room(max(len(scales_of(group)) for group in tags))
            self._stack.setStretch(number, self.height() // count + (_AXIS_HEIGHT if last else 0))
        self.plots[0].colour_labels()
        for number, position in enumerate(drawing.borders):
            self._move_border(number, position)
        for plot in self.plots:
            for border in plot.borders:
                border.setVisible(not self.recipe.points)
        self.show_span(span)
        self._show_cursor()
        self._show_period()

    def _add_plot(self) -> None:
        plot = TrendPlot()
        if not self.plots:
            plot.name_periods()
        plot.item.vb.sigXRangeChanged.connect(self._follow)
        plot.border_moved.connect(self._move_border)
        plot.border_dropped.connect(self._drop_borders)
        plot.pointed.connect(self._point)
        plot.sweep.sweeping.connect(lambda start, end: self._shade((start, end)))
        plot.selected.connect(self._swept)
        plot.sweep.armed = self.select.isChecked()
        self.plots.append(plot)
        self._stack.addWidget(plot)
        plot.hide()
        plot.view.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    def _follow(self, view: Any, span: tuple[float, float]) -> None:
        if not self._following:
            self.show_span((span[0], span[1]))

    def _move_view(self, shift: float, factor: float) -> None:
        self.show_span(moved_span(self.span, shift, factor, self._extent))

    def _point(self, position: float) -> None:
        if self._timeline is not None and (row := nearest_row(self._timeline, position)) != self._cursor:
            self._cursor = row
            self._show_cursor()

    def _show_cursor(self) -> None:
        if self._cursor is None or self._timeline is None:
            self.moment.setText("Point at a trend for values")
        else:
            self.moment.setText(f"Cursor at {position_text(self._cursor, self._timeline.time_axis)}")
        for plot in self.plots:
            if not plot.isHidden():
                plot.show_cursor(self._cursor)

    def _arm(self, armed: bool) -> None:
        for plot in self.plots:
            plot.sweep.armed = armed

    def _swept(self, tag: str, first: float, second: float) -> None:
        self.select.setChecked(False)
        self.panel.tag = tag
        if self._timeline is not None:
            self.panel.select((nearest_row(self._timeline, first), nearest_row(self._timeline, second)))

    def _show_period(self) -> None:
        self._shade(self.panel.period)
        self.panel.refresh(self.picker.names)

    def _shade(self, period: tuple[float, float] | None) -> None:
        for plot in self.plots:
            plot.sweep.shade(period)

    def _move_border(self, number: int, position: float) -> None:
        for plot in self.plots:
            plot.borders[number].setValue(position)

    def _drop_borders(self) -> None:
        validation_from, test_from = (border.value() for border in self.plots[0].borders)
        self.edit("Move period border", lambda plant: with_split(plant.prepared, validation_from, test_from))


def _drawing(prepared: PreparedData, groups: list[list[str]]) -> _Drawing:
    timeline = prepared.timeline
    first, last = timeline.extent
    return _Drawing(
        [[trend_of(prepared, name) for name in names] for names in groups],
        spans_of(prepared.raw_left_out, timeline),
        borders_of(prepared),
        (first, max(last, first + 1)),
        timeline,
    )
