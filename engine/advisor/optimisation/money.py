"""What a change of NOx, of efficiency and of reagent is worth at a load, at the user's prices."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.advisor.case import Case
from engine.advisor.optimisation.efficiency import BOILER_EFFICIENCY, Efficiency
from engine.advisor.optimisation.surface import Surface
from engine.advisor.recording import running_end
from engine.advisor.settings import Aim
from engine.core.arrays import FloatArray
from engine.core.errors import InputError
from engine.core.series import median
from engine.core.text import figure, listed
from engine.emissions.stack import Stack
from engine.plant.tag import Location, Quantity
from engine.scr.balance import removal
from engine.scr.ducts import read_ducts

_KG_PER_TONNE = 1000.0


@dataclass(frozen=True)
class Worth:
    """The money gained in an hour, by each part that the advice bears on. NaN is not known."""

    currency: str
    parts: dict[str, float]

    @property
    def total(self) -> float:
        """Of the parts that are known; NaN if none is."""
        known = [gain for gain in self.parts.values() if math.isfinite(gain)]
        return sum(known) if known else math.nan

    def gain(self, hours: float = 1.0) -> str:
        """'save 12 EUR' or 'cost 3.5 EUR'."""
        money = f"{figure(abs(hours * self.total), 2)} {self.currency}".strip()
        return f"{'cost' if self.total < 0 else 'save'} {money}"

    @property
    def sentence(self) -> str:
        told = (
            f"{part} {'+' * (gain > 0)}{figure(gain, 2) or 'not known'}" for part, gain in self.parts.items()
        )
        return f"{self.currency or 'Money'} gained in an hour: {listed(told)}."


@dataclass(frozen=True)
class Rates:
    """Money in an hour for a `point` of efficiency and for a `cut` of the target by one unit; NaN is unknown.

    The permit is kept up to the `ceiling` of the target. It is infinite where no limit is known to bear on
    it. Where a limit or a cap cannot be put in its terms, the ceiling is not `whole`. The efficiency
    leaves out the `uncounted` losses.
    """

    point: float
    cut: float
    ceiling: float
    whole: bool
    uncounted: tuple[Quantity, ...]


class Tariff:
    """The flows that prices apply to, as the record shows them at each load."""

    def __init__(self, case: Case) -> None:
        self._case, self._target = case, case.unit.target.name
        self._at_stack = case.location is Location.STACK

    def rates(self, surface: Surface) -> Rates | None:
        """None where neither the aim nor a price asks for them."""
        if not (self._case.is_priced or self._case.aim is Aim.COST):
            return None
        load = float(surface.unit.loads_of(surface.points).mean())
        prices, permit, recipe = self._case.prices, self._case.permit, self._case.recipe

        def priced(price: float | None, flow: Callable[[Stack], FloatArray | float]) -> float:
            return np.nan if price is None else price and price * self._usual(flow, load)

        def is_nox(name: str) -> bool:
            # The SCR holds the stack where it is, whatever enters it.
            at_stack = self._at_stack and name in recipe.names and recipe.tag(name).quantity is Quantity.NOX
            return at_stack or name == self._target

        def ceiling(name: str, value: float, unit: str) -> float:
            def per_limit(stack: Stack) -> FloatArray:
                gas = stack.gas(name)
                read = stack.plausible(name) * gas.factor(gas.wanted(unit))
                return stack.plausible(self._target) / np.where(read > 0, read, np.nan)

            return value * self._usual(per_limit, load)

        point = priced(prices.fuel_price, lambda stack: stack.gas(self._target).megawatts())
        if self._at_stack:
            cut = priced(prices.tonne_price, lambda s: s.gas(self._target).kg_per_hour() / _KG_PER_TONNE)
        else:
            cut = priced(prices.reagent_price, lambda stack: self._reagent_per_unit)
        limits = (limit for limit in permit.limits if is_nox(limit.tag))
        ceilings = [ceiling(limit.tag, limit.value, limit.unit) for limit in limits if limit.value]
        whole = not (np.isnan(ceilings).any() or any(is_nox(cap.tag) for cap in permit.caps))
        typed = self._case.settings.limit(self._target).bounds[1]
        uncounted = Efficiency(surface, self._case.settings.o2_price).uncounted
        return Rates(point / BOILER_EFFICIENCY, cut, float(np.nanmin([typed, *ceilings])), whole, uncounted)

    def worth(self, rates: Rates, cut: float, efficiency: float, reagent: float) -> Worth:
        """`reagent` is the flow that a new dose saves. That leaves the furnace as it is."""
        prices = self._case.prices
        parts = {"NOx" if self._at_stack else "reagent": rates.cut * cut}
        if reagent:
            parts["reagent"] = reagent * (np.nan if prices.reagent_price is None else prices.reagent_price)
        else:
            parts["fuel"] = rates.point * efficiency
            if Quantity.UNBURNT_CARBON in rates.uncounted and math.isfinite(parts["fuel"]):
                # Every cut pays something there, so the sum must not pass for whole.
                parts[Quantity.UNBURNT_CARBON.value] = math.nan
        return Worth(prices.currency, parts)

    def _usual(self, flow: Callable[[Stack], FloatArray | float], load: float) -> float:
        """NaN where the record cannot give it."""
        unit = self._case.unit
        with suppress(InputError):
            stack = self._stack
            running = np.where(stack.operation.running, 0.0, np.nan)
            loads = running if unit.load is None else running + stack.plausible(unit.tags[unit.load].name)
            values = flow(stack) + 0 * loads
            if (known := np.isfinite(values)).any():
                return median(values[known][unit.near_load(loads[known], load)])
        return np.nan

    @cached_property
    def _stack(self) -> Stack:
        case = self._case
        return Stack(running_end(case.unit, case.history), case.recipe, case.permit, self._target)

    @cached_property
    def _reagent_per_unit(self) -> FloatArray:
        """Reagent goes with inlet less outlet NOx, and every duct's inlet falls by the target's share."""
        stack = self._stack
        flow, target = np.zeros(len(stack.clock)), stack.plausible(self._target)
        for duct in read_ducts(stack.dataset, stack.recipe, stack.permit).ducts:
            if not (duct.inlet and duct.outlet and duct.reagent):
                return flow + np.nan
            removed = removal(duct.inlet.values, duct.outlet.values)
            flow += duct.reagent.values / np.where(removed > 0, removed, np.nan)
        return flow / np.where(target > 0, target, np.nan)
