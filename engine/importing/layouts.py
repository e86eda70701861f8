"""A table's columns as tags on one clock, whether it is wide, long or made of time and value pairs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, combinations, compress

import numpy as np
import pandas as pd

from engine.core.arrays import IntArray, TimeArray, latest
from engine.core.errors import InputError
from engine.core.progress import Progress, Update
from engine.core.text import counted, quoted
from engine.importing.body import Body
from engine.importing.columns import RawColumn, as_tag, chosen_column, is_text, named
from engine.importing.data_rows import Block
from engine.importing.dataset import Column
from engine.importing.header import Heading, split_name
from engine.importing.log import ImportLog
from engine.importing.merge import side_by_side
from engine.importing.options import ImportOptions, Layout, check_size
from engine.importing.quality_flags import flag_columns, with_flag_columns, with_flags_in_cells
from engine.importing.time.clocks import Clock
from engine.importing.time.order import Recording, by_times_of_day, in_time_order, note_repairs
from engine.importing.time.stamps import NO_OFFSET
from engine.importing.words import WORDS

_MOST_ROWS_PER_TIME = 10  # A date that seldom changes, such as that of the last calibration, times nothing.
_REPEATING_SHARE = 0.25  # With this share of rows repeating a tag and a time, another column may name them.
_REPEATS_LEFT = 0.1  # That column must tell nearly all of them apart.
_MOST_PAIRED = 6  # A plant and its unit stand near the left, and each pair takes a pass over the rows.


@dataclass(frozen=True)
class _LongTable:
    """A table with a row per tag and time. `keys` together name the tag, and `others` have no part."""

    keys: list[RawColumn]
    values: list[RawColumn]
    flags: list[RawColumn]
    others: list[RawColumn]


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
    """The tags of all the blocks of one table, on one clock."""
    paired = len(blocks) > 1
    recordings: list[Recording] = []
    for block in (block for block in blocks if len(block.columns[0].values)):
        progress(Update(f"Arranging {log.file}"))
        table = None if paired else _find_long_table(block, options, log.source)
        if table and block.clock:
            recordings += _from_long(table, block.clock.time, options, log, progress)
        else:
            recordings += _from_wide(block, paired, options, log)
    if not any((~np.isnan(tag.values)).any() for recording in recordings for tag in recording.columns):
        texts = quoted(dict.fromkeys(entry.reason for entry in log.missing), most=3)
        only = f", only {texts}" if texts else ""
        raise InputError(f"{log.source} holds no numbers{only}. Export the tags' values.")
    note_repairs(recordings, log)
    whole = side_by_side(recordings, log, progress)
    zone = _zone(blocks[-1].clock, log)
    return replace(whole, columns=_named_apart(whole.columns, log), utc_offset_min=zone)


def _as_tags(columns: list[RawColumn], options: ImportOptions, log: ImportLog) -> tuple[Column, ...]:
    return tuple(as_tag(column, log) for column in with_flags_in_cells(columns, options, log))


def _note_text_columns(names: list[str], log: ImportLog, *, has_clock: bool) -> None:
    lost_clock = not has_clock and any(map(WORDS.time.search, names))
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


def _from_wide(block: Block, paired: bool, options: ImportOptions, log: ImportLog) -> list[Recording]:
    """A column per tag: in time order, or as the rows stand where the table has no usable clock."""
    clock, columns, _ = block
    # One chosen column cannot hold the flags of several blocks.
    chosen = None if paired and options.quality_column else options.quality_column
    flags = flag_columns(columns, chosen, log.source)
    texts = [column for column in columns if column not in flags and is_text(column)]
    values = [column for column in columns if column not in (*flags, *texts)]
    _note_text_columns([column.heading.name for column in texts], log, has_clock=clock is not None)
    tags = _as_tags(with_flag_columns(values, flags, options, log), options, log)
    if not tags or clock is None:
        return [Recording(tags)] if tags else []
    if not clock.dated:
        return [by_times_of_day(clock.time, tags, log)]
    if not paired and len(clock.time) > 2 and (clock.time == clock.time[0]).all():
        log.note("constant_time", 1, "Every row has the same time, so the rows have no clock.", warning=True)
        return [Recording(tags)]
    offsets = clock.utc_offset_min
    changing = offsets is not None and np.ptp(offsets) and NO_OFFSET not in offsets
    return [in_time_order(clock.time, tags, options, log.source, offsets if changing else None)]


def _from_long(
    table: _LongTable, time: TimeArray, options: ImportOptions, log: ImportLog, progress: Progress
) -> list[Recording]:
    """A row per tag and time: each tag on a clock of its own."""
    value_column = table.values[0].index + 1 if len(table.values) == 1 else None
    log.chose(layout=Layout.LONG, tag_column=table.keys[-1].index + 1 or None, value_column=value_column)
    table = replace(table, values=with_flag_columns(table.values, table.flags, options, log))
    parts, texts = [], []
    for rows, columns in _split_tags(table, time, log):
        progress(Update(f"Arranging {log.file}"))
        texts += [column.heading.name for column in columns if is_text(column)]
        if tags := _as_tags([column for column in columns if not is_text(column)], options, log):
            parts.append(in_time_order(time[rows], tags, options, log.source))
    _note_text_columns(texts, log, has_clock=True)
    return parts


def _find_long_table(block: Block, options: ImportOptions, source: str) -> _LongTable | None:
    """The parts of the table if it is a long one, as its names or its repeating times show."""
    if options.layout in (Layout.WIDE, Layout.PAIRS):
        return None
    clock, columns, titles = block
    # A boiler's name may stand once, in a merged cell.
    merged = [c for c in named(columns, WORDS.group) if c not in named(columns, WORDS.unit) and c.words]
    columns = [c.take(latest(c.filled())) if c in merged else c for c in columns]
    time = clock.time if clock and clock.dated else None
    flags = flag_columns(columns, options.quality_column or None, source)
    texts = [column for column in columns if column not in flags and is_text(column)]
    numeric = [c for c in columns if c not in (*flags, *texts) and (c.words or c.numbers().any())]
    generic = named(numeric, WORDS.value)
    keys = named(texts, WORDS.tag)[:1]
    if options.tag_column:
        keys = [chosen_column(columns, options.tag_column, "--tag-column", source)]
    elif not keys and (generic or options.layout or (len(numeric) == 1 and not numeric[0].heading.label)):
        keys = [c for c in texts if c not in named(texts, WORDS.unit) + named(texts, WORDS.description)][:1]
        remarks = keys and keys[0].heading.label and not all(map(WORDS.tag_code.fullmatch, keys[0].words))
        if remarks and not options.layout and len(keys[0].words) > max(len(keys[0].codes) / 2, 2):
            keys = []  # Remarks do not repeat.
    elif not generic and len(numeric) > 1 and not options.layout:
        keys = []
    if time is not None:
        keys = [titles, *keys] if titles and WORDS.group.fullmatch(titles.heading.label) else keys
        codes = [c for c in flags if not WORDS.flag.search(c.heading.name) and "N" not in c.words]
        keys = _telling_rows_apart(keys, [*([titles] if titles else []), *texts, *codes], numeric, time)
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
    return _LongTable(keys, values, flags, [c for c in columns if c not in (*keys, *values, *flags)])


def _telling_rows_apart(
    keys: list[RawColumn], texts: list[RawColumn], numeric: list[RawColumn], time: TimeArray
) -> list[RawColumn]:
    """Add the columns, such as the boiler's name, without which many rows would share a tag and a time."""
    if (time[1:] > time[:-1]).all() or (repeats := _repeats(keys, time)) < _REPEATING_SHARE * len(time):
        return keys
    at_once = np.unique(time, return_counts=True)[1].max()

    def numbers_tags(column: RawColumn) -> bool:
        whole = not (column.values % 1).any() and len(pd.unique(column.values)) <= at_once
        return whole and len(numeric) > 1 and not WORDS.second_number.fullmatch(column.heading.name)

    most = max(len(time) / 2, 2)
    labels = [c for c in texts + named(numeric, WORDS.group) if 1 < len(c.label_counts()) <= most]
    numbered = combinations(filter(numbers_tags, numeric), 1)
    trials = chain(combinations(labels, 1), combinations(labels[:_MOST_PAIRED], 2), numbered)
    apart = (added for added in trials if _repeats([*added, *keys], time) <= _REPEATS_LEFT * repeats)
    return [*next(apart, ()), *keys]


def _repeats(keys: list[RawColumn], time: TimeArray) -> int:
    return int(pd.DataFrame(dict(enumerate([time, *(key.labels()[0] for key in keys)]))).duplicated().sum())


def _split_tags(
    table: _LongTable, time: TimeArray, log: ImportLog
) -> Iterator[tuple[IntArray, list[RawColumn]]]:
    """Each tag's rows and values, in the order in which the tags first appear."""
    labelled = [key.labels() for key in table.keys]
    frame = pd.DataFrame(dict(enumerate(codes for codes, _ in labelled)))
    groups = frame.groupby(list(frame), sort=False)
    tags = groups.ngroups * len(table.values)
    check_size(f"Spread out with a column per tag, {log.source}", len(pd.unique(time)), tags)
    units, descriptions = (next(iter(named(table.others, n)), None) for n in (WORDS.unit, WORDS.description))
    unused = [column.heading.name for column in table.others if column not in (units, descriptions)]
    message = f"Left out the {'columns' if unused[1:] else 'column'} {quoted(unused)}."
    log.note("unused_columns", len(unused), message)
    for rows in sorted(groups.indices.values(), key=lambda rows: int(rows[0])):
        rows = np.asarray(rows)
        parts = [words[codes[rows[0]]] if codes[rows[0]] >= 0 else "" for codes, words in labelled]
        if not parts[-1]:
            message = f"Left out {counted(len(rows), 'row')} without a tag name."
            log.note("unnamed_rows", len(rows), message, warning=True)
        elif parts[-1].startswith("$RT_"):
            message = f"Left out {counted(len(rows), 'row')} of the logger's own marker '{parts[-1]}'."
            log.note("marker_rows", len(rows), message)
        else:
            name = " ".join(filter(None, parts))
            unit, *more = (list(units.take(rows).word_counts()) if units else []) or [""]
            if other := next((other for other in more if other.lower() != unit.lower()), None):
                raise InputError(f"'{name}' is in both {unit} and {other} in {log.source}. Export one unit.")
            description = next(iter(descriptions.take(rows).word_counts()), "") if descriptions else ""
            headings = {c: _heading(table, c.heading, name, unit, description) for c in table.values}
            yield rows, [replace(column.take(rows), heading=heading) for column, heading in headings.items()]


def _heading(table: _LongTable, values: Heading, name: str, unit: str, description: str) -> Heading:
    names_a_boiler = WORDS.group.fullmatch(table.keys[-1].heading.name)
    if len(table.values) > 1 or (names_a_boiler and not WORDS.value.fullmatch(values.name)):
        name = f"{name} {values.name}"
    bare, bracketed = split_name(name)
    return Heading(bare, name, unit or bracketed or values.unit, description)
