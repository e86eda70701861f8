"""Trying settings by hand at the present conditions."""

from dataclasses import dataclass, field

import numpy as np

from engine.advisor.actuators import Faceplates
from engine.advisor.case import Case
from engine.advisor.optimisation.bounds import Bounds, reach_of
from engine.advisor.optimisation.efficiency import Efficiency
from engine.advisor.optimisation.guards import unknown_after
from engine.advisor.optimisation.present import present_of
from engine.advisor.optimisation.present_dose import Part, balance_effects, parts_by_balance, watched
from engine.advisor.optimisation.reagent import Loop
from engine.advisor.optimisation.search import extrapolation
from engine.advisor.optimisation.surface import Surface
from engine.core.arrays import BoolArray, FloatArray
from engine.core.progress import silent
from engine.effects.effect import Effect, Unknown
from engine.effects.evidence import Evidence
from engine.effects.judge import gather_evidence

_ONE_DOSE = "It moves with the other duct's flow, as one dose."
_APART = "The ducts' own outlets differ, so their doses cannot be tried as one."


@dataclass(frozen=True, eq=False)
class Trial:
    """`outputs` begin with NOx, and are `beyond` their limits or not. No data covers `outside` settings."""

    outputs: FloatArray
    beyond: BoolArray
    efficiency: float
    outside: bool


@dataclass(frozen=True, eq=False)
class WhatIf:
    """`stops` are the values that each control's slider can take. `settings` are NaN for one left alone.

    An SCR's reagents are tried as one `dose`, by the first one's slider. A text says why they cannot be.
    """

    surface: Surface
    bounds: Bounds
    faceplates: Faceplates
    stops: tuple[FloatArray, ...]
    efficiency: Efficiency
    dose: Part | str | None = None
    balanced: dict[str, Effect | Unknown] = field(default_factory=dict)

    @property
    def effects(self) -> list[tuple[Effect | Unknown, str]]:
        """Each control's, with the doubt about it. That of an SCR's reagent is `balanced`, not measured."""
        surface, evidence = self.surface, self.surface.evidence
        measured = self.faceplates.named(evidence.effects(surface.points[0], surface.levels[0, 0]))
        pairs = zip(measured, evidence.controls, strict=True)
        found = {effect.tag.name: (effect, known.doubt) for effect, known in pairs}
        for name, effect in self.balanced.items():
            found[name] = effect, effect.reason if isinstance(effect, Unknown) else ""
        return list(found.values())

    def why_fixed(self, place: int) -> str:
        """Why a control cannot be tried: it does not follow, or its effect is in doubt. Empty if it can."""
        evidence, unit = self.surface.evidence, self.surface.unit
        if self.dose and unit.controls[place] in unit.reagents:
            is_first = unit.controls[place] == unit.reagents[0]
            return self.dose if isinstance(self.dose, str) else "" if is_first else _ONE_DOSE
        return self.faceplates.pinned(evidence).get(place) or evidence.controls[place].doubt

    def trial(self, settings: FloatArray) -> Trial:
        outputs = self._outputs(settings[None])[:, 0]
        limits = zip(self.bounds.guards, outputs[1:].tolist(), strict=True)
        outputs[unknown_after(self.surface, settings)] = np.nan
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
        return self._outputs(candidates)[0], self._covered(candidates)

    def _outputs(self, settings: FloatArray) -> FloatArray:
        unit, outputs = self.surface.unit, self.surface.outputs(settings)
        if isinstance(self.dose, Part):
            doses, first = self.dose.doses, unit.reagents[0]
            flows = doses.flows[:, doses.tags.index(unit.tags[first])]
            tried = np.nan_to_num(settings[:, unit.controls.index(first)], nan=flows[doses.here])
            known = doses.slips | {unit.target.name: doses.nox + self.dose.now - doses.nox[doses.here]}
            for number, each in enumerate(unit.measured):
                if each.target in known:
                    outputs[number] = np.interp(tried, flows, known[each.target])
        return outputs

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
    unit, loop, dose, balanced = case.unit, Loop(case), None, {}
    if unit.reagents and loop.is_scr:
        parts = parts_by_balance(loop, watched(loop))
        balanced = balance_effects(loop, parts)
        dose = parts if isinstance(parts, str) else _APART if parts[1:] else parts[0]
    if isinstance(dose, Part):
        # The balance says little of a dose that would more than halve NOx.
        place, doses = unit.controls.index(unit.reagents[0]), dose.doses
        flows = doses.flows[2 * doses.nox >= doses.nox[doses.here]]
        most = flows[-1, doses.tags.index(unit.control_tags[place])]
        stops[place] = stops[place][stops[place] <= max(most, surface.present[place])]
    efficiency = Efficiency(surface, case.settings.o2_price)
    return WhatIf(surface, bounds, present.faceplates, tuple(stops), efficiency, dose, balanced)
