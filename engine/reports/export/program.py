"""A model as inputs and a list of formulas, which both exports write in their own language."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.models.expression import Expression, Operation, Operator, Past
from engine.models.lags import Lag
from engine.models.model import AnyModel
from engine.plant.tag import Tag
from engine.study.trained import TrainedModel

HALVINGS = 52
"""Bisections that find a steady state. They shrink `steady_bracket` to 3e-14 of the target's range."""

_BRACKET_RANGES = 64  # Of the target: far outside the bounds in which every member holds its output.
_SIGNS: dict[Operator, str] = {"add": " + ", "multiply": " * ", "divide": " / "}
# Well within Excel's 8,192 characters and 64 nested levels, whatever the placeholders become.
_LONGEST = 600


@dataclass(frozen=True)
class Input:
    """An input that the model reads: its column, the range it was trained on, and its formula if derived."""

    column: int
    tag: Tag
    low: float
    high: float
    formula: str | None


def inputs_of(model: TrainedModel) -> list[Input]:
    found = []
    for column in model.delivered.inputs:
        tag, values = model.input_tags[column], model.signals.inputs[:, column]
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        found.append(Input(column, tag, low, high, model.recipe.recipe.formula(tag.name)))
    return found


def steady_bracket(model: TrainedModel) -> tuple[float, float]:
    """Two levels between which every steady state lies, centred on the target's mean."""
    target = model.signals.target
    middle, reach = float(np.nanmean(target)), _BRACKET_RANGES * float(np.nanmax(target) - np.nanmin(target))
    return middle - reach, middle + reach


@dataclass(frozen=True)
class Dot:
    """The sum of consecutive steps, from `first` on, each times its weight."""

    first: int
    weights: tuple[float, ...]

    @property
    def last(self) -> int:
        return self.first + len(self.weights) - 1


@dataclass(frozen=True)
class Program:
    """Each step is a formula over the delayed inputs, the members' past outputs, earlier steps and `dots`.

    `outputs` are the steps that give the members' outputs.
    """

    lags: tuple[Lag, ...]
    steps: tuple[str, ...]
    dots: tuple[Dot, ...]
    outputs: tuple[int, ...]
    order: int

    def formulas(
        self,
        lag: Callable[[int], str],
        past: Callable[[int, int], str],
        step: Callable[[int], str],
        dot: Callable[[int, Dot], str],
    ) -> list[str]:
        """The steps, given how to refer to a lag, a step or a dot, and to a member's output rows ago."""
        names = {
            "lag": [lag(number) for number in range(len(self.lags))],
            "step": [step(number) for number in range(len(self.steps))],
            "dot": [dot(number, one) for number, one in enumerate(self.dots)],
            "past": [
                {delay: past(member, delay) for delay in range(1, self.order + 1)}
                for member in range(len(self.outputs))
            ],
        }
        return [text.format_map(names) for text in self.steps]


def program_of(model: AnyModel, function_name: Callable[[Operator], str]) -> Program:
    """`function_name` spells an operator that has no sign. What members share is worked out once."""
    lags, listing = tuple(sorted({lag for member in model.members for lag in member.lags})), _Listing()
    outputs = tuple(
        _Writer(number, lags, listing, function_name).write(member.expression())
        for number, member in enumerate(model.members)
    )
    return Program(lags, tuple(listing.steps), tuple(listing.dots), outputs, model.order)


class _Listing:
    def __init__(self) -> None:
        self.steps: list[str] = []
        self.dots: list[Dot] = []
        self._places: dict[tuple[str, ...], int] = {}

    def place(self, *texts: str) -> int:
        """The first of the consecutive steps that have these formulas, which are added if they are new."""
        if texts not in self._places:
            self._places[texts] = len(self.steps)
            self.steps += texts
        return self._places[texts]


class _Writer:
    def __init__(
        self, member: int, lags: tuple[Lag, ...], listing: _Listing, function_name: Callable[[Operator], str]
    ) -> None:
        self._member, self._lags, self._listing, self._name = member, lags, listing, function_name
        self._uses: Counter[Operation] = Counter()
        self._texts: dict[Operation, str] = {}
        self._layers: set[tuple[Expression, ...]] = set()

    def write(self, output: Expression) -> int:
        self._count(output)
        return self._listing.place(self._text(output))

    def _count(self, node: Expression) -> None:
        if isinstance(node, Operation):
            self._uses[node] += 1
            # The dots of a layer read their operands from one row of steps, and so count as one use.
            counted = self._uses[node] > 1 or node.operands in self._layers
            if node.weights:
                self._layers.add(node.operands)
            for operand in () if counted else node.operands:
                self._count(operand)

    def _text(self, node: Expression) -> str:
        match node:
            case Lag():
                return f"{{lag[{self._lags.index(node)}]}}"
            case Past():
                return f"{{past[{self._member}][{node.delay}]}}"
            case Operation():
                if node not in self._texts:
                    text = self._operation(node)
                    own_step = self._uses[node] > 1 or len(text) > _LONGEST
                    self._texts[node] = self._step(text) if own_step else text
                return self._texts[node]
            case _:
                return f"({float(node)!r})" if node < 0 else repr(float(node))

    def _operation(self, node: Operation) -> str:
        text, *others = map(self._text, node.operands)
        if node.weights:
            self._listing.dots.append(Dot(self._listing.place(text, *others), node.weights))
            return f"{{dot[{len(self._listing.dots) - 1}]}}"
        if node.operator not in _SIGNS:
            return f"{self._name(node.operator)}({', '.join([text, *others])})"
        for other in others:
            text = (self._step(text) if len(text) > _LONGEST else text) + _SIGNS[node.operator] + other
        return f"({text})" if others else text

    def _step(self, text: str) -> str:
        return f"{{step[{self._listing.place(text)}]}}"
