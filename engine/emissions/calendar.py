"""Hourly means laid out by day and hour, for a heat map."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.core.constants import DAY_S, HOUR_S
from engine.data.permit import Averaging
from engine.emissions.account import Account
from engine.emissions.compliance import Compliance
from engine.emissions.means import Series
from engine.emissions.periods import date_text
from engine.plant.clock import Interval
from engine.plant.timeline import TagPeriod

_SCALE = (0.02, 0.98)  # Quantiles, so that one peak does not leave every other hour pale.


@dataclass(frozen=True, eq=False)
class Calendar:
    """The arrays are (days, 24). `heat` places each mean between the ends of the `scale`, from 0 to 1.

    Of the hour that autumn repeats, the higher mean is shown.
    """

    tag: str
    unit: str
    days: tuple[str, ...]
    scale: tuple[float, float]
    means: FloatArray
    heat: FloatArray
    unchecked: BoolArray
    exceeded: BoolArray
    first_hour: TagPeriod

    def hour(self, day: int, hour: int) -> TagPeriod:
        tag, start, end = self.first_hour
        later = (24 * day + hour) * (end - start)
        return TagPeriod(tag, start + later, end + later)


def calendar_of(account: Account, found: Compliance | None) -> Calendar:
    """Of a limit's tag and in its unit, or else of the pollutant in view."""
    clock, slots = account.clock, account.slots
    readings, unit = account.plotted(found)
    values, counted = readings.on_basis(found.limit.unit if found else "")[0], readings.operation.counted
    hours = Series(clock, account.stack.permit, values, counted).means(Averaging(Interval.HOUR))
    days = range(int(clock.wall[slots.start] // DAY_S), int(clock.wall[slots.stop - 1] // DAY_S) + 1)
    hours = hours.only(hours.touching(slots))
    cells = (hours.start // HOUR_S).astype(np.int64) - 24 * days.start
    means = np.full((len(days), 24), np.nan)
    np.fmax.at(means.reshape(-1), cells[hours.valid], hours.mean[hours.valid])
    unchecked, exceeded = np.zeros((2, *means.shape), dtype=bool)
    unchecked.flat[cells[~hours.valid]] = True
    over = np.zeros(len(clock))
    for each in found.exceedances if found else ():
        over[each.slots] = clock.seconds[each.slots]
    exceeded.flat[cells[hours.seconds(over * counted) > 0]] = True
    known = means[np.isfinite(means)]
    low, high = np.quantile(known, _SCALE).tolist() if len(known) else (np.nan, np.nan)
    heat = ((means - low) / (high - low or 1.0)).clip(0, 1)
    names = tuple(date_text(day * DAY_S) if clock.dated else f"Day {day + 1}" for day in days)
    tag, midnight = readings.gas.tag, days.start * DAY_S
    first_hour = TagPeriod(tag.name, clock.position(midnight), clock.position(midnight + HOUR_S))
    return Calendar(tag.title, unit, names, (low, high), means, heat, unchecked, exceeded, first_hour)
