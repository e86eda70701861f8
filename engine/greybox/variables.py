"""The quantities that elements are functions of: tags, and what can be derived from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.errors import InputError
from engine.data.signals import Signals
from engine.data.tags import Quantity, Tag
from engine.models.expression import Expression, Operation, apply, at_least, clipped, evaluate, lags_in
from engine.models.lags import Lag

REACH = 0.5
"""How far past its range in the data, as a share of that range, an equation follows a tag."""

_MILL_REACH = 0.05
"""A mill that starts or stops for the first time jumps out of its range, and no curve holds across that."""

_CLEAR_OF_ZERO = 0.1
"""A divisor's least value must be at least this share of its median."""


def rounded(value: float, spread: float) -> float:
    """The value to about a hundredth of `spread`, so that equations hold short numbers."""
    return round(float(value), 2 - int(np.floor(np.log10(spread)))) + 0.0


def significant(value: float, digits: int = 3) -> float:
    return float(f"{value:.{digits}g}")


@dataclass(frozen=True, eq=False)
class Variable:
    """An expression in undelayed tags, with its values on the rows where it has one."""

    name: str
    expression: Expression
    values: FloatArray
    quantity: Quantity = Quantity.UNKNOWN
    unit: str = ""

    @cached_property
    def low(self) -> float:
        return float(self.values.min())

    @cached_property
    def high(self) -> float:
        return float(self.values.max())

    @cached_property
    def median(self) -> float:
        return float(np.median(self.values))

    @property
    def varies(self) -> bool:
        return len(self.values) > 0 and self.high - self.low > 1e-9 * abs(self.high)

    @property
    def clear_of_zero(self) -> bool:
        """Whether it can be divided by without a pole in or near the data."""
        return len(self.values) > 0 and self.low > _CLEAR_OF_ZERO * abs(self.median)

    @property
    def divisor(self) -> Expression:
        """The expression, kept as far from zero in any later file as it nearly was in this one."""
        return at_least(self.expression, significant(self.low / 2))

    @property
    def held(self) -> "Variable":
        """The variable, kept within reach of its data so that a wild reading cannot carry the output off."""
        span = self.high - self.low
        reach = span * (_MILL_REACH if self.quantity is Quantity.MILL else REACH)
        low, high = rounded(self.low - reach, span), rounded(self.high + reach, span)
        return replace(self, expression=clipped(self.expression, low, high))

    def levels(self, first: float, last: float, count: int) -> tuple[float, ...]:
        """Evenly spaced values between two of its quantiles."""
        low, high = np.quantile(self.values, [first, last])
        low, high = (low, high) if high - low > 1e-6 * (self.high - self.low) else (self.low, self.high)
        return tuple(sorted({rounded(level, high - low) for level in np.linspace(low, high, count)}))


class Variables:
    """The input tags that vary, and a way to derive more from them."""

    def __init__(self, signals: Signals, inputs: Sequence[int]) -> None:
        self._inputs = signals.inputs
        self.names = [tag.name for tag in signals.input_tags]
        tags = (self._tag(column, signals.input_tags[column]) for column in inputs)
        self.tags = [tag.held for tag in tags if tag.varies]

    def named(self, name: str) -> Expression:
        for tag in self.tags:
            if tag.name == name:
                return tag.expression
        raise InputError(f"'{name}' never changes or is mostly missing. Leave it out.")

    def of(self, *quantities: Quantity) -> list[Variable]:
        """The tags of these quantities, in the quantities' order."""
        return [tag for quantity in quantities for tag in self.tags if tag.quantity == quantity]

    def derive(self, name: str, expression: Expression) -> Variable:
        lags = lags_in(expression)
        columns = self._inputs[:, [lag.input for lag in lags]]
        columns = columns[np.isfinite(columns).all(axis=1)]
        with np.errstate(all="ignore"):
            values = evaluate(expression, dict(zip(lags, columns.T, strict=True)))
        return Variable(name, expression, np.atleast_1d(values))

    def total(self, name: str, parts: Sequence[Expression]) -> Variable:
        return self.derive(name, Operation("add", tuple(parts), name=name))

    def ratios(self, numerators: Sequence[Variable], divisors: Sequence[Variable]) -> Iterator[Variable]:
        for top in numerators:
            for bottom in divisors:
                if bottom.clear_of_zero:
                    quotient = apply("divide", top.expression, bottom.divisor)
                    ratio = self.derive(f"{top.name} to {bottom.name}", quotient)
                    if ratio.varies:
                        yield ratio.held

    def _tag(self, column: int, tag: Tag) -> Variable:
        return replace(self.derive(tag.name, Lag(column)), quantity=tag.quantity, unit=tag.unit)
