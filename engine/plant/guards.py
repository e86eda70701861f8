"""What a cut in NOx can harm, and the usual engineering limits on it."""

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.series import significant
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

_PLAINLY_PPM = 10.0  # CO in percent, lb/MMBtu or g/kWh hardly ever reads more.
_UNKNOWN_SCALE_RISE = 2.0  # Of CO's median. A boiler that usually makes under 100 ppm then keeps to 200.


def ppm_of(tag: Tag) -> float:
    """The ppm in one of its unit. Slip whose unit does not convert is taken to be in ppm."""
    return ppm_per_unit(tag.unit, tag.quantity) or 1.0


def from_ppm(ppm: float, tag: Tag) -> float:
    return significant(ppm / ppm_of(tag))


def co_ppm_of(tag: Tag, readings: FloatArray) -> float | None:
    """None unless the unit is a concentration or, where there is none, the readings are plainly in ppm."""
    if tag.unit:
        return ppm_per_unit(tag.unit, Quantity.CO)
    return 1.0 if np.quantile(readings, 0.95) > _PLAINLY_PPM else None


def co_ceiling(tag: Tag, readings: FloatArray, *, is_boiler: bool) -> float:
    """An engine makes more than a boiler may, and keeps to its own median."""
    usual, high = (significant(value) for value in np.quantile(readings, [0.5, 0.95]))
    if co_ppm_of(tag, readings) is None:
        return min(_UNKNOWN_SCALE_RISE * usual, high) or high
    clean = from_ppm(CLEAN_FLAME_CO_PPM, tag)
    return clean if high < clean and not is_boiler else max(from_ppm(BOILER_CO_PPM, tag), usual)
