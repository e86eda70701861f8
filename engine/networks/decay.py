"""Choosing the weight decay on blocked validation."""

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.progress import Progress, Update
from engine.models.ridge import FOLDS
from engine.networks.derivatives import Pass
from engine.networks.trainer import Budget, OnStep, Trainer, reporting, without_fold

_DECAYS = (1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5)
_NODES = 6
_BUDGET = Budget(6_000, 12, 25)
_PURPOSE = 1


def choose_decay(trainer: Trainer, progress: Progress) -> float:
    """Walk from a middling decay towards the one whose networks best predict each fold from the others."""
    errors: dict[int, float] = {}

    def error(place: int) -> float:
        if place not in errors:
            update = Update("Choosing the weight decay", min(len(errors) / 5, 1.0))
            errors[place] = float(_fold_losses(trainer, _DECAYS[place], reporting(progress, update)).mean())
        # Of two that validate alike, the stronger is the safer.
        return errors[place] * 1.01**place

    best = len(_DECAYS) // 2
    for stride in (2, 2, 1):
        best = min(
            (place for place in (best - stride, best, best + stride) if 0 <= place < len(_DECAYS)), key=error
        )
    return _DECAYS[best]


def _fold_losses(trainer: Trainer, weight_decay: float, on_step: OnStep) -> FloatArray:
    nodes, losses = min(_NODES, trainer.settings.max_nodes), np.empty(FOLDS)
    for fold in range(FOLDS):
        random = trainer.random(_PURPOSE, fold)
        lesson = trainer.lesson(without_fold(fold), weight_decay, _BUDGET, nodes, random)
        trained, _ = lesson.train(lesson.start(nodes, random), _BUDGET.steps(lesson.samples, nodes), on_step)
        losses[fold] = Pass.of(trained.layers, trainer.fold(fold)).loss
    return losses
