"""A pollutant's time and tonnes above its limits, each counted once however many limits it broke."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.core.constants import HOUR_S
from engine.data.permit import Averaging
from engine.emissions.compliance import Compliance
from engine.emissions.ledger import Ledger
from engine.emissions.means import Series, ratio
from engine.plant.clock import Interval


@dataclass(frozen=True, eq=False)
class Excess:
    """By slot, and zero outside the exceedances. The tonnes lack those of the `massless` slots.

    Of a day or a month over its limit, only the hours whose own mean lay above that limit are `high`.
    """

    hours: FloatArray
    tonnes: FloatArray
    massless: BoolArray
    high: BoolArray


def excess_of(ledger: Ledger, limits: Sequence[Compliance]) -> Excess:
    """The mass above a limit is the period's mass times (1 - limit / mean).

    A longer period adds only what the shorter ones within it have not counted, spread as its mass is.
    """
    clock, operation = ledger.stack.clock, ledger.readings.operation
    hours = clock.seconds / HOUR_S * operation.share * operation.counted
    mass = np.nan_to_num(ledger.known_kg_per_hour) * hours / 1000
    tonnes, (over, high) = np.zeros(len(clock)), np.zeros((2, len(clock)), dtype=bool)
    for found in sorted(limits, key=lambda found: (found.limit.averaging.longest_s, -found.value)):
        assert found.means
        above = np.nan_to_num(mass * (1 - ratio(np.array(found.value), found.means.on_slots(len(clock)))))
        values = ledger.readings.on_basis(found.limit.unit)[0]
        hourly = Series(clock, ledger.stack.permit, values, operation.counted).means(Averaging(Interval.HOUR))
        is_high = hourly.on_slots(len(clock)) > found.value
        for each in found.exceedances:
            over[slots := each.slots] = True
            is_long = found.limit.averaging.longest_s > HOUR_S and each.averaged == slots
            high[slots] |= is_high[slots] if is_long and is_high[slots].any() else True
            if (more := above[slots].sum() - tonnes[slots].sum()) > 0:
                tonnes[slots] += more * above[slots] / above[slots].sum()
    return Excess(hours * over, tonnes, np.isnan(ledger.known_kg_per_hour) | bool(ledger.part), high)
