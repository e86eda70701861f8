"""A unit's history as changes from row to row, and the distinct moves of its controls among them.

A control that follows a loop or a hidden cause never stands still, and its history cannot show its effect.
One that is moved from one level to another can.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine.core.arrays import BoolArray, FloatArray, block_means, latest, true_runs
from engine.core.series import filtered, lag_kernel, median, rows_in, scatter
from engine.data.analysis.correlation import correlation
from engine.data.signals import Signals
from engine.effects.evidence import FEWEST_MOVES
from engine.effects.operating_curves import OperatingCurves, fit_curves, regression
from engine.effects.unit import Unit

_STEP_S = 60.0  # Short enough to tell a move from what led to it, and faster rows add only noise.
_FEWEST_ROWS = 1000  # A short record of a fast plant is not averaged below this.
_MOST_ROWS = 45_000  # A month of minutes or two of two-minute rows, which keeps advice within seconds.
_OVERSAMPLED = 0.8  # The correlation of one change with the next. Noise and steps keep a plant's own lower.
_STILL_ROWS = 4  # How long a control must rest before a move, and after it.
_RAMP_ROWS = (1, 3, 7)  # A setting jumps, a damper travels for a minute or two, and O2 trim takes longer.
_CHANCE_DEVIATIONS = 5.0  # Normal jitter passes this less than once in a million rows.
_REST_DEVIATIONS = 6.0  # A move is this many times the scatter of the rests beside it; a wandering is not.
_SMALLEST_SHARE = 0.25  # Of the spread about the usual value. Smaller steps are a historian's deadband.
_MEMORIES = (0.5, 2.0, 5.0, 12.0)  # Time constants in rows, which between them mimic how any loop answers.
_MEDIAN_SIZE = 0.6745  # Of normal jitter, in standard deviations.
_TWIN_CORRELATION = 0.8  # Two sides of one furnace, or two probes in one duct, move at least this alike.


@dataclass(frozen=True, eq=False)
class History:
    """The latest history, averaged over `size` rows of the model. No change reaches across `restarts`."""

    size: int
    inputs: FloatArray
    output: FloatArray
    restarts: BoolArray

    def changes(self, values: FloatArray) -> FloatArray:
        """Each row less the one before it; NaN where either is missing."""
        changes = np.diff(values, axis=0, prepend=values[:1])
        changes[self.restarts] = np.nan
        return changes


@dataclass(frozen=True, eq=False)
class Moves:
    """`rows` are those on which a control was being moved.

    `leader` is the place of an earlier control of the same kind with which it always moves, by `ratio`.
    """

    rows: BoolArray
    count: int
    leader: int | None = None
    ratio: float = 0.0

    @property
    def are_enough(self) -> bool:
        return self.leader is None and self.count >= FEWEST_MOVES


def history_of(unit: Unit, coarseness: int = 1, number: int = 0) -> History:
    """The rows of one of the unit's models, at the finest step that is of use or at a multiple of it.

    No change is read from before the model's output began to respond as it does today.
    """
    model, change = unit.measured[number], unit.changed(unit.measured[number].target)
    signals = model.signals
    size = coarseness * _finest_size(_held(signals.target), signals.step_s)
    first = max(len(signals) - size * _MOST_ROWS, 0)
    apart = signals.restarts | (model.positions <= (change.since if change else -np.inf))
    restarts = np.logical_or.reduceat(apart[first:], np.arange(0, len(signals) - first, size))
    restarts[1:] |= restarts[:-1] & (size > 1)
    restarts[0] = True
    inputs = block_means(signals.inputs[first:], size)
    return History(size, inputs, block_means(_held(unit.outputs[number])[first:], size), restarts)


def _finest_size(target: FloatArray, step_s: float | None) -> int:
    """Without a clock, rows that are far faster than the plant show by how smoothly their means change."""
    largest = max(len(target) // _FEWEST_ROWS, 1)
    if step_s:
        return min(
            rows_in(_STEP_S * (2 if len(target) > _MOST_ROWS * rows_in(_STEP_S, step_s) else 1), step_s),
            largest,
        )
    changes = {2**power: np.diff(block_means(target, 2**power)) for power in range(largest.bit_length())}
    smoothness = {size: correlation(values[1:], values[:-1]) for size, values in changes.items()}
    size = max(smoothness, key=smoothness.__getitem__)
    return size if smoothness[size] > _OVERSAMPLED else 1


def _held(values: FloatArray) -> FloatArray:
    """An analyser that is read only now and then keeps its value meanwhile."""
    measured = np.isfinite(values)
    last, spacing = latest(measured), median(np.diff(np.flatnonzero(measured)).astype(np.float64))
    return np.where(np.arange(len(last)) - last < spacing, values[last], np.nan)


def recent_past(changes: FloatArray) -> FloatArray:
    """For each of (rows, tags), a few fading sums of the rows before, from which a loop's answer is made."""
    kernels = [np.append(0.0, lag_kernel(memory, round(4 * memory))) for memory in _MEMORIES]
    return np.column_stack([filtered(values, kernel) for values in changes.T for kernel in kernels])


def find_moves(unit: Unit, curves: OperatingCurves, history: History) -> list[Moves]:
    """For each control, the steps that neither the conditions nor a loop on any tag account for."""
    changes = history.changes(history.inputs)
    deviations = curves.deviations(history.inputs)
    found: list[Moves] = []
    for place, own in enumerate(_own_changes(unit, curves, history)):
        column = unit.controls[place]
        own[np.isnan(changes[:, column])] = np.nan
        rows = _steps(own, _SMALLEST_SHARE * scatter(deviations[:, place]))
        count = len(true_runs(rows)[0])
        if column in unit.reagents:
            # Feedback can only hide a reagent's effect, since more NOx calls for more of it. So all counts.
            rows = np.ones(len(rows), dtype=bool)
            count = int(np.count_nonzero(np.nan_to_num(changes[:, column])))
        found.append(_with_leader(unit, history, found, Moves(rows, count)))
    return found


def newly_moved(unit: Unit, number: int, later: Signals) -> list[str]:
    """The controls with enough moves in the `later` rows, of which this model has seen too few."""
    curves, measured = fit_curves(unit), list(unit.measured)
    own = find_moves(unit, curves, history_of(unit, number=number))
    if all(moves.are_enough or moves.leader is not None for moves in own):
        return []
    models = tuple(
        replace(m, signals=later) if m.target == measured[number].target else m for m in unit.models
    )
    history = history_of(replace(unit, models=models, changes=()), number=number)
    found = zip(unit.control_tags, own, find_moves(unit, curves, history), strict=True)
    return [tag.title for tag, old, new in found if new.are_enough and old.count < FEWEST_MOVES]


def _with_leader(unit: Unit, history: History, earlier: list[Moves], moves: Moves) -> Moves:
    column = unit.controls[len(earlier)]
    for place, other in enumerate(earlier):
        if other.are_enough and unit.tags[unit.controls[place]].quantity is unit.tags[column].quantity:
            pair = history.inputs[:, [unit.controls[place], column]]
            if unit.are_of_two_ducts(unit.controls[place], column):
                # Each duct has a loop of its own, so only the flows themselves keep their proportion.
                led, own = pair[np.isfinite(pair).all(axis=1)].T
            else:
                # Sums over a few rows, so that the sensors' noise and a small delay do not count.
                changes = np.nan_to_num(history.changes(pair)).T
                led, own = (filtered(each, np.ones(_STILL_ROWS))[other.rows | moves.rows] for each in changes)
            if abs(correlation(led, own)) > _TWIN_CORRELATION:
                return replace(moves, leader=place, ratio=float(led @ own / (led @ led)))
    return moves


def _own_changes(unit: Unit, curves: OperatingCurves, history: History) -> list[FloatArray]:
    """Each control's changes, less their regression on the conditions and on the past of the other tags."""
    changes = np.nan_to_num(history.changes(np.column_stack([history.inputs, history.output])))
    present = np.column_stack(
        [changes[:, curves.conditions], np.nan_to_num(history.changes(curves.curve_terms(history.inputs)))]
    )
    sources = [*curves.conditions, *unit.controls, -1]
    columns = np.column_stack([present, np.roll(present, -1, axis=0), recent_past(changes[:, sources])])
    origin = np.append(np.full(2 * present.shape[1], -2), np.repeat(sources, len(_MEMORIES)))
    own = []
    for column in unit.controls:
        others = columns[:, origin != column]
        own.append(changes[:, column] - others @ regression(others, changes[:, column]))
    return own


def _steps(changes: FloatArray, least_size: float) -> BoolArray:
    """The rows of each step between two rests, by the shortest ramp that fits."""
    rows = np.zeros(len(changes), dtype=bool)
    if len(changes) <= 2 * _STILL_ROWS + max(_RAMP_ROWS):
        return rows
    rests = sliding_window_view(np.nancumsum(changes), _STILL_ROWS)
    levels, variances = rests.mean(axis=1), rests.var(axis=1, ddof=1)
    for ramp in _RAMP_ROWS:
        apart = _STILL_ROWS + ramp - 1
        sizes = np.abs(levels[apart:] - levels[:-apart])
        whole = ~sliding_window_view(np.isnan(changes), apart + _STILL_ROWS).any(axis=1)
        jitter = float(np.median(sizes[whole])) / _MEDIAN_SIZE if whole.any() else 0.0
        least = max(least_size, _CHANCE_DEVIATIONS * jitter)
        resting = sizes > _REST_DEVIATIONS * np.sqrt((variances[apart:] + variances[:-apart]) / 2)
        earlier = rows.copy()
        for start in (_STILL_ROWS + np.flatnonzero(whole & resting & (sizes > least))).tolist():
            if not earlier[start : start + ramp].any():
                # A row either side takes in the slow start and end of a move.
                rows[start - 1 : start + ramp + 1] = True
    return rows
