"""A time axis that tells the month and the year at every zoom."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QFontMetrics, QGuiApplication

from engine.plant.timeline import datetime_of

_DAY_S = 86_400
_MONTH_S = 30 * _DAY_S
_STEPS_S = (
    *(1, 2, 5, 10, 15, 30),
    *(60 * minutes for minutes in (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720)),
    *(_DAY_S * days for days in (1, 2, 4, 7, 14)),
    *(_MONTH_S * months for months in (1, 2, 3, 6, 12, 24, 60, 120, 600, 6000)),
)
_TIME_WIDTH = 0.65  # Of a date's label: the room that a time of day needs.
_MONDAY_S = 4 * _DAY_S  # The first of 1970, from which weeks are counted.
_CALENDAR_S = (-6e10, 2.5e11)  # Within the years 1 to 9999.
# Not the system's names, since the rest of the window is in English.
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


class TimeAxis(pg.AxisItem):
    """Labels have two lines. The second gives the date or year, at the first tick and where it changes."""

    def __init__(self) -> None:
        super().__init__("bottom")
        metrics = QFontMetrics(QGuiApplication.font())
        self._label_width = metrics.horizontalAdvance("30 Nov 2000") + 6
        self.setStyle(autoExpandTextSpace=False, tickTextHeight=2 * metrics.lineSpacing())

    def tickValues(self, low: float, high: float, pixels: float) -> list[tuple[float, list[float]]]:
        if not (_CALENDAR_S[0] < low < high < _CALENDAR_S[1] and pixels > 0):
            return []
        room_s = (high - low) * self._label_width / pixels
        fitting = (step for step in _STEPS_S if step >= room_s * (_TIME_WIDTH if step < _DAY_S / 2 else 1))
        step_s = next(fitting, _STEPS_S[-1])
        # A label that reaches past an end would not be drawn, and the first one carries the date.
        ticks = _round_times(low + room_s / 2, high - room_s / 2, step_s)
        return [(step_s, ticks or [(low + high) / 2])]

    def tickStrings(self, values: Sequence[float], scale: float, step_s: float) -> list[str]:
        labels, told = [], ""
        lines = [_label(datetime_of(value), step_s) for value in values]
        if step_s < _DAY_S / 2 and lines[1:] and lines[0][1] != lines[1][1]:
            told = lines[0][1]  # Two dates side by side would overlap.
        for first, second in lines:
            labels.append(f"{first}\n{'' if second == told else second}")
            told = second
        return labels


def _round_times(low: float, high: float, step_s: int) -> list[float]:
    unit: Literal["s", "M"] = "s" if step_s < _MONTH_S else "M"
    step, origin = (step_s, _MONDAY_S) if unit == "s" else (step_s // _MONTH_S, 0)
    first, last = np.array([low, high]).astype("datetime64[s]").astype(f"datetime64[{unit}]").astype(np.int64)
    counts = np.arange(first - (first - origin) % step, last + 1, step)
    seconds = counts.astype(f"datetime64[{unit}]").astype("datetime64[s]").astype(np.int64)
    return [float(second) for second in seconds if low <= second <= high]


def _label(moment: datetime, step_s: float) -> tuple[str, str]:
    month, year = _MONTHS[moment.month - 1], str(moment.year)
    if step_s >= _MONTH_S:
        return month, year
    if step_s >= _DAY_S:
        return f"{moment.day} {month}", year
    return f"{moment:%H:%M}" if step_s >= 60 else f"{moment:%H:%M:%S}", f"{moment.day} {month} {year}"
