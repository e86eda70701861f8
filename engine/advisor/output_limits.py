"""The limits of a guard: those that were typed or else its default ones, capped by the permit."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from engine.advisor.settings import AdvisorSettings
from engine.core.errors import InputError
from engine.core.series import finite, significant
from engine.data.permit import EmissionLimit, Permit
from engine.data.plant import PlantData
from engine.data.recipe import Recipe
from engine.effects.measured import Measured, is_boiler
from engine.effects.unit import Unit
from engine.emissions.conversion import Gas, Meter
from engine.emissions.permit_tags import gas_named
from engine.plant.guards import OF_THE_FLAME, co_ceiling, from_ppm
from engine.plant.measures import kelvin_conversion, ppm_per_unit
from engine.plant.tag import Place, Quantity, Role, Tag
from engine.plant.wording import amount

_USUAL_RANGE = (0.05, 0.5, 0.95)  # Quantiles that stand in for limits which nobody typed.
_STEAM_BAND_K = 5.0  # Turbine makers allow this either way. Sprays often hold the steam far closer.
_DILUTED_SHARE = 0.95  # Quantile of the O2 at which a limit at reference oxygen is kept.


def limits_of(guard: Measured, settings: AdvisorSettings) -> tuple[float, float]:
    """A guard's limits in advice, plans, evaluations and curves. An emission always has a ceiling."""
    if not (limit := settings.limit(guard.target)).bounded:
        return default_limits(guard)
    low, high = limit.bounds
    if not guard.target_tag.quantity.is_emission:
        return low, high
    return low if low > 0 else -np.inf, default_limits(guard)[1] if limit.high is None else high


def default_limits(guard: Measured) -> tuple[float, float]:
    """The usual engineering figure for CO and slip, and the usual range of anything else."""
    tag = guard.target_tag
    if tag.quantity is Quantity.CO:
        return -np.inf, co_ceiling(tag, guard.readings, is_boiler=is_boiler(guard.description))
    if tag.quantity is Quantity.SLIP and ppm_per_unit(tag.unit or "ppm", Quantity.SLIP):
        return -np.inf, from_ppm(guard.usual_slip_ppm, tag)
    if tag.quantity is Quantity.HEAT_RATE and tag.role is not Role.CONSTRAINT:
        return -np.inf, np.inf
    low, usual, high = (significant(value, 4) for value in np.quantile(guard.readings, _USUAL_RANGE))
    if tag.quantity is Quantity.STEAM_TEMPERATURE:
        band = _STEAM_BAND_K / (kelvin_conversion(tag.unit) or (1,))[0]
        return min(low, round(usual - band)), max(high, round(usual + band))
    return -np.inf if tag.quantity.is_emission or tag.quantity in OF_THE_FLAME else low, high


def within_permit(settings: AdvisorSettings, unit: Unit, permit: Permit) -> AdvisorSettings:
    """A permit's limit counts as a typed one where it lowers a ceiling, and changes nothing elsewhere.

    Advice is for steady running, which may last for any averaging period. So the lowest limit holds, even
    one that only a share of the hours must keep.
    """
    limits = dict(settings.limits)
    for model in unit.near_tests.measured[1:]:
        ceiling, typed = permitted(unit.plant, model.target_tag, permit), settings.limit(model.target)
        if ceiling < math.inf and ceiling < (ends := limits_of(model, settings))[1]:
            keeps_usual_low = not typed.bounded and -math.inf < ends[0] < ceiling
            limits[model.target] = replace(typed, low=ends[0] if keeps_usual_low else typed.low, high=ceiling)
    return replace(settings, limits=limits)


def permitted(plant: PlantData, tag: Tag, permit: Permit) -> float:
    """The lowest of the permit's limits on a tag, as the tag reads; infinite where there is none.

    A limit on CO that names no tag holds for each of its analysers.
    """
    limits = (limit for limit in permit.limits if tag.name in _meant(limit, plant.recipe))
    values = (_as_read(plant, limit, tag, permit) for limit in limits)
    return min(filter(None, values), default=math.inf)


def _meant(limit: EmissionLimit, recipe: Recipe) -> list[str]:
    if limit.tag in recipe.names:
        return [limit.tag]
    return [tag.name for tag in recipe.tags if tag.quantity is gas_named(limit.tag) is Quantity.CO]


def past_permit(unit: Unit, expected: Mapping[str, float], permit: Permit) -> Iterator[str]:
    """An output that is already above its usual range is only kept from getting worse."""
    for tag in unit.constraint_tags:
        if (level := expected.get(tag.name, math.nan)) > (ceiling := permitted(unit.plant, tag, permit)):
            yield (
                f"'{tag.title}' would stay as high as {amount(level, tag)}, above the permit's limit of "
                f"{amount(ceiling, tag)}."
            )


def unguarded_limits(unit: Unit, recipe: Recipe, permit: Permit) -> Iterator[str]:
    """On each limit on a guarded gas that has no one value as the guard reads."""
    modelled = {tag.name: tag for tag in unit.constraint_tags}
    gases = {tag.quantity: tag for tag in unit.constraint_tags if tag.quantity.is_emission}
    for cap in permit.caps:
        if cap.tag in recipe.names and recipe.tag(cap.tag).quantity in gases:
            yield f"The permit's cap on the tonnes of '{recipe.title(cap.tag)}' is not guarded."
    for limit, tag in ((each, recipe.tag(name)) for each in permit.limits for name in _meant(each, recipe)):
        output = modelled.get(tag.name) or gases.get(tag.quantity)
        if limit.value is None or output is None or tag.name == unit.target.name:
            continue
        if tag.name not in modelled or _as_read(unit.plant, limit, output, permit) is None:
            value = f"{limit.value:g} {limit.unit or tag.unit}".rstrip()
            yield (
                f"The permit's limit of {value} on '{tag.title}' is not guarded, since it cannot be turned "
                f"into one value of '{output.title}' as that is read. Type a high limit for "
                f"'{output.title}' that keeps the permit."
            )


def _as_read(plant: PlantData, limit: EmissionLimit, tag: Tag, permit: Permit) -> float | None:
    """None where no one factor converts it, as for a mass flow."""
    if limit.value is None or (tag.per_row and limit.unit):
        return None

    def meter(quantity: Quantity) -> Meter | None:
        """The O2 beside the analyser, or else nearest the stack, at the high end of its range."""
        found = plant.recipe.description.readings(quantity) if quantity is Quantity.OXYGEN else []
        for oxygen in sorted(found, key=lambda each: (each.place != tag.place, each.place != Place.STACK)):
            if len(values := finite(plant.prepared.values(oxygen.name))):
                return Meter(oxygen, np.ceil(10 * np.quantile(values, [_DILUTED_SHARE])) / 10)
        return None

    gas, (taken_off, share) = Gas(tag, permit, meter), limit.deduction
    try:
        factor = float(np.max(gas.factor(gas.wanted(limit.unit))))
    except InputError:
        return None
    return (limit.value + taken_off) / (1 - share) / factor if factor > 0 else None
