"""What a cut in NOx can harm, and the usual engineering limits on it."""

from engine.plant.measures import ppm_per_unit
from engine.plant.tag import Quantity, Tag

GUARDED = (Quantity.CO, Quantity.SLIP, Quantity.STEAM_TEMPERATURE, Quantity.UNBURNT_CARBON)
OF_THE_FLAME = (Quantity.CO, Quantity.UNBURNT_CARBON)
"""These rise with less air and with more staging."""

BOILER_CO_PPM = 200.0
"""Boilers are usually tuned to stay below this. Above it CO climbs steeply, and walls begin to corrode."""
CLEAN_FLAME_CO_PPM = 25.0
"""The usual guarantee of a gas turbine's premixed burners."""
SCR_SLIP_PPM = 3.0
"""Above this, ammonium bisulphate fouls the air heater."""
SNCR_SLIP_PPM = 10.0
"""The usual guarantee where no catalyst takes up the ammonia that is left."""


def ppm_of(tag: Tag) -> float:
    """The ppm in one of its unit. A tag whose unit is not known is taken to be in ppm."""
    return ppm_per_unit(tag.unit, tag.quantity) or 1.0


def from_ppm(ppm: float, tag: Tag) -> float:
    return float(f"{ppm / ppm_of(tag):.3g}")
