"""Long series reduced to what a screen can show."""

import numpy as np

from engine.core.arrays import FloatArray


def thinned_band(
    x: FloatArray, low: FloatArray, high: FloatArray, span: tuple[float, float], columns: int
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The rows within `span`, as the least `low` and greatest `high` in each of `columns` equal parts.

    `x` ascends. Peaks survive, and a part is NaN only where all of its values are, so gaps stay gaps.
    """
    start, stop = np.searchsorted(x, span)
    shown = slice(max(start - 1, 0), stop + 1)
    x, low, high = x[shown], low[shown], high[shown]
    if len(x) <= 2 * columns:
        return x, low, high
    firsts = np.unique(np.append(0, np.searchsorted(x, np.linspace(*span, columns + 1))))
    firsts = firsts[firsts < len(x)]
    return x[firsts], np.fmin.reduceat(low, firsts), np.fmax.reduceat(high, firsts)


def thinned(
    x: FloatArray, y: FloatArray, span: tuple[float, float], columns: int
) -> tuple[FloatArray, FloatArray]:
    """A line through the least and the greatest value in each part of `thinned_band`."""
    x, least, greatest = thinned_band(x, y, y, span, columns)
    return np.repeat(x, 2), np.column_stack([least, greatest]).ravel()
