"""A square law between what the lags carry and the output.

A tank drains as the root of its level, so it responds more slowly when it is full. No sum of terms through
fixed lags does that, but the square of one nearly does.
"""

from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import FloatArray
from engine.data.signals import Signals
from engine.models.expression import Expression, apply, at_least


@dataclass(frozen=True)
class Bend:
    """`y = (Z + y₀)² / 4y₀`, y₀ being the `centre`. Near it Z moves as y does, so Z has the output's unit."""

    centre: float

    def inner(self, output: FloatArray) -> FloatArray:
        return np.asarray(2 * np.sqrt(self.centre * np.maximum(output, 0)) - self.centre)

    def outer(self, inner: FloatArray) -> FloatArray:
        return np.asarray(np.maximum(inner + self.centre, 0) ** 2 / (4 * self.centre))

    def inner_expression(self, output: Expression) -> Expression:
        root = apply("sqrt", apply("multiply", self.centre, at_least(output, 0.0)))
        return apply("add", apply("multiply", 2.0, root), -self.centre)

    def outer_expression(self, inner: Expression) -> Expression:
        square = apply("power", at_least(apply("add", inner, self.centre), 0.0), 2.0)
        return apply("divide", square, 4 * self.centre)


def straightened(signals: Signals, bend: Bend | None) -> Signals:
    """With Z for the target, on which the equation is linear in its coefficients."""
    return signals if bend is None else replace(signals, target=bend.inner(signals.target))
