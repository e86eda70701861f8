"""Advice on the reagent of an SCR or SNCR: the loop's set-point, and the flows that hold it now."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from engine.advisor.case import Case
from engine.advisor.optimisation.present import Present
from engine.advisor.optimisation.present_dose import Part, lately, parts_by_balance, parts_by_effect, watched
from engine.advisor.optimisation.reagent import DOSE_ERROR, Loop, Stop
from engine.advisor.optimisation.tasks import Check, Move, Task, worded_task
from engine.core.arrays import FloatArray
from engine.core.constants import Z_90
from engine.core.table import Column, Kind, ResultTable, Row
from engine.core.text import figure, with_unit
from engine.data.permit import Reporting
from engine.effects.effect import Basis, Effect, Unknown
from engine.plant.tag import Tag
from engine.plant.wording import amount
from engine.scr.balance import ammonia_fed, removal
from engine.scr.dose import PRESENT_S, reactor_of
from engine.scr.ducts import Readings
from engine.scr.set_point import Bound, Lack, NoSetPoint, SetPoint

NEEDS_SET_POINT = (
    "More reagent always lowers NOx, until it slips. Give the permit's limit on NOx, or a NOx set-point, to "
    "get the right dose."
)

_CONFLICT = "The permit and the slip limit conflict here, and only less NOx from the furnace keeps both."
_NO_CHANGE = "The flow needs no change by hand now."

_NEAR_SHARE = 0.02  # Of a set-point. No analyser would show a smaller miss.
_LEAST_SHARE = 0.005  # Of the flow. No meter would show a smaller move.
_WAIT = "15 min"  # A catalyst's store of ammonia and the analysers have settled by then.

_COLUMNS = (
    Column("name", "Dosing"),
    Column("now", "Now", Kind.NUMBER),
    Column("advised", "Advised", Kind.NUMBER),
)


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
            with_unit("Reagent flow", unit): self.flows,
            with_unit(saving, unit): (np.nan, abs(self.saved) or np.nan),
            "Removal efficiency (%)": (100 * np.array(self.removal)).round(1),
            "Molar ratio": np.round(self.molar_ratio, 3),
        }
        rows: list[Row] = [
            {"name": name, "now": float(now), "advised": float(advised)}
            for name, (now, advised) in pairs.items()
            if np.isfinite(advised)
        ]
        if self.advised:
            rows = [*self.advised.table(self.prices).rows, *rows]
        elif self.set_point is not None:
            rows.insert(0, {"name": "NOx set-point", "advised": self.set_point})
        return ResultTable(_COLUMNS, rows)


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
    if not unit.dosed or not (unit.reagents or case.settings.hold):
        return None
    advised = loop.set_point if case.settings.hold is None and not waits else None
    dosing = Dosing(unit.dosed[0], loop.aim, (np.nan, np.nan), prices=case.prices)
    dosing = replace(dosing, advised=advised) if isinstance(advised, SetPoint) else dosing
    if waits:
        reason = "Make the other moves first, and then ask again." if loop.aim else NEEDS_SET_POINT
        return DoseAdvice(replace(dosing, set_point=None), reason)
    readings = watched(loop) if loop.is_scr else None
    parts = parts_by_balance(loop, readings) if readings else parts_by_effect(loop, present)
    if isinstance(parts, str):
        return DoseAdvice(dosing, parts if loop.aim or not readings else _aimless(loop))
    advice = _advised(loop, parts, dosing)
    return _with_balance(advice, loop, parts, readings) if readings else advice


def _aimless(loop: Loop) -> str:
    found = loop.set_point
    return (
        found.sentence if isinstance(found, NoSetPoint) and found.lack is not Lack.PERMIT else NEEDS_SET_POINT
    )


def _chosen(loop: Loop, part: Part) -> tuple[int, Stop | None]:
    """No move goes against what NOx reads. Unasked, reagent is only raised for the permit's sake."""
    doses, aim, found = part.doses, (loop.aim or np.nan) - part.gap, loop.set_point
    level, least = doses.nox[doses.here], _NEAR_SHARE * aim
    may_raise, may_cut = part.read > aim, max(part.now, part.read) <= aim
    if loop.case.settings.hold is None and isinstance(found, SetPoint):
        # A smaller change is within the errors of the meters, and the loop will make it unasked.
        least, room = max(least, part.error), (found.needed >= found.usual) * loop.scale * found.room
        may_raise = min(part.now, part.read) > aim + room / 2
        may_cut &= found.bound not in (Bound.CAP, Bound.PRICE)
    if not (abs(level - aim) > least and (may_raise if level > aim else may_cut)):
        return doses.here, None
    place, stop = doses.least(aim)
    now, then = doses.flows[[doses.here, place]].sum(axis=1)
    is_idle = abs(then - now) < _LEAST_SHARE * now or (level > aim and doses.nox[place] > part.read)
    return doses.here if is_idle else place, stop


def _advised(loop: Loop, parts: list[Part], dosing: Dosing) -> DoseAdvice:
    target, flows, nox, stops = loop.case.unit.target, np.zeros(2), list[FloatArray](), list[Stop]()
    moves: dict[Tag, tuple[Move, float]] = {}
    slips: dict[str, tuple[float, float]] = {}
    obstacle = max(part.obstacle for part in parts)
    for part in parts:
        doses, (place, stop) = part.doses, (part.doses.here, None) if obstacle else _chosen(loop, part)
        ends = np.array([doses.flows[doses.here], doses.rounded(place)])
        flows += ends.sum(axis=1)
        for tag, (start, end) in zip(doses.tags, ends.T.tolist(), strict=True):
            moves |= {tag: (Move(tag.name, float(f"{start:.6g}"), end), start)} if start != end else {}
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
    warnings = (*missed[0 if moves else 1 :], *_warnings(loop, slips, apart=len(parts) > 1))
    if not moves:
        reason = next(iter(missed), obstacle or _NO_CHANGE) if loop.aim else _aimless(loop)
        return replace(advice, reason=reason, warnings=warnings)
    error = math.hypot(max(part.error for part in parts), DOSE_ERROR * (expected - now))
    checks = {target: Check(target.name, expected, -math.inf, float(f"{max(now, expected) + 2 * error:.3g}"))}
    for tag, limit in loop.slip_limits.items():
        if np.isfinite(levels := slips.get(tag.name, (np.nan,))).all():
            checks[tag] = Check(tag.name, levels[-1], -math.inf, float(f"{max(limit, levels[0]):.3g}"))
    expect = f"'{target.title}' settles at {amount(expected, target)} on average, and wanders about it."
    task = worded_task(moves, checks, _WAIT, expect, "Ammonia slip")
    return replace(advice, reason=_NO_CHANGE, task=task, margin=Z_90 * error, warnings=warnings)


def _missed(loop: Loop, stop: Stop) -> str:
    aim = amount(loop.aim or np.nan, loop.case.unit.target)
    if stop is Stop.SLIP and loop.case.settings.hold is None:
        return f"The permit and the slip limit conflict now: {aim} is not reached, since {stop.value}."
    return f"The set-point of {aim} is not reached, since {stop.value}."


def _warnings(loop: Loop, slips: dict[str, tuple[float, float]], *, apart: bool) -> Iterator[str]:
    found, hold, target = loop.set_point, loop.case.settings.hold, loop.case.unit.target
    if apart:
        yield "The ducts' own outlets differ, so each duct has a dose of its own."
    if hold and isinstance(found, SetPoint) and found.tag.name == target.name and hold > found.mean:
        yield f"The set-point of {figure(hold)} is too high for the permit. {found.sentence}"
    for tag, limit in loop.slip_limits.items():
        if (level := slips.get(tag.name, (np.nan,))[-1]) > limit:
            yield (
                f"'{tag.title}' stays at about {amount(level, tag, 2)}, above its limit of {figure(limit)}. "
                + (_CONFLICT if loop.aim and not hold else "A higher set-point would lower it.")
            )


def _with_balance(advice: DoseAdvice, loop: Loop, parts: list[Part], readings: Readings) -> DoseAdvice:
    """With the removal, the molar ratio and each flow's effect."""
    target, dosing, effects = loop.case.unit.target, advice.dosing, dict[str, Effect | Unknown]()
    for doses in (part.doses for part in parts):
        own = loop.at_outlets and any(tag.side == target.side for tag in doses.tags if tag.side)
        for tag in doses.tags:
            slope = doses.slope * len(doses.tags) if own else doses.slope / len(parts)
            low, high = (slope * (1 + side * Z_90 * DOSE_ERROR) for side in (1, -1))
            is_beside = loop.at_outlets and target.side and tag.side not in ("", target.side)
            beside = Unknown(tag, "It doses the other duct.")
            effects[tag.name] = beside if is_beside else Effect(tag, Basis.BALANCE, slope, low, high, 0)
    inlet = np.array(lately(readings, reactor_of(readings).inlet, PRESENT_S))
    removed = removal(inlet, np.divide(advice.outputs[target.name], loop.scale))
    gas = sum(lately(readings, duct.gas.values, PRESENT_S) if duct.gas else np.nan for duct in readings.ducts)
    fed = ammonia_fed(np.array(dosing.flows), dosing.reagent, np.array(gas))
    ratio = np.full(2, np.nan) if fed is None else fed / inlet
    dosing = replace(
        dosing, removal=(float(removed[0]), float(removed[1])), molar_ratio=(float(ratio[0]), float(ratio[1]))
    )
    return replace(advice, dosing=dosing, effects=effects)
