"""Typing a period, and placing positions on a plot."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PySide6.QtWidgets import QLineEdit

from engine.advisor.settings import AdvisorSettings, Period
from engine.core.arrays import FloatArray
from engine.plant.tag import Tag
from engine.plant.timeline import parse_position, position_text
from gui.advising.page import edit_settings
from gui.widgets.form import Form
from gui.widgets.plot import Plot
from gui.workspace import Workspace


class TimePlot(Plot):
    """A trend against positions. Rows count from 1 on the screen, and from 0 in the engine."""

    def begin(self, target: Tag, time_axis: bool) -> None:
        self.start("" if time_axis else "Row", target.heading, time=time_axis)
        self.follow(target.name)
        self._shift = 0.0 if time_axis else 1.0

    def places(self, positions: FloatArray | tuple[float, ...]) -> FloatArray:
        return np.asarray(positions, np.float64) + self._shift

    def position(self, place: float) -> float:
        return float(round(place - self._shift))


class PeriodFields:
    """Two lines for the ends of the period in one field of the settings. An empty end is open."""

    def __init__(
        self, tab: Workspace, form: Form, field: str, tooltip: str, shown: Callable[[], Period | None]
    ) -> None:
        self._tab, self._field, self._shown, self._time_axis = tab, field, shown, True
        tooltip += " Type a time like 2024-03-14 08:00, or a row number where there is no clock."
        self.start = form.add(QLineEdit(placeholderText="the first row"), "From", tooltip)
        self.end = form.add(QLineEdit(placeholderText="the last row"), "To", tooltip)
        for line in (self.start, self.end):
            line.editingFinished.connect(lambda line=line: self._typed(line))

    def display(self, time_axis: bool) -> None:
        period, self._time_axis = self._shown() or Period(-math.inf, math.inf), time_axis
        for line, position in ((self.start, period.start), (self.end, period.end)):
            if not line.isModified():
                line.setText(position_text(position, time_axis) if math.isfinite(position) else "")

    def _typed(self, line: QLineEdit) -> None:
        if not line.isModified():
            return
        line.setModified(False)
        text, is_end = line.text().strip(), line is self.end
        old = self._shown() or Period(-math.inf, math.inf)

        def change(settings: AdvisorSettings) -> AdvisorSettings:
            open_end = math.inf if is_end else -math.inf
            position = parse_position(text, self._time_axis, end=is_end) if text else open_end
            new = replace(old, end=position) if is_end else replace(old, start=position)
            return settings.with_period(self._field, new)

        edit_settings(self._tab, "Change period", change)
