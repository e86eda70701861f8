"""Holding an equation to the engineer's requirement that the output rises, or falls, with a tag."""

import numpy as np

from engine.core.arrays import FloatArray
from engine.greybox.sample import Sample
from engine.models.expression import Expression, evaluate, lags_in

_NUDGE = 0.02
_GOLDEN_RATIO = (5**0.5 - 1) / 2


class SignProbes:
    """Pairs of steady operating points, between which the output must not fall.

    Each is a row of the data with one tag nudged both ways: as it was on that row, and somewhere else in its
    range, where advice might move it.
    """

    def __init__(self, sample: Sample, signs: dict[int, int], rows: int) -> None:
        inputs = sample.signals.inputs[sample.rows]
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
