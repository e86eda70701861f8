"""Edits of an audit's table of plant-years: imported, typed or pasted."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from math import isnan

from engine.audit.ahp.panel import Expert
from engine.audit.audit import Audit, Entry, GeneratingUnit, Mark, PlantYear
from engine.audit.index import Indicator
from engine.audit.plants.entries import (
    checked_marks,
    parse_entry,
    parse_output,
    parse_overall_mark,
    parse_year,
    with_mark,
)
from engine.core.errors import InputError
from engine.importing.dataset import name_key
from engine.importing.numbers import evident_decimal


def _merged_entry(old: Entry, new: Entry) -> Entry:
    """`new` laid over `old`. A blank or unread cell erases nothing, and a mark replaces only its expert's."""
    if new.unread and not isnan(old.number):
        return old
    if new.applicable and new.value is None and not new.unread and all(mark.expert for mark in new.marks):
        for mark in new.marks:
            old = with_mark(old, mark.expert, mark.value)
        return replace(old, source=new.source or old.source)
    # A source vouches for one value, so it does not outlive a change of that value.
    return old if replace(old, source="") == new else new


def _merged_entries(old: dict[str, Entry], new: dict[str, Entry]) -> dict[str, Entry]:
    return old | {key: _merged_entry(old.get(key, Entry()), entry) for key, entry in new.items()}


def _merged_row(old: PlantYear, new: PlantYear) -> PlantYear:
    # A new value for the whole plant takes the place of older ones unit by unit.
    whole = {key for key, entry in new.entries.items() if not isnan(entry.number) and not new.units}
    units = {
        name_key(unit.name): replace(unit, entries={k: e for k, e in unit.entries.items() if k not in whole})
        for unit in old.units
    }
    for unit in new.units:
        was = units.get(name_key(unit.name), unit)
        units[name_key(unit.name)] = GeneratingUnit(
            was.name,
            unit.unit_class or was.unit_class,
            unit.output or was.output,
            _merged_entries(was.entries, unit.entries),
        )
    return replace(
        old,
        entries=_merged_entries(old.entries, new.entries),
        overall_mark=old.overall_mark if new.overall_mark is None else new.overall_mark,
        simulated=old.simulated or new.simulated,
        units=tuple(units.values()),
    )


def merged_rows(rows: Iterable[PlantYear]) -> list[PlantYear]:
    """One row for each plant-year, with later values laid over earlier ones."""
    merged: dict[tuple[str, int], PlantYear] = {}
    for row in rows:
        merged[row.identity] = _merged_row(merged[row.identity], row) if row.identity in merged else row
    return list(merged.values())


def with_imported(audit: Audit, rows: Iterable[PlantYear], file: str = "") -> Audit:
    files = tuple(dict.fromkeys(filter(None, (*audit.files, file))))
    return replace(audit, files=files).with_rows(merged_rows((*audit.rows, *rows)))


def with_changed_rows(audit: Audit, changed: Mapping[int, PlantYear]) -> Audit:
    """With other rows at these positions; positions past the end add rows.

    Measures follow a row whose plant or year is corrected, and test plants follow a renamed plant.
    """
    rows = dict(enumerate(audit.rows)) | dict(changed)
    edited = audit.with_rows(rows[at] for at in sorted(rows))
    now = {old.identity: new for old, new in zip(audit.rows, edited.rows, strict=False)}
    measures = []
    for measure in audit.measures:
        row = now.get((name_key(measure.plant), measure.year))
        measures.append(measure if row is None else replace(measure, plant=row.plant, year=row.year))
    kept = {name_key(plant) for plant in edited.plants}
    renamed = {name: row.plant for (name, _), row in now.items() if name not in kept}
    tests = tuple(renamed.get(name_key(plant), plant) for plant in audit.evaluator_settings.test_plants)
    settings = replace(audit.evaluator_settings, test_plants=tests)
    return replace(edited, measures=tuple(measures), evaluator_settings=settings)


def with_edited_experts(audit: Audit, experts: Sequence[Expert]) -> Audit:
    """With these in place of the panel's experts, one for one. Marks follow an expert who is renamed."""
    panel = audit.panel.with_experts(experts)
    pairs = zip(audit.panel.experts, experts, strict=True)
    names = {name_key(old.name): new.name for old, new in pairs if old.name != new.name}

    def renamed(entry: Entry) -> Entry:
        marks = (Mark(mark.value, names.get(name_key(mark.expert), mark.expert)) for mark in entry.marks)
        return replace(entry, marks=checked_marks(tuple(marks)))

    marked = [(at, key) for at, row in enumerate(audit.rows) for key, e in row.entries.items() if e.marks]
    return replace(with_changed_entries(audit, marked, renamed) if names and marked else audit, panel=panel)


def without_rows(audit: Audit, positions: Collection[int]) -> Audit:
    return audit.with_rows(row for at, row in enumerate(audit.rows) if at not in positions)


def next_row(audit: Audit, like: int | None, year: int) -> PlantYear:
    """An empty row: the next year of the plant at position `like`, or else a new plant."""
    if like is not None:
        plant = audit.rows[like].plant
        return PlantYear(plant, 1 + max(row.year for row in audit.rows if row.plant == plant))
    taken = {name_key(plant) for plant in audit.plants}
    names = (f"Plant {number}" for number in range(len(taken) + 1, 2 * len(taken) + 2))
    return PlantYear(
        next(name for name in names if name_key(name) not in taken), max(audit.years, default=year)
    )


def with_changed_entries(
    audit: Audit, cells: Iterable[tuple[int, str]], change: Callable[[Entry], Entry]
) -> Audit:
    """With `change` applied to the entries at these row positions and indicator keys."""
    rows = list(audit.rows)
    for at, key in cells:
        rows[at] = rows[at].with_entry(key, change(rows[at].entry(key)))
    return audit.with_rows(rows)


class Field(Enum):
    """The columns of the grid that hold no indicator."""

    PLANT = "Plant"
    YEAR = "Year"
    OVERALL_MARK = "Overall mark"


@dataclass(frozen=True)
class Typed:
    row: int
    column: Field | Indicator
    text: str


def with_typed(audit: Audit, cells: Sequence[Typed]) -> Audit:
    """All of the cells, or none where one is refused."""
    decimal = evident_decimal(cell.text for cell in cells)
    changed: dict[int, PlantYear] = {}
    for cell in cells:
        try:
            changed[cell.row] = _with_cell(changed.get(cell.row) or audit.rows[cell.row], cell, decimal)
        except InputError as error:
            raise InputError(f"In {audit.rows[cell.row].label}, {error}") from error
    return with_changed_rows(audit, changed)


def _with_cell(row: PlantYear, cell: Typed, decimal: str | None) -> PlantYear:
    match cell.column:
        case Field.PLANT:
            return replace(row, plant=" ".join(cell.text.split()))
        case Field.YEAR:
            return replace(row, year=parse_year(cell.text))
        case Field.OVERALL_MARK:
            return replace(row, overall_mark=parse_overall_mark(cell.text, decimal))
        case indicator:
            entry = parse_entry(cell.text, indicator, decimal)
            return row.with_entry(indicator.key, replace(entry, source=row.entry(indicator.key).source))


class UnitField(Enum):
    """The columns of the table of units that hold no indicator."""

    NAME = "Unit"
    CLASS = "Class"
    OUTPUT = "Output"


def with_new_unit(audit: Audit, at: int) -> Audit:
    row = audit.rows[at]
    taken = {unit.name for unit in row.units}
    name = next(name for number in range(1, len(taken) + 2) if (name := f"Unit {number}") not in taken)
    return with_changed_rows(audit, {at: replace(row, units=(*row.units, GeneratingUnit(name)))})


def without_units(audit: Audit, places: Collection[tuple[int, int]]) -> Audit:
    """Without the units at these positions of a row and of a unit within it."""
    return audit.with_rows(
        replace(row, units=tuple(unit for own, unit in enumerate(row.units) if (at, own) not in places))
        for at, row in enumerate(audit.rows)
    )


def with_unit_cell(audit: Audit, place: tuple[int, int], column: UnitField | Indicator, text: str) -> Audit:
    row = audit.rows[place[0]]
    units, unit = list(row.units), row.units[place[1]]
    match column:
        case UnitField.NAME:
            if any(name_key(other.name) == name_key(text) for other in units if other is not unit):
                raise InputError(f"{row.label} already has a unit called '{text}'. Choose another name.")
            unit = replace(unit, name=text)
        case UnitField.CLASS:
            unit = replace(unit, unit_class=text)
        case UnitField.OUTPUT:
            unit = replace(unit, output=parse_output(text))
        case _:
            unit = replace(unit, entries=unit.entries | {column.key: parse_entry(text, column)})
    units[place[1]] = unit
    return with_changed_rows(audit, {place[0]: replace(row, units=tuple(units))})
