"""A seeded recording of a simulated coal boiler, with the truth behind it."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, latest
from engine.data.dataset import Column, Dataset
from engine.data.tags import Tag
from engine.simulator.equations import STEADY
from engine.simulator.operation import operate
from engine.simulator.settings import BoilerSettings, FrozenSensor, NoxShift, SensorOffset
from engine.simulator.tags import (
    AMBIENT,
    CO,
    COAL,
    FLUE_GAS,
    LOAD,
    MILLS,
    NOX,
    O2,
    OVERFIRE,
    STEAM,
    TAGS,
    TILT,
    WINDBOX,
)
from engine.simulator.timeline import HOUR_S, Timeline

DELAYS_S = {**dict.fromkeys((COAL, *MILLS), 180.0), O2: 120.0, OVERFIRE: 240.0, TILT: 360.0}
"""From a change of an input to the first change of the NOx reading, the analyser's two minutes included.

Load acts through the coal flow. The other inputs act too weakly or too slowly for a delay to be seen, and are
given the analyser's alone.
"""
ANALYSER_DELAY_S = 120.0
TIME_CONSTANTS_S = {NOX: 120.0, CO: 60.0, STEAM: 360.0, FLUE_GAS: 300.0}
PURGE_EVERY_S = 8 * HOUR_S
PURGE_S = 600.0
_FIRST_PURGE_S = 3 * HOUR_S

# The standard deviation of each sensor's noise, and the decimals that the historian keeps. Damper and tilt
# are positions, which rightly stay constant.
_SENSORS = {
    LOAD: (0.4, 1),
    COAL: (0.4, 1),
    **dict.fromkeys(MILLS, (0.2, 1)),
    AMBIENT: (0.05, 1),
    O2: (0.02, 2),
    OVERFIRE: (0.0, 1),
    TILT: (0.0, 1),
    WINDBOX: (0.004, 3),
    FLUE_GAS: (0.3, 1),
    STEAM: (0.25, 1),
    CO: (1.5, 1),
    NOX: (2.5, 1),
}
# What no tag explains, as a share of each output.
_UNEXPLAINED = {NOX: 0.007, CO: 0.05, STEAM: 0.0008, FLUE_GAS: 0.002}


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
    rows = round(settings.days * 24 * HOUR_S / settings.step_s)
    timeline = Timeline(rows, settings.step_s, np.random.default_rng(settings.seed))
    nitrogen, heating_value = (1 + 0.015 * settings.coal_drift * _coal_change(timeline) for _ in range(2))
    truth = operate(timeline, settings, heating_value)
    truth |= _outputs(timeline, settings, truth)
    truth[NOX] *= nitrogen
    readings = {tag.name: _read(timeline, settings, tag.name, truth[tag.name]) for tag in TAGS}
    since_purge = (np.arange(rows) - timeline.rows_in(_FIRST_PURGE_S)) % timeline.rows_in(PURGE_EVERY_S)
    purging = settings.purges & (since_purge < timeline.rows_in(PURGE_S))
    readings[NOX] = _held(readings[NOX], purging)
    step = np.timedelta64(round(1000 * settings.step_s), "ms")
    dataset = Dataset(
        tuple(Column(tag.name, readings[tag.name], tag.unit, tag.description) for tag in TAGS),
        time=np.datetime64(settings.start, "ms") + step * np.arange(rows),
        simulated=True,
    )
    delays = {name: timeline.rows_in(delay_s) for name, delay_s in DELAYS_S.items()}
    return Simulation(dataset, TAGS, truth, delays, purging)


def _coal_change(timeline: Timeline) -> FloatArray:
    """Deliveries differ from day to day, and the bunkers blend them over hours."""
    return timeline.lagged(timeline.wander(48 * HOUR_S), 4 * HOUR_S)


def _outputs(
    timeline: Timeline, settings: BoilerSettings, inputs: dict[str, FloatArray]
) -> dict[str, FloatArray]:
    at_analysers = {
        name: timeline.delayed(values, DELAYS_S.get(name, ANALYSER_DELAY_S))
        for name, values in inputs.items()
    }
    outputs = {}
    for name, equation in STEADY.items():
        settled = equation(at_analysers if name in (NOX, CO) else inputs)
        unexplained = settings.noise * _UNEXPLAINED[name] * timeline.wander(1200)
        outputs[name] = timeline.lagged(settled, TIME_CONSTANTS_S[name]) * (1 + unexplained)
    for fault in settings.faults:
        if isinstance(fault, NoxShift):
            outputs[NOX] *= 1 + fault.share * timeline.during(fault)
    return outputs


def _read(timeline: Timeline, settings: BoilerSettings, name: str, true: FloatArray) -> FloatArray:
    deviation, decimals = _SENSORS[name]
    # A stopped feeder reads exactly zero.
    reading = true + settings.noise * deviation * timeline.white() * (true != 0)
    for fault in settings.faults:
        if isinstance(fault, SensorOffset) and fault.tag == name:
            reading += fault.by * timeline.during(fault)
        elif isinstance(fault, FrozenSensor) and fault.tag == name:
            reading = _held(reading, timeline.during(fault))
    return np.asarray(np.round(reading, decimals))


def _held(values: FloatArray, holding: BoolArray) -> FloatArray:
    return values[latest(np.logical_not(holding))]
