"""An output's response from the history, checked by a second method and for a slow tail."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import combinations

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, true_runs
from engine.core.series import BLOCK_S, filtered, finite, median, rows_in
from engine.effects.evidence import FEWEST_MOVES
from engine.effects.history.causes import Causes, causes_of, log_floor_for
from engine.effects.history.moves import History, Moves
from engine.effects.history.prediction_error import Fit, clustered
from engine.effects.response import Quadratic, Response
from engine.effects.significance import CLEAR_ERRORS, NOX_SIGNS
from engine.effects.unit import Unit
from engine.plant.tag import Quantity

_MOST_INTERACTING = 5  # More controls have more pairs than a history has moves.
_COARSER = 4  # Rows in one, with which the slowest kernel becomes a middling one.
_GROUP_BLOCKS = 12  # Errors further apart than this count as independent.
_CHANCE_ERRORS = 2.0  # Standard errors. Within these a difference says nothing.
_BEGUN_SHARE = 0.2  # Of an effect. A historian's interpolation shows less than this before its cause.
_LATE_RATIO = 2.0  # All controls reach NOx through the same gas, so a far slower answer is the coal's.


class Fault(Enum):
    """Why the moves of a control do not show its steady effect."""

    DISPUTED = auto()
    UNSETTLED = auto()
    REACTIVE = auto()


# Of an effect. A smaller difference only widens its interval. A tail shows only a part of itself.
_FAULTY_SHARES = {Fault.DISPUTED: 0.5, Fault.UNSETTLED: 0.3}


@dataclass(frozen=True, eq=False)
class Checked:
    """`faults` are by column. Something that no tag shows changed the output on the `shifted` rows."""

    response: Response
    faults: dict[int, Fault]
    shifted: BoolArray


def quadratic_of(unit: Unit, history: History, moved: Sequence[int]) -> Quadratic:
    """For the `moved` columns: a slope, a bend, a slope that changes with load, and their interactions."""
    usual = np.array([median(values) for values in history.inputs.T])
    pairs = [(column, -1) for column in moved] + [(column, column) for column in moved]
    pairs += [(column, unit.load) for column in moved if unit.load is not None and column != unit.load]
    pairs += combinations(moved, 2) if len(moved) <= _MOST_INTERACTING else []
    form = Quadratic(
        unit.reagents, unit.feeds, usual, usual, usual, np.array(pairs, dtype=np.int64).reshape(-1, 2)
    )
    known = [finite(values) for values in form.dosed(history.inputs).T]
    centre = np.array([values.mean() if len(values) else 0.0 for values in known])
    spread = np.array([values.std() if len(values) else 0.0 for values in known])
    return replace(form, centre=centre, spread=np.where(spread > 0, spread, 1.0))


def checked_response(
    unit: Unit,
    form: Quadratic,
    number: int,
    followers: FloatArray,
    history: History,
    moves: dict[int, Moves],
    shifted: BoolArray | None = None,
) -> Checked:
    """Of one output, to the input columns that have these `moves` in its `history`."""
    unmoved = [column for column in form.pairs[:, 0].tolist() if column not in moves]
    form = replace(form, pairs=form.pairs[~np.isin(form.pairs, unmoved).any(axis=1)])
    floor = log_floor_for(unit, number, history)
    if not moves:
        return Checked(Response(form, np.zeros(0), np.zeros((0, 0)), floor, {}), {}, np.zeros(0, bool))
    causes = causes_of(unit, form, followers, history, moves, floor)
    fit = Fit(unit, causes, shifted, is_nox=not number)
    settling = {column: history.size * fit.settling(place) for place, column in enumerate(moves)}
    response = Response(form, fit.coefficients, fit.covariance, floor, settling)
    if not fit.covariance.any():
        return Checked(response, {}, fit.shifted)
    clear = [p for p, column in enumerate(moves) if abs(response.clearness(column, -1)) > CLEAR_ERRORS]
    slow = [place for place in clear if fit.is_slowest(place)]
    if 2 * len(slow) > len(clear):
        merged = {column: found.coarser(_COARSER) for column, found in moves.items()}
        coarse = checked_response(unit, form, number, followers, history.coarser(_COARSER), merged)
        if coarse.response.covariance.any():
            return coarse
    response, faults = _compared(unit, response, causes, fit)
    faults |= dict.fromkeys(slow, Fault.UNSETTLED)
    # As much again may be still to come.
    late = np.isin(range(len(fit.coefficients)), slow) * bool(number) * fit.coefficients
    response = replace(response, covariance=response.covariance + np.diag(late**2))
    faults = dict.fromkeys([] if number else _reactive(unit, fit, moves, clear), Fault.REACTIVE) | faults
    columns = {c: faults[p] for p, c in enumerate(moves) if p in faults and c not in unit.reagents}
    return Checked(response, columns, fit.shifted)


def _compared(unit: Unit, response: Response, causes: Causes, fit: Fit) -> tuple[Response, dict[int, Fault]]:
    """The response after the second method and the tails, and the faults by place.

    Where the methods agree, their mean counts. Of a difference beyond chance half is added to the standard
    error, or all of it if it is a fault. Neither check can tell a reagent's effect from its loop's answer.
    """
    firing = np.isin(list(causes.steps), unit.reagents, invert=True)
    coefficients, added, faults = fit.coefficients.copy(), np.zeros(len(fit.coefficients)), dict[int, Fault]()
    slopes, (second, errors) = coefficients[: len(firing)], _by_means(causes, fit)
    for fault, sizes, chance in ((Fault.DISPUTED, second - slopes, errors), (Fault.UNSETTLED, *fit.tails())):
        large = np.abs(sizes) > np.maximum(CLEAR_ERRORS * chance, _FAULTY_SHARES[fault] * np.abs(slopes))
        faults |= dict.fromkeys(np.flatnonzero(large).tolist(), fault)
        beyond = (sizes**2 - (_CHANCE_ERRORS * chance) ** 2).clip(0) / 4
        if fault is Fault.UNSETTLED and large.any():
            # The plant is slow, so the other tails may be as long as chance allows.
            beyond = (np.abs(sizes) + _CHANCE_ERRORS * chance) ** 2
        added[: len(slopes)] += firing * np.where(large, sizes**2, beyond)
    if 2 * list(faults.values()).count(Fault.UNSETTLED) > len(slopes):
        faults = dict.fromkeys(range(len(slopes)), Fault.UNSETTLED)
    agreed = np.abs(second - slopes) < _CHANCE_ERRORS * np.sqrt(np.diag(fit.covariance)[: len(slopes)])
    slopes += firing * agreed * (second - slopes) / 2
    return replace(response, coefficients=coefficients, covariance=fit.covariance + np.diag(added)), faults


def _reactive(unit: Unit, fit: Fit, moves: dict[int, Moves], clear: list[int]) -> Iterator[int]:
    """The places of the controls whose effect on NOx may be that of a hidden change which they answered.

    Such an answer turns an effect round. Physics shows that for O2 and overfire air, but not for the rest.
    """
    run_ups, errors = fit.run_ups()
    for place, (column, found) in enumerate(moves.items()):
        slope, middles = fit.coefficients[place], np.add(*true_runs(found.rows)) // 2
        met, usual = int(fit.shifted[middles].sum()), len(middles) * fit.shifted.mean()
        had_begun = np.sign(slope) * run_ups[place] > max(
            CLEAR_ERRORS * errors[place], _BEGUN_SHARE * abs(slope)
        )
        if had_begun or len(middles) - met < min(FEWEST_MOVES, met):
            yield place
        elif unit.tags[column].quantity not in NOX_SIGNS:
            others = max((fit.settling(other) + 1 for other in clear if other != place), default=np.inf)
            is_late = unit.target.quantity is Quantity.NOX and fit.settling(place) > _LATE_RATIO * others
            if is_late or met > usual + CLEAR_ERRORS * np.sqrt(usual):
                yield place


def _by_means(causes: Causes, fit: Fit) -> tuple[FloatArray, FloatArray]:
    """The second method's slopes and standard errors: a plain regression of changes between settled means.

    It reads all of a control's changes, and needs no kernel and no noise model. A mean begins on every row.
    """
    count = len(causes.whole)
    size = max(rows_in(BLOCK_S, causes.step_s), round(np.median([fit.settling(p) for p in range(count)])))
    output, window = fit.without_loops(), np.bartlett(2 * size + 1)
    kept = filtered((np.isnan(output) | fit.shifted).astype(float), window, size) == 0
    inputs = np.array([filtered(values, window, size) for values in (*causes.whole, *causes.conditions)])
    shapes = [np.roll(inputs, rows, axis=1) - inputs for rows in (size, -size // 2)]
    purges = np.reshape([filtered(values, window, size) for values in causes.purges], (-1, len(output)))
    columns = np.vstack([inputs, *shapes, purges])[:, kept]
    target = filtered(np.nan_to_num(output), window, size)[kept]
    if len(target) < 2 * size * len(columns):
        return fit.coefficients[:count], np.zeros(count)
    inverse = np.linalg.pinv(columns @ columns.T, hermitian=True)
    solution = inverse @ (columns @ target)
    covariance = clustered(inverse, slice(count), columns, target - solution @ columns, _GROUP_BLOCKS * size)
    return solution[:count], np.sqrt(np.diag(covariance))
