"""What is usual for a tag: the thresholds that a record learns, and a model stores for new files."""

from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.importing.numbers import is_code

FEWEST_ROWS = 30
"""Too few rows to learn from, for a model or a threshold. Only rules without thresholds then apply."""

LEAP_STEPS = 6
"""The plant does not move this many usual steps in one row."""
RARELY_LOW = 0.5
"""Of the median: a tag that often reads lower says nothing by reading near zero."""

_NOISE = 0.02  # Of the high readings: an analyser's offset, which says nothing of what is usual.
_SIGNED = -0.1  # Of the top: a tag that swings lower is a deviation or a scaled value.
_MOST_ROWS = 60_000  # Sorting more rows would cost time, and hardly move a quantile.
_USUAL = 0.9  # The quantile of steps and spacings: large, but not set by a few faults.
_FROZEN_HOLDS, _FEWEST_FROZEN = 8, 5  # In rows: 5, and 8 more for each time that a reading usually repeats.
_SET_POINT_HOLDS, _SET_POINT_SHARE = 4, 1 / 3  # A set-point spends much of its time in many long holds.
_OVER_COMPRESSED = 2  # Times the longest that the historian has left a moving tag without a new value.
_ODD_ONES = 2  # So many of the longest stretches may be faults themselves.
_STEEP = 20  # In last digits: noise seldom repeats so large a step, but interpolation does.
_INTERPOLATED = 0.25  # Of the steep steps, those that repeat the one before.
_ONE_BAND = 1.5  # Of the least change.
# Of the changes, those of one band: most in a coarse reading, and a good part, of many sizes, in a dead band.
_COARSE, _BANDED, _BAND_SIZES = 0.5, 0.05, 3


@dataclass(frozen=True)
class Thresholds:
    """`low` and `high` bound the middle 99% of the readings, and `lower_decile` the lowest tenth.

    `step` is a large change from one row to the next, but a usual one. `frozen_rows` equal readings in a row
    are more than chance explains; it is None for a tag that rightly holds its value. `every` is the usual
    number of rows from one reading to the next. `floor` is the lowest tenth without the zeros, for a gas that
    is never nil although it often reads low.
    """

    low: float
    lower_decile: float
    median: float
    high: float
    step: float
    frozen_rows: int | None
    every: int = 1
    floor: float | None = None

    @property
    def spread(self) -> float:
        return self.high - self.low

    @property
    def is_rarely_low(self) -> bool:
        return 0 < RARELY_LOW * self.median < self.lower_decile

    @property
    def least(self) -> float | None:
        """A low reading of the running unit; None for a tag that may rightly read nothing."""
        return self.lower_decile if self.is_rarely_low else self.floor


def learn_thresholds(
    values: FloatArray, fewest: int = FEWEST_ROWS, *, never_nil: bool = False
) -> Thresholds | None:
    """From consecutive rows. None with under the `fewest` readings."""
    rows = np.flatnonzero(np.isfinite(values) & ~is_code(values))
    values = values[rows]
    if len(values) < fewest:
        return None
    stride = 1 + len(values) // _MOST_ROWS
    # Order statistics, so that in a short recording one glitch cannot drag a bound towards itself.
    ordered = np.sort(values[::stride])
    trimmed = max(len(ordered) // 200, 2) if len(ordered) >= FEWEST_ROWS else 0
    places = [trimmed, len(ordered) // 10, len(ordered) // 2, -1 - trimmed]
    low, decile, median, high = ordered[places].tolist()
    changes = np.diff(values)
    moves = np.flatnonzero(changes)
    sizes = np.abs(changes[moves[::stride]])
    step = float(np.quantile(sizes, _USUAL)) if len(moves) >= FEWEST_ROWS else high - low
    if frozen_rows := _frozen_rows(np.diff(moves), len(values)):
        frozen_rows = max(frozen_rows, round(_OVER_COMPRESSED * _longest_compressed(changes, moves, step)))
    usual = Thresholds(low, decile, median, high, step, frozen_rows, spacing_of(rows))
    if never_nil and not usual.is_rarely_low and low > _SIGNED * high and high > 0:
        real = ordered[ordered > _NOISE * np.quantile(ordered, 0.95)]
        return replace(usual, floor=float(np.quantile(real, 0.1)))
    return usual


def spacing_of(rows: IntArray) -> int:
    """The number of rows within which nine readings in ten are followed by the next."""
    gaps = np.diff(rows)[:: 1 + len(rows) // _MOST_ROWS]
    return round(float(np.quantile(gaps, _USUAL))) if len(gaps) else 1


def _frozen_rows(holds: IntArray, rows: int) -> int | None:
    """A live sensor repeats a reading by chance or through the historian's dead band, but not for long."""
    if len(holds) < FEWEST_ROWS:
        return None
    # The 95% quantile. Nearly all holds are equal, so counting is far quicker than sorting.
    usual = int(np.bincount(holds).cumsum().searchsorted(np.ceil(0.95 * (len(holds) - 1)), "right"))
    limit = _FEWEST_FROZEN + _FROZEN_HOLDS * (usual - 1)
    long = holds[holds >= limit]
    return None if len(long) >= _SET_POINT_HOLDS and long.sum() > _SET_POINT_SHARE * rows else limit


def _longest_compressed(changes: FloatArray, moves: IntArray, step: float) -> int:
    """The most rows between two values that a historian stored while the sensor was alive, or 0.

    A swinging door is read back as straight lines, and a level line is only one of them. A dead band holds a
    value until the tag leaves it by a usual `step`, whereas a freeze ends with a jump.
    """
    sizes = np.abs(changes[moves])
    digit = sizes.min()
    straight = np.abs(np.diff(changes)) <= 2.5 * digit  # Each end of a step is rounded.
    steep = np.abs(changes[1:]) > _STEEP * digit
    least = sizes[sizes < _ONE_BAND * digit]
    banded = len(np.unique((least / digit).round(3))) >= _BAND_SIZES
    if steep.sum() >= FEWEST_ROWS and (straight & steep).sum() > _INTERPOLATED * steep.sum():
        corners = np.flatnonzero(~straight)
        lengths = np.diff(corners)[np.diff(np.cumsum(changes != 0)[corners]) > 0]
    elif len(least) > (_BANDED if banded else _COARSE) * len(sizes):
        lengths = np.diff(moves)[sizes[1:] <= step]
    else:
        return 0
    return int(np.sort(lengths)[-1 - _ODD_ONES]) if len(lengths) > _ODD_ONES else 0
