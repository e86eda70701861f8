"""The room that advice has: the operator's limits, the data's reach, and the guards."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from engine.advisor.optimisation.guards import Guard, guards_of, unsafe_ways
from engine.advisor.optimisation.surface import Surface
from engine.advisor.settings import AdvisorSettings
from engine.core.arrays import BoolArray, FloatArray
from engine.core.errors import InputError
from engine.core.series import round_size
from engine.core.text import quoted
from engine.effects.significance import NOX_SIGNS
from engine.effects.unit import Unit
from engine.plant.tag import Quantity, Tag
from engine.plant.wording import amount, bounds_text

DOUBTED_PROBE = 0.3
"""Percent of O2. A probe that may be this far off needs calibrating before air is taken away."""

_AT_ITS_END = "It is as far as the limits allow, or as it has been run in such conditions."
_DOSED = "It is dosed to hold a set-point, and not to lower NOx."

_STOPS = 40  # Over a control's range, which gives round settings that an operator can hit.
_DOSING_STOPS = 200  # A hundredth of the reagent moves the stack by several percent.


@dataclass(frozen=True, eq=False)
class Bounds:
    """Each control can be set from `low` to `high` in multiples of `grain`, or is `pinned` for a reason.

    `may_stay` is False for a control that stands outside the operator's limits, which are `typed`.
    `relieving` says that an output is at or past a typed limit.
    A `cost` of candidates and their NOx is made low in place of NOx, which may then go `either_way`.
    """

    low: FloatArray
    high: FloatArray
    grain: FloatArray
    typed: FloatArray
    may_stay: BoolArray
    pinned: dict[int, str]
    guards: tuple[Guard, ...]
    relieving: bool
    cost: Callable[[FloatArray, FloatArray], FloatArray] | None = None
    either_way: bool = False

    def excess(self, surface: Surface, settings: FloatArray) -> FloatArray:
        return self.excess_of(surface.modelled(settings, cautious=True))

    def excess_of(self, modelled: FloatArray) -> FloatArray:
        """(constraints, candidates): how far each is broken at the worst moment, in units of its spread."""
        excess = np.zeros((len(self.guards), modelled.shape[1]))
        for place, (guard, values) in enumerate(zip(self.guards, modelled[1:], strict=True)):
            beyond = np.maximum(guard.floor - values, values - guard.ceiling)
            excess[place] = (beyond.max(axis=1) / guard.spread).round(9).clip(0)
        return excess

    def straying(self, surface: Surface, place: int) -> str:
        """On a control that stays outside its limits."""
        tag, (low, high) = surface.unit.control_tags[place], self.typed[place]
        return (
            f"At {amount(surface.present[place], tag)} '{tag.title}' is outside its limits "
            f"({bounds_text(low, high, tag)}). Bringing it back is up to you, and may raise NOx."
        )


def check_limits(unit: Unit, settings: AdvisorSettings) -> None:
    """A limit that cannot be kept track of must not be passed over in silence."""
    if unguarded := [name for name in unit.near_tests.unguarded if name in settings.limits]:
        is_ignored = unit.plant.recipe.tag(unguarded[0]).set_aside
        remedy = "Make it a constraint" if is_ignored or unit.points else "Import its readings"
        raise InputError(
            f"{quoted(map(unit.plant.recipe.title, unguarded))} has a limit, but cannot be guarded. "
            f"{remedy}{' and train a model of it' * unit.points}, or clear the limit."
        )
    if settings.hold is not None and not unit.dosed:
        raise InputError(
            f"A set-point is held with ammonia or urea, but no reagent flow acts on '{unit.target.title}'. "
            "Make the NOx after the reagent the target and the reagent a control, or clear the set-point."
        )


def reach_of(surface: Surface, settings: AdvisorSettings) -> Bounds:
    """How far the limits and the data let each control go either way."""
    evidence, unit, present = surface.evidence, surface.unit, surface.present
    limits = [settings.limit(tag.name) for tag in unit.control_tags]
    typed = np.array([limit.bounds for limit in limits]).reshape(-1, 2)
    steps = np.array([np.inf if limit.step is None else limit.step for limit in limits])
    stops = [_DOSING_STOPS if column in unit.reagents else _STOPS for column in unit.controls]
    spans = [known.highest - known.lowest for known in evidence.controls]
    grain = np.array([round_size(span / count) for span, count in zip(spans, stops, strict=True)])
    floors = _for_real_air(surface, typed[:, 0])
    covered_low, covered_high = _covered(
        surface, np.maximum(floors, present - steps), np.minimum(typed[:, 1], present + steps)
    )
    # Advice is in round numbers, or else exactly at a limit that the operator typed.
    floors = np.where(floors > typed[:, 0], _on_grain(floors, grain, np.ceil), floors)
    low = np.maximum(floors, _on_grain(np.maximum(covered_low, present - steps), grain, np.ceil))
    high = np.minimum(typed[:, 1], _on_grain(np.minimum(covered_high, present + steps), grain, np.floor))
    guards, pinned = guards_of(surface, settings), evidence.pinned
    relieving = any(guard.is_passed for guard in guards)
    for place, way, reason in unsafe_ways(surface, guards):
        low[place] = max(low[place], present[place]) if way < 0 else low[place]
        high[place] = min(high[place], present[place]) if way > 0 else high[place]
        if low[place] >= high[place] or way * NOX_SIGNS.get(unit.control_tags[place].quantity, 0) < 0:
            pinned.setdefault(place, reason)
    may_stay = (typed[:, 0] <= present) & (present <= typed[:, 1])
    return Bounds(low, high, grain, typed, may_stay, pinned, guards, relieving)


def _for_real_air(surface: Surface, floors: FloatArray) -> FloatArray:
    """A floor for O2 is meant for the air that there really is. It is not raised past the present reading."""
    oxygen = np.array([tag.quantity is Quantity.OXYGEN for tag in surface.unit.control_tags], dtype=bool)
    raised = np.minimum(floors + oxygen * surface.missing_air, surface.present)
    return np.asarray(np.maximum(floors, raised))


def _covered(surface: Surface, floors: FloatArray, ceilings: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Where each control has been run, and keeps its twin within limits."""
    evidence, present = surface.evidence, surface.present
    low, high = evidence.ranges(surface.points)
    low = _for_real_air(surface, low)
    for place, known in enumerate(evidence.controls):
        if (leader := known.leader) is not None:
            room = np.array([floors[place], ceilings[place]]) - present[place]
            ends = np.sort(present[leader] + room / known.ratio)
            low[leader], high[leader] = max(low[leader], ends[0]), min(high[leader], ends[1])
    return low, high


def bounds_of(surface: Surface, settings: AdvisorSettings, *, either_way: bool = False) -> Bounds:
    """The part of the reach in which physics and safety allow advice."""
    unit, bounds = surface.unit, replace(reach_of(surface, settings), either_way=either_way)
    for place, (tag, now) in enumerate(zip(unit.control_tags, surface.present, strict=True)):
        sign = 0 if bounds.relieving or either_way else NOX_SIGNS.get(tag.quantity, 0)
        reason = _against_less_air(surface, settings, tag) if tag.quantity is Quantity.OXYGEN else ""
        if unit.controls[place] in unit.reagents:
            bounds.pinned.setdefault(place, _DOSED)
        if sign > 0:
            bounds.high[place] = min(bounds.high[place], now)
        if sign < 0 or reason:
            bounds.low[place] = max(bounds.low[place], now)
        if bounds.low[place] > bounds.high[place] or (reason and not bounds.relieving):
            stays = _AT_ITS_END if bounds.may_stay[place] else bounds.straying(surface, place)
            bounds.pinned.setdefault(place, reason or stays)
    return bounds


def guards_air(unit: Unit, settings: AdvisorSettings, tag: Tag) -> bool:
    """Whether anything would stop an O2 control from starving the flame."""
    measured = any(other.quantity is Quantity.CO for other in unit.constraint_tags)
    return measured or settings.limit(tag.name).low is not None


def _against_less_air(surface: Surface, settings: AdvisorSettings, tag: Tag) -> str:
    if not guards_air(surface.unit, settings, tag):
        return "It is not lowered while nothing guards the flame. Type its low limit, or import CO readings."
    if surface.missing_air >= DOUBTED_PROBE:
        return (
            f"The emissions behave as if there were up to {amount(surface.missing_air, tag, 1)} less O2 than "
            "it reads. It is not lowered until the probe has been checked."
        )
    return ""


def _on_grain(values: FloatArray, grain: FloatArray, rounding: np.ufunc) -> FloatArray:
    return np.asarray((rounding((values / grain).round(6)) * grain).round(10))
