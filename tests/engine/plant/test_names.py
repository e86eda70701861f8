"""What is proposed for a tag from its own words."""

import numpy as np
import pytest

from engine.importing.dataset import Column, Dataset
from engine.plant.proposal import proposed
from engine.plant.tag import Aspect, Place, Quantity, Signal


def tag_of(name, unit="", **more):
    return proposed(Dataset((Column(name, np.empty(0), unit, **more),)))[0]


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
        "A侧出口NO(6%氧量)",
        "SCR B outlet NO",
    ],
    Quantity.CO: ["CO", "stack_co", "STACKCO", "一氧化碳浓度"],
    Quantity.SO2: ["SO₂", "STACKSO2", "SO2_MASS (lbs)", "净烟气二氧化硫"],
    Quantity.SLIP: ["NH3 slip", "氨逃逸", "SCR A outlet NH3", "NH3 (ppm)", "Slip B", "反应器出口氨含量"],
    Quantity.OTHER_EMISSION: ["CO2", "烟尘浓度", "脱硝效率", "Opacity", "NOx removal"],
    Quantity.HEAT_RATE: ["Net heat rate", "Boiler efficiency", "供电煤耗", "bsfc", "HR (kJ/kWh)"],
    Quantity.UNBURNT_CARBON: ["Fly ash LOI", "Unburned carbon", "飞灰含碳量"],
    Quantity.HEAT_INPUT: ["HEAT_INPUT (mmBtu)", "Thermal input (MW)"],
    Quantity.OPERATING_TIME: ["OP_TIME", "Operating Time", "CEMS.OPTIME.PV", "CEMS.UNITOPHR.PV", "运行时间"],
    Quantity.MOISTURE: ["Stack H2O", "Flue gas moisture", "烟气湿度", "含湿量"],
    Quantity.HUMIDITY: ["Ambient humidity", "环境湿度"],
    Quantity.FLUE_GAS_FLOW: ["Stack flow", "FLUE_GAS_FLOW", "标干烟气量", "净烟气流量"],
    Quantity.FUEL_FLOW: ["Fuel gas flow", "COG_FUEL_GAS_FLOW", "Oil flow", "天然气流量"],
    Quantity.STEAM_TEMPERATURE: ["Hot reheat temp", "主蒸汽温度（左）", "再热汽温"],
    Quantity.LABEL: ["ORISPL_CODE", "UNIT_ID", "Shift", "NOX_MASS_MEASURE_FLG"],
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
        "NH3 flow CMD",
        "A侧喷氨调门反馈",
    ],
    Quantity.OXYGEN: ["O2_left", "ECONO2", "Excess oxygen", "DeNOx inlet O2", "脱硝入口氧量"],
    Quantity.LOAD: ["Load", "GrossMW", "Active power", "机组负荷"],
    Quantity.COAL_FLOW: ["Coal flow", "Total mill coal flow", "总给煤量"],
    Quantity.MILL: ["Mill A current", "NO2 MILL CURRENT", "feeder_3_speed", "A给煤机瞬时煤量"],
    Quantity.AIR_FLOW: ["Mill A PA flow", "总风量", "NOx port air flow", "Secondary air"],
    Quantity.OVERFIRE_AIR: ["SOFA damper 2", "SOFA NOx bias", "燃尽风门开度"],
    Quantity.DAMPER: ["Aux air damper", "二次风挡板", "AUX AIR AB POS", "BC层二次风指令"],
    Quantity.TILT: ["Low NOx burner tilt", "燃烧器摆角"],
    Quantity.TEMPERATURE: ["Mill A outlet temp", "NOx probe temperature", "排烟温度", "10LBA10CT001", "FEGT"],
    Quantity.PRESSURE: ["Furnace draft", "主蒸汽压力"],
    Quantity.AMBIENT_TEMPERATURE: ["Ambient temp", "环境温度"],
    Quantity.FLOW: ["FGR flow", "NOx steam flow", "减温水流量"],
    Quantity.COUNTER: ["Time", "Row no.", "序号", "Total running hours", "累计发电量"],
    Quantity.UNKNOWN: [
        "Co-firing share",
        "ID fan power",
        "Number of mills",
        "10HLA01CG001",
        "Knox",
        "Coal moisture",
        "Boiler No",
        "O2 deviation",
        "SOFA 1 damper auto",
        "FIC101.CO",
    ],
}


@pytest.mark.parametrize("quantity", NAMES)
def test_quantities_are_known_by_english_and_chinese_names(quantity):
    assert [name for name in NAMES[quantity] if tag_of(name).quantity is not quantity] == []


def test_units_are_read_from_names_and_overrule_words():
    names = ["NOx (mg/Nm3)", "Load_MW", "O2 %", "Steam [℃]", "Mill A", "Fan PA", "Temp (left)"]
    assert [tag_of(name).unit for name in names] == ["mg/Nm³", "MW", "%", "°C", "", "", ""]
    assert tag_of("Mill A outlet", "DEG F").quantity is Quantity.TEMPERATURE
    for tilt in (tag_of("Tilt", "度"), tag_of("燃烧器摆角", "度")):
        assert (tilt.quantity, tilt.unit) == (Quantity.TILT, "°")
    assert tag_of("Tilt drive temp", "度").quantity is Quantity.TEMPERATURE
    coded = tag_of("10HNE10CQ001", "mg/Nm3")
    assert (coded.quantity, coded.guessed) == (Quantity.OTHER_EMISSION, (Aspect.QUANTITY,))


PLACES = {
    Place.FURNACE: ["Economiser outlet NOx", "ECON OUT CO", "炉膛氧量"],
    Place.SCR_INLET: ["SCRInletNOx_A.PV", "入口氮氧化物", "SCR_IN_NOX", "SCRA_IN_NOX", "脱硝入口烟温"],
    Place.SCR_OUTLET: ["Boiler 1 SCR outlet NOx", "脱硝后NOx", "NH3 slip", "SCR outlet O2"],
    Place.STACK: ["Stack NOx", "#1出口氮氧化物", "FGD inlet NOx", "净烟气NOx", "Stack temperature"],
    None: ["Boiler 1 NOx", "NOx in mg at 6% O2", "NOx raw", "Boiler outlet NOx", "Mill A outlet temp"],
}


@pytest.mark.parametrize("place", PLACES)
def test_only_plain_words_place_a_measurement(place):
    assert [name for name in PLACES[place] if tag_of(name).place is not place] == []


SIGNALS = {
    Signal.READING: ["SOFA 1 POS", "SOFA1.PV", "燃尽风门开度", "ECON OUT O2", "Unit output (MW)"],
    Signal.DEMAND: ["SOFA 1 DMD", "SofaPosCmd", "SOFA1.OP", "燃尽风门开度指令", "AGC load", "氧量修正"],
    Signal.SET_POINT: ["O2 TRIM SP", "O2 setpoint", "氧量设定值", "NOx limit"],
    Signal.BIAS: ["O2 SP BIAS", "氧量偏置"],
    Signal.MEAN: ["O2 AVG", "氧量平均值"],
}


@pytest.mark.parametrize("signal", SIGNALS)
def test_words_tell_what_is_read_from_what_is_set(signal):
    assert [name for name in SIGNALS[signal] if tag_of(name).signal is not signal] == []


@pytest.mark.parametrize(
    ("name", "basis", "guessed"),
    [
        ("NOx at 3% O2 (ppmvd)", {"corrected": True, "reference_oxygen": 3.0}, False),
        ("NOx折算值", {"corrected": True, "reference_oxygen": None}, True),
        ("NOx bias corrected", {"corrected": False}, False),
        ("NOx wet", {"wet": True}, False),
        ("NOx Mass (lbs)", {"per_row": True, "unit": "lbs"}, False),
        ("NOx Mass (lb/hr)", {"per_row": False, "unit": "lb/hr"}, False),
        ("NOx mass", {"per_row": False}, True),
        ("Stack actual flow (m3/s)", {"actual_volume": True}, False),
        ("Stack actual flow (Nm3/h)", {"actual_volume": False}, False),
        ("标干烟气量 (m3/h)", {"actual_volume": False, "wet": False}, False),
        ("Stack flow (m3/h)", {"actual_volume": None}, True),
        ("Urea solution flow", {"diluted": True}, False),
        ("Stack NO", {"one_oxide": True}, False),
    ],
)
def test_the_basis_is_read_and_what_it_leaves_open_is_only_guessed(name, basis, guessed):
    tag = tag_of(name)
    assert {field: getattr(tag, field) for field in basis} == basis
    assert (Aspect.BASIS in tag.guessed) is guessed


def test_the_mark_of_a_unit_is_no_side_place_or_quantity():
    for plant_unit in ("Coal Mill Power Plant A", "Outlet Bay B", "Stack Creek 2"):
        load, nox = (
            tag_of(f"{plant_unit} {name}", plant_unit=plant_unit) for name in ("GLOAD (MW)", "NOX_MASS")
        )
        assert (load.quantity, nox.quantity, nox.place, nox.side) == (Quantity.LOAD, Quantity.NOX, None, "")
    columns = tuple(Column(f"B2 {name}", np.empty(0)) for name in ("Load", "SCR inlet NOx", "NH3 flow"))
    assert {tag.side for tag in proposed(Dataset(columns))} == {""}
