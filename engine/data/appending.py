"""Adding later files to a project's data, with its recipe kept."""

from dataclasses import replace

import numpy as np

from engine.core.errors import InputError
from engine.core.text import quoted
from engine.data.dataset import Dataset
from engine.data.guessing import guess_tag
from engine.data.plant import PlantData
from engine.data.reading.durations import format_duration
from engine.data.reading.joining import combine
from engine.data.reading.summary import Import
from engine.data.recipe import Exclusion, Recipe, Split, Step
from engine.data.timeline import GAP_STEPS, clock_step_s, has_time_axis, positions_of
from engine.data.units import same_unit


def continues(plant: PlantData, later: Dataset) -> bool:
    """Whether the files hold most of the project's tags, as next month's export would."""
    shared = [column for column in plant.dataset.columns if later.find(column.name)]
    return 2 * len(shared) > len(plant.dataset.columns)


def _check_typed_units(plant: PlantData, later: Import) -> None:
    """Joining compares the units that files state, and cannot know those that the user typed."""
    for column in plant.dataset.columns:
        typed, new = plant.recipe.tag(column.name).unit, later.dataset.find(column.name)
        if not column.unit and typed and new and new.unit and not same_unit(typed, new.unit):
            raise InputError(
                f"'{column.name}' is in {new.unit} in the new files, but in {typed} here. "
                f"Export it in {typed}."
            )


def with_later(plant: PlantData, later: Import) -> PlantData:
    """The plant with the new rows added. Tags that only the new files have are ignored."""
    _check_typed_units(plant, later)
    whole = combine(Import(plant.dataset, plant.options, plant.summary), later)
    recipe, dataset = plant.recipe, whole.dataset
    derived = [derived.name for derived in recipe.derived]
    if clashes := [name for name in derived if dataset.find(name)]:
        raise InputError(
            f"The new files have {quoted(clashes)}, which is a derived tag here. Remove that tag first."
        )
    raw = (
        recipe.tag(column.name) if column.name in recipe.names else guess_tag(column)
        for column in dataset.columns
    )
    recipe = replace(
        recipe, tags=(*raw, *map(recipe.tag, derived)), resample=_common_step(plant, later.dataset)
    )
    if has_time_axis(plant.dataset) and not has_time_axis(dataset):
        recipe = _by_row(recipe, plant.dataset)
    return PlantData(dataset, whole.options, whole.summary, recipe)


def _common_step(plant: PlantData, later: Dataset) -> Step | None:
    """Faster rows are averaged to the project's step. Slower ones would not follow each other."""
    step_s, resample = plant.prepared.timeline.step_s, plant.recipe.resample
    if later.time is None or step_s is None or not (later_s := clock_step_s(later.time)):
        return resample
    if later_s > GAP_STEPS * step_s:
        raise InputError(
            f"The new files have a row every {format_duration(later_s)}, and this data every "
            f"{format_duration(step_s)}. "
            f"Export them faster, or average this data over {format_duration(later_s)} first."
        )
    return Step(step_s, "s") if GAP_STEPS * later_s < step_s else resample


def _by_row(recipe: Recipe, dataset: Dataset) -> Recipe:
    """The recipe with its times turned into rows of `dataset`, for data without a single time axis."""
    positions = positions_of(dataset)

    def row(position: float) -> float:
        return float(np.searchsorted(positions, position))

    exclusions = tuple(Exclusion(row(period.start), row(period.end)) for period in recipe.exclusions)
    split = Split(row(recipe.split.validation_from), row(recipe.split.test_from)) if recipe.split else None
    return replace(recipe, exclusions=exclusions, split=split)
