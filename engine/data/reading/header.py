"""Tag names, units and descriptions from the rows above the data."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from engine.core.text import counted
from engine.data.reading.account import Account
from engine.data.reading.cells import text_of
from engine.data.reading.header_rows import HeaderRows, bare_unit
from engine.data.reading.options import ImportOptions
from engine.data.reading.structure import Structure
from engine.data.reading.words import (
    TIME_NAME,
    UNIT,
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


def read_header(structure: Structure, options: ImportOptions, account: Account) -> list[Heading]:
    above = {
        number: [text_of(cell) for cell in row] + [""] * (structure.width - len(row))
        for number, row in enumerate(structure.head[: structure.start], 1)
        if any(str(cell).strip("-=_ `") for cell in row)
    }
    stamps = structure.stamp_columns
    columns = [column for column in structure.used_columns if column not in stamps]
    names, units, descriptions = HeaderRows(structure, above, columns).choose(options)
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
            labels[column] or (name if column in structure.used_columns else ""),
            bare_unit(above.get(units, blank)[column]),
            above.get(descriptions, blank)[column],
            frozenset(row[column] for row in above.values()) - {""},
        )
        for column, name in enumerate(full_names)
    ]
    return _units_from_names(headings)


def _aligned(structure: Structure, labels: list[str], names_row: int) -> list[str]:
    """R writes no name above its first column, so that every name stands one column too far left."""
    short = names_row and len(structure.head[names_row - 1]) == len(structure.head[structure.start]) - 1
    names_a_tag = labels[0] and not TIME_NAME.search(labels[0])
    if (
        short
        and names_a_tag
        and 0 in structure.stamp_columns
        and structure.width - 1 in structure.used_columns
    ):
        return ["", *labels[:-1]]
    # A header may be a comment, and an apostrophe keeps a name such as =10HLA01 text in a spreadsheet.
    return [re.sub(r"^# |^'(?=[-=+@])", "", label) for label in labels]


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
