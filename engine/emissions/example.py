"""The example's permit and prices. They are made up, as its boiler is."""

from dataclasses import replace

from engine.data.edits import with_derived
from engine.data.permit import EmissionLimit, Permit, Reporting, parse_averaging
from engine.data.plant import PlantData
from engine.plant.tag import Quantity, Tag
from engine.simulator.tags import CO, COAL, NOX, O2

_FLOW = Tag("Flue gas flow", "kNm³/h", "Dry flue gas, from coal and O2", Quantity.FLUE_GAS_FLOW)
# A tonne of hard coal burns to about 6,500 Nm³ of dry gas, which the excess air then dilutes.
_FORMULA = f"6.5 * {COAL} * 21 / (21 - {O2})"
_LIMITS = ((NOX, 450, "hour"), (NOX, 420, "day"), (NOX, 400, "30d"), (CO, 150, "4h"))


def with_example_permit(plant: PlantData) -> PlantData:
    limits = tuple(EmissionLimit(tag, value, parse_averaging(period)) for tag, value, period in _LIMITS)
    return replace(
        plant,
        recipe=with_derived(plant.recipe, _FLOW, _FORMULA),
        permit=Permit(limits, oxygen=O2),
        reporting=Reporting(currency="EUR", tonne_price=600.0, fuel_price=35.0),
    )
