"""What is known about a tag, apart from its values."""

from dataclasses import dataclass
from enum import StrEnum


class Role(StrEnum):
    """What a tag is to the models. Controls and disturbances are inputs; a constraint is a further output."""

    TARGET = "target"
    CONTROL = "control"
    DISTURBANCE = "disturbance"
    CONSTRAINT = "constraint"
    IGNORED = "ignored"


class Quantity(StrEnum):
    """The physical quantity that a tag measures."""

    UNKNOWN = "unknown"
    NOX = "NOx"
    CO = "CO"
    OTHER_EMISSION = "other emission"
    REAGENT_FLOW = "reagent flow"
    OXYGEN = "O2"
    LOAD = "load"
    COAL_FLOW = "coal flow"
    MILL = "mill flow or current"
    AIR_FLOW = "air flow"
    OVERFIRE_AIR = "overfire air"
    DAMPER = "damper"
    TILT = "burner tilt"
    FLOW = "flow"
    TEMPERATURE = "temperature"
    AMBIENT_TEMPERATURE = "ambient temperature"
    PRESSURE = "pressure"
    AMBIENT_PRESSURE = "ambient pressure"
    HUMIDITY = "humidity"
    COUNTER = "clock or counter"


@dataclass(frozen=True)
class Tag:
    name: str
    unit: str = ""
    description: str = ""
    quantity: Quantity = Quantity.UNKNOWN
    role: Role = Role.IGNORED
