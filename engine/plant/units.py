"""The units of a station within one export: whose each tag is, and each unit's rows."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import BoolArray
from engine.importing.dataset import Column, Dataset, Flag, name_key
from engine.importing.unit_marks import UnitMark, unit_mark
from engine.plant.proposal import proposed
from engine.plant.tag import Quantity

_ROWS_FOR_QUANTITIES = 1000  # The split needs only what the words and the first values show.
# A unit is judged by these, as it is by its emissions, so another unit's must never stand in.
_JUDGING = (
    Quantity.LOAD,
    Quantity.OXYGEN,
    Quantity.FLUE_GAS_FLOW,
    Quantity.MOISTURE,
    Quantity.OPERATING_TIME,
    Quantity.HEAT_INPUT,
    Quantity.COAL_FLOW,
    Quantity.FUEL_FLOW,
    Quantity.REAGENT_FLOW,
)


@dataclass(frozen=True, eq=False)
class Part:
    """One unit's share of an export. `mark` is what the export calls the unit, or empty.

    The unit's own columns have the mark as their `plant_unit`, and common ones have none. `ownerless`
    are the common ones, such as a load, that may be another unit's or the whole station's.
    """

    mark: str
    dataset: Dataset
    ownerless: tuple[str, ...] = ()


def split(dataset: Dataset, stated: Mapping[str, str] | None = None) -> list[Part]:
    """One part for each unit. `stated` overrules the names: a tag's unit, or "" for a common tag."""
    stated = stated or {}
    columns = (*dataset.columns, *dataset.labels)
    owners = _marked(dataset, stated) | {each.name: each.plant_unit for each in columns if each.plant_unit}
    owners = _in_one_spelling(
        owners | {each.name: stated[each.name] for each in columns if each.name in stated}
    )
    marks = list(dict.fromkeys(owners[each.name] for each in dataset.columns if owners.get(each.name)))
    if not marks:
        return [Part("", dataset)]
    unmarked = [each for each in dataset.columns if each.name not in owners]
    quantities = _quantities(dataset, unmarked)
    if len(marks) == 1 and _is_second_unit(dataset, owners, quantities):
        own = {each.name for each in dataset.columns if owners.get(each.name)}
        twins = {
            name_key(own_name(replace(c, plant_unit=marks[0]))) for c in dataset.columns if c.name in own
        }
        other = {name for name in quantities if name_key(name) in twins or _judges(quantities[name])}
        return [
            Part("", _with_only(dataset, {each.name for each in columns} - own)),
            Part(
                marks[0], _part_of(_with_only(dataset, {c.name for c in columns} - other), owners, marks[0])
            ),
        ]
    ownerless = tuple(name for name, quantity in quantities.items() if marks[1:] and _judges(quantity))
    return [Part(mark, _part_of(dataset, owners, mark), ownerless) for mark in marks]


def unit_key(name: str) -> str:
    """The same for all spellings of one unit, such as 'U1', 'Unit 01', '1' and '#1机组'."""
    mark = unit_mark(name) or unit_mark(f"Unit {name}")
    return name_key(mark.key if mark and not mark.rest else name)


def has_marks(dataset: Dataset) -> bool:
    return any(column.plant_unit for column in dataset.columns)


def own_name(column: Column) -> str:
    """A tag's name within its unit, without the unit's mark."""
    if not column.plant_unit:
        return column.name
    name = column.name.removeprefix(f"{column.plant_unit} ")
    mark = unit_mark(name)
    return mark.rest if mark and mark.rest and name_key(mark.key) == unit_key(column.plant_unit) else name


def full_name(dataset: Dataset, typed: str) -> str:
    """The name of the tag that was typed without its unit's mark, or with another spelling of it.

    Any other text comes back as it is.
    """
    if dataset.find(typed):
        return typed
    for column in dataset.columns:
        wanted = name_key(own_name(replace(column, name=typed)))
        if wanted in (name_key(own_name(column)), name_key(f"{own_name(column)}({column.unit})")):
            return column.name
    return typed


def _marked(dataset: Dataset, stated: Mapping[str, str]) -> dict[str, str]:
    """The unit that each tag's name or description gives it to, where the marks do stand for units."""
    columns = [each for each in (*dataset.columns, *dataset.labels) if not each.plant_unit]
    found = {each.name: mark for each in columns if (mark := _mark_of(each))}
    sure = {name: mark for name, mark in found.items() if mark.sure}
    marks = sure or found
    if len({mark.key for mark in marks.values()}) < 2:
        return {name: mark.name for name, mark in sure.items()}
    if not _are_units(marks, _quantities(dataset, dataset.columns)) and not any(stated.values()):
        return {}
    return {name: mark.name for name, mark in marks.items()}


def _mark_of(column: Column) -> UnitMark | None:
    marks = list(filter(None, map(unit_mark, (column.name, column.description))))
    return max(marks, key=lambda mark: mark.sure, default=None)


def _are_units(marks: Mapping[str, UnitMark], quantities: Mapping[str, Quantity]) -> bool:
    """Marks may also number the burners or ducts of one unit, or boilers that share their only analyser."""
    held: dict[str, set[Quantity]] = defaultdict(set)
    for name, quantity in quantities.items():
        held[marks[name].key if name in marks else ""].add(quantity)
    common = held.pop("", set())
    with_nox, with_load = (
        sum(each in own for own in held.values()) for each in (Quantity.NOX, Quantity.LOAD)
    )
    if Quantity.NOX in common and not with_nox:
        return False
    if all(mark.sure for mark in marks.values()):
        return True
    return with_load > 1 or (with_nox > 1 and Quantity.LOAD not in common)


def _is_second_unit(dataset: Dataset, owners: Mapping[str, str], unmarked: Mapping[str, Quantity]) -> bool:
    """The tags of a station's first unit were often named before there was a second."""
    marked = (
        replace(each, plant_unit=owners[each.name]) for each in dataset.columns if owners.get(each.name)
    )
    names = {name_key(own_name(column)) for column in marked}
    return {Quantity.LOAD, Quantity.NOX} <= {
        each for name, each in unmarked.items() if name_key(name) in names
    }


def _judges(quantity: Quantity) -> bool:
    return quantity.is_emission or quantity in _JUDGING


def _quantities(dataset: Dataset, columns: Collection[Column]) -> dict[str, Quantity]:
    if not columns:
        return {}
    first = replace(dataset, columns=tuple(columns), labels=()).between(0, _ROWS_FOR_QUANTITIES)
    return {column.name: tag.quantity for column, tag in zip(columns, proposed(first), strict=False)}


def _in_one_spelling(owners: Mapping[str, str]) -> dict[str, str]:
    spellings: dict[str, str] = {}
    return {name: mark and spellings.setdefault(unit_key(mark), mark) for name, mark in owners.items()}


def _with_only(dataset: Dataset, names: Collection[str]) -> Dataset:
    columns, labels = (
        tuple(c for c in each if c.name in names) for each in (dataset.columns, dataset.labels)
    )
    return replace(dataset, columns=columns, labels=labels)


def _part_of(dataset: Dataset, owners: Mapping[str, str], mark: str) -> Dataset:
    """The unit's own columns and the common ones, on the rows that were exported for it."""

    def kept(columns: Iterable[Column]) -> tuple[Column, ...]:
        owned = (replace(each, plant_unit=owners.get(each.name, "")) for each in columns)
        return tuple(each for each in owned if each.plant_unit in ("", mark))

    part = replace(dataset, columns=kept(dataset.columns), labels=kept(dataset.labels))
    flags = [each.flags for each in part.columns if each.plant_unit]
    if any(each is None for each in flags):
        return part
    exported = np.logical_or.reduce([each != Flag.NOT_EXPORTED for each in flags])
    return part if exported.all() or not exported.any() else _on_rows(part, exported)


def _on_rows(dataset: Dataset, rows: BoolArray) -> Dataset:
    def cut(column: Column) -> Column:
        column = column.take(rows)
        return column if column.flags is None or column.flags.any() else replace(column, flags=None)

    return replace(
        dataset,
        columns=tuple(map(cut, dataset.columns)),
        labels=tuple(map(cut, dataset.labels)),
        time=None if dataset.time is None else dataset.time[rows],
        breaks=tuple(sorted({int(rows[:row].sum()) for row in dataset.breaks} - {0, int(rows.sum())})),
    )
