"""Applying a trained model to a new file, reading only those of its measurements that the user allows."""

from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray, TimeArray, latest
from engine.core.errors import InputError
from engine.core.progress import Progress, Update, portion, silent
from engine.data.pipeline import PreparedData, prepare_new
from engine.data.signals import Signals
from engine.evaluation.envelope import Stray
from engine.evaluation.intervals import tracking_half_widths
from engine.evaluation.recalibration import corrected, drift_features
from engine.evaluation.start_up import StartUpErrors, start_up_errors
from engine.importing.dataset import Dataset
from engine.models.lags import row_ages
from engine.models.simulation import LONGEST_HORIZON, forecast_run, free_run, last_measured
from engine.study.trained import TrainedModel
from engine.study.warm_up import warmed_up

if TYPE_CHECKING:
    import pandas as pd


class Reading(StrEnum):
    """Which measurements of the target a prediction may read, given a number of rows N."""

    WARMUP = "warmup"  # The first N.
    HORIZON = "horizon"  # Those at least N rows old.
    RECALIBRATION = "recalibration"  # Those before the current block of N rows.


@dataclass(frozen=True)
class Use:
    """`rows` counts rows of the file. The default is a free run, which reads no measurement."""

    reading: Reading = Reading.WARMUP
    rows: int = 0

    def __post_init__(self) -> None:
        fewest = 0 if self.reading is Reading.WARMUP else 1
        if self.rows < fewest:
            raise InputError(f"The number of rows must be {fewest} or more, not {self.rows}.")

    def readable(self, positions: IntArray) -> IntArray:
        """For each of these rows of the file, how many leading rows' measurements it may read."""
        match self.reading:
            case Reading.WARMUP:
                return np.minimum(positions, self.rows)
            case Reading.HORIZON:
                return np.maximum(positions - self.rows + 1, 0)
            case Reading.RECALIBRATION:
                return positions // self.rows * self.rows


class Status(StrEnum):
    OK = "ok"
    WARMUP = "warmup"
    OUTSIDE = "outside"
    MISSING_INPUT = "missing_input"


STATUSES = tuple(Status)
FREE_RUN = Use()


@dataclass(frozen=True, eq=False)
class Prediction:
    """One entry per row of the file. `low` to `high` is a 90% interval; `status` indexes `STATUSES`.

    `measured` is the file's target after cleaning, for comparison. `strays` are the inputs to blame for the
    rows outside the envelope.
    """

    time: TimeArray | None
    measured: FloatArray
    predicted: FloatArray
    low: FloatArray
    high: FloatArray
    status: IntArray
    strays: tuple[Stray, ...]

    def rows_that_are(self, status: Status) -> BoolArray:
        return np.equal(self.status, STATUSES.index(status))


def apply_model(
    model: TrainedModel, dataset: Dataset, use: Use = FREE_RUN, progress: Progress = silent
) -> Prediction:
    """The delivered fit's prediction. Where the model averages rows, each row gets that of its mean."""
    use = replace(use, rows=min(use.rows, len(dataset)))
    if use.rows and model.process:
        raise InputError(
            "Test points have no order, so a warm-up, a forecast and recalibration do not apply."
        )
    progress(Update("Preparing the file", 0.0))
    prepared = prepare_new(dataset, model.recipe)
    signals, timeline = prepared.signals(model.target, model.recipe.inputs), prepared.timeline
    if use.rows and not np.isfinite(prepared.raw(model.target)).any():
        raise InputError(
            f"The file has no measured '{model.target}', which a warm-up, a forecast or recalibration needs. "
            "Export that tag too, or let the model run free."
        )
    known = np.searchsorted(timeline.last_raw, use.readable(timeline.first_raw))
    distance = model.envelope.distance(signals.inputs)
    start_up = _start_up(model, signals, use, known)
    widths = model.half_widths(signals, distance)
    predicted, widths = _run(model, signals, use, known, widths, progress)
    widths = np.hypot(widths, start_up.usual)
    predicted = model.floored(predicted)
    low, high = predicted - widths, predicted + widths
    if model.process:
        low, high = model.process.interval(signals.inputs[:, model.delivered.inputs])
    predicted, low, high = (values[timeline.row_of] for values in (predicted, model.floored(low), high))
    status = _status(model, prepared, signals, distance, start_up.worst > model.half_width, use)
    measured = np.where(prepared.raw_excluded, np.nan, prepared.cleaned(model.target).values)
    outside = timeline.row_of[status == STATUSES.index(Status.OUTSIDE)]
    strays = model.envelope.most_to_blame(signals.inputs[outside[distance[outside] > 1]])
    return Prediction(dataset.time, measured, predicted, low, high, status, tuple(strays))


def _start_up(model: TrainedModel, signals: Signals, use: Use, known: IntArray) -> StartUpErrors:
    """What the unknown state at the start of each row's stretch may cost."""
    rows, ages = np.arange(len(signals)), row_ages(signals, model.delivered.inputs)
    newest = np.append(0, latest(np.isfinite(signals.target), -1) + 1)[known]
    read = np.maximum(newest - (rows - ages), 0)
    # Where measurements keep arriving, the latest errors set the interval.
    running_free = (read == 0) | ((use.reading is Reading.WARMUP) & (known == known[-1]))
    free_ages = np.where(running_free & (model.drift is not None), ages, -1)
    return start_up_errors(model.delivered, model.signals, free_ages, read)


def _run(
    model: TrainedModel, signals: Signals, use: Use, known: IntArray, widths: FloatArray, progress: Progress
) -> tuple[FloatArray, FloatArray]:
    """The prediction and its half-width on the prepared rows."""
    progress(Update("Running the model", 0.1))
    fit = model.delivered
    if use.reading is Reading.WARMUP:
        return warmed_up(model, signals, int(known[-1])), widths
    runs = [free_run(fit, signals)]
    if fit.order and np.max(np.arange(len(known)) - known) < LONGEST_HORIZON:
        runs.append(forecast_run(fit, signals, known, portion(progress, 0.1, 0.4)))
    if use.reading is Reading.HORIZON:
        held = last_measured(signals.target, known)
        runs.append(np.where(np.isnan(held), runs[0], held))
    features = drift_features(fit, model.signals, signals)
    predicted = corrected(runs, features, signals.target, known, model.half_width, portion(progress, 0.4, 1))
    return predicted, tracking_half_widths(predicted - signals.target, known, widths)


def _status(
    model: TrainedModel,
    prepared: PreparedData,
    signals: Signals,
    distance: FloatArray,
    unsettled: BoolArray,
    use: Use,
) -> IntArray:
    row_of = prepared.timeline.row_of
    ages = row_ages(signals, model.delivered.inputs)[row_of]
    read = [model.recipe.inputs[column] for column in model.delivered.inputs]
    warmup_rows = use.rows if use.reading is Reading.WARMUP else 0
    rules = [
        (ages < 0, Status.MISSING_INPUT),
        (np.arange(len(row_of)) < warmup_rows, Status.WARMUP),
        (((distance > 1) | prepared.excluded)[row_of] | prepared.bridged(read), Status.OUTSIDE),
        ((ages < model.delivered.memory) | unsettled[row_of], Status.WARMUP),
    ]
    codes = [STATUSES.index(status) for _, status in rules]
    return np.select([marked for marked, _ in rules], codes, STATUSES.index(Status.OK))


def prediction_table(prediction: Prediction) -> "pd.DataFrame":
    """A row for each row of the file that was predicted, and its time where there is a clock."""
    import pandas as pd

    table = pd.DataFrame({"predicted": prediction.predicted, "low": prediction.low, "high": prediction.high})
    table["status"] = np.array([status.value for status in STATUSES])[prediction.status]
    if prediction.time is not None:
        table.insert(0, "time", prediction.time)
    return table


def write_prediction(prediction: Prediction, path: Path) -> None:
    from engine.importing.clean_csv import write_columns

    table = prediction_table(prediction)
    write_columns(list(table.columns), [table[name].to_numpy() for name in table.columns], path)
