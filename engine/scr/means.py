"""The ducts' readings as means over even blocks of time, in which the analysers' delays no longer matter."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.constants import DAY_S, HOUR_S
from engine.scr.balance import ammonia_fed, ammonia_used, removal
from engine.scr.ducts import DuctReadings, Measured, Readings

Figure = Literal["inlet", "reagent", "outlet", "removal", "molar_ratio", "slip", "per_load"]

_LEAST_VALID = 0.5  # Of a block's running time. The mean of less does not stand for the block.


@dataclass(frozen=True, eq=False)
class DuctMeans:
    """In the units of `DuctReadings`, and NaN where they are not known. `removal` is in percent.

    `used` is the ammonia that reacts or slips, and `fed` that which the meters show. Both are given as
    the NOx that they could remove. `per_load` is the reagent for each unit of load.
    """

    tags: DuctReadings
    inlet: FloatArray
    reagent: FloatArray
    outlet: FloatArray
    slip: FloatArray
    temperature: FloatArray
    gas: FloatArray
    removal: FloatArray
    used: FloatArray
    fed: FloatArray
    molar_ratio: FloatArray
    per_load: FloatArray

    def of(self, figure: Figure) -> FloatArray:
        values: FloatArray = getattr(self, figure)
        return values


@dataclass(frozen=True, eq=False)
class Means:
    """Each block begins at one of the clock's `slots`. `hours` is the time for which the unit ran in it."""

    readings: Readings
    slots: IntArray
    hours: FloatArray
    load: FloatArray
    stack: FloatArray
    ducts: tuple[DuctMeans, ...]

    @property
    def positions(self) -> FloatArray:
        return self.readings.clock.positions[self.slots]

    @property
    def days(self) -> FloatArray:
        """Since the first block."""
        elapsed = self.readings.clock.elapsed[self.slots]
        return np.asarray((elapsed - elapsed[0]) / DAY_S)

    def mean(self, values: FloatArray, blocks: BoolArray | IntArray | slice = slice(None)) -> float:
        """Over the running time of these blocks; NaN if none of them has a value."""
        values, hours = values[blocks], self.hours[blocks]
        known = np.isfinite(values) & (hours > 0)
        return float(np.average(values[known], weights=hours[known])) if known.any() else np.nan

    def latest(self, values: FloatArray, days: float) -> BoolArray:
        """The blocks that have a value, within so many days of the last that has."""
        known = np.isfinite(values)
        return np.asarray(known & (self.days > self.days[known].max(initial=0) - days))


def means_of(readings: Readings, length_s: float) -> Means:
    """Without a catalyst most of the reagent burns, so the slip does not tell how much was fed."""
    clock, catalyst = readings.clock, readings.has_catalyst
    slots = np.flatnonzero(np.diff(clock.elapsed // length_s, prepend=-np.inf))
    seconds = clock.seconds * readings.running
    running = np.add.reduceat(seconds, slots)

    def mean(found: Measured | None) -> FloatArray:
        if found is None:
            return np.full(len(slots), np.nan)
        known = np.isfinite(found.values)
        valid = np.add.reduceat(seconds * known, slots)
        total = np.add.reduceat(seconds * np.where(known, found.values, 0), slots)
        return np.asarray(total / np.where(valid > _LEAST_VALID * running, valid, np.nan))

    def duct_means(duct: DuctReadings) -> DuctMeans:
        measured = duct.inlet, duct.reagent, duct.outlet, duct.slip, duct.temperature, duct.gas
        inlet, reagent, outlet, slip, temperature, gas = map(mean, measured)
        fed = ammonia_fed(reagent / duct.reagent.size, duct.reagent.tag, gas) if duct.reagent else None
        fed = mean(None) if fed is None else fed
        # Slip is a hundredth of what reacts, so the balance stands without it, and the molar ratio does not.
        by_slip = ammonia_used(inlet, outlet, slip, readings.ppm or np.nan) if catalyst else mean(None)
        used = np.where(np.isnan(by_slip) & catalyst, inlet - outlet, by_slip)
        is_metered = np.isfinite(fed).any() and not (duct.reagent and duct.reagent.shared and duct.slip)
        ratio = (fed if is_metered else by_slip) / np.where(inlet > 0, inlet, np.nan)
        removed = 100 * removal(inlet, outlet)
        worked_out = removed, used, fed, ratio, reagent / np.where(load > 0, load, np.nan)
        return DuctMeans(duct, inlet, reagent, outlet, slip, temperature, gas, *worked_out)

    load = mean(readings.load)
    ducts = tuple(map(duct_means, readings.ducts))
    return Means(readings, slots, running / HOUR_S, load, mean(readings.stack), ducts)


def load_terms(load: FloatArray) -> FloatArray:
    """Columns that make any smooth curve against load. There are none for a unit without a load."""
    if not np.isfinite(load).any():
        return np.empty((len(load), 0))
    scaled = (load - np.nanmean(load)) / (np.nanmax(np.abs(load)) or 1)
    return np.column_stack([scaled, scaled**2, scaled**3])
