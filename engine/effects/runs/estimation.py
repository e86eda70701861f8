"""The evidence of the tests' runs, with the history's effects as a prior where the two agree."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.series import finite
from engine.data.points import FEWEST_RUNS, SAME_LOAD_SHARE
from engine.effects.effect import Basis, Effect, Unknown
from engine.effects.operating_curves import OperatingCurves, regression
from engine.effects.region import (
    Region,
    region_of,
    separable,
    ties,
)
from engine.effects.response import Quadratic, Response, log_floor_of
from engine.effects.runs.least_squares import Prior, RunModel
from engine.effects.runs.steps import stepped
from engine.effects.significance import effect_shown, tested_with
from engine.effects.steady_runs import Pool, load_groups, pool_of
from engine.effects.tested import Tested
from engine.effects.unit import Unit
from engine.plant.tag import Tag

_SPARE_RUNS = 3  # Beyond one for each effect and level. With fewer, the noise is a mere guess.
_MOST_INTERACTING = 6  # More controls are being screened, and have more pairs than a test has runs.
_BEND_SHARE, _PAIR_SHARE, _LOAD_SHARE = 0.2, 0.1, 0.1  # Of the slopes beside it: a term's expected size.
_OPTIMUM_SHARE = 0.5  # Of the others' slopes. A control at its optimum has no slope, but may well bend.
_HISTORY_ERROR = 0.15  # Of an effect that rests on the history: the error of its form.
_CONFLICT_ERRORS = 3.0  # From this many standard errors apart, the test overrules the history.


def pool_tests(
    unit: Unit,
    curves: OperatingCurves,
    followers: FloatArray,
    history: Sequence[Response],
    trusted: Collection[int],
    further: Sequence[Tag] = (),
) -> Tested | None:
    """None where no test shows any control. The `history` has an effect for the places that are `trusted`."""
    if not unit.tests or not unit.controls:
        return None
    pool = pool_of(unit.tests, [unit.target.name])
    if pool.kept.sum() < FEWEST_RUNS:
        return None
    inputs = pool.means([tag.name for tag in unit.tags])
    inputs = np.where(np.isnan(inputs), history[0].form.usual, inputs)
    groups = load_groups(unit.loads_of(inputs), SAME_LOAD_SHARE * unit.full_load)
    blocks = np.unique(groups * len(pool.tables) + pool.sources, return_inverse=True)[1]
    levels = np.equal.outer(blocks, np.arange(blocks.max() + 1)).astype(np.float64)
    changes = inputs - levels @ np.linalg.lstsq(levels, inputs)[0]
    moved = _moved_by_group(unit, pool, inputs, groups)
    places, moves = sorted({place for found in moved.values() for place in found}), changes[:, unit.controls]
    leaders = ties(unit, moves, [place for place in places if place not in trusted])
    shown = separable(moves, [place for place in places if place not in leaders])
    leaders = {place: tie for place, tie in leaders.items() if tie[0] in shown}
    if not shown or len(inputs) < len(shown) + levels.shape[1] + _SPARE_RUNS:
        return None
    regions = [
        region_of(unit, pool, inputs, groups == group, own)
        for group, found in moved.items()
        if (own := set(found) & {*shown, *leaders})
    ]
    columns = [unit.controls[place] for place in shown]
    followers = _followers(unit, curves, followers, changes, shown, leaders)
    apart = [*curves.conditions, *(c for place, c in enumerate(unit.controls) if place not in leaders)]
    estimate = _Estimate(unit, pool, inputs, levels, columns, apart, history[0].form)
    known = [unit.controls[place] for place in trusted]
    overruled = estimate.conflicts(history[0], known)
    known = [column for column in known if column not in overruled]
    measured = [
        tag for tag in further if np.isfinite(pool.means([tag.name])).sum() > len(shown) + _SPARE_RUNS
    ]
    outputs = (unit.target, *unit.constraint_tags, *measured)
    pasts = [*history, *[None] * len(measured)]
    drifts, responses = zip(
        *(estimate.of(*each, known) for each in zip(outputs, pasts, strict=True)), strict=True
    )
    agreed, refuted = (frozenset(map(unit.controls.index, each)) for each in (known, overruled))
    found = tuple(regions), unit.full_load, outputs, drifts, responses, followers, leaders
    return Tested(pool, inputs, *found, agreed, refuted)


def effect_in(unit: Unit, tested: Tested, region: Region, place: int) -> Effect | Unknown:
    """Of a control that was moved in this region."""
    if place in tested.leaders:
        return tested_with(unit, place, tested.leaders[place][0])
    middle = tested.inputs.mean(axis=0)
    middle[[] if unit.load is None else [unit.load]] = region.load
    responses = tested.responses[: len(unit.measured)]
    return effect_shown(unit, responses, unit.controls[place], Basis.TEST, region.runs, middle)


def _moved_by_group(unit: Unit, pool: Pool, inputs: FloatArray, groups: IntArray) -> dict[int, list[int]]:
    """The places of the controls that were stepped at each load that has enough runs."""
    scatter, moved = pool.scatter([tag.name for tag in unit.control_tags]), {}
    for group in np.flatnonzero(np.bincount(groups) >= FEWEST_RUNS).tolist():
        runs = groups == group
        found = stepped(unit, inputs[runs][:, list(unit.controls)], scatter[runs], pool.sources[runs])
        moved[group] = [p for p in np.flatnonzero(found).tolist() if unit.acts_directly(unit.controls[p])]
    return moved


def _followers(
    unit: Unit,
    curves: OperatingCurves,
    followers: FloatArray,
    changes: FloatArray,
    shown: list[int],
    leaders: dict[int, tuple[int, float]],
) -> FloatArray:
    """What moved with each tested control: air flow and the like, and the other dampers of its group."""
    followers, others = followers.copy(), curves.settings[len(unit.controls) :]
    tested = [*shown, *leaders]
    followers[:, [unit.controls[place] for place in tested]] = np.eye(len(unit.controls))[:, tested]
    followers[np.ix_(list(leaders), others)] = 0
    firing = [place for place in shown if unit.controls[place] not in unit.reagents]
    moves = changes[:, [unit.controls[place] for place in firing]]
    followers[np.ix_(firing, others)] = regression(moves, changes[:, others])
    for place, (leader, ratio) in leaders.items():
        followers[leader, unit.controls[place]] = ratio
    return followers


@dataclass(frozen=True, eq=False)
class _Estimate:
    """The `tested` columns get a quadratic. Those of `apart` that have no terms in it are allowed for."""

    unit: Unit
    pool: Pool
    inputs: FloatArray
    levels: FloatArray
    tested: list[int]
    apart: list[int]
    past: Quadratic

    def conflicts(self, past: Response, known: list[int]) -> list[int]:
        """The tested columns on whose effect the history and the tests disagree."""
        if not (both := [column for column in self.tested if column in known]):
            return []
        own = self.of(self.unit.target, past, [column for column in known if column not in both])[1]
        middle, conflicts = self.inputs.mean(axis=0), []
        for column in both:
            (old, old_error), (new, error) = (r.slope(1, middle, column) for r in (past, own))
            if abs(new - old) > _CONFLICT_ERRORS * np.linalg.norm([error, old_error, _HISTORY_ERROR * old]):
                conflicts.append(column)
        return conflicts

    def of(self, tag: Tag, past: Response | None, known: list[int]) -> tuple[FloatArray, Response]:
        """One output's drift and response. For that the `past` one counts in the `known` columns."""
        form, values = self._form(known), self.pool.means([tag.name])[:, 0]
        floor = past.log_floor if past else log_floor_of(values) if tag.quantity.is_emission else None
        count, runs = len(form.pairs), np.isfinite(values)
        settling = {c: rows for c, rows in (past.settling if past else {}).items() if c in known}
        response = Response(form, np.zeros(count), np.zeros((count, count)), floor, settling)
        scaled = response.scaled(values[runs])
        errors = response.scaled(values[runs] + self.pool.errors(tag.name)[runs]) - scaled
        others = [column for column in self.apart if column not in form.pairs[:, 0]]
        # Across its usual range, any other input may move the output as far as the test did.
        gains = scaled.std() / np.maximum(self.past.spread[others], self.inputs[:, others].std(axis=0))
        hours = self.pool.shared_hours[np.ix_(runs, runs)]
        model = RunModel(scaled, errors, hours, self.levels[runs], self.inputs[runs][:, others] * gains)
        terms, prior = form.terms(self.inputs[runs]), self._inherited(form, past, known)
        slopes = np.abs(model.fit(terms, prior).coefficients)
        fit = model.fit(terms, replace(prior, loose=self._expected(form, prior, slopes)))
        return fit.drift, replace(response, coefficients=fit.coefficients, covariance=fit.covariance)

    def _form(self, known: list[int]) -> Quadratic:
        """The history's terms in the `known` columns, and those of the tested ones, scaled to their range."""
        past, load = self.past, self.unit.load
        pairs = [(a, b) for a, b in past.pairs.tolist() if a in known and b in (*known, -1, load)]
        own = [(column, other) for column in self.tested for other in (-1, column, load) if other is not None]
        own += combinations(self.tested, 2) if len(self.tested) <= _MOST_INTERACTING else []
        pairs += [pair for pair in dict.fromkeys(own) if pair not in pairs and pair[::-1] not in pairs]
        fresh = [column for column in self.tested if column not in known]
        centre, spread, dosed = past.centre.copy(), past.spread.copy(), past.dosed(self.inputs)[:, fresh]
        centre[fresh], spread[fresh] = dosed.mean(axis=0), np.ptp(dosed, axis=0) / 2
        return replace(past, centre=centre, spread=spread, pairs=np.array(pairs, dtype=np.int64))

    def _inherited(self, form: Quadratic, past: Response | None, known: list[int]) -> Prior:
        """The history's coefficients where it has them. Every other slope is free."""
        count, pairs = len(form.pairs), form.pairs.tolist()
        mean, covariance, free = np.zeros(count), np.zeros((count, count)), form.pairs[:, 1] == -1
        if past is not None and past.covariance.any():
            old = past.form.pairs.tolist()
            held = (*known, -1, self.unit.load)
            here = [term for term, pair in enumerate(pairs) if pair in old and set(pair) <= set(held)]
            there = [old.index(pairs[term]) for term in here]
            mean[here], free[here] = past.coefficients[there], False
            covariance[np.ix_(here, here)] = past.covariance[np.ix_(there, there)]
            covariance += np.diag((_HISTORY_ERROR * mean * np.isin(form.pairs, self.tested).any(axis=1)) ** 2)
        return Prior(mean, covariance, free.astype(np.float64), np.zeros(count))

    def _expected(self, form: Quadratic, prior: Prior, coefficients: FloatArray) -> FloatArray:
        """The size of each second-order term that the history does not know, from the slopes beside it."""
        first, second = form.pairs.T
        slopes = np.zeros(len(self.unit.tags) + 1)
        slopes[first[second == -1]] = coefficients[second == -1]
        least = _OPTIMUM_SHARE * np.sqrt(np.mean(finite(slopes[self.tested]) ** 2))
        sizes = np.select(
            [second == -1, second == first, second == self.unit.load],
            [0.0, _BEND_SHARE * np.maximum(slopes[first], least), _LOAD_SHARE * slopes[first]],
            _PAIR_SHARE * np.maximum(slopes[first], slopes[second]),
        )
        return np.asarray(sizes * (np.diag(prior.covariance) == 0))
