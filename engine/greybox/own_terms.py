"""The engineer's own formulas as offers, refused where they have a pole near the data."""

import math

import numpy as np

from engine.core.errors import InputError
from engine.data.formula import Call, Node, parse_formula
from engine.greybox.offers import Offer, fixed
from engine.greybox.settings import Element
from engine.greybox.variables import Variables, significant
from engine.models.expression import Expression, apply, at_least, at_most

_LARGEST_EXPONENT = 100.0


def own_offer(formula: str, variables: Variables) -> Offer:
    try:
        expression = _translated(parse_formula(formula, variables.names).tree, variables)
        term = variables.derive(formula, expression)
        if not (np.abs(term.values) < 1e100).all():
            raise InputError("Its values are too large to work with. Scale its tags down.")
        if not term.varies:
            raise InputError("It has the same value on every row. Use tags that move.")
    except InputError as error:
        raise InputError(f"The term '{formula}' cannot be used with the model's inputs. {error}") from None
    return fixed(Element.OWN, f"own term {formula}", expression)


def _translated(node: Node, variables: Variables) -> Expression:
    if not isinstance(node, Call):
        return variables.named(node) if isinstance(node, str) else node
    operands = [_translated(operand, variables) for operand in node.operands]
    if node.function in ("divide", "power", "sqrt", "ln", "log10", "exp"):
        return _guarded(node.function, operands, variables)
    first = operands[0]
    match node.function:
        case "add" | "sum":
            return apply("add", *operands)
        case "multiply" | "positive":
            return apply("multiply", *operands)
        case "subtract":
            return apply("add", first, _negated(operands[1]))
        case "negative":
            return _negated(first)
        case "average":
            return apply("divide", apply("add", *operands), float(len(operands)))
        case "abs":
            return apply("max", first, _negated(first))
        case "min" | "max":
            for operand in operands[1:]:
                first = apply(node.function, first, operand)
            return first
    raise InputError("IF and comparisons belong in a derived tag. Make one on the Data tab and use it here.")


def _negated(expression: Expression) -> Expression:
    return -expression if isinstance(expression, float) else apply("multiply", -1.0, expression)


def _guarded(function: str, operands: list[Expression], variables: Variables) -> Expression:
    """A function that is not finite everywhere, with its argument kept where it is."""
    first, last = operands[0], operands[-1]
    match function:
        case "divide" if variables.derive("", last).high < 0:
            return apply("divide", _negated(first), _positive(_negated(last), variables, "divides by"))
        case "divide":
            return apply("divide", first, _positive(last, variables, "divides by"))
        case "power" if isinstance(last, float) and last >= 0:
            return apply("power", first if last.is_integer() else _not_negative(first, variables), last)
        case "power":
            return apply("power", _positive(first, variables, "takes a negative or varying power of"), last)
        case "sqrt":
            return apply("sqrt", _not_negative(first, variables))
        case "exp":
            if variables.derive("", first).high > _LARGEST_EXPONENT:
                raise InputError(f"It takes EXP of over {_LARGEST_EXPONENT:g}. Scale the exponent down.")
            return apply("exp", at_most(first, _LARGEST_EXPONENT))
        case _:
            logarithm = apply("log", _positive(first, variables, "takes the logarithm of"))
            return logarithm if function == "ln" else apply("divide", logarithm, math.log(10))


def _positive(expression: Expression, variables: Variables, use: str) -> Expression:
    argument = variables.derive("", expression)
    if not argument.clear_of_zero:
        raise InputError(
            f"It {use} something that goes down to {significant(argument.low):g} in this data, which is at "
            "or near a pole. Keep that clear of zero, for instance with MAX(..., 10)."
        )
    return expression if isinstance(expression, float) else argument.divisor


def _not_negative(expression: Expression, variables: Variables) -> Expression:
    if variables.derive("", expression).median < 0:
        raise InputError("It takes a root of something that is mostly negative. Use ABS, or turn its sign.")
    return at_least(expression, 0.0)
