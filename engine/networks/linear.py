"""The linear model from which every network starts: delayed inputs through a chain of first-order lags."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg.lapack import dtbtrs

from engine.core.arrays import BoolArray, FloatArray
from engine.models.drift import discount_levels
from engine.models.lags import delayed_inputs
from engine.models.ridge import fold_products, solve_ridge
from engine.networks.fit import Structure
from engine.networks.layers import Layers
from engine.networks.network import Network
from engine.networks.record import Record
from engine.networks.scaling import Scaling


@dataclass(frozen=True, eq=False)
class LinearFit:
    """The linear model on a record. `inputs` are scaled, and `products` are its regression's, by fold."""

    record: Record
    structure: Structure
    scaling: Scaling
    inputs: FloatArray
    scored: BoolArray
    products: FloatArray
    free_run: FloatArray

    @classmethod
    def of(cls, record: Record, structure: Structure) -> Self:
        delayed = delayed_inputs(record.signals, structure.lags, record.ages)
        past_spread = _past_spread(record, len(structure.time_constants))
        scaling = Scaling.of(delayed[record.measured], record.target[record.measured], past_spread)
        inputs = scaling.inputs(delayed)
        lagged = through_lags(inputs, structure.time_constants, record)
        scored = record.scored(3 * sum(structure.time_constants))
        table = np.column_stack([lagged, scaling.target(record.target)])[scored]
        products = fold_products(
            discount_levels(table, record.block_rows, structure.level_weight), record.folds[scored]
        )
        free_run = lagged @ solve_ridge(products.sum(axis=0), structure.ridge_penalty)
        return cls(record, structure, scaling, inputs, scored, products, free_run)

    @property
    def gain(self) -> float:
        """The share of a step in the inputs that reaches the output in the first row."""
        return float(np.prod(1 - _poles(self.structure.time_constants)))

    def network(self, fold_weights: FloatArray) -> Network:
        """The regression with the folds so weighted, as a network without hidden nodes."""
        steady = solve_ridge(np.tensordot(fold_weights, self.products, axes=1), self.structure.ridge_penalty)
        feedback = -np.atleast_1d(np.poly(_poles(self.structure.time_constants)))[1:]
        direct = np.append(self.gain * steady, np.linalg.solve(self.scaling.past_map, feedback))
        return self.with_layers(Layers.linear(direct))

    def with_layers(self, layers: Layers) -> Network:
        return Network(self.structure.lags, self.scaling, layers)


def through_lags(columns: FloatArray, time_constants: tuple[float, ...], record: Record) -> FloatArray:
    """Each column through `y(t) = p y(t − 1) + (1 − p) u(t)` for each pole p, every stretch starting at rest.

    That is a lower bidiagonal system, which LAPACK solves for all stretches and columns in one call.
    """
    for pole in _poles(time_constants):
        poles = np.where(record.ages > 0, pole, 0.0)
        band = np.stack([np.ones(len(poles)), -np.roll(poles, -1)])
        columns = dtbtrs(band, columns * (1 - poles)[:, None], uplo="L", diag="U")[0]
    return columns


def _poles(time_constants: tuple[float, ...]) -> FloatArray:
    return np.array([np.exp(-1 / rows) if rows else 0.0 for rows in time_constants])


def _past_spread(record: Record, order: int) -> FloatArray:
    changes = np.diff(record.target[record.measured])
    return np.array([1.0, *[changes.std() / np.nanstd(record.target) + 1e-3] * order][:order])
