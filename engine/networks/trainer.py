"""Starting, training and shrinking the networks of one search, within a budget."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.progress import Progress, Update
from engine.models.model import Kind
from engine.models.ridge import FOLDS
from engine.networks.derivatives import Pass
from engine.networks.layers import Layers
from engine.networks.levenberg import Decay, Stop, minimise
from engine.networks.linear import LinearFit
from engine.networks.samples import Samples
from engine.networks.settings import NetworkSettings

ALL_FOLDS = np.ones(FOLDS)
OnStep = Callable[[Pass], None]


def reporting(progress: Progress, update: Update) -> OnStep:
    return lambda _: progress(update)


def without_fold(fold: int) -> FloatArray:
    return ALL_FOLDS - np.eye(FOLDS)[fold]


@dataclass(frozen=True)
class Budget:
    """What one network's training may cost, in millions of multiplications, so that a seed fixes the result.

    Small problems get more steps, up to `most_steps`. Large ones get `fewest_steps`, on fewer rows.
    """

    work: float
    fewest_steps: int
    most_steps: int

    def steps(self, samples: Samples, nodes: int) -> int:
        affordable = self.work * 1e6 / (_row_cost(samples, nodes) * samples.rows + _loop_cost(samples))
        return int(np.clip(affordable, self.fewest_steps, self.most_steps))

    def rows(self, samples: Samples, nodes: int) -> int:
        return max(int(self.work * 1e6 / (_row_cost(samples, nodes) * self.fewest_steps)), 2_500)


def _row_cost(samples: Samples, nodes: int) -> float:
    """JᵀJ, and the slower work of filling the Jacobian and stepping through time in the same currency."""
    weights = (nodes + 1) * (samples.width + 1)
    filling = 80 if samples.ages is None else 200 * len(samples.target) / (len(samples.target) - samples.lead)
    return weights**2 / 2 + filling * (weights + 40)


def _loop_cost(samples: Samples) -> float:
    return 2e7 + (0 if samples.ages is None else 1.5e6 * len(samples.target))


@dataclass(frozen=True, eq=False)
class Lesson:
    """The rows that a network learns from, and the linear model of those rows towards which it decays."""

    samples: Samples
    decay: Decay

    def start(self, nodes: int, random: np.random.Generator) -> Layers:
        """The linear model, with random nodes that as yet add little to it."""
        width = self.samples.width
        hidden = random.normal(0, 1 / np.sqrt(width - 1), (nodes, width))
        hidden[:, 0] = random.normal(0, 0.7, nodes)
        output = random.normal(0, 0.05 * self.decay.gain / np.sqrt(nodes), nodes)
        return Layers(hidden, output, self.decay.linear.direct)

    def train(self, layers: Layers, steps: int, on_step: OnStep) -> tuple[Pass, Stop]:
        return minimise(layers, self.samples, self.decay, steps, on_step)

    def without_cheapest_node(self, trained: Pass) -> Layers:
        """Drop the node whose loss costs least once the output layer is solved again.

        With H the curvature in the output layer, removing weight j costs `wⱼ² / H⁻¹ⱼⱼ`, and column j of H⁻¹
        says how the others make up for it.
        """
        layers = trained.layers
        _, units, strengths = (term[layers.hidden.size :] for term in self.decay.terms(layers.nodes))
        curvature = trained.normal_equations()[0][layers.hidden.size :, layers.hidden.size :] * np.outer(
            units, units
        )
        inverse = np.linalg.inv(curvature + np.diag(strengths + 1e-6 * curvature.diagonal() + 1e-12))
        node = int(np.argmin(layers.output**2 / inverse.diagonal()[: layers.nodes]))
        outer = (
            np.append(layers.output, layers.direct)
            - layers.output[node] * inverse[node] / inverse[node, node]
        )
        output, direct = np.delete(outer[: layers.nodes], node), outer[layers.nodes :]
        hidden = np.delete(layers.hidden, node, axis=0)
        # In a free run that solution is only a linearisation, and can be worse than none.
        choices = (
            Layers(hidden, output, direct),
            Layers(hidden, np.delete(layers.output, node), layers.direct),
        )
        return min(choices, key=lambda choice: Pass.of(choice, self.samples).loss)


class Trainer:
    """Holds a record's samples, and hands out lessons on some of its folds."""

    def __init__(self, linear: LinearFit, settings: NetworkSettings) -> None:
        self.linear, self.settings = linear, settings
        self.free_running = Samples.free_running(linear)
        self.samples = Samples.one_step(linear) if settings.kind == Kind.NARX else self.free_running
        # Weight decay is stated relative to the linear model's error, so that it suits any noise level.
        self._linear_loss = Pass.of(linear.layers(ALL_FOLDS), self.samples).loss

    def random(self, *purpose: int) -> np.random.Generator:
        """A generator of its own for each purpose, so that changing one stage leaves the others' draws alone."""
        return np.random.default_rng([self.settings.seed, *purpose])

    def lesson(
        self,
        fold_weights: FloatArray,
        weight_decay: float,
        budget: Budget,
        nodes: int,
        random: np.random.Generator,
    ) -> Lesson:
        samples = self.samples.of_folds(fold_weights)
        decay = Decay(weight_decay * self._linear_loss, self.linear.layers(fold_weights), self.linear.gain)
        return Lesson(samples.thinned(budget.rows(samples, nodes), random), decay)

    def steps(self, lesson: Lesson, budget: Budget, nodes: int) -> int:
        return self.settings.max_steps or budget.steps(lesson.samples, nodes)

    def fold(self, fold: int, most_rows: int = 8_000) -> Samples:
        """One fold's rows, to be run free."""
        return self.free_running.of_folds(np.eye(FOLDS)[fold]).thinned(most_rows, self.random(0, fold))
