"""How CO, slip, steam temperature and the other guards bound advice, and what is left unguarded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from engine.advisor.optimisation.surface import Surface
from engine.advisor.output_limits import limits_of
from engine.advisor.settings import AdvisorSettings
from engine.core.arrays import FloatArray
from engine.core.text import listed
from engine.effects.measured import is_boiler
from engine.plant.guards import GUARDED, OF_THE_FLAME
from engine.plant.tag import Quantity, Tag
from engine.plant.wording import amount, bounds_text

_RICHER_FLAME = {Quantity.OXYGEN: -1, Quantity.AIR_FLOW: -1, Quantity.OVERFIRE_AIR: 1, Quantity.TILT: 1}
"""The way in which each control leaves more fuel unburnt. Any other may do so either way."""
_UNNOTICED_SHARE = 0.1  # Of a temperature's spread. Every move changes it a little, one way or the other.


@dataclass(frozen=True)
class Guard:
    """A guard's `low` and `high` limits, and the `floor` and `ceiling` between which it must be expected.

    `is_passed` says that it stands at or past a limit that the user or the permit has set.
    """

    low: float
    high: float
    floor: float
    ceiling: float
    spread: float
    is_passed: bool = False


@dataclass(frozen=True)
class Binding:
    """A guard whose limits keep the advice from a larger cut, and where it is `expected`."""

    tag: Tag
    low: float
    high: float
    expected: float = field(default=np.nan, compare=False)

    @property
    def sentence(self) -> str:
        title, limit = self.tag.title, bounds_text(self.low, self.high, self.tag)
        if not self.low < self.expected < self.high:
            return f"'{title}' holds the cut back: it must stay clear of its limit ({limit})."
        return (
            f"The uncertainty of '{title}' holds the cut back: {amount(self.expected, self.tag)} is "
            f"expected, and a larger cut could take it past its limit ({limit})."
        )


class Lack(StrEnum):
    NOT_MEASURED = "not measured"
    IGNORED = "ignored"
    NO_READINGS = "no readings"
    NO_MODEL = "no model"
    NOT_READ = "not read now"
    UNKNOWN_EFFECT = "effect not known"


@dataclass(frozen=True)
class Unguarded:
    """What the moves may harm unseen. `title` is the tag's, or the quantity's where there is no `tag`."""

    quantity: Quantity
    tag: str
    title: str
    reason: Lack


def guard_notes(binding: Sequence[Binding], lacks: Sequence[Unguarded]) -> list[str]:
    lacking = listed((f"{each.title} ({each.reason})" for each in lacks), len(lacks))
    return [each.sentence for each in binding] + [f"Not guarded: {lacking}."] * bool(lacks)


def guards_of(surface: Surface, settings: AdvisorSettings) -> tuple[Guard, ...]:
    """A guard that is near its limit, or past a default one, forces no move. It must not get worse."""
    guards, levels = [], surface.levels + surface.offsets[:, None]
    for number, measured in enumerate(surface.unit.measured[1:], 1):
        (low, high), spread = limits_of(measured, settings), float(measured.readings.std()) or 1.0
        under, over = surface.margin(number, low, -1), surface.margin(number, high, 1)
        offset, now = surface.offsets[number], surface.levels[number]
        # A test run's own reading may be chance, so it can only make the margin wider.
        floor, ceiling = low + max(under, under / 2 - offset), high - max(over, over / 2 + offset)
        is_inside = low < levels[number].min() <= levels[number].max() < high
        # Too much slip is for the dose to mend, and must not stop advice on the furnace.
        is_slip = measured.target_tag.quantity is Quantity.SLIP
        is_passed = settings.limit(measured.target).bounded and not (is_inside or is_slip)
        if is_slip and not surface.unit.reagents:
            floor, ceiling = -np.inf, np.inf
        elif not is_passed:
            is_strict = measured.target_tag.quantity.is_emission or settings.limit(measured.target).bounded
            slack = 0.0 if is_strict else _UNNOTICED_SHARE * spread
            floor, ceiling = min(floor, now.min() - slack), max(ceiling, now.max() + slack)
        guards.append(Guard(low, high, floor, ceiling, spread, is_passed))
    return tuple(guards)


def unsafe_ways(surface: Surface, guards: tuple[Guard, ...]) -> Iterator[tuple[int, int, str]]:
    """(place, way, reason) of each move that may harm a guard on which its effect is not known.

    One analyser of the flame stands in for another that is within its limit. One sample in twenty lies above
    a default limit by its construction, so there it must be clear of it.
    """
    unit, titles = surface.unit, surface.unit.actuator_titles
    flame = [n for n, tag in enumerate(unit.constraint_tags, 1) if tag.quantity in OF_THE_FLAME]
    for number, place in _unknown_effects(surface):
        tag, guard, now = unit.constraint_tags[number - 1], guards[number - 1], surface.levels[number].mean()
        control = unit.control_tags[place].quantity
        match tag.quantity:
            case Quantity.CO | Quantity.UNBURNT_CARBON:
                chance = guard.spread * (tag.quantity is Quantity.UNBURNT_CARBON and not guard.is_passed)
                is_covered = now < guard.high + chance and any(surface.knows(n, place) for n in flame)
                ways = [] if is_covered else [_RICHER_FLAME[control]] if control in _RICHER_FLAME else [-1, 1]
            case Quantity.SLIP:
                ways = [1]
            case Quantity.STEAM_TEMPERATURE:
                # Burners that point higher heat the steam.
                ways = [1 if guard.high - now < now - guard.low else -1] * (control is Quantity.TILT)
            case _:
                ways = [-1, 1] if np.isfinite([guard.low, guard.high]).any() else []
        past = "" if guard.low < now < guard.high else ", which is past its limit"
        for way in ways:
            yield place, way, f"The data does not show what '{titles[place]}' does to '{tag.title}'{past}."


def unguarded(surface: Surface, settings: FloatArray) -> tuple[Unguarded, ...]:
    """Of what the moves to these settings can act on."""
    unit, moved = surface.unit, np.flatnonzero(np.isfinite(settings)).tolist()
    ignored = Lack.NO_MODEL if unit.points else Lack.NO_READINGS
    tags = map(unit.plant.recipe.tag, unit.unguarded)
    lacks = {tag: Lack.IGNORED if tag.set_aside else ignored for tag in tags}
    for number, tag in enumerate(unit.constraint_tags, 1):
        if number in unknown_after(surface, settings):
            lacks[tag] = Lack.UNKNOWN_EFFECT
        elif surface.read and number not in surface.read:
            lacks[tag] = Lack.NOT_READ
    found = [Unguarded(t.quantity, t.name, t.title, lack) for t, lack in lacks.items()]
    present = {tag.quantity for tag in (*lacks, *unit.constraint_tags)}
    absent = set(GUARDED if is_boiler(unit.description) else (Quantity.CO, Quantity.SLIP)) - present
    found += [Unguarded(each, "", each.value, Lack.NOT_MEASURED) for each in GUARDED if each in absent]
    return tuple(
        each
        for each in found
        if each.quantity is not Quantity.HEAT_RATE
        if any(_acts_on(unit.control_tags[place].quantity, each.quantity) for place in moved)
    )


def unknown_after(surface: Surface, settings: FloatArray) -> list[int]:
    """The numbers of the guards on which one of these moves may act unseen."""
    return [number for number, place in _unknown_effects(surface) if np.isfinite(settings[place])]


def _unknown_effects(surface: Surface) -> list[tuple[int, int]]:
    """Each guard's number with the place of a control that may act on it unseen."""
    return [
        (number, place)
        for number, tag in enumerate(surface.unit.constraint_tags, 1)
        for place, control in enumerate(surface.unit.control_tags)
        if _acts_on(control.quantity, tag.quantity) and not surface.knows(number, place)
    ]


def _acts_on(control: Quantity, guard: Quantity) -> bool:
    """A reagent is dosed after the furnace, and less NOx from the furnace does not make it slip more."""
    return guard not in GUARDED or (control is Quantity.REAGENT_FLOW) == (guard is Quantity.SLIP)
