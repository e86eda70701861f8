"""Keeping the plant's drift out of the gains.

Fuel and instruments drift, so a model's errors share a level that lasts for days. Plain least squares bends
the gains to explain that level by whichever input happens to move slowly. Generalised least squares gives the
mean error of a block of rows less weight than the errors about that mean.
"""

import numpy as np

from engine.core.arrays import FloatArray

_LEAST_WEIGHT = 0.02  # Some weight must stay on the levels, or nothing would fix the intercept.
_BLOCKS = 20  # Enough blocks to estimate the variance of their means from.
_BLOCK_ROWS = (8, 128)  # Long enough to have a mean, and short enough for the level to be steady.
_SHORTEST_BLOCK = 16  # In a shorter block, drift cannot be told from noise.
_RESPONSES_PER_BLOCK = 4  # A first-order response is 98% over after four time constants.


def block_rows_for(rows: int) -> int:
    """The length of the blocks over which the plant's level is taken to be steady."""
    return int(np.clip(rows // _BLOCKS, *_BLOCK_ROWS))


def can_tell_drift(block_rows: int, response_rows: float) -> bool:
    """Whether the plant responds well within a block. Otherwise its response would be taken for drift."""
    return block_rows >= max(_RESPONSES_PER_BLOCK * response_rows, _SHORTEST_BLOCK)


def independent_rows(errors: FloatArray) -> float:
    """`n (1 − ρ) / (1 + ρ)`, with ρ the lag-1 autocorrelation of errors about zero, if it is positive."""
    correlation = max(float(errors[1:] @ errors[:-1] / (errors @ errors + 1e-300)), 0.0)
    return len(errors) * (1 - correlation) / (1 + correlation)


def level_weight(errors: FloatArray, block_rows: int) -> float:
    """The share of the variance of the blocks' mean errors that is not drift.

    Without drift, the mean errors of a block's two halves differ by as much as they add up to.
    """
    half = block_rows // 2
    first, second = errors[: len(errors) // (2 * half) * 2 * half].reshape(-1, 2, half).mean(axis=2).T
    ratio = np.mean((first - second) ** 2) / (np.mean((first + second) ** 2) + 1e-300)
    return float(np.clip(ratio, _LEAST_WEIGHT, 1.0))


def discount_levels(table: FloatArray, block_rows: int, weight: float) -> FloatArray:
    """Shrink each block's mean, so that least squares gives it only `weight` of its usual weight."""
    columns, whole = table.T.copy(), len(table) // block_rows * block_rows
    for blocks in (columns[:, :whole].reshape(len(columns), -1, block_rows), columns[:, None, whole:]):
        blocks -= blocks.sum(axis=2, keepdims=True) * ((1 - np.sqrt(weight)) / max(blocks.shape[2], 1))
    return columns.T


def less_drift(errors: FloatArray) -> FloatArray:
    """The (models, rows) errors, discounted by the drift that is left in the best model's."""
    block_rows = block_rows_for(errors.shape[1])
    if not can_tell_drift(block_rows, 0):
        return errors
    best = errors[np.argmin(np.sum(errors**2, axis=1))]
    return discount_levels(errors.T, block_rows, level_weight(best, block_rows)).T
