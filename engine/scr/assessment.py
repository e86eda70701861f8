"""A unit's SCR or SNCR over its whole record: the ducts, their trim, the catalyst and the findings."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.core.constants import HOUR_S
from engine.core.errors import InputError
from engine.core.series import BLOCK_S, median
from engine.data.permit import EmissionLimit
from engine.data.plant import PlantData
from engine.data.treatment import FURNACE_KELVIN
from engine.plant.timeline import TagPeriod
from engine.scr.catalyst import MONTH_DAYS, Catalyst, catalyst_of
from engine.scr.ducts import Readings, read_ducts
from engine.scr.findings import RECENT_DAYS, Finding, Kind, findings_of, have_own_outlets
from engine.scr.means import Means, means_of
from engine.scr.set_point import NoSetPoint, SetPoint, advise_set_point

SCR_LOWEST_CELSIUS = 300.0
"""Usual for coal. In colder gas, ammonium bisulphate fills the catalyst's pores."""
SNCR_LOWEST_CELSIUS = 850.0
"""Without a catalyst, the reagent hardly reacts in colder gas."""

_SHOWN_BY = {
    **dict.fromkeys((Kind.SLIP, Kind.UNEVEN_SLIP), "slip"),
    **dict.fromkeys((Kind.UNACCOUNTED, Kind.MORE_REAGENT, Kind.UNEVEN_REAGENT), "reagent"),
    Kind.COLD: "temperature",
}


@dataclass(frozen=True)
class Trim:
    """The change of a duct's reagent in percent that brings the outlets together.

    It goes only as far as the slip limit allows, and is then `partial`. There is none where the highest
    duct's `slip` is over that limit, or where the outlets disagree with the stack.
    """

    percent: float
    slip: float
    partial: bool = False


@dataclass(frozen=True, eq=False)
class Assessment:
    """`hourly` holds the readings too. Ducts that are judged together have the same one of `catalysts`.

    `imbalance` is the highest outlet less the lowest, of late. It and the `trims` need each duct's outlet.
    """

    plant: PlantData
    hourly: Means
    typed_limits: tuple[EmissionLimit, ...]
    slip_limit: float
    lowest_celsius: float
    catalysts: tuple[Catalyst | None, ...]
    findings: tuple[Finding, ...]
    imbalance: float
    trims: tuple[Trim, ...]

    @property
    def readings(self) -> Readings:
        return self.hourly.readings

    @property
    def has_catalyst(self) -> bool:
        return self.readings.has_catalyst

    @cached_property
    def set_point(self) -> SetPoint | NoSetPoint:
        permit = replace(self.plant.permit, limits=(*self.plant.permit.limits, *self.typed_limits))
        return advise_set_point(replace(self.plant, permit=permit), self.readings, self.slip_limit)

    @cached_property
    def in_period(self) -> BoolArray:
        """The hours that the means are of: those of the reporting period, if the unit ran in it."""
        (start, end), means = self.plant.reporting.period or (-np.inf, np.inf), self.hourly
        within = (means.positions >= start) & (means.positions < end)
        return np.asarray(within | ~means.hours[within].any())

    def mean(self, values: FloatArray) -> float:
        return self.hourly.mean(values, self.in_period)

    @property
    def news(self) -> list[Finding]:
        """The findings that are going on, or that ended in the record's last month."""
        means = self.hourly
        since = means.positions[means.days >= means.days[-1] - MONTH_DAYS][0]
        return [each for each in self.findings if each.ongoing or each.end >= since]

    def subject(self, finding: Finding) -> TagPeriod | None:
        """The tag that shows a finding, and its last spell. For a jump, that is the day after it."""
        duct, hours = self.readings.ducts[finding.duct or 0], self.hourly.positions
        figure = _SHOWN_BY.get(finding.kind, "outlet")
        shown = self.readings.stack if finding.kind is Kind.STACK else getattr(duct, figure)
        day_after = float(hours.take(hours.searchsorted(finding.start) + 24, mode="clip"))
        end = finding.end if finding.end > finding.start else day_after
        return TagPeriod(shown.tag.name, finding.start, end) if shown else None

    def trend(self, most: int) -> Means:
        """About `most` means, which are of whole hours where they can be."""
        hours = float(self.readings.clock.seconds[self.readings.running].sum()) / HOUR_S / most
        return means_of(self.readings, HOUR_S * (np.ceil(hours) if hours > 0.5 else hours))


def assess(plant: PlantData, limit: float, typed_limits: tuple[EmissionLimit, ...] = ()) -> Assessment:
    """`limit` is that on slip, in ppm. The set-point keeps the `typed_limits` as well as the permit's."""
    if plant.recipe.points:
        raise InputError(
            "A table of test points does not show how an SCR runs. Import the historian's export."
        )
    readings = read_ducts(plant.dataset, plant.recipe, plant.permit)
    if not readings.running.any():
        raise InputError("The unit does not run at any time in this data. Import a period in which it does.")
    hourly = means_of(readings, HOUR_S)
    is_hot = median(hourly.ducts[0].temperature) + 273.15 > FURNACE_KELVIN
    lowest = plant.scr.lowest_celsius or (SNCR_LOWEST_CELSIUS if is_hot else SCR_LOWEST_CELSIUS)
    catalysts = _catalysts(readings, limit)
    findings = findings_of(hourly, catalysts, limit, lowest)
    return Assessment(
        plant, hourly, typed_limits, limit, lowest, catalysts, findings, *_trims(hourly, findings, limit)
    )


def _catalysts(readings: Readings, slip_limit: float) -> tuple[Catalyst | None, ...]:
    """Ducts that share an analyser cannot be told apart."""
    if not (readings.has_catalyst and readings.timed):
        return (None,) * len(readings.ducts)
    means = means_of(readings, BLOCK_S)
    if any(found and found.shared for duct in readings.ducts for found in (duct.outlet, duct.slip)):
        return (catalyst_of(means, means.ducts, slip_limit),) * len(means.ducts)
    return tuple(catalyst_of(means, [duct], slip_limit) for duct in means.ducts)


def _trims(means: Means, findings: tuple[Finding, ...], slip_limit: float) -> tuple[float, tuple[Trim, ...]]:
    """From the last days, since an imbalance began or ended. All ducts together get as much as before."""
    target = np.mean([duct.outlet for duct in means.ducts], axis=0) + (
        0 if have_own_outlets(means) else np.nan
    )
    apart = (each for each in findings if each.kind in (Kind.IMBALANCE, Kind.STARVED))
    since = max((each.start if each.ongoing else each.end for each in apart), default=-np.inf)
    blocks = means.latest(target, RECENT_DAYS) & (means.positions >= since)
    level, outlets = means.mean(target, blocks), [means.mean(duct.outlet, blocks) for duct in means.ducts]
    trims, allowed = [], 1.0
    for duct, outlet in zip(means.ducts, outlets, strict=True):
        used, slip = (means.mean(values, blocks) for values in (duct.used, duct.slip))
        trims.append((100 * (outlet - level) / used if used > 0 else np.nan, slip))
        if outlet > level and slip > 0:  # At worst, slip goes with the square of the outlet's fall.
            allowed = min(allowed, outlet * (1 - (slip / slip_limit) ** 0.5) / (outlet - level))
    if allowed <= 0 or any(each.kind is Kind.STACK and each.ongoing for each in findings):
        allowed = np.nan
    return float(np.ptp(outlets)), tuple(Trim(allowed * whole, slip, allowed < 1) for whole, slip in trims)
