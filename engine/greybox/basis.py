"""Basis functions, and the variables that they are functions of: tags, and what is derived from them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.errors import InputError
from engine.core.series import significant
from engine.data.signals import Signals
from engine.greybox.genome import FORMS
from engine.greybox.settings import Element
from engine.models.expression import Expression, Operation, apply, at_least, clipped, evaluate, lags_in
from engine.models.lags import Lag
from engine.plant.tag import Quantity, Tag

REACH = 0.5
"""How far past its range in the data, as a share of that range, an equation follows a tag."""

_MILL_REACH = 0.05
"""A mill that starts or stops for the first time jumps out of its range, and no curve holds across that."""

_CLEAR_OF_ZERO = 0.1
"""A divisor's least value must be at least this share of its median."""
LEVELS = 49
"""How many values a nonlinear constant can take. A grid lets candidates share their columns."""

_STEEPEST = 4.0
"""The natural logarithm of the most that a power may change over the data."""
_HIGHEST_POWER = 40.0
"""A tag that moves by a few percent, like an absolute temperature, needs a high power to bend at all."""
_POWERS_FROM_ZERO = np.arange(0.3, 3.05, 0.1)
"""Positive, since a negative power has a pole at zero."""
_ZERO_OFFSET = 0.02
"""A flow meter at rest may read below zero by this share of its highest value."""
_CENTRES, _KNEES = (0.01, 0.99), (0.05, 0.95)
"""Quantiles of a tag. A threshold needs rows on both of its sides."""


def rounded(value: float, spread: float) -> float:
    """The value to about a hundredth of `spread`, so that equations hold short numbers."""
    return round(float(value), 2 - int(np.floor(np.log10(spread)))) + 0.0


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
        self.overfire = self.group(Quantity.OVERFIRE_AIR, "mean overfire air")
        self.groups = [*self.overfire, *self.group(Quantity.DAMPER, "mean damper")]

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

    def group(self, quantity: Quantity, name: str) -> list[Variable]:
        """The mean of this quantity's tags, if there are several and they have one unit."""
        parts = self.of(quantity)
        if len(parts) < 2 or len({part.unit for part in parts}) > 1:
            return []
        total = apply("add", *(part.expression for part in parts))
        mean = self.derive(name, Operation("divide", (total, float(len(parts))), name=name))
        return [replace(mean, unit=parts[0].unit)] if mean.varies else []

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


@dataclass(frozen=True, eq=False)
class BasisFunction:
    """An element applied to particular tags. `build` gives the undelayed factor for one of `constants`."""

    code: str
    build: Callable[[float], Expression]
    constants: tuple[float, ...] = (0.0,)

    @cached_property
    def element(self) -> Element:
        return FORMS[self.code.partition(":")[0]][0]

    @cached_property
    def inputs(self) -> tuple[int, ...]:
        return tuple(lag.input for lag in lags_in(self.build(self.constants[0])))


def fixed(code: str, expression: Expression) -> BasisFunction:
    """A basis function without a nonlinear constant."""
    return BasisFunction(code, lambda _: expression)


def generic_functions(tag: Variable) -> Iterator[BasisFunction]:
    """The basis functions that suit a tag of any quantity."""
    x, name = tag.expression, tag.name
    yield fixed(f"proportional:{name}", x)
    if len(np.unique(tag.values)) <= 2:
        return  # Every function of an on/off tag is a straight line.
    centres, knees = tag.levels(*_CENTRES, LEVELS), tag.levels(*_KNEES, LEVELS)
    minus_x = apply("multiply", -1.0, x)
    yield BasisFunction(f"line:{name}", lambda at: apply("add", x, -at), centres)
    yield BasisFunction(f"parabola:{name}", lambda at: apply("power", apply("add", x, -at), 2.0), centres)
    yield BasisFunction(f"above:{name}", lambda at: apply("max", apply("add", x, -at), 0.0), knees)
    yield BasisFunction(f"below:{name}", lambda at: apply("max", apply("add", at, minus_x), 0.0), knees)
    yield from _power(tag)


def _power(tag: Variable) -> Iterator[BasisFunction]:
    if tag.clear_of_zero:
        steepest = min(_STEEPEST / np.log(tag.high / tag.low), _HIGHEST_POWER)
        form, base = "power", apply("divide", tag.divisor, significant(tag.median))
        powers = np.delete(np.linspace(-steepest, steepest, LEVELS), LEVELS // 2)
    elif tag.high > 0 and tag.low > -_ZERO_OFFSET * tag.high:
        form, base = "power-from-zero", apply("divide", at_least(tag.expression, 0.0), significant(tag.high))
        powers = _POWERS_FROM_ZERO
    else:
        return
    constants = tuple(sorted({significant(power, 2) for power in powers}))
    yield BasisFunction(f"{form}:{tag.name}", lambda power: apply("power", base, power), constants)
