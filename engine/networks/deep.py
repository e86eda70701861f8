"""A deep network as a member of a committee: two wide layers on a bank of delays and moving means."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from engine.core.arrays import FloatArray
from engine.models.expression import Expression, apply, clipped, weighted_sum
from engine.models.lags import Lag
from engine.models.transform import Transform
from engine.networks.network import Scaling

_CHUNK_ROWS = 2_000
"""Rows that pass through the layers at one time: they stay in the cache, and memory does not grow."""


def node_outputs(columns: NDArray[Any], layer: NDArray[Any]) -> NDArray[Any]:
    """`z (1 + tanh z)` of each node's sum z: a rectifier without the kink, so that advice meets no edges."""
    sums = columns @ layer[1:] + layer[0]
    return np.asarray(sums * (1 + np.tanh(sums)))


def respond(columns: NDArray[Any], layers: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """The output for scaled (rows, lags) columns."""
    for layer in layers[:-1]:
        columns = node_outputs(columns, layer)
    return np.asarray(columns @ layers[-1][1:, 0] + layers[-1][0, 0])


@dataclass(frozen=True, eq=False)
class DeepNetwork:
    """Each of `layers` has a column for each node, whose first entry is the bias; the last is the output.

    It reads no past outputs, so it cannot be unstable, and it has settled once its inputs have.
    """

    lags: tuple[Lag, ...]
    scaling: Scaling
    layers: tuple[FloatArray, ...]

    @property
    def order(self) -> int:
        return 0

    @property
    def oscillation(self) -> None:
        return None

    @property
    def nodes(self) -> int:
        return sum(layer.shape[1] for layer in self.layers[:-1])

    @property
    def parameter_count(self) -> int:
        return sum(layer.size for layer in self.layers)

    def simulate(self, delayed: FloatArray, past: FloatArray) -> FloatArray:
        runs, steps, lags = delayed.shape
        return self.steady_state(delayed.reshape(runs * steps, lags)).reshape(runs, steps)

    def steady_state(self, delayed: FloatArray) -> FloatArray:
        chunks = np.array_split(delayed, len(delayed) // _CHUNK_ROWS + 1)
        scaled = np.concatenate([respond(self.scaling.inputs(chunk)[:, 1:], self.layers) for chunk in chunks])
        return np.clip(self.scaling.restore(scaled), self.scaling.target_low, self.scaling.target_high)

    def features(self, delayed: FloatArray, past: FloatArray) -> FloatArray:
        columns = self.scaling.inputs(delayed)[:, 1:]
        for layer in self.layers[:-1]:
            columns = node_outputs(columns, layer)
        return columns

    @property
    def transform(self) -> Transform | None:
        return self.scaling.transform

    def shifted(self, by: float) -> Self:
        return replace(self, scaling=replace(self.scaling, target_mean=self.scaling.target_mean + by))

    def expression(self) -> Expression:
        scaling, columns = self.scaling, tuple(self.scaling.input_expressions(self.lags))
        for layer in self.layers:
            sums = [apply("add", float(node[0]), weighted_sum(node[1:], columns)) for node in layer.T]
            columns = tuple(apply("multiply", one, apply("add", 1.0, apply("tanh", one))) for one in sums)
        output = apply("add", scaling.target_mean, apply("multiply", scaling.target_spread, sums[0]))
        return clipped(output, scaling.target_low, scaling.target_high)
