"""The tags that emissions rest on, placed on one clock: pollutants, load, flue-gas flow and O2."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, latest
from engine.core.constants import HOUR_S
from engine.data.cleaning.rows import in_exclusions, load_tags
from engine.data.cleaning.thresholds import is_code
from engine.data.permit import Permit
from engine.data.recipe import Recipe, formula_of, raw_sources
from engine.emissions.analyser import Screened, State, screen
from engine.emissions.conversion import Gas, is_volume_flow
from engine.emissions.operation import Flame, Operation, operation_of, stopped
from engine.importing.dataset import Dataset
from engine.plant.clock import Clock, clock_of
from engine.plant.measures import tag_basis
from engine.plant.tag import Location, Place, Quantity, Role, Tag

_COLD_OXYGEN = 19.0  # Percent. Even a gas turbine at idle burns more of the air than this leaves.
_LEAST_OXYGEN = 0.5  # Percent. Less is a dead probe, and shows no flame.
_CODE_MARGIN = 2.0  # Times the highest other value: 999 MW is an ordinary load for a large unit.


def pollutants(recipe: Recipe, permit: Permit) -> list[Tag]:
    """The measured emissions: those with a limit first, then NOx, the stack's before the furnace's."""
    limited = [limit.tag for limit in permit.limits]
    found = [
        tag
        for tag in recipe.tags
        if tag.name in limited or tag.role is Role.TARGET or (tag.quantity.is_emission and tag.is_reading)
    ]
    places = [Location.STACK, None, Location.BEFORE_SCR]

    def rank(tag: Tag) -> tuple[object, ...]:
        place = places.index(tag.location)
        return tag.name not in limited, tag.quantity is not Quantity.NOX, place, tag.role is not Role.TARGET

    return sorted(found, key=rank)


def guessed_tags(recipe: Recipe, permit: Permit) -> dict[str, Tag | None]:
    """The guess for each of the permit's `load`, `flow` and `oxygen`."""
    measured = [tag for tag in recipe.tags if tag.is_reading]
    at_stack = [tag for tag in measured if tag.place is Place.STACK]
    candidates = {
        "load": map(recipe.tag, load_tags(recipe, frozenset())),
        "flow": (
            tag
            for tag in recipe.description.readings(Quantity.FLUE_GAS_FLOW)
            if is_volume_flow(tag_basis(tag).unit)
        ),
        "oxygen": (tag for tag in (*at_stack, *measured) if tag.quantity is Quantity.OXYGEN),
    }
    return {name: next(tags, None) for name, tags in candidates.items()}


@dataclass(frozen=True, eq=False)
class Readings:
    """One pollutant on the slots of a clock.

    `values` are those that count, and NaN elsewhere. `doubtful` has those that were set aside on a guess:
    they prove no breach, but must not be taken for a met limit.
    """

    gas: Gas
    clock: Clock
    operation: Operation
    screened: Screened

    @cached_property
    def values(self) -> FloatArray:
        return np.where(self.operation.running, self.screened.values, np.nan)

    @property
    def doubtful(self) -> FloatArray:
        guessed = self.operation.counted & (self.screened.states >= State.FROZEN)
        return np.where(guessed | self.operation.disputed, self.screened.raw, np.nan)

    def on_basis(self, unit: str) -> tuple[FloatArray, FloatArray]:
        """In a limit's unit: the values that it applies to, and those of start-up and shutdown."""
        values, excluded = self.values * self.gas.factor(self.gas.wanted(unit)), self.operation.excluded
        return np.where(excluded, np.nan, values), np.where(excluded, values, np.nan)

    def stand_in(self, predicted: FloatArray) -> FloatArray:
        """A model's values on the running slots without a reading. It takes over without a jump."""
        lacking = self.operation.running & np.isnan(self.values)
        return np.where(lacking, (predicted + self.offsets(predicted)).clip(0), np.nan)

    def offsets(self, predicted: FloatArray) -> FloatArray:
        """On each slot, how far the readings lay above a model in the last hour that had any."""
        sound = (self.screened.states == State.VALID) & ~self.operation.unmetered
        clock, known = self.clock, sound & np.isfinite(self.values) & np.isfinite(predicted)
        misses = np.append(0, np.cumsum(np.where(known, self.values - predicted, 0)))
        counts, last = np.append(0, np.cumsum(known)), latest(known)
        first = np.searchsorted(clock.elapsed, clock.elapsed[last] - HOUR_S, "right")
        return np.asarray(
            (misses[last + 1] - misses[first]) / np.maximum(counts[last + 1] - counts[first], 1)
        )


class Stack:
    """A data set as the permit reads it. The recipe gives only its tags and formulas, and cleans nothing."""

    def __init__(self, dataset: Dataset, recipe: Recipe, permit: Permit) -> None:
        self.dataset, self.recipe, self.permit = dataset, recipe, permit
        self.clock = clock_of(dataset, recipe.interval_s)
        guessed = guessed_tags(recipe, permit)
        self.load_tag, self.flow_tag, self.oxygen_tag = (
            self._chosen(getattr(permit, name), guessed[name]) for name in ("load", "flow", "oxygen")
        )
        self.load, self.flow, self.oxygen = (
            None if tag is None else self.plausible(tag.name)
            for tag in (self.load_tag, self.flow_tag, self.oxygen_tag)
        )
        self._readings: dict[str, Readings] = {}

    def holds(self, name: str) -> bool:
        return name in self.recipe.names and all(map(self.dataset.find, raw_sources(self.recipe, [name])))

    def plausible(self, name: str) -> FloatArray:
        """A tag that is no pollutant, without its error codes."""
        if formula := formula_of(self.recipe, name):
            return formula.evaluate(self.plausible)
        values = self._raw(name)
        codes = is_code(values)
        top = np.fmax.reduce(np.where(codes, np.nan, values))
        return np.where(codes & ~((values > 0) & (values < _CODE_MARGIN * top)), np.nan, values)

    def readings(self, name: str) -> Readings:
        if name not in self._readings:
            tag, own = self.recipe.tag(name), self._screened(name)
            # CO or dust may rightly be nil, so whether a flame burns is asked of NOx, where there is any.
            nox = [t.name for t in pollutants(self.recipe, self.permit) if t.quantity is Quantity.NOX]
            witness = next(filter(self.holds, nox), name) if name not in nox else name
            if witness == name:
                operation = operation_of(self.clock, self.permit, self.load, own, self._flame)
            else:
                operation = self.readings(witness).operation
            self._readings[name] = Readings(Gas(tag, self.permit, self.oxygen), self.clock, operation, own)
        return self._readings[name]

    def _chosen(self, name: str | None, guess: Tag | None) -> Tag | None:
        name = guess.name if name is None and guess else name
        return self.recipe.tag(name) if name and self.holds(name) else None

    def _raw(self, name: str) -> FloatArray:
        column = self.dataset.find(name)
        return self.clock.placed(column.values) if column else np.full(len(self.clock), np.nan)

    def _screened(self, name: str) -> Screened:
        """A derived pollutant is as good as the analyser's reading that it is worked out from."""
        tag = self.recipe.tag(name)
        if formula := formula_of(self.recipe, name):
            analysed = [source for source in formula.tags if self.recipe.tag(source).quantity.is_emission]
            sources = {source: self._screened(source) for source in analysed}
            raw = formula.evaluate(
                lambda each: sources[each].raw if each in sources else self.plausible(each)
            )
            if sources:
                states = np.max([source.states for source in sources.values()], axis=0)
                valid = raw[(states == State.VALID) & np.isfinite(raw) & self._loaded]
                floor = float(np.quantile(valid, 0.1)) if len(valid) else np.nan
                return Screened(
                    raw, np.where(np.isnan(raw), np.maximum(states, State.MISSING), states), floor
                )
        else:
            raw = self._raw(name)
        found = screen(raw, tag.quantity, self.clock, self._loaded)
        marked = in_exclusions(self.clock.positions, self.permit.calibrations) & np.isfinite(raw)
        return replace(found, states=np.where(marked, State.CALIBRATION, found.states))

    @cached_property
    def _loaded(self) -> BoolArray:
        off = stopped(self.load)
        return ~self._flame.cold if off is None else ~off

    @cached_property
    def _flame(self) -> Flame:
        fuels = [tag.name for tag in self.recipe.tags if tag.quantity is Quantity.COAL_FLOW]
        flows = [stopped(self.plausible(name)) for name in fuels if self.holds(name)]
        known = [off for off in flows if off is not None]
        oxygen = np.full(len(self.clock), np.nan) if self.oxygen is None else self.oxygen
        stops = [stopped(self.flow), np.all(known, axis=0) if known else None]
        signs = [sign for sign in stops if sign is not None]
        cold = np.any([oxygen > _COLD_OXYGEN, *signs], axis=0)
        burnt = (oxygen > _LEAST_OXYGEN) & (oxygen <= _COLD_OXYGEN)
        return Flame(np.asarray(cold), burnt | (~cold & bool(signs)))
