"""The linear model from which every network starts, and the folded rows that it is fitted on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.errors import InputError
from engine.data.signals import Signals
from engine.models.drift import block_rows_for, discount_levels
from engine.models.dynamics import Filter
from engine.models.lags import delayed_inputs, row_ages, stretches
from engine.models.ratios import with_ratios
from engine.models.requirements import require_rows
from engine.models.ridge import FOLDS, best_penalty, fold_products, solve_ridge
from engine.models.transform import Transform
from engine.networks.fit import Structure
from engine.networks.network import Layers, Network, Scaling, columns_of

VALIDATION_FOLD = FOLDS - 1
ALL_FOLDS = np.ones(FOLDS)
"""A weight for each fold."""
_MOST_UNSCORED = 8
"""At most one row in this many of a stretch is given up to settling, so that short stretches still count."""
SETTLING = 3
"""After this many time constants, 95% of a wrong start has died away."""
_LEAST_GAIN = 0.02
"""Of the squared error, for a ratio, a logarithm or a plainer model. It is low, as each is likely to hold."""
_CLEAR_OF_ZERO = 0.05
"""Of the target's median. The logarithm of one lower reading would outweigh many rows."""
_LEAST_CHANGE = 1e-3
"""Keeps the scale of the output's changes above zero, for a target that hardly moves from row to row."""


@dataclass(frozen=True, eq=False)
class FoldedRows:
    """`signals` without the rows that lack one of `inputs`; `rows` says where each came from.

    The folds are blocks of consecutive rows, and the last of them is the validation period.
    """

    signals: Signals
    inputs: tuple[int, ...]
    rows: IntArray
    ages: IntArray
    folds: IntArray

    @classmethod
    def of(cls, signals: Signals, inputs: tuple[int, ...], validation_start: int | None = None) -> Self:
        """Without a `validation_start`, the folds are equally long."""
        ages = row_ages(signals, inputs)
        rows = np.flatnonzero(ages >= 0)
        packed = replace(
            signals,
            inputs=signals.inputs[rows],
            target=signals.target[rows],
            restarts=ages[rows] == 0,
            time=None,
        )
        measured = np.isfinite(packed.target)
        total = int(measured.sum())
        training = total - total // FOLDS
        if validation_start is not None:
            training = int(measured[rows < validation_start].sum())
            require_rows("training", training, signals, inputs)
            require_rows("validation", total - training, signals, inputs)
        if np.ptp(packed.target[measured]) == 0:
            name = signals.target_tag.name
            raise InputError(f"'{name}' never changes, so it cannot be modelled. Choose another target.")
        before = np.cumsum(measured) - measured
        folds = np.minimum(before * VALIDATION_FOLD // training, VALIDATION_FOLD)
        return cls(packed, inputs, rows, ages[rows], folds)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def target(self) -> FloatArray:
        return self.signals.target

    @property
    def measured(self) -> BoolArray:
        return np.isfinite(self.target)

    @property
    def is_clear_of_zero(self) -> bool:
        return bool(np.nanmin(self.target) > _CLEAR_OF_ZERO * abs(np.nanmedian(self.target)))

    @property
    def block_rows(self) -> int:
        """The length of the blocks in which rows are drawn, and over which the plant's level is steady."""
        return block_rows_for(int(self.measured.sum()))

    def scored(self, settling_rows: float) -> BoolArray:
        """The measured rows, but for the first of each stretch, which depend on what went on before it."""
        starts, stops = stretches(self.ages)
        lengths = np.repeat(stops - starts, stops - starts)
        settled = self.measured & (self.ages >= np.minimum(round(settling_rows), lengths // _MOST_UNSCORED))
        return settled if len(np.unique(self.folds[settled])) == FOLDS else self.measured


def without_fold(fold: int) -> FloatArray:
    return np.where(np.arange(FOLDS) == fold, 0.0, 1.0)


def varying_inputs(signals: Signals) -> tuple[int, ...]:
    """The input columns that move while the target is measured. A copy of another column adds nothing."""
    distinct: dict[bytes, int] = {}
    for column, values in enumerate(signals.inputs[np.isfinite(signals.target)].T):
        present = values[np.isfinite(values)]
        if len(present) and np.ptp(present) > 0:
            distinct.setdefault(values.tobytes(), column)
    if not distinct:
        raise InputError(
            f"No input changes while '{signals.target_tag.title}' is measured, so there is nothing to learn "
            "from. Choose other inputs or load more data."
        )
    return tuple(distinct.values())


@dataclass(frozen=True, eq=False)
class LinearFit:
    """The linear model on a record. `inputs` are scaled, and `responses` are those after the dynamics.

    `products` are its regression's, by fold.
    """

    folded: FoldedRows
    structure: Structure
    scaling: Scaling
    inputs: FloatArray
    scored: BoolArray
    products: FloatArray
    responses: FloatArray

    @classmethod
    def of(cls, folded: FoldedRows, structure: Structure) -> Self:
        lags = with_ratios(structure.lags, structure.ratios)
        delayed = delayed_inputs(folded.signals, lags, folded.ages)
        delayed = columns_of(delayed, lags, len(structure.lags), structure.ratios)
        past_spread = _past_spread(folded, len(structure.time_constants))
        scaling = Scaling.of(
            delayed[folded.measured], folded.target[folded.measured], past_spread, structure.transform
        )
        inputs = scaling.inputs(delayed)
        responses = Filter(structure.dynamics, folded.ages)(inputs)
        scored = folded.scored(SETTLING * structure.dynamics.response_rows)
        table = np.column_stack([responses, scaling.target(folded.target)])[scored]
        products = fold_products(
            discount_levels(table, folded.block_rows, structure.level_weight), folded.folds[scored]
        )
        return cls(folded, structure, scaling, inputs, scored, products, responses)

    @classmethod
    def shrunk(cls, folded: FoldedRows, structure: Structure) -> Self:
        """With the ridge penalty that validates best."""
        fit = cls.of(folded, structure)
        return replace(fit, structure=replace(structure, ridge_penalty=best_penalty(fit.products)))

    def or_better(self, rival: Structure) -> Self:
        other = self.shrunk(self.folded, rival)
        return other if other.cost < (1 - _LEAST_GAIN) * self.cost else self

    def straightened(self) -> Self:
        """With the logarithm of the target, where that validates better."""
        rival = replace(self.structure, transform=Transform(float(np.nanmedian(self.folded.target)), power=0))
        return self.or_better(rival) if self.folded.is_clear_of_zero else self

    @cached_property
    def coefficients(self) -> FloatArray:
        return solve_ridge(self.products.sum(axis=0), self.structure.ridge_penalty)

    @cached_property
    def free_run(self) -> FloatArray:
        return self.responses @ self.coefficients

    @property
    def errors(self) -> FloatArray:
        return (self.scaling.target(self.folded.target) - self.free_run)[self.scored]

    @cached_property
    def cost(self) -> float:
        """The mean squared error on unseen folds: the geometric mean of that with drift and that without."""
        folded, structure = self.folded, self.structure
        solutions = solve_ridge(self.products.sum(axis=0) - self.products, structure.ridge_penalty)
        runs = (self.responses @ solutions.T)[np.arange(len(folded)), folded.folds]
        errors = (self.scaling.restore(np.clip(runs, *self.scaling.scaled_bounds)) - folded.target)[
            self.scored
        ]
        driftless = discount_levels(errors[:, None], folded.block_rows, structure.level_weight)
        return float(np.sqrt(np.mean(errors**2) * np.mean(driftless**2)))

    @property
    def gain(self) -> float:
        return self.structure.dynamics.gain

    def network(self, fold_weights: FloatArray) -> Network:
        """The regression with the folds so weighted, as a network without hidden nodes."""
        steady = solve_ridge(np.tensordot(fold_weights, self.products, axes=1), self.structure.ridge_penalty)
        feedback = self.structure.dynamics.feedback
        direct = np.append(self.gain * steady, np.linalg.solve(self.scaling.past_map, feedback))
        return self.with_layers(Layers.linear(direct))

    def with_layers(self, layers: Layers) -> Network:
        oscillation = self.structure.dynamics if self.structure.periods else None
        lags, ratios = self.structure.lags, self.structure.ratios
        return Network(with_ratios(lags, ratios), self.scaling, layers, oscillation, ratios)


def _past_spread(folded: FoldedRows, order: int) -> FloatArray:
    changes = np.diff(folded.target[folded.measured])
    return np.array([1.0, *[changes.std() / np.nanstd(folded.target) + _LEAST_CHANGE] * order][:order])
