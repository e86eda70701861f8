"""A network's errors on samples, and their exact derivatives with respect to its weights."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from engine.core.arrays import FloatArray
from engine.networks.layers import Layers
from engine.networks.recurrence import Feedback
from engine.networks.samples import Samples

_BLOCK_ROWS = 1_000
"""Rows of the Jacobian that exist at one time: they stay in the cache, and memory does not grow with data."""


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
            outputs[steps] = layers.respond(_columns(samples, samples.past, steps)).reshape(-1, samples.runs)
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
        for steps, block in self.jacobian(np.float32):
            if (roots[steps] != 1).any():
                block *= roots[steps, :, None]
            rows = block.reshape(-1, size)
            curvature += rows.T @ rows
            slope += errors[steps].ravel() @ rows
            if samples.level_weight < 1:
                levels += np.einsum("sr,srw->rw", roots[steps], block)
        shares = np.sqrt((1 - samples.level_weight) / samples.weights.sum(axis=0))
        discounted = levels * shares[:, None]
        curvature -= discounted.T @ discounted
        slope -= (shares * (roots * errors).sum(axis=0)) @ discounted
        return curvature / samples.weights.sum(), slope / samples.weights.sum()

    def jacobian(self, dtype: DTypeLike) -> Iterator[tuple[slice, NDArray[Any]]]:
        """Blocks of scored steps, each with the (steps, runs, weights) derivatives of the outputs.

        In a free run, an output also depends on the weights through the outputs before it:
        `S(t) = ∂f/∂w + Σ ∂f/∂y(t − i) S(t − i)`.
        """
        samples, layers = self.samples, self.layers
        order = samples.past.shape[2]
        hidden, output = layers.hidden.astype(dtype), layers.output.astype(dtype)[:, None]
        feedback = Feedback.of(layers, samples.scaling)
        earlier = [np.zeros((samples.runs, layers.size), dtype)] * order
        for steps in _blocks(samples):
            columns = _columns(samples, self.past, steps).astype(dtype, order="C")
            width, rows = columns.shape
            transposed = np.empty((layers.size, rows), dtype)
            nodes = np.tanh(hidden @ columns, out=transposed[hidden.size : -width])
            slopes = output * (1 - nodes * nodes)
            np.multiply(slopes[:, None], columns, out=transposed[: hidden.size].reshape(-1, width, rows))
            transposed[-width:] = columns
            block = transposed.T.reshape(-1, samples.runs, layers.size)
            if samples.ages is not None:
                block = np.ascontiguousarray(block)
                gains = (feedback.from_past[:, :-1] @ slopes + feedback.from_past[:, -1:]).reshape(
                    order, -1, samples.runs
                )
                bounded = (self.outputs[steps] <= feedback.low) | (self.outputs[steps] >= feedback.high)
                block[bounded] = 0
                gains *= ~bounded & (samples.ages[steps] > np.arange(order)[:, None, None])
                for current, factors in zip(
                    block, gains.astype(dtype).swapaxes(0, 1)[..., None], strict=True
                ):
                    for factor, before in zip(factors, earlier, strict=True):
                        current += factor * before
                    earlier = [current, *earlier[:-1]]
                earlier = [before.copy() for before in earlier]
            if steps.start >= samples.lead:
                yield steps, block


def _blocks(samples: Samples) -> Iterator[slice]:
    length = max(_BLOCK_ROWS // samples.runs, 1)
    for first, last in ((0, samples.lead), (samples.lead, len(samples.target))):
        for start in range(first, last, length):
            yield slice(start, min(start + length, last))


def _columns(samples: Samples, past: FloatArray, steps: slice) -> FloatArray:
    """What the layers see on these steps, as (width, rows)."""
    inputs = samples.inputs[steps].reshape(-1, samples.inputs.shape[2])
    if not past.shape[2]:
        return inputs.T
    return np.hstack([inputs, past[steps].reshape(len(inputs), -1) @ samples.scaling.past_map]).T
