"""Choosing delays and time constants on blocked validation of a linear model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.progress import Progress, Update
from engine.data.tags import Role
from engine.models.lags import Lag
from engine.models.model import Kind
from engine.models.ridge import best_penalty, fold_products, held_out_errors, spreads
from engine.networks.delays import choose_delays, clearly_better
from engine.networks.drift import discount_levels, level_weight
from engine.networks.fit import Structure
from engine.networks.linear import LinearFit, through_lags
from engine.networks.record import Record
from engine.networks.settings import NetworkSettings

_DELAYS = (*range(13), 14, 16, 19, 22, 26, 30, 36, 43, 51, 60, 75, 95, 120, 150, 190, 240)
_LONGEST_DELAY_S = 3600.0
_LONGEST_DELAY_ROWS = 60
_MOST_CANDIDATES = 600
_FIRST_TIME_CONSTANTS = (1.0, 4.0, 16.0, 64.0)
_SHORTEST_TIME_CONSTANT, _LONGEST_TIME_CONSTANT = 0.25, 256.0
_SLOW_ROWS = 8.0
_CELLS = 6_000_000
"""The size of the table of candidate columns, which sets how many blocks of rows are drawn."""


def choose_structure(record: Record, settings: NetworkSettings, progress: Progress) -> Structure:
    """The delays, time constants and ridge penalty that best predict each fold from the others."""
    plain = LinearFit.of(record, Structure(tuple(Lag(column) for column in record.inputs), (), 1e-3, 1.0))
    errors = (plain.scaling.target(record.target) - plain.free_run)[plain.scored]
    trials = _Trials(record, settings, level_weight(errors, record.block_rows), progress)
    best = trials.best()
    if trials.level_weight < 1 and 5 * sum(best.time_constants) > record.block_rows:
        # The plant is as slow as the blocks are long, so their levels are its response and not drift.
        trials.level_weight = 1.0
        best = trials.best()
    structure = Structure(best.lags, best.time_constants, 0.0, trials.level_weight)
    return replace(structure, ridge_penalty=best_penalty(LinearFit.of(record, structure).products))


@dataclass(frozen=True, eq=False)
class _Trial:
    lags: tuple[Lag, ...]
    time_constants: tuple[float, ...]
    errors: FloatArray

    def cost(self) -> float:
        return float(self.errors.sum() * 1.005 ** len(self.lags))


class _Trials:
    """Regressions on blocks of a record. A lag brings its square too, so that an optimum shows."""

    def __init__(self, record: Record, settings: NetworkSettings, weight: float, progress: Progress) -> None:
        self.record, self.settings, self.level_weight, self.progress = record, settings, weight, progress
        tags = record.signals.input_tags
        by_hand = {column: settings.delays.get(tags[column].name) for column in record.inputs}
        self.candidates, self.promptest = (
            tuple(Lag(column, delay) for column, delays in by_hand.items() for delay in delays or otherwise)
            for otherwise in (_candidate_delays(record), [0])
        )
        self.wanted = [
            column for column, delays in by_hand.items() if delays or tags[column].role == Role.CONTROL
        ]
        inputs = record.signals.inputs[:, record.inputs]
        scaled = (inputs - inputs.mean(axis=0)) / spreads(inputs)
        self.columns = np.asfortranarray(
            np.hstack([scaled, (scaled**2 - 1) / np.maximum(2 * spreads(scaled**2), 1)])
        )
        self.target = (record.target - np.nanmean(record.target)) / np.nanstd(record.target)
        rows = np.flatnonzero(record.scored(record.block_rows * 3))
        blocks = np.arange(len(rows)) // record.block_rows
        wanted = int(np.clip(_CELLS // (2 * len(self.candidates)), 4_000, 20_000)) // record.block_rows
        self.rows = rows[np.isin(blocks, np.linspace(0, blocks[-1], wanted).round())]
        self.longest = float(np.clip(record.ages.max() / 10, 1, _LONGEST_TIME_CONSTANT))

    def best(self) -> _Trial:
        if self.settings.kind == Kind.FEEDFORWARD:
            return self._with_delays(())
        dynamic = self._with_dynamics()
        if self.settings.kind != Kind.LINEAR or self.settings.order:
            return dynamic
        static = self._with_delays(())
        return dynamic if clearly_better(dynamic.errors, static.errors) else static

    def _with_dynamics(self) -> _Trial:
        """A delay and a lag can stand in for each other, so the two are chosen in turn."""
        order = self.settings.order
        coarse = min(
            (self._with_delays((rows,)) for rows in _FIRST_TIME_CONSTANTS if rows <= self.longest),
            key=_Trial.cost,
        )
        single = min(
            coarse, self._with_delays(self._tuned(coarse.lags, coarse.time_constants)), key=_Trial.cost
        )
        (rows,) = single.time_constants
        if order == 1:
            return single
        # Nodes that see two past outputs know which way a slow plant is moving, whatever a regression says.
        needed = bool(order) or (rows >= _SLOW_ROWS and self.settings.kind != Kind.LINEAR)
        prompt, late = (
            self._with_delays(self._tuned(lags, (rows / 2, rows / 2)))
            for lags in (self.promptest, single.lags)
        )
        double = late if clearly_better(late.errors, prompt.errors) else prompt
        if needed or clearly_better(double.errors, single.errors):
            return replace(double, time_constants=double.time_constants + (0.0,) * ((order or 2) - 2))
        return single

    def _with_delays(self, time_constants: tuple[float, ...]) -> _Trial:
        products = self._products(self.candidates, time_constants)
        return self._trial(
            choose_delays(products, self.candidates, self.promptest, self.wanted), time_constants
        )

    def _tuned(self, lags: tuple[Lag, ...], chain: tuple[float, ...]) -> tuple[float, ...]:
        """Walk downhill, lengthening or shortening one time constant or trading one against the other."""
        moves = [(1,), (-1,)] if len(chain) == 1 else [(1, 0), (-1, 0), (0, 1), (0, -1), (1, -1), (-1, 1)]
        costs = {chain: self._trial(lags, chain).cost()}
        for factor in (2.0, 2.0, 2**0.5, 2**0.5, 2**0.25):
            for move in moves:
                moved = np.clip(
                    np.multiply(chain, factor ** np.array(move)), _SHORTEST_TIME_CONSTANT, self.longest
                )
                trial = tuple(sorted((float(f"{rows:.3g}") for rows in moved), reverse=True))
                if trial not in costs:
                    costs[trial] = self._trial(lags, trial).cost()
            chain = min(costs, key=costs.__getitem__)
        return chain

    def _trial(self, lags: tuple[Lag, ...], time_constants: tuple[float, ...]) -> _Trial:
        products = self._products(lags, time_constants)
        return _Trial(lags, time_constants, held_out_errors(products, best_penalty(products)))

    def _products(self, lags: Sequence[Lag], time_constants: tuple[float, ...]) -> FloatArray:
        self.progress(Update("Choosing delays"))
        record, rows = self.record, self.rows
        # Delaying and lagging commute, so the few inputs are lagged rather than the many candidates.
        lagged = through_lags(self.columns, time_constants, record).T
        sources = {
            delay: rows - np.minimum(delay, record.ages[rows]) for delay in {lag.delay for lag in lags}
        }
        table = np.ones((2 * len(lags) + 2, len(rows)))
        for position, lag in enumerate(lags):
            for power in (0, 1):
                column = record.inputs.index(lag.input) + power * len(record.inputs)
                table[1 + 2 * position + power] = lagged[column].take(sources[lag.delay])
        table[-1] = self.target[rows]
        return fold_products(
            discount_levels(table.T, record.block_rows, self.level_weight), record.folds[rows]
        )


def _candidate_delays(record: Record) -> list[int]:
    step_s = record.signals.step_s
    longest = _LONGEST_DELAY_ROWS if step_s is None else max(_LONGEST_DELAY_S / step_s, 3)
    delays = [delay for delay in _DELAYS if delay <= min(longest, record.ages.max() / 20)]
    return delays[: max(_MOST_CANDIDATES // len(record.inputs), 1)]
