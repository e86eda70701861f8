"""What is usual for a tag: the thresholds that cleaning learns, and stores for new files."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray

FEWEST_ROWS = 30
"""With fewer readings than this, nothing is learnt and only the rules without thresholds apply."""

_CODES = [sign * (10.0**digits - 1) for sign in (1, -1) for digits in range(3, 10)]
_CODES += [-99, -99.9, -99.99, -999.9, -999.99, -9999.9, -9999.99, 9999.9, 9999.99, -8888, -10_000, -1e6]
_CODES += [32767, -32767, -32768, 65535, 2.0**31 - 1, -(2.0**31), 2.0**32 - 1, 1e9, -1e9, 1e10, -1e10]
_MOST_ROWS = 60_000


@dataclass(frozen=True)
class Norms:
    """`low` and `high` bound the middle 99% of the readings, and `lower_decile` the lowest tenth.

    `step` is a large change from one row to the next, but a usual one. `frozen_rows` equal readings in a row
    are more than chance explains; it is None for a tag that rightly holds its value. `every` is the usual
    number of rows from one reading to the next.
    """

    low: float
    lower_decile: float
    median: float
    high: float
    step: float
    frozen_rows: int | None
    every: int = 1

    @property
    def spread(self) -> float:
        return self.high - self.low


def is_code(values: FloatArray) -> BoolArray:
    """The numbers that loggers write in place of a reading."""
    found = (values <= -99) | (values >= 999)
    large = values[found]
    found[found] = np.isin(large, _CODES) | (np.abs(large) >= 1e20)
    return found


def learn_norms(values: FloatArray) -> Norms | None:
    """From consecutive rows, with NaN for those that must not count."""
    rows = np.flatnonzero(np.isfinite(values) & ~is_code(values))
    values = values[rows]
    if len(values) < FEWEST_ROWS:
        return None
    stride = 1 + len(values) // _MOST_ROWS
    # Order statistics, so that in a short recording one glitch cannot drag a bound towards itself.
    ordered = np.sort(values[::stride])
    trimmed = max(len(ordered) // 200, 2)
    low, decile, median, high = ordered[
        [trimmed, len(ordered) // 10, len(ordered) // 2, -1 - trimmed]
    ].tolist()
    changes = np.diff(values)
    moves = np.flatnonzero(changes)
    step = (
        float(np.quantile(np.abs(changes[moves[::stride]]), 0.9)) if len(moves) >= FEWEST_ROWS else high - low
    )
    return Norms(low, decile, median, high, step, _frozen_rows(np.diff(moves), len(values)), spacing_of(rows))


def spacing_of(rows: IntArray) -> int:
    """The number of rows within which nine readings in ten are followed by the next."""
    return (
        round(float(np.quantile(np.diff(rows)[:: 1 + len(rows) // _MOST_ROWS], 0.9))) if len(rows) > 1 else 1
    )


def _frozen_rows(holds: IntArray, rows: int) -> int | None:
    """A live sensor repeats a reading by chance or through the historian's dead band, but not for long."""
    if len(holds) < FEWEST_ROWS:
        return None
    limit = 8 * int(np.quantile(holds, 0.95, method="higher")) - 3
    long = holds[holds >= limit]
    # A tag that spends much of its time in many long holds is a set-point.
    return None if len(long) >= 4 and long.sum() > rows / 3 else limit
