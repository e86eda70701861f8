"""The example's permit and prices. They are made up, as its boiler is."""

from dataclasses import replace

from engine.data.edits import with_derived
from engine.data.permit import EmissionLimit, Permit, Reporting, parse_averaging
from engine.data.plant import PlantData
from engine.plant.tag import Quantity, Tag
from engine.simulator.scr import DRY_GAS_PER_TONNE
from engine.simulator.tags import CO, COAL, O2, STACK_NOX

_FLOW = Tag("Flue gas flow", "kNm³/h", "Dry flue gas, from coal and O2", Quantity.FLUE_GAS_FLOW)
_FORMULA = f"{DRY_GAS_PER_TONNE} * {COAL} * 21 / (21 - {O2})"
_LIMITS = ((STACK_NOX, 60, "hour"), (STACK_NOX, 50, "day"), (STACK_NOX, 45, "30d"), (CO, 150, "4h"))


def with_example_permit(plant: PlantData) -> PlantData:
    limits = tuple(EmissionLimit(tag, value, parse_averaging(period)) for tag, value, period in _LIMITS)
    return replace(
        plant,
        recipe=with_derived(plant.recipe, _FLOW, _FORMULA),
        permit=Permit(limits, oxygen=O2),
        reporting=Reporting(currency="EUR", tonne_price=600.0, fuel_price=35.0, reagent_price=0.7),
    )
