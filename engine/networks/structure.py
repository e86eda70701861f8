"""Choosing delays and time constants on blocked validation of a linear model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.progress import Progress, Update
from engine.models.lags import Lag
from engine.models.model import Kind
from engine.models.ridge import best_penalty, fold_products, held_out_errors, spreads
from engine.networks.delays import choose_delays, clearly_better
from engine.networks.linear import LinearFit, Structure, discount_levels, level_weight, through_lags
from engine.networks.record import Record
from engine.networks.settings import NetworkSettings

_DELAYS = (*range(13), 14, 16, 19, 22, 26, 30, 36, 43, 51, 60, 75, 95, 120, 150, 190, 240)
_TIME_CONSTANTS = tuple(2 ** (power / 3) for power in range(-3, 25))
_LONGEST_DELAY_S = 3600.0
_LONGEST_DELAY_ROWS = 60
_CELLS = 6_000_000
"""The size of the table of candidate columns, which sets how many blocks of rows are drawn."""


def choose_structure(record: Record, settings: NetworkSettings, progress: Progress) -> Structure:
    """The delays, time constants and ridge penalty that best predict each fold from the others."""
    present = tuple(Lag(column) for column in record.inputs)
    plain = LinearFit.of(record, Structure(present, (), 1e-3, 1.0))
    errors = (plain.scaling.target(record.target) - plain.free_run)[plain.scored]
    trials = _Trials(record, settings, level_weight(errors, record.block_rows), progress)
    structure, errors = trials.with_delays(())
    if settings.kind != Kind.FEEDFORWARD:
        dynamic, dynamic_errors = trials.with_dynamics()
        if settings.kind != Kind.LINEAR or settings.order or clearly_better(dynamic_errors, errors):
            structure = dynamic
    return replace(structure, ridge_penalty=best_penalty(LinearFit.of(record, structure).products))


class _Trials:
    """Regressions on seeded blocks of a record. A lag brings its square too, so that an optimum shows."""

    def __init__(self, record: Record, settings: NetworkSettings, weight: float, progress: Progress) -> None:
        self.record, self.settings, self.level_weight, self.progress = record, settings, weight, progress
        delays = sorted(set(settings.delays)) if settings.delays else _candidate_delays(record)
        self.candidates = [Lag(column, delay) for column in record.inputs for delay in delays]
        inputs = record.signals.inputs[:, record.inputs]
        scaled = (inputs - inputs.mean(axis=0)) / spreads(inputs)
        self.columns = np.column_stack([scaled, (scaled**2 - 1) / spreads(scaled**2) / 2])
        self.target = (record.target - np.nanmean(record.target)) / np.nanstd(record.target)
        rows = np.flatnonzero(record.scored(30))
        blocks = np.arange(len(rows)) // record.block_rows
        wanted = max(_CELLS // (2 * len(self.candidates)), 4_000) // record.block_rows
        drawn = np.linspace(0, blocks[-1], min(wanted, blocks[-1] + 1)).round()
        self.rows = rows[np.isin(blocks, drawn)]
        self.time_constants = [rows for rows in _TIME_CONSTANTS if rows <= max(len(record) / 10, 1)]

    def with_delays(self, time_constants: tuple[float, ...]) -> tuple[Structure, FloatArray]:
        """The best delays under these time constants, and their errors by fold."""
        lags = tuple(self.candidates)
        if not self.settings.delays:
            products = self._products(self.candidates, time_constants)
            lags = choose_delays(products, self.candidates, self.record.signals.input_tags)
        return Structure(lags, time_constants, 0.0, self.level_weight), self._errors(lags, time_constants)

    def with_dynamics(self) -> tuple[Structure, FloatArray]:
        """A delay and a lag can stand in for each other, so the two are chosen in turn."""
        best = min(
            (self.with_delays((rows,)) for rows in self.time_constants[3::6] or [1.0]),
            key=lambda t: t[1].sum(),
        )
        single = self.with_delays(self._tuned(best[0].lags, best[0].time_constants))
        best = min(best, single, key=lambda t: t[1].sum())
        if self.settings.order == 1:
            return best
        rows = best[0].time_constants[0]
        undelayed = sorted(
            {min(lag for lag in self.candidates if lag.input == i) for i in self.record.inputs}
        )
        chains = {self._tuned(lags, (rows / 2, rows / 2)) for lags in (best[0].lags, undelayed)}
        double = min((self.with_delays(chain) for chain in sorted(chains)), key=lambda t: t[1].sum())
        if self.settings.order:
            chain = (*double[0].time_constants, *[0.0] * (self.settings.order - 2))
            return replace(double[0], time_constants=chain), double[1]
        return double if clearly_better(double[1], best[1]) else best

    def _tuned(self, lags: Sequence[Lag], chain: tuple[float, ...]) -> tuple[float, ...]:
        """Walk downhill, lengthening or shortening one time constant or trading one against the other."""
        moves = [(1,), (-1,)] if len(chain) == 1 else [(1, 0), (-1, 0), (0, 1), (0, -1), (1, -1), (-1, 1)]
        errors = {chain: self._errors(lags, chain).sum()}
        for factor in (2.0, 2.0, 2.0, 2**0.5, 2**0.5, 2**0.25):
            for move in moves:
                moved = np.clip(np.multiply(chain, factor ** np.array(move)), 0.25, self.time_constants[-1])
                trial = tuple(sorted(moved.round(2).tolist(), reverse=True))
                if trial not in errors:
                    errors[trial] = self._errors(lags, trial).sum()
            chain = min(errors, key=errors.__getitem__)
        return chain

    def _errors(self, lags: Sequence[Lag], time_constants: tuple[float, ...]) -> FloatArray:
        products = self._products(lags, time_constants)
        return held_out_errors(products, best_penalty(products))

    def _products(self, lags: Sequence[Lag], time_constants: tuple[float, ...]) -> FloatArray:
        self.progress(Update("Choosing delays"))
        record, rows = self.record, self.rows
        # Delaying and lagging commute, so the few inputs are lagged rather than the many candidates.
        lagged = through_lags(self.columns, time_constants, record).T.astype(np.float32, order="C")
        sources = {
            delay: rows - np.minimum(delay, record.ages[rows]) for delay in {lag.delay for lag in lags}
        }
        table = np.ones((2 * len(lags) + 2, len(rows)), np.float32)
        for position, lag in enumerate(lags):
            column = record.inputs.index(lag.input)
            table[1 + 2 * position : 3 + 2 * position] = lagged[column :: len(record.inputs)].take(
                sources[lag.delay], axis=1
            )
        table[-1] = self.target[rows]
        return fold_products(
            discount_levels(table.T, record.block_rows, self.level_weight).astype(np.float64),
            record.folds[rows],
        )


def _candidate_delays(record: Record) -> list[int]:
    step_s = record.signals.step_s
    longest = _LONGEST_DELAY_ROWS if step_s is None else max(_LONGEST_DELAY_S / step_s, 3)
    delays = [delay for delay in _DELAYS if delay <= min(longest, record.ages.max() / 20)]
    # With very many inputs, only as many delays as keep the table of products small.
    return delays[: max(600 // len(record.inputs), 1)]
