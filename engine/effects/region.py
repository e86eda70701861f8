"""The tested region: which controls a test moved, between which settings, and at which loads."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.data.analysis.correlation import correlation
from engine.effects.load_curves import usual_settings
from engine.effects.response import Response
from engine.effects.staging import co_rises
from engine.effects.steady_runs import Pool
from engine.effects.unit import Unit
from engine.plant.tag import Quantity

NEAR_SHARE = 0.1
"""Of full load. Further from a test, other mills run and the air is spread otherwise."""
REACH_SHARE = 0.2
"""Of full load. So far beyond the outermost tests, nothing is left of their bias."""
STEP_SHARE = 0.2
"""Of a control's range in a test. A smaller change is a set-point that was missed."""
OWN_SHARE = 0.1
"""Of a control's variance, which the others' moves must leave unexplained."""

_TIED_CORRELATION = 0.95  # Dampers of one group differ only by how they miss their set-points.
_EDGE_SHARE = 0.05  # Of its range: a setting just past a tested one is no new operation.


@dataclass(frozen=True, eq=False)
class Region:
    """At `load`, each control was run from `low` to `high`, which are NaN for one that was not tested.

    `settings @ staging` grows as the burners get less air. Up to `deepest`, no run starved the flame.
    Nothing goes deeper unless the region `is_open`, where CO was read and no run took it past its ceiling.
    The nearest test was `remote` by this share of full load.
    """

    load: float
    runs: int
    low: FloatArray
    high: FloatArray
    staging: FloatArray
    deepest: float
    remote: float = 0.0
    is_open: bool = False

    @property
    def places(self) -> list[int]:
        return list(np.flatnonzero(np.isfinite(self.low)).tolist())

    def distance(self, settings: FloatArray, usual: FloatArray) -> FloatArray:
        """Over 1 for (rows, controls) outside the region, and not on the way there from the `usual` ones."""
        beyond = np.maximum(np.fmin(self.low, usual) - settings, settings - np.fmax(self.high, usual))
        shares = (beyond / (self.high - self.low))[:, self.places].max(axis=1)
        starving = settings @ self.staging - np.maximum(self.deepest, usual @ self.staging)
        return np.asarray(np.maximum(shares, starving * (not self.is_open)) / _EDGE_SHARE)

    def widened(self, response: Response) -> Response:
        """A tenth of full load away from a test, its effects may be off by a tenth."""
        errors = self.remote * response.coefficients
        return replace(response, covariance=response.covariance + np.outer(errors, errors))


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
    staging = co_rises(unit)[0]
    reached = settings @ staging
    # Runs at one corner differ by how they missed it, and a lucky one among them is no safe one.
    deepest = reached[reached < reached[starved].min(initial=np.inf) - STEP_SHARE].max(initial=-np.inf)
    analysers = [tag.name for tag in unit.constraint_tags if tag.quantity is Quantity.CO]
    is_open = np.isfinite(pool.means(analysers)[runs]).any() and not starved.any()
    load = float(np.median(unit.loads_of(inputs)[runs]))
    return Region(load, int(runs.sum()), low, high, staging, float(deepest), is_open=bool(is_open))


def covered_loads(regions: Sequence[Region], unit: Unit) -> tuple[float, float]:
    """The stretch of load in which these tests count in full."""
    loads, near = [region.load for region in regions], NEAR_SHARE * unit.full_load
    return min(loads) - near, max(loads) + near


def shares_at(regions: Sequence[Region], load: float, unit: Unit) -> FloatArray:
    """How much of each control's tested bias counts: all of it near and between its tests, and then less."""
    loads = np.where([np.isfinite(each.low) for each in regions], [[each.load] for each in regions], np.nan)
    beyond = np.maximum(np.fmin.reduce(loads) - load, load - np.fmax.reduce(loads)) / unit.full_load
    return np.asarray(np.nan_to_num(np.interp(beyond, [NEAR_SHARE, REACH_SHARE], [1.0, 0.0])))


def region_at(regions: Sequence[Region], load: float, unit: Unit) -> Region | None:
    """The tested biases on today's curves: interpolated between the tested loads, and faded beyond them."""
    regions, shares = sorted(regions, key=lambda region: region.load), shares_at(regions, load, unit)
    if not (places := np.flatnonzero(shares > _EDGE_SHARE).tolist()):
        return None
    loads = np.array([region.load for region in regions])
    curves = usual_settings(unit, np.append(loads, load))
    tested = np.array([(region.low, region.high) for region in regions])
    ends = np.full((2, len(shares)), np.nan)
    for place in places:
        own = np.isfinite(tested[:, 0, place])
        biases = [
            np.interp(load, loads[own], (end - curves[:-1, place])[own]) for end in tested[:, :, place].T
        ]
        # No bias takes a control to where it has never been, such as past a damper's stop.
        seen = np.append(unit.whole_rows[:, unit.controls[place]], tested[own, :, place])
        ends[:, place] = (curves[-1, place] + shares[place] * np.array(biases)).clip(seen.min(), seen.max())
    ends[:, ends[0] >= ends[1]] = np.nan
    gaps, after = np.abs(loads - load) / unit.full_load, int(np.searchsorted(loads, load))
    nearest = regions[number := int(gaps.argmin())]
    beside = [number] if gaps.min() <= NEAR_SHARE else range(len(loads))[max(after - 1, 0) : after + 1]
    # Of the tests on either side, the one that went less deep says how deep the staging may go.
    deepest = min(regions[n].deepest + float((curves[-1] - curves[n]) @ nearest.staging) for n in beside)
    within, is_open = float(np.clip(load, loads[0], loads[-1])), all(regions[n].is_open for n in beside)
    found = Region(
        within, nearest.runs, ends[0], ends[1], nearest.staging, deepest, float(gaps.min()), is_open
    )
    return found if found.places else None
