"""Tables with a row per tag and time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.core.arrays import IntArray, TimeArray
from engine.core.errors import InputError
from engine.core.text import counted, quoted
from engine.data.reading.account import Account
from engine.data.reading.columns import RawColumn
from engine.data.reading.header import Heading, split_name
from engine.data.reading.limits import check_size
from engine.data.reading.options import ImportOptions, Layout
from engine.data.reading.quality import holds_flags
from engine.data.reading.values import is_text
from engine.data.reading.words import (
    DESCRIPTION_NAME,
    GROUP_NAME,
    TAG_NAME,
    UNIT_NAME,
    VALUE_NAME,
    column_letter,
)


@dataclass(frozen=True)
class LongTable:
    """`keys` together name a row's tag. `others` are the columns that are neither keys nor values."""

    keys: list[RawColumn]
    values: list[RawColumn]
    others: list[RawColumn]


def chosen_column(columns: list[RawColumn], number: int, option: str, source: str) -> RawColumn:
    for column in columns:
        if column.index == number - 1:
            return column
    raise InputError(f"Column {column_letter(number - 1)} of {source} is empty or holds the time ({option}).")


def find_long_table(
    columns: list[RawColumn], time: TimeArray | None, options: ImportOptions, source: str
) -> LongTable | None:
    """The parts of the table if it is a long one, as its names or its repeating times show."""
    if options.layout in (Layout.WIDE, Layout.PAIRS):
        return None
    flags = [
        c for c in columns if holds_flags(c, beside_values=True) or c.index + 1 == options.quality_column
    ]
    texts = [column for column in columns if column not in flags and is_text(column)]
    numeric = [c for c in columns if c not in (*flags, *texts) and (c.words or c.numbers().any())]
    generic = [column for column in numeric if VALUE_NAME.fullmatch(column.heading.name)]
    keys = [column for column in texts if TAG_NAME.fullmatch(column.heading.name)][:1]
    if options.tag_column:
        keys = [chosen_column(columns, options.tag_column, "--tag-column", source)]
    elif not keys and (generic or options.layout or (len(numeric) == 1 and not numeric[0].heading.label)):
        keys = [column for column in texts if not _describes(column)][:1]
        if keys and not options.layout and len(keys[0].words) > max(len(keys[0].codes) / 2, 2):
            keys = []  # Remarks, which do not repeat.
    elif not generic and len(numeric) > 1 and not options.layout:
        keys = []
    if time is not None:
        groups = [column for column in numeric if GROUP_NAME.fullmatch(column.heading.name)]
        keys = _telling_rows_apart(keys, [*texts, *groups], time)
    values = generic[:1] or [column for column in numeric if column not in keys]
    if options.value_column:
        values = [chosen_column(columns, options.value_column, "--value-column", source)]
    if not keys or not values:
        if options.layout or options.value_column:
            raise InputError(
                f"Say which columns of {source} hold the tags and values (--tag-column, --value-column)."
            )
        return None
    if time is None:
        if generic or options.layout or options.tag_column:
            raise InputError(
                f"{source} has a row per value, but no dates by which to match the tags. Export them too."
            )
        return None
    return LongTable(keys, values, [column for column in columns if column not in (*keys, *values)])


def _describes(column: RawColumn) -> bool:
    return bool(UNIT_NAME.fullmatch(column.heading.name) or DESCRIPTION_NAME.fullmatch(column.heading.name))


def _telling_rows_apart(
    keys: list[RawColumn], candidates: list[RawColumn], time: TimeArray
) -> list[RawColumn]:
    """Add the column, such as the boiler's name, without which many rows would share a tag and a time."""
    candidates = [column for column in candidates if column not in keys]
    if not candidates or (repeats := _repeats(keys, time)) < len(time) / 4:
        return keys
    for column in candidates:
        recurs = len(pd.unique(column.labels()[0])) <= max(len(time) / 2, 2)
        if recurs and _repeats([column, *keys], time) <= repeats / 10:
            return [column, *keys]
    return keys


def _repeats(keys: list[RawColumn], time: TimeArray) -> int:
    return int(pd.DataFrame(dict(enumerate([time, *(key.labels()[0] for key in keys)]))).duplicated().sum())


def split_tags(
    table: LongTable, time: TimeArray, account: Account
) -> Iterator[tuple[IntArray, list[RawColumn]]]:
    """Each tag's rows and values, in the order in which the tags first appear."""
    labelled = [key.labels() for key in table.keys]
    groups = pd.DataFrame(dict(enumerate(codes for codes, _ in labelled))).groupby(
        list(range(len(labelled))), sort=False
    )
    spread_rows = len(pd.unique(time))
    check_size(
        f"Spread out with a column per tag, {account.source}", spread_rows, groups.ngroups * len(table.values)
    )
    units, descriptions = (
        next((column for column in table.others if pattern.fullmatch(column.heading.name)), None)
        for pattern in (UNIT_NAME, DESCRIPTION_NAME)
    )
    unused = [column.heading.name for column in table.others if column not in (units, descriptions)]
    account.note(
        "unused_columns",
        len(unused),
        f"Left out the {'columns' if unused[1:] else 'column'} {quoted(unused)}.",
    )
    for rows in sorted(groups.indices.values(), key=lambda rows: int(rows[0])):
        rows = np.asarray(rows)
        parts = [words[codes[rows[0]]] if codes[rows[0]] >= 0 else "" for codes, words in labelled]
        if not parts[-1]:
            message = f"Left out {counted(len(rows), 'row')} without a tag name."
            account.note("unnamed_rows", len(rows), message, warning=True)
        elif parts[-1].startswith("$RT_"):
            message = f"Left out {counted(len(rows), 'row')} of the logger's own marker '{parts[-1]}'."
            account.note("marker_rows", len(rows), message)
        else:
            name = " ".join(filter(None, parts))
            unit = _one_unit(units, rows, name, account.source)
            description = next(iter(descriptions.take(rows).word_counts()), "") if descriptions else ""
            yield (
                rows,
                [
                    replace(
                        column.take(rows), heading=_heading(table, column.heading, name, unit, description)
                    )
                    for column in table.values
                ],
            )


def _one_unit(units: RawColumn | None, rows: IntArray, tag: str, source: str) -> str:
    found = list(units.take(rows).word_counts()) if units else []
    if len({unit.lower() for unit in found}) > 1:
        raise InputError(f"'{tag}' changes its unit within {source}: {quoted(found)}. Export it in one unit.")
    return found[0] if found else ""


def _heading(table: LongTable, values: Heading, name: str, unit: str, description: str) -> Heading:
    names_a_boiler = GROUP_NAME.fullmatch(table.keys[-1].heading.name) and not VALUE_NAME.fullmatch(
        values.name
    )
    if len(table.values) > 1 or names_a_boiler:
        name = f"{name} {values.name}"
    bare, bracketed = split_name(name)
    return Heading(bare, name, unit or bracketed or values.unit, description)
