"""A project's units: making them from an export, and renaming, removing, regrouping and joining them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import count
from pathlib import PurePath

import numpy as np

from engine.core.errors import InputError
from engine.core.text import quoted
from engine.data.plant import PlantData, new_plant_data, with_preparation_of
from engine.data.recipe import Recipe, with_sources
from engine.data.roles import guess_target, input_role
from engine.data.tag_list import COMMON, TagList, with_tag_list
from engine.importing.dataset import Column, Dataset, name_key
from engine.importing.log import Import, Note
from engine.importing.merge import combine
from engine.importing.options import Join
from engine.plant.proposal import proposed
from engine.plant.tag import Aspect, Quantity, Role, Tag
from engine.plant.units import Part, has_marks, own_name, split, unit_key
from engine.project.allocation import Allocation, import_of, own_part, places_named
from engine.project.project import PlantUnit, Project
from engine.study.study import LONGEST_NAME


def plant_of(imported: Import, part: Part, *, for_models: bool = True) -> PlantData:
    """A unit's fresh data. Unless it is `for_models`, nothing is cleaned to find the fit inputs."""
    dataset, ownerless = part.dataset, [c for c in part.dataset.columns if c.name in part.ownerless]
    message = (
        f"The files do not say which unit {quoted(part.ownerless)} belongs to, so no unit is judged by it. "
        "Give it to its unit in the table of tags."
    )
    notes = [Note("ownerless", len(ownerless), message, warning=True)] if ownerless else []
    whole = import_of(imported, dataset, notes)
    own = replace(dataset, columns=tuple(c for c in dataset.columns if c.name not in part.ownerless))
    plant = new_plant_data(replace(whole, dataset=own), None if for_models else _plain_roles(proposed(own)))
    tags = {tag.name: tag for tag in plant.recipe.tags}
    for column in ownerless:
        unknown = Tag(column.name, column.unit, column.description)
        tags[column.name] = unknown.stating(Aspect.QUANTITY, quantity=Quantity.UNKNOWN)
    raw = [_titled(tags.pop(column.name), column) for column in dataset.columns]
    return replace(plant, dataset=dataset, recipe=replace(plant.recipe, tags=(*raw, *tags.values())))


def _plain_roles(tags: Sequence[Tag]) -> list[Tag]:
    target = guess_target(tags)
    return [replace(tag, role=Role.TARGET if tag.name == target else input_role(tag)) for tag in tags]


def _titled(tag: Tag, column: Column) -> Tag:
    """Within its unit, people read a tag without the mark."""
    title = own_name(replace(column, name=tag.plain_title))
    return tag if title == tag.plain_title else replace(tag, display_name=title)


def new_units(imported: Import, parts: Iterable[Part], *, for_models: bool = True) -> list[PlantUnit]:
    return [
        PlantUnit(plant_of(imported, part, for_models=for_models), name=part.mark, mark=part.mark)
        for part in parts
    ]


def as_unit(part: Part, mark: str) -> Part:
    """A file of bare names as a further unit, whose tags are named as if all files had come at once."""

    def marked(columns: Iterable[Column]) -> tuple[Column, ...]:
        return tuple(replace(each, name=f"{mark} {each.name}", plant_unit=mark) for each in columns)

    if has_marks(part.dataset):
        return part
    dataset = part.dataset
    return Part(mark, replace(dataset, columns=marked(dataset.columns), labels=marked(dataset.labels)))


def further_units(allocation: Allocation) -> list[PlantUnit]:
    """The units of an export that the project lacks."""
    parts = (as_unit(part, part.mark) if part.mark else part for part in allocation.new)
    return new_units(allocation.imported, parts)


def with_new_units(project: Project, allocation: Allocation) -> Project:
    """With what an export tells of the station itself: further units, and the marks of known ones."""
    if project.data is None:
        return with_units(project, new_units(allocation.imported, allocation.new))
    return with_units(allocation.marked(project), further_units(allocation))


def fresh_data(unit: PlantUnit, export: Import) -> PlantData:
    """Data to take the place of the unit's own, from its part of an export."""
    ownerless = tuple(name for name in _ownerless(unit) if export.dataset.find(name))
    return plant_of(export, Part(unit.mark, export.dataset, ownerless))


def with_units(project: Project, units: Sequence[PlantUnit]) -> Project:
    """With these units after the others, or in place of the empty one. The selection stays."""
    if not units:
        return project
    if project.data is None and not project.units[1:]:
        first, *units = units
        project = project.with_unit(data=first.data, name=first.name or project.unit.name, mark=first.mark)
    keys = count(max(unit.key for unit in project.units) + 1)
    return _all_named(replace(project, units=(*project.units, *(replace(u, key=next(keys)) for u in units))))


def _all_named(project: Project) -> Project:
    """Among several, each unit needs a name of its own."""
    named: list[PlantUnit] = []
    for unit in project.units if project.units[1:] else ():
        files = unit.data.summary.files if unit.data else ()
        wanted = unit.name or (PurePath(files[0]).stem if files else "Unit")
        names = (wanted if number == 1 else f"{wanted} ({number})" for number in count(1))
        name = next(name for name in names if all(name_key(name) != name_key(each.name) for each in named))
        named.append(unit if name == unit.name else replace(unit, name=name))
    return replace(project, units=tuple(named)) if named else project


def place_named(project: Project, typed: str) -> int | None:
    """The unit that the user means by a name. Raises an `InputError` where several fit."""
    units = project.units
    places = places_named([[unit.name] for unit in units], typed)
    if not places or name_key(units[places[0]].name) != name_key(typed):
        marks = [part.mark if (part := own_part(unit)) else "" for unit in units]
        places = places_named([[unit.name, mark] for unit, mark in zip(units, marks, strict=True)], typed)
    if places[1:]:
        raise InputError(
            f"'{typed}' may be {quoted(units[place].title for place in places)}. Give the unit's whole name."
        )
    return places[0] if places else None


def check_name(others: Iterable[PlantUnit], typed: str) -> str:
    """The name, tidied, if a unit beside these can have it."""
    name = " ".join(typed.split())
    if not 0 < len(name) <= LONGEST_NAME:
        raise InputError(f"A unit's name needs 1 to {LONGEST_NAME} characters.")
    if name_key(name) == COMMON:
        raise InputError(f"'{name}' stands for all units in a tag list. Choose another name.")
    for other in others:
        if _is_called(other, name):
            raise InputError(f"The project already has the unit '{other.title}', which '{name}' also means.")
    return name


def renamed(project: Project, typed: str) -> Project:
    """With another name for the selected unit. Exports still reach it under its mark."""
    others = [unit for unit in project.units if unit is not project.unit]
    name = check_name(others, typed) if others or typed.strip() else ""
    if name == project.unit.name:
        return project
    return project.with_unit(name=name)


def without_unit(project: Project) -> Project:
    """Without the selected unit."""
    if not project.units[1:]:
        raise InputError("A project's only unit cannot be removed. Start a new project instead.")
    units = tuple(unit for unit in project.units if unit is not project.unit)
    return replace(project, units=units, selected=min(project.selected, len(units) - 1))


def as_one_unit(project: Project) -> Project:
    """All tags in one unit, under their full names. It keeps the selected unit's permit and models."""
    whole = joined(unit.data for unit in project.units if unit.data)

    def unmarked(columns: Iterable[Column]) -> tuple[Column, ...]:
        return tuple(replace(each, plant_unit="") for each in columns)

    dataset = whole.dataset
    dataset = replace(dataset, columns=unmarked(dataset.columns), labels=unmarked(dataset.labels))
    plant = _carried_over(project.plant, new_plant_data(replace(whole, dataset=dataset)))
    unit = replace(project.unit, data=plant, name="", mark="").with_titles()
    return replace(project, units=(unit,), selected=0)


def tag_names(project: Project) -> list[str]:
    """Of all units, with the labels."""
    plants = [unit.data for unit in project.units if unit.data]
    return [name for each in plants for name in (*each.recipe.names, *(c.name for c in each.dataset.labels))]


def stated_units(tag_list: TagList) -> dict[str, str]:
    return {name: "" if unit == COMMON else unit for name, unit in tag_list.plant_units.items()}


def with_listed(project: Project, tag_list: TagList) -> Project:
    """Each tag in the unit that the list gives it to, and described as the list says."""
    project = regrouped(project, stated_units(tag_list))

    def described(unit: PlantUnit) -> PlantUnit:
        if (plant := unit.data) is None:
            return unit
        # The list may spell the unit's name otherwise.
        names = [each.plant_unit for each in tag_list.entries if _is_called(unit, each.plant_unit)]
        name = (names[0] if names else unit.name) if project.units[1:] else ""
        recipe = with_tag_list(plant.dataset, plant.recipe, tag_list, name)
        return unit if recipe == plant.recipe else replace(unit, data=plant.with_recipe(recipe)).with_titles()

    units = tuple(map(described, project.units))
    return project if units == project.units else replace(project, units=units)


def _is_called(unit: PlantUnit, name: str) -> bool:
    return bool(name) and unit_key(name) in (unit_key(unit.name), unit_key(unit.mark))


def regrouped(project: Project, stated: Mapping[str, str]) -> Project:
    """With each of these tags in the unit of that name, which may be new. "" makes a tag common to all."""
    wanted = {
        tag: next((unit.mark or unit.name for unit in project.units if _is_called(unit, name)), name)
        for tag, name in stated.items()
    }
    present = _owners(project)
    moved = {name: mark for name, mark in wanted.items() if name in present and mark != present[name]}
    if not moved or (not project.units[1:] and len(set(wanted.values()) - {""}) < 2):
        return project
    whole = joined(unit.data for unit in project.units if unit.data)
    ownerless = {name for unit in project.units for name in _ownerless(unit)} - moved.keys()
    earlier = {unit.mark or unit.name: unit for unit in project.units}
    kept, new = [], []
    for part in split(whole.dataset, present | moved):
        part = replace(part, ownerless=tuple(c.name for c in part.dataset.columns if c.name in ownerless))
        if (unit := earlier.get(part.mark)) is None or unit.data is None:
            new.append(part)
        elif moved.keys().isdisjoint(c.name for each in (unit.data, part) for c in each.dataset.columns):
            kept.append(unit)
        else:
            plant = _carried_over(unit.data, plant_of(whole, part), anew=moved)
            kept.append(replace(unit, data=plant, mark=part.mark).with_titles())
    for unit in project.units:
        if unit.study.models and all(unit.key != each.key for each in kept) and project.units[1:]:
            raise InputError(f"No tag would be left in '{unit.title}', which has models. Remove it first.")
    if not kept:
        # The models follow their target.
        first = next((p for p in new if p.dataset.find(project.plant.recipe.target or "")), new[0])
        plant = _carried_over(project.plant, plant_of(whole, first))
        kept = [replace(project.unit, data=plant, name=first.mark, mark=first.mark).with_titles()]
        new.remove(first)
    kept.sort(key=lambda unit: project.place_of(unit.key) or 0)
    place = next((place for place, unit in enumerate(kept) if unit.key == project.unit.key), 0)
    return with_units(replace(project, units=tuple(kept), selected=place), new_units(whole, new))


def _owners(project: Project) -> dict[str, str]:
    """Each tag's unit by its mark, or "" for a tag that several units have."""
    owners: dict[str, str] = {}
    for unit in project.units:
        for column in (*unit.data.dataset.columns, *unit.data.dataset.labels) if unit.data else ():
            is_own = column.name not in owners and (column.plant_unit or project.units[1:])
            owners[column.name] = (unit.mark or unit.name) if is_own else ""
    return owners


def _ownerless(unit: PlantUnit) -> list[str]:
    if unit.data is None:
        return []
    tags = (unit.data.recipe.tag(each.name) for each in unit.data.dataset.columns if not each.plant_unit)
    return [tag.name for tag in tags if tag.quantity is Quantity.UNKNOWN and Aspect.QUANTITY in tag.stated]


def joined(plants: Iterable[PlantData]) -> Import:
    """The units' data as one export."""
    imports = [Import(each.dataset, each.options, each.summary) for each in plants]
    whole = reduce(_beside, imports)
    summary = whole.summary
    notes = tuple(note for note in dict.fromkeys(summary.notes) if note.kind != "ownerless")
    files, missing = tuple(dict.fromkeys(summary.files)), tuple(dict.fromkeys(summary.missing))
    summary = replace(summary, files=files, notes=notes, missing=missing)
    return Import(whole.dataset, imports[0].options, summary)


def _beside(first: Import, second: Import) -> Import:
    if not _same_rows(first.dataset, second.dataset):
        return combine(first, replace(second, options=replace(second.options, join=Join.TIME)))

    def both(own: Sequence[Column], other: Sequence[Column]) -> tuple[Column, ...]:
        return (*own, *(each for each in other if all(each.name != known.name for known in own)))

    one, two = first.dataset, second.dataset
    dataset = replace(one, columns=both(one.columns, two.columns), labels=both(one.labels, two.labels))
    summary = replace(
        first.summary,
        files=first.summary.files + second.summary.files,
        missing=first.summary.missing + second.summary.missing,
    )
    return Import(dataset, first.options, summary)


def _same_rows(one: Dataset, two: Dataset) -> bool:
    if one.time is None or two.time is None:
        return one.time is two.time and len(one) == len(two)
    return np.array_equal(one.time, two.time)


def _carried_over(earlier: PlantData, fresh: PlantData, anew: Iterable[str] = ()) -> PlantData:
    """`fresh` with what the user did to the tags that it still has, apart from those to describe `anew`."""
    staying = {column.name for column in fresh.dataset.columns}
    gone = {column.name for column in earlier.dataset.columns} - staying
    dropped = gone | (set(anew) & set(_ownerless(PlantUnit(earlier))))
    columns = tuple(column for column in earlier.dataset.columns if column.name not in dropped)
    dataset = replace(earlier.dataset, columns=columns or fresh.dataset.columns)
    plant = with_preparation_of(
        replace(earlier, dataset=dataset, recipe=_without(earlier.recipe, dropped)), fresh
    )
    target = earlier.recipe.target if earlier.recipe.target in staying else fresh.recipe.target
    titles = {tag.name: tag.display_name for tag in fresh.recipe.tags}
    unmarked = {column.name: own_name(column) for column in earlier.dataset.columns}

    def carried(tag: Tag) -> Tag:
        role = Role.TARGET if tag.name == target else Role.IGNORED if tag.role is Role.TARGET else tag.role
        title = titles.get(tag.name, "") if tag.display_name == unmarked.get(tag.name) else tag.display_name
        return replace(tag, role=role, display_name=title)

    return plant.with_recipe(replace(plant.recipe, tags=tuple(map(carried, plant.recipe.tags))))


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
