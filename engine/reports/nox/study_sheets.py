"""The NOx study's order of sheets, and those on the study as a whole: summary, plant data and record."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

import numpy as np

from engine.core.progress import Progress, Update
from engine.core.text import counted, listed
from engine.core.version import VERSION
from engine.data.analysis.summary import data_warnings, preparation_lines
from engine.data.plant import PlantData, left_out
from engine.importing.options import LEARNT
from engine.project.project import Project
from engine.reports.book import Book
from engine.reports.cells import Entry, alike
from engine.reports.nox.model_sheets import (
    series_chart,
    write_acceptance,
    write_comparison,
    write_equation,
    write_model,
    write_pruning,
    write_series,
)
from engine.reports.sheet import Sheet
from engine.study.comparison import dates_of
from engine.study.study import Study
from engine.study.trained import TrainedModel
from engine.study.verdict import comparison_verdict, warnings_of
from engine.update.import_list import imports_table

_LATEST_IMPORTS = 12  # The project keeps the whole list.
_HEADERS = ["Tag", "Description", "Unit", "Role", "Valid", "Lowest", "Mean", "Highest", "Why it is left out"]


def add_study(book: Book, project: Project, progress: Progress) -> None:
    plant, study = project.plant, project.study
    # The present target comes first, then the other tags that have models.
    targets = sorted(study.targets, key=lambda target: target != plant.recipe.target)
    chosen = [model for target in targets if (model := study.chosen_for(target))]
    progress(Update("Describing the data", 0.0))
    summary = book.sheet("Model summary", landscape=False)
    _write_summary(summary, project, targets, chosen)
    _write_data(book.sheet("Plant data"), plant)
    if targets:
        progress(Update("Comparing the models", 0.3))
        sheet = book.sheet("Errors", landscape=False)
        sheet.title(
            "Errors on unseen data",
            "Each model runs free through the test period: it sees the inputs and its own past outputs, "
            "and no measurement. The one-step error, with every past measurement known, flatters.",
        )
        for target in targets:
            write_comparison(sheet, study, target, plant)
    progress(Update("Describing the models", 0.6))
    _add_structure(book, study, chosen)
    if chosen:
        write_acceptance(book.sheet("Acceptance", landscape=False), chosen[0])
        series = write_series(book.sheet("Test period", landscape=False), chosen[0])
        summary.add_chart(series_chart(series, chosen[0]))
    _write_record(book.sheet("NOx record", landscape=False), plant, study.models)


def _write_summary(
    sheet: Sheet, project: Project, targets: Sequence[str], chosen: Sequence[TrainedModel]
) -> None:
    plant, study, followed = project.plant, project.study, bool(project.folder)
    sheet.title("Data and models")
    if plant.dataset.simulated:
        sheet.paragraph("The data is simulated. These results describe no real plant.", "warning")
    sources = f", read from {listed(plant.summary.files)}" if plant.summary.files else ""
    sheet.heading("Data")
    sheet.paragraph(f"{counted(len(plant.dataset.columns), 'tag')} and {_period_of(plant)}{sources}.")
    sheet.heading("Result")
    for target in targets:
        sheet.paragraph(
            comparison_verdict(study.models_for(target), study.chosen_for(target), followed=followed)
        )
    sheet.paragraph(
        "The error is the mean size of a miss (MAE) on the last part of the data, which was kept "
        "back from training. The model that is used afterwards is refitted on all of the data."
        if targets
        else "No model has been trained yet."
    )
    warnings = [
        *filter(None, (study.outdated(model, plant) for model in study.models)),
        *(warning for model in chosen for warning in warnings_of(model)),
        *(notice.text for notice in data_warnings(plant)),
    ]
    sheet.heading("Open warnings")
    for warning in warnings:
        sheet.paragraph(warning, "warning")
    if not warnings:
        sheet.paragraph("None.")


def _add_structure(book: Book, study: Study, chosen: Sequence[TrainedModel]) -> None:
    if chosen:
        sheet = book.sheet("Model", landscape=False)
        sheet.title("The chosen models" if chosen[1:] else "The chosen model")
        for model in chosen:
            write_model(sheet, model)
    if equations := [model for model in study.models if model.equation]:
        sheet = book.sheet("Equation")
        sheet.title("Grey-box equations")
        for model in equations:
            write_equation(sheet, model)
    if pruned := [model for model in study.models if model.description.pruning[1:]]:
        sheet = book.sheet("Pruning", landscape=False)
        sheet.title(
            "Pruning",
            "Hidden nodes are dropped one by one while L stays within its critical value. The corrected test "
            "allows for errors that resemble their neighbours, and asks the validation period too.",
        )
        for model in sorted(pruned, key=lambda model: model not in chosen[:1]):
            write_pruning(sheet, model)


def _period_of(plant: PlantData) -> str:
    """'43,200 rows from 2025-03-03 00:00 to 2025-04-01 23:59'."""
    rows, time = counted(len(plant.dataset), "row"), plant.dataset.time
    if time is None:
        return f"{rows} without a clock"
    return f"{rows} from {time.min().item():%Y-%m-%d %H:%M} to {time.max().item():%Y-%m-%d %H:%M}"


def _write_data(sheet: Sheet, plant: PlantData) -> None:
    simulated = "Simulated data: " if plant.dataset.simulated else ""
    sheet.title(
        "Plant data", f"{simulated}{_period_of(plant)}. The figures are of the values as they were read."
    )
    sheet.row += 1
    reasons = left_out(plant)
    rows: list[list[Entry]] = []
    for tag in plant.recipe.tags:
        values = plant.prepared.raw(tag.name)
        valid = values[np.isfinite(values)]
        figures = alike(valid.min(), valid.mean(), valid.max()) if len(valid) else [None] * 3
        named = [tag.name, tag.description, tag.unit, tag.role.value.capitalize()]
        rows.append([*named, len(valid) / len(values), *figures, reasons.get(tag.name)])
    sheet.table(_HEADERS, rows, ["", "", "", "", "0.0%"], freeze=True)
    for heading, lines in (("Reading", plant.summary.lines()), ("Preparation", preparation_lines(plant))):
        if lines:
            sheet.heading(heading)
        for line in lines:
            sheet.paragraph(line)


def _write_record(sheet: Sheet, plant: PlantData, models: Iterable[TrainedModel]) -> None:
    sheet.title("Record", "The same files, settings and seeds give the same models.")
    sources = (
        "Simulated by Fluewise" if plant.dataset.simulated else listed(plant.summary.files, _LATEST_IMPORTS)
    )
    options = {name: value for name, value in asdict(plant.options).items() if value and name not in LEARNT}
    sheet.facts(
        [
            ("Written", datetime.now().replace(microsecond=0)),
            ("By", f"Fluewise {VERSION}"),
            ("Sources", sources),
            ("Import options", _spelled(options) if options else "None set"),
        ]
    )
    if plant.imports.entries[1:]:
        sheet.heading("Latest imports")
        sheet.draw(imports_table(plant, _LATEST_IMPORTS).without("start", "end").without_empty())
    for model in models:
        sheet.heading(f"'{model.name}', a model of {model.target_tag.title}")
        periods = model.periods
        sheet.facts(
            [
                ("Data", dates_of(model)),
                ("Inputs", ", ".join(model.recipe.inputs)),
                ("Training rows", f"1 to {periods.validation_start:,}"),
                ("Validation rows", f"{periods.validation_start + 1:,} to {periods.test_start:,}"),
                ("Test rows", f"{periods.test_start + 1:,} to {len(model.signals):,}"),
                ("Settings", _spelled(asdict(model.settings))),
                ("Data fingerprint", model.data_fingerprint),
            ]
        )


def _spelled(value: Any) -> str:
    match value:
        case dict() if value:
            return "; ".join(f"{name.replace('_', ' ')}: {_spelled(item)}" for name, item in value.items())
        case tuple() | list() | dict():
            return f"({', '.join(map(_spelled, value))})" if value else "none"
        case None:
            return "automatic"
        case bool():
            return "yes" if value else "no"
        case _:
            return str(value)
