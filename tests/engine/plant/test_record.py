"""Models, the permit and monitoring read one record."""

from dataclasses import replace

import numpy as np
import pytest

from engine.data.permit import Permit
from engine.emissions.stack import Stack
from engine.importing.dataset import Flag
from engine.plant.operation import Operating
from engine.plant.states import State
from tests.engine.data.plants import healthy, marks_of, plant_of, wander


def rows_that_are(record, name, *states):
    return np.flatnonzero(record.readings(name).are(*states)).tolist()


def test_a_model_and_the_permit_find_the_same_faults_and_the_same_outage():
    tags = healthy()
    nox = tags["NOx"]
    nox[300:400], nox[600:605], nox[900:910] = nox[300], 0, -9999
    tags["Load"][1500:1700], tags["O2"][1500:1700], nox[1500:1700] = 0, 20.9, np.nan
    plant = plant_of(tags)
    record, marks = Stack(plant.dataset, plant.recipe, Permit()).record, marks_of(plant, "NOx")
    assert rows_that_are(record, "NOx", State.FROZEN) == marks["frozen"] == list(range(301, 400))
    assert rows_that_are(record, "NOx", State.CALIBRATION) == marks["purge"] == list(range(600, 605))
    assert rows_that_are(record, "NOx", State.CODE) == marks["sentinel"] == list(range(900, 910))
    off = np.flatnonzero(record.operation.states == Operating.OFF).tolist()
    assert off == np.flatnonzero(plant.prepared.outage).tolist() == list(range(1500, 1700))


def test_a_unit_stops_stands_and_starts():
    tags = healthy()
    tags["Load"][1000:1300] = np.interp(np.arange(300), [0, 40, 260, 300], [400, 0, 0, 400])
    states = plant_of(tags).prepared.record.operation.states
    phases = [Operating.RUNNING, Operating.STOPPING, Operating.OFF, Operating.STARTING, Operating.RUNNING]
    assert states[np.diff(states, prepend=Operating.UNKNOWN) != 0].tolist() == phases


def test_rows_without_operating_time_are_an_outage_for_a_model_and_change_its_fingerprint():
    tags, hours = healthy(), np.ones(3000)
    hours[[200, *range(1000, 1100)]] = 0
    plant = plant_of(tags | {"Operating time": hours})
    assert np.array_equal(plant.prepared.outage, hours == 0)
    assert plant.fingerprint("NOx") != plant_of(tags | {"Operating time": hours[::-1]}).fingerprint("NOx")


def test_a_reading_that_is_marked_as_measured_is_not_frozen():
    tags = healthy()
    tags["NOx"][300:400] = tags["NOx"][300]
    plant = plant_of(tags)
    measured = (replace(each, flags=np.full(3000, Flag.MEASURED, np.uint8)) for each in plant.dataset.columns)
    marked = replace(plant, dataset=replace(plant.dataset, columns=tuple(measured)))
    assert (list(marks_of(plant, "NOx")), marks_of(marked, "NOx")) == (["frozen"], {})
    assert plant.fingerprint("NOx") != marked.fingerprint("NOx")


def test_a_demand_that_rests_is_not_frozen_but_its_meter_is():
    tags = healthy()
    tags["Load"][300:400] = tags["Load"][300]
    record = plant_of(tags | {"Load demand": tags["Load"]}).prepared.record
    assert [len(rows_that_are(record, name, State.FROZEN)) for name in ("Load", "Load demand")] == [99, 0]


def test_a_stopped_mill_that_reads_below_zero_is_not_frozen():
    tags = healthy()
    tags["Mill A"][500:700] = -50 + wander(200, 1, 5)
    tags["Mill A"][550:650] = -49
    assert rows_that_are(plant_of(tags).prepared.record, "Mill A", State.HELD, State.FROZEN) == []


def dead_band(values, width):
    stored = values.copy()
    for row in range(1, len(values)):
        stored[row] = values[row] if abs(values[row] - stored[row - 1]) > width else stored[row - 1]
    return stored


def swinging_door(values, width):
    """Read back by interpolation."""
    kept, low, high = [0], -np.inf, np.inf
    for row in range(1, len(values)):
        if not low <= (values[row] - values[kept[-1]]) / (row - kept[-1]) <= high:
            kept, low, high = [*kept, row - 1], -np.inf, np.inf
        rise, run = values[row] - values[kept[-1]], row - kept[-1]
        low, high = max(low, (rise - width) / run), min(high, (rise + width) / run)
    kept.append(len(values) - 1)
    return np.interp(np.arange(len(values)), kept, values[kept])


@pytest.mark.parametrize("compress", [dead_band, swinging_door])
def test_a_compressed_tag_is_not_frozen_until_it_really_is(compress):
    tags = healthy(12_000)
    # The O2 is quiet for an hour in every five.
    moving = np.cumsum(np.arange(12_000) % 300 >= 60)
    oxygen = 3.5 + 0.5 * wander(12_000, 1, 6)[moving] + np.random.default_rng(0).normal(0, 0.004, 12_000)
    tags["O2"] = compress(oxygen, 0.05).round(3)
    assert rows_that_are(plant_of(tags).prepared.record, "O2", State.HELD, State.FROZEN) == []
    tags["O2"][5000:5400] = tags["O2"][5000]
    assert set(marks_of(plant_of(tags), "O2")["frozen"]) >= set(range(5001, 5400))
