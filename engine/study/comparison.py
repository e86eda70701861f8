"""The models of one tag and the baselines, scored on the same test rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.data.signals import Signals
from engine.evaluation.metrics import Errors, errors_of
from engine.models.model import AnyModel
from engine.models.simulation import LONGEST_HORIZON, forecast_run, free_run, known_at_horizon, last_measured
from engine.study.trained import TrainedModel

_LEAD_IN_ROWS = 4 * LONGEST_HORIZON  # Enough for a run to forget where it began.
_FEWEST_UNSEEN = 30  # Rows. Fewer decide nothing, and would spoil the comparison of the rest.


@dataclass(frozen=True, eq=False)
class Standing:
    """One line of the comparison; a baseline has no `model`.

    A model made from earlier data runs on the newest one's test rows, of which all are then scored on those
    that it has not seen. One that cannot is not `comparable`: its errors are of its own test rows.
    The last two are of the held-out free run: on all five folds before the test period, on which `best`
    chooses, and on the last of them alone.
    """

    name: str
    errors: Errors
    model: TrainedModel | None = None
    comparable: bool = True
    folds_mae: float = np.nan
    validation_mae: float = np.nan


def compare(models: Sequence[TrainedModel], horizon: int | None = None) -> list[Standing]:
    """The models in their order, and then the baselines, on the newest model's data.

    With a `horizon`, every row is predicted from the measurements that are at least that many rows old.
    """
    newest = models[-1]
    alike = [model.data_fingerprint == newest.data_fingerprint for model in models]
    later = [
        None if same else _later_run(model, newest, horizon)
        for model, same in zip(models, alike, strict=True)
    ]
    runs = [
        _test_run(model, horizon) if run is None else run for model, run in zip(models, later, strict=True)
    ]
    shared = [same or run is not None for same, run in zip(alike, later, strict=True)]
    found = newest.assessment
    measured = found.measured[found.test]
    baselines = {"Straight-line fit": found.ridge[found.test], "Mean": np.full(len(measured), found.mean)}
    if horizon:
        known = known_at_horizon(len(found.measured), horizon)
        baselines["Last measured value"] = last_measured(found.measured, known)[found.test]
    measured = _where_all_are_known(measured, [*compress(runs, shared), *baselines.values()])
    held_out = [model.fit.search.held_out for model in compress(models, alike)]
    validated = _where_all_are_known(found.measured[: found.periods.test_start], held_out)
    standings = []
    for model, run, same, comparable in zip(models, runs, alike, shared, strict=True):
        reference = measured if comparable else model.assessment.measured[model.assessment.test]
        seen = validated if same else model.signals.target[: model.periods.test_start]
        standings.append(
            Standing(model.name, errors_of(reference, run), model, comparable, *_held_out(model, seen))
        )
    return [*standings, *(Standing(name, errors_of(measured, run)) for name, run in baselines.items())]


def contest(earlier: TrainedModel, newer: TrainedModel) -> tuple[Errors, Errors] | None:
    """Both models' errors on the newer one's test rows that the earlier has not seen; None without any."""
    if (
        earlier.data_fingerprint == newer.data_fingerprint
        or (run := _later_run(earlier, newer, None)) is None
    ):
        return None
    own = _test_run(newer, None)
    measured = _where_all_are_known(newer.assessment.measured[newer.assessment.test], [run, own])
    return errors_of(measured, run), errors_of(measured, own)


def dates_of(model: TrainedModel) -> str:
    """The first and the last day, or prepared row, that it has learnt from."""
    rows, time = np.flatnonzero(np.isfinite(model.signals.target))[[0, -1]], model.signals.time
    if time is None:
        return f"row {rows[0] + 1:,} to row {rows[1] + 1:,}"
    return " to ".join(np.datetime_as_string(time[rows], "D"))


def _later_run(earlier: TrainedModel, newer: TrainedModel, horizon: int | None) -> FloatArray | None:
    """The earlier model as it is in use, on the newer one's test rows; NaN on those that it has seen."""
    names, start = newer.recipe.inputs, newer.periods.test_start
    if not set(earlier.recipe.inputs) <= set(names) or earlier.step_s != newer.step_s:
        return None
    inputs = newer.signals.inputs[:, [names.index(name) for name in earlier.recipe.inputs]]
    signals = replace(newer.signals, input_tags=earlier.input_tags, inputs=inputs)
    unseen = _unseen(earlier, signals)[start:] & np.isfinite(signals.target[start:])
    if unseen.sum() < _FEWEST_UNSEEN or earlier.target_tag.unit != newer.target_tag.unit:
        return None
    run = np.where(unseen, _run_from(earlier.delivered, signals, start, horizon), np.nan)
    return run if np.isfinite(run).sum() >= _FEWEST_UNSEEN else None


def _unseen(model: TrainedModel, signals: Signals) -> BoolArray:
    """Without a clock, only rows that were appended to the model's own are known to be new."""
    own, until = model.signals, model.correction.until if model.correction else -np.inf
    if own.time is not None and signals.time is not None:
        recalibrated = signals.time.astype("datetime64[ms]").astype(np.int64) / 1000 <= until
        return ~np.isin(signals.time, own.time) & ~recalibrated
    rows = np.arange(len(signals))
    appended = len(own) < len(signals) and np.mean(own.inputs == signals.inputs[: len(own)]) > 0.5
    return np.asarray(appended & (rows >= len(own)) & (rows > until))


def _held_out(model: TrainedModel, measured: FloatArray) -> tuple[float, float]:
    run, start = model.fit.search.held_out, model.periods.validation_start
    shared = measured if np.isfinite(measured[:start]).any() else model.signals.target[: len(run)]
    folds = errors_of(shared, run).mae if np.isfinite(run[:start]).any() else np.nan
    return folds, errors_of(measured[start:], run[start:]).mae


def _where_all_are_known(measured: FloatArray, runs: Sequence[FloatArray]) -> FloatArray:
    return np.where(np.isfinite(runs).all(axis=0), measured, np.nan)


def _test_run(model: TrainedModel, horizon: int | None) -> FloatArray:
    if not horizon or model.assessed.order == 0:
        return model.assessment.predicted[model.assessment.test]
    shift = float(np.nanmean(model.assessment.shift))  # Steps ahead are taken at the free run's level.
    unshifted = replace(model.signals, target=model.signals.target - shift)
    return _run_from(model.assessed, unshifted, model.periods.test_start, horizon) + shift


def _run_from(fit: AnyModel, signals: Signals, first: int, horizon: int | None) -> FloatArray:
    start = max(0, first - fit.memory - _LEAD_IN_ROWS)
    signals = signals.between(start, len(signals))
    if not horizon or fit.order == 0:
        return free_run(fit, signals)[first - start :]
    return forecast_run(fit, signals, known_at_horizon(len(signals), horizon))[first - start :]
