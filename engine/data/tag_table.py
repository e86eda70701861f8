"""The description as a table: the tag list with more columns, as `tag_list` reads it back."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from engine.core.table import Column, Marked, ResultTable, Row
from engine.data.plant import PlantData
from engine.data.recipe import Recipe
from engine.data.roles import guess_target, with_default_inputs
from engine.data.tag_list import BY_DEFAULT, COMMON, HEADINGS
from engine.importing.dataset import Dataset
from engine.plant.aspects import NONE, aspect_choices, aspect_text, is_blank
from engine.plant.tag import Aspect, Role, Tag


def tag_table(plants: Mapping[str, PlantData]) -> ResultTable:
    """A row for each tag of each unit of the station, by the unit's name."""
    tags = tuple(tag for plant in plants.values() for tag in plant.recipe.tags)
    choices = {
        "plant_unit": (*filter(None, plants), COMMON),
        **{aspect.value: aspect_choices(aspect, tags) for aspect in Aspect},
        "role": tuple(role.value for role in Role),
    }
    columns = [Column(key, heading, choices=choices.get(key, ())) for key, heading in HEADINGS.items()]
    rows: dict[str, list[Row]] = defaultdict(list)
    for name, plant in plants.items():
        for row in _rows(name, plant):
            rows[str(row["tag"])].append(row)
    return ResultTable(columns, [row for alike in rows.values() for row in _merged(alike, len(plants))])


def default_roles(dataset: Dataset, recipe: Recipe) -> dict[str, Role]:
    """Each tag's role if the user chose none, given what is modelled."""
    ignored = (tag if tag.role.is_output else replace(tag, role=Role.IGNORED) for tag in recipe.tags)
    usual = with_default_inputs(dataset, replace(recipe, tags=tuple(ignored)))
    roles = {tag.name: Role.IGNORED if tag.role.is_output else tag.role for tag in usual.tags}
    target = recipe.target
    return roles | ({target: Role.TARGET} if target and target == guess_target(recipe.tags) else {})


def _rows(plant_unit: str, plant: PlantData) -> list[Row]:
    recipe, usual = plant.recipe, default_roles(plant.dataset, plant.recipe)
    return [
        {
            "tag": tag.name,
            "description": tag.description,
            "unit": tag.unit,
            "plant_unit": plant_unit,
            **{aspect.value: _cell(tag, aspect) for aspect in Aspect},
            "role": f"{tag.role} {BY_DEFAULT}"
            if tag.role is usual[tag.name] and not tag.set_aside
            else tag.role.value,
            "guessed": ", ".join(tag.guessed),
        }
        for tag in recipe.tags
    ]


def _merged(rows: list[Row], units: int) -> list[Row]:
    """A tag of all units has one row, unless they describe it differently."""
    common = [{**row, "plant_unit": COMMON} for row in rows]
    return [common[0]] if len(rows) == units > 1 and all(row == common[0] for row in common) else rows


def _cell(tag: Tag, aspect: Aspect) -> Marked:
    """Empty where nothing is known, so that a description which is typed beside it can still settle it."""
    text = "" if is_blank(tag, aspect) else aspect_text(tag, aspect) or NONE
    return Marked(text, tone="warning" if aspect in tag.guessed else None)
