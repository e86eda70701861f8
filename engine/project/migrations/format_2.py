"""A project of format 2 becomes a station of one unit, whose tags are described from their names."""

import json
from collections.abc import Iterator
from dataclasses import replace

from engine.plant.measures import in_unit
from engine.plant.names import described
from engine.plant.tag import Tag
from engine.plant.titles import with_each_tag
from engine.project.codec import NamedArrays, decode
from engine.project.migrations.effects import separate_unknown_effects
from engine.project.migrations.fingerprints import restamped
from engine.project.migrations.format_1 import Json
from engine.project.project import PlantUnit, Project

_PLACES = {"stack": "stack", "before-scr": "scr-inlet"}


def to_format_3(project: Json, arrays: NamedArrays) -> Project:
    unit = {part: project.pop(part) for part in ("data", "study", "advisor")}
    typed_units = (unit["data"] or {}).get("permit", {}).pop("units", {})
    separate_unknown_effects(unit["advisor"])
    for tag in _tags(unit):
        if answer := tag.pop("location", None):
            tag |= {"place": _PLACES[answer], "stated": ["place"]}
    saved = decode(Project, json.dumps(project | {"units": [unit]}).encode(), arrays)
    return replace(saved, units=(restamped(saved.unit, _described(saved.unit, typed_units), typed_units),))


def _tags(part: object) -> Iterator[Json]:
    """Models and results keep copies of their tags."""
    if isinstance(part, dict) and isinstance(part.get("quantity"), str) and "valid_low" in part:
        yield part
    elif isinstance(part, dict | list):
        for item in part.values() if isinstance(part, dict) else part:
            yield from _tags(item)


def _described(unit: PlantUnit, typed_units: dict[str, str]) -> PlantUnit:
    """The units that were typed beside the permit move to their tags."""
    unit = with_each_tag(unit, described)
    if unit.data is None:
        return unit

    def typed(tag: Tag) -> Tag:
        return in_unit(tag, typed_units[tag.name]) if tag.name in typed_units else tag

    return replace(unit, data=with_each_tag(unit.data, typed)).with_titles()
