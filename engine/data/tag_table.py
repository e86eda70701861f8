"""The description as a table: the tag list with more columns, as `tag_list` reads it back."""

from collections.abc import Mapping

from engine.core.table import Column, Marked, ResultTable, Row
from engine.data.plant import PlantData
from engine.data.roles import guess_target, input_role, with_default_inputs
from engine.data.tag_list import BY_DEFAULT, COMMON, HEADINGS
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
    return ResultTable(columns, [row for name, plant in plants.items() for row in _rows(name, plant)])


def _rows(plant_unit: str, plant: PlantData) -> list[Row]:
    recipe = plant.recipe
    inputs = set(with_default_inputs(plant.dataset, recipe).inputs)

    def role(tag: Tag) -> str:
        usual = input_role(tag) if tag.name in inputs else Role.IGNORED
        usual = Role.TARGET if tag.name == guess_target(recipe.tags) == recipe.target else usual
        return f"{tag.role} {BY_DEFAULT}" if tag.role is usual else tag.role.value

    return [
        {
            "tag": tag.name,
            "description": tag.description,
            "unit": tag.unit,
            "plant_unit": plant_unit,
            **{aspect.value: _cell(tag, aspect) for aspect in Aspect},
            "role": role(tag),
            "guessed": ", ".join(tag.guessed),
        }
        for tag in recipe.tags
    ]


def _cell(tag: Tag, aspect: Aspect) -> Marked:
    """Empty where nothing is known, so that a description which is typed beside it can still settle it."""
    text = "" if is_blank(tag, aspect) else aspect_text(tag, aspect) or NONE
    return Marked(text, tone="warning" if aspect in tag.guessed else None)
