"""Training rows laid out as stretches side by side, so that one array operation steps them all."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.models.lags import past_outputs
from engine.networks.linear import LinearFit
from engine.networks.scaling import Scaling


@dataclass(frozen=True, eq=False)
class Samples:
    """Arrays of (steps, runs, ...) in scaled units. A row's squared error counts `weights` times.

    Where `ages` is None, each row reads its own `past`. Otherwise a run reads `past` only where its age is 0,
    and its own outputs from then on; its first `lead` steps overlap the run before it and are not scored.
    """

    scaling: Scaling
    inputs: FloatArray
    past: FloatArray
    target: FloatArray
    weights: FloatArray
    folds: IntArray
    level_weight: float = 1.0
    ages: IntArray | None = None
    lead: int = 0

    @classmethod
    def free_running(cls, linear: LinearFit) -> Self:
        """Rows on which a network is judged as it will be used, without any measured output.

        A run starts from the linear model's output. Started from the measured one, a network would be
        rewarded for remembering the plant's drift, which it can never do in use.
        """
        record, order = linear.record, len(linear.structure.time_constants)
        if order == 0:
            return cls._cut(linear, np.flatnonzero(linear.scored), np.empty((len(record), 0)), 0)
        rows = np.arange(len(record))
        past = linear.free_run[rows[:, None] - np.minimum(np.arange(1, order + 1), record.ages[:, None])]
        lead = int(np.clip(3 * sum(linear.structure.time_constants), 8, 200))
        return cls._cut(linear, rows, past, lead)

    @classmethod
    def one_step(cls, linear: LinearFit) -> Self:
        """Rows whose past outputs are the measured ones."""
        record, order = linear.record, len(linear.structure.time_constants)
        past = past_outputs(linear.scaling.target(record.target), order, record.ages)
        samples = cls._cut(linear, np.flatnonzero(linear.scored & np.isfinite(past).all(axis=1)), past, 0)
        return replace(samples, level_weight=1.0)

    @classmethod
    def _cut(cls, linear: LinearFit, rows: IntArray, past: FloatArray, lead: int) -> Self:
        record, length = linear.record, linear.record.block_rows
        steps = np.arange(lead + length)[:, None]
        places = np.arange(0, len(rows), length) + steps - lead
        grid = rows[np.clip(places, 0, len(rows) - 1)]
        scored = linear.scored[grid] & (steps >= lead) & (places < len(rows))
        samples = cls(
            linear.scaling,
            linear.inputs[grid],
            past[grid],
            np.where(scored, linear.scaling.target(record.target[grid]), 0.0),
            scored.astype(np.float64),
            record.folds[grid],
            linear.structure.level_weight,
            np.minimum(record.ages[grid], steps) if lead else None,
            lead,
        )
        return samples.weighted(samples.weights)

    @property
    def runs(self) -> int:
        return int(self.target.shape[1])

    @property
    def rows(self) -> int:
        return int(np.count_nonzero(self.weights))

    @property
    def width(self) -> int:
        return int(self.inputs.shape[2] + self.past.shape[2])

    def of_folds(self, fold_weights: FloatArray) -> Self:
        return self.weighted(self.weights * fold_weights[self.folds])

    def weighted(self, weights: FloatArray) -> Self:
        return replace(self, weights=weights).of_runs(np.flatnonzero(weights.any(axis=0)))

    def thinned(self, rows: int, random: np.random.Generator) -> Self:
        """About this many rows, in whole runs spread evenly over time."""
        if rows >= self.rows:
            return self
        runs = -(-self.runs * rows // self.rows)
        return self.of_runs(((np.arange(runs) + random.random(runs)) * self.runs / runs).astype(np.int64))

    def of_runs(self, runs: IntArray) -> Self:
        if len(runs) == self.runs:
            return self
        return replace(
            self,
            inputs=self.inputs.take(runs, axis=1),
            past=self.past.take(runs, axis=1),
            target=self.target.take(runs, axis=1),
            weights=self.weights.take(runs, axis=1),
            folds=self.folds.take(runs, axis=1),
            ages=None if self.ages is None else self.ages.take(runs, axis=1),
        )

    def of_steps(self, steps: slice) -> Self:
        """Only for rows that each read their own `past`."""
        arrays = ("inputs", "past", "target", "weights", "folds")
        return replace(self, **{name: getattr(self, name)[steps] for name in arrays})

    def columns(self, past: FloatArray, steps: slice) -> FloatArray:
        """What the layers see on these steps, as (width, rows), given the past outputs of every row."""
        inputs = self.inputs[steps].reshape(-1, self.inputs.shape[2])
        if not past.shape[2]:
            return inputs.T
        return np.hstack([inputs, past[steps].reshape(len(inputs), -1) @ self.scaling.past_map]).T

    def in_time_order(self, values: FloatArray) -> FloatArray:
        """The scored rows' values as one series."""
        return values.T[self.weights.T > 0]

    def loss(self, errors: FloatArray) -> float:
        """The mean squared error, in which each run's mean error counts only `level_weight` times."""
        weighted = self.weights * errors
        levels = weighted.sum(axis=0) ** 2 / self.weights.sum(axis=0)
        return float(
            (np.vdot(weighted, errors) - (1 - self.level_weight) * levels.sum()) / self.weights.sum()
        )
