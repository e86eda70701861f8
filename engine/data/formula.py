"""Formulas of derived tags. They are parsed into arithmetic on columns, and never run as code."""

import ast
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.errors import InputError
from engine.core.text import listed

# Both keep a formula within the recursion that Python's parser and the evaluation allow.
MAX_LENGTH = 4000
MAX_DEPTH = 100

# Each operator is named as its function in numpy.
_OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.Pow: "power",
    ast.USub: "negative",
    ast.UAdd: "positive",
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
    ast.Lt: "less",
    ast.LtE: "less_equal",
}
# Named as in Excel, with the number of arguments; None where any number will do.
_FUNCTIONS: dict[str, tuple[Callable[..., Any], int | None]] = {
    "abs": (np.abs, 1),
    "sqrt": (np.sqrt, 1),
    "exp": (np.exp, 1),
    "ln": (np.log, 1),
    "log10": (np.log10, 1),
    "min": (lambda *values: reduce(np.minimum, values), None),
    "max": (lambda *values: reduce(np.maximum, values), None),
    "sum": (lambda *values: reduce(np.add, values), None),
    "average": (lambda *values: reduce(np.add, values) / len(values), None),
    "if": (lambda test, yes, no: np.where(test != 0, yes, no), 3),
}
# A bracketed name, a number, or a word with the bracket that makes it a function.
_TOKEN = re.compile(
    r"\[((?:[^\]]|\]\])*)\]|((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|([^\W\d]\w*)(\s*[(（])?|\S"
)
_SYMBOLS = {"^": "**", ";": ",", "×": "*", "÷": "/", "−": "-", "（": "(", "）": ")", "，": ","}

Columns = Callable[[str], FloatArray]


@dataclass(frozen=True)
class Call:
    """An operator such as 'add', or a function such as 'sqrt', on its operands."""

    function: str
    operands: tuple["Node", ...]


Node = float | str | Call
"""A number, a tag's name, or a call."""


@dataclass(frozen=True)
class Formula:
    """`tags` are the names that the formula reads."""

    tags: tuple[str, ...]
    tree: Node

    def evaluate(self, columns: Columns) -> FloatArray:
        """Missing where a tag is missing, or the arithmetic has no result."""
        with np.errstate(all="ignore"):
            values = _value(self.tree, columns)
        known = reduce(np.logical_and, (np.isfinite(columns(tag)) for tag in self.tags), np.isfinite(values))
        return np.where(known, values, np.nan)


def _value(node: Node, columns: Columns) -> FloatArray:
    if not isinstance(node, Call):
        return columns(node) if isinstance(node, str) else np.asarray(node)
    function = _FUNCTIONS[node.function][0] if node.function in _FUNCTIONS else getattr(np, node.function)
    return np.asarray(function(*(_value(operand, columns) for operand in node.operands)), dtype=np.float64)


def reference(name: str) -> str:
    """How a formula refers to a tag."""
    return "[" + name.replace("]", "]]") + "]"


def parse_formula(text: str, names: Collection[str]) -> Formula:
    """Read a formula such as `[Mill A] / ([Mill A] + [Mill B])` over the tags called `names`."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"The formula is over {MAX_LENGTH:,} characters long. Split it into several tags.")
    if re.search(r"\d,\d", re.sub(r"\[(?:[^\]]|\]\])*\]|[^\W\d]\w*", "x", text)):
        raise InputError(
            "A comma between digits is unclear. Write decimals with a point, and '1, 5' for two values."
        )
    tags: list[str] = []
    # Tags and functions become plain placeholders, so that Python's parser sees nothing but arithmetic.
    source = _TOKEN.sub(lambda token: _placeholder(token, names, tags), text.strip().removeprefix("="))
    try:
        tree = _node(ast.parse(" ".join(source.split()), mode="eval").body, tags, 0)
    except (SyntaxError, RecursionError, MemoryError):
        raise InputError(
            "The formula is incomplete. "
            "Check that its brackets pair up and that an operator joins every two values."
        ) from None
    if not tags:
        raise InputError("The formula reads no tag. Write a tag's name in square brackets, such as [Load].")
    return Formula(tuple(dict.fromkeys(tags)), tree)


def with_names(text: str, names: Collection[str], new_names: Mapping[str, str]) -> str:
    """A formula over the tags called `names`, as it reads with their new names."""

    def renamed(token: re.Match[str]) -> str:
        read: list[str] = []
        _placeholder(token, names, read)
        return reference(new_names[read[0]]) if read else token[0]

    return _TOKEN.sub(renamed, text)


def _placeholder(token: re.Match[str], names: Collection[str], tags: list[str]) -> str:
    bracketed, number, word, call = token.groups()
    if number:
        return f" {min(float(number), 1e308)!r} "
    if call:
        if word.casefold() not in _FUNCTIONS:
            known = listed(map(str.upper, _FUNCTIONS), len(_FUNCTIONS))
            raise InputError(f"The formula calls '{word}', which is not one of the functions {known}.")
        return f" f_{word.casefold()}("
    if bracketed is None and word is None:
        symbol = _SYMBOLS.get(token[0], token[0])
        if symbol != "**" and symbol not in "+-*/(),<>=":
            raise InputError(f"The formula cannot hold '{symbol}'. Write a tag's name in square brackets.")
        return symbol
    name = word or bracketed.replace("]]", "]")
    found = [name] if name in names else [tag for tag in names if tag.casefold() == name.strip().casefold()]
    if len(found) != 1:
        raise InputError(
            f"The formula reads '{name}', which is not a tag. Write the whole name in square brackets."
        )
    tags.append(found[0])
    return f" t_{len(tags) - 1} "


def _node(node: ast.expr, tags: list[str], depth: int) -> Node:
    if depth > MAX_DEPTH:
        raise InputError(
            f"The formula is over {MAX_DEPTH} operations deep. Use SUM, or split it into several tags."
        )
    match node:
        case ast.Constant(value=float(number)):
            return number
        case ast.Name(id=name) if name.startswith("t_"):
            return tags[int(name[2:])]
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            function, operands = _OPERATORS[type(op)], [left, right]
        case ast.Compare(left, [comparison], [right]) if type(comparison) in _OPERATORS:
            function, operands = _OPERATORS[type(comparison)], [left, right]
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            function, operands = _OPERATORS[type(sign)], [operand]
        case ast.Call(ast.Name(id=name), operands, []) if name.startswith("f_") and operands:
            function, count = name[2:], _FUNCTIONS[name[2:]][1]
            if count not in (None, len(operands)):
                raise InputError(f"{function.upper()} takes {count}, not {len(operands)} values.")
        case _:
            raise SyntaxError
    return Call(function, tuple(_node(operand, tags, depth + 1) for operand in operands))
