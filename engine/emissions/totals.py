"""A period's totals, and their change against the period before."""

import math
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from engine.core.constants import HOUR_S
from engine.core.table import Marked
from engine.core.text import figure

T = TypeVar("T")

_COMPARABLE = 0.99  # Of a period. With less of it in the data, its tonnes cannot be set against another's.
_UNEVEN = 0.03  # Of the operating time. If one period lacks more than another, its tonnes only seem to fall.
NEARLY_ALL = 0.995  # Of the operating time: a share that reads as 100%.
_NONE = 1e-9  # A difference of running sums is never exactly zero.


@dataclass(frozen=True)
class Total:
    """`tonnes` rest on the analyser, `substituted_tonnes` on values that the file marks as substitutes, and
    `modelled_tonnes` on a model that stood in.

    The rates are of the measured time alone. `availability` is the percentage of the operating `hours` with a
    valid reading, start-ups and what was not exported aside. `accounted` is the share that has a mass of any
    kind, of those hours and of the `unlogged_hours` between running rows or exports. A period is `whole` if
    the data covers it. A figure that cannot be known is NaN.
    """

    label: str
    hours: float
    mean: float
    availability: float
    tonnes: float
    modelled_tonnes: float
    kg_per_hour: float
    g_per_mwh: float
    megawatt_hours: float
    accounted: float
    whole: bool
    substituted_tonnes: float
    unlogged_hours: float

    @property
    def lacks_mass(self) -> bool:
        return self.accounted < NEARLY_ALL

    @property
    def all_tonnes(self) -> float:
        others = self.modelled_tonnes + self.substituted_tonnes
        return float(np.nan_to_num(self.tonnes) + others if others else self.tonnes)


@dataclass(frozen=True)
class Change:
    """A total beside that of the period before. Each change is a share, or NaN."""

    now: Total
    before: Total | None = None

    @property
    def tonnes(self) -> float:
        now, before = self.now, self.before
        if not (before and before.whole and now.whole) or abs(now.accounted - before.accounted) > _UNEVEN:
            return np.nan
        return self.of("all_tonnes")

    def of(self, name: str) -> float:
        earlier = getattr(self.before, name, np.nan)
        return float(getattr(self.now, name) / earlier - 1) if earlier > 0 else np.nan


class Sums(NamedTuple, Generic[T]):
    """What a total is made of, for each slot or added up. Times are in hours, and masses in kg.

    The operating time that is `due` should have a reading. `paired` are the slots with a mass and a load.
    """

    covered_h: T
    unlogged_h: T
    operating_h: T
    due_h: T
    read_h: T
    reading_hours: T
    measured_h: T
    measured_kg: T
    stood_in_h: T
    modelled_kg: T
    substituted_kg: T
    paired_kg: T
    paired_mwh: T
    mwh: T


def total_of(sums: Sums[float], label: str, length_s: float) -> Total:
    """`length_s` is that of the period which the data should cover."""

    def per(numerator: float, denominator: float) -> float:
        return numerator / denominator if denominator > _NONE else np.nan

    is_known = sums.measured_h > _NONE or sums.operating_h < _NONE
    return Total(
        label,
        hours=sums.operating_h,
        mean=per(sums.reading_hours, sums.read_h),
        availability=100 * per(sums.read_h, sums.due_h),
        tonnes=sums.measured_kg / 1000 if is_known else np.nan,
        modelled_tonnes=sums.modelled_kg / 1000,
        kg_per_hour=per(sums.measured_kg, sums.measured_h),
        g_per_mwh=1000 * per(sums.paired_kg, sums.paired_mwh),
        megawatt_hours=sums.mwh,
        accounted=per(sums.measured_h + sums.stood_in_h, sums.operating_h + sums.unlogged_h),
        whole=sums.covered_h * HOUR_S >= _COMPARABLE * length_s,
        substituted_tonnes=sums.substituted_kg / 1000,
        unlogged_hours=sums.unlogged_h,
    )


def at_least(tonnes: float, lack: str) -> Marked:
    """Tonnes that lack a part are shown as a lower bound."""
    if not lack:
        return Marked(tonnes)
    return Marked(tonnes, f"≥ {figure(tonnes)}" if math.isfinite(tonnes) else None, "warning", lack)
