"""What the window and reports say of prepared data: findings, counts, and warnings about inputs."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from itertools import pairwise

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.text import Notice, counted, listed, quoted
from engine.data.analysis.correlation import correlation_matrix
from engine.data.analysis.leaks import sign_of_leak
from engine.data.pipeline import PreparedData
from engine.data.plant import PlantData
from engine.data.points import HINT, looks_like_points
from engine.data.recipe import Action, Fault, RowRule, raw_sources
from engine.data.roles import leaks_among, unfit_by_description
from engine.data.treatment import treatment_causes
from engine.importing.log import ImportSummary, Note
from engine.importing.time.notation import format_duration
from engine.plant.timeline import position_text, step_text

FAULT_NAMES = {
    Fault.SENTINEL: "Error code",
    Fault.RANGE: "Outside the valid range",
    Fault.OFF: "Stopped mill below zero",
    Fault.OUTAGE: "Outage",
    Fault.PURGE: "Purge or calibration",
    Fault.SPIKE: "Spike",
    Fault.FROZEN: "Frozen",
}
_DONE = {Action.EXCLUDE: "excluded", Action.REPLACE: "replaced", Action.CLIP: "clipped", Action.KEEP: "kept"}
_MOST_NAMED = 4  # The tag table marks them all.
_DUPLICATE_CORRELATION = 0.9995  # Two such inputs tell a model the same.
OFTEN_MISSING = 0.2  # A model loses every row on which an input is missing, so more deserves a warning.


@dataclass(frozen=True)
class Finding:
    """One fault in one tag: its raw rows and spells, counted, and the first spell's first and last row."""

    tag: str
    fault: Fault
    action: Action
    rows: int
    spells: int
    first_spell: tuple[int, int]


def findings(prepared: PreparedData, names: Iterable[str]) -> list[Finding]:
    found = []
    for name in names:
        for fault, rows in prepared.cleaned(name).marks.items():
            action = prepared.recipe.rule(fault, name).action
            if action is Action.REPLACE and name in prepared.outcomes:
                action = Action.EXCLUDE
            # A freeze that slips by one count midway is still one spell.
            ends = np.append(rows[:-1][np.diff(rows) > 2], rows[-1])
            found.append(Finding(name, fault, action, len(rows), len(ends), (int(rows[0]), int(ends[0]))))
    return found


@dataclass(frozen=True)
class PeriodCount:
    """A period's first and last position, its prepared rows, and those with the target and every input."""

    start: float
    end: float
    rows: int
    usable: int


def period_counts(prepared: PreparedData) -> list[PeriodCount]:
    """Of the training, the validation and the test period."""
    recipe, periods, positions = prepared.recipe, prepared.periods, prepared.timeline.prepared_positions
    complete = ~prepared.excluded
    for name in (*recipe.outputs[:1], *recipe.inputs):
        complete &= np.isfinite(prepared.values(name))
    counts = []
    for start, stop in pairwise([0, periods.validation_start, periods.test_start, len(prepared)]):
        first, last = positions.take([start, stop - 1], mode="clip").tolist()
        counts.append(PeriodCount(first, last, stop - start, int(complete[start:stop].sum())))
    return counts


def headline(prepared: PreparedData) -> str:
    recipe, rows = prepared.recipe, len(prepared)
    if recipe.target is None:
        return f"{counted(rows, 'row')} of {counted(len(recipe.tags), 'tag')}. Choose the target to model."
    usable = sum(count.usable for count in period_counts(prepared))
    share = "All" if usable == rows else f"{usable:,} of"
    inputs = counted(len(recipe.inputs), "input")
    noun = "test run" if recipe.points else "row"
    return (
        f"{share} {counted(rows, noun)} can be used to model '{recipe.title(recipe.target)}' from {inputs}."
    )


def _row_rule_text(rule: RowRule, unit: str) -> str:
    return f"'{rule.tag}' {rule.side} {rule.value:g} {unit}".strip()


def preparation_lines(plant: PlantData) -> list[str]:
    """All that was done to the tags in use, in the order in which it was done."""
    prepared, recipe = plant.prepared, plant.recipe
    timeline = prepared.timeline
    lines = [
        f"{FAULT_NAMES[found.fault]} in '{found.tag}': {counted(found.rows, 'reading')} in "
        f"{counted(found.spells, 'spell')}, {_DONE[found.action]}."
        for found in findings(prepared, raw_sources(recipe, [*recipe.outputs, *recipe.inputs]))
    ]
    if prepared.outage.any():
        done = _DONE[recipe.rule(Fault.OUTAGE).action]
        lines.append(f"The unit is off on {counted(int(prepared.outage.sum()), 'row')}, {done}.")
    lines += [f"'{derived.name}' is derived as {derived.formula}." for derived in recipe.derived]
    for period in recipe.exclusions:
        start, end = (position_text(position, timeline.time_axis) for position in (period.start, period.end))
        lines.append(f"The period from {start} to {end} is excluded.")
    if recipe.row_rules:
        rules = (_row_rule_text(rule, recipe.tag(rule.tag).unit) for rule in recipe.row_rules)
        lines.append(f"Only rows with {listed(rules, len(recipe.row_rules))} are used.")
    if recipe.resample:
        step = format_duration(timeline.step_s) if timeline.step_s else step_text(recipe.resample)
        lines.append(
            f"{counted(len(timeline.row_of), 'row is', 'rows are')} averaged over {step} into "
            f"{len(prepared):,}."
        )
    if recipe.points:
        return [*lines, "Each row is one steady test run. Only error codes and valid ranges are checked."]
    training, validation, test = (f"{count.usable:,}" for count in period_counts(prepared))
    usable = f"Usable rows: {training} for training, {validation} for validation and {test} for the test."
    dismissed = data_warnings(plant, dismissed=True) if plant.judged else []
    return [*lines, usable, *(f"Dismissed by the user: {notice.text}" for notice in dismissed)]


class Doubt(StrEnum):
    LEAK = auto()
    CONSTANT = auto()
    GAPPY = auto()
    TWIN = auto()


# What to say after the cause where one input has the doubt, and all of it where several do.
_DOUBTS = {
    Doubt.LEAK: (
        "The model will look better than it is. Ignore this tag unless you are sure of it.",
        "{count} inputs may follow the target rather than cause it: {tags}. The model will look better "
        "than it is, so ignore them unless you are sure of them.",
    ),
    Doubt.CONSTANT: (
        "Nothing can be learnt from it.",
        "{count} inputs never change before the test period, so nothing can be learnt from them: {tags}.",
    ),
    Doubt.GAPPY: (
        "The model loses those rows.",
        "{count} inputs are often missing, and the model loses those rows: {tags}.",
    ),
    Doubt.TWIN: ("One of the two is enough.", "{count} inputs duplicate others, and can be ignored: {tags}."),
}


@dataclass(frozen=True)
class InputWarning:
    """`brief` suits a table cell, and `message` stands on its own."""

    tag: str
    title: str
    doubt: Doubt
    brief: str

    @property
    def message(self) -> str:
        return f"'{self.title}' is an input, but {self.brief}. {_DOUBTS[self.doubt][0]}"


def input_warnings(prepared: PreparedData) -> list[str]:
    hints = [HINT] if looks_like_points(prepared) else []
    return [*hints, *(warning.message for warning in check_inputs(prepared))]


def data_warnings(plant: PlantData, *, dismissed: bool = False) -> list[Notice]:
    """The open warnings on the inputs and the import, or else the dismissed ones. Like ones are one."""
    inputs: dict[Doubt, dict[str, InputWarning]] = defaultdict(dict)
    for warning in check_inputs(plant.prepared):
        if ((key := f"{warning.doubt}:{warning.tag}") in plant.judged) == dismissed:
            inputs[warning.doubt][key] = warning
    notes: dict[str, dict[str, Note]] = defaultdict(dict)
    for place, note in enumerate(plant.summary.notes):
        # Later files only add notes, so a note keeps its place.
        if note.warning and ((key := f"{note.kind}:{place}") in plant.judged) == dismissed:
            notes[note.kind][key] = note
    return [
        *(Notice(_like_inputs(*like.values()), tuple(like)) for like in inputs.values()),
        *(Notice(_like_notes(plant.summary, *like.values()), tuple(like)) for like in notes.values()),
    ]


def _like_inputs(*warnings: InputWarning) -> str:
    if len(warnings) == 1:
        return warnings[0].message
    tags = quoted((warning.title for warning in warnings), _MOST_NAMED)
    return _DOUBTS[warnings[0].doubt][1].format(count=len(warnings), tags=tags)


def _like_notes(summary: ImportSummary, first: Note, *others: Note) -> str:
    (sentence,) = replace(summary, notes=(first,)).warnings()
    more = f" The import's summary has {counted(len(others), 'more warning')} of this kind."
    return sentence + more if others else sentence


def check_inputs(prepared: PreparedData) -> list[InputWarning]:
    """At most one warning for each input, judged on the rows before the test period."""
    recipe, stop = prepared.recipe, prepared.periods.test_start
    target = prepared.values(recipe.target)[:stop] if recipe.target else None
    alike = np.abs(correlation_matrix(prepared.values(name)[:stop] for name in recipe.inputs))
    # A loop makes the reagent trail NOx, and it is a cause all the same.
    causes = treatment_causes(recipe)
    unfit, warnings = leaks_among(prepared, recipe.inputs) | unfit_by_description(recipe), []
    for column, name in enumerate(recipe.inputs):
        values = prepared.values(name)[:stop]
        twins = np.flatnonzero(alike[column, :column] > _DUPLICATE_CORRELATION)
        doubt = (Doubt.LEAK, unfit[name]) if name in unfit else _on_its_own(prepared, values)
        judged = not doubt and name not in causes and not recipe.points
        if judged and target is not None and (sign := sign_of_leak(values, target, prepared.timeline)):
            doubt = Doubt.LEAK, sign
        if not doubt and len(twins):
            doubt = Doubt.TWIN, f"it duplicates '{recipe.title(recipe.inputs[twins[0]])}'"
        if doubt:
            warnings.append(InputWarning(name, recipe.title(name), *doubt))
    return warnings


def _on_its_own(prepared: PreparedData, values: FloatArray) -> tuple[Doubt, str] | None:
    present = values[np.isfinite(values)]
    kept = max(int((~prepared.excluded[: len(values)]).sum()), 1)
    if len(present) and present.min() == present.max() and not prepared.recipe.points:
        return Doubt.CONSTANT, "it never changes before the test period"
    if len(present) < (1 - OFTEN_MISSING) * kept:
        return Doubt.GAPPY, f"it is missing on {1 - len(present) / kept:.0%} of the rows"
    return None
