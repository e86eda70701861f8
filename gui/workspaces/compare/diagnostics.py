"""The pages that examine one model: its residuals, what it has learnt, and the acceptance check."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QSplitter

from engine.core.arrays import FloatArray
from engine.core.errors import InputError
from engine.core.text import figure, with_unit
from engine.evaluation.acceptance import BLOCKS_PER_LEVEL, LEVELS
from engine.evaluation.influence import Influence
from engine.evaluation.metrics import autocorrelation
from engine.models.simulation import LONGEST_HORIZON
from engine.study.trained import TrainedModel
from engine.study.verdict import acceptance
from gui.widgets.assessment import start_test_trend, with_gaps
from gui.widgets.cells import Cell
from gui.widgets.colours import Tone, colour
from gui.widgets.controls import column, label
from gui.widgets.plot import Plot
from gui.widgets.table import Table

_BAR_SIZE = (56, 10)  # In pixels, for the most important input.
_NAME_WIDTH = 230  # In pixels, so that a long description leaves room for the bars.
_IMPORTANCE = "This input's share of the model's movement. Inputs that move together share theirs."
_RESULTS = {
    True: Cell("Passes", tone=Tone.GOOD),
    False: Cell("Fails", tone=Tone.BAD),
    None: Cell("Unit unknown", tone=Tone.WARNING),
}
_SECONDS = {"h": 3600, "min": 60, "s": 1}


class ResidualsPage(QSplitter):
    def __init__(self) -> None:
        super().__init__(childrenCollapsible=False)
        self.over_time, self.against_load, self.autocorrelation = Plot(), Plot(), Plot()
        for plot in (self.over_time, self.against_load, self.autocorrelation):
            self.addWidget(plot)
        self.setSizes([4000, 3000, 3000])

    def show_model(self, model: TrainedModel, load: int) -> None:
        test, tag = model.assessment.test, model.input_tags[load]
        residuals = model.assessment.residuals[test]
        name = with_unit("Measured − predicted", model.target_tag.unit)

        x = start_test_trend(self.over_time, model, name, "Over time")
        x, line = with_gaps(x, residuals)
        self.over_time.line(x, line)
        self.over_time.level(0)

        self.against_load.start(tag.heading, name, title=f"Against {tag.title}")
        self.against_load.points(model.signals.inputs[test, load], residuals, size=4)
        self.against_load.level(0)

        correlations = autocorrelation(residuals, min(LONGEST_HORIZON, len(residuals) // 4))
        apart, unit = _elapsed(np.arange(len(correlations), dtype=float), model.step_s)
        self.autocorrelation.start(f"Time apart ({unit})", "Autocorrelation", title="How long an error lasts")
        self.autocorrelation.line(apart, correlations, width=2)
        self.autocorrelation.level(0)


class LearntPage(QSplitter):
    def __init__(self) -> None:
        super().__init__(childrenCollapsible=False)
        self.inputs, self.response, self.step = Table(whole_rows=True), Plot(), Plot()
        self.inputs.placeholder = "Working out how the model answers each input…"
        self.inputs.horizontalHeader().setStretchLastSection(True)
        for pane in (self.inputs, self.response, self.step):
            self.addWidget(pane)
        self.setSizes([3800, 3100, 3100])
        self._shown: tuple[TrainedModel, Sequence[Influence]] | None = None
        self._input = ""
        self.inputs.picked.connect(self._draw)

    def show_influences(self, model: TrainedModel, influences: Sequence[Influence]) -> None:
        self._shown = model, influences
        names = [influence.tag.name for influence in influences]
        row = names.index(self._input) if self._input in names else 0
        with QSignalBlocker(self.inputs):
            self.inputs.fill(
                ["Input", "Importance", ""], [_influence_cells(each, influences[0]) for each in influences]
            )
            self.inputs.setColumnWidth(0, min(self.inputs.columnWidth(0), _NAME_WIDTH))
            self.inputs.setColumnWidth(2, _BAR_SIZE[0] + 8)
            self.inputs.selectRow(row)
        self._draw(row)

    def _draw(self, row: int) -> None:
        if self._shown is None or row >= len(self._shown[1]):
            return
        model, influence = self._shown[0], self._shown[1][row]
        tag, target, curve, step = influence.tag, model.target_tag, influence.response, influence.step
        self._input = tag.name
        self.response.start(tag.heading, target.heading, title="Steady response")
        self.response.line(curve.values, curve.output, width=2)
        if len(model.delivered.members) > 1:
            self.response.band(curve.values, curve.low, curve.high, "Range of the fits")
        times, unit = _elapsed(step.rows, model.step_s)
        title = f"After a step of +{figure(step.size)} {tag.unit}"
        self.step.start(f"Time since the step ({unit})", with_unit("Change", target.unit), title=title)
        self.step.line(times, step.change, width=2)
        self.step.level(0)


def _influence_cells(influence: Influence, strongest: Influence) -> list[Cell]:
    width, height = _BAR_SIZE
    bar = QPixmap(max(round(width * influence.share / (strongest.share or 1)), 1), height)
    bar.fill(colour(5))
    return [
        Cell(influence.tag.title, tooltip=influence.tag.label),
        Cell(influence.share, f"{influence.share:.0%}", tooltip=_IMPORTANCE),
        Cell(picture=bar),
    ]


class AcceptancePage(QSplitter):
    def __init__(self) -> None:
        super().__init__(childrenCollapsible=False)
        self.summary, self.criteria, self.blocks = label(), Table(), Plot()
        self.summary.setMargin(6)
        self.criteria.placeholder = "The check could not be made."
        self.criteria.horizontalHeader().setStretchLastSection(True)
        self.addWidget(column(self.summary, self.criteria))
        self.addWidget(self.blocks)
        self.setSizes([5500, 4500])

    def show_model(self, model: TrainedModel, load: int) -> None:
        try:
            check = acceptance(model, load)
        except InputError as error:
            self.summary.setText(str(error))
            self.criteria.fill([], [])
            self.blocks.explain("There are no block means to draw.")
            return
        across = model.input_tags[load].title
        advice = (
            "" if check.in_ppm else " Set its unit to ppm or mg/Nm³ in the Data tab for the exact limits."
        )
        self.summary.setText(
            f"{check.verdict} It compares {len(check.model)} block means of {model.target_tag.title} in the "
            f"test period, across low, middle and high {across}, in the manner of US EPA PS-16. It is a "
            f"check, not a certification.{advice}"
        )
        rows = [
            [Cell(one.name), Cell(one.value), Cell(one.requirement), _RESULTS[one.passed]]
            for one in check.criteria
        ]
        self.criteria.fill(["Criterion", "Value", "Required", "Result"], rows)
        unit = "ppm" if check.in_ppm else model.target_tag.unit
        self.blocks.start(with_unit("Measured", unit), with_unit("Predicted", unit), title=across)
        for number, (level, symbol) in enumerate(zip(LEVELS, ("t", "o", "t1"), strict=True)):
            blocks = slice(number * BLOCKS_PER_LEVEL, (number + 1) * BLOCKS_PER_LEVEL)
            self.blocks.points(
                check.reference[blocks], check.model[blocks], level, number, size=9, symbol=symbol
            )
        ends = np.sort(check.reference)[[0, -1]]
        self.blocks.line(ends, ends, "Perfect", Tone.INK, dashed=True)


def _elapsed(rows: FloatArray, step_s: float | None) -> tuple[FloatArray, str]:
    """Ascending numbers of rows as times, and their unit."""
    if step_s is None:
        return rows, "rows"
    unit = next((unit for unit, size in _SECONDS.items() if rows[-1] * step_s >= 3 * size), "s")
    return rows * step_s / _SECONDS[unit], unit
