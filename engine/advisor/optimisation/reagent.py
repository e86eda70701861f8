"""The doses that are open to the reagent's loop, and the least of them that holds NOx at its aim.

An SCR's follow from the balance of ammonia and NOx, and an SNCR's from its measured effect.
"""

from dataclasses import dataclass, field, replace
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
from engine.emissions.stack import Stack
from engine.importing.dataset import Dataset
from engine.plant.guards import SCR_SLIP_PPM, ppm_of
from engine.plant.measures import is_emitted_mass
from engine.plant.tag import Quantity, Tag
from engine.scr.balance import reagent_size, removal
from engine.scr.dose import Balance, Dose, balance_of, has_balance, reactor_of, slip_ratio
from engine.scr.ducts import Measured, Readings, read_ducts
from engine.scr.set_point import Bound, Lack, NoSetPoint, SetPoint, advise_set_point, is_treated_nox, scale_of

DOSE_ERROR = 0.2
"""Of a move's effect, for the ammonia that slips and for the meters."""
SLIP_ROOM = 0.75
"""Of the limit. The rest is for the inlet's changes that its analyser has yet to show."""

_SHARES = np.arange(-1000, 201) / 1000  # Of the dose. A fifth more is as far as one move may go.
_HERE = int(np.argmax(_SHARES == 0))
_STOPS = 500  # Up to a flow. A hundredth of an SCR's reagent moves the stack by several percent.
# Quantiles of the hours. Beyond its usual removal, only an analyser could show that an SCR slips little.
_USUAL_REMOVAL, _ASKED_REMOVAL = 0.95, 0.99


class Stop(Enum):
    """What keeps a dose from its aim. Each ends a sentence that says so."""

    SLIP = "more reagent would take slip too near its limit"
    UNREAD = "more reagent is not advised while slip is not being read"
    UNTRIED = "without a slip analyser, the dose is kept within what the unit has run at"
    COLD = "the gas is too cold for more reagent"
    UNMEASURED = "more reagent is not advised while the temperature of the gas is not being read"
    TYPED = "the reagent's own limits allow no more"
    SIZE = "the dose is raised only so far in one move"
    RANGE = "the data shows no dose that would reach it"


@dataclass(frozen=True, eq=False)
class Doses:
    """Rising `flows` of the `tags`, (doses, tags), with the NOx and the slips that each leaves.

    The present flows are among them. `barred` are the doses that something rules out, and `slipping` those
    that leave slip too near its limit.
    """

    tags: tuple[Tag, ...]
    flows: FloatArray
    nox: FloatArray
    slips: dict[str, FloatArray]
    barred: dict[Stop, BoolArray]
    slipping: BoolArray = field(default_factory=lambda: np.zeros(len(_SHARES), bool))

    here = _HERE

    @property
    def sizes(self) -> FloatArray:
        """Of each tag's unit, in that of the first."""
        return np.nan_to_num([reagent_size(tag, self.tags[0]) for tag in self.tags], nan=1)

    @property
    def totals(self) -> FloatArray:
        return self.flows @ self.sizes

    @property
    def more(self) -> BoolArray:
        return _SHARES > 0

    @property
    def slope(self) -> float:
        """Of NOx, for one unit more of the first flow."""
        near = [_HERE - 1, _HERE + 1]
        return float(np.diff(self.nox[near])[0] / np.diff(self.totals[near])[0])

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

    def eased(self, place: int, highest: float) -> int:
        """This place, or that of a lesser dose which gives slip room and keeps NOx under `highest`."""
        clear = np.flatnonzero(~self.slipping[: place + 1]).max(initial=0)
        allowed = self.least(highest)[0] if self.nox[_HERE] <= highest else _HERE
        return min(place, max(int(clear), allowed))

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
    def ducts(self) -> Readings | None:
        """The record, as the SCR's assessment reads it."""
        case = self.case
        if case.unit.points or not case.recipe.description.ducts:
            return None
        return read_ducts(case.history, case.recipe, case.permit)

    @cached_property
    def record(self) -> Readings | None:
        return self.ducts and self.viewed(self.ducts, self.case.history)

    def viewed(self, readings: Readings, dataset: Dataset) -> Readings:
        """Without a slip analyser that is dead or set aside, and with the target as the stack if it is held.

        A stack often has two NOx tags, whose ratio changes with the O2.
        """
        case, target, names = self.case, self.case.unit.target, {tag.name for tag in self.slip_limits}
        ducts = (d if d.slip and d.slip.tag.name in names else replace(d, slip=None) for d in readings.ducts)
        is_held = case.settings.hold or any(limit.tag == target.name for limit in case.permit.limits)
        if is_held and self.scale > 0 and not self._target_in(readings):
            stack = Stack(dataset, case.recipe, case.permit, target.name)
            if stack.holds(target.name) and len(stack.clock) == len(readings.clock):
                values = np.where(readings.running, stack.readings(target.name).recorded.values, np.nan)
                readings = replace(readings, stack=Measured(target, values / self.scale))
        return replace(readings, ducts=tuple(ducts))

    def _target_in(self, readings: Readings) -> Measured | None:
        analysers = filter(None, (readings.stack, *(duct.outlet for duct in readings.ducts)))
        return next((each for each in analysers if each.tag.name == self.case.unit.target.name), None)

    @cached_property
    def is_scr(self) -> bool:
        return bool(self.record and self.scale > 0 and has_balance(self.record))

    @cached_property
    def at_outlets(self) -> bool:
        """Whether the target is a duct's outlet, and not the stack."""
        return bool(self.record and self._target_in(self.record) not in (None, self.record.stack))

    @cached_property
    def scale(self) -> float:
        """The target's units in one of the ducts' NOx. NaN unless it is a concentration of treated NOx."""
        case, record, target = self.case, self.ducts, self.case.unit.target
        if not record or not is_treated_nox(case.recipe, target.name) or is_emitted_mass(target):
            return np.nan
        own, column = self._target_in(record), case.history.find(target.name)
        nox = own.values if own else reactor_of(record).outlet
        return scale_of(record, column.values, nox) if column else 1.0

    @cached_property
    def set_point(self) -> SetPoint | NoSetPoint:
        """A high limit that was typed for the target counts as one on its hourly mean."""
        case, target = self.case, self.case.unit.target.name
        typed = case.settings.limit(target).high
        limits = (*case.permit.limits, *([EmissionLimit(target, typed)] if typed and typed > 0 else []))
        if not (self.ducts and self.record and limits):
            return NoSetPoint(Lack.PERMIT)
        plant = replace(case.unit.plant, permit=replace(case.permit, limits=limits), reporting=case.prices)
        ppm = (limit * ppm_of(tag) for tag, limit in self.slip_limits.items())
        return advise_set_point(
            plant, replace(self.record, stack=self.ducts.stack), min(ppm, default=SCR_SLIP_PPM)
        )

    @cached_property
    def permitted(self) -> float | None:
        """Where the target stands at the advised set-point."""
        found, record = self.set_point, self.record
        if not (record and isinstance(found, SetPoint) and self.scale > 0):
            return None
        gap = reactor_of(record, at_outlets=self.at_outlets).outlet - reactor_of(record).outlet
        return (found.mean + median(gap)) * self.scale

    @property
    def held(self) -> float | None:
        return self.case.settings.hold or self.permitted

    @property
    def advised(self) -> SetPoint | None:
        """Unless one is typed."""
        is_asked = self.case.settings.hold is None
        return self.set_point if is_asked and isinstance(self.set_point, SetPoint) else None

    @property
    def aim(self) -> float | None:
        """Of a dose. Where slip keeps the set-point above the permit's, it may leave room at this load."""
        if self.held and (found := self.advised) and found.bound is Bound.SLIP:
            return self.held + (found.needed - found.value) * self.scale
        return self.held

    @property
    def ceiling(self) -> float:
        """Of the target, at which the permit's limit is reached. NaN with a typed set-point."""
        return self.aim + self.scale * self.advised.room if self.aim and self.advised else np.nan

    def balance(self, ducts: slice = slice(None)) -> Balance | None:
        assert self.record
        part = replace(self.record, ducts=self.record.ducts[ducts])
        return balance_of(reactor_of(part, at_outlets=self.at_outlets or ducts != slice(None)), part.ppm)

    def shared_out(self, flow: float) -> dict[Tag, float]:
        """All the reagent, in the ducts' usual proportion."""
        usual: dict[Tag, float] = {}
        for reagent in filter(None, (duct.reagent for duct in self.record.ducts) if self.record else ()):
            usual[reagent.tag] = usual.get(reagent.tag, 0.0) + float(np.nanmean(reagent.values))
        first = next(iter(usual), Tag(""))
        return {
            tag: flow * own / sum(usual.values()) / reagent_size(tag, first) for tag, own in usual.items()
        }

    def by_balance(
        self,
        dose: Dose,
        flows: dict[Tag, float],
        slips: dict[Tag, float] | None = None,
        *,
        no_more: Stop | None = None,
    ) -> Doses:
        """All `flows` are moved by one share. Without their own `slips`, all analysers read the worst."""
        if slips is None:
            slips = {tag: float(dose.now.slip[0]) / ppm_of(tag) for tag in self.slip_limits}
        now, hours = dose.now, dose.balance.hours
        nox = dose.outlet(now.flow * (1 + _SHARES))
        rise = slip_ratio(now.outlet, now.outlet + nox - nox[_HERE])
        tried = _ASKED_REMOVAL if self.case.settings.hold else _USUAL_REMOVAL
        usual = np.quantile(removal(hours.inlet, hours.outlet), tried)
        barred = {
            Stop.UNTRIED: (_SHARES > 0) & (removal(now.inlet, nox) > usual) & (not slips),
            **({no_more: _SHARES > 0} if no_more else {}),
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
        ceilings = {tag.name: SLIP_ROOM * limit for tag, limit in self.slip_limits.items()}
        shares = np.max([0 * _SHARES, *(slip / ceilings[name] for name, slip in doses.slips.items())], axis=0)
        barred = {
            Stop.TYPED: ~(inside & (np.abs(doses.flows - now) <= steps)).all(axis=1),
            Stop.SLIP: doses.more & (shares > 1),
            Stop.UNREAD: doses.more & np.isnan(shares),
        }
        return replace(doses, barred=barred | doses.barred, slipping=shares > 1)
