"""The evidence of the tests' runs, with the history's effects as a prior where the two agree."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, zip_longest

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.constants import Z_90
from engine.core.series import finite
from engine.data.points import FEWEST_RUNS, SAME_LOAD_SHARE
from engine.effects.effect import Basis, Effect, Unknown
from engine.effects.operating_curves import OperatingCurves, regression
from engine.effects.region import Region, region_of, separable, ties
from engine.effects.response import Quadratic, Response, log_floor_of
from engine.effects.runs.least_squares import Prior, RunFit, RunModel
from engine.effects.runs.steps import stepped
from engine.effects.significance import effect_shown, tested_with
from engine.effects.steady_runs import Pool, load_groups, pool_of
from engine.effects.tested import Tested
from engine.effects.unit import Unit
from engine.plant.tag import Quantity, Tag

_SPARE_RUNS = 3  # Beyond one for each effect and level. With fewer, the noise is a mere guess.
_MOST_INTERACTING = 6  # More controls are being screened, and have more pairs than a test has runs.
_BEND_SHARE, _PAIR_SHARE, _LOAD_SHARE = 0.2, 0.1, 0.1  # Of the slopes beside it: a term's expected size.
_AIR_BEND_SHARE = 0.07  # NOx goes with about the root of O2, which hardly bends over a test's range.
_OPTIMUM_SHARE = 0.5  # Of the others' slopes. A control at its optimum has no slope, but may well bend.
_KIN_SHARE, _FEWEST_KIN = 0.3, 3  # Of their mean slope: the least by which so many dampers of a kind differ.
_FOLLOWING_ERRORS = 5.0  # Standard errors. A soot blower that happened to run in two runs can pass three.
_CLEAN_RUNS, _CLEAN_ROWS = 0.1, 0.25  # Quantiles of CO in the runs and the history: a flame with ample air.
_BASE_SHARE = 0.95  # Of the lower of the two, since even that flame is a little above the base.
_BASE_STEPS = 3  # Of Gauss-Newton. More hardly change the slopes.
_LEAST_RISE = 0.1  # Of CO's base. Nearer to it, a run tells only that the air was ample.
_HISTORY_ERROR = 0.15  # Of an effect that rests on the history: the error of its form.
_CONFLICT_ERRORS = 3.0  # From this many standard errors apart, the test overrules the history.


def pool_tests(
    unit: Unit,
    curves: OperatingCurves,
    followers: FloatArray,
    history: Sequence[Response],
    trusted: Collection[int],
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
    # Moves that a loop has spoilt are allowed for, as those of a condition are, and show nothing.
    spoilt = changes * pool.spoilt([tag.name for tag in unit.tags])
    inputs, changes = inputs - spoilt, changes - spoilt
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
    estimate = _Estimate(unit, pool, inputs, levels, columns, apart, spoilt, history[0].form)
    # A faint effect in the history adds little to a test's, and would keep a damper apart from its kin.
    faint = [c for c in columns if c in history[0].settling and abs(history[0].clearness(c, -1)) < Z_90]
    known = [unit.controls[place] for place in trusted if unit.controls[place] not in faint]
    overruled = estimate.conflicts(history[0], known)
    known = [column for column in known if column not in overruled]
    outputs = (unit.target, *unit.near_tests.constraint_tags)
    drifts, responses = zip(*(estimate.of(*e, known) for e in zip_longest(outputs, history)), strict=True)
    agreed, refuted = (frozenset(map(unit.controls.index, each)) for each in (known, overruled))
    found = tuple(regions), outputs, drifts, responses, followers, leaders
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
    slopes = regression(moves, changes[:, others])
    left = np.sum((changes[:, others] - moves @ slopes) ** 2, axis=0) / max(len(moves) - len(firing) - 1, 1)
    variances = np.outer(np.diag(np.linalg.pinv(moves.T @ moves)), left)
    followers[np.ix_(firing, others)] = slopes * (slopes**2 > _FOLLOWING_ERRORS**2 * variances)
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
    spoilt: FloatArray
    past: Quadratic

    def is_measured(self, tag: Tag) -> bool:
        """Slip goes with the reagent's loop. A furnace test would only fit its wandering."""
        if tag.quantity is Quantity.SLIP and not set(self.tested) & set(self.unit.reagents):
            return False
        if any(each.target == tag.name and each.is_slow for each in self.unit.measured[1:]):
            return False
        values = self.pool.means([tag.name])[:, 0]
        # A laboratory's value, or a frozen one, stands through the runs, and shows no effect at all.
        changes = finite(np.diff(values)[np.diff(self.pool.sources) == 0].round(9))
        return bool(np.count_nonzero(changes) >= len(self.tested) + _SPARE_RUNS - 1)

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
        if not self.is_measured(tag):
            none = replace(self.past, pairs=self.past.pairs[:0])
            return np.empty(0), past or Response(none, np.zeros(0), np.zeros((0, 0)), None, {})
        form, values = self._form(known), self.pool.means([tag.name])[:, 0]
        count, runs = len(form.pairs), np.isfinite(values)
        floor = past.log_floor if past else log_floor_of(values)
        if past is None and (clean := float(np.quantile(values[runs], _CLEAN_RUNS))) > 0:
            floor = -_BASE_SHARE * clean
        elif floor and floor < 0:
            # Runs with ample air show CO's base, which a history on its curves does not.
            readings = next(each.readings for each in self.unit.measured if each.target == tag.name)
            lows = np.quantile(values[runs], _CLEAN_RUNS), np.quantile(readings, _CLEAN_ROWS)
            floor = min(floor, -_BASE_SHARE * float(min(lows)))
        settling = {c: rows for c, rows in (past.settling if past else {}).items() if c in known}
        response = Response(form, np.zeros(count), np.zeros((count, count)), floor, settling)
        prior, values, errors = (
            self._inherited(form, past, known),
            values[runs],
            self.pool.errors(tag.name)[runs],
        )
        if floor and floor < 0:
            fit = self._above_base(form, prior, runs, values, errors, -floor)
        else:
            scaled = response.scaled(values)
            errors = response.scaled(values + errors) - scaled
            fit = self._fit(form, prior, runs, scaled, errors, np.ones(len(values)), may_add=bool(floor))
        return fit.drift, replace(response, coefficients=fit.coefficients, covariance=fit.covariance)

    def _above_base(
        self,
        form: Quadratic,
        prior: Prior,
        runs: BoolArray,
        values: FloatArray,
        errors: FloatArray,
        base: float,
    ) -> RunFit:
        """CO is its base and an exponential, and strays by a share of itself.

        The logarithm of its rise would flatten every slope, since runs with ample air all read the base.
        """
        values, least = values.clip(base / 2), np.log(_LEAST_RISE * base)
        rise = np.log(np.maximum(values - base, base / 2))
        for _ in range(_BASE_STEPS):
            expected = base + np.exp(rise)
            gains = expected / np.exp(rise)
            fit = self._fit(
                form, prior, runs, rise + gains * np.log(values / expected), gains * errors / values, gains
            )
            rise = fit.fitted.clip(least)
        return fit

    def _fit(
        self,
        form: Quadratic,
        prior: Prior,
        runs: BoolArray,
        values: FloatArray,
        errors: FloatArray,
        noisiness: FloatArray,
        may_add: bool = False,
    ) -> RunFit:
        others = [column for column in self.apart if column not in form.pairs[:, 0]]
        looped = np.flatnonzero(self.spoilt.any(axis=0)).tolist()
        allowed = np.column_stack([self.inputs[:, others], self.spoilt[:, looped]])
        # Across its usual range, any other input may move the output as far as the test did.
        ranges = np.maximum(np.append(self.past.spread[others], [0] * len(looped)), allowed.std(axis=0))
        hours, allowed = self.pool.shared_hours[np.ix_(runs, runs)], allowed[runs] * values.std() / ranges
        model = RunModel(values, errors, noisiness / np.median(noisiness), hours, self.levels[runs], allowed)
        terms = form.terms(self.inputs[runs])
        slopes = model.fit(terms, prior).coefficients
        loose = self._expected(form, prior, np.abs(slopes))
        prior = self._on_either_scale(form, prior, slopes) if may_add else prior
        return model.fit(terms, replace(self._among_kin(form, prior, slopes), loose=loose))

    def _on_either_scale(self, form: Quadratic, prior: Prior, coefficients: FloatArray) -> Prior:
        """Effects may multiply or add. The logarithm of a sum 1 + s is s − s²/2, and of a product just s."""
        first, second = form.pairs.T
        slopes = np.zeros(len(self.unit.tags) + 1)
        slopes[first[second == -1]] = coefficients[second == -1]
        square = slopes[first] * slopes[second] * np.where(first == second, 1, 2)
        halfway = -square / 4 * (np.diag(prior.covariance) == 0)
        return replace(
            prior, mean=prior.mean + halfway, covariance=prior.covariance + np.outer(halfway, halfway)
        )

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
        return Prior(mean, covariance, np.eye(count)[:, free], np.zeros(count))

    def _among_kin(self, form: Quadratic, prior: Prior, slopes: FloatArray) -> Prior:
        """Dampers of one kind share a slope, and differ from it as far as the runs show that they do."""
        free, differences = prior.free.copy(), np.zeros(len(slopes))
        kinds = np.array([self.unit.tags[column].quantity for column in form.pairs[:, 0]])
        own = free.any(axis=1) & np.isin(form.pairs[:, 0], self.tested)
        for kin in (own & (kinds == kind) for kind in (Quantity.OVERFIRE_AIR, Quantity.DAMPER)):
            if kin.sum() >= _FEWEST_KIN:
                free[kin] = free[kin][0]
                differences[kin] = max(slopes[kin].std(ddof=1), _KIN_SHARE * abs(slopes[kin].mean()))
        return replace(prior, covariance=prior.covariance + np.diag(differences**2), free=free)

    def _expected(self, form: Quadratic, prior: Prior, coefficients: FloatArray) -> FloatArray:
        """The size of each second-order term that the history does not know, from the slopes beside it."""
        first, second = form.pairs.T
        slopes = np.zeros(len(self.unit.tags) + 1)
        slopes[first[second == -1]] = coefficients[second == -1]
        least = _OPTIMUM_SHARE * np.sqrt(np.mean(finite(slopes[self.tested]) ** 2))
        is_few = len(self.tested) <= _MOST_INTERACTING
        bends = np.where(
            np.isin(first, self.unit.oxygen), _AIR_BEND_SHARE, _BEND_SHARE if is_few else _PAIR_SHARE
        )
        sizes = np.select(
            [second == -1, second == first, second == self.unit.load],
            [0.0, bends * np.maximum(slopes[first], least), _LOAD_SHARE * slopes[first]],
            _PAIR_SHARE * np.sqrt(np.maximum(slopes[first], least) * np.maximum(slopes[second], least)),
        )
        return np.asarray(sizes * (np.diag(prior.covariance) == 0))
