"""The delay finder: how long after each input moves the target begins to answer.

The target is fitted as the sum of all inputs, each delayed, bent by a square term, and passed through one
first-order lag. A plain cross-correlation would mistake that lag for delay, and one input for another that
moves with it. Slow drift is filtered from both sides first, so that the fit rests on the moves.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.errors import InputError
from engine.core.progress import Progress, Update, silent
from engine.data.faults import run_bounds
from engine.data.signals import Periods, Signals

LONGEST_DELAY = 60
MOST_ROWS = 20_000
FEWEST_ROWS = 100
_LAG_ROWS = (0, 0.5, 1, 1.4, 2, 2.8, 4, 5.6, 8, 11, 16, 23, 32)
_DRIFT_POLES = (0.0, 0.3, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98)
_SWEEPS = 4
# In noise variances: what an input must explain, and how much worse a delay may fit and still be likely.
SIGNIFICANT = 30.0
_LIKELY = 6.0


@dataclass(frozen=True, eq=False)
class Delay:
    """`rows` is the best delay, and the data allows `earliest` to `latest`.

    `evidence[d]` is what the input explains at delay d beyond the other inputs, in noise variances. The delay
    is `found` only if that is well above chance.
    """

    tag: str
    found: bool
    rows: int
    earliest: int
    latest: int
    rising: bool
    evidence: FloatArray


@dataclass(frozen=True, eq=False)
class Delays:
    """`lag_rows` is the time constant with which the target settles once it has begun to move."""

    inputs: tuple[Delay, ...]
    lag_rows: float
    step_s: float | None


def delay_rows(signals: Signals, periods: Periods) -> Signals:
    """The rows to search: the latest before the test period, up to the last measured target."""
    stop = int(np.flatnonzero(np.isfinite(signals.target[: periods.test_start])).max(initial=0)) + 1
    return signals.between(max(stop - MOST_ROWS, 0), stop)


def find_delays(signals: Signals, progress: Progress = silent) -> Delays:
    fit = _Fit(signals)
    count = len(signals.input_tags)
    found: dict[int, Delay] = {}
    for sweep in range(_SWEEPS):
        for done, column in enumerate(fit.by_promise() if sweep == 0 else range(count)):
            progress(Update("Looking for delays", (sweep + done / count) / _SWEEPS))
            found[column] = fit.scan(column, signals.input_tags[column].name)
        if sweep < _SWEEPS - 1:
            fit.tune(lambda: progress(Update("Looking for delays")))
    return Delays(tuple(found[column] for column in range(count)), fit.lag_rows, signals.step_s)


class _Fit:
    """The fit as it stands: each input's delay, the common lag, and the filter against drift."""

    def __init__(self, signals: Signals) -> None:
        starts, stops = run_bounds(signals.restarts)
        ages = np.arange(len(signals)) - starts
        self.longest = int(min(LONGEST_DELAY, np.median(stops - starts) // 4))
        usable = np.isfinite(signals.target) & np.isfinite(signals.inputs).all(axis=1)
        self.rows: IntArray = np.flatnonzero(usable & (ages > self.longest))
        if self.longest < 2 or len(self.rows) < max(FEWEST_ROWS, 6 * len(signals.input_tags)):
            raise InputError(
                "There are too few complete rows in unbroken stretches to find delays. "
                "Load a longer period, or leave out inputs with many gaps."
            )
        scaled = [_standardised(values) for values in signals.inputs.T]
        self._input_moves = np.array(
            [[moves(u, signals.restarts), moves(u**2, signals.restarts)] for u in scaled]
        )
        self._target_moves = moves(_standardised(signals.target), signals.restarts)
        self.delays: dict[int, int] = {}
        self.lag_rows, self._pole = 1.0, 0.8
        self._filter()

    def _filter(self) -> None:
        self._target = smoothed(self._target_moves, self._pole)[self.rows]
        self._inputs = smoothed(smoothed(self._input_moves, self._pole), _pole_of(self.lag_rows))

    def _design(self, without: int | None = None) -> FloatArray:
        """(terms, rows): the placed inputs at their delays."""
        terms = [self._inputs[i][:, self.rows - delay] for i, delay in self.delays.items() if i != without]
        return np.vstack([np.ones(len(self.rows)), *terms])

    def _shifted(self, column: int) -> FloatArray:
        """(2, rows, delays): the input and its square at every delay."""
        windows = sliding_window_view(self._inputs[column], self.longest + 1, axis=1)
        return np.asarray(windows[:, self.rows - self.longest, ::-1])

    def by_promise(self) -> list[int]:
        """The inputs, those that explain most on their own first."""
        shifted = (self._shifted(column)[0] for column in range(len(self._inputs)))
        gains = [np.max((self._target @ x) ** 2 / ((x**2).sum(axis=0) + 1e-12)) for x in shifted]
        return [int(column) for column in np.argsort(gains)[::-1]]

    def scan(self, column: int, name: str) -> Delay:
        """Try every delay of one input, with the gains of all the others fitted anew, and keep the best."""
        design, shifted = self._design(without=column), self._shifted(column)
        inverse = _inverse(design @ design.T)
        residual = self._target - inverse @ (design @ self._target) @ design
        crossed = design @ shifted
        gram = np.einsum("ard,brd->dab", shifted, shifted)
        ridge = 1e-6 * np.einsum("daa->d", gram)[:, None, None] + 1e-12
        gram += ridge * np.eye(2) - np.einsum("apd,bpd->dab", crossed, inverse @ crossed)
        moments = (residual @ shifted).T
        gains = np.linalg.solve(gram, moments[..., None])[..., 0]
        explained = (gains * moments).sum(axis=1)
        best = int(np.argmax(explained))
        noise = max(residual @ residual - explained[best], 1e-6 * self._target @ self._target, 1e-12) / len(
            self.rows
        )
        evidence = explained / noise
        found = bool(evidence[best] > SIGNIFICANT)
        if found:
            self.delays[column] = best
        else:
            self.delays.pop(column, None)
        likely = np.flatnonzero(evidence >= evidence[best] - _LIKELY)
        return Delay(name, found, best, int(likely[0]), int(likely[-1]), bool(gains[best, 0] > 0), evidence)

    def tune(self, keep_alive: Callable[[], None]) -> None:
        """Choose the lag, with which all delays may shift together, and then the filter that whitens best."""
        placed, errors = dict(self.delays), {}
        for self.lag_rows in _LAG_ROWS:
            self._filter()
            for shift in range(-2, 3):
                keep_alive()
                self.delays = self._moved(placed, shift)
                errors[self.lag_rows, shift] = self._error()
        self.lag_rows, shift = min(errors, key=errors.__getitem__)
        self.delays = self._moved(placed, shift)
        by_pole = {}
        for self._pole in _DRIFT_POLES:
            keep_alive()
            self._filter()
            by_pole[self._pole] = self._error()
        self._pole = min(by_pole, key=by_pole.__getitem__)
        self._filter()

    def _moved(self, delays: dict[int, int], shift: int) -> dict[int, int]:
        return {column: min(max(delay + shift, 0), self.longest) for column, delay in delays.items()}

    def _error(self) -> float:
        design = self._design()
        moments = design @ self._target
        return float(self._target @ self._target - moments @ _inverse(design @ design.T) @ moments)


def moves(values: FloatArray, restarts: BoolArray) -> FloatArray:
    """The change from row to row, spread evenly over missing rows, and none across a restart."""
    rows, present = np.arange(len(values)), np.isfinite(values)
    if not present.any():
        return np.zeros(len(values))
    filled = np.interp(rows, rows[present], values[present])
    return np.where(restarts, 0, np.diff(filled, prepend=filled[0]))


def smoothed(values: FloatArray, pole: float) -> FloatArray:
    """`x(t) + pole × result(t − 1)` along the last axis, summed by doubling the reach at each pass."""
    result, reach = values.copy(), 1
    while pole > 1e-6 and reach < values.shape[-1]:
        result[..., reach:] += pole * result[..., :-reach]
        pole, reach = pole**2, 2 * reach
    return result


def _pole_of(lag_rows: float) -> float:
    return float(np.exp(-1 / lag_rows)) if lag_rows else 0.0


def _standardised(values: FloatArray) -> FloatArray:
    return np.asarray((values - np.nanmean(values)) / (np.nanstd(values) or 1))


def _inverse(gram: FloatArray) -> FloatArray:
    """With a trace of ridge, since inputs may repeat each other."""
    return np.asarray(np.linalg.inv(gram + np.diag(1e-8 * np.diag(gram) + 1e-12)))
