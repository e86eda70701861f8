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

AHEAD = np.array([0, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2, 4])
"""How far the forecasts reach, in the data's own lengths. Further on, the data says nothing."""

_BLOCKS = 40  # Long enough to average the noise, and enough to tell whether their means last.
_FEWEST_BLOCK_ROWS, _FEWEST_BLOCKS = 8, 3
_MEMORIES = (1, 3)  # In blocks. A level that takes longer to revert is not told from one that walks.
_REVERTING = (0, 0.3, 0.9)  # Shares of the step between two blocks, of what does not walk.
_WALKING = (0, 0, 0, 0.1, 0.5, 0.97)  # Shares of that step. Half of all plants are taken to have no walk.
_IN_USE = 1 / 3  # A model is mostly used for this share of its data's length, as for a week after three.


@dataclass(frozen=True, eq=False)
class Level:
    """The mean error of a block at each distance `AHEAD`. `scatter` is the rows' variance about that."""

    means: FloatArray
    variances: FloatArray
    scatter: float

    @property
    def shift(self) -> float:
        """The mean error to expect while the model is in use."""
        return float(np.interp(_IN_USE / 2, AHEAD, self.means))


def level_ahead(residuals: FloatArray) -> Level:
    known = finite(residuals)
    blocks = np.array_split(known, np.clip(len(known) // _FEWEST_BLOCK_ROWS, _FEWEST_BLOCKS, _BLOCKS))
    means, count = np.array([block.mean() for block in blocks]), len(blocks) - 1
    times = np.append(np.arange(len(blocks)), len(blocks) * (1 + AHEAD))
    lags = np.abs(times[:, None] - times)
    memory, reverting, walking = np.array(list(product(_MEMORIES, _REVERTING, _WALKING))).T[..., None, None]
    steady = reverting * np.expm1(-lags / memory) / np.expm1(-1 / memory) + (1 - reverting) * (lags > 0)
    # A mean over a block smooths away a third of a walk's first step.
    variograms = walking * 1.5 * (lags - 1 / 3).clip(0) + (1 - walking) * steady
    # A walk has no mean, so all is said of differences from the first block.
    covariances = variograms[:, 1:, :1] + variograms[:, :1, 1:] - variograms[:, 1:, 1:]
    past, across, seen = covariances[:, :count, :count], covariances[:, :count, count:], means[1:] - means[0]
    inverses = np.linalg.inv(past)
    weights, scales = inverses @ across, seen @ inverses @ seen / count + 1e-300
    misfits = np.linalg.slogdet(past)[1] + count * np.log(scales)
    odds = np.exp((misfits.min() - misfits) / 2)
    odds /= odds.sum()
    forecasts = means[0] + seen @ weights
    unknown = np.einsum("gii->gi", covariances[:, count:, count:]) - np.sum(across * weights, axis=1)
    variances = odds @ (scales[:, None] * unknown + (forecasts - odds @ forecasts) ** 2)
    return Level(odds @ forecasts, variances, float(np.mean([block.var() for block in blocks])))
