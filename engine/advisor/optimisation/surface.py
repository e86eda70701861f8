"""The steady outputs as a function of the controls, in given conditions."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray
from engine.effects.evidence import Evidence
from engine.effects.unit import Unit
from engine.plant.guards import OF_THE_FLAME
from engine.plant.tag import Quantity

_GUARD_DEVIATIONS = 1.3  # One-sided 90%. The level's own margin comes on top.
_FORM_SHARE = 0.1  # Of a change, for a true law that has neither form.


@dataclass(frozen=True, eq=False)
class Surface:
    """`points` are (moments, inputs): the present alone, or several moments at one load.

    The outputs stand at their `levels`, (outputs, moments), and the estimated effects give every change from
    them. Those whose numbers are in `read` are being measured. `offsets` are how far a test point's guards
    read above their models, and `missing_air` how much less O2 there may be than the probes say. `settings`
    are always (candidates, controls), with NaN for a control that is left as it is.
    """

    evidence: Evidence
    points: FloatArray
    levels: FloatArray
    offsets: FloatArray
    missing_air: float = 0.0
    read: frozenset[int] = frozenset()

    @property
    def unit(self) -> Unit:
        return self.evidence.unit

    @property
    def present(self) -> FloatArray:
        """Where the controls stand."""
        return np.asarray(self.points[:, list(self.unit.controls)].mean(axis=0))

    @property
    def unmoved(self) -> FloatArray:
        return np.full(len(self.unit.controls), np.nan)

    def inputs(self, settings: FloatArray) -> FloatArray:
        """A row for each candidate at each moment, with the controls' followers moved too."""
        steps = np.nan_to_num(settings[:, None] - self.points[:, list(self.unit.controls)])
        # A twin goes where its leader takes it, and is not moved a second time.
        steps[:, :, [known.leader is not None for known in self.evidence.controls]] = 0
        return np.asarray((self.points + steps @ self.evidence.followers).reshape(-1, self.points.shape[1]))

    def averaged(self, rows: FloatArray) -> FloatArray:
        """A row for each candidate, from those of its moments."""
        return np.asarray(rows.reshape(len(rows) // len(self.points), len(self.points), -1).mean(axis=1))

    def modelled(self, settings: FloatArray, *, cautious: bool = False) -> FloatArray:
        """(outputs, candidates, moments), without the offsets.

        If `cautious`, each moment comes twice: with the guards as low and as high as their effects' errors
        and the missing air allow.
        """
        outputs = []
        ends = np.tile(self.points, (len(settings), 1)), self.inputs(settings)
        for number, (response, levels) in enumerate(zip(self.evidence.responses, self.levels, strict=True)):
            level = np.tile(levels, len(settings))
            if cautious and number:
                outputs.append(self._extremes(number, level, *ends))
            else:
                outputs.append(np.repeat(response.after(level, *ends)[:, None], 1 + cautious, axis=1))
        return np.reshape(outputs, (len(outputs), len(settings), -1))

    def _extremes(self, number: int, level: FloatArray, before: FloatArray, after: FloatArray) -> FloatArray:
        """(rows, 2). From the highest of the estimates, with and without the missing air."""
        unit, response = self.unit, self.evidence.responses[number]
        quantity, methods = unit.measured[number].target_tag.quantity, [response.after]
        if not unit.points and quantity is Quantity.CO:
            methods.append(self.evidence.levels[number - 1].up_the_knee)
        airs = {0.0, self.missing_air * (quantity.is_emission or quantity in OF_THE_FLAME)}
        cases = [[unit.with_less_air(end, air) for end in (before, after)] for air in airs]
        worst = response.scaled(
            np.max([method(level, *ends) for method in methods for ends in cases], axis=0)
        )
        terms = response.form.terms(after) - response.form.terms(before)
        variance = np.sum(terms @ response.covariance * terms, axis=1).clip(0)
        error = np.sqrt(variance + (_FORM_SHARE * (worst - response.scaled(level))) ** 2)
        found = response.unscaled(worst[:, None] + _GUARD_DEVIATIONS * np.outer(error, [-1, 1]))
        if quantity is Quantity.CO:
            found[:, 1] = np.maximum(found[:, 1], self.evidence.past_the_runs(number, level, before, after))
        return found

    def outputs(self, settings: FloatArray) -> FloatArray:
        """(outputs, candidates): what would be measured, NOx first."""
        values = self.modelled(settings).mean(axis=2) + self.offsets[:, None]
        floors = [each.floor for each in self.unit.measured]
        return np.asarray(np.maximum(values, np.array(floors)[:, None]))

    def knows(self, number: int, place: int) -> bool:
        """Whether the data gives this control's effect on this output, however small that is."""
        response, leader = self.evidence.responses[number], self.evidence.controls[place].leader
        terms = response.form.pairs[:, 0] == self.unit.controls[place if leader is None else leader]
        return bool(response.covariance[terms].any()) and not self.unit.measured[number].is_slow

    def margin(self, number: int, limit: float, side: int) -> float:
        """How far inside this limit a guard must be expected."""
        if number in self.read:
            return self.evidence.levels[number - 1].margin(limit, side, is_read=True)
        return self.evidence.margin(number, limit, side)

    def change(self, before: FloatArray, after: FloatArray) -> tuple[float, float]:
        """The change of NOx from one candidate to another, and its standard deviation."""
        evidence, both = self.evidence, np.vstack([before, after])
        response, (start, end) = evidence.responses[0], self.modelled(both)[0].mean(axis=1)
        terms = self.averaged(response.form.terms(self.inputs(both)))
        steps = np.diff(np.where(np.isnan(both), self.present, both), axis=0)[0]
        point, level = self.points.mean(axis=0), (start + end) / 2
        # What makes one control's form err, such as a loop beside it, does so for the others too.
        errors = np.array(
            [steps[p] * evidence.form_error(p, point, level) for p in np.flatnonzero(steps).tolist()]
        )
        form = max(abs(errors.sum()), float(np.linalg.norm(errors)))
        return float(end - start), float(np.hypot(response.effect(level, terms[1] - terms[0])[1], form))

    def distance(self, settings: FloatArray) -> FloatArray:
        """Over 1 for a candidate that lies outside what the data covers at most of the moments."""
        distances = self.evidence.distance(self.inputs(settings)).reshape(len(settings), -1)
        return np.asarray(np.median(distances, axis=1))


def surface_at(evidence: Evidence, points: FloatArray) -> Surface:
    """At moments of the history, where the models hold without an offset."""
    evidence = evidence.near(points)
    return Surface(evidence, points, evidence.steady(points), np.zeros(len(evidence.unit.measured)))
