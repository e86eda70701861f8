"""The plot that every tab uses: named axes, a legend, a read-out under the cursor, and saving as PNG."""

import html
from collections.abc import Iterable, Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QGuiApplication, QPainter
from PySide6.QtWidgets import QLabel, QSizePolicy, QVBoxLayout, QWidget

from engine.core.arrays import BoolArray, FloatArray, true_runs
from engine.core.text import figure
from engine.core.thinning import thinned, thinned_band
from gui.document import Document
from gui.widgets.colours import Colour, Tone, colour, css
from gui.widgets.controls import as_paper, flat_button, label, plain_tip, row
from gui.widgets.files import add_picture_actions
from gui.widgets.shading import Shading
from gui.widgets.sweep import Flags, Sweep
from gui.widgets.time_axis import TimeAxis

# More markers than this only hide each other, and slow the painting.
_MOST_POINTS = 5000
# Fewer markers than this seldom overlap, so they need not be faint.
_FAINT_FROM = 300
# About two points for each pixel column of a screen, below which thinning saves nothing.
_THIN_FROM = 3000
_EXPLAIN = {False: "Explain a period", True: "Now drag across it"}
_EXPLAIN_TIP = "Press this or hold Shift, and drag across the trend, to see why it was high or low there."


@runtime_checkable
class Host(Protocol):
    """The workspace that a trend stands in."""

    document: Document

    def explain(self, tag: str, start: float, end: float) -> None: ...


def positions(values: ArrayLike) -> FloatArray:
    """Values as a plot places them: times become seconds since 1970."""
    array = np.asarray(values)
    if array.dtype.kind == "M":
        return array.astype("datetime64[ms]").astype(np.int64) / 1000.0
    return array.astype(np.float64, copy=False)


def time_at(position: float) -> np.datetime64:
    return np.datetime64(round(position * 1000), "ms")


class Plot(QWidget):
    """Call `start`, then draw. `item` is pyqtgraph's `PlotItem`, for whatever else is needed.

    `clicked` carries the x and y of a left click. The `hint` stands in the plot until something is drawn.
    """

    clicked = Signal(float, float)

    def __init__(self, hint: str = "") -> None:
        super().__init__()
        self._hint = hint
        self._tag, self._first_row, self._step = "", 0.0, 1.0
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.view = pg.PlotWidget(enableMenu=False, background=self.palette().base().color())
        self.view.setMinimumSize(160, 70)
        self.item = self.view.getPlotItem()
        self.legend = as_paper(QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True, margin=3))
        self.readout = as_paper(QLabel(self.view, textFormat=Qt.TextFormat.PlainText, margin=2))
        self.readout.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.readout.hide()
        self.placeholder = label()
        self.placeholder.setAlignment(Qt.AlignmentFlag.AlignCenter)
        QVBoxLayout(self.view).addWidget(self.placeholder)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        self.sweep, self.flags = Sweep(), Flags()
        self.explain_button = flat_button(_EXPLAIN[False], checkable=True)
        self.explain_button.setToolTip(plain_tip(_EXPLAIN_TIP))
        self.explain_button.setStyleSheet("QToolButton { text-decoration: underline; }")
        self.explain_button.toggled.connect(self._arm)
        self.sweep.sweeping.connect(lambda start, end: self.sweep.shade((start, end)))
        self.sweep.swept.connect(self._swept)
        self.flags.opened.connect(lambda entry: self.ask(entry.tag or self._tag, entry.start, entry.end))
        self._host: Host | None = None
        self.legend.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        layout.addWidget(as_paper(row(self.legend, self.explain_button)))
        layout.addWidget(self.view, 1)
        self.curves: dict[str, Curve] = {}
        self._keys: list[str] = []
        self._time = False
        self.view.scene().sigMouseMoved.connect(self._read_out)
        self.view.scene().sigMouseClicked.connect(self._click)
        self.view.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.addAction("Show all").triggered.connect(self._show_all)
        add_picture_actions(self)
        self.start()

    def start(self, x: str = "", y: str = "", *, title: str = "", time: bool = False) -> None:
        """Clear the plot and name its axes, units included. With `time`, x takes datetime64 values."""
        self.item.clear()
        self._tag = ""
        self.explain_button.setChecked(False)
        self.explain_button.hide()
        self._say(self._hint)
        self.curves, self._keys = {}, [f"<b>{html.escape(title)}</b>"] if title else []
        self._write_legend()
        if time != self._time:
            self._time = time
            self.item.setAxisItems({"bottom": TimeAxis() if time else pg.AxisItem("bottom")})
        self.view.setBackground(QGuiApplication.palette().base().color())
        for side, name in (("bottom", x), ("left", y)):
            axis = self.item.getAxis(side)
            axis.setTicks(None)
            axis.setPen(colour(Tone.MUTED))
            # Until something is drawn, numbers would mean nothing. Unseen ones keep their room.
            axis.setTextPen(colour(Tone.INK, 0))
            # With no range for an SI prefix, ticks are never shown multiplied.
            axis.setLabel(html.escape(name), siPrefixEnableRanges=(), color=colour(Tone.INK).name())
        self.item.showGrid(x=True, y=True, alpha=0.12)
        self._show_all()

    def follow(self, tag: str, *, first_row: int = 1, step: float = 1) -> None:
        """Make this a trend of the unit's tag: it shows the log, and a drag across it is explained.

        Without a clock, the unit's first row lies at x = `first_row`, and x counts `step` rows at a time.
        Where curves have a `tag` of their own, that of the one nearest to the drag is explained.
        """
        self._tag, (self._first_row, self._step) = tag, (0, 1) if self._time else (first_row, step)
        self.sweep.shade(None)
        for layer in (self.sweep, self.flags):
            self.item.addItem(layer, ignoreBounds=True)
        self.explain_button.show()
        self._write_legend()
        self._show_log()

    def ask(self, tag: str, start: float, end: float) -> None:
        """Have a period explained."""
        if self._host:
            self._host.explain(tag, start, end)

    def line(
        self,
        x: ArrayLike,
        y: ArrayLike,
        name: str = "",
        which: Colour = 0,
        *,
        dashed: bool = False,
        width: float = 1,
    ) -> "Curve":
        """NaN leaves a gap. Keep `width` at 1 for long lines: wider pens are slow."""
        style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
        curve = Curve(positions(x), positions(y), pen=pg.mkPen(colour(which), width=width, style=style))
        self.add(curve, name, which, "╍╍" if dashed else "━━")
        if name:
            self.curves[name] = curve
        return curve

    def points(
        self,
        x: ArrayLike,
        y: ArrayLike,
        name: str = "",
        which: Colour = 0,
        *,
        size: int = 6,
        symbol: str = "o",
    ) -> Any:
        """Markers. Of very many, an even sample is drawn, and faintly."""
        xs, ys = positions(x), positions(y)
        rows = np.flatnonzero(np.isfinite(xs) & np.isfinite(ys))
        rows = rows[:: len(rows) // _MOST_POINTS + 1]
        brush = colour(which, 1.0 if len(rows) < _FAINT_FROM else 0.4)
        item = pg.ScatterPlotItem(xs[rows], ys[rows], size=size, symbol=symbol, pen=None, brush=brush)
        return self.add(
            item, name, which, {"o": "●", "s": "■", "d": "◆", "t": "▼", "t1": "▲", "x": "✕"}.get(symbol, "★")
        )

    def band(self, x: ArrayLike, low: ArrayLike, high: ArrayLike, name: str = "", which: Colour = 0) -> None:
        """A shaded interval, behind the lines."""
        self.add(Band(positions(x), positions(low), positions(high), colour(which, 0.16)), name, which, "▒▒")

    def strip(self, x: ArrayLike, marked: BoolArray, name: str = "", which: Colour = 0) -> None:
        """Mark rows along the foot of the plot, where the marks hide no line. `x` ascends."""
        places, (starts, stops) = positions(x), true_runs(marked)
        shading = Shading((places[starts], places[stops - 1]), colour(which), strip=True)
        self.add(shading, name, which, "▂▂", ignoreBounds=True)

    def bars(
        self,
        at: ArrayLike,
        sizes: ArrayLike,
        name: str = "",
        which: Colour = 0,
        *,
        base: ArrayLike = 0.0,
        width: float = 0.7,
        horizontal: bool = False,
    ) -> Any:
        """Bars of `sizes` that start from `base`, so that they can be stacked."""
        keys = ("y", "x0", "width", "height") if horizontal else ("x", "y0", "height", "width")
        shape = dict(zip(keys, (positions(at), base, np.nan_to_num(positions(sizes)), width), strict=True))
        return self.add(pg.BarGraphItem(**shape, brush=colour(which), pen=pg.mkPen(None)), name, which, "■")

    def level(
        self, value: float, name: str = "", which: Colour = Tone.MUTED, *, vertical: bool = False
    ) -> Any:
        """A dashed line across the plot, such as a limit."""
        pen = pg.mkPen(colour(which), style=Qt.PenStyle.DashLine)
        return self.add(pg.InfiniteLine(value, angle=90 if vertical else 0, pen=pen), name, which, "╍╍")

    def explain(self, sentence: str) -> None:
        """Clear the plot, and say in its place why there is nothing to draw."""
        self.start()
        self.item.showGrid(x=False, y=False)
        for side in ("bottom", "left"):
            self.item.getAxis(side).setTicks([])
            self.item.getAxis(side).setPen(colour(Tone.MUTED, 0))
        self._say(sentence)

    def categories(self, names: Sequence[str], side: str = "bottom") -> None:
        """Name the positions 0, 1, 2, ... of the "bottom" or the "left" axis."""
        self.item.getAxis(side).setTicks([list(enumerate(names))])

    def whole_numbers(self, numbers: Iterable[int]) -> None:
        """Number the bottom axis with these alone: there is no half node, term or year."""
        self.item.getAxis("bottom").setTicks([[(number, str(number)) for number in numbers]])

    def add(self, item: Any, name: str = "", which: Colour = 0, mark: str = "■", **options: bool) -> Any:
        """Add any pyqtgraph item, with a key in the legend if it has a name."""
        for side in () if set(self.item.items) - {self.sweep, self.flags} else ("bottom", "left"):
            self.item.getAxis(side).setTextPen(colour(Tone.INK))
        self.item.addItem(item, **options)
        self.placeholder.hide()
        if name:
            text = html.escape(name).replace(" ", "&nbsp;")
            self._keys.append(f'<span style="color:{css(which)}">{mark}</span>&nbsp;{text}')
            self._write_legend()
        return item

    def describe(self, x: float, y: float) -> str:
        """The read-out at a place. On a time axis it gives each named line's value at that moment."""
        if not self._time:
            return f"{figure(x)}, {figure(y)}"
        parts = [str(time_at(x).astype("datetime64[s]")).replace("T", " ")]
        for name, curve in self.curves.items():
            xs, ys = curve.points
            if len(xs) and xs[0] <= x <= xs[-1]:
                parts.append(f"{name}: {figure(ys[np.searchsorted(xs, x)]) or 'missing'}")
        return "   ".join(parts)

    def showEvent(self, event: Any) -> None:
        parent = self.parentWidget()
        while parent and not self._host:
            if isinstance(parent, Host):
                self._host = parent
                parent.document.changed.connect(self._show_log)
            parent = parent.parentWidget()
        self._show_log()

    def leaveEvent(self, event: Any) -> None:
        self.readout.hide()

    def _show_log(self) -> None:
        if self._host and self._tag and self.isVisible() and (project := self._host.document.project).data:
            self.flags.show_entries(project.log.entries, lambda at: at / self._step + self._first_row)

    def _arm(self, armed: bool) -> None:
        self.sweep.armed = armed
        self.explain_button.setText(_EXPLAIN[armed])
        self.view.setCursor(Qt.CursorShape.CrossCursor if armed else Qt.CursorShape.ArrowCursor)

    def _swept(self, start: float, end: float, height: float) -> None:
        self.explain_button.setChecked(False)
        self.sweep.shade(None)
        tagged = [curve for curve in self.curves.values() if curve.tag]
        nearest = min(tagged, key=lambda curve: curve.distance(start, end, height), default=None)
        # To the whole minute where that is finer than the hand, so that the times can be read.
        grain = 60 if self._time and end - start > 600 else 1
        first, stop = (grain * round((x - self._first_row) * self._step / grain) for x in (start, end))
        self.ask(nearest.tag if nearest else self._tag, first, max(stop, first + 1))

    def _say(self, sentence: str) -> None:
        self.placeholder.setVisible(bool(sentence))
        if sentence:
            self.placeholder.setText(sentence)
            self.placeholder.setStyleSheet(f"color: {css(Tone.MUTED)}")

    def _write_legend(self) -> None:
        self.legend.setText("&nbsp;&nbsp;&nbsp; ".join(self._keys))
        self.legend.setVisible(bool(self._keys) or not self.explain_button.isHidden())

    def _show_all(self) -> None:
        self.item.enableAutoRange()

    def _read_out(self, place: QPointF) -> None:
        inside = self.item.vb.sceneBoundingRect().contains(place)
        self.readout.setVisible(inside)
        if inside:
            point = self.item.vb.mapSceneToView(place)
            self.readout.setText(self.describe(point.x(), point.y()))
            self.readout.adjustSize()
            self.readout.move(max(self.view.width() - self.readout.width() - 4, 0), 2)

    def _click(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self.item.vb.sceneBoundingRect().contains(
            event.scenePos()
        ):
            point = self.item.vb.mapSceneToView(event.scenePos())
            self.clicked.emit(point.x(), point.y())


class Curve(pg.PlotCurveItem):
    """A long line whose x ascends is drawn from its least and greatest value in each pixel column."""

    def __init__(self, x: FloatArray, y: FloatArray, **style: Any) -> None:
        self._long, self.tag = False, ""
        super().__init__(connect="finite", **style)
        self.set_points(x, y)

    def set_points(self, x: FloatArray, y: FloatArray) -> None:
        self.points = (x, y)
        self._long = len(x) > _THIN_FROM and bool(np.all(x[1:] >= x[:-1]))
        self._drawn: tuple[tuple[float, float], int] | None = None
        if self._long:
            self._extent = ((float(x[0]), float(x[-1])), (float(np.fmin.reduce(y)), float(np.fmax.reduce(y))))
            self._draw(self._extent[0], 1000)
        else:
            self.setData(x, y, connect="finite")
        self.opts["antialias"] = len(x) <= _THIN_FROM

    def distance(self, start: float, end: float, height: float) -> float:
        """How near the line comes to this height between two places."""
        x, y = self.points
        return float(np.fmin.reduce(np.abs(y[(x >= start) & (x <= end)] - height), initial=np.inf))

    def dataBounds(self, ax: int, frac: float = 1.0, orthoRange: Any = None) -> Any:
        # The whole line's bounds, or showing all would never get past the part that is drawn now.
        if self._long and (ax == 0 or orthoRange is None):
            return self._extent[ax] if np.isfinite(self._extent[ax]).all() else (None, None)
        return super().dataBounds(ax, frac, orthoRange)

    def viewRangeChanged(self, *_: object) -> None:
        view = self.getViewBox()
        if self._long and isinstance(view, pg.ViewBox):
            start, end = view.viewRange()[0]
            self._draw((start, end), max(int(view.width()), 600))

    def _draw(self, span: tuple[float, float], columns: int) -> None:
        if self._drawn != (span, columns):
            self._drawn = (span, columns)
            self.setData(*thinned(*self.points, span, columns), connect="finite")


class Band(pg.GraphicsObject):
    """A shaded interval that stays quick on long series and leaves gaps open."""

    def __init__(self, x: FloatArray, low: FloatArray, high: FloatArray, shade: QColor) -> None:
        super().__init__()
        self._series, self._shade = (x, low, high), shade
        known = np.isfinite(low) & np.isfinite(high)
        self._extent = ((x[0], x[-1]), (low[known].min(), high[known].max())) if known.any() else None
        self.setZValue(-10)

    def dataBounds(self, ax: int, frac: float = 1.0, orthoRange: Any = None) -> Any:
        return self._extent[ax] if self._extent else (None, None)

    def boundingRect(self) -> QRectF:
        (left, right), (bottom, top) = self._extent or ((0, 0), (0, 0))
        return QRectF(left, bottom, right - left, top - bottom)

    def paint(self, painter: QPainter, *_: object) -> None:
        view = self.getViewBox()
        start, end = view.viewRange()[0]
        x, low, high = thinned_band(*self._series, (start, end), max(int(view.width()) // 2, 100))
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(self._shade)
        for first, stop in zip(*true_runs(np.isfinite(low) & np.isfinite(high)), strict=True):
            run = slice(first, stop)
            outline = pg.arrayToQPath(np.r_[x[run], x[run][::-1]], np.r_[low[run], high[run][::-1]])
            painter.drawPath(outline)
