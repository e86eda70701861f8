"""Run means fitted by generalised least squares, with a random walk for the drift.

A test has too few runs to pin down its own noise. So the fit is averaged over the sizes of the noise, of the
drift and of the loose terms, and over the run at which the coal may have changed, each weighted by its
marginal likelihood.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray

_SIZES = np.geomspace(0.004, 1.2, 15)  # Of the output's spread over the runs: from a test bed to pure noise.
_STRETCHES = (0.5, 1.0, 2.0)  # Of the second-order terms' expected size.
_VAGUE = 20.0  # Times the output's spread: a prior that says nothing.
_JUMP_CHANCE = 0.3  # That a test meets a change of coal, which moves an output about as far as the runs do.


@dataclass(frozen=True, eq=False)
class Prior:
    """What is expected of the terms' coefficients before the runs speak.

    They lie about `mean` with this `covariance`. Each column of `free` marks terms that share a part which
    may be anything, and `loose` adds a standard deviation whose scale is itself in doubt.
    """

    mean: FloatArray
    covariance: FloatArray
    free: FloatArray
    loose: FloatArray


@dataclass(frozen=True, eq=False)
class RunFit:
    """`drift` is how far the output had drifted at each run, and `fitted` what it was without its noise."""

    coefficients: FloatArray
    covariance: FloatArray
    drift: FloatArray
    fitted: FloatArray


class RunModel:
    """One output over the runs: `levels` are indicator columns, and `others` have standard normal gains.

    Beside its own `errors`, each run has a noise of unknown size in proportion to its `noisiness`.
    """

    def __init__(
        self,
        values: FloatArray,
        errors: FloatArray,
        noisiness: FloatArray,
        shared_hours: FloatArray,
        levels: FloatArray,
        others: FloatArray,
    ) -> None:
        self._levels, self._hours = levels[:, levels.any(axis=0)], shared_hours
        self._read, self._values, self._others = values, self._centred(values), self._centred(others)
        self.spread = float(self._values.std()) or 1e-9
        drifts = _SIZES if shared_hours.any() else _SIZES[:1]
        noises, drifts = (self.spread * grid.ravel() for grid in np.meshgrid(_SIZES, drifts))
        self._drifts = np.tile(drifts**2, len(_STRETCHES))
        self._white = errors**2 + np.outer(noises, noisiness) ** 2
        white = self._white[:, :, None] * np.eye(len(values))
        given = np.column_stack([_VAGUE * self.spread * self._levels, self._others])
        self._noise = white + drifts[:, None, None] ** 2 * shared_hours + given @ given.T
        # A column for a jump before each run that has one before it, after one for no jump at all.
        since = np.diag(shared_hours)
        jumps = (shared_hours >= since)[:, since > 0]
        self._jumps = self.spread * np.column_stack([np.zeros(len(values)), jumps])
        self._chances = np.append(1 - _JUMP_CHANCE, np.full(jumps.shape[1], _JUMP_CHANCE / len(values)))

    def _centred(self, values: FloatArray) -> FloatArray:
        return np.asarray(values - self._levels @ np.linalg.lstsq(self._levels, values)[0])

    def fit(self, terms: FloatArray, prior: Prior) -> RunFit:
        """Below, g counts the sizes of noise, drift and stretch, r the runs, j the jumps and t the terms."""
        terms, free = self._centred(terms), _VAGUE * self.spread * prior.free
        fixed, each = prior.covariance + free @ free.T, len(self._noise)
        priors = np.array([fixed + np.diag((stretch * prior.loose) ** 2) for stretch in _STRETCHES])
        roots = np.linalg.cholesky(np.concatenate([self._noise + terms @ own @ terms.T for own in priors]))
        whitening = np.linalg.inv(roots)
        gains, jumps = whitening @ (terms @ priors).repeat(each, axis=0), whitening @ self._jumps
        left = whitening @ (self._values - terms @ prior.mean)
        # A jump is a change of rank one, so each costs only a few products.
        sureness, seen = 1 + np.sum(jumps**2, axis=1), np.einsum("grj,gr->gj", jumps, left)
        misfit = np.sum(left**2 + 2 * np.log(np.einsum("grr->gr", roots)), axis=1)[:, None]
        evidence = np.log(self._chances) - (misfit - seen**2 / sureness + np.log(sureness)) / 2
        weights = np.exp(evidence - evidence.max())
        weights /= weights.sum()
        sizes, shares = seen / sureness, weights.sum(axis=1)
        residuals = left[:, None] - sizes[:, :, None] * jumps.transpose(0, 2, 1)
        means, mistaken = residuals @ gains, jumps.transpose(0, 2, 1) @ gains
        mean = np.tensordot(weights, means, 2)
        covariance = np.tensordot(shares.reshape(-1, each).sum(axis=1), priors, 1)
        covariance -= _products(gains, shares[:, None])
        covariance += _products(mistaken, weights / sureness) + _products(means - mean, weights)
        pulls = np.einsum("gr,grs->gs", np.einsum("gj,gjr->gr", weights, residuals), whitening)
        drift = self._drifts @ pulls @ self._hours + self._jumps @ np.sum(weights * sizes, axis=0)
        noise = np.sum(pulls.reshape(-1, *self._white.shape) * self._white, axis=(0, 1))
        return RunFit(prior.mean + mean, covariance, drift, self._read - noise)


def _products(rows: FloatArray, weights: FloatArray) -> FloatArray:
    """The weighted sum of the outer products along the last axis."""
    scaled = (rows * np.sqrt(weights)[:, :, None]).reshape(-1, rows.shape[2])
    return scaled.T @ scaled
