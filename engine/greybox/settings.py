"""What an engineer can choose about a grey-box search."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

from engine.core.errors import InputError

LIMITS = {
    "max_terms": (1, 30),
    "generations": (1, 1_000_000),
    "population": (20, 2000),
    "max_delay": (0, 600),
    "seed": (0, 2**32 - 1),
}


class Element(StrEnum):
    """A kind of factor from which terms are built or, for the transform, a form of the whole equation."""

    LINEAR = "linear"
    POWER = "power"
    OPTIMUM = "optimum"
    THRESHOLD = "threshold"
    ARRHENIUS = "arrhenius"
    OXYGEN_ORDER = "oxygen order"
    SATURATION = "saturation"
    EXCESS_AIR = "excess air"
    STOICHIOMETRY = "stoichiometry"
    RATIO = "ratio"
    MILL_SHARE = "mill share"
    HUMIDITY = "humidity"
    AMBIENT = "ambient"
    TRANSFORM = "square law"  # The saved code is from when that was the only one.
    OWN = "own"

    @property
    def label(self) -> str:
        return _DESCRIPTIONS[self][0]

    @property
    def mechanism(self) -> str:
        """What the element stands for in the plant."""
        return _DESCRIPTIONS[self][1]


_DESCRIPTIONS = {
    Element.LINEAR: ("Proportional", "A steady rise or fall with the tag."),
    Element.POWER: ("Power law", "A reaction order or, with a negative power, a residence time."),
    Element.OPTIMUM: ("Optimum", "A best or worst setting, as of a burner tilt or a damper."),
    Element.THRESHOLD: (
        "Threshold",
        "An effect on one side of a level only, as when the firing mode changes.",
    ),
    Element.ARRHENIUS: (
        "Arrhenius",
        "Thermal NO climbs steeply with flame temperature, or its proxy, load.",
    ),
    Element.OXYGEN_ORDER: ("Oxygen order", "Thermal NO goes as the square root of oxygen."),
    Element.SATURATION: ("Saturation", "Fuel NO rises with oxygen and then levels off."),
    Element.EXCESS_AIR: ("Excess air", "Air supplied over air needed, 21 / (21 − O₂)."),
    Element.STOICHIOMETRY: ("Stoichiometry", "Excess air at the burners, once overfire air is taken off."),
    Element.RATIO: ("Ratio", "Air to fuel, overfire to total air, or a pressure ratio."),
    Element.MILL_SHARE: ("Mill share", "The height of the fire, or one mill's share of the coal."),
    Element.HUMIDITY: ("Humidity", "Water in the intake air cools the flame (after 40 CFR 60.335)."),
    Element.AMBIENT: ("Ambient", "Warmer or denser intake air makes more NO (after 40 CFR 60.335)."),
    Element.TRANSFORM: (
        "Transform",
        "The output's logarithm or root, where effects multiply, as on CO and thermal NO.",
    ),
    Element.OWN: ("Own term", "A formula that you supplied."),
}


@dataclass(frozen=True)
class OwnTerm:
    """A formula for `target`'s equation. The search finds its delay. A pinned one is in every candidate."""

    target: str
    formula: str
    pinned: bool = False


@dataclass(frozen=True)
class Sign:
    """The steady value of `target` must never fall (`rises`), or never rise, as `tag` goes up."""

    target: str
    tag: str
    rises: bool = True


@dataclass(frozen=True)
class GreyboxSettings:
    """`max_delay` is in rows, and None lets the sample time set it. `size` adopts the equation of that many
    terms from the front, and None the recommended one. The search may settle before its `generations`."""

    max_terms: int = 12
    generations: int = 60
    population: int = 60
    dynamic: bool = True
    max_delay: int | None = None
    switched_off: tuple[Element, ...] = ()
    own_terms: tuple[OwnTerm, ...] = ()
    signs: tuple[Sign, ...] = ()
    size: int | None = None
    seed: int = 0

    @property
    def patience(self) -> int:
        """A search ends after so many generations without gain. Who allows more is willing to wait longer."""
        return max(self.generations // 6, 10)

    def check(self) -> None:
        for name, (low, high) in LIMITS.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise InputError(f"The grey box's {name} must lie between {low:,} and {high:,}, not {value}.")

    def posed_for(self, target: str) -> Self:
        """Only what shapes the search for this target: not how long it runs, nor what is adopted from it."""
        return replace(
            self,
            generations=0,
            size=None,
            own_terms=tuple(term for term in self.own_terms if term.target == target),
            signs=tuple(sign for sign in self.signs if sign.target == target),
        )
