"""The tags of the simulated unit: a 600 MW tangentially fired boiler with five mills."""

from dataclasses import replace

from engine.plant.tag import Aspect, Place, Quantity, Role, Tag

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
STACK_NOX = "U1_STACK_NOX"
AMMONIA, OUTLET, SLIP = ({side: f"U1_{part}_{side}" for side in "AB"} for part in ("NH3", "NOX_OUT", "SLIP"))

CONTROLS = (O2, OVERFIRE, TILT, WINDBOX)


def _at_furnace(name: str, unit: str, description: str, quantity: Quantity) -> Tag:
    return Tag(name, unit, description, quantity, Role.DISTURBANCE, place=Place.FURNACE)


def _control(name: str, unit: str, description: str, quantity: Quantity, actuator: str = "") -> Tag:
    tag = _at_furnace(name, unit, description, quantity)
    return replace(tag, role=Role.CONTROL, actuator=actuator or description)


TAGS = (
    _at_furnace(LOAD, "MW", "Generator load", Quantity.LOAD),
    _at_furnace(COAL, "t/h", "Total coal flow", Quantity.COAL_FLOW),
    *(_at_furnace(mill, "t/h", f"Mill {mill[-1]} coal flow", Quantity.MILL) for mill in MILLS),
    Tag(AMBIENT, "°C", "Ambient temperature", Quantity.AMBIENT_TEMPERATURE, Role.DISTURBANCE),
    _control(O2, "%", "Economiser outlet O2", Quantity.OXYGEN, "O2"),
    _control(OVERFIRE, "%", "Overfire air damper", Quantity.OVERFIRE_AIR),
    _control(TILT, "°", "Burner tilt", Quantity.TILT),
    # No name would tell that this unit's operators set a pressure.
    _control(WINDBOX, "kPa", "Windbox pressure", Quantity.PRESSURE)
    .stating(Aspect.ACTUATOR)
    .stating(Aspect.PLACE),
    Tag(FLUE_GAS, "°C", "Flue-gas temperature", Quantity.TEMPERATURE, Role.IGNORED),
    Tag(STEAM, "°C", "Reheat steam temperature", Quantity.STEAM_TEMPERATURE, Role.CONSTRAINT),
    Tag(CO, "ppm", "Stack CO", Quantity.CO, Role.CONSTRAINT, place=Place.STACK),
    Tag(NOX, "mg/Nm³", "Stack NOx", Quantity.NOX, Role.TARGET, place=Place.STACK),
)

_BEFORE_SCR = {NOX: "SCR inlet NOx", FLUE_GAS: "SCR inlet temperature"}
TAGS_WITH_SCR = (
    *(
        replace(tag, description=_BEFORE_SCR[tag.name], place=Place.SCR_INLET)
        if tag.name in _BEFORE_SCR
        else tag
        for tag in TAGS
    ),
    *(
        Tag(name, unit, f"{description} {side}", quantity, place=place, side=side)
        for names, unit, description, quantity, place in (
            (AMMONIA, "kg/h", "Ammonia flow", Quantity.REAGENT_FLOW, Place.SCR_INLET),
            (OUTLET, "mg/Nm³", "SCR outlet NOx", Quantity.NOX, Place.SCR_OUTLET),
            (SLIP, "ppm", "Ammonia slip", Quantity.SLIP, Place.SCR_OUTLET),
        )
        for side, name in names.items()
    ),
    Tag(STACK_NOX, "mg/Nm³", "Stack NOx", Quantity.NOX, place=Place.STACK),
)

INPUTS = tuple(tag.name for tag in TAGS if tag.role in (Role.CONTROL, Role.DISTURBANCE))
