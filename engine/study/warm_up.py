"""A free run after a warm-up, whose measurements tell the plant's state and also its present level."""

from dataclasses import replace

import numpy as np

from engine.core.arrays import FloatArray
from engine.data.signals import Signals
from engine.evaluation.start_up import start_up_errors
from engine.models.lags import row_ages
from engine.models.level import level_ahead, shared_level
from engine.models.simulation import free_run
from engine.study.trained import TrainedModel


def warmed_up(model: TrainedModel, signals: Signals, rows: int) -> FloatArray:
    """The run that reads the first so many measurements.

    The level gets a Kalman filter's update, which lasts where it walks and dies away where it reverts.
    """
    fit, first = model.delivered, signals.between(0, rows)
    if model.level_moments is None or not rows:
        return free_run(fit, signals, rows)
    errors, history = first.target - free_run(fit, first), level_ahead(model.held_out_residuals)
    read = np.flatnonzero(np.isfinite(errors))[-len(history.blocks[0]) :]
    if not len(read):
        return free_run(fit, signals, rows)
    ahead = model.ahead(signals)
    variance, shared = shared_level(model.level_moments, ahead[read[-1]], np.abs(ahead - ahead[read[-1]]))
    unknown_start = start_up_errors(fit, model.signals, row_ages(first, fit.inputs)[read], 0 * read).usual
    # The rows share one operation, and so the model's own error there. They count as a single reading.
    noise = history.deviations.var() + unknown_start.mean() ** 2
    level = np.clip(shared / (variance + noise + 1e-300), 0, 1) * errors[read].mean()
    run = free_run(fit, replace(signals, target=signals.target - level), rows) + level
    # No row of the warm-up may read a later one.
    return np.append(free_run(fit, first, rows), run[rows:])
