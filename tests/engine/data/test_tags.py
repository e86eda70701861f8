"""Guessing what tags are, and tag lists."""

import pytest

from engine.plant.names import guess_quantity, guess_unit
from engine.plant.tag import Quantity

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
