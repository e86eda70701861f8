"""What both exports must know of a model besides its formulas, and what they tell their user."""

from dataclasses import dataclass

import numpy as np

from engine.core.text import with_unit
from engine.core.version import VERSION
from engine.data.reading.durations import format_duration
from engine.data.tags import Tag
from engine.study.trained import TrainedModel
from engine.study.verdict import verdict, warnings_of

HALVINGS = 52
"""Bisections that find a steady state. They shrink `steady_bracket` to 3e-14 of the target's range."""


@dataclass(frozen=True)
class Input:
    """An input that the model reads: its column, the range it was trained on, and its formula if derived."""

    column: int
    tag: Tag
    low: float
    high: float
    formula: str | None


def inputs_of(model: TrainedModel) -> list[Input]:
    found = []
    for column in model.delivered.inputs:
        tag, values = model.input_tags[column], model.signals.inputs[:, column]
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        found.append(Input(column, tag, low, high, model.recipe.recipe.formula(tag.name)))
    return found


def steady_bracket(model: TrainedModel) -> tuple[float, float]:
    """Levels far outside the bounds in which every member holds its output, centred on the target's mean."""
    target = model.signals.target
    middle, reach = float(np.nanmean(target)), 64 * float(np.nanmax(target) - np.nanmin(target))
    return middle - reach, middle + reach


def notes_on(model: TrainedModel, out_of_date: bool) -> list[str]:
    target = with_unit(model.target, model.target_tag.unit)
    spacing = f"one every {format_duration(model.step_s)}" if model.step_s else "spaced as in training"
    means = ", each the mean over its step" if model.recipe.recipe.resample else ""
    notes = [
        f"'{model.name}', a {model.kind.label} model of {target}, exported by Fluewise {VERSION}.",
        verdict(model),
        *warnings_of(model),
        "Inputs are in the plant's own units and are taken as they are: nothing is cleaned here.",
    ]
    if model.delivered.memory or means:
        notes.append(f"Rows must be in time order, {spacing}{means}.")
    notes += [f"Supply '{one.tag.name}' as {one.formula}." for one in inputs_of(model) if one.formula]
    if out_of_date:
        notes.append(
            "Out of date: the project's data or its preparation changed after this model was trained."
        )
    return notes
