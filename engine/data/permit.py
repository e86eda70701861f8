"""The unit's permit as the user types it: limits, the tags that they rest on, and the rules for valid data.

It is kept with the plant data, and read by `engine.emissions` and by monitoring alike.
"""

import math
import re
from dataclasses import dataclass, replace
from typing import Self

from engine.core.errors import InputError
from engine.data.recipe import Exclusion
from engine.importing.time.notation import format_duration
from engine.plant.clock import Interval
from engine.plant.measures import AIR_OXYGEN

_LONGEST_DAYS = 366  # No permit averages over more than a year.
_MINUTES = {"min": 1, "minute": 1, "h": 60, "hr": 60, "hour": 60}


_CALENDAR = {
    Interval.HOUR: "hourly",
    Interval.DAY: "daily",
    Interval.MONTH: "monthly",
    Interval.YEAR: "yearly",
}


@dataclass(frozen=True)
class Averaging:
    """An averaging period. `length` is that of a rolling one, in minutes or in operating days."""

    interval: Interval = Interval.HOUR
    length: float = 1.0

    @property
    def rolls(self) -> bool:
        return self.interval not in _CALENDAR

    @property
    def text(self) -> str:
        """As `parse_averaging` reads it: 'day', '4h', '30d'."""
        if self.interval is Interval.MINUTES:
            return f"{self.length:g}min" if self.length % 60 else f"{self.length / 60:g}h"
        return f"{self.length:g}d" if self.rolls else self.interval.value

    @property
    def label(self) -> str:
        """'daily mean', 'rolling 4 h mean'."""
        if self.interval is Interval.MINUTES:
            return f"rolling {format_duration(60 * self.length)} mean"
        return f"rolling {self.length:g}-day mean" if self.rolls else f"{_CALENDAR[self.interval]} mean"


def parse_averaging(text: str) -> Averaging:
    typed = text.strip().lower()
    for interval, adjective in _CALENDAR.items():
        if typed in (interval, adjective):
            return Averaging(interval)
    if found := re.fullmatch(r"(\d{1,6}(?:[.,]\d+)?)[\s-]*(?:operating\s+)?([a-z]+?)s?", typed):
        length, unit = float(found[1].replace(",", ".")), found[2]
        if unit in ("d", "day") and length.is_integer() and 1 <= length <= _LONGEST_DAYS:
            return Averaging(Interval.OPERATING_DAYS, length)
        if 0 < length * _MINUTES.get(unit, 0) <= _LONGEST_DAYS * 24 * 60:
            return Averaging(Interval.MINUTES, length * _MINUTES[unit])
    raise InputError(
        f"'{text}' is not an averaging period. Write hour, day, month or year, or a rolling length of up to "
        "a year such as 30min, 4h or 30d."
    )


@dataclass(frozen=True)
class EmissionLimit:
    """The mean of `tag` must not exceed `value`, which is None until it is typed.

    `unit` is the limit's own, such as 'mg/Nm³ @6% O2', where that differs from the tag's.
    """

    tag: str
    value: float | None = None
    averaging: Averaging = Averaging()
    unit: str = ""

    def __post_init__(self) -> None:
        if self.value is not None and not 0 < self.value < math.inf:
            raise InputError(f"A limit on '{self.tag}' must be a number above 0, not {self.value:g}.")


@dataclass(frozen=True)
class Permit:
    """`load`, `flow` and `oxygen` name tags: None follows the description, and "" says that there is none.

    Time under `min_load`, and the minutes after a start and before a stop, are excluded from the limits. An
    hour is valid with readings on `hour_percent` of its operating time and on `hour_minutes`; a day with
    `day_percent` of its operating time in valid hours, and `day_hours` of them. `calibrations` are periods
    that the user marked.
    """

    limits: tuple[EmissionLimit, ...] = ()
    load: str | None = None
    flow: str | None = None
    oxygen: str | None = None
    moisture_percent: float | None = None
    air_oxygen: float = AIR_OXYGEN
    min_load: float | None = None
    startup_minutes: float = 0.0
    shutdown_minutes: float = 0.0
    hour_percent: float = 75.0
    hour_minutes: float = 0.0
    day_percent: float = 75.0
    day_hours: float = 0.0
    calibrations: tuple[Exclusion, ...] = ()

    def with_limit(self, place: int, limit: EmissionLimit | None) -> Self:
        """Replace or, with None, remove the limit at `place`. A place past the last adds one."""
        return replace(self, limits=(*self.limits[:place], *filter(None, [limit]), *self.limits[place + 1 :]))


@dataclass(frozen=True)
class Reporting:
    """What the emissions are reported for. `period` runs from one position up to another; None is all data.

    Prices are in `currency`: of a tonne of NOx, of the fuel for one MWh sent out, and of one unit of the
    reagent's flow for an hour, which is a kilogram where the flow is in kg/h.
    """

    period: tuple[float, float] | None = None
    currency: str = ""
    tonne_price: float | None = None
    fuel_price: float | None = None
    reagent_price: float | None = None
