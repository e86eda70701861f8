"""An equation as one line of text that evaluates to exactly the model's output."""

from engine.data.formula import reference
from engine.greybox.equation import Equation
from engine.models.expression import Expression, Operation, Past
from engine.models.lags import Lag

_SIGNS = {"add": " + ", "multiply": " * ", "divide": " / ", "power": "^"}
_BINDING = {"add": 1, "multiply": 2, "divide": 2, "power": 3}


def as_text(equation: Equation) -> str:
    """`[NOx] = ...` at full precision, guards included. `[O2](t-3)` is that tag three rows earlier."""
    return f"{_tag(equation.target_tag.name, 0)} = {_text(equation.expression(), equation, 0)}"


def _tag(name: str, delay: int) -> str:
    return reference(name) + (f"(t-{delay})" if delay else "")


def _text(node: Expression, equation: Equation, binding: int) -> str:
    """The node, in brackets unless it binds more tightly than `binding`."""
    match node:
        case Lag():
            return _tag(equation.input_tags[node.input].name, node.delay)
        case Past():
            return _tag(equation.target_tag.name, node.delay)
        case Operation(operator, (only,)) if operator in _SIGNS:
            return _text(only, equation, binding)
        case Operation(operator, operands) if operator in _SIGNS:
            own = _BINDING[operator]
            first, *others = (_text(part, equation, own) for part in operands)
            text = first + "".join(_joined(operator, part) for part in others)
            return text if own > binding else f"({text})"
        case Operation(operator, operands):
            name = "ln" if operator == "log" else operator
            return f"{name}({', '.join(_text(part, equation, 0) for part in operands)})"
        case _:
            return f"({node!r})" if node < 0 and binding > 2 else repr(node)


def _joined(operator: str, part: str) -> str:
    return f" - {part[1:]}" if operator == "add" and part.startswith("-") else _SIGNS[operator] + part
