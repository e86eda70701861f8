"""The simulated boiler's SCR: two ducts that share one ammonia valve, on a catalyst that ages.

The constants are chosen to give a plausible reactor, and describe no real plant.
"""

import numpy as np

from engine.core.arrays import FloatArray
from engine.simulator import tags
from engine.simulator.equations import Inputs

SET_POINT = 36.0
"""Of the outlets' mean, in mg/Nm³."""
AGEING_PER_DAY = 0.004
SHARES = {"A": 0.509, "B": 0.491}
"""Of the ammonia. The grid is out of balance, so that the example has something to find."""

DRY_GAS_PER_TONNE = 6.5  # Thousands of Nm³ from hard coal, which the excess air then dilutes.
_USUAL_GAS, _USUAL_UNITS = 1400.0, 4.2  # In kNm³/h, and the catalyst's transfer units at that flow.
_HALF_COVERING_PPM = 1.1  # The slip at which ammonia covers half of the catalyst.
_MG_PER_PPM, _AMMONIA_PER_NOX = 2.0525, 17 / 46
_HALVINGS = 30


def gas_flow(inputs: Inputs) -> FloatArray:
    """In kNm³/h."""
    return np.asarray(DRY_GAS_PER_TONNE * inputs[tags.COAL] * 21 / (21 - inputs[tags.O2]))


def transfer_units(gas: FloatArray, age_days: FloatArray) -> FloatArray:
    """−ln(outlet / inlet) with ammonia in plenty."""
    return np.asarray(_USUAL_UNITS * (_USUAL_GAS / gas) ** 0.4 * np.exp(-AGEING_PER_DAY * age_days))


def slip_ppm(inlet: FloatArray, outlet: FloatArray | float, units: FloatArray) -> FloatArray:
    covered = (np.log(inlet / outlet) / units).clip(0, 0.999)
    return np.asarray(_HALF_COVERING_PPM * covered / (1 - covered))


def ammonia_for(
    inlet: FloatArray, outlet: FloatArray | float, gas: FloatArray, units: FloatArray
) -> FloatArray:
    """In kg/h: what reacts, and what slips."""
    as_nox = inlet - outlet + _MG_PER_PPM * slip_ppm(inlet, outlet, units)
    return np.asarray(as_nox * gas * _AMMONIA_PER_NOX / 1000)


def outlet_with(ammonia: FloatArray, inlet: FloatArray, gas: FloatArray, units: FloatArray) -> FloatArray:
    """The inverse of `ammonia_for`, by bisection."""
    low, high = inlet * np.exp(-units), inlet
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        short = ammonia_for(inlet, middle, gas, units) > ammonia
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    return np.asarray((low + high) / 2)
