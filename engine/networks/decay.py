"""Choosing the weight decay on blocked validation."""

from functools import cache

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.progress import Progress, Update
from engine.models.ridge import FOLDS
from engine.networks.derivatives import Pass
from engine.networks.layers import Layers
from engine.networks.record import without_fold
from engine.networks.samples import Samples
from engine.networks.trainer import Budget, OnStep, Purpose, Trainer, reporting

_DECAYS = (1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5)
_FIRST_DECAY = 1e-3
_ROWS_OF_BELIEF = 2
_NODES = 6
_BUDGET = Budget(6_000, 12, 25)


def choose_decay(trainer: Trainer, progress: Progress) -> float:
    """Walk from a likely decay towards the one whose networks best predict each fold from the others.

    On short records the folds disagree widely and the lowest error is mostly luck, so a move needs a gain
    of more than its standard error.
    """

    @cache
    def errors(place: int) -> FloatArray:
        update = Update("Choosing the weight decay", min(errors.cache_info().currsize / 5, 1.0))
        # Of two that validate alike, the stronger is the safer.
        return _log_errors(trainer, _DECAYS[place], reporting(progress, update)) + 0.005 * place

    def assured_gain(place: int) -> float:
        gains = errors(best) - errors(place)
        return float(gains.mean() - gains.std(ddof=1) / np.sqrt(FOLDS))

    # The decay stands for what is believed before the data, so it counts for less beside more rows.
    first = min(_FIRST_DECAY, _ROWS_OF_BELIEF / trainer.samples.rows)
    best = int(np.abs(np.log(np.divide(_DECAYS, first))).argmin())
    # Weights of order one call for a decay of at least (error / linear model's error) / rows. The trial
    # networks are small and stop early, so they would not show the harm that less does to the final ones.
    weakest = min(np.exp(errors(best).mean()) / trainer.samples.rows, _DECAYS[best])
    places = [place for place, decay in enumerate(_DECAYS) if decay >= weakest]
    for stride in (2, 2, 1):
        nearby = (place for place in (best, best - stride, best + stride) if place in places)
        best = max(nearby, key=assured_gain)
    return _DECAYS[best]


def _log_errors(trainer: Trainer, weight_decay: float, on_step: OnStep) -> FloatArray:
    """For each fold, the logarithm of a small network's squared error over the linear model's."""
    nodes, errors = min(_NODES, trainer.settings.max_nodes), np.empty(FOLDS)
    for fold in range(FOLDS):
        random, unseen = trainer.random(Purpose.DECAY, fold), trainer.fold(fold)
        lesson = trainer.lesson(without_fold(fold), weight_decay, _BUDGET, nodes, random)
        trained, _ = lesson.train(lesson.start(nodes, random), _BUDGET, on_step)
        errors[fold] = _log_error(trained.layers, unseen) - _log_error(lesson.decay.linear, unseen)
    return errors


def _log_error(layers: Layers, samples: Samples) -> float:
    """Users meet the error with the drift in it, but without the drift it tells networks apart: take both."""
    run = Pass.of(layers, samples)
    plain = np.mean(samples.in_time_order(run.errors) ** 2)
    return float(np.log(plain * run.loss + 1e-300) / 2)
