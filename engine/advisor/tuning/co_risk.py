"""How far a run may raise CO, by the effects that are known and by rules of thumb for the rest.

Past its knee CO grows exponentially as the burners get less air, so a risk is a rise of its logarithm. The
moves of several controls add up, and more O2 makes up for more staging.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from engine.advisor.case import Case
from engine.advisor.optimisation.surface import Surface
from engine.advisor.output_limits import limits_of
from engine.core.arrays import FloatArray
from engine.core.series import round_size
from engine.effects.significance import CLEAR_ERRORS
from engine.effects.staging import co_rises
from engine.plant.guards import BOILER_CO_PPM, from_ppm
from engine.plant.measures import ppm_per_unit
from engine.plant.tag import Quantity, Tag

LEAST_RISK = 0.2
"""CO wanders by more than this of itself, so a run may always risk it."""

_KNOWN_DOUBT = 0.15  # Of a measured slope, which was measured further from the knee.
_BAD_DAY = 0.98  # Quantile of CO at a load. The test may fall on a day of poor coal and uneven air.
_WORSE_DAY = 1.5  # Times its rise above the lowest readings, since a few weeks have not seen the worst day.
_LEAST_SHARE = 0.05  # Of the ceiling. A reading below this is the analyser's zero.
_STOPS = 10  # In a reading, which makes it a round one to watch for.


@dataclass(frozen=True, eq=False)
class CoRisk:
    """One unit of each control is expected to add `slopes`. `doubts` are (controls, independent errors)."""

    slopes: FloatArray
    doubts: FloatArray

    @classmethod
    def of(cls, surface: Surface) -> Self:
        unit = surface.unit
        kinds = [tag.quantity for tag in unit.control_tags]
        slopes, shared = co_rises(unit)
        shared *= ~np.isin(unit.controls, unit.reagents)
        own = shared * [kind is Quantity.DAMPER for kind in kinds]
        shown, errors = _shown_slopes(surface)
        air = [kind is Quantity.OXYGEN for kind in kinds]
        if shown[air].sum() < -CLEAR_ERRORS * errors[air].sum():
            # Far from the knee every slope comes out too flat, and O2's says by how much.
            steepening = max(slopes[air].sum() / shown[air].sum(), 1)
            is_known = (steepening * errors < np.maximum(shared, np.abs(shown))) & np.isfinite(errors)
            slopes, own = np.where(is_known, steepening * np.array([shown, errors]), [slopes, own])
            shared = np.where(is_known, _KNOWN_DOUBT * np.abs(slopes), shared)
        together = [[kind is each for each in dict.fromkeys(kinds)] for kind in kinds]
        return cls(slopes, np.column_stack([shared[:, None] * together, np.diag(own)]))

    def of_moves(self, moves: FloatArray) -> FloatArray:
        """Of (runs, controls) from the baseline: what is expected, and one standard deviation more."""
        return np.asarray(moves @ self.slopes + np.linalg.norm(moves @ self.doubts, axis=1))


def _shown_slopes(surface: Surface) -> FloatArray:
    """Each control's effect on log CO, and its standard error, which is infinite where it is not known."""
    evidence, found = surface.evidence, np.tile([0.0, np.inf], (len(surface.present), 1))
    numbers = [n for n, tag in enumerate(surface.unit.constraint_tags, 1) if tag.quantity is Quantity.CO]
    for number, (place, column) in product(numbers[:1], enumerate(surface.unit.controls)):
        response, known = evidence.responses[number], evidence.controls[place]
        if known.is_known and surface.knows(number, place) and response.log_floor is not None:
            terms = response.form.slopes(surface.points.mean(axis=0)[None], column)[0]
            found[place] = terms @ response.coefficients, np.sqrt(terms @ response.covariance @ terms)
    return found.T


def co_ceilings(case: Case, read: Sequence[Tag] = ()) -> dict[Tag, float]:
    """Of the guards, and of any other analyser that was `read` in a test."""
    read = [t for t in read if t.quantity is Quantity.CO and ppm_per_unit(t.unit or "ppm", t.quantity)]
    ceilings = {tag: from_ppm(BOILER_CO_PPM, tag) for tag in read if not tag.set_aside}
    guards = (each for each in case.unit.near_tests.measured[1:] if each.target_tag.quantity is Quantity.CO)
    ceilings |= {each.target_tag: limits_of(each, case.capped)[1] for each in guards}
    return {tag: ceiling for tag, ceiling in ceilings.items() if 0 < ceiling < np.inf}


def headroom(case: Case, load: float) -> float | None:
    """The risk that takes a bad day's CO at this load to its ceiling. None where CO is not measured."""
    unit, ceilings, ratios = case.unit, co_ceilings(case), []
    for measured, values in zip(unit.measured, unit.outputs, strict=True):
        loads = unit.loads_of(measured.signals.inputs)
        if measured.target_tag in ceilings and (read := np.isfinite(values + loads)).any():
            near = values[read][unit.near_load(loads[read], np.nan_to_num(load))]
            clean, bad = np.quantile(values[read], 1 - _BAD_DAY), np.quantile(near, _BAD_DAY)
            ratios.append((clean + _WORSE_DAY * (bad - clean)) / ceilings[measured.target_tag])
    return max(-float(np.log(max(*ratios, _LEAST_SHARE))), LEAST_RISK) if ratios else None


def readings_that_allow(ceilings: Sequence[float], before: float, risk: float) -> tuple[float, ...]:
    """What CO must read below in a run of the risk `before`, for the next one to stay below its ceiling.

    A run with air to spare tells no more than the baseline does, since CO cannot fall below its floor.
    """
    readings = np.multiply(ceilings, np.exp(-max(risk - max(before, 0), 0)))
    grains = np.array([round_size(reading / _STOPS) for reading in readings])
    return tuple((np.floor(readings / grains + 1e-9) * grains).round(10).tolist())
