"""What changes an output from row to row: the moves, loops, the load, the mills, and what no tag shows."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.core.series import BLOCK_S, filtered, finite, median, rows_in
from engine.effects.history.moves import MEDIAN_SIZE, History, Moves, recent_past
from engine.effects.operating_curves import regression
from engine.effects.response import Quadratic, log_floor_of, on_scale
from engine.effects.unit import Unit
from engine.plant.mills import running_floors
from engine.plant.tag import Quantity

_ANSWERING_F = 3.0  # The F ratio from which a control is taken to answer the others' moves.
_LOAD_KNOTS = (0.2, 0.4, 0.6, 0.8)  # Quantiles. An output bends with the load, and ramps cross all of it.
_CLEAN_SHARE = 0.05  # For at least this share of the time, a flame has air to spare.
_BASE_SHARES = (0.1, 0.4, 0.6, 0.8, 1.0, 1.15, 1.3)  # Of that reading, which noise puts below the base.
_HIGHEST_BASE = 1 / 3  # Of the way from there to the median. Most readings must be left to answer a move.
_LEVEL_ROWS = 6  # Enough to average out CO's flicker.
_PURGE_S = 1000.0  # A mill is swept with air for up to this long, before it starts and after it stops.
_SHIFT_S = 3600.0  # A new coal takes about this long to reach all the burners.
_SHIFT_DEVIATIONS = 2.5  # The usual wandering passes this in about one hour of a hundred.
_ANSWER_S = 1200.0  # An operator answers a shift within about this long.


@dataclass(frozen=True, eq=False)
class Causes:
    """All are changes from row to row, like the `output`.

    For each moved control, `steps` has those of the form's terms during its moves, and `whole` those of its
    slope's term on all rows. `loops` are controls that answer the moves, and `others` the remaining inputs,
    both standardised. The `conditions` are those of them that follow no move.
    From the `purges` is made the usual course around a mill's start or stop.
    """

    form: Quadratic
    step_s: float
    output: FloatArray
    steps: dict[int, FloatArray]
    whole: list[FloatArray]
    loops: list[FloatArray]
    others: list[FloatArray]
    conditions: list[FloatArray]
    purges: list[FloatArray]
    has_base: bool


def causes_of(
    unit: Unit,
    form: Quadratic,
    followers: FloatArray,
    history: History,
    moves: dict[int, Moves],
    log_floor: float | None,
) -> Causes:
    """`followers` is (controls, inputs), and not zero where an input moves with a control."""
    output, gain = _scaled(history.output, log_floor)
    inputs = np.nan_to_num(np.where(np.isnan(history.inputs), form.usual, history.inputs))
    halfway = inputs - np.nan_to_num(history.changes(history.inputs)) / 2
    dosed = np.nan_to_num(history.changes(form.dosed(history.inputs))) * gain[:, None]
    whole = [dosed[:, column] / form.spread[column] for column in moves]
    dosed[:, unit.reagents] *= form.feed(halfway)[:, None]
    ramped = _with_load(unit, history)
    dosed -= ramped * gain[:, None]
    # A quadratic's change is exactly its slope half-way, times the move.
    steps = {c: form.slopes(halfway, c) * (dosed[:, c] * moves[c].rows)[:, None] for c in moves}
    changes = np.nan_to_num(history.changes(_with_load_bends(unit, _with_mill_shares(unit, history.inputs))))
    following = followers[[unit.controls.index(column) for column in moves]] != 0
    answers = loop_answers(unit, history, moves)
    conditions = np.delete(changes, [*np.flatnonzero(following.any(axis=0)).tolist(), *answers], axis=1)
    for found, follows in zip(moves.values(), following, strict=True):
        # What follows a move, such as air flow, is part of its effect.
        during = np.outer(found.rows, follows)
        changes[:, : len(follows)][during] = ramped[during]
    # A loop's other changes answer a hidden cause, and would give its answer to a move the wrong gain.
    loops = [part for column, answer in answers.items() for part in (answer, changes[:, column] - answer)]
    others = np.delete(changes, list(answers), axis=1)

    def standardised(columns: FloatArray | list[FloatArray]) -> list[FloatArray]:
        return [gain * values / values.std() for values in columns if values.std() > 0]

    parts = standardised(loops), standardised(others.T), standardised(conditions.T), _purges(unit, history)
    return Causes(form, history.step_s, history.changes(output), steps, whole, *parts, (log_floor or 0) < 0)


def loop_answers(unit: Unit, history: History, moves: dict[int, Moves]) -> dict[int, FloatArray]:
    """For each control that has no moves of its own but answers the others', its changes that do so."""
    changes = np.nan_to_num(history.changes(history.inputs))
    moved = [changes[:, column] * moves[column].rows for column in moves if column not in unit.reagents]
    if not moved or not (rest := [column for column in unit.controls if column not in moves]):
        return {}
    past = recent_past(np.column_stack(moved))
    # A move may meet a ramp by chance, and a load curve is no loop.
    own = (changes - _with_load(unit, history))[:, rest]
    found = zip(rest, (past @ regression(past, own)).T, own.var(axis=0), strict=True)
    return {c: answer for c, answer, usual in found if answer @ answer > _ANSWERING_F * past.shape[1] * usual}


def hidden_shifts(residuals: FloatArray, step_s: float) -> BoolArray:
    """The rows around each lasting shift of the output that no input explains, such as from a new coal.

    A move that answers one is followed by the rest of it, and would be blamed for that.
    """
    rows, reach = (rows_in(seconds, step_s) for seconds in (_SHIFT_S, _ANSWER_S))
    # The next hour's mean less the last hour's.
    shifts = np.abs(filtered(residuals, np.bartlett(2 * rows + 1), rows))
    large = shifts > _SHIFT_DEVIATIONS * median(shifts[residuals != 0]) / MEDIAN_SIZE
    return filtered(large.astype(float), np.ones(2 * reach + 1), reach) > 0


def log_floor_for(unit: Unit, number: int, history: History) -> float | None:
    """An emission changes by shares, and CO rises from a base."""
    values, quantity = finite(history.output), unit.measured[number].target_tag.quantity
    if not (len(values) and quantity.is_emission):
        return None
    if quantity is Quantity.CO and (clean := float(np.quantile(values, _CLEAN_SHARE))) > 0:
        return -_base(unit, history, clean)
    return log_floor_of(values)


def _base(unit: Unit, history: History, clean: float) -> float:
    """The part of a `clean` flame's reading with which the inputs explain CO's changes best."""
    size, inputs = rows_in(BLOCK_S, history.step_s), _with_load_bends(unit, history.inputs)
    changes, window = np.nan_to_num(history.changes(inputs)), np.bartlett(2 * size + 1)

    def unexplained(base: float) -> float:
        output, gain = _scaled(history.output, -base)
        rises = history.changes(output)
        table = np.column_stack([np.nan_to_num(rises), changes * (gain * np.isfinite(rises))[:, None]])
        means = np.column_stack([filtered(values, window)[::size] for values in table.T])
        return float(np.var(means[:, 0] - means[:, 1:] @ regression(means[:, 1:], means[:, 0])))

    highest = clean + _HIGHEST_BASE * (median(history.output) - clean)
    return min(sorted({min(clean * share, highest) for share in _BASE_SHARES}), key=unexplained)


def _scaled(output: FloatArray, log_floor: float | None) -> tuple[FloatArray, FloatArray]:
    """The output as it is fitted, and the share of a change on the response's scale that shows in it.

    CO's noise goes with all of it, but only its part above the base answers a move.
    """
    if log_floor is None or log_floor > 0:
        return on_scale(output, log_floor), np.ones(len(output))
    floor, rows = log_floor_of(output), np.ones(_LEVEL_ROWS)
    output = on_scale(output, floor)
    sums, counts = (filtered(v, rows, _LEVEL_ROWS // 3) for v in (np.nan_to_num(output), np.isfinite(output)))
    return output, (1 - (floor - log_floor) / np.exp(sums / counts.clip(1))).clip(0)


def _with_load(unit: Unit, history: History) -> FloatArray:
    """The part of each input's changes that goes with the load's, as on a load curve. A dose has none."""
    changes = np.nan_to_num(history.changes(_with_load_bends(unit, history.inputs)))
    inputs, bends = np.hsplit(changes, [len(unit.tags)])
    ramps = np.column_stack([unit.loads_of(inputs), bends])
    ramps = np.column_stack([ramps, np.roll(ramps, 1, axis=0)])
    ramped = ramps @ regression(ramps, inputs)
    ramped[:, [column for column in unit.controls if column in (unit.load, *unit.reagents)]] = 0
    return np.asarray(ramped)


def _with_load_bends(unit: Unit, inputs: FloatArray) -> FloatArray:
    knots = np.quantile(unit.loads_of(unit.whole_rows), _LOAD_KNOTS)
    return np.column_stack([inputs, np.maximum(unit.loads_of(inputs)[:, None] - knots, 0)])


def _with_mill_shares(unit: Unit, inputs: FloatArray) -> FloatArray:
    """The height of the flame goes with each mill's share. Their sum takes the place of the first."""
    mills, inputs = _mills(unit), inputs.copy()
    if len(mills) > 1:
        total = inputs[:, mills].sum(axis=1)
        inputs[:, mills] /= np.where(total > 0, total, np.nan)[:, None]
        inputs[:, mills[0]] = total
    return inputs


def _purges(unit: Unit, history: History) -> list[FloatArray]:
    mills = history.inputs[:, _mills(unit)]
    highest = [finite(values).max(initial=0) for values in mills.T]
    floors = running_floors([unit.tags[column] for column in _mills(unit)], highest)
    running = np.where(np.isnan(mills), np.nan, mills > floors)
    switched, reach = np.nan_to_num(history.changes(running)), rows_in(_PURGE_S, history.step_s)
    events = switched.clip(0).sum(axis=1), switched.clip(max=0).sum(axis=1)
    return [np.roll(each, rows) for each in events if each.any() for rows in range(-reach, reach + 2)]


def _mills(unit: Unit) -> list[int]:
    return [column for column in unit.of_quantity(Quantity.MILL) if column not in unit.controls]
