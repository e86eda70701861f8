"""Today's curves with the advised bias on them, as a line that keeps every limit along the load range."""

from dataclasses import replace
from functools import partial
from itertools import pairwise, starmap

import numpy as np

from engine.advisor.actuators import SignalOffsets
from engine.advisor.case import Case
from engine.advisor.optimisation.aim import bounds_for, decide_within
from engine.advisor.optimisation.bounds import Bounds
from engine.advisor.optimisation.guards import Binding, unsafe_ways
from engine.advisor.optimisation.money import Tariff
from engine.advisor.optimisation.search import best_settings, judge
from engine.advisor.optimisation.surface import Surface
from engine.advisor.tuning.usual_operation import surface_at_load
from engine.core.arrays import BoolArray, FloatArray
from engine.core.progress import Progress, Update
from engine.effects.effect import is_tested
from engine.effects.evidence import Evidence
from engine.effects.operating_curves import hats
from engine.effects.region import shares_at
from engine.effects.unit import FAR_OUTSIDE
from engine.plant.tag import Quantity

_CHECKED_LOADS = 24  # The limits are checked at so many. Between two an output is all but straight.
_ADVISED_LOADS = 7  # Enough for a line to average out the chance in each advice.
_SPARE_ROOM = 0.1  # Of the way from today's curve to a limit. A loop wanders about its set-point.
_KEPT_SHARE = 0.95  # Of the time, for which CO keeps its ceiling. Advice is watched, and needs less.
_FADE_SHARE = 0.4  # Of the load range. A bias that must end does so over this much, and not as a step.
_SHAPE_SHARE = 0.25  # Of its bias. A curve that rises or falls by less is flat, and has no shape to keep.
_WOBBLE_SHARE = 0.1  # Of its rise: so much of today's curve may run the other way by chance.
_CORRECTIONS = 40  # A few mend each load, and each helps the loads beside it.
_SPREAD_SHARE = 0.5  # Of the load range. A correction is spread so widely that it leaves no kink.
_RETREAT = 0.8  # Of the bias, which is kept each time that the corrections have not been enough.
_TOLERANCE = 1e-6

_DOSED = "It must follow the NOx that it meets, and the data does not show how much of it that takes."


def _with_spare_room(surface: Surface, bounds: Bounds) -> Bounds:
    """Curves are run with every coal and nobody watching, so they leave some of each guard's room unused."""
    guards = []
    each = zip(
        bounds.guards, surface.levels[1:], surface.evidence.levels, surface.unit.constraint_tags, strict=True
    )
    for guard, now, level, tag in each:
        rooms = np.nan_to_num([now.min() - guard.floor, guard.ceiling - now.max()], posinf=0).clip(0)
        under, over = _SPARE_ROOM * rooms
        if tag.quantity is Quantity.CO:
            bad_day = guard.ceiling - guard.high + level.margin(guard.high, 1, share=_KEPT_SHARE)
            over = max(over, min(bad_day, rooms[1]))
        guards.append(replace(guard, floor=guard.floor + under, ceiling=guard.ceiling - over))
    return replace(bounds, guards=tuple(guards))


class CurveSearch:
    """Curves are (breakpoints, controls), in steps of `grain`. `start` are today's, inside the typed limits.

    The `surfaces` and their `bounds` are those at the checked `loads`, which include the breakpoints.
    The guards in `binding` have held back the advice at some load.
    """

    def __init__(
        self, case: Case, evidence: Evidence, breakpoints: FloatArray, today: FloatArray, grain: FloatArray
    ) -> None:
        unit, parts = evidence.unit, max(-(-_CHECKED_LOADS // (len(breakpoints) - 1)), 2)
        between = [np.linspace(*ends, parts, endpoint=False) for ends in pairwise(breakpoints)]
        self.loads = np.append(np.concatenate(between), breakpoints[-1])
        offsets, self.tariff = SignalOffsets(case), Tariff(case)
        limits = [offsets.at_load(load).limits for load in self.loads]
        self._seed, self._parts, self._today, self._grain = limits[0].seed, parts, today, grain
        self._weights, self._dosed = hats(self.loads, breakpoints), np.isin(unit.controls, unit.reagents)
        self.surfaces = [
            surface_at_load(evidence, *each) for each in zip(self.loads, self.along(today), strict=True)
        ]
        self.rates = list(map(self.tariff.rates, self.surfaces))
        aimed = map(partial(bounds_for, case), self.surfaces, limits, self.rates)
        self.bounds = list(map(_with_spare_room, self.surfaces, aimed))
        for bounds in self.bounds:
            bounds.pinned.update(dict.fromkeys(np.flatnonzero(self._dosed).tolist(), _DOSED))
        self._shares = np.array([self._shares_at(at) for at in range(len(self.loads))])
        self._curved = np.array([not self.reason(place) for place in range(today.shape[1])])
        self._typed = self._inside(np.transpose([each.typed for each in self.bounds[::parts]], (2, 0, 1)))
        self.start = np.where(self._curved, today.clip(*self._typed), today)
        self._barred = self._weights.T @ self._barred_ways() > 0
        self._low, self._high = np.where(self._barred, self.start, self._room())
        self.binding: dict[str, Binding] = {}
        each = zip(self.surfaces, self.bounds, self.along(self.start)[:, None], strict=True)
        self._cost, self._excess = np.array(list(starmap(judge, each)))[:, :, 0].T
        self._relieved = self._weights.T @ (self._excess * [each.relieving for each in self.bounds]) > 0

    def along(self, curves: FloatArray) -> FloatArray:
        """(loads, controls)."""
        return np.asarray(self._weights @ curves)

    def reason(self, place: int) -> str:
        """Why a control has no curve, if its effect is known at no load. A twin follows its leader's."""
        known = [surface.evidence.controls[place] for surface in self.surfaces]
        leaders = [each.leader for each in known if each.leader is not None]
        if self._dosed[place]:
            return self.surfaces[0].evidence.pinned.get(place, _DOSED)
        if not all(each.doubt for each in known) or (leaders and not self.reason(leaders[0])):
            return ""
        return next((each for each in known if is_tested(each.effect)), known[len(known) // 2]).doubt

    def best(self, progress: Progress) -> FloatArray:
        lines = self._lines(progress)
        # No correction moves a control in a way that no advice has.
        self._low = np.where((lines < 0).any(axis=0), self._low, self.start)
        self._high = np.where((lines > 0).any(axis=0), self._high, self.start)
        biases, loads = lines[:: self._parts], self.loads[:: self._parts]
        is_barred = np.where(lines.sum(axis=0) > 0, self._barred[1], self._barred[0])
        gaps = np.abs(np.subtract.outer(loads, loads)) / (_FADE_SHARE * np.ptp(loads))
        fading = np.where(is_barred, gaps[:, :, None], 1).min(axis=1).clip(0, 1)
        shares = np.minimum(self._shares[:: self._parts], fading)
        wanted = self._corrected(self._today + biases * shares, progress)
        while (self._breaches(wanted) > self._excess + _TOLERANCE).any():
            wanted = self.start + _RETREAT * (wanted - self.start)
        return self._with_twins(self._entered(wanted))

    def _shares_at(self, at: int) -> FloatArray:
        """How much of its bias each control may have. One that only a test shows fades out beyond it."""
        surface = self.surfaces[at]
        evidence, places = surface.evidence, np.arange(len(self._dosed))
        known = ~np.isin(places, list(evidence.pinned)) & ~self._dosed
        if surface.distance(surface.unmoved[None])[0] > FAR_OUTSIDE:
            return np.zeros(len(places))
        if (tested := evidence.tested) is None:
            return known.astype(np.float64)
        shares = shares_at(tested.regions, self.loads[at], surface.unit)
        return np.asarray(known * np.where(np.isin(places, list(tested.agreed)), 1.0, shares))

    def _inside(self, typed: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The typed limits with a margin. Today's setting may stay within that margin."""
        rooms = np.array([self._today - typed[0], typed[1] - self._today])
        spare = np.ceil(np.nan_to_num(rooms, posinf=0) * _SPARE_ROOM / self._grain).clip(1) * self._grain
        spare = np.minimum(spare, np.where(rooms < 0, (typed[1] - typed[0]) / 2, rooms))
        return typed[0] + spare[0], typed[1] - spare[1]

    def _barred_ways(self) -> BoolArray:
        """(down and up, loads, controls). A breakpoint's bias must be safe up to the next ones."""
        barred = np.array([self._shares == 0] * 2)
        for at, (surface, bounds) in enumerate(zip(self.surfaces, self.bounds, strict=True)):
            for place, way, _ in unsafe_ways(surface, bounds.guards):
                barred[int(way > 0), at, place] = True
        return barred

    def _room(self) -> tuple[FloatArray, FloatArray]:
        """Inside the typed limits, and where each control has been run."""
        seen = np.array([[(c.lowest, c.highest) for c in each.evidence.controls] for each in self.surfaces])
        steps = seen / self._grain[:, None]
        low = np.maximum(self._typed[0], np.ceil(steps.min(axis=(0, 2))) * self._grain)
        high = np.minimum(self._typed[1], np.floor(steps.max(axis=(0, 2))) * self._grain)
        return np.minimum(self.start, low), np.maximum(self.start, high)

    def _advised(self, at: int) -> FloatArray:
        """The bias at one load."""
        surface, bounds = self.surfaces[at], self.bounds[at]
        if bounds.relieving or not (decision := decide_within(surface, bounds, self._seed)):
            # A curve is run for months, so it keeps a typed limit even where that costs NOx.
            free = ~np.isin(range(len(self._dosed)), list(bounds.pinned))
            settings = best_settings(surface, bounds, free, self._seed)[0]
        else:
            settings = decision.settings
            # What is expected at one load would be no figure for a curve.
            self.binding |= {each.tag.name: replace(each, expected=np.nan) for each in decision.binding}
        return np.asarray(np.nan_to_num(settings - surface.present))

    def _lines(self, progress: Progress) -> FloatArray:
        """(loads, controls): each bias as the straight line through its advice, where that counts in full."""
        whole = (self._shares == self._shares.max(axis=0)) & (self._shares > 0)
        # Advice takes time, so a control that is known at fewer loads makes do with those of the others.
        asked: list[int] = []
        for stretch in sorted(map(np.flatnonzero, whole.T[whole.any(axis=0)]), key=len, reverse=True):
            if np.isin(asked, stretch).sum() < _ADVISED_LOADS / 2:
                picks = np.quantile(stretch, np.linspace(0, 1, _ADVISED_LOADS), method="nearest")
                asked = np.union1d(asked, picks).astype(np.int64).tolist()
        advice, lines = np.full(whole.shape, np.nan), np.zeros(whole.shape)
        for number, at in enumerate(asked):
            progress(Update("Advising along the load range", 0.9 * number / len(asked)))
            advice[at] = np.where(whole[at], self._advised(at), np.nan)
        for place, biases in enumerate(advice.T):
            if (own := np.isfinite(biases)).any():
                line = np.polyfit(self.loads[own], biases[own], min(own.sum() - 1, 1))
                loads = self.loads.clip(self.loads[own][0], self.loads[own][-1])
                lines[:, place] = np.polyval(line, loads).clip(biases[own].min(), biases[own].max())
        return lines

    def _entered(self, curves: FloatArray) -> FloatArray:
        """As they would be typed in: in round numbers, within their room, and rising or falling as today."""
        biases = np.round((curves - self.start) / self._grain) * self._grain
        curves, rise = (self.start + biases).clip(self._low, self._high), self.start[-1] - self.start[0]
        old, new = np.sign(rise) * self.start, np.sign(rise) * curves
        has_shape = np.abs(rise) > _SHAPE_SHARE * np.abs(new - old).max(axis=0)
        has_shape &= (-np.diff(old, axis=0)).clip(0).sum(axis=0) <= _WOBBLE_SHARE * np.abs(rise)
        # Where today's curves break a typed limit, keeping it comes before their shape.
        has_shape &= (np.diff(new, axis=0)[self._relieved[1:] | self._relieved[:-1]] >= 0).all(axis=0)
        new = np.where(new > old, np.maximum(old, np.minimum.accumulate(new[::-1])[::-1]), new)
        new = np.where(new < old, np.minimum(old, np.maximum.accumulate(new)), new)
        return np.where(has_shape, np.sign(rise) * new, curves)

    def _breach(self, at: int, settings: FloatArray) -> FloatArray:
        """How far each candidate breaks a limit or works against the aim, as only relieving a limit may."""
        cost, excess = judge(self.surfaces[at], self.bounds[at], settings)
        dearer = (cost - self._cost[at]).clip(0) / (abs(self._cost[at]) or 1)
        return excess if self._weights[at] @ self._relieved else excess + dearer

    def _breaches(self, wanted: FloatArray) -> FloatArray:
        settings = self.along(self._entered(wanted))
        return np.concatenate([self._breach(at, each[None]) for at, each in enumerate(settings)])

    def _corrected(self, wanted: FloatArray, progress: Progress) -> FloatArray:
        """The worst breach is mended by the least change of the biases at and around its load, and so on."""
        gaps = np.subtract.outer(self.loads, self.loads[:: self._parts]) / np.ptp(self.loads)
        steps, is_mendable = np.diag(self._grain), np.ones(len(self.loads), dtype=bool)
        for _ in range(_CORRECTIONS):
            progress(Update("Checking the limits", 0.9))
            breaches = self._breaches(wanted := wanted.clip(self._low, self._high)) * is_mendable
            if breaches[at := int(np.argmax(breaches))] <= _TOLERANCE:
                break
            now, low, high = (self.along(each)[at] for each in (self._entered(wanted), self._low, self._high))
            up, down = np.split(self._breach(at, now + np.vstack([steps, -steps])), 2)
            slopes = (up - down) / 2 * (np.where(up > down, now - low, high - now) > _TOLERANCE)
            is_mendable[at] = slopes.any()
            if is_mendable[at]:
                change = -breaches[at] * slopes / (slopes @ slopes)
                # Rounding would swallow a change of less than half a step.
                change *= self._grain / min(2 * np.abs(change).max(), 1)
                wanted = wanted + np.outer(np.exp(-((gaps[at] / _SPREAD_SHARE) ** 2)), change)
        return wanted

    def _with_twins(self, curves: FloatArray) -> FloatArray:
        for point, surface in enumerate(self.surfaces[:: self._parts]):
            for place, known in enumerate(surface.evidence.controls):
                if (leader := known.leader) is not None:
                    bias = known.ratio * (curves[point, leader] - self.start[point, leader])
                    curves[point, place] += np.round(bias / self._grain[place]) * self._grain[place]
        return np.asarray(np.where(self._curved, curves.clip(*self._typed), curves).round(10))
