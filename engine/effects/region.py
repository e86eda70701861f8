"""The tested region: which controls a test moved, between which settings, and at which loads."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.series import finite
from engine.data.analysis.correlation import correlation
from engine.data.points import FEWEST_RUNS
from engine.effects.steady_runs import Pool, SteadyRuns
from engine.effects.unit import Unit
from engine.plant.tag import Quantity

NEAR_SHARE = 0.1
"""Of full load. Further from a test, other mills run and the air is spread otherwise."""

_BRIDGED_SHARE = 0.3  # Of full load. Between two tests no further apart, the effects are interpolated.
_FEWEST_CHANGES = 2  # There and back. One step could have met a change of coal.
_STEPPED_SHARE = 0.7  # Of a control's squared changes, which its steps must make up.
_ANSWERING_F = 8.0  # The F ratio from which a control is taken to answer the others' steps.
_ANSWER_SHARE = 0.5  # Of its scatter within a run. A smaller answer hides nothing.
_STEP_DEVIATIONS = 5.0  # Of the scatter within a run. A wandering or a loop changes by about two.
_STEP_SHARE = 0.2  # Of the control's range in the test. A smaller change is a set-point that was missed.
_PAST_SHARE = 0.1  # The same of its range in the history, for a control that the test meant to hold.
_TIED_CORRELATION = 0.95  # Dampers of one group differ only by how they miss their set-points.
_OWN_SHARE = 0.1  # Of a control's variance, which the others' moves must leave unexplained.
_EDGE_SHARE = 0.05  # Of its range: a setting just past a tested one is no new operation.
_STARVING = {Quantity.OXYGEN: -1.0, Quantity.OVERFIRE_AIR: 1.0}


@dataclass(frozen=True, eq=False)
class Region:
    """At `load`, each control was run from `low` to `high`, which are NaN for one that was not tested.

    `settings @ lean` grows as the burners get less air, and up to `leanest` no run starved the flame.
    """

    load: float
    runs: int
    low: FloatArray
    high: FloatArray
    lean: FloatArray
    leanest: float

    @property
    def places(self) -> list[int]:
        return list(np.flatnonzero(np.isfinite(self.low)).tolist())

    def distance(self, settings: FloatArray, usual: FloatArray) -> FloatArray:
        """Over 1 for (rows, controls) outside the region, and not on the way there from the `usual` ones."""
        beyond = np.maximum(np.fmin(self.low, usual) - settings, settings - np.fmax(self.high, usual))
        shares = (beyond / (self.high - self.low))[:, self.places].max(axis=1)
        starving = settings @ self.lean - np.maximum(self.leanest, usual @ self.lean)
        return np.asarray(np.maximum(shares, starving) / _EDGE_SHARE)


def full_load(unit: Unit) -> float:
    """1 for a unit without a load, all of whose runs count as being at one load."""
    if unit.load is None:
        return 1.0
    return float(np.quantile(np.abs(finite(unit.history[:, unit.load])), 0.99))


def loads_of(unit: Unit, inputs: FloatArray) -> FloatArray:
    return np.zeros(len(inputs)) if unit.load is None else inputs[:, unit.load]


def leanness(unit: Unit, spans: FloatArray) -> FloatArray:
    """How much one unit of each control starves the burners, where crossing its span counts 1."""
    signs = np.array([_STARVING.get(tag.quantity, 0.0) for tag in unit.control_tags])
    return np.asarray(signs / np.where(spans > 0, spans, np.inf))


def stepped(unit: Unit, settings: FloatArray, scatter: FloatArray, sources: IntArray) -> BoolArray:
    """The controls that were set to other levels from run to run, and did not merely wander."""
    changes = np.abs(np.diff(settings, axis=0))[np.diff(sources) == 0]
    least = np.maximum(_STEP_DEVIATIONS * np.median(scatter, axis=0), _STEP_SHARE * np.ptp(settings, axis=0))
    past = np.array([np.ptp(np.quantile(finite(unit.history[:, c]), [0.01, 0.99])) for c in unit.controls])
    steps = changes * (changes > np.maximum(least, _PAST_SHARE * past))
    sharp = np.sum(steps**2, axis=0) > _STEPPED_SHARE * np.sum(changes**2, axis=0)
    return np.asarray(sharp & (np.count_nonzero(steps, axis=0) >= _FEWEST_CHANGES))


def on_loops(unit: Unit, table: SteadyRuns) -> list[str]:
    """The controls that were not stepped, but answered the others' steps and so hid their effects."""
    names, tags = [tag.name for tag in unit.tags], unit.control_tags
    runs = table.measures([tag.name for tag in tags])
    if runs.sum() < FEWEST_RUNS:
        return []
    inputs = np.nan_to_num(table.pick(table.means, names)[runs])
    settings, scatter = (
        each[:, list(unit.controls)] for each in (inputs, table.pick(table.scatter, names)[runs])
    )
    moved = stepped(unit, settings, scatter, np.zeros(len(settings), dtype=np.int64))
    changes, loads = np.diff(settings, axis=0), np.diff(loads_of(unit, inputs))[:, None]
    causes = np.column_stack([loads, changes[:, moved]])
    before, after = (
        np.sum((changes - c @ np.linalg.lstsq(c, changes)[0]) ** 2, axis=0) for c in (loads, causes)
    )
    spare = len(changes) - causes.shape[1]
    answers = (before - after) * spare > _ANSWERING_F * moved.sum() * after
    answers &= (before - after) / len(changes) > (_ANSWER_SHARE * np.median(scatter, axis=0)) ** 2
    kinds = {tag.quantity for tag, own in zip(tags, moved, strict=True) if own}
    return [
        tag.name
        for tag, own in zip(tags, answers, strict=True)
        if own and kinds and tag.quantity not in kinds
    ]


def ties(unit: Unit, moves: FloatArray, places: Sequence[int]) -> dict[int, tuple[int, float]]:
    """For each control that moved as one with an earlier one of its kind: that leader, and their ratio."""
    found: dict[int, tuple[int, float]] = {}
    for number, place in enumerate(places):
        for leader in (other for other in places[:number] if other not in found):
            led, own = moves[:, leader], moves[:, place]
            alike = unit.control_tags[leader].quantity is unit.control_tags[place].quantity
            if alike and abs(correlation(led, own)) > _TIED_CORRELATION:
                found.setdefault(place, (leader, float(led @ own / (led @ led))))
    return found


def separable(moves: FloatArray, places: Sequence[int], beside: Sequence[int] = ()) -> list[int]:
    """The controls whose moves no mixture of the others', and of the columns `beside` them, imitates."""

    def own_share(place: int) -> float:
        others, own = moves[:, [other for other in (*places, *beside) if other != place]], moves[:, place]
        return float(np.var(own - others @ np.linalg.lstsq(others, own)[0]) / np.var(own))

    return [place for place in places if own_share(place) > _OWN_SHARE]


def region_of(unit: Unit, pool: Pool, inputs: FloatArray, runs: BoolArray, shown: Collection[int]) -> Region:
    """Of the `runs` at one load, in which the controls at the places `shown` were tested."""
    settings, starved = inputs[runs][:, list(unit.controls)], pool.starved[runs]
    tested = np.isin(range(len(unit.controls)), list(shown))
    low, high = (np.where(tested, end, np.nan) for end in (settings.min(axis=0), settings.max(axis=0)))
    lean = leanness(unit, high - low)
    leanest, reached = np.inf, settings @ lean
    if starved.any():
        # Runs at one corner differ by how they missed it, and a lucky one among them is no safe one.
        leanest = float(reached[reached < reached[starved].min() - _STEP_SHARE].max(initial=-np.inf))
    load = float(np.median(loads_of(unit, inputs)[runs]))
    return Region(load, int(runs.sum()), low, high, lean, leanest)


def covered_loads(regions: Sequence[Region], full: float) -> list[tuple[float, float]]:
    """The stretches of load, in rising order, in which tests count."""
    spans: list[tuple[float, float]] = []
    for load in sorted(region.load for region in regions):
        low, high = load - NEAR_SHARE * full, load + NEAR_SHARE * full
        if spans and low - spans[-1][1] <= (_BRIDGED_SHARE - 2 * NEAR_SHARE) * full:
            low = spans.pop()[0]
        spans.append((low, high))
    return spans


def region_at(regions: Sequence[Region], load: float, full: float) -> Region | None:
    """The nearest test's, or between two tests what both have covered."""
    if not any(low <= load <= high for low, high in covered_loads(regions, full)):
        return None
    nearest = min(regions, key=lambda region: abs(region.load - load))
    if abs(nearest.load - load) <= NEAR_SHARE * full:
        return nearest
    across = [region for region in regions if (region.load - load) * (nearest.load - load) < 0]
    other = min(across, key=lambda region: abs(region.load - load))
    low, high = np.maximum(nearest.low, other.low), np.minimum(nearest.high, other.high)
    low, high = (np.where(low < high, end, np.nan) for end in (low, high))
    stricter = other if np.isinf(nearest.leanest) else nearest
    return replace(stricter, load=nearest.load, low=low, high=high) if np.isfinite(low).any() else None
