"""Telling an analyser's calibrations from the plant's own peaks.

Soot blowing and mill changes come by the clock too, and may meet a purge. So a high reading is called span
gas only if it behaves like a bottle: steadier than the plant, or at one level whatever the plant does.
"""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, true_runs
from engine.core.constants import DAY_S, HOUR_S
from engine.plant.thresholds import LEAP_STEPS, Thresholds

SETTLED, SETTLED_STEPS = 0.12, 3
"""A reading this near the level around a calibration is flue gas: a share of it, or usual steps."""
_SPAN_S = 1800.0  # Span gas and the recovery from it are over within this. Anything longer is the plant.
_SPAN_LEAP = 0.25  # Of the median: span gas that differs less changes no mean.
_SAME_GAS, _ON_TIME_S = 0.02, 600.0  # A bottle reads alike each time, and a timer opens it on the minute.
_FEWEST_CHECKS, _MOSTLY = 3, 0.75  # Two are no pattern, and among peaks of many heights some match by chance.
_STEADIER = 0.25  # Of the plant's variance: half its scatter.
_LEAST_SLOPE = 0.5  # The plant's own peak rises one for one with its level, and a bottle not at all.
_CHANCE = 0.01  # That a peak passes one of the tests for a bottle by luck, or the other way round.


class _Source(Enum):
    BOTTLE = auto()
    PLANT = auto()
    EITHER = auto()


@dataclass(frozen=True, eq=False)
class _Peak:
    """`base` is the plant's level around it. `steps` are those on its top, and `plant_steps` those nearby."""

    rows: slice
    level: float
    base: float
    flat: bool
    top_rows: int
    steps: FloatArray
    plant_steps: FloatArray


def calibrations(
    values: FloatArray,
    zeros: BoolArray,
    usual: Thresholds,
    seconds: FloatArray,
    step_s: float,
    running: BoolArray,
) -> tuple[BoolArray, BoolArray]:
    """The rows of calibrations and purges, and those of peaks that may be either span gas or the plant."""
    reach = int(_SPAN_S // step_s)
    sure, beside = _around_zeros(values, zeros, usual.step, seconds, reach, running)
    sources = [(peak, _source_beside_zero(peak, beside, alone)) for peak, alone in beside.items()]
    if reach > 1:
        rest = np.where(sure | zeros, np.nan, values)
        for peak in beside:
            rest[peak.rows] = np.nan
        sources += _timed(rest, usual, seconds, reach)
    unsure = np.zeros(len(values), dtype=bool)
    for peak, source in sources:
        sure[peak.rows] |= source is _Source.BOTTLE
        unsure[peak.rows] |= source is _Source.EITHER
    return sure, unsure & ~sure


def _around_zeros(
    values: FloatArray, zeros: BoolArray, step: float, seconds: FloatArray, reach: int, running: BoolArray
) -> tuple[BoolArray, dict[_Peak, bool]]:
    """Brief zeros with their recovery, and the peaks beside them, with whether each is on one side alone."""
    marked, peaks = np.zeros(len(values), dtype=bool), {}
    taken = np.zeros(len(values), dtype=bool)
    for start, stop in zip(*true_runs(zeros), strict=True):
        if seconds[stop - 1] - seconds[start] >= HOUR_S or not running[start:stop].all():
            continue
        sides = values[max(start - 2 * reach, 0) : start][::-1], values[stop : stop + 2 * reach]
        around = [known for side in sides if len(known := side[reach:][np.isfinite(side[reach:])])]
        marked[start:stop] = True
        if not around:
            continue
        levels = [float(np.sort(known)[len(known) // 2]) for known in around]
        near = max(SETTLED * max(levels), SETTLED_STEPS * step)
        back, on = (_unsettled(side[:reach], min(levels) - near, max(levels) + near, near) for side in sides)
        parts = [slice(start - back, start), slice(stop, stop + on)]
        high = [part for part in parts if (values[part] > max(levels) + near).any()]
        for part in parts:
            marked[part] |= values[part] <= max(levels) + near
        # Span gas between two zeros is met from both.
        for part in (part for part in high if not taken[part].any()):
            peaks[_peak(values, part, sum(levels) / len(levels), around)] = len(high) == 1
            taken[part] = True
    return marked, peaks


def _unsettled(side: FloatArray, low: float, high: float, near: float) -> int:
    """How many readings, going away from a zero, are far from the plant's level both before and after it."""
    if not len(side):
        return 0
    far = (side < low) | (side > high)
    # On its way from zero gas to span gas, the reading passes through its usual level.
    passing = np.append(np.abs(np.diff(side)) > near / 2, False) & np.append(far[1:], False)
    return int(np.argmin(far | passing))


def _source_beside_zero(peak: _Peak, peaks: dict[_Peak, bool], alone: bool) -> _Source:
    """The zero speaks for span gas, unless the peak runs on through it."""
    if _is_steady([peak]):
        return _Source.BOTTLE
    if not alone:
        return _Source.PLANT
    alike = [each for each in peaks if each.flat and abs(each.level - peak.level) <= _SAME_GAS * peak.level]
    repeated = peak.flat and len(alike) >= _FEWEST_CHECKS
    return _Source.BOTTLE if repeated and not _rides_on_the_plant(alike) else _Source.EITHER


def _timed(
    values: FloatArray, usual: Thresholds, seconds: FloatArray, reach: int
) -> list[tuple[_Peak, _Source]]:
    """Span gas without a zero: brief leaps to one and the same level, at the same time of day."""
    leap, peaks = max(_SPAN_LEAP * abs(usual.median), LEAP_STEPS * usual.step), []
    # The analyser may take two rows to get there.
    for start in (true_runs(values[2:] - values[:-2] > leap)[0] + 2).tolist():
        if rows := int(np.argmin(values[start : start + reach] > values[start - 2] + leap / 2)):
            sides = values[max(start - 1 - reach, 0) : start - 1], values[start + rows + 1 :][:reach]
            around = [known for side in sides if len(known := side[np.isfinite(side)])]
            base = float(np.median(np.concatenate([around[0][-rows:], around[-1][:rows]])))
            rising = abs(values[start - 1] - values[start - 2]) > SETTLED_STEPS * usual.step
            peaks.append(_peak(values, slice(start - int(rising), start + rows + 1), base, around))
    times = seconds[[peak.rows.start for peak in peaks]] % DAY_S
    levels, flat = np.array([peak.level for peak in peaks]), np.array([peak.flat for peak in peaks])
    found, judged = [], {}
    for peak, time in zip(peaks, times, strict=True):
        on_time = np.abs((times - time + DAY_S / 2) % DAY_S - DAY_S / 2) <= _ON_TIME_S
        alike = on_time & flat & (np.abs(levels - peak.level) <= _SAME_GAS * peak.level)
        if peak.flat and alike.sum() >= max(_FEWEST_CHECKS, _MOSTLY * on_time.sum()):
            if (key := alike.tobytes()) not in judged:
                judged[key] = _source_on_time([peaks[each] for each in np.flatnonzero(alike)])
            found.append((peak, judged[key]))
    return found


def _source_on_time(peaks: list[_Peak]) -> _Source:
    levels, bases = np.array([(peak.level, peak.base) for peak in peaks]).T
    if _is_steady(peaks) or _scatters_less(levels - levels.mean(), bases - bases.mean(), lost=1):
        # Peaks that the end of the range cuts off are flat too, but no timer gives them one length.
        rows = np.array([peak.top_rows for peak in peaks])
        timed = np.mean(np.abs(rows - np.median(rows)) <= 1) >= _MOSTLY
        return _Source.BOTTLE if timed or np.ptp(levels) else _Source.EITHER
    return _Source.PLANT if _rides_on_the_plant(peaks) else _Source.EITHER


def _peak(values: FloatArray, rows: slice, base: float, around: list[FloatArray]) -> _Peak:
    readings = values[rows]
    upper = readings[readings >= (base + np.nanmax(readings)) / 2] if np.nanmax(readings) > base else readings
    level = float(np.sort(upper)[len(upper) // 2])
    # The quieter side, since another peak may lie on the other.
    plant_steps = min((np.diff(side) for side in around), key=lambda steps: _variance(steps) or np.inf)
    width = max(_SAME_GAS * abs(level), float(np.sqrt(_variance(plant_steps))))
    on_top = np.flatnonzero(np.abs(upper - level) <= width)
    top = upper[on_top[0] : on_top[-1] + 1] if len(on_top) else upper[:0]
    # The analyser is still settling in the first third.
    steps = np.diff(top[len(top) // 3 :])
    return _Peak(rows, level, base, 2 * len(on_top) >= len(upper), len(top), steps, plant_steps)


def _is_steady(peaks: list[_Peak]) -> bool:
    steps, plant_steps = (
        np.concatenate([getattr(peak, name) for peak in peaks]) for name in ("steps", "plant_steps")
    )
    return all(peak.flat for peak in peaks) and _scatters_less(steps, plant_steps)


def _variance(deviations: FloatArray) -> float:
    return float(deviations @ deviations / max(len(deviations), 1))


def _scatters_less(own: FloatArray, plant: FloatArray, lost: int = 0) -> bool:
    """By a one-sided F-test, with `lost` degrees of freedom, and by enough to matter."""
    from scipy.special import fdtri

    if min(len(own), len(plant)) < lost + 2:
        return False
    critical = fdtri(len(own) - lost, len(plant) - lost, _CHANCE)
    return bool(_variance(own) < min(critical, _STEADIER) * _variance(plant))


def _rides_on_the_plant(peaks: list[_Peak]) -> bool:
    """Whether the peaks are higher on the days when the plant's level is, by a one-sided t-test."""
    from scipy.special import stdtrit

    levels, bases = np.array([(peak.level, peak.base) for peak in peaks]).T
    if not (np.ptp(levels) and np.ptp(bases)):
        return False
    t = stdtrit(len(peaks) - 2, 1 - _CHANCE)
    r = np.corrcoef(levels, bases)[0, 1]
    return bool(r > t / np.sqrt(len(peaks) - 2 + t**2) and r * levels.std() > _LEAST_SLOPE * bases.std())
