"""An offer is an element applied to particular tags. These are the ones that suit a tag of any quantity."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.greybox.settings import Element
from engine.greybox.variables import Variable, significant
from engine.models.expression import Expression, apply, at_least, lags_in

LEVELS = 49
"""How many values a nonlinear constant can take. A grid lets candidates share their columns."""

_STEEPEST = 4.0
"""The natural logarithm of the most that a power may change over the data."""


@dataclass(frozen=True, eq=False)
class Offer:
    """`build` gives the undelayed factor for one of `constants`. `meaning` is unique, and names the offer."""

    element: Element
    meaning: str
    build: Callable[[float], Expression]
    constants: tuple[float, ...] = (0.0,)

    @cached_property
    def inputs(self) -> tuple[int, ...]:
        return tuple(lag.input for lag in lags_in(self.build(self.constants[0])))


def fixed(element: Element, meaning: str, expression: Expression) -> Offer:
    """An offer without a nonlinear constant."""
    return Offer(element, meaning, lambda _: expression)


def generic_offers(tag: Variable) -> Iterator[Offer]:
    x = tag.expression
    yield fixed(Element.LINEAR, f"proportional to {tag.name}", x)
    if len(np.unique(tag.values)) <= 2:
        return  # Every function of an on/off tag is a straight line.
    centres, knees = tag.levels(0.01, 0.99, LEVELS), tag.levels(0.05, 0.95, LEVELS)
    yield Offer(
        Element.LINEAR, f"straight line in {tag.name}", lambda level: apply("add", x, -level), centres
    )
    yield Offer(
        Element.OPTIMUM,
        f"turning point in {tag.name}",
        lambda level: apply("power", apply("add", x, -level), 2.0),
        centres,
    )
    yield Offer(
        Element.THRESHOLD,
        f"{tag.name} above a threshold",
        lambda level: apply("max", apply("add", x, -level), 0.0),
        knees,
    )
    yield Offer(
        Element.THRESHOLD,
        f"{tag.name} below a threshold",
        lambda level: apply("max", apply("add", level, apply("multiply", -1.0, x)), 0.0),
        knees,
    )
    yield from _power(tag)


def _power(tag: Variable) -> Iterator[Offer]:
    if tag.clear_of_zero:
        # A tag that moves by a few percent, like an absolute temperature, needs a high power to bend at all.
        steepest = min(_STEEPEST / np.log(tag.high / tag.low), 40.0)
        meaning, base = f"power law in {tag.name}", apply("divide", tag.divisor, significant(tag.median))
        powers = np.delete(np.linspace(-steepest, steepest, LEVELS), LEVELS // 2)
    elif tag.high > 0 and tag.low > -0.02 * tag.high:
        meaning = f"power law in {tag.name} from zero"
        base = apply("divide", at_least(tag.expression, 0.0), significant(tag.high))
        powers = np.arange(0.3, 3.05, 0.1)
    else:
        return
    constants = tuple(sorted({significant(power, 2) for power in powers}))
    yield Offer(Element.POWER, meaning, lambda power: apply("power", base, power), constants)
