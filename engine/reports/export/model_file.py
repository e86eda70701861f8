"""Exporting a model in the form that the file's name asks for, with the notes that its user needs."""

from pathlib import Path

from engine.core.errors import InputError
from engine.core.files import replacing
from engine.core.progress import Progress, Update
from engine.core.text import with_unit
from engine.core.version import VERSION
from engine.data.plant import PlantData
from engine.importing.time.notation import format_duration
from engine.reports.export.program import inputs_of
from engine.study.trained import TrainedModel
from engine.study.verdict import verdict, warnings_of


def export_model(model: TrainedModel, plant: PlantData | None, path: Path, progress: Progress) -> None:
    """The delivered fit as an Excel calculator (.xlsx) or a Python file (.py)."""
    # Imported here, so that the window can name this function without loading the spreadsheet library.
    from engine.reports.book import Book
    from engine.reports.export.calculator import add_calculator
    from engine.reports.export.python_file import python_source

    if model.instability:
        raise InputError(f"'{model.name}' cannot be exported: it {model.instability}. Choose another model.")
    progress(Update("Writing the model's formulas"))
    notes = _notes_on(model, model.out_of_date(plant))
    match path.suffix.lower():
        case ".py":
            source = python_source(model, notes)
            with replacing(path) as file:
                file.write(source.encode())
        case ".xlsx":
            book = Book()
            add_calculator(book, model, notes)
            progress(Update("Saving the calculator"))
            book.save(path)
        case _:
            raise InputError(
                f"'{path.name}' must end in .xlsx for an Excel calculator, or in .py for Python."
            )


def _notes_on(model: TrainedModel, out_of_date: bool) -> list[str]:
    target = with_unit(model.target, model.target_tag.unit)
    spacing = f"one every {format_duration(model.step_s)}" if model.step_s else "spaced as in training"
    means = ", each the mean over its step" if model.recipe.recipe.resample else ""
    notes = [
        f"'{model.name}', a {model.kind_label} model of {target}, exported by Fluewise {VERSION}.",
        verdict(model),
        *["It must not stand in for a measurement."] * model.of_no_use,
        *warnings_of(model),
        "Inputs are in the plant's own units and are taken as they are: nothing is cleaned here.",
    ]
    if model.delivered.memory or means:
        notes.append(f"Rows must be in time order, {spacing}{means}.")
    notes += [f"Supply '{one.tag.name}' as {one.formula}." for one in inputs_of(model) if one.formula]
    if out_of_date:
        notes.append(
            "Out of date: the project's data or its preparation changed after this model was trained."
        )
    return notes
