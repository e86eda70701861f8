"""Ratios that the unit's description suggests, which no sum of the tags can stand in for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import mode

import numpy as np

from engine.data.signals import Signals
from engine.models.expression import Expression, apply, at_least
from engine.models.lags import Lag
from engine.plant.tag import Quantity

_SPANS, _LONGEST_MEAN_S = (1, 4, 16, 64, 256), 2 * 3600.0
"""Fuel leads the load in every ramp, so only a mean over many minutes tells of the fuel itself."""
_USUAL_STEP_S = 60.0
_LEAST_DIVISOR = 0.25
"""Of its median. Below that the unit is starting or off, and a ratio would run away."""


@dataclass(frozen=True)
class Ratio:
    """The sum of the lags `above` over that of those `below`, which is taken to be at least `floor`."""

    above: tuple[Lag, ...]
    below: tuple[Lag, ...]
    floor: float

    @property
    def expression(self) -> Expression:
        return apply("divide", apply("add", *self.above), at_least(apply("add", *self.below), self.floor))

    def name_in(self, signals: Signals) -> str:
        is_per_load = signals.input_tags[self.below[0].input].quantity is Quantity.LOAD
        return "the mean fuel per load" if is_per_load else "each mill's share of the fuel"

    def delayed(self, rows: int) -> "Ratio":
        above, below = (tuple(replace(lag, delay=rows) for lag in lags) for lags in (self.above, self.below))
        return Ratio(above, below, self.floor)


def with_ratios(lags: Sequence[Lag], ratios: Sequence[Ratio]) -> tuple[Lag, ...]:
    """These lags, and after them the further ones that the ratios read."""
    return (*lags, *sorted({lag for ratio in ratios for lag in ratio.above + ratio.below} - {*lags}))


def suggested_ratios(signals: Signals, inputs: Sequence[int]) -> list[tuple[Ratio, ...]]:
    """In groups that are taken or left whole.

    Fuel per load shows the fuel's quality, which no tag measures. The mills' shares show how high in the
    furnace it is fired, whatever the load.
    """

    def of(quantity: Quantity) -> list[int]:
        """The columns in the commonest unit, since a flow and a current cannot be added."""
        tags = signals.input_tags
        units = {column: tags[column].unit for column in inputs if tags[column].quantity is quantity}
        return [column for column, unit in units.items() if unit == mode(units.values())]

    def ratio(above: list[int], below: list[int], span: int = 1) -> Ratio:
        floor = _LEAST_DIVISOR * float(np.nanmedian(signals.inputs[:, below].sum(axis=1)))
        top, bottom = (tuple(Lag(column, 0, span) for column in columns) for columns in (above, below))
        return Ratio(top, bottom, floor)

    mills, load = of(Quantity.MILL), of(Quantity.LOAD)[:1]
    fuel = of(Quantity.COAL_FLOW) or of(Quantity.FUEL_FLOW) or mills
    longest = max(_LONGEST_MEAN_S / (signals.step_s or _USUAL_STEP_S), 1)
    groups = [
        tuple(ratio([mill], mills) for mill in mills if len(mills) > 1),
        tuple(ratio(fuel, load, span) for span in _SPANS if fuel and span <= longest),
    ]
    return [group for group in groups if group and group[0].floor > 0]
