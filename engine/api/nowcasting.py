"""The NOx that enters the SCR now: `nowcast`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from engine.api.inputs import File, Source, Sources, open_unit, opened, output
from engine.api.result import warn
from engine.api.tables import aligned, records
from engine.core.errors import InputError
from engine.core.progress import Progress, portion, silent
from engine.importing.clean_csv import write_columns
from engine.nowcast.unit import analysers_of, apply_nowcasts, learn_nowcasts
from engine.project.project import Project
from engine.reports.nowcast import check_export_name, export_nowcasts


def nowcast(
    project: Project | File,
    tables: Sources | None = None,
    *,
    out: File | None = None,
    export: File | Sequence[File] = (),
    plant_unit: object = None,
    tags: Source | None = None,
    progress: Progress = silent,
    **options: object,
) -> pd.DataFrame:
    """A column for each inlet analyser, and a row for each row of the tables, in time order.

    It learns from the project's record alone. `out` is a CSV file of the table, and `export` names Python
    files (.py) or sheets of blocks (.xlsx). The table's `attrs` hold `summary`, `analysers` and `warnings`.
    """
    if out and tables is None:
        raise InputError("Name the files whose rows the CSV file is to hold, after the project.")
    path = output(out, project, tables, tags) if out else None
    exports = [
        output(each, project, tables, tags)
        for each in ([export] if isinstance(export, str | Path) else export)
    ]
    for each in exports:
        check_export_name(each)
    unit = open_unit(
        opened(project),
        tables,
        plant_unit=plant_unit,
        tags=tags,
        can=lambda each: each.data and analysers_of(each.data.recipe),
        options=options,
        progress=portion(progress, 0, 0.4),
    )
    plant, later = unit.project.plant, None if tables is None else unit.export
    if later and later.dataset.interval_s and not plant.prepared.timeline.raw_step_s:
        plant = plant.with_recipe(replace(plant.recipe, interval_s=later.dataset.interval_s))
    found = learn_nowcasts(plant, portion(progress, 0.4, 1))
    if not found.each:
        raise InputError(found.headline)
    table, warnings = pd.DataFrame(), found.warnings
    if later:
        columns, told = apply_nowcasts(found, plant, later.dataset)
        table = pd.DataFrame(({} if later.dataset.time is None else {"time": later.dataset.time}) | columns)
        warnings = [*warnings, *told, *later.summary.warnings()]
    if path:
        write_columns(list(table.columns), [table[name].to_numpy() for name in table.columns], path)
    for each in exports:
        export_nowcasts(found, each)
    summary = "\n".join([found.headline, *aligned(found.table.without_empty())])
    table.attrs = {"summary": summary, "analysers": records(found.table), "warnings": warnings}
    warn(warnings)
    return table
