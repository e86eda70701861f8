"""From the lowest NOx that a model promises to the moves that can be stood behind."""

from dataclasses import dataclass, replace

import numpy as np

from engine.advisor.optimising.bounds import Bounds
from engine.advisor.optimising.evidence import Evidence
from engine.advisor.optimising.search import best_settings, judge
from engine.advisor.optimising.surface import Surface
from engine.advisor.unit import FAR_OUTSIDE
from engine.advisor.wording import amount, bounds_text
from engine.core.arrays import BoolArray, FloatArray
from engine.models.model import Kind

_Z_90 = 1.645
_AGREEING_SHARE = 0.75
_NEGLIGIBLE_SHARE = 0.002
# A lone equation has no committee to show how far another form would have differed.
_LEAST_FORM_ERROR = 0.07
# A straight line knows each control's mean slope only. Near an optimum the true one may even turn round.
_STRAIGHT_LINE_ERROR = 0.25

NO_SKILL = "The model is hardly better than the mean on unseen data, so it cannot say what a move would do."
DISAGREEMENT = "The members of the model's committee disagree on whether moving it helps."
_NO_ROOM = "The limits leave it no room inside the range in which it has been run in such conditions."
_AT_BEST = "It is already about where it should be."
_OUTSIDE = "The unit is running outside the model's experience, so the effect of a move is not known."


@dataclass(frozen=True, eq=False)
class Decision:
    """`settings` is NaN for each control that stays, and `reasons` says why it does, by its place.

    `cut` is the expected fall of NOx, give or take `margin` with 90% confidence. `obstacle` is the reason
    that holds for all controls, if nothing is advised.
    """

    settings: FloatArray
    reasons: dict[int, str]
    cut: float = 0.0
    margin: float = 0.0
    obstacle: str = ""
    within_noise: bool = False


def withhold(evidence: Evidence, obstacle: str, reasons: dict[int, str] | None = None) -> Decision:
    """Advise nothing. A control with a reason of its own keeps it."""
    own = {place: known.doubt or obstacle for place, known in enumerate(evidence.controls)}
    return Decision(np.full(len(own), np.nan), own | (reasons or {}), obstacle=obstacle)


def decide(evidence: Evidence, surface: Surface, bounds: Bounds, seed: int) -> Decision:
    if not evidence.unit.has_skill:
        return withhold(evidence, NO_SKILL)
    if surface.distance(surface.unmoved[None])[0] > FAR_OUTSIDE:
        return withhold(evidence, _OUTSIDE)
    places = range(len(evidence.controls))
    reasons = {place: _NO_ROOM for place in places if bounds.low[place] > bounds.high[place]}
    reasons |= {place: known.doubt for place, known in enumerate(evidence.controls) if known.doubt}
    while len(reasons) < len(places):
        settings, feasible = best_settings(
            surface, bounds, np.array([p not in reasons for p in places]), seed
        )
        if not feasible:
            return withhold(evidence, _infeasible(surface, bounds, settings), reasons)
        settings = _without_idle_moves(surface, bounds, settings)
        effects = _member_effects(surface, settings)
        disputed = _disputed(surface, effects) & bounds.may_stay
        if not disputed.any():
            return _weighed(evidence, surface, bounds, settings, reasons)
        reasons[int(np.argmax(disputed))] = DISAGREEMENT
    return withhold(evidence, "No control can be advised on.", reasons)


def _each_left_alone(settings: FloatArray) -> FloatArray:
    """A candidate for each control, in which that one is not moved."""
    return np.where(np.eye(len(settings), dtype=bool), np.nan, settings)


def _without_idle_moves(surface: Surface, bounds: Bounds, settings: FloatArray) -> FloatArray:
    """Leave alone, one by one, the controls whose move gains next to nothing and protects no limit."""
    best = judge(surface, bounds, settings[None])[0][0]
    while True:
        nox, excess = judge(surface, bounds, _each_left_alone(settings))
        idle = np.isfinite(settings) & bounds.may_stay & (excess == 0)
        idle &= nox - best < _NEGLIGIBLE_SHARE * abs(best)
        if not idle.any():
            return settings
        settings = _each_left_alone(settings)[np.argmin(np.where(idle, nox, np.inf))]


def _member_effects(surface: Surface, settings: FloatArray) -> FloatArray:
    """(members, controls): the change of NOx that each move adds to the others."""
    states = surface.members(np.vstack([settings, _each_left_alone(settings)]))
    return states[:, :1] - states[:, 1:]


def _disputed(surface: Surface, effects: FloatArray) -> BoolArray:
    """Only a move that is made for its cut needs agreement: one that protects a limit may well cost NOx."""
    committee = surface.unit.nox.delivered
    agreed = committee.combine(effects)
    opposing = committee.combine((effects > -0.1 * agreed).astype(np.float64))
    return np.asarray((agreed < 0) & (opposing > 1 - _AGREEING_SHARE))


def cut_of(evidence: Evidence, surface: Surface, settings: FloatArray) -> tuple[float, float]:
    """The fall of NOx, and the half-width of its 90% interval.

    Its variance is that among the committee plus, for each control, that of its effect in the data.
    """
    committee = evidence.unit.nox.delivered
    cuts = -np.diff(surface.members(np.vstack([surface.unmoved, settings])), axis=1)
    cut = committee.combine(cuts)[0]
    unbent = _STRAIGHT_LINE_ERROR if committee.kind is Kind.LINEAR else 0.0
    shares = np.hypot([known.error for known in evidence.controls], unbent)
    errors = committee.combine(_member_effects(surface, settings)) * shares
    variance = max(committee.combine((cuts - cut) ** 2)[0], (_LEAST_FORM_ERROR * cut) ** 2) + errors @ errors
    # However well an effect is known on average, at one operating point the model errs like anywhere else.
    variance += min(evidence.noise, abs(cut)) ** 2
    return float(cut), _Z_90 * float(np.sqrt(variance))


def _weighed(
    evidence: Evidence, surface: Surface, bounds: Bounds, settings: FloatArray, reasons: dict[int, str]
) -> Decision:
    target = evidence.unit.target
    cut, margin = cut_of(evidence, surface, settings)
    if cut > margin:
        idle = {int(place): _AT_BEST for place in np.flatnonzero(np.isnan(settings))}
        return Decision(settings, idle | reasons, cut, margin)
    if breach := _breach(surface, bounds, surface.unmoved):
        return withhold(evidence, f"{breach} Moving back inside would not lower NOx.", reasons)
    if cut <= 0:
        return withhold(evidence, "The settings are already the best that the limits allow.", reasons)
    gain = f"{amount(cut, target, 2)}, give or take {amount(margin, target, 2)}"
    return replace(
        withhold(evidence, f"The best gain, {gain}, is within the noise.", reasons), within_noise=True
    )


def _breach(surface: Surface, bounds: Bounds, settings: FloatArray) -> str:
    """A sentence on the first limit that these settings break, or nothing."""
    unit = surface.unit
    excess = bounds.excess(surface.modelled(settings[None]))[:, 0]
    for tag, guard, beyond in zip(unit.constraint_tags, bounds.guards, excess, strict=True):
        if beyond > 0:
            return f"'{tag.name}' is at or past its limit ({bounds_text(guard.low, guard.high, tag)})."
    strays = np.flatnonzero(np.isnan(settings) & ~bounds.may_stay)
    return f"'{unit.control_tags[strays[0]].name}' stands outside its limits." if len(strays) else ""


def _infeasible(surface: Surface, bounds: Bounds, nearest: FloatArray) -> str:
    if not bounds.excess(surface.modelled(nearest[None])).any():
        return _OUTSIDE
    breach = _breach(surface, bounds, nearest)
    return f"No settings that the data covers keep every limit. Even at the nearest, {breach}"
