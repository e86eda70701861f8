"""A model applied to new files: `predict`."""

from functools import partial

import pandas as pd

from engine.api.inputs import (
    File,
    Source,
    Sources,
    has_model,
    open_unit,
    opened,
    output,
)
from engine.api.result import warn
from engine.core.errors import InputError
from engine.core.progress import Progress, portion, silent
from engine.project.project import Project
from engine.study.prediction import Reading, Use, apply_model, prediction_table, write_prediction
from engine.study.verdict import prediction_accuracy, prediction_summary, verdict


def predict(
    project: Project | File,
    tables: Sources,
    *,
    warmup: int = 0,
    horizon: int | None = None,
    recalibrate_every: int | None = None,
    model: str | None = None,
    plant_unit: object = None,
    tags: Source | None = None,
    out: File | None = None,
    progress: Progress = silent,
    **options: object,
) -> pd.DataFrame:
    """A prediction for each row as read, in time order. `out` is a CSV file for the same.

    The table's `attrs` hold the command's sentences, as `summary` and `warnings`.
    """
    use = _use(warmup, horizon, recalibrate_every)
    path = output(out, project, tables, tags) if out else None
    project = opened(project)
    if not any(has_model(unit, model) for unit in project.units):
        project.model(model)  # Refused before a large file is read.
    found = open_unit(
        project,
        tables,
        plant_unit=plant_unit,
        tags=tags,
        can=partial(has_model, name=model),
        options=options,
        progress=portion(progress, 0, 0.3),
    )
    project, imported = found.project, found.export
    trained = project.model(model)
    prediction = apply_model(trained, imported.dataset, use, portion(progress, 0.3, 1))
    if path:
        write_prediction(prediction, path)
    table = prediction_table(prediction)
    warnings = imported.summary.warnings()
    if trained.out_of_date(project.data):
        warnings.insert(0, f"'{trained.name}' is out of date: the project's data has changed.")
    if trained.of_no_use:
        warnings.append(verdict(trained))
    sentences = prediction_summary(trained, prediction), prediction_accuracy(trained, prediction)
    table.attrs = {"summary": "\n".join(filter(None, sentences)), "warnings": warnings}
    warn(warnings)
    return table


def _use(warmup: int, horizon: int | None, recalibrate_every: int | None) -> Use:
    given = {
        Reading.WARMUP: warmup or None,
        Reading.HORIZON: horizon,
        Reading.RECALIBRATION: recalibrate_every,
    }
    uses = [Use(reading, rows) for reading, rows in given.items() if rows is not None]
    if len(uses) > 1:
        raise InputError("Give only one of 'warmup', 'horizon' and 'recalibrate_every'.")
    return uses[0] if uses else Use()
