"""The mass of one pollutant, added up by day, month, year and load band."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.constants import DAY_S, HOUR_S
from engine.core.errors import InputError
from engine.core.series import finite, interpolated
from engine.core.text import figure
from engine.data.permit import Averaging
from engine.data.recipe import raw_sources
from engine.emissions.conversion import is_mass
from engine.emissions.emission import Emission
from engine.emissions.evidence import or_usual
from engine.emissions.means import ratio
from engine.emissions.periods import CalendarPeriod, calendar_periods
from engine.emissions.question import Unanswered
from engine.emissions.stack import Stack
from engine.emissions.totals import Change, Sums, Total, total_of
from engine.importing.dataset import Dataset
from engine.plant.clock import Interval
from engine.plant.measures import basis_text
from engine.plant.states import State

_BANDS = 6  # At most: enough to show a curve, and few enough for each to hold some hours.
_LOAD_ENDS = (0.005, 0.995)  # Quantiles, so that a few stray loads open no band.
_ROUND_WIDTHS = np.array([1, 2, 2.5, 5, 10])
_SETTLING_S = DAY_S  # A model runs this long before a gap, so that its start does not show in it.
_HIGH = 0.95  # Of the flue gas or the output: this share bears less of the pollutant than a high rate does.


class Ledger:
    """`error` says why there are no tonnes, if so. `predict` gives a model's run on a part of the data.

    A month is added up when it is first asked for, so the latest hour does not cost the years before it.
    """

    def __init__(
        self, stack: Stack, readings: Emission, predict: Callable[[Dataset], FloatArray | None] | None = None
    ) -> None:
        self.stack, self.readings, self.tag = stack, readings, readings.gas.tag
        self.unit = basis_text(readings.gas.basis)
        self.error: InputError | None = None
        try:
            factor, any_factor = (self._factor(substituted) for substituted in (False, True))
        except InputError as error:
            factor = any_factor = np.full(len(stack.clock), np.nan)
            self.error = error.with_traceback(None)
        self.kg_per_hour = readings.values.clip(0) * factor
        any_mass = np.fmax(readings.values, readings.substitutes).clip(0) * any_factor
        self.substituted = np.where(np.isnan(self.kg_per_hour), any_mass, np.nan)
        self._factors = any_factor
        operation = readings.operation
        if (lacking := operation.running & np.isnan(any_mass) & np.isnan(self.kg_per_hour)).any():
            # A valid hour's mean stands for all of that hour.
            hours = stack.series(self.tag.name, self.kg_per_hour, operation.running | operation.presumed)
            hourly = hours.means(Averaging()).on_slots(len(stack.clock))
            self.kg_per_hour = np.where(lacking, hourly, self.kg_per_hour)
        self._predict, self._massless = predict, lacking & np.isnan(self.kg_per_hour)
        self._months = [month.slots for month in calendar_periods(stack.clock, Interval.MONTH)]
        self._sums: dict[int, FloatArray] = {}

    @property
    def obstacle(self) -> str:
        return str(self.error or "")

    @property
    def part(self) -> str:
        """Why all the tonnes are only a lower bound, if so."""
        told = f"'{self.tag.title}' is only one of the oxides in NOx, so its tonnes are a lower bound."
        return told if self.tag.one_oxide else ""

    @property
    def common_sources(self) -> tuple[str, ...]:
        """The tags behind the tonnes, if the unit has tags of its own and these are not among them."""
        stack = self.stack
        used = [self.tag] if is_mass(self.tag) or stack.flow_tag is None else [self.tag, stack.flow_tag]
        sources = sorted(raw_sources(stack.recipe, [each.name for each in used]))
        own = {column.name for column in stack.dataset.columns if column.plant_unit}
        return tuple(sources) if own and own.isdisjoint(sources) else ()

    @cached_property
    def known_kg_per_hour(self) -> FloatArray:
        """Measured or substituted, and NaN where neither."""
        return np.asarray(np.fmax(self.kg_per_hour, self.substituted))

    @cached_property
    def suggested_kg_per_hour(self) -> FloatArray:
        """What any reading would give, even a doubtful one. One without its flow is tried at the usual."""
        factors = or_usual(self._factors, self.readings.operation.running)
        return np.fmax(self.readings.values, self.readings.doubtful) * factors

    @cached_property
    def high_kg_per_hour(self) -> FloatArray:
        """A high rate for each slot: the highest day's, or more where its own flow or load is high."""
        clock, rate = self.stack.clock, self.known_kg_per_hour
        seconds = np.isfinite(rate) * self.readings.operation.share * clock.seconds
        days = clock.blocks(DAY_S)[0]
        daily = ratio(np.add.reduceat(np.nan_to_num(rate) * seconds, days), np.add.reduceat(seconds, days))
        high = np.full(len(clock), np.fmax.reduce(daily))
        for size in (self._factors, self.load):
            if (known := size * seconds > 0).any():
                per_size, weights = rate[known] / size[known], (size * seconds)[known]
                top = np.quantile(per_size, _HIGH, weights=weights, method="inverted_cdf")
                # A flag for calibration may hide the flow and the load of its rows too.
                high = np.fmax(high, top * np.where(clock.logged, interpolated(size), np.nan))
        return high

    def _factor(self, substituted: bool) -> FloatArray:
        """What turns a reading into kg/h, with the measured flow and O2 or with their substitutes too."""
        stack = self.stack
        if stack.depends_on_the_load:
            raise Unanswered(stack.question("load"))
        return stack.gas(self.tag.name, substituted=substituted).kg_per_hour() * np.ones(len(stack.clock))

    @cached_property
    def output(self) -> FloatArray | InputError:
        """In MW while the unit runs, or why that is not known."""
        try:
            return np.where(self.readings.operation.running, self.readings.gas.megawatts(), np.nan)
        except InputError as error:
            return error.with_traceback(None)

    @cached_property
    def load(self) -> FloatArray:
        """While the unit runs and its meter works."""
        operation, load = self.readings.operation, self.stack.load
        return np.where(operation.running & ~operation.unmetered, np.nan if load is None else load, np.nan)

    def total(self, slots: slice, label: str = "", length_s: float = 0.0) -> Total:
        """`length_s` is that of the period which the slots should cover."""
        sums = np.sum([part[:, -1] - part[:, 0] for part in self._running_sums(slots)], 0)
        return total_of(Sums(*sums.tolist()), label, length_s)

    def by_period(self, interval: Interval, slots: slice) -> list[Change]:
        """The calendar periods that touch the slots."""
        clock = self.stack.clock
        periods = calendar_periods(clock, interval)

        def total(period: CalendarPeriod) -> Total:
            return self.total(period.slots, period.name, period.least_s)

        return [
            Change(total(period), total(before) if before else None)
            for before, period in zip([None, *periods], periods, strict=False)
            if period.touches(slots) and not clock.between_exports[period.slots].all()
        ]

    def by_load(self, slots: slice, earlier: slice | None) -> list[Change]:
        """Bands of a round width. Their tonnes depend on their hours, so only the rates have a change."""
        loads = self.load[slots][np.isfinite(self.load[slots])]
        if not len(loads):
            return []
        low, high = np.quantile(loads, _LOAD_ENDS)
        least = max(high - low, abs(high) / 100, 1e-9) / _BANDS
        widths = _ROUND_WIDTHS * 10 ** np.floor(np.log10(least))
        width = widths[np.argmax(widths >= least)]
        first, last = low // width, high // width
        bands = (self.load // width).clip(first, last)
        parts = [(bands[part], self._slot_sums(part)) for part in (slots, earlier) if part]
        changes = []
        for band in np.unique(finite(bands[slots])).tolist():
            start, end = figure(band * width), figure((band + 1) * width)
            label = {last: f"From {start}", first: f"Under {end}"}.get(band, f"{start} to {end}")
            sums = (Sums(*(terms @ (own == band)).tolist()) for own, terms in parts)
            changes.append(Change(*(total_of(each, label, np.inf) for each in sums)))
        return changes

    def _slot_sums(self, slots: slice) -> FloatArray:
        return np.hstack([np.diff(part) for part in self._running_sums(slots)])

    def _running_sums(self, slots: slice) -> list[FloatArray]:
        """From before the first of these slots to after the last, month by month."""
        parts, start = [], min(slots.start, len(self.stack.clock) - 1)
        for month in self._months:
            if (first := month.start) <= start < month.stop or start < first < slots.stop:
                if first not in self._sums:
                    terms = np.array(self._terms(month))
                    terms[np.isnan(terms)] = 0
                    self._sums[first] = np.pad(np.cumsum(terms, axis=1), ((0, 0), (1, 0)))
                parts.append(self._sums[first][:, max(slots.start - first, 0) : slots.stop - first + 1])
        return parts

    def _terms(self, slots: slice) -> Sums[FloatArray]:
        clock, readings, operation = self.stack.clock, self.readings, self.readings.operation
        mass, substituted, modelled = self.kg_per_hour[slots], self.substituted[slots], self._modelled(slots)
        power = np.full(len(mass), np.nan) if isinstance(self.output, InputError) else self.output[slots]
        counted, unexported = operation.counted[slots], clock.between_exports[slots]
        values, paired = np.where(counted, readings.values[slots], np.nan), np.isfinite(mass * power)
        hours = clock.seconds[slots] / HOUR_S
        ran = hours * operation.share[slots]
        return Sums(
            covered_h=hours * ~unexported,
            unlogged_h=hours * (operation.presumed[slots] | unexported),
            operating_h=ran * operation.running[slots],
            due_h=ran * (counted & (readings.recorded.states[slots] != State.NOT_EXPORTED)),
            read_h=ran * np.isfinite(values),
            reading_hours=ran * values,
            measured_h=ran * np.isfinite(mass),
            measured_kg=ran * mass,
            stood_in_h=ran * (np.isfinite(modelled) | np.isfinite(substituted)),
            modelled_kg=ran * modelled,
            substituted_kg=ran * substituted,
            paired_kg=ran * mass * paired,
            paired_mwh=ran * power * paired,
            mwh=ran * power,
        )

    def _modelled(self, slots: slice) -> FloatArray:
        """In kg/h, where a model stands in for the analyser."""
        clock, modelled = self.stack.clock, np.full(slots.stop - slots.start, np.nan)
        gaps = slots.start + np.flatnonzero((self._massless & np.isfinite(self._factors))[slots])
        if not (self._predict and len(gaps)):
            return modelled
        last_read = np.flatnonzero(np.isfinite(self.readings.values[: gaps[0]])).max(initial=0)
        run = slice(int(clock.elapsed.searchsorted(clock.elapsed[last_read] - _SETTLING_S)), gaps[-1] + 1)
        logged, first_row = clock.logged[run], int(clock.logged[: run.start].sum())
        rows = self._predict(self.stack.dataset.between(first_row, first_row + logged.sum()))
        if rows is not None:
            predicted = np.full(len(logged), np.nan)
            predicted[logged] = rows
            standing_in = self.readings.stand_in(predicted, run)[gaps - run.start]
            modelled[gaps - slots.start] = standing_in * self._factors[gaps]
        return modelled
