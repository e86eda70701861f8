"""A model member as a small graph of arithmetic, from which its typeset, Excel and Python forms all come."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal

import numpy as np

from engine.core.arrays import FloatArray
from engine.models.lags import Lag

Operator = Literal["add", "multiply", "divide", "power", "exp", "sqrt", "tanh", "min", "max"]


@dataclass(frozen=True)
class Past:
    """The member's own output `delay` rows ago, 1 being the last."""

    delay: int


@dataclass(frozen=True, eq=False)
class Operation:
    """An operator on its operands. One object may be an operand of many, and is then worked out once."""

    operator: Operator
    operands: tuple["Expression", ...]


Expression = float | Lag | Past | Operation
"""Everything is in the tags' own units: any scaling is part of the expression."""

_FUNCTIONS: dict[Operator, Callable[..., Any]] = {
    "add": lambda *operands: reduce(np.add, operands),
    "multiply": lambda *operands: reduce(np.multiply, operands),
    "divide": np.divide,
    "power": np.power,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "tanh": np.tanh,
    "min": np.minimum,
    "max": np.maximum,
}


def apply(operator: Operator, *operands: Expression) -> Operation:
    return Operation(operator, operands)


def clipped(expression: Expression, low: float, high: float) -> Operation:
    return apply("min", apply("max", expression, float(low)), float(high))


def evaluate(expression: Expression, values: Mapping[Lag | Past, FloatArray]) -> FloatArray:
    """The expression's value on each row, given a column for each of its variables."""
    known: dict[object, Any] = dict(values.items())

    def value(node: Expression) -> Any:
        if isinstance(node, Operation) and node not in known:
            known[node] = _FUNCTIONS[node.operator](*map(value, node.operands))
        return known[node] if isinstance(node, Lag | Past | Operation) else node

    return np.asarray(value(expression), dtype=np.float64)
