"""The smoothest curves of low NOx that keep every limit, at the breakpoints and between them."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from engine.advisor.actuators import SignalOffsets
from engine.advisor.optimisation.bounds import Bounds, bounds_of, reach_of
from engine.advisor.optimisation.decision import decide
from engine.advisor.optimisation.search import best_settings, judge
from engine.advisor.optimisation.surface import Surface
from engine.advisor.settings import AdvisorSettings
from engine.advisor.tuning.usual_operation import surface_at_load
from engine.core.arrays import FloatArray
from engine.core.progress import Progress, Update
from engine.effects.evidence import Evidence
from engine.effects.operating_curves import hats
from engine.effects.unit import FAR_OUTSIDE
from engine.plant.tag import Quantity

_CHECKED_LOADS = 24  # The limits are checked at so many. Between two an output is all but straight.
_SWEEPS = 5  # By then no breakpoint moves by more than a stop.
_STRIDES = (-8, -3, -1, 1, 3, 8)  # In stops of one control.
_JOINT_TRIES = 24  # Moves of all controls at once, which can follow a limit where single ones cannot.
_RETREATS = (0.0, 0.25, 0.5, 0.75, 0.9)  # Shares of a breakpoint's bias that are kept.
_COST_OF_BENDING = 0.1  # As a share of NOx, for a kink of a control's whole range.
_COST_OF_TURNING = 0.4  # The same for turning back by as much, which a zigzag's small gain never pays.
_COST_OF_MOVING = 0.002  # As a share of NOx, for a bias of a control's whole range.
_COST_OF_BREAKING = 1e3  # Outweighs any gain.
_TOLERANCE = 1e-6

_DOSED = "It must follow the NOx that it meets, and the data does not show how much of it that takes."


def _for_relief(surface: Surface, settings: AdvisorSettings, bounds: Bounds) -> Bounds:
    """Beside a load at which an output is past a typed limit, a control may also move to more NOx."""
    reach, known = reach_of(surface, settings), surface.evidence.controls
    oxygen = np.array([tag.quantity is Quantity.OXYGEN for tag in surface.unit.control_tags])
    low = np.where(oxygen, bounds.low, reach.low)
    pinned = {
        place: why
        for place, why in bounds.pinned.items()
        if known[place].doubt or low[place] > reach.high[place]
    }
    return replace(bounds, low=low, high=reach.high, pinned=pinned, relieving=True)


class CurveSearch:
    """Curves are (breakpoints, controls). `start` are today's, brought inside the typed limits.

    The advice at each breakpoint is improved one breakpoint at a time, judged at the `loads` beside it.
    """

    def __init__(
        self, evidence: Evidence, offsets: SignalOffsets, breakpoints: FloatArray, today: FloatArray
    ) -> None:
        unit, parts = evidence.unit, max(-(-_CHECKED_LOADS // (len(breakpoints) - 1)), 2)
        between = [np.linspace(*ends, parts, endpoint=False) for ends in pairwise(breakpoints)]
        self.loads = np.append(np.concatenate(between), breakpoints[-1])
        limits = [offsets.at_load(load).limits for load in self.loads]
        self._seed, self._parts, self._breakpoints = limits[0].seed, parts, breakpoints
        self._weights = hats(self.loads, breakpoints)
        self._dosed = np.isin(unit.controls, unit.reagents)
        self.surfaces = [
            surface_at_load(evidence, *each) for each in zip(self.loads, self.along(today), strict=True)
        ]
        self._bounds = list(map(bounds_of, self.surfaces, limits))
        self._typed = np.transpose([bounds.typed for bounds in self._bounds[::parts]], (2, 0, 1))
        beside = self._weights @ self._weights.T > 0
        for at in np.flatnonzero(beside @ np.array([bounds.relieving for bounds in self._bounds])).tolist():
            self._bounds[at] = _for_relief(self.surfaces[at], limits[at], self._bounds[at])
        for surface, bounds in zip(self.surfaces, self._bounds, strict=True):
            bounds.pinned.update(dict.fromkeys(np.flatnonzero(self._dosed).tolist(), _DOSED))
            if surface.distance(surface.unmoved[None])[0] > FAR_OUTSIDE:
                bounds.pinned.update(
                    dict.fromkeys(range(today.shape[1]), "The data does not cover this load.")
                )
        self._curved = np.array([not self.reason(place) for place in range(today.shape[1])])
        self.start = np.where(self._curved, today.clip(*self._typed), today)
        self._grain = np.max([bounds.grain for bounds in self._bounds], axis=0)
        self._spans = np.max(
            [[c.highest - c.lowest or 1 for c in s.evidence.controls] for s in self.surfaces], 0
        )
        self._base = self.along(self.start)
        pinned = np.array([[place in b.pinned for place in range(today.shape[1])] for b in self._bounds])
        self._low = np.where(pinned, self._base, np.fmin([b.low for b in self._bounds], self._base))
        self._high = np.where(pinned, self._base, np.fmax([b.high for b in self._bounds], self._base))
        self._free = (self._weights.T > 0) @ pinned == 0
        each = zip(self.surfaces, self._bounds, self._base, strict=True)
        judged = [judge(surface, bounds, base[None]) for surface, bounds, base in each]
        self._nox, self._excess = np.array(judged)[:, :, 0].T

    def along(self, curves: FloatArray) -> FloatArray:
        """(loads, controls)."""
        return self._weights @ curves

    def reason(self, place: int) -> str:
        """Why a control has no curve, if its effect is known at no load. A twin follows its leader's."""
        known = [surface.evidence.controls[place] for surface in self.surfaces]
        leaders = [each.leader for each in known if each.leader is not None]
        if self._dosed[place]:
            return self.surfaces[0].evidence.pinned.get(place, _DOSED)
        if not all(each.doubt for each in known) or (leaders and not self.reason(leaders[0])):
            return ""
        return (
            next((s for s in self.surfaces if s.evidence.region), self.surfaces[0])
            .evidence.controls[place]
            .doubt
        )

    def best(self, progress: Progress) -> FloatArray:
        curves, random = self.start.copy(), np.random.default_rng(self._seed)
        moved = np.zeros(curves.shape, dtype=bool)
        for point, at in enumerate(range(0, len(self.loads), self._parts)):
            progress(Update("Advising at each breakpoint", 0.5 * point / len(curves)))
            surface, bounds = self.surfaces[at], self._bounds[at]
            if bounds.relieving and self._excess[self._weights[:, point] > 0].any():
                # A curve is run for months, so it keeps a typed limit even where that costs NOx.
                advised = best_settings(surface, bounds, self._free[point], self._seed)[0]
            else:
                advised = decide(surface, bounds, self._seed).settings
            moved[point] = self._free[point] & np.isfinite(advised)
            curves[point] = np.where(moved[point], advised, curves[point])
        # A control that gains little at one breakpoint need not dip back to today's curve there.
        beside = np.pad(moved, ((1, 1), (0, 0)), constant_values=False)
        self._free &= moved | (beside[:-2] & beside[2:])
        for sweep in range(_SWEEPS):
            progress(Update("Smoothing the curves", 0.5 + 0.5 * sweep / _SWEEPS))
            for point in np.flatnonzero(self._free.any(axis=1)).tolist():
                tries = self._tries(curves, point, random)
                curves = tries[np.argmin(self._costs(tries, point))]
        return self._with_twins(self._made_safe(curves))

    def _tries(self, curves: FloatArray, point: int, random: np.random.Generator) -> FloatArray:
        """(tries, breakpoints, controls): the curves as they are, and with other values at one breakpoint."""
        own, start, at = curves[point], self.start[point], point * self._parts
        strides = [stride * np.diag(self._grain) for stride in _STRIDES]
        joint = self._grain * random.integers(-3, 4, (_JOINT_TRIES, len(own)))
        retreats = np.outer(np.subtract(_RETREATS, 1), own - start)
        values = np.round((own + np.vstack([*strides, joint, retreats])) / self._grain) * self._grain
        values = np.where(self._free[point], values.round(10).clip(self._low[at], self._high[at]), start)
        tries = np.tile(curves, (len(values) + 2, 1, 1))
        tries[1:, point] = np.vstack([start, values])
        return tries

    def _judged(self, tries: FloatArray, at: int) -> tuple[FloatArray, FloatArray, FloatArray]:
        """At one load: NOx as a share of today's, how far limits are broken, and how far more so."""
        settings = self._weights[at] @ tries
        nox, excess = judge(self.surfaces[at], self._bounds[at], settings)
        share = nox / (abs(self._nox[at]) or 1.0)
        strays = np.maximum(self._low[at] - settings, settings - self._high[at]).clip(0) / self._spans
        worse = strays.sum(axis=1) + (excess - self._excess[at]).clip(0)
        # Only bringing an output back inside a typed limit may cost NOx.
        dearer = (
            0.0 if self._bounds[at].relieving else (nox - self._nox[at]).clip(0) / (abs(self._nox[at]) or 1)
        )
        return share, excess, worse + dearer

    def _costs(self, tries: FloatArray, point: int) -> FloatArray:
        beside = np.flatnonzero(self._weights[:, point]).tolist()
        share, excess, worse = np.sum([self._judged(tries, at) for at in beside], axis=0) / self._parts
        widths = np.diff(self._breakpoints)
        slopes = np.diff(tries, axis=1) / widths[:, None] * widths.mean() / self._spans
        # Where a curve must return to today's, its kink is no zigzag.
        smooth = self._free[:-2] & self._free[1:-1] & self._free[2:]
        bending = np.sum((np.diff(slopes, axis=1) * smooth) ** 2, axis=(1, 2))
        turns = np.minimum(np.abs(slopes[:, 1:]), np.abs(slopes[:, :-1])) * (
            slopes[:, 1:] * slopes[:, :-1] < 0
        )
        moving = np.sum(np.abs(tries - self.start) / self._spans, axis=(1, 2))
        penalties = _COST_OF_BENDING * bending + _COST_OF_MOVING * moving
        penalties += _COST_OF_TURNING * np.sum(turns * smooth, axis=(1, 2))
        return np.asarray(share + penalties + _COST_OF_BREAKING * (excess + worse))

    def _made_safe(self, curves: FloatArray) -> FloatArray:
        """Wherever the search has left anything worse than today, the breakpoints beside it go back."""
        while True:
            worse = np.array([self._judged(curves[None], at)[2][0] for at in range(len(self.loads))])
            back = (self._weights[worse > _TOLERANCE] > 0).any(axis=0) & (curves != self.start).any(axis=1)
            if not back.any():
                return curves
            curves[back] = self.start[back]

    def _with_twins(self, curves: FloatArray) -> FloatArray:
        for point, surface in enumerate(self.surfaces[:: self._parts]):
            for place, known in enumerate(surface.evidence.controls):
                if (leader := known.leader) is not None:
                    bias = known.ratio * (curves[point, leader] - self.start[point, leader])
                    curves[point, place] += np.round(bias / self._grain[place]) * self._grain[place]
        return np.asarray(np.where(self._curved, curves.clip(*self._typed), curves).round(10))
