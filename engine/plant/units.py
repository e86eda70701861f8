"""The units of a station within one export: whose each tag is, and each unit's rows."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import BoolArray, IntArray, TimeArray, latest
from engine.importing.dataset import Column, Dataset, Flag, name_key
from engine.importing.unit_marks import UnitMark, unit_mark
from engine.plant.alignment import logged_rows
from engine.plant.proposal import proposed
from engine.plant.tag import Quantity
from engine.plant.timeline import clock_step_s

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
    if len(marks) == 1 and (twins := _twins(dataset, owners, quantities)):
        # The tags of a station's first unit were named before there was a second.
        names = {each.name for each in columns}
        first = twins | {name for name, quantity in quantities.items() if _judges(quantity)}
        second = _part_of(_with_only(dataset, names - first), owners, marks[0])
        return [
            Part("", _with_only(dataset, {name for name in names if not owners.get(name)})),
            Part(marks[0], second),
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


def names_one_unit(dataset: Dataset, typed: str) -> bool:
    """Whether the typed tag bears this unit's mark, or is in full a name that is the unit's alone."""
    column = dataset.find(full_name(dataset, typed))
    if column is None or not column.plant_unit:
        return False
    return bool(dataset.find(typed)) or own_name(replace(column, name=typed)) != typed


def _marked(dataset: Dataset, stated: Mapping[str, str]) -> dict[str, str]:
    """The unit that each tag's name or description gives it to, where the marks do stand for units."""
    columns = [each for each in (*dataset.columns, *dataset.labels) if not each.plant_unit]
    found = {each.name: mark for each in columns if (mark := _mark_of(each))}
    marks = {name: mark for name, mark in found.items() if mark.sure} or found
    if not marks:
        return {}
    held: dict[str, list[Quantity]] = defaultdict(list)
    for name, quantity in _quantities(dataset, dataset.columns).items():
        held[marks[name].key if name in marks else ""].append(quantity)
    # A neighbour's mark on a tag or two, as in 'Steam from unit 2', makes no unit.
    most = max(map(len, held.values()))
    common = held.pop("", [])
    held = {key: own for key, own in held.items() if 2 * len(own) > most or any(map(_judges, own))}
    if not _are_units(held.values(), common, all(mark.sure for mark in marks.values())) and not any(
        stated.values()
    ):
        return {}
    return {name: mark.name for name, mark in marks.items() if mark.key in held}


def _mark_of(column: Column) -> UnitMark | None:
    marks = list(filter(None, map(unit_mark, (column.name, column.description))))
    # With nothing else to say what it measures, 'u1' is the name of an input.
    marks = [mark for mark in marks if mark.rest or column.description or column.unit]
    return max(marks, key=lambda mark: mark.sure, default=None)


def _are_units(marked: Collection[Sequence[Quantity]], common: Sequence[Quantity], sure: bool) -> bool:
    """Marks may also number the burners or ducts of one unit, or boilers that share their only analyser."""
    with_nox, with_load = (sum(each in own for own in marked) for each in (Quantity.NOX, Quantity.LOAD))
    if Quantity.NOX in common and not with_nox:
        return False
    return sure or with_load > 1 or (with_nox > 1 and Quantity.LOAD not in common)


def _twins(dataset: Dataset, owners: Mapping[str, str], unmarked: Mapping[str, Quantity]) -> set[str]:
    """The tags without a mark that are also there with one, provided that NOx is among them."""
    marked = (
        replace(each, plant_unit=owners[each.name]) for each in dataset.columns if owners.get(each.name)
    )
    names = {name_key(own_name(column)) for column in marked}
    twins = {name for name in unmarked if name_key(name) in names}
    return twins if any(unmarked[name] is Quantity.NOX for name in twins) else set()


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
        time = None if column.plant_unit else dataset.time
        column = column.take(rows if time is None else _latest_readings(column, time, rows))
        return column if column.flags is None or column.flags.any() else replace(column, flags=None)

    return replace(
        dataset,
        columns=tuple(map(cut, dataset.columns)),
        labels=tuple(map(cut, dataset.labels)),
        time=None if dataset.time is None else dataset.time[rows],
        breaks=tuple(sorted({int(rows[:row].sum()) for row in dataset.breaks} - {0, int(rows.sum())})),
    )


def _latest_readings(common: Column, time: TimeArray, rows: BoolArray) -> IntArray:
    """For each of a unit's rows, that of the common tag's last reading in the step that leads up to it."""
    own, logged = np.flatnonzero(rows), logged_rows(common)
    last = latest(logged)[own]
    age_s = (time[own] - time[last]) / np.timedelta64(1, "s")
    is_new = logged[last] & ~rows[last] & (age_s >= 0) & (age_s < (clock_step_s(time[own]) or 0))
    return np.where(is_new, last, own)
