"""Estimating the controls' effects from a unit's history, and judging how far each can be believed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.core.arrays import FloatArray, block_means
from engine.core.blas import on_one_thread
from engine.core.constants import HOUR_S, Z_90
from engine.core.progress import Progress, Update
from engine.core.series import finite, rows_in, scatter
from engine.data.analysis.correlation import correlation
from engine.effects.evidence import CLEAR_ERRORS, NOX_SIGNS, Basis, ControlEvidence, Evidence
from engine.effects.history.moves import FEWEST_MOVES, Moves, find_moves, history_of
from engine.effects.operating_curves import fit_curves, regression
from engine.effects.points import points_evidence
from engine.effects.response import Response, fit_responses
from engine.effects.runs.estimation import pool_tests
from engine.effects.unit import Unit
from engine.plant.tag import Tag

_DOSING_SCALES = (2, 4)  # Multiples of the finest step.
_HOURS_PER_COLUMN = 10  # The usual rule for a regression that is not to fit chance.
_TIED_CORRELATION = 0.7  # From here on, one series explains half of another's variance.
_RAREST_SHARE = 0.01  # An extreme counts as covered once this share of the time has been spent there.


@on_one_thread()
def gather_evidence(unit: Unit, progress: Progress, watched: Sequence[Tag] = ()) -> Evidence:
    """The tests' effects are also estimated on the `watched` outputs, which have no model."""
    progress(Update("Finding the controls' moves", 0.0))
    if unit.points:
        return points_evidence(unit)
    curves, history = fit_curves(unit), history_of(unit)
    moves, followers = find_moves(unit, curves, history), curves.response.copy()
    for column, found in zip(unit.controls, moves, strict=True):
        if found.leader is not None:
            followers[found.leader, column] = found.ratio
    moved = {
        column: found
        for column, found in zip(unit.controls, moves, strict=True)
        if found.are_enough and unit.acts_directly(column)
    }
    progress(Update("Estimating the controls' effects", 0.3))
    responses = fit_responses(unit, followers, history, moved)
    if moved and set(moved) <= set(unit.reagents):
        responses[0] = _with_set_points(unit, _least_hidden(unit, followers, moved, responses[0]))
    deviations = curves.deviations(unit.history)
    controls = tuple(
        _control_evidence(unit, place, moves[place], responses, finite(deviations[:, place]))
        for place in range(len(moves))
    )
    noise = scatter(np.diff(block_means(unit.nox.held_out_residuals, unit.block_rows))) / np.sqrt(2)
    trusted = [place for place, known in enumerate(controls) if known.basis is not Basis.NONE]
    tested = pool_tests(unit, curves, followers, responses, trusted, watched)
    return Evidence(unit, curves, followers, tuple(responses), controls, float(noise), tested)


def _least_hidden(unit: Unit, followers: FloatArray, moved: dict[int, Moves], finest: Response) -> Response:
    """Meter noise hides a reagent's effect in fast rows, and its loop in slow ones. Neither inflates it."""
    responses = [finest]
    for scale in _DOSING_SCALES:
        history = history_of(unit, scale)
        rows = np.ones(len(history.restarts), dtype=bool)
        every = {column: replace(found, rows=rows) for column, found in moved.items()}
        responses.append(fit_responses(unit, followers, history, every)[0])

    def surest_slope(response: Response) -> float:
        slope, error = response.effect(1.0, response.form.slopes(response.form.usual[None], min(moved))[0])
        return slope + CLEAR_ERRORS * error

    return min(responses, key=surest_slope)


def _with_set_points(unit: Unit, response: Response) -> Response:
    """A loop that is given other set-points shows the dose that each takes, which bounds the effect.

    Hourly doses are regressed on what they leave of NOx, in like conditions. The truth lies between the
    steepness so found and the direct estimate (Frisch's bounds), and the response is scaled to the middle.
    """
    form, rows = response.form, rows_in(HOUR_S, unit.nox.step_s)
    others = np.delete(unit.history, unit.reagents, axis=1)
    table = np.column_stack(
        [form.terms(unit.history) @ response.coefficients, response.scaled(unit.nox.signals.target), others]
    )
    hours = block_means(table, rows)
    hours = hours[np.isfinite(hours).all(axis=1)]
    if len(hours) < _HOURS_PER_COLUMN * table.shape[1]:
        return response
    hours -= hours.mean(axis=0)
    explained, measured = (hours[:, :2] - hours[:, 2:] @ regression(hours[:, 2:], hours[:, :2])).T
    if not correlation(explained, measured) > _TIED_CORRELATION:
        return response
    scale = (1 + max(float(measured @ measured / (measured @ explained)), 1)) / 2
    return replace(
        response, coefficients=scale * response.coefficients, covariance=scale**2 * response.covariance
    )


def _control_evidence(
    unit: Unit, place: int, moves: Moves, responses: list[Response], deviations: FloatArray
) -> ControlEvidence:
    column = unit.controls[place]
    values = finite(unit.history[:, column])
    basis, doubt, testable = Basis.NONE, "", True
    if not unit.acts_directly(column):
        doubt, testable = unit.indirect, False
    elif moves.leader is not None:
        leader = unit.control_tags[moves.leader].name
        doubt, testable = f"It always moves with '{leader}', so move it whenever that is moved.", False
    elif not moves.are_enough:
        doubt = "It has never moved in the data." if np.ptp(values) == 0 else _unmoved(unit, column, moves)
    else:
        basis, doubt = _judged(unit, column, responses)
    tail = min(_RAREST_SHARE, FEWEST_MOVES * unit.block_rows / len(deviations))
    reach = [float(end) for known in (deviations, values) for end in np.quantile(known, [tail, 1 - tail])]
    return ControlEvidence(basis, moves, doubt, testable and bool(doubt), *reach)


def _unmoved(unit: Unit, column: int, moves: Moves) -> str:
    """Why a control without enough distinct moves gets no advice."""
    if moves.count > FEWEST_MOVES // 2:
        return (
            f"It has made only {moves.count} distinct moves, each of which could have met a change of coal."
        )
    own = unit.history[:, column]
    ties = {other: abs(correlation(own, unit.history[:, other])) for other in range(len(unit.tags))}
    del ties[column]
    if tied := [other for other, tie in ties.items() if tie > _TIED_CORRELATION]:
        closest = (
            unit.load if unit.load is not None and unit.load in tied else max(tied, key=ties.__getitem__)
        )
        return (
            f"It has only moved together with '{unit.tags[closest].title}', so its own effect is not known."
        )
    return (
        "It has drifted or followed a loop, but has not been moved from one setting to another, so its "
        "effect cannot be told from that of whatever it answers."
    )


def _judged(unit: Unit, column: int, responses: list[Response]) -> tuple[Basis, str]:
    """The basis of a moved control's effect, and the doubt that remains."""
    nox, target = responses[0], unit.target.title
    sign, slope = NOX_SIGNS.get(unit.tags[column].quantity, 0), nox.clearness(column, -1)
    if not nox.covariance.any():
        return Basis.NONE, f"'{target}' has been measured on too few rows to show its effect."
    if sign * slope < -Z_90:
        return Basis.NONE, (
            f"'{target}' {'rose' if slope > 0 else 'fell'} when it was raised, which is against physics. "
            "Its moves must have answered something that no tag shows."
        )
    if not sign and nox.anticipated[column] and abs(slope) > CLEAR_ERRORS:
        return Basis.NONE, f"'{target}' changed before its moves, so they answered it and did not cause it."
    # Overfire air and O2 must work the right way. Tilt may sit at an optimum, where only its bend shows.
    shown = [sign * slope if sign else max(abs(slope), abs(nox.clearness(column, column)))]
    shown += [abs(other.clearness(column, -1)) for other in responses[1:] if column not in unit.reagents]
    if max(shown) < CLEAR_ERRORS:
        return Basis.MOVES, "Its moves show no effect that stands out from the noise."
    return Basis.MOVES, ""
