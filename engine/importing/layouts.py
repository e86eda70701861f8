"""A table's columns as tags on one clock, whether it is wide, long or made of time and value pairs."""

from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from engine.core.errors import InputError
from engine.core.progress import Progress, Update
from engine.core.text import quoted
from engine.importing.body import Body
from engine.importing.columns import RawColumn, is_text
from engine.importing.data_rows import Block
from engine.importing.dataset import Column, Flag, name_key
from engine.importing.log import ImportLog
from engine.importing.long_table import LongTable, find_long_table, note_unused, split_tags
from engine.importing.merge import side_by_side
from engine.importing.options import ImportOptions, Layout, Stamps
from engine.importing.plant_units import unit_names
from engine.importing.quality_flags import flag_columns, is_factor, with_flag_columns, with_flags_in_cells
from engine.importing.tags import as_label, as_tag
from engine.importing.time.clocks import Clock
from engine.importing.time.order import (
    Recording,
    UnitId,
    by_times_of_day,
    in_time_order,
    note_repairs,
    repeated_hours,
)
from engine.importing.time.stamps import NO_OFFSET
from engine.importing.unit_columns import identifying, is_state, names_units, unit_ids
from engine.importing.words import WORDS

_MOST_ROWS_PER_TIME = 10  # A date that seldom changes, such as that of the last calibration, times nothing.


class _Part(NamedTuple):
    """Tags and labels with the same rows, as they stand in the file."""

    clock: Clock | None
    columns: tuple[Column, ...]


def find_blocks(body: Body, clocks: list[Clock], options: ImportOptions, log: ImportLog) -> list[Block]:
    """Each clock that is used, with the columns that it times."""
    parts = {column.index for clock in clocks for column in clock.columns}
    columns = [column for column in body.columns if column.index not in parts]
    if not columns:
        raise InputError(f"{log.source} holds times but no values. Export the tags' values too.")
    blocks = []
    if len(clocks) > 1 and options.layout in (None, Layout.PAIRS):
        blocks = _pairs(clocks, columns, insist=options.layout == Layout.PAIRS)
    if len(blocks) < 2:
        # Counting distinct times is slow, and needless for a single clock.
        best = max(clocks, key=lambda c: (c.dated, len(clocks) > 1 and c.distinct()), default=None)
        blocks = [Block(best, columns)]
    used = {column.index for clock, *_ in blocks if clock for column in clock.columns}
    spare = [stamp.rest.heading.name for stamp in body.stamps if stamp.rest.index not in used]
    log.note("time_columns", len(spare), f"Left out the further dates or times in {quoted(spare)}.")
    first = blocks[0].clock
    layout = Layout.PAIRS if blocks[1:] else Layout.WIDE
    log.chose(layout=layout, time_column=first.position + 1 if first else 0)
    return blocks


def _pairs(clocks: list[Clock], columns: list[RawColumn], insist: bool) -> list[Block]:
    clocks = [clock for clock in clocks if clock.dated]
    if not insist:
        clocks = [c for c in clocks if _MOST_ROWS_PER_TIME * c.distinct() > (~np.isnat(c.time)).sum()]
    if len(clocks) < 2:
        return []
    # Of a start and an end time side by side, the start counts.
    clocks = [
        c
        for c, before in zip(clocks, [None, *clocks], strict=False)
        if not before or any(before.position < column.index < c.position for column in columns)
    ]
    values_lead = columns[0].index < clocks[0].position and columns[-1].index < clocks[-1].position
    places = np.searchsorted([clock.position for clock in clocks], [column.index for column in columns])
    owners = places if values_lead else np.maximum(places - 1, 0)
    owned = [list(compress(columns, owners == place)) for place in range(len(clocks))]
    return [Block(clock, own) for clock, own in zip(clocks, owned, strict=True) if own]


def arrange(blocks: list[Block], options: ImportOptions, log: ImportLog, progress: Progress) -> Recording:
    """The tags and labels of all the blocks of one table, on one clock."""
    paired = len(blocks) > 1
    parts: list[_Part] = []
    units: dict[str, UnitId] = {}
    for block in (block for block in blocks if len(block.columns[0].values)):
        progress(Update(f"Arranging {log.file}"))
        table = None if paired else find_long_table(block, options, log.source)
        if table and block.clock:
            own, units = _from_long(table, block.clock, options, log, progress)
        else:
            own, units = _from_wide(block, paired, options, log)
        parts += [part for part in own if part.columns]
    if not any(_has_readings(tag) for part in parts for tag in part.columns):
        texts = quoted(dict.fromkeys(entry.reason for entry in log.missing), most=3)
        only = f", only {texts}" if texts else ""
        raise InputError(f"{log.source} holds no numbers{only}. Export the tags' values.")
    # A set-point has the same values in both passes through an hour, so the other tags speak for it.
    dated = [(clock.time, columns) for clock, columns in parts if clock and clock.dated]
    twice = {hour for time, columns in dated for hour in repeated_hours(time, columns, options.time_zone)}
    recordings = [_in_order(part, twice, options, log) for part in parts]
    note_repairs(recordings, log)
    whole = side_by_side(recordings, log, progress)
    clock = blocks[-1].clock
    at_end = options.stamps == Stamps.END if options.stamps else clock.at_end if clock else None
    columns = _named_apart(whole.columns, log)
    return replace(
        whole, columns=columns, utc_offset_min=_zone(clock, log), stamps_at_end=at_end, units=units
    )


def _has_readings(tag: Column) -> bool:
    """An analyser's file may hold nothing but a calibration or a stop."""
    told = (
        tag.flags is not None and np.isin(tag.flags, (Flag.OVER_RANGE, Flag.CALIBRATION, Flag.STOPPED)).any()
    )
    return not tag.words and bool(told or tag.flagged is not None or not np.isnan(tag.values).all())


def _in_order(part: _Part, twice: set[int], options: ImportOptions, log: ImportLog) -> Recording:
    clock, columns = part
    if clock is None:
        return Recording(columns)
    if not clock.dated:
        return by_times_of_day(clock.time, columns, log)
    offsets = clock.utc_offset_min
    changing = offsets is not None and np.ptp(offsets) and NO_OFFSET not in offsets
    return in_time_order(clock.time, columns, twice, options, log.source, offsets if changing else None)


def _read(
    values: list[RawColumn], texts: list[RawColumn], options: ImportOptions, log: ImportLog
) -> tuple[tuple[Column, ...], list[str]]:
    """The tags and labels, and the names of the columns of text that make no label."""
    tags = [as_tag(column, log) for column in with_flags_in_cells(values, options, log)]
    known = set(map(name_key, options.known_labels))
    labels = {column: as_label(column, known=name_key(column.heading.name) in known) for column in texts}
    remarks = [column.heading.name for column, label in labels.items() if not label]
    return (*tags, *filter(None, labels.values())), remarks


def _note_remarks(names: list[str], log: ImportLog, *, lost_clock: bool = False) -> None:
    message = f"Left out {quoted(names)}, which {'hold' if names[1:] else 'holds'} text."
    message += " No dates were recognised, so the rows have no clock." if lost_clock else ""
    log.note("text_columns", len(names), message, warning=lost_clock)


def _zone(clock: Clock | None, log: ImportLog) -> int | None:
    if clock is None or clock.utc_offset_min is None or not len(clock.utc_offset_min):
        return None
    log.note("time_zone", 1, "The times state their time zone. They were kept as they are written.")
    first = int(clock.utc_offset_min[np.argmin(clock.time)])
    return None if first == NO_OFFSET else first


def _named_apart(tags: tuple[Column, ...], log: ImportLog) -> tuple[Column, ...]:
    taken = {tag.name for tag in tags}
    apart: dict[str, Column] = {}
    for tag in tags:
        name, number = tag.name, 1
        while name in apart or (number > 1 and name in taken):
            number += 1
            name = f"{tag.name} ({number})"
        apart[name] = replace(tag, name=name)
    renamed = [name for name in apart if name not in taken]
    message = f"Tags that shared a name were numbered: {quoted(renamed)}."
    log.note("renamed", len(renamed), message, warning=True)
    return tuple(apart.values())


def _from_wide(
    block: Block, paired: bool, options: ImportOptions, log: ImportLog
) -> tuple[list[_Part], dict[str, UnitId]]:
    """A column per tag. Also gives the unit that the whole table is about, where a column names it."""
    clock, columns, _ = block
    # One chosen column cannot hold the flags of several blocks.
    chosen = None if paired and options.quality_column else options.quality_column
    flags = flag_columns(columns, chosen, log.source)
    flags = [column for column in flags if clock or chosen or not is_factor(column)]
    one = np.zeros(len(columns[0].values), np.int64)
    headed = [c for c in columns if WORDS.identifier.fullmatch(c.heading.name) or names_units(c)]
    described = identifying([c for c in headed if c not in flags], one) if columns[len(headed) :] else []
    (unit,) = unit_ids([], described, one)
    described = list(filter(is_text, described))
    note_unused(described, log)
    texts = [column for column in columns if column not in (*flags, *described) and is_text(column)]
    values = [column for column in columns if column not in (*flags, *described, *texts)]
    # Dates that were not recognised are no label.
    lost = [] if clock else [column for column in texts if WORDS.time.search(column.heading.name)]
    texts = [column for column in texts if column not in lost]
    read, remarks = _read(with_flag_columns(values, flags, options, log), texts, options, log)
    _note_remarks([*(column.heading.name for column in lost), *remarks], log, lost_clock=bool(lost))
    if clock and clock.dated and not paired and len(one) > 2 and (clock.time == clock.time[0]).all():
        log.note("constant_time", 1, "Every row has the same time, so the rows have no clock.", warning=True)
        clock = None
    return [_Part(clock, read)], {"": unit} if any(unit) and not is_state(unit.unit) else {}


def _from_long(
    table: LongTable, clock: Clock, options: ImportOptions, log: ImportLog, progress: Progress
) -> tuple[list[_Part], dict[str, UnitId]]:
    """A row per tag or unit and time: each on a clock of its own. Also gives the units by their names."""
    value_column = table.values[0].index + 1 if len(table.values) == 1 else None
    tag_column = [*table.unit_keys, *table.keys][-1].index + 1 or None
    log.chose(layout=Layout.LONG, tag_column=tag_column, value_column=value_column)
    table = replace(table, values=with_flag_columns(table.values, table.flags, options, log))
    ids = unit_ids(table.unit_keys, table.described, table.unit_of_row)
    names = unit_names(ids) if ids[1:] or not table.keys else {ids[0]: ""}
    parts, remarks = [], []
    for rows, plant_unit, columns in split_tags(table, [names[unit] for unit in ids], clock.time, log):
        progress(Update(f"Arranging {log.file}"))
        texts = list(filter(is_text, columns))
        read, left = _read([column for column in columns if column not in texts], texts, options, log)
        parts.append(_Part(clock.take(rows), tuple(replace(c, plant_unit=plant_unit) for c in read)))
        remarks += left
    _note_remarks(remarks, log)
    return parts, {name: unit for unit, name in names.items() if any(unit)}
