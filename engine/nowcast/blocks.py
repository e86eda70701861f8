"""The nowcast as blocks of a control system, worked out on whole columns.

    sum        = Σ gain × lag(limit(input))
    correction = limit(sum − lag(hold(dead time(sum))))
    nowcast    = lag(hold(analyser)) × (1 + correction / 100)

That is the analyser's last reading, moved by what the fast tags have done since its gas passed. No block
reads a later row. `resources/export/nowcast.py.txt` holds the same blocks, one row at a time.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray, latest
from engine.plant.tag import Tag

LONGEST_HOLD_S = 1800.0  # A purge or a calibration is over by then, so the analyser has failed.
LONGEST_STEP_S = 150.0  # Rows further apart do not show what the furnace did while the gas was on its way.


@dataclass(frozen=True)
class Input:
    """A tag that has failed where it is missing, or outside this range."""

    tag: Tag
    low: float
    high: float

    def is_good(self, values: FloatArray) -> BoolArray:
        return (values >= self.low) & (values <= self.high)


@dataclass(frozen=True)
class Term:
    """An input, limited to at most `top`, and lagged. `gain` is in percent of NOx for each of its units."""

    name: str
    top: float
    lag_s: float
    gain: float = 1.0


@dataclass(frozen=True)
class Blocks:
    """Without `terms`, the nowcast is the analyser.

    A reading that `leaps` further from the one before is not believed. `limit` bounds the correction, in
    percent, and `filter_s` is the lag against the analyser's noise.
    """

    analyser: Input
    leap: float
    inputs: tuple[Input, ...] = ()
    terms: tuple[Term, ...] = ()
    delay_s: float = 0.0
    filter_s: float = 0.0
    limit: float = 0.0


class Run:
    """The blocks on one recording. `seconds` never decrease, and `columns` go by the tags' names."""

    def __init__(self, blocks: Blocks, seconds: FloatArray, columns: Mapping[str, FloatArray]) -> None:
        self.blocks, self.seconds, self.columns = blocks, seconds, columns
        self._steps = np.diff(seconds, prepend=-np.inf)
        self._good = np.ones(len(seconds), dtype=bool)
        for each in blocks.inputs:
            self._good &= each.is_good(columns[each.tag.name])
        self.starts = ~self._good | np.append(True, ~self._good[:-1]) | (self._steps > LONGEST_STEP_S)
        """The rows on which every block begins again from its input, so that the nowcast does not bump."""
        read = columns[blocks.analyser.tag.name]
        valid = blocks.analyser.is_good(read)
        self.read = np.where(valid, read, np.nan)
        fresh = valid & (self.read != np.append(np.nan, self.read[:-1]))
        self.live = fresh.copy()
        """The rows with a new reading that is believed. On the others the analyser is held."""
        self.live[np.flatnonzero(fresh)[1:]] = np.abs(np.diff(self.read[fresh])) <= blocks.leap
        self.held: IntArray = latest(self.live | (valid & self.starts & self._good), -1)
        self.active = self._good & (self.held >= latest(self.starts)) & self._is_recent(self.held)
        """On the other rows the nowcast falls back to the analyser."""
        self._fresh_starts = self.starts | ~self.active | np.append(True, ~self.active[:-1])
        self.level = self._filtered(self.read)

    def signal(self, term: Term) -> FloatArray:
        limited = np.where(self._good, np.minimum(self.columns[term.name], term.top), 0)
        return term.gain * self._lagged(limited, term.lag_s, self.starts)

    def change(self, total: FloatArray) -> FloatArray:
        """Of a sum of signals, since the gas passed that the analyser shows."""
        before, after, share = self._dead_time
        return total - self._filtered(total[before] + share * (total[after] - total[before]))

    def correction(self) -> FloatArray:
        """In percent, before its limit."""
        return self.change(sum(map(self.signal, self.blocks.terms), np.zeros(len(self.seconds))))

    def analyser(self) -> FloatArray:
        """The fall-back: its last reading within its range, for a while. A code would shut the valve."""
        last = latest(np.isfinite(self.read), -1)
        return np.where(self._is_recent(last), self.read[last], np.nan)

    def nowcast(self) -> FloatArray:
        correction = self.correction().clip(-self.blocks.limit, self.blocks.limit)
        is_used = self.active & bool(self.blocks.terms)
        return np.where(is_used, self.level * (1 + correction / 100), self.analyser())

    @cached_property
    def _dead_time(self) -> tuple[IntArray, IntArray, FloatArray]:
        """The two rows between which that gas passed, and the later one's share."""
        rows = np.arange(len(self.seconds))
        then = np.maximum(self.seconds - self.blocks.delay_s, self.seconds[latest(self.starts)])
        before = np.minimum(np.searchsorted(self.seconds, then, "right") - 1, rows)
        after = np.minimum(before + 1, rows)
        return before, after, (then - self.seconds[before]) / np.where(after > before, self._steps[after], 1)

    def _is_recent(self, rows: IntArray) -> BoolArray:
        return np.asarray((rows >= 0) & (self.seconds - self.seconds[rows] <= LONGEST_HOLD_S))

    def _filtered(self, values: FloatArray) -> FloatArray:
        held = np.where(self.active, values[self.held], 0)
        return self._lagged(held, self.blocks.filter_s, self._fresh_starts)

    def _lagged(self, values: FloatArray, lag_s: float, starts: BoolArray) -> FloatArray:
        """`y += step / (lag + step) × (x − y)`, which is late by `lag_s` on average at any step."""
        from scipy.linalg.lapack import dtbtrs  # The window starts without SciPy.

        if not lag_s:
            return values
        kept = np.where(starts, 0, lag_s / (lag_s + self._steps))
        # The recursion is a triangular system of two bands, so the steps need not be even.
        bands = np.stack([kept, -np.roll(kept, -1)])
        return np.asarray(dtbtrs(bands, (1 - kept) * values, uplo="L", diag="U")[0])
