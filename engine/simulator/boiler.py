"""A seeded recording of a simulated coal boiler, with the truth behind it.

The unit is dispatched and operated, its outputs answer, and its sensors are read. The numbers are chosen to
give a plausible unit, and describe no real plant.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, latest
from engine.core.constants import HOUR_S
from engine.core.filters import first_order, pole_of
from engine.importing.dataset import Column, Dataset
from engine.plant.tag import Tag
from engine.simulator import scr, tags
from engine.simulator.equations import STEADY, load_excess
from engine.simulator.settings import (
    BoilerSettings,
    ControlChange,
    FrozenSensor,
    HeldRun,
    NoxShift,
    PlantedFault,
    SensorOffset,
    StarvedDuct,
)

DELAYS_S = {
    **dict.fromkeys((tags.COAL, *tags.MILLS), 180.0),
    tags.O2: 120.0,
    tags.OVERFIRE: 240.0,
    tags.TILT: 360.0,
}
"""From a change of an input to the first change of the NOx reading, the analyser's two minutes included.

Load acts through the coal flow. The other inputs act too weakly or too slowly for a delay to be seen, and are
given the analyser's alone.
"""
ANALYSER_DELAY_S = 120.0
TIME_CONSTANTS_S = {tags.NOX: 120.0, tags.CO: 60.0, tags.STEAM: 360.0, tags.FLUE_GAS: 300.0}
PURGE_EVERY_S = 8 * HOUR_S
PURGE_S = 600.0
_FIRST_PURGE_S = 3 * HOUR_S
_STORAGE_S = 240.0  # The ammonia on the catalyst evens out the dose.

# The standard deviation of each sensor's noise, and the decimals that the historian keeps. Damper and tilt
# are positions, which rightly stay constant.
_SENSORS = {
    tags.LOAD: (0.4, 1),
    tags.COAL: (0.4, 1),
    **dict.fromkeys(tags.MILLS, (0.2, 1)),
    tags.AMBIENT: (0.05, 1),
    tags.O2: (0.02, 2),
    tags.OVERFIRE: (0.0, 1),
    tags.TILT: (0.0, 1),
    tags.WINDBOX: (0.004, 3),
    tags.FLUE_GAS: (0.3, 1),
    tags.STEAM: (0.25, 1),
    tags.CO: (1.5, 1),
    tags.NOX: (2.5, 1),
    **dict.fromkeys(tags.AMMONIA.values(), (0.3, 1)),
    **dict.fromkeys((*tags.OUTLET.values(), tags.STACK_NOX), (0.6, 1)),
    **dict.fromkeys(tags.SLIP.values(), (0.06, 2)),
}
# What no tag explains, as a share of each output.
_UNEXPLAINED = {tags.NOX: 0.007, tags.CO: 0.05, tags.STEAM: 0.0008, tags.FLUE_GAS: 0.002}
_MILL_CAPACITY_T_H = 62.0
_FEWEST_MILLS = 3
_MILL_STARTS, _MILL_STOPS = 0.92, 0.84  # Shares of capacity. The gap keeps a mill from cycling in and out.


@dataclass(frozen=True)
class _OperatingCurve:
    """A control follows a load curve, and operators bias it by up to `bias` either way."""

    usual: float
    load_slope: float
    bias: float
    hunting: float = 0.0

    def at(self, load_mw: FloatArray) -> FloatArray:
        return self.usual + self.load_slope * load_excess(load_mw)


_CURVES = {
    tags.O2: _OperatingCurve(usual=3.3, load_slope=-1.6, bias=0.8, hunting=0.07),
    tags.OVERFIRE: _OperatingCurve(usual=50, load_slope=30, bias=22),
    tags.TILT: _OperatingCurve(usual=2, load_slope=0, bias=16),
    tags.WINDBOX: _OperatingCurve(usual=0.8, load_slope=1.0, bias=0.15),
}


@dataclass(frozen=True, eq=False)
class _Rows:
    """The rows of a recording, and the random and filtered series that can be drawn on them."""

    count: int
    step_s: float
    random: np.random.Generator

    @property
    def hours(self) -> FloatArray:
        return np.arange(self.count, dtype=np.float64) * self.step_s / HOUR_S

    def during(self, fault: PlantedFault) -> BoolArray:
        return (self.hours >= fault.start_h) & (self.hours < fault.start_h + fault.hours)

    def white(self) -> FloatArray:
        return self.random.standard_normal(self.count)

    def wander(self, time_constant_s: float) -> FloatArray:
        """Stationary first-order noise with a standard deviation of 1."""
        pole = pole_of(time_constant_s / self.step_s)
        shocks = self.white()
        shocks[1:] *= np.sqrt(1 - pole**2)
        return first_order(shocks, pole) / (1 - pole)

    def steps(self, mean_hold_s: float) -> FloatArray:
        """Levels between −1 and 1, each held for a random time."""
        changes = self.random.random(self.count) < self.step_s / mean_hold_s
        return self.random.uniform(-1, 1, self.count + 1)[np.cumsum(changes)]

    def filtered(self, values: FloatArray, time_constant_s: float) -> FloatArray:
        """Through a first-order filter that starts at rest."""
        return np.asarray(values[0] + first_order(values - values[0], pole_of(time_constant_s / self.step_s)))

    def ramped(self, values: FloatArray, duration_s: float) -> FloatArray:
        """Each step turned into a straight ramp."""
        width = max(1, self.rows_in(duration_s))
        return np.convolve(np.pad(values, (width - 1, 0), "edge"), np.ones(width), "valid") / width

    def delayed(self, values: FloatArray, delay_s: float) -> FloatArray:
        return np.pad(values, (self.rows_in(delay_s), 0), "edge")[: self.count]

    def rows_in(self, duration_s: float) -> int:
        return round(duration_s / self.step_s)


@dataclass(frozen=True, eq=False)
class Simulation:
    """`dataset` is what the historian holds. `truth` has every tag free of sensor noise, faults and purges.

    `delays` are in rows, by input. `purging` marks the rows on which the NOx analyser holds its reading.
    """

    dataset: Dataset
    tags: tuple[Tag, ...]
    truth: dict[str, FloatArray]
    delays: dict[str, int]
    purging: BoolArray


def simulate(settings: BoilerSettings) -> Simulation:
    count = round(settings.days * 24 * HOUR_S / settings.step_s)
    rows = _Rows(count, settings.step_s, np.random.default_rng(settings.seed))
    nitrogen, heating_value = (1 + 0.015 * settings.coal_drift * _coal_change(rows) for _ in range(2))
    truth = _operate(rows, settings, heating_value)
    truth |= _outputs(rows, settings, truth)
    truth[tags.NOX] *= nitrogen
    readings = {tag.name: _read(rows, settings, tag.name, truth[tag.name]) for tag in tags.TAGS}
    since_purge = (np.arange(count) - rows.rows_in(_FIRST_PURGE_S)) % rows.rows_in(PURGE_EVERY_S)
    purging = settings.purges & (since_purge < rows.rows_in(PURGE_S))
    readings[tags.NOX] = _held(readings[tags.NOX], purging)
    described = tags.TAGS
    if settings.catalyst_days is not None:
        treated = _treat(rows, settings, truth, readings[tags.NOX], settings.catalyst_days + rows.hours / 24)
        readings |= {name: _read(rows, settings, name, values) for name, values in treated.items()}
        truth, described = truth | treated, tags.TAGS_WITH_SCR
    step = np.timedelta64(round(1000 * settings.step_s), "ms")
    dataset = Dataset(
        tuple(Column(tag.name, readings[tag.name], tag.unit, tag.description) for tag in described),
        time=np.datetime64(settings.start, "ms") + step * np.arange(count),
        simulated=True,
    )
    delays = {name: rows.rows_in(delay_s) for name, delay_s in DELAYS_S.items()}
    return Simulation(dataset, described, truth, delays, purging)


def _coal_change(rows: _Rows) -> FloatArray:
    """Deliveries differ from day to day, and the bunkers blend them over hours."""
    return rows.filtered(rows.wander(48 * HOUR_S), 4 * HOUR_S)


def _outputs(rows: _Rows, settings: BoilerSettings, inputs: dict[str, FloatArray]) -> dict[str, FloatArray]:
    at_analysers = {
        name: rows.delayed(values, DELAYS_S.get(name, ANALYSER_DELAY_S)) for name, values in inputs.items()
    }
    outputs = {}
    for name, equation in STEADY.items():
        settled = equation(at_analysers if name in (tags.NOX, tags.CO) else inputs)
        unexplained = settings.noise * _UNEXPLAINED[name] * rows.wander(1200)
        outputs[name] = rows.filtered(settled, TIME_CONSTANTS_S[name]) * (1 + unexplained)
    for fault in settings.faults:
        if isinstance(fault, NoxShift):
            outputs[tags.NOX] *= 1 + fault.share * rows.during(fault)
    return outputs


def _treat(
    rows: _Rows,
    settings: BoilerSettings,
    truth: dict[str, FloatArray],
    read: FloatArray,
    age_days: FloatArray,
) -> dict[str, FloatArray]:
    """The SCR's tags. Its ammonia follows the inlet NOx as that is `read`, so it is late in every ramp."""
    late = rows.rows_in(ANALYSER_DELAY_S)
    inlet, gas = np.pad(truth[tags.NOX], (0, late), "edge")[late:], scr.gas_flow(truth)
    units = scr.transfer_units(gas, age_days)
    dose = scr.ammonia_for(read, scr.SET_POINT, gas, units)
    treated: dict[str, FloatArray] = {}
    for side, share in scr.SHARES.items():
        flow = dose * share * (1 + 0.004 * settings.noise * rows.wander(HOUR_S))
        for fault in settings.faults:
            if isinstance(fault, StarvedDuct) and fault.side == side:
                flow *= 1 - fault.share * rows.during(fault)
        steady = scr.outlet_with(flow, inlet, gas / 2, units)
        outlet = rows.delayed(rows.filtered(steady, _STORAGE_S), ANALYSER_DELAY_S)
        slip = rows.filtered(scr.slip_ppm(inlet, steady, units), _STORAGE_S)
        treated |= {tags.AMMONIA[side]: flow, tags.OUTLET[side]: outlet, tags.SLIP[side]: slip}
    return treated | {tags.STACK_NOX: np.mean([treated[name] for name in tags.OUTLET.values()], axis=0)}


def _read(rows: _Rows, settings: BoilerSettings, name: str, true: FloatArray) -> FloatArray:
    deviation, decimals = _SENSORS[name]
    # A stopped feeder reads exactly zero.
    reading = np.where(true == 0, 0, true + settings.noise * deviation * rows.white())
    for fault in settings.faults:
        if isinstance(fault, SensorOffset) and fault.tag == name:
            reading += fault.by * rows.during(fault)
        elif isinstance(fault, FrozenSensor) and fault.tag == name:
            reading = _held(reading, rows.during(fault))
    return np.asarray(np.round(reading, decimals))


def _held(values: FloatArray, holding: BoolArray) -> FloatArray:
    return values[latest(np.logical_not(holding))]


def _operate(rows: _Rows, settings: BoilerSettings, heating_value: FloatArray) -> dict[str, FloatArray]:
    """The true value of every input. `heating_value` is the coal's, over that of the usual coal."""
    runs = [fault for fault in settings.faults if isinstance(fault, HeldRun)]
    load = _dispatch(rows, runs)
    coal = 0.4 * load * (1 - 0.08 * load_excess(load)) / heating_value * (1 + 0.006 * rows.wander(240))
    daily_swing = -5 * np.cos(2 * np.pi * (rows.hours - 3) / 24)
    ambient = 14 + daily_swing + 2.5 * rows.filtered(rows.wander(24 * HOUR_S), HOUR_S)
    inputs = {tags.LOAD: load, tags.COAL: coal, **_mill_flows(rows, coal, runs), tags.AMBIENT: ambient}
    for name, curve in _CURVES.items():
        bias = curve.bias * rows.steps(2 * HOUR_S) + curve.hunting * rows.wander(300)
        inputs[name] = curve.at(load) + (0 if name in settings.tied_to_load else bias)
        for run in runs:
            inputs[name][rows.during(run)] = dict(run.settings).get(name, curve.at(load)[rows.during(run)])
    for fault in settings.faults:
        if isinstance(fault, ControlChange):
            inputs[fault.tag] = inputs[fault.tag] + fault.by * rows.during(fault)
    return inputs


def _dispatch(rows: _Rows, runs: list[HeldRun]) -> FloatArray:
    """A night valley and two peaks, with redispatch every few hours and frequency response on top."""
    daily = np.interp(
        np.floor(rows.hours) % 24, [0, 4, 8, 11, 14, 18, 21, 24], [380, 345, 500, 530, 470, 560, 500, 380]
    )
    demand = np.clip(daily + 70 * rows.steps(2.5 * HOUR_S), 305, 595)
    for run in runs:
        demand[rows.during(run)] = run.load
    return rows.ramped(demand, 900) + 2.5 * rows.wander(300)


def _mill_flows(rows: _Rows, coal: FloatArray, runs: list[HeldRun]) -> dict[str, FloatArray]:
    """Mills start and stop as the coal flow requires, and now and then one is exchanged for a standby."""
    random = rows.random
    exchanges = random.random(rows.count) < rows.step_s / (10 * HOUR_S)
    for run in runs:
        exchanges[rows.during(run)] = False
    order = list(random.permutation(len(tags.MILLS)))
    needed = _FEWEST_MILLS
    running = np.zeros((rows.count, len(tags.MILLS)))
    for row, (flow, exchange) in enumerate(zip(coal.tolist(), exchanges.tolist(), strict=True)):
        while needed < len(tags.MILLS) and flow > _MILL_STARTS * _MILL_CAPACITY_T_H * needed:
            needed += 1
        if needed > _FEWEST_MILLS and flow < _MILL_STOPS * _MILL_CAPACITY_T_H * (needed - 1):
            needed -= 1
            order.insert(needed, order.pop(random.integers(needed + 1)))
        if exchange and needed < len(tags.MILLS):
            order.append(order.pop(random.integers(needed)))
        running[row, order[:needed]] = 1
    feeds = [rows.ramped(column, 360) * (1 + 0.08 * rows.steps(3 * HOUR_S)) for column in running.T]
    return dict(zip(tags.MILLS, coal * np.array(feeds) / np.sum(feeds, axis=0), strict=True))
