"""A network's errors on samples, and their exact derivatives with respect to its weights."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from engine.core.arrays import FloatArray
from engine.networks.layers import Layers
from engine.networks.recurrence import Feedback
from engine.networks.samples import Samples

_BLOCK_ROWS = 1_000
"""Rows of the Jacobian that exist at one time: they stay in the cache, and memory does not grow with data."""
_ROWS_PER_WEIGHT = 6
"""With this many in `JᵀJ`, training takes no more steps than with all rows."""


@dataclass(frozen=True, eq=False)
class Pass:
    """A network run over samples: the past outputs that each row read, and what it gave."""

    layers: Layers
    samples: Samples
    past: FloatArray
    outputs: FloatArray

    @classmethod
    def of(cls, layers: Layers, samples: Samples) -> Self:
        feedback = Feedback.of(layers, samples.scaling)
        if samples.ages is not None:
            outputs, past = feedback.run(feedback.drive(samples.inputs), samples.past, samples.ages == 0)
            return cls(layers, samples, past, outputs)
        outputs = np.empty(samples.target.shape)
        for steps in _blocks(samples):
            outputs[steps] = layers.respond(samples.columns(samples.past, steps)).reshape(-1, samples.runs)
        return cls(layers, samples, samples.past, outputs)

    @property
    def errors(self) -> FloatArray:
        return self.outputs - self.samples.target

    @property
    def loss(self) -> float:
        return self.samples.loss(self.errors)

    def normal_equations(self) -> tuple[FloatArray, FloatArray]:
        """`JᵀJ` and `Jᵀe` per row, weighted as the loss is. Float32 blocks are summed in float64."""
        samples, size = self.samples, self.layers.size
        roots = np.sqrt(samples.weights).astype(np.float32)
        errors = (roots * self.errors).astype(np.float32)
        curvature, slope = np.zeros((size, size)), np.zeros(size)
        levels = np.zeros((samples.runs, size), np.float32)
        for steps, block in self.jacobian(roots):
            rows = block.reshape(-1, size)
            curvature += rows.T @ rows
            slope += errors[steps].ravel() @ rows
            if samples.level_weight < 1:
                levels += np.einsum("sr,srw->rw", roots[steps], block)
        shares = np.sqrt((1 - samples.level_weight) / np.maximum(samples.weights.sum(axis=0), 1e-12))
        discounted = levels * shares[:, None]
        curvature -= discounted.T @ discounted
        slope -= (shares * (roots * errors).sum(axis=0)) @ discounted
        return curvature / samples.weights.sum(), slope / samples.weights.sum()

    def step_equations(self, turn: int) -> tuple[FloatArray, FloatArray]:
        """The normal equations with the exact `Jᵀe`, but on long records `JᵀJ` from only every few rows.

        `Jᵀe` alone decides where training ends. `JᵀJ` only shapes the steps, takes nearly all of their time,
        and is well known from a few rows for each weight. Each `turn` takes other rows.
        """
        samples = self.samples
        stride = min(samples.rows // (_ROWS_PER_WEIGHT * self.layers.size), len(samples.target) // 8)
        if stride < 2 or samples.ages is not None:
            return self.normal_equations()
        steps = slice(turn % stride, None, stride)
        # A target that is sampled now and then may have next to no rows among these.
        if samples.weights[steps].mean() < samples.weights.mean() / 2:
            return self.normal_equations()
        some = replace(
            self, samples=samples.of_steps(steps), past=self.past[steps], outputs=self.outputs[steps]
        )
        return some.normal_equations()[0], self._slope()

    def _slope(self) -> FloatArray:
        """`Jᵀe` of a network that does not run free, by back-propagation, which never forms J."""
        samples, layers = self.samples, self.layers
        weighted = samples.weights * self.errors
        levels = weighted.sum(axis=0) / samples.weights.sum(axis=0)
        pulls = (weighted - (1 - samples.level_weight) * samples.weights * levels) / samples.weights.sum()
        slope = np.zeros(layers.size)
        for steps in _blocks(samples):
            columns, pull = samples.columns(self.past, steps), pulls[steps].ravel()
            nodes = np.tanh(layers.hidden @ columns)
            hidden = layers.output[:, None] * ((1 - nodes * nodes) @ (columns * pull).T)
            slope += Layers(hidden, nodes @ pull, columns @ pull).vector()
        return slope

    def jacobian(self, factors: NDArray[Any]) -> Iterator[tuple[slice, NDArray[Any]]]:
        """Blocks of scored steps, each with the (steps, runs, weights) derivatives of the outputs.

        Each row is multiplied by its entry in the (steps, runs) `factors`, whose precision is the result's.
        In a free run, an output also depends on the weights through the outputs before it:
        `S(t) = ∂f/∂w + Σ ∂f/∂y(t − i) S(t − i)`.
        """
        samples = self.samples
        if samples.ages is None:
            for steps in _blocks(samples):
                yield steps, self._own_part(steps, factors[steps])[0]
            return
        feedback, order = Feedback.of(self.layers, samples.scaling), samples.past.shape[2]
        # An output that is held at a bound does not move with the weights.
        free = ((self.outputs > feedback.low) & (self.outputs < feedback.high)).astype(factors.dtype)
        earlier = [np.zeros((samples.runs, self.layers.size), factors.dtype)] * order
        for steps in _blocks(samples):
            own, slopes = self._own_part(steps, free[steps])
            gains = feedback.from_past[:, :-1] @ slopes + feedback.from_past[:, -1:] * free[steps].ravel()
            gains = gains.reshape(order, -1, samples.runs) * (
                samples.ages[steps] > np.arange(order)[:, None, None]
            )
            block = np.ascontiguousarray(own)
            for current, row_gains in zip(
                block, gains.astype(factors.dtype).swapaxes(0, 1)[..., None], strict=True
            ):
                for gain, before in zip(row_gains, earlier, strict=True):
                    current += gain * before
                earlier = [current, *earlier[:-1]]
            if steps.start >= samples.lead:
                yield steps, block * factors[steps, :, None]

    def _own_part(self, steps: slice, factors: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """`∂f/∂w` as (steps, runs, weights), and the (nodes, rows) slopes of f in the nodes' sums."""
        layers, scale = self.layers, factors.ravel()
        columns = self.samples.columns(self.past, steps).astype(scale.dtype, order="C")
        width, rows = columns.shape
        # Filled weight by weight, so that the innermost loops run along the many rows.
        transposed = np.empty((layers.size, rows), scale.dtype)
        nodes = np.tanh(layers.hidden.astype(scale.dtype) @ columns)
        slopes = layers.output.astype(scale.dtype)[:, None] * scale * (1 - nodes * nodes)
        np.multiply(slopes[:, None], columns, out=transposed[: layers.hidden.size].reshape(-1, width, rows))
        np.multiply(nodes, scale, out=transposed[layers.hidden.size : -width])
        np.multiply(columns, scale, out=transposed[-width:])
        return transposed.T.reshape(*factors.shape, layers.size), slopes


def _blocks(samples: Samples) -> Iterator[slice]:
    length = max(_BLOCK_ROWS // samples.runs, 1)
    for first, last in ((0, samples.lead), (samples.lead, len(samples.target))):
        for start in range(first, last, length):
            yield slice(start, min(start + length, last))
