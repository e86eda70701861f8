"""A unit as its tags describe it. Whoever needs the load, an actuator or a duct asks here."""

from dataclasses import dataclass
from functools import cached_property

from engine.plant.tag import Place, Quantity, Signal, Tag

_SET_FIRST = (Signal.BIAS, Signal.SET_POINT, Signal.DEMAND, Signal.READING)


@dataclass(frozen=True)
class Actuator:
    """One thing that an operator can move, with all of its signals."""

    name: str
    tags: tuple[Tag, ...]

    @property
    def setting(self) -> Tag:
        """The tag that the operator sets."""
        return min(self.tags, key=lambda tag: _SET_FIRST.index(tag.signal))


@dataclass(frozen=True)
class Description:
    tags: tuple[Tag, ...]

    def readings(self, *quantities: Quantity, place: Place | None = None) -> list[Tag]:
        """The tags that measure one of these quantities, anywhere or at one place."""
        measuring = (tag for tag in self.tags if tag.quantity in quantities and tag.is_reading)
        return [tag for tag in measuring if place in (None, tag.place)]

    @cached_property
    def actuators(self) -> tuple[Actuator, ...]:
        names = dict.fromkeys(tag.actuator for tag in self.tags if tag.actuator)
        return tuple(Actuator(name, tuple(t for t in self.tags if t.actuator == name)) for name in names)

    def actuator_of(self, name: str) -> Actuator | None:
        return next((each for each in self.actuators if any(tag.name == name for tag in each.tags)), None)
