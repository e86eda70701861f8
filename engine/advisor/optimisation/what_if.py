"""Trying settings by hand at the present conditions."""

from dataclasses import dataclass

import numpy as np

from engine.advisor.actuators import Faceplates
from engine.advisor.case import Case
from engine.advisor.optimisation.bounds import Bounds, reach_of
from engine.advisor.optimisation.efficiency import Efficiency
from engine.advisor.optimisation.present import present_of
from engine.advisor.optimisation.search import extrapolation
from engine.advisor.optimisation.surface import Surface
from engine.core.arrays import BoolArray, FloatArray
from engine.core.progress import silent
from engine.effects.evidence import Evidence
from engine.effects.judge import gather_evidence


@dataclass(frozen=True, eq=False)
class Trial:
    """`outputs` begin with NOx, and are `beyond` their limits or not. No data covers `outside` settings."""

    outputs: FloatArray
    beyond: BoolArray
    efficiency: float
    outside: bool


@dataclass(frozen=True, eq=False)
class WhatIf:
    """`stops` are the values that each control's slider can take. `settings` are NaN for one left alone."""

    surface: Surface
    bounds: Bounds
    faceplates: Faceplates
    stops: tuple[FloatArray, ...]
    efficiency: Efficiency

    def why_fixed(self, place: int) -> str:
        """Why a control cannot be tried: it does not follow, or its effect is in doubt. Empty if it can."""
        evidence = self.surface.evidence
        return self.faceplates.pinned(evidence).get(place) or evidence.controls[place].doubt

    def trial(self, settings: FloatArray) -> Trial:
        outputs = self.surface.outputs(settings[None])[:, 0]
        limits = zip(self.bounds.guards, outputs[1:], strict=True)
        return Trial(
            outputs,
            np.array([False, *(not guard.low <= value <= guard.high for guard, value in limits)]),
            self.efficiency.change(settings),
            not self._covered(settings[None])[0],
        )

    def response(self, place: int, settings: FloatArray) -> tuple[FloatArray, BoolArray]:
        """NOx at each stop of one control with the others as set, and at which stops the data covers that."""
        candidates = np.tile(settings, (len(self.stops[place]), 1))
        candidates[:, place] = self.stops[place]
        return self.surface.outputs(candidates)[0], self._covered(candidates)

    def _covered(self, settings: FloatArray) -> BoolArray:
        low, high = self.surface.evidence.ranges(self.surface.points)
        strays = ((settings < low) | (settings > high)).any(axis=1)
        return np.asarray((extrapolation(self.surface, settings) == 0) & ~strays)


def what_if(case: Case, evidence: Evidence | None = None) -> WhatIf | None:
    """None where the last rows do not say how the unit stands. Evidence on the same models can be reused."""
    if evidence is None or evidence.unit.evidence_fingerprint != case.unit.evidence_fingerprint:
        evidence = gather_evidence(case.unit, silent)
    present = present_of(case, evidence)
    if (surface := present.surface) is None:
        return None
    bounds = reach_of(surface, present.faceplates.limits)
    stops = []
    for known, grain, now in zip(surface.evidence.controls, bounds.grain, surface.present, strict=True):
        first, last = np.floor(known.lowest / grain), np.ceil(known.highest / grain)
        stops.append(np.union1d((np.arange(first, last + 1) * grain).round(10), [now]))
    return WhatIf(
        surface, bounds, present.faceplates, tuple(stops), Efficiency(surface, case.settings.o2_price)
    )
