"""The tags of format 2 are described by today's proposal, and cleaned as they were."""

import zipfile
from pathlib import Path

from engine.data.recipe import Fault
from engine.data.roles import with_default_inputs
from engine.plant.tag import Aspect, Quantity, Role, Signal
from engine.project.file import load_project

RELEASED = Path(__file__).parent / "formats" / "2-scr.fluewise"


def opened_with(folder, old_name, new_name):
    """The released project, as it would be had a tag been called otherwise."""
    with zipfile.ZipFile(RELEASED) as old, zipfile.ZipFile(folder / "old.fluewise", "w") as new:
        for name in old.namelist():
            content = old.read(name)
            is_text = name == "project.json"
            new.writestr(name, content.replace(old_name.encode(), new_name.encode()) if is_text else content)
    return load_project(folder / "old.fluewise")


def test_signals_join_their_actuator_and_keep_their_roles_until_the_defaults_are_asked_for():
    plant = load_project(RELEASED).data
    oxygen = plant.recipe.description.actuator_of("O2")
    assert [(tag.name, tag.role) for tag in oxygen.tags] == [("O2", Role.CONTROL), ("O2 SP", Role.CONTROL)]
    assert with_default_inputs(plant.dataset, plant.recipe).tag("O2 SP").role is Role.IGNORED


def test_a_bias_becomes_one_and_is_still_checked_for_freezes(tmp_path):
    project = opened_with(tmp_path, "O2 SP", "O2 bias")
    for recipe in (project.data.recipe, project.study.models[0].recipe.recipe):
        assert (recipe.tag("O2 bias").signal, recipe.tag("O2 bias").actuator) == (Signal.BIAS, "O2")
        assert recipe.rule(Fault.FROZEN, "O2 bias").tag == "O2 bias"


def test_a_quantity_that_the_name_does_not_give_is_kept_as_stated(tmp_path):
    tag = opened_with(tmp_path, "Tilt", "AI7").data.recipe.tag("AI7")
    assert (tag.quantity, tag.stated, tag.actuator) == (Quantity.TILT, (Aspect.QUANTITY,), "AI7")


def test_a_derived_flow_is_known_as_that_of_the_flue_gas():
    description = load_project(RELEASED.with_name("2.fluewise")).data.recipe.description
    assert description.stack.flow.tag.name == "Flue gas flow"
