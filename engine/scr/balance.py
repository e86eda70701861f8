"""The balance of ammonia and NOx: one mole of ammonia removes one of NO, and the rest of it slips."""

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.core.series import median
from engine.core.unit_sizes import scale
from engine.plant.measures import MG_PER_PPM, normal_flow, rate_unit, same_unit, standard_unit
from engine.plant.tag import Quantity, Tag

AMMONIA_PER_NOX = MG_PER_PPM[Quantity.SLIP] / MG_PER_PPM[Quantity.NOX]
"""By mass, with NOx counted as NO₂: 17/46."""
LEAST_REMOVAL = 0.1
"""Below this share of the NOx, nothing is being dosed."""
_DOSING = 0.05  # Of the usual flow. A closed valve's meter reads less.


def is_dosing(reagent: FloatArray) -> BoolArray:
    return np.asarray(reagent > _DOSING * median(reagent[reagent > 0]))


def removal(inlet: FloatArray, outlet: FloatArray) -> FloatArray:
    """The share of the inlet's NOx that does not reach the outlet."""
    return 1 - outlet / np.where(inlet > 0, inlet, np.nan)


def ammonia_used(inlet: FloatArray, outlet: FloatArray, slip: FloatArray, ppm: float) -> FloatArray:
    """That which reacts and that which slips, as the NOx that it could remove.

    `slip` is in ppm, and `ppm` is the ppm in one unit of the NOx. Over the inlet's NOx this is the molar
    ratio, which so needs no flow of gas. It does not hold for an SNCR, where most of the reagent burns.
    """
    return inlet - outlet + slip / ppm


def ammonia_fed(reagent: FloatArray, tag: Tag, gas: FloatArray) -> FloatArray | None:
    """A flow of reagent as the NOx that it could remove. `gas` is as in `DuctReadings`."""
    kilograms = ammonia_kg(tag)
    return (
        None if kilograms is None else reagent * kilograms / AMMONIA_PER_NOX / np.where(gas > 0, gas, np.nan)
    )


def reagent_size(tag: Tag, other: Tag) -> float:
    """One unit of a flow, in that of another; NaN if not known. One with no unit is in the other's."""
    units = rate_unit(tag), rate_unit(other)
    if same_unit(*units) or not all(units):
        return 1.0
    return scale(*units) or (ammonia_kg(tag) or np.nan) / (ammonia_kg(other) or np.nan)


def ammonia_kg(tag: Tag) -> float | None:
    """The kg/h of ammonia in one unit of a flow. None for urea or a solution, whose strength no tag gives."""
    if tag.diluted:
        return None
    unit, volume = rate_unit(tag), normal_flow(tag)
    per_nm3 = MG_PER_PPM[Quantity.SLIP]  # As many kg in a Nm³ of the pure gas, as mg in one ppm.
    return scale(standard_unit(unit) or unit, "kg/h") or (volume and volume * per_nm3)
