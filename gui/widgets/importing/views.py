"""The file as it is, above what was read from it."""

import numpy as np

from engine.core.text import with_unit
from engine.data.dataset import Dataset
from engine.data.reading.dates import MONTHS
from engine.data.reading.preview import Preview
from engine.data.reading.summary import Import
from engine.data.reading.words import column_letter
from gui.widgets.cells import Cell
from gui.widgets.colours import Tone
from gui.widgets.table import Table

_ROWS_SHOWN = 2000


def show_file(table: Table, preview: Preview) -> None:
    """The first rows, with those that were taken for names, units and descriptions marked."""
    found = preview.found
    roles = {found.header_row: "Names", found.unit_row: "Units", found.description_row: "Descriptions"}

    def cell(row: int, column: int) -> Cell:
        text = "".join(preview.rows[row][column : column + 1])
        if row + 1 in roles:
            return Cell(text, tone=Tone.ACCENT, bold=row + 1 == found.header_row)
        return Cell(text, tone=Tone.MUTED if row + 1 < (found.first_data_row or 0) else None)

    table.fill_lazily(
        [column_letter(column) for column in range(max(map(len, preview.rows), default=0))],
        len(preview.rows),
        cell,
        [f"{row}  {roles.get(row, '')}" for row in range(1, len(preview.rows) + 1)],
    )


def show_values(table: Table, dataset: Dataset) -> None:
    """The first rows as they will be imported."""

    def cell(row: int, column: int) -> Cell:
        if column == 0:
            return Cell(row + 1 if dataset.time is None else _time_text(dataset.time[row]))
        value = float(dataset.columns[column - 1].values[row])
        return Cell(None, "missing", tone=Tone.MUTED) if np.isnan(value) else Cell(value, f"{value:.10g}")

    names = [with_unit(column.name, column.unit) for column in dataset.columns]
    table.fill_lazily(
        ["Row" if dataset.time is None else "Time", *names], min(len(dataset), _ROWS_SHOWN), cell
    )


def show_tags(table: Table, imported: Import) -> None:
    """Each tag with how much of it is missing, and why."""
    reasons: dict[str, list[str]] = {}
    for entry in imported.summary.missing:
        reasons.setdefault(entry.tag, []).append(f"{entry.count:,} × {entry.reason}")

    def cell(row: int, column: int) -> Cell:
        tag = imported.dataset.columns[row]
        if column == 3:
            missing = int(np.count_nonzero(np.isnan(tag.values)))
            return Cell(missing, tone=Tone.WARNING if missing == len(tag.values) else None)
        return Cell((tag.name, tag.unit, tag.description, "", ", ".join(reasons.get(tag.name, ())))[column])

    headers = ["Tag", "Unit", "Description", "Missing values", "Status texts and flags"]
    table.fill_lazily(headers, len(imported.dataset.columns), cell)


def _time_text(time: np.datetime64) -> str:
    """With the month in letters, so that a wrong order of day and month catches the eye."""
    moment = time.astype("datetime64[ms]").item()
    return f"{moment.day} {MONTHS[moment.month - 1][:3]} {moment.year}  {str(time)[11:].removesuffix('.000')}"
