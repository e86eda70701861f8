"""The catalyst's activity from day to day, its trend, and when slip will reach its limit.

By the Eley-Rideal mechanism the reaction number is `−ln(outlet/inlet) = activity × f(load) × cover`. The
share of the catalyst that ammonia covers is `slip / (slip + half)`, where `half` is fixed or goes with the
inlet's NOx. `f` and `half` are fitted to the changes within each day, so that no slow change hides in them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray, true_runs
from engine.core.constants import Z_90
from engine.core.series import median, scatter
from engine.scr.balance import LEAST_REMOVAL
from engine.scr.means import DuctMeans, Means, load_terms

MONTH_DAYS = 30.44
FEWEST_DAYS = 10  # In fewer, a change of coal passes for a trend.

_TREND_DAYS = 180  # A catalyst ages faster on one coal than on another, so the trend is the recent one.
_RECENT_DAYS = 14
_FEWEST_HOURS = 4  # Of a day that counts.
_HALVES = np.geomspace(0.02, 50, 101)  # Times the usual slip: from a full catalyst to a nearly bare one.
_POWERS = np.array([0.0, 1.0])  # Of the inlet's NOx, in `half`.
_AS_GOOD = 0.1  # Of the least squared error. A fit that is worse than the best by less is not ruled out.
_DRIFT = 0.004  # Of the activity in a month. So much may come from the drift of well-kept analysers.
_LEAST_SLIP = 0.1  # Of the usual slip. Less is lost in the analyser's noise, or is its dropping out.
_STEP, _STEP_DAYS, _STEP_SCATTERS = 0.05, 4, 4.0  # No ageing changes the activity so much within a week.
_UPSET_DAYS, _UPSET_MISSES = 6, 6.0  # Times the median miss, which is four standard deviations.
_UPSET_SHARE = 0.25  # Of a day. With more, the rest of that day is not believed either.
_RISING = 2.0  # Percent a month. No catalyst recovers, but a change of coal may look like this much.
_MOSTLY = 0.9  # A gas flow that is known for less of the time would cost too many days.
_FULL_LOAD = 0.9  # Of the highest loads.


@dataclass(frozen=True)
class Estimate:
    """With its 90% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Jump:
    """A sudden `change` of the activity as a share, as when a layer is renewed."""

    position: float
    change: float


@dataclass(frozen=True, eq=False)
class Catalyst:
    """`levels` is the logarithm of the activity on each day that begins at one of the `positions`.

    It has a column for each fit that is not ruled out, the best first, and one day errs by `error`.
    `per_month` is the trend in percent over the `trend_days`, the last run of enough days between `jumps`.
    At full load `slip` is now in ppm, and reaches the limit in `months_left`; NaN where that is not known.
    """

    positions: FloatArray
    levels: FloatArray
    error: float
    jumps: tuple[Jump, ...]
    per_month: Estimate | None
    trend_days: slice
    slip: float
    months_left: Estimate | None

    def activity(self, start: float, end: float) -> Estimate | None:
        """Between two positions, in percent of that of the first days."""
        levels = self.levels[(self.positions >= start) & (self.positions < end)]
        if not len(levels):
            return None
        first = self.levels[:_STEP_DAYS]
        error = self.error * np.sqrt(1 / len(levels) + 1 / len(first))
        return Estimate(*(100 * np.exp(_bounded(levels.mean(axis=0) - first.mean(axis=0), error))).tolist())

    @property
    def rises(self) -> bool:
        """Whether it seems to gain steadily, as it does while a slip analyser fades."""
        return bool(self.per_month and self.per_month.low > _RISING)

    @property
    def daily(self) -> FloatArray:
        """In percent of that of the first days."""
        return np.asarray(100 * np.exp(self.levels[:, 0] - self.levels[:_STEP_DAYS, 0].mean()))


def catalyst_of(means: Means, ducts: Sequence[DuctMeans], slip_limit: float) -> Catalyst | None:
    """From means of some ten minutes, since those of a whole ramp follow no one curve.

    The ducts are judged together. None where too few days have all the readings.
    """
    inlet, outlet, slip = np.mean([(d.inlet, d.outlet, d.slip) for d in ducts], 0)
    terms, slip = load_terms(means.load), np.where(slip > max(_LEAST_SLIP * median(slip), 0), slip, np.nan)
    gas = np.sum([duct.gas for duct in ducts], axis=0)
    if np.isfinite(gas + slip).sum() > _MOSTLY * np.isfinite(slip).sum():
        terms = np.column_stack([terms, np.log(np.where(gas > 0, gas, np.nan))])
    known = np.isfinite(slip + terms.sum(axis=1)) & (outlet > 0) & (outlet < (1 - LEAST_REMOVAL) * inlet)
    day = means.days.astype(np.int64)
    if known.any():
        known[known] = ~_upsets(inlet[known] / outlet[known], slip[known], terms[known], day[known])
    known &= np.bincount(day, means.hours * known)[day] >= _FEWEST_HOURS
    blocks = np.flatnonzero(known)
    days, hours = _starts(day[blocks]), _starts((24 * means.days[blocks] + 1e-6).astype(np.int64))
    # A slip that never moves, and rows of a whole day each, show nothing of the curve.
    if len(days) < FEWEST_DAYS or len(hours) < 2 * len(days) or not np.ptp(slip[blocks]):
        return None
    number, usual_slip = np.log(np.log(inlet[blocks] / outlet[blocks])), median(slip[blocks])
    scales = usual_slip * (inlet / median(inlet[blocks])).clip(0) ** _POWERS[:, None]
    lacks = (scales / slip)[:, blocks]
    numbers = [_means((number + np.log1p(half * lack))[:, None], hours) for lack in lacks for half in _HALVES]
    levels, best = _daily_levels(np.hstack(numbers), _means(terms[blocks], hours), hours.searchsorted(days))
    when, positions = _means(means.days[blocks, None], days)[:, 0], means.positions[blocks[days]]
    jumps = _jumps(when, levels[:, 0])
    error = _daily_error(when, levels[:, 0], list(jumps))
    bounds = pairwise([0, *jumps, len(when)])
    first, stop = next((ends for ends in reversed(list(bounds)) if ends[1] - ends[0] >= FEWEST_DAYS), (0, 0))
    load = means.load[blocks]
    full = (load >= _FULL_LOAD * np.quantile(load, 0.99)) & (np.arange(len(blocks)) >= days[max([0, *jumps])])
    full = blocks[full & (day[blocks] > day[blocks][full].max(initial=0) - _RECENT_DAYS)]
    now, per_month, months_left = means.mean(slip, full), None, None
    if stop:
        first = max(first, min(int(when.searchsorted(when[stop - 1] - _TREND_DAYS)), stop - FEWEST_DAYS))
        months = when[first:stop] / MONTH_DAYS
        slope_error = np.hypot(error / months.std() / np.sqrt(len(months)), _DRIFT)
        slopes = _bounded(np.polyfit(months, levels[first:stop], 1)[0], slope_error)
        per_month = Estimate(*(100 * np.expm1(slopes)).tolist())
        if len(full) and slopes[2] < 0:
            half = _HALVES[best % len(_HALVES)] * means.mean(scales[best // len(_HALVES)], full)
            to_lose = np.log1p(half / now) - np.log1p(half / slip_limit)
            gone = (means.days[blocks[-1]] - means.mean(means.days, full)) / MONTH_DAYS
            months_left = Estimate(*(to_lose / -slopes - gone).clip(0).tolist())
    found = tuple(Jump(float(positions[day]), float(np.expm1(size))) for day, size in jumps.items())
    return Catalyst(positions, levels, error, found, per_month, slice(first, stop), now, months_left)


def _upsets(ratios: FloatArray, slip: FloatArray, terms: FloatArray, day: IntArray) -> BoolArray:
    """The means whose rough activity is far from that of the days around, as an analyser's fault makes it."""
    rough, days = np.log(np.log(ratios) * (1 + median(slip) / slip)), _starts(day)
    lengths = np.diff(days, append=len(day))
    within = terms - _means(terms, days).repeat(lengths, axis=0)
    rough -= terms @ np.linalg.lstsq(within, rough, rcond=None)[0]
    levels = _means(rough[:, None], days)[:, 0]
    around = [np.median(levels[max(n - _UPSET_DAYS, 0) : n + _UPSET_DAYS + 1]) for n in range(len(days))]
    misses = np.abs(rough - np.repeat(around, lengths))
    odd = misses > max(_STEP, _UPSET_MISSES * median(misses))
    return np.asarray(odd | (np.add.reduceat(odd, days) > _UPSET_SHARE * lengths).repeat(lengths))


def _starts(groups: IntArray) -> IntArray:
    return np.flatnonzero(np.diff(groups, prepend=-1))


def _means(table: FloatArray, starts: IntArray) -> FloatArray:
    return np.asarray(np.add.reduceat(table, starts) / np.diff(starts, append=len(table))[:, None])


def _bounded(fits: FloatArray, error: float) -> FloatArray:
    """The best fit's value, and an interval that holds those of all the others with their noise."""
    return np.array([fits[0], fits.min() - Z_90 * error, fits.max() + Z_90 * error])


def _daily_levels(numbers: FloatArray, terms: FloatArray, days: IntArray) -> tuple[FloatArray, int]:
    """From hourly rows: each day's level at like load, for those columns of `numbers` that fit well.

    The best comes first, and its place in `numbers` is given too.
    """
    lengths = np.diff(days, append=len(numbers))
    y, x = (table - _means(table, days).repeat(lengths, axis=0) for table in (numbers, terms))
    coefficients = np.linalg.lstsq(x, y, rcond=None)[0]
    misses = y - x @ coefficients
    squares, products = (misses**2).sum(axis=0), (misses[1:] * misses[:-1]).sum(axis=0)
    # Least squares would shun the noisy slip. Noise does not last into the next hour, and a poor fit does.
    errors = np.abs(products + squares / lengths.mean())
    # An error may be the reaction number's or the slip's. The best fit shares it, and either way is kept.
    steepness = np.tile(_HALVES / (1 + _HALVES), len(_POWERS))
    best, fits = int(np.argmin(errors / steepness)), np.zeros(len(errors), dtype=bool)
    for scaled, size in ((errors, squares), (errors / steepness**2, squares / steepness**2)):
        fits |= scaled <= scaled.min() + _AS_GOOD * size[scaled.argmin()]
    kept = [best, *np.flatnonzero(fits)]
    return _means(numbers[:, kept] - terms @ coefficients[:, kept], days), best


def _jumps(when: FloatArray, levels: FloatArray) -> dict[int, float]:
    """The size of each beyond the trend, by its first day. A fall across a gap may be mere ageing."""
    levels = levels - when * np.median(np.diff(levels) / np.diff(when))
    sizes, steps = np.zeros(len(levels)), np.diff(levels, prepend=levels[0])
    for day in range(2, len(levels) - 2):
        before, after = slice(max(day - _STEP_DAYS, 0), day), slice(day, day + _STEP_DAYS)
        size = np.median(levels[after]) - np.median(levels[before])
        sizes[day] = size if size > 0 or when[after][-1] - when[before][0] < 3 * _STEP_DAYS else 0
    runs = true_runs(np.abs(sizes) > max(_STEP, _STEP_SCATTERS * scatter(steps)))
    days = (start + int(np.argmax((steps * sizes)[start:stop])) for start, stop in zip(*runs, strict=True))
    return {int(day): float(sizes[day]) for day in days}


def _daily_error(when: FloatArray, levels: FloatArray, jumps: list[int]) -> float:
    """The scatter about the trends, widened as far as one day's error lasts into the next."""
    parts = zip(np.split(when, jumps), np.split(levels, jumps), strict=True)
    misses = np.concatenate([y - np.polyval(np.polyfit(t, y, 1), t) for t, y in parts])
    lasting = np.clip(misses[1:] @ misses[:-1] / (misses @ misses + 1e-300), 0, 0.9)
    return float(misses.std(ddof=2) * np.sqrt((1 + lasting) / (1 - lasting)))
