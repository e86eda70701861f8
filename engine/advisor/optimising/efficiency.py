"""The price of a setting in boiler efficiency, and the trade-off of NOx against it."""

from dataclasses import dataclass

import numpy as np

from engine.advisor.optimising.bounds import Bounds
from engine.advisor.optimising.search import best_settings
from engine.advisor.optimising.surface import Surface
from engine.advisor.settings import AdvisorSettings
from engine.core.arrays import BoolArray, FloatArray
from engine.data.tags import Quantity
from engine.data.units import ppm_per_unit

# Carbon that leaves as CO keeps 72% of its heat, carbon gives about 80% of a coal's heat, and the flue gas
# holds about 15% of CO2: 100 × 0.72 × 0.8 / 150,000 points for each ppm.
_POINTS_PER_PPM_CO = 0.0004
_LEVELS = 7


@dataclass(frozen=True)
class TradeOff:
    """The lowest NOx at one O2 level, and the points of efficiency gained over the present settings."""

    oxygen: float
    nox: float
    efficiency: float
    allowed: bool


def efficiency_change(surface: Surface, settings: FloatArray, o2_price: float) -> FloatArray:
    """For each candidate, the points gained through flue-gas loss and unburnt CO; NaN without an O2 input."""
    unit = surface.unit
    oxygen = unit.of_quantity(Quantity.OXYGEN)
    if not oxygen:
        return np.full(len(settings), np.nan)
    settings = np.vstack([surface.unmoved, settings])
    loss = o2_price * surface.inputs(settings)[:, oxygen].reshape(len(settings), -1).mean(axis=1)
    for tag, values in zip(unit.constraint_tags, surface.outputs(settings)[1:], strict=True):
        if tag.quantity is Quantity.CO and (ppm := ppm_per_unit(tag.unit, Quantity.CO)):
            loss += _POINTS_PER_PPM_CO * ppm * values
            break
    return np.asarray(loss[0] - loss[1:])


def trade_off(
    surface: Surface, bounds: Bounds, free: BoolArray, settings: AdvisorSettings
) -> tuple[TradeOff, ...]:
    """O2 is stepped through its range, and the other `free` controls are set at their best each time."""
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
