"""Tag names, units and descriptions from the rows above the data."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from engine.core.text import counted
from engine.data.reading.account import Account
from engine.data.reading.cells import Kind, text_of
from engine.data.reading.options import ImportOptions
from engine.data.reading.structure import Structure
from engine.data.reading.words import (
    DESCRIPTION_NAME,
    TAG_NAME,
    TIME_NAME,
    UNIT,
    UNIT_NAME,
    VALUE_NAME,
    column_letter,
)

_BRACKETED = re.compile(r"(.+?) ?(?:\[([^][]+)\]|\(([^()]+)\)|（([^（）]+)）)")


@dataclass(frozen=True)
class Heading:
    """What stands above one column. `label` is its cell in the row of names, `texts` all its cells."""

    name: str
    label: str = ""
    unit: str = ""
    description: str = ""
    texts: frozenset[str] = frozenset()


Rows = dict[int, list[str]]
"""Rows of text by their number in the file."""


def read_header(structure: Structure, options: ImportOptions, account: Account) -> list[Heading]:
    above = {
        number: [text_of(cell) for cell in row] + [""] * (structure.width - len(row))
        for number, row in enumerate(structure.head[: structure.start], 1)
        if any(str(cell).strip("-=_ `") for cell in row)
    }
    stamps = structure.stamp_columns()
    columns = [column for column in structure.used_columns() if column not in stamps]
    names, units, descriptions = _choose_rows(structure, above, columns, options)
    account.found = replace(account.found, header_row=names, unit_row=units, description_row=descriptions)

    blank = [""] * structure.width
    labels = _aligned(structure, above.get(names, blank), names)
    group_row = max((n for n in above if n < names and n not in (units, descriptions)), default=0)
    full_names = _with_groups(labels, above.get(group_row, blank), columns, stamps)
    used = {names, units, descriptions, group_row if full_names != labels else 0}
    skipped = len(above.keys() - used)
    account.note(
        "title_rows", skipped, f"Skipped {counted(skipped, 'row')} of titles and details above the data."
    )
    if not names:
        account.note("no_header", 1, "No row names the tags, so they are named after their columns.")
    headings = [
        Heading(
            name or f"Column {column_letter(column)}",
            labels[column] or name,
            _unit(above.get(units, blank)[column]),
            above.get(descriptions, blank)[column],
            frozenset(row[column] for row in above.values()) - {""},
        )
        for column, name in enumerate(full_names)
    ]
    return _units_from_names(headings)


def _choose_rows(
    structure: Structure, above: Rows, columns: list[int], options: ImportOptions
) -> tuple[int, int, int]:
    """The numbers of the rows with names, units and descriptions, 0 for none."""
    if options.header_row == 0:
        return 0, options.unit_row or 0, options.description_row or 0
    first = min(structure.used_columns(), default=0)
    # A row can say in the clock's column what it holds.
    captions = {n: row[first].rstrip(": ") for n, row in above.items() if first not in columns}
    units = [
        n for n, caption in captions.items() if UNIT_NAME.fullmatch(caption) and _has_units(above[n], 0.2)
    ]
    units += [n for n, row in reversed(above.items()) if _has_units([row[column] for column in columns], 0.5)]
    described = [n for n, caption in captions.items() if DESCRIPTION_NAME.fullmatch(caption)]
    free = {n: row for n, row in above.items() if n not in (*units, *described, options.description_row)}
    free.pop(options.unit_row or 0, None)
    names = options.header_row or _names_row(structure, free, captions, columns)
    if not names or not (options.header_row or _spans(above[names], columns) or _names_clock(above[names])):
        names = _names_row(structure, above, captions, columns)

    below = [n for n in free if n > names and _is_text(structure, n, columns)]
    units += [
        n for n in below if max(len(above[n][column]) for column in columns) <= 8 and n not in _said(captions)
    ]
    units = [n for n in units if n > names or (n < names and n in _said(captions))]
    unit_row = next(iter(units), 0) if options.unit_row is None else options.unit_row
    beside = [n for n in (*below, names - 1) if n in free and _spans(above[n], columns)]
    described += [n for n in beside if len(columns) > 1 or n > names if _is_text(structure, n, columns)]
    described = [n for n in described if n not in (names, unit_row) and _varies(above[n], columns)]
    return (
        names,
        unit_row,
        next(iter(described), 0) if options.description_row is None else options.description_row,
    )


def _said(captions: dict[int, str]) -> set[int]:
    return {number for number, caption in captions.items() if caption}


def _names_row(structure: Structure, rows: Rows, captions: dict[int, str], columns: list[int]) -> int:
    """The row that names most columns; among equals, one that says so or names the clock, then the first."""

    def merit(number: int) -> tuple[float, ...]:
        row = rows[number]
        cells = [row[column] for column in columns if row[column]]
        numbers = sum(structure.kinds[number - 1][column] in (Kind.NUMBER, Kind.STAMP) for column in columns)
        # Under tag names, some historians write 'Time, Value, Value'.
        spans = _spans(row, columns) and (numbers <= len(columns) / 2 or _names_clock(row))
        says_so = bool(TAG_NAME.fullmatch(captions.get(number, "")))
        adjoins = all(later in rows or later > max(rows) for later in range(number, max(rows)))
        if not spans:
            return 0, len(cells) - numbers > 0, number
        return (
            1,
            says_so,
            _names_clock(row),
            sum(map(bool, row)) >= len(structure.used_columns()),
            adjoins,
            -number,
        )

    best = max(rows, key=merit, default=0)
    lone_title = best and len(structure.used_columns()) > 2 and sum(map(bool, rows[best])) == 1
    return 0 if lone_title and not _names_clock(rows[best]) else best


def _spans(row: list[str], columns: list[int]) -> bool:
    return sum(bool(row[column]) for column in columns) > 0.8 * len(columns)


def _varies(row: list[str], columns: list[int]) -> bool:
    return 2 * len({row[column] for column in columns}) > len(columns)


def _names_clock(row: list[str]) -> bool:
    return any(TIME_NAME.search(cell) and len(cell) <= 25 and not cell.endswith(":") for cell in row)


def _is_text(structure: Structure, number: int, columns: list[int]) -> bool:
    kinds = {structure.kinds[number - 1][column] for column in columns}
    return Kind.TEXT in kinds and Kind.NUMBER not in kinds


def _has_units(cells: list[str], share: float) -> bool:
    filled = [unit for cell in cells if (unit := _unit(cell))]
    return bool(filled) and sum(bool(UNIT.fullmatch(unit)) for unit in filled) >= share * len(filled)


def _unit(cell: str) -> str:
    bare = cell[1:-1].strip() if cell[:1] + cell[-1:] in ("()", "[]", "（）") else cell
    return bare if bare.strip("-–—/") else ""


def _aligned(structure: Structure, labels: list[str], names_row: int) -> list[str]:
    """R writes no name above its first column, so that every name stands one column too far left."""
    short = names_row and len(structure.head[names_row - 1]) == len(structure.head[structure.start]) - 1
    names_a_tag = labels[0] and not TIME_NAME.search(labels[0])
    if (
        short
        and names_a_tag
        and 0 in structure.stamp_columns()
        and structure.width - 1 in structure.used_columns()
    ):
        return ["", *labels[:-1]]
    return [labels[0].removeprefix("# "), *labels[1:]]


def _with_groups(labels: list[str], upper: list[str], columns: list[int], stamps: list[int]) -> list[str]:
    """Complete blank, repeated and generic names with the merged cells above them."""
    groups = list(upper)
    for column in range(1, len(groups)):
        if not groups[column] and (labels[column] or column - 1 in stamps) and column not in stamps:
            groups[column] = groups[column - 1]
    uses = Counter(labels[column] for column in columns)
    titled = len({groups[column] for column in columns}) < 2
    shared = {groups[c] for c in columns if labels[c] and uses[labels[c]] > 1 and not titled}
    names = []
    for column, (label, group) in enumerate(zip(labels, groups, strict=True)):
        if (
            not label
            and column - 1 in stamps
            and len(stamps) > 1
            and not TIME_NAME.search(labels[column - 1])
        ):
            label = labels[column - 1]  # The tag's name stands above its time column.
        if not label or (VALUE_NAME.fullmatch(label) and group in shared):
            names.append(label if not group else group if label or upper[column] or len(stamps) > 1 else "")
        else:
            names.append(f"{group} {label}".strip() if group in shared and column not in stamps else label)
    return names


def _units_from_names(headings: list[Heading]) -> list[Heading]:
    """Split 'NOx (mg/Nm³)', unless the unit is all that tells two tags apart."""
    split = [(heading, *split_name(heading.name)) for heading in headings]
    uses = Counter(name for _, name, _ in split)
    return [
        replace(heading, name=name if uses[name] == 1 else heading.name, unit=heading.unit or unit)
        for heading, name, unit in split
    ]


def split_name(name: str) -> tuple[str, str]:
    """The name and the unit in brackets after it. '(A)' is taken for a side of the boiler, not amperes."""
    match = _BRACKETED.fullmatch(name)
    unit = match[match.lastindex or 0].strip() if match else ""
    is_side = re.fullmatch("[A-Z]", unit) and not name.endswith("]")
    return (match[1], unit) if match and UNIT.fullmatch(unit) and not is_side else (name, "")
