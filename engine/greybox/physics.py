"""The basis functions that stand for a mechanism of NOx formation, by each tag's quantity and unit."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from engine.core.series import significant
from engine.greybox.basis import LEVELS, BasisFunction, Variable, Variables, fixed
from engine.models.expression import Expression, Operation, apply, at_least, clipped, delayed_by
from engine.plant.measures import AIR_OXYGEN, kelvin_conversion, standard_unit
from engine.plant.tag import Quantity

_ISO_KELVIN, _ISO_POWER, _ISO_HUMIDITY = 288.0, 1.53, -19.0
"""The constants of the ISO correction for gas turbines in 40 CFR 60.335."""
_SEA_LEVEL_HPA, _WATER_TO_AIR = 1013.25, 0.622
"""The standard atmosphere, and the ratio of the molar masses."""
_MAGNUS_HPA, _MAGNUS_SLOPE, _MAGNUS_CELSIUS, _MAGNUS_KELVIN = 6.112, 17.62, 243.12, (223.0, 333.0)
"""Magnus's formula for the vapour pressure over water, and the range to which it is held."""
_MOST_HUMIDITY = 1.1
"""A wet sensor reads a little over saturation. More than this is a percentage, or no relative humidity."""
_HOTTEST_WEATHER = 200
"""An ambient temperature above this is in kelvin."""
_LOG_RATE_RANGE = (0.1, 6.0)
"""An Arrhenius rate changes by a factor of 1.1 to 400 over the data: from nearly straight to very steep."""
_HALF_SATURATION_RANGE = (0.2, 5)
"""In medians of O₂. Beyond, the curve is all but flat or straight."""
_USUAL_MILL_QUANTILE = 0.95
"""A mill counts in full from half its usual level, which its start-up peaks must not set."""
_MOST_OVERFIRE_SHARE = 0.5
"""An air flow of which overfire air is a larger share is not the total."""


def physical_functions(variables: Variables, max_delay: int) -> Iterator[BasisFunction]:
    for temperature in _temperatures(variables):
        if temperature.varies and temperature.clear_of_zero:
            yield _arrhenius(temperature)
    for oxygen in variables.of(Quantity.OXYGEN):
        yield from _oxygen(oxygen, variables)
    yield from _ratios(variables, max_delay)
    yield from _ambient(variables)


def _kelvin(tag: Variable) -> Expression:
    """Without a unit a temperature is in °C, unless it is the weather's and too high for that."""
    absolute = tag.quantity == Quantity.AMBIENT_TEMPERATURE and tag.median > _HOTTEST_WEATHER
    scale, offset = kelvin_conversion(tag.unit) or (1.0, 0.0 if absolute else 273.15)
    scaled = tag.expression if scale == 1 else apply("multiply", scale, tag.expression)
    return apply("add", scaled, offset) if offset else scaled


def _temperatures(variables: Variables) -> Iterator[Variable]:
    """Absolute temperatures, and the loads that stand in for the flame's."""
    for tag in variables.of(Quantity.TEMPERATURE, Quantity.STEAM_TEMPERATURE):
        yield variables.derive(tag.name, _kelvin(tag))
    loads, mills = variables.of(Quantity.LOAD, Quantity.COAL_FLOW), variables.of(Quantity.MILL)
    yield from loads
    if len(mills) > 1:
        levels = [significant(float(np.quantile(mill.values, _USUAL_MILL_QUANTILE)) / 2) for mill in mills]
        running = [
            apply("min", apply("divide", at_least(mill.expression, 0.0), level), 1.0)
            for mill, level in zip(mills, levels, strict=True)
            if level > 0
        ]
        if running:
            yield from variables.ratios(loads[:1], [variables.total("mills running", running)])


def _arrhenius(temperature: Variable) -> BasisFunction:
    """exp(−θ (1/T − 1/T₀)), with θ as the constant."""
    reference = significant(temperature.median, 4)
    coldness = apply("add", apply("divide", 1.0, temperature.divisor), apply("divide", -1.0, reference))
    thetas = np.geomspace(*_LOG_RATE_RANGE, LEVELS) / (1 / temperature.low - 1 / temperature.high)
    return BasisFunction(
        f"arrhenius:{temperature.name}",
        lambda theta: apply("exp", apply("multiply", -theta, coldness)),
        tuple(significant(theta) for theta in thetas),
    )


def _oxygen(tag: Variable, variables: Variables) -> Iterator[BasisFunction]:
    if tag.median <= 0:
        return
    oxygen = at_least(tag.expression, 0.0)
    yield fixed(f"half-order:{tag.name}", apply("sqrt", oxygen))
    yield BasisFunction(
        f"saturation:{tag.name}",
        lambda half: apply("divide", oxygen, apply("add", half, oxygen)),
        tuple(significant(half) for half in tag.median * np.geomspace(*_HALF_SATURATION_RANGE, LEVELS // 2)),
    )
    used = variables.derive("", apply("add", AIR_OXYGEN, apply("multiply", -1.0, tag.expression)))
    if not used.clear_of_zero:
        return  # The analyser has read air, as it does while the unit is off.
    excess = apply("divide", AIR_OXYGEN, used.divisor)
    yield fixed(f"excess-air:{tag.name}", excess)
    for share in _overfire_shares(variables):
        at_burners = apply("multiply", excess, apply("add", 1.0, apply("multiply", -1.0, share.expression)))
        yield fixed(f"stoichiometry:{tag.name} and {share.name}", at_burners)


def _overfire_shares(variables: Variables) -> Iterator[Variable]:
    for tag in (*variables.of(Quantity.OVERFIRE_AIR), *variables.overfire):
        if standard_unit(tag.unit) == "%":
            yield variables.derive(tag.name, apply("divide", tag.expression, 100.0))
        else:
            air = [flow for flow in variables.of(Quantity.AIR_FLOW) if flow.unit == tag.unit]
            yield from (
                share for share in variables.ratios([tag], air) if 0 < share.median < _MOST_OVERFIRE_SHARE
            )


def _ratios(variables: Variables, max_delay: int) -> Iterator[BasisFunction]:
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
            yield fixed(f"ratio:{ratio.name}", ratio.expression)
    for fired, load in product(fuel, variables.of(Quantity.LOAD)):
        if load.clear_of_zero:
            leads = tuple(map(float, range(max_delay // 3 + 1)))
            yield BasisFunction(f"ratio:{fired.name} to {load.name}", partial(_per_load, fired, load), leads)
    for mill in mills:
        for share in variables.ratios([mill], all_mills):
            yield fixed(f"mill-share:{mill.name}", share.expression)
    if len(mills) > 2 and all_mills[0].clear_of_zero:
        height = _firing_height(mills, all_mills[0], variables)
        if height.varies:
            yield fixed("firing-height:", height.held.expression)


def _per_load(fuel: Variable, load: Variable, lead: float) -> Expression:
    """Fuel over the load that it gives `lead` rows later, which shows a change of coal and not every ramp."""
    return apply("divide", delayed_by(fuel.expression, int(lead)), load.divisor)


def _firing_height(mills: list[Variable], total: Variable, variables: Variables) -> Variable:
    """The mean burner level, weighted by firing. Mills are lettered or numbered in the order of their levels.

    It is one term in place of a share for each mill, and so holds for mills that never ran together.
    """
    in_order = sorted(mills, key=lambda mill: (len(mill.name), mill.name))
    moments = (apply("multiply", float(level), mill.expression) for level, mill in enumerate(in_order, 1))
    mean_level = Operation("divide", (apply("add", *moments), total.divisor), name="firing height")
    return variables.derive("firing height", mean_level)


def _ambient(variables: Variables) -> Iterator[BasisFunction]:
    """The factors of the ISO correction, turned round to predict."""
    temperatures = variables.of(Quantity.AMBIENT_TEMPERATURE)
    for tag in temperatures:
        relative = variables.derive("", apply("divide", _kelvin(tag), _ISO_KELVIN))
        if relative.clear_of_zero:
            warmth = apply("power", relative.divisor, _ISO_POWER)
            yield fixed(f"air-temperature:{tag.name}", warmth)
    for tag in variables.of(Quantity.AMBIENT_PRESSURE):
        if tag.clear_of_zero:
            yield fixed(f"air-pressure:{tag.name}", apply("sqrt", tag.divisor))
    for tag in variables.of(Quantity.HUMIDITY):
        if (water := _water_in_air(tag, temperatures)) is not None:
            cooling = apply("exp", apply("multiply", _ISO_HUMIDITY, water))
            yield fixed(f"humidity:{tag.name}", cooling)


def _water_in_air(tag: Variable, temperatures: list[Variable]) -> Expression | None:
    """Kilograms of water per kilogram of dry air; from relative humidity by Magnus's formula at sea level."""
    if tag.unit in ("kg/kg", "g/kg"):
        return tag.expression if tag.unit == "kg/kg" else apply("divide", tag.expression, 1000.0)
    if not temperatures or tag.high > 100 * _MOST_HUMIDITY:
        return None
    kelvin = clipped(_kelvin(temperatures[0]), *_MAGNUS_KELVIN)
    shifted = apply("add", kelvin, round(_MAGNUS_CELSIUS - 273.15, 2))
    exponent = apply("add", _MAGNUS_SLOPE, apply("divide", -_MAGNUS_SLOPE * _MAGNUS_CELSIUS, shifted))
    full = 100 if tag.high > _MOST_HUMIDITY else 1
    saturated = significant(_WATER_TO_AIR * _MAGNUS_HPA / _SEA_LEVEL_HPA / full, 4)
    return Operation("multiply", (saturated, tag.expression, apply("exp", exponent)), name="water in air")
