"""Levenberg-Marquardt training: `w ← w − (JᵀJ + λD)⁻¹ Jᵀe` (Hagan and Menhaj, 1994), with weight decay."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy.linalg import block_diag
from scipy.linalg.lapack import dposv

from engine.core.arrays import FloatArray
from engine.networks.derivatives import Pass
from engine.networks.layers import Layers
from engine.networks.samples import Samples

_FIRST_DAMPING = 1e-2
_LAST_DAMPING = 1e8
_SETTLED_STEPS = 3
_METRIC_ROWS = 2_000
_FEEDBACK_UNIT = 0.2
"""Nodes that lean on past outputs can latch or swing, so those weights are held closer to zero."""


class Stop(StrEnum):
    """Why training ended, as words that follow "because"."""

    SETTLED = "the error had stopped falling"
    MINIMUM = "no step could lower the error further"
    STEPS = "the allowed number of steps was reached"


@dataclass(frozen=True, eq=False)
class Decay:
    """Draws a network towards `linear`, a network without nodes, at a cost of `strength · Σ distance²`.

    Distances of output weights are counted in units of `gain`. A slow plant needs small ones, since each step
    adds to the last, and this makes one strength mean the same for slow and fast plants.
    """

    strength: float
    linear: Layers
    gain: float = 1.0
    order: int = 0

    @property
    def column_units(self) -> FloatArray:
        """The unit of a node's weight on each column."""
        return np.append(np.ones(len(self.linear.direct) - self.order), np.full(self.order, _FEEDBACK_UNIT))

    def terms(self, nodes: int) -> tuple[FloatArray, FloatArray, FloatArray]:
        """For each weight of a network: where it is drawn to, its unit, and how strongly it is drawn."""
        width = len(self.linear.direct)
        centre = np.append(np.zeros(nodes * (width + 1)), self.linear.direct)
        units = np.append(np.tile(self.column_units, nodes), np.full(nodes + width, self.gain))
        strengths = np.full(len(units), self.strength)
        strengths[-width] = 0.0
        return centre, units, strengths


def minimise(
    layers: Layers,
    samples: Samples,
    decay: Decay,
    steps: int,
    on_step: Callable[[Pass], None],
    tolerance: float = 3e-4,
) -> tuple[Pass, Stop]:
    """Train until a few steps in a row each gain less than `tolerance` of the cost.

    The damping λ follows how well the last step's gain was foreseen (Nielsen, 1999).
    """
    centre, units, strengths = decay.terms(layers.nodes)

    def cost_of(run: Pass) -> float:
        return run.loss + float(strengths @ ((run.layers.vector() - centre) / units) ** 2)

    metric = _step_metric(samples, layers.nodes)
    current = Pass.of(layers, samples)
    cost = cost_of(current)
    damping, small_gains = _FIRST_DAMPING * cost, 0
    for step in range(steps):
        weights = current.layers.vector()
        curvature, slope = current.step_equations(step)
        curvature *= np.outer(units, units)
        curvature[np.diag_indices_from(curvature)] += strengths
        slope = units * slope + strengths * (weights - centre) / units
        growth = 2.0
        while True:
            move = _solve(curvature + damping * metric, -slope)
            if move is not None:
                trial = Pass.of(Layers.from_vector(weights + units * move, samples.width), samples)
                if (gain := cost - cost_of(trial)) > 0:
                    break
            damping, growth = max(damping, 1e-12) * growth, 2 * growth
            if damping > _LAST_DAMPING:
                return current, Stop.MINIMUM
        foreseen = float(move @ (damping * (metric @ move) - slope))
        damping *= max(1 / 4, 1 - (2 * min(gain / foreseen, 1.0) - 1) ** 3)
        small_gains = small_gains + 1 if gain < tolerance * cost else 0
        current, cost = trial, cost - gain
        on_step(current)
        if small_gains == _SETTLED_STEPS:
            return current, Stop.SETTLED
    return current, Stop.STEPS


def _step_metric(samples: Samples, nodes: int) -> FloatArray:
    """D in `JᵀJ + λD`: a step counts by how far it moves the nodes' sums on the data.

    Plant inputs move together. With D = I, a difference between two of them would be learnt very slowly.
    """
    columns = samples.columns(samples.past, slice(samples.lead, None, max(samples.rows // _METRIC_ROWS, 1)))
    moments = columns @ columns.T / columns.shape[1] + 0.01 * np.eye(samples.width)
    return np.asarray(block_diag(*[moments] * nodes, np.eye(nodes), moments))


def _solve(matrix: FloatArray, right: FloatArray) -> FloatArray | None:
    """By Cholesky; None where rounding has left the matrix short of positive definite."""
    _, solution, failed = dposv(matrix.T, right, lower=True, overwrite_a=True)
    return None if failed or not np.isfinite(solution).all() else solution
