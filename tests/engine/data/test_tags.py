"""Guessing what tags are, and tag lists."""

import pytest

from engine.core.errors import InputError
from engine.data.tag_list import read_tag_list, with_tag_list
from engine.importing.small_tables import pasted_table
from engine.plant.names import guess_quantity, guess_unit
from engine.plant.tag import Quantity, Role
from tests.engine.data.plants import healthy, plant_of

NAMES = {
    Quantity.NOX: [
        "NOX",
        "SCRInletNOx_A.PV",
        "U1NOXPPM",
        "NOₓ at 6% O2",
        "Oxides of nitrogen",
        "净烟气NOx折算",
        "NO2",
        "ID fan outlet NOx",
        "NO浓度",
    ],
    Quantity.CO: ["CO", "stack_co", "STACKCO", "一氧化碳浓度"],
    Quantity.OTHER_EMISSION: [
        "SO₂",
        "STACKSO2",
        "CO2",
        "NH3 slip",
        "氨逃逸",
        "烟尘浓度",
        "脱硝效率",
        "Opacity",
    ],
    Quantity.REAGENT_FLOW: [
        "NH3FLOW",
        "AMMONIAFLOW",
        "10HSJ10CF001",
        "Urea injection rate",
        "A侧喷氨流量",
    ],
    Quantity.REAGENT_SYSTEM: [
        "ammonia valve",
        "Urea tank level",
        "NH3 pressure",
        "氨气温度",
        "NH3 flow SP",
        "Urea tank",
    ],
    Quantity.OXYGEN: ["O2_left", "ECONO2", "Excess oxygen", "DeNOx inlet O2", "脱硝入口氧量"],
    Quantity.LOAD: ["Load", "GrossMW", "Active power", "机组负荷"],
    Quantity.COAL_FLOW: ["Coal flow", "Total mill coal flow", "总给煤量"],
    Quantity.MILL: ["Mill A current", "NO2 MILL CURRENT", "feeder_3_speed", "A给煤机瞬时煤量"],
    Quantity.AIR_FLOW: ["Mill A PA flow", "总风量", "NOx port air flow", "Secondary air"],
    Quantity.OVERFIRE_AIR: ["SOFA damper 2", "SOFA NOx bias", "燃尽风门开度"],
    Quantity.DAMPER: ["Aux air damper", "二次风挡板"],
    Quantity.TILT: ["Low NOx burner tilt", "燃烧器摆角"],
    Quantity.TEMPERATURE: ["Mill A outlet temp", "NOx probe temperature", "排烟温度", "10LBA10CT001", "FEGT"],
    Quantity.PRESSURE: ["Furnace draft", "主蒸汽压力"],
    Quantity.AMBIENT_TEMPERATURE: ["Ambient temp", "环境温度"],
    Quantity.FLOW: ["Fuel gas flow", "NOx steam flow", "减温水流量"],
    Quantity.COUNTER: ["Time", "Row no.", "序号", "Running hours", "累计发电量"],
    Quantity.UNKNOWN: [
        "Co-firing share",
        "ID fan power",
        "Number of mills",
        "10HLA01CG001",
        "Knox",
        "FIC101.CO",
    ],
}


@pytest.mark.parametrize("quantity", NAMES)
def test_quantities_are_known_by_english_and_chinese_names(quantity):
    assert {name: guess_quantity(name) for name in NAMES[quantity]} == dict.fromkeys(
        NAMES[quantity], quantity
    )


def test_units_are_read_from_names_and_overrule_words():
    names = ["NOx (mg/Nm3)", "Load_MW", "O2 %", "Steam [℃]", "Mill A", "Fan PA", "Temp (left)"]
    assert list(map(guess_unit, names)) == ["mg/Nm³", "MW", "%", "°C", "", "", ""]
    assert guess_quantity("Mill A outlet", unit="DEG F") is Quantity.TEMPERATURE
    assert guess_quantity("10HNE10CQ001", unit="mg/Nm3") is Quantity.OTHER_EMISSION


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
    ],
    ids=["bare", "headed", "with addresses"],
)
def test_a_tag_list_describes_the_tags_and_finds_the_target_and_the_reagent(text):
    plant = plant_of(dict(zip(["AI1", "AI2", "AI3", "AI4"], healthy().values(), strict=True)))
    tag_list = read_tag_list(pasted_table(text, header=False), plant.recipe)
    recipe = with_tag_list(plant.dataset, plant.recipe, tag_list)
    assert [(tag.description, tag.unit, tag.role) for tag in recipe.tags] == [
        ("Unit load", "MW", Role.DISTURBANCE),
        ("Economiser O2", "%", Role.CONTROL),
        ("Ammonia flow", "kg/h", Role.CONTROL),
        ("Stack NOx", "ppm", Role.TARGET),
    ]
    assert tag_list.report(recipe) == "The list describes 4 tags. 1 row names no tag of this data."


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
        read_tag_list(pasted_table(text, header=False), plant_of(healthy()).recipe)
