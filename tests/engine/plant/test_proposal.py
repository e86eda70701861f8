"""What is proposed for a unit from all of its tags together, and what its description then answers."""

from dataclasses import replace

import numpy as np
import pytest

from engine.plant.description import Description
from engine.plant.proposal import proposed, revised
from engine.plant.tag import Aspect, Place, Quantity, Signal
from engine.simulator.boiler import BoilerSettings, simulate
from tests.engine.data.plants import dataset_of, wander
from tests.engine.plant.styles import LEVELS, STYLES, renaming, station_tags

ROWS = 1000


def description_of(tags, **how):
    if not isinstance(tags, dict):
        tags = {name: 4 + wander(ROWS, seed) for seed, name in enumerate(tags)}
    return Description(proposed(dataset_of(tags, **how)))


def groups(description):
    return {frozenset(tag.name for tag in actuator.tags) for actuator in description.actuators}


def named(slot):
    return slot.tag and slot.tag.name


@pytest.mark.parametrize("style", STYLES)
def test_the_station_has_eleven_actuators_two_ducts_and_a_stack(style):
    description, name = description_of(station_tags(style)), renaming(style)
    dampers = [
        *(f"SEC AIR DMPR {level}" for level in LEVELS),
        "CCOFA DMPR",
        *(f"SOFA {n} DMPR" for n in "123"),
    ]
    oxygen = ("ECON OUT O2 A", "ECON OUT O2 B", "O2 TRIM SP", "O2 TRIM BIAS")
    expected = [oxygen, *((f"{damper} POS", f"{damper} DMD") for damper in dampers)]
    assert groups(description) == {frozenset(name[f"{tag} (%)"] for tag in group) for group in expected}
    assert {each.setting.name for each in description.actuators} == {name[f"{g[-1]} (%)"] for g in expected}
    parts = ("INLET NOX (mg/Nm3)", "NH3 FLOW (kg/h)", "OUTLET NOX (mg/Nm3)", "NH3 SLIP (ppm)")
    assert [list(map(named, duct.slots)) for duct in description.ducts] == [
        [*(name[f"SCR {side} {part}"] for part in parts), name["SCR INLET GAS TEMP (degC)"]] for side in "AB"
    ]
    assert named(description.stack.nox) == name["STACK NOX (mg/Nm3)"]
    assert named(description.load) == name["GEN ACTIVE POWER (MW)"]
    assert [slot.title for slot in description.missing] == ["flue-gas flow"]
    assert [slot.title for slot in description.undecided] == ["stack O2"]


def test_the_station_without_demands_and_with_one_probe_has_the_same_actuators():
    description = description_of(station_tags("station", "agc"))
    assert [len(actuator.tags) for actuator in description.actuators] == [1] * 11
    assert description.guessed == []


def test_the_simulators_tags_are_described_as_they_would_be_proposed():
    boiler = simulate(BoilerSettings(days=1))
    assert proposed(boiler.dataset, boiler.tags) == tuple(boiler.tags)


def test_the_readings_tell_a_bias_a_set_point_and_a_demand_that_the_names_do_not():
    noise, steps = (
        np.random.default_rng(0).normal(0, 0.05, (3, ROWS)),
        np.repeat(wander(ROWS, 1, 30)[::40], 40),
    )
    tags = {
        "O2 A": 3 + steps + noise[0],
        "O2 B": 3.2 + steps + noise[1],
        "O2 curve": 3 + steps,
        "O2 hand": steps,
    }
    tags |= {"OFA damper": 50 + 9 * steps + noise[2], "OFA damper opening": 50 + 9 * steps}
    description = description_of(tags)
    signals = [Signal.READING, Signal.READING, Signal.SET_POINT, Signal.BIAS, Signal.READING, Signal.DEMAND]
    assert [tag.signal for tag in description.tags] == signals
    assert [Aspect.SIGNAL in tag.guessed for tag in description.tags] == [
        not t.is_reading for t in description.tags
    ]
    assert len(description.actuators) == 2


def test_one_demand_drives_all_corners_and_one_description_may_serve_four_dampers():
    corners = [f"SOFA 1 corner {number} POS" for number in "1234"]
    description = description_of(["SOFA 1 DMD", *corners, "SOFA 2 corner 1 POS"])
    assert groups(description) == {frozenset(["SOFA 1 DMD", *corners]), frozenset(["SOFA 2 corner 1 POS"])}
    dataset = dataset_of({f"ZT{number}": 50 + wander(ROWS, number) for number in range(4)})
    columns = tuple(replace(column, description="OFA damper") for column in dataset.columns)
    assert len(Description(proposed(replace(dataset, columns=columns))).actuators) == 4


def test_no_actuator_has_signals_of_two_units():
    names = [f"{unit} {name}" for unit in ("U1", "U2") for name in ("O2", "O2 SP", "OFA POS", "OFA DMD")]
    assert groups(description_of(names)) == {frozenset(names[at : at + 2]) for at in range(0, 8, 2)}


def test_lances_and_a_units_number_are_no_ducts():
    lances = description_of(["Stack NOx", *(f"Urea flow {number}" for number in "1234")])
    assert [(duct.side, len(duct.reagent.candidates)) for duct in lances.ducts] == [("", 4)]
    assert [
        duct.side for duct in description_of(["#1出口氮氧化物", "入口氮氧化物", "#1SCR加氨流量"]).ducts
    ] == [""]
    assert description_of(["Load", "O2", "Stack NOx"]).ducts == ()


@pytest.mark.parametrize(
    ("names", "slot", "plain"),
    [
        (["Gen 1 load", "Gen 2 load"], lambda d: d.load, None),
        (["Net load", "Gross load", "Load demand"], lambda d: d.load, "Gross load"),
        (["Load (%)", "Load (MW)"], lambda d: d.load, "Load (MW)"),
        (["Stack flow 1", "Stack flow 2"], lambda d: d.stack.flow, None),
        (["Furnace O2"], lambda d: d.stack.oxygen, None),
        (["O2", "O2 SP"], lambda d: d.stack.oxygen, None),
        (["O2 A", "O2 B"], lambda d: d.stack.oxygen, None),
        (["O2", "OFA", "Stack NOx"], lambda d: d.stack.oxygen, None),
        (["O2"], lambda d: d.stack.oxygen, "O2"),
        (["Furnace O2", "O2 difference"], lambda d: d.stack.oxygen, None),
        (["O2", "FGD inlet O2", "Stack O2"], lambda d: d.stack.oxygen, "Stack O2"),
        (["NOX_MASS (lbs)", "NOX_RATE (lbs/mmBtu)"], lambda d: d.stack.nox, "NOX_RATE (lbs/mmBtu)"),
        (["烟气流量", "烟气温度", "湿度"], lambda d: d.stack.moisture, "湿度"),
    ],
)
def test_a_slot_has_a_tag_only_where_one_is_plain(names, slot, plain):
    found = slot(description_of(names))
    assert (named(found), found.is_undecided) == (plain, plain is None)


def test_two_meters_that_agree_are_one_load_and_a_statement_decides_between_others():
    load = 400 + 50 * wander(ROWS, 1)
    assert named(description_of({"Selected MW": load, "Gross MW": load + 0.5}).load) == "Selected MW"
    first, second = description_of(["Gen 1 load", "Gen 2 load"]).tags
    assert named(Description((first, second.stating(Aspect.QUANTITY))).load) == "Gen 2 load"


def test_operating_time_is_a_part_of_the_row_and_never_a_total():
    share = np.tile([0, 0.25, 1, 1], ROWS // 4)
    late = np.where(np.arange(ROWS) > 900, 60 * share, 0)
    tags = {
        "OP_TIME": share,
        "Run time": late,
        "Operating hours": np.cumsum(share),
        "NOx (t)": np.cumsum(share),
    }
    assert [(tag.quantity, tag.unit) for tag in description_of(tags).tags] == [
        (Quantity.OPERATING_TIME, ""),
        (Quantity.OPERATING_TIME, "min"),
        (Quantity.COUNTER, ""),
        (Quantity.COUNTER, "t"),
    ]


def test_the_readings_give_the_oxygen_that_a_value_was_corrected_to():
    measured, oxygen = 40 + 5 * wander(ROWS, 1), 5 + wander(ROWS, 2)
    tags = {"NOx": measured, "NOx corrected": (measured * 18 / (21 - oxygen)).round(1), "Stack O2": oxygen}
    corrected = description_of(tags).tags[1]
    assert (corrected.reference_oxygen, corrected.guessed) == (3.0, ())
    unrelated = description_of(tags | {"Stack O2": 5 + wander(ROWS, 3)}).tags[1]
    assert (unrelated.corrected, unrelated.reference_oxygen, unrelated.guessed) == (
        True,
        None,
        (Aspect.BASIS,),
    )


def test_nothing_overrules_what_is_stated_and_the_rest_follows_it():
    dataset = dataset_of(
        {name: 4 + wander(ROWS, seed) for seed, name in enumerate(["Stack O2", "AI7", "OFA"])}
    )
    old = oxygen, coded, damper = proposed(dataset)
    stated = [
        oxygen.stating(Aspect.PLACE, place=Place.FURNACE),
        coded.stating(Aspect.QUANTITY, quantity=Quantity.TILT),
        damper.stating(Aspect.ACTUATOR, actuator="").stating(Aspect.PLACE, place=None),
    ]
    for tags in (proposed(dataset, stated), revised(dataset, old, stated)):
        assert [(tag.place, tag.actuator) for tag in tags] == [
            (Place.FURNACE, "O2"),
            (Place.FURNACE, "AI7"),
            (None, ""),
        ]


def test_a_correction_leaves_alone_the_tags_that_it_has_no_bearing_on():
    dataset = dataset_of({name: 4 + wander(ROWS, seed) for seed, name in enumerate(["Heat rate", "AI7"])})
    heat_rate, coded = proposed(dataset)
    earlier = replace(heat_rate, quantity=Quantity.UNKNOWN)
    kept, oxygen = revised(dataset, [earlier, coded], [earlier, replace(coded, description="Furnace O2")])
    assert kept == earlier
    assert (oxygen.actuator, oxygen.valid_high) == ("O2", 25.0)


@pytest.mark.parametrize(("level", "inlet"), [(350, "NOX"), (80, None)])
def test_a_nox_without_a_place_that_reads_far_above_the_stack_is_the_inlet(level, inlet):
    levels = {"NOX": level, "STACK_NOX": 40, "NH3 flow": 80}
    (duct,) = description_of({name: mean + wander(ROWS, mean) for name, mean in levels.items()}).ducts
    assert named(duct.inlet) == inlet
