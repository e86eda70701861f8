"""Several experts: their merged judgments, and how far they agree."""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import FloatArray


def merged_matrix(matrices: Sequence[FloatArray], shares: Sequence[float]) -> FloatArray:
    """The weighted geometric mean of each judgment, over the experts who gave it."""
    if len(matrices) == 1:
        return matrices[0]
    logs = np.log(matrices)
    voices = np.asarray(shares)[:, None, None] * ~np.isnan(logs)
    total = voices.sum(axis=0)
    return np.asarray(np.exp(np.nansum(voices * logs, axis=0) / np.where(total > 0, total, np.nan)))


def consensus(weights: Sequence[FloatArray], shares: Sequence[float]) -> float:
    """Goepel's (2018) indicator: 1 where the experts' weights are the same, 0 where they are furthest apart.

    S = (exp(−H_β) − c) / (1 − c), where H_β = H(mean w) − mean H(w), H is Shannon's entropy, and
    c = exp(H(9, 1, ..., 1)) / n. Each expert counts by his or her share in both means.
    """
    size = len(weights[0])
    within = np.average([_entropy(own) for own in weights], weights=shares)
    between = _entropy(np.average(weights, axis=0, weights=shares)) - within
    floor = np.exp(_entropy(np.array([9.0] + [1.0] * (size - 1)) / (size + 8))) / size
    return float(np.clip((np.exp(-between) - floor) / (1 - floor), 0, 1))


def _entropy(weights: FloatArray) -> float:
    return float(-weights @ np.log(weights))
