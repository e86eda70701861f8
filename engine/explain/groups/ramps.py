"""What ramps and mill changes cost, in minutes over the permit's limit."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import BoolArray
from engine.core.constants import HOUR_S
from engine.core.errors import InputError
from engine.core.series import BLOCK_S, filtered
from engine.core.table import Column, Kind, ResultTable
from engine.core.text import figure
from engine.explain.like_load import LikeLoad
from engine.explain.rows import UnitRows
from engine.plant.tag import Tag
from engine.scr.set_point import nox_limits

_COLUMNS = (
    Column("name", "While, and for ten minutes after"),
    Column("hours", "Hours", Kind.HOURS),
    Column("minutes_over", "Minutes over", Kind.COUNT),
    Column("per_hour", "Minutes an hour", Kind.HOURS),
    Column("extra_minutes", "More than in steady running", Kind.COUNT),
)


@dataclass(frozen=True)
class RampCost:
    """`extra_minutes` are those over the limit, less those of as long in steady running at like load."""

    name: str
    hours: float
    minutes_over: float
    extra_minutes: float


@dataclass(frozen=True)
class RampCosts:
    """The readings above a `limit`, whatever its averaging. An `obstacle` keeps them from being counted."""

    limit: float = np.nan
    unit: str = ""
    costs: tuple[RampCost, ...] = ()
    obstacle: str = ""

    @property
    def sentence(self) -> str:
        limit, total = f"{figure(self.limit)} {self.unit}".strip(), sum(c.minutes_over for c in self.costs)
        if not total:
            return self.obstacle or f"No reading of NOx was over {limit}."
        extra = sum(each.extra_minutes for each in self.costs)
        over = f"{total:,.0f} minutes in which NOx read over {limit}"
        if np.isnan(extra):
            return f"There were {over}, and no steady running to compare with."
        return f"Ramps and mill changes cost {f'{extra:,.0f}' if extra >= 1 else 'none'} of the {over}."

    @property
    def table(self) -> ResultTable:
        return ResultTable(_COLUMNS, [vars(c) | {"per_hour": c.minutes_over / c.hours} for c in self.costs])


def ramp_costs(rows: UnitRows, tag: Tag, inside: BoolArray) -> RampCosts:
    """Against the limit on NOx with the shortest averaging, which is the one that a ramp can breach."""
    stack, clock = rows.stack, rows.clock
    limits = [each for each in nox_limits(stack.recipe, stack.permit) if stack.holds(each.tag)]
    if not limits:
        return RampCosts(obstacle="The minutes over the limit need a permit with a limit on NOx.")
    limit = min(limits, key=lambda each: (each.tag != tag.name, each.averaging.longest_s, each.value))
    assert limit.value is not None
    try:
        values = stack.readings(limit.tag).on_basis(limit.unit)[0]
    except InputError as error:
        return RampCosts(obstacle=str(error))
    # The stack's analyser shows a disturbance some minutes after it has ended.
    after = np.ones(1 + int(BLOCK_S // clock.step_s))
    states = {"mill change": rows.mill_change, "ramp up": rows.ramp >= 1, "ramp down": rows.ramp <= -1}
    steady = inside & np.isfinite(values) & np.isfinite(rows.load)
    if not steady.any():
        title = stack.recipe.title(limit.tag)
        return RampCosts(
            obstacle=f"'{title}' has no valid reading, so the minutes over the limit are not known."
        )
    for name, slots in states.items():
        states[name] = steady & (filtered(slots.astype(float), after) > 0)
        steady = steady & ~states[name]
    over = (values > limit.value).astype(float)
    usual = LikeLoad(rows, steady).usual(over).clip(0, 1)
    usual = np.where(steady, over, np.nan_to_num(usual, nan=over[steady].mean() if steady.any() else np.nan))
    costs = (
        RampCost(name, seconds.sum() / HOUR_S, seconds @ over / 60, seconds @ (over - usual) / 60)
        for name, slots in (states | {"steady": steady}).items()
        if (seconds := clock.seconds * slots).any()
    )
    return RampCosts(limit.value, limit.unit or stack.recipe.tag(limit.tag).unit, tuple(costs))
