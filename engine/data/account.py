"""What preparing did to the data, counted and in sentences, for the window and for reports."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from engine.core.text import counted, listed, quoted
from engine.data.lineage import raw_sources
from engine.data.plant import PlantData
from engine.data.preparing import Prepared
from engine.data.reading.durations import format_duration
from engine.data.recipe import Action, Fault, RowRule
from engine.data.timeline import position_text, step_text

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


@dataclass(frozen=True)
class Finding:
    """One fault in one tag: its raw rows and spells, counted, and the first spell's first and last row."""

    tag: str
    fault: Fault
    action: Action
    rows: int
    spells: int
    first_spell: tuple[int, int]


def findings(prepared: Prepared, names: Iterable[str]) -> list[Finding]:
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


def period_counts(prepared: Prepared) -> list[PeriodCount]:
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


def headline(prepared: Prepared) -> str:
    recipe, rows = prepared.recipe, len(prepared)
    if recipe.target is None:
        return f"{counted(rows, 'row')} of {counted(len(recipe.tags), 'tag')}. Choose the target to model."
    usable = sum(count.usable for count in period_counts(prepared))
    share = "All" if usable == rows else f"{usable:,} of"
    inputs = counted(len(recipe.inputs), "input")
    return f"{share} {counted(rows, 'row')} can be used to model '{recipe.target}' from {inputs}."


def row_rule_text(rule: RowRule, unit: str) -> str:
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
    lines += [f"{quoted([derived.name])} is derived as {derived.formula}." for derived in recipe.derived]
    for period in recipe.exclusions:
        start, end = (position_text(position, timeline.time_axis) for position in (period.start, period.end))
        lines.append(f"The period from {start} to {end} is excluded.")
    if recipe.row_rules:
        rules = (row_rule_text(rule, recipe.tag(rule.tag).unit) for rule in recipe.row_rules)
        lines.append(f"Only rows with {listed(rules, len(recipe.row_rules))} are used.")
    if recipe.resample:
        step = format_duration(timeline.step_s) if timeline.step_s else step_text(recipe.resample)
        lines.append(
            f"{counted(len(timeline.row_of), 'row is', 'rows are')} averaged over {step} into "
            f"{len(prepared):,}."
        )
    lines.append(
        "Usable rows: {:,} for training, {:,} for validation and {:,} for the test.".format(
            *(count.usable for count in period_counts(prepared))
        )
    )
    return lines
