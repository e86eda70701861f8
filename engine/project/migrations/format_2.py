"""A project of format 2 becomes a station of one unit, whose tags are described from their names."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from engine.data.recipe import Fault, Recipe, with_sources
from engine.importing.dataset import Dataset
from engine.importing.log import Import
from engine.plant.measures import in_unit
from engine.plant.proposal import proposed
from engine.plant.proposal.names import guess_unit
from engine.plant.tag import Aspect, Quantity, Signal, Tag
from engine.plant.titles import with_each_tag
from engine.project.codec import NamedArrays, decode
from engine.project.migrations.fingerprints import is_set_point, restamped
from engine.project.migrations.format_1 import Json
from engine.project.migrations.watched_export import with_export_joined
from engine.project.project import PlantUnit, Project

_NOT_SHOWN = "The data does not show its effect."
_GREYBOX_DEFAULTS = [
    {"max_terms": 12, "generations": generations, "population": 120, "dynamic": True, "seed": 0}
    for generations in (60, 90)  # Of formats 1 and 2.
]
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
    (unit["study"].get("review") or {}).pop("export", None)  # The list of imports knows the files now.
    date_corrections(unit["study"])
    drop_default_budget(unit["study"])
    for tag in _tags(unit):
        if answer := tag.pop("location", None):
            tag |= {"place": _PLACES[answer], "stated": ["place"]}
    watched = unit["advisor"].pop("export", None)
    export = decode(Import, json.dumps(watched).encode(), arrays) if watched else None
    saved = decode(Project, json.dumps(project | {"units": [unit]}).encode(), arrays)
    described = _described(saved.unit, typed_units)
    rows = export.dataset if export else None
    opened = saved.with_unit_at(0, restamped(saved.unit, described, typed_units, rows))
    return with_export_joined(opened, export) if export else opened


def date_corrections(study: Json) -> None:
    """An advised correction becomes a change of the plant, at the last row that showed it."""
    for decision in (study.get("review") or {}).get("decisions", ()):
        if correction := decision.pop("correction", None):
            found = {"since": correction["until"], "correction": correction, "time_axis": True}
            decision["change"] = {"target": decision["target"], **found}


def drop_default_budget(study: Json) -> None:
    """Grey-box settings that nobody touched take today's defaults, and so still outdate no model."""
    settings = study["greybox_settings"]
    chosen = {name: value for name, value in settings.items() if value not in (None, [])}
    if chosen in _GREYBOX_DEFAULTS:
        del settings["generations"], settings["population"]


def separate_unknown_effects(advisor: Json) -> None:
    """Format 2 kept an effect that was not known as one of no basis and no size."""
    advice, tests = advisor.get("advice") or {}, advisor.get("tests", [])
    for holder in (advice, *(output for day in tests for output in day["findings"]["outputs"])):
        for effect in holder.get("effects", []):
            if effect["basis"] == "none":
                for key in ("basis", "per_unit", "low", "high", "moves"):
                    del effect[key]
                effect["reason"] = holder.get("withheld", {}).get(effect["tag"]["name"], _NOT_SHOWN)
            else:
                del effect["leader"]


def _tags(part: object) -> Iterator[Json]:
    """Models and results keep copies of their tags."""
    if isinstance(part, dict) and isinstance(part.get("quantity"), str) and "valid_low" in part:
        yield part
    elif isinstance(part, dict | list):
        for item in part.values() if isinstance(part, dict) else part:
            yield from _tags(item)


def _described(unit: PlantUnit, typed_units: dict[str, str]) -> PlantUnit:
    """The units that were typed beside the permit move to their tags."""
    dataset, tags = (unit.data.dataset, unit.data.recipe.tags) if unit.data else (Dataset(()), ())

    @cache
    def described(tag: Tag) -> Tag:
        """A copy in a model or result may have had another text, unit or quantity than the data's tag."""
        at = next((place for place, each in enumerate(tags) if each.name == tag.name), len(tags))
        same = at < len(tags) and _wording(tags[at]) == _wording(tag)
        found = whole[at] if same else _all_described(dataset, (*tags[:at], tag, *tags[at + 1 :]))[at]
        return replace(tag, **{name: getattr(found, name) for name in _DESCRIBING})

    whole = _all_described(dataset, tags)
    unit = with_each_tag(unit, described)
    models = (
        replace(model, recipe=replace(model.recipe, recipe=_still_freezing(model.recipe.recipe)))
        for model in unit.study.models
    )
    unit = replace(unit, study=replace(unit.study, models=tuple(models)))
    if unit.data is None:
        return unit

    def typed(tag: Tag) -> Tag:
        return in_unit(tag, typed_units[tag.name]) if tag.name in typed_units else tag

    data = with_each_tag(unit.data.with_recipe(_still_freezing(unit.data.recipe)), typed)
    return replace(unit, data=data).with_titles()


def _wording(tag: Tag) -> tuple[object, ...]:
    return tag.unit, tag.description, tag.quantity, tag.place


def _all_described(dataset: Dataset, tags: Sequence[Tag]) -> list[Tag]:
    """As they would be proposed today, except where that would change how their readings are cleaned."""
    old = {tag.name: tag for tag in tags}
    tags = [replace(tag, unit=tag.unit or guess_unit(tag.name)) for tag in tags]
    # A derived tag would keep the quantity that it has, and never get a finer one.
    fresh = proposed(dataset, [replace(tag, quantity=Quantity.UNKNOWN) for tag in tags])
    held = [_as_cleaned(old[tag.name], tag) for tag in fresh if tag.name in old]
    found = {tag.name: tag for tag in proposed(dataset, held)}
    return [found[tag.name] for tag in tags]


def _as_cleaned(old: Tag, new: Tag) -> Tag:
    """Where cleaning would differ, what format 2 took the tag for is stated, so that it lasts."""
    is_finer = new.quantity in _FINER.get(old.quantity, ())
    # An output of unknown quantity was cleaned as an analyser.
    if new.quantity is not old.quantity and (
        not is_finer or (old.role.is_output and old.quantity is Quantity.UNKNOWN)
    ):
        new = new.stating(Aspect.QUANTITY, quantity=old.quantity)
    was_set = is_set_point(old.name, old.description)
    # The measured loads showed the outages.
    if (was_set and new.is_reading) or (old.quantity is Quantity.LOAD and not was_set and not new.is_reading):
        return new.stating(Aspect.SIGNAL, signal=Signal.SET_POINT if was_set else Signal.READING)
    return new


def _still_freezing(recipe: Recipe) -> Recipe:
    """Format 2 took such an input as O2's bias for an analyser, and looked for freezes in it."""
    for tag in map(recipe.tag, sorted(with_sources(recipe, recipe.inputs))):
        if tag.quantity.is_analysed and not tag.is_reading and not is_set_point(tag.name, tag.description):
            recipe = recipe.with_rule(replace(recipe.rule(Fault.FROZEN, tag.name), tag=tag.name))
    return recipe
