"""From the best settings that the effects promise to the moves that can be stood behind."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from engine.advisor.optimisation.bounds import Bounds
from engine.advisor.optimisation.guards import Binding, unsafe_ways
from engine.advisor.optimisation.search import best_settings, judge
from engine.advisor.optimisation.surface import Surface
from engine.core.arrays import FloatArray
from engine.core.constants import Z_90
from engine.effects.evidence import Evidence
from engine.effects.unit import FAR_OUTSIDE
from engine.plant.wording import amount, bounds_text

_SURE_DEVIATIONS = 2.5  # Of a move's cut. Among hundreds of moves, hardly one then raises NOx.
_FURTHER_SHARE = 0.15  # Of a control's range. So far beyond it the effects' quadratic still holds.
_NEXT_STOPS = 5  # The search ends within a stop or two of the guard that binds.
_WORTH_SHARE = 0.015  # Of NOx. About what a day's mean shows.
_NEGLIGIBLE_SHARE = 0.002  # Of NOx. No analyser would show a smaller gain.

_AT_BEST = "It is already about where it should be."
_UNSURE = "It is not certain that moving it from here would lower NOx."


@dataclass(frozen=True, eq=False)
class Decision:
    """`settings` is NaN for each control that stays, and `reasons` says why it does, by its place.

    `cut` is the expected fall of NOx, give or take `margin` with 90% confidence. `obstacle` is the reason
    that holds for all controls, if nothing is advised. The `stopped` controls have no other reason to stay,
    and for the `unsure` ones more data would help.
    """

    settings: FloatArray
    reasons: dict[int, str]
    cut: float = 0.0
    margin: float = 0.0
    obstacle: str = ""
    unsure: frozenset[int] = frozenset()
    stopped: frozenset[int] = frozenset()
    binding: tuple[Binding, ...] = ()


def withhold(evidence: Evidence, obstacle: str, reasons: dict[int, str] | None = None) -> Decision:
    """Advise nothing. A control with a reason of its own keeps it."""
    own = evidence.pinned | (reasons or {})
    stopped = frozenset(range(len(evidence.controls))).difference(own)
    settings = np.full(len(evidence.controls), np.nan)
    return Decision(settings, own | dict.fromkeys(stopped, obstacle), obstacle=obstacle, stopped=stopped)


def decide(surface: Surface, bounds: Bounds, seed: int) -> Decision:
    """Each move lowers NOx. One that makes room for a larger cut needs evidence that allows it."""
    decision = _decided(surface, bounds, seed)
    if decision.obstacle and surface.evidence.allows_trades and bounds.guards and not bounds.relieving:
        trade = _decided(surface, replace(bounds, relieving=True), seed)
        return decision if trade.obstacle else trade
    return decision


def _decided(surface: Surface, bounds: Bounds, seed: int) -> Decision:
    evidence, reasons, unsure = surface.evidence, dict(bounds.pinned), set[int]()
    if _is_outside(surface):
        return withhold(evidence, _outside(surface))
    places = range(len(evidence.controls))
    while len(reasons) < len(places):
        free = np.array([place not in reasons for place in places])
        settings, feasible = best_settings(surface, bounds, free, seed)
        if not feasible and (straying := np.flatnonzero(free & ~bounds.may_stay).tolist()):
            # The data does not cover its way back inside its limits, but the others may still gain.
            reasons[straying[0]] = bounds.straying(surface, straying[0])
            continue
        if not feasible:
            return withhold(evidence, _infeasible(surface, bounds, settings), reasons)
        settings = _without_idle_moves(surface, bounds, settings)
        if bounds.either_way or (doubted := _least_sure(surface, bounds, settings)) is None:
            # A cost is weighed by whoever set it.
            decision = (
                _advised(surface, settings, reasons)
                if bounds.cost
                else _weighed(surface, bounds, settings, reasons)
            )
            return _explained(surface, bounds, replace(decision, unsure=decision.unsure | unsure))
        reasons[doubted] = _UNSURE if bounds.may_stay[doubted] else bounds.straying(surface, doubted)
        unsure |= {doubted} if bounds.may_stay[doubted] else set()
    if all(known.doubt for known in evidence.controls):
        obstacle = evidence.nothing_shown
    else:
        obstacle = _breach(surface, bounds, surface.unmoved) or _no_sure_gain(surface, bounds)
    return replace(withhold(evidence, obstacle, reasons), unsure=frozenset(unsure))


def _no_sure_gain(surface: Surface, bounds: Bounds) -> str:
    unsafe = (why for place, _, why in unsafe_ways(surface, bounds.guards) if bounds.pinned.get(place) == why)
    return f"No control can be moved to any sure gain. {next(unsafe, '')}".strip()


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


def _least_sure(surface: Surface, bounds: Bounds, settings: FloatArray) -> int | None:
    """The move most likely to raise NOx, made first or made last, unless each surely lowers it.

    Only a move that brings an output back inside a typed limit may cost NOx.
    """
    others, doubts = _each_left_alone(settings), {}
    needed = bounds.relieving & bounds.excess(surface, others).any(axis=0)
    for place in np.flatnonzero(np.isfinite(settings) & ~needed).tolist():
        alone = np.where(np.isnan(others[place]), settings, np.nan)
        changes = surface.change(surface.unmoved, alone), surface.change(others[place], settings)
        doubts[place] = max(change + _SURE_DEVIATIONS * deviation for change, deviation in changes)
    worst = max(doubts, key=doubts.__getitem__, default=None)
    return worst if worst is not None and doubts[worst] >= 0 else None


def _advised(surface: Surface, settings: FloatArray, reasons: dict[int, str]) -> Decision:
    change, deviation = surface.change(surface.unmoved, settings)
    # However well an effect is known on average, at one moment NOx wanders as it does at any other.
    margin = Z_90 * float(np.hypot(deviation, min(surface.evidence.noise, abs(change))))
    idle = {int(place): _AT_BEST for place in np.flatnonzero(np.isnan(settings))}
    return Decision(settings, idle | reasons, -change, margin)


def _weighed(surface: Surface, bounds: Bounds, settings: FloatArray, reasons: dict[int, str]) -> Decision:
    evidence, decision = surface.evidence, _advised(surface, settings, reasons)
    # A test has shown each move, so a cut that is worth making need not stand far out from the noise.
    tested = max(evidence.noise, _WORTH_SHARE * surface.levels[0].mean()) if evidence.region else np.inf
    if decision.cut > min(decision.margin, tested):
        return decision
    if breach := _breach(surface, bounds, surface.unmoved):
        # Relieving a limit is worth a cut that the noise would hide.
        if decision.cut > Z_90 * surface.change(surface.unmoved, settings)[1]:
            return decision
        return withhold(evidence, f"{breach} Moving back inside may raise NOx, and is up to you.", reasons)
    if decision.cut <= 0:
        return withhold(evidence, "The settings are already the best that the limits allow.", reasons)
    cut, margin = (amount(value, surface.unit.target, 2) for value in (decision.cut, decision.margin))
    withheld = withhold(
        evidence, f"The best gain, {cut}, give or take {margin}, is within the noise.", reasons
    )
    return replace(withheld, unsure=frozenset(np.flatnonzero(np.isfinite(settings)).tolist()))


def _explained(surface: Surface, bounds: Bounds, decision: Decision) -> Decision:
    """With the guards that keep some control from lowering NOx further."""
    places = [p for p in range(len(bounds.low)) if p not in bounds.pinned]
    alone = np.eye(len(bounds.low), dtype=bool)[places]
    best = np.where(np.isnan(decision.settings), surface.present, decision.settings)
    further = (np.clip(best + way * _NEXT_STOPS * bounds.grain, bounds.low, bounds.high) for way in (-1, 1))
    ends = np.vstack([np.where(alone, end, decision.settings) for end in further])
    candidates = np.vstack([decision.settings, ends])
    ((now, *nox), *levels), excess = surface.outputs(candidates).tolist(), bounds.excess(surface, candidates)
    gains = np.less(nox, (1 - _NEGLIGIBLE_SHARE) * now)
    binds = (excess[:, 1:] > excess[:, :1])[:, gains].sum(axis=1).tolist()
    guards = compress(zip(surface.unit.constraint_tags, bounds.guards, levels, strict=True), binds)
    found = [Binding(tag, guard.low, guard.high, level[0]) for tag, guard, level in guards]
    # Of several analysers of one emission, the one nearest to its limit binds first.
    found.sort(key=lambda each: each.expected / each.high if each.high else 0)
    binding = tuple({b.tag.quantity if b.tag.quantity.is_emission else b.tag: b for b in found}.values())
    if binding and decision.obstacle and not bounds.relieving:
        decision = replace(decision, obstacle=f"{decision.obstacle} {binding[0].sentence}")
    return replace(decision, binding=binding)


def _breach(surface: Surface, bounds: Bounds, settings: FloatArray) -> str:
    """A sentence on the first guard that these settings take too near a limit, or nothing."""
    excess = bounds.excess(surface, settings[None])[:, 0]
    levels = surface.outputs(settings[None])[1:, 0]
    for tag, guard, level in compress(
        zip(surface.unit.constraint_tags, bounds.guards, levels, strict=True), excess
    ):
        where = "too near" if guard.low < level < guard.high else "at or past"
        return f"'{tag.title}' is {where} its limit ({bounds_text(guard.low, guard.high, tag)})."
    return ""


def _infeasible(surface: Surface, bounds: Bounds, nearest: FloatArray) -> str:
    breach = _breach(surface, bounds, nearest)
    if not breach:
        return "Every setting that the limits allow is unlike any that the unit has been run at."
    return f"No settings that the data covers keep every limit. Even at the nearest, {breach}"


def _is_outside(surface: Surface) -> bool:
    """A control that an operator has set a little further than ever before is no new way of running."""
    low, high = np.reshape([(each.lowest, each.highest) for each in surface.evidence.controls], (-1, 2)).T
    room, now = _FURTHER_SHARE * (high - low), surface.present
    back = (now.clip(low, high) - now).clip(-room, room)
    candidates = np.vstack([surface.unmoved, np.where(back, now + back, np.nan)])
    return bool(surface.distance(candidates).min() > FAR_OUTSIDE)


def _outside(surface: Surface) -> str:
    return (
        f"The unit is running outside the training data: {surface.unit.strays(surface.points)[0]}. "
        "The effect of a move is not known there."
    )
