"""The items of the unit's drawing, and the racks that hold them in columns."""

from collections.abc import Sequence

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import (
    QFont,
    QFontMetrics,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
    QTextLayout,
    QTextOption,
)
from PySide6.QtWidgets import QAbstractButton, QScrollArea, QWidget

from engine.data.diagram import Item, Standing
from gui.widgets.colours import Tone, colour
from gui.widgets.controls import label, plain_tip

_SMALL = 0.9  # The second line's letters, against the first's.
_MOST_SIGNALS = 2  # An actuator with more of them takes two columns.
_FEW_ROWS = 7  # With fewer, wide cards serve better than a third column.
_LAYERS = 3
# In pixels.
_PADDING, _GAP, _CORNER, _BADGE = 5, 3, 4, 14
_COLUMN = 15  # The least width of a card, in digits.
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
# The tone, the border and the badge, so that no standing is told by colour alone.
_MARKS = {
    Standing.PLAIN: (Tone.MUTED, Qt.PenStyle.SolidLine, ""),
    Standing.GUESSED: (Tone.WARNING, Qt.PenStyle.SolidLine, "?"),
    Standing.UNDECIDED: (Tone.WARNING, Qt.PenStyle.DashLine, "?"),
    Standing.MISSING: (Tone.BAD, Qt.PenStyle.DashLine, "+"),
    Standing.ABSENT: (Tone.MUTED, Qt.PenStyle.DashLine, "+"),
}


class Card(QAbstractButton):
    """Two lines: what the item is, and which tag or signals it has."""

    def __init__(self, item: Item) -> None:
        super().__init__()
        self.item = item
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setToolTip(plain_tip(item.note))
        self.setAccessibleName(f"{item.title}: {item.detail}")
        self.setAccessibleDescription(item.note)
        if self.opens:
            self.setCursor(Qt.CursorShape.PointingHandCursor)

    @property
    def opens(self) -> bool:
        """A label has nothing to correct."""
        return bool(self.item.tags or self.item.slot)

    @property
    def is_wide(self) -> bool:
        return len(self.item.tags) > _MOST_SIGNALS

    def sizeHint(self) -> QSize:
        lines = 2 if self.item.detail or self.item.setting else 1
        return QSize(0, lines * self.fontMetrics().height() + _GAP + 1)

    def paintEvent(self, event: QPaintEvent) -> None:
        tone, stroke, badge = _MARKS[self.item.standing]
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._paint_frame(painter, tone, stroke)
            self._paint_text(painter, Tone.MUTED if self.item.tags else tone, _BADGE * bool(badge))
            if badge:
                disc = QRectF(self.width() - _BADGE - _GAP, _GAP - 1, _BADGE, _BADGE)
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(colour(tone))
                painter.drawEllipse(disc)
                painter.setPen(self.palette().base().color())
                painter.setFont(self._small(bold=True))
                painter.drawText(disc, Qt.AlignmentFlag.AlignCenter, badge)

    def _paint_text(self, painter: QPainter, tone: Tone, kept_free: int) -> None:
        item, line, small = self.item, self.fontMetrics().height(), self._small()
        upper = QRect(_PADDING, 2, self.width() - _PADDING - _GAP - kept_free, line)
        lower = upper.adjusted(0, line, kept_free, line)
        if self.fontMetrics().horizontalAdvance(item.heading) <= upper.width():
            _write(painter, upper, item.heading, self.font(), Tone.INK)
        else:
            first, rest = _broken(item.heading, small, upper.width())
            # A tag's whole name tells more than its quantity, but an actuator's signals must stay.
            if rest and item.detail and not (item.setting or item.slot):
                _write(painter, upper, first, small, Tone.INK)
                _write(painter, lower, rest, small, Tone.INK)
                return
            _write(painter, upper, item.heading, small, Tone.INK)
        detail = item.detail
        if item.setting:
            lower.setLeft(lower.left() + _write(painter, lower, f"set: {item.setting}", small, Tone.ACCENT))
            detail = detail and f" · {detail}"
        _write(painter, lower, detail, small, tone, is_name=item.slot is not None)

    def _paint_frame(self, painter: QPainter, tone: Tone, stroke: Qt.PenStyle) -> None:
        frame, paper = QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), self.palette().base().color()
        paper.setAlphaF(1 if stroke is Qt.PenStyle.SolidLine else 0.45)
        pen = QPen(colour(tone, 0.45 if self.item.standing is Standing.PLAIN else 1), 1, stroke)
        if self.hasFocus():
            pen, frame = QPen(colour(Tone.ACCENT), 2, stroke), frame.adjusted(0.5, 0.5, -0.5, -0.5)
        painter.setPen(pen)
        painter.setBrush(paper)
        painter.drawRoundedRect(frame, _CORNER, _CORNER)
        if self.opens and self.underMouse():
            painter.setBrush(colour(Tone.ACCENT, 0.1))
            painter.drawRoundedRect(frame, _CORNER, _CORNER)

    def _small(self, bold: bool = False) -> QFont:
        font = QFont(self.font())
        font.setPointSizeF(font.pointSizeF() * _SMALL)
        font.setBold(bold)
        return font


class Catalyst(QWidget):
    """The layers between a duct's inlet and its outlet. They take up the room that the cards leave."""

    def sizeHint(self) -> QSize:
        return QSize(0, _LAYERS * 2 * _PADDING)

    def paintEvent(self, event: QPaintEvent) -> None:
        pitch = self.height() / (_LAYERS + 1)
        height = min(0.7 * pitch, 4 * _PADDING)
        with QPainter(self) as painter:
            painter.setPen(colour(Tone.GOOD, 0.45))
            painter.setBrush(colour(Tone.GOOD, 0.08))
            for top in (round(pitch * (layer + 1) - height / 2) for layer in range(_LAYERS)):
                painter.drawRect(0, top, self.width() - 1, round(height))
                for x in range(_PADDING, self.width() - _GAP, _PADDING):
                    painter.drawLine(x, top, x, top + round(height))


class Rack(QScrollArea):
    """Cards in as many columns as fit. Any other widget takes a whole row. What is too much scrolls."""

    def __init__(self) -> None:
        super().__init__()
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._shelf = QWidget()
        self._parts: Sequence[QWidget] = ()
        self.setWidget(self._shelf)
        self._shelf.setAutoFillBackground(False)
        self.viewport().setAutoFillBackground(False)

    @property
    def cards(self) -> list[Card]:
        return [part for part in self._parts if isinstance(part, Card)]

    @property
    def column_width(self) -> int:
        return _COLUMN * self.fontMetrics().horizontalAdvance("0")

    def hold(self, parts: Sequence[QWidget]) -> None:
        for part in self._parts:
            part.hide()
            part.deleteLater()
        self._parts = parts
        for part in parts:
            part.setParent(self._shelf)
            part.show()
        self._arrange()

    def sizeHint(self) -> QSize:
        return QSize(self.column_width, self._shelf.height())

    def minimumSizeHint(self) -> QSize:
        least = min(self._shelf.height(), 2 * self.fontMetrics().height() + _PADDING)
        return QSize(self.column_width, least)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._arrange()

    def _arrange(self) -> None:
        slack = self.viewport().height() - self._place(0)
        self._shelf.resize(self.viewport().width(), self._place(max(slack, 0)))
        self.updateGeometry()

    def _place(self, slack: int) -> int:
        """Gives the height that the parts take."""
        width = self.viewport().width() - _GAP * self.verticalScrollBar().isVisible()
        wanted = max(len(self._parts) // _FEW_ROWS, 2)
        columns = max(min(self.width() // self.column_width, wanted), 1)
        pitch, column, top, bottom = (width + _GAP) / columns, 0, 0, 0
        for part in self._parts:
            span = min(1 + part.is_wide, columns) if isinstance(part, Card) else columns
            if column + span > columns:
                column, top = 0, bottom + _GAP
            left, right = round(column * pitch), round((column + span) * pitch) - _GAP
            part.setGeometry(
                left, top, right - left, part.sizeHint().height() + slack * isinstance(part, Catalyst)
            )
            column, bottom = column + span, max(bottom, top + part.height())
        return bottom


def caption(text: str, *, bold: bool = False, spaced: bool = False) -> QWidget:
    made = label(text, bold=bold, scale=1 if bold else _SMALL)
    made.setWordWrap(False)
    made.setContentsMargins(1, _GAP if spaced else 0, 0, 0)
    return made


def _broken(text: str, font: QFont, width: int) -> tuple[str, str]:
    """What fits on one line, and the rest."""
    layout = QTextLayout(text, font)
    option = QTextOption()
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    layout.setTextOption(option)
    layout.beginLayout()
    line = layout.createLine()
    line.setLineWidth(width)
    layout.endLayout()
    return text[: line.textLength()].rstrip(), text[line.textLength() :]


def _write(painter: QPainter, room: QRect, text: str, font: QFont, tone: Tone, is_name: bool = True) -> int:
    """Gives the width that was used. Names differ at both ends, so a long one loses its middle."""
    cut = Qt.TextElideMode.ElideMiddle if is_name else Qt.TextElideMode.ElideRight
    metrics = QFontMetrics(font)
    shown = metrics.elidedText(text, cut, room.width())
    painter.setFont(font)
    painter.setPen(colour(tone))
    painter.drawText(room, _LEFT, shown)
    return metrics.horizontalAdvance(shown)
