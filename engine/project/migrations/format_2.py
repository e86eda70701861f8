"""A project of format 2 becomes a station of one unit, whose tags are described from their names."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from engine.data.recipe import with_sources
from engine.importing.dataset import Dataset
from engine.plant.measures import in_unit
from engine.plant.proposal import proposed
from engine.plant.proposal.names import guess_unit
from engine.plant.tag import Aspect, Quantity, Signal, Tag
from engine.plant.titles import with_each_tag
from engine.project.codec import NamedArrays, decode
from engine.project.migrations.effects import separate_unknown_effects
from engine.project.migrations.fingerprints import restamped
from engine.project.migrations.format_1 import Json
from engine.project.migrations.set_points import is_set_point
from engine.project.project import PlantUnit, Project

_PLACES = {"stack": "stack", "before-scr": "scr-inlet"}
_DESCRIBING = ("unit", "guessed", "stated", *(name for aspect in Aspect for name in aspect.fields))
# Format 2 had no finer words for these, and their readings are cleaned alike.
_FLOWS = (Quantity.FLUE_GAS_FLOW, Quantity.FUEL_FLOW)
_FINER = {
    Quantity.FLOW: _FLOWS,
    Quantity.TEMPERATURE: (Quantity.STEAM_TEMPERATURE,),
    Quantity.OTHER_EMISSION: (Quantity.SO2, Quantity.HCL, Quantity.SLIP),
    Quantity.UNKNOWN: (
        *_FLOWS,
        Quantity.HEAT_INPUT,
        Quantity.HEAT_RATE,
        Quantity.MOISTURE,
        Quantity.UNBURNT_CARBON,
        Quantity.RUN_NUMBER,
    ),
}


def to_format_3(project: Json, arrays: NamedArrays) -> Project:
    unit = {part: project.pop(part) for part in ("data", "study", "advisor")}
    unit["name"] = (unit["data"] or {}).get("reporting", {}).pop("unit_name", "")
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
    recipes = [model.recipe.recipe for model in unit.study.models]
    recipes += [unit.data.recipe] if unit.data else []
    used = {name for recipe in recipes for name in with_sources(recipe, [*recipe.outputs, *recipe.inputs])}
    dataset, tags = (unit.data.dataset, unit.data.recipe.tags) if unit.data else (Dataset(()), ())

    @cache
    def described(tag: Tag) -> Tag:
        """A copy in a model or result may have had another text, unit or quantity than the data's tag."""
        at = next((place for place, each in enumerate(tags) if each.name == tag.name), len(tags))
        same = at < len(tags) and _wording(tags[at]) == _wording(tag)
        found = whole[at] if same else _all_described(dataset, (*tags[:at], tag, *tags[at + 1 :]), used)[at]
        return replace(tag, **{name: getattr(found, name) for name in _DESCRIBING})

    whole = _all_described(dataset, tags, used)
    unit = with_each_tag(unit, described)
    if unit.data is None:
        return unit

    def typed(tag: Tag) -> Tag:
        return in_unit(tag, typed_units[tag.name]) if tag.name in typed_units else tag

    return replace(unit, data=with_each_tag(unit.data, typed)).with_titles()


def _wording(tag: Tag) -> tuple[object, ...]:
    return tag.unit, tag.description, tag.quantity, tag.place


def _all_described(dataset: Dataset, tags: Sequence[Tag], used: set[str]) -> list[Tag]:
    """As they would be proposed today, except where that would change how their readings are cleaned."""
    old = {tag.name: tag for tag in tags}
    tags = [replace(tag, unit=tag.unit or guess_unit(tag.name)) for tag in tags]
    # Each tag is first proposed from its words alone, to see whether its quantity was the user's.
    blank = proposed(dataset, [replace(tag, quantity=Quantity.UNKNOWN) for tag in tags])
    held = [_as_cleaned(old[tag.name], tag, tag.name in used) for tag in blank if tag.name in old]
    found = {tag.name: tag for tag in proposed(dataset, held)}
    return [found[tag.name] for tag in tags]


def _as_cleaned(old: Tag, new: Tag, used: bool) -> Tag:
    """Where cleaning would differ, what format 2 took the tag for is stated, so that it lasts."""
    unknown_output = old.quantity is Quantity.UNKNOWN and old.role.is_output
    if new.quantity is not old.quantity and (
        unknown_output or new.quantity not in _FINER.get(old.quantity, ())
    ):
        new = new.stating(Aspect.QUANTITY, quantity=old.quantity)
    was_reading = not is_set_point(old.name, old.description)
    counts = old.quantity is Quantity.LOAD or (old.quantity.is_analysed and used)
    if counts and was_reading and not new.is_reading:
        # Taken for a reading, it must not pass for one more probe of its actuator.
        own = old.plain_title if new.actuator else ""
        return new.stating(Aspect.SIGNAL, signal=Signal.READING).stating(Aspect.ACTUATOR, actuator=own)
    return (
        new.stating(Aspect.SIGNAL, signal=Signal.SET_POINT)
        if counts and new.is_reading > was_reading
        else new
    )
