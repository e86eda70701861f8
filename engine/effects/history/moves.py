"""A unit's history as changes from row to row, and the distinct moves of its controls among them.

A control that follows a loop or a hidden cause never stands still, and its history cannot show its effect.
One that is moved from one level to another can.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine.core.arrays import BoolArray, FloatArray, block_means, latest, true_runs
from engine.core.series import ASSUMED_STEP_S, filtered, finite, lag_kernel, median, rows_in, scatter
from engine.data.analysis.correlation import correlation
from engine.data.signals import Signals
from engine.effects.evidence import FEWEST_MOVES
from engine.effects.measured import Measured
from engine.effects.operating_curves import OperatingCurves, fit_curves
from engine.effects.unit import Unit
from engine.importing.numbers import is_code
from engine.models.ridge import spreads
from engine.plant.timeline import has_time_axis, positions_of

STEP_S = 240.0
"""Short enough to tell a move from what led to it, and longer than a historian's compression blurs."""
LOOP_STEP_S = 120.0
"""A loop answers within minutes, and then hides the effect of a move."""

_FEWEST_ROWS = 1000  # A short record of a fast plant is not averaged below this.
_MOST_ROWS = 22_000  # Two months, which keeps advice within seconds.
_OVERSAMPLED = 0.8  # The correlation of one change with the next. Noise and steps keep a plant's own lower.
_STILL_ROWS = 4  # How long a control must rest before a move, and after it.
_RAMP_ROWS = (1, 2, 4, 6)  # A setting jumps, O2 trim takes minutes, and a bias may be inched for longer.
_CHANCE_DEVIATIONS = 5.0  # Normal jitter passes this less than once in a million rows.
_REST_DEVIATIONS = 6.0  # A move is this many times the scatter of the rests beside it; a wandering is not.
_ROUNDING_SHARE = 1e-4  # Of a dose. One that varies less goes exactly with its feed, and shows nothing.
_SMALLEST_SHARE = 0.25  # Of the spread about the usual value. Smaller steps are a historian's deadband.
_MEMORIES = (0.5, 2.0, 5.0, 12.0)  # Time constants in rows, which between them mimic how any loop answers.
_PENALTY = 1e-6  # Makes duplicate columns harmless.
MEDIAN_SIZE = 0.6745  # Of normal jitter, in standard deviations.
_TWIN_CORRELATION = 0.8  # Two sides of one furnace, or two probes in one duct, move at least this alike.


@dataclass(frozen=True, eq=False)
class History:
    """The latest history, averaged over `size` rows of the model. No change reaches across `restarts`.

    `settings` are the demand, set-point or bias of each control that has one, by its column.
    """

    size: int
    step_s: float
    inputs: FloatArray
    output: FloatArray
    restarts: BoolArray
    settings: dict[int, FloatArray]

    def changes(self, values: FloatArray) -> FloatArray:
        """Each row less the one before it; NaN where either is missing."""
        changes = np.diff(values, axis=0, prepend=values[:1])
        changes[self.restarts] = np.nan
        return changes

    def coarser(self, size: int) -> "History":
        restarts = _any_of(self.restarts, size)
        restarts[1:] |= restarts[:-1] & (size > 1)
        restarts[0] = True
        settings = {column: block_means(values, size) for column, values in self.settings.items()}
        means = block_means(self.inputs, size), block_means(self.output, size)
        return History(self.size * size, self.step_s * size, *means, restarts, settings)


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

    def coarser(self, size: int) -> "Moves":
        """A move within a row changes the next row's mean too."""
        return replace(self, rows=_any_of(self.rows, size) | np.roll(_any_of(self.rows, size), 1))


def _any_of(rows: BoolArray, size: int) -> BoolArray:
    return np.logical_or.reduceat(rows, np.arange(0, len(rows), size))


def history_of(unit: Unit, step_s: float = STEP_S, number: int = 0) -> History:
    """The rows of one of the unit's outputs, averaged over about `step_s`.

    No change is read from before the model's output began to respond as it does today.
    """
    model, change = unit.measured[number], unit.changed(unit.measured[number].target)
    signals = model.signals
    size = _finest_size(_held(unit.nox.signals.target), signals.step_s, step_s)
    first = max(len(signals) - size * _MOST_ROWS, 0)
    apart = signals.restarts | (model.positions <= (change.since if change else -np.inf))
    settings = {column: values[first:] for column, values in _settings(unit, model).items()}
    rows = signals.inputs[first:], _held(unit.outputs[number])[first:], apart[first:], settings
    return History(1, signals.step_s or ASSUMED_STEP_S, *rows).coarser(size)


def _settings(unit: Unit, model: Measured) -> dict[int, FloatArray]:
    """They neither stick nor jitter, so they show best when an operator acted. Only their timing is used."""
    record = unit.plant.dataset
    if not (unit.nox.time_axis and has_time_axis(record)):
        return {}
    rows = np.searchsorted(positions_of(record), model.positions).clip(0, len(record) - 1)
    return {
        column: np.where(is_code(values), np.nan, values)
        for column, actuator in zip(unit.controls, unit.actuators, strict=True)
        if not actuator.setting.is_reading and (found := record.find(actuator.setting.name))
        for values in [found.values[latest(np.isfinite(found.values))][rows]]
    }


def _finest_size(target: FloatArray, step_s: float | None, wanted_s: float) -> int:
    """Without a clock, rows that are far faster than the plant show by how smoothly their means change."""
    largest = max(len(target) // _FEWEST_ROWS, 1)
    if step_s:
        return min(rows_in(wanted_s, step_s), largest)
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
    for place, signals in enumerate(_own_changes(unit, curves, history)):
        column, least = unit.controls[place], _SMALLEST_SHARE * scatter(deviations[:, place])
        for own in signals:
            rows = _steps(np.where(np.isnan(changes[:, column]), np.nan, own), least)
            if (count := len(true_runs(rows)[0])) >= FEWEST_MOVES:
                break
        if column in unit.reagents:
            # Feedback can only hide a reagent's effect, since more NOx calls for more of it. So all counts.
            rows = np.ones(len(rows), dtype=bool)
            count = int(np.count_nonzero(np.nan_to_num(changes[:, column])))
            feed = np.prod([history.inputs[:, each].sum(axis=1) for each in unit.feeds if each], axis=0)
            doses = finite(history.inputs[:, column] / np.where(feed > 0, feed, np.nan))
            count *= bool(len(doses) and doses.std() > _ROUNDING_SHARE * abs(doses.mean()))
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
    """For each control, the changes of its setting, if it has one, and of its signal.

    From each is taken its regression on the conditions and on the past of the other tags.
    """
    changes = np.nan_to_num(history.changes(np.column_stack([history.inputs, history.output])))
    present = np.column_stack(
        [changes[:, curves.conditions], np.nan_to_num(history.changes(curves.curve_terms(history.inputs)))]
    )
    sources = [*curves.conditions, *unit.controls, -1]
    columns = np.column_stack([present, np.roll(present, -1, axis=0), recent_past(changes[:, sources])])
    origin = np.append(np.full(2 * present.shape[1], -2), np.repeat(sources, len(_MEMORIES)))
    columns /= spreads(columns)
    products, own = columns.T @ columns + _PENALTY * len(columns) * np.eye(len(origin)), []
    for column in unit.controls:
        setting = [history.changes(history.settings[column])] if column in history.settings else []
        signals, others = np.nan_to_num([*setting, changes[:, column]]), origin != column
        gains = np.zeros((len(origin), len(signals)))
        gains[others] = np.linalg.solve(products[np.ix_(others, others)], (signals @ columns).T[others])
        own.append(signals - (columns @ gains).T)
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
        jitter = float(np.median(sizes[whole])) / MEDIAN_SIZE if whole.any() else 0.0
        least = max(least_size, _CHANCE_DEVIATIONS * jitter)
        resting = sizes > _REST_DEVIATIONS * np.sqrt((variances[apart:] + variances[:-apart]) / 2)
        earlier = rows.copy()
        for start in (_STILL_ROWS + np.flatnonzero(whole & resting & (sizes > least))).tolist():
            if not earlier[start : start + ramp].any():
                # A row either side takes in the slow start and end of a move.
                rows[start - 1 : start + ramp + 1] = True
    return rows
