"""A recipe applied to a data set: cleaned, derived and resampled tags, split in time.

Nothing that a modelled tag reads decides the rows, their split, or any input. Thresholds are learnt before
the test period, and no fault is judged across its border.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from threading import RLock
from weakref import WeakKeyDictionary

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.core.errors import InputError
from engine.core.series import ASSUMED_STEP_S
from engine.core.text import quoted
from engine.data.cleaning.faults import Cleaned, can_have, clean, valid_bounds
from engine.data.cleaning.rows import (
    failing,
    in_exclusions,
    mostly,
    outages,
    periods_of,
    ruling_tags,
    witnesses_of,
)
from engine.data.factors import level_columns
from engine.data.recipe import Action, Fault, Recipe, formula_of, outcomes, raw_sources
from engine.data.signals import Periods, Signals
from engine.importing.dataset import Column, Dataset, name_key
from engine.importing.numbers import is_code
from engine.importing.time.notation import format_duration
from engine.plant.alignment import logged_rows, standing_rows
from engine.plant.measures import same_unit
from engine.plant.record import Learning, Record
from engine.plant.thresholds import Thresholds, spacing_of
from engine.plant.timeline import Step, Timeline, clock_step_s, lay_out, lay_out_runs

_STEP_TOLERANCE = 1.1  # A step within this factor of the model's is the same one, logged a little unevenly.
_LONGEST_SILENCE_S = 8 * 3600.0  # An input that is silent for longer than a shift is taken to be missing.
# The window asks from several threads, which would otherwise each clean the same tag.
_cleaning = RLock()


@dataclass(frozen=True)
class LearntRecipe:
    """All that a model needs to prepare a new file as its own data was prepared.

    `norms` are the cleaning thresholds, `units` those that the files stated, and `step_s` the model's step.
    """

    recipe: Recipe
    target: str
    inputs: tuple[str, ...]
    norms: dict[str, Thresholds]
    units: dict[str, str]
    raw_step_s: float | None
    step_s: float | None

    @property
    def raw_rows_each(self) -> float:
        """How many raw rows are averaged into one of the model's."""
        if self.step_s and self.raw_step_s:
            return self.step_s / self.raw_step_s
        return self.recipe.resample.size if self.recipe.resample else 1


class PreparedData:
    """Every tag of a data set under a recipe. `signals` picks from it the arrays for one model.

    A tag is worked out when it is first asked for, and then kept. `prepare` makes one of a project's own
    data, and `prepare_new` of a new file, with the `stored` thresholds of a model.
    """

    def __init__(
        self,
        dataset: Dataset,
        recipe: Recipe,
        timeline: Timeline,
        stored: dict[str, Thresholds] | None = None,
        live: bool = False,
    ) -> None:
        self.recipe = recipe
        self.timeline = timeline
        self.outcomes = outcomes(recipe)
        self._columns = {
            column.name: column for column in (*dataset.columns, *level_columns(dataset, recipe))
        }
        self._stored = stored
        self._live = live
        self._cleaned: dict[str, Cleaned] = {}

    def __len__(self) -> int:
        return len(self.timeline)

    def raw(self, name: str) -> FloatArray:
        """A tag on the raw rows before cleaning; all missing for one that a new file lacks."""
        if formula := formula_of(self.recipe, name):
            return formula.evaluate(self.raw)
        column = self._columns.get(name)
        return column.values if column else np.full(len(self.timeline.positions), np.nan)

    def cleaned(self, name: str) -> Cleaned:
        """A tag on the raw rows after cleaning, with the marks of what was found."""
        with _cleaning:
            if name not in self._cleaned:
                self._cleaned[name] = self._clean(name)
        return self._cleaned[name]

    def values(self, name: str) -> FloatArray:
        """A tag on the prepared rows: cleaned, averaged, and NaN where it is missing or left out."""
        values, timeline = self.standing(name), self.timeline
        left_out = self.raw_left_out if name in self.outcomes else self.raw_excluded
        if not left_out.any() or (self._stored is not None and name not in self.outcomes):
            return timeline.means(values)
        means = timeline.means(np.where(left_out, np.nan, values))
        return np.where(mostly(left_out, timeline), np.nan, means)

    def signals(self, target: str, inputs: Sequence[str]) -> Signals:
        if leaks := [name for name in inputs if name == target or name in self.outcomes]:
            raise InputError(
                f"{quoted(leaks)} cannot be an input: it is a modelled tag, or is tied to one by a formula. "
                "Leave it out of the inputs."
            )
        matrix = np.empty((len(self), len(inputs)))
        for column, name in enumerate(inputs):
            matrix[:, column] = self.values(name)
        restarts = self.timeline.restarts.copy()
        if self._stored is None:
            restarts[1:] |= self.excluded[:-1] & ~self.excluded[1:]
        tags = tuple(map(self.recipe.tag, inputs)), self.recipe.tag(target)
        return Signals(*tags, matrix, self.values(target), restarts, self.timeline.step_s, self.timeline.time)

    def bridged(self, names: Sequence[str]) -> BoolArray:
        """The raw rows on which one of these tags held a spike or a purge, and so no true reading."""
        found = np.zeros(len(self.timeline.positions), dtype=bool)
        for name in raw_sources(self.recipe, names):
            for fault in (Fault.SPIKE, Fault.PURGE):
                found[self.cleaned(name).marks.get(fault, [])] = True
        return found

    def learnt(self, target: str, inputs: Sequence[str]) -> LearntRecipe:
        """What to store with a model of these tags."""
        names = raw_sources(self.recipe, [target, *inputs, *ruling_tags(self.recipe)])
        thresholds = {name: found for name in names if (found := self.record.usual(name))}
        units = {name: self._columns[name].unit for name in names if name in self._columns}
        steps = self.timeline.raw_step_s, self.timeline.step_s
        return LearntRecipe(self.recipe, target, tuple(inputs), thresholds, units, *steps)

    @cached_property
    def record(self) -> Record:
        """As the models may read it: what is usual is stored, or learnt before the test period."""
        if self._stored is not None:
            return self._record(Learning(self._stored), self.timeline.raw_restarts)
        rows = np.arange(len(self.timeline.positions))
        border = np.searchsorted(self.timeline.row_of, self.periods.test_start)
        # Test points go to extremes on purpose, and stay at each for one row.
        learning = Learning({} if self.recipe.points else None, (rows < border) & ~self._in_exclusions)
        return self._record(learning, self.timeline.raw_restarts | (rows == border))

    def _record(self, learning: Learning, restarts: BoolArray) -> Record:
        timeline, tags = self.timeline, {tag.name: tag for tag in self.recipe.tags}
        step_s = timeline.raw_step_s
        seconds = timeline.positions * (1 if timeline.time_axis else step_s or ASSUMED_STEP_S)
        learning = replace(learning, ranges={name: valid_bounds(tag) for name, tag in tags.items()})
        witnesses, live = witnesses_of(self.recipe), self.outcomes if self._live else frozenset()
        return Record(
            tags, self._columns, seconds, restarts, step_s, witnesses, learning, self.outcomes, live
        )

    def inherit(self, earlier: "PreparedData") -> None:
        """Take over the raw tags cleaned under an earlier recipe, where the change cannot touch them."""
        if earlier._basis() != self._basis():
            return
        for name, cleaned in earlier._cleaned.copy().items():
            if name in self._columns and earlier._settings(name) == self._settings(name):
                self._cleaned[name] = cleaned

    def _basis(self) -> tuple[object, ...]:
        """What the cleaning of every tag depends on, through the split and the outages."""
        recipe = self.recipe
        ruling = [self._settings(name) for name in ruling_tags(recipe)]
        return replace(recipe, tags=(), cleaning=()), recipe.rule(Fault.OUTAGE), ruling

    def _settings(self, name: str) -> tuple[object, ...]:
        """What the cleaning of this tag depends on."""
        tag = self.recipe.tag(name)
        rules = [(self.recipe.rule(fault, name), can_have(tag, fault)) for fault in Fault]
        return (
            name,
            tag.quantity,
            tag.unit,
            valid_bounds(tag),
            tag.role.is_output,
            name in self.outcomes,
            rules,
        )

    @cached_property
    def periods(self) -> Periods:
        if self.recipe.points:
            return Periods(len(self), len(self))
        # Cleaning learns from the rows before the test period, so the split cannot wait for it.
        unusable = self._in_exclusions | self._breaking_rules(self._plausible)
        if self.recipe.split is None and self.recipe.rule(Fault.OUTAGE).action is Action.EXCLUDE:
            unusable |= outages(self._record(Learning(), self.timeline.raw_restarts).operation)
        return periods_of(self.recipe, self.timeline, unusable)

    @cached_property
    def outage(self) -> BoolArray:
        """The raw rows on which the unit is off."""
        return outages(self.record.operation)

    @cached_property
    def raw_excluded(self) -> BoolArray:
        """The raw rows in an excluded period or an outage, or that break a rule on what is no outcome."""
        found = self._in_exclusions | self._breaking_rules(self.standing)
        return found | self.outage if self.recipe.rule(Fault.OUTAGE).action is Action.EXCLUDE else found

    @cached_property
    def excluded(self) -> BoolArray:
        """The prepared rows that are left out. In a new file they keep their inputs, and lose the target."""
        return mostly(self.raw_excluded, self.timeline)

    @cached_property
    def raw_left_out(self) -> BoolArray:
        """The raw rows that lose their outcomes: the excluded, and those that break a rule on an outcome."""
        return self.raw_excluded | self._breaking_rules(self.standing, on_outcomes=True)

    def _breaking_rules(self, values_of: Callable[[str], FloatArray], on_outcomes: bool = False) -> BoolArray:
        rules = [rule for rule in self.recipe.row_rules if (rule.tag in self.outcomes) == on_outcomes]
        return failing(rules, values_of, len(self.timeline.positions))

    @cached_property
    def _in_exclusions(self) -> BoolArray:
        return in_exclusions(self.timeline.positions, self.recipe.exclusions if self._stored is None else ())

    def _plausible(self, name: str) -> FloatArray:
        values, (low, high) = self.raw(name), valid_bounds(self.recipe.tag(name))
        return np.where(is_code(values) | (values < low) | (values > high), np.nan, values)

    def _clean(self, name: str) -> Cleaned:
        if formula := formula_of(self.recipe, name):
            # A derived tag's sources are clean already. Without thresholds, only its valid range applies.
            symptoms = self.record.symptoms_of(Column(name, formula.evaluate(self.standing)), None)
        else:
            symptoms = self.record.symptoms(self.recipe.tag(name).name)
        return clean(symptoms, self.recipe, self.outage, name in self.outcomes, self._stored is not None)

    def standing(self, name: str) -> FloatArray:
        """The cleaned raw rows. An input with a clock of its own is held between its readings."""
        cleaned = self.cleaned(name)
        if not cleaned.slow or name in self.outcomes or not self.timeline.time_axis:
            return cleaned.values
        logged = logged_rows(self._columns[name])
        return cleaned.values[standing_rows(logged, self.timeline.positions, _LONGEST_SILENCE_S)]


_latest: WeakKeyDictionary[Dataset, PreparedData] = WeakKeyDictionary()


def prepare(dataset: Dataset, recipe: Recipe) -> PreparedData:
    """The project's own data under its recipe. Asking again for the same costs nothing."""
    last = _latest.get(dataset)
    if last and last.recipe == recipe:
        return last
    if recipe.points:
        timeline = lay_out_runs(dataset)
    elif last and _timing(last.recipe) == _timing(recipe):
        timeline = last.timeline
    else:
        timeline = lay_out(dataset, recipe.interval_s or dataset.interval_s, recipe.resample)
    prepared = PreparedData(dataset, recipe, timeline)
    if last:
        prepared.inherit(last)
    _latest[dataset] = prepared
    return prepared


def _timing(recipe: Recipe) -> tuple[object, ...]:
    return recipe.interval_s, recipe.resample, recipe.points


def prepare_new(dataset: Dataset, learnt: LearntRecipe, *, live: bool = True) -> PreparedData:
    """The file under the stored recipe and thresholds. It need not hold the target.

    Excluded periods belong to the model's own data and do not apply. With `live`, a measured target is judged
    from the rows up to it alone, so that a forecast can use it. Rows with neither clock nor interval are
    taken to be spaced as the model's were.
    """
    dataset = _renamed(dataset, learnt)
    _check_units(dataset, learnt)
    if learnt.recipe.points:
        return PreparedData(dataset, learnt.recipe, lay_out_runs(dataset), learnt.norms, live)
    interval_s = dataset.interval_s or learnt.raw_step_s
    step_s = interval_s if dataset.time is None else clock_step_s(dataset.time)
    resample = learnt.recipe.resample
    if step_s is None and dataset.time is not None:
        resample = None
    elif step_s and learnt.step_s:
        if step_s > _STEP_TOLERANCE * learnt.step_s:
            raise InputError(
                f"The file has a row every {format_duration(step_s)}, but the model needs one every "
                f"{format_duration(learnt.step_s)}. Export the data at that interval or faster."
            )
        faster = _STEP_TOLERANCE * step_s < learnt.step_s
        resample = Step(learnt.step_s, "s") if faster or resample else None
    pace = learnt.raw_step_s / step_s if step_s and learnt.raw_step_s else 1
    stored = {name: _at_pace(usual, pace) for name, usual in learnt.norms.items()}
    if resample:
        # The new export may log each input on its own clock, although the model's own data did not.
        for column in dataset.columns:
            if column.name in stored and column.name not in outcomes(learnt.recipe):
                every = spacing_of(np.flatnonzero(np.isfinite(column.values)))
                stored[column.name] = replace(stored[column.name], every=every)
    return PreparedData(dataset, learnt.recipe, lay_out(dataset, interval_s, resample), stored, live)


def _at_pace(usual: Thresholds, pace: float) -> Thresholds:
    """In faster rows an analyser repeats each reading more often without being frozen."""
    return replace(usual, frozen_rows=usual.frozen_rows and round(usual.frozen_rows * max(pace, 1)))


def _renamed(dataset: Dataset, learnt: LearntRecipe) -> Dataset:
    """The tags that the model knows, under the model's spelling of their names."""
    found = {name: dataset.find(name) for name in learnt.units}
    absent = [name for name in raw_sources(learnt.recipe, learnt.inputs) if found[name] is None]
    labels = {name_key(label.name) for label in dataset.labels}
    factors = dict.fromkeys(each.label for each in learnt.recipe.levels if each.name in learnt.inputs)
    if absent := absent + [name for name in factors if name_key(name) not in labels]:
        raise InputError(
            f"The file lacks {quoted(absent)}, which the model needs. It has "
            f"{quoted(column.name for column in dataset.columns)}. "
            "Export the tags that the model was trained on."
        )
    columns = tuple(replace(column, name=name) for name, column in found.items() if column)
    return replace(dataset, columns=columns or dataset.columns)


def _check_units(dataset: Dataset, learnt: LearntRecipe) -> None:
    units = {column.name: column.unit for column in dataset.columns}
    for name, stated in learnt.units.items():
        known = [unit for unit in (learnt.recipe.tag(name).unit, stated) if unit]
        if units.get(name) and known and not any(same_unit(units[name], unit) for unit in known):
            raise InputError(
                f"'{name}' is in {units[name]} in this file, but the model learnt it in {known[0]}. "
                f"Export it in {known[0]}, or train a model on data in {units[name]}."
            )
