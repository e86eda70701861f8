"""One analyser's delay, purges and gains, learnt from its own later readings and tested on unseen rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray, latest, sampled
from engine.core.constants import DAY_S, HOUR_S
from engine.core.series import significant
from engine.nowcast.blocks import LONGEST_STEP_S, Blocks, Input, Run, Term
from engine.nowcast.purges import is_interpolated, purge_times, smoothed_purges
from engine.plant.thresholds import FEWEST_ROWS, LEAP_STEPS

FEWEST_READINGS = 500  # Fewer hold too few ramps and mill changes to learn from, and to test on.
_LEARNT_SHARE = 0.75
_LAGS_S = (0.0, 30.0, 90.0, 240.0, 720.0)  # From the flame to the furnace's walls.
_TOPS = (0.5, 0.25)  # Of an input's range, so that a gain can differ at low load, or as a mill starts.
_FILTER_S = 30.0  # It takes a quarter off the noise of minute readings, and hides no real change.
_FURNACE_LAGS_S = (0.0, 20.0, 40.0, 60.0, 120.0, 240.0)
_CHANGE_S, _DELAY_READINGS = 60.0, 10_000  # The delay shows in changes over a minute, and so many are ample.
_LONGEST_DELAY_S = 600.0  # Three times what a long sampling line takes.
_RAMP_S = 600.0  # A change of load or of mills takes about so long.
_SHOWN = 0.05  # Of the readings' changes. A delay shows if it explains so much more of them than another.
_RIDGE = 1e-3  # Keeps tags that move together from getting large gains of opposite signs.
_MOST_TERMS = 30
_WORTH_A_TERM = 0.002  # Each is three blocks to build, so it must take this share of the error.
_BETTER = 0.9  # Of the analyser's error. A smaller gain is not worth a change to the control system.
_PARTS, _SURE = 12, 1.8  # Over so many parts of the unseen rows, the gain must pass a t-test at 5%.
_USUAL = 0.999  # The quantile that bounds the corrections that were seen.
_LIMIT_MARGIN, _LARGEST_LIMIT = 1.25, 50.0  # The correction may pass that by a quarter, up to 50%.


class Lack(Enum):
    """Why there is no nowcast."""

    CLOCK = auto()
    ROWS = auto()
    READINGS = auto()
    INPUTS = auto()
    DELAY = auto()
    GAIN = auto()


@dataclass(frozen=True, eq=False)
class Trial:
    """The unseen rows. The errors are root mean squares against the analyser's own later reading."""

    seconds: FloatArray
    analyser: FloatArray
    nowcast: FloatArray
    later: FloatArray
    analyser_error: float
    error: float
    is_better: bool

    @property
    def step_s(self) -> float:
        return float(np.median(np.diff(self.seconds)))

    @property
    def days(self) -> float:
        return len(self.seconds) * self.step_s / DAY_S

    @property
    def lead(self) -> float:
        """The share of the delay that is made up in ramps. What no fast tag explains stays late."""
        rows = round(_RAMP_S / 2 / self.step_s)
        # The slope is taken from other readings than the differences, so that their noise does not count.
        slope = np.roll(self.analyser, -rows) - np.roll(self.analyser, rows)
        products = np.array([self.nowcast - self.analyser, self.later - self.analyser]) * slope
        ahead, due = products[:, np.isfinite(products).all(axis=0)].sum(axis=1)
        return float(np.clip(ahead / due, 0, 1)) if due > 0 else 0.0

    @property
    def ramp(self) -> tuple[float, float]:
        """The times around the analyser's largest error, which is chosen without a look at the nowcast's."""
        worst = self.seconds[np.nanargmax(np.abs(self.analyser - self.later))]
        return worst - HOUR_S, worst + HOUR_S


@dataclass(frozen=True, eq=False)
class Nowcast:
    """`delay_s` is None where the data does not show it, and so are the purges' usual length and spacing."""

    blocks: Blocks
    lack: Lack | None = None
    delay_s: float | None = None
    purge_s: float | None = None
    purge_every_s: float | None = None
    trial: Trial | None = None

    @property
    def sooner_s(self) -> float | None:
        return self.delay_s * self.trial.lead if self.delay_s and self.trial else None


def learn(
    analyser: Input, inputs: Sequence[Input], seconds: FloatArray, columns: Mapping[str, FloatArray]
) -> Nowcast:
    """From rows on which the unit ran. The last quarter is kept back, and the model is not refitted."""
    steps = np.abs(np.diff(columns[analyser.tag.name]))
    if (steps > 0).sum() < FEWEST_READINGS:
        return Nowcast(Blocks(analyser, np.inf), Lack.READINGS)
    plain = Blocks(analyser, significant(LEAP_STEPS * np.quantile(steps[steps > 0], 0.9), 2))
    blocks, step_s = replace(plain, inputs=tuple(inputs)), float(np.median(np.diff(seconds)))
    name = analyser.tag.name
    if interpolated := is_interpolated(columns[name]):
        smoothed = smoothed_purges(columns[name], seconds, step_s)
        columns = {**columns, name: np.where(smoothed, np.nan, columns[name])}
    run = Run(plain, seconds, columns)
    # Between stored points, a level line is no sign of a purge.
    purges = purge_times(np.isnan(run.read) if interpolated else ~run.live, seconds, step_s)
    found = Nowcast(plain, Lack.INPUTS, None, *purges)
    if not inputs:
        return found
    run = Run(blocks, seconds, columns)
    readings = np.flatnonzero(run.live & run.active)
    if len(readings) < FEWEST_READINGS:
        return replace(found, lack=Lack.READINGS)
    border = int(readings[int(_LEARNT_SHARE * len(readings))])
    delay_s = _delay_s(run, readings[readings < border], step_s)
    # A coarse reading also stands still while the gas does, and then there is nothing to bridge.
    purged = (found.purge_s or 0) / (found.purge_every_s or 1) > np.mean(~run.live) / 2
    if delay_s is None or not (delay_s or purged):
        return replace(found, lack=Lack.DELAY, delay_s=delay_s)
    blocks = replace(blocks, delay_s=delay_s, filter_s=_FILTER_S if delay_s else 0.0)
    run = Run(plain, seconds, columns)
    later = np.flatnonzero(run.live)
    rows, is_there = _earlier(run, later, delay_s, step_s)
    if found.purge_s and not delay_s:
        # Nothing tells what entered during a purge, so readings are hidden for as long as one lasts.
        hidden = seconds % (found.purge_s + step_s) >= step_s
        columns, is_there = {**columns, name: np.where(hidden, np.nan, run.read)}, is_there & hidden[rows]
    shown = np.full(len(seconds), np.nan)
    shown[rows[is_there]] = run.read[later[is_there]]
    blocks = _fitted(
        Run(blocks, seconds, columns), np.where(seconds + delay_s < seconds[border], shown, np.nan)
    )
    trial = _trial(Run(blocks, seconds, columns), shown, border)
    if trial and blocks.terms and trial.is_better:
        return replace(found, blocks=blocks, lack=None, delay_s=delay_s, trial=trial)
    return replace(found, lack=Lack.GAIN, delay_s=delay_s, trial=trial)


def _earlier(run: Run, rows: IntArray, delay_s: float, step_s: float) -> tuple[IntArray, BoolArray]:
    """The rows that lie so much before these, and whether each is there and in use."""
    then = run.seconds[rows] - delay_s
    found = np.minimum(np.searchsorted(run.seconds, then - step_s / 2), rows)
    unbroken = np.cumsum(run.starts)
    is_there = (np.abs(run.seconds[found] - then) <= step_s / 2) & (unbroken[found] == unbroken[rows])
    return found, is_there & run.active[found]


def _delay_s(run: Run, readings: IntArray, step_s: float) -> float | None:
    """The dead time after which the fast tags best explain the changes of the readings.

    All of it is taken for the sampling's, since gas reaches the SCR in seconds. What follows it gradually is
    taken for the furnace's, and is left in the nowcast.
    """
    times = run.seconds[readings]
    previous = readings[np.searchsorted(times, times - _CHANGE_S, "right") - 1]
    spanned = (previous < readings) & (times - run.seconds[previous] <= _LONGEST_DELAY_S)
    # So far from a start, every delay has its rows.
    spanned &= _earlier(run, readings, 2 * _LONGEST_DELAY_S // step_s * step_s, step_s)[1]
    ends = [sampled(each[spanned], _DELAY_READINGS) for each in (previous, readings)]
    if len(ends[0]) < FEWEST_ROWS * len(run.blocks.inputs) / 3:
        return None
    changes = run.read[ends[1]] / run.read[ends[0]] - 1
    delays = np.arange(0, _LONGEST_DELAY_S + 1, step_s)
    earlier = [[_earlier(run, rows, delay_s, step_s)[0] for rows in ends] for delay_s in delays]
    explained = np.zeros(len(delays))
    # One lag for all the tags. A sum of several could imitate a dead time, and would hide some of it.
    for lag_s in _FURNACE_LAGS_S:
        signals = np.column_stack(
            [run.signal(Term(one.tag.name, one.high, lag_s)) for one in run.blocks.inputs]
        )
        for place, (start, end) in enumerate(earlier):
            gram, moments, _ = _normal_equations(signals[end] - signals[start], changes)
            explained[place] = max(explained[place], moments @ np.linalg.solve(gram, moments))
    return float(delays[explained.argmax()]) if np.ptp(explained) >= _SHOWN else None


def _normal_equations(design: FloatArray, target: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """For columns and a target of length 1, with the factors that turn their solution into gains."""
    gram, size = design.T @ design, np.linalg.norm(target) or 1.0
    sizes = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    scaled = gram / np.outer(sizes, sizes) + _RIDGE * np.eye(len(sizes))
    return scaled, design.T @ target / sizes / size, size / sizes


def _fitted(run: Run, shown: FloatArray) -> Blocks:
    """To what the analyser has `shown` of each row's gas. The best term is added while it is worth it."""
    blocks, rows = run.blocks, sampled(np.flatnonzero(np.isfinite(shown) & run.active & ~run.starts))
    if len(rows) < FEWEST_ROWS:
        return blocks
    terms = [
        Term(each.tag.name, top, lag_s)
        for each in blocks.inputs
        for top in (each.high, *(significant(each.low + share * (each.high - each.low)) for share in _TOPS))
        for lag_s in _LAGS_S
    ]
    level = run.level[rows]
    design = np.stack([run.change(run.signal(term))[rows] * level / 100 for term in terms]).T
    gram, moments, factors = _normal_equations(design, shown[rows] - level)
    chosen: list[int] = []
    # Among so many terms, the best would take this share of the error by chance.
    least = max(_WORTH_A_TERM, 3 * np.log(len(terms)) / len(rows))
    left, covariances, error = gram.copy(), moments.copy(), 1.0
    while len(chosen) < _MOST_TERMS:
        gains = covariances**2 / np.maximum(left.diagonal(), _RIDGE)
        if gains[best := int(np.argmax(gains))] < least * error:
            break
        chosen.append(best)
        error, shares = error - gains[best], left[best] / left[best, best]
        covariances, left = covariances - shares * covariances[best], left - np.outer(shares, left[best])
    chosen.sort()
    solution = np.linalg.solve(gram[np.ix_(chosen, chosen)], moments[chosen]) * factors[chosen]
    # Rounded as they will be typed, so that the sheet is the very model that was tested.
    kept = tuple(replace(terms[n], gain=significant(x, 4)) for n, x in zip(chosen, solution, strict=True))
    largest = np.quantile(np.abs(design[:, chosen] @ solution / level * 100), _USUAL)
    inputs = tuple(each for each in blocks.inputs if each.tag.name in {term.name for term in kept})
    limit = min(significant(_LIMIT_MARGIN * largest, 2), _LARGEST_LIMIT)
    return replace(blocks, inputs=inputs, terms=kept, limit=limit)


def _trial(run: Run, shown: FloatArray, border: int) -> Trial | None:
    """Rows that fall back count too. The analyser is judged as a plant uses it: held in its purges."""
    last, nowcast = latest(run.live), run.nowcast()
    # Smoothing alone takes some error off a restless analyser, and shows nothing sooner.
    smoothed = np.where(run.active, run.level, run.read[last])
    misses = np.square(np.array([nowcast, run.read[last], smoothed]) - shown)[:, border:]
    misses = misses[:, np.isfinite(misses).all(axis=0)]
    if misses.shape[1] < FEWEST_ROWS:
        return None
    errors = np.sqrt(misses.mean(axis=1))
    rival = 1 + errors[1:].argmin()
    gains = np.array([part.mean() for part in np.array_split(misses[rival] - misses[0], _PARTS)])
    is_sure = gains.mean() > _SURE * gains.std() / np.sqrt(_PARTS - 1)
    is_better = bool(is_sure and errors[0] < _BETTER * errors[rival])
    # No line is drawn across a stop.
    joined = np.diff(run.seconds, prepend=0) <= LONGEST_STEP_S
    analyser, nowcast, shown = np.where(joined, [run.analyser(), nowcast, shown], np.nan)[:, border:]
    return Trial(
        run.seconds[border:], analyser, nowcast, shown, float(errors[1]), float(errors[0]), is_better
    )
