"""Reading plants' values from every sheet of a file, or from the clipboard."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from difflib import get_close_matches
from math import isnan
from pathlib import Path
from typing import TypeVar

from engine.audit.audit import MISSING, SIMULATED_SOURCE, Entry, GeneratingUnit, PlantYear, checked_rows
from engine.audit.index import IndexSystem, Indicator, Kind
from engine.audit.plants.edits import merged_rows
from engine.audit.plants.entries import (
    is_part_of_year,
    parse_entry,
    parse_output,
    parse_overall_mark,
    parse_year,
    with_mark,
)
from engine.audit.plants.headings import YEAR_IN_TEXT, Heading, heading_of
from engine.audit.plants.layouts import Finder, Layout, Place, Record
from engine.audit.tables import NO_OPTIONS, is_blank, sheet_name
from engine.core.errors import InputError
from engine.core.progress import Progress, Update
from engine.core.text import quoted
from engine.importing.dataset import name_key
from engine.importing.numbers import Cell
from engine.importing.options import ImportOptions
from engine.importing.small_tables import Table, pasted_sheet, whole_sheets

T = TypeVar("T")

VALUES_SHEET, UNITS_SHEET, MARKS_SHEET, SOURCES_SHEET = "Values", "Units", "Marks", "Sources"
_TEMPLATE = (VALUES_SHEET, UNITS_SHEET, MARKS_SHEET, SOURCES_SHEET)

_Given = dict[tuple[tuple[str, int], str, str], Entry]
"""By plant-year, unit and indicator."""


@dataclass(frozen=True)
class PlantTable:
    rows: tuple[PlantYear, ...]
    notes: tuple[str, ...]
    absent: str
    """A sentence that names the indicators that the table lacks, or empty."""


def read_plants(
    path: Path, index: IndexSystem, options: ImportOptions = NO_OPTIONS, year: int | None = None
) -> PlantTable:
    """A table that names no plant or year takes it from its title, its sheet or its file, or from `year`."""
    sheets = whole_sheets(path, options)
    if any(sheet.sheet == VALUES_SHEET for sheet in sheets):
        sheets = [sheet for sheet in sheets if sheet.sheet != "Instructions"]
    return _plant_table(sheets, index, path.stem, year, options.header_row)


def read_plant_files(
    paths: Sequence[Path], index: IndexSystem, progress: Progress
) -> list[tuple[str, PlantTable]]:
    """Each file's name and table."""
    tables = []
    for done, path in enumerate(paths):
        progress(Update(f"Reading '{path.name}'", done / len(paths)))
        tables.append((path.name, read_plants(path, index)))
    return tables


def pasted_plants(text: str, index: IndexSystem) -> PlantTable:
    """The same for a table with its headings on the clipboard."""
    return _plant_table([pasted_sheet(text)], index, "Plant 1", None, None)


def has_headings(rows: Sequence[Sequence[str]], index: IndexSystem) -> bool:
    """Whether pasted cells name an indicator, so that they are to be matched by name."""
    names = {name_key(item.name) for item in index.indicators}
    finder = Finder(index)
    return any(name_key(text) in names or finder.named(text) for row in rows for text in row if text)


def _plant_table(
    sheets: list[Table], index: IndexSystem, stem: str, year: int | None, header_row: int | None
) -> PlantTable:
    finder = Finder(index)
    layouts = [finder.layout(sheet, header_row) for sheet in sheets]
    used = [layout for layout in layouts if layout.records] or layouts[:1]
    found = {item.key for layout in layouts if layout.records or layout in used for item in layout.indicators}
    unknown = tuple(dict.fromkeys(heading for layout in used for heading in layout.unknown))
    names = [item.name for item in index.indicators if item.key not in found]
    absent = absent_text(names, unknown, used[0].sheet.source) if names else ""
    if not found:
        raise InputError(f"{absent} Head each column or row with the name of its indicator.".strip())

    rows: list[PlantYear] = []
    sources: list[PlantYear] = []
    notes = []
    given: _Given = {}
    for layout in used:
        reader = _Reader(layout, stem, year, several=len(used) > 1)
        if layout.sheet.sheet == SOURCES_SHEET:
            sources += reader.sources()
            continue
        own = list(reader.values())
        if reader.given and reader.given.keys() <= given.keys():
            notes.append(
                f"Left out {layout.sheet.source}, as an earlier sheet has values for the same "
                "plants and years."
            )
            continue
        for key, entry in reader.given.items():
            if given.setdefault(key, entry) != entry:
                raise InputError(
                    f"{layout.sheet.source} has another value of '{index.indicator(key[2]).name}' "
                    f"for {key[0][0]} "
                    f"{key[0][1]} than an earlier sheet. Keep one."
                )
        rows += own
        notes += [*layout.notes, *reader.notes]
    known = {row.identity for row in rows}
    if not rows:
        raise InputError(
            " ".join(
                [f"There are no plants in {used[0].sheet.source}. Add a row for each plant and year.", *notes]
            )
        )
    if unknown:
        notes.append(f"Left out, as no indicator's values stand under that name: {quoted(unknown)}.")
    if idle := [own.sheet.sheet for own in layouts if not own.records and own.sheet.sheet not in _TEMPLATE]:
        notes.append(f"No values of these indicators were found on the sheet {quoted(idle)}.")
    merged = merged_rows([*rows, *(row for row in sources if row.identity in known)])
    return PlantTable(checked_rows(map(_without_lone_unit, merged)), tuple(dict.fromkeys(notes)), absent)


def _without_lone_unit(row: PlantYear) -> PlantYear:
    """A plant that only states its class keeps its values as its own."""
    if len(row.units) != 1 or row.units[0].name != row.units[0].unit_class:
        return row
    return replace(
        row, entries=row.entries | row.units[0].entries, units=(replace(row.units[0], entries={}),)
    )


class _Reader:
    """Reads the records of one sheet. A cell that holds no value is kept as it is written, and marked."""

    def __init__(self, layout: Layout, stem: str, year: int | None, several: bool) -> None:
        self.layout, self.sheet = layout, layout.sheet
        self.notes: list[str] = []
        self.given: _Given = {}
        titles = [" ".join(filter(None, row)) for row in self.sheet.rows[: layout.top]]
        own_name = sheet_name(self.sheet) if several and self.sheet.sheet not in _TEMPLATE else ""
        details = [re.split("[:：]", title, maxsplit=1) for title in titles]
        stated = [own[1] for own in details if own[1:] and heading_of(own[0]) is Heading.PLANT]
        names = (YEAR_IN_TEXT.sub("", text).strip(" _-,()") for text in (*stated, own_name, stem))
        self._plant = next(filter(None, names), stem)
        dated = [text for text in (self.sheet.sheet, *titles, stem) if len(YEAR_IN_TEXT.findall(text)) == 1]
        self._year = str(year or "") or next(
            (t if is_part_of_year(t) else YEAR_IN_TEXT.findall(t)[0] for t in dated), ""
        )

    def values(self) -> Iterator[PlantYear]:
        seen: dict[tuple[object, ...], str] = {}
        in_percent = {
            item.key
            for record in self.layout.records
            for item, (row, column) in record.values
            if not item.unit and item.kind.is_measured and self.sheet.rows[row][column].endswith("%")
        }
        for record, row in self._plant_years():
            expert, source, unit_class = (
                record.texts.get(h, "") for h in (Heading.EXPERT, Heading.SOURCE, Heading.CLASS)
            )
            unit_class = "" if is_blank(unit_class) else unit_class
            unit = record.texts.get(Heading.UNIT, "") or unit_class
            if (
                first := seen.setdefault((row.identity, name_key(unit), name_key(expert)), record.line)
            ) != record.line:
                raise InputError(
                    f"{row.label} is in {self.layout.lines} {first} and {record.line} of "
                    f"{self.sheet.source}. "
                    "Keep one for each plant and year, or name the units in a column 'Unit'."
                )
            entries = {}
            for item, place in record.values:
                if (entry := self._entry(item, place, expert, item.key in in_percent)) == MISSING:
                    continue
                if (
                    not entry.marks
                    and self.given.setdefault((row.identity, name_key(unit), item.key), entry) != entry
                ):
                    raise InputError(
                        f"{row.label} has a second, different value of '{item.name}' in "
                        f"{self.sheet.where(*place)}. Keep one."
                    )
                entries[item.key] = replace(entry, source=source) if source else entry
            mark = self._aside(record, Heading.OVERALL_MARK, parse_overall_mark)
            row = replace(row, overall_mark=mark, simulated=source == SIMULATED_SOURCE)
            if unit:
                yield replace(
                    row,
                    units=(
                        GeneratingUnit(
                            unit, unit_class, self._aside(record, Heading.OUTPUT, parse_output), entries
                        ),
                    ),
                )
            else:
                yield replace(row, entries=entries)

    def sources(self) -> Iterator[PlantYear]:
        for record, row in self._plant_years():
            texts = {item.key: self.sheet.rows[at][column] for item, (at, column) in record.values}
            entries = {key: Entry(source=text) for key, text in texts.items() if text}
            yield replace(row, entries=entries, simulated=SIMULATED_SOURCE in texts.values())

    def _plant_years(self) -> Iterator[tuple[Record, PlantYear]]:
        parts = []
        for record in self.layout.records:
            plant, when = (
                record.texts.get(Heading.PLANT, self._plant),
                record.texts.get(Heading.YEAR, self._year),
            )
            if Heading.YEAR not in record.texts and not when:
                when = str(date.today().year - 1)
                self.notes.append(
                    f"{self.sheet.source} names no year, so its values are taken as those of {when}."
                )
            if is_part_of_year(when):
                parts.append(when)
                continue
            if not plant:
                raise InputError(f"There is no plant in {self._where(record, Heading.PLANT)}. Give its name.")
            try:
                yield record, PlantYear(plant, parse_year(when))
            except InputError as error:
                raise InputError(f"In {self._where(record, Heading.YEAR)}, {error}") from error
        if parts:
            self.notes.append(
                f"Left out {quoted(dict.fromkeys(parts))} in {self.sheet.source}, as an audit "
                "compares whole years."
            )

    def _entry(self, indicator: Indicator, place: Place, expert: str, in_percent: bool) -> Entry:
        cell, text = self.sheet.cells[place[0]][place[1]], self.sheet.rows[place[0]][place[1]]
        try:
            entry = parse_entry(text if isinstance(cell, str) else cell, indicator, self.sheet.decimal)
        except InputError:
            return Entry(written=text)
        # Where no unit settles it, a bare 0.6 among percentages may be 60% or 0.6%.
        if in_percent and entry.value and not text.endswith("%"):
            self.notes.append(
                f"Some values of '{indicator.name}' in {self.sheet.source} have no % sign, but others "
                "have. Write them all in one way."
            )
            return Entry(written=text)
        if expert and indicator.kind is Kind.QUALITATIVE and not isnan(entry.number):
            return with_mark(MISSING, expert, entry.number) if 0 <= entry.number <= 1 else Entry(written=text)
        return entry

    def _aside(self, record: Record, heading: Heading, parse: Callable[[Cell, str | None], T]) -> T | None:
        if heading not in record.places:
            return None
        row, column = record.places[heading]
        try:
            return parse(self.sheet.cells[row][column], self.sheet.decimal)
        except InputError as error:
            self.notes.append(f"In {self.sheet.where(row, column)}, {error}")
            return None

    def _where(self, record: Record, heading: Heading) -> str:
        return self.sheet.where(*record.places[heading]) if heading in record.places else self.sheet.source


def absent_text(absent: list[str], unknown: tuple[str, ...], source: str) -> str:
    """Names the indicators that the table lacks, and a heading that may be a misspelling of one."""
    guesses = ((name, get_close_matches(name, unknown, n=1)) for name in absent)
    hint = next((f" Is '{close[0]}' meant to be '{name}'?" for name, close in guesses if close), "")
    return f"There is no column or row for {quoted(absent)} in {source}.{hint}"
