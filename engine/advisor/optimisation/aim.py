"""The decision for the user's aim: the lowest NOx, or the lowest cost that keeps the permit."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from engine.advisor.case import Case
from engine.advisor.optimisation.bounds import Bounds, bounds_of
from engine.advisor.optimisation.decision import Decision, decide, withhold
from engine.advisor.optimisation.efficiency import Efficiency
from engine.advisor.optimisation.money import Rates
from engine.advisor.optimisation.surface import Surface
from engine.advisor.settings import AdvisorSettings, Aim
from engine.core.arrays import FloatArray
from engine.core.constants import Z_90
from engine.plant.tag import Location

# Costs are in points of efficiency. The search passes over 0.2% of a cost, and so at least 0.005 points.
_BASE_POINTS = 2.5
_POINTS_PER_SHARE_OVER = 100.0  # Of NOx over its ceiling. No move saves a point for a percent of NOx.
_USED_ROOM = 0.75  # Of the room that the permit leaves. The rest is for the error of the effects.

_NO_SURE_SAVING = "No move is sure to save money. The aim of the lowest NOx shows what a cut would cost."


def decide_for(
    case: Case,
    surface: Surface,
    limits: AdvisorSettings,
    rates: Rates | None,
    pinned: Mapping[int, str],
) -> tuple[Bounds, Decision]:
    bounds = bounds_for(case, surface, limits, rates)
    bounds = replace(bounds, pinned={**bounds.pinned, **pinned})
    decision = decide_within(surface, bounds, limits.seed)
    return (bounds, decision) if decision else decide_for(case, surface, limits, None, pinned)


def bounds_for(case: Case, surface: Surface, limits: AdvisorSettings, rates: Rates | None) -> Bounds:
    """Where NOx has a price and fuel has none, the lowest NOx is the lowest cost that is known."""
    by_nox = case.aim is Aim.NOX or (case.is_priced and not case.prices.fuel_price)
    price = case.prices.tonne_price if case.location is Location.STACK else case.prices.reagent_price
    is_free = limits.aim is Aim.COST and not price
    cost = None if by_nox or rates is None else _Cost(surface, limits, rates, is_free=is_free)
    return replace(bounds_of(surface, limits, either_way=bool(cost and cost.may_rise)), cost=cost)


def decide_within(surface: Surface, bounds: Bounds, seed: int) -> Decision | None:
    """None where a guard must be brought back inside its limit without regard to the cost."""
    decision, cost = decide(surface, bounds, seed), bounds.cost
    if not isinstance(cost, _Cost) or decision.obstacle or cost.pays(decision.settings):
        return decision
    if not bounds.relieving:
        return withhold(surface.evidence, _NO_SURE_SAVING, bounds.pinned)
    # A guard that is past its limit comes before money.
    return decision if cost.keeps_nox(decision.settings) else None


class _Cost:
    """NOx may rise only up to a known limit, and only if its cost is known or the user says it `is_free`."""

    def __init__(self, surface: Surface, limits: AdvisorSettings, rates: Rates, *, is_free: bool) -> None:
        self._surface, self._efficiency = surface, Efficiency(surface, limits.o2_price)
        self._nox, per_cut = float(surface.levels[0].mean()), rates.cut / rates.point
        self._points_per_cut = float(np.nan_to_num(per_cut))
        highest = rates.ceiling - Z_90 * surface.evidence.noise
        # A long mean may need what this moment has to spare, so the usual NOx must have the room too.
        room = _USED_ROOM * (highest - max(self._nox, surface.unit.usual_nox))
        self.may_rise = rates.whole and 0 < room < np.inf and (is_free or per_cut >= 0)
        self._ceiling = min(highest, self._nox + (room if self.may_rise else 0))

    def __call__(self, settings: FloatArray, nox: FloatArray) -> FloatArray:
        """A gain of efficiency counts only as far as it is sure."""
        gain, margin = self._gains(settings, nox)
        over = _POINTS_PER_SHARE_OVER * (nox - self._ceiling).clip(0) / (self._nox or 1)
        return np.asarray(_BASE_POINTS + self._points_per_cut * nox + over - gain + margin)

    def keeps_nox(self, settings: FloatArray) -> bool:
        return bool(self._surface.outputs(settings[None])[0, 0] <= self._ceiling)

    def pays(self, settings: FloatArray) -> bool:
        """Whether the saving is beyond its margin, or the permit needs a cut that is."""
        change, deviation = self._surface.change(self._surface.unmoved, settings)
        (gain,), (margin,) = self._gains(settings[None], np.array([self._nox + change]))
        if self._nox > self._ceiling:
            return -change > Z_90 * deviation
        per_cut = self._points_per_cut
        return bool(gain - per_cut * change > np.hypot(margin, per_cut * Z_90 * deviation))

    def _gains(self, settings: FloatArray, nox: FloatArray) -> tuple[FloatArray, FloatArray]:
        """A loss that nothing measures is not taken for none."""
        gain, margin = self._efficiency.gains(settings)
        return gain - self._efficiency.unseen(1 - nox / (self._nox or 1)), margin
