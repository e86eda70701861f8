"""The coefficients of one equation, and how uncertain they are."""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import FloatArray
from engine.data.signals import Signals
from engine.greybox import scoring
from engine.greybox.equation import Equation, Factor, Term
from engine.greybox.genome import Genome
from engine.greybox.library import Library
from engine.greybox.sample import take_sample
from engine.greybox.variables import rounded
from engine.models.expression import apply, lags_in

_JACKKNIFE_BLOCKS = 10
_HUBER = 1.345
_REWEIGHTINGS = 6


def factors_of(genome: Genome, library: Library) -> list[tuple[Factor, ...]]:
    return [tuple(library.offers[gene.offer].factor(gene) for gene in term) for term in genome.terms]


def fit_equation(
    terms: Sequence[tuple[Factor, ...]], time_constants: tuple[float, ...], signals: Signals, library: Library
) -> Equation:
    """Least squares on the free-run error of all rows, with Huber's weights against analyser spikes."""
    products = [apply("multiply", *(factor.expression for factor in term)) for term in terms]
    lags = lags_in(*products)
    settling = max(lag.delay for lag in lags) + round(3 * sum(time_constants))
    sample = take_sample(signals, [lag.input for lag in lags], settling)
    columns = np.array([sample.lagged(sample.values(p), time_constants)[sample.scored] for p in products]).T
    means, spreads = columns.mean(axis=0), columns.std(axis=0)
    spreads[spreads <= 1e-9 * np.abs(means)] = 1.0
    design = np.column_stack([np.ones(len(columns)), (columns - means) / spreads])
    weights = np.ones(len(design))
    for _ in range(_REWEIGHTINGS):
        residuals = np.abs(sample.target - design @ _solve(*_normal(design, sample.target, weights)))
        knee = _HUBER * np.median(residuals) / 0.6745
        weights = np.where(residuals > knee, knee / np.maximum(residuals, 1e-300), 1.0)
    solution = _solve(*_normal(design, sample.target, weights))
    coefficients = solution[1:] / spreads
    uncertainties = _jackknife(design, sample.target, weights)[1:] / spreads
    numbers = np.column_stack([coefficients, uncertainties, means, spreads]).tolist()
    return Equation(
        signals.input_tags,
        signals.target_tag,
        float(solution[0] - coefficients @ means),
        tuple(Term(factors, *row) for factors, row in zip(terms, numbers, strict=True)),
        time_constants,
        *_bounds(sample.target),
    )


def _normal(design: FloatArray, target: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    weighted = design.T * weights
    return weighted @ design, weighted @ target


def _solve(gram: FloatArray, moment: FloatArray) -> FloatArray:
    ridge = np.diag([0.0] + [scoring.RIDGE * gram[0, 0]] * (len(gram) - 1))
    return np.asarray(np.linalg.solve(gram + ridge, moment), dtype=np.float64)


def _jackknife(design: FloatArray, target: FloatArray, weights: FloatArray) -> FloatArray:
    """Standard errors from leaving out one time block after another, which allows for slow residuals."""
    gram, moment = _normal(design, target, weights)
    blocks = np.array_split(np.arange(len(design)), _JACKKNIFE_BLOCKS)
    parts = (_normal(design[rows], target[rows], weights[rows]) for rows in blocks)
    solutions = [_solve(gram - part_gram, moment - part_moment) for part_gram, part_moment in parts]
    return np.asarray(np.sqrt((_JACKKNIFE_BLOCKS - 1) * np.var(solutions, axis=0)))


def _bounds(target: FloatArray) -> tuple[float, float]:
    low, high = float(target.min()), float(target.max())
    span = high - low or 1.0
    floor = rounded(low - span, span)
    return max(floor, 0.0) if low >= 0 else floor, rounded(high + 2 * span, span)
