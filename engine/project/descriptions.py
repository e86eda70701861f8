"""Describing several of a project's units at once: from a tag list, as a copy of one, and their clock."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from engine.data.plant import PlantData
from engine.data.sister_units import copied
from engine.data.tag_list import read_tag_list
from engine.importing.small_tables import Table
from engine.project.project import Project
from engine.project.regrouping import regrouped, stated_units, tag_names, with_listed


@dataclass(frozen=True)
class Described:
    """It `is_whole` unless the `messages` name something that was left out."""

    project: Project
    messages: tuple[str, ...]
    is_whole: bool = True


def with_listed_tags(project: Project, table: Table) -> Described:
    """Each tag goes to the unit that the list names, and is described there."""
    tag_list = read_tag_list(table, tag_names(project))
    moved = regrouped(project, stated_units(tag_list))
    listed = with_listed(moved, tag_list)
    before, after = ([unit.data.recipe for unit in each.units if unit.data] for each in (moved, listed))
    return Described(listed, (tag_list.report(before, after, moved is not project),))


def with_copy_of_unit(project: Project, places: Iterable[int]) -> Described:
    """The units at these places get the selected unit's description, derived tags and permit."""
    copies = {place: copied(project.plant, project.selecting(place).plant) for place in places}
    messages = tuple(f"Copied to '{project.units[n].title}': {copy.report}" for n, copy in copies.items())
    for place, copy in copies.items():
        project = _with_plant(project, place, copy.plant)
    return Described(project, messages, not any(copy.remarks for copy in copies.values()))


def with_clock(project: Project, change: Callable[[PlantData], PlantData]) -> Project:
    """Change how the selected unit's times are meant, and those of the units from the same files."""
    files = set(project.plant.summary.files)
    for place, unit in enumerate(project.units):
        alike = unit.data and (place == project.selected or files.intersection(unit.data.summary.files))
        if unit.data and alike and (plant := change(unit.data)) is not unit.data:
            project = _with_plant(project, place, plant)
    return project


def _with_plant(project: Project, place: int, plant: PlantData) -> Project:
    return project.selecting(place).with_data(lambda _: plant).selecting(project.selected)
