"""Predicted against measured on the test period, beside the baselines."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.core.arrays import BoolArray, FloatArray, TimeArray
from engine.core.text import with_unit
from engine.evaluation.metrics import Errors
from engine.plant.tag import Tag
from engine.study.trained import TrainedModel
from gui.widgets.cells import Cell
from gui.widgets.colours import Tone
from gui.widgets.controls import split
from gui.widgets.plot import Plot, positions
from gui.widgets.table import Table

OUTSIDE = "Extrapolation"
OVERLAY_COLOURS = (2, 3, 4, 5, 6)  # The first two mean the viewed model and its extrapolation.
_PREDICTED = "Predicted"
# A step of the clock this many times the usual one is a pause, not jitter or a few lost rows.
_PAUSE_STEPS = 10
_MEASURED_OPACITY = 0.55  # A noisy measurement fills its range, and the prediction must still be seen in it.


class AssessmentView(QWidget):
    """The trend, the parity plot and, unless the tab has its own table, the errors."""

    def __init__(self, *, with_errors: bool = True) -> None:
        super().__init__()
        self.trend = Plot("A trained model is drawn here, against readings that it has not seen.")
        self.parity = Plot("Predicted against measured is drawn here.")
        self.errors = Table(placeholder="Its errors are listed here, beside those of two baselines.")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(split((self.trend, 7), (self.parity, 3)), 1)
        layout.addWidget(self.errors)
        self.errors.setVisible(with_errors)
        self.errors.setFixedHeight(4 * self.errors.verticalHeader().defaultSectionSize() + 8)

    def show_model(self, model: TrainedModel | None, others: Sequence[TrainedModel] = ()) -> None:
        """`others` are overlaid on the trend, each on its own test period."""
        if model is None:
            self.trend.start()
            self.parity.start()
            self.errors.fill([], [])
            return
        found, test, tag = model.assessment, model.assessment.test, model.target_tag
        measured, predicted, widths = found.measured[test], found.predicted[test], found.half_widths[test]
        x = start_test_trend(self.trend, model, tag.heading, "Test period")
        interval, name = (predicted - widths, predicted + widths), model.name if others else _PREDICTED
        draw_prediction(self.trend, x, measured, predicted, interval, found.outside[test], name)
        for number, other in enumerate(others):
            places = _places(other.signals.time, _test_rows(other))
            line = with_gaps(places, other.assessment.predicted[other.assessment.test])
            self.trend.line(line[0], line[1], other.name, OVERLAY_COLOURS[number % len(OVERLAY_COLOURS)])
        _draw_parity(self.parity, tag, measured, predicted, found.outside[test])
        rows = {model.name: found.errors, "Straight-line fit": found.ridge_errors, "Mean": found.mean_errors}
        self.errors.fill(
            ["Free run on the test period", *error_headers(tag.unit)],
            [[name, *error_cells(errors, found.errors.rmse)] for name, errors in rows.items()],
        )


def error_headers(unit: str) -> list[str]:
    return [with_unit("RMSE", unit), "MAE", "Bias", "R²"]


def error_cells(errors: Errors, scale: float, tone: Tone | None = None) -> list[Cell]:
    """`scale` is the table's smallest RMSE, which sets the decimals of all its rows."""
    return [
        aligned(errors.rmse, scale, "Root mean square error: large misses count for more.", tone),
        aligned(errors.mae, scale, "Mean absolute error: the size of the usual miss.", tone),
        aligned(errors.bias, scale, "The mean error. Above zero, the prediction is too high.", tone),
        aligned(errors.r2, 0.5, "1 is perfect. Below 0 is worse than the test period's own mean.", tone),
    ]


def aligned(value: float, scale: float, tooltip: str, tone: Tone | None = None) -> Cell:
    """A number with the decimals that show `scale` to three figures."""
    decimals = int(np.clip(2 - np.floor(np.log10(scale)), 0, 8)) if scale > 0 else 3
    return Cell(value, f"{value:z,.{decimals}f}".replace("nan", ""), tooltip, tone)


def start_trend(plot: Plot, time: TimeArray | None, rows: range, y: str, title: str) -> FloatArray:
    """Start a plot over time, or over row numbers where there is no clock, and give these rows' places."""
    plot.start("Row" if time is None else "", y, title=title, time=time is not None)
    return _places(time, rows)


def _test_rows(model: TrainedModel) -> range:
    return range(model.periods.test_start, len(model.signals))


def _places(time: TimeArray | None, rows: range) -> FloatArray:
    if time is None:
        return np.arange(rows.start + 1, rows.stop + 1, dtype=np.float64)
    # Where the clock is set back, the line waits for it.
    return np.maximum.accumulate(positions(time[rows.start : rows.stop]))


def start_test_trend(plot: Plot, model: TrainedModel, y: str, title: str) -> FloatArray:
    title = f"{title} (simulated)" if model.simulated else title
    return start_model_trend(plot, model, _test_rows(model), y, title)


def start_model_trend(plot: Plot, model: TrainedModel, rows: range, y: str, title: str) -> FloatArray:
    """Over these of the rows that the model was made from."""
    x = start_trend(plot, model.signals.time, rows, y, title)
    plot.follow(model.target, step=model.recipe.raw_rows_each)
    return x


def draw_prediction(
    plot: Plot,
    x: FloatArray,
    measured: FloatArray,
    predicted: FloatArray,
    interval: tuple[FloatArray, FloatArray],
    outside: BoolArray,
    name: str = _PREDICTED,
) -> None:
    """The measurement lies over everything else, and lets the predictions show through."""
    places, measured, predicted, low, high = with_gaps(x, measured, predicted, *interval)
    if np.isfinite(measured).any():
        line = plot.line(places, measured, "Measured", Tone.INK)
        line.setZValue(1)
        line.setOpacity(_MEASURED_OPACITY)
    plot.line(places, predicted, name, 0)
    plot.band(places, low, high, "90% interval", 0)
    if outside.any():
        plot.strip(x, outside, OUTSIDE, 1)


def with_gaps(x: FloatArray, *series: FloatArray) -> list[FloatArray]:
    """The series with a missing row in each pause of the clock, so that no line is drawn across it."""
    steps = np.diff(x)
    usual = np.median(steps[steps > 0]) if steps.any() else np.inf
    pauses = np.flatnonzero(steps > _PAUSE_STEPS * usual) + 1
    return [np.insert(x, pauses, x[pauses]), *(np.insert(values, pauses, np.nan) for values in series)]


def _draw_parity(
    plot: Plot, tag: Tag, measured: FloatArray, predicted: FloatArray, outside: BoolArray
) -> None:
    plot.start(with_unit("Measured", tag.unit), with_unit("Predicted", tag.unit), title="Parity")
    plot.points(measured[outside], predicted[outside], which=1, size=4, symbol="d")
    plot.points(measured[~outside], predicted[~outside], which=0, size=4)
    ends = [np.nanmin(measured), np.nanmax(measured)]
    plot.line(ends, ends, "Perfect", Tone.INK, dashed=True)
