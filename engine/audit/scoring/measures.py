"""Where a plant has most to gain, and what improvement measures would do for its score and level."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from math import inf, isfinite

import numpy as np
from numpy.polynomial import Polynomial

from engine.audit.audit import Audit, Measure, Status
from engine.audit.index import Indicator
from engine.audit.scoring.grading import GRADES, Grade, grade
from engine.audit.scoring.scores import TIE, Scores, full_mark_value, ranks_among, weighted_sums
from engine.core.errors import InputError
from engine.core.series import significant

MAX_LIFE_YEARS = 100
# Steps of the search for the cheapest set: enough for any eleven measures, and about a second of work.
_MOST_TRIALS = 4096


@dataclass(frozen=True)
class Effect:
    """One row before and after some measures. The scale and the other rows stay.

    Where values are missing, scores and ranks are the worst that those leave possible.
    """

    score_before: float
    score_after: float
    rank_before: int
    rank_after: int
    level_after: str = ""

    @property
    def gain(self) -> float:
        return self.score_after - self.score_before


@dataclass(frozen=True)
class Shortfall:
    """An indicator at which a row falls short of its next level, or else of the full mark."""

    indicator: Indicator
    value: float
    best: float
    effect: Effect
    for_level: str = ""


def row_of(audit: Audit, measure: Measure) -> int | None:
    """The row that the measure improves, or None once that row or all of its indicators are gone."""
    if not measure.changes.keys() & {item.key for item in audit.index.indicators}:
        return None
    return audit.position(measure.plant, measure.year)


def _joint_values(
    scores: Scores, row: int, measures: Sequence[Measure], side_effects: bool = True
) -> dict[int, float]:
    """By indicator position. The best improvement counts, less every side effect."""
    values, changes = {}, [measure.changes for measure in measures]
    for column, item in enumerate(scores.indicators):
        if reached := [item.kind.sign * own[item.key] for own in changes if item.key in own]:
            now = item.kind.sign * scores.audit.values[row, column]
            losses = sum(now - value for value in reached if value < now and side_effects)
            best = max(reached) if np.isnan(now) else max(now, *reached)
            values[column] = max(item.kind.sign * (best - losses), 0.0)
    return values


def effect_of(scores: Scores, measures: Sequence[Measure]) -> Effect:
    """The joint effect of measures for one row."""
    row = row_of(scores.audit, measures[0])
    if row is None:
        raise InputError(f"The row or indicator of '{measures[0].title}' is no longer in the audit.")
    return _effect(scores, row, _joint_values(scores, row, measures))


def _effect(scores: Scores, row: int, changes: dict[int, float]) -> Effect:
    values, graded = scores.audit.values[[row]], grade(scores, row)
    values[0, list(changes)] = list(changes.values())
    sums = weighted_sums(scores.scale(values), scores.audit.applicable[[row]], scores.weights, scores.parents)
    rivals = (scores.years == scores.years[row]) & scores.reported
    rivals[row] = False
    before, after = float(scores.sums.low[row]), float(sums.low[0])
    ranks = ranks_among(np.array([before, after]), scores.sums.high[rivals]).tolist()
    return Effect(before, after, ranks[0], ranks[1], graded.with_values(changes).text if graded else "")


def shortfalls(scores: Scores, row: int) -> list[Shortfall]:
    """What the next level needs, then what the best value on the scale would give, largest gain first."""

    def shortfall(column: int, value: float, level: str = "") -> Shortfall:
        effect = _effect(scores, row, {column: value})
        return Shortfall(
            scores.indicators[column], float(scores.audit.values[row, column]), value, effect, level
        )

    graded, needed, others = grade(scores, row), {}, []
    if graded and graded.next_steps:
        level, steps = graded.next_steps
        needed = {step.column: shortfall(step.column, step.value, GRADES[level]) for step in steps}
    for column in np.flatnonzero(scores.sums.weights[row] * (1 - scores.scaled[row]) > TIE).tolist():
        indicator = scores.indicators[column]
        best = full_mark_value(indicator, scores.spans.get(indicator.key))
        if best is not None and column not in needed:
            others.append(shortfall(column, best))
    return [*needed.values(), *sorted(others, key=lambda own: -own.effect.gain)]


@dataclass(frozen=True)
class Returns:
    """What a measure earns. Each figure is NaN where its inputs are missing, or it does not exist."""

    payback_years: float
    npv: float
    irr: float


def returns(measure: Measure, discount_percent: float) -> Returns:
    """With the investment made now, and the saving at the end of each year of the measure's life."""
    cost, saving = measure.investment, measure.yearly_saving
    if cost is None or saving is None:
        return Returns(np.nan, np.nan, np.nan)
    payback = cost / saving if saving > 0 else np.nan
    if measure.life_years is None:
        return Returns(payback, np.nan, np.nan)
    # The present value is a polynomial in 1 / (1 + rate). Its signs change once, so one root is positive.
    present_value, irr = Polynomial([-cost, *[saving] * measure.life_years]), np.nan
    if cost > 0 and saving > 0:
        roots = np.asarray(present_value.roots(), dtype=complex)
        irr = 1 / roots[np.abs(np.angle(roots)).argmin()].real - 1
    return Returns(payback, float(present_value(1 / (1 + discount_percent / 100))), float(irr))


@dataclass(frozen=True)
class Package:
    """Measures that together raise the level."""

    measures: tuple[Measure, ...]
    investment: float
    level: str
    cheapest: bool
    """False where there were too many sets to rule out a cheaper one."""


@lru_cache(maxsize=8)
def cheapest_package(scores: Scores, row: int) -> Package | None:
    """The least investment that reaches a better level, among measures that are costed and not rejected."""
    now = grade(scores, row)
    if now is None:
        return None
    own = measures_by_row(scores.audit).get(row, [])
    pool = [m for m in own if m.investment is not None and m.status is not Status.REJECTED]
    pool.sort(key=lambda measure: -(measure.investment or 0))

    @cache
    def after(chosen: tuple[int, ...], side_effects: bool = True) -> Grade:
        return now.with_values(_joint_values(scores, row, [pool[at] for at in chosen], side_effects))

    # Branch and bound. The dearest measure is decided first, and doing without it is tried first.
    branches: list[tuple[tuple[int, ...], int]] = [((), 0)]
    best: tuple[int, ...] = ()
    least, trials = (inf, 0), 0
    while branches and trials < _MOST_TRIALS:
        chosen, decided = branches.pop()
        cost = sum(pool[at].investment or 0 for at in chosen), len(chosen)
        if cost >= least:
            continue
        trials += 1
        if after(chosen).worst < now.worst:
            best, least = chosen, cost
        elif decided < len(pool) and after((*chosen, *range(decided, len(pool))), False).worst < now.worst:
            branches += [((*chosen, decided), decided + 1), (chosen, decided + 1)]
    return Package(tuple(pool[at] for at in best), least[0], after(best).text, not branches) if best else None


def cut_measure(audit: Audit, plant: str, year: int, indicator: str, share: float, title: str) -> Measure:
    """The measure that lowers the row's present value of the indicator with this key by `share` of it."""
    measure = Measure(title, plant, year, indicator, 0.0)
    row = row_of(audit, measure)
    if row is None:
        raise InputError(f"The audit has no such indicator for {plant} {year}. Choose another.")
    value = audit.rows[row].entry(indicator).number
    if np.isnan(value):
        name = audit.index.indicator(indicator).name
        raise InputError(f"{plant} {year} has no value of '{name}' to cut. Enter it in the Indicators tab.")
    return replace(measure, value=significant(value * (1 - share), 6))


def with_measure(audit: Audit, measure: Measure, replacing: Measure | None = None) -> Audit:
    """With the measure added to the list, or put in the place of another."""
    for item in audit.index.indicators:
        value = measure.changes.get(item.key, 0.0)
        if not isfinite(value) or value < 0:
            raise InputError(f"A measure cannot bring '{item.name}' to {value:g}. Give zero or more.")
        if not item.kind.is_measured and value > 1:
            raise InputError(f"'{item.name}' is marked from 0 to 1, so it cannot reach {value:g}.")
    if (measure.investment or 0) < 0:
        raise InputError(f"The investment in '{measure.title}' is negative. Give zero or more.")
    if measure.life_years is not None and not 1 <= measure.life_years <= MAX_LIFE_YEARS:
        raise InputError(
            f"Give '{measure.title}' a life of 1 to {MAX_LIFE_YEARS} years, not {measure.life_years}."
        )
    measures = [measure if old == replacing else old for old in audit.measures]
    return replace(audit, measures=tuple(dict.fromkeys([*measures, measure])))


def measures_by_row(audit: Audit) -> dict[int, list[Measure]]:
    found: dict[int, list[Measure]] = {}
    for measure in audit.measures:
        if (row := row_of(audit, measure)) is not None:
            found.setdefault(row, []).append(measure)
    return found
