"""A grey-box equation: a sum of terms, which the output follows through up to two first-order filters."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from engine.core.arrays import FloatArray
from engine.data.signals import Signals
from engine.greybox.settings import Element
from engine.models.dynamics import Dynamics
from engine.models.expression import Expression, Past, apply, clipped, evaluate, lags_in
from engine.models.lags import Lag, delayed_inputs, row_ages
from engine.models.transform import Transform
from engine.plant.tag import Tag


def straightened(signals: Signals, transform: Transform | None) -> Signals:
    """With Z for the target, on which the equation is linear in its coefficients."""
    return signals if transform is None else replace(signals, target=transform.inner(signals.target))


class Variant(NamedTuple):
    """A basis function's label when the equation was fitted, with a gene's delay and constant."""

    label: str
    delay: int
    constant: float


@dataclass(frozen=True, eq=False)
class Factor:
    """The basis function with the code `basis` on delayed tags, with the guards that keep it finite."""

    basis: str
    variant: Variant
    element: Element
    expression: Expression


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
    equation is stable whatever was fitted. The terms that move it most come first. With a `transform`,
    the filters carry its Z in the place of y. An `oscillation` takes the place of the filters.
    """

    input_tags: tuple[Tag, ...]
    target_tag: Tag
    constant: float
    terms: tuple[Term, ...]
    time_constants: tuple[float, ...]
    low: float
    high: float
    transform: Transform | None = None
    oscillation: Dynamics | None = None

    @cached_property
    def lags(self) -> tuple[Lag, ...]:
        return lags_in(*(term.product for term in self.terms))

    @cached_property
    def dynamics(self) -> Dynamics:
        return self.oscillation or Dynamics(self.time_constants)

    @property
    def order(self) -> int:
        return self.dynamics.order

    @property
    def size(self) -> int:
        """The number of terms, each filter included, and the constant and an oscillation not."""
        return len(self.terms) + len(self.time_constants)

    @property
    def parameter_count(self) -> int:
        return len(self.terms) + self.order + 1

    @cached_property
    def feedback(self) -> tuple[float, ...]:
        """The aᵢ."""
        return tuple(self.dynamics.feedback.tolist())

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

    def shifted(self, by: float) -> "Equation":
        return replace(self, constant=self.constant + by)

    def expression(self) -> Expression:
        terms = (apply("multiply", term.coefficient, term.product) for term in self.terms)
        output = apply("add", self.constant, *terms)
        if self.order:
            past = (
                apply(
                    "multiply",
                    weight,
                    self.transform.inner_expression(Past(back)) if self.transform else Past(back),
                )
                for back, weight in enumerate(self.feedback, 1)
            )
            output = apply("add", *past, apply("multiply", self.gain, output))
        return clipped(
            self.transform.outer_expression(output) if self.transform else output, self.low, self.high
        )

    def _carried(self, output: FloatArray) -> FloatArray:
        """What the filters carry when the output has these values."""
        return self.transform.inner(output) if self.transform else output

    def _output(self, carried: FloatArray) -> FloatArray:
        return np.clip(self.transform.outer(carried) if self.transform else carried, self.low, self.high)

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


def contributions(equation: Equation, signals: Signals) -> FloatArray:
    """(terms, rows): how far each term moves the steady output from its mean; NaN without its inputs."""
    ages, terms = row_ages(signals, (lag.input for lag in equation.lags)), equation.terms
    products = equation.products(delayed_inputs(signals, equation.lags, ages))
    parts = (products - [term.mean for term in terms]) * [term.coefficient for term in terms]
    return np.where(ages >= 0, parts.T, np.nan)
