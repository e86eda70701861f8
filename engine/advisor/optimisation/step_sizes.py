"""How far this unit's operators move each actuator at a time, and how small a move a sticking one ignores."""

from dataclasses import dataclass

import numpy as np

from engine.advisor.actuators import Faceplates
from engine.advisor.case import Case
from engine.advisor.optimisation.surface import Surface
from engine.advisor.recording import latest_running
from engine.core.arrays import FloatArray, block_means, true_runs
from engine.core.series import BLOCK_S, finite, median, rows_in
from engine.effects.evidence import FEWEST_MOVES
from engine.effects.operating_curves import curve_terms, regression
from engine.plant.tag import Signal

_MOVE_JITTERS = 6.0  # Of the median change from one block to the next. Noise hardly ever passes this.
_SMALLEST_SHARE = 0.1  # Of the range of the biases. A smaller change is a trim, or a historian's dead band.
_TRIM_SHARE = 0.05  # Of a control's whole range. Less is a loop's noise, or a corner of its load curve.
_UNTRIED_SHARE = 0.25  # Of the range that a control has been run in at this load, where nobody moves it.
_STUCK_QUANTILE = 0.9  # A damper lies further from its demand only while it travels, or has failed.
_BREAKAWAY = 1.3  # Times that gap, which is seldom at its widest.


@dataclass(frozen=True, eq=False)
class StepSizes:
    """For each control, the `largest` step to ask for, and the `smallest` that would move it at all."""

    largest: FloatArray
    smallest: FloatArray


def step_sizes(case: Case, surface: Surface, faceplates: Faceplates) -> StepSizes:
    """The usual move by the operators or, if larger, in a test. Else the typed step, or some of the range."""
    unit, evidence = case.unit, surface.evidence
    low, high = evidence.ranges(surface.points)
    trims = [_TRIM_SHARE * (known.highest - known.lowest) for known in evidence.controls]
    typed = (faceplates.limits.limit(tag.name).step for tag in unit.control_tags)
    largest = np.array([s or _UNTRIED_SHARE * span for s, span in zip(typed, high - low, strict=True)])
    smallest = np.zeros(len(largest))
    if not unit.points:
        history = latest_running(unit, case.history, case.recipe)
        read, rows = history.standing, rows_in(BLOCK_S, history.timeline.raw_step_s)
        loads = np.zeros(len(history.outage)) if unit.load is None else read(unit.tags[unit.load].name)
        loads = np.where(history.outage | (loads < unit.load_range[0]), np.nan, loads)
        for place, (tag, own) in enumerate(zip(faceplates.tags, unit.control_tags, strict=True)):
            moves = move_sizes(block_means(read(tag.name), rows), block_means(loads, rows))
            if len(moves := moves[moves > trims[place]]) >= FEWEST_MOVES:
                largest[place] = np.median(moves)
            if own.is_reading and tag.signal is Signal.DEMAND:
                gaps = finite(read(tag.name) - read(own.name) + 0 * loads)
                smallest[place] = _BREAKAWAY * np.quantile(np.abs(gaps - median(gaps)), _STUCK_QUANTILE)
        for place in evidence.region.places if evidence.region else ():
            name = unit.control_tags[place].name
            moves = np.abs(np.hstack([np.diff(test.pick(test.means, [name])[:, 0]) for test in unit.tests]))
            largest[place] = np.fmax(largest[place], median(moves[moves > trims[place]]))
    return StepSizes(largest, smallest)


def move_sizes(values: FloatArray, loads: FloatArray) -> FloatArray:
    """Of each change that the load curve does not explain. One that is inched along counts as one."""
    known = np.isfinite(np.diff(values + loads))
    if not known.any():
        return np.empty(0)
    curve = curve_terms(loads)
    # Fitted to the changes, since a bias that lasts for days would bend a curve through the levels.
    biases = values - curve @ regression(np.diff(curve, axis=0)[known], np.diff(values)[known])
    changes, spread = np.diff(biases), np.ptp(np.nanquantile(biases, [0.01, 0.99]))
    jitter = max(_MOVE_JITTERS * median(np.abs(changes)), _SMALLEST_SHARE * spread / 2)
    runs = (true_runs(way * changes > jitter) for way in (1, -1))
    sizes = np.abs(np.concatenate([biases[stops] - biases[starts] for starts, stops in runs]))
    return np.asarray(sizes[sizes > _SMALLEST_SHARE * spread])
