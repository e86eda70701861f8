"""An exceedance on its limit's terms, which may be another unit, and make no allowance for the load."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.core.errors import InputError
from engine.explain.comparison import Comparison
from engine.explain.explanation import Cause, Reason, Stage
from engine.explain.reactor import Parts
from engine.plant.tag import Tag
from engine.plant.wording import amount

_NEAR = 0.95  # Of a limit. The permit's rules of averaging move a mean by less.


@dataclass(frozen=True, eq=False)
class Limited:
    """The `tag` in a limit's unit, which is its readings times a `factor` that rests on the `sources`."""

    tag: Tag
    factor: FloatArray | float
    sources: tuple[Tag, ...]

    def converted(self, own: Comparison, inside: BoolArray, parts: Parts) -> tuple[Comparison, Parts]:
        """The parts in this unit, and one more for what the factor itself did."""
        rows, (causes, stages, notes) = own.rows, parts
        whole = Comparison(rows, own.values * self.factor, inside, own.like.reference)
        scale = whole.mean(own.like.usual(own.values * 0 + self.factor))
        causes = [replace(cause, effect=scale * cause.effect) for cause in causes]
        stages = {stage: scale * size for stage, size in stages.items()}
        effect = whole.total.size - scale * whole.mean(own.like.excess(own.values))
        shifts = {tag: whole.shift(rows.values(tag.name)) for tag in self.sources if tag != rows.load_tag}
        if shifts:
            tag = max(shifts, key=lambda tag: np.nan_to_num(shifts[tag].score))
            title = f"{tag.title} {'high' if shifts[tag].size > 0 else 'low'}"
            detail = f"{shifts[tag].text(tag)}, in the conversion to {self.tag.unit}"
            if whole.matters(effect, shifts[tag]):
                causes.append(Cause(Stage.STACK, Reason.CONVERSION, title, (tag,), effect, detail))
                stages |= {Stage.STACK: effect} if stages else {}
        return whole, (causes, stages, notes)


def limit_reached(comparison: Comparison, tag: Tag) -> Limited | None:
    """Of the tag's limits that the period's mean reaches, the one that it lies furthest over."""
    stack, shares = comparison.rows.stack, dict[Limited, float]()
    for limit in (each for each in stack.permit.limits if each.tag == tag.name and each.value):
        with suppress(InputError):
            gas = stack.readings(tag.name).gas
            factor = gas.factor(basis := gas.wanted(limit.unit)) / stack.rate(
                tag.name, np.ones(len(stack.clock))
            )
            shown = tag if np.all(factor == 1) else replace(tag, unit=limit.unit)
            if (share := comparison.mean(comparison.values * factor) / (limit.value or np.nan)) > _NEAR:
                shares[Limited(shown, factor, tuple(gas.sources(basis).values()))] = share
    return max(shares, key=shares.__getitem__, default=None)


def load_cause(comparison: Comparison, tag: Tag) -> Cause | None:
    """How far ordinary at this load lies above ordinary over all loads, if that is most of the excess."""
    rows, total, reference = comparison.rows, comparison.total, comparison.like.reference
    overall, usual_load = (float(np.nanmean(each[reference])) for each in (comparison.values, rows.load))
    if not (rows.load_tag and total.ordinary - overall > max(total.margin, abs(total.size))):
        return None
    load = comparison.mean(rows.load)
    detail = f"At {amount(load, rows.load_tag)}, {tag.title} is ordinarily {amount(total.ordinary, tag)}"
    detail += f", against {amount(overall, tag)} over all loads"
    title = "High load" if load > usual_load else "Low load"
    return Cause(Stage.LOAD, Reason.LOAD, title, (rows.load_tag,), total.ordinary - overall, detail)
