"""The unit as it is run today at a given load."""

import numpy as np

from engine.advisor.optimisation.surface import Surface, surface_at
from engine.core.arrays import FloatArray, block_means
from engine.core.constants import HOUR_S
from engine.core.series import evenly, rows_in
from engine.effects.evidence import Evidence
from engine.effects.operating_curves import hats
from engine.effects.region import NEAR_SHARE
from engine.effects.unit import Unit

_MOMENTS = 5  # Enough to span the mill patterns at one load.
_KNOTS = 13  # Twice as many as a control system's own curve, whose breakpoints are not known.
_BIAS_S = 4 * HOUR_S  # Half a shift.
_KINK_SHARE = 0.05  # Of a control's spread: the kink that is expected at a knot.


def usual_settings(unit: Unit, loads: FloatArray) -> FloatArray:
    """(loads, controls): the curves that the unit runs today.

    Operators' biases last for hours, so the more they scatter a control, the straighter its curve is kept.
    """
    rows, (low, high) = unit.whole_rows, unit.load_range
    if low >= high:
        return np.tile(np.median(rows[:, list(unit.controls)], axis=0), (len(loads), 1))
    rows = rows[(low <= unit.loads_of(rows)) & (unit.loads_of(rows) <= high)]
    knots, curves = np.linspace(low, high, _KNOTS), []
    weights, kinks = hats(unit.loads_of(rows), knots), np.diff(np.eye(_KNOTS), 2, axis=0)
    products = weights.T @ weights
    for values in rows[:, list(unit.controls)].T:
        errors = values - weights @ np.linalg.lstsq(products, weights.T @ values)[0]
        lasting = rows_in(_BIAS_S, unit.nox.step_s)
        doubt = lasting * np.var(block_means(errors, min(lasting, len(rows) // 4 + 1))[:-1])
        penalty = doubt / (_KINK_SHARE * (values.std() or 1)) ** 2 + 1e-6
        curves.append(np.linalg.solve(products + penalty * kinks.T @ kinks, weights.T @ values))
    return np.asarray(hats(loads, knots) @ np.transpose(curves))


def surface_at_load(evidence: Evidence, load: float, settings: FloatArray) -> Surface:
    """Several moments of the history at this load, with the controls at these settings."""
    unit = evidence.unit
    rows = unit.rows_near(load)
    moments = rows[evenly(np.arange(len(rows)), _MOMENTS)]
    if unit.load is not None:
        moments[:, unit.load] = load
    moments = surface_at(evidence, moments).inputs(settings[None])
    moments[:, list(unit.controls)] = settings
    return surface_at(evidence, moments)


def untested_load(evidence: Evidence) -> tuple[float, float]:
    """The load at which a test would serve the most output, and the share of time that none serves."""
    unit, tested = evidence.unit, evidence.tested
    loads = unit.loads_of(unit.whole_rows)
    loads = np.sort(loads[evenly(np.arange(len(loads)), 500)])
    covered = np.zeros(len(loads), dtype=bool)
    for low, high in tested.loads if tested else ():
        covered |= (low <= loads) & (loads <= high)
    left = loads if covered.all() else loads[~covered]
    served = (np.abs(np.subtract.outer(left, left)) <= NEAR_SHARE * unit.full_load) @ np.abs(left)
    return float(f"{left[np.argmax(served)]:.2g}"), 1 - float(covered.mean())
