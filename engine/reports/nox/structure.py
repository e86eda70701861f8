"""What a model is: its inputs and how much each matters, its equation, and how a network was pruned."""

from engine.core.text import counted, with_unit
from engine.greybox.explaining import account_for
from engine.greybox.typesetting import Typesetter, dynamics_line, notes_on, sum_name, term_lines
from engine.greybox.writing import as_text
from engine.networks.fit import FTest, NetworkFit
from engine.reports.cells import Entry
from engine.reports.charts import category_chart, xy_chart
from engine.reports.sheet import Sheet
from engine.study.diagnosis import influences
from engine.study.trained import TrainedModel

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


def write_model(sheet: Sheet, model: TrainedModel) -> None:
    fit = model.delivered
    sheet.heading(f"'{model.name}', the model of {with_unit(model.target, model.target_tag.unit)}")
    nodes = f", with up to {counted(model.hidden_nodes, 'hidden node')}" if model.hidden_nodes else ""
    sheet.paragraph(
        f"{model.kind.label}: {counted(len(fit.members), 'member')}{nodes}, and "
        f"{counted(fit.parameter_count, 'parameter')} in all."
    )
    for note in model.notes:
        sheet.paragraph(note)
    sheet.row += 1
    rows: list[list[Entry]] = []
    for influence in influences(model):
        tag, curve = influence.tag, influence.response
        column = model.input_tags.index(tag)
        delays = sorted({lag.delay for member in fit.members for lag in member.lags if lag.input == column})
        effect = [curve.values[0], curve.values[-1], curve.output[-1] - curve.output[0]]
        rows.append(
            [tag.name, tag.description, tag.unit, influence.share, ", ".join(map(str, delays)), *effect]
        )
    change = with_unit(f"Change in {model.target}", model.target_tag.unit)
    headers = ["Input", "Description", "Unit", "Importance", "Delays (rows)", "From", "To", change]
    block = sheet.table(headers, rows, ["", "", "", "0.0%"])
    sheet.add_chart(category_chart("bars", block, 0, [3], f"What moves {model.target}", "Importance"))


def write_equation(sheet: Sheet, model: TrainedModel) -> None:
    if (equation := model.equation) is None:
        return
    sheet.heading(f"'{model.name}', the equation of {with_unit(model.target, model.target_tag.unit)}")
    typesetter = Typesetter(equation.input_tags, model.step_s)
    steady = f"{sum_name(equation, typesetter)} = " + "\n        ".join(term_lines(equation, typesetter))
    for line in filter(None, [dynamics_line(equation, typesetter), steady, *notes_on(equation, typesetter)]):
        sheet.paragraph(line)
    sheet.row += 1
    rows: list[list[Entry]] = [
        [term.formula, term.meaning, term.coefficient, term.margin, term.share]
        for term in account_for(equation, model.step_s)
    ]
    sheet.table(["Term", "Meaning", "Coefficient", "± (95%)", "Share"], rows, ["", "", "", "", "0.0%"])
    sheet.row += 1
    sheet.facts([("At full precision", as_text(equation))])


def write_pruning(sheet: Sheet, name: str, fit: NetworkFit, unit: str) -> None:
    def figures(test: FTest | None) -> list[Entry]:
        return [test.statistic, test.critical] if test else [None, None]

    sheet.heading(f"'{name}', by the {fit.settings.pruning.value} test")
    rows = [
        [
            step.nodes,
            step.weights,
            step.training_error,
            step.validation_error,
            *figures(step.corrected),
            *figures(step.published),
            step.verdict.value,
        ]
        for step in fit.pruning
    ]
    block = sheet.table(_PRUNING_HEADERS, rows)
    axes = ("Hidden nodes", with_unit("RMSE", unit))
    sheet.add_chart(xy_chart(block, 0, [2, 3], "Error against size", axes, markers=True))
