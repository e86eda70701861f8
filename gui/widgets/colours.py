"""Colours that colour-blind users can tell apart (after Okabe and Ito), for light and dark themes."""

from enum import Enum

from PySide6.QtGui import QColor, QGuiApplication

_SERIES = (
    ("#0072b2", "#56b4e9"),
    ("#d55e00", "#f08a3c"),
    ("#009e73", "#2fc79b"),
    ("#b5588c", "#e29ac4"),
    ("#c58500", "#f0e442"),
    ("#56b4e9", "#9fa8ff"),
    ("#6b4c2a", "#c9a57a"),
)


class Tone(Enum):
    """What a colour says. The values are for a light and a dark theme."""

    INK = ("#202124", "#e8eaed")
    MUTED = ("#6b7075", "#9aa0a6")
    ACCENT = _SERIES[0]
    GOOD = ("#007a59", "#2fc79b")
    WARNING = ("#b87400", "#f0b429")
    BAD = ("#c43e00", "#ff8a65")


Colour = Tone | int
"""A tone, or the number of a series."""


def is_dark() -> bool:
    return QGuiApplication.palette().window().color().lightness() < 128


def colour(which: Colour, opacity: float = 1.0) -> QColor:
    pair = which.value if isinstance(which, Tone) else _SERIES[which % len(_SERIES)]
    chosen = QColor(pair[is_dark()])
    chosen.setAlphaF(opacity)
    return chosen


def css(which: Colour, opacity: float = 1.0) -> str:
    """The colour as style sheets and rich text spell it."""
    return colour(which, opacity).name(QColor.NameFormat.HexArgb)
