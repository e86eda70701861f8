"""Everything that a search may build an equation from, for one set of signals."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from engine.core.errors import InputError
from engine.core.series import significant
from engine.data.formula import Call, Node, parse_formula
from engine.data.signals import Signals
from engine.greybox.basis import BasisFunction, Variables, fixed, generic_functions
from engine.greybox.equation import Equation, Factor, Variant, straightened
from engine.greybox.free_runs import FreeRuns, free_runs_of, usable_inputs
from engine.greybox.genome import Gene, Genome, label_of
from engine.greybox.physics import physical_functions
from engine.greybox.settings import Element, GreyboxSettings
from engine.models.dynamics import Dynamics
from engine.models.expression import Expression, apply, at_least, at_most, delayed_by
from engine.models.transform import Transform

_USUAL_DELAY_S, _USUAL_DELAY_RANGE, _USUAL_DELAY_ROWS = 1800, (2, 180), 30
"""Delays reach back half an hour, within this range of rows, or so many rows without a clock."""
_SETTLING_DELAYS = 3
"""A search does not score a stretch until so many of the longest delay have passed."""
_DELAYS_IN_RECORD = 10
"""The record must hold so many of the longest delay, or it cannot show one."""
_SHORTEST_TIME_CONSTANT, _TIME_CONSTANTS = 0.4, 80
"""A grid in rows, so that candidates share their columns. A shorter one has all but settled within a row."""
_SLOWEST_IN_DELAYS, _LEAST_REACH_ROWS = 3, 5
"""The grid ends at so many times the longest delay, or these rows: a plant without delay may be slow."""
_LARGEST_EXPONENT, _LARGEST_VALUE = 100.0, 1e100
"""Least squares multiplies terms together, which must not overflow."""


@dataclass(frozen=True, eq=False)
class Library:
    """`functions` are keyed by their codes, as genes refer to them. `signs` maps an input to +1 or −1.

    With a `transform`, equations are searched for and fitted on the straightened target. With an
    `oscillation`, every equation swings in that way, and has no filters.
    """

    functions: dict[str, BasisFunction]
    pinned: tuple[str, ...]
    signs: dict[int, int]
    max_delay: int
    time_constants: tuple[float, ...]
    transform: Transform | None = None
    oscillation: Dynamics | None = None

    @cached_property
    def inputs(self) -> list[int]:
        return sorted({column for function in self.functions.values() for column in function.inputs})

    def runs(self, signals: Signals, transform: Transform | None) -> FreeRuns:
        """The rows on which a search scores its candidates."""
        settling = _SETTLING_DELAYS * self.max_delay
        runs = free_runs_of(straightened(signals, transform), self.inputs, settling, sample=True)
        return replace(runs, oscillation=self.oscillation)

    def factor(self, gene: Gene) -> Factor:
        function = self.functions[gene.basis]
        variant = Variant(label_of(gene.basis), gene.delay, gene.constant)
        expression = delayed_by(function.build(gene.constant), gene.delay)
        return Factor(gene.basis, variant, function.element, expression)

    def terms(self, genome: Genome) -> list[tuple[Factor, ...]]:
        return [tuple(map(self.factor, term)) for term in genome.terms]

    def keeping(self, equation: Equation) -> Self:
        """With the equation's form, and those of its factors that more rows have ruled out here."""
        functions = dict(self.functions)
        forms: dict[str, dict[float, Expression]] = {}
        for factor in (f for term in equation.terms for f in term.factors if f.basis not in self.functions):
            known = forms.setdefault(factor.basis, {})
            known[factor.variant.constant] = delayed_by(factor.expression, -factor.variant.delay)
            functions[factor.basis] = BasisFunction(factor.basis, known.__getitem__, tuple(sorted(known)))
        return replace(
            self, functions=functions, transform=equation.transform, oscillation=equation.oscillation
        )


def build_library(signals: Signals, settings: GreyboxSettings, inputs: list[int]) -> Library:
    """The basis functions of these inputs. They depend on the inputs' ranges, and never on the target."""
    variables, settings = Variables(signals, inputs), settings.posed_for(signals.target_tag.name)
    if not variables.tags:
        raise InputError("None of the inputs changes in this data. Choose other inputs or load more data.")
    delay = _max_delay(signals, settings)
    functions = [one for one in _all_functions(variables, delay) if one.element not in settings.switched_off]
    own = {term: _own_function(term.formula, variables) for term in settings.own_terms}
    functions += own.values()
    if not functions:
        raise InputError("No element that suits these tags is switched on. Tick more elements.")
    pinned = tuple(dict.fromkeys(function.code for term, function in own.items() if term.pinned))
    if len(pinned) > settings.max_terms:
        raise InputError(f"{len(pinned)} terms are pinned. Unpin some, or allow at least that many terms.")
    columns = {tag.name: variables.names.index(tag.name) for tag in variables.tags}
    signs = {columns[sign.tag]: 1 if sign.rises else -1 for sign in settings.signs if sign.tag in columns}
    by_code = {function.code: function for function in functions}
    return Library(by_code, pinned, signs, delay, _time_constants(delay, settings))


def _max_delay(signals: Signals, settings: GreyboxSettings) -> int:
    if not settings.dynamic:
        return 0
    if settings.max_delay is not None:
        return settings.max_delay
    step_s = signals.step_s
    rows = _USUAL_DELAY_ROWS if step_s is None else np.clip(_USUAL_DELAY_S / step_s, *_USUAL_DELAY_RANGE)
    return int(min(rows, len(signals) / _DELAYS_IN_RECORD))


def _time_constants(max_delay: int, settings: GreyboxSettings) -> tuple[float, ...]:
    if not settings.dynamic:
        return ()
    longest = _SLOWEST_IN_DELAYS * max(max_delay, _LEAST_REACH_ROWS)
    return tuple(map(significant, np.geomspace(_SHORTEST_TIME_CONSTANT, longest, _TIME_CONSTANTS)))


@dataclass(frozen=True)
class Survey:
    """Which tags each element applies to, and why any of the engineer's formulas cannot be used."""

    tags: dict[Element, list[str]]
    problems: dict[str, str]


def survey(signals: Signals, formulas: Iterable[str]) -> Survey:
    variables = Variables(signals, usable_inputs(signals))
    columns: dict[Element, set[int]] = {}
    for function in _all_functions(variables, max_delay=0):
        columns.setdefault(function.element, set()).update(function.inputs)
    problems = {}
    for formula in formulas:
        try:
            _own_function(formula, variables)
        except InputError as error:
            problems[formula] = str(error)
    names = {
        element: [signals.input_tags[column].title for column in sorted(used)]
        for element, used in columns.items()
    }
    return Survey(names | {Element.TRANSFORM: [signals.target_tag.title]}, problems)


def _all_functions(variables: Variables, max_delay: int) -> list[BasisFunction]:
    return [
        *(function for tag in (*variables.tags, *variables.groups) for function in generic_functions(tag)),
        *physical_functions(variables, max_delay),
    ]


def _own_function(formula: str, variables: Variables) -> BasisFunction:
    """The engineer's formula as a basis function, refused where it has a pole near the data."""
    try:
        expression = _translated(parse_formula(formula, variables.names).tree, variables)
        term = variables.derive(formula, expression)
        if not (np.abs(term.values) < _LARGEST_VALUE).all():
            raise InputError("Its values are too large to work with. Scale its tags down.")
        if not term.varies:
            raise InputError("It has the same value on every row. Use tags that move.")
    except InputError as error:
        raise InputError(f"The term '{formula}' cannot be used with the model's inputs. {error}") from None
    return fixed(f"own:{formula}", expression)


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
