import csv
from dataclasses import replace

import openpyxl
import pytest

from engine.core.errors import InputError
from engine.data.roles import with_described, with_role
from engine.data.tag_list import COMMON, read_tag_list, with_tag_list
from engine.importing.small_tables import pasted_table, read_table
from engine.plant.tag import Aspect, Place, Quantity, Role, Signal
from engine.reports.tag_list import write_tag_list
from tests.engine.data.plants import healthy, plant_of


def coded():
    return plant_of(dict(zip(["AI1", "AI2", "AI3", "AI4"], healthy(600).values(), strict=True)))


def listed(plant, source, plant_unit=""):
    table = (
        pasted_table(source, header=False) if isinstance(source, str) else read_table(source, header=False)
    )
    tag_list = read_tag_list(table, plant.recipe.names)
    return with_tag_list(plant.dataset, plant.recipe, tag_list, plant_unit)


@pytest.fixture
def plant():
    """The place of its NOx is only guessed, and a description looks like a formula."""
    plant = plant_of(healthy(600))
    recipe = plant.recipe
    recipe = recipe.with_tag(replace(recipe.tag("NOx"), place=Place.STACK, guessed=(Aspect.PLACE,)))
    return plant.with_recipe(recipe.with_tag(replace(recipe.tag("Mill A"), description="=1+1  _x0041_\n磨")))


def saved(plant, path, changes=()):
    """Save the table, and type into cells that are named by tag and heading."""
    write_tag_list(path, {"": plant})
    if changes:
        book = openpyxl.load_workbook(path)
        headings, *rows = book["Tags"].iter_rows(min_row=2)
        for (name, heading), text in changes.items():
            row = next(row for row in rows if row[0].value == name)
            row[[cell.value for cell in headings].index(heading)].value = text
        book.save(path)
    return path


@pytest.mark.parametrize(
    "text",
    [
        "AI1\tUnit load\tMW\nAI2\tEconomiser O2\t%\n"
        "ai3\tAmmonia flow\tkg/h\nAI4\tStack NOx\tppm\nAI9\tSpare\t",
        "Unit;Comment;Tag\nMW;Unit load;AI1\n%;Economiser O2;AI2\n"
        "kg/h;Ammonia flow;AI3\nppm;Stack "
        "NOx;AI4\n;Spare;AI9",
        "1,AI1,DB1.W2,Unit load,MW\n2,AI2,DB1.W4,Economiser O2,%\n"
        "3,AI3,,Ammonia flow,kg/h\n4,AI4,,Stack "
        "NOx,ppm\n5,AI9,,,",
        "Tag,Signal,Text,EU\nAI1,4-20 mA,Unit load,MW\nAI2,4-20 mA,Economiser O2,%\n"
        "AI3,HART,Ammonia flow,kg/h\nAI4,0-10 V,Stack NOx,ppm\nAI9,,,",
    ],
    ids=["bare", "headed", "with addresses", "with wiring"],
)
def test_a_tag_list_describes_the_tags_and_finds_the_target_and_the_reagent(text):
    plant = coded()
    tag_list = read_tag_list(pasted_table(text, header=False), plant.recipe.names)
    recipe = with_tag_list(plant.dataset, plant.recipe, tag_list)
    assert [(tag.description, tag.unit, tag.role) for tag in recipe.tags] == [
        ("Unit load", "MW", Role.DISTURBANCE),
        ("Economiser O2", "%", Role.CONTROL),
        ("Ammonia flow", "kg/h", Role.CONTROL),
        ("Stack NOx", "ppm", Role.TARGET),
    ]
    assert (
        tag_list.report([plant.recipe], [recipe])
        == "The list changes 4 tags. 1 row names no tag of this data."
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("X\tSomething\tMW", "None of the tags"),
        ("Load\nO2", "neither"),
        ("O2\tLeft side\nO2\tRight side", "twice"),
    ],
)
def test_a_useless_tag_list_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read_tag_list(pasted_table(text, header=False), plant_of(healthy()).recipe.names).of_unit("")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_a_saved_table_changes_nothing_also_as_csv_in_another_order(plant, tmp_path, encoding):
    path = saved(plant, tmp_path / "tags.xlsx")
    assert listed(plant, path) is plant.recipe
    headings, *rows = read_table(path, header=False).rows
    with (tmp_path / "tags.csv").open("w", encoding=encoding, errors="replace", newline="") as file:
        csv.writer(file, delimiter=";").writerows(row[::-1] for row in [headings, *rows[::-1]])
    assert listed(plant, tmp_path / "tags.csv") is plant.recipe


def test_the_workbook_offers_lists_and_keeps_text_as_text(plant, tmp_path):
    book = openpyxl.load_workbook(saved(plant, tmp_path / "tags.xlsx"))
    assert {cell.data_type for row in book["Tags"] for cell in row if cell.value} == {"s"}
    (places,) = [rule for rule in book["Tags"].data_validations.dataValidation if "F3" in rule.sqref]
    sheet, cells = places.formula1.split("!")
    assert [cell.value for (cell,) in book[sheet][cells]] == [
        "furnace",
        "SCR inlet",
        "SCR outlet",
        "stack",
        "none",
    ]


def test_a_guess_becomes_a_fact_only_when_its_word_is_deleted(plant, tmp_path):
    recipe = listed(plant, saved(plant, tmp_path / "tags.xlsx", {("NOx", "Only guessed"): None}))
    assert (recipe.tag("NOx").place, recipe.tag("NOx").stated) == (Place.STACK, (Aspect.PLACE,))
    recipe = listed(plant, saved(plant, tmp_path / "tags.xlsx", {("Load", "Side"): "a"}))
    assert (recipe.tag("Load").side, recipe.tag("NOx").stated) == ("A", ())


def test_default_roles_follow_a_corrected_quantity(plant, tmp_path):
    changes = {("Mill A", "Quantity"): "co", ("NOx", "Basis"): "Dry; at 3,5 % O2", ("O2", "Role"): "ignored"}
    recipe = listed(plant, saved(plant, tmp_path / "tags.xlsx", changes))
    assert (recipe.tag("Mill A").quantity, recipe.inputs) == (Quantity.CO, ("Load",))
    assert (recipe.tag("NOx").wet, recipe.tag("NOx").reference_oxygen) == (False, 3.5)


def test_a_saved_table_describes_the_next_import_alike(tmp_path):
    plant = coded()
    recipe = listed(plant, "AI1\tUnit load\tMW\nAI2\tO2 set-point\t%\nAI3\tSOFA damper\t%\nAI4\tNOx\tppm")
    recipe = with_described(
        plant.dataset, recipe, [recipe.tag("AI2").stating(Aspect.SIGNAL, signal=Signal.READING)]
    )
    recipe = with_role(recipe, "AI3", Role.DISTURBANCE)
    again = listed(coded(), saved(plant.with_recipe(recipe), tmp_path / "tags.xlsx"))
    assert again.tags == recipe.tags


def test_each_unit_takes_its_own_rows(plant):
    text = "Tag,Unit of the station,Side\nO2,U1,A\nO2,U2,B\nLoad,Common,C\nNOx,U1,"
    assert [listed(plant, text, unit).tag("O2").side for unit in ("U1", "U2", "U3")] == ["A", "B", ""]
    tag_list = read_tag_list(pasted_table(text, header=False), plant.recipe.names)
    assert tag_list.plant_units == {"Load": COMMON, "NOx": "U1"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Tag,Place\nO2,furnace\nNOx,chimney", "'NOx', cell B3 .*'chimney'.*furnace, SCR inlet, SCR outlet"),
        ("Tag,Role\nO2,input", "'O2', cell B2 .*target, control"),
        ("Tag,Basis\nNOx,moist", "cell B2 .*dry, wet"),
        ("Tag,Actuator\nO2,???", "cell B2 .*CSV UTF-8"),
        ("Tag,Basis\nNOx,wet dry", "contradicts"),
        ("Tag,Basis\nNOx,at 60% O2", "too much oxygen"),
        ("Tag,Role\nO2,target\nLoad,target", "cell B2 .* and cell B3"),
    ],
)
def test_a_value_that_is_not_understood_is_named_with_its_cell_and_the_choices(plant, text, message):
    with pytest.raises(InputError, match=message):
        listed(plant, text)


def test_a_name_without_a_mark_means_that_tag_in_every_unit():
    text = "Tag,Unit of the station,Side\nO2,,A\nU3 O2,,B\nNOx,Unit 2,C"
    names = [f"U{unit} {name}" for unit in (1, 2, 3) for name in ("O2", "NOx")]
    tag_list = read_tag_list(pasted_table(text, header=False), names)
    sides = {entry.name: entry.cells["side"] for entry in tag_list.entries}
    assert (sides, tag_list.plant_units) == ({"U1 O2": "A", "U2 O2": "A", "U3 O2": "B", "U2 NOx": "C"}, {})
