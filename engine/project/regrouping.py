"""Moving tags between a project's units: as stated, all into one, or one into several."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import count

import numpy as np

from engine.core.errors import InputError
from engine.data.permit import Permit
from engine.data.plant import PlantData, new_plant_data, with_preparation_of
from engine.data.recipe import Recipe, with_sources
from engine.data.roles import with_described
from engine.importing.dataset import Column, Dataset
from engine.importing.log import Import
from engine.importing.merge import combine
from engine.plant.tag import Role, Tag
from engine.plant.units import Part, own_name, split
from engine.project.project import Project
from engine.project.station import all_named, is_called, new_units, ownerless_in, plant_of, with_units


def as_one_unit(project: Project) -> Project:
    """All tags in one unit, under their full names. It keeps the selected unit's permit and models."""
    whole = joined(project.plants)

    def unmarked(columns: Iterable[Column]) -> tuple[Column, ...]:
        return tuple(replace(each, plant_unit="") for each in columns)

    dataset = whole.dataset
    dataset = replace(dataset, columns=unmarked(dataset.columns), labels=unmarked(dataset.labels))
    plant = _carried_over(project.plant, new_plant_data(replace(whole, dataset=dataset)))
    entries = {entry.key: entry for unit in (*project.units, project.unit) for entry in unit.log_entries}
    unit = replace(project.unit, data=plant, name="", mark="", log_entries=(*entries.values(),)).with_titles()
    return replace(project, units=(unit,), selected=0)


def as_several_units(project: Project) -> Project:
    """The only unit, split by the marks of its tags as a new export would be."""
    parts = split(project.plant.dataset)
    if not parts[1:]:
        raise InputError(
            "The tags have no marks of several units, such as U1 and U2. Name their units in a tag list."
        )
    return _from_one(project, joined([project.plant]), parts)


def regrouped(project: Project, stated: Mapping[str, str]) -> Project:
    """With each of these tags in the unit of that name, which may be new. "" makes a tag common to all."""
    present = _owners(project)
    wanted = {
        tag: next((unit.mark or unit.name for unit in project.units if is_called(unit, name)), name)
        for tag, name in stated.items()
        if tag in present
    }
    if not (moved := {name: mark for name, mark in wanted.items() if mark != present[name]}):
        return project
    whole = joined(project.plants)
    if not project.units[1:]:
        parts = split(whole.dataset, wanted)
        return _from_one(project, whole, parts) if parts[1:] and len(set(wanted.values())) > 1 else project
    ownerless = {name for plant in project.plants for name in ownerless_in(plant)} - moved.keys()
    parts = [
        replace(part, ownerless=tuple(c.name for c in part.dataset.columns if c.name in ownerless))
        for part in split(whole.dataset, present | moved)
    ]
    by_mark, kept = {part.mark: part for part in parts}, []
    for unit in project.units:
        if unit.data is None or (part := by_mark.pop(unit.mark or unit.name, None)) is None:
            if unit.study.models:
                raise InputError(
                    f"No tag would be left in '{unit.title}', which has models. Remove it first."
                )
        elif moved.keys().isdisjoint(c.name for each in (unit.data, part) for c in each.dataset.columns):
            kept.append(unit)
        else:
            plant = _carried_over(unit.data, plant_of(whole, part))
            kept.append(replace(unit, data=plant, mark=part.mark).with_titles())
    if not kept:
        return _from_one(project, whole, parts)
    place = next((place for place, unit in enumerate(kept) if unit.key == project.unit.key), 0)
    moved_to = with_units(
        replace(project, units=tuple(kept), selected=place), new_units(whole, by_mark.values())
    )
    return _with_logs_of(project, moved_to)


def _from_one(project: Project, whole: Import, parts: Sequence[Part]) -> Project:
    """The part with the target carries on the selected unit's work. The others keep what the user stated."""
    earlier = project.plant
    heir = next((n for n, part in enumerate(parts) if part.dataset.find(earlier.recipe.target or "")), 0)
    units, keys = new_units(whole, parts), count(max(unit.key for unit in project.units) + 1)
    for place, unit in enumerate(units):
        assert unit.data is not None
        if place == heir:
            data = _carried_over(earlier, unit.data)
            units[place] = replace(project.unit, data=data, name=unit.name, mark=unit.mark).with_titles()
        else:
            units[place] = replace(unit, data=_as_stated(earlier, unit.data), key=next(keys))
    units = [replace(unit, log_entries=project.unit.log_entries) for unit in units]
    return _with_logs_of(project, all_named(replace(project, units=tuple(units), selected=heir)))


def _with_logs_of(earlier: Project, project: Project) -> Project:
    """An entry goes where its tag has gone. Others stay, and those of a unit that is no more go to all."""
    tags = {unit.key: set(unit.data.recipe.names if unit.data else ()) for unit in project.units}
    logs = {unit.key: {entry.key: entry for entry in unit.log_entries} for unit in project.units}
    for unit in earlier.units:
        for entry in unit.log_entries:
            holders = [key for key, names in tags.items() if entry.tag in names]
            for key, log in logs.items():
                if holders and key not in holders:
                    log.pop(entry.key, None)
                elif unit.key not in (holders or logs):
                    log[entry.key] = entry
    units = (replace(unit, log_entries=(*logs[unit.key].values(),)) for unit in project.units)
    return replace(project, units=tuple(units))


def _as_stated(earlier: PlantData, fresh: PlantData) -> PlantData:
    ownerless = ownerless_in(fresh)
    own = [
        c.name for c in fresh.dataset.columns if c.name in earlier.recipe.names and c.name not in ownerless
    ]

    def stated(old: Tag, new: Tag) -> Tag:
        said = {field: getattr(old, field) for aspect in old.stated for field in aspect.fields}
        worded = replace(new, unit=old.unit, description=old.description, stated=old.stated)
        return replace(worded, display_name=old.display_name or new.display_name, **said)

    tags = [stated(earlier.recipe.tag(name), fresh.recipe.tag(name)) for name in own]
    plant = fresh.with_recipe(with_described(fresh.dataset, fresh.recipe, tags))
    return plant.with_permit_of(replace(earlier, permit=_on_tags(earlier.permit, own)))


def _owners(project: Project) -> dict[str, str]:
    """Each tag's unit by its mark, or "" for a tag that several units have."""
    owners: dict[str, str] = {}
    for unit in project.units:
        for column in (*unit.data.dataset.columns, *unit.data.dataset.labels) if unit.data else ():
            is_own = column.name not in owners and (column.plant_unit or project.units[1:])
            owners[column.name] = (unit.mark or unit.name) if is_own else ""
    return owners


def joined(plants: Iterable[PlantData]) -> Import:
    """The units' data as one export."""
    imports = [Import(each.dataset, each.options, each.summary) for each in plants]
    summaries = [each.summary for each in imports]
    # Units that came in one export each have its whole log.
    files, notes, missing, contents = (
        tuple(dict.fromkeys(item for each in summaries for item in getattr(each, name)))
        for name in ("files", "notes", "missing", "contents")
    )
    notes = tuple(note for note in notes if note.kind != "ownerless")
    summary = replace(summaries[0], files=files, notes=notes, missing=missing, contents=contents)
    return Import(reduce(_beside, imports).dataset, imports[0].options, summary)


def _beside(first: Import, second: Import) -> Import:
    if not _same_rows(first.dataset, second.dataset):
        return combine(first, second)

    def both(own: Sequence[Column], other: Sequence[Column]) -> tuple[Column, ...]:
        return (*own, *(each for each in other if all(each.name != known.name for known in own)))

    one, two = first.dataset, second.dataset
    dataset = replace(one, columns=both(one.columns, two.columns), labels=both(one.labels, two.labels))
    return replace(first, dataset=dataset)


def _same_rows(one: Dataset, two: Dataset) -> bool:
    if one.time is None or two.time is None:
        return one.time is two.time and len(one) == len(two)
    return np.array_equal(one.time, two.time)


def _carried_over(earlier: PlantData, fresh: PlantData) -> PlantData:
    """`fresh` with what the user did to the tags that it still has, and with their part of the permit."""
    gone = {c.name for c in earlier.dataset.columns} - {c.name for c in fresh.dataset.columns}
    gone |= ownerless_in(earlier) ^ ownerless_in(fresh)
    columns = tuple(column for column in earlier.dataset.columns if column.name not in gone)
    if not columns:
        return fresh
    recipe = _without(earlier.recipe, gone)
    left = replace(earlier, dataset=replace(earlier.dataset, columns=columns), recipe=recipe)
    plant = with_preparation_of(replace(left, permit=_on_tags(earlier.permit, recipe.names)), fresh)
    kept = replace(plant.recipe, resample=recipe.resample or plant.recipe.resample)
    if _same_rows(earlier.dataset, fresh.dataset):
        kept = replace(kept, resample=recipe.resample, exclusions=recipe.exclusions, split=recipe.split)
    plant = replace(earlier, dataset=fresh.dataset, summary=fresh.summary, recipe=kept, permit=plant.permit)
    target, new = recipe.target or fresh.recipe.target, {tag.name: tag for tag in fresh.recipe.tags}
    unmarked = {column.name: own_name(column) for column in columns}

    def carried(tag: Tag) -> Tag:
        role = Role.TARGET if tag.name == target else Role.IGNORED if tag.role is Role.TARGET else tag.role
        if tag.name in unmarked and tag.display_name in ("", unmarked[tag.name]):
            tag = replace(tag, display_name=new[tag.name].display_name)
        return replace(tag, role=role)

    return plant.with_recipe(replace(plant.recipe, tags=tuple(map(carried, plant.recipe.tags))))


def _on_tags(permit: Permit, names: Sequence[str]) -> Permit:
    """Where a tag that the permit rests on has gone, the description decides again."""
    load, flow, oxygen = (
        tag if tag in ("", *names) else None for tag in (permit.load, permit.flow, permit.oxygen)
    )
    limits = tuple(limit for limit in permit.limits if limit.tag in names)
    return replace(permit, limits=limits, load=load, flow=flow, oxygen=oxygen)


def _without(recipe: Recipe, names: set[str]) -> Recipe:
    """Without these tags, and what is derived from them or rests on them."""
    gone = names | {each.name for each in recipe.derived if with_sources(recipe, [each.name]) & names}
    return replace(
        recipe,
        tags=tuple(tag for tag in recipe.tags if tag.name not in gone),
        derived=tuple(each for each in recipe.derived if each.name not in gone),
        cleaning=tuple(rule for rule in recipe.cleaning if rule.tag not in gone),
        row_rules=tuple(rule for rule in recipe.row_rules if rule.tag not in gone),
    )
