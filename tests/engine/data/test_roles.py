"""Default and chosen roles, and how they depend on where NOx is measured."""

import json
from dataclasses import replace

import numpy as np
import pytest

from engine.core.errors import InputError
from engine.data.analysis.summary import input_warnings
from engine.data.edits import Conversion, with_conversion
from engine.data.plant import left_out, new_plant_data, with_choices
from engine.data.roles import with_described, with_location, with_role, with_target
from engine.data.treatment import location_question, target_location
from engine.importing.read import read_files
from engine.plant.tag import Location, Role
from engine.project.file import load_project
from tests.engine.advisor.operated import Boiler
from tests.engine.data.plants import healthy, plant_of, scr_tags, wander
from tests.support import run_fluewise, shared

FURNACE = ("Load", "O2", "OFA", "Tilt")


def test_after_the_scr_inlet_nox_and_the_reagent_flow_are_inputs_and_nothing_else_of_it():
    tags = scr_tags()
    others = ["SCR outlet NOx", "NH3 slip", "SCR efficiency", "Ammonia tank level", "Ammonia pressure"]
    more = {name: 20 + wander(len(tags["Load"]), seed) for seed, name in enumerate(others)}
    plant = with_choices(plant_of(tags | more, step_s=120), "Stack NOx")
    assert plant.recipe.with_role(Role.CONTROL) == ("O2", "OFA", "Tilt", "Ammonia flow")
    assert plant.recipe.with_role(Role.DISTURBANCE) == ("Load", "SCR inlet NOx")
    assert list(left_out(plant)) == others
    assert input_warnings(plant.prepared) == []


def test_the_roles_follow_the_target_and_other_choices_stay():
    plant = plant_of(scr_tags(), step_s=120)
    assert (plant.recipe.target, plant.recipe.inputs) == ("SCR inlet NOx", FURNACE)
    chosen = with_role(plant.recipe, "Tilt", Role.IGNORED)
    after = with_target(plant.dataset, chosen, "Stack NOx")
    assert after.inputs == ("Load", "O2", "OFA", "SCR inlet NOx", "Ammonia flow")
    assert with_target(plant.dataset, after, "SCR inlet NOx") == chosen


def test_without_an_scr_nox_at_the_furnace_is_a_second_reading():
    tags = healthy()
    tags |= {"Stack NOx": tags.pop("NOx"), "Furnace NOx": 300 + wander(3000, 9)}
    assert list(left_out(with_choices(plant_of(tags), "Stack NOx"))) == ["Furnace NOx"]


def test_an_answer_sets_the_roles_and_holds_for_a_conversion():
    plant = with_choices(plant_of(scr_tags("Boiler 1 NOx"), units={"Boiler 1 NOx": "ppm"}), "Boiler 1 NOx")
    assert plant.recipe.inputs == FURNACE
    answered = with_location(plant.recipe, Location.STACK)
    assert answered.inputs == (*FURNACE, "SCR inlet NOx", "Ammonia flow")
    assert target_location(with_conversion(answered, Conversion("Boiler 1 NOx", "O2"))) is Location.STACK
    before = plant.with_recipe(with_location(answered, Location.BEFORE_SCR))
    assert before.fingerprint("Boiler 1 NOx") == plant.fingerprint("Boiler 1 NOx")
    worded = replace(plant.recipe.tag("Boiler 1 NOx"), description="NOx at the stack", unit="ppm")
    described = with_described(plant.dataset, plant.recipe, [worded])
    assert described.inputs == answered.inputs


def test_nothing_is_asked_where_no_input_depends_on_it():
    recipe = plant_of(healthy()).recipe
    assert (target_location(recipe), location_question(recipe)) == (None, None)


def test_fit_asks_once_and_a_permit_stands_meanwhile(capsys, tmp_path):
    file, out = tmp_path / "unit.csv", tmp_path / "unit.fluewise"
    Boiler(1).scr_history(days=3).rename(columns={"Stack NOx": "Boiler 1 NOx"}).to_csv(file, index=False)

    def run(*arguments):
        status, printed = run_fluewise(capsys, *arguments, "--json")
        assert status == 0, printed.err
        return json.loads(printed.out)

    def fit(*options):
        result = run("fit", file, "--target", "Boiler 1 NOx", "--kind", "linear", "--out", out, *options)
        return any("--measured-at" in text for text in result["warnings"]), "Ammonia flow" in result[
            "controls"
        ]

    assert fit() == (True, False)
    assert "limit" in {event["kind"] for event in run("monitor", out, file, "--permit", "20:60")["events"]}
    assert fit("--measured-at", "stack") == (False, True)
    assert fit() == (False, True)
    assert load_project(out).plant.recipe.tag("Boiler 1 NOx").location is Location.STACK


def test_the_real_sncr_boilers_urea_is_a_control():
    plant = new_plant_data(read_files([shared("data/sncr_boiler/boiler9.csv")]))
    assert plant.recipe.tag("UREA_WATER_FLOW").role is Role.CONTROL
    assert not [text for text in input_warnings(plant.prepared) if "UREA" in text]


def test_the_real_coal_units_outlet_is_caused_by_its_inlet_and_ammonia():
    plant = new_plant_data(read_files([shared("data/coal_unit/211009.csv")]))
    plant = with_choices(plant, "#1出口氮氧化物")
    roles = [plant.recipe.tag(name).role for name in ("入口氮氧化物", "#1SCR反应器加氨流量", "#3机净烟气NOx")]
    assert roles == [Role.DISTURBANCE, Role.CONTROL, Role.IGNORED]
    assert input_warnings(plant.prepared) == []
    assert "set-point" in left_out(plant)["UNIT3:A18M010F"]


def crowded():
    rows = np.arange(3000)
    more = {
        name: 20 + wander(3000, seed) for seed, name in enumerate(["Stack NOx", "CO", "NH3 flow", "Lab"], 20)
    }
    more["Lab"][rows % 10 > 0] = np.nan
    tags = healthy()
    tags["SCR inlet NOx"] = tags.pop("NOx")
    return plant_of({"No.": rows, "Spare": 0 * rows, "Empty": np.nan * rows} | more | tags, step_s=None)


def test_default_inputs_leave_out_what_cannot_cause_nox():
    plant = crowded()
    assert (plant.recipe.target, plant.recipe.inputs) == ("SCR inlet NOx", ("Load", "O2", "Mill A"))
    assert plant.recipe.with_role(Role.CONTROL) == ("O2",)
    reasons = left_out(plant)
    words = {"No.": "counter", "Spare": "never changes", "Empty": "no values", "Stack NOx": "another NOx"}
    words |= {"CO": "another emission", "NH3 flow": "reagent", "Lab": "on 90% of the rows"}
    assert reasons.keys() == words.keys()
    assert all(word in reasons[name] for name, word in words.items())


def test_a_totaliser_that_counts_in_whole_units_is_no_default_input():
    tags = healthy()
    plant = plant_of(tags | {"E1": np.floor(np.cumsum(tags["Load"]) / 6000)})
    assert left_out(plant) == {"E1": "it is a clock or a counter"}


@pytest.mark.parametrize(
    ("gaps", "kept"),
    [
        ([(300, 900)], ["T0"]),
        ([(1750, 2450)], []),
        ([(2300, 3000)], []),
        ([(0, 750), (700, 1420), (1400, 2100)], ["T2"]),
    ],
    ids=["a while", "all of validation", "dead at the end", "in turn"],
)
def test_tags_that_are_missing_for_weeks_leave_rows_in_every_period(gaps, kept):
    more = {f"T{number}": wander(3000, 30 + number) for number in range(len(gaps))}
    for values, (start, stop) in zip(more.values(), gaps, strict=True):
        values[start:stop] = np.nan
    assert plant_of(healthy() | more).recipe.inputs == ("Load", "O2", "Mill A", *kept)


def test_a_logger_that_was_off_is_held_against_no_tag():
    tags = healthy()
    for values in tags.values():
        values[100:1600] = np.nan
    assert len(plant_of(tags | {"Weather": wander(3000, 9)}).recipe.inputs) == 4


def test_named_choices_are_taken_as_typed():
    recipe = with_choices(crowded(), "stack nox", ["load", "NH3 flow"], ["mill a"], ["co"]).recipe
    assert (recipe.outputs, recipe.inputs) == (("Stack NOx", "CO"), ("NH3 flow", "Load", "Mill A"))
    assert recipe.with_role(Role.CONTROL) == ("Mill A",)


@pytest.mark.parametrize(
    ("choices", "message"),
    [(["SO2"], "no tag 'SO2'. The data has 'No.'"), (["CO", ["CO"]], "both modelled and an input")],
)
def test_impossible_choices_are_refused(choices, message):
    with pytest.raises(InputError, match=message):
        with_choices(crowded(), *choices)
