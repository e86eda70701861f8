"""The tags of the simulated unit: a 600 MW tangentially fired boiler with five mills and no SCR."""

from engine.plant.tag import Quantity, Role, Tag

LOAD = "U1_LOAD"
COAL = "U1_COAL_FLOW"
MILLS = tuple(f"U1_MILL_{letter}" for letter in "ABCDE")
"""From the bottom burner row to the top one."""
AMBIENT = "U1_AMBIENT_TEMP"
O2 = "U1_O2"
OVERFIRE = "U1_OFA_DAMPER"
TILT = "U1_BURNER_TILT"
WINDBOX = "U1_WINDBOX_DP"
FLUE_GAS = "U1_FLUE_GAS_TEMP"
STEAM = "U1_REHEAT_TEMP"
CO = "U1_CO"
NOX = "U1_NOX"

CONTROLS = (O2, OVERFIRE, TILT, WINDBOX)

TAGS = (
    Tag(LOAD, "MW", "Generator load", Quantity.LOAD, Role.DISTURBANCE),
    Tag(COAL, "t/h", "Total coal flow", Quantity.COAL_FLOW, Role.DISTURBANCE),
    *(Tag(mill, "t/h", f"Mill {mill[-1]} coal flow", Quantity.MILL, Role.DISTURBANCE) for mill in MILLS),
    Tag(AMBIENT, "°C", "Ambient temperature", Quantity.AMBIENT_TEMPERATURE, Role.DISTURBANCE),
    Tag(O2, "%", "Economiser outlet O2", Quantity.OXYGEN, Role.CONTROL),
    Tag(OVERFIRE, "%", "Overfire air damper", Quantity.OVERFIRE_AIR, Role.CONTROL),
    Tag(TILT, "°", "Burner tilt", Quantity.TILT, Role.CONTROL),
    Tag(WINDBOX, "kPa", "Windbox pressure", Quantity.PRESSURE, Role.CONTROL),
    Tag(FLUE_GAS, "°C", "Flue-gas temperature", Quantity.TEMPERATURE, Role.IGNORED),
    Tag(STEAM, "°C", "Reheat steam temperature", Quantity.STEAM_TEMPERATURE, Role.CONSTRAINT),
    Tag(CO, "ppm", "Stack CO", Quantity.CO, Role.CONSTRAINT),
    Tag(NOX, "mg/Nm³", "Stack NOx", Quantity.NOX, Role.TARGET),
)

INPUTS = tuple(tag.name for tag in TAGS if tag.role in (Role.CONTROL, Role.DISTURBANCE))
