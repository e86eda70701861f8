"""What a tag usually reads at each row's load, so that rows at different loads can be compared."""

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.constants import HOUR_S
from engine.explain.rows import UnitRows

_BAND = 0.05  # Of full load. Narrow enough for a tag to be nearly straight against load within each.
_BANDS = 30
_LEAST_S, _FEWEST_ROWS = 2 * HOUR_S, 5  # In a band. Less gives no mean worth comparing with.
_LEAST_SPREAD = 0.1  # Of a band. Loads that lie closer together show no slope.
SLIGHT = 0.05
"""Of a tag's own scatter. A smaller difference may be the load curve's error."""


class LikeLoad:
    """Within each band of load, a tag's usual value is its straight line through the `reference` slots.

    `bands` numbers each slot's band. The `covered` slots are those whose band has enough of the reference.
    """

    def __init__(self, rows: UnitRows, reference: BoolArray) -> None:
        known = np.isfinite(rows.load)
        # Full load, where a unit may stay for days, lies in the middle of its band.
        place = (np.nan_to_num(rows.load) / (_BAND * rows.full_load) + 0.5).clip(0, _BANDS - 0.5)
        self.bands: IntArray = place.astype(np.int64)
        self.reference, self._within = reference & known, np.where(known, place - self.bands, np.nan)
        self._fewest = max(_LEAST_S / rows.clock.step_s, _FEWEST_ROWS)
        self.covered: BoolArray = np.isfinite(self.usual(rows.load))

    def usual(self, values: FloatArray) -> FloatArray:
        """At each slot's load; NaN where the reference has too few readings at that load."""
        used = self.reference & np.isfinite(values)
        bands, x, y = self.bands[used], self._within[used], values[used]
        counts = np.bincount(bands, minlength=_BANDS)
        counts = np.where(counts >= self._fewest, counts, np.nan)
        x, y, xx, xy = (np.bincount(bands, term, _BANDS) / counts for term in (x, y, x * x, x * y))
        slopes = (xy - x * y) / np.maximum(xx - x * x, _LEAST_SPREAD**2)
        return np.asarray((y - slopes * x)[self.bands] + slopes[self.bands] * self._within)

    def excess(self, values: FloatArray) -> FloatArray:
        """Each reading less the usual one at its load."""
        return values - self.usual(values)
