"""Training the largest network, and taking away node after node while the smaller one will do."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.progress import Progress, Update
from engine.core.text import counted
from engine.networks.derivatives import Pass
from engine.networks.fit import PruningStep, Trace, Verdict
from engine.networks.ftest import (
    Errors,
    corrected_test,
    corrected_verdict,
    published_test,
    published_verdict,
    validates_worse,
)
from engine.networks.levenberg import Stop
from engine.networks.record import VALIDATION_FOLD
from engine.networks.settings import PruningTest
from engine.networks.trainer import Budget, Trainer, without_fold

_FIRST = Budget(50_000, 30, 80)
_RETRAINING = Budget(8_000, 5, 25)
_PURPOSE = 2


@dataclass(frozen=True, eq=False)
class Pruning:
    """The size that was kept, how it was reached, and why the largest network's training ended."""

    nodes: int
    trace: Trace
    stop: Stop


def prune(trainer: Trainer, weight_decay: float, progress: Progress) -> Pruning:
    """The algorithm of Li et al. (2003): stop at the first smaller network that is rejected."""
    settings, random = trainer.settings, trainer.random(_PURPOSE)
    lesson = trainer.lesson(without_fold(VALIDATION_FOLD), weight_decay, _FIRST, settings.max_nodes, random)
    log = _Log(trainer, progress)
    steps = trainer.steps(lesson, _FIRST, settings.max_nodes)
    kept, stop = lesson.train(lesson.start(settings.max_nodes, random), steps, log.step)
    log.judge(kept)
    while settings.pruning != PruningTest.NONE and (nodes := kept.layers.nodes - 1):
        steps = _RETRAINING.steps(lesson.samples, nodes)
        smaller, _ = lesson.train(lesson.without_cheapest_node(kept), steps, log.step)
        if not log.verdict(smaller).verdict.accepted:
            # A rejection ends the pruning, so it must not rest on training that was cut short.
            smaller, _ = lesson.train(smaller.layers, trainer.steps(lesson, _FIRST, nodes), log.step)
        if not log.judge(smaller).accepted:
            break
        kept = smaller
    return Pruning(kept.layers.nodes, log.trace(), stop)


class _Log:
    """Keeps the error curve and the table of sizes, and reports them as they grow."""

    def __init__(self, trainer: Trainer, progress: Progress) -> None:
        self.settings, self.progress = trainer.settings, progress
        self.validation = trainer.fold(VALIDATION_FOLD)
        self.unit = trainer.linear.scaling.target_spread
        self.curve: list[tuple[float, float]] = []
        self.steps: list[PruningStep] = []
        self.judged: list[Errors] = []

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
        self.steps.append(self.verdict(trained))
        self.judged.append(self._errors(trained))
        return self.steps[-1].verdict

    def verdict(self, trained: Pass) -> PruningStep:
        errors, significance = self._errors(trained), self.settings.significance
        published, corrected, verdict = None, None, Verdict.START
        if self.judged:
            larger, best = self.judged[-1], min(self.judged, key=lambda judged: _rms(judged.validation))
            published = published_test(larger, errors, significance)
            corrected = corrected_test(larger, errors, significance)
            if self.settings.pruning == PruningTest.PUBLISHED:
                verdict = published_verdict(published)
            else:
                worse = (validates_worse(errors, other, significance) for other in (larger, best))
                verdict = corrected_verdict(corrected, *worse)
        sizes = trained.layers.nodes, errors.weights
        return PruningStep(
            *sizes, _rms(errors.training), _rms(errors.validation), published, corrected, verdict
        )

    def _errors(self, trained: Pass) -> Errors:
        runs = trained, Pass.of(trained.layers, self.validation)
        return Errors(
            trained.layers.size, *(self.unit * run.samples.in_time_order(run.errors) for run in runs)
        )


def _rms(errors: FloatArray) -> float:
    return float(np.sqrt(np.mean(errors**2)))
