"""Choosing the weight decay on blocked validation."""

from functools import cache

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.progress import Progress, Update
from engine.models.ridge import FOLDS
from engine.networks.batch import Batch
from engine.networks.jacobian import ForwardPass
from engine.networks.linear import without_fold
from engine.networks.network import Layers
from engine.networks.trainer import Budget, OnStep, Purpose, Trainer, reporting

_DECAYS = (1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5)
_FIRST_DECAY, _PRIOR_ROWS = 1e-3, 2
"""The walk starts at `_PRIOR_ROWS / rows` or this, if less: a prior counts for less beside more rows."""
_STRIDES = (2, 2, 1)
"""Places along `_DECAYS` that each move may go: coarse, and then fine."""
_USUAL_TRIALS = 5
"""For the progress bar."""
_NODES, _BUDGET = 6, Budget(6_000, 12, 25)
"""Trial networks are small and brief, since five are trained for each decay."""


def choose_decay(trainer: Trainer, progress: Progress) -> float:
    """Walk from a likely decay towards the one whose networks best predict each fold from the others.

    On short records the folds disagree widely and the lowest error is mostly luck, so a move needs a gain
    of more than its standard error.
    """

    @cache
    def errors(place: int) -> FloatArray:
        update = Update("Choosing the weight decay", min(errors.cache_info().currsize / _USUAL_TRIALS, 1.0))
        return _log_errors(trainer, _DECAYS[place], reporting(progress, update))

    def assured_gain(place: int) -> float:
        gains = errors(best) - errors(place)
        return float(gains.mean() - gains.std(ddof=1) / np.sqrt(FOLDS))

    best = int(np.abs(np.log(np.divide(_DECAYS, likely_decay(trainer)))).argmin())
    # Weights of order one call for a decay of at least (error / linear model's error) / rows. The trial
    # networks are small and stop early, so they would not show the harm that less does to the final ones.
    weakest = min(np.exp(errors(best).mean()) / trainer.batch.rows, _DECAYS[best])
    places = [place for place, decay in enumerate(_DECAYS) if decay >= weakest]
    for stride in _STRIDES:
        nearby = (place for place in (best, best - stride, best + stride) if place in places)
        best = max(nearby, key=assured_gain)
    return _DECAYS[best]


def likely_decay(trainer: Trainer) -> float:
    return min(_FIRST_DECAY, _PRIOR_ROWS / trainer.batch.rows)


def trial_network(trainer: Trainer, fold: int, weight_decay: float, on_step: OnStep) -> Layers:
    """A small network, briefly trained without a fold."""
    nodes, random = min(_NODES, trainer.settings.max_nodes), trainer.random(Purpose.DECAY, fold)
    objective = trainer.objective(without_fold(fold), weight_decay, _BUDGET, nodes, random)
    return objective.train(objective.start(nodes, random, on_step), _BUDGET, on_step)[0].layers


def _log_errors(trainer: Trainer, weight_decay: float, on_step: OnStep) -> FloatArray:
    """For each fold, the logarithm of a small network's squared error over the linear model's."""
    errors = np.empty(FOLDS)
    for fold in range(FOLDS):
        unseen, linear = trainer.fold(fold), trainer.linear.network(without_fold(fold)).layers
        errors[fold] = _log_error(trial_network(trainer, fold, weight_decay, on_step), unseen) - _log_error(
            linear, unseen
        )
    return errors


def _log_error(layers: Layers, batch: Batch) -> float:
    """The mean of the log errors with drift, which users meet, and without, which tells networks apart."""
    run = ForwardPass.of(layers, batch)
    plain = np.mean(batch.in_time_order(run.errors) ** 2)
    return float(np.log(plain * run.loss + 1e-300) / 2)
