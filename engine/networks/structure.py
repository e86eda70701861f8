"""Choosing delays and time constants on blocked validation of a linear model."""

from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.progress import Progress
from engine.data.tags import Role
from engine.models.drift import can_tell_drift, level_weight
from engine.models.lags import Lag
from engine.models.model import Kind
from engine.models.ridge import best_penalty, held_out_errors
from engine.networks.delays import Selection, clearly_better
from engine.networks.fit import Structure
from engine.networks.linear import LinearFit
from engine.networks.record import Record
from engine.networks.regressions import Regressions
from engine.networks.settings import NetworkSettings

_DELAYS = (*range(13), 14, 16, 19, 22, 26, 30, 36, 43, 51, 60, 75, 95, 120, 150, 190, 240)
_LONGEST_DELAY_S = 3600.0
_LONGEST_DELAY_ROWS = 60
_MOST_CANDIDATES = 600
_FIRST_TIME_CONSTANTS = (1.0, 4.0, 16.0, 64.0)
_SHORTEST_TIME_CONSTANT, _LONGEST_TIME_CONSTANT = 0.25, 256.0
_SLOW_ROWS = 8.0
_MOVES: dict[int, list[tuple[int, ...]]] = {
    1: [(1,), (-1,)],
    2: [(1, 0), (-1, 0), (0, 1), (0, -1), (1, -1), (-1, 1)],
}


def choose_structure(record: Record, settings: NetworkSettings, progress: Progress) -> Structure:
    """The delays, time constants and ridge penalty that best predict each fold from the others."""
    levels = _levels(record, _Search(Regressions(record, {}, progress), settings).response_rows())
    best = _Search(Regressions(record, levels, progress), settings).best()
    structure = Structure(best.lags, best.time_constants, 0.0, levels.get(record.block_rows, 1.0))
    return replace(structure, ridge_penalty=best_penalty(LinearFit.of(record, structure).products))


def retuned(structure: Structure, record: Record, settings: NetworkSettings, progress: Progress) -> Structure:
    """The same lags on more rows. Time constants are coefficients, and so are fitted again."""
    chain, rest = structure.time_constants[:2], structure.time_constants[2:]
    if not chain:
        return structure
    search = _Search(Regressions(record, {record.block_rows: structure.level_weight}, progress), settings)
    return replace(structure, time_constants=search.tuned(structure.lags, chain).time_constants + rest)


def _levels(record: Record, response_rows: float) -> dict[int, float]:
    """The weight of the blocks' mean errors, for each length of block in which the plant has time to respond.

    Timing shows in quick changes, so the search for delays also discounts blocks a quarter as long.
    """
    plain = LinearFit.of(record, Structure(tuple(Lag(column) for column in record.inputs), (), 1e-3, 1.0))
    errors = (plain.scaling.target(record.target) - plain.free_run)[plain.scored]
    lengths = (record.block_rows, record.block_rows // 4)
    return {rows: level_weight(errors, rows) for rows in lengths if can_tell_drift(rows, response_rows)}


@dataclass(frozen=True, eq=False)
class _Trial:
    lags: tuple[Lag, ...]
    time_constants: tuple[float, ...]
    errors: FloatArray

    def cost(self) -> float:
        return float(self.errors.sum())


class _Search:
    def __init__(self, regressions: Regressions, settings: NetworkSettings) -> None:
        self.regressions, self.settings = regressions, settings
        record = regressions.record
        tags = record.signals.input_tags
        by_hand = {column: settings.delays.get(tags[column].name) for column in record.inputs}
        self.candidates, self.promptest = (
            tuple(Lag(column, delay) for column, delays in by_hand.items() for delay in delays or otherwise)
            for otherwise in (_candidate_delays(record), [0])
        )
        self.wanted = [
            column for column, delays in by_hand.items() if delays or tags[column].role == Role.CONTROL
        ]
        self.longest = float(np.clip(record.ages.max() / 10, 1, _LONGEST_TIME_CONSTANT))
        self.penalty = float(np.clip(best_penalty(regressions.products(self.promptest, ())), 1e-4, 1e-2))

    def response_rows(self) -> float:
        """Roughly how long the plant takes to respond; 0 where no lag does much better than none.

        Drift makes a slow lag look a little better than none, but only a slow plant makes it much better.
        """
        trials = (
            self._trial(self.promptest, (2.0**power,)) for power in range(int(np.log2(self.longest)) + 1)
        )
        lagged = min(trials, key=_Trial.cost)
        return lagged.time_constants[0] if lagged.cost() < self._trial(self.promptest, ()).cost() / 2 else 0.0

    def best(self) -> _Trial:
        kind, order = self.settings.kind, self.settings.order
        if kind == Kind.FEEDFORWARD:
            return self._extended(())
        single = self._first_order()
        dynamic = self._extended(single.time_constants if order == 1 else self._second_order(single))
        if kind != Kind.LINEAR or order:
            return dynamic
        static = self._extended(())
        return dynamic if clearly_better(dynamic.errors, static.errors) else static

    def _first_order(self) -> _Trial:
        """A delay and a lag can stand in for each other, so each time constant gets delays of its own."""
        first = (self._timed((rows,)) for rows in _FIRST_TIME_CONSTANTS if rows <= self.longest)
        best = min(first, key=_Trial.cost)
        for factor in (2.0, 2**0.5):
            (rows,) = best.time_constants
            nearby = (round(min(rows * step, self.longest), 2) for step in (1 / factor, factor))
            best = min(best, *(self._timed((rows,)) for rows in nearby), key=_Trial.cost)
        return self.tuned(best.lags, best.time_constants)

    def _second_order(self, single: _Trial) -> tuple[float, ...]:
        """Two time constants, where they are asked for or do better than one."""
        (rows,), order = single.time_constants, self.settings.order
        prompt = tuple(lag for lag in self.promptest if lag.input in {used.input for used in single.lags})
        early, late = (self.tuned(lags, (rows / 2, rows / 2)) for lags in (prompt, single.lags))
        double = late if clearly_better(late.errors, early.errors) else early
        # Nodes that see two past outputs know which way a slow plant is moving, whatever a regression says.
        slow = rows >= _SLOW_ROWS and self.settings.kind != Kind.LINEAR
        if order or slow or clearly_better(double.errors, single.errors):
            return double.time_constants + (0.0,) * ((order or 2) - 2)
        return single.time_constants

    def _timed(self, chain: tuple[float, ...]) -> _Trial:
        return self._trial(self._selection(chain).timed(), chain)

    def _extended(self, chain: tuple[float, ...]) -> _Trial:
        return self._trial(self._selection(chain).extended(), chain)

    def _selection(self, chain: tuple[float, ...]) -> Selection:
        products = self.regressions.products(self.candidates, chain)
        return Selection(products, self.candidates, self.promptest, self.wanted, self.penalty)

    def tuned(self, lags: tuple[Lag, ...], chain: tuple[float, ...]) -> _Trial:
        """Walk downhill, lengthening or shortening one time constant or trading one against the other."""
        best = self._trial(lags, chain)
        tried = {chain: best}
        for factor in (2.0, 2.0, 2**0.5, 2**0.5, 2**0.25):
            for move in _MOVES[len(best.time_constants)]:
                moved = best.time_constants * factor ** np.array(move)
                bounded = np.clip(moved, _SHORTEST_TIME_CONSTANT, self.longest)
                chain = tuple(sorted((float(f"{rows:.3g}") for rows in bounded), reverse=True))
                if chain not in tried:
                    tried[chain] = self._trial(lags, chain)
            best = min(tried.values(), key=_Trial.cost)
        return best

    def _trial(self, lags: tuple[Lag, ...], chain: tuple[float, ...]) -> _Trial:
        return _Trial(lags, chain, held_out_errors(self.regressions.products(lags, chain), self.penalty))


def _candidate_delays(record: Record) -> list[int]:
    step_s = record.signals.step_s
    longest = _LONGEST_DELAY_ROWS if step_s is None else max(_LONGEST_DELAY_S / step_s, 3)
    delays = [delay for delay in _DELAYS if delay <= min(longest, record.ages.max() / 12)]
    return delays[: max(_MOST_CANDIDATES // len(record.inputs), 1)]
