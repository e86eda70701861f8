"""What the models were made from: the files, the tags, and what was done to them."""

import numpy as np

from engine.core.text import counted
from engine.data.account import preparation_lines
from engine.data.plant import PlantData, left_out
from engine.reports.cells import Entry
from engine.reports.sheet import Sheet

_HEADERS = ["Tag", "Description", "Unit", "Role", "Valid", "Lowest", "Mean", "Highest", "Why it is left out"]


def period_of(plant: PlantData) -> str:
    """'43,200 rows from 2025-03-03 00:00 to 2025-04-01 23:59'."""
    rows, time = counted(len(plant.dataset), "row"), plant.dataset.time
    if time is None:
        return f"{rows} without a clock"
    return f"{rows} from {time.min().item():%Y-%m-%d %H:%M} to {time.max().item():%Y-%m-%d %H:%M}"


def write_data(sheet: Sheet, plant: PlantData) -> None:
    simulated = "Simulated data: " if plant.dataset.simulated else ""
    sheet.title(
        "Plant data", f"{simulated}{period_of(plant)}. The figures are of the values as they were read."
    )
    sheet.row += 1
    reasons = left_out(plant)
    rows: list[list[Entry]] = []
    for tag in plant.recipe.tags:
        values = plant.prepared.raw(tag.name)
        valid = values[np.isfinite(values)]
        figures = [valid.min(), valid.mean(), valid.max()] if len(valid) else [None] * 3
        role = tag.role.value.capitalize()
        rows.append(
            [
                tag.name,
                tag.description,
                tag.unit,
                role,
                len(valid) / len(values),
                *figures,
                reasons.get(tag.name),
            ]
        )
    sheet.table(_HEADERS, rows, ["", "", "", "", "0.0%"], freeze=True)
    for heading, lines in (("Reading", plant.summary.lines()), ("Preparation", preparation_lines(plant))):
        if lines:
            sheet.heading(heading)
        for line in lines:
            sheet.paragraph(line)
