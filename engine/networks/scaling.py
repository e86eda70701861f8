"""From the tags' units to columns of order one, and the bounds that keep extrapolation in check."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.core.arrays import FloatArray
from engine.models.ridge import spreads

MARGIN = 0.25
"""How far past the range of the training data, as a share of it, inputs are followed and outputs may go."""
_PILED_UP = 0.02
"""With this share of its rows at the very end of its range, the target has a ceiling or a floor there."""


@dataclass(frozen=True, eq=False)
class Scaling:
    """`mean`, `spread`, `low` and `high` have an entry per delayed input.

    Past outputs become the last one and the changes between them, divided by `past_spread`. Successive
    outputs are nearly equal, so a node would otherwise need huge weights to see which way they are moving.
    """

    mean: FloatArray
    spread: FloatArray
    low: FloatArray
    high: FloatArray
    target_mean: float
    target_spread: float
    target_low: float
    target_high: float
    past_spread: FloatArray

    @classmethod
    def of(cls, delayed: FloatArray, target: FloatArray, past_spread: FloatArray) -> Self:
        """The scaling for complete rows of (rows, lags) inputs and their target."""
        margin = MARGIN * np.ptp(delayed, axis=0)
        lowest = -_ceiling(-target)
        return cls(
            mean=delayed.mean(axis=0),
            spread=spreads(delayed),
            low=delayed.min(axis=0) - margin,
            high=delayed.max(axis=0) + margin,
            target_mean=float(target.mean()),
            target_spread=float(target.std()),
            # A concentration that has never been negative will not become so.
            target_low=max(lowest, 0.0) if target.min() >= 0 else lowest,
            target_high=_ceiling(target),
            past_spread=past_spread,
        )

    @property
    def past_map(self) -> FloatArray:
        """The matrix that turns scaled past outputs into their columns."""
        order = len(self.past_spread)
        changes = np.eye(order, k=1) - np.eye(order)
        changes[:1, :1] = 1.0
        return changes / self.past_spread

    @property
    def scaled_bounds(self) -> tuple[float, float]:
        low, high = self.target(np.array([self.target_low, self.target_high]))
        return float(low), float(high)

    def inputs(self, delayed: FloatArray) -> FloatArray:
        """The constant 1 and the bounded, scaled inputs, along the last axis."""
        columns = np.ones((*delayed.shape[:-1], len(self.mean) + 1))
        columns[..., 1:] = (np.clip(delayed, self.low, self.high) - self.mean) / self.spread
        return columns

    def past(self, outputs: FloatArray) -> FloatArray:
        return self.target(outputs) @ self.past_map

    def target(self, values: FloatArray) -> FloatArray:
        return (values - self.target_mean) / self.target_spread

    def restore(self, scaled: FloatArray) -> FloatArray:
        return self.target_mean + self.target_spread * scaled


def _ceiling(values: FloatArray) -> float:
    highest, span = float(values.max()), float(np.ptp(values))
    at_end = np.count_nonzero(values >= highest - 1e-4 * span)
    return highest if at_end >= max(_PILED_UP * len(values), 10) else highest + MARGIN * span
