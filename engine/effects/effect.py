"""A control's effect on an output, or the reason why it is not known."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from engine.core.table import Column, Kind, Marked, ResultTable, Row
from engine.core.text import counted, figure
from engine.plant.tag import Quantity, Tag
from engine.plant.wording import amount

EFFECT_COLUMNS = (
    Column("control", "Control"),
    Column("per_unit", "Effect of one unit", Kind.NUMBER),
    Column("low", "90% interval from", Kind.NUMBER),
    Column("high", "to", Kind.NUMBER),
    Column("shown_by", "Shown by"),
)


class Basis(StrEnum):
    """What shows an effect."""

    TEST = "test"
    MOVES = "moves"
    BALANCE = "balance"


@dataclass(frozen=True)
class Effect:
    """The steady change of an output for one unit of a control, and its 90% interval.

    `moves` counts its distinct moves, or the runs of its test. `doubt` says why it cannot carry advice.
    """

    tag: Tag
    basis: Basis
    per_unit: float
    low: float
    high: float
    moves: int
    doubt: str = ""

    def size(self, output: Tag) -> str:
        return amount(self.per_unit, output, signed=True) + (f" per {self.tag.unit}" if self.tag.unit else "")

    @property
    def interval(self) -> str:
        digits = 3 if self.basis is Basis.TEST else 2
        return f"{figure(self.low, digits)} to {figure(self.high, digits)}"

    @property
    def shown_by(self) -> str:
        if self.basis is Basis.TEST:
            return f"A test of {self.moves} runs"
        if self.basis is Basis.BALANCE:
            return "The balance of ammonia"
        dosed = self.tag.quantity is Quantity.REAGENT_FLOW
        return "Its changes of dose" if dosed else counted(self.moves, "distinct move")


@dataclass(frozen=True)
class Unknown:
    """It has no size, so that no caller can take it for zero.

    `leader` is the title of a control with which this one always moves, and whose effect is that of both.
    """

    tag: Tag
    reason: str
    leader: str = ""


def is_tested(effect: Effect | Unknown) -> bool:
    return isinstance(effect, Effect) and effect.basis is Basis.TEST


def effects_table(output: Tag, effects: Sequence[Effect | Unknown]) -> ResultTable:
    return ResultTable(EFFECT_COLUMNS, [_row(output, effect) for effect in effects])


def _row(output: Tag, effect: Effect | Unknown) -> Row:
    control = Marked(effect.tag.heading, note=effect.tag.label)
    if isinstance(effect, Unknown):
        return {
            "control": control,
            "per_unit": Marked(None, "Not known", "muted", effect.reason),
            "shown_by": f"Counted in '{effect.leader}'" if effect.leader else "Nothing yet",
        }
    size = Marked(effect.per_unit, amount(effect.per_unit, output, signed=True))
    ends = {"low": effect.low, "high": effect.high}
    return {"control": control, "per_unit": size, **ends, "shown_by": effect.shown_by}
