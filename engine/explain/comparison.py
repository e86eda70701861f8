"""A period beside ordinary operation: how far any series differed, and how far it does by chance."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.core.constants import HOUR_S, Z_90
from engine.core.series import filtered, finite, rows_in, scatter
from engine.explain.like_load import LikeLoad
from engine.explain.rows import UnitRows
from engine.plant.tag import Tag
from engine.plant.wording import amount

_STANDS_OUT = 2.5  # Spreads. By chance, one tag in a hundred differs by more.
_CLEAR = 3.5  # Spreads. A plant's readings have heavy tails, and dozens of series are compared.
_STRETCHES = 8  # Fewer stretches of ordinary operation do not show how they scatter.
_LEAST_KNOWN = 1 / 3  # Of the period. Fewer readings do not stand for it.
_MATERIAL = 0.05  # Of the difference. A smaller cause is lost in the others' errors.
_SMALL, _LARGE = 1 / 6, 1 / 3  # Of the spread. Of ten like causes, each makes a third of it.
_ROUNDING = 1e-6
_UPSET_S = HOUR_S / 2  # A mean over this hides a ramp's spike, and keeps an upset's edges.


@dataclass(frozen=True)
class Shift:
    """A series' `mean` in the period, and its `ordinary` one at like load. Both are NaN if not known.

    `spread` is the standard deviation of such means over ordinary stretches of the same length.
    """

    mean: float = np.nan
    ordinary: float = np.nan
    spread: float = np.nan

    @property
    def size(self) -> float:
        return self.mean - self.ordinary

    @property
    def score(self) -> float:
        return abs(self.size) / self.spread

    @property
    def margin(self) -> float:
        return Z_90 * self.spread

    @property
    def is_unusual(self) -> bool:
        """Nine ordinary stretches in ten differ by less."""
        return self.score > Z_90

    @property
    def stands_out(self) -> bool:
        return self.score > _STANDS_OUT

    @property
    def is_clear(self) -> bool:
        """No ordinary stretch is likely to differ by as much."""
        return self.score > _CLEAR

    def text(self, tag: Tag) -> str:
        return f"{amount(self.mean, tag)} against {amount(self.ordinary, tag)}"


class Comparison:
    """The `period` holds the slots at which the explained `values` and their ordinary ones are both known."""

    def __init__(self, rows: UnitRows, values: FloatArray, inside: BoolArray, ordinary: BoolArray) -> None:
        self.rows, self.values, self.like = rows, values, LikeLoad(rows, ordinary)
        self.period = np.flatnonzero(inside & np.isfinite(self.like.excess(values)))

    @cached_property
    def total(self) -> Shift:
        return self.shift(self.values)

    def mean(self, values: FloatArray) -> float:
        """Over the time of the period."""
        slots = self.period[np.isfinite(values[self.period])]
        if len(slots) <= _LEAST_KNOWN * len(self.period):
            return np.nan
        return float(np.average(values[slots], weights=self.rows.clock.seconds[slots]))

    def shift(self, values: FloatArray | None) -> Shift:
        if values is None or np.isnan(self.mean(excess := self.like.excess(values))):
            return Shift()
        mean, others = self.mean(values + 0 * excess), finite(excess[self.like.reference])
        length = max(min(len(self.period), len(others) // _STRETCHES), 1)
        sums = np.cumsum(others)
        spread = scatter(sums[length:] - sums[:-length]) / length
        return Shift(mean, mean - self.mean(excess), max(spread, _ROUNDING * abs(mean), _ROUNDING**2))

    def while_high(self, excess: FloatArray) -> Self:
        """The part of the period in which the excess was at half of its height or more."""
        size = rows_in(_UPSET_S, self.rows.clock.step_s)
        high = filtered(np.nan_to_num(excess), np.ones(size), size // 2)[self.period].clip(0)
        part = copy(self)
        part.period = self.period[2 * high * high.sum() >= high @ high]
        part.total = part.shift(self.values)
        return part

    def matters(self, effect: float, shown_by: Shift) -> bool:
        """In a period that was ordinary, a cause must itself be large and unusual to be named."""
        if self.total.score > 1:
            return bool(abs(effect) > max(_MATERIAL * abs(self.total.size), _SMALL * self.total.spread))
        return bool(shown_by.is_unusual and abs(effect) > _LARGE * self.total.spread)
