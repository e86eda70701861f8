"""Rules of thumb on how far a test moves a control, and how much air that takes from the burners."""

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.series import finite
from engine.effects.unit import Unit
from engine.plant.measures import standard_unit
from engine.plant.tag import Quantity

OPENINGS = (Quantity.OVERFIRE_AIR, Quantity.DAMPER)
USUAL_RANGE = (0.05, 0.95)
"""Quantiles of a control's history. The rest are ramps and mill changes."""

_STILL_SHARE = 0.05  # Of its value. A control that has moved less than this has no range to test in.
_AIR_STEP = 0.4  # Percent of O2. The simulated boilers' CO grows e-fold in 0.22 to 0.45.
_DAMPER_SHARE = 0.2  # Of its usual widest opening: about a tenth of its travel, and well over its sticking.
_TILT_STEP, _TILT_UNITS = 5.0, ("°", "%")
_CURVE_SHARE = 0.25  # Of the range of any other control, over all loads.
# When all controls of a kind rise by their trial step: the rise of log CO that is expected, and its doubt.
# Burner dampers that close send their air to the overfire ports, but each may also work the other way.
_RISES = {Quantity.OXYGEN: (-1.0, 0.25), Quantity.OVERFIRE_AIR: (1.0, 0.35), Quantity.DAMPER: (-0.5, 0.5)}
_ANY_OTHER = (0.0, 0.2)


def trial_step(unit: Unit, place: int) -> float:
    """How far a tuning engineer moves a control off its curve, even one that has never left it."""
    tag = unit.control_tags[place]
    low, high = np.quantile(finite(unit.history[:, unit.controls[place]]), USUAL_RANGE).tolist()
    if tag.quantity in OPENINGS:
        return float(_DAMPER_SHARE * abs(high))
    # Without a unit, a tilt that stays below 1 may be in radians, or a share of its travel.
    is_plain = standard_unit(tag.unit) in _TILT_UNITS if tag.unit else max(-low, high) > 1
    if tag.quantity is Quantity.TILT and is_plain:
        return _TILT_STEP
    own = _CURVE_SHARE * (high - low) if high - low > _STILL_SHARE * abs(high) else 0.0
    return _AIR_STEP if tag.quantity is Quantity.OXYGEN else own


def co_rises(unit: Unit) -> FloatArray:
    """(expected and doubt, controls): what one unit of each adds to the logarithm of CO past its knee."""
    kinds = [tag.quantity for tag in unit.control_tags]
    steps = [kinds.count(kind) * trial_step(unit, place) or np.inf for place, kind in enumerate(kinds)]
    return np.asarray(np.transpose([_RISES.get(kind, _ANY_OTHER) for kind in kinds]) / steps)
