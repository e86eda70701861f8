"""Training the largest network, and taking away node after node while the smaller one will do."""

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.progress import Progress, Update
from engine.core.text import counted
from engine.models.drift import discount_levels
from engine.networks.derivatives import Pass
from engine.networks.fit import PruningStep, Trace, Verdict
from engine.networks.ftest import (
    Errors,
    corrected_test,
    corrected_verdict,
    published_test,
    published_verdict,
)
from engine.networks.record import VALIDATION_FOLD, without_fold
from engine.networks.settings import PruningTest
from engine.networks.trainer import Budget, Lesson, Purpose, Trainer

_FIRST = Budget(50_000, 30, 80)
_RETRAINING = Budget(8_000, 5, 25)
_PATIENCE = 3
"""Oversized networks validate erratically, so where validation alone rejects, this many are tried."""


def prune(trainer: Trainer, weight_decay: float, progress: Progress) -> tuple[int, Trace]:
    """The number of nodes to keep. As in Li et al. (2003), the first rejection by the F-test ends it."""
    settings, random = trainer.settings, trainer.random(Purpose.PRUNING)
    lesson = trainer.lesson(without_fold(VALIDATION_FOLD), weight_decay, _FIRST, settings.max_nodes, random)
    log = _Log(trainer, progress)
    kept, _ = lesson.train(lesson.start(settings.max_nodes, random), _FIRST, log.step)
    log.judge(kept)
    smaller = kept
    while settings.pruning != PruningTest.NONE and smaller.layers.nodes > 1:
        smaller = _smaller(smaller, lesson, log)
        verdict = log.judge(smaller)
        if verdict.accepted:
            kept = smaller
        elif verdict != Verdict.VALIDATES_WORSE or kept.layers.nodes - smaller.layers.nodes == _PATIENCE:
            break
    return kept.layers.nodes, log.trace()


def _smaller(larger: Pass, lesson: Lesson, log: "_Log") -> Pass:
    """The network with a node fewer. Only its size may get it rejected, not the amount of training."""
    dropped = lesson.without_cheapest_node(larger)
    trained, _ = lesson.train(dropped, _RETRAINING, log.step)
    if log.accepts(trained):
        return trained
    untrained = Pass.of(dropped, lesson.samples)
    return untrained if log.accepts(untrained) else lesson.train(trained.layers, _FIRST, log.step)[0]


class _Log:
    """Keeps the error curve and the table of sizes, and reports them as they grow."""

    def __init__(self, trainer: Trainer, progress: Progress) -> None:
        self.settings, self.progress = trainer.settings, progress
        self.validation = trainer.fold(VALIDATION_FOLD)
        self.unit = trainer.linear.scaling.target_spread
        self.block_rows = trainer.linear.record.block_rows
        self.curve: list[tuple[float, float]] = []
        self.steps: list[PruningStep] = []
        self.accepted: list[Errors] = []

    def trace(self) -> Trace:
        training, validation = np.array(self.curve).reshape(-1, 2).T.copy()
        return Trace(training, validation, tuple(self.steps))

    def step(self, trained: Pass) -> None:
        errors = self._errors(trained)
        self.curve.append((_rms(errors.training), _rms(errors.validation)))
        nodes, most = trained.layers.nodes, self.settings.max_nodes
        done = min(len(self.curve) / _FIRST.most_steps, 1) / 3 if nodes == most else 1 - 2 * nodes / most / 3
        self.progress(Update(f"Training {counted(nodes, 'hidden node')}", done, self.trace()))

    def judge(self, trained: Pass) -> Verdict:
        self.steps.append(self._tested(trained))
        if self.steps[-1].verdict.accepted:
            self.accepted.append(self._errors(trained))
        return self.steps[-1].verdict

    def accepts(self, trained: Pass) -> bool:
        return self._tested(trained).verdict.accepted

    def _tested(self, trained: Pass) -> PruningStep:
        errors, significance = self._errors(trained), self.settings.significance
        published, corrected, verdict = None, None, Verdict.START
        if self.accepted:
            larger, best = self.accepted[-1], min(self.accepted, key=lambda one: _rms(one.driftless))
            published = published_test(larger, errors, significance)
            corrected = corrected_test(larger, errors, significance)
            if self.settings.pruning == PruningTest.PUBLISHED:
                verdict = published_verdict(published)
            else:
                verdict = corrected_verdict(larger, errors, best, significance)
        sizes = trained.layers.nodes, errors.weights
        return PruningStep(
            *sizes, _rms(errors.training), _rms(errors.validation), published, corrected, verdict
        )

    def _errors(self, trained: Pass) -> Errors:
        training = self.unit * trained.samples.in_time_order(trained.errors)
        validation = self.unit * self.validation.in_time_order(
            Pass.of(trained.layers, self.validation).errors
        )
        driftless = discount_levels(validation[:, None], self.block_rows, self.validation.level_weight)[:, 0]
        return Errors(trained.layers.size, training, validation, driftless)


def _rms(errors: FloatArray) -> float:
    return float(np.sqrt(np.mean(errors**2)))
