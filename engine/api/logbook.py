"""Reading and writing a unit's log: `log`."""

from dataclasses import replace
from typing import Any

from engine.api.inputs import File, open_unit, opened
from engine.api.result import ProjectResult
from engine.api.tables import aligned, records
from engine.core.errors import InputError
from engine.core.progress import Progress, silent
from engine.data.log import Log, LogEntry
from engine.emissions.unit_account import typed_tag
from engine.importing.dataset import name_key
from engine.plant.timeline import has_time_axis, parse_span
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
    own = open_unit(project, plant_unit=plant_unit, tag=tag, can=lambda unit: unit.data).project
    given: dict[str, Any] = {"cause": cause, "action": action, "note": note, "name": name}
    if texts := {part: text for part, text in given.items() if text is not None}:
        entry = replace(_draft(own.log, start, end, tag, name), **texts)
        if end is None and entry.text and not entry.name:
            raise InputError("Give the period's end with --to. Only a named period can go on.")
        own = own.with_entry(entry)
        project = own.selecting(project.selected)
    elif start is not None or end is not None:
        raise InputError("Say what to write on that period, with --cause, --action, --note or --name.")
    table = own.log.table
    lines = aligned(table.without_empty()) if table.rows else ["The log is empty."]
    return ProjectResult({"entries": records(table)}, lines, project)


def _draft(log: Log, start: object, end: object, tag: object, name: str | None) -> LogEntry:
    """A name that is given again from the same start gets another end, as when a coal has run out."""
    if start is None:
        raise InputError("Give the start of the period to write on, with --from.")
    first, stop = parse_span(start, end, has_time_axis(log.plant.dataset))
    for entry in log.entries if name else ():
        if entry.start == first and name_key(entry.name) == name_key(str(name)):
            return replace(entry, end=stop)
    return log.draft(first, stop, "" if tag is None else typed_tag(log.plant, tag).name)
