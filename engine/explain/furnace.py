"""The furnace's part of a period: its actuators, its mills and its ramps, by their known effects."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.text import listed
from engine.effects.effect import Effect, is_tested
from engine.explain.comparison import Comparison
from engine.explain.explanation import Cause, Reason, Stage
from engine.explain.slopes import CLEAR_ERRORS, Known, conditions, slopes_of
from engine.plant.tag import Tag

_MORE_COAL = 0.02  # Of all coal. A mill whose share moved less is not named.


def furnace_causes(
    comparison: Comparison, tags: Sequence[Tag], values: FloatArray, known: Known, reach: float = 1.0
) -> Iterator[Cause]:
    """`values` are those of the `tags` together. One unit of them adds `reach` to the explained tag."""
    rows, like = comparison.rows, comparison.like
    slopes = slopes_of(rows, tags, values, known)
    gain = reach * slopes.gain(like.usual(values), values)
    pairs = list(zip(rows.controls, slopes.controls, strict=True))
    parts = {c: found.per_unit * like.excess(c.values) for c, found in pairs if isinstance(found, Effect)}
    for control, found in (pair for pair in pairs if pair[0] in parts):
        shift, effect = comparison.shift(control.values), comparison.mean(gain * parts[control])
        if comparison.matters(effect, shift):
            moved = [c for c, e in pairs if c is control or getattr(e, "leader", "") == control.tag.title]
            title = f"{listed((c.title for c in moved), 2)} {'high' if shift.size > 0 else 'low'}"
            named = sorted((t for c in moved for t in c.tags), key=lambda tag: tag not in control.read)
            detail = shift.text(control.tag) + "; its effect is known from a test" * is_tested(found)
            yield Cause(Stage.FURNACE, Reason.ACTUATOR, title, tuple(named), effect, detail)
    terms = conditions(rows)
    shifts = np.nan_to_num([comparison.mean(gain * like.excess(term)) for term in terms.T])
    reasons = np.array([Reason.MILLS] * len(rows.mills) + [Reason.MILL_CHANGE, Reason.RAMP, Reason.RAMP])
    for reason in (Reason.MILLS, Reason.MILL_CHANGE, Reason.RAMP):
        own = shifts * (reasons == reason)
        effect, variance = float(own @ slopes.coefficients), own @ slopes.covariance @ own
        shift = comparison.shift(terms[:, reasons == reason] @ slopes.coefficients[reasons == reason])
        if effect**2 > CLEAR_ERRORS**2 * variance and comparison.matters(effect, shift):
            title, shown, detail = described(comparison, reason)
            yield Cause(Stage.FURNACE, reason, title, shown, effect, detail)


def described(comparison: Comparison, reason: Reason) -> tuple[str, tuple[Tag, ...], str]:
    """The title, the tags and the detail of the mills, their changes, or the ramps."""
    rows = comparison.rows
    if reason is Reason.MILLS:
        shifts = {tag: comparison.shift(share) for tag, share in zip(rows.mills, rows.shares.T, strict=True)}
        ranked = sorted(shifts, key=lambda tag: -abs(shifts[tag].size))
        mills = [tag for tag in ranked if abs(shifts[tag].size) > _MORE_COAL] or ranked[:1]
        told = (
            f"{t.title} {shifts[t].mean:.0%} of the coal against {shifts[t].ordinary:.0%}" for t in mills[:2]
        )
        return "Mill pattern", tuple(mills), "; ".join(told)
    is_ramp = reason is Reason.RAMP
    during = comparison.shift((np.abs(rows.ramp) >= 1 if is_ramp else rows.mill_change).astype(float))
    what = "The load ramped" if is_ramp else "Mills were changing"
    detail = f"{what} for {during.mean:.0%} of the time, against {during.ordinary:.0%}"
    way = "" if during.size > 0 else "Fewer "
    if is_ramp:
        return f"{way}load ramps".capitalize(), tuple(filter(None, [rows.load_tag])), detail
    changes = np.cumsum(~rows.mill_change)  # Each change's slots share a number.
    near = rows.mill_change & np.isin(changes, changes[comparison.period]) & (rows.pattern > 0)
    states = rows.shares[near] > 0
    mills = [tag for tag, on in zip(rows.mills, states.T, strict=True) if on.any() and not on.all()]
    return f"{way}mill changes".capitalize(), tuple(mills or rows.mills), detail
