"""Starting, training and shrinking the networks of one search, within a budget."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.progress import Progress, Update
from engine.models.model import Kind
from engine.networks.batch import Batch
from engine.networks.jacobian import ForwardPass
from engine.networks.levenberg_marquardt import Decay, Stop, minimise
from engine.networks.linear import ALL_FOLDS, VALIDATION_FOLD, LinearFit, without_fold
from engine.networks.network import Layers
from engine.networks.settings import NetworkSettings

OnStep = Callable[[ForwardPass], None]

TRIAL_FOLDS = (VALIDATION_FOLD, 1)
"""On which brief trials are judged: two far apart, since drift can favour any kind on one."""
_LEAST_THINNED_ROWS, _JUDGED_ROWS = 2_500, 8_000
"""However tight the budget, a network learns from this many rows. It is judged on at most that many."""
_BIAS_SPREAD, _FIRST_OUTPUT = 0.7, 0.05
"""Of random nodes: they bend at different places within the data, and as yet add little to the output."""
_FILLING, _RECURRENT_FILLING, _ROW_OVERHEAD = 80, 200, 40
"""Filling one entry of the Jacobian, in multiplications of `JᵀJ`; and a row's other work, in entries."""
_STEP_OVERHEAD, _TIME_STEP_OVERHEAD = 2e7, 1.5e6
"""The interpreter's work for a training step, and for each step through time, in multiplications."""
_GUIDED_STEPS, _LASTING_PULL = 15, 0.25
"""For a plant that swings: the first steps under the full pull, and the share of it that stays."""


def reporting(progress: Progress, update: Update) -> Callable[..., None]:
    return lambda *_: progress(update)


class Purpose(IntEnum):
    """Each has random draws of its own, so that setting one stage by hand leaves the others as they were."""

    JUDGING = 0
    DECAY = 1
    PRUNING = 2
    MEMBER = 3
    REFIT = 4


@dataclass(frozen=True)
class Budget:
    """What one network's training may cost: in millions of multiplications, so that a seed fixes the result.

    Small problems get more steps, up to `most_steps`. Large ones get `fewest_steps`, on fewer rows.
    """

    work: float
    fewest_steps: int
    most_steps: int

    def steps(self, batch: Batch, nodes: int) -> int:
        affordable = self.work * 1e6 / (_row_cost(batch, nodes) * batch.rows + _loop_cost(batch))
        return int(np.clip(affordable, self.fewest_steps, self.most_steps))

    def rows(self, batch: Batch, nodes: int) -> int:
        return max(int(self.work * 1e6 / (_row_cost(batch, nodes) * self.fewest_steps)), _LEAST_THINNED_ROWS)


def _row_cost(batch: Batch, nodes: int) -> float:
    """The multiplications that one row adds to a training step."""
    weights = (nodes + 1) * (batch.width + 1)
    steps = len(batch.target)
    filling = _FILLING if batch.ages is None else _RECURRENT_FILLING * steps / (steps - batch.lead)
    return weights**2 / 2 + filling * (weights + _ROW_OVERHEAD)


def _loop_cost(batch: Batch) -> float:
    return _STEP_OVERHEAD + (0 if batch.ages is None else _TIME_STEP_OVERHEAD * len(batch.target))


@dataclass(frozen=True, eq=False)
class Objective:
    """The rows that a network learns from, and the linear model of those rows towards which it decays.

    `steps`, where the user has set it, takes the place of any budget's.
    """

    batch: Batch
    decay: Decay
    steps: int | None = None

    def start(self, nodes: int, random: np.random.Generator, on_step: OnStep = lambda _: None) -> Layers:
        """The linear model with random nodes. For a plant that swings, they get a guided first training.

        A free run that is out of step with a swinging plant does best by not swinging, and so never learns
        the right period. One that is drawn towards the measurements stays in step.
        """
        width = self.batch.width
        hidden = random.normal(0, 1 / np.sqrt(width - 1), (nodes, width)) * self.decay.column_units
        hidden[:, 0] = random.normal(0, _BIAS_SPREAD, nodes)
        output = random.normal(0, _FIRST_OUTPUT * self.decay.gain / np.sqrt(nodes), nodes)
        layers = Layers(hidden, output, self.decay.linear.direct)
        if not self.batch.pull:
            return layers
        guided = replace(self.batch, pull=self.batch.lead_pull)
        return minimise(layers, guided, self.decay, _GUIDED_STEPS, on_step)[0].layers

    def train(self, layers: Layers, budget: Budget, on_step: OnStep) -> tuple[ForwardPass, Stop]:
        steps = self.steps or budget.steps(self.batch, layers.nodes)
        return minimise(layers, self.batch, self.decay, steps, on_step)

    def without_cheapest_node(self, trained: ForwardPass) -> Layers:
        """Drop the node whose loss costs least once the output layer is solved again.

        With H the curvature in the output layer, removing weight j costs `wⱼ² / H⁻¹ⱼⱼ`, and column j of H⁻¹
        says how the others make up for it.
        """
        layers = trained.layers
        outer = slice(layers.hidden.size, None)
        strengths = self.decay.terms(layers.nodes)[2][outer]
        curvature = trained.normal_equations()[0][outer, outer] * self.decay.gain**2
        # The small share of the diagonal covers the rounding of the float32 products.
        inverse = np.linalg.inv(curvature + np.diag(strengths + 1e-6 * curvature.diagonal() + 1e-12))
        node = int(np.argmin(layers.output**2 / inverse.diagonal()[: layers.nodes]))
        solved = layers.vector()[outer] - layers.output[node] * inverse[node] / inverse[node, node]
        hidden = np.delete(layers.hidden, node, axis=0)
        made_up = Layers(hidden, np.delete(solved[: layers.nodes], node), solved[layers.nodes :])
        # In a free run that solution is only a linearisation, and can be worse than none.
        bare = Layers(hidden, np.delete(layers.output, node), layers.direct)
        return min(made_up, bare, key=lambda choice: ForwardPass.of(choice, self.batch).loss)


class Trainer:
    """Holds the batch of all rows, and poses the objective on some of its folds."""

    def __init__(self, linear: LinearFit, settings: NetworkSettings) -> None:
        self.linear, self.settings = linear, settings
        self.free_running = Batch.free_running(linear)
        guided = replace(self.free_running, pull=_LASTING_PULL * self.free_running.lead_pull)
        self.batch = Batch.one_step(linear) if settings.kind == Kind.NARX else guided
        # Weight decay is stated relative to the linear model's error, so that it suits any noise level.
        self._linear_loss = ForwardPass.of(linear.network(ALL_FOLDS).layers, self.batch).loss

    def random(self, purpose: Purpose, place: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, purpose, place])

    def objective(
        self,
        fold_weights: FloatArray,
        weight_decay: float,
        budget: Budget,
        nodes: int,
        random: np.random.Generator,
    ) -> Objective:
        batch, start = self.batch.of_folds(fold_weights), self.linear.network(fold_weights)
        decay = Decay(weight_decay * self._linear_loss, start.layers, self.linear.gain, start.order)
        return Objective(batch.thinned(budget.rows(batch, nodes), random), decay, self.settings.max_steps)

    def fold(self, fold: int) -> Batch:
        """One fold's rows, to be run free."""
        batch = self.free_running.of_folds(1 - without_fold(fold))
        return batch.thinned(_JUDGED_ROWS, self.random(Purpose.JUDGING, fold))
