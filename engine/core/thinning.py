"""Long series reduced to what a screen can show."""

import numpy as np

from engine.core.arrays import FloatArray


def thinned(
    x: FloatArray, y: FloatArray, span: tuple[float, float], columns: int
) -> tuple[FloatArray, FloatArray]:
    """The points within `span`, reduced to the least and greatest value in each of `columns` equal parts.

    `x` ascends. Peaks survive, and a part is NaN only where all of its values are, so gaps stay gaps.
    """
    start, stop = np.searchsorted(x, span)
    shown = slice(max(start - 1, 0), stop + 1)
    x, y = x[shown], y[shown]
    if len(x) <= 2 * columns:
        return x, y
    firsts = np.unique(np.append(0, np.searchsorted(x, np.linspace(*span, columns + 1))))
    firsts = firsts[firsts < len(x)]
    extremes = np.column_stack([np.fmin.reduceat(y, firsts), np.fmax.reduceat(y, firsts)])
    return np.repeat(x[firsts], 2), extremes.ravel()
