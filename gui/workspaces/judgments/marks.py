"""How states and weights look, on every page."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QGuiApplication, QPainter, QPixmap

from engine.audit.ahp.weighting import State
from gui.widgets.cells import Cell
from gui.widgets.colours import Colour, Tone, colour

TONES = {
    State.EMPTY: Tone.WARNING,
    State.SINGLE: Tone.MUTED,
    State.TYPED: Tone.ACCENT,
    State.UNTOUCHED: Tone.MUTED,
    State.UNFINISHED: Tone.WARNING,
    State.INCONSISTENT: Tone.BAD,
    State.CONSISTENT: Tone.GOOD,
}


def percent(share: float | None, *, bold: bool = False) -> Cell:
    return Cell() if share is None else Cell(share, f"{share:.1%}", bold=bold)


def badge(which: Colour, sign: str = "") -> QPixmap:
    """A coloured disc. Its sign says the same to those who cannot tell the colours apart."""
    disc = QRect(0, 0, 16, 16)
    # Drawn at twice the size, so that it stays sharp on a scaled screen.
    picture = QPixmap(2 * disc.width(), 2 * disc.height())
    picture.setDevicePixelRatio(2)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour(which))
        painter.drawEllipse(disc)
        painter.setPen(QGuiApplication.palette().base().color())
        painter.drawText(disc, Qt.AlignmentFlag.AlignCenter, sign)
    return picture
