"""The NOx study: a summary in plain sentences, and behind it the sheets that bear it out."""

from collections.abc import Sequence

from engine.core.progress import Progress, Update
from engine.core.text import counted, listed
from engine.data.plant import PlantData
from engine.data.warnings import input_warnings
from engine.networks.fit import NetworkFit
from engine.reports.book import Book
from engine.reports.nox.data import period_of, write_data
from engine.reports.nox.errors import series_chart, write_acceptance, write_comparison, write_series
from engine.reports.nox.record import write_record
from engine.reports.nox.structure import write_equation, write_model, write_pruning
from engine.reports.sheet import Sheet
from engine.study.study import Study
from engine.study.trained import TrainedModel
from engine.study.verdict import comparison_verdict, warnings_of


def add_study(book: Book, plant: PlantData, study: Study, progress: Progress) -> None:
    # The present target comes first, then the other tags that have models.
    targets = sorted(study.targets, key=lambda target: target != plant.recipe.target)
    chosen = [model for target in targets if (model := study.chosen_for(target))]
    progress(Update("Describing the data", 0.0))
    summary = book.sheet("NOx summary", landscape=False)
    _write_summary(summary, plant, study, targets, chosen)
    write_data(book.sheet("Plant data"), plant)
    if targets:
        progress(Update("Comparing the models", 0.3))
        sheet = book.sheet("Errors", landscape=False)
        sheet.title(
            "Errors on unseen data",
            "Each model runs free through the test period: it sees the inputs and its own past outputs, "
            "and no measurement. The one-step error, with every past measurement known, flatters.",
        )
        for target in targets:
            write_comparison(sheet, study.models_for(target), study.chosen_for(target), plant)
    progress(Update("Describing the models", 0.6))
    _add_structure(book, study, chosen)
    if chosen:
        write_acceptance(book.sheet("Acceptance", landscape=False), chosen[0])
        series = write_series(book.sheet("Test period", landscape=False), chosen[0])
        summary.add_chart(series_chart(series, chosen[0]))
    write_record(book.sheet("NOx record", landscape=False), plant, study.models)


def _write_summary(
    sheet: Sheet, plant: PlantData, study: Study, targets: Sequence[str], chosen: Sequence[TrainedModel]
) -> None:
    sheet.title("NOx study")
    if plant.dataset.simulated:
        sheet.paragraph("The data is simulated. These results describe no real plant.", "warning")
    sources = f", read from {listed(plant.summary.files)}" if plant.summary.files else ""
    sheet.heading("Data")
    sheet.paragraph(f"{counted(len(plant.dataset.columns), 'tag')} and {period_of(plant)}{sources}.")
    sheet.heading("Result")
    for target in targets:
        sheet.paragraph(comparison_verdict(study.models_for(target), study.chosen_for(target)))
    sheet.paragraph(
        "RMSE is the typical size of an error. It was measured on the last part of the data, which was kept "
        "back from training. The model that is used afterwards is refitted on all of the data."
        if targets
        else "No model has been trained yet."
    )
    warnings = [
        *(
            f"'{model.name}' is out of date: the data or its preparation has changed since it was trained."
            for model in study.models
            if model.out_of_date(plant)
        ),
        *(warning for model in chosen for warning in warnings_of(model)),
        *plant.summary.warnings(),
        *input_warnings(plant.prepared),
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
    fits = [(model, model.fit) for model in study.models if isinstance(model.fit, NetworkFit)]
    fits.sort(key=lambda pair: pair[0] not in chosen[:1])
    if pruned := [(model, fit) for model, fit in fits if fit.pruning[1:]]:
        sheet = book.sheet("Pruning", landscape=False)
        sheet.title(
            "Pruning",
            "Hidden nodes are dropped one by one while L stays within its critical value. The corrected test "
            "allows for errors that resemble their neighbours, and asks the validation period too.",
        )
        for model, fit in pruned:
            write_pruning(sheet, model.name, fit, model.target_tag.unit)
