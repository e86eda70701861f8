"""Writing small exports, and looking at what was read from them."""

import math
import zipfile

import numpy as np
import openpyxl

from engine.importing.options import ImportOptions
from engine.importing.read import read_files


def write(folder, text, name="export.csv", encoding="utf-8"):
    path = folder / name
    path.write_bytes(text.encode(encoding))
    return path


def write_workbook(folder, sheets, formats=None):
    """`sheets` maps names to rows, and `formats` cells of the last sheet to number formats."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for cell, number_format in (formats or {}).items():
        sheet[cell].number_format = number_format
    book.save(folder / "export.xlsx")
    return folder / "export.xlsx"


def write_zip(folder, files, name="export.zip"):
    with zipfile.ZipFile(folder / name, "w", zipfile.ZIP_DEFLATED) as archive:
        for inner, contents in files.items():
            archive.writestr(inner, contents)
    return folder / name


def read(folder, *texts, **options):
    paths = [write(folder, text, f"export{number}.csv") for number, text in enumerate(texts, 1)]
    return read_files(paths, ImportOptions(**options))


def values(imported):
    return {
        column.name: [None if math.isnan(value) else value for value in column.values.tolist()]
        for column in imported.dataset.columns
    }


def flags(imported):
    columns = imported.dataset.columns
    return {column.name: column.flags.tolist() for column in columns if column.flags is not None}


def labels(imported):
    return {
        label.name: [None if math.isnan(place) else label.words[int(place)] for place in label.values]
        for label in imported.dataset.labels
    }


def units(imported):
    return {column.name: column.unit for column in imported.dataset.columns if column.unit}


def times(imported):
    time = imported.dataset.time
    return None if time is None else np.datetime_as_string(time, "s").tolist()


def counts(imported):
    return {note.kind: note.count for note in imported.summary.notes}


def rows(*cells, header="Time,NOx"):
    """A table whose rows hold these cells and a running number."""
    return "".join([f"{header}\n", *(f"{cell},{number}\n" for number, cell in enumerate(cells, 1))])
