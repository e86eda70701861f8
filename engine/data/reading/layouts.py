"""From a table's columns to a recording, whichever way the table is laid out."""

from collections import Counter
from dataclasses import replace

import numpy as np

from engine.core.arrays import IntArray
from engine.core.errors import InputError
from engine.core.progress import Progress, Update
from engine.core.text import quoted
from engine.data.dataset import Column
from engine.data.reading.account import Account
from engine.data.reading.body import Body
from engine.data.reading.clocks import Clock, find_clocks
from engine.data.reading.columns import RawColumn
from engine.data.reading.joining import side_by_side
from engine.data.reading.long_tables import LongTable, chosen_column, find_long_table, split_tags
from engine.data.reading.options import ImportOptions, Layout
from engine.data.reading.ordering import Recording, in_time_order, note_ordering
from engine.data.reading.quality import apply_flags, holds_flags
from engine.data.reading.rows import data_rows
from engine.data.reading.stamps import NO_OFFSET
from engine.data.reading.values import as_tag, is_text, note_text_columns
from engine.data.reading.wide_tables import on_the_clock, wide_tags


def arrange(body: Body, options: ImportOptions, account: Account, progress: Progress) -> Recording:
    """The tags of one table on one clock. `body` is emptied, to free its arrays as early as possible."""
    progress(Update(f"Reading the times of {account.file}"))
    blocks = _blocks(body, find_clocks(body, options, account), options, account)
    clock = blocks[0][0]
    layout = Layout.PAIRS if len(blocks) > 1 else Layout.WIDE
    account.found = replace(account.found, layout=layout, time_column=clock.position + 1 if clock else 0)
    done: Counter[str] = Counter()
    recordings = []
    for clock, columns in blocks:
        progress(Update(f"Arranging {account.file}"))
        clock = _keep_data_rows(clock, columns, body.first_row, account)
        if not len(columns[0].values):
            continue
        time = clock.time if clock and clock.dated else None
        table = find_long_table(columns, time, options, account.source) if len(blocks) == 1 else None
        if table and clock:
            recordings += _from_long(table, clock, options, done, account, progress)
        elif tags := wide_tags(columns, options, len(blocks) > 1, account):
            recordings.append(on_the_clock(tags, clock, done, account))
    note_ordering(done, account)
    if not any((~np.isnan(tag.values)).any() for recording in recordings for tag in recording.columns):
        texts = quoted(dict.fromkeys(entry.reason for entry in account.missing), most=3)
        raise InputError(
            f"{account.source} holds no numbers{texts and f', only {texts}'}. Export the tags' values."
        )
    whole = side_by_side(recordings, account, progress)
    return replace(whole, columns=_named_apart(whole.columns, account), utc_offset_min=_zone(clock, account))


def _blocks(
    body: Body, clocks: list[Clock], options: ImportOptions, account: Account
) -> list[tuple[Clock | None, list[RawColumn]]]:
    """Each clock that is used, with the columns that it times."""
    parts = {column.index for clock in clocks for column in clock.columns}
    columns = [column for column in body.columns if column.index not in parts]
    body.columns.clear()
    if not columns:
        raise InputError(f"{account.source} holds times but no values. Export the tags' values too.")
    blocks: list[tuple[Clock | None, list[RawColumn]]] = []
    if len(clocks) > 1 and options.layout in (None, Layout.PAIRS):
        blocks += _pairs(clocks, columns, insist=options.layout == Layout.PAIRS)
    if len(blocks) < 2:
        best = (
            clocks[0]
            if len(clocks) == 1
            else max(clocks, key=lambda c: (c.dated, c.distinct()), default=None)
        )
        blocks = [(best, columns)]
    used = {column.index for clock, _ in blocks if clock for column in clock.columns}
    spare = [stamp.rest.heading.name for stamp in body.stamps if stamp.rest.index not in used]
    account.note("time_columns", len(spare), f"Left out the further dates or times in {quoted(spare)}.")
    return blocks


def _pairs(
    clocks: list[Clock], columns: list[RawColumn], insist: bool
) -> list[tuple[Clock, list[RawColumn]]]:
    # A date that seldom changes, such as that of the last calibration, times nothing.
    clocks = [c for c in clocks if c.dated and (insist or 10 * c.distinct() > (~np.isnat(c.time)).sum())]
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
    owned = [
        [c for c, owner in zip(columns, owners, strict=True) if owner == place]
        for place in range(len(clocks))
    ]
    return [(clock, own) for clock, own in zip(clocks, owned, strict=True) if own]


def _keep_data_rows(
    clock: Clock | None, columns: list[RawColumn], first_row: int, account: Account
) -> Clock | None:
    """Drop the other rows from `columns`, one column at a time, and return the clock without them."""
    rows = np.flatnonzero(data_rows(columns, clock, first_row, account))
    kept: IntArray | slice = slice(len(rows)) if len(rows) and rows[-1] == len(rows) - 1 else rows
    for place, column in enumerate(columns):
        columns[place] = column.take(kept)
    if clock is None:
        return None
    offsets = None if clock.utc_offset_min is None else clock.utc_offset_min[kept]
    return replace(clock, time=clock.time[kept], utc_offset_min=offsets)


def _from_long(
    table: LongTable,
    clock: Clock,
    options: ImportOptions,
    done: Counter[str],
    account: Account,
    progress: Progress,
) -> list[Recording]:
    account.found = replace(
        account.found,
        layout=Layout.LONG,
        tag_column=table.keys[-1].index + 1,
        value_column=table.values[0].index + 1 if len(table.values) == 1 else None,
    )
    flags = [column for column in table.others if holds_flags(column, beside_values=True)]
    if options.quality_column is not None:
        number = options.quality_column
        flags = [chosen_column(table.others, number, "--quality-column", account.source)] if number else []
    for column in flags:
        table = replace(table, values=apply_flags(table.values, column, options, account))
    table = replace(table, others=[column for column in table.others if column not in flags])
    recordings, texts = [], []
    for rows, columns in split_tags(table, clock.time, account):
        progress(Update(f"Arranging {account.file}"))
        texts += [column.heading.name for column in columns if is_text(column)]
        if tags := [as_tag(column, account) for column in columns if not is_text(column)]:
            recordings.append(in_time_order(clock.time[rows], tags, done, account.source))
    note_text_columns(texts, account)
    return recordings


def _zone(clock: Clock | None, account: Account) -> int | None:
    if clock is None or clock.utc_offset_min is None or not len(clock.utc_offset_min):
        return None
    account.note("time_zone", 1, "The times state their time zone. They were kept as they are written.")
    first = int(clock.utc_offset_min[np.argmin(clock.time)])
    return None if first == NO_OFFSET else first


def _named_apart(tags: tuple[Column, ...], account: Account) -> tuple[Column, ...]:
    taken = {tag.name for tag in tags}
    named: dict[str, Column] = {}
    for tag in tags:
        name, number = tag.name, 1
        while name in named or (number > 1 and name in taken):
            number += 1
            name = f"{tag.name} ({number})"
        named[name] = replace(tag, name=name)
    renamed = [name for name in named if name not in taken]
    account.note(
        "renamed", len(renamed), f"Tags that shared a name were numbered: {quoted(renamed)}.", warning=True
    )
    return tuple(named.values())
