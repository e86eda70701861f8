"""The tested region: which controls a test moved, between which settings, and at which loads."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.data.analysis.correlation import correlation
from engine.effects.steady_runs import Pool
from engine.effects.unit import Unit
from engine.plant.tag import Quantity

NEAR_SHARE = 0.1
"""Of full load. Further from a test, other mills run and the air is spread otherwise."""
STEP_SHARE = 0.2
"""Of a control's range in a test. A smaller change is a set-point that was missed."""
OWN_SHARE = 0.1
"""Of a control's variance, which the others' moves must leave unexplained."""

_BRIDGED_SHARE = 0.3  # Of full load. Between two tests no further apart, the effects are interpolated.
_TIED_CORRELATION = 0.95  # Dampers of one group differ only by how they miss their set-points.
_EDGE_SHARE = 0.05  # Of its range: a setting just past a tested one is no new operation.
_STARVING = {Quantity.OXYGEN: -1.0, Quantity.OVERFIRE_AIR: 1.0}


@dataclass(frozen=True, eq=False)
class Region:
    """At `load`, each control was run from `low` to `high`, which are NaN for one that was not tested.

    `settings @ staging` grows as the burners get less air. Up to `deepest`, no run starved the flame.
    """

    load: float
    runs: int
    low: FloatArray
    high: FloatArray
    staging: FloatArray
    deepest: float

    @property
    def places(self) -> list[int]:
        return list(np.flatnonzero(np.isfinite(self.low)).tolist())

    def distance(self, settings: FloatArray, usual: FloatArray) -> FloatArray:
        """Over 1 for (rows, controls) outside the region, and not on the way there from the `usual` ones."""
        beyond = np.maximum(np.fmin(self.low, usual) - settings, settings - np.fmax(self.high, usual))
        shares = (beyond / (self.high - self.low))[:, self.places].max(axis=1)
        starving = settings @ self.staging - np.maximum(self.deepest, usual @ self.staging)
        return np.asarray(np.maximum(shares, starving) / _EDGE_SHARE)


def staging_of(unit: Unit, spans: FloatArray) -> FloatArray:
    """How much one unit of each control starves the burners, where crossing its span counts 1."""
    signs = np.array([_STARVING.get(tag.quantity, 0.0) for tag in unit.control_tags])
    return np.asarray(signs / np.where(spans > 0, spans, np.inf))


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

    return [place for place in places if own_share(place) > OWN_SHARE]


def region_of(unit: Unit, pool: Pool, inputs: FloatArray, runs: BoolArray, shown: Collection[int]) -> Region:
    """Of the `runs` at one load, in which the controls at the places `shown` were tested."""
    settings, starved = inputs[runs][:, list(unit.controls)], pool.starved[runs]
    tested = np.isin(range(len(unit.controls)), list(shown))
    low, high = (np.where(tested, end, np.nan) for end in (settings.min(axis=0), settings.max(axis=0)))
    staging = staging_of(unit, high - low)
    deepest, reached = np.inf, settings @ staging
    if starved.any():
        # Runs at one corner differ by how they missed it, and a lucky one among them is no safe one.
        deepest = float(reached[reached < reached[starved].min() - STEP_SHARE].max(initial=-np.inf))
    load = float(np.median(unit.loads_of(inputs)[runs]))
    return Region(load, int(runs.sum()), low, high, staging, deepest)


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
    stricter = other if np.isinf(nearest.deepest) else nearest
    return replace(stricter, load=nearest.load, low=low, high=high) if np.isfinite(low).any() else None
