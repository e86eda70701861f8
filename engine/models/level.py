"""Where the level of a model's errors is going, and how surely.

The mean errors of blocks of rows are taken to be noise, plus a level that reverts, as with coal of changing
cargoes, plus one that walks, as with wear. A record seldom tells these apart for certain, so every mixture on
a grid counts by its restricted likelihood, and each forecasts by kriging.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.series import finite

AHEAD = np.array([0, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2])
"""How far the forecasts reach, in the data's own lengths. Further on, the data says nothing."""

_BLOCKS = 40  # Long enough to average the noise, and enough to tell whether their means last.
_FEWEST_BLOCK_ROWS, _FEWEST_BLOCKS = 8, 3
_MEMORIES = (1, 2, 4)  # In blocks. A level that takes longer to revert is not told from one that walks.
_ENDLESS = np.array(1000.0)  # The memory of a walk.
_REVERTING = (0, 0.5, 0.97)  # Shares of the step between two blocks, of what does not walk.
_WALKING = (0, 0, 0, 0, 0.3, 0.97)  # Shares of that step. Two plants in three are taken to have no walk.
_LEAST_GAIN = 0.01  # Of the squared error. For less, a model is not moved off its own rows.
_IN_USE = 1 / 3  # A model is mostly used for this share of its data's length, as for a week after three.


@dataclass(frozen=True, eq=False)
class Level:
    """The mean error of a block at each distance `ahead`. `scatter` is the rows' variance about that."""

    ahead: FloatArray
    means: FloatArray
    covariances: FloatArray
    scatter: float

    @property
    def shift(self) -> float:
        """The mean error to expect while the model is in use; 0 where it is too small to matter."""
        shift = float(np.interp(_IN_USE / 2, self.ahead, self.means))
        return shift if shift**2 > _LEAST_GAIN * (self.scatter + np.diag(self.covariances)[0]) else 0.0


def level_ahead(residuals: FloatArray, ahead: FloatArray = AHEAD) -> Level:
    known = finite(residuals)
    blocks = np.array_split(known, np.clip(len(known) // _FEWEST_BLOCK_ROWS, _FEWEST_BLOCKS, _BLOCKS))
    means, count = np.array([block.mean() for block in blocks]), len(blocks) - 1
    times = np.append(np.arange(len(blocks)), len(blocks) * (1 + ahead))
    lags = np.abs(times[:, None] - times)
    memory, reverting, walking = np.array(list(product(_MEMORIES, _REVERTING, _WALKING))).T[..., None, None]
    steady = reverting * _variogram(lags, memory) + (1 - reverting) * (lags > 0)
    variograms = walking * _variogram(lags, _ENDLESS) + (1 - walking) * steady
    # A walk has no mean, so all is said of differences from the first block.
    covariances = variograms[:, 1:, :1] + variograms[:, :1, 1:] - variograms[:, 1:, 1:]
    past, across, seen = covariances[:, :count, :count], covariances[:, :count, count:], means[1:] - means[0]
    inverses = np.linalg.inv(past)
    weights, scales = inverses @ across, seen @ inverses @ seen / count + 1e-300
    misfits = np.linalg.slogdet(past)[1] + count * np.log(scales)
    odds = np.exp((misfits.min() - misfits) / 2)
    odds /= odds.sum()
    forecasts = means[0] + seen @ weights
    unknown = scales[:, None, None] * (covariances[:, count:, count:] - across.swapaxes(1, 2) @ weights)
    disagreement = np.cov(forecasts.T, aweights=odds, ddof=0)
    scatter = float(np.mean([block.var() for block in blocks]))
    return Level(ahead, odds @ forecasts, np.tensordot(odds, unknown, 1) + disagreement, scatter)


def _variogram(lags: FloatArray, memory: FloatArray) -> FloatArray:
    """Of the block means of an Ornstein-Uhlenbeck process, in units of that between neighbours."""
    variance = 2 * memory * (1 + memory * np.expm1(-1 / memory))
    shared = (2 * memory * np.sinh(0.5 / memory)) ** 2
    differences = (variance - shared * np.exp(-lags / memory)) * (lags > 0)
    return np.asarray(differences / (variance - shared * np.exp(-1 / memory)))
