"""An SCR's dose, with its ducts as one: flow = need × (inlet − outlet + the ammonia to spare).

The need is the reagent for one unit of NOx. It goes with the flow of gas, and is read from the last rows, so
the reagent's strength and the meters' scales do not matter.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from engine.core.arrays import FloatArray, IntArray, block_means
from engine.core.constants import HOUR_S
from engine.core.series import median, present_level, rows_in, scatter
from engine.effects.operating_curves import regression
from engine.scr.balance import removal
from engine.scr.ducts import Measured, Readings

WINDOW_S = 900.0
"""Longer than an analyser's delay and purge together, and short enough to lie at one load."""
PRESENT_S = 300.0
"""Long enough to average a sensor's jitter, and too short for the plant to have moved on."""

_LATE_S = 180.0  # A sampling analyser shows the gas of about this long ago.
_HOURS_READ = 28 * 24  # Long enough to average out the mixing, and short beside a catalyst's ageing.
_HOLDING_HOURS = 8  # A dose is meant to hold for a shift.
_SLOW = np.exp(-1)  # Where more of a deviation is left after a shift, it is a drift.
_HOURS_PER_TERM = 5  # With fewer, the need is taken to go with the gas alone.
_FEWEST_HOURS = 72  # Fewer cannot show the ammonia to spare, nor how long a deviation lasts.
_MOST_SPARE = 0.1  # Of the NOx removed. No working SCR is fed more, so a larger estimate has another cause.
_MOST_PASSING = 0.2  # Of the outlet. A larger deviation is no wandering of the mixing, but a change.
_STEADY_GAS, _STEADY_INLET = 0.05, 0.08  # Beyond these shares of the last rows' mean, a ramp is under way.
_APART_SHARE, _APART_DEVIATIONS = 0.15, 4.0  # Of the outlet, and of the usual scatter between the ducts.
_OUTLET_SHARES = np.geomspace(0.005, 1, 400)  # Of the inlet: the outlets among which a flow's is sought.


@dataclass(frozen=True, eq=False)
class Reactor:
    """The ducts as one, on the clock's slots. It is NaN throughout where nothing measures a quantity.

    `gas` goes with the flow of gas, `flow` is all of the reagent, and `slip` the worst duct's, in ppm.
    """

    step_s: float
    gas: FloatArray
    inlet: FloatArray
    outlet: FloatArray
    flow: FloatArray
    slip: FloatArray

    def means(self, seconds: float) -> "Reactor":
        """Of periods that are counted back from the last row, with the analysers' delay taken out."""
        rows, late = rows_in(seconds, self.step_s), min(round(_LATE_S / self.step_s), len(self.gas) - 1)
        early = (np.append(np.full(late, np.nan), each[: len(each) - late]) for each in (self.gas, self.flow))
        gas, flow = early
        means = block_means(np.column_stack([gas, self.inlet, self.outlet, flow, self.slip])[::-1], rows)
        return Reactor(rows * self.step_s, *means[::-1].T)

    @property
    def columns(self) -> tuple[FloatArray, ...]:
        return self.gas, self.inlet, self.outlet, self.flow, self.slip

    def only(self, rows: slice | IntArray) -> "Reactor":
        return Reactor(self.step_s, *(each[rows] for each in self.columns))

    @property
    def dosed(self) -> IntArray:
        """The latest rows on which reagent was fed and removed NOx."""
        dosed = (self.gas > 0) & (self.flow > 0) & (self.outlet > 0) & (self.inlet > self.outlet)
        return np.flatnonzero(dosed)[-_HOURS_READ:]


def reactor_of(readings: Readings, *, at_outlets: bool = False) -> Reactor:
    """Its outlet is the stack unless it is `at_outlets`. Where the one has failed, the other stands in."""
    ducts, nothing = readings.ducts, np.full(len(readings.clock), np.nan)
    outlets, stack = pooled((duct.outlet for duct in ducts), nothing), pooled([readings.stack], nothing)
    first, second = (outlets, stack) if at_outlets or not readings.stack else (stack, outlets)
    flows = [duct.reagent.values for duct in ducts if duct.reagent]
    meters = (pooled(each, nothing) for each in ([duct.gas for duct in ducts], [readings.load]))
    return Reactor(
        readings.clock.step_s,
        next((each for each in meters if np.isfinite(each).any()), np.ones(len(nothing))),
        pooled((duct.inlet for duct in ducts), nothing),
        np.where(np.isnan(first), second + median(first - second), first),
        np.sum(flows or [nothing], axis=0),
        np.fmax.reduce([duct.slip.values for duct in ducts if duct.slip] or [nothing]),
    )


def pooled(analysers: Iterable[Measured | None], nothing: FloatArray) -> FloatArray:
    """Their mean. One that has failed, or stands still in a purge, follows the others by its usual ratio."""
    found = [each.values for each in analysers if each and median(each.values) > 0]
    if len(found) < 2:
        return found[0] if found else nothing
    values = np.array(found)
    known = np.isfinite(values)
    together = np.where(known.all(axis=0) | ~known.all(axis=0).any(), values, np.nan)
    usual = np.nanmean(together, axis=1, keepdims=True)
    live = known & (np.diff(values, prepend=np.nan) != 0)
    counts = np.where(live.any(axis=0), live, known)
    weights = (counts * usual).sum(axis=0)
    return np.asarray(
        np.where(counts, values, 0).sum(axis=0) * usual.mean() / np.where(weights, weights, np.nan)
    )


def has_balance(readings: Readings) -> bool:
    """Whether the balance holds, which takes a catalyst with NOx read before and after it."""
    reactor = reactor_of(readings)
    return readings.has_catalyst and median(removal(reactor.inlet, reactor.outlet)[reactor.flow != 0]) > 0


def are_apart(readings: Readings, record: Readings) -> bool:
    """Whether the ducts' own outlets have differed for the last half hour, by more than they do by chance."""

    def gaps(of: Readings) -> FloatArray:
        outlets = np.array([duct.outlet.values for duct in of.ducts if duct.outlet])
        return block_means((outlets - outlets.mean(axis=0)).T[::-1], rows_in(2 * WINDOW_S, of.clock.step_s))

    ducts = (*readings.ducts, *record.ducts)
    own = all(each and not each.shared for duct in ducts for each in (duct.reagent, duct.outlet))
    if not (own and all(duct.inlet for duct in ducts)):
        return False
    lately, usual = np.abs(gaps(readings)[0]).max(), gaps(record)[:, 0]
    least = _APART_SHARE / 2 * median(reactor_of(record, at_outlets=True).outlet)
    return bool(lately > max(least, _APART_DEVIATIONS * scatter(usual - median(usual))))


def crowding(inlet: FloatArray | float, outlet: FloatArray | float) -> FloatArray:
    """What the ammonia to spare goes with: inlet × (inlet / outlet)²."""
    return np.asarray(inlet * (inlet / np.maximum(outlet, _OUTLET_SHARES[0] * inlet)) ** 2)


def slip_ratio(before: FloatArray | float, after: FloatArray | float) -> FloatArray:
    """How slip changes where the outlet goes from one level to another.

    With a share θ of the catalyst covered, slip goes with θ/(1 − θ), and the outlet with exp(−Nθ). So slip
    goes with a power of 1 to 2 of the outlet's fall, and the worse of the two counts.
    """
    ratio = np.divide(before, np.maximum(after, _OUTLET_SHARES[0] * before))
    return np.asarray(np.maximum(ratio, ratio**2))


@dataclass(frozen=True, eq=False)
class Balance:
    """What the record shows. `spare` is the ammonia that does not react, for one unit of `crowding`.

    `need` and `slip` are the coefficients of their logarithms, in the terms of the `hours`. The need
    `wanders` about that by a share from hour to hour. It `drifts` where a deviation outlasts a shift.
    """

    hours: Reactor
    spare: float
    need: FloatArray
    slip: FloatArray
    wanders: float = 0.0
    drifts: bool = True

    def used(self, inlet: FloatArray | float, outlet: FloatArray | float) -> FloatArray:
        return np.asarray(inlet - outlet + self.spare * crowding(inlet, outlet))

    def flow(self, gas: FloatArray, inlet: FloatArray, outlet: FloatArray | float) -> FloatArray:
        """That which usually leaves this outlet."""
        return np.asarray(gas * np.exp(_terms(self.hours, gas, inlet) @ self.need) * self.used(inlet, outlet))

    def usual_slip(self, gas: FloatArray, inlet: FloatArray, outlet: FloatArray | float) -> FloatArray:
        return np.asarray(np.exp(_terms(self.hours, gas, inlet) @ self.slip) * crowding(inlet, outlet))

    def deviations(self, means: Reactor) -> FloatArray:
        """The logarithm of the flow that was fed over the usual."""
        share = means.flow / self.flow(means.gas, means.inlet, means.outlet)
        return np.asarray(np.log(np.where(share > 0, share, np.nan)))


def _terms(hours: Reactor, gas: FloatArray, inlet: FloatArray) -> FloatArray:
    """A constant, the gas and its square, and the inlet. No bend is carried beyond what the hours cover."""
    pairs = (gas, hours.gas), (inlet, hours.inlet)
    fired, nox = (np.log(values.clip(own.min(), own.max()) / median(own)) for values, own in pairs)
    return np.column_stack([np.ones(len(gas)), fired, fired**2, nox])


def balance_of(reactor: Reactor, ppm: float | None) -> Balance | None:
    """None without an hour of dosing. `ppm` is the ppm in one unit of the NOx, if that is known."""
    hours = reactor.means(HOUR_S)
    hours = hours.only(hours.dosed)
    if not len(hours.flow):
        return None
    terms, crowded = _terms(hours, hours.gas, hours.inlet), crowding(hours.inlet, hours.outlet)
    is_long, slips = len(terms) >= _FEWEST_HOURS, hours.slip > 0
    terms[:, 1:] *= len(terms) >= _HOURS_PER_TERM * terms.shape[1]
    slip = np.full(terms.shape[1], np.nan)
    if slips.any():
        slip = regression(terms[slips], np.log(hours.slip[slips] / crowded[slips]))
    # Too much to spare would make a cut too deep, so the lower of the two estimates counts.
    fed = _spare_fed(hours, terms, crowded) if is_long else 0.0
    spare = float(np.fmin(fed, median(hours.slip / crowded) / (ppm or np.nan)))
    found = Balance(hours, spare, np.zeros(terms.shape[1]), slip)
    found = replace(found, need=regression(terms, found.deviations(hours)))
    deviations = found.deviations(hours)
    found = replace(found, wanders=float(np.nan_to_num(scatter(np.diff(deviations)))))
    if not is_long:
        return found
    # Against the next hour, and not the same, so that the meters' noise does not count.
    soon, later = (float(deviations[lag:] @ deviations[:-lag]) for lag in (1, _HOLDING_HOURS))
    return replace(found, drifts=later > _SLOW * abs(soon))


def _spare_fed(hours: Reactor, terms: FloatArray, crowded: FloatArray) -> float:
    """What was fed beyond the NOx removed, as far as it went with the loop's set-point."""
    removed = hours.inlet - hours.outlet
    shares, spare = crowded / removed, np.linspace(0, _MOST_SPARE, 21) / median(crowded / removed)
    needs = np.log(hours.flow / hours.gas / removed)[:, None] - np.log1p(shares[:, None] * spare)
    misses = needs - terms @ regression(terms, needs)
    return float(spare[np.argmin(np.abs(misses).sum(axis=0))])


@dataclass(frozen=True, eq=False)
class Dose:
    """One moment, with one value in each array of `now`. Its outlet and slip are those that its flow leaves.

    `scale` is the coming shift's need over the usual, and `error` the standard deviation of an outlet.
    """

    balance: Balance
    now: Reactor
    scale: float = 1.0
    error: float = 0.0
    is_steady: bool = True

    def flow(self, outlet: FloatArray | float) -> FloatArray:
        return self.scale * self.balance.flow(self.now.gas, self.now.inlet, outlet)

    def outlet(self, flow: FloatArray | float) -> FloatArray:
        outlets = _OUTLET_SHARES[::-1] * self.now.inlet
        return np.asarray(np.interp(flow, self.flow(outlets), outlets))

    def at_flow(self, flow: float) -> Self:
        now, flows = self.now, np.array([flow])
        outlet = now.outlet + self.outlet(flows) - self.outlet(now.flow)
        slip = now.slip * slip_ratio(now.outlet, outlet)
        return replace(self, now=replace(now, flow=flows, outlet=outlet, slip=slip))


def usual_dose(balance: Balance, gas: float, inlet: float) -> Dose:
    """As the unit has been run in these conditions."""
    gases, inlets, outlets = np.array([[gas], [inlet], [median(balance.hours.outlet)]])
    flows, slips = (of(gases, inlets, outlets) for of in (balance.flow, balance.usual_slip))
    return Dose(balance, Reactor(HOUR_S, gases, inlets, outlets, flows, slips))


def dose_in(balance: Balance, hour: int) -> Dose:
    now = balance.hours.only(slice(hour, hour + 1))
    return Dose(balance, now, float(np.exp(balance.deviations(now)[0])))


def dose_of(balance: Balance, reactor: Reactor) -> Dose | None:
    """On the last rows. None where they lack a reading, or no reagent is fed.

    Mixing makes the need wander. Dosing for all of this hour's deviation would leave the next hours wrong, so
    it counts only where such deviations have lasted in the past, or as far as it is too large for wandering.
    """
    step_s = reactor.step_s
    recent = reactor.only(slice(-2 * rows_in(HOUR_S, step_s), None))
    window, hour = (recent.means(seconds).only(slice(-1, None)) for seconds in (WINDOW_S, HOUR_S))
    last, rows = recent.only(slice(-rows_in(WINDOW_S, step_s), None)), rows_in(PRESENT_S, step_s)
    now = Reactor(step_s, *(np.array([present_level(values, rows)]) for values in last.columns))
    lately, this_hour = (float(balance.deviations(means)[0]) for means in (window, hour))
    if not (np.isfinite(lately) and now.flow[0] > 0 and now.inlet[0] > 0 and now.gas[0] > 0):
        return None
    found, richer = Dose(balance, now, float(np.exp(lately))), now.inlet / window.inlet
    outlet = found.outlet(now.flow)
    slip = window.slip * richer * slip_ratio(window.outlet, outlet / richer)
    most = float(np.log(found.flow(outlet * (1 - _MOST_PASSING)) / now.flow)[0])
    passing = np.clip(np.nan_to_num(lately - balance.drifts * this_hour), -most, most)
    # How far the inlet moves at steady load before its analyser shows it.
    moved, ramped = (np.abs(each[rows:] - each[:-rows]) for each in (reactor.inlet, reactor.gas))
    unseen = np.nan_to_num(scatter(moved[ramped <= median(ramped)]))
    # The catalyst's store and the loop take up a restless inlet, as the outlet's own scatter shows.
    seen = max(scatter(each - median(each)) for each in (reactor.outlet, balance.hours.outlet))
    ramp = abs(now.gas - window.gas) / balance.hours.gas.max()
    return Dose(
        balance,
        replace(now, outlet=outlet, slip=slip),
        float(np.exp(lately - passing)),
        min(float(np.hypot(balance.wanders * now.inlet[0], unseen)), seen),
        bool(ramp <= _STEADY_GAS and abs(richer - 1) <= _STEADY_INLET),
    )
