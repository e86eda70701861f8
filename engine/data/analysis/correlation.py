"""How strongly tags move together, at the same moment or one after the other."""

from collections.abc import Iterable

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, sampled
from engine.core.series import interpolated

LARGEST = 1e100  # Larger values count as missing, because their squares could overflow.
_SHORTEST_REACH, _LONGEST_REACH = 5, 120  # Rows by which a tag may trail: up to two hours of minute data.
# Quietens the noise that differences bring out. It is a kernel so that a project opens without SciPy.
_SMOOTHING = 0.5 ** np.arange(32)
# A peak of the cross-correlation must be sizeable, well above chance, and clearly above the other side's.
_LEAST_PEAK, _CHANCE_DEVIATIONS, _CLEARLY = 0.2, 5, 1.15


def correlation_matrix(columns: Iterable[FloatArray]) -> FloatArray:
    """Pearson's r of each pair over the rows that both have; NaN where one is constant there.

    Long series are judged on an even sample of their rows. Pandas takes the pairs one by one, which is
    slower than these matrix products.
    """
    values = np.array([sampled(column).copy() for column in columns], ndmin=2)
    known = np.abs(values) < LARGEST
    present = known.astype(np.float64)
    values = np.where(known, values, 0)
    means = values.sum(axis=1, keepdims=True) / present.sum(axis=1, keepdims=True).clip(1)
    values = present * (values - means)
    counts = (present @ present.T).clip(1)
    sums, squares = values @ present.T, values**2 @ present.T
    variances = squares - sums**2 / counts
    variances = np.where((variances > 1e-9 * squares) & (counts > 2), variances, np.nan)
    covariances = values @ values.T - sums * sums.T / counts
    return np.asarray(np.clip(covariances / np.sqrt(variances * variances.T), -1, 1))


def correlation(first: FloatArray, second: FloatArray) -> float:
    """One entry of `correlation_matrix`."""
    first, second = sampled(first), sampled(second)
    both = (np.abs(first) < LARGEST) & (np.abs(second) < LARGEST)
    first, second = first[both], second[both]
    varying = len(first) > 2 and np.ptp(first) > 0 and np.ptp(second) > 0
    return float(np.corrcoef(first, second)[0, 1]) if varying else np.nan


def closest_columns(target: FloatArray, columns: Iterable[FloatArray], most: int) -> list[int]:
    """The numbers of the columns that move most closely with the target, either way, the closest first."""
    strengths = np.nan_to_num([abs(correlation(column, target)) for column in columns])
    return [int(number) for number in np.argsort(-strengths, kind="stable")[:most]]


def trailing_rows(values: FloatArray, target: FloatArray, restarts: BoolArray) -> int:
    """By how many rows a tag's moves clearly come after the target's; 0 if they do not."""
    reach = min(_LONGEST_REACH, len(target) // 10)
    if reach < _SHORTEST_REACH:
        return 0
    size = 2 * len(target)
    smoothed = (np.convolve(moves(each, restarts), _SMOOTHING)[: len(each)] for each in (values, target))
    first, second = (np.fft.rfft(series, size) for series in smoothed)
    own = [np.fft.irfft(np.abs(spectrum) ** 2, size)[:reach] for spectrum in (first, second)]
    if min(own[0][0], own[1][0]) <= 0:
        return 0
    crossed = np.abs(np.fft.irfft(first * second.conj(), size)) / np.sqrt(own[0][0] * own[1][0])
    after, before = crossed[1:reach], max(crossed[0], crossed[-reach:].max())
    # Bartlett's variance of a cross-correlation between unrelated series that are each autocorrelated.
    chance = np.sqrt(max(2 * (own[0] @ own[1]) / (own[0][0] * own[1][0]) - 1, 1) / len(target))
    clear = after.max() > max(_LEAST_PEAK, _CHANCE_DEVIATIONS * chance, _CLEARLY * before)
    return int(np.argmax(after)) + 1 if clear else 0


def moves(values: FloatArray, restarts: BoolArray) -> FloatArray:
    """The change from row to row, spread evenly over missing rows, and none across a restart."""
    filled = interpolated(values)
    return np.where(restarts, 0, np.diff(filled, prepend=filled[:1]))


def standardised(values: FloatArray) -> FloatArray:
    return np.asarray((values - np.nanmean(values)) / (np.nanstd(values) or 1))
