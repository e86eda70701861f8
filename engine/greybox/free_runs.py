"""The rows that equations are fitted and judged on, laid out so that a whole column is run free at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray, latest
from engine.core.filters import first_order, pole_of
from engine.data.signals import Signals
from engine.models.dynamics import Dynamics, Filter
from engine.models.expression import Expression, evaluate, lags_in
from engine.models.lags import row_ages
from engine.models.requirements import ceiling_of, require_rows

_ROWS_RUN, _WINDOWS, _ROWS_SCORED = 9600, 12, 3000
"""A search runs at most so many rows, in windows spread over the data. These, not the data, set its time."""
_MOST_UNSCORED = 0.15
"""The share of the rows that may be given up to settling, so that short stretches still count."""
_LONG_RUN = 2.5
"""A run of this many time constants starts from its measurement, which by its end is nearly forgotten."""


@dataclass(frozen=True, eq=False)
class FreeRuns:
    """`rows` of the signals that are run, and the positions among them, `scored`, that are judged.

    `reach` is how far back a delay may look from each row, and `begins` marks where a run starts afresh.
    `ceiling` is the value at which the target saturates, if it does. Every response has the `oscillation`.
    """

    signals: Signals
    rows: IntArray
    reach: IntArray
    begins: BoolArray
    scored: IntArray
    ceiling: float | None
    oscillation: Dynamics | None = None

    @cached_property
    def origin(self) -> float:
        """The output that a column's zero stands for."""
        return float(np.nanmean(self.signals.target)) if self.ceiling is None else self.ceiling

    @cached_property
    def target(self) -> FloatArray:
        """The scored rows' measurements, from the origin."""
        return np.asarray(self.signals.target[self.rows[self.scored]] - self.origin)

    def driven(self, time_constants: tuple[float, ...]) -> FloatArray:
        """What the terms have to explain: `target`, less what is left of the value that each run began at."""
        _, lengths, _ = self._stretches
        measured = np.where(self._from_measurement(time_constants), self._first_values, 0.0)
        held = np.repeat(measured, lengths)
        return np.asarray(self.target - (held[self.scored] - self.response(held, time_constants)))

    def scored_among(self, rows: int) -> int:
        """How many of so many consecutive rows are scored, on average; at least two."""
        return max(rows * len(self.scored) // len(self.rows), 2)

    def values(self, expression: Expression) -> FloatArray:
        """The expression on every row that is run."""
        delayed = {
            lag: self._by_input[lag.input][self.rows - np.minimum(lag.delay, self.reach)]
            for lag in lags_in(expression)
        }
        return evaluate(expression, delayed)

    def earlier(self, delay: int) -> IntArray:
        """For each row, the position of the one so many before it, or of the first of its run."""
        return np.maximum(np.arange(len(self.rows)) - delay, latest(self.begins))

    def response(self, values: FloatArray, time_constants: tuple[float, ...]) -> FloatArray:
        """The scored rows of these values after the filters."""
        return self.filtered(values, time_constants)[self.scored]

    def filtered(self, values: FloatArray, time_constants: tuple[float, ...]) -> FloatArray:
        """These values after first-order filters of unit gain.

        A run starts from its steady state or, where `driven` allows for its first measurement, from zero.
        One pass of the filter covers all runs: what it carries across a start decays geometrically, and is
        then taken off exactly.
        """
        starts, lengths, _ = self._stretches
        is_steady = ~self._from_measurement(time_constants)
        for time_constant in time_constants:
            through = first_order(values, pole_of(time_constant))
            carried = np.repeat(through[starts] - values[starts] * is_steady, lengths)
            values = through - carried * self._decay(time_constant)
        return self._swing(values[:, None])[:, 0] if self.oscillation else values

    def standardised(self, values: FloatArray, time_constants: tuple[float, ...]) -> "Column":
        mean = float(values.sum() / len(values))
        response = self.response(values - mean, time_constants)
        spread = float(np.sqrt(response @ response / len(response)))
        if spread <= 1e-9 * abs(mean):
            return Column(np.zeros_like(response), mean, abs(mean) or 1.0)
        return Column(response / spread, mean, spread)

    def design(self, columns: list[FloatArray], time_constants: tuple[float, ...]) -> FloatArray:
        """(1 + columns, scored rows): a constant and these values, all through the filters."""
        responses = (self.standardised(column, time_constants).values for column in columns)
        return np.array([self.response(np.ones(len(self.rows)), time_constants), *responses])

    def residuals(self, design: FloatArray, time_constants: tuple[float, ...]) -> FloatArray:
        """What least squares on that design leaves of `target`."""
        driven = self.driven(time_constants)
        return np.asarray(driven - np.linalg.lstsq(design @ design.T, design @ driven)[0] @ design)

    def _from_measurement(self, time_constants: tuple[float, ...]) -> BoolArray:
        """The runs that start from the measured output: those from the ceiling, and the long ones.

        A slow plant is seldom steady when its record begins, and terms would be bred to explain the
        difference. In a short run, though, a slow filter would score well by just holding the measurement.
        """
        _, lengths, saturated = self._stretches
        return saturated | (np.isfinite(self._first_values) & (lengths >= _LONG_RUN * sum(time_constants)))

    @cached_property
    def _first_values(self) -> FloatArray:
        return np.asarray(self.signals.target[self.rows[self._stretches[0]]] - self.origin)

    @cached_property
    def _by_input(self) -> FloatArray:
        return np.ascontiguousarray(self.signals.inputs.T)

    @cached_property
    def _stretches(self) -> tuple[IntArray, IntArray, BoolArray]:
        saturated = self.signals.target[self.rows] == self.ceiling
        starts = np.flatnonzero(self.begins | saturated)
        return starts, np.diff(starts, append=len(self.rows)), saturated[starts]

    @cached_property
    def _ages(self) -> IntArray:
        starts, lengths, _ = self._stretches
        return np.arange(len(self.rows)) - np.repeat(starts, lengths)

    @cached_property
    def _swing(self) -> Filter:
        return Filter(self.oscillation or Dynamics(), self._ages)

    @cached_property
    def _decay(self) -> Callable[[float], FloatArray]:
        ages = self._ages
        # The floor keeps clear of subnormal numbers, which are slow to multiply.
        return cache(lambda time_constant: np.exp(np.maximum(-ages / time_constant, -100)))


class Column(NamedTuple):
    """A term's response on the scored rows, as `(term − mean) / spread`."""

    values: FloatArray
    mean: float
    spread: float


def usable_inputs(signals: Signals) -> list[int]:
    """The input columns, less the emptiest where together they would cost over half of the measured rows."""
    present = np.isfinite(signals.inputs[np.isfinite(signals.target)])
    columns = np.argsort(-present.sum(axis=0), kind="stable")
    together = np.logical_and.accumulate(present[:, columns], axis=1).sum(axis=0)
    return sorted(columns[together >= together.max(initial=0) / 2].tolist())


def free_runs_of(signals: Signals, inputs: list[int], settling: int, *, sample: bool = False) -> FreeRuns:
    """All rows that have these inputs or, as a `sample` for a search, windows spread evenly over them.

    The first `settling` rows of a stretch depend on what went before it, and are not scored where enough
    others remain.
    """
    reach = row_ages(signals, inputs)
    rows = np.flatnonzero(reach >= 0)
    if sample and len(rows) > _ROWS_RUN:
        length = _ROWS_RUN // _WINDOWS
        firsts = np.linspace(0, len(rows) - length, _WINDOWS).astype(np.int64)
        rows = rows[(firsts[:, None] + np.arange(length)).ravel()]
    positions = np.arange(len(rows))
    begins = (reach[rows] == 0) | (np.diff(rows, prepend=-2) != 1)
    ages = positions - latest(begins)
    ceiling = ceiling_of(signals.target)
    scored = np.flatnonzero(signals.target[rows] < (np.inf if ceiling is None else ceiling))
    require_rows("training", len(scored), signals, inputs)
    scored = scored[ages[scored] >= min(settling, int(np.quantile(ages[scored], _MOST_UNSCORED)))]
    if sample and len(scored) > _ROWS_SCORED:
        scored = scored[np.linspace(0, len(scored) - 1, _ROWS_SCORED).astype(np.int64)]
    return FreeRuns(signals, rows, reach[rows], begins, scored, ceiling)
