"""The rows that equations are fitted and judged on, laid out so that a whole column is run free at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray, latest
from engine.core.errors import InputError
from engine.core.text import counted
from engine.data.signals import Signals
from engine.models.expression import Expression, evaluate, lags_in
from engine.models.lags import row_ages

FEWEST_ROWS = 30

_WINDOWS = 12
_ROWS_RUN = 9600
_ROWS_SCORED = 3600
_LONG_RUN = 2.5
"""In time constants."""


@dataclass(frozen=True, eq=False)
class Sample:
    """`rows` of the signals that are run, and the positions among them, `scored`, that are judged.

    `reach` is how far back a delay may look from each row, and `begins` marks where a run starts afresh.
    `ceiling` is the value at which the target saturates, if it does.
    """

    signals: Signals
    rows: IntArray
    reach: IntArray
    begins: BoolArray
    scored: IntArray
    ceiling: float | None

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
        _, lengths, _ = self._runs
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

    def response(self, values: FloatArray, time_constants: tuple[float, ...]) -> FloatArray:
        """The scored rows of these values after first-order lags of unit gain.

        A run starts from its steady state or, where `driven` allows for its first measurement, from zero.
        One pass of the filter covers all runs: what it carries across a start decays geometrically, and is
        then taken off exactly.
        """
        starts, lengths, _ = self._runs
        is_steady = ~self._from_measurement(time_constants)
        for time_constant in time_constants:
            from scipy.signal import lfilter  # It takes a second to import, and the window does without.

            pole = np.exp(-1 / time_constant)
            through = lfilter([1 - pole], [1, -pole], values)
            carried = np.repeat(through[starts] - values[starts] * is_steady, lengths)
            values = through - carried * self._decay(time_constant)
        return values[self.scored]

    def standardised(self, values: FloatArray, time_constants: tuple[float, ...]) -> "Column":
        mean = float(values.sum() / len(values))
        response = self.response(values - mean, time_constants)
        spread = float(np.sqrt(response @ response / len(response)))
        if spread <= 1e-9 * abs(mean):
            return Column(np.zeros_like(response), mean, abs(mean) or 1.0)
        return Column(response / spread, mean, spread)

    def regression(self, columns: list[FloatArray], time_constants: tuple[float, ...]) -> FloatArray:
        """The least-squares fit to `target` of a constant and these values, all through the lags."""
        responses = (self.standardised(column, time_constants).values for column in columns)
        design = np.array([self.response(np.ones(len(self.rows)), time_constants), *responses]).T
        driven = self.driven(time_constants)
        return np.asarray(self.target - driven + design @ np.linalg.lstsq(design, driven)[0])

    def _from_measurement(self, time_constants: tuple[float, ...]) -> BoolArray:
        """The runs that start from the measured output: those from the ceiling, and the long ones.

        A slow plant is seldom steady when its record begins, and terms would be bred to explain the
        difference. In a short run, though, a slow lag would score well by just holding the measurement.
        """
        _, lengths, saturated = self._runs
        return saturated | (np.isfinite(self._first_values) & (lengths >= _LONG_RUN * sum(time_constants)))

    @cached_property
    def _first_values(self) -> FloatArray:
        return np.asarray(self.signals.target[self.rows[self._runs[0]]] - self.origin)

    @cached_property
    def _by_input(self) -> FloatArray:
        return np.ascontiguousarray(self.signals.inputs.T)

    @cached_property
    def _runs(self) -> tuple[IntArray, IntArray, BoolArray]:
        saturated = self.signals.target[self.rows] == self.ceiling
        starts = np.flatnonzero(self.begins | saturated)
        return starts, np.diff(starts, append=len(self.rows)), saturated[starts]

    @cached_property
    def _decay(self) -> Callable[[float], FloatArray]:
        starts, lengths, _ = self._runs
        ages = np.arange(len(self.rows)) - np.repeat(starts, lengths)
        # The floor keeps clear of subnormal numbers, which are slow to multiply.
        return cache(lambda time_constant: np.exp(np.maximum(-ages / time_constant, -100)))


class Column(NamedTuple):
    """A term's response on the scored rows, as `(term − mean) / spread`."""

    values: FloatArray
    mean: float
    spread: float


def ceiling_of(target: FloatArray) -> float | None:
    """Where the target piles up and which it never passes, like a tank's brim or an analyser's range."""
    values, counts = np.unique(target[np.isfinite(target)], return_counts=True)
    piled_up = len(values) > 20 and counts[-1] >= max(10, 0.005 * counts.sum(), 3 * counts[-6:-1].max())
    return float(values[-1]) if piled_up else None


def usable_inputs(signals: Signals) -> list[int]:
    """The input columns, less the emptiest where together they would cost over half of the measured rows."""
    present = np.isfinite(signals.inputs[np.isfinite(signals.target)])
    columns = np.argsort(-present.sum(axis=0), kind="stable")
    together = np.logical_and.accumulate(present[:, columns], axis=1).sum(axis=0)
    return sorted(columns[together >= together.max(initial=0) / 2].tolist())


def search_sample(signals: Signals, inputs: list[int], max_delay: int) -> Sample:
    """Its size, not the data's, sets the time that a search takes."""
    return take_sample(signals, inputs, 3 * max_delay, _ROWS_RUN, _ROWS_SCORED)


def take_sample(
    signals: Signals,
    inputs: list[int],
    settling: int,
    most_rows: int | None = None,
    most_scored: int | None = None,
) -> Sample:
    """All rows that have these inputs or, past `most_rows`, windows spread evenly over them.

    The first `settling` rows of a stretch depend on what went before it, and are not scored where enough
    others remain.
    """
    reach = row_ages(signals, inputs)
    rows = np.flatnonzero(reach >= 0)
    if most_rows is not None and len(rows) > most_rows:
        length = most_rows // _WINDOWS
        firsts = np.linspace(0, len(rows) - length, _WINDOWS).astype(np.int64)
        rows = rows[(firsts[:, None] + np.arange(length)).ravel()]
    positions = np.arange(len(rows))
    begins = (reach[rows] == 0) | (np.diff(rows, prepend=-2) != 1)
    ages = positions - latest(begins)
    ceiling = ceiling_of(signals.target)
    scored = np.flatnonzero(signals.target[rows] < (np.inf if ceiling is None else ceiling))
    if len(scored) < FEWEST_ROWS:
        raise InputError(
            f"A grey box needs {FEWEST_ROWS} training rows with '{signals.target_tag.name}' and its inputs, "
            f"and there are only {counted(len(scored), 'row')}. Load more data, or untick inputs with gaps."
        )
    scored = scored[ages[scored] >= min(settling, int(np.quantile(ages[scored], 0.15)))]
    if most_scored is not None and len(scored) > most_scored:
        scored = scored[np.linspace(0, len(scored) - 1, most_scored).astype(np.int64)]
    return Sample(signals, rows, reach[rows], begins, scored, ceiling)
