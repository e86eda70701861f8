"""The tests that decide whether a smaller network will do."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtri, stdtrit

from engine.core.arrays import FloatArray
from engine.models.drift import independent_rows
from engine.networks.fit import FTest, Verdict

_FEWEST_DEGREES = 10
_BLOCKS = 10
_NEGLIGIBLE = 0.02
"""A rise in the mean squared error below this share is never called worse, however steady it is."""
_SERIOUS = 0.1
"""A rise above this share always is: ten blocks of plant data may be too few to prove it."""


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
