"""The curves against load on which the unit runs its controls today."""

from weakref import WeakKeyDictionary

import numpy as np

from engine.core.arrays import FloatArray, block_means
from engine.core.constants import HOUR_S
from engine.core.series import rows_in
from engine.effects.operating_curves import hats
from engine.effects.unit import Unit

_KNOTS = 13  # Twice as many as a control system's own curve, whose breakpoints are not known.
_BIAS_S = 4 * HOUR_S  # Half a shift.
_KINK_SHARE = 0.05  # Of a control's spread: the kink that is expected at a knot.

_fitted: WeakKeyDictionary[Unit, FloatArray] = WeakKeyDictionary()


def usual_settings(unit: Unit, loads: FloatArray) -> FloatArray:
    """(loads, controls)."""
    low, high = unit.load_range
    if low >= high:
        return np.tile(np.median(unit.whole_rows[:, list(unit.controls)], axis=0), (len(loads), 1))
    knots = np.linspace(low, high, _KNOTS)
    if unit not in _fitted:
        _fitted[unit] = _at_knots(unit, knots)
    return np.asarray(hats(loads, knots) @ _fitted[unit])


def _at_knots(unit: Unit, knots: FloatArray) -> FloatArray:
    """Biases last for hours, so the more they scatter a control, the straighter its curve is kept."""
    rows, curves = unit.whole_rows, []
    rows = rows[(knots[0] <= unit.loads_of(rows)) & (unit.loads_of(rows) <= knots[-1])]
    weights, kinks = hats(unit.loads_of(rows), knots), np.diff(np.eye(_KNOTS), 2, axis=0)
    products = weights.T @ weights
    for values in rows[:, list(unit.controls)].T:
        errors = values - weights @ np.linalg.lstsq(products, weights.T @ values)[0]
        lasting = rows_in(_BIAS_S, unit.nox.step_s)
        doubt = lasting * np.var(block_means(errors, min(lasting, len(rows) // 4 + 1))[:-1])
        penalty = doubt / (_KINK_SHARE * (values.std() or 1)) ** 2 + 1e-6
        curves.append(np.linalg.solve(products + penalty * kinks.T @ kinks, weights.T @ values))
    return np.transpose(curves)
