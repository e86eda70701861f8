"""The offers that stand for a mechanism of NOx formation, by each tag's quantity and unit."""

from collections.abc import Iterator

import numpy as np

from engine.data.tags import Quantity
from engine.data.units import AIR_OXYGEN, kelvin_conversion, standard_unit
from engine.greybox.offers import LEVELS, Offer, fixed
from engine.greybox.settings import Element
from engine.greybox.variables import Variable, Variables, significant
from engine.models.expression import Expression, Operation, apply, at_least, clipped

_ISO_KELVIN = 288.0
_SEA_LEVEL_HPA = 1013.25


def physical_offers(variables: Variables) -> Iterator[Offer]:
    for temperature in _temperatures(variables):
        if temperature.varies and temperature.clear_of_zero:
            yield _arrhenius(temperature)
    for oxygen in variables.of(Quantity.OXYGEN):
        yield from _oxygen(oxygen, variables)
    yield from _ratios(variables)
    yield from _ambient(variables)


def _kelvin(tag: Variable) -> Expression:
    """Without a unit a temperature is in °C, unless it is the weather's and too high for that."""
    absolute = tag.quantity == Quantity.AMBIENT_TEMPERATURE and tag.median > 200
    scale, offset = kelvin_conversion(tag.unit) or (1.0, 0.0 if absolute else 273.15)
    scaled = tag.expression if scale == 1 else apply("multiply", scale, tag.expression)
    return apply("add", scaled, offset) if offset else scaled


def _temperatures(variables: Variables) -> Iterator[Variable]:
    """Absolute temperatures, and the loads that stand in for the flame's."""
    for tag in variables.of(Quantity.TEMPERATURE):
        yield variables.derive(tag.name, _kelvin(tag))
    loads, mills = variables.of(Quantity.LOAD, Quantity.COAL_FLOW), variables.of(Quantity.MILL)
    yield from loads
    if len(mills) > 1:
        # A mill counts in full from half its usual level, which its start-up peaks must not set.
        levels = [significant(float(np.quantile(mill.values, 0.95)) / 2) for mill in mills]
        running = [
            apply("min", apply("divide", at_least(mill.expression, 0.0), level), 1.0)
            for mill, level in zip(mills, levels, strict=True)
            if level > 0
        ]
        if running:
            yield from variables.ratios(loads[:1], [variables.total("mills running", running)])


def _arrhenius(temperature: Variable) -> Offer:
    """exp(−θ (1/T − 1/T₀)), with θ such that the rate changes by a factor of 1.1 to 400 over the data."""
    reference = significant(temperature.median, 4)
    coldness = apply("add", apply("divide", 1.0, temperature.divisor), apply("divide", -1.0, reference))
    thetas = np.geomspace(0.1, 6.0, LEVELS) / (1 / temperature.low - 1 / temperature.high)
    return Offer(
        Element.ARRHENIUS,
        f"thermal NO from {temperature.name}",
        lambda theta: apply("exp", apply("multiply", -theta, coldness)),
        tuple(significant(theta) for theta in thetas),
    )


def _oxygen(tag: Variable, variables: Variables) -> Iterator[Offer]:
    if tag.median <= 0:
        return
    oxygen = at_least(tag.expression, 0.0)
    yield fixed(Element.OXYGEN_ORDER, f"half order in {tag.name}", apply("sqrt", oxygen))
    yield Offer(
        Element.SATURATION,
        f"fuel NO saturating with {tag.name}",
        lambda half: apply("divide", oxygen, apply("add", half, oxygen)),
        tuple(significant(half) for half in tag.median * np.geomspace(0.2, 5, LEVELS // 2)),
    )
    used = variables.derive("", apply("add", AIR_OXYGEN, apply("multiply", -1.0, tag.expression)))
    if not used.clear_of_zero:
        return  # The analyser has read air, as it does while the unit is off.
    excess = apply("divide", AIR_OXYGEN, used.divisor)
    yield fixed(Element.EXCESS_AIR, f"excess air from {tag.name}", excess)
    for share in _overfire_shares(variables):
        at_burners = apply("multiply", excess, apply("add", 1.0, apply("multiply", -1.0, share.expression)))
        yield fixed(Element.STOICHIOMETRY, f"burner-zone air from {tag.name} and {share.name}", at_burners)


def _overfire_shares(variables: Variables) -> Iterator[Variable]:
    for tag in variables.of(Quantity.OVERFIRE_AIR):
        if standard_unit(tag.unit) == "%":
            yield variables.derive(tag.name, apply("divide", tag.expression, 100.0))
        else:
            air = [flow for flow in variables.of(Quantity.AIR_FLOW) if flow.unit == tag.unit]
            yield from (share for share in variables.ratios([tag], air) if 0 < share.median < 0.5)


def _ratios(variables: Variables) -> Iterator[Offer]:
    mills = variables.of(Quantity.MILL)
    all_mills = [variables.total("all mills", [mill.expression for mill in mills])] if len(mills) > 1 else []
    air, fuel = variables.of(Quantity.AIR_FLOW), [*variables.of(Quantity.COAL_FLOW), *all_mills]
    overfire = [tag for tag in variables.of(Quantity.OVERFIRE_AIR) if standard_unit(tag.unit) != "%"]
    pairs = [
        (air, fuel or variables.of(Quantity.LOAD)),
        (overfire, air),
        (variables.of(Quantity.PRESSURE), variables.of(Quantity.AMBIENT_PRESSURE)[:1]),
    ]
    for numerators, divisors in pairs:
        for ratio in variables.ratios(numerators, divisors):
            yield fixed(Element.RATIO, f"ratio of {ratio.name}", ratio.expression)
    for mill in mills:
        for share in variables.ratios([mill], all_mills):
            yield fixed(Element.MILL_SHARE, f"share of the firing on {mill.name}", share.expression)
    if len(mills) > 2 and all_mills[0].clear_of_zero:
        height = _firing_height(mills, all_mills[0], variables)
        if height.varies:
            yield fixed(Element.MILL_SHARE, "height of the fire", height.held.expression)


def _firing_height(mills: list[Variable], total: Variable, variables: Variables) -> Variable:
    """The mean burner level, weighted by firing. Mills are lettered or numbered in the order of their levels.

    It is one term in place of a share for each mill, and so holds for mills that never ran together.
    """
    in_order = sorted(mills, key=lambda mill: (len(mill.name), mill.name))
    moments = (apply("multiply", float(level), mill.expression) for level, mill in enumerate(in_order, 1))
    mean_level = Operation("divide", (apply("add", *moments), total.divisor), name="firing height")
    return variables.derive("firing height", mean_level)


def _ambient(variables: Variables) -> Iterator[Offer]:
    """The factors of the ISO correction for gas turbines in 40 CFR 60.335, turned round to predict."""
    temperatures = variables.of(Quantity.AMBIENT_TEMPERATURE)
    for tag in temperatures:
        relative = variables.derive("", apply("divide", _kelvin(tag), _ISO_KELVIN))
        if relative.clear_of_zero:
            warmth = apply("power", relative.divisor, 1.53)
            yield fixed(Element.AMBIENT, f"intake air temperature {tag.name}", warmth)
    for tag in variables.of(Quantity.AMBIENT_PRESSURE):
        if tag.clear_of_zero:
            yield fixed(Element.AMBIENT, f"intake air pressure {tag.name}", apply("sqrt", tag.divisor))
    for tag in variables.of(Quantity.HUMIDITY):
        if (water := _water_in_air(tag, temperatures)) is not None:
            cooling = apply("exp", apply("multiply", -19.0, water))
            yield fixed(Element.HUMIDITY, f"flame cooled by moisture from {tag.name}", cooling)


def _water_in_air(tag: Variable, temperatures: list[Variable]) -> Expression | None:
    """Kilograms of water per kilogram of dry air; from relative humidity by Magnus's formula at sea level."""
    if tag.unit in ("kg/kg", "g/kg"):
        return tag.expression if tag.unit == "kg/kg" else apply("divide", tag.expression, 1000.0)
    if not temperatures or tag.high > 110:
        return None
    kelvin = clipped(_kelvin(temperatures[0]), 223.0, 333.0)
    exponent = apply("add", 17.62, apply("divide", -17.62 * 243.12, apply("add", kelvin, -30.03)))
    saturated = significant(0.622 * 6.112 / _SEA_LEVEL_HPA / (100 if tag.high > 1.1 else 1), 4)
    return Operation("multiply", (saturated, tag.expression, apply("exp", exponent)), name="water in air")
