"""Telling from a tag's readings that it is a result of the target and not a cause.

Timing alone cannot tell: a second analyser moves in the same row, and a cause with a slow sensor trails. What
marks a leak is that it *restates* the target. It tracks it closely, shares the part of it that the other
tags cannot explain, and leaves them little to add. A cause, however strong, leaves the others their part.
A control that a loop moves on the target can pass all three tests, and is known by its sluggishness.

A tag is *coded* if its words do not say what it measures.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.filters import first_order, pole_of
from engine.core.series import interpolated
from engine.core.text import quoted
from engine.data.analysis.correlation import LARGEST, correlation, standardised, trailing_rows
from engine.data.analysis.delays import MOST_ROWS
from engine.plant.measures import AIR_OXYGEN, NEAR_AIR
from engine.plant.tag import Aspect, Quantity, Tag
from engine.plant.timeline import Timeline, rows_text

_COPY_CORRELATION = 0.99999  # Only arithmetic gives this, whatever the tag is called.
_NEAR_COPY_CORRELATION = 0.999  # A copy that was rounded or stored with a dead band.
# Means of a few rows quieten an analyser's own noise, and forgive a row's difference in its timing.
_BLOCK_ROWS = 5
_FEWEST_BLOCKS = 100  # Among fewer, the other tags would explain the target by chance.
# A coded analyser's purges are not cleaned, so this share of the blocks, the worst fitting, is passed over.
_STRAY = 0.03
# The share of the target's variance that a restatement explains on its own, even with noise and drift.
_TRACKS = 0.85
# Two analysers drift apart by less than this share of it. A strong cause leaves more to unmeasured ones.
_DRIFTS_APART = 0.03
# Where the other tags explain less than this, a leak cannot be told from the target's one strong cause.
_OTHERS_EXPLAIN = 0.2
# A leak explains more than this of what the others leave, and they explain less of what it leaves.
_MOST = 0.5
# Time constants in rows. An analyser answers in a row or two, and a loop that trims a control far later.
_ANALYSER_ROWS = (1, 2)
_LOOP_ROWS = (5, 10, 20, 40)
# A time constant of about ten blocks.
_SLOW_POLE = 0.9
# A set-point rests on nearly every row.
_RESTING = 0.95


@dataclass(frozen=True, eq=False)
class _Restatement:
    """A tag's block means in the form in which they are most like the target's, and what that form is."""

    values: FloatArray
    reason: str


class _Factors:
    """Named series to multiply a tag by, kept as matrices since every tag is tried with every one."""

    def __init__(self, factors: list[tuple[str, FloatArray]]) -> None:
        self._factors = [pair for pair in factors if np.isfinite(pair[1]).mean() > _MOST]
        values = np.array([factor for _, factor in self._factors])
        self._known = np.isfinite(values).astype(float)
        self._values = np.where(self._known, values, 0)
        self._squares = self._values**2

    def best_for(
        self, values: FloatArray, goal: FloatArray, without: list[str]
    ) -> tuple[str, FloatArray] | None:
        """The factor whose product with the values correlates best with the goal."""
        if not self._factors:
            return None
        known = np.isfinite(values)
        own, wanted = np.where(known, values, 0), known * (goal - goal.mean())
        count, wanted_sum, wanted_squares = (self._known @ each for each in (known, wanted, wanted**2))
        with np.errstate(all="ignore"):
            mean = self._values @ own / count
            spreads = (self._squares @ own**2 - count * mean**2) * (wanted_squares - wanted_sum**2 / count)
            likeness = (self._values @ (own * wanted) - mean * wanted_sum) / np.sqrt(spreads)
        ranked = (self._factors[place] for place in np.argsort(-likeness))
        return next((pair for pair in ranked if pair[0] not in without), None)


def find_leaks(tags: Mapping[Tag, FloatArray], target: FloatArray, timeline: Timeline) -> dict[str, str]:
    """Those of the tags that give the target away on these first rows, each with the reason.

    A tag whose words say what it measures is a leak only as an exact copy.
    """
    leaks, coded = {}, []
    for tag, values in tags.items():
        likeness = abs(correlation(values, target))
        if likeness > _COPY_CORRELATION:
            leaks[tag.name] = "it is a copy of the target"
        elif _is_coded(tag) and likeness > _NEAR_COPY_CORRELATION:
            leaks[tag.name] = "it is all but a copy of the target"
        elif _is_coded(tag) and _is_set_point_of(values, target):
            leaks[tag.name] = "it looks like the target's set-point, which acts only through a control"
        elif _is_coded(tag):
            coded.append(tag.name)
    recent = slice(max(len(target) - MOST_ROWS, 0), len(target))
    rest = {tag.name: values[recent] for tag, values in tags.items() if tag.name not in leaks}
    return leaks | _restating(coded, rest, target[recent], timeline.restarts[recent], timeline.step_s)


def sign_of_leak(values: FloatArray, target: FloatArray, timeline: Timeline) -> str | None:
    """What is suspicious about a tag on its own. It is worth a warning, and may still be a cause."""
    if abs(correlation(values, target)) > _NEAR_COPY_CORRELATION:
        return "it is all but a copy of the target"
    recent = slice(max(len(target) - MOST_ROWS, 0), len(target))
    if rows := trailing_rows(values[recent], target[recent], timeline.restarts[recent]):
        return _follows(rows, timeline.step_s)
    return None


def _follows(rows: int, step_s: float | None) -> str:
    return f"it follows the target by about {rows_text(rows, step_s)} instead of causing it"


def _is_coded(tag: Tag) -> bool:
    """A coded emission rate in kg/h is taken for a flow by its unit alone."""
    by_unit = tag.quantity is Quantity.FLOW and Aspect.QUANTITY in tag.guessed
    return by_unit or tag.quantity is Quantity.UNKNOWN


def _is_set_point_of(values: FloatArray, target: FloatArray) -> bool:
    """Whether the tag rests at one value after another, and the target stays about that very value."""
    known = np.isfinite(values + target)
    values, target = values[known], target[known]
    if len(values) < _FEWEST_BLOCKS or np.mean(np.diff(values) == 0) < _RESTING:
        return False
    return bool(np.median(np.abs(target - values)) < np.median(np.abs(target - np.median(target))))


def _restating(
    coded: list[str],
    tags: dict[str, FloatArray],
    target: FloatArray,
    restarts: BoolArray,
    step_s: float | None,
) -> dict[str, str]:
    size = min(_BLOCK_ROWS, len(target) // _FEWEST_BLOCKS)
    if not coded or size == 0:
        return {}
    goal = _means(target, size)
    measured = np.isfinite(goal)
    if measured.sum() < _FEWEST_BLOCKS or np.ptp(goal[measured]) == 0:
        return {}
    means, goal = {name: _means(values, size)[measured] for name, values in tags.items()}, goal[measured]
    factors, suspects = _factors(means), {}
    for name in coded:
        forms = list(_forms(name, means, factors, goal))
        if rows := trailing_rows(tags[name], target, restarts):
            earlier = _means(np.append(tags[name][rows:], np.full(rows, np.nan)), size)[measured]
            forms.append(_Restatement(earlier, _follows(rows, step_s)))
        best = min(forms, key=lambda form: _unexplained(form.values, goal))
        miss = _unexplained(best.values, goal)
        if miss > 1 - _TRACKS or _is_sluggish(tags[name], target, size, miss):
            continue
        # What the target trails is a cause, whatever else is true of it.
        if not trailing_rows(target, tags[name], restarts):
            suspects[name] = best
    # Two leaks would each explain what the other shares with the target, so no suspect is a witness.
    witnesses = [interpolated(values) for name, values in means.items() if name not in suspects]
    return {name: form.reason for name, form in suspects.items() if _stands_in(form.values, witnesses, goal)}


def _factors(means: dict[str, FloatArray]) -> tuple[_Factors, _Factors]:
    """What would undo a rate, with each tag as the load, and a correction, with each tag as the O2."""
    positive = [(name, np.where(values > 0, values, np.nan)) for name, values in means.items()]
    highest = AIR_OXYGEN - NEAR_AIR
    burnt = [(name, np.where(values < highest, AIR_OXYGEN - values, np.nan)) for name, values in positive]
    rates = [(name, 1 / values) for name, values in positive]
    return _Factors(rates), _Factors([(name, values**power) for name, values in burnt for power in (1, -1)])


def _forms(
    name: str, means: dict[str, FloatArray], factors: tuple[_Factors, _Factors], goal: FloatArray
) -> Iterator[_Restatement]:
    """The tag as it is, and with the arithmetic of an emission rate, an O2 correction or both undone."""
    yield _Restatement(means[name], "it restates the target, as a second analyser would")
    for steps in (factors[:1], factors[1:], factors):
        form, names = means[name], [name]
        for step in steps:
            if found := step.best_for(form, goal, without=names):
                form, names = form * found[1], [*names, found[0]]
        miss = _unexplained(form, goal)
        # The arithmetic must be what makes the likeness: none of the tags has it on its own.
        if correlation(form, goal) > 0 and all(miss < _MOST * _unexplained(means[n], goal) for n in names):
            yield _Restatement(form, f"it moves as if worked out from the target and {quoted(names[1:])}")


def _stands_in(values: FloatArray, witnesses: list[FloatArray], goal: FloatArray) -> bool:
    """Whether a tag shares what the witnesses cannot explain, and makes them needless."""
    rows = _fitting_rows(values, goal)
    terms = [term[rows] for each in witnesses for term in _terms(each)]
    if 2 * len(terms) > len(rows):
        return False
    own, goal = values[rows], goal[rows]
    apart = goal - np.polyval(np.polyfit(own, goal, 1), own)
    # Noise is gone by the next block, so what two neighbours share is the slow part.
    if np.mean(apart[1:] * apart[:-1]) > _DRIFTS_APART * goal.var():
        return False
    by_others, by_itself, by_both = (_miss(some, goal) for some in (terms, [own], [own, *terms]))
    explained = by_others < (1 - _OTHERS_EXPLAIN) * goal.var()
    return bool(explained and _MOST * by_itself < by_both < _MOST * by_others)


def _is_sluggish(values: FloatArray, target: FloatArray, size: int, miss: float) -> bool:
    """Whether the tag is more like the target filtered slowly than quickly, or than its best `miss` says."""
    centred, own = interpolated(target) - np.nanmean(target), _means(values, size)

    def best(time_constants: tuple[int, ...]) -> float:
        filtered = (first_order(centred, pole_of(rows)) for rows in time_constants)
        return min(_unexplained(own, _means(each, size)) for each in filtered)

    return best(_LOOP_ROWS) < min(miss, best(_ANALYSER_ROWS))


def _terms(values: FloatArray) -> list[FloatArray]:
    """A witness may act at once, a block later or slowly, and along a curve."""
    scaled = standardised(values)
    return [scaled, np.append(scaled[0], scaled[:-1]), first_order(scaled, _SLOW_POLE), scaled**2]


def _miss(terms: list[FloatArray], goal: FloatArray) -> float:
    """The variance that a least-squares fit leaves, allowing for the number of its terms."""
    design = np.column_stack([np.ones(len(goal)), *terms])
    gains, _, rank, _ = np.linalg.lstsq(design, goal, rcond=None)
    return float(np.sum((goal - design @ gains) ** 2) / (len(goal) - rank))


def _unexplained(values: FloatArray, goal: FloatArray) -> float:
    """The share of the target's variance that a straight line on these values leaves."""
    rows = _fitting_rows(values, goal)
    likeness = correlation(values[rows], goal[rows]) if 2 * len(rows) > _FEWEST_BLOCKS else np.nan
    return 1.0 if np.isnan(likeness) else 1 - likeness**2


def _fitting_rows(values: FloatArray, goal: FloatArray) -> IntArray:
    """The blocks on which the tag has a value, but for those on which it strays most from the target."""
    rows = np.flatnonzero(np.isfinite(values))
    if len(rows) == 0:
        return rows
    own, wanted = (each[rows] - np.median(each[rows]) for each in (values, goal))
    slope = np.median(np.abs(wanted)) / (np.median(np.abs(own)) or 1)
    stray = np.abs(wanted - (-slope if correlation(own, wanted) < 0 else slope) * own)
    return np.asarray(rows[stray <= np.quantile(stray, 1 - _STRAY)])


def _means(values: FloatArray, size: int) -> FloatArray:
    blocks = values[: len(values) // size * size].reshape(-1, size)
    known = np.abs(blocks) < LARGEST
    counts = known.sum(axis=1)
    return np.asarray(np.where(known, blocks, 0).sum(axis=1) / np.where(counts, counts, np.nan))
