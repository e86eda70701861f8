"""From an export to a model and its predictions: `inspect`, `fit` and `predict`."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any
from warnings import catch_warnings

import numpy as np
import pandas as pd

from engine.api.import_options import import_options
from engine.api.inputs import (
    File,
    Names,
    Sources,
    as_files,
    choice,
    each,
    names,
    opened,
    output,
    read_plant_data,
)
from engine.api.result import ProjectResult, Result, warn
from engine.core.errors import InputError, InputWarning
from engine.core.progress import Progress, portion, silent
from engine.core.text import counted, quoted
from engine.data.analysis.summary import input_warnings
from engine.data.plant import (
    is_table_of_points,
    left_out,
    new_plant_data,
    with_choices,
    with_points,
    with_preparation_of,
)
from engine.data.points import TAKEN
from engine.data.roles import location_question
from engine.greybox.format import as_text
from engine.greybox.settings import GreyboxSettings
from engine.importing.clean_csv import iso_times, write_csv
from engine.importing.log import Import, describe, row_interval_s
from engine.importing.options import ImportOptions
from engine.importing.small_tables import known_table
from engine.models.model import Kind
from engine.networks.settings import NetworkSettings, PruningTest
from engine.plant.tag import Location, Role
from engine.project.project import Project
from engine.study.points import ONLY_KIND
from engine.study.prediction import Reading, Use, apply_model, prediction_table, write_prediction
from engine.study.selection import select_models
from engine.study.study import Selection
from engine.study.trained import TrainedModel
from engine.study.verdict import prediction_accuracy, prediction_summary, verdict, warnings_of

BEST = "best"
"""As `kind`: try the kinds that suit the data, and keep the one that validates best."""


def inspect(
    tables: Sources, *, out: File | None = None, progress: Progress = silent, **options: object
) -> Result:
    """What is in the tables, and how they were read. `out` is a CSV file for the data as read."""
    path = output(out, None, tables) if out else None
    try:
        imported = read_plant_data(tables, options, Project(), progress)
    except InputError:
        if path or len(each(tables)) != 1 or not (other := _other_table(tables, import_options(options))):
            raise
        return other
    if path:
        write_csv(imported.dataset, path, progress)
    warn(imported.summary.warnings())
    return _contents(imported)


def _contents(imported: Import) -> Result:
    dataset, summary = imported.dataset, imported.summary
    tags, lines = [], []
    for column in dataset.columns:
        missing = int(np.isnan(column.values).sum())
        reasons = {entry.reason: entry.count for entry in summary.missing if entry.tag == column.name}
        valid = len(dataset) - missing
        about = {"name": column.name, "unit": column.unit, "description": column.description}
        tags.append({**about, "valid": valid, "missing": missing, "missing_by_reason": reasons})
        lines.append(f"{valid:>11,} {missing:>11,}  {column.unit:<10} {column.name}")
    start, end = (None, None) if dataset.time is None else iso_times(dataset.time[[0, -1]]).tolist()
    result = {
        "rows": len(dataset),
        "tags": tags,
        "start": start,
        "end": end,
        "interval_s": row_interval_s(dataset),
        "notes": [asdict(note) for note in summary.notes],
        "warnings": summary.warnings(),
    }
    heading = f"{'Valid':>11} {'Missing':>11}  {'Unit':<10} Tag"
    account = ["", *summary.lines()] if summary.lines() else []
    return Result(result, [describe(dataset), "", heading, *lines, *account])


def _other_table(source: Sources, options: ImportOptions) -> Result | None:
    """Describe a table that holds no plant data but is one of Fluewise's other inputs."""
    with as_files(source, "DataFrame", options) as (path,):
        known = known_table(path, options)
    if known is None:
        return None
    kind, table = known
    result = {"rows": len(table.rows), "tags": [], "table": kind, "columns": table.header}
    columns = f" under {quoted(table.header, most=10)}" if any(table.header) else ""
    return Result(result, [f"This is {kind}, not plant data: {counted(len(table.rows), 'row')}{columns}."])


def fit(tables: Sources, target: object, **keywords: Any) -> Project:
    """A project with a model of `target`. The keywords are those of `fit_result`."""
    with catch_warnings(action="ignore", category=InputWarning):
        result = fit_result(tables, target, **keywords)
    warn(result["warnings"])
    return result.project


def fit_result(
    tables: Sources,
    target: object,
    *,
    inputs: Names | None = None,
    controls: Names | None = None,
    outputs: Names | None = None,
    measured_at: str | None = None,
    kind: str = BEST,
    resample: str | int | None = None,
    max_nodes: int = NetworkSettings.max_nodes,
    pruning: str = NetworkSettings.pruning,
    seed: int = 0,
    points: bool | None = None,
    project: Project | File | None = None,
    progress: Progress = silent,
    **options: object,
) -> ProjectResult:
    """Train a model of `target`, add it to `project` or to a new one, and describe it.

    With `points`, each row is one steady test run. By default, the rows decide.
    """
    networks = NetworkSettings(
        max_nodes=max_nodes, pruning=choice(PruningTest, pruning, "pruning"), seed=seed
    )
    networks.check()
    only = None if kind == BEST else choice(Kind, kind, "kind")
    location = choice(Location, measured_at, "measured_at") if measured_at else None
    project = opened(project)
    plant = new_plant_data(read_plant_data(tables, options, project, portion(progress, 0, 0.05)))
    plant = with_preparation_of(project.data, plant)
    step = None if resample is None else str(resample)
    choices = str(target), names(inputs), names(controls), names(outputs), step, location
    fresh, plant = plant, with_choices(plant.with_recipe(with_points(plant, bool(points))), *choices)
    if guessed := points is None and only is None and step is None and is_table_of_points(plant):
        plant = with_choices(fresh.with_recipe(with_points(fresh, True)), *choices)
    selections = select_models(
        plant, only, (networks, GreyboxSettings(seed=seed)), portion(progress, 0.05, 1)
    )
    study = project.study.with_selections(selections)
    winners = [study.named(study.chosen[name]) for name in plant.recipe.outputs]
    unused = left_out(plant) if inputs is None else {}
    question = location_question(plant.recipe)
    warnings = [
        *([f"{question} Answer with --measured-at stack or --measured-at before-scr."] if question else []),
        *(
            f"'{model.name}' stays chosen: it beats the new model on the rows that neither has seen."
            for model, selection in zip(winners, selections, strict=True)
            if model.data_fingerprint != selection.models[0].data_fingerprint
        ),
        *([f"--kind does not apply. {ONLY_KIND}"] if points and only not in (None, Kind.GAUSSIAN) else []),
        *([TAKEN] if guessed else []),
        *plant.summary.warnings(),
        *input_warnings(plant.prepared),
        *(f"'{name}' is not an input: {reason}." for name, reason in unused.items()),
        *(warning for model in winners for warning in warnings_of(model)),
    ]
    result = {
        **_described(winners[0], selections[0]),
        "outputs": {
            model.target: _described(model, selection)
            for model, selection in zip(winners[1:], selections[1:], strict=True)
        },
        "controls": plant.recipe.with_role(Role.CONTROL),
        "left_out": unused,
        "warnings": warnings,
    }
    lines = [
        line for model, selection in zip(winners, selections, strict=True) for line in _told(model, selection)
    ]
    lines += [f"Inputs: {quoted(plant.recipe.inputs, most=60)}.", *warnings]
    warn(warnings)
    return ProjectResult(result, lines, project.with_unit(data=plant, study=study))


def _described(model: TrainedModel, selection: Selection) -> dict[str, object]:
    found, equation = model.assessment, model.equation
    return {
        "kind": model.kind.value,
        "name": model.name,
        "inputs": model.recipe.inputs,
        "hidden_nodes": model.hidden_nodes,
        "equation": as_text(equation) if equation else None,
        "terms": equation.size if equation else None,
        "test": {
            "model": vars(found.errors),
            "ridge": vars(found.ridge_errors),
            "mean": vars(found.mean_errors),
        },
        "tried": [tried.kind.value for tried in selection.models],
        "notes": [*filter(None, [selection.reason]), *model.notes],
    }


def _told(model: TrainedModel, selection: Selection) -> Iterator[str]:
    yield verdict(model)
    yield from filter(None, [selection.reason, *model.notes])
    if model.equation:
        yield as_text(model.equation)


def predict(
    project: Project | File,
    tables: Sources,
    *,
    warmup: int = 0,
    horizon: int | None = None,
    recalibrate_every: int | None = None,
    model: str | None = None,
    out: File | None = None,
    progress: Progress = silent,
    **options: object,
) -> pd.DataFrame:
    """A prediction for each row as read, in time order. `out` is a CSV file for the same.

    The table's `attrs` hold the command's sentences, as `summary` and `warnings`.
    """
    use = _use(warmup, horizon, recalibrate_every)
    path = output(out, project, tables) if out else None
    project = opened(project)
    trained = project.model(model)
    imported = read_plant_data(tables, options, project, portion(progress, 0, 0.3))
    prediction = apply_model(trained, imported.dataset, use, portion(progress, 0.3, 1))
    if path:
        write_prediction(prediction, path)
    table = prediction_table(prediction)
    warnings = imported.summary.warnings()
    if trained.out_of_date(project.data):
        warnings.insert(0, f"'{trained.name}' is out of date: the project's data has changed.")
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
