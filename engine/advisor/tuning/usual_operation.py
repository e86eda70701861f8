"""The unit as it is run today at a given load."""

import numpy as np

from engine.advisor.optimisation.surface import Surface, surface_at
from engine.core.arrays import FloatArray
from engine.core.series import evenly, significant
from engine.effects.evidence import Evidence
from engine.effects.region import NEAR_SHARE, covered_loads

_MOMENTS = 5  # Enough to span the mill patterns at one load.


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
    low, high = covered_loads(tested.regions, unit) if tested else (np.inf, -np.inf)
    covered = (low <= loads) & (loads <= high)
    left = loads if covered.all() else loads[~covered]
    served = (np.abs(np.subtract.outer(left, left)) <= NEAR_SHARE * unit.full_load) @ np.abs(left)
    return significant(left[np.argmax(served)], 2), 1 - float(covered.mean())
