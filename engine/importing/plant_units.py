"""The unit of the station that each table's columns belong to, under one name in all files."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from engine.core.errors import InputError
from engine.importing.dataset import Column, name_key
from engine.importing.log import Missing
from engine.importing.options import ImportOptions, Join, KnownUnit
from engine.importing.time.order import Recording, UnitId
from engine.importing.unit_marks import unit_mark
from engine.importing.words import WORDS


@dataclass(frozen=True, eq=False)
class Export:
    """The table of one file or sheet. `source` names it in messages, and `file` has no suffix."""

    source: str
    recording: Recording
    missing: tuple[Missing, ...]
    folder: str
    file: str
    sheet: str = ""


_Claims = dict[Export, tuple[UnitId, bool]]
"""The unit that each table seems to be about, and whether that can only be a unit."""


def unit_names(units: Collection[UnitId]) -> dict[UnitId, str]:
    """Each unit by its own name, after its plant's where there are several plants."""
    several = len({unit.plant for unit in units} - {""}) > 1
    return {unit: " ".join(filter(None, unit)) if several else unit.unit or unit.plant for unit in units}


def with_plant_units(
    exports: list[Export], options: ImportOptions
) -> tuple[list[Export], tuple[KnownUnit, ...], str]:
    """The tables with their columns named after their units, and all the units that are known by now.

    The tags of an only unit keep their names. The last value is then that unit's, if the tables give it.
    """
    remembered = {UnitId(known.plant, known.unit): known.name for known in options.known_units}
    divided = {export: export.recording.units for export in exports if _is_divided(export)}
    seen = [*remembered, *(unit for own in divided.values() for unit in own.values())]
    divided = {export: _with_their_plant(own, seen) for export, own in divided.items()}
    known = list(dict.fromkeys([*remembered, *(unit for own in divided.values() for unit in own.values())]))
    whole = [export for export in exports if export not in divided]
    ways = (_resolved(claims, known) for claims in _claims(whole, known))
    claims = next((claims for claims in ways if _are_plain(claims, exports, known, options)), {})
    if options.join == Join.UNITS and not claims and whole[1:]:
        claims = _resolved(_by_differing_names(whole), known)
    only = None if claims or divided else _stated_by_all(whole, known)
    units = [*known, *(unit for unit, _ in claims.values()), *([only] if only else [])]
    names = unit_names(dict.fromkeys(units)) | remembered
    known_units = tuple(KnownUnit(name, *unit) for unit, name in names.items())
    if only or (claims and not divided and len(names) == 1):
        return exports, known_units, names[units[-1]]
    owners = divided | {export: {"": unit} for export, (unit, _) in claims.items()}
    renamed = [_renamed(e, {old: names[unit] for old, unit in owners.get(e, {}).items()}) for e in exports]
    return renamed, known_units, ""


def _stated_by_all(exports: list[Export], known: list[UnitId]) -> UnitId | None:
    """The one unit that the tables' columns of units name."""
    units = {unit for unit, sure in _resolved(next(_claims(exports, known)), known).values() if sure}
    return min(units) if len(units) == 1 else None


def _is_divided(export: Export) -> bool:
    return any(export.recording.units)


def _with_their_plant(units: dict[str, UnitId], seen: list[UnitId]) -> dict[str, UnitId]:
    """A table that names no plant is about the only one that has all its units."""
    plants = {p for p, _ in seen if p and all(UnitId(p, own.unit) in seen for own in units.values())}
    if len(plants) != 1 or any(unit.plant for unit in units.values()):
        return units
    return {name: UnitId(min(plants), own.unit) for name, own in units.items()}


def _claims(exports: list[Export], known: list[UnitId]) -> Iterator[_Claims]:
    """By a column that never changes, by a mark in a name, and by the name of a known unit."""
    stated = {e: unit for e in exports if (unit := e.recording.units.get("") or _labelled(e, known))}
    yield {export: (unit, bool(unit.unit)) for export, unit in stated.items()}
    for names in ({e: (e.sheet, e.file) for e in exports}, {e: (e.folder,) for e in exports}):
        marks = {export: next(filter(None, map(unit_mark, own)), None) for export, own in names.items()}
        yield {export: (UnitId("", mark.name), mark.sure) for export, mark in marks.items() if mark}
    wordy = {unit: set(_words(unit.unit)) for unit in known if not unit.unit.isdecimal()}
    fits = {e: [u for u, words in wordy.items() if set() < words <= set(_all_words(e))] for e in exports}
    yield {e: (max(units, key=lambda unit: len(unit.unit)), True) for e, units in fits.items() if units}


def _labelled(export: Export, known: list[UnitId]) -> UnitId | None:
    """A table of one unit shows its column of units as a label, if the heading is not understood."""
    words = {label.words[0] for label in export.recording.columns if len(label.words) == 1}
    return next((unit for unit in known if {*unit} - {""} <= words), None)


def _resolved(claims: _Claims, known: list[UnitId]) -> _Claims:
    """The claims with one spelling for each unit."""
    known, resolved = list(known), {}
    for export, (unit, sure) in claims.items():
        at_plant = [other for other in known if not (unit.plant and other.plant) or unit.plant == other.plant]
        alike = [other for other in at_plant if _key(other.unit) == _key(unit.unit)]
        if unit not in known and len(alike) != 1:
            known.append(unit)
        resolved[export] = (unit if unit in known else alike[0], sure)
    return resolved


def _key(name: str) -> str:
    mark = unit_mark(name)
    return name_key(mark.key if mark and not mark.rest else name)


def _are_plain(claims: _Claims, exports: list[Export], known: list[UnitId], options: ImportOptions) -> bool:
    """Whether the claims name known units, or part tables that would otherwise be taken for one unit's."""
    tags = {export: {name_key(_own_name(c)) for c in export.recording.columns} for export in exports}
    unclaimed = [export for export in exports if export not in claims and not _is_divided(export)]
    if not claims or any(tags[export] & tags[other] for export in claims for other in unclaimed):
        return False
    if all(unit in known for unit, _ in claims.values()):
        return True
    if options.join in (Join.TIME, Join.APPEND):
        return False
    sure = all(sure for _, sure in claims.values())
    rivals = (
        (a, b) for a, b in combinations(claims, 2) if claims[a][0] != claims[b][0] and tags[a] & tags[b]
    )
    told = sure or options.join == Join.UNITS
    return (sure and bool(known)) or any(told or _overlap(a.recording, b.recording) for a, b in rivals)


def _overlap(first: Recording, second: Recording) -> bool:
    """Whether the two share more than the row at which one ends and the other begins."""
    if first.keys is None or second.keys is None:
        return False
    return bool(np.maximum(first.keys[0], second.keys[0]) < np.minimum(first.keys[-1], second.keys[-1]))


def _by_differing_names(exports: list[Export]) -> _Claims:
    """Each table's unit is what its name does not share with all the others. Dates count only if need be."""
    for folders, dates in ((False, False), (True, False), (True, True)):
        words = {e: _words(f"{e.folder * folders} {e.file} {e.sheet}", dates, fold=False) for e in exports}
        shared = set.intersection(*({word.casefold() for word in own} for own in words.values()))
        names = {e: " ".join(w for w in own if w.casefold() not in shared) for e, own in words.items()}
        # 'export' and 'export (2)' differ in a word that the first lacks, and '1' is not much of a name.
        names = {e: " ".join(words[e]) if n.isdecimal() or not n else n for e, n in names.items()}
        twins = [(a, b) for a, b in combinations(exports, 2) if name_key(names[a]) == name_key(names[b])]
        if all(names.values()) and len(set(names.values())) > 1 and not any(_clash(*two) for two in twins):
            return {export: (UnitId("", name), True) for export, name in names.items()}
    raise InputError("The files' names do not tell their units apart. Name them like 'unit1.csv'.")


def _clash(first: Export, second: Export) -> bool:
    """Whether two tables begin at once with the same tags, as no two periods of one unit do."""
    a, b = first.recording, second.recording
    at_once = a.keys is not None and b.keys is not None and a.keys[0] == b.keys[0]
    return at_once and not {c.name for c in a.columns}.isdisjoint(c.name for c in b.columns)


def _all_words(export: Export) -> list[str]:
    return _words(f"{export.folder} {export.file} {export.sheet}")


def _words(name: str, dates: bool = True, fold: bool = True) -> list[str]:
    name = name if dates else WORDS.period.sub(" ", name)
    return re.findall(r"[^\W_]+", name.casefold() if fold else name)


def _own_name(column: Column) -> str:
    return column.name.removeprefix(f"{column.plant_unit} ")


def _only_identifies(column: Column) -> bool:
    """Whether the column of one unit's table is one that a table of several units would leave out."""
    if column.words:
        return len(column.words) == 1 and not WORDS.label_name.search(column.name)
    return bool(WORDS.identifier.fullmatch(column.name) and (column.values == column.values[0]).all())


def _of_unit(column: Column, unit: str) -> Column:
    """The column under the unit's name, which a tag in that unit's file may have already."""
    own = _own_name(column)
    if not column.plant_unit:
        mark = unit_mark(own)
        marked = mark and mark.sure and mark.rest and name_key(mark.key) == _key(unit)
        own = mark.rest if mark and marked else own.removeprefix(f"{unit} ")
    return replace(column, name=f"{unit} {own}", plant_unit=unit)


def _renamed(export: Export, units: dict[str, str]) -> Export:
    """`units` maps each `plant_unit` of the table's columns to its final name."""
    if not units:
        return export
    columns = [c for c in export.recording.columns if c.plant_unit or not _only_identifies(c)]
    new = {c.name: _of_unit(c, units[c.plant_unit]) if c.plant_unit in units else c for c in columns}
    missing = tuple(replace(m, tag=new[m.tag].name) if m.tag in new else m for m in export.missing)
    return replace(export, recording=replace(export.recording, columns=tuple(new.values())), missing=missing)
