"""Hourly means laid out by day and hour, for a heat map."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.core.constants import DAY_S, HOUR_S
from engine.data.permit import Averaging
from engine.emissions.account import Account
from engine.emissions.compliance import Compliance
from engine.emissions.means import Series
from engine.plant.clock import Clock, Interval, moment_text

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


def calendar_of(account: Account, found: Compliance | None) -> Calendar:
    """Of a limit's tag and in its unit, or else of the pollutant in view."""
    clock, slots = account.clock, account.slots
    readings = account.stack.readings(found.limit.tag) if found else account.ledger.readings
    values, _ = readings.on_basis(found.limit.unit if found else "")
    hours = Series(clock, account.stack.permit, values, readings.operation.counted).means(
        Averaging(Interval.HOUR)
    )
    first, last = (int(clock.wall[slot] // DAY_S) for slot in (slots.start, slots.stop - 1))
    inside = (hours.stop > slots.start) & (hours.first < slots.stop)
    cells = (hours.start // HOUR_S).astype(np.int64) - 24 * first
    means, (unchecked, exceeded) = (
        np.full(24 * (last - first + 1), np.nan),
        np.zeros((2, 24 * (last - first + 1)), bool),
    )
    np.fmax.at(means, cells[inside & hours.valid], hours.mean[inside & hours.valid])
    unchecked[cells[inside & ~hours.valid]] = True
    over = np.zeros(len(clock), dtype=bool)
    for each in found.exceedances if found else ():
        over[each.slots] = True
    if len(cells):
        exceeded[cells[inside & np.logical_or.reduceat(over & readings.operation.counted, hours.first)]] = (
            True
        )
    known = means[np.isfinite(means)]
    low, high = np.quantile(known, _SCALE).tolist() if len(known) else (np.nan, np.nan)
    heat = ((means - low) / (high - low or 1.0)).clip(0, 1)
    days = tuple(_day(clock, day) for day in range(first, last + 1))
    unit = found.unit if found else account.ledger.unit
    grids = means.reshape(-1, 24), heat.reshape(-1, 24), unchecked.reshape(-1, 24), exceeded.reshape(-1, 24)
    return Calendar(readings.gas.tag.title, unit, days, (low, high), *grids)


def _day(clock: Clock, number: int) -> str:
    return moment_text(number * DAY_S, dated=True)[:10] if clock.dated else f"Day {number + 1}"
