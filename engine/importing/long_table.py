"""A table whose rows take turns: a row for each tag and time, or for each unit of the station and time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, combinations, filterfalse

import numpy as np
import pandas as pd

from engine.core.arrays import IntArray, TimeArray, latest
from engine.core.errors import InputError
from engine.core.text import counted, quoted
from engine.importing.columns import RawColumn, chosen_column, is_text, named
from engine.importing.data_rows import Block
from engine.importing.header import Heading, split_name
from engine.importing.log import ImportLog
from engine.importing.options import ImportOptions, Layout, check_size
from engine.importing.quality_flags import flag_columns
from engine.importing.unit_columns import (
    group_numbers,
    identifying,
    may_name_units,
    names_units,
    plain_unit_column,
)
from engine.importing.words import WORDS

_REPEATING_SHARE = 0.25  # With this share of rows repeating a tag and a time, another column may name them.
_REPEATS_LEFT = 0.1  # That column must tell nearly all of them apart.
_STRAYS = 0.1  # Two units in one repeat most times. Fewer repeats are rows that were logged again.
_MOST_PAIRED = 6  # A plant and its unit stand near the left, and each pair takes a pass over the rows.


@dataclass(frozen=True)
class LongTable:
    """`unit_keys` tell the station's units apart, and `unit_of_row` numbers them. `keys` name the tag.

    `described` only say more of the unit, and `others` have no part.
    """

    unit_keys: list[RawColumn]
    unit_of_row: IntArray
    described: list[RawColumn]
    keys: list[RawColumn]
    values: list[RawColumn]
    flags: list[RawColumn]
    labels: list[RawColumn]
    others: list[RawColumn]


def find_long_table(block: Block, options: ImportOptions, source: str) -> LongTable | None:
    """The parts of the table if it is a long one, as its names or its repeating times show."""
    if options.layout in (Layout.WIDE, Layout.PAIRS):
        return None
    clock, columns, titles = block
    # A boiler's name may stand once, in a merged cell.
    merged = [c for c in named(columns, WORDS.group) if c.words and (names_units(c) or not _is_unit(c))]
    columns = [c.take(latest(c.filled())) if c in merged else c for c in columns]
    time = clock.time if clock and clock.dated else None
    flags = flag_columns(columns, options.quality_column or None, source)
    texts = [column for column in columns if column not in flags and is_text(column)]
    numeric = [c for c in columns if c not in (*flags, *texts) and (c.words or c.numbers().any())]
    generic = named(numeric, WORDS.value)
    if options.tag_column:
        tags = [chosen_column(columns, options.tag_column, "--tag-column", source)]
    else:
        tags = _tag_column(texts, numeric, options)
    keys = tags
    if time is not None:
        keys = [titles, *keys] if titles and WORDS.group.fullmatch(titles.heading.label) else keys
        codes = [c for c in flags if not WORDS.flag.search(c.heading.name) and "N" not in c.words]
        keys = _telling_rows_apart(keys, [*([titles] if titles else []), *texts, *codes], numeric, time)
        if not any(map(names_units, keys)):
            keys = plain_unit_column([c for c in (*texts, *numeric) if c not in keys], time) + keys
    values = generic[:1] or [column for column in numeric if column not in keys]
    if options.value_column:
        values = [chosen_column(columns, options.value_column, "--value-column", source)]
    if (not keys or not values) and (options.layout or options.value_column):
        raise InputError(f"Name the tag and value columns of {source} (--tag-column, --value-column).")
    if keys and values and time is None and (generic or options.layout or options.tag_column):
        raise InputError(f"{source} has a row per value, but no dates to match the tags by. Export them too.")
    if not keys or not values or time is None:
        return None
    flags = [c for c in flags if c not in (*keys, *values) and options.quality_column != 0]
    return _with_units_apart(columns, keys, tags, values, flags)


def _is_unit(column: RawColumn) -> bool:
    return bool(WORDS.unit.fullmatch(column.heading.name))


def _is_label(column: RawColumn) -> bool:
    """The crews of one day share its date, and yet are neither tags nor units."""
    return bool(WORDS.label_name.search(column.heading.name))


def _tag_column(texts: list[RawColumn], numeric: list[RawColumn], options: ImportOptions) -> list[RawColumn]:
    """The column that names each row's tag, if the table has one value in a row. A name beats a number."""
    generic = named(numeric, WORDS.value)
    if headed := named(texts, WORDS.tag):
        best = min(headed, key=lambda column: all(map(str.isdecimal, column.words)))
        return [best] if generic or len(numeric) <= 1 or options.layout else []
    if not (generic or options.layout or (len(numeric) == 1 and not numeric[0].heading.label)):
        return []
    free = [c for c in texts if c not in named(texts, WORDS.unit) + named(texts, WORDS.description)]
    keys = sorted(filterfalse(_is_label, free), key=names_units)[:1]
    remarks = keys and keys[0].heading.label and not all(map(WORDS.tag_code.fullmatch, keys[0].words))
    if remarks and not options.layout and len(keys[0].words) > max(len(keys[0].codes) / 2, 2):
        return []  # Remarks do not repeat.
    return keys


def _telling_rows_apart(
    keys: list[RawColumn], texts: list[RawColumn], numeric: list[RawColumn], time: TimeArray
) -> list[RawColumn]:
    """Add the columns, such as the boiler's name, without which many rows would share a tag and a time."""
    if (time[1:] > time[:-1]).all() or (repeats := _repeats(keys, time)) < _REPEATING_SHARE * len(time):
        return keys
    at_once = np.unique(time, return_counts=True)[1].max()

    def numbers_tags(column: RawColumn) -> bool:
        whole = not np.nansum(column.values % 1) and bool(column.filled().all())
        few = whole and len(column.label_counts()) <= at_once
        timing = any(word.fullmatch(column.heading.name) for word in (WORDS.hour_number, WORDS.second_number))
        return few and len(numeric) > 1 and not (timing or _is_label(column))

    most = max(len(time) / 2, 2)
    worded = [c for c in numeric if WORDS.group.fullmatch(c.heading.name) or names_units(c)]
    labels = [c for c in texts + worded if 1 < len(c.label_counts()) <= most and not _is_label(c)]
    numbered = [column for column in numeric if column not in labels and numbers_tags(column)]
    with_numbers = [(*own, c) for c in numbered for own in ((), *combinations(labels[:_MOST_PAIRED], 1))]
    trials = chain(combinations(labels, 1), combinations(labels[:_MOST_PAIRED], 2), with_numbers)
    enough = []
    for added in trials:
        # A column that parts only most of the units would pour the others into one.
        if (left := _repeats([*added, *keys], time)) <= _REPEATS_LEFT * repeats:
            enough.append((left, added))
        if not left:
            break
    most_left = min((left for left, _ in enough), default=0) + _STRAYS * len(time) / at_once
    return [*next((added for left, added in enough if left < most_left), ()), *keys]


def _repeats(keys: list[RawColumn], time: TimeArray) -> int:
    return int(pd.DataFrame({"time": time, "group": group_numbers(keys, len(time))}).duplicated().sum())


def _with_units_apart(
    columns: list[RawColumn],
    keys: list[RawColumn],
    tags: list[RawColumn],
    values: list[RawColumn],
    flags: list[RawColumn],
) -> LongTable:
    """Divide the keys into those that name a unit and those that name a tag."""
    # Under 'Value', or 'Min' and 'Max', a key has to say what is measured.
    subjects = (WORDS.figure.sub("", WORDS.value.sub("", column.heading.name)).strip() for column in values)
    if not tags and not any(subjects):
        tags = keys[-1:]
    unit_keys = [key for key in keys if key not in tags and may_name_units(key)]
    if not (tags or values[1:] or values[0].heading.unit):
        unit_keys = [k for k in unit_keys if names_units(k) or WORDS.group.fullmatch(k.heading.name)]
    keys = [key for key in keys if key not in unit_keys]
    columns = [column for column in columns if column not in unit_keys]
    unit_keys = [key.spelt_alike() for key in unit_keys]
    units = group_numbers(unit_keys, len(values[0].values))
    # A unit of measure and a description belong to the values.
    of_values = [*filterfalse(names_units, named(columns, WORDS.unit)), *named(columns, WORDS.description)]
    free = [column for column in columns if column not in (*keys, *of_values)]
    described = identifying(free, units)
    values = [column for column in values if column not in described] or values
    flags = [column for column in flags if column not in described]
    rest = [c for c in columns if c not in (*keys, *described, *values, *flags)]
    texts = [column for column in rest if column in free and is_text(column)]
    labels = [column for column in texts if not keys or _is_label(column)]
    others = [column for column in rest if column not in labels]
    return LongTable(unit_keys, units, described, keys, values, flags, labels, others)


def split_tags(
    table: LongTable, units: list[str], time: TimeArray, log: ImportLog
) -> Iterator[tuple[IntArray, str, list[RawColumn]]]:
    """Each tag's rows, unit of the station and columns, in order of appearance. Then the labels'."""
    groups = group_numbers([*table.unit_keys, *table.keys], len(time))
    tags = (int(groups.max()) + 1) * len(table.values)
    check_size(f"Spread out with a column per tag, {log.source}", len(pd.unique(time)), tags)
    measures, descriptions = (
        next(iter(named(table.others, n)), None) for n in (WORDS.unit, WORDS.description)
    )
    note_unused([c for c in (*table.described, *table.others) if c not in (measures, descriptions)], log)
    labelled = [key.labels() for key in table.keys]
    for rows in _rows_by_group(groups):
        plant_unit = units[table.unit_of_row[rows[0]]]
        parts = [plant_unit, *(words[c[rows[0]]] if c[rows[0]] >= 0 else "" for c, words in labelled)]
        if not parts[-1]:
            message = f"Left out {counted(len(rows), 'row')} without the name of a tag or unit."
            log.note("unnamed_rows", len(rows), message, warning=True)
        elif parts[-1].startswith("$RT_"):
            message = f"Left out {counted(len(rows), 'row')} of the logger's own marker '{parts[-1]}'."
            log.note("marker_rows", len(rows), message)
        else:
            name = " ".join(filter(None, parts))
            unit, *more = (list(measures.take(rows).word_counts()) if measures else []) or [""]
            if other := next((other for other in more if other.lower() != unit.lower()), None):
                raise InputError(f"'{name}' is in both {unit} and {other} in {log.source}. Export one unit.")
            description = next(iter(descriptions.take(rows).word_counts()), "") if descriptions else ""
            own = [(c, _heading(table, c.heading, name, unit, description)) for c in table.values]
            own += [] if table.keys else [(c, Heading(f"{name} {c.heading.name}")) for c in table.labels]
            yield rows, plant_unit, [replace(column.take(rows), heading=heading) for column, heading in own]
    for every in _rows_by_group(table.unit_of_row) if table.keys and table.labels else ():
        # The rows of all the tags repeat the label.
        rows, name = every[np.unique(time[every], return_index=True)[1]], units[table.unit_of_row[every[0]]]
        headings = {column: Heading(f"{name} {column.heading.name}".strip()) for column in table.labels}
        yield rows, name, [replace(column.take(rows), heading=own) for column, own in headings.items()]


def note_unused(columns: list[RawColumn], log: ImportLog) -> None:
    names = [column.heading.name for column in columns]
    log.note(
        "unused_columns", len(names), f"Left out the {'columns' if names[1:] else 'column'} {quoted(names)}."
    )


def _rows_by_group(groups: IntArray) -> list[IntArray]:
    return np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])


def _heading(table: LongTable, values: Heading, name: str, unit: str, description: str) -> Heading:
    if len(table.values) > 1 or not table.keys:
        name = f"{name} {values.name}"
    bare, bracketed = split_name(name)
    return Heading(bare, name, unit or bracketed or values.unit, description)
