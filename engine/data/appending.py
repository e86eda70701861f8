"""Adding later files to a project's data, with its recipe kept."""

from dataclasses import replace

import numpy as np

from engine.core.errors import InputError
from engine.core.text import quoted
from engine.data.dataset import Dataset
from engine.data.guessing import guess_tag
from engine.data.plant import PlantData
from engine.data.reading.joining import combine
from engine.data.reading.summary import Import
from engine.data.recipe import Exclusion, Recipe, Split
from engine.data.timeline import has_time_axis, positions_of
from engine.data.units import same_unit


def continues(plant: PlantData, later: Dataset) -> bool:
    """Whether the files hold most of the project's tags, as next month's export would."""
    return 2 * sum(later.find(column.name) is not None for column in plant.dataset.columns) > len(
        plant.dataset.columns
    )


def joined(plant: PlantData, later: Import) -> Import:
    """The project's rows and the new ones as one import."""
    for column in plant.dataset.columns:
        typed, new = plant.recipe.tag(column.name).unit, later.dataset.find(column.name)
        if not column.unit and typed and new and new.unit and not same_unit(typed, new.unit):
            raise InputError(
                f"'{column.name}' is in {new.unit} in the new files, but in {typed} here. "
                f"Export it in {typed}."
            )
    return combine(Import(plant.dataset, plant.options, plant.summary), later)


def with_joined(plant: PlantData, whole: Import) -> PlantData:
    """The plant with the result of `joined` as its data. Tags that only the new files have are ignored."""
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
    recipe = replace(recipe, tags=(*raw, *map(recipe.tag, derived)))
    if has_time_axis(plant.dataset) and not has_time_axis(dataset):
        recipe = _by_row(recipe, plant.dataset)
    return PlantData(dataset, whole.options, whole.summary, recipe)


def _by_row(recipe: Recipe, dataset: Dataset) -> Recipe:
    """The recipe with its times turned into rows of `dataset`, for data without a single time axis."""
    positions = positions_of(dataset)

    def row(position: float) -> float:
        return float(np.searchsorted(positions, position))

    exclusions = tuple(Exclusion(row(period.start), row(period.end)) for period in recipe.exclusions)
    split = Split(row(recipe.split.validation_from), row(recipe.split.test_from)) if recipe.split else None
    return replace(recipe, exclusions=exclusions, split=split)
