"""Run means fitted by generalised least squares, with a random walk for the drift.

A test has too few runs to pin down its own noise. So the fit is averaged over the sizes of the noise, of the
drift and of the second-order terms, each weighted by its marginal likelihood.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray

_SIZES = np.geomspace(0.004, 1.2, 15)  # Of the output's spread over the runs: from a test bed to pure noise.
_STRETCHES = (0.5, 1.0, 3.0)  # Of the second-order terms' expected size. CO's knee needs the largest.
_VAGUE = 20.0  # Times the output's spread: a prior that says nothing.


@dataclass(frozen=True, eq=False)
class Prior:
    """What is expected of the terms' coefficients before the runs speak.

    They lie about `mean` with this `covariance`. The `free` ones may be anything, and `loose` adds a standard
    deviation whose scale is itself in doubt.
    """

    mean: FloatArray
    covariance: FloatArray
    free: FloatArray
    loose: FloatArray


@dataclass(frozen=True, eq=False)
class RunFit:
    """`drift` is how far the output had drifted at each run."""

    coefficients: FloatArray
    covariance: FloatArray
    drift: FloatArray


class RunModel:
    """One output over the runs: `levels` are indicator columns, and `others` have standard normal gains."""

    def __init__(
        self,
        values: FloatArray,
        errors: FloatArray,
        shared_hours: FloatArray,
        levels: FloatArray,
        others: FloatArray,
    ) -> None:
        self._levels, self._hours = levels[:, levels.any(axis=0)], shared_hours
        self._values, self._others = self._centred(values), self._centred(others)
        self.spread = float(self._values.std()) or 1e-9
        drifts = _SIZES if shared_hours.any() else _SIZES[:1]
        noises, self._drifts = (self.spread * grid.ravel() for grid in np.meshgrid(_SIZES, drifts))
        white = (errors**2 + noises[:, None] ** 2)[:, :, None] * np.eye(len(values))
        covariances = white + self._drifts[:, None, None] ** 2 * shared_hours
        self._precisions, self._volumes = np.linalg.inv(covariances), np.linalg.slogdet(covariances)[1]

    def _centred(self, values: FloatArray) -> FloatArray:
        return np.asarray(values - self._levels @ np.linalg.lstsq(self._levels, values)[0])

    def fit(self, terms: FloatArray, prior: Prior) -> RunFit:
        terms = self._centred(terms)
        parts = [self._given(terms, prior, stretch) for stretch in _STRETCHES]
        evidence, means, covariances, drifts = map(np.concatenate, zip(*parts, strict=True))
        weights = np.exp(evidence - evidence.max())
        weights /= weights.sum()
        mean = weights @ means
        covariance = np.tensordot(weights, covariances, 1) + (means - mean).T * weights @ (means - mean)
        return RunFit(prior.mean + mean, covariance, weights @ drifts)

    def _given(
        self, terms: FloatArray, prior: Prior, stretch: float
    ) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        """For each size of noise and drift: the log evidence, coefficients, covariance and drift."""
        vague, count = _VAGUE * self.spread, terms.shape[1]
        own = (vague * prior.free) ** 2 + (stretch * prior.loose) ** 2
        variances, axes = np.linalg.eigh(prior.covariance + np.diag(own))
        root = axes * np.sqrt(variances.clip(0))
        columns = np.column_stack([terms @ root, vague * self._levels, self._others])
        left = self._values - terms @ prior.mean
        weighted = columns.T @ self._precisions
        products, crossed = weighted @ columns + np.eye(columns.shape[1]), weighted @ left
        inverses = np.linalg.inv(products)
        gains = np.einsum("gij,gj->gi", inverses, crossed)
        residuals = left - gains @ columns.T
        whitened = np.einsum("gij,gj->gi", self._precisions, residuals)
        misfit = np.sum(residuals * whitened, axis=1) + np.sum(gains**2, axis=1)
        evidence = -(misfit + self._volumes + np.linalg.slogdet(products)[1]) / 2
        drift = self._drifts[:, None] ** 2 * (whitened @ self._hours)
        return evidence, gains[:, :count] @ root.T, root @ inverses[:, :count, :count] @ root.T, drift
