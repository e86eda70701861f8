"""Training a deep network by Adam (Kingma and Ba, 2015), with decoupled weight decay and a cosine schedule.

Levenberg-Marquardt's steps cost the square of the number of weights, and a deep network has thousands.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from engine.core.arrays import FloatArray, IntArray

Singles = NDArray[np.float32]

BATCH_ROWS, BATCHES_PER_STEP = 256, 100
"""A step, as settings and the error curve count them, is this many corrections of the weights."""
_RATE = 1e-2
"""The largest change of a weight in one batch."""
_PRIOR_ROWS, _DECAY_RANGE = 500, (0.05, 2.0)
"""The weight decay, relative to the rate, is this over the rows: few rows would be learnt by heart."""
_SLOPE_MEMORY, _SIZE_MEMORY = 0.9, 0.99
"""The shares of the mean gradient, and of its mean square, that are kept from batch to batch."""
_FIRST_OUTPUT = 0.1
"""Random nodes as yet add little to the output."""


def random_layers(sizes: Sequence[int], random: np.random.Generator) -> tuple[FloatArray, ...]:
    """From `sizes[0]` columns, through hidden layers of the other sizes, to one output."""
    layers = [
        np.vstack([np.zeros(nodes), random.normal(0, 1 / np.sqrt(width), (width, nodes))])
        for width, nodes in pairwise([*sizes, 1])
    ]
    return (*layers[:-1], _FIRST_OUTPUT * layers[-1])


def trained(
    layers: Sequence[FloatArray],
    columns: Singles,
    target: Singles,
    rows: IntArray,
    steps: int,
    random: np.random.Generator,
    on_step: Callable[[int, Sequence[Singles]], None],
) -> tuple[FloatArray, ...]:
    """The layers after so many steps on batches that are drawn from these `rows`."""
    weights = np.concatenate([layer.ravel() for layer in layers]).astype(np.float32)
    slope, mean, square = np.zeros((3, len(weights)), np.float32)
    current, slopes = _views(weights, layers), _views(slope, layers)
    decay = float(np.clip(_PRIOR_ROWS / len(rows), *_DECAY_RANGE))
    batches = np.arange(steps * BATCHES_PER_STEP)
    # The rate rises through the first step, while the means that scale it are still rough.
    rates = _RATE * np.minimum(
        (batches + 1) / BATCHES_PER_STEP, np.cos(np.pi / 2 * batches / len(batches)) ** 2
    )
    for step, step_rates in enumerate(rates.reshape(steps, -1).tolist()):
        for rate, batch in zip(step_rates, random.choice(rows, (BATCHES_PER_STEP, BATCH_ROWS)), strict=True):
            back_propagate(current, columns.take(batch, axis=0), target[batch], slopes)
            mean += (1 - _SLOPE_MEMORY) * (slope - mean)
            square += (1 - _SIZE_MEMORY) * (slope * slope - square)
            weights -= rate * (mean / (np.sqrt(square) + 1e-8) + decay * weights)
        on_step(step, current)
    return tuple(layer.astype(np.float64) for layer in current)


def back_propagate(
    layers: Sequence[Singles], columns: Singles, target: Singles, out: Sequence[Singles]
) -> None:
    """Write the gradient of half the mean squared error into `out`."""
    seen, gains = [columns], []
    for layer in layers[:-1]:
        sums = seen[-1] @ layer[1:]
        sums += layer[0]
        # In place, since new arrays would cost as much as the arithmetic.
        gates = np.tanh(sums)
        gain = 1 - gates
        gates += 1
        sums *= gates
        gain *= sums
        gain += gates
        seen.append(sums)
        gains.append(gain)
    pulls = (seen[-1] @ layers[-1][1:] + layers[-1][0] - target[:, None]) / len(target)
    for place in reversed(range(len(layers))):
        np.matmul(seen[place].T, pulls, out=out[place][1:])
        np.matmul(np.ones(len(pulls), pulls.dtype), pulls, out=out[place][0])
        if place:
            pulls = np.dot(pulls, layers[place][1:].T.copy())
            pulls *= gains[place - 1]


def _views(vector: Singles, layers: Sequence[FloatArray]) -> list[Singles]:
    parts = np.split(vector, np.cumsum([layer.size for layer in layers[:-1]]))
    return [part.reshape(layer.shape) for part, layer in zip(parts, layers, strict=True)]
