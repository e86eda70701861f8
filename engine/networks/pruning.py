"""Taking away node after node from the largest network, while tests show that the smaller will do."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtri, stdtrit

from engine.core.arrays import FloatArray
from engine.core.progress import Progress, Update
from engine.core.text import counted
from engine.models.drift import discount_levels, independent_rows
from engine.networks.fit import FTest, PruningStep, Trace, Verdict
from engine.networks.jacobian import ForwardPass
from engine.networks.linear import VALIDATION_FOLD, without_fold
from engine.networks.settings import PruningTest
from engine.networks.trainer import Budget, Objective, Purpose, Trainer, reporting

_FEWEST_DEGREES = 10
"""The corrected test's degrees of freedom are an estimate, too rough to test on below this."""
_BLOCKS = 10
"""Validation errors are compared in blocks, which are nearer to independent than rows are."""
_NEGLIGIBLE = 0.02
"""A rise in the mean squared error below this share is never called worse, however steady it is."""
_SERIOUS = 0.1
"""A rise above this share always is: ten blocks of plant data may be too few to prove it."""
_FIRST, _RETRAINING = Budget(50_000, 30, 80), Budget(8_000, 5, 25)
"""A network that has lost one node is nearly trained already."""
_PATIENCE = 3
"""Oversized networks validate erratically, so where validation alone rejects, this many are tried."""


@dataclass(frozen=True, eq=False)
class Errors:
    """A trained network's errors in time order. `driftless` is `validation` with the drift discounted."""

    weights: int
    training: FloatArray
    validation: FloatArray
    driftless: FloatArray


def published_test(larger: Errors, smaller: Errors, significance: float) -> FTest | None:
    """The test of Li et al. (2003), which takes every row as independent."""
    return _f_test(larger, smaller, len(larger.training), significance, 1)


def corrected_test(larger: Errors, smaller: Errors, significance: float) -> FTest | None:
    """The same test on `s (1 − ρ) / (1 + ρ)` samples, ρ being the errors' lag-1 autocorrelation."""
    samples = independent_rows(larger.training - larger.training.mean())
    return _f_test(larger, smaller, samples, significance, _FEWEST_DEGREES)


def _f_test(
    larger: Errors, smaller: Errors, samples: float, significance: float, fewest: int
) -> FTest | None:
    """`L = ((E₂ − E₁) / (n₁ − n₂)) / (E₁ / (s − n₁))` against `F(n₁ − n₂, s − n₁)`; 0 where E₂ < E₁."""
    dropped, degrees = larger.weights - smaller.weights, samples - larger.weights
    if degrees < fewest:
        return None
    before, after = float(larger.training @ larger.training), float(smaller.training @ smaller.training)
    statistic = (max(after - before, 0.0) / dropped) / (max(before, 1e-300) / degrees)
    return FTest(statistic, float(fdtri(dropped, degrees, 1 - significance)), samples)


def _validates_worse(errors: Errors, reference: Errors, significance: float) -> bool:
    """Drift can hide the loss of a real effect, so the errors are also compared without it."""
    pairs = (errors.validation, reference.validation), (errors.driftless, reference.driftless)
    return any(_larger(*pair, significance) for pair in pairs)


def _larger(errors: FloatArray, reference: FloatArray, significance: float) -> bool:
    """A one-sided paired t-test on the mean squares of ten blocks."""
    excess, before = errors**2 - reference**2, np.mean(reference**2)
    blocks = np.array([block.mean() for block in np.array_split(excess, min(_BLOCKS, len(excess)))])
    noise = stdtrit(len(blocks) - 1, 1 - significance) * blocks.std(ddof=1) / np.sqrt(len(blocks))
    return bool(blocks.mean() > np.clip(noise, _NEGLIGIBLE * before, _SERIOUS * before))


def published_verdict(test: FTest | None) -> Verdict:
    if test is None:
        return Verdict.TOO_LARGE
    if test.statistic > test.critical:
        return Verdict.FAILED
    return Verdict.PASSED if test.statistic > 0 else Verdict.NO_WORSE


def corrected_verdict(larger: Errors, smaller: Errors, best: Errors, significance: float) -> Verdict:
    """A rejection stands only if validation agrees, and validation may reject on its own.

    `best` is the accepted network that validates best. One short validation period can favour a far poorer
    network by luck, so it cannot excuse one with twice the squared training error.
    """
    test = corrected_test(larger, smaller, significance)
    failed = published_verdict(test) == Verdict.FAILED
    worse_than_best = _validates_worse(smaller, best, significance)
    if failed and (worse_than_best or _validates_worse(smaller, larger, significance)):
        return Verdict.FAILED_TWICE
    if smaller.training @ smaller.training > 2 * larger.training @ larger.training:
        return Verdict.FITS_WORSE
    if worse_than_best:
        return Verdict.VALIDATES_WORSE
    return Verdict.VALIDATES if failed or test is None else published_verdict(test)


def prune(trainer: Trainer, weight_decay: float, progress: Progress) -> tuple[int, Trace]:
    """The number of nodes to keep. As in Li et al. (2003), the first rejection by the F-test ends it."""
    settings, random = trainer.settings, trainer.random(Purpose.PRUNING)
    objective = trainer.objective(
        without_fold(VALIDATION_FOLD), weight_decay, _FIRST, settings.max_nodes, random
    )
    judge = _Judge(trainer, progress)
    start = objective.start(settings.max_nodes, random, reporting(progress, Update("Finding the swing", 0.0)))
    kept, _ = objective.train(start, _FIRST, judge.step)
    judge.decide(kept)
    smaller = kept
    while settings.pruning != PruningTest.NONE and smaller.layers.nodes > 1:
        smaller = _smaller(smaller, objective, judge)
        verdict = judge.decide(smaller)
        if verdict.accepted:
            kept = smaller
        elif verdict != Verdict.VALIDATES_WORSE or kept.layers.nodes - smaller.layers.nodes == _PATIENCE:
            break
    return kept.layers.nodes, judge.trace()


def _smaller(larger: ForwardPass, objective: Objective, judge: "_Judge") -> ForwardPass:
    """The network with a node fewer. Only its size may get it rejected, not the amount of training."""
    dropped = objective.without_cheapest_node(larger)
    trained, _ = objective.train(dropped, _RETRAINING, judge.step)
    if judge.accepts(trained):
        return trained
    untrained = ForwardPass.of(dropped, objective.batch)
    return untrained if judge.accepts(untrained) else objective.train(trained.layers, _FIRST, judge.step)[0]


class _Judge:
    """Tests each size against those accepted before it, and reports the trace as it grows."""

    def __init__(self, trainer: Trainer, progress: Progress) -> None:
        self.settings, self.progress = trainer.settings, progress
        self.validation = trainer.fold(VALIDATION_FOLD)
        self.unit = trainer.linear.scaling.target_spread
        self.block_rows = trainer.linear.folded.block_rows
        self.curve: list[tuple[float, float]] = []
        self.steps: list[PruningStep] = []
        self.accepted: list[Errors] = []

    def trace(self) -> Trace:
        training, validation = np.array(self.curve).reshape(-1, 2).T.copy()
        return Trace(training, validation, tuple(self.steps))

    def step(self, trained: ForwardPass) -> None:
        errors = self._errors(trained)
        self.curve.append((rms(errors.training), rms(errors.validation)))
        nodes, most = trained.layers.nodes, self.settings.max_nodes
        done = min(len(self.curve) / _FIRST.most_steps, 1) / 3 if nodes == most else 1 - 2 * nodes / most / 3
        self.progress(Update(f"Training {counted(nodes, 'hidden node')}", done, self.trace()))

    def decide(self, trained: ForwardPass) -> Verdict:
        self.steps.append(self._tested(trained))
        if self.steps[-1].verdict.accepted:
            self.accepted.append(self._errors(trained))
        return self.steps[-1].verdict

    def accepts(self, trained: ForwardPass) -> bool:
        return self._tested(trained).verdict.accepted

    def _tested(self, trained: ForwardPass) -> PruningStep:
        errors, significance = self._errors(trained), self.settings.significance
        published, corrected, verdict = None, None, Verdict.START
        if self.accepted:
            larger, best = self.accepted[-1], min(self.accepted, key=lambda one: rms(one.driftless))
            published = published_test(larger, errors, significance)
            corrected = corrected_test(larger, errors, significance)
            if self.settings.pruning == PruningTest.PUBLISHED:
                verdict = published_verdict(published)
            else:
                verdict = corrected_verdict(larger, errors, best, significance)
        sizes = trained.layers.nodes, errors.weights
        return PruningStep(
            *sizes, rms(errors.training), rms(errors.validation), published, corrected, verdict
        )

    def _errors(self, trained: ForwardPass) -> Errors:
        training = self.unit * trained.batch.in_time_order(trained.errors)
        validation = self.unit * self.validation.in_time_order(
            ForwardPass.of(trained.layers, self.validation).errors
        )
        driftless = discount_levels(validation[:, None], self.block_rows, self.validation.level_weight)[:, 0]
        return Errors(trained.layers.size, training, validation, driftless)


def rms(errors: FloatArray) -> float:
    return float(np.sqrt(np.mean(errors**2)))
