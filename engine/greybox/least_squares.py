"""An equation's coefficients and their uncertainty, under drift, spikes, a ridge and required signs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from engine.core.arrays import FloatArray
from engine.data.signals import Signals
from engine.greybox.basis import rounded
from engine.greybox.equation import Equation, Factor, Term, product_of, straightened
from engine.greybox.free_runs import FreeRuns, free_runs_of
from engine.greybox.library import Library
from engine.models.drift import (
    block_rows_for,
    can_tell_drift,
    discount_levels,
    independent_rows,
    level_weight,
)
from engine.models.dynamics import Dynamics
from engine.models.expression import Expression, evaluate, lags_in
from engine.models.lags import Lag
from engine.models.requirements import ceiling_of
from engine.models.transform import Transform

_GRID_STRIDE = 12
"""Only the rough response time is needed, so every few time constants of the grid are tried."""
_JACKKNIFE_BLOCKS = 10
"""Few enough to be longer than the residuals' memory, and enough to estimate a spread from."""
_HUBER = 1.345 / 0.6745
"""Huber's knee in median absolute residuals, at which normal errors lose only 5% of efficiency."""
_REWEIGHTINGS = 5
"""A fixed number of rounds of Huber's weights, which settle quickly."""
_PROBED_ROWS = 1000
"""Operating points at which the final coefficients must obey the required signs."""
_SETTLING = 3
"""After this many time constants, 95% of a wrong start has died away."""
_RIDGE, _LEAST_RIDGE = 0.03, 1e-9
"""The penalty where nothing is explained, and the least, which keeps identical terms solvable."""
_NUDGE = 0.02
"""The share of a tag's range across which a slope is probed."""
_GOLDEN_RATIO = (5**0.5 - 1) / 2
"""Its multiples cover a range evenly, without random draws."""


@dataclass(frozen=True)
class Noise:
    """The mean error of `block_rows` consecutive rows counts `level_weight` times: 1 where nothing drifts."""

    independent_rows: float = 1.0
    block_rows: int = 1
    level_weight: float = 1.0

    @classmethod
    def of(cls, runs: FreeRuns, library: Library) -> Self:
        """From the residuals of a straight line in every input, through the filter that suits it best."""
        columns = [runs.values(Lag(column)) for column in library.inputs]
        tried = [(), *((rows,) for rows in library.time_constants[::_GRID_STRIDE])]
        residuals = {sum(one, 0.0): runs.residuals(runs.design(columns, one), one) for one in tried}
        time_constant = min(residuals, key=lambda rows: residuals[rows].var())
        least = residuals[time_constant]
        # Drift makes a slow filter look a little better than none, but only a slow plant much better.
        response_rows = time_constant if least.var() < residuals[0.0].var() / 2 else 0.0
        block_rows = block_rows_for(len(runs.rows))
        if not can_tell_drift(block_rows, response_rows):
            return cls(max(independent_rows(least), 1.0))
        scored = runs.scored_among(block_rows)
        weight = level_weight(least, scored)
        judged = discount_levels(least[:, None], scored, weight**2)[:, 0]
        return cls(max(independent_rows(judged), 1.0), block_rows, weight)


def fit_equation(
    terms: Sequence[tuple[Factor, ...]],
    time_constants: tuple[float, ...],
    signals: Signals,
    signs: dict[int, int],
    noise: Noise,
    transform: Transform | None = None,
    oscillation: Dynamics | None = None,
) -> Equation:
    """Least squares on the free-run error of all rows, discounting drift and, by Huber's weights, spikes."""
    products = [product_of(term) for term in terms]
    lags = lags_in(*products)
    inputs = [lag.input for lag in lags]
    settling = max(lag.delay for lag in lags) + round(
        _SETTLING * (oscillation or Dynamics(time_constants)).response_rows
    )
    runs = replace(free_runs_of(straightened(signals, transform), inputs, settling), oscillation=oscillation)
    columns = [runs.standardised(runs.values(product), time_constants) for product in products]
    ones = runs.response(np.ones(len(runs.rows)), time_constants)
    design = np.array([ones, *(column.values for column in columns), runs.driven(time_constants)]).T
    design = discount_levels(design, runs.scored_among(noise.block_rows), noise.level_weight)
    means, spreads = np.array([c.mean for c in columns]), np.array([c.spread for c in columns])
    probes = SignProbes(runs, {column: signs[column] for column in signs if column in inputs}, _PROBED_ROWS)
    rises = np.array([probes.rises(product) for product in products]).T / spreads
    solution, errors = _robust_fit(design, np.pad(rises, ((0, 0), (1, 0))))
    coefficients = solution[1:] / spreads
    numbers = np.column_stack([coefficients, errors[1:] / spreads, means, spreads]).tolist()
    fitted = (Term(factors, *row) for factors, row in zip(terms, numbers, strict=True))
    return Equation(
        signals.input_tags,
        signals.target_tag,
        float(runs.origin + solution[0] - coefficients @ means),
        tuple(sorted(fitted, key=lambda term: -term.swing)),
        time_constants,
        *_bounds(signals.target),
        transform,
        oscillation,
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
    """One range below the target and two above, or its ceiling; never negative unless the target has been."""
    low, high = float(np.nanmin(target)), float(np.nanmax(target))
    span = high - low or 1.0
    floor = rounded(low - span, span)
    top = rounded(high + 2 * span, span) if ceiling_of(target) is None else high
    return max(floor, 0.0) if low >= 0 else floor, top


def ridge_for(gram: FloatArray) -> FloatArray:
    """What to add to the mean products of (a constant, terms of unit spread, the target).

    Plant tags move together, so least squares likes large terms that cancel, and these come apart when one
    sensor drifts. The penalty is in proportion to the share of the target's variance left unexplained:
    an equation that fits exactly keeps its exact coefficients.
    """
    terms = np.eye(len(gram))
    terms[0, 0] = terms[-1, -1] = 0.0
    moment = gram[:-1, -1]
    unexplained = gram[-1, -1] - moment @ np.linalg.solve((gram + _LEAST_RIDGE * terms)[:-1, :-1], moment)
    variance = gram[-1, -1] - moment[0] ** 2 / gram[0, 0]
    share = max(unexplained, 0.0) / variance if variance > 0 else 1.0
    return np.asarray((_LEAST_RIDGE + _RIDGE * share) * terms)


class SignProbes:
    """Pairs of steady operating points, between which the output must not fall.

    Each is a row of the data with one tag nudged both ways: as it was on that row, and somewhere else in its
    range, where advice might move it.
    """

    def __init__(self, runs: FreeRuns, signs: dict[int, int], rows: int) -> None:
        inputs = runs.signals.inputs[runs.rows]
        points = inputs[np.linspace(0, len(inputs) - 1, rows).astype(np.int64)]
        before, after = [points[:0]], [points[:0]]
        for column, sign in signs.items():
            low, span = inputs[:, column].min(), np.ptp(inputs[:, column])
            moved = points.copy()
            moved[:, column] = low + span * (np.arange(rows) * _GOLDEN_RATIO % 1)
            nudge = sign * _NUDGE * span * (np.arange(inputs.shape[1]) == column)
            before += [points - nudge, moved - nudge]
            after += [points + nudge, moved + nudge]
        self._points = np.array([np.concatenate(before), np.concatenate(after)])

    def rises(self, expression: Expression) -> FloatArray:
        """By how much the expression goes up across each pair."""
        ends = evaluate(expression, {lag: self._points[..., lag.input] for lag in lags_in(expression)})
        return np.asarray(ends[1] - ends[0])


def solve_rising(gram: FloatArray, moment: FloatArray, rises: FloatArray) -> FloatArray:
    """The least-squares solution c of `gram c = moment` under `rises c ≥ 0`.

    With `gram = L Lᵀ`, the constraints' multipliers μ ≥ 0 minimise `‖L⁻¹ (moment + risesᵀ μ)‖`.
    """
    solution = np.linalg.solve(gram, moment)
    if not (rises @ solution < 0).any():
        return np.asarray(solution, dtype=np.float64)
    from scipy.optimize import nnls  # Slow to import, and rarely needed.

    lengths = np.linalg.norm(rises, axis=1)
    directions = (rises[lengths > 0] / lengths[lengths > 0, None]).T
    whiten = np.linalg.inv(np.linalg.cholesky(gram))
    multipliers, _ = nnls(whiten @ directions, -whiten @ moment)
    return np.asarray(np.linalg.solve(gram, moment + directions @ multipliers), dtype=np.float64)
