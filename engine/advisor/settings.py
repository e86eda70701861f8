"""What the operator tells the advisor."""

import math
from collections.abc import Iterable
from dataclasses import astuple, dataclass, field, replace
from enum import StrEnum
from typing import Any, Self

from engine.core.errors import InputError
from engine.core.text import figure


class Aim(StrEnum):
    """What advice makes as low as the limits allow."""

    NOX = "nox"
    COST = "cost"


@dataclass(frozen=True)
class Limit:
    """The range of a control or of a modelled output, and a control's largest step. None is no limit."""

    low: float | None = None
    high: float | None = None
    step: float | None = None

    @property
    def bounded(self) -> bool:
        return self.low is not None or self.high is not None

    @property
    def bounds(self) -> tuple[float, float]:
        return -math.inf if self.low is None else self.low, math.inf if self.high is None else self.high

    def shifted(self, by: float) -> Self:
        low, high = (None if end is None else round(end + by, 10) for end in (self.low, self.high))
        return replace(self, low=low, high=high)

    @classmethod
    def of_all(cls, limits: Iterable[Self]) -> Self:
        """The one that keeps them all."""
        lows, highs, steps = (
            [end for end in ends if end is not None] for ends in zip(*map(astuple, limits), strict=True)
        )
        return cls(max(lows, default=None), min(highs, default=None), min(steps, default=None))


@dataclass(frozen=True)
class Period:
    """From position `start` to position `end`, both included. See `engine.data.recipe` on positions."""

    start: float
    end: float


@dataclass(frozen=True)
class AdvisorSettings:
    """`replay` is the part of the watched data that counts as having happened; None is all of it.

    `o2_price` is the points of boiler efficiency that one more percent of O2 costs. `changed` names the
    controls that were moved on purpose between `before` and `after`; None lets every setting count.
    `hold` is a set-point for NOx, at which advice seeks the least reagent. Without one, the reagent stays.
    Without an `aim`, the prices decide: see `Case.aim`.
    """

    smallest_shift_percent: float = 6.0
    replay: Period | None = None
    limits: dict[str, Limit] = field(default_factory=dict)
    o2_price: float = 0.25
    before: Period | None = None
    after: Period | None = None
    changed: tuple[str, ...] | None = None
    seed: int = 0
    hold: float | None = None
    aim: Aim | None = None

    def limit(self, tag: str) -> Limit:
        return self.limits.get(tag, Limit())

    def with_period(self, field: str, period: Period | None) -> Self:
        """Set `replay`, `before` or `after`."""
        if period and period.start > period.end:
            raise InputError("The period would end before it begins. Change its other end first.")
        change: dict[str, Any] = {field: None if period == Period(-math.inf, math.inf) else period}
        return replace(self, **change)

    def with_limit(self, tag: str, limit: Limit) -> Self:
        low, high = limit.bounds
        if low > high:
            raise InputError(
                f"The low limit of '{tag}', {figure(low)}, is above its high limit, {figure(high)}. "
                "Change one of them."
            )
        if limit.step is not None and limit.step < 0:
            raise InputError(f"The largest step of '{tag}' cannot be negative. It holds both up and down.")
        limits = {**self.limits, tag: limit}
        return replace(self, limits={name: kept for name, kept in limits.items() if kept != Limit()})
