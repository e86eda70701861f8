"""Starting, training and shrinking the networks of one search, within a budget."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.progress import Progress, Update
from engine.models.model import Kind
from engine.networks.derivatives import Pass
from engine.networks.layers import Layers
from engine.networks.levenberg import Decay, Stop, minimise
from engine.networks.linear import LinearFit
from engine.networks.record import ALL_FOLDS, without_fold
from engine.networks.samples import Samples
from engine.networks.settings import NetworkSettings

OnStep = Callable[[Pass], None]

_FEWEST_ROWS = 2_500
_JUDGED_ROWS = 8_000


def reporting(progress: Progress, update: Update) -> OnStep:
    return lambda _: progress(update)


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

    def steps(self, samples: Samples, nodes: int) -> int:
        affordable = self.work * 1e6 / (_row_cost(samples, nodes) * samples.rows + _loop_cost(samples))
        return int(np.clip(affordable, self.fewest_steps, self.most_steps))

    def rows(self, samples: Samples, nodes: int) -> int:
        return max(int(self.work * 1e6 / (_row_cost(samples, nodes) * self.fewest_steps)), _FEWEST_ROWS)


def _row_cost(samples: Samples, nodes: int) -> float:
    """JᵀJ, and the slower work of filling the Jacobian and stepping through time in the same currency."""
    weights = (nodes + 1) * (samples.width + 1)
    steps = len(samples.target)
    filling = 80 if samples.ages is None else 200 * steps / (steps - samples.lead)
    return weights**2 / 2 + filling * (weights + 40)


def _loop_cost(samples: Samples) -> float:
    return 2e7 + (0 if samples.ages is None else 1.5e6 * len(samples.target))


@dataclass(frozen=True, eq=False)
class Lesson:
    """The rows that a network learns from, and the linear model of those rows towards which it decays.

    `steps`, where the user has set it, takes the place of any budget's.
    """

    samples: Samples
    decay: Decay
    steps: int | None = None

    def start(self, nodes: int, random: np.random.Generator) -> Layers:
        """The linear model, with random nodes that as yet add little to it."""
        width = self.samples.width
        hidden = random.normal(0, 1 / np.sqrt(width - 1), (nodes, width)) * self.decay.column_units
        hidden[:, 0] = random.normal(0, 0.7, nodes)
        output = random.normal(0, 0.05 * self.decay.gain / np.sqrt(nodes), nodes)
        return Layers(hidden, output, self.decay.linear.direct)

    def train(self, layers: Layers, budget: Budget, on_step: OnStep) -> tuple[Pass, Stop]:
        steps = self.steps or budget.steps(self.samples, layers.nodes)
        return minimise(layers, self.samples, self.decay, steps, on_step)

    def without_cheapest_node(self, trained: Pass) -> Layers:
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
        return min(made_up, bare, key=lambda choice: Pass.of(choice, self.samples).loss)


class Trainer:
    """Holds a record's samples, and hands out lessons on some of its folds."""

    def __init__(self, linear: LinearFit, settings: NetworkSettings) -> None:
        self.linear, self.settings = linear, settings
        self.free_running = Samples.free_running(linear)
        self.samples = Samples.one_step(linear) if settings.kind == Kind.NARX else self.free_running
        # Weight decay is stated relative to the linear model's error, so that it suits any noise level.
        self._linear_loss = Pass.of(linear.network(ALL_FOLDS).layers, self.samples).loss

    def random(self, purpose: Purpose, place: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, purpose, place])

    def lesson(
        self,
        fold_weights: FloatArray,
        weight_decay: float,
        budget: Budget,
        nodes: int,
        random: np.random.Generator,
    ) -> Lesson:
        samples, start = self.samples.of_folds(fold_weights), self.linear.network(fold_weights)
        decay = Decay(weight_decay * self._linear_loss, start.layers, self.linear.gain, start.order)
        return Lesson(samples.thinned(budget.rows(samples, nodes), random), decay, self.settings.max_steps)

    def fold(self, fold: int) -> Samples:
        """One fold's rows, to be run free."""
        samples = self.free_running.of_folds(1 - without_fold(fold))
        return samples.thinned(_JUDGED_ROWS, self.random(Purpose.JUDGING, fold))
