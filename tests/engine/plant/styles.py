"""The simulated station's tags, as five kinds of plant would name them."""

import runpy
from functools import cache

from tests.support import shared

LEVELS = ("AA", "AB", "BC", "CD", "DE", "EF")
# The two sides, and the names in one order. A field takes a level, a number or a side.
STYLES = {
    "station": (
        "AB",
        "GEN ACTIVE POWER (MW)|ECON OUT O2 {} (%)|O2 TRIM SP (%)|O2 TRIM BIAS (%)"
        "|SEC AIR DMPR {} POS (%)|SEC AIR DMPR {} DMD (%)|CCOFA DMPR POS (%)|CCOFA DMPR DMD (%)"
        "|SOFA {} DMPR POS (%)|SOFA {} DMPR DMD (%)|SCR INLET GAS TEMP (degC)|ECON OUT CO (ppm)"
        "|SCR {} INLET NOX (mg/Nm3)|SCR {} NH3 FLOW (kg/h)|SCR {} OUTLET NOX (mg/Nm3)|SCR {} NH3 SLIP (ppm)"
        "|STACK NOX (mg/Nm3)",
    ),
    "Chinese": (
        "AB",
        "发电机有功功率|{}侧省煤器出口氧量|氧量设定值|氧量偏置|{}层二次风门开度|{}层二次风门指令"
        "|紧凑燃尽风门开度|紧凑燃尽风门指令|SOFA{}风门开度|SOFA{}风门指令|SCR入口烟温|省煤器出口CO"
        "|{}侧SCR入口NOx|{}侧喷氨流量|{}侧SCR出口NOx|{}侧氨逃逸|烟囱NOx浓度",
    ),
    "Chinese, with the unit": (
        "甲乙",
        "#3机组负荷|#3炉{}侧空预器入口烟气含氧量|#3炉氧量给定|#3炉氧量设定偏置|#3炉{}辅助风挡板阀位反馈"
        "|#3炉{}辅助风调节指令|#3炉CCOFA挡板位置反馈|#3炉CCOFA挡板开度指令|#3炉第{}层燃烬风挡板位置反馈"
        "|#3炉第{}层燃烬风挡板开度指令|#3炉脱硝入口烟气温度|#3炉一氧化碳|#3炉脱硝{}侧反应器进口氮氧化物"
        "|#3炉{}侧供氨量|#3炉脱硝{}侧出口NO(6%氧量)|#3炉{}侧氨逃逸率|#3机组净烟气NOx折算值",
    ),
    "numbered": (
        "12",
        "U2_GrossMW|U2_O2_Probe{}|U2_O2_Setpoint|U2_O2_Trim|U2_AuxAir{}_Fb|U2_AuxAir{}_Cmd|U2_CCOFA.PV"
        "|U2_CCOFA.OP|U2_SOFA0{}.PV|U2_SOFA{}.OP|U2_SCR_InletTemp|U2_CO|U2_SCR{}_NOx_In|U2_AIG{}_Flow"
        "|U2_SCR{}_NOx_Out|U2_SCR{}_Slip|U2_CEMS_NOx",
    ),
    "left and right": (
        ("left", "right"),
        "Unit load|Excess oxygen {}|Excess oxygen target|Excess oxygen offset|Windbox damper {} position"
        "|Demand of secondary air damper at level {}|Close-coupled OFA actual|Close-coupled OFA command"
        "|Overfire air level {}|Overfire air level {} set point|Gas temperature before catalyst|Furnace CO"
        "|NOx before SCR, {}|Ammonia injection {}|NOx after SCR, {}|Ammonia slip {}|Chimney NOx",
    ),
}


def _names(style):
    sides, text = STYLES[style]
    fillings = {1: sides, 4: LEVELS, 5: LEVELS, 8: "123", 9: "123"} | dict.fromkeys(range(12, 16), sides)
    return [name.format(each) for at, name in enumerate(text.split("|")) for each in fillings.get(at, [""])]


def renaming(style):
    """From the station's own names to the style's."""
    return dict(zip(_names("station"), _names(style), strict=True))


@cache
def station_table(*features):
    station = runpy.run_path(str(shared("cases/station.py")))
    return station["simulate"](1, 2, features or station["FEATURES"])[0]


def station_tags(style="station", *features):
    table = station_table(*features).rename(columns=renaming(style))
    return {name: table[name].to_numpy() for name in table}
