"""The sheets on models: errors, test period, acceptance, inputs, equation and pruning."""

from itertools import repeat

import numpy as np

from engine.core.arrays import block_means
from engine.core.errors import InputError
from engine.core.text import counted, with_unit
from engine.data.plant import PlantData
from engine.evaluation.acceptance import BLOCKS_PER_LEVEL, LEVELS, load_column
from engine.evaluation.influence import influences
from engine.greybox.format import (
    KEY_HEADERS,
    Typesetter,
    account_for,
    as_text,
    dynamics_line,
    key_of,
    notes_on,
    sum_name,
    term_lines,
)
from engine.models.lags import delays_text
from engine.networks.fit import FTest
from engine.networks.wiring import dead_times
from engine.reports.cells import Entry, Styled, Value, alike
from engine.reports.charts import category_chart, xy_chart
from engine.reports.sheet import ALIKE, MOST_SERIES_ROWS, Block, Sheet
from engine.study.comparison import compare
from engine.study.study import Study
from engine.study.trained import TrainedModel
from engine.study.verdict import acceptance

_OUTCOMES: dict[bool | None, Entry] = {
    True: Styled("Passed", shade="good"),
    False: Styled("Failed", shade="bad"),
    None: "Not judged",
}
_PRUNING_HEADERS = [
    "Hidden nodes",
    "Weights",
    "Training RMSE",
    "Validation RMSE",
    "L, corrected",
    "Critical value, corrected",
    "L, as published",
    "Critical value, as published",
    "Verdict",
]


def write_comparison(sheet: Sheet, study: Study, target: str, plant: PlantData) -> None:
    models, chosen = study.models_for(target), study.chosen_for(target)
    tag = models[-1].target_tag
    sheet.heading(tag.heading)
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
            "Out of date": bool(study.outdated(model, plant)),
            "Of no use": model.of_no_use,
            "Unstable": bool(model.instability),
            "Scored on other rows": not standing.comparable,
        }
        row += [model.delivered.parameter_count, "; ".join(text for text, holds in remarks.items() if holds)]
        rows.append([Styled(value, bold=model is chosen) for value in row])
    headers = ["Model", "RMSE", "MAE", "Bias", "R²", "One-step RMSE", "Test rows", "Parameters", "Remarks"]
    block = sheet.table(headers, rows, ["", ALIKE, ALIKE, ALIKE, "0.000", ALIKE, "#,##0", "#,##0"])
    sheet.add_chart(
        category_chart(
            "bars", block, 0, [2], f"Error in {tag.title} on unseen data", with_unit("MAE", tag.unit)
        )
    )


def write_series(sheet: Sheet, model: TrainedModel) -> Block:
    """The test period's free run. Columns: time, measured, predicted, and the interval's ends."""
    found, time = model.assessment, model.signals.time
    measured, predicted, width = (
        values[found.test] for values in (found.measured, found.predicted, found.half_widths)
    )
    size = -(-len(measured) // MOST_SERIES_ROWS)
    rows = counted(len(measured), "test row")
    averaged = f" Each row is the mean of {size} rows of the {rows}." if size > 1 else ""
    source = "Simulated data. " if model.simulated else ""
    sheet.title(
        f"{model.target_tag.heading} in the test period",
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
    target = model.target_tag.heading
    axes = ("Row" if model.signals.time is None else "", target)
    return xy_chart(series, 0, [1, 2], f"{model.target_tag.title} on unseen data", axes)


def write_acceptance(sheet: Sheet, model: TrainedModel) -> None:
    load = load_column(model.signals)
    sheet.title(
        f"Acceptance check of '{model.name}'",
        "In the manner of US EPA Performance Specification 16, on means of the test period at low, middle "
        f"and high '{model.input_tags[load].title}'. It is a check, not a certification.",
    )
    try:
        check = acceptance(model, load)
    except InputError as error:
        sheet.paragraph(str(error), "warning")
        return
    sheet.heading(check.verdict)
    criteria: list[list[Entry]] = [
        [one.name, one.value, one.requirement, _OUTCOMES[one.passed]] for one in check.criteria
    ]
    sheet.table(["Criterion", "Value", "Requirement", "Outcome"], criteria, ["", "0.00"])
    sheet.heading("Paired means")
    unit = "ppm" if check.in_ppm else model.target_tag.unit
    levels = [level for name in LEVELS for level in repeat(name, BLOCKS_PER_LEVEL)]
    headers = ["Level", with_unit("Analyser", unit), with_unit("Model", unit)]
    block = sheet.table(headers, zip(levels, check.reference, check.model, strict=True), ["", ALIKE, ALIKE])
    sheet.add_chart(xy_chart(block, 1, [2], "Model against analyser", (headers[1], headers[2]), lines=False))


def write_model(sheet: Sheet, model: TrainedModel) -> None:
    fit = model.delivered
    sheet.heading(f"'{model.name}', the model of {model.target_tag.heading}")
    nodes = f", with up to {counted(model.hidden_nodes, 'hidden node')}" if model.hidden_nodes else ""
    sheet.paragraph(
        f"{model.kind_label}: {counted(len(fit.members), 'member')}{nodes}, and "
        f"{counted(fit.parameter_count, 'parameter')} in all."
    )
    for note in model.notes:
        sheet.paragraph(note)
    sheet.row += 1
    rows: list[list[Entry]] = []
    for influence in influences(fit, model.signals):
        tag, curve = influence.tag, influence.response
        column = model.input_tags.index(tag)
        delays = delays_text(
            lag for member in fit.members for lag in dead_times(member) if lag.input == column
        )
        effect = [*alike(curve.values[0], curve.values[-1]), curve.output[-1] - curve.output[0]]
        rows.append([tag.title, tag.name, tag.unit, influence.share, delays, *effect])
    change = with_unit(f"Change in {model.target_tag.title}", model.target_tag.unit)
    headers = ["Input", "Tag", "Unit", "Importance", "Delays (rows)", "From", "To", change]
    block = sheet.table(headers, rows, ["", "", "", "0.0%", "", "", "", ALIKE])
    sheet.add_chart(
        category_chart("bars", block, 0, [3], f"What moves {model.target_tag.title}", "Importance")
    )


def write_equation(sheet: Sheet, model: TrainedModel) -> None:
    if (equation := model.equation) is None:
        return
    sheet.heading(f"'{model.name}', the equation of {model.target_tag.heading}")
    typesetter = Typesetter(equation, model.step_s)
    steady = f"{sum_name(equation, typesetter)} = " + "\n        ".join(term_lines(equation, typesetter))
    for line in filter(None, [dynamics_line(equation, typesetter), steady, *notes_on(equation, typesetter)]):
        sheet.paragraph(line)
    sheet.row += 1
    sheet.table(KEY_HEADERS, key_of(equation, typesetter))
    sheet.row += 1
    rows: list[list[Entry]] = [
        [term.formula, term.meaning, term.coefficient, term.margin, term.share]
        for term in account_for(equation, model.step_s)
    ]
    sheet.table(["Term", "Meaning", "Coefficient", "± (95%)", "Share"], rows, ["", "", "", "", "0.0%"])
    sheet.row += 1
    sheet.facts([("At full precision", as_text(equation))])


def write_pruning(sheet: Sheet, model: TrainedModel) -> None:
    def figures(test: FTest | None) -> list[Entry]:
        return [test.statistic, test.critical] if test else [None, None]

    described = model.description
    sheet.heading(f"'{model.name}', by the {described.pruning_test} test")
    rows = [
        [
            step.nodes,
            step.weights,
            step.training_error,
            step.validation_error,
            *figures(step.corrected),
            *figures(step.published),
            step.verdict.label,
        ]
        for step in described.pruning
    ]
    block = sheet.table(_PRUNING_HEADERS, rows)
    axes = ("Hidden nodes", with_unit("RMSE", model.target_tag.unit))
    sheet.add_chart(xy_chart(block, 0, [2, 3], "Error against size", axes, markers=True))
