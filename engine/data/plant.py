"""A project's plant data: what was read and its recipe, from the first import and as files are added."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Self

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, true_runs
from engine.core.constants import TRAINING_SHARE
from engine.core.errors import InputError
from engine.core.fingerprint import fingerprint
from engine.core.text import counted, listed, quoted
from engine.data.cleaning.rows import ruling_tags
from engine.data.factors import level_columns, with_factors
from engine.data.imports import Entry, Imports
from engine.data.permit import Permit, Reporting
from engine.data.pipeline import PreparedData, prepare
from engine.data.points import check_runs, fewest_runs, looks_like_points
from engine.data.recipe import Exclusion, Recipe, Split, raw_sources, with_sources
from engine.data.roles import (
    choose_roles,
    guess_target,
    input_role,
    leaks_among,
    tag_meant,
    unfit_inputs,
    with_default_inputs,
    with_role,
)
from engine.data.sample import MOST, SensorFault
from engine.data.scr_settings import ScrSettings
from engine.importing.dataset import Column, Dataset
from engine.importing.log import ALWAYS, Import, ImportSummary, content_of
from engine.importing.merge import Tally, combine
from engine.importing.options import ImportOptions
from engine.importing.time.notation import format_duration
from engine.plant.guards import GUARDED
from engine.plant.measures import same_unit
from engine.plant.proposal import proposed
from engine.plant.tag import Location, Role, Signal, Tag
from engine.plant.timeline import (
    GAP_STEPS,
    Step,
    clock_step_s,
    has_time_axis,
    parse_step,
    position_text,
    positions_of,
)

_ROUND_STEPS_S = (1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200, 86_400)
_ROUNDING = 0.98  # A clock that runs slightly slow keeps its round step.
_PACE_ROWS = 200_000  # The first rows show the pace as well as all would.
_RECENT_ROWS = 5000  # Later exports are held against the pace of these.
_PACE_QUANTILE, _PACE_READINGS = 0.9, 10  # A pace covers nine gaps in ten, so it takes over ten readings.
_JITTER, _EVEN_SHARE = 0.2, 0.8  # Rows are even if most lie within a fifth of a step of their place.
_STEADY_ROWS = 20  # So many equal steps are a rate of logging, and not as many gaps.
_SLOWER_SHARE = 0.1  # Of the time. A shorter spell of slower rows is not worth averaging all the others for.
_GAP_SHARE = 0.5  # Slower rows are taken where more of them than this fall into gaps of the record.
_SPARSE_SHARE = 0.6  # A tag on fewer of the rows than this may have a slower clock of its own.


@dataclass(frozen=True, eq=False)
class PlantData:
    """`confirmed` leads from the fingerprint of earlier data to that of the data which bore its model out.

    `judged` holds the keys of the warnings that the user has dismissed.
    """

    dataset: Dataset
    options: ImportOptions
    summary: ImportSummary
    recipe: Recipe
    permit: Permit = field(default_factory=Permit)
    reporting: Reporting = field(default_factory=Reporting)
    confirmed: dict[str, str] = field(default_factory=dict)
    judged: tuple[str, ...] = ()
    imports: Imports = field(default_factory=Imports)
    faults: tuple[SensorFault, ...] = ()
    """No new model learns from these, unless the user has `overruled` them."""
    overruled: tuple[Exclusion, ...] = ()
    scr: ScrSettings = field(default_factory=ScrSettings)

    @property
    def prepared(self) -> PreparedData:
        return prepare(self.dataset, self.recipe)

    def with_recipe(self, recipe: Recipe) -> Self:
        return replace(self, recipe=recipe)

    def excluding(self, *periods: Exclusion) -> Self:
        return self.with_recipe(replace(self.recipe, exclusions=(*self.recipe.exclusions, *periods)))

    @property
    def standing_faults(self) -> list[SensorFault]:
        faults = (each for each in self.faults if not self.is_overruled(each.span))
        return [each for each in faults if each.share_held(self.dataset) >= MOST]

    def is_overruled(self, fault: Exclusion) -> bool:
        return any(each.start <= fault.end and fault.start <= each.end for each in self.overruled)

    def with_faults_overruled(self) -> Self:
        return replace(self, overruled=(*self.overruled, *(each.span for each in self.standing_faults)))

    def faults_text(self) -> str:
        """Such as "2 periods in which 'Coal' looked faulty: ...". Empty without any."""
        if not (faults := self.standing_faults):
            return ""
        sensors = quoted(dict.fromkeys(self.recipe.title(each.sensor) for each in faults))
        axis = has_time_axis(self.dataset)
        dates = (" to ".join(position_text(f.positions[end], axis)[:16] for end in (0, -1)) for f in faults)
        return f"{counted(len(faults), 'period')} in which {sensors} looked faulty: {listed(dates)}"

    def with_judged(self, keys: Sequence[str]) -> Self:
        return replace(self, judged=tuple(dict.fromkeys([*self.judged, *keys])))

    def with_permit_of(self, earlier: "PlantData | None") -> Self:
        """Other files do not change the unit's permit, its name, its prices or its catalyst."""
        if earlier is None:
            return self
        reporting = replace(earlier.reporting, period=None)
        return replace(self, permit=earlier.permit, reporting=reporting, scr=earlier.scr)

    def fingerprint(self, target: str) -> str:
        """A digest of all that a model of `target` depends on. Nothing is prepared for it.

        Places, unused tags, and the choice between control and disturbance do not count.
        """
        if target not in self.recipe.names:
            return ""
        if target not in self._digests:
            self._digests[target] = self._digest(target)
        return self._digests[target]

    def is_as_trained(self, target: str, digest: str) -> bool:
        """Whether a model with this fingerprint would be given the same data today.

        Later rows on which it was checked and held do not count as a change.
        """
        present = self.fingerprint(target)
        return bool(present) and present in (digest, self.confirmed.get(digest))

    @cached_property
    def _digests(self) -> dict[str, str]:
        """By target. The window asks of every model whether it is out of date, at each refresh."""
        return {}

    def _digest(self, target: str) -> str:
        recipe, used = self.recipe, _used(self.recipe, target)
        relevant = replace(
            recipe,
            tags=tuple(_as_cleaned(tag) for tag in recipe.tags if tag.name in used),
            cleaning=tuple(rule for rule in recipe.cleaning if rule.tag is None or rule.tag in used),
            derived=tuple(derived for derived in recipe.derived if derived.name in used),
        )
        raw, dataset = set(raw_sources(recipe, used)), self.dataset
        read = [column for column in dataset.columns if column.name in raw]
        read += [column for column in level_columns(dataset, recipe) if column.name in used]
        columns = [each.values if each.flags is None else (each.values, each.flags) for each in read]
        return fingerprint(
            target, recipe.inputs, relevant, columns, dataset.time, dataset.breaks, dataset.interval_s
        )


def _used(recipe: Recipe, target: str) -> set[str]:
    return with_sources(recipe, [target, *recipe.inputs, *ruling_tags(recipe)])


def _as_cleaned(tag: Tag) -> Tag:
    """What of a tag its cleaning depends on."""
    bounds = tag.valid_low, tag.valid_high
    signal = Signal.READING if tag.is_reading else Signal.SET_POINT
    return Tag(tag.name, tag.unit, "", tag.quantity, Role.IGNORED, *bounds, signal=signal)


def new_plant_data(imported: Import, tags: Sequence[Tag] | None = None) -> PlantData:
    """Freshly read data with default cleaning. Unless `tags` are given, they and their roles are guessed."""
    dataset = imported.dataset
    recipe = Recipe(tuple(tags or proposed(dataset)))
    if tags is None:
        target = guess_target(recipe.tags)
        recipe = with_role(recipe, target, Role.TARGET) if target else recipe
        recipe = with_default_inputs(dataset, replace(recipe, resample=_guess_step(dataset, target)))
    entry = entry_of(imported.summary.files, dataset)
    imports = Imports((replace(entry, factors=imported.factors, written_s=imported.summary.written_s),))
    return PlantData(
        dataset, remembered_with(dataset, imported.options), imported.summary, recipe, imports=imports
    )


def remembered_with(dataset: Dataset, options: ImportOptions) -> ImportOptions:
    last_day = None if dataset.time is None else str(dataset.time[-1].astype("datetime64[D]"))
    return replace(options.remembered(), last_day=last_day)


def entry_of(files: tuple[str, ...], dataset: Dataset, touched: BoolArray | slice = slice(None)) -> Entry:
    """For an import that has just added these rows."""
    seconds = np.empty(0) if dataset.time is None else dataset.seconds[touched]
    period = (float(seconds.min()), float(seconds.max())) if len(seconds) else None
    return Entry(datetime.now().replace(microsecond=0), files, len(files), period, len(dataset))


def with_its_past(plant: PlantData) -> PlantData:
    """An earlier release kept no list, so all that it had read stands for one import."""
    if not plant.summary.contents:
        plant = replace(plant, summary=replace(plant.summary, contents=(content_of(plant.dataset),)))
    if plant.imports.entries:
        return plant
    return replace(
        plant, imports=Imports((replace(entry_of(plant.summary.files, plant.dataset), when=None),))
    )


def with_choices(
    plant: PlantData,
    target: str,
    inputs: Sequence[str] | None = None,
    controls: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    resample: str | None = None,
    location: Location | None = None,
) -> PlantData:
    """Apply the choices of `fluewise fit`, as typed. What is None is guessed."""
    dataset, recipe = plant.dataset, plant.recipe
    target = tag_meant(dataset, recipe, target)
    if resample and recipe.points:
        raise InputError("Test points are steady already, and cannot be averaged. Leave out --resample.")
    if resample or (target != recipe.target and not recipe.points):
        step = parse_step(resample) if resample else _guess_step(dataset, target)
        recipe = replace(recipe, resample=step)
    if location:
        recipe = recipe.with_tag(recipe.tag(target).measured_at(location))
    recipe = choose_roles(dataset, recipe, target, inputs, controls, outputs or ())
    # Only now are the controls known, and so what follows them.
    recipe = _without_results(dataset, recipe) if inputs is None else recipe
    return plant.with_recipe(_with_guards(dataset, recipe) if outputs is None else recipe)


def is_table_of_points(plant: PlantData) -> bool:
    """The default. Taken for a trend, a test's order of runs would pass for delays."""
    return plant.dataset.time is None and not plant.dataset.interval_s and looks_like_points(plant.prepared)


def with_points(plant: PlantData, points: bool) -> Recipe:
    """Take each row for one steady test run, or the rows for a trend. Excluded rows stay excluded."""
    dataset, recipe = plant.dataset, plant.recipe
    if points == recipe.points:
        return recipe
    if points:
        check_runs(len(dataset))
        recipe = replace(_by_row(recipe, dataset), points=True, interval_s=None, resample=None, split=None)
        recipe = with_factors(dataset, recipe)
        candidates = {*left_out(plant), *(each.name for each in recipe.levels)}
        for name in candidates - unfit_inputs(prepare(dataset, recipe)).keys():
            recipe = with_role(recipe, name, input_role(recipe.tag(name)))
        return _with_guards(dataset, _without_results(dataset, recipe))
    positions = positions_of(dataset)
    ends = (positions.take([int(each.start), int(each.end)], mode="clip") for each in recipe.exclusions)
    exclusions = tuple(Exclusion(*pair.tolist()) for pair in ends)
    return replace(recipe, points=False, exclusions=exclusions, resample=_guess_step(dataset, recipe.target))


def _without_results(dataset: Dataset, recipe: Recipe) -> Recipe:
    for name in leaks_among(prepare(dataset, recipe), recipe.inputs) if recipe.points else ():
        recipe = with_role(recipe, name, Role.IGNORED)
    return recipe


def _with_guards(dataset: Dataset, recipe: Recipe) -> Recipe:
    """A run may have starved the flame, and among test points only a model keeps advice from it."""
    prepared = prepare(dataset, recipe)
    for tag in recipe.tags if recipe.points and recipe.target else ():
        if tag.quantity in GUARDED and tag.role is Role.IGNORED and not tag.set_aside:
            runs = np.column_stack([prepared.values(name) for name in (tag.name, *recipe.inputs)])
            runs = runs[np.isfinite(runs).all(axis=1)]
            if len(runs) >= fewest_runs(runs[:, 1:]) and np.ptp(runs[:, 0]):
                recipe = with_role(recipe, tag.name, Role.CONSTRAINT)
    return recipe


def left_out(plant: PlantData) -> dict[str, str]:
    """The ignored tags that would make bad inputs, each with the reason, such as 'it never changes'."""
    return unfit_inputs(plant.prepared)


def _guess_step(dataset: Dataset, target: str | None) -> Step | None:
    """A step at which tags and files that were logged at different moments meet on evenly spaced rows."""
    return _ragged_step(dataset, target) or _slowest_recording(dataset)


def _slowest_recording(dataset: Dataset) -> Step | None:
    """The longest step of rows that were exported at different intervals, in one file or in several."""
    if dataset.time is None:
        return None
    steps_s = np.diff(dataset.time) / np.timedelta64(1, "s")
    starts, stops = true_runs(np.abs(np.diff(steps_s)) < _JITTER * steps_s[1:])
    runs = [
        steps_s[start:stop] for start, stop in zip(starts, stops, strict=True) if stop - start >= _STEADY_ROWS
    ]
    paces_s = np.array([np.quantile(run, 0.5, method="lower") for run in runs])
    lengths_s = np.array([run.sum() for run in runs])
    slow = paces_s > GAP_STEPS * paces_s.min(initial=np.inf)
    if lengths_s[slow].sum() <= _SLOWER_SHARE * lengths_s.sum():
        return None
    return Step(float(paces_s[slow][lengths_s[slow].argmax()]), "s")


def _ragged_step(dataset: Dataset, target: str | None) -> Step | None:
    """The pace of the target, or else of the middle tag. Slower inputs are held between their readings."""
    rows = min(int(TRAINING_SHARE * len(dataset)), _PACE_ROWS)
    if dataset.time is None or not (step_s := clock_step_s(dataset.time[:rows])):
        return None
    seconds = (dataset.time[:rows] - dataset.time[0]) / np.timedelta64(1, "s")
    named = [column for column in dataset.columns if column.name == target]
    moments = (seconds[np.isfinite(column.values[:rows])] for column in named or dataset.columns)
    paces = sorted((_pace_s(times), len(times)) for times in moments if len(times) > _PACE_READINGS)
    if not paces:
        return None
    pace_s, readings = paces[(len(paces) - 1) // 2]
    multiples = np.diff(seconds) / step_s
    even = np.mean((multiples > 0.5) & (np.abs(multiples - np.round(multiples)) < _JITTER)) > _EVEN_SHARE
    sparse = readings < _SPARSE_SHARE * rows and pace_s > GAP_STEPS * _pace_s(seconds)
    if even and not sparse:
        return None
    return Step(float(next((size for size in _ROUND_STEPS_S if size >= _ROUNDING * pace_s), pace_s)), "s")


def _pace_s(seconds: FloatArray) -> float:
    return float(np.quantile(np.diff(seconds), _PACE_QUANTILE))


def _checked(plant: PlantData, export: Import) -> Import:
    """Refuse an export for what joining cannot know: the derived tags, the typed units and the step."""
    later = export.dataset
    if clashes := [derived.name for derived in plant.recipe.derived if later.find(derived.name)]:
        raise InputError(
            f"The new files have {quoted(clashes)}, which is a derived tag here. Remove that tag first."
        )
    shared = [(old, new) for old in plant.dataset.columns if (new := later.find(old.name))]
    for old, new in shared:
        typed = plant.recipe.tag(old.name).unit
        if not old.unit and typed and new.unit and not same_unit(typed, new.unit):
            raise InputError(
                f"'{old.name}' is in {new.unit} in the new files, but in {typed} here. Export it in {typed}."
            )
    time = plant.dataset.time
    is_appended = bool(plant.dataset.breaks) and not has_time_axis(plant.dataset)
    if is_appended and time is not None and later.time is not None and np.isin(later.time, time).any():
        raise InputError(
            "This data holds separate recordings of the same times, and the new files overlap them too. "
            "Import all the files again, in place of the data (--replace)."
        )
    if time is None or later.time is None or not (later_s := clock_step_s(later.time)):
        return export
    # A few rows show their rate only if it is even, and then matter only if they would replace readings.
    is_even = len(later) > 2 and len(np.unique(np.diff(later.time))) == 1
    overlaps = later.time[0] <= time[-1] and time[0] <= later.time[-1]
    if len(later) < _STEADY_ROWS and not (is_even and overlaps):
        return export
    # Slower rows would not follow each other, and their means would replace single readings.
    step_s = _step_s(plant)
    if step_s and later_s > GAP_STEPS * step_s and any(_is_faster(plant, old, later_s) for old, _ in shared):
        inside = (time[0] < later.time) & (later.time < time[-1])
        if np.mean(inside & ~np.isin(later.time, time)) > _GAP_SHARE:
            return replace(export, older=ALWAYS)
        raise InputError(
            f"The new files have a row every {format_duration(later_s)}, and this data every "
            f"{format_duration(step_s)}. "
            f"Export them faster, or average this data over {format_duration(later_s)} first."
        )
    return export


def _is_faster(plant: PlantData, column: Column, step_s: float) -> bool:
    time, read = plant.dataset.time, np.isfinite(column.values[-_RECENT_ROWS:])
    own_s = None if time is None else clock_step_s(time[-_RECENT_ROWS:][read])
    return own_s is not None and GAP_STEPS * own_s < step_s


def _step_s(plant: PlantData) -> float | None:
    """Of the rows that models see."""
    time, step = plant.dataset.time, plant.recipe.resample or Step(1, "rows")
    raw_s = None if time is None else clock_step_s(time[-_RECENT_ROWS:])
    return step.size if step.unit == "s" else raw_s and raw_s * step.size


def with_later(plant: PlantData, *later: Import, tally: Tally | None = None) -> PlantData:
    """The plant with these newer exports merged in. Tags that only they have are ignored."""
    later = tuple(_checked(plant, export) for export in later)
    tally = tally or Tally()
    whole = combine(Import(plant.dataset, plant.options, plant.summary), *later, tally=tally)
    recipe, dataset = plant.recipe, whole.dataset
    if len(dataset.columns) > len(plant.dataset.columns):
        known = {tag.name: tag for tag in recipe.tags}
        recipe = replace(recipe, tags=tuple(known.get(t.name, t) for t in proposed(dataset, recipe.tags)))
    if recipe.points:
        recipe = with_factors(dataset, recipe)
    elif dataset.time is not None:
        # Faster rows are averaged to the project's step, in however many files they came.
        near = tally.touched.copy()
        near[:-1] |= near[1:]
        step_s, new_s = _step_s(plant), clock_step_s(dataset.time[near])
        if step_s and new_s and GAP_STEPS * new_s < step_s:
            recipe = replace(recipe, resample=Step(step_s, "s"))
        if not has_time_axis(dataset) and has_time_axis(plant.dataset):
            recipe = _by_row(recipe, plant.dataset)
    options = remembered_with(dataset, whole.options)
    if options.date_order != plant.options.date_order:
        options = replace(options, date_order=None)  # The files differ, so it is only the usual one.
    return replace(plant, dataset=dataset, options=options, summary=whole.summary, recipe=recipe)


def _by_row(recipe: Recipe, dataset: Dataset) -> Recipe:
    """The recipe with its times turned into rows of `dataset`, for data without a single time axis."""
    positions = positions_of(dataset)

    def row(position: float) -> float:
        return float(np.searchsorted(positions, position))

    exclusions = tuple(Exclusion(row(period.start), row(period.end)) for period in recipe.exclusions)
    split = Split(row(recipe.split.validation_from), row(recipe.split.test_from)) if recipe.split else None
    return replace(recipe, exclusions=exclusions, split=split)


def with_preparation_of(earlier: PlantData | None, fresh: PlantData) -> PlantData:
    """`fresh` with the earlier tag details, rules and derived tags, if it has all of the earlier tags.

    Excluded periods are kept where they still mean the same rows, and the split only for the very same data.
    """
    if earlier is None:
        return fresh
    fresh = fresh.with_permit_of(earlier)
    old, new = earlier.recipe, fresh.recipe
    units = {column.name: column.unit for column in fresh.dataset.columns}
    same_tags = all(units.get(column.name) == column.unit for column in earlier.dataset.columns)
    if not same_tags or any(derived.name in units for derived in old.derived):
        return fresh
    raw = (
        old.tag(tag.name) if tag.name in old.names else tag
        for tag in new.tags
        if new.formula(tag.name) is None
    )
    same_data = fingerprint(earlier.dataset) == fingerprint(fresh.dataset)
    clocked = earlier.dataset.time is not None and fresh.dataset.time is not None and not old.points
    recipe = replace(
        old,
        tags=(*raw, *(old.tag(derived.name) for derived in old.derived)),
        exclusions=old.exclusions if same_data or clocked else (),
        split=old.split if same_data else None,
        interval_s=None if fresh.dataset.interval_s else old.interval_s,
        resample=None if old.points else new.resample,
    )
    return fresh.with_recipe(recipe)
