"""Reading and writing a unit's log: `log`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from engine.api.inputs import File, open_unit, opened
from engine.api.result import ProjectResult, warn
from engine.api.tables import aligned, records
from engine.core.errors import InputError
from engine.core.progress import Progress, silent
from engine.core.table import Column, ResultTable
from engine.data.log import Log, LogEntry
from engine.emissions.unit_account import typed_tag
from engine.importing.dataset import name_key
from engine.plant.clock import moment_text
from engine.plant.timeline import has_time_axis, parse_span, positions_of
from engine.project.project import Project


def log(
    project: Project | File,
    start: object = None,
    end: object = None,
    *,
    tag: object = None,
    cause: str | None = None,
    action: str | None = None,
    note: str | None = None,
    name: str | None = None,
    plant_unit: object = None,
    progress: Progress = silent,
) -> ProjectResult:
    """A unit's log, after writing on the period from `start` up to `end`. A named one needs no `end`.

    A text that is None stays as that period has it, and "" clears it. An entry without any text is removed.
    """
    project = opened(project)
    given: dict[str, Any] = {"cause": cause, "action": action, "note": note, "name": name}
    texts, warnings = {part: text for part, text in given.items() if text is not None}, list[str]()
    source = open_unit(project, plant_unit=plant_unit, tag=tag, can=lambda unit: unit.data, every=not texts)
    if texts:
        own = source.project
        entry = replace(_draft(own.log, start, end, tag, name), **texts)
        if end is None and entry.text and not entry.name:
            raise InputError("Give the period's end with --to. Only a named period can go on.")
        project = own.with_entry(entry).selecting(project.selected)
        warnings += _outside(own.log, entry) if entry.text else []
    elif start is not None or end is not None:
        raise InputError("Say what to write on that period, with --cause, --action, --note or --name.")
    table = _listed([project.selecting(place) for place in source.places])
    lines = aligned(table.without_empty()) if table.rows else ["The log is empty."]
    warn(warnings)
    return ProjectResult({"entries": records(table), "warnings": warnings}, [*lines, *warnings], project)


def _listed(units: Sequence[Project]) -> ResultTable:
    """Of several units, each entry says whose it is."""
    table = units[0].log.table
    rows = [{"unit": each.unit.title, **row} for each in units for row in each.log.table.rows]
    return ResultTable([Column("unit", "Unit"), *table.columns], rows) if units[1:] else table


def _outside(log: Log, entry: LogEntry) -> list[str]:
    """It is saved all the same, since today's note comes before today's export."""
    first, last = positions_of(dataset := log.plant.dataset)[[0, -1]]
    if first < entry.end and entry.start <= last:
        return []
    ends = " to ".join(moment_text(each, has_time_axis(dataset)) for each in (first, last))
    return [f"The period lies outside the data, which runs from {ends}. Check its date."]


def _draft(log: Log, start: object, end: object, tag: object, name: str | None) -> LogEntry:
    """A name that is given again from the same start gets another end, as when a coal has run out."""
    if start is None:
        raise InputError("Give the start of the period to write on, with --from.")
    first, stop = parse_span(start, end, has_time_axis(log.plant.dataset))
    for entry in log.entries if name else ():
        if entry.start == first and name_key(entry.name) == name_key(str(name)):
            return replace(entry, end=stop)
    return log.draft(first, stop, "" if tag is None else typed_tag(log.plant, tag).name)
