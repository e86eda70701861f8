"""A unit's rows as explanations read them: valid readings while it runs, on the slots of its clock."""

from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray, latest, sampled
from engine.core.constants import DAY_S, HOUR_S
from engine.core.errors import InputError
from engine.core.series import ASSUMED_STEP_S, BLOCK_S, filtered, finite, rows_in
from engine.core.text import counted
from engine.data.cleaning.faults import valid_bounds
from engine.data.cleaning.rows import in_exclusions
from engine.data.plant import PlantData
from engine.data.probes import NEARLY_AS_OFTEN, working
from engine.emissions.stack import Stack
from engine.importing.dataset import Dataset
from engine.plant.clock import Clock, clock_of, hours_text
from engine.plant.description import Actuator
from engine.plant.measures import same_unit
from engine.plant.mills import running_floors
from engine.plant.operation import Operating
from engine.plant.states import State
from engine.plant.tag import Quantity, Role, Tag
from engine.plant.timeline import clock_step_s

UNTIMED = "The rows have no clock, so no hours are given, and lags are a guess. Give the row interval."

_TOP = 0.99  # The quantile that counts as a full load or flow.
_MILL_CHANGE_S = 720.0  # A mill is swept with air for about this long before it starts and after it stops.
_RAMP = 0.03  # Of full load in ten minutes. The load wanders by less.
_WEEK_S = 7 * DAY_S
_FEWEST_ROWS = 10_000  # On either side of a period. Slow rows need months to show what the controls do.
_KEPT = 4  # Views of one data set: the whole, and the weeks around the last few periods.

_kept: WeakKeyDictionary[Dataset, dict[tuple[int, int], tuple[object, "UnitRows"]]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Control:
    """An actuator's one signal. `values` are the mean of the `read` tags, and `tags` are all that it has."""

    title: str
    read: tuple[Tag, ...]
    tags: tuple[Tag, ...]
    values: FloatArray

    @property
    def tag(self) -> Tag:
        return self.read[0]


class UnitRows:
    """Every array is on the `clock`'s slots, and unknown where the unit is not `running`. Do not change one.

    `running` leaves out starts and stops. Without a `load_tag`, all rows count as being at one load. Rows
    that are not `timed` are compared as if they were minutes, so no time of their `clock` may be shown.
    """

    def __init__(self, plant: PlantData, dataset: Dataset) -> None:
        recipe = replace(plant.recipe, interval_s=_interval_s(plant))
        at_stack = recipe.description.stack.nox.tag
        self.stack = stack = Stack(dataset, recipe, plant.permit, at_stack.name if at_stack else None)
        # The whole shares the permit's judged readings. A copy is kept, or the cache would never let it go.
        stack.dataset = replace(dataset)
        self.clock, self._values = stack.clock, dict[str, FloatArray]()
        has_clock = dataset.time is not None and clock_step_s(dataset.time)
        self.timed = bool(has_clock or plant.recipe.interval_s or dataset.interval_s)
        held = tuple(tag for tag in stack.described.tags if stack.holds(tag.name))
        self.described = replace(stack.described, tags=held)
        states = stack.record.operation.states
        self.running: BoolArray = self.clock.placed(
            np.isin(states, (Operating.RUNNING, Operating.UNKNOWN)), False
        )
        self._unusual = (*recipe.exclusions, *(each.span for each in plant.standing_faults))
        loads = (stack.load_tag, *self.described.load.candidates, *self.described.fuels)
        self.load_tag = next(filter(None, loads), None)
        load = stack.plausible(self.load_tag.name, substituted=True) if self.load_tag else 1.0
        load = stack.load if stack.load is not None else load
        self.load: FloatArray = np.where(self.running, load, np.nan)
        self.full_load = _top(self.load) or 1.0

    def values(self, name: str) -> FloatArray:
        """A tag's readings that count."""
        if name not in self._values:
            stack, tag = self.stack, self.stack.recipe.tag(name)
            if tag.quantity.is_emission and tag.is_reading:
                values = stack.readings(name).recorded.values
            elif tag.quantity.is_analysed:
                states = stack.record.readings(name)
                faulty = self.clock.placed(states.are(State.FROZEN, State.CALIBRATION), False)
                values = np.where(faulty, np.nan, stack.plausible(name))
            else:  # A valve or a feeder rightly stands still.
                values = stack.plausible(name)
            values, (low, high) = stack.rate(name, values), valid_bounds(tag)
            self._values[name] = np.where(self.running & (values >= low) & (values <= high), values, np.nan)
        return self._values[name]

    def hours(self, slots: BoolArray | IntArray) -> float:
        return float(self.clock.seconds[slots].sum()) / HOUR_S if self.timed else np.nan

    def duration(self, slots: BoolArray) -> str:
        return hours_text(self.hours(slots) * HOUR_S) if self.timed else counted(int(slots.sum()), "row")

    @cached_property
    def in_use(self) -> BoolArray:
        """Running at a known load, outside the periods that the user or the monitor has set aside."""
        return np.isfinite(self.load) & ~in_exclusions(self.clock.positions, self._unusual)

    @cached_property
    def controls(self) -> tuple[Control, ...]:
        """What is set at the furnace: each actuator, and each other tag that has the role of a control."""
        others = (Quantity.REAGENT_FLOW, Quantity.MILL, Quantity.LOAD)
        loose = (t for t in self.described.tags if t.role is Role.CONTROL and not t.actuator)
        actuators = (*self.described.actuators, *(Actuator(tag.title, (tag,)) for tag in loose))
        return tuple(self._control(each) for each in actuators if each.signal.quantity not in others)

    def _control(self, actuator: Actuator) -> Control:
        def sound(tag: Tag) -> FloatArray:
            return np.where(working(tag, values := self.values(tag.name)), values, np.nan)

        first = next(iter(actuator.probes), actuator.signal)
        probes = [
            t for t in actuator.probes if t.quantity is first.quantity and same_unit(t.unit, first.unit)
        ]
        signals = {tag: sound(tag) for tag in probes or [first]}
        counts = {tag: len(finite(values)) for tag, values in signals.items()}
        read = tuple(tag for tag in signals if counts[tag] >= NEARLY_AS_OFTEN * max(counts.values()))
        title = actuator.name if actuator.tags[1:] else first.title
        return Control(title, read, actuator.tags, np.mean([signals[tag] for tag in read], axis=0))

    @cached_property
    def mills(self) -> tuple[Tag, ...]:
        """One tag for each mill, in the file's order: its flow of coal, or else such as its current."""
        tags = [t for t in self.described.readings(Quantity.MILL) if t.name not in self.described.derived]
        kinds = [tuple(other for other in tags if same_unit(other.unit, tag.unit)) for tag in tags]
        found = max(kinds, key=lambda kind: (len(kind), "/" in kind[0].unit), default=())
        return found if found[1:] else ()

    @cached_property
    def shares(self) -> FloatArray:
        """(slots, mills): each one's share of the coal, which is 0 while it is out of service."""
        flows = [self.values(tag.name) for tag in self.mills]
        floors = running_floors(self.mills, [_top(each) for each in flows])
        fed = np.reshape(flows, (-1, len(self.clock)))
        fed = np.where(fed <= floors[:, None], 0, fed)
        total = fed.sum(axis=0)
        return np.asarray((fed / np.where(total > 0, total, np.nan)).T)

    @cached_property
    def pattern(self) -> IntArray:
        """The mills in service, as the sum of 2 ** each one's place. It is 0 where they are not known."""
        return np.asarray((self.shares > 0) @ 2 ** np.arange(len(self.mills)), dtype=np.int64)

    @cached_property
    def mill_change(self) -> BoolArray:
        """The slots around each start or stop of a mill."""
        known = self.pattern[latest(self.pattern > 0)]
        switched = np.append(False, (known[1:] != known[:-1]) & (self.pattern[:-1] > 0))
        reach = round(_MILL_CHANGE_S / self.clock.step_s)
        return filtered(switched.astype(float), np.ones(2 * reach + 1), reach) > 0

    @cached_property
    def ramp(self) -> FloatArray:
        """The load's change around each slot. From 1 up the unit ramps up, and from -1 down it ramps down."""
        half = rows_in(BLOCK_S / 2, self.clock.step_s)
        padded = np.pad(self.load, half, mode="edge")
        # A load that wanders goes further in slower rows, by the root of their time.
        least = _RAMP * self.full_load * np.sqrt(2 * half * self.clock.step_s / BLOCK_S)
        return np.asarray((padded[2 * half :] - padded[: -2 * half]) / least)


def _top(values: FloatArray) -> float:
    return float(np.quantile(known, _TOP)) if len(known := sampled(finite(values))) else 0.0


def _interval_s(plant: PlantData) -> float:
    """Rows with no clock and no interval count as minutes."""
    return plant.recipe.interval_s or plant.dataset.interval_s or ASSUMED_STEP_S


def clock_for(plant: PlantData) -> Clock:
    if plant.recipe.points:
        raise InputError("A table of test points has no periods to compare. Import the historian's export.")
    return clock_of(plant.dataset, _interval_s(plant))


def unit_rows(plant: PlantData, span: tuple[float, float] | None = None) -> UnitRows:
    """All of the record, or at least a `span` of its positions. A few weeks are judged far sooner."""
    clock, dataset = clock_for(plant), plant.dataset
    rows = 0, len(dataset)
    if span and clock.dated:
        # In whole weeks, so that neighbouring periods share one view.
        weeks = np.array([np.floor(span[0] / _WEEK_S), np.ceil(span[1] / _WEEK_S)])
        first, last = clock.rows.take(clock.positions.searchsorted(weeks * _WEEK_S), mode="clip").tolist()
        spare = max(_FEWEST_ROWS - (last - first) // 2, 0)
        rows = max(first - spare, 0), min(last + spare + 1, len(dataset))
    kept, grounds = _kept.setdefault(dataset, {}), (plant.recipe, plant.permit, plant.faults, plant.overruled)
    if rows not in kept or kept[rows][0] != grounds:
        kept[rows] = grounds, UnitRows(plant, dataset.between(*rows))
    found = kept[rows] = kept.pop(rows)
    for oldest in list(kept)[:-_KEPT]:
        del kept[oldest]
    return found[1]
