"""Advice on the reagent of an SCR or SNCR: the loop's set-point, and the flows that hold it now."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from engine.advisor.case import Case
from engine.advisor.optimisation.present import Present
from engine.advisor.optimisation.present_dose import (
    Part,
    balance_effects,
    lately,
    parts_by_balance,
    parts_by_effect,
    watched,
)
from engine.advisor.optimisation.reagent import DOSE_ERROR, SLIP_ROOM, Doses, Loop, Stop
from engine.advisor.optimisation.tasks import Check, Move, Task, worded_task
from engine.core.arrays import FloatArray
from engine.core.constants import Z_90
from engine.core.series import significant
from engine.core.table import ResultTable
from engine.core.text import figure, with_unit
from engine.data.permit import Reporting
from engine.effects.effect import Effect, Unknown
from engine.plant.guards import ppm_of
from engine.plant.tag import Tag
from engine.plant.wording import amount
from engine.scr.balance import ammonia_fed, ammonia_used, reagent_size, removal
from engine.scr.dose import PRESENT_S, reactor_of
from engine.scr.ducts import Readings
from engine.scr.set_point import Bound, Lack, NoSetPoint, SetPoint, paired

NEEDS_SET_POINT = (
    "More reagent always lowers NOx, until it slips. Give the permit's limit on NOx, or a NOx set-point, to "
    "get the right dose."
)

_CONFLICT = "The permit and the slip limit conflict here, and only less NOx from the furnace keeps both."
_EASED = (
    "At this load slip is high, so the flow lets NOx rise above the set-point. Watch the permit's mean, "
    "which has less room."
)
_UNSEEN_SLIP = "Nothing measures the slip, which rises steeply with the dose, and more so on an old catalyst."
_NO_CHANGE = "The flow needs no change by hand now."

_NEAR_SHARE = 0.02  # Of a set-point. No analyser would show a smaller miss.
_OVER_SHARE = 0.05  # Of a set-point. A cut may pass it by so much, until a deviation of the mixing is over.
_LEAST_SHARE = 0.005  # Of the flow. No meter would show a smaller move.
_WAIT = "15 min"  # A catalyst's store of ammonia and the analysers have settled by then.


@dataclass(frozen=True)
class Dosing:
    """Each pair is as now and as advised, and NaN where the tags do not allow it.

    `flows` are of all reagents together, `removal` is the share of the inlet NOx that is removed, and
    `molar_ratio` that of ammonia to inlet NOx. The `set_point` was typed, or is the one `advised`.
    """

    reagent: Tag
    set_point: float | None
    flows: tuple[float, float]
    removal: tuple[float, float] = (np.nan, np.nan)
    molar_ratio: tuple[float, float] = (np.nan, np.nan)
    advised: SetPoint | None = None
    prices: Reporting = field(default_factory=Reporting)

    @property
    def saved(self) -> float:
        return self.flows[0] - self.flows[1]

    @property
    def sentence(self) -> str:
        share = f" ({abs(self.saved) / self.flows[0]:.0%})" if self.flows[0] > 0 else ""
        size = amount(abs(self.saved), self.reagent) + share
        return f"That saves {size} of reagent." if self.saved > 0 else f"That takes {size} more reagent."

    @property
    def table(self) -> ResultTable:
        unit, saving = self.reagent.unit, "Extra reagent" if self.saved < 0 else "Reagent saved"
        pairs: dict[str, tuple[float, float] | FloatArray] = {
            "NOx set-point": (np.nan, np.nan if self.advised else self.set_point or np.nan),
            with_unit("Reagent flow", unit): self.flows,
            with_unit(saving, unit): (np.nan, abs(self.saved) or np.nan),
            "Removal efficiency (%)": (100 * np.array(self.removal)).round(1),
            "Molar ratio": np.round(self.molar_ratio, 3),
        }
        table, first = paired("Dosing", pairs), self.advised.table(self.prices).rows if self.advised else []
        return ResultTable(table.columns, [*first, *table.rows])


@dataclass(frozen=True)
class DoseAdvice:
    """One `task` at most, and the `reason` why any flow stays. `outputs` are, by tag, as now and as expected.

    `effects` are those that the balance gives.
    """

    dosing: Dosing
    reason: str = ""
    task: Task | None = None
    outputs: dict[str, tuple[float, float]] = field(default_factory=dict)
    margin: float = 0.0
    effects: dict[str, Effect | Unknown] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


def advise_dose(case: Case, present: Present, *, waits: bool = False) -> DoseAdvice | None:
    """None where no reagent is to be advised on. The dose `waits` for moves at the furnace."""
    unit, loop = case.unit, Loop(case)
    if not (unit.dosed and (unit.reagents or case.settings.hold or loop.is_scr)):
        return None
    dosing = Dosing(unit.dosed[0], None, (np.nan, np.nan), prices=case.prices)
    readings = watched(loop) if loop.is_scr else None
    parts = parts_by_balance(loop, readings) if readings else parts_by_effect(loop, present)
    effects = balance_effects(loop, parts) if readings else {}
    if waits:
        reason = "Make the other moves first, and then ask again." if loop.aim else NEEDS_SET_POINT
        return DoseAdvice(dosing, reason, effects=effects)
    dosing = replace(dosing, set_point=loop.aim, advised=loop.advised)
    if isinstance(parts, str):
        return DoseAdvice(dosing, parts if loop.aim or not readings else _aimless(loop), effects=effects)
    advice = replace(_advised(loop, parts, dosing), effects=effects)
    return replace(advice, dosing=_with_balance(advice, loop, readings)) if readings else advice


def _aimless(loop: Loop) -> str:
    found = loop.set_point
    return (
        found.sentence if isinstance(found, NoSetPoint) and found.lack is not Lack.PERMIT else NEEDS_SET_POINT
    )


def _chosen(loop: Loop, part: Part) -> tuple[int, Stop | None]:
    """No move goes against what NOx reads. Unasked, reagent is only raised for the permit's sake.

    Slip then comes first, as far as the permit's limit leaves room.
    """
    doses, aim, found = part.doses, (loop.aim or np.nan) - part.gap, loop.advised
    level, least = doses.nox[doses.here], _NEAR_SHARE * aim
    may_raise, may_cut = part.read > aim, max(part.now, part.read - least) <= aim
    if found:
        # A smaller change is within the errors of the meters, and the loop will make it unasked.
        least, is_kept = max(least, part.error), found.needed >= significant(found.usual)
        may_raise = min(part.now, part.read) > aim + is_kept * loop.scale * found.room / 2
        may_cut &= found.bound in (Bound.LIMIT, Bound.STEP, Bound.SLIP)
    is_off = abs(level - aim) > least and (may_raise if level > aim else may_cut)
    passing = max(part.now - level, 0)
    safe = min(aim, max(level, aim * (1 + _OVER_SHARE) - passing))
    place, stop = doses.least(safe) if is_off else (doses.here, None)
    if (highest := (loop.ceiling - part.gap) * (1 - _NEAR_SHARE)) > max(part.now, part.read):
        place = doses.eased(place, highest - passing)
    now, then = doses.totals[[doses.here, place]]
    is_idle = abs(then - now) < _LEAST_SHARE * now or (then > now and doses.nox[place] > part.read)
    return doses.here if is_idle else place, stop


def _places(loop: Loop, parts: list[Part]) -> list[tuple[int, Stop | None]]:
    """No duct is cut while another cannot bring their mean within the permit or the typed set-point."""
    chosen = [_chosen(loop, part) for part in parts]
    mean = np.mean([part.doses.nox[place] + part.gap for part, (place, _) in zip(parts, chosen, strict=True)])
    if len(parts) > 1 and mean > np.fmax(loop.ceiling, (loop.aim or np.nan) * (1 + _OVER_SHARE)):
        return [(max(place, Doses.here), stop) for place, stop in chosen]
    return chosen


def _advised(loop: Loop, parts: list[Part], dosing: Dosing) -> DoseAdvice:
    target, flows, nox, stops = loop.case.unit.target, np.zeros(2), list[FloatArray](), list[Stop]()
    moves: dict[Tag, tuple[Move, float]] = {}
    slips: dict[str, tuple[float, float]] = {}
    obstacle = max(part.obstacle for part in parts)
    places = [(Doses.here, None)] * len(parts) if obstacle else _places(loop, parts)
    for part, (place, stop) in zip(parts, places, strict=True):
        doses = part.doses
        ends = np.array([doses.flows[doses.here], doses.rounded(place)])
        flows += ends @ np.nan_to_num([reagent_size(tag, dosing.reagent) for tag in doses.tags], nan=1)
        for tag, (start, end) in zip(doses.tags, ends.T.tolist(), strict=True):
            moves |= {tag: (Move(tag.name, significant(start, 6), end), start)} if start != end else {}
        slips |= {name: (float(slip[doses.here]), float(slip[place])) for name, slip in doses.slips.items()}
        if len(parts) == 1 or not loop.at_outlets or doses.tags[0].side == target.side:
            nox.append(np.add([part.now, part.now if place == doses.here else doses.nox[place]], part.gap))
        stops += [stop] if stop else []
    now, expected = np.mean(nox or [np.full(2, np.nan)], axis=0).tolist()
    advice = DoseAdvice(
        replace(dosing, flows=(float(flows[0]), float(flows[1]))),
        outputs={target.name: (now, expected), **slips},
    )
    missed = [_missed(loop, stop) for stop in dict.fromkeys(stops)]
    warnings = (*missed[0 if moves else 1 :], *_warnings(loop, slips, parts))
    if flows[1] > flows[0] and not slips:
        warnings += (_UNSEEN_SLIP,)
    if moves and (found := loop.advised) and loop.aim and loop.held:
        if expected > max(now, loop.held) * (1 + _NEAR_SHARE):
            warnings += (_EASED,)
        elif found.bound is Bound.SLIP and expected < loop.held:
            warnings += ("At this load slip leaves room, so the flow takes NOx below the set-point.",)
    reason = next(iter(missed), obstacle or _NO_CHANGE) if loop.aim else _aimless(loop)
    if not moves:
        return replace(advice, reason=reason, warnings=warnings)
    error = math.hypot(max(part.error for part in parts), DOSE_ERROR * (expected - now))
    highest = max(now, expected) + 2 * error
    highest = min(highest, loop.ceiling) if loop.ceiling > max(now, expected) else highest
    checks = {target: Check(target.name, expected, -math.inf, significant(highest))}
    for tag, limit in loop.slip_limits.items():
        if np.isfinite(levels := slips.get(tag.name, (np.nan,))).all():
            checks[tag] = Check(tag.name, levels[-1], -math.inf, significant(max(limit, levels[0])))
    expect = f"'{target.title}' settles at {amount(expected, target)} on average, and wanders about it."
    task = worded_task(moves, checks, _WAIT, expect, "Ammonia slip")
    return replace(advice, reason=reason, task=task, margin=Z_90 * error, warnings=warnings)


def _missed(loop: Loop, stop: Stop) -> str:
    aim = amount(loop.aim or np.nan, loop.case.unit.target)
    if stop is Stop.SLIP and loop.case.settings.hold is None:
        return f"The permit and the slip limit conflict now: {aim} is not reached, since {stop.value}."
    return f"The set-point of {aim} is not reached, since {stop.value}."


def _warnings(loop: Loop, slips: dict[str, tuple[float, float]], parts: list[Part]) -> Iterator[str]:
    found, hold = loop.set_point, loop.case.settings.hold
    if len(parts) > 1:
        short = max(parts, key=lambda part: part.read).doses.tags[0]
        yield (
            "The ducts' own outlets differ, so each has a dose of its own. Check their analysers first, and "
            f"the valve and nozzles of '{short.title}', which leaves the most NOx."
        )
    if (
        hold
        and isinstance(found, SetPoint)
        and found.bound is not Bound.STEP
        and hold > (loop.permitted or np.inf)
    ):
        yield f"The set-point of {figure(hold)} is too high for the permit. {found.sentence}"
    remedy = _CONFLICT if loop.aim and not hold else "A higher set-point would lower it."
    # In a ramp, or beside a duct that runs short, the cause may be neither the set-point nor the furnace.
    remedy = "" if len(parts) > 1 or parts[0].obstacle else f" {remedy}"
    for tag, limit in loop.slip_limits.items():
        if (level := slips.get(tag.name, (np.nan,))[-1]) > limit:
            yield (
                f"'{tag.title}' stays at about {amount(level, tag, 2)}, above its limit of {figure(limit)}."
                + remedy
            )
        elif level > SLIP_ROOM * limit:
            yield (
                f"'{tag.title}' stays at about {amount(level, tag, 2)}, so it may pass its limit of "
                f"{figure(limit)} at times."
            )


def _with_balance(advice: DoseAdvice, loop: Loop, readings: Readings) -> Dosing:
    """With the removal and the molar ratio, which is from the removal and the slip without a flow of gas."""
    dosing, inlet = advice.dosing, np.array(lately(readings, reactor_of(readings).inlet, PRESENT_S))
    outlet = np.divide(advice.outputs[loop.case.unit.target.name], loop.scale)
    gas = sum(lately(readings, duct.gas.values, PRESENT_S) if duct.gas else np.nan for duct in readings.ducts)
    fed = ammonia_fed(np.array(dosing.flows), dosing.reagent, np.array(gas))
    if fed is None or np.isnan(fed).any():
        slips = [
            np.multiply(advice.outputs.get(tag.name, np.nan * outlet), ppm_of(tag))
            for tag in loop.slip_limits
        ]
        fed = ammonia_used(inlet, outlet, np.mean(slips or [np.nan], axis=0), readings.ppm or np.nan)
    removed, ratio = (tuple(each.tolist()) for each in (removal(inlet, outlet), fed / inlet))
    return replace(dosing, removal=removed, molar_ratio=ratio)
