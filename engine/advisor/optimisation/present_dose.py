"""The doses that are open on the last rows of the watched data."""

from dataclasses import dataclass, replace

import numpy as np

from engine.advisor.optimisation.present import Present
from engine.advisor.optimisation.reagent import DOSE_ERROR, Doses, Loop, Stop
from engine.core.arrays import FloatArray
from engine.core.constants import HOUR_S, Z_90
from engine.core.series import median, present_level, rows_in
from engine.core.text import quoted
from engine.effects.effect import Basis, Effect, Unknown
from engine.plant.guards import ppm_of
from engine.plant.tag import Tag
from engine.plant.timeline import positions_of
from engine.scr.assessment import SCR_LOWEST_CELSIUS
from engine.scr.dose import PRESENT_S, WINDOW_S, are_apart, dose_of, reactor_of
from engine.scr.ducts import Readings, read_ducts

_RAW_ROWS_READ = 20_000  # Days of minute data. More would only slow the advice.
_RAMP = "The load or the inlet NOx is on the move, and analysers are late. Ask again once it is steady."


@dataclass(frozen=True, eq=False)
class Part:
    """Ducts that are dosed as one. Their NOx settles at `now`, has lately `read` so, and errs by `error`.

    The target reads `gap` above the NOx of their `doses`. With an `obstacle`, no move is advised.
    """

    doses: Doses
    now: float
    read: float
    error: float
    gap: float = 0.0
    obstacle: str = ""


def watched(loop: Loop) -> Readings:
    case, replay = loop.case, loop.case.settings.replay
    stop = int(np.searchsorted(positions_of(case.dataset), replay.end if replay else np.inf, "right"))
    dataset = case.dataset.between(max(stop - _RAW_ROWS_READ, 0), stop)
    return loop.viewed(read_ducts(dataset, case.recipe, case.permit), dataset)


def lately(readings: Readings, values: FloatArray, seconds: float = WINDOW_S) -> float:
    return median(values[-rows_in(seconds, readings.clock.step_s) :])


def parts_by_effect(loop: Loop, present: Present) -> list[Part] | str:
    """Or why there is no dose."""
    if (surface := present.surface) is None or present.obstacle:
        return present.obstacle
    return loop.doubt(surface) or [
        Part(loop.by_effect(surface), present.nox, present.nox, surface.evidence.noise)
    ]


def parts_by_balance(loop: Loop, readings: Readings) -> list[Part] | str:
    """The ducts as one, or each alone where their own outlets differ. Or why there is no dose."""
    assert loop.record
    exported = {duct.reagent.tag for duct in readings.ducts if duct.reagent}
    if lacking := [tag.title for tag in loop.shared_out(1.0) if tag not in exported]:
        return f"The last rows have no usable reading of {quoted(lacking)}."
    groups = [slice(None)]
    if are_apart(readings, loop.record):
        groups = [slice(place, place + 1) for place in range(len(readings.ducts))]
    parts = [_part(loop, readings, ducts) for ducts in groups]
    reasons = [part for part in parts if isinstance(part, str)]
    return reasons[0] if reasons else [part for part in parts if isinstance(part, Part)]


def _part(loop: Loop, readings: Readings, ducts: slice) -> Part | str:
    assert loop.record
    own, is_whole = replace(readings, ducts=readings.ducts[ducts]), ducts == slice(None)
    reactor, balance = reactor_of(own, at_outlets=loop.at_outlets or not is_whole), loop.balance(ducts)
    if balance is None or (dose := dose_of(balance, reactor)) is None:
        return _unread(own)
    flows, (window, rows) = dict[Tag, float](), (rows_in(s, reactor.step_s) for s in (WINDOW_S, PRESENT_S))
    total = 0.0
    for reagent in filter(None, (duct.reagent for duct in own.ducts)):
        level = present_level(reagent.values[-window:], rows)
        flows[reagent.tag], total = flows.get(reagent.tag, 0.0) + level / reagent.size, total + level
    dose = dose.at_flow(total)
    # Each analyser goes as the worst does. One that the export lacks, or that stands still, is not known.
    analysers, hour = [duct.slip for duct in own.ducts if duct.slip], max(rows_in(HOUR_S, reactor.step_s), 3)
    rise = float(dose.now.slip[0]) / (max((lately(own, each.values) for each in analysers), default=0) or 1)
    read = {each.tag: lately(own, each.values) for each in analysers if np.ptp(each.values[-hour:]) != 0}
    tags = [duct.slip.tag for duct in loop.record.ducts[ducts] if duct.slip]
    slips = {tag: read.get(tag, np.nan) * rise / ppm_of(tag) for tag in tags}
    lowest = loop.case.unit.plant.scr.lowest_celsius or SCR_LOWEST_CELSIUS
    ever = any(d.temperature and median(d.temperature.values) > 0 for d in loop.record.ducts[ducts])
    heat = np.fmin.reduce([np.nan, *(lately(own, d.temperature.values) for d in own.ducts if d.temperature)])
    no_more = Stop.COLD if heat < lowest else Stop.UNMEASURED if ever and np.isnan(heat) else None
    target, outlets = (reactor_of(readings, at_outlets=at).outlet for at in (loop.at_outlets, True))
    gap = 0.0 if is_whole else lately(readings, target - outlets)
    levels = loop.scale * np.array([dose.now.outlet[0], lately(own, reactor.outlet), dose.error, gap])
    part = Part(loop.by_balance(dose, flows, slips, no_more=no_more), *levels.tolist())
    return part if dose.is_steady else replace(part, obstacle=_RAMP)


def balance_effects(loop: Loop, parts: list[Part] | str) -> dict[str, Effect | Unknown]:
    """Of each flow. The loop hides about half of it from a measurement."""
    if isinstance(parts, str):
        return {tag.name: Unknown(tag, parts) for tag in loop.case.unit.dosed}
    side, effects = loop.case.unit.target.side if loop.at_outlets else "", dict[str, Effect | Unknown]()
    for doses in (part.doses for part in parts):
        is_own = side and any(tag.side == side for tag in doses.tags)
        shared = doses.slope * len(doses.tags) if is_own else doses.slope / len(parts)
        for tag, slope in zip(doses.tags, (shared * doses.sizes).tolist(), strict=True):
            low, high = (slope * (1 + sign * Z_90 * DOSE_ERROR) for sign in (1, -1))
            effects[tag.name] = Effect(tag, Basis.BALANCE, slope, low, high, 0)
            if side and tag.side not in ("", side):
                effects[tag.name] = Unknown(tag, "It doses the other duct.")
    return effects


def _unread(readings: Readings) -> str:
    needed = (readings.load, *(each for d in readings.ducts for each in (d.inlet, d.reagent, d.outlet)))
    if lacking := [each.tag.title for each in needed if each and np.isnan(lately(readings, each.values))]:
        return f"The last rows have no usable reading of {quoted(dict.fromkeys(lacking))}."
    return "The last rows show no reagent that removes NOx, so the balance cannot give a dose."
