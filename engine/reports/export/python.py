"""A model as one Python file with no dependencies."""

import textwrap
from string import Template

from engine.core.files import RESOURCES
from engine.models.expression import Operator
from engine.reports.cells import printable
from engine.reports.export.conditions import HALVINGS, inputs_of, notes_on, steady_bracket
from engine.reports.export.program import program_of
from engine.study.trained import TrainedModel

_FUNCTIONS: dict[Operator, str] = {
    "power": "pow",
    "exp": "exp",
    "log": "log",
    "sqrt": "sqrt",
    "tanh": "tanh",
    "min": "min",
    "max": "max",
}


def python_source(model: TrainedModel, out_of_date: bool = False) -> str:
    """Users' text enters only as string literals and as comments of single lines, so it is never code."""
    fit, inputs = model.delivered, inputs_of(model)
    program = program_of(fit, _FUNCTIONS)
    formulas = program.formulas(
        "u[{}]".format, lambda member, delay: f"y[{member}][{delay - 1}]", "s{}".format
    )
    notes = [line for note in notes_on(model, out_of_date) for line in textwrap.wrap(printable(note), 108)]
    return Template((RESOURCES / "export" / "model.py.txt").read_text(encoding="utf-8")).substitute(
        notes="\n".join(f"# {line}" for line in notes),
        target=repr(model.target),
        unit=repr(model.target_tag.unit),
        step_s=model.step_s,
        inputs="\n".join(f"    {one.tag.name!r}: {(one.tag.unit, one.low, one.high)!r}," for one in inputs),
        lags=[(fit.inputs.index(lag.input), int(lag.delay)) for lag in program.lags],
        shares=[float(share) for share in fit.shares],
        order=fit.order,
        floor=0.0 if model.never_negative else None,
        bracket=steady_bracket(model),
        halvings=HALVINGS,
        steps="\n".join(f"    s{number} = {formula}" for number, formula in enumerate(formulas)),
        outputs=", ".join(f"s{number}" for number in program.outputs),
    )
