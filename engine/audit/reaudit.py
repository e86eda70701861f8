"""Auditing again from files, in a project that may already hold an audit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.audit.ahp.panel import Panel
from engine.audit.audit import Audit, PlantYear, Scale, Span, value_table
from engine.audit.index import IndexSystem
from engine.audit.scoring.scores import spans_of
from engine.core.text import quoted
from engine.importing.dataset import name_key


def carried_panel(old: Panel, read: Panel) -> tuple[Panel, list[str]]:
    """The panel that was read from files, and a note on the project's other experts, who are never lost.

    Where files name the experts, only those count, so that the same files give the same weights.
    """
    others = [expert for expert in old.experts if not old.simulated and read.find(expert.name) is None]
    names = quoted(expert.name for expert in others if expert.weight > 0)
    note = f"The project's judgments by {names} are kept, and count where there are no typed weights."
    if read.experts:
        others = [replace(expert, weight=0.0) for expert in others]
        note = f"The project's judgments by {names} are kept, but with no say, as the files do not hold them."
    return read.with_experts((*read.experts, *others)), [note] if names else []


def replaced(
    old: Audit, index: IndexSystem, panel: Panel, rows: Sequence[PlantYear]
) -> tuple[Audit, list[str]]:
    """An audit of these rows, and notes on its scale. `index` shares keys with the old one where names match.

    Where some plant is in both audits, the scale, measures, sources and sign-off carry over.
    """
    fresh = Audit(index, panel).with_rows(rows)
    if not {row.identity[0] for row in old.rows if not row.simulated} & {row.identity[0] for row in rows}:
        notes = ["The project's earlier audit was of other plants. It is replaced, and so is its scale."]
        return fresh, notes if old.rows else []
    scale, corrected = _carried_scale(old, fresh)
    audit = replace(old, index=_with_old_exemptions(old, index), panel=panel, scale=scale, evaluator=None)
    notes = [f"A value that set the scale of {quoted(corrected)} has changed, and the scale has followed it."]
    return audit.with_rows(_with_old_sources(old, row) for row in fresh.rows), notes if corrected else []


def _with_old_exemptions(old: Audit, index: IndexSystem) -> IndexSystem:
    """A table that says nothing of what may not apply leaves the project's exemptions in force."""
    if any(item.optional for item in index.indicators):
        return index
    used = {
        item.key
        for item, applies in zip(old.index.indicators, old.applicable.T, strict=True)
        if not applies.all()
    }
    return index.with_changed(
        *(replace(item, optional=True) for item in index.indicators if item.key in used)
    )


def _carried_scale(old: Audit, new: Audit) -> tuple[Scale | None, list[str]]:
    """The signed scale, and the indicators for which a corrected value has moved it.

    Added rows move nothing. But a slip that has since been corrected must not live on in the scale.
    """
    if old.scale is None:
        return None, []
    units = {item.key: name_key(item.unit) for item in old.index.indicators}
    items = [
        i for i in new.index.indicators if i.key in old.scale.spans and units.get(i.key) == name_key(i.unit)
    ]
    shared = [row for row in new.rows if row.identity in old.positions]
    before = value_table([old.rows[old.positions[row.identity]] for row in shared], items)[0]
    after = value_table(shared, items)[0]
    present = spans_of(items, after)
    spans, corrected = {}, []
    for item, was, now in zip(items, before.T, after.T, strict=True):
        span = spans[item.key] = old.scale.spans[item.key]
        if own := present.get(item.key):
            low_gone, high_gone = (
                np.any(was == end) and not np.any(now == end) for end in (span.low, span.high)
            )
            if low_gone or high_gone:
                ends = (own.low if low_gone else span.low, own.high if high_gone else span.high)
                spans[item.key] = Span(*sorted(ends))
                corrected.append(item.name)
    return replace(old.scale, spans=spans), corrected


def _with_old_sources(old: Audit, row: PlantYear) -> PlantYear:
    if row.identity not in old.positions:
        return row
    known = old.rows[old.positions[row.identity]].entries
    unchanged = {
        key: known[key]
        for key in row.entries
        if key in known and replace(known[key], source="") == row.entries[key]
    }
    return replace(row, entries=row.entries | unchanged)
