"""The doses that are open to the reagent's loop, and the least of them that holds NOx at its aim.

An SCR's follow from the balance of ammonia and NOx, and an SNCR's from its measured effect.
"""

from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property

import numpy as np

from engine.advisor.case import Case
from engine.advisor.optimisation.surface import Surface
from engine.advisor.output_limits import limits_of
from engine.core.arrays import BoolArray, FloatArray
from engine.core.series import median, round_size
from engine.data.permit import EmissionLimit
from engine.effects.unit import FAR_OUTSIDE
from engine.plant.measures import ppm_per_unit
from engine.plant.tag import Quantity, Tag
from engine.scr.balance import removal
from engine.scr.dose import Balance, Dose, balance_of, has_catalyst, reactor_of, slip_ratio
from engine.scr.ducts import Measured, Readings, read_ducts
from engine.scr.set_point import Lack, NoSetPoint, SetPoint, advise_set_point

DOSE_ERROR = 0.2
"""Of a move's effect, for the ammonia that slips and for the meters."""

_SHARES = np.arange(-1000, 201) / 1000  # Of the dose. A fifth more is as far as one move may go.
_HERE = int(np.argmax(_SHARES == 0))
_STOPS = 500  # Up to a flow. A hundredth of an SCR's reagent moves the stack by several percent.
_SLIP_ROOM = 0.75  # Of the limit. The rest is for the inlet's changes that its analyser has yet to show.
_USUAL_REMOVAL = 0.95  # A quantile of the hours. Beyond it, only an analyser could show that little slips.


class Stop(Enum):
    """What keeps a dose from its aim. Each ends a sentence that says so."""

    SLIP = "more reagent would take slip too near its limit"
    UNREAD = "more reagent is not advised while slip is not being read"
    UNTRIED = "without a slip analyser, the dose is kept within what the unit has run at"
    COLD = "the gas is too cold for more reagent"
    TYPED = "the reagent's own limits allow no more"
    SIZE = "one move adds at most a fifth to the reagent"
    RANGE = "the data shows no dose that would reach it"


@dataclass(frozen=True, eq=False)
class Doses:
    """Rising `flows` of the `tags`, (doses, tags), with the NOx and the slips that each leaves.

    The present flows are among them. `barred` are the doses that something rules out.
    """

    tags: tuple[Tag, ...]
    flows: FloatArray
    nox: FloatArray
    slips: dict[str, FloatArray]
    barred: dict[Stop, BoolArray]

    here = _HERE

    @property
    def more(self) -> BoolArray:
        return _SHARES > 0

    @property
    def slope(self) -> float:
        """Of NOx, for one unit more of any of the flows."""
        near = [_HERE - 1, _HERE + 1]
        return float(np.diff(self.nox[near])[0] / np.diff(self.flows[near].sum(axis=1))[0])

    def least(self, aim: float) -> tuple[int, Stop | None]:
        """The place of the least dose that holds the aim, or of the nearest on the way to it."""
        holds = self.nox <= aim
        if holds[_HERE]:
            way = np.arange(_HERE, np.flatnonzero(~holds[:_HERE]).max(initial=-1), -1)
        else:
            way = np.arange(_HERE, _HERE + np.argmax(np.append(holds[_HERE:-1], True)) + 1)
        stop = None if holds[way[-1]] else Stop.SIZE
        for reason, barred in self.barred.items():
            if barred[way[1:]].any():
                way, stop = way[: np.argmax(barred[way[1:]]) + 1], reason
        return int(way[-1]), None if holds[_HERE] and stop is Stop.RANGE else stop

    def rounded(self, place: int) -> FloatArray:
        """Towards the present flows, which keeps every limit."""
        now, flows = self.flows[[_HERE, place]]
        grain = np.array([round_size(flow / _STOPS) for flow in np.maximum(now, flows)])
        stops = (np.floor if place > _HERE else np.ceil)((flows / grain).round(6))
        return np.asarray(np.median([now, (stops * grain).round(10), flows], axis=0))


class Loop:
    """The reagent's loop as the record and the user's limits describe it."""

    def __init__(self, case: Case) -> None:
        self.case, unit = case, case.unit
        guards = (each for each in unit.measured[1:] if each.target_tag.quantity is Quantity.SLIP)
        self.slip_limits = {each.target_tag: limits_of(each, case.capped)[1] for each in guards}

    @cached_property
    def record(self) -> Readings | None:
        case = self.case
        if case.unit.points or not case.recipe.description.ducts:
            return None
        return self.guarded(read_ducts(case.history, case.recipe, case.permit))

    def guarded(self, readings: Readings) -> Readings:
        """Without a slip analyser that is dead, or that the user has set aside."""
        names = {tag.name for tag in self.slip_limits}
        ducts = (d if d.slip and d.slip.tag.name in names else replace(d, slip=None) for d in readings.ducts)
        return replace(readings, ducts=tuple(ducts))

    def target_in(self, readings: Readings) -> Measured | None:
        analysers = (readings.stack, *(duct.outlet for duct in readings.ducts))
        return next(
            (each for each in analysers if each and each.tag.name == self.case.unit.target.name), None
        )

    @cached_property
    def is_scr(self) -> bool:
        return bool(self.record and self.target_in(self.record) and has_catalyst(self.record))

    @cached_property
    def at_outlets(self) -> bool:
        """Whether the target is a duct's outlet, and not the stack."""
        return bool(self.record and self.target_in(self.record) is not self.record.stack)

    @cached_property
    def scale(self) -> float:
        """The target's units in one of the unit that all the ducts' NOx is read in."""
        record = self.record
        target, own = record and self.target_in(record), self.case.history.find(self.case.unit.target.name)
        if not (record and target and own):
            return 1.0
        return median(record.clock.placed(own.values) / np.where(target.values > 0, target.values, np.nan))

    @cached_property
    def set_point(self) -> SetPoint | NoSetPoint:
        """A high limit that was typed for the target counts as one on its hourly mean."""
        case, target = self.case, self.case.unit.target.name
        typed = case.settings.limit(target).high
        limits = (*case.permit.limits, *([EmissionLimit(target, typed)] if typed and typed > 0 else []))
        if not (self.record and limits):
            return NoSetPoint(Lack.PERMIT)
        plant = replace(case.unit.plant, permit=replace(case.permit, limits=limits), reporting=case.prices)
        ppm = (limit * ppm_of(tag) for tag, limit in self.slip_limits.items())
        return advise_set_point(plant, self.record, min(ppm, default=None))

    @cached_property
    def aim(self) -> float | None:
        """For the target: the typed set-point, or else the permit's."""
        found, record = self.set_point, self.record
        if self.case.settings.hold is not None or not (record and isinstance(found, SetPoint)):
            return self.case.settings.hold
        gap = reactor_of(record, at_outlets=self.at_outlets).outlet - reactor_of(record).outlet
        return (found.needed + found.offset + median(gap)) * self.scale

    def balance(self, ducts: slice = slice(None)) -> Balance | None:
        assert self.record
        part = replace(self.record, ducts=self.record.ducts[ducts])
        return balance_of(reactor_of(part, at_outlets=self.at_outlets or ducts != slice(None)), part.ppm)

    def shared_out(self, flow: float) -> dict[Tag, float]:
        """All the reagent, in the ducts' usual proportion."""
        usual: dict[Tag, float] = {}
        for reagent in filter(None, (duct.reagent for duct in self.record.ducts) if self.record else ()):
            usual[reagent.tag] = usual.get(reagent.tag, 0.0) + float(np.nanmean(reagent.values))
        return {tag: flow * own / sum(usual.values()) for tag, own in usual.items()}

    def by_balance(
        self,
        dose: Dose,
        flows: dict[Tag, float],
        slips: dict[Tag, float] | None = None,
        *,
        cold: bool = False,
    ) -> Doses:
        """All `flows` are moved by one share. Without their own `slips`, all analysers read the worst."""
        if slips is None:
            slips = {tag: float(dose.now.slip[0]) / ppm_of(tag) for tag in self.slip_limits}
        now, hours = dose.now, dose.balance.hours
        nox = dose.outlet(now.flow * (1 + _SHARES))
        rise = slip_ratio(now.outlet, now.outlet + nox - nox[_HERE])
        usual = np.quantile(removal(hours.inlet, hours.outlet), _USUAL_REMOVAL)
        barred = {
            Stop.UNTRIED: (_SHARES > 0) & (removal(now.inlet, nox) > usual) & (not slips),
            Stop.COLD: (_SHARES > 0) & cold,
        }
        expected = {tag.name: slip * rise for tag, slip in slips.items()}
        return self._kept(
            Doses(
                tuple(flows), np.outer(1 + _SHARES, list(flows.values())), nox * self.scale, expected, barred
            )
        )

    def doubt(self, surface: Surface) -> str:
        """Why the measured effect gives no dose here, or nothing."""
        unit = surface.unit
        known = (surface.evidence.controls[unit.controls.index(column)] for column in unit.reagents)
        if doubts := [each.doubt for each in known if each.doubt and each.leader is None]:
            return doubts[0]
        if surface.distance(surface.unmoved[None])[0] > FAR_OUTSIDE:
            return f"The unit is running outside the training data: {unit.strays(surface.points)[0]}."
        return (
            "" if unit.reagents else "The reagent's effect is not known. Make it a control, and train again."
        )

    def by_effect(self, surface: Surface) -> Doses:
        """Where little is fed now, a move is a share of the usual dose."""
        unit, known = surface.unit, surface.evidence.controls
        places = [unit.controls.index(column) for column in unit.reagents]
        now, usual = surface.present[places], unit.whole_rows[:, unit.reagents].mean(axis=0)
        settings = np.tile(surface.unmoved, (len(_SHARES), 1))
        settings[:, places] = (now + np.outer(_SHARES, np.maximum(now, usual))).clip(0)
        flows, (nox, *guards) = surface.inputs(settings)[:, unit.reagents], surface.outputs(settings)
        lowest, highest = np.array([(known[place].lowest, known[place].highest) for place in places]).T
        beyond = np.where(_SHARES > 0, (flows > highest).any(axis=1), (flows < lowest).any(axis=1))
        pairs = zip(unit.constraint_tags, guards, strict=True)
        slips = {tag.name: values for tag, values in pairs if tag.quantity is Quantity.SLIP}
        barred = {Stop.RANGE: beyond | (np.gradient(nox) >= 0)}
        return self._kept(Doses(tuple(unit.tags[c] for c in unit.reagents), flows, nox, slips, barred))

    def _kept(self, doses: Doses) -> Doses:
        """With the doses barred that break the slip limit, or go further past a typed one."""
        limits = [self.case.settings.limit(tag.name) for tag in doses.tags]
        (low, high), now = np.array([limit.bounds for limit in limits]).T, doses.flows[_HERE]
        steps = np.array([np.inf if limit.step is None else limit.step for limit in limits])
        inside = (doses.flows >= np.minimum(low, now)) & (doses.flows <= np.maximum(high, now))
        ceilings = {tag.name: _SLIP_ROOM * limit for tag, limit in self.slip_limits.items()}
        shares = np.max([0 * _SHARES, *(slip / ceilings[name] for name, slip in doses.slips.items())], axis=0)
        barred = {
            Stop.TYPED: ~(inside & (np.abs(doses.flows - now) <= steps)).all(axis=1),
            Stop.SLIP: doses.more & (shares > 1),
            Stop.UNREAD: doses.more & np.isnan(shares),
        }
        return replace(doses, barred=barred | doses.barred)


def ppm_of(slip: Tag) -> float:
    """The ppm in one unit of a slip analyser."""
    return ppm_per_unit(slip.unit, Quantity.SLIP) or 1.0
