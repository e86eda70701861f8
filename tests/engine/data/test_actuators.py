"""An actuator is one signal to the models, and the description keeps results out of their inputs."""

from dataclasses import replace

import numpy as np
import pytest

from engine.data.edits import with_derived
from engine.data.plant import left_out, new_plant_data, with_choices, with_later
from engine.data.roles import with_described, with_role
from engine.importing.read import read_files
from engine.plant.tag import Aspect, Place, Role, Tag
from tests.engine.data.plants import healthy, imported, plant_of, wander
from tests.engine.plant.styles import station_tags
from tests.support import shared

ROWS = 3000


def probed(**more):
    tags, noise = healthy(), np.random.default_rng(5).normal(0, 0.03, (3, ROWS))
    oxygen, demand = tags.pop("O2"), 50 + 9 * wander(ROWS, 7)
    tags |= {"O2 A": oxygen + 0.5 + noise[0], "O2 B": oxygen - 0.5 + noise[1], "O2 SP": oxygen.round(1)}
    return tags | {"OFA DMD": demand, "OFA POS": demand + noise[2]} | more


def controls(recipe):
    return set(recipe.with_role(Role.CONTROL))


def test_the_stations_models_read_eleven_controls_and_the_stacks_also_each_ducts_ammonia():
    plant = plant_of(station_tags())
    assert controls(plant.recipe) == {each.signal.name for each in plant.recipe.description.actuators}
    assert len(controls(plant.recipe)) == 11
    assert "another signal of 'SOFA 2 DMPR'" in left_out(plant)["SOFA 2 DMPR DMD (%)"]
    added = set(with_choices(plant, "STACK NOX (mg/Nm3)").recipe.inputs) - set(plant.recipe.inputs)
    assert added == {
        f"SCR {side} {part}" for side in "AB" for part in ("INLET NOX (mg/Nm3)", "NH3 FLOW (kg/h)")
    }
    added = set(with_choices(plant, "SCR B OUTLET NOX (mg/Nm3)").recipe.inputs) - set(plant.recipe.inputs)
    assert added == {"SCR B INLET NOX (mg/Nm3)", "SCR B NH3 FLOW (kg/h)"}


def test_the_ducts_outlet_no_is_no_input_to_the_stack():
    plant = with_choices(
        new_plant_data(read_files([shared("cases/exports/duct_outlets.csv")])), "烟囱NOx浓度"
    )
    assert list(left_out(plant)) == ["A侧出口NO(6%氧量)", "B侧出口NO(6%氧量)"]
    assert controls(plant.recipe) == {"A侧喷氨流量", "B侧喷氨流量"}


def test_results_labels_and_second_doses_are_no_inputs():
    others = [
        "Stack O2",
        "SCR outlet O2",
        "Heat rate",
        "LOI",
        "Crew",
        "NH3 flow CMD",
        "NH3 valve",
        "Total NH3 flow",
    ]
    names = [*others, "NH3 flow A", "NH3 flow B"]
    more = {name: 5 + wander(ROWS, seed) for seed, name in enumerate(names, 10)}
    plant = plant_of(healthy() | more | {"Operating time": np.tile([1, 0.5], ROWS // 2)})
    assert list(left_out(plant)) == [*others, "Operating time"]
    assert controls(plant.recipe) == {"O2", "NH3 flow A", "NH3 flow B"}


def test_a_stacks_o2_alone_is_an_input_and_no_control():
    tags = healthy()
    tags["Stack O2"] = tags.pop("O2")
    assert plant_of(tags).recipe.tag("Stack O2").role is Role.DISTURBANCE


@pytest.mark.parametrize("reading", [0.0, 20.9, np.nan])
def test_the_mean_is_missing_while_a_probe_is_dead(reading):
    tags = probed()
    true_mean = (tags["O2 A"] + tags["O2 B"]) / 2
    tags["O2 B"][500:800] = reading
    plant = plant_of(tags)
    mean = plant.prepared.values("O2 mean")
    assert controls(plant.recipe) == {"O2 mean", "OFA POS"}
    assert np.isnan(mean[500:800]).all()
    assert np.nanmax(np.abs(mean - true_mean)) < 0.1


@pytest.mark.parametrize("dead", [slice(None), slice(600, None), slice(2400, None)])
def test_a_probe_that_is_dead_for_long_gives_way_to_the_other(dead):
    tags = probed()
    tags["O2 A"][dead] = 0
    plant = plant_of(tags)
    (oxygen,) = controls(plant.recipe) - {"OFA POS"}
    assert np.mean(plant.prepared.values(oxygen) == tags["O2 B"]) > 0.99


def test_a_stuck_position_gives_way_to_the_demand_and_a_files_own_mean_is_used():
    tags = probed(**{"OFA POS": np.full(ROWS, 40.0)})
    recipe = plant_of(tags | {"O2 avg": (tags["O2 A"] + tags["O2 B"]) / 2}).recipe
    assert (controls(recipe), recipe.derived) == ({"O2 avg", "OFA DMD"}, ())


@pytest.mark.parametrize(
    ("inputs", "named", "read"),
    [
        (None, ["O2 SP", "OFA DMD"], {"O2 mean", "OFA POS"}),
        (None, ["O2 A", "O2 B"], {"O2 mean"}),
        (None, ["O2", "ofa"], {"O2 mean", "OFA POS"}),
        (["Load"], ["OFA DMD"], {"OFA POS"}),
        (["Load", "O2 A", "OFA DMD"], None, {"O2 A", "OFA DMD"}),
        (["Load", "O2 A", "O2 B", "OFA DMD", "OFA POS"], None, {"O2 mean", "OFA POS"}),
        (["Load", "O2 B"], ["O2 SP"], {"O2 B"}),
    ],
)
def test_any_signal_names_its_actuator(inputs, named, read):
    recipe = with_choices(plant_of(probed()), "NOx", inputs, named).recipe
    assert controls(recipe) == read
    assert all(sum(tag.role.is_input for tag in each.tags) <= 1 for each in recipe.description.actuators)


def test_choosing_another_signal_replaces_the_first():
    assert controls(with_role(plant_of(probed()).recipe, "OFA DMD", Role.CONTROL)) == {"O2 mean", "OFA DMD"}


def test_a_correction_carries_the_mean_and_the_default_roles_along():
    plant = plant_of(probed(AI7=3.5 + wander(ROWS, 8)))
    dataset, recipe = plant.dataset, with_role(plant.recipe, "Mill A", Role.IGNORED)
    assert with_described(dataset, recipe, recipe.tags) is recipe
    third = with_described(dataset, recipe, [replace(recipe.tag("AI7"), description="O2 C")])
    assert ("[AI7]" in third.formula("O2 mean"), third.inputs) == (True, ("Load", "OFA POS", "O2 mean"))
    at_stack = recipe.tag("O2 B").stating(Aspect.PLACE, place=Place.STACK)
    alone = with_described(dataset, recipe, [at_stack])
    assert (alone.derived, alone.inputs) == ((), ("Load", "O2 A", "OFA POS", "AI7"))
    built_on = with_derived(recipe, Tag("Square"), "[O2 mean] ^ 2")
    assert with_described(dataset, built_on, [at_stack]).formula("O2 mean") == recipe.formula("O2 mean")
    apart = with_described(
        dataset, recipe, [recipe.tag("OFA DMD").stating(Aspect.ACTUATOR, actuator="Other")]
    )
    assert controls(apart) == {"O2 mean", "OFA POS", "OFA DMD"}
    moved = with_described(dataset, recipe, [recipe.tag("AI7").stating(Aspect.ACTUATOR, actuator="Swirl")])
    assert controls(moved) == {"O2 mean", "OFA POS", "AI7"}


def test_a_later_export_adds_a_signal_to_its_actuator_and_changes_no_other_tag():
    tags = probed()
    plant = plant_of({name: values for name, values in tags.items() if name != "OFA DMD"})
    recipe = with_later(plant, imported(tags, seconds=60 * np.arange(ROWS, 2 * ROWS))).recipe
    assert [recipe.tag(tag.name) for tag in plant.recipe.tags] == list(plant.recipe.tags)
    assert (recipe.description.actuator_of("OFA POS").setting.name, recipe.tag("OFA DMD").role) == (
        "OFA DMD",
        Role.IGNORED,
    )
