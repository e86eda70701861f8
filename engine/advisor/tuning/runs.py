"""Finding a test's runs in its trend, and measuring each once it has settled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine.advisor.case import Case
from engine.advisor.tuning.co_risk import co_ceilings
from engine.advisor.tuning.settling import settling_s
from engine.advisor.tuning.trend import Trend
from engine.core.arrays import FloatArray, latest, true_runs
from engine.core.constants import HOUR_S
from engine.core.errors import InputError
from engine.core.series import finite, median, rows_in
from engine.data.points import SAME_LOAD_SHARE
from engine.effects.operating_curves import OperatingCurves
from engine.effects.steady_runs import SteadyRuns
from engine.effects.unit import Unit
from engine.plant.tag import Quantity
from engine.plant.timeline import position_text

_WINDOW_S = 360.0  # The means either side of a moment that are compared to find a step.
_QUIET_SHARE = 0.3  # Of the moments, at least this many lie between steps, even where the runs are short.
_QUIET_SIZE = 0.385  # That quantile of the size of normal jitter, in standard deviations.
_CHANCE_DEVIATIONS = 4.5  # Jitter passes this less than once in a day's rows.
_STEP_SHARE = 0.12  # Of the control's range in the file. A smaller step is an operator's correction.
_SHORTEST_S = 480.0  # Anything shorter is a pause between the moves of two controls.
_LONGEST_RATIO = 2.5  # Of the usual run. Before a test, after it and in a break the unit merely runs on.
_UNKNOWN_SETTLING_S = 600.0
_SETTLING_SHARE = 0.7  # Of the usual run, the most that is given up. A slower output is measured unsettled.
_FEWEST_READINGS = 2


@dataclass(frozen=True)
class Run:
    """From position `start` to position `end`, both included, the controls stood still."""

    start: float
    end: float
    used: bool = True


@dataclass(frozen=True, eq=False)
class Measured:
    """A `table` row for every run, with NaN for an output that had not settled or was not read.

    The `unsettled` outputs are too slow for the runs.
    """

    table: SteadyRuns
    unsettled: tuple[str, ...]


def find_runs(unit: Unit, curves: OperatingCurves, trend: Trend) -> tuple[Run, ...]:
    """The stretches at steady load between steps of the controls. No plan is needed, or believed."""
    window, shortest = (max(rows_in(span, trend.step_s), 2) for span in (_WINDOW_S, _SHORTEST_S))
    inputs = np.column_stack([values[latest(np.isfinite(values))] for values in trend.inputs.T])
    inputs = np.where(np.isnan(inputs), [median(values) for values in unit.history.T], inputs)
    if len(inputs) < 2 * (window + shortest):
        return ()
    loads = unit.loads_of(inputs)
    # Off their load curves, so that the controls make no step by merely following the load.
    usual = np.tile(np.median(inputs, axis=0), (len(inputs), 1))
    usual[:, [] if unit.load is None else [unit.load]] = loads[:, None]
    biases = (inputs[:, curves.settings] - curves.usual(usual))[:, : len(unit.controls)]
    steps = [_steps(values, window) for values in biases.T]
    steps.append(_steps(loads, window, SAME_LOAD_SHARE * unit.full_load))
    cuts = sorted({0, len(inputs), *np.flatnonzero(trend.restarts).tolist()}.union(*(c for c, _ in steps)))
    stretches = [(start, stop) for start, stop in pairwise(cuts) if stop - start >= shortest]
    if len(stretches) < 2:
        return ()
    longest = round(_LONGEST_RATIO * float(np.median([stop - start for start, stop in stretches])))
    series, sizes, runs = np.column_stack([biases, loads]), np.array([size for _, size in steps]), []
    for start, stop in stretches:
        rows = np.arange(start, stop)
        if len(rows) > longest:
            rows = rows[-longest // 2 :] if start == 0 else rows[: longest // 2]
        still = (np.abs(series[rows] - np.median(series[rows], axis=0)) <= sizes).all(axis=1)
        if still.sum() >= max(shortest, len(rows) / 2):
            runs.append(Run(*trend.positions[rows[still][[0, -1]]].tolist()))
    return tuple(runs)


def _steps(values: FloatArray, window: int, least: float | None = None) -> tuple[list[int], float]:
    """The first row after each step, and the least change that counts as one."""
    means = sliding_window_view(values, window).mean(axis=1)
    sizes = np.abs(means[window:] - means[:-window])
    jitter = float(np.quantile(sizes, _QUIET_SHARE)) / _QUIET_SIZE
    if least is None:
        least = _STEP_SHARE * float(np.ptp(means))
    least = max(least, _CHANCE_DEVIATIONS * jitter, 1e-9)
    zones = zip(*true_runs(sizes > least), strict=True)
    return [window + int(start + np.argmax(sizes[start:stop])) for start, stop in zones], least


def with_new_run(trend: Trend, runs: Sequence[Run], selected: int | None) -> list[Run]:
    """With the `selected` run split in two, or else with a run in the longest gap."""
    rows = np.searchsorted(trend.positions, [(run.start, run.end) for run in runs]).clip(
        0, len(trend.positions) - 1
    )
    if selected is None:
        gaps = zip(np.append(0, rows[:, 1] + 1), np.append(rows[:, 0], len(trend.positions)) - 1, strict=True)
        first, last = max(gaps, key=lambda gap: gap[1] - gap[0])
    else:
        first, last = rows[selected].sum() // 2 + 1, rows[selected, 1]
    if last - first < _FEWEST_READINGS:
        raise InputError("There is no room for another run. Shorten one, or select a long one to split it.")
    shortened = [
        replace(r, end=float(trend.positions[first - 1])) if n == selected else r for n, r in enumerate(runs)
    ]
    return [*shortened, Run(*trend.positions[[first, last]].tolist())]


def measure(case: Case, trend: Trend, runs: Sequence[Run]) -> Measured:
    """Each output counts from when it has settled, and the inputs over the later half of the run."""
    unit, step_s = case.unit, trend.step_s
    firsts = np.searchsorted(trend.positions, [run.start for run in runs])
    stops = np.searchsorted(trend.positions, [run.end for run in runs], "right")
    during = slice(max(firsts.min() - 1, 0), stops.max())
    drivers = trend.inputs[during][:, list(unit.controls)]
    times = [settling_s(drivers, values[during], step_s) for values in trend.values.T[trend.input_count :]]
    most = int(_SETTLING_SHARE * np.median(stops - firsts))
    waits = [round((_UNKNOWN_SETTLING_S if time is None else time) / step_s) for time in times]
    skipped = [0] * len(unit.tags) + [min(wait, most) for wait in waits]
    series, tags = trend.values, trend.tags
    means, scatter, errors = np.array(
        [
            [_summary(values[first + skip : stop]) for values, skip in zip(series.T, skipped, strict=True)]
            for first, stop in zip(firsts, stops, strict=True)
        ]
    ).transpose(2, 0, 1)
    for run, (first, stop) in enumerate(zip(firsts, stops, strict=True)):
        late = np.array([_summary(values)[:2] for values in trend.inputs[(first + stop) // 2 : stop].T])
        for whole, part in zip((means, scatter), late.T, strict=True):
            whole[run, : len(part)] = np.where(np.isnan(part), whole[run, : len(part)], part)
    middles = (firsts + min(waits[0], most) + stops) // 2
    places = trend.positions[middles.clip(0, len(series) - 1)] if trend.time_axis else middles * step_s
    starved = np.zeros(len(runs), dtype=bool)
    for tag, ceiling in co_ceilings(case, trend.outputs).items():
        # A run that was broken off for its CO has not settled, and counts by what it had reached.
        settled, last = means[:, tags.index(tag)], series[np.maximum(stops - 1, 0), tags.index(tag)]
        starved |= np.where(np.isnan(settled), last, settled) > ceiling
    day = position_text(runs[0].start, trend.time_axis)
    label = f"the test of {day[:10]}" if trend.time_axis else "the test"
    names = tuple(tag.name for tag in tags)
    table = SteadyRuns(label, names, means, scatter, errors, places / HOUR_S, starved, times[0] or 0.0)
    slow = [
        tag
        for tag, values, time in zip(trend.outputs, series[during].T[trend.input_count :], times, strict=True)
        if time and round(time / step_s) > most
        if round((settling_s(drivers, values, step_s, least=True) or 0) / step_s) > most
    ]
    return Measured(table, tuple(t.name for t in slow if t.quantity is not Quantity.SLIP or unit.reagents))


def _summary(values: FloatArray) -> tuple[float, float, float]:
    """The mean, the scatter, and the mean's standard error from the jitter alone."""
    known = finite(values)
    if len(known) < _FEWEST_READINGS:
        return np.nan, np.nan, np.nan
    jitter = np.sqrt(np.mean(np.diff(known) ** 2) / 2)
    return float(known.mean()), float(known.std(ddof=1)), float(jitter / np.sqrt(len(known)))
