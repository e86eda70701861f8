"""The rows that equations are fitted and judged on, laid out so that a whole column is run free at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.errors import InputError
from engine.core.text import counted
from engine.data.signals import Signals
from engine.models.expression import Expression, evaluate, lags_in
from engine.models.lags import Lag, row_ages

FEWEST_ROWS = 30

_WINDOWS = 12


@dataclass(frozen=True, eq=False)
class Sample:
    """`rows` of the signals that are run, and the positions among them, `scored`, that are judged.

    `reach` is how far back a delay may look from each row, and `ages` how many rows were run just before it.
    """

    signals: Signals
    rows: IntArray
    reach: IntArray
    ages: IntArray
    scored: IntArray

    @cached_property
    def target(self) -> FloatArray:
        return self.signals.target[self.rows[self.scored]]

    def delayed(self, lag: Lag) -> FloatArray:
        return self._by_input[lag.input][self.rows - np.minimum(lag.delay, self.reach)]

    def values(self, expression: Expression) -> FloatArray:
        return evaluate(expression, {lag: self.delayed(lag) for lag in lags_in(expression)})

    def lagged(self, column: FloatArray, time_constants: tuple[float, ...]) -> FloatArray:
        """The column through first-order lags of unit gain, each stretch starting from its steady state.

        One pass of the filter runs over all stretches. What it carries across a stretch's start decays
        geometrically, and is then taken off exactly.
        """
        from scipy.signal import lfilter  # It takes a second to import, and static equations do without.

        starts, lengths = self._stretches
        for time_constant in time_constants:
            pole = np.exp(-1 / time_constant)
            through = lfilter([1 - pole], [1, -pole], column)
            column = through + np.repeat(column[starts] - through[starts], lengths) * self._decay(
                time_constant
            )
        return column

    @cached_property
    def _by_input(self) -> FloatArray:
        return np.ascontiguousarray(self.signals.inputs.T)

    @cached_property
    def _stretches(self) -> tuple[IntArray, IntArray]:
        starts = np.flatnonzero(self.ages == 0)
        return starts, np.diff(starts, append=len(self.ages))

    @cached_property
    def _decays(self) -> dict[float, FloatArray]:
        return {}

    def _decay(self, time_constant: float) -> FloatArray:
        if time_constant not in self._decays:
            # The floor keeps clear of subnormal numbers, which are slow to multiply.
            self._decays[time_constant] = np.exp(np.maximum(-self.ages / time_constant, -100))
        return self._decays[time_constant]


def usable_inputs(signals: Signals) -> list[int]:
    """The input columns, less the emptiest where together they would cost over half of the measured rows."""
    present = np.isfinite(signals.inputs[np.isfinite(signals.target)])
    columns = np.argsort(-present.sum(axis=0), kind="stable")
    together = np.logical_and.accumulate(present[:, columns], axis=1).sum(axis=0)
    return sorted(columns[together >= together.max(initial=0) / 2].tolist())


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
    ages = positions - np.maximum.accumulate(np.where(begins, positions, 0))
    scored = np.flatnonzero(np.isfinite(signals.target[rows]))
    if len(scored) < FEWEST_ROWS:
        raise InputError(
            f"A grey box needs {FEWEST_ROWS} training rows with '{signals.target_tag.name}' and its inputs, "
            f"and there are only {counted(len(scored), 'row')}. Load more data, or untick inputs with gaps."
        )
    scored = scored[ages[scored] >= min(settling, int(np.quantile(ages[scored], 0.15)))]
    if most_scored is not None and len(scored) > most_scored:
        scored = scored[np.linspace(0, len(scored) - 1, most_scored).astype(np.int64)]
    return Sample(signals, rows, reach[rows], ages, scored)
