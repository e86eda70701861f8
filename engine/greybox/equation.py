"""A grey-box equation: a sum of terms, which the output follows through up to two first-order lags."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.arrays import FloatArray
from engine.data.tags import Tag
from engine.greybox.bend import Bend
from engine.greybox.genome import Gene
from engine.greybox.settings import Element
from engine.models.expression import Expression, Past, apply, clipped, evaluate, lags_in
from engine.models.lags import Lag


@dataclass(frozen=True, eq=False)
class Factor:
    """An element applied to delayed tags, with the guards that keep it finite."""

    gene: Gene
    element: Element
    expression: Expression

    @property
    def meaning(self) -> str:
        return self.gene.offer


def product_of(factors: Iterable[Factor]) -> Expression:
    return apply("multiply", *(factor.expression for factor in factors))


@dataclass(frozen=True, eq=False)
class Term:
    """`coefficient` times the factors' product, whose mean and standard deviation over the fitted rows are
    `mean` and `spread`. `uncertainty` is the coefficient's standard error."""

    factors: tuple[Factor, ...]
    coefficient: float
    uncertainty: float
    mean: float
    spread: float

    @property
    def swing(self) -> float:
        """The standard deviation of the term's part in the output."""
        return abs(self.coefficient) * self.spread

    @property
    def product(self) -> Expression:
        return product_of(self.factors)


@dataclass(frozen=True, eq=False)
class Equation:
    """`y(t) = Σ aᵢ y(t − i) + (1 − Σ aᵢ) S(t)`, held between `low` and `high`.

    `S = constant + Σ terms` is the steady output. The aᵢ come from positive time constants, in rows, so the
    equation is stable whatever was fitted. The terms that move it most come first. With a `bend`, the
    lags carry its Z in the place of y.
    """

    input_tags: tuple[Tag, ...]
    target_tag: Tag
    constant: float
    terms: tuple[Term, ...]
    time_constants: tuple[float, ...]
    low: float
    high: float
    bend: Bend | None = None

    @cached_property
    def lags(self) -> tuple[Lag, ...]:
        return lags_in(*(term.product for term in self.terms))

    @property
    def order(self) -> int:
        return len(self.time_constants)

    @property
    def size(self) -> int:
        """The number of terms, those in past outputs included and the constant not."""
        return len(self.terms) + self.order

    @property
    def parameter_count(self) -> int:
        return self.size + 1

    @cached_property
    def feedback(self) -> tuple[float, ...]:
        """The aᵢ."""
        poles = np.exp(-1 / np.array(self.time_constants))
        return tuple((-np.atleast_1d(np.poly(poles))[1:]).tolist())

    @property
    def gain(self) -> float:
        return 1 - sum(self.feedback)

    def products(self, delayed: FloatArray) -> FloatArray:
        """Each term without its coefficient, along a new last axis in place of the lags'."""
        values = {lag: delayed[..., column] for column, lag in enumerate(self.lags)}
        products = np.empty((*delayed.shape[:-1], len(self.terms)))
        for column, term in enumerate(self.terms):
            products[..., column] = evaluate(term.product, values)
        return products

    def steady_state(self, delayed: FloatArray) -> FloatArray:
        return self._output(self._drive(delayed))

    def simulate(self, delayed: FloatArray, past: FloatArray) -> FloatArray:
        if not self.order:
            return self.steady_state(delayed)
        return self._output(self._run(self.gain * self._drive(delayed), self._carried(past)))

    def features(self, delayed: FloatArray, past: FloatArray) -> FloatArray:
        means, spreads = [term.mean for term in self.terms], [term.spread for term in self.terms]
        return np.asarray((self.products(delayed) - means) / spreads)

    def expression(self) -> Expression:
        terms = (apply("multiply", term.coefficient, term.product) for term in self.terms)
        output = apply("add", self.constant, *terms)
        if self.order:
            past = (
                apply("multiply", weight, self.bend.inner_expression(Past(back)) if self.bend else Past(back))
                for back, weight in enumerate(self.feedback, 1)
            )
            output = apply("add", *past, apply("multiply", self.gain, output))
        return clipped(self.bend.outer_expression(output) if self.bend else output, self.low, self.high)

    def _carried(self, output: FloatArray) -> FloatArray:
        """What the lags carry when the output has these values."""
        return self.bend.inner(output) if self.bend else output

    def _output(self, carried: FloatArray) -> FloatArray:
        return np.clip(self.bend.outer(carried) if self.bend else carried, self.low, self.high)

    def _drive(self, delayed: FloatArray) -> FloatArray:
        return np.asarray(self.constant + self.products(delayed) @ [term.coefficient for term in self.terms])

    def _run(self, drive: FloatArray, past: FloatArray) -> FloatArray:
        first, second = (*self.feedback, 0.0)[:2]
        low, high = self._carried(np.array([self.low, self.high])).tolist()
        if len(drive) == 1:
            # One long run is some thirty times faster in plain floats than in arrays of one element.
            run = [float(past[0, -1]), float(past[0, 0])]
            for value in drive[0].tolist():
                run.append(min(max(first * run[-1] + second * run[-2] + value, low), high))
            return np.array([run[2:]])
        last, before, carried = past[:, 0], past[:, -1], np.empty_like(drive)
        for step in range(drive.shape[1]):
            carried[:, step] = np.clip(first * last + second * before + drive[:, step], low, high)
            last, before = carried[:, step], last
        return carried
