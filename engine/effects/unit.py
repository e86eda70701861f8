"""The generating unit as the advisor knows it: its models, and which inputs an operator can set."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.core.errors import InputError
from engine.core.fingerprint import fingerprint
from engine.core.series import BLOCK_S, finite, median, rows_in
from engine.core.text import quoted
from engine.data.plant import PlantData
from engine.data.points import WEATHER
from engine.data.recipe import Recipe, with_sources
from engine.data.signals import Signals
from engine.effects.measured import Measured, guards_in, has_readings, measured_in
from engine.effects.steady_runs import SteadyRuns, pool_of
from engine.plant.description import Actuator, Description
from engine.plant.tag import Aspect, Place, Quantity, Role, Signal, Tag
from engine.study.correction import Change, levelled
from engine.study.study import Study
from engine.study.trained import TrainedModel
from engine.study.verdict import remedy

FAR_OUTSIDE = 1.5
"""One row in a hundred lies just outside the envelope by its construction. This distance is clear of it."""

NO_HISTORY = (
    "This needs the unit's history, and the project holds a table of test points. Those give predictions, "
    "effects and advice. For the rest, make a project from a historian export."
)

_CLOSE_SHARE, _FEWEST_CLOSE = 0.02, 30  # Of full load, or so many rows where the unit is seldom there.
_RARE_SHARE = 0.01  # Of the history at either end of the load range: start-ups and odd hours.
_WEATHER_ALLOWANCE = 0.5  # Of the range in the data, on either side.


@dataclass(frozen=True, eq=False)
class Unit:
    """`models` are the chosen ones: of NOx first, and then of any guards that have one.

    `tags` are the NOx model's inputs, and `controls` the columns among them that can be set, one for each
    actuator. The models' tags are as the `plant` describes them now. `constraint_tags` are the guards, and
    `unguarded` the tags that should guard and cannot. `outdated` are the models whose data has since changed,
    and `tests` the evaluated tuning tests that still hold. The `changes` of the plant are in order of time
    for each output, and `doubts` name the tests that they have overtaken. The `tested_guards` are analysers
    that only a test has read, and guard the unit `near_tests`.
    """

    models: tuple[TrainedModel, ...]
    controls: tuple[int, ...]
    plant: PlantData
    constraint_tags: tuple[Tag, ...] = ()
    unguarded: tuple[str, ...] = ()
    outdated: tuple[str, ...] = ()
    tests: tuple[SteadyRuns, ...] = ()
    changes: tuple[Change, ...] = ()
    doubts: tuple[str, ...] = ()
    tested_guards: tuple[Tag, ...] = ()

    @property
    def nox(self) -> TrainedModel:
        return self.models[0]

    @property
    def description(self) -> Description:
        return self.plant.recipe.description

    @property
    def target(self) -> Tag:
        return self.nox.target_tag

    @property
    def tags(self) -> tuple[Tag, ...]:
        return self.nox.input_tags

    @property
    def control_tags(self) -> tuple[Tag, ...]:
        return tuple(self.tags[column] for column in self.controls)

    @cached_property
    def actuators(self) -> tuple[Actuator, ...]:
        """That of each control, which may be the control's only signal."""
        return tuple(
            self.description.actuator_of(t.name) or Actuator(t.name, (t,)) for t in self.control_tags
        )

    @property
    def actuator_titles(self) -> list[str]:
        """Each control's name, whichever of its tags is set."""
        return [each.name if len(each.tags) > 1 else each.tags[0].title for each in self.actuators]

    def place_of(self, name: str) -> int | None:
        """Of the control whose actuator has this tag among its signals."""
        return next(
            (p for p, each in enumerate(self.actuators) if any(t.name == name for t in each.tags)), None
        )

    @cached_property
    def measured(self) -> tuple[Measured, ...]:
        """The outputs: NOx, and then each guard."""
        own = {model.target: model for model in self.models}
        tags = self.target, *self.constraint_tags
        return tuple(
            self._in_runs(tag)
            if tag in self.tested_guards
            else measured_in(self.plant, self.nox, tag, own.get(tag.name))
            for tag in tags
        )

    def _in_runs(self, tag: Tag) -> Measured:
        means = pool_of(self.tests, [tag.name]).means([each.name for each in (tag, *self.tags)])
        signals = Signals(self.tags, tag, means[:, 1:], means[:, 0], np.ones(len(means), dtype=bool), BLOCK_S)
        return Measured(signals, np.zeros(len(means)), self.description)

    @cached_property
    def near_tests(self) -> "Unit":
        """With every guard that may take a limit. Those that the record lacks come last."""
        added = {tag.name: tag for tag in self.tested_guards if tag not in self.constraint_tags}
        guards, left = (*self.constraint_tags, *added.values()), [n for n in self.unguarded if n not in added]
        return replace(self, constraint_tags=guards, unguarded=tuple(left)) if added else self

    @cached_property
    def reader(self) -> TrainedModel:
        """The NOx model, whose recipe here reads the guards from a file too."""
        learnt, now = self.nox.recipe, self.plant.recipe
        names = [tag.name for tag in self.constraint_tags]
        guards = self.plant.prepared.learnt(self.target.name, names)
        added = with_sources(now, names).difference(learnt.recipe.names)
        recipe = replace(
            learnt.recipe,
            tags=(*learnt.recipe.tags, *(tag for tag in now.tags if tag.name in added)),
            derived=(*learnt.recipe.derived, *(each for each in now.derived if each.name in added)),
        )
        norms, units = guards.norms | learnt.norms, guards.units | learnt.units
        return replace(self.nox, recipe=replace(learnt, recipe=recipe, norms=norms, units=units))

    @property
    def points(self) -> bool:
        """Whether the models know a table of test points, and no history."""
        return self.nox.process is not None

    def require_history(self) -> None:
        if self.points:
            raise InputError(NO_HISTORY)

    @property
    def block_rows(self) -> int:
        return rows_in(BLOCK_S, self.nox.step_s)

    @property
    def unexplained(self) -> bool:
        """Whether the NOx model is of no use. NOx's usual level then takes the place of its predictions."""
        return self.nox.of_no_use and not self.points

    def changed(self, *targets: str) -> Change | None:
        """The last change of response of these outputs, or else of any."""
        found = (c for c in self.changes if not c.correction and (c.target in targets or not targets))
        return max(found, key=lambda change: change.since, default=None)

    def levelled(self, target: str, values: FloatArray, positions: FloatArray | float) -> FloatArray:
        """An output's readings at these positions, as they would be at today's level."""
        return levelled((each for each in self.changes if each.target == target), values, positions)

    @cached_property
    def outputs(self) -> tuple[FloatArray, ...]:
        """Each of the `measured` at today's level, and NaN from before its response changed."""
        outputs = []
        for each in self.measured:
            values = self.levelled(each.target, each.signals.target, each.positions)
            change = self.changed(each.target)
            outputs.append(np.where(each.positions < change.since, np.nan, values) if change else values)
        return tuple(outputs)

    @cached_property
    def usual_nox(self) -> float:
        """At today's level."""
        return median(self.levelled(self.nox.target, self.nox.signals.target, self.nox.positions))

    @property
    def warnings(self) -> tuple[str, ...]:
        warnings = list(self.doubts)
        if self.outdated:
            warnings.append(
                f"The data has changed since {quoted(self.outdated)} was trained. Train it again."
            )
        if self.unexplained:
            warnings.append(
                f"'{self.nox.name}' is of no use, so no shift, forecast or advice rests on it. "
                f"{remedy(self.nox)}"
            )
        return tuple(warnings)

    @cached_property
    def fingerprint(self) -> str:
        models = [(model.data_fingerprint, model.delivered) for model in self.models]
        tags = (
            *self.tags,
            *(model.target_tag for model in self.models),
            *(t for a in self.actuators for t in a.tags),
        )
        described = [
            (t.name, t.unit, t.quantity, t.place, t.side, t.actuator, t.signal, t.diluted) for t in tags
        ]
        return fingerprint(models, self.controls, described)

    @cached_property
    def guarded_fingerprint(self) -> str:
        """With the readings of the guards that have no model."""
        modelled = {model.target for model in self.models}
        guards = [
            (each.target, each.target_tag.unit, each.target_tag.quantity, each.signals.target)
            for each in self.measured
            if each.target not in modelled
        ]
        return fingerprint(self.fingerprint, guards) if guards else self.fingerprint

    @cached_property
    def evidence_fingerprint(self) -> str:
        """Of all that the controls' effects rest on."""
        return reduce(fingerprint, filter(None, (self.tests, self.changes)), self.guarded_fingerprint)

    @cached_property
    def history(self) -> FloatArray:
        """The inputs that the NOx model was trained on."""
        return self.completed(self.nox.signals.inputs)

    @cached_property
    def columns(self) -> tuple[list[int], ...]:
        """For each model, where its inputs lie among the NOx model's."""
        names = [tag.name for tag in self.tags]
        return tuple([names.index(tag.name) for tag in model.input_tags] for model in self.models)

    def of_quantity(self, *quantities: Quantity) -> list[int]:
        return [column for column, tag in enumerate(self.tags) if tag.quantity in quantities]

    @cached_property
    def load(self) -> int | None:
        """The column that says best how hard the unit is firing."""
        loads = self.of_quantity(Quantity.LOAD) or self.of_quantity(Quantity.COAL_FLOW, Quantity.FUEL_FLOW)
        plain = self.description.load.tag
        return min(loads, key=lambda c: (self.tags[c] != plain, not self.tags[c].is_reading), default=None)

    def loads_of(self, inputs: FloatArray) -> FloatArray:
        return np.zeros(len(inputs)) if self.load is None else inputs[:, self.load]

    @cached_property
    def full_load(self) -> float:
        """1 for a unit without a load, all of whose rows count as being at one load."""
        if self.load is None:
            return 1.0
        return float(np.quantile(np.abs(finite(self.history[:, self.load])), 1 - _RARE_SHARE))

    @cached_property
    def load_range(self) -> tuple[float, float]:
        low, high = np.quantile(self.loads_of(self.whole_rows), [_RARE_SHARE, 1 - _RARE_SHARE])
        return float(low), float(high)

    @cached_property
    def whole_rows(self) -> FloatArray:
        """Those of the history that lack no input."""
        return np.asarray(self.history[np.isfinite(self.history).all(axis=1)])

    def near_load(self, loads: FloatArray, load: float) -> BoolArray:
        """Which of these loads are at about this one."""
        gaps = np.abs(loads - load)
        return np.asarray(gaps <= max(_CLOSE_SHARE * self.full_load, np.sort(gaps)[:_FEWEST_CLOSE][-1]))

    def rows_near(self, load: float) -> FloatArray:
        """The history's rows at about this load, in their order."""
        return np.asarray(self.whole_rows[self.near_load(self.loads_of(self.whole_rows), load)])

    @cached_property
    def reagents(self) -> list[int]:
        """The controls that dose ammonia or urea."""
        return [column for column in self.of_quantity(Quantity.REAGENT_FLOW) if column in self.controls]

    @cached_property
    def dosed(self) -> list[Tag]:
        """The reagent flows that act on the target: the controls or, behind an SCR, the ducts' own."""
        own = [duct.reagent.tag for duct in self.description.ducts if duct.reagent.tag and duct.inlet.tag]
        flows = [self.tags[column] for column in self.reagents] or own
        return [] if self.description.is_untreated(self.target) else flows

    def are_of_two_ducts(self, first: int, second: int) -> bool:
        """Whether these columns are reagents of different ducts."""
        sides = {self.tags[column].side for column in (first, second) if column in self.reagents}
        return len(sides - {""}) == 2

    @cached_property
    def inlets(self) -> list[int]:
        """The inputs that measure NOx before the reagent."""
        readings = (column for column in self.of_quantity(Quantity.NOX) if self.tags[column].is_reading)
        return [column for column in readings if not _is_downstream(self.tags[column], plainly=True)]

    @property
    def feeds(self) -> tuple[list[int], ...]:
        """What the flow of NOx to a reagent goes with: the inlet NOx, and the load."""
        return self.inlets, [] if self.load is None else [self.load]

    @cached_property
    def oxygen(self) -> list[int]:
        """The inputs that tell the furnace's excess air. O2 further on also holds the air that leaks in."""
        columns = (
            column
            for column in self.of_quantity(Quantity.OXYGEN)
            if column in self.controls or not _is_downstream(self.tags[column])
        )
        return [column for column in columns if self.tags[column].signal is not Signal.BIAS]

    @cached_property
    def weather(self) -> list[int]:
        return self.of_quantity(*WEATHER)

    @property
    def indirect(self) -> str:
        """Why a control that does not act directly gets no advice."""
        inlets = quoted(self.tags[column].title for column in self.of_quantity(Quantity.NOX))
        return f"It acts through {inlets}. Make that the target to get advice on it."

    def acts_directly(self, column: int) -> bool:
        """With measured NOx as an input, every control but the reagent acts through it."""
        return column in self.reagents or not any(
            self.tags[c].is_reading for c in self.of_quantity(Quantity.NOX)
        )

    def completed(self, inputs: FloatArray) -> FloatArray:
        """An input that nothing reads must not cost a row, so its usual value fills its gaps."""
        pairs = zip(self.models, self.columns, strict=True)
        read = {columns[place] for model, columns in pairs for place in model.delivered.inputs}
        inputs = inputs.copy()
        for column in set(range(len(self.tags))) - read - {*self.controls, *self.inlets, self.load}:
            known = finite(self.nox.signals.inputs[:, column])
            inputs[np.isnan(inputs[:, column]), column] = np.median(known) if len(known) else 0.0
        return inputs

    def steady_of(self, number: int, inputs: FloatArray) -> FloatArray:
        """Where one of the `models` settles if each of (rows, tags) is held."""
        if number == 0 and self.unexplained:
            return np.full(len(inputs), self.usual_nox)
        return self.models[number].delivered.steady_state(inputs[:, self.columns[number]])

    def steady(self, inputs: FloatArray) -> FloatArray:
        """(models, rows)."""
        return np.array([self.steady_of(number, inputs) for number in range(len(self.models))])

    def with_less_air(self, inputs: FloatArray, percent: float) -> FloatArray:
        """The rows as they are if every O2 probe reads this much too high."""
        return np.asarray(inputs - percent * np.isin(range(len(self.tags)), self.oxygen))

    def distance(self, inputs: FloatArray) -> FloatArray:
        """Over 1 for a row outside the joint envelope of the data."""
        return self.nox.envelope.distance(self._with_usual_weather(inputs))

    def strays(self, inputs: FloatArray) -> list[str]:
        """A clause on each input that puts these rows outside, the worst first."""
        strays = self.nox.envelope.most_to_blame(self._with_usual_weather(inputs))
        return [stray.clause(self.tags) for stray in strays]

    def _with_usual_weather(self, inputs: FloatArray) -> FloatArray:
        """Next week's weather is often a little beyond that of the last few, and is allowed to be."""
        envelope, inputs = self.nox.envelope, inputs.copy()
        for column, low, high in zip(envelope.columns, envelope.low, envelope.high, strict=True):
            if column in self.weather:
                beyond = inputs[:, column] - inputs[:, column].clip(low, high)
                allowance = _WEATHER_ALLOWANCE * (high - low)
                inputs[:, column] -= beyond.clip(-allowance, allowance)
        return inputs


def unit_of(plant: PlantData, study: Study) -> Unit:
    target = plant.recipe.target
    nox = study.chosen_for(target)
    if nox is None:
        wanted = f" of '{target}'" if target else ""
        raise InputError(f"The project has no chosen model{wanted}. Train one first.")
    inputs = nox.recipe.inputs
    constraints = {name: study.chosen_for(name) for name in plant.recipe.with_role(Role.CONSTRAINT)}
    usable = {
        name: model
        for name, model in constraints.items()
        if model and set(model.recipe.inputs) <= set(inputs)
    }
    models = (nox, *usable.values())
    described = tuple(_described(model, plant.recipe) for model in models)
    # The order is that of saved results, which began with the modelled guards.
    due = sorted(guards_in(plant, nox.target), key=lambda tag: tag.name not in usable)
    # A table of test points has no history to measure an effect in, so there a guard takes a model.
    live = [tag for tag in due if not (nox.process or tag.set_aside) and has_readings(plant, tag)]
    guards = [tag for tag in due if tag.name in usable or tag in live]
    return Unit(
        described,
        _controls(described[0].input_tags, plant.recipe),
        plant,
        tuple(guards),
        unguarded=tuple(tag.name for tag in due if tag not in guards),
        outdated=tuple(model.name for model in models if model.out_of_date(plant)),
        changes=tuple(change for model in models for change in study.changes_of(model, plant)),
    )


def _described(model: TrainedModel, recipe: Recipe) -> TrainedModel:
    """The user may have corrected a place or an actuator since the model took its copy of the tags."""
    now = {tag.name: tag for tag in recipe.tags}
    target, *inputs = (now.get(tag.name, tag) for tag in (model.target_tag, *model.input_tags))
    return replace(model, signals=replace(model.signals, input_tags=tuple(inputs), target_tag=target))


def _controls(tags: tuple[Tag, ...], recipe: Recipe) -> tuple[int, ...]:
    """One column for each actuator. Its other signals only follow, as stack O2 follows the furnace's."""
    names = recipe.with_role(Role.CONTROL)
    settable = [tag for tag in tags if tag.name in names]
    oxygen = [tag for tag in tags if tag.quantity is Quantity.OXYGEN]
    if not all(map(_is_downstream, oxygen)):
        settable = [tag for tag in settable if not (tag in oxygen and _is_downstream(tag))]
    actuators = {tag.actuator: tuple(t for t in settable if t.actuator == tag.actuator) for tag in settable}
    kept = (t for t in settable if not t.actuator or t == Actuator(t.actuator, actuators[t.actuator]).signal)
    return tuple(map(tags.index, kept))


def _is_downstream(tag: Tag, *, plainly: bool = False) -> bool:
    return tag.place in (Place.SCR_OUTLET, Place.STACK) and not (plainly and Aspect.PLACE in tag.guessed)
