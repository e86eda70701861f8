"""A change of the output's scale, on which effects that multiply add up."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray
from engine.models.expression import Expression, Past, apply, at_least, clipped, evaluate

_WIDEST_RATIO = 1e6
"""Of an output to its centre, either way, which keeps the logarithm and its inverse finite."""


@dataclass(frozen=True)
class Transform:
    """Box and Cox's `Z = y₀ (1 + ((y / y₀)ᵖ − 1) / p)`, y₀ being the `centre`, and p the `power`.

    Near y₀, Z moves as y does, so it has the output's unit. A power of 0 is the logarithm, in which effects
    that multiply add up. The only other is ½, the root, which lies halfway.
    """

    centre: float
    power: float = 0.5

    def inner(self, output: FloatArray) -> FloatArray:
        return evaluate(self.inner_expression(Past(1)), {Past(1): output})

    def outer(self, inner: FloatArray) -> FloatArray:
        return evaluate(self.outer_expression(Past(1)), {Past(1): inner})

    def inner_expression(self, output: Expression) -> Expression:
        if not self.power:
            ratio = at_least(apply("divide", output, self.centre), 1 / _WIDEST_RATIO)
            return apply("multiply", self.centre, apply("add", 1.0, apply("log", ratio)))
        root = apply("sqrt", apply("multiply", self.centre, at_least(output, 0.0)))
        return apply("add", apply("multiply", 2.0, root), -self.centre)

    def outer_expression(self, inner: Expression) -> Expression:
        if not self.power:
            exponent = apply("add", apply("divide", inner, self.centre), -1.0)
            reach = float(np.log(_WIDEST_RATIO))
            return apply("multiply", self.centre, apply("exp", clipped(exponent, -reach, reach)))
        square = apply("power", at_least(apply("add", inner, self.centre), 0.0), 2.0)
        return apply("divide", square, 4 * self.centre)
