"""What lies over every trend: a period that is dragged across it, and the flags of the unit's log."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QPainter

from engine.data.log import LogEntry
from gui.widgets.colours import Tone, colour
from gui.widgets.controls import plain_tip
from gui.widgets.shading import Overlay

_LEFT = Qt.MouseButton.LeftButton
_ON_TOP = 100  # Above any line or region that would take the drag for itself.
_FLAG, _BAR = 11, 3  # In pixels: a flag's size, and the height of the bar along its period.
_LEAST_TEXT = 50  # In pixels. A shorter bar has no room for its name or cause.
_FLAG_COLOUR = 3  # Among the series' colours, one that says neither good nor bad.


class Sweep(Overlay):
    """Shades the selected `period`. Takes a drag from the plot while `armed` or while Shift is held.

    `swept` carries the period's ends, and the height at which the mouse was let go.
    """

    sweeping = Signal(float, float)
    swept = Signal(float, float, float)

    def __init__(self) -> None:
        super().__init__()
        self.armed = self._dragging = False
        self.period: tuple[float, float] | None = None
        self.setZValue(_ON_TOP)

    def shade(self, period: tuple[float, float] | None) -> None:
        self.period = period
        self.update()

    def paint(self, painter: QPainter, *_: object) -> None:
        if self.period:
            view, (start, end) = self.boundingRect(), self.period
            shaded = QRectF(start, view.top(), end - start, view.height()).normalized()
            painter.fillRect(shaded.intersected(view), colour(Tone.ACCENT, 0.18))

    def hoverEvent(self, event: Any) -> None:
        if not event.isExit() and self._wants(event):
            event.acceptDrags(_LEFT)

    def mouseDragEvent(self, event: Any) -> None:
        if event.button() != _LEFT or not (self._dragging or (event.isStart() and self._wants(event))):
            return
        event.accept()
        self._dragging = not event.isFinish()
        ends = sorted((event.buttonDownPos().x(), event.pos().x()))
        self.sweeping.emit(*ends) if self._dragging else self.swept.emit(*ends, event.pos().y())

    def _wants(self, event: Any) -> bool:
        return self.armed or bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)


class Flags(Overlay):
    """A flag at the top of the plot for each entry. Pointing shows its text, and a click is `opened`."""

    opened = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.spans: list[tuple[float, float, LogEntry]] = []
        self.setZValue(_ON_TOP + 1)

    def show_entries(self, entries: Sequence[LogEntry], place: Callable[[float], float]) -> None:
        self.spans = [(place(entry.start), place(entry.end), entry) for entry in entries]
        self.update()

    def paint(self, painter: QPainter, *_: object) -> None:
        shade = colour(_FLAG_COLOUR)
        painter.setTransform(self.getViewWidget().viewportTransform())
        painter.setBrush(shade)
        boxes = self._boxes()
        for place, (box, entry) in enumerate(boxes, 1):
            right = min([box.right(), *(later.left() for later, _ in boxes[place : place + 1])])
            if (room := int(right - box.left()) - _FLAG) >= _LEAST_TEXT:
                metrics, words = painter.fontMetrics(), entry.name or entry.cause
                painter.setPen(shade)
                foot = box.topLeft() + QPointF(_FLAG, _BAR + metrics.ascent())
                painter.drawText(foot, metrics.elidedText(words, Qt.TextElideMode.ElideRight, room))
            painter.setPen(Qt.PenStyle.NoPen)
            painter.drawRect(QRectF(box.left(), box.top(), box.width(), _BAR))
            corners = (0, 0), (_FLAG, 0), (0, _FLAG + _BAR)
            painter.drawPolygon([box.topLeft() + QPointF(*corner) for corner in corners])

    def hoverEvent(self, event: Any) -> None:
        entries = [] if event.isExit() else self._at(event.scenePos())
        self.setToolTip(plain_tip("\n".join(entry.text for entry in entries)))

    def mouseClickEvent(self, event: Any) -> None:
        if event.button() == _LEFT and (entries := self._at(event.scenePos())):
            event.accept()
            self.opened.emit(entries[-1])

    def _at(self, point: QPointF) -> list[LogEntry]:
        return [entry for box, entry in self._boxes() if box.contains(point)]

    def _boxes(self) -> list[tuple[QRectF, LogEntry]]:
        """In the scene's pixels, for the entries in view."""
        view, boxes = self.boundingRect().normalized(), []
        for start, end, entry in self.spans:
            if start <= view.right() and end >= view.left():
                left, right = max(start, view.left()), min(end, view.right())
                box = self.mapRectToScene(QRectF(left, view.top(), right - left, view.height()))
                boxes.append((QRectF(box.left(), box.top(), max(box.width(), _FLAG), _FLAG + _BAR), entry))
        return boxes
