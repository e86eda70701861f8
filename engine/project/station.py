"""A project's units: making them from an export, and finding, naming and removing them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import PurePath

from engine.core.errors import InputError
from engine.core.text import quoted
from engine.data.plant import PlantData, is_table_of_points, new_plant_data, with_points
from engine.data.roles import guess_target, input_role
from engine.data.tag_list import COMMON
from engine.importing.dataset import Column, name_key
from engine.importing.log import Import, Note
from engine.plant.proposal import proposed
from engine.plant.tag import Aspect, Quantity, Role, Tag
from engine.plant.units import Part, has_marks, own_name, unit_key
from engine.project.allocation import Allocation, import_of, own_part, parts_of, places_named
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
    ownerless = tuple(name for name in sorted(ownerless_in(unit.data)) if export.dataset.find(name))
    return plant_of(export, Part(unit.mark, export.dataset, ownerless))


def started_afresh(project: Project, imported: Import) -> Project:
    """The project's only unit gives way to those of the files. Its permit and a typed name stay."""
    first, *others = map(_with_points_guessed, new_units(imported, parts_of(imported)))
    name = first.name or ("" if project.unit.name == project.unit.mark else project.unit.name)
    data = first.data and first.data.with_permit_of(project.data)
    return with_units(project.with_unit(data=data, name=name, mark=first.mark), others)


def with_data_replaced(project: Project, allocation: Allocation) -> Project:
    """Each unit of the files starts afresh on its part, under its own permit."""
    for place, export in allocation.exports.items():
        unit = project.units[place]
        data = fresh_data(unit, export).with_permit_of(unit.data)
        project = project.with_unit_at(place, _with_points_guessed(replace(unit, data=data)))
    return with_further_units(allocation.marked(project), allocation)


def with_further_units(project: Project, allocation: Allocation) -> Project:
    return with_units(project, list(map(_with_points_guessed, further_units(allocation))))


def _with_points_guessed(unit: PlantUnit) -> PlantUnit:
    plant = unit.data
    return replace(unit, data=plant and plant.with_recipe(with_points(plant, is_table_of_points(plant))))


def with_units(project: Project, units: Sequence[PlantUnit]) -> Project:
    """With these units after the others, or in place of the empty one. The selection stays."""
    if not units:
        return project
    if project.data is None and not project.units[1:]:
        first, *units = units
        project = project.with_unit(data=first.data, name=first.name or project.unit.name, mark=first.mark)
    keys = count(max(unit.key for unit in project.units) + 1)
    return all_named(replace(project, units=(*project.units, *(replace(u, key=next(keys)) for u in units))))


def all_named(project: Project) -> Project:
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
        if is_called(other, name):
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


def is_called(unit: PlantUnit, name: str) -> bool:
    return bool(name) and unit_key(name) in (unit_key(unit.name), unit_key(unit.mark))


def ownerless_in(plant: PlantData | None) -> set[str]:
    if plant is None:
        return set()
    tags = (plant.recipe.tag(each.name) for each in plant.dataset.columns if not each.plant_unit)
    return {tag.name for tag in tags if tag.quantity is Quantity.UNKNOWN and Aspect.QUANTITY in tag.stated}


def unsplit_warnings(plant: PlantData) -> list[str]:
    """Marks that are not understood leave several units' tags in one."""
    slots = (plant.recipe.description.load, plant.recipe.description.stack.nox)
    if not all(slot.is_undecided for slot in slots):
        return []
    loads, readings = (quoted((tag.name for tag in slot.candidates), 4) for slot in slots)
    return [
        f"The data has the loads {loads}, and the NOx readings {readings}. If they are of several units, "
        "give each tag its unit in a tag list, under 'Unit of the station' (--tags-out, --tags)."
    ]
