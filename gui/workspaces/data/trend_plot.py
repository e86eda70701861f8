"""A plot of one tag or several, with cleaning's marks, the periods' borders, a cursor and a selection."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QPalette, QTransform
from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.core.text import figure
from engine.data.analysis.summary import FAULT_NAMES
from engine.data.analysis.trends import Spans, Trend, steady_range
from engine.data.recipe import Fault
from engine.plant.tag import Tag
from gui.widgets.colours import Colour, Tone, colour
from gui.widgets.plot import Plot
from gui.widgets.shading import Shading
from gui.workspaces.data.trend_keys import Key, TrendKeys

_FAULT_COLOURS: dict[Fault, Colour] = {
    Fault.SENTINEL: 6,
    Fault.RANGE: 6,
    Fault.OFF: 2,
    Fault.PURGE: 3,
    Fault.SPIKE: 1,
    Fault.FROZEN: 4,
}
_AXIS_WIDTH = 56  # Fixed, so that the stacked time axes line up.
_FEWEST_COLUMNS = 700  # A plot that is not laid out yet does not know its width.
# Zoomed further out, the removed readings would only hide behind their marks, and halve the frame rate.
_CLOSE_ROWS = 20_000


def scales_of(tags: Sequence[Tag]) -> list[list[int]]:
    """The numbers of the tags on each axis. Those of one quantity and one known unit share theirs."""
    scales: dict[object, list[int]] = {}
    for number, tag in enumerate(tags):
        scales.setdefault((tag.unit.casefold(), tag.quantity) if tag.unit else number, []).append(number)
    return list(scales.values())


class TrendPlot(Plot):
    """`border_moved` carries which of the `borders` is dragged and where; `border_dropped` ends the drag.

    `pointed` carries the position under the mouse, and `selected` the tag and the ends of a swept period.
    """

    border_moved = Signal(int, float)
    border_dropped = Signal()
    pointed = Signal(float)
    selected = Signal(str, float, float)

    def __init__(self) -> None:
        super().__init__()
        self.trends: Sequence[Trend] = ()
        self.lines: list[Any] = []
        self.axes = [self.item.getAxis("left")]
        self._scales: list[list[int]] = []
        self.removed, self.keys = pg.PlotCurveItem(), TrendKeys()
        # A widget, since an item of the scene would have its neighbours painted again for each move.
        self.cursor_line = QWidget(self.view, autoFillBackground=True)
        self.cursor_line.setBackgroundRole(QPalette.ColorRole.Text)
        self.cursor_line.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.cursor_line.hide()
        self._cursor: float | None = None
        self.item.vb.sigResized.connect(self._place_cursor)
        self.borders = [pg.InfiniteLine(movable=True) for _ in range(2)]
        for number, border in enumerate(self.borders):
            border.setCursor(Qt.CursorShape.SizeHorCursor)
            border.setZValue(10)
            border.sigDragged.connect(
                lambda line, number=number: self.border_moved.emit(number, line.value())
            )
            border.sigPositionChangeFinished.connect(self.border_dropped)
        self._labels: list[Any] = []
        # The page offers these for the whole stack.
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        layout = self.layout()
        assert isinstance(layout, QVBoxLayout)
        layout.insertWidget(0, self.keys)
        self.view.setMinimumHeight(40)
        self.item.hideButtons()
        self.item.vb.setMouseEnabled(x=True, y=False)
        self.item.getAxis("left").setWidth(_AXIS_WIDTH)

    def show_trends(
        self, tags: Sequence[Tag], trends: Sequence[Trend], left_out: Spans, time_axis: bool, last: bool
    ) -> None:
        """Cleaning's marks are drawn for a tag that has the plot to itself."""
        self.trends, self._scales = trends, scales_of(tags)
        self.start("" if time_axis else "Row", time=time_axis)
        self.item.showAxis("bottom", last)
        self.item.showGrid(x=False, y=False)
        self.item.disableAutoRange()
        self.removed.clear()
        self.removed.setPen(pg.mkPen(colour(Tone.MUTED)))
        self.add(self.removed, ignoreBounds=True)
        self.lines = [pg.PlotCurveItem(pen=pg.mkPen(colour(number))) for number in range(len(tags))]
        for line in reversed(self.lines):
            self.add(line, ignoreBounds=True)
        self._show_axes()
        marks = []
        for fault, spans in trends[0].faults.items() if len(trends) == 1 else ():
            marks.append(Key(FAULT_NAMES[fault], _FAULT_COLOURS[fault]))
            self.add(Shading(spans, colour(_FAULT_COLOURS[fault], 0.4)))
        if len(left_out[0]):
            marks.append(Key("Left out", Tone.MUTED))
            self.add(Shading(left_out, colour(Tone.MUTED, 0.35)))
        self.keys.name([Key(tag.heading, at) for at, tag in enumerate(tags)], marks)
        for border in self.borders:
            border.setPen(pg.mkPen(colour(Tone.INK), style=Qt.PenStyle.DashLine))
            border.setHoverPen(pg.mkPen(colour(Tone.BAD), width=2))
            self.item.addItem(border, ignoreBounds=True)
        self.follow(tags[0].name, first_row=0)
        # The page has one button for the whole stack.
        self.explain_button.hide()
        self._write_legend()

    def leave_room(self, scales: int) -> None:
        """End where a plot with so many scales does, so that a moment is at the same place in both."""
        self.item.layout.setContentsMargins(1, 1, 1 + _AXIS_WIDTH * (scales - len(self._scales)), 1)

    def show_span(self, span: tuple[float, float]) -> None:
        """Draw this span and fit each scale to it."""
        if not self.trends:
            return
        view = self.item.vb
        columns = max(int(view.width()), _FEWEST_COLUMNS)
        points = [trend.line.within(span, columns) for trend in self.trends]
        for line, drawn in zip(self.lines, points, strict=True):
            line.setData(*drawn, connect="finite")
        close = len(self.trends) == 1 and self.trends[0].line.count(span) < _CLOSE_ROWS
        removed = self.trends[0].removed if close else None
        self.removed.setVisible(removed is not None)
        if removed:
            self.removed.setData(*removed.within(span, columns), connect="finite")
        bottom, top = steady_range([points[number] for number in self._scales[0]], view.viewRange()[1])
        view.setRange(xRange=span, yRange=(bottom, top), padding=0)
        for axis, numbers in zip(self.axes[1:], self._scales[1:], strict=False):
            low, high = steady_range([points[number] for number in numbers], axis.range)
            if [low, high] != axis.range:
                axis.setRange(low, high)
            stretch = (top - bottom) / (high - low)
            for number in numbers:
                self.lines[number].setTransform(QTransform(1, 0, 0, stretch, 0, bottom - stretch * low))
        # Left until painting, this would move the items then, and so paint every frame twice.
        view.updateMatrix()
        self._place_cursor()

    def show_cursor(self, position: float | None) -> None:
        self._cursor = position
        self.keys.show_values(["" if position is None else _reading(each, position) for each in self.trends])
        self._place_cursor()

    def name_periods(self) -> None:
        """Write the periods' names beside the borders."""
        # The middle name stands at the foot, where a short period cannot push it into the last.
        for border, text, left, foot in ((0, "Training", 1, 0), (0, "Validation", 0, 1), (1, "Test", 0, 0)):
            anchors = [(left, foot)] * 2
            self._labels.append(
                pg.InfLineLabel(self.borders[border], text, position=1 - foot, anchors=anchors)
            )

    def colour_labels(self) -> None:
        for name in self._labels:
            name.setColor(colour(Tone.INK))
            name.fill = pg.mkBrush(self.palette().base().color())

    def _show_axes(self) -> None:
        """The first scale stands on the left and the others on the right, each in its first tag's colour."""
        while len(self.axes) < len(self._scales):
            self.axes.append(axis := pg.AxisItem("right", parent=self.item, maxTickLength=4))
            axis.setWidth(_AXIS_WIDTH)
            self.item.layout.addItem(axis, 2, 1 + len(self.axes))
        for axis in self.axes[len(self._scales) :]:
            axis.hide()
        for axis, numbers in zip(self.axes, self._scales, strict=False):
            axis.show()
            axis.setPen(colour(Tone.MUTED))
            axis.setTextPen(colour(numbers[0] if len(self._scales) > 1 else Tone.INK))

    def _place_cursor(self) -> None:
        view, cursor = self.item.vb, self._cursor
        (start, end), box = view.viewRange()[0], view.mapRectToScene(view.rect())
        if cursor is None or not start <= cursor <= end:
            self.cursor_line.hide()
            return
        x = box.left() + box.width() * (cursor - start) / (end - start)
        self.cursor_line.setGeometry(round(x), 0, 1, round(box.bottom()))
        self.cursor_line.show()

    def _swept(self, start: float, end: float, height: float) -> None:
        self.selected.emit(self._tag, start, end)

    def _read_out(self, place: QPointF) -> None:
        if self.item.vb.sceneBoundingRect().contains(place):
            self.pointed.emit(self.item.vb.mapSceneToView(place).x())


def _reading(trend: Trend, position: float) -> str:
    value, faults = trend.value_at(position), [FAULT_NAMES[fault] for fault in trend.faults_at(position)]
    if np.isnan(value):
        return ", ".join(faults) or "no value"
    return f"{figure(value)} ({', '.join(faults)})" if faults else figure(value)
