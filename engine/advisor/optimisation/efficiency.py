"""The price of a setting in boiler efficiency, and the trade-off of NOx against it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.advisor.actuators import Faceplates
from engine.advisor.optimisation.bounds import reach_of
from engine.advisor.optimisation.guards import unknown_after
from engine.advisor.optimisation.search import best_settings
from engine.advisor.optimisation.surface import Surface
from engine.core.arrays import FloatArray
from engine.core.constants import Z_90
from engine.effects.measured import is_boiler
from engine.plant.guards import co_ppm_of
from engine.plant.measures import kelvin_conversion
from engine.plant.tag import Quantity, Tag

BOILER_EFFICIENCY = 90.0
"""Percent. A point of it then saves about 1.1% of the fuel on any large boiler."""

# Carbon that leaves as CO keeps 72% of its heat, carbon gives about 80% of a coal's heat, and the flue gas
# holds about 15% of CO2: 100 × 0.72 × 0.8 / 150,000 points for each ppm.
_POINTS_PER_PPM_CO = 0.0004
# Main or reheat steam that is 10 K cooler raises a unit's heat rate by about a quarter of a percent.
_POINTS_PER_K_STEAM = 0.023
# For a percent of carbon in the ash of a coal with 15% of ash: 0.15 × 33 MJ/kg of carbon over 24 of coal.
_POINTS_PER_PERCENT_CARBON = 0.2
# Combustion measures that halve a coal boiler's NOx commonly add 2 to 3% of carbon to its ash.
_POINTS_PER_SHARE_CUT = 1.0
_RULE_ERROR = 0.15  # Of each loss. Boilers differ by about this much from a rule of thumb.
_EFFICIENCIES = (20.0, 100.0)  # Percent. No heat rate lies between these in any usual unit.
_LOSSES = (Quantity.OXYGEN, Quantity.CO, Quantity.STEAM_TEMPERATURE, Quantity.UNBURNT_CARBON)
_LEVELS = 7  # Enough to draw a curve.


@dataclass(frozen=True)
class TradeOff:
    """The lowest NOx at one O2 level, and the points of efficiency gained over the present settings."""

    oxygen: float
    nox: float
    efficiency: float
    allowed: bool


class Efficiency:
    """By the `heat_rate` output where the effects on that are known, and else by a rule for each loss."""

    def __init__(self, surface: Surface, o2_price: float) -> None:
        self._surface, self._o2_price = surface, o2_price
        unit = surface.unit
        free = [p not in surface.evidence.pinned for p in range(len(unit.controls))]
        unknown = unknown_after(surface, np.where(free, surface.present, np.nan))
        self._outputs = {n: tag for n, tag in enumerate(unit.constraint_tags, 1) if n not in unknown}
        rates = (n for n, tag in self._outputs.items() if tag.quantity is Quantity.HEAT_RATE)
        self.heat_rate = next((number for number in rates if surface.levels[number, 0] > 0), None)

    @cached_property
    def uncounted(self) -> tuple[Quantity, ...]:
        """The losses that nothing measures, or on which the effect of a move is not known."""
        due = _LOSSES if is_boiler(self._surface.unit.description) else _LOSSES[:2]
        counted = self._losses(self._surface.unmoved[None])
        return () if self.heat_rate else tuple(loss for loss in due if loss not in counted)

    def unseen(self, cut_share: FloatArray) -> FloatArray:
        """The points that a cut of NOx may cost in unburnt carbon, where nothing measures that."""
        points = _POINTS_PER_SHARE_CUT if Quantity.UNBURNT_CARBON in self.uncounted else 0.0
        return points * np.maximum(cut_share, 0.0)

    def change(self, settings: FloatArray) -> float:
        """The points gained. NaN within a heat rate's noise, or if only CO's small loss changes."""
        (gain,), (margin,) = self.gains(settings[None])
        losses = (loss[0] for kind, loss in self._losses(settings[None]).items() if kind is not Quantity.CO)
        return float(gain) if (abs(gain) > margin if self.heat_rate else any(losses)) else np.nan

    def gains(self, settings: FloatArray) -> tuple[FloatArray, FloatArray]:
        """For each candidate, the points gained in what is counted, give or take with 90% confidence."""
        surface, number = self._surface, self.heat_rate
        if number is None:
            losses = np.array([np.zeros(len(settings)), *self._losses(settings).values()])
            return -losses.sum(axis=0), Z_90 * _RULE_ERROR * np.linalg.norm(losses, axis=0)
        response, both = surface.evidence.responses[number], np.vstack([surface.unmoved, settings])
        values = surface.outputs(both)[number]
        terms = surface.averaged(response.form.terms(surface.inputs(both)))
        errors = np.array([response.effect(values[0], each - terms[0])[1] for each in terms[1:]])
        is_efficiency = self._outputs[number].unit == "%" or _EFFICIENCIES[0] < values[0] < _EFFICIENCIES[1]
        points = BOILER_EFFICIENCY / values[0]
        return (1 if is_efficiency else -1) * points * (values[1:] - values[0]), Z_90 * points * errors

    def _losses(self, settings: FloatArray) -> dict[Quantity, FloatArray]:
        """In points more than now. Two analysers, or two sides of a reheater, measure one loss."""
        surface, both = self._surface, np.vstack([self._surface.unmoved, settings])
        inputs, outputs = surface.averaged(surface.inputs(both)), surface.outputs(both)
        parts = {Quantity.OXYGEN: [self._o2_price * inputs[:, column] for column in surface.unit.oxygen]}
        for number, tag in self._outputs.items():
            if points := _points_per_unit(tag, surface.unit.measured[number].readings):
                parts.setdefault(tag.quantity, []).append(points * outputs[number])
        means = {quantity: np.mean(each, axis=0) for quantity, each in parts.items() if each}
        return {quantity: (loss[1:] - loss[0]).round(9) for quantity, loss in means.items()}


def _points_per_unit(tag: Tag, readings: FloatArray) -> float | None:
    match tag.quantity:
        case Quantity.CO:
            return _POINTS_PER_PPM_CO * (co_ppm_of(tag, readings) or 0)
        case Quantity.STEAM_TEMPERATURE:
            return -_POINTS_PER_K_STEAM * (kelvin_conversion(tag.unit) or (1,))[0]
    return _POINTS_PER_PERCENT_CARBON if tag.quantity is Quantity.UNBURNT_CARBON else None


def trade_off(surface: Surface, faceplates: Faceplates) -> tuple[TradeOff, ...]:
    """O2 is stepped through its range, and the other firing controls are set at their best each time."""
    unit, settings = surface.unit, faceplates.limits
    bounds = reach_of(surface, settings)
    bounds.pinned.update(faceplates.pinned(surface.evidence))
    free = np.array([p not in bounds.pinned and c not in unit.reagents for p, c in enumerate(unit.controls)])
    free &= bounds.low <= bounds.high
    oxygen = free & np.array([tag.quantity is Quantity.OXYGEN for tag in surface.unit.control_tags])
    if not oxygen.any():
        return ()
    curve, efficiency = [], Efficiency(surface, settings.o2_price)
    for levels in np.unique(np.linspace(bounds.low[oxygen], bounds.high[oxygen], _LEVELS), axis=0):
        fixed = surface.unmoved
        fixed[oxygen] = levels
        best, allowed = best_settings(surface, bounds, free & ~oxygen, settings.seed, fixed)
        gain = efficiency.gains(best[None])[0][0]
        nox = surface.outputs(best[None])[0, 0]
        curve.append(TradeOff(float(levels.mean()), float(nox), float(gain), allowed))
    return tuple(curve)
