"""A unit's nowcasts: which tags they may read, what was learnt, and their use on new files."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.blas import on_one_thread
from engine.core.constants import DAY_S
from engine.core.errors import InputError
from engine.core.progress import Progress, Update, silent
from engine.core.series import significant
from engine.core.table import Column, Kind, Marked, ResultTable, Row
from engine.core.text import listed, quoted
from engine.data.cleaning.faults import valid_bounds
from engine.data.plant import PlantData
from engine.data.recipe import Recipe
from engine.importing.dataset import Dataset
from engine.nowcast.blocks import LONGEST_STEP_S, Blocks, Input, Run
from engine.nowcast.learning import Lack, Nowcast, learn
from engine.nowcast.purges import is_interpolated
from engine.plant.alignment import logged_rows, standing_rows
from engine.plant.clock import moment_text
from engine.plant.measures import same_unit
from engine.plant.operation import Operating
from engine.plant.tag import Location, Place, Quantity, Tag

_FAST = (Quantity.LOAD, Quantity.COAL_FLOW, Quantity.FUEL_FLOW, Quantity.MILL, Quantity.AIR_FLOW)
_FINEST_STEP_S = 10.0  # Faster rows add only noise to what is learnt.
_MOST_ROWS = 60_000  # Six weeks of minutes. Older rows are of another coal, and would only cost time.
_ODD = 0.0005  # So many readings at each end of a tag's range may be glitches.
_MARGIN = 0.2  # Of that range: so far outside it the gains still hold.
_LOWEST, _HIGHEST = 0.5, 3.0  # Times the analyser's lowest and highest: beyond, it reads air or gives a code.
_MOST_FAILED = 0.2  # Of the rows. An input that would take the failures past this is left out.
_STANDS = 10  # A slowly logged tag's reading stands for so many of its usual steps.
_OFTEN = 0.02  # Of a new file's rows. A fall-back that is more frequent gets a warning.

ASSUMED = (
    "The dead time between the fast tags and the analyser is taken for the sampling's delay, and the gradual "
    "lag after it for the furnace's. Check the delay with a test gas at the probe."
)
_LACKS = {
    Lack.CLOCK: "the rows have no clock. Give the row interval (--interval).",
    Lack.ROWS: "the rows are too far apart to show its delay. Export a row every minute or faster.",
    Lack.READINGS: "it has too few readings of the running unit. Add more days.",
    Lack.INPUTS: "no load, mill, O2, air flow or actuator can be used. Export them, or say which they are.",
    Lack.DELAY: "the fast tags show no delay. If it has one, export O2, the feeders and the dampers too.",
    Lack.GAIN: "the fast tags add too little on unseen rows. Export O2, the feeders and the dampers too.",
}


@dataclass(frozen=True, eq=False)
class Nowcasts:
    """One for each inlet analyser, learnt and tested on the rows of `period`, which are `step_s` apart.

    Each trial's `seconds` are on the plant's clock if the rows are `dated`.
    """

    each: tuple[Nowcast, ...]
    step_s: float | None = None
    period: str = ""
    dated: bool = False
    interpolated: bool = False
    simulated: bool = False

    @property
    def working(self) -> list[Nowcast]:
        return [each for each in self.each if not each.lack]

    @property
    def headline(self) -> str:
        lead = "Simulated data. " if self.simulated else ""
        if not self.each:
            return (
                "No tag is NOx at the SCR's inlet. Export that analyser, or say which it is in the Data tab."
            )
        if not (trials := [each.trial for each in self.working if each.trial]):
            return f"{lead}Nothing shows the inlet NOx sooner than the analyser does. Use the analyser."
        leads = [f"{each.sooner_s / 60:.1f}" for each in self.working if each.sooner_s is not None]
        sooner = f"{listed(dict.fromkeys(leads))} min sooner" if leads else "during the purges"
        share = np.mean([trial.error / trial.analyser_error for trial in trials])
        return f"{lead}The nowcast shows the inlet NOx {sooner}, with {share:.0%} of the analyser's error."

    @property
    def warnings(self) -> list[str]:
        lacks = [(each.blocks.analyser.tag.title, each.lack) for each in self.each if each.lack]
        told = [f"'{title}' is given as it reads: {_LACKS[lack]}" for title, lack in lacks]
        compressed = (
            "The historian has compressed the analyser's readings, which shows the future, so these "
            "figures are unsure. Learn from some days without compression before you build the nowcast."
        )
        if any(each.trial and each.trial.days < 1 for each in self.working):
            told.append("The nowcast was tested on less than a day. Add more days before you build it.")
        return [*told, *[compressed] * self.interpolated]

    @property
    def table(self) -> ResultTable:
        note = "Root mean square on the last quarter of the rows, against the analyser's own later reading."
        columns = [
            Column("tag", "Analyser"),
            Column("delay_minutes", "Delay", Kind.NUMBER, "min", note=ASSUMED),
            Column("purge_minutes", "Purge", Kind.NUMBER, "min"),
            Column("purge_every_minutes", "Every", Kind.NUMBER, "min"),
            Column("sooner_minutes", "Sooner", Kind.HOURS, "min"),
            Column("unseen_days", "Unseen days", Kind.HOURS),
            Column("analyser_error", "Its error", Kind.NUMBER, note=note),
            Column("nowcast_error", "Nowcast's error", Kind.NUMBER, note=note),
            Column("unit", "Unit"),
            Column("use", "Use"),
        ]
        rows: list[Row] = []
        for each in self.each:
            tag = each.blocks.analyser.tag
            times = each.delay_s, each.purge_s, each.purge_every_s, each.sooner_s
            values: list[float | None] = [time and time / 60 for time in times]
            if trial := each.trial:
                values += [trial.days, significant(trial.analyser_error), significant(trial.error)]
            use = Marked("analyser", tone="warning") if each.lack else Marked("nowcast", tone="good")
            figures = {column.key: value for column, value in zip(columns[1:], values, strict=False)}
            rows.append({"tag": Marked(tag.name, tag.title), "unit": tag.unit, "use": use, **figures})
        return ResultTable(columns, rows)


def analysers_of(recipe: Recipe) -> list[Tag]:
    """The measured inlet NOx of every duct. Without any, a target that is not known to be something else."""
    found = [tag for duct in recipe.description.ducts for tag in duct.inlet.candidates]
    target = recipe.tag(recipe.target) if recipe.target else None
    if target and target.quantity in (Quantity.NOX, Quantity.UNKNOWN):
        found += [target] * (
            target.location is Location.BEFORE_SCR
            or not (found or target.place or recipe.description.is_treated)
        )
    return [tag for tag in recipe.tags if tag in found and recipe.formula(tag.name) is None]


def fast_tags(recipe: Recipe) -> list[Tag]:
    """What is measured at the furnace. A reagent, an outlet or an unknown tag may follow the analyser."""
    raw = [tag for tag in recipe.tags if recipe.formula(tag.name) is None and tag not in analysers_of(recipe)]
    described = recipe.description
    found = described.readings(*_FAST) + described.readings(Quantity.OXYGEN, place=Place.FURNACE)
    found = [tag for tag in found if tag.place in (None, Place.FURNACE)]
    for actuator in described.actuators:
        found += actuator.probes or [tag for tag in actuator.signals if tag in raw][:1]
    return [tag for tag in raw if tag in found]


def learn_nowcasts(plant: PlantData, progress: Progress = silent) -> Nowcasts:
    """From the latest rows on which the unit ran. The same record always gives the same blocks."""
    recipe, prepared = plant.recipe, plant.prepared
    if not (analysers := analysers_of(recipe)):
        return Nowcasts(())
    record, timeline = prepared.record, prepared.timeline
    if not timeline.raw_step_s or timeline.raw_step_s > LONGEST_STEP_S:
        lack = Lack.ROWS if timeline.raw_step_s else Lack.CLOCK
        unranged = (Blocks(Input(tag, -np.inf, np.inf), np.inf) for tag in analysers)
        return Nowcasts(tuple(Nowcast(blocks, lack) for blocks in unranged))
    seconds = _seconds(plant.dataset, timeline.raw_step_s)
    step_s = timeline.raw_step_s * max(round(_FINEST_STEP_S / timeline.raw_step_s), 1)
    usable = ~prepared.raw_excluded & np.isin(record.operation.states, (Operating.RUNNING, Operating.UNKNOWN))
    usable &= (np.diff(seconds // step_s, prepend=-1) > 0) | (step_s == timeline.raw_step_s)
    rows = np.flatnonzero(usable)[-_MOST_ROWS:]
    tags, inputs = [*analysers, *fast_tags(recipe)], dict[Tag, Input]()
    columns = _columns(plant, plant.dataset, seconds, tags)
    for tag in tags:
        progress(Update(f"Reading {tag.title}", 0.3 * len(inputs) / len(tags)))
        readings, values = record.readings(tag.name), columns[tag.name]
        # A purge is left as it was read, since the blocks must cope with it.
        faulty = np.isfinite(readings.raw) & ~readings.counts
        columns[tag.name] = values[rows] if tag in analysers else np.where(faulty, np.nan, values)[rows]
        inputs[tag] = _ranged(tag, readings.values[rows], tag in analysers)
    fast, found = _dependable([inputs[tag] for tag in tags[len(analysers) :]], columns), list[Nowcast]()
    for tag in analysers:
        progress(Update(f"Learning {tag.title}", 0.3 + 0.7 * len(found) / len(analysers)))
        with on_one_thread():
            each = learn(inputs[tag], fast, seconds[rows], columns)
        if each.trial and timeline.time_axis:
            positions = timeline.positions[rows[-len(each.trial.seconds) :]]
            each = replace(each, trial=replace(each.trial, seconds=positions))
        found.append(each)
    ends = timeline.positions[np.append(rows[:1], rows[-1:])]
    period = " to ".join(moment_text(end, timeline.time_axis) for end in ends)
    interpolated = any(is_interpolated(columns[tag.name]) for tag in analysers)
    return Nowcasts(tuple(found), step_s, period, timeline.time_axis, interpolated, plant.dataset.simulated)


def apply_nowcasts(
    found: Nowcasts, plant: PlantData, later: Dataset
) -> tuple[dict[str, FloatArray], list[str]]:
    """Each analyser's nowcast on every row of a file, with warnings. Nothing in the file is cleaned."""
    seconds = _seconds(later, later.interval_s or plant.prepared.timeline.raw_step_s or DAY_S)
    analysers = [each.blocks.analyser.tag for each in found.each]
    if not any(later.find(tag.name) for tag in analysers):
        raise InputError(
            f"The files lack {quoted(tag.name for tag in analysers)}, on which the nowcast builds."
        )
    tags = list(dict.fromkeys([*analysers, *(one.tag for each in found.each for one in each.blocks.inputs)]))
    columns, results, warnings = _columns(plant, later, seconds, tags), {}, []
    if absent := [tag.name for tag in tags if not later.find(tag.name)]:
        warnings.append(f"The files lack {quoted(absent)}. Export the tags that the nowcast learnt from.")
    for each in found.each:
        run, tag = Run(each.blocks, seconds, columns), each.blocks.analyser.tag
        results[tag.name] = run.nowcast()
        if not each.lack and (share := np.mean(~run.active | run.starts)) > _OFTEN:
            ranged = (each.blocks.analyser, *each.blocks.inputs)
            worst = min(ranged, key=lambda one: one.is_good(columns[one.tag.name]).sum())
            failed = np.mean(~worst.is_good(columns[worst.tag.name])) > share / len(ranged)
            cause = (
                f"'{worst.tag.title}' is missing or out of its range"
                if failed
                else "it stands still, or the rows are too far apart"
            )
            warnings.append(
                f"'{tag.title}' is given as it reads on {share:.0%} of the rows, most often as {cause}."
            )
    if found.working and any(is_interpolated(columns[tag.name]) for tag in analysers):
        warnings.append("The files are compressed, so their rows already show some of the future.")
    return results, warnings


def _seconds(dataset: Dataset, step_s: float) -> FloatArray:
    """The time since the first row. A day is put before another recording, and where the clock steps back."""
    steps = (
        np.full(len(dataset), step_s) if dataset.time is None else np.diff(dataset.seconds, prepend=np.inf)
    )
    steps[list(dataset.breaks)] = DAY_S
    return np.cumsum(np.where(steps < 0, DAY_S, steps))


def _columns(
    plant: PlantData, dataset: Dataset, seconds: FloatArray, tags: Iterable[Tag]
) -> dict[str, FloatArray]:
    """The tags as a control system had them: one that the plant logs slowly stands between its readings."""
    columns, record = {}, plant.prepared.record
    for tag in tags:
        column, usual = dataset.find(tag.name), record.usual(tag.name)
        columns[tag.name] = column.values if column else np.full(len(dataset), np.nan)
        units = [unit for unit in (tag.unit, record.columns[tag.name].unit) if unit]
        if column and column.unit and units and not any(same_unit(column.unit, unit) for unit in units):
            raise InputError(f"'{tag.name}' is in {column.unit} in these files. Export it in {units[0]}.")
        if column and usual and usual.every > 1:
            lasting = _STANDS * record.spacing_s(tag.name)
            columns[tag.name] = column.values[standing_rows(logged_rows(column), seconds, lasting)]
    return columns


def _ranged(tag: Tag, values: FloatArray, is_analyser: bool) -> Input:
    """With the range in which it is believed, which is empty for an input that never moved."""
    values = values[np.isfinite(values)]
    low, high = np.quantile(values, [_ODD, 1 - _ODD]) if len(values) else (0, 0)
    if low == high and not is_analyser:
        return Input(tag, np.inf, np.inf)
    margin = _MARGIN * (high - low)
    low, high = (
        (max(_LOWEST * low, high / 100), _HIGHEST * high) if is_analyser else (low - margin, high + margin)
    )
    bounds = valid_bounds(tag)
    return Input(tag, max(significant(low, 4), bounds[0]), min(significant(high, 4), bounds[1]))


def _dependable(inputs: list[Input], columns: dict[str, FloatArray]) -> list[Input]:
    """Those that seldom fail, since the nowcast falls back when any one does."""
    failed = {each: ~each.is_good(columns[each.tag.name]) for each in inputs}
    ordered = sorted(inputs, key=lambda each: failed[each].sum())
    unions = np.logical_or.accumulate([failed[each] for each in ordered])
    kept = [
        each for each, union in zip(ordered, unions, strict=True) if union.sum() < _MOST_FAILED * len(union)
    ]
    return [each for each in inputs if each in kept]
