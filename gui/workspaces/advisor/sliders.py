"""A what-if slider for each control."""

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QGridLayout, QLabel, QScrollArea, QSlider, QWidget

from engine.advisor.optimisation.what_if import WhatIf
from engine.core.arrays import FloatArray
from engine.core.text import figure
from engine.plant.wording import amount
from gui.widgets.controls import label, plain_tip

_NAME_WIDTH = 170
_VALUE_WIDTH = 150
_SLIDER_WIDTH = 70  # The least that can be dragged with any precision.


class Sliders(QScrollArea):
    """`moved` carries the place of the control."""

    moved = Signal(int)

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.sliders: list[QSlider] = []
        self._readings: list[QLabel] = []
        self._settings: FloatArray = np.empty(0)
        self._what_if: WhatIf | None = None

    @property
    def settings(self) -> FloatArray:
        """NaN for a control that stands where it is."""
        return self._settings.copy()

    @property
    def movable(self) -> list[int]:
        return [place for place, slider in enumerate(self.sliders) if slider.isEnabled()]

    def offer(self, what_if: WhatIf | None) -> None:
        self._what_if, self.sliders, self._readings = what_if, [], []
        panel = QWidget()
        grid = QGridLayout(panel)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.setWidget(panel)
        panel.setAutoFillBackground(False)
        self.viewport().setAutoFillBackground(False)
        if what_if is None:
            return
        for place, tag in enumerate(what_if.faceplates.tags):
            reason = what_if.why_fixed(place)
            slider = QSlider(Qt.Orientation.Horizontal)
            slider.setMaximum(len(what_if.stops[place]) - 1)
            slider.setPageStep(5)
            slider.setMinimumWidth(_SLIDER_WIDTH)
            slider.setEnabled(not reason)
            slider.setAccessibleName(tag.label)
            slider.setToolTip(plain_tip("Try another setting. Nothing is sent to the plant."))
            slider.valueChanged.connect(lambda stop, place=place: self._slid(place, stop))
            name, reading = label(tag.title), label()
            name.setToolTip(plain_tip(tag.label))
            name.setWordWrap(False)
            name.setMaximumWidth(_NAME_WIDTH)
            reading.setFixedWidth(_VALUE_WIDTH)
            for column, widget in enumerate((name, slider, reading)):
                grid.addWidget(widget, place, column)
                # The table of effects says why a control cannot be tried.
                widget.setHidden(bool(reason))
            self.sliders.append(slider)
            self._readings.append(reading)
        self.setMinimumWidth(grid.minimumSize().width() + self.verticalScrollBar().sizeHint().width())
        self.display(what_if.surface.unmoved)

    def display(self, settings: FloatArray) -> None:
        """Set the sliders without reporting it."""
        if (what_if := self._what_if) is None:
            return
        self._settings, surface = settings.copy(), what_if.surface
        for place, (setting, now) in enumerate(
            zip(what_if.faceplates.settings, surface.present, strict=True)
        ):
            value = now if np.isnan(settings[place]) else settings[place]
            with QSignalBlocker(self.sliders[place]):
                self.sliders[place].setValue(int(np.argmin(np.abs(what_if.stops[place] - value))))
            beside = "" if value == now else f" (now {figure(setting.value(now), 3)})"
            self._readings[place].setText(amount(setting.value(value), setting.tag) + beside)

    def scroll_to_moves(self) -> None:
        for place in np.flatnonzero(np.isfinite(self._settings))[::-1].tolist():
            self.ensureWidgetVisible(self.sliders[place], 0, 0)

    def _slid(self, place: int, stop: int) -> None:
        if what_if := self._what_if:
            settings, value = self.settings, what_if.stops[place][stop]
            settings[place] = np.nan if value == what_if.surface.present[place] else value
            self.display(settings)
            self.moved.emit(place)
