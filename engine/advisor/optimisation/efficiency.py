"""The price of a setting in boiler efficiency, and the trade-off of NOx against it."""

from dataclasses import dataclass, replace

import numpy as np

from engine.advisor.actuators import Faceplates
from engine.advisor.optimisation.bounds import reach_of
from engine.advisor.optimisation.search import best_settings
from engine.advisor.optimisation.surface import Surface
from engine.core.arrays import FloatArray
from engine.plant.measures import kelvin_conversion, ppm_per_unit
from engine.plant.tag import Quantity

# Carbon that leaves as CO keeps 72% of its heat, carbon gives about 80% of a coal's heat, and the flue gas
# holds about 15% of CO2: 100 × 0.72 × 0.8 / 150,000 points for each ppm.
_POINTS_PER_PPM_CO = 0.0004
# Main or reheat steam that is 10 K cooler raises a unit's heat rate by about a quarter of a percent.
_POINTS_PER_K_STEAM = 0.023
_LEVELS = 7  # Enough to draw a curve.


@dataclass(frozen=True)
class TradeOff:
    """The lowest NOx at one O2 level, and the points of efficiency gained over the present settings."""

    oxygen: float
    nox: float
    efficiency: float
    allowed: bool


def efficiency_change(surface: Surface, settings: FloatArray, o2_price: float) -> FloatArray:
    """For each candidate, the points gained through flue-gas loss, unburnt CO and steam temperature.

    NaN without an O2 input, and where only reagent can be advised on, which changes none of them.
    """
    unit, known = surface.unit, surface.evidence.controls
    oxygen = unit.oxygen
    if not oxygen or all(
        c in unit.reagents or each.doubt for c, each in zip(unit.controls, known, strict=True)
    ):
        return np.full(len(settings), np.nan)
    settings = np.vstack([surface.unmoved, settings])
    loss = o2_price * surface.inputs(settings)[:, oxygen].reshape(len(settings), -1).mean(axis=1)
    outputs = list(zip(unit.constraint_tags, surface.outputs(settings)[1:], strict=True))
    # Two analysers, or two sides of a reheater, measure one loss.
    if co := [
        (ppm_per_unit(t.unit, Quantity.CO) or 1) * values
        for t, values in outputs
        if t.quantity is Quantity.CO
    ]:
        loss += _POINTS_PER_PPM_CO * np.mean(co, axis=0)
    if steam := [
        (kelvin_conversion(t.unit) or (1,))[0] * values
        for t, values in outputs
        if t.quantity is Quantity.STEAM_TEMPERATURE
    ]:
        loss -= _POINTS_PER_K_STEAM * np.mean(steam, axis=0)
    return np.asarray(loss[0] - loss[1:])


def trade_off(surface: Surface, faceplates: Faceplates) -> tuple[TradeOff, ...]:
    """O2 is stepped through its range, and the other firing controls are set at their best each time."""
    unit, settings = surface.unit, faceplates.limits
    bounds = reach_of(surface, replace(settings, hold=None))
    bounds.pinned.update(faceplates.pinned(surface.evidence))
    free = np.array([p not in bounds.pinned and c not in unit.reagents for p, c in enumerate(unit.controls)])
    free &= bounds.low <= bounds.high
    oxygen = free & np.array([tag.quantity is Quantity.OXYGEN for tag in surface.unit.control_tags])
    if not oxygen.any():
        return ()
    curve = []
    for levels in np.unique(np.linspace(bounds.low[oxygen], bounds.high[oxygen], _LEVELS), axis=0):
        fixed = surface.unmoved
        fixed[oxygen] = levels
        best, allowed = best_settings(surface, bounds, free & ~oxygen, settings.seed, fixed)
        efficiency = efficiency_change(surface, best[None], settings.o2_price)[0]
        nox = surface.outputs(best[None])[0, 0]
        curve.append(TradeOff(float(levels.mean()), float(nox), float(efficiency), allowed))
    return tuple(curve)
