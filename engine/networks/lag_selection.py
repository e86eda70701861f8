"""Choosing delays and time constants on blocked validation of many quick regressions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar, cast

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.fingerprint import fingerprint
from engine.core.progress import Progress, Update
from engine.core.series import significant
from engine.models.drift import can_tell_drift, discount_levels, level_weight
from engine.models.dynamics import Dynamics, Filter
from engine.models.lags import Lag
from engine.models.model import Kind
from engine.models.poles import CLEAR_GAIN, PoleSearch
from engine.models.ratios import suggested_ratios
from engine.models.ridge import best_penalty, fold_products, held_out_errors, spreads
from engine.networks.ensemble import instability_of
from engine.networks.fit import Structure
from engine.networks.linear import ALL_FOLDS, SETTLING, FoldedRows, LinearFit
from engine.networks.settings import MAX_ORDER, NetworkSettings
from engine.networks.stepwise import FURTHER_LAGS, StepwiseSelection, clearly_better
from engine.plant.tag import Role

T = TypeVar("T")
Known = dict[str, dict[object, object]]
"""Results of the steps of a search, by its settings and then by the step."""

_MOST_ROWS = 10_000
"""Of a longer record, so that the time for choosing delays does not grow with the data."""
_FORGETTING = 10
"""Time constants that are run before each block. Earlier rows have no effect on it."""
_DELAYS = (*range(13), 14, 16, 19, 22, 26, 30, 36, 43, 51, 60, 75, 95, 120, 150, 190, 240)
"""In rows. A long delay need not be known to the row."""
_LONGEST_DELAY_S, _LONGEST_DELAY_ROWS, _ALWAYS_TRIED_ROWS = 3600.0, 60, 3
"""Delays reach back an hour, or so many rows without a clock, and a few rows however slow the clock."""
_DELAYS_IN_STRETCH, _TIME_CONSTANTS_IN_STRETCH = 12, 10
"""The longest stretch must hold so many of the longest that is tried, or the data cannot show it."""
_FEW_CANDIDATES, _MOST_CANDIDATES = 200, 600
"""The products of all candidates are formed, at a cost that goes as the square of their number."""
_STRONG_DELAYS = 0.5
"""Of the squared error. A swing or a second path shows in more, and among many inputs is dear to look for."""
_DEAD_TIME_LAGS = 2
"""Of one input, without a filter. A dead time needs no more, where a slow or swinging response does."""
_FIRST_TIME_CONSTANTS = (1.0, 4.0, 16.0, 64.0)
_SHORTEST_TIME_CONSTANT, _LONGEST_TIME_CONSTANT = 0.25, 256.0
"""In rows. A shorter one has all but settled within a row."""
_SLOW_ROWS = 8.0
"""From this time constant on, nodes get two past outputs, to know which way the plant is moving."""
_PENALTY_RANGE = (1e-4, 1e-2)
"""Ridge penalties while the structure is open: enough to tell near copies apart, but not to hide a gain."""
_ZEROS_PENALTY = 1e-8
"""With free poles. A fast path is then a small difference between columns, which more would hide."""
_EXACT = 1e-4
"""Of the target's variance. What a fit leaves below this is the ridge penalty's doing, not the plant's."""
_NEIGHBOURS = 2
"""Rows by which a regression may mistime a plant that swings."""
_POLE_ROUNDS = 2
"""Lags are chosen for the poles, and the poles fitted to the lags, in turn."""
_TUNING_FACTORS = (2.0, 2.0, 2**0.5, 2**0.5, 2**0.25)
"""By which a time constant is moved in each round: coarse, and then fine."""
_MOVES: dict[int, list[tuple[int, ...]]] = {
    1: [(1,), (-1,)],
    2: [(1, 0), (-1, 0), (0, 1), (0, -1), (1, -1), (-1, 1)],
}


class _Regressions:
    """Tables of delayed and filtered inputs, on blocks spread evenly over a record.

    Each input brings its square too, so that an optimum shows. `levels` gives the weight of the blocks' means
    for each length of block. What the ratios of `plain` explain is taken out of the target, or delays would
    try to imitate them.
    """

    def __init__(self, plain: LinearFit, levels: Mapping[int, float], progress: Progress) -> None:
        folded, ratios = plain.folded, slice(len(plain.structure.lags) + 1, None)
        self.folded, self.structure, self.levels, self._progress = folded, plain.structure, levels, progress
        inputs = folded.signals.inputs[:, folded.inputs]
        scaled = (inputs - inputs.mean(axis=0)) / spreads(inputs)
        squares = (scaled**2 - 1) / np.maximum(2 * spreads(scaled**2), 1)
        explained = plain.inputs[:, ratios] @ plain.coefficients[ratios]
        self._columns = np.ascontiguousarray(np.vstack([scaled.T, squares.T, explained]))
        rows = np.flatnonzero(folded.scored(SETTLING * folded.block_rows))
        blocks = np.arange(len(rows)) // folded.block_rows
        self._rows = rows[
            np.isin(blocks, np.linspace(0, blocks[-1], _MOST_ROWS // folded.block_rows).round())
        ]
        every = np.arange(self._rows[-1] + 1)
        self._lead = self._rows[np.searchsorted(self._rows, every)] - every
        self._target = plain.scaling.target(folded.target[self._rows])

    def pole_search(self, lags: Sequence[Lag]) -> PoleSearch:
        level_weight = self.levels.get(self.folded.block_rows, 1.0)
        inputs = sorted({lag.input for lag in lags})
        return PoleSearch(self.folded.signals, inputs, level_weight, self._progress)

    def products(self, lags: Sequence[Lag], dynamics: Dynamics) -> FloatArray:
        """For each fold, the products of a table of ones, two columns for each lag, and the target."""
        self._progress(Update("Choosing delays"))
        folded, rows = self.folded, self._rows
        # Delaying and filtering commute, so the few inputs are filtered rather than the many candidates.
        delays = {lag.delay for lag in lags}
        read = np.flatnonzero(self._lead <= max(delays, default=0) + _FORGETTING * dynamics.response_rows)
        filtered = Filter(dynamics, folded.ages[read])(self._columns.take(read, axis=1).T).T
        ages, places = folded.ages[rows], np.searchsorted(read, rows)
        sources = {delay: places - np.minimum(delay, ages) for delay in delays}
        columns = np.ones((2 * len(lags) + 2, len(rows)))
        for position, lag in enumerate(lags):
            for power in (0, 1):
                source = filtered[folded.inputs.index(lag.input) + power * len(folded.inputs)]
                columns[1 + 2 * position + power] = source.take(sources[lag.delay])
        columns[-1] = self._target - filtered[-1, places]
        table = columns.T
        for block_rows, weight in self.levels.items():
            table = discount_levels(table, block_rows, weight)
        return fold_products(table, folded.folds[rows])


def choose_structure(
    folded: FoldedRows, settings: NetworkSettings, progress: Progress, known: Known | None = None
) -> Structure:
    """The delays, time constants and ridge penalty that best predict each fold from the others.

    A `plain` model comes first: every input undelayed, one rough lag, and the description's ratios.
    The kinds share most of this work, so what is `known` of these folded rows is used and added to.
    """
    known = {} if known is None else known
    straight = LinearFit.of(folded, Structure(tuple(map(Lag, folded.inputs)), (), _PENALTY_RANGE[1], 1.0))
    lag_rows, is_slow = _Search(_Regressions(straight, {}, progress), settings, known).rough_lag()
    levels = _levels(straight, lag_rows * is_slow)
    weight = levels.get(folded.block_rows, 1.0)
    rough = replace(straight.structure, time_constants=(lag_rows,) * bool(lag_rows), level_weight=weight)
    plain, tags = LinearFit.shrunk(folded, rough), folded.signals.input_tags
    free = [column for column in folded.inputs if tags[column].name not in settings.delays]
    for group in suggested_ratios(folded.signals, free):
        plain = plain.or_better(replace(plain.structure, ratios=plain.structure.ratios + group))
    plain = plain.straightened()
    best = _Search(_Regressions(plain, levels, progress), settings, known).best()
    # Most of a delay is the analyser's, which all inputs share.
    delay = int(np.median(list({lag.input: lag.delay for lag in reversed(best.lags)}.values())))
    ratios = tuple(ratio.delayed(delay) for ratio in plain.structure.ratios)
    structure = Structure(best.lags, best.time_constants, 0.0, weight, best.dynamics.periods, ratios)
    found = LinearFit.shrunk(folded, structure).straightened()
    if settings.kind == Kind.LINEAR and not (settings.delays or settings.order):
        found = found.or_better(plain.structure)
    return found.structure


def retuned(
    structure: Structure, folded: FoldedRows, settings: NetworkSettings, progress: Progress
) -> Structure:
    """The same lags on more rows. Time constants are coefficients, and so are fitted again."""
    structure = structure if folded.is_clear_of_zero else replace(structure, transform=None)
    used = tuple(filter(None, structure.time_constants))
    if not used:
        return structure
    plain = LinearFit.of(folded, structure)
    regressions = _Regressions(plain, {folded.block_rows: structure.level_weight}, progress)
    if len(used) == 1:
        dynamics = _Search(regressions, settings, {}).tuned(structure.lags, used).dynamics
    else:
        poles = regressions.pole_search(structure.lags)
        dynamics = poles.refined(structure.lags, Dynamics(used, structure.periods))
    unused = structure.time_constants[len(used) :]
    return replace(structure, time_constants=dynamics.time_constants + unused, periods=dynamics.periods)


def _levels(plain: LinearFit, response_rows: float) -> dict[int, float]:
    """The weight of the blocks' mean errors, for each length of block in which the plant has time to respond.

    Timing shows in quick changes, so the search for delays also discounts blocks a quarter as long.
    """
    lengths = (plain.folded.block_rows, plain.folded.block_rows // 4)
    return {rows: level_weight(plain.errors, rows) for rows in lengths if can_tell_drift(rows, response_rows)}


@dataclass(frozen=True, eq=False)
class _Trial:
    lags: tuple[Lag, ...]
    dynamics: Dynamics
    errors: FloatArray

    @property
    def time_constants(self) -> tuple[float, ...]:
        return self.dynamics.time_constants

    def cost(self) -> float:
        return float(self.errors.sum())


class _Search:
    def __init__(self, regressions: _Regressions, settings: NetworkSettings, known: Known) -> None:
        self.regressions, self.settings = regressions, settings
        self._known = known.setdefault(
            fingerprint(regressions.levels, regressions.structure, settings.delays), {}
        )
        folded = regressions.folded
        tags = folded.signals.input_tags
        by_hand = {column: settings.delays.get(tags[column].name) for column in folded.inputs}
        self.candidates, self.promptest = (
            tuple(Lag(column, delay) for column, delays in by_hand.items() for delay in delays or otherwise)
            for otherwise in (candidate_delays(folded), [0])
        )
        self.wanted = [
            column for column, delays in by_hand.items() if delays or tags[column].role == Role.CONTROL
        ]
        self.longest = float(
            np.clip(folded.ages.max() / _TIME_CONSTANTS_IN_STRETCH, 1, _LONGEST_TIME_CONSTANT)
        )
        self.penalty = float(
            np.clip(best_penalty(regressions.products(self.promptest, Dynamics())), *_PENALTY_RANGE)
        )

    def rough_lag(self) -> tuple[float, bool]:
        """The best time constant for undelayed inputs, or 0, and whether it is surely the plant's response.

        Drift makes a slow filter look a little better than none, but only a slow plant makes it much better.
        """
        chains = [(), *((2.0**power,) for power in range(int(np.log2(self.longest)) + 1))]
        static, *_ = trials = [self._trial(self.promptest, chain) for chain in chains]
        best = min(trials, key=_Trial.cost)
        return sum(best.time_constants), best.cost() < static.cost() / 2

    def best(self) -> _Trial:
        kind, order = self.settings.kind, self.settings.order
        static = self._extended(())
        if kind == Kind.FEEDFORWARD:
            return static
        is_large, undelayed = len(self.candidates) > _FEW_CANDIDATES, self._trial(self.promptest, ())
        is_weak = static.cost() > (1 - _STRONG_DELAYS) * undelayed.cost()
        is_dead_time = np.bincount([lag.input for lag in static.lags]).max() <= _DEAD_TIME_LAGS
        if brief := is_large and not order and (is_weak or is_dead_time):
            # A filter only shortens the delays that are needed without one.
            reach = max(lag.delay for lag in static.lags)
            self.candidates = tuple(lag for lag in self.candidates if lag.delay <= reach)
        first = _FIRST_TIME_CONSTANTS[:1]
        if not brief:
            single = self._first_order()
        elif is_weak:
            single = self.tuned(self.promptest, self.regressions.structure.time_constants or first)
        else:  # The rough lag has only imitated the dead times.
            single = self.tuned(self._timed(first).lags, first)
        dynamic = self._extended(single.time_constants if brief or order == 1 else self._second_order(single))
        if kind == Kind.LINEAR and not order and not clearly_better(dynamic.errors, static.errors):
            dynamic = static
        return dynamic if brief or order == 1 else self._with_free_poles(dynamic, single.lags)

    def _with_free_poles(self, plain: _Trial, delays: tuple[Lag, ...]) -> _Trial:
        """Poles that swing or lie far apart, with the lags that they call for, if that beats `plain`."""
        if plain.cost() < _EXACT * self._trial((), ()).cost():
            return plain
        order, poles = self.settings.order, self.regressions.pole_search([*plain.lags, *delays])
        problem = plain.lags, plain.dynamics, delays, order or MAX_ORDER
        dynamics = self._recalled(problem, lambda: poles.better_than(*problem))
        # Where the level drifts, poles slower than its blocks would only follow it.
        slowest = SETTLING * max(self.regressions.levels, default=np.inf)
        if dynamics is None or dynamics.response_rows > slowest:
            return plain
        wide = tuple(lag for lag in poles.widened(delays, plain.dynamics) if lag in self.candidates)
        for _ in range(_POLE_ROUNDS):
            lags = self._zeros(dynamics, wide)
            poles = self.regressions.pole_search(lags)
            dynamics = poles.refined(lags, dynamics)
        unused = (0.0,) * ((order or 0) - dynamics.order)
        dynamics = replace(dynamics, time_constants=dynamics.time_constants + unused)
        errors = held_out_errors(self.regressions.products(lags, dynamics), _ZEROS_PENALTY)
        if dynamics.periods and self.settings.kind != Kind.LINEAR and errors.sum() < plain.cost():
            # Where the period moves with the level, a regression sees the swing and its timing only dimly.
            lags = self._with_neighbours(lags)
        elif not clearly_better(errors, plain.errors, CLEAR_GAIN):
            return plain
        return _Trial(lags, dynamics, errors) if self._is_stable(lags, dynamics) else plain

    def _is_stable(self, lags: tuple[Lag, ...], dynamics: Dynamics) -> bool:
        """Poles that hardly decay can ring in tune with a periodic disturbance, or cancel their own zeros."""
        folded = self.regressions.folded
        structure = Structure(lags, dynamics.time_constants, _ZEROS_PENALTY, 1.0, dynamics.periods)
        return not instability_of(LinearFit.of(folded, structure).network(ALL_FOLDS), folded.signals)

    def _zeros(self, dynamics: Dynamics, wide: tuple[Lag, ...]) -> tuple[Lag, ...]:
        return self._recalled(
            (dynamics, wide), lambda: self._selection(dynamics, _ZEROS_PENALTY).thinned(wide)
        )

    def _with_neighbours(self, lags: tuple[Lag, ...]) -> tuple[Lag, ...]:
        """With the delays next to each input's shortest, as far as there is room for further lags."""
        shortest = {lag.input: lag.delay for lag in reversed(lags)}
        reach = min(FURTHER_LAGS // (2 * len(shortest)), _NEIGHBOURS)
        near = (lag for lag in self.candidates if abs(lag.delay - shortest.get(lag.input, -np.inf)) <= reach)
        return tuple(sorted({*lags, *near}))

    def _first_order(self) -> _Trial:
        """A delay and a filter can stand in for each other, so each time constant gets delays of its own."""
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
        slow = rows >= _SLOW_ROWS and self.settings.kind != Kind.LINEAR
        if order or slow or clearly_better(double.errors, single.errors):
            return double.time_constants + (0.0,) * ((order or 2) - 2)
        return single.time_constants

    def _timed(self, chain: tuple[float, ...]) -> _Trial:
        lags = self._recalled(
            ("timed", chain), lambda: self._selection(Dynamics(chain), self.penalty).timed()
        )
        return self._trial(lags, chain)

    def _extended(self, chain: tuple[float, ...]) -> _Trial:
        lags = self._recalled(
            ("extended", chain), lambda: self._selection(Dynamics(chain), self.penalty).extended()
        )
        return self._trial(lags, chain)

    def _recalled(self, key: object, work: Callable[[], T]) -> T:
        if key not in self._known:
            self._known[key] = work()
        return cast(T, self._known[key])

    def _selection(self, dynamics: Dynamics, penalty: float) -> StepwiseSelection:
        products = self.regressions.products(self.candidates, dynamics)
        return StepwiseSelection(products, self.candidates, self.promptest, self.wanted, penalty)

    def tuned(self, lags: tuple[Lag, ...], chain: tuple[float, ...]) -> _Trial:
        """Walk downhill, lengthening or shortening one time constant or trading one against the other."""
        best = self._trial(lags, chain)
        tried = {chain: best}
        for factor in _TUNING_FACTORS:
            for move in _MOVES[len(best.time_constants)]:
                moved = best.time_constants * factor ** np.array(move)
                bounded = np.clip(moved, _SHORTEST_TIME_CONSTANT, self.longest)
                chain = tuple(sorted((significant(rows) for rows in bounded), reverse=True))
                if chain not in tried:
                    tried[chain] = self._trial(lags, chain)
            best = min(tried.values(), key=_Trial.cost)
        return best

    def _trial(self, lags: tuple[Lag, ...], chain: tuple[float, ...]) -> _Trial:
        def errors() -> FloatArray:
            return held_out_errors(self.regressions.products(lags, Dynamics(chain)), self.penalty)

        return _Trial(lags, Dynamics(chain), self._recalled((lags, chain), errors))


def candidate_delays(folded: FoldedRows) -> list[int]:
    step_s = folded.signals.step_s
    longest = _LONGEST_DELAY_ROWS if step_s is None else max(_LONGEST_DELAY_S / step_s, _ALWAYS_TRIED_ROWS)
    delays = [delay for delay in _DELAYS if delay <= min(longest, folded.ages.max() / _DELAYS_IN_STRETCH)]
    return delays[: max(_MOST_CANDIDATES // len(folded.inputs), 1)]
