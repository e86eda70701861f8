"""The evidence of a unit's history: the effects of the controls that have made distinct moves."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from engine.core.arrays import FloatArray, block_means
from engine.core.fingerprint import fingerprint
from engine.core.progress import Progress, Update
from engine.core.series import finite, scatter
from engine.data.analysis.correlation import correlation
from engine.effects.effect import Basis, Effect, Unknown
from engine.effects.evidence import FEWEST_MOVES, ControlEvidence, Estimate, Evidence
from engine.effects.history.causes import loop_answers
from engine.effects.history.checked import Fault, checked_response, quadratic_of
from engine.effects.history.moves import LOOP_STEP_S, STEP_S, History, Moves, find_moves, history_of
from engine.effects.operating_curves import OperatingCurves, fit_curves
from engine.effects.response import Response
from engine.effects.significance import CLEAR_ERRORS, effect_shown
from engine.effects.unit import Unit
from engine.plant.guards import OF_THE_FLAME
from engine.plant.tag import Quantity

_TIED_CORRELATION = 0.7  # From here on, one series explains half of another's variance.
_RAREST_SHARE = 0.01  # An extreme counts as covered once this share of the time has been spent there.
_FEWEST_DAMPERS = 4  # Fewer cannot show how well they keep one proportion.
_STRAY_SHARES = (0.4, 0.8, 1.6, 10.0)  # Of the usual slope: how far a damper may stray from the proportion.
_FAULTS = {
    Fault.DISPUTED: "Two methods give it different effects on '{}'. Its moves may have answered something "
    "that no tag shows, such as a new coal.",
    Fault.UNSETTLED: "'{}' was still changing long after its moves, so its steady effect is not known.",
    Fault.REACTIVE: "It was mostly moved while '{}' shifted for a reason that no tag shows, "
    "such as a new coal.",
}


def history_evidence(unit: Unit, progress: Progress, earlier: Estimate | None = None) -> Evidence:
    """An `earlier` estimate serves for as long as the models and the plant's changes are the same."""
    digest = fingerprint(
        unit.guarded_fingerprint,
        unit.changes,
        unit.tags,
        unit.constraint_tags,
        [len(values) for values in unit.outputs],
    )
    found = earlier if earlier and earlier.fingerprint == digest else _estimate(unit, progress, digest)
    return Evidence(
        unit, found.curves, found.followers, found.responses, found.controls, found.noise, estimate=found
    )


def _estimate(unit: Unit, progress: Progress, digest: str) -> Estimate:
    progress(Update("Finding the controls' moves", 0.0))
    curves = fit_curves(unit)
    for step_s in (STEP_S, LOOP_STEP_S):
        history = history_of(unit, step_s)
        moves = find_moves(unit, curves, history)
        pairs = zip(unit.controls, moves, strict=True)
        moved = {column: found for column, found in pairs if found.are_enough and unit.acts_directly(column)}
        if not (unit.reagents or loop_answers(unit, history, moved)):
            break
    followers = curves.response.copy()
    for column, found in zip(unit.controls, moves, strict=True):
        if found.leader is not None:
            followers[found.leader, column] = found.ratio
    progress(Update("Estimating the controls' effects", 0.3))
    form = quadratic_of(unit, history, list(moved))
    nox = checked_response(unit, form, 0, followers, history, moved)
    sound = [column for column in unit.of_quantity(Quantity.DAMPER) if column not in nox.faults]
    responses = [_in_proportion(nox.response, sound, lambda column: 1.0)]
    for number, tag in enumerate(unit.constraint_tags, 1):
        progress(Update(f"Estimating the effects on '{tag.title}'", 0.3 + 0.7 * number / len(unit.measured)))
        is_slip = tag.quantity is Quantity.SLIP
        acting = {column: found for column, found in moved.items() if column in unit.reagents or not is_slip}
        own = history_of(unit, step_s, number)
        shown = _moves_in(own, history, unit, curves, acting)
        # What shifts NOx unseen, such as a new coal, shifts the guards too.
        shifted = nox.shifted if shown is acting and len(nox.shifted) == len(own.output) else None
        response = checked_response(unit, form, number, followers, own, shown, shifted).response
        responses.append(
            _by_staging(unit, response, responses[0]) if tag.quantity in OF_THE_FLAME else response
        )
    deviations = curves.deviations(unit.history)
    controls = tuple(
        _control_evidence(unit, place, moves[place], responses, nox.faults, finite(deviations[:, place]))
        for place in range(len(moves))
    )
    noise = scatter(np.diff(block_means(unit.nox.usual_misses, unit.block_rows))) / np.sqrt(2)
    return Estimate(curves, followers, tuple(responses), controls, float(noise), digest)


def _by_staging(unit: Unit, flame: Response, nox: Response) -> Response:
    """A damper that takes air from the burners lowers NOx and raises CO, roughly in one proportion for all.

    CO is too noisy to show each of many dampers, and advice would pick those that seem harmless by chance.
    """
    dampers = unit.of_quantity(Quantity.DAMPER, Quantity.OVERFIRE_AIR) if nox.covariance.any() else []
    return _in_proportion(flame, dampers, lambda column: nox.slope(1, nox.form.middle, column)[0])


def _in_proportion(response: Response, dampers: list[int], share: Callable[[int], float]) -> Response:
    """With a prior on the proportion of the dampers' slopes, as loose as the data makes likely."""
    form, dampers = response.form, [column for column in dampers if column in response.settling]
    if len(dampers) < _FEWEST_DAMPERS or not response.covariance.any():
        return response
    own = np.vstack([form.slopes(form.middle[None], column) for column in dampers])
    shares, slopes = np.array([share(column) for column in dampers]), own @ response.coefficients
    # What the slopes have besides the proportion.
    rests = np.linalg.svd(shares[None])[2][1:] @ own
    misses, noise = rests @ response.coefficients, rests @ response.covariance @ rests.T
    usual = abs(shares @ slopes) / np.linalg.norm(shares) / np.sqrt(len(dampers))
    totals = [noise + (share * usual) ** 2 * np.eye(len(noise)) for share in _STRAY_SHARES]
    total = min(totals, key=lambda each: np.linalg.slogdet(each)[1] + misses @ np.linalg.solve(each, misses))
    gain = np.linalg.solve(total, rests @ response.covariance).T
    covariance = response.covariance - gain @ rests @ response.covariance
    return replace(response, coefficients=response.coefficients - gain @ misses, covariance=covariance)


def _moves_in(
    own: History, history: History, unit: Unit, curves: OperatingCurves, moved: dict[int, Moves]
) -> dict[int, Moves]:
    """Of the `moved` controls, in a constraint's `own` history. It may have been trained on other weeks."""
    if np.array_equal(own.restarts, history.restarts) and np.array_equal(own.inputs, history.inputs, True):
        return moved
    found = zip(unit.controls, find_moves(unit, curves, own), strict=True)
    return {column: moves for column, moves in found if column in moved and moves.are_enough}


def _control_evidence(
    unit: Unit,
    place: int,
    moves: Moves,
    responses: list[Response],
    faults: dict[int, Fault],
    deviations: FloatArray,
) -> ControlEvidence:
    column = unit.controls[place]
    tail = min(_RAREST_SHARE, FEWEST_MOVES * unit.block_rows / len(deviations))
    values = finite(unit.history[:, column]), deviations
    lowest, highest, below, above = (
        float(end) for each in values for end in np.quantile(each, [tail, 1 - tail])
    )
    effect = _effect_of(unit, column, moves, responses)
    if column in faults:
        effect = Unknown(unit.tags[column], _FAULTS[faults[column]].format(unit.target.title))
    known = ControlEvidence(
        effect, moves.count, lowest, highest, below, above, False, moves.leader, moves.ratio
    )
    return replace(known, testable=bool(known.doubt) and moves.leader is None and unit.acts_directly(column))


def _effect_of(unit: Unit, column: int, moves: Moves, responses: list[Response]) -> Effect | Unknown:
    tag, form = unit.tags[column], responses[0].form
    if not unit.acts_directly(column):
        return Unknown(tag, unit.indirect)
    if moves.leader is not None:
        leader = unit.control_tags[moves.leader].title
        return Unknown(tag, f"It always moves with '{leader}', so move it whenever that is moved.")
    if not moves.are_enough and not unit.changed(unit.nox.target):
        return Unknown(tag, _unmoved(unit, column, moves))
    seen = [each for each in responses if column in each.settling and each.covariance.any()]
    if responses[0] not in seen:
        return Unknown(tag, _unseen(unit))
    sign = _shared_sign(unit, seen[0]) if tag.quantity is Quantity.DAMPER else 0
    return effect_shown(unit, seen, column, Basis.MOVES, moves.count, form.middle, expected=sign)


def _shared_sign(unit: Unit, nox: Response) -> int:
    """The way in which many dampers, raised together, clearly take NOx; else 0."""
    dampers = [column for column in unit.of_quantity(Quantity.DAMPER) if column in nox.settling]
    size, error = nox.effect(1, np.sum([nox.form.slopes(nox.form.middle[None], c)[0] for c in dampers], 0))
    return int(np.sign(size)) * (len(dampers) >= _FEWEST_DAMPERS and abs(size) > CLEAR_ERRORS * error)


def _unseen(unit: Unit) -> str:
    """Why the rows of the NOx model do not show what a control does."""
    title, change = unit.target.title, unit.changed(unit.nox.target)
    if change is None:
        return f"'{title}' has been measured during too few of its moves to show its effect on that."
    lack = "too few of its moves" if np.isfinite(unit.outputs[0]).any() else "no row"
    return (
        f"'{title}' has responded differently since {change.date}, and '{unit.nox.name}' has seen {lack} "
        "since then. Retrain it when the review of new rows advises that."
    )


def _unmoved(unit: Unit, column: int, moves: Moves) -> str:
    """Why a control without enough distinct moves gets no advice."""
    own = unit.history[:, column]
    if np.ptp(finite(own)) == 0:
        return "It has never moved in the data."
    if moves.count > FEWEST_MOVES // 2:
        return (
            f"It has made only {moves.count} distinct moves, each of which could have met a change of coal."
        )
    ties = {other: abs(correlation(own, unit.history[:, other])) for other in range(len(unit.tags))}
    del ties[column]
    if tied := [other for other, tie in ties.items() if tie > _TIED_CORRELATION]:
        closest = (
            unit.load if unit.load is not None and unit.load in tied else max(tied, key=ties.__getitem__)
        )
        return (
            f"It has mostly moved together with '{unit.tags[closest].title}'. Too few steps of its own stand "
            "out in its reading, so its effect is not known."
        )
    return (
        "It has drifted or followed a loop, but has not been moved from one setting to another, so its "
        "effect cannot be told from that of whatever it answers."
    )
