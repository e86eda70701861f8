"""What is known about a tag, apart from its values."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Self

from engine.core.fingerprint import NOT_FINGERPRINTED
from engine.core.text import with_unit


class Role(StrEnum):
    """What a tag is to the models. Controls and disturbances are inputs; a constraint is a further output."""

    TARGET = "target"
    CONTROL = "control"
    DISTURBANCE = "disturbance"
    CONSTRAINT = "constraint"
    IGNORED = "ignored"

    @property
    def is_input(self) -> bool:
        return self in (Role.CONTROL, Role.DISTURBANCE)

    @property
    def is_output(self) -> bool:
        return self in (Role.TARGET, Role.CONSTRAINT)


class Quantity(StrEnum):
    """The physical quantity that a tag measures."""

    UNKNOWN = "unknown"
    NOX = "NOx"
    CO = "CO"
    SO2 = "SO2"
    SO3 = "SO3"
    HCL = "HCl"
    SLIP = "ammonia slip"
    OTHER_EMISSION = "other emission"
    REAGENT_FLOW = "reagent flow"
    REAGENT_SYSTEM = "reagent system"
    OXYGEN = "O2"
    LOAD = "load"
    COAL_FLOW = "coal flow"
    FUEL_FLOW = "gas or oil flow"
    HEAT_INPUT = "heat input"
    MILL = "mill flow or current"
    AIR_FLOW = "air flow"
    OVERFIRE_AIR = "overfire air"
    DAMPER = "damper"
    TILT = "burner tilt"
    FLUE_GAS_FLOW = "flue-gas flow"
    FLOW = "flow"
    STEAM_TEMPERATURE = "steam temperature"
    TEMPERATURE = "temperature"
    AMBIENT_TEMPERATURE = "ambient temperature"
    PRESSURE = "pressure"
    AMBIENT_PRESSURE = "ambient pressure"
    HUMIDITY = "humidity"
    MOISTURE = "flue-gas moisture"
    HEAT_RATE = "heat rate or efficiency"
    UNBURNT_CARBON = "unburnt carbon"
    OPERATING_TIME = "operating time"
    LABEL = "label"
    RUN_NUMBER = "number of the run"
    COUNTER = "clock or counter"

    @property
    def is_emission(self) -> bool:
        others = (Quantity.SO2, Quantity.SO3, Quantity.HCL, Quantity.SLIP, Quantity.OTHER_EMISSION)
        return self in (Quantity.NOX, Quantity.CO, *others)

    @property
    def is_analysed(self) -> bool:
        """Whether a gas analyser measures it, which is purged and calibrated, and can freeze."""
        return self.is_emission or self is Quantity.OXYGEN

    @property
    def is_position(self) -> bool:
        """Whether a drive moves it to where it is told."""
        return self in (Quantity.DAMPER, Quantity.OVERFIRE_AIR, Quantity.TILT)


class Location(StrEnum):
    """Where NOx is measured. The stack stands for any place after the SCR or SNCR, if there is one."""

    STACK = "stack"
    BEFORE_SCR = "before-scr"


class Place(StrEnum):
    """Where along the gas's way a tag belongs. The reagent is dosed at the SCR's inlet."""

    FURNACE = "furnace"
    SCR_INLET = "scr-inlet"
    SCR_OUTLET = "scr-outlet"
    STACK = "stack"

    @property
    def location(self) -> Location:
        return Location.BEFORE_SCR if self in (Place.FURNACE, Place.SCR_INLET) else Location.STACK


class Signal(StrEnum):
    """A tag reads the plant, as a probe or a damper's position does, or it is what the plant is told.

    The mean of several probes is a reading too, which stands for them all.
    """

    READING = "reading"
    MEAN = "mean"
    DEMAND = "demand"
    SET_POINT = "set-point"
    BIAS = "bias"


class Aspect(StrEnum):
    """A part of a tag's description, which may be plain, only guessed, or stated by the user."""

    QUANTITY = "quantity"
    PLACE = "place"
    SIDE = "side"
    ACTUATOR = "actuator"
    SIGNAL = "signal"
    BASIS = "basis"

    @property
    def fields(self) -> tuple[str, ...]:
        """The fields of a tag that hold it."""
        basis = ("wet", "corrected", "reference_oxygen", "actual_volume", "per_row", "diluted", "one_oxide")
        return (*basis, "nitric_oxide") if self is Aspect.BASIS else (self.value,)


@dataclass(frozen=True)
class Tag:
    """`name` is the identity in files, options and JSON keys, and `title` is what people read.

    A reading below `valid_low` or above `valid_high` is not believed. The tags of one `actuator` are its
    signals. The basis adds to what the `unit` spells out, with None for unsaid: `wet` or dry, `corrected`
    to a `reference_oxygen` that may not be known, `actual_volume` or normal, an amount `per_row` or a rate,
    for a reagent, `diluted` as urea or a solution, and for NOx, only `one_oxide`, which may be
    `nitric_oxide`. The recipe sets `has_namesake`.
    """

    name: str
    unit: str = ""
    description: str = ""
    quantity: Quantity = Quantity.UNKNOWN
    role: Role = Role.IGNORED
    valid_low: float | None = None
    valid_high: float | None = None
    place: Place | None = None
    side: str = ""
    actuator: str = ""
    signal: Signal = Signal.READING
    wet: bool | None = None
    corrected: bool = False
    reference_oxygen: float | None = None
    actual_volume: bool | None = None
    per_row: bool = False
    diluted: bool = False
    one_oxide: bool = False
    nitric_oxide: bool = False
    guessed: tuple[Aspect, ...] = field(default=(), metadata=NOT_FINGERPRINTED)
    stated: tuple[Aspect, ...] = ()
    display_name: str = field(default="", metadata=NOT_FINGERPRINTED)
    has_namesake: bool = field(default=False, metadata=NOT_FINGERPRINTED)
    set_aside: bool = field(default=False, metadata=NOT_FINGERPRINTED)
    """Whether the user has told Fluewise to ignore a tag that would otherwise guard the advice."""

    def stating(self, aspect: Aspect, **values: Any) -> Self:
        """With what the user says of one aspect, which no later proposal overrules."""
        guessed = tuple(each for each in self.guessed if each is not aspect)
        stated = tuple(each for each in Aspect if each is aspect or each in self.stated)
        return replace(self, guessed=guessed, stated=stated, **values)

    def measured_at(self, location: Location) -> Self:
        """With the user's answer. A place that agrees with it stays."""
        agrees = self.place is not None and self.place.location is location
        usual = Place.STACK if location is Location.STACK else Place.SCR_INLET
        return self.stating(Aspect.PLACE, place=self.place if agrees else usual)

    @property
    def is_reading(self) -> bool:
        return self.signal in (Signal.READING, Signal.MEAN)

    @property
    def location(self) -> Location | None:
        return self.place.location if self.place else None

    @property
    def stated_location(self) -> Location | None:
        return self.location if Aspect.PLACE in self.stated else None

    @property
    def plain_title(self) -> str:
        return self.display_name or self.description or self.name

    @property
    def title(self) -> str:
        """For sentences, plots and reports. Four dampers with one description must still be told apart."""
        plain = self.plain_title
        return f"{plain} ({self.name})" if self.has_namesake and plain != self.name else plain

    @property
    def heading(self) -> str:
        """The title with the unit, for an axis or a column."""
        return with_unit(self.title, self.unit)

    @property
    def label(self) -> str:
        """The name with the title, for a list that tags are picked from. A name may lose its unit's mark."""
        plain = self.plain_title
        if self.display_name and self.display_name in self.name and not self.has_namesake:
            return plain
        return self.name if plain.casefold() == self.name.casefold() else f"{self.name} – {plain}"
