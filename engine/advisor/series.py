"""Means and medians of long series with missing values."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine.core.arrays import BoolArray, FloatArray, IntArray, latest, true_runs

HOUR_S = 3600.0
BLOCK_S = 600.0
"""A boiler settles within about this time, so a mean over it is free of sensor noise and little else."""

_ASSUMED_STEP_S = 60.0


def rows_in(seconds: float, step_s: float | None) -> int:
    """At least one. Rows of unknown spacing count as minutes, the usual rate of an export."""
    return max(1, round(seconds / (step_s or _ASSUMED_STEP_S)))


def trailing_medians(values: FloatArray, window: int, fewest: int | None = None) -> FloatArray:
    """The median of each value and those before it; NaN with fewer than `fewest`, by default two thirds."""
    windows = np.sort(sliding_window_view(np.pad(values, (window - 1, 0), constant_values=np.nan), window))
    counts, rows = np.isfinite(windows).sum(axis=1), np.arange(len(values))
    medians = (windows[rows, (counts - 1) // 2] + windows[rows, counts // 2]) / 2
    return np.where(counts >= (fewest or 2 * window / 3), medians, np.nan)


def carried_forward(values: FloatArray) -> FloatArray:
    """Each missing value as the last one before it, and 0 before the first."""
    last = latest(np.isfinite(values), -1) + 1
    return np.asarray(np.append(0.0, values)[last])


def finite(values: FloatArray) -> FloatArray:
    return values[np.isfinite(values)]


def median(values: FloatArray) -> float:
    """Of the values that are there; NaN if none is."""
    known = finite(values)
    return float(np.median(known)) if len(known) else np.nan


def scatter(values: FloatArray) -> float:
    """The standard deviation about zero of normal values, judged so that a few wild ones do not count."""
    known = finite(values)
    return float(np.quantile(np.abs(known), 0.9)) / 1.645 if len(known) else 0.0


def bridged_runs(mask: BoolArray, longest_gap: int) -> list[tuple[int, int]]:
    """The first row and the row after the last of each run of True, with short gaps between runs closed."""
    starts, stops = true_runs(mask)
    if not len(starts):
        return []
    apart = starts[1:] - stops[:-1] > longest_gap
    firsts, lasts = starts[np.append(True, apart)], stops[np.append(apart, True)]
    return list(zip(firsts.tolist(), lasts.tolist(), strict=True))


def evenly(rows: IntArray, most: int) -> IntArray:
    """At most `most` of the rows, each from the middle of an equal share of them."""
    count = min(len(rows), most)
    return rows[(2 * np.arange(count) + 1) * len(rows) // (2 * count or 1)]
