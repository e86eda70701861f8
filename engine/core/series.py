"""Means and medians of long series with missing values."""

import math

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray, true_runs
from engine.core.constants import Z_90

BLOCK_S = 600.0
"""A boiler settles within about this time, so a mean over it is free of sensor noise and little else."""


ASSUMED_STEP_S = 60.0  # The usual rate of an export.


def rows_in(seconds: float, step_s: float | None) -> int:
    """At least one. Rows of unknown spacing count as minutes."""
    return max(1, round(seconds / (step_s or ASSUMED_STEP_S)))


def trailing_medians(values: FloatArray, window: int, fewest: int | None = None) -> FloatArray:
    """The median of each value and those before it; NaN with fewer than `fewest`, by default two thirds."""
    import pandas as pd  # The window starts without it.

    return pd.Series(values).rolling(window, fewest or math.ceil(2 * window / 3)).median().to_numpy()


def significant(value: float, digits: int = 3) -> float:
    return float(f"{value:.{digits}g}")


def finite(values: FloatArray) -> FloatArray:
    return values[np.isfinite(values)]


def median(values: FloatArray) -> float:
    """Of the values that are there; NaN if none is."""
    known = finite(values)
    return float(np.median(known)) if len(known) else np.nan


def present_level(values: FloatArray, rows: int) -> float:
    """The mean of the last few readings where they only jitter, and the last one after a real move."""
    values = finite(values)
    if len(values) < 2:
        return float(values[-1]) if len(values) else np.nan
    last, jitter = values[-rows:], np.median(np.abs(np.diff(values)))
    return float(last[np.abs(last - last[-1]) <= 2 * jitter].mean())


def scatter(values: FloatArray) -> float:
    """The standard deviation about zero of normal values, judged so that a few wild ones do not count."""
    known = finite(values)
    return float(np.quantile(np.abs(known), 0.9)) / Z_90 if len(known) else 0.0


def interpolated(values: FloatArray) -> FloatArray:
    """With straight lines across the missing rows; zeros where all are missing."""
    known = np.flatnonzero(np.isfinite(values))
    return np.interp(np.arange(len(values)), known, values[known]) if len(known) else np.zeros(len(values))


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


def lag_kernel(time_constant: float, rows: int) -> FloatArray:
    """The first `rows` weights of a first-order lag, scaled to a steady gain of 1."""
    weights = np.exp(-np.arange(rows) / max(time_constant, 1e-9))
    return np.asarray(weights / weights.sum())


def filtered(values: FloatArray, kernel: FloatArray, lead: int = 0) -> FloatArray:
    """`kernel[lead]` weighs the present row, and those after it ever earlier rows."""
    return np.convolve(values, kernel)[lead : lead + len(values)]


def round_size(size: float) -> float:
    """The largest of 1, 2, 5, 10, ... and their tenths that is at most `size`; 1 for no size at all."""
    if size <= 0:
        return 1.0
    power = 10.0 ** np.floor(np.log10(size))
    return float(max(factor * power for factor in (1, 2, 5) if factor * power <= size * (1 + 1e-9)))
