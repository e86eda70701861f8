"""Describing several of a project's units at once: from a tag list, as a copy of one, and their clock."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from engine.core.text import quoted
from engine.data.plant import PlantData
from engine.data.sister_units import copied
from engine.data.tag_list import COMMON, TagList, read_tag_list, with_tag_list
from engine.importing.dataset import Dataset
from engine.importing.small_tables import Table
from engine.project.project import Project
from engine.project.regrouping import regrouped
from engine.project.station import is_called


@dataclass(frozen=True)
class Described:
    """It `is_whole` unless the `messages` name something that was left out."""

    project: Project
    messages: tuple[str, ...]
    is_whole: bool = True


def with_listed_tags(project: Project, table: Table) -> Described:
    """As `with_listed`, from the list's table and with a report."""
    tag_list = tag_list_for(project, table)
    moved = regrouped(project, stated_units(tag_list))
    listed = _all_as_listed(moved, tag_list)
    before, after = ([plant.recipe for plant in each.plants] for each in (moved, listed))
    return Described(listed, (tag_list.report(before, after, moved is not project),))


def with_listed(project: Project, tag_list: TagList) -> Project:
    """Each tag in the unit that the list gives it to, and described as the list says."""
    return _all_as_listed(regrouped(project, stated_units(tag_list)), tag_list)


def _all_as_listed(project: Project, tag_list: TagList) -> Project:
    units = tuple(as_listed(project.selecting(place), tag_list).unit for place in range(len(project.units)))
    return project if units == project.units else replace(project, units=units)


def as_listed(project: Project, tag_list: TagList) -> Project:
    """With the selected unit's tags described as the list says."""
    if (plant := project.data) is None:
        return project
    # The list may spell the unit's name otherwise.
    names = [each.plant_unit for each in tag_list.entries if is_called(project.unit, each.plant_unit)]
    name = next(iter(names), project.unit.name) if project.units[1:] else ""
    recipe = with_tag_list(plant.dataset, plant.recipe, tag_list, name)
    return project if recipe == plant.recipe else project.with_data(lambda plant: plant.with_recipe(recipe))


def tag_list_for(project: Project, table: Table, further: Sequence[Dataset] = ()) -> TagList:
    """What the list says of the tags and labels of all units, and of those in `further` data."""
    datasets = [*(plant.dataset for plant in project.plants), *further]
    names = [column.name for dataset in datasets for column in (*dataset.columns, *dataset.labels)]
    derived = [each.name for plant in project.plants for each in plant.recipe.derived]
    return read_tag_list(table, [*names, *derived], datasets)


def stated_units(tag_list: TagList) -> dict[str, str]:
    return {name: "" if unit == COMMON else unit for name, unit in tag_list.plant_units.items()}


def with_copy_of_unit(project: Project, places: Iterable[int]) -> Described:
    """The units at these places get the selected unit's description, derived tags and permit."""
    copies = {place: copied(project.plant, project.selecting(place).plant) for place in places}
    alike: dict[str, list[str]] = defaultdict(list)
    for place, copy in copies.items():
        alike[copy.report].append(project.units[place].title)
    what = "Copied the description, the chosen roles, the derived tags and the permit to"
    messages = tuple(f"{what} {quoted(names, 12)}. {report}" for report, names in alike.items())
    for place, copy in copies.items():
        project = project.with_unit_at(place, replace(project.units[place], data=copy.plant).with_titles())
    return Described(project, messages, not any(copy.remarks for copy in copies.values()))


def with_clock(project: Project, change: Callable[[PlantData], PlantData]) -> Project:
    """Change how the selected unit's times are meant, and those of the units from the same files."""
    files = set(project.plant.summary.files)
    for place, unit in enumerate(project.units):
        alike = unit.data and (place == project.selected or files.intersection(unit.data.summary.files))
        if unit.data and alike and (plant := change(unit.data)) is not unit.data:
            project = project.with_unit_at(place, replace(unit, data=plant))
    return project
