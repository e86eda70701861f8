"""Each duct's valid readings while the unit runs, with all NOx in one unit and on one basis."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, run_bounds
from engine.core.constants import HOUR_S
from engine.core.errors import InputError
from engine.core.series import ASSUMED_STEP_S, median
from engine.data.cleaning.faults import valid_bounds
from engine.data.permit import Permit
from engine.data.recipe import Recipe
from engine.data.treatment import shows_catalyst
from engine.emissions.conversion import Gas, Meter
from engine.emissions.stack import Stack
from engine.importing.dataset import Dataset
from engine.plant.clock import Clock
from engine.plant.description import Duct, Slot, of_side
from engine.plant.measures import is_emitted_mass, kelvin_conversion, ppm_per_unit, standard_unit, tag_basis
from engine.plant.operation import Operating
from engine.plant.tag import Place, Quantity, Tag
from engine.plant.timeline import clock_step_s
from engine.scr.balance import is_dosing, reagent_size, removal

_CATALYTIC_REMOVAL = 0.6  # An SNCR removes less.
_DEAD_S = 3 * HOUR_S  # Some reagent always slips, so an analyser that reads none for so long has failed.


@dataclass(frozen=True, eq=False)
class Measured:
    """A tag on the clock's slots. It is NaN where its reading is not valid, or the unit is not running.

    One that is `shared` serves several ducts alike, as the stack does for ducts with no outlet analyser.
    A reagent's values are its tag's readings times `size`.
    """

    tag: Tag
    values: FloatArray
    shared: bool = False
    size: float = 1.0


@dataclass(frozen=True, eq=False)
class DuctReadings:
    """None is not measured. NOx is in `Readings.nox_unit`, `slip` in ppm and `temperature` in °C.

    `reagent` is in the unit of the first duct's. `gas` is the kg/h of NOx, as NO₂, for one unit of its
    concentration. A reagent or a gas flow that is `shared` is this duct's equal part of it.
    """

    side: str
    inlet: Measured | None
    reagent: Measured | None
    outlet: Measured | None
    slip: Measured | None
    temperature: Measured | None
    gas: Measured | None
    set_point: Measured | None


@dataclass(frozen=True, eq=False)
class Readings:
    """A unit's ducts. `running` leaves out starts and stops. `ppm` is the ppm in one `nox_unit`, if known.

    Rows with no clock and no interval are not `timed`, and count as minutes. The tags that are
    `unconverted` are on another basis than the rest, or may be. `undecided` slots are read as not measured.
    """

    clock: Clock
    timed: bool
    running: BoolArray
    load: Measured | None
    stack: Measured | None
    ducts: tuple[DuctReadings, ...]
    nox_unit: str
    ppm: float | None
    unconverted: tuple[Tag, ...]
    undecided: tuple[Slot, ...]
    has_catalyst: bool

    def percent(self, slots: BoolArray, among: BoolArray) -> float:
        """Of the time."""
        return float(100 * self.clock.seconds[slots].sum() / (self.clock.seconds[among].sum() or np.nan))


def read_ducts(dataset: Dataset, recipe: Recipe, permit: Permit) -> Readings:
    if not recipe.description.ducts:
        raise InputError(
            "No tag belongs to an SCR or SNCR. Export the reagent's flow and the NOx before and after it, "
            "or say which tags they are in the Data tab."
        )
    has_clock = dataset.time is not None and clock_step_s(dataset.time)
    timed = bool(has_clock or recipe.interval_s or dataset.interval_s)
    recipe = recipe if timed else replace(recipe, interval_s=ASSUMED_STEP_S)
    # With the stack's NOx in view, the record is the one that the emissions' account has judged.
    at_stack = recipe.description.stack.nox.tag
    stack = Stack(dataset, recipe, permit, at_stack.name if at_stack else None)
    return ducts_of(stack, timed=timed)


def ducts_of(stack: Stack, *, timed: bool = True) -> Readings:
    return _Reader(stack).readings(timed)


class _Reader:
    def __init__(self, stack: Stack) -> None:
        self.stack, self.described = stack, stack.described
        states = stack.record.operation.states
        self.running = stack.clock.placed(np.isin(states, (Operating.RUNNING, Operating.UNKNOWN)), False)
        kept = (tag for tag in self.described.tags if stack.holds(tag.name) and not is_emitted_mass(tag))
        self.described = replace(self.described, tags=tuple(kept))
        self.ducts = self.described.ducts
        at_stack = self.described.stack.nox.tag
        self.at_stack = at_stack if at_stack and at_stack.place is not Place.SCR_OUTLET else None
        others = (slot.tag for duct in self.ducts for slot in (duct.outlet, duct.inlet))
        self.reference = next(filter(None, (self.at_stack, *others)), Tag(""))
        self.unconverted: dict[str, Tag] = {}

    def readings(self, timed: bool) -> Readings:
        stack, unit = self.stack, standard_unit(self.reference.unit) or self.reference.unit
        load = None if stack.load is None else self._measured(stack.load_tag, stack.load)
        at_stack = self._nox(self.at_stack)
        ducts = tuple(self._duct(duct, at_stack) for duct in self.ducts)
        slots = (self.described.stack.nox, *(slot for duct in self.ducts for slot in duct.slots))
        undecided = (
            slot for slot in slots[all(duct.outlet.tag for duct in self.ducts) :] if slot.is_undecided
        )
        shown = shows_catalyst(stack.dataset, stack.recipe)
        catalyst = any(map(_removes_most, ducts)) if shown is None else shown
        rest = ppm_per_unit(unit), tuple(self.unconverted.values()), tuple(undecided), catalyst
        return Readings(stack.clock, timed, self.running, load, at_stack, ducts, unit, *rest)

    def _duct(self, duct: Duct, at_stack: Measured | None) -> DuctReadings:
        count = len(self.ducts)

        def own(found: Measured | None, *, parted: bool = False) -> Measured | None:
            if found is None or count == 1 or found.tag.side == duct.side:
                return found
            return replace(found, values=found.values / count if parted else found.values, shared=True)

        reagent = self._reagent(duct.reagent.tag)
        return DuctReadings(
            duct.side,
            own(self._nox(duct.inlet.tag)),
            own(reagent, parted=True),
            own(self._nox(duct.outlet.tag) or at_stack),
            own(self._slip(duct.slip.tag, reagent)),
            own(self._temperature(duct.temperature.tag)),
            own(self._gas(duct.side), parted=True),
            own(self._nox(duct.set_point)),
        )

    def _measured(self, tag: Tag | None, values: FloatArray, factor: FloatArray | float = 1.0) -> Measured:
        assert tag is not None
        low, high = valid_bounds(tag)
        return Measured(
            tag, np.where(self.running & (values >= low) & (values <= high), values * factor, np.nan)
        )

    def _analysed(self, tag: Tag) -> FloatArray:
        stack = self.stack
        return stack.readings(tag.name).recorded.values if tag.is_reading else stack.plausible(tag.name)

    def _nox(self, tag: Tag | None) -> Measured | None:
        """On the reference's basis. Air leaks in on the way to the stack, so only a duct's own O2 serves."""
        if tag is None:
            return None
        own, wanted = tag_basis(tag), tag_basis(self.reference)
        factor: FloatArray | float = 1.0
        if own != wanted and own.unit and wanted.unit:
            gas = Gas(tag, self.stack.permit, lambda quantity: self._meter(quantity, tag))
            try:
                factor = gas.factor(wanted)
                if wanted.oxygen is None and self.reference.corrected and own.oxygen is not None:
                    factor = gas.factor(replace(wanted, oxygen=own.oxygen))
            except InputError:
                self.unconverted[tag.name] = tag
                sizes = ppm_per_unit(tag.unit), ppm_per_unit(self.reference.unit)
                factor = sizes[0] / sizes[1] if sizes[0] and sizes[1] else np.nan
        return self._measured(tag, self._analysed(tag), factor)

    def _meter(self, quantity: Quantity, nox: Tag) -> Meter | None:
        if quantity is not Quantity.OXYGEN or nox.place is Place.STACK:
            return self.stack.gas(nox.name).meter(quantity)
        places = (nox.place, Place.SCR_OUTLET, Place.SCR_INLET)
        near = (_only(self.described.readings(quantity, place=place), nox.side) for place in places if place)
        tag = next(filter(None, near), None)
        return Meter(tag, self.stack.believed(tag, quantity)) if tag else None

    def _reagent(self, tag: Tag | None) -> Measured | None:
        """A closed valve rightly stands still at nothing."""
        if tag is None:
            return None
        first = next(duct.reagent.tag for duct in self.ducts if duct.reagent.tag)
        if np.isnan(size := reagent_size(tag, first)):
            self.unconverted[tag.name] = tag
        flow = self.stack.rate(tag.name, self.stack.plausible(tag.name)).clip(0)
        return replace(self._measured(tag, flow, size), size=size)

    def _slip(self, tag: Tag | None, reagent: Measured | None) -> Measured | None:
        """Slip without a unit is in ppm, as nearly every analyser gives it."""
        if tag is None or not (ppm := ppm_per_unit(tag.unit or "ppm", Quantity.SLIP)):
            return None
        values, clock = self._analysed(tag), self.stack.clock
        nothing = (values <= 0) & (is_dosing(reagent.values) if reagent else True)
        first, stop = run_bounds(np.diff(nothing, prepend=~nothing[0]))
        is_dead = nothing & (clock.elapsed[stop - 1] - clock.elapsed[first] >= _DEAD_S)
        return self._measured(tag, np.where(is_dead, np.nan, values), ppm)

    def _temperature(self, tag: Tag | None) -> Measured | None:
        if tag is None or not (kelvin := kelvin_conversion(tag.unit)):
            return None
        found = self._measured(tag, self.stack.plausible(tag.name), kelvin[0])
        return replace(found, values=found.values + kelvin[1] - 273.15)

    def _gas(self, side: str) -> Measured | None:
        """The duct's own flow of gas, or else the stack's. None where its unit or basis is in doubt."""
        flows = [tag for tag in self.described.readings(Quantity.FLUE_GAS_FLOW) if side and tag.side == side]
        flow = _only(flows, side) or self.stack.flow_tag
        if flow is None or not self.reference.name:
            return None
        gas = self.stack.gas(self.reference.name)
        meter = Meter(flow, self.stack.believed(flow, Quantity.FLUE_GAS_FLOW))
        with suppress(InputError):
            own = replace(
                gas, meter=lambda each: meter if each is Quantity.FLUE_GAS_FLOW else gas.meter(each)
            )
            return Measured(flow, np.where(self.running, own.kg_per_hour(), np.nan))
        return None


def _removes_most(duct: DuctReadings) -> bool:
    if not (duct.inlet and duct.outlet):
        return False
    dosed = duct.reagent.values != 0 if duct.reagent else slice(None)
    return median(removal(duct.inlet.values, duct.outlet.values)[dosed]) >= _CATALYTIC_REMOVAL


def _only(tags: Sequence[Tag], side: str) -> Tag | None:
    found = of_side(tags, side)
    return found[0] if len(found) == 1 else None
