"""What each term of an equation means, how much it matters and how well it is known."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray
from engine.data.signals import Signals
from engine.greybox.equation import Equation
from engine.greybox.typesetting import Typesetter
from engine.models.lags import delayed_inputs, row_ages

_STUDENT_95 = 2.262
"""Student's t at 97.5% for the nine degrees of freedom of ten jackknife blocks."""


@dataclass(frozen=True)
class TermAccount:
    """`margin` is half the coefficient's 95% interval. `swing` is the standard deviation of the term's part
    in the output, and `share` that swing among all terms'."""

    formula: str
    meaning: str
    mechanism: str
    coefficient: float
    margin: float
    swing: float
    share: float

    @property
    def sign_is_sure(self) -> bool:
        return abs(self.coefficient) > self.margin


def account_for(equation: Equation, step_s: float | None) -> list[TermAccount]:
    typesetter = Typesetter(equation.input_tags, step_s)
    total = sum(term.swing for term in equation.terms) or 1.0
    return [
        TermAccount(
            typesetter.text(term.product),
            " × ".join(factor.meaning for factor in term.factors),
            "\n".join(dict.fromkeys(factor.element.mechanism for factor in term.factors)),
            term.coefficient,
            _STUDENT_95 * term.uncertainty,
            term.swing,
            term.swing / total,
        )
        for term in equation.terms
    ]


def contributions(equation: Equation, signals: Signals) -> FloatArray:
    """(terms, rows): how far each term moves the steady output from its mean; NaN without its inputs."""
    ages = row_ages(signals, (lag.input for lag in equation.lags))
    products = equation.products(delayed_inputs(signals, equation.lags, ages))
    parts = (products - [term.mean for term in equation.terms]) * [
        term.coefficient for term in equation.terms
    ]
    return np.where(ages >= 0, parts.T, np.nan)
