"""The many quick regressions on which delays and time constants are judged."""

from collections.abc import Mapping, Sequence

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.progress import Progress, Update
from engine.models.drift import discount_levels
from engine.models.lags import Lag
from engine.models.ridge import fold_products, spreads
from engine.networks.linear import through_lags
from engine.networks.record import Record

_MOST_ROWS = 10_000


class Regressions:
    """Tables of delayed and lagged inputs, on blocks spread evenly over a record.

    Each input brings its square too, so that an optimum shows. `levels` gives the weight of the blocks' means
    for each length of block.
    """

    def __init__(self, record: Record, levels: Mapping[int, float], progress: Progress) -> None:
        self.record, self._levels, self._progress = record, levels, progress
        inputs = record.signals.inputs[:, record.inputs]
        scaled = (inputs - inputs.mean(axis=0)) / spreads(inputs)
        squares = (scaled**2 - 1) / np.maximum(2 * spreads(scaled**2), 1)
        self._columns = np.asfortranarray(np.hstack([scaled, squares]))
        rows = np.flatnonzero(record.scored(3 * record.block_rows))
        blocks = np.arange(len(rows)) // record.block_rows
        self._rows = rows[
            np.isin(blocks, np.linspace(0, blocks[-1], _MOST_ROWS // record.block_rows).round())
        ]
        self._target = (record.target[self._rows] - np.nanmean(record.target)) / np.nanstd(record.target)

    def products(self, lags: Sequence[Lag], time_constants: tuple[float, ...]) -> FloatArray:
        """For each fold, the products of a table of ones, two columns for each lag, and the target."""
        self._progress(Update("Choosing delays"))
        record, rows = self.record, self._rows
        # Delaying and lagging commute, so the few inputs are lagged rather than the many candidates.
        lagged = through_lags(self._columns, time_constants, record).T
        ages = record.ages[rows]
        sources = {delay: rows - np.minimum(delay, ages) for delay in {lag.delay for lag in lags}}
        columns = np.ones((2 * len(lags) + 2, len(rows)))
        for position, lag in enumerate(lags):
            for power in (0, 1):
                source = lagged[record.inputs.index(lag.input) + power * len(record.inputs)]
                columns[1 + 2 * position + power] = source.take(sources[lag.delay])
        columns[-1] = self._target
        table = columns.T
        for block_rows, weight in self._levels.items():
            table = discount_levels(table, block_rows, weight)
        return fold_products(table, record.folds[rows])
