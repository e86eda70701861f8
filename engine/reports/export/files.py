"""Writing a model in the form that the file's name asks for."""

from pathlib import Path

from engine.core.errors import InputError
from engine.core.files import replacing
from engine.core.progress import Progress, Update
from engine.data.plant import PlantData
from engine.study.trained import TrainedModel


def export_model(model: TrainedModel, plant: PlantData | None, path: Path, progress: Progress) -> None:
    """The delivered fit as an Excel calculator (.xlsx) or a Python file (.py)."""
    # Imported here, so that the window can name this function without loading the spreadsheet library.
    from engine.reports.book import Book
    from engine.reports.export.calculator import add_calculator
    from engine.reports.export.python import python_source

    if model.instability:
        raise InputError(f"'{model.name}' cannot be exported: it {model.instability}. Choose another model.")
    progress(Update("Writing the model's formulas"))
    match path.suffix.lower():
        case ".py":
            source = python_source(model, model.out_of_date(plant))
            with replacing(path) as file:
                file.write(source.encode())
        case ".xlsx":
            book = Book()
            add_calculator(book, model, model.out_of_date(plant))
            progress(Update("Saving the calculator"))
            book.save(path)
        case _:
            raise InputError(
                f"'{path.name}' must end in .xlsx for an Excel calculator, or in .py for Python."
            )
