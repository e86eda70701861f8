"""How the simulated unit is run: dispatch, mills, and the operators' habits."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray
from engine.simulator.equations import load_excess
from engine.simulator.settings import BoilerSettings, ControlChange
from engine.simulator.tags import AMBIENT, COAL, LOAD, MILLS, O2, OVERFIRE, TILT, WINDBOX
from engine.simulator.timeline import HOUR_S, Timeline

_MILL_CAPACITY_T_H = 62.0
_FEWEST_MILLS = 3


@dataclass(frozen=True)
class Habit:
    """A control follows a load curve, and operators bias it by up to `bias` either way."""

    usual: float
    load_slope: float
    bias: float
    hunting: float = 0.0

    def curve(self, load_mw: FloatArray) -> FloatArray:
        return self.usual + self.load_slope * load_excess(load_mw)


HABITS = {
    O2: Habit(usual=3.3, load_slope=-1.6, bias=0.8, hunting=0.07),
    OVERFIRE: Habit(usual=50, load_slope=30, bias=22),
    TILT: Habit(usual=2, load_slope=0, bias=16),
    WINDBOX: Habit(usual=0.8, load_slope=1.0, bias=0.15),
}


def operate(timeline: Timeline, settings: BoilerSettings, heating_value: FloatArray) -> dict[str, FloatArray]:
    """The true value of every input. `heating_value` is the coal's, over that of the usual coal."""
    load = _dispatch(timeline)
    coal = 0.4 * load * (1 - 0.08 * load_excess(load)) / heating_value * (1 + 0.006 * timeline.wander(240))
    daily_swing = -5 * np.cos(2 * np.pi * (timeline.hours - 3) / 24)
    ambient = 14 + daily_swing + 2.5 * timeline.lagged(timeline.wander(24 * HOUR_S), HOUR_S)
    inputs = {LOAD: load, COAL: coal, **_mill_flows(timeline, coal), AMBIENT: ambient}
    for name, habit in HABITS.items():
        bias = habit.bias * timeline.steps(2 * HOUR_S) + habit.hunting * timeline.wander(300)
        inputs[name] = habit.curve(load) + (0 if name in settings.tied_to_load else bias)
    for fault in settings.faults:
        if isinstance(fault, ControlChange):
            inputs[fault.tag] = inputs[fault.tag] + fault.by * timeline.during(fault)
    return inputs


def _dispatch(timeline: Timeline) -> FloatArray:
    """A night valley and two peaks, with redispatch every few hours and frequency response on top."""
    daily = np.interp(
        np.floor(timeline.hours) % 24, [0, 4, 8, 11, 14, 18, 21, 24], [380, 345, 500, 530, 470, 560, 500, 380]
    )
    demand = np.clip(daily + 70 * timeline.steps(2.5 * HOUR_S), 305, 595)
    return timeline.ramped(demand, 900) + 2.5 * timeline.wander(300)


def _mill_flows(timeline: Timeline, coal: FloatArray) -> dict[str, FloatArray]:
    """Mills start and stop as the coal flow requires, and now and then one is exchanged for a standby."""
    random = timeline.random
    exchanges = random.random(timeline.rows) < timeline.step_s / (10 * HOUR_S)
    order = list(random.permutation(len(MILLS)))
    count = _FEWEST_MILLS
    running = np.zeros((timeline.rows, len(MILLS)))
    for row, (flow, exchange) in enumerate(zip(coal.tolist(), exchanges.tolist(), strict=True)):
        while count < len(MILLS) and flow > 0.92 * _MILL_CAPACITY_T_H * count:
            count += 1
        # The gap between the two thresholds keeps a mill from cycling in and out.
        if count > _FEWEST_MILLS and flow < 0.84 * _MILL_CAPACITY_T_H * (count - 1):
            count -= 1
            order.insert(count, order.pop(random.integers(count + 1)))
        if exchange and count < len(MILLS):
            order.append(order.pop(random.integers(count)))
        running[row, order[:count]] = 1
    feeds = [timeline.ramped(column, 360) * (1 + 0.08 * timeline.steps(3 * HOUR_S)) for column in running.T]
    return dict(zip(MILLS, coal * np.array(feeds) / np.sum(feeds, axis=0), strict=True))
