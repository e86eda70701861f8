"""The unit as the gas passes through it: up the furnace, down the ducts and up the stack."""

import math
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import pairwise

from PySide6.QtCore import QEvent, QObject, QPoint, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QLinearGradient, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from engine.data.diagram import Diagram, Group, Item
from gui.widgets.colours import Tone, colour
from gui.widgets.controls import as_paper
from gui.workspaces.data.cards import Card, Catalyst, Rack, caption

# In pixels.
_WALL, _BETWEEN, _FLUE, _HOPPER, _CHIMNEY, _ARROW = 6, 14, 26, 26, 40, 5
_FURNACE_COLUMNS = 2.25  # Two, with room for an actuator's signals.
_IN_A_COLUMN = 12  # About as many cards as a laptop shows.
_ROOMY = 1.6  # The widest column, against the narrowest.
_FOR_MANY = 0.15  # In columns: what a full part gets of a scarce width, for its scroll bar.
_SHARED_LINES = 6  # Of text. What the ducts share scrolls beyond this, so that they stay in view.
_FLAME = 1  # The orange among the series' colours.
_SIDEWAYS_COST = 3  # An arrow key prefers the card in line to a nearer one beside the line.
_STEPS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, -1), Qt.Key.Key_Down: (0, 1)}


class Drawing(QWidget):
    """`opened` carries the `Item` that the user clicks. It is one stop for Tab, and the arrows move in it."""

    opened = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        as_paper(self).setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._diagram: Diagram | None = None
        self._furnace, self._inlet, self._outlet, self._stack, self._aside = (Rack() for _ in range(5))
        self._reactors: list[Rack] = []
        self._current: Card | None = None
        self._lay_out()

    @property
    def cards(self) -> list[Card]:
        return [card for rack in self._racks for card in rack.cards]

    def display(self, diagram: Diagram) -> None:
        if diagram == self._diagram:
            return
        self._diagram, earlier = diagram, self._current.item if self._current else None
        had_focus, self._current = bool(self._current and self._current.hasFocus()), None
        if had_focus:
            self.setFocus()
        self._fill(diagram)
        for before, card in pairwise([self, *self.cards]):
            self.setTabOrder(before, card)
        for card in self.cards:
            card.installEventFilter(self)
            card.clicked.connect(self._open)
        self._make_current(next((card for card in self.cards if _is_same(card.item, earlier)), self.cards[0]))
        if had_focus and self._current:
            self._current.setFocus()
        self.update()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Move, QEvent.Type.Resize) and isinstance(watched, Rack):
            self.update()
        elif event.type() == QEvent.Type.FocusIn and isinstance(watched, Card):
            self._make_current(watched)
        elif isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            return isinstance(watched, Card) and self._take_key(watched, Qt.Key(event.key()))
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._diagram is None:
            return
        furnace, inlet, outlet, stack = map(_casing, (self._furnace, self._inlet, self._outlet, self._stack))
        ducts = [_casing(rack) for rack in self._reactors]
        top_flue = QRectF(furnace.center().x(), furnace.top(), inlet.right() - furnace.center().x(), _FLUE)
        foot_flue = QRectF(outlet.left(), stack.bottom() - _FLUE, stack.center().x() - outlet.left(), _FLUE)
        parts = [_rounded(box) for box in (furnace, top_flue, inlet, outlet, foot_flue, stack)]
        parts += [
            _rounded(QRectF(QPointF(d.left(), inlet.top()), QPointF(d.right(), outlet.bottom())))
            for d in ducts
        ]
        parts.append(_tapered(stack, stack.top() + _WALL, furnace.top(), 0.56, 0.36))
        if self._diagram.is_boiler:
            parts.append(_tapered(furnace, furnace.center().y(), furnace.bottom(), 1, 1))
            parts.append(_tapered(furnace, furnace.bottom(), furnace.bottom() + _HOPPER, 1, 0.3))
        outline = reduce(QPainterPath.united, parts)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillPath(outline, colour(Tone.MUTED, 0.11))
            fire = QLinearGradient(0, furnace.top(), 0, furnace.bottom())
            fire.setStops([(0, colour(_FLAME, 0)), (1, colour(_FLAME, 0.22))])
            hearth = furnace.adjusted(0, 0, 0, _HOPPER)
            painter.fillPath(outline.intersected(_rounded(hearth)), fire)
            painter.strokePath(outline, QPen(colour(Tone.MUTED), 1.5))
            painter.setPen(QPen(colour(Tone.MUTED), 2, c=Qt.PenCapStyle.RoundCap))
            _arrow(painter, QPointF((furnace.right() + inlet.left()) / 2, top_flue.center().y()), 0)
            _arrow(painter, QPointF((outlet.right() + stack.left()) / 2, foot_flue.center().y()), 0)
            _arrow(painter, QPointF(stack.center().x(), furnace.top() + _FLUE / 2), -90)
            if self._aside.isVisible():
                painter.setPen(colour(Tone.MUTED, 0.35))
                x = (stack.right() + self._aside.x()) / 2
                painter.drawLine(QPointF(x, furnace.top()), QPointF(x, self.height() - furnace.top()))

    @property
    def _racks(self) -> list[Rack]:
        return [self._furnace, self._inlet, *self._reactors, self._outlet, self._stack, self._aside]

    def _lay_out(self) -> None:
        self._row, self._ducts = QHBoxLayout(self), QHBoxLayout()
        furnace, middle, stack = QVBoxLayout(), QVBoxLayout(), QVBoxLayout()
        self._row.setContentsMargins(*[2 * _WALL] * 4)
        self._row.setSpacing(2 * _WALL + _BETWEEN)
        self._ducts.setSpacing(2 * _WALL + _BETWEEN - _ARROW)
        furnace.addWidget(self._furnace)
        furnace.addSpacing(_HOPPER)
        furnace.setSpacing(0)
        middle.setSpacing(2 * _WALL)
        middle.addWidget(self._inlet)
        middle.addLayout(self._ducts, 1)
        middle.addWidget(self._outlet)
        stack.addSpacing(_CHIMNEY)
        stack.addStretch(1)
        stack.addWidget(self._stack)
        self._row.addStretch()
        for layout in (furnace, middle, stack):
            self._row.addLayout(layout)
        self._row.addWidget(self._aside)
        self._row.addStretch()
        for rack in (self._inlet, self._outlet):
            rack.setMinimumHeight(_FLUE - 2 * _WALL)
            rack.setMaximumHeight(_SHARED_LINES * self.fontMetrics().height())
        for rack in self._racks:
            rack.installEventFilter(self)

    def _fill(self, diagram: Diagram) -> None:
        while len(self._reactors) > len(diagram.reactors):
            self._ducts.removeWidget(rack := self._reactors.pop())
            rack.hide()
            rack.deleteLater()
        while len(self._reactors) < len(diagram.reactors):
            self._reactors.append(Rack())
            self._ducts.addWidget(self._reactors[-1], 1)
        title = caption("Furnace" if diagram.is_boiler else "Furnace or turbine", bold=True)
        self._furnace.hold([title, *_grouped(diagram.furnace)])
        self._inlet.hold(_cards(diagram.inlet))
        for rack, reactor in zip(self._reactors, diagram.reactors, strict=True):
            layers = [Catalyst()] if reactor.has_catalyst else []
            rack.hold(
                [caption(reactor.title, bold=True), *_cards(reactor.before), *layers, *_cards(reactor.after)]
            )
        self._outlet.hold(_cards(diagram.outlet))
        self._stack.hold([caption("Stack", bold=True), *_cards(diagram.stack)])
        self._aside.hold(_grouped(diagram.aside, bold=True))
        self._aside.setVisible(bool(diagram.aside))
        self._share_out()

    def _share_out(self) -> None:
        """A part with few items stays slender, and leaves the room to those with many."""
        racks, ducts = (self._furnace, self._inlet, self._stack, self._aside), len(self._reactors)
        wide = self._furnace.column_width * _ROOMY
        for rack in self._reactors:
            rack.setMaximumWidth(round(wide))
        for place, (rack, least) in enumerate(zip(racks, (_FURNACE_COLUMNS, ducts, 1, 1), strict=True), 1):
            columns = max(least, math.ceil(len(rack.cards) / _IN_A_COLUMN))
            rack.setMaximumWidth(round(columns * wide + (columns - 1) * self._ducts.spacing()))
            self._row.setStretch(place, round(100 * min(columns, least + _FOR_MANY)))
        self._outlet.setMaximumWidth(self._inlet.maximumWidth())

    def _make_current(self, card: Card) -> None:
        if self._current:
            self._current.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        card.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._current = card
        next(rack for rack in self._racks if rack.isAncestorOf(card)).ensureWidgetVisible(card, 0, 0)

    def _open(self) -> None:
        card = self.sender()
        if isinstance(card, Card) and card.opens:
            self.opened.emit(card.item)

    def _take_key(self, card: Card, key: Qt.Key) -> bool:
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            card.click()
        elif key in _STEPS:
            self._neighbour(card, *_STEPS[key]).setFocus()
        return key in (Qt.Key.Key_Return, Qt.Key.Key_Enter, *_STEPS)

    def _neighbour(self, card: Card, right: int, down: int) -> Card:
        def box(each: Card) -> QRect:
            return QRect(each.mapTo(self, QPoint()), each.size())

        costs, start = {}, box(card)
        for other, end in ((other, box(other)) for other in self.cards):
            gaps = {
                (1, 0): end.left() - start.right(),
                (-1, 0): start.left() - end.right(),
                (0, 1): end.top() - start.bottom(),
                (0, -1): start.top() - end.bottom(),
            }
            beside = abs(end.top() - start.top() if right else end.left() - start.left())
            if gaps[right, down] > 0:
                costs[other] = (
                    other.parent() is not card.parent(),
                    gaps[right, down] + _SIDEWAYS_COST * beside,
                )
        return min(costs, key=costs.__getitem__, default=card)


def _is_same(item: Item, earlier: Item | None) -> bool:
    """Whether the item has taken the place of an earlier one, which may have moved or got its tag."""
    if earlier is None or not earlier.tags:
        return earlier is not None and item.title == earlier.title
    return earlier.tags[0].name in (tag.name for tag in item.tags)


def _cards(items: Iterable[Item]) -> list[QWidget]:
    return [Card(item) for item in items]


def _grouped(groups: Sequence[Group], bold: bool = False) -> list[QWidget]:
    parts: list[QWidget] = []
    for group in groups:
        parts += [caption(group.title, bold=bold, spaced=bool(parts))] if group.title else []
        parts += _cards(group.items)
    return parts


def _casing(rack: Rack) -> QRectF:
    return QRectF(rack.geometry()).adjusted(-_WALL, -_WALL, _WALL, _WALL)


def _rounded(box: QRectF) -> QPainterPath:
    path = QPainterPath()
    path.addRoundedRect(box, _WALL, _WALL)
    return path


def _tapered(box: QRectF, start: float, end: float, start_share: float, end_share: float) -> QPainterPath:
    """A hopper or a chimney between two heights, with shares of the box's width at each."""
    middle, half = box.center().x(), box.width() / 2
    edges = ((-start_share, start), (start_share, start), (end_share, end), (-end_share, end))
    path = QPainterPath()
    path.addPolygon([QPointF(middle + share * half, y) for share, y in edges])
    path.closeSubpath()
    return path


def _arrow(painter: QPainter, middle: QPointF, degrees: float) -> None:
    painter.save()
    painter.translate(middle)
    painter.rotate(degrees)
    painter.drawPolyline(
        [QPointF(-_ARROW / 2, -_ARROW), QPointF(_ARROW / 2, 0), QPointF(-_ARROW / 2, _ARROW)]
    )
    painter.restore()
