"""The coefficients of one equation, and how uncertain they are."""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import FloatArray
from engine.data.signals import Signals
from engine.greybox.bend import Bend, straightened
from engine.greybox.equation import Equation, Factor, Term, product_of
from engine.greybox.noise import Noise
from engine.greybox.sample import ceiling_of, take_sample
from engine.greybox.shrinkage import ridge_for
from engine.greybox.signs import SignProbes, solve_rising
from engine.greybox.variables import rounded
from engine.models.drift import discount_levels
from engine.models.expression import lags_in

_JACKKNIFE_BLOCKS = 10
_HUBER = 1.345 / 0.6745
"""Huber's knee in median absolute residuals, at which normal errors lose only 5% of efficiency."""
_REWEIGHTINGS = 5
_PROBED_ROWS = 1000


def fit_equation(
    terms: Sequence[tuple[Factor, ...]],
    time_constants: tuple[float, ...],
    signals: Signals,
    signs: dict[int, int],
    noise: Noise,
    bend: Bend | None = None,
) -> Equation:
    """Least squares on the free-run error of all rows, discounting drift and, by Huber's weights, spikes."""
    products = [product_of(term) for term in terms]
    lags = lags_in(*products)
    inputs = [lag.input for lag in lags]
    settling = max(lag.delay for lag in lags) + round(3 * sum(time_constants))
    sample = take_sample(straightened(signals, bend), inputs, settling)
    columns = [sample.standardised(sample.values(product), time_constants) for product in products]
    ones = sample.response(np.ones(len(sample.rows)), time_constants)
    design = np.array([ones, *(column.values for column in columns), sample.driven(time_constants)]).T
    design = discount_levels(design, sample.scored_among(noise.block_rows), noise.level_weight)
    means, spreads = np.array([c.mean for c in columns]), np.array([c.spread for c in columns])
    probes = SignProbes(sample, {column: signs[column] for column in signs if column in inputs}, _PROBED_ROWS)
    rises = np.array([probes.rises(product) for product in products]).T / spreads
    solution, errors = _robust_fit(design, np.pad(rises, ((0, 0), (1, 0))))
    coefficients = solution[1:] / spreads
    numbers = np.column_stack([coefficients, errors[1:] / spreads, means, spreads]).tolist()
    fitted = (Term(factors, *row) for factors, row in zip(terms, numbers, strict=True))
    return Equation(
        signals.input_tags,
        signals.target_tag,
        float(sample.origin + solution[0] - coefficients @ means),
        tuple(sorted(fitted, key=lambda term: -term.swing)),
        time_constants,
        *_bounds(signals.target),
        bend,
    )


def _robust_fit(columns: FloatArray, rises: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The weights that give the last column from the others, and their standard errors.

    Plant residuals are slow, so the textbook errors, which take rows to be independent, are far too small.
    These come from leaving out one time block after another.
    """
    weights = np.ones(len(columns))
    for _ in range(_REWEIGHTINGS):
        solution = solve_rising(*_normal_equations(columns, weights), rises)
        residuals = np.abs(columns @ np.append(solution, -1))
        knee = _HUBER * np.median(residuals)
        weights = knee / np.maximum(residuals, knee) if knee > 0 else weights
    blocks = np.arange(len(columns)) * _JACKKNIFE_BLOCKS // len(columns)
    parts = [
        np.linalg.solve(*_normal_equations(columns, weights * (blocks != block)))
        for block in range(_JACKKNIFE_BLOCKS)
    ]
    return solution, np.sqrt((_JACKKNIFE_BLOCKS - 1) * np.var(parts, axis=0))


def _normal_equations(columns: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    gram = columns.T * (weights / weights.sum()) @ columns
    gram += ridge_for(gram)
    return gram[:-1, :-1], gram[:-1, -1]


def _bounds(target: FloatArray) -> tuple[float, float]:
    """Wide limits on the output, which is never negative unless the target has been."""
    low, high = float(np.nanmin(target)), float(np.nanmax(target))
    span = high - low or 1.0
    floor = rounded(low - span, span)
    top = rounded(high + 2 * span, span) if ceiling_of(target) is None else high
    return max(floor, 0.0) if low >= 0 else floor, top
