"""An equation in writing: typeset for people, explained term by term, or exact for a calculator."""

import html
import re
from dataclasses import dataclass
from functools import cached_property, partial

from engine.core.text import counted, figure
from engine.data.formula import reference
from engine.greybox.equation import Equation, Factor
from engine.greybox.genome import label_of
from engine.greybox.symbols import CARRIED, SUM, symbols_of
from engine.importing.time.notation import format_duration
from engine.models.expression import Expression, Operation, Past, apply, delayed_by, lags_in, nodes
from engine.models.lags import Lag
from engine.plant.tag import Tag

_SUM, _PRODUCT, _ATOM = range(3)
_STUDENT_95 = 2.262
"""Student's t at 97.5% for the nine degrees of freedom of ten jackknife blocks."""
_SIGNS = {"add": " + ", "multiply": " * ", "divide": " / ", "power": "^"}
_BINDING = {"add": 1, "multiply": 2, "divide": 2, "power": 3}


@dataclass(frozen=True)
class Typesetter:
    """Writes in symbols, as plain text or, with `rich`, as HTML in which the user's text is escaped."""

    equation: Equation
    step_s: float | None
    rich: bool = False

    @cached_property
    def tags(self) -> dict[int, Tag]:
        """The inputs that the equation reads, by column."""
        columns = sorted({lag.input for lag in self.equation.lags})
        return {column: self.equation.input_tags[column] for column in columns}

    @cached_property
    def _symbols(self) -> dict[str, str]:
        return symbols_of(self.equation.target_tag, list(self.tags.values()))

    def symbol(self, tag: Tag, delay: int = 0) -> str:
        return self.name(self._symbols[tag.name], delay)

    def plain(self, text: str) -> str:
        return html.escape(text) if self.rich else text

    def text(self, node: Expression, least: int = _SUM) -> str:
        """The node, in brackets if it binds less tightly than `least`."""
        text, binding = self._written(node)
        return text if binding >= least else f"({text})"

    def name(self, name: str, delay: int = 0) -> str:
        name = f"<i>{html.escape(name)}</i>" if self.rich else name
        when = f"(t − {self.duration(delay)})" if delay else ""
        return name + (when.replace(" ", "&nbsp;") if self.rich else when)

    def duration(self, rows: float) -> str:
        if self.step_s is None:
            return "1 row" if rows == 1 else f"{rows:g} rows"
        seconds = rows * self.step_s
        return format_duration(seconds) if float(rows).is_integer() else _about(seconds)

    def _written(self, node: Expression) -> tuple[str, int]:
        match node:
            case Lag():
                return self.symbol(self.tags[node.input], node.delay), _ATOM
            case Operation() if node.name:
                return self.name(node.name, lags_in(node)[0].delay), _ATOM
            case Operation() if node.guard or (
                node.operator in ("add", "multiply") and len(node.operands) == 1
            ):
                return self._written(node.operands[0])
            case Operation():
                return self._operation(node)
        assert isinstance(node, float)
        return _minus(f"{node:.7g}"), _ATOM

    def _operation(self, node: Operation) -> tuple[str, int]:
        first, last = node.operands[0], node.operands[-1]
        match node.operator:
            case "add":
                return self.text(first) + "".join(map(self._added, node.operands[1:])), _SUM
            case "multiply" if first == -1:
                return "−" + self.text(apply("multiply", *node.operands[1:]), _PRODUCT), _PRODUCT
            case "multiply":
                return " · ".join(self.text(part, _PRODUCT) for part in node.operands), _PRODUCT
            case "divide":
                return f"{self.text(first, _PRODUCT)} / {self.text(last, _ATOM)}", _PRODUCT
            case "power":
                power = f"<sup>{self.text(last)}</sup>" if self.rich else f"^{self.text(last, _ATOM)}"
                base = self.text(first, _ATOM)
                return (f"({base})" if base.startswith(("−", "√")) else base) + power, _PRODUCT
            case "sqrt":
                return f"√({self.text(first)})", _ATOM
        function = "ln" if node.operator == "log" else node.operator
        return f"{function}({', '.join(map(self.text, node.operands))})", _ATOM

    def _added(self, part: Expression) -> str:
        text = self.text(part)
        return f" − {text[1:]}" if text.startswith("−") else f" + {text}"


def term_lines(equation: Equation, typesetter: Typesetter) -> list[str]:
    """The steady output's constant and then each term with its sign and coefficient, to five digits."""
    lines = [_minus(f"{equation.constant:.5g}")]
    for term in equation.terms:
        sign = "−" if term.coefficient < 0 else "+"
        lines.append(f"{sign} {abs(term.coefficient):.5g} · {typesetter.text(term.product, _PRODUCT)}")
    return lines


def sum_name(equation: Equation, typesetter: Typesetter) -> str:
    """What the terms add up to: the output itself, or S where filters or a transform come after."""
    return SUM if equation.order or equation.transform else typesetter.symbol(equation.target_tag)


def dynamics_line(equation: Equation, typesetter: Typesetter) -> str:
    """How the output follows the sum S; nothing where it is that sum."""
    target, law, lines = equation.target_tag, equation.transform, []
    carried = partial(typesetter.name, CARRIED) if law else partial(typesetter.symbol, target)
    if law:
        inner = carried() if equation.order else SUM
        root = f"({inner} + {law.centre:g})² / {4 * law.centre:g}"
        logarithm = f"{law.centre:g} · exp({inner} / {law.centre:g} − 1)"
        lines.append(f"{typesetter.symbol(target)} = {root if law.power else logarithm}")
    if equation.order:
        weights = enumerate(equation.feedback, 1)
        past = " + ".join(f"{weight:.5g} · {carried(back)}" for back, weight in weights)
        lines.append(f"{carried()} = {past.replace('+ -', '− ')} + {equation.gain:.5g} · S")
    return ", where ".join(lines)


def notes_on(equation: Equation, typesetter: Typesetter) -> list[str]:
    """The time constants and the derived quantities."""
    notes = []
    if equation.order:
        times = " and then ".join(map(typesetter.duration, equation.time_constants))
        if swing := equation.oscillation:
            decay, period = map(typesetter.duration, (swing.time_constants[0], swing.periods[0]))
            times = f"{decay}, swinging with a period of {period}"
        follower = "Z" if equation.transform else "the output"
        notes.append(f"S is the steady value, which {follower} follows with a time constant of {times}.")
    for name, part in {part.name: part for part in _operations(equation) if part.name}.items():
        undelayed = delayed_by(apply(part.operator, *part.operands), -lags_in(part)[0].delay)
        notes.append(f"{typesetter.name(name)} = {typesetter.text(undelayed)}")
    return notes


KEY_HEADERS = ("Symbol", "Stands for", "Held within")


def key_of(equation: Equation, typesetter: Typesetter) -> list[tuple[str, str, str]]:
    """Each symbol with its tag and unit, and the limits that the typeset form leaves out."""
    held = _held(_operations(equation))
    inputs = [(tag, held.get(column)) for column, tag in typesetter.tags.items()]
    return [
        (
            typesetter.symbol(tag),
            typesetter.plain(tag.heading),
            _minus("{:g} to {:g}".format(*ends)) if ends else "",
        )
        for tag, ends in [(equation.target_tag, (equation.low, equation.high)), *inputs]
    ]


def _operations(equation: Equation) -> list[Operation]:
    return [node for term in equation.terms for node in nodes(term.product) if isinstance(node, Operation)]


def _held(parts: list[Operation]) -> dict[int, tuple[float, float]]:
    ranges = {}
    for part in parts:
        match part:
            case Operation("min", (Operation("max", (Lag(column), float(low))), float(high)), guard=True):
                ranges[column] = (low, high)
    return dict(sorted(ranges.items()))


def _minus(text: str) -> str:
    return text.replace("-", "−").replace("e−", "e-")


def _about(seconds: float) -> str:
    unit, size = next(((u, s) for u, s in (("h", 3600), ("min", 60)) if seconds >= 1.5 * s), ("s", 1))
    return f"{figure(seconds / size, 3)} {unit}"


@dataclass(frozen=True)
class TermAccount:
    """`margin` is half the coefficient's 95% interval. `swing` is the standard deviation of the term's part
    in the output, and `share` that swing among all terms'."""

    formula: str
    meaning: str
    mechanism: str
    coefficient: float
    margin: float
    swing: float
    share: float

    @property
    def sign_is_sure(self) -> bool:
        return abs(self.coefficient) > self.margin


def account_for(equation: Equation, step_s: float | None) -> list[TermAccount]:
    typesetter = Typesetter(equation, step_s)
    total = sum(term.swing for term in equation.terms) or 1.0
    return [
        TermAccount(
            typesetter.text(term.product),
            " × ".join(_meaning(factor, typesetter) for factor in term.factors),
            "\n".join(dict.fromkeys(factor.element.mechanism for factor in term.factors)),
            term.coefficient,
            _STUDENT_95 * term.uncertainty,
            term.swing,
            term.swing / total,
        )
        for term in equation.terms
    ]


def _meaning(factor: Factor, typesetter: Typesetter) -> str:
    """A code names one tag, or two as 'A to B' or 'A and B'. An own term stays as the user typed it."""
    form, _, variable = factor.basis.partition(":")
    titles = {tag.name: tag.title for tag in typesetter.tags.values()}
    names = "|".join(map(re.escape, sorted(titles, key=len, reverse=True)))
    titled = re.sub(f"(^| to | and )({names})(?=$| to | and )", lambda at: at[1] + titles[at[2]], variable)
    return label_of(f"{form}:{variable if form == 'own' else titled}")


def size_text(equation: Equation) -> str:
    """'5 terms and 1 lag'. Both count towards an equation's size."""
    terms, lags = counted(len(equation.terms), "term"), len(equation.time_constants)
    return f"{terms} and {counted(lags, 'lag')}" if lags else terms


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
