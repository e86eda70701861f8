"""How strongly tags move together."""

from collections.abc import Iterable

import numpy as np

from engine.core.arrays import FloatArray

_MOST_ROWS = 20_000


def correlation_matrix(columns: Iterable[FloatArray]) -> FloatArray:
    """Pearson's r of each pair over the rows that both have; NaN where one is constant there.

    Long series are judged on an even sample of their rows.
    """
    values = np.array([column[:: 1 + len(column) // _MOST_ROWS].copy() for column in columns], ndmin=2)
    known = np.abs(values) < 1e100
    present = known.astype(np.float64)
    values = np.where(known, values, 0)
    values = present * (
        values - values.sum(axis=1, keepdims=True) / present.sum(axis=1, keepdims=True).clip(1)
    )
    counts = (present @ present.T).clip(1)
    sums, squares = values @ present.T, values**2 @ present.T
    variances = squares - sums**2 / counts
    variances = np.where((variances > 1e-9 * squares) & (counts > 2), variances, np.nan)
    return np.asarray(
        np.clip((values @ values.T - sums * sums.T / counts) / np.sqrt(variances * variances.T), -1, 1)
    )


def correlation(first: FloatArray, second: FloatArray) -> float:
    return float(correlation_matrix([first, second])[0, 1])
