"""How the models did on the test period: the comparison, the series, and the acceptance check."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np

from engine.core.arrays import block_means
from engine.core.errors import InputError
from engine.core.text import counted, with_unit
from engine.data.plant import PlantData
from engine.evaluation.acceptance import BLOCKS_PER_LEVEL, LEVELS
from engine.reports.cells import Entry, Styled, Value
from engine.reports.charts import category_chart, xy_chart
from engine.reports.sheet import MOST_SERIES_ROWS, Block, Sheet
from engine.study.comparison import compare
from engine.study.diagnosis import acceptance_of, load_column
from engine.study.trained import TrainedModel

_OUTCOMES: dict[bool | None, Entry] = {
    True: Styled("Passed", shade="good"),
    False: Styled("Failed", shade="bad"),
    None: "Not judged",
}


def write_comparison(
    sheet: Sheet, models: Sequence[TrainedModel], chosen: TrainedModel | None, plant: PlantData | None
) -> None:
    tag = models[-1].target_tag
    sheet.heading(with_unit(tag.name, tag.unit))
    one_step = {standing.name: standing.errors.rmse for standing in compare(models, horizon=1)}
    rows: list[list[Entry]] = []
    for standing in compare(models):
        model, errors = standing.model, standing.errors
        row: list[Value] = [standing.name, errors.rmse, errors.mae, errors.bias, errors.r2]
        row += [one_step[standing.name], errors.rows]
        if model is None:
            rows.append([*row, None, "Baseline"])
            continue
        remarks = {
            "Chosen": model is chosen,
            "Out of date": model.out_of_date(plant),
            "Unstable": bool(model.instability),
            "Scored on other rows": not standing.comparable,
        }
        row += [model.delivered.parameter_count, "; ".join(text for text, holds in remarks.items() if holds)]
        rows.append([Styled(value, bold=model is chosen) for value in row])
    headers = ["Model", "RMSE", "MAE", "Bias", "R²", "One-step RMSE", "Test rows", "Parameters", "Remarks"]
    block = sheet.table(headers, rows, ["", "", "", "", "0.000", "", "#,##0", "#,##0"])
    sheet.add_chart(
        category_chart(
            "bars", block, 0, [1], f"Error in {tag.name} on unseen data", with_unit("RMSE", tag.unit)
        )
    )


def write_series(sheet: Sheet, model: TrainedModel) -> Block:
    """The test period's free run. Columns: time, measured, predicted, and the interval's ends."""
    found, time = model.assessment, model.signals.time
    measured, predicted, width = (
        values[found.test] for values in (found.measured, found.predicted, found.half_widths)
    )
    size = -(-len(measured) // MOST_SERIES_ROWS)
    averaged = (
        f" Each row is the mean of {size} rows of the {counted(len(measured), 'test row')}."
        if size > 1
        else ""
    )
    source = "Simulated data. " if model.simulated else ""
    sheet.title(
        f"{with_unit(model.target, model.target_tag.unit)} in the test period",
        f"{source}The free run of '{model.name}', which had seen none of these rows.{averaged}",
    )
    places = np.arange(1, len(found.measured) + 1) if time is None else time
    columns = [
        block_means(values, size) for values in (measured, predicted, predicted - width, predicted + width)
    ]
    headers = [
        "Row" if time is None else "Time",
        "Measured",
        "Predicted",
        "90% interval: low",
        "90% interval: high",
    ]
    return sheet.table(headers, zip(places[found.test][::size], *columns, strict=True), freeze=True)


def series_chart(series: Block, model: TrainedModel) -> object:
    target = with_unit(model.target, model.target_tag.unit)
    axes = ("Row" if model.signals.time is None else "", target)
    return xy_chart(series, 0, [1, 2], f"{model.target} on unseen data", axes)


def write_acceptance(sheet: Sheet, model: TrainedModel) -> None:
    load = load_column(model)
    sheet.title(
        f"Acceptance check of '{model.name}'",
        "In the manner of US EPA Performance Specification 16, on means of the test period at low, middle "
        f"and high '{model.input_tags[load].name}'. It is a check, not a certification.",
    )
    try:
        check = acceptance_of(model, load)
    except InputError as error:
        sheet.paragraph(str(error), "warning")
        return
    sheet.heading(check.verdict)
    criteria: list[list[Entry]] = [
        [one.name, one.value, one.requirement, _OUTCOMES[one.passed]] for one in check.criteria
    ]
    sheet.table(["Criterion", "Value", "Requirement", "Outcome"], criteria)
    sheet.heading("Paired means")
    unit = "ppm" if check.in_ppm else model.target_tag.unit
    levels = [level for name in LEVELS for level in repeat(name, BLOCKS_PER_LEVEL)]
    headers = ["Level", with_unit("Analyser", unit), with_unit("Model", unit)]
    block = sheet.table(headers, zip(levels, check.reference, check.model, strict=True))
    sheet.add_chart(xy_chart(block, 1, [2], "Model against analyser", (headers[1], headers[2]), lines=False))
