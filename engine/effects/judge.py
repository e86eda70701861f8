"""The judge of the three sources: which of them counts for each control, and in which conditions."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.core.blas import on_one_thread
from engine.core.progress import Progress
from engine.core.series import finite, rows_in
from engine.core.text import figure, listed
from engine.effects.effect import Effect, Unknown
from engine.effects.evidence import ControlEvidence, Estimate, Evidence
from engine.effects.history.estimation import history_evidence
from engine.effects.points import points_evidence
from engine.effects.region import NEAR_SHARE, Region, covered_loads, region_at
from engine.effects.runs.estimation import effect_in, pool_tests
from engine.effects.staging import USUAL_RANGE
from engine.effects.tested import Tested
from engine.effects.unit import Unit
from engine.plant.wording import amount

_STEEPEST = 1.25  # Times a run sheet's rule of thumb, since advice is followed on other days and coals.
_FAR = 9.0  # So much deeper, CO is past any ceiling.


@on_one_thread()
def gather_evidence(unit: Unit, progress: Progress, earlier: Estimate | None = None) -> Evidence:
    if unit.points:
        return points_evidence(unit)
    history = history_evidence(unit, progress, earlier)
    trusted = [place for place, known in enumerate(history.controls) if known.is_known]
    tested = pool_tests(unit, history.curves, history.followers, history.responses, trusted)
    return history if tested is None else _combined(history, tested, None, np.nan)


@dataclass(frozen=True, eq=False, kw_only=True)
class _BesideTests(Evidence):
    """Away from the tested loads the `history` counts, unless a test has contradicted it."""

    history: Evidence
    tested: Tested
    load: float

    def near(self, points: FloatArray) -> Evidence:
        load = float(self.unit.loads_of(points).mean())
        return _combined(self.history, self.tested, region_at(self.tested.regions, load, self.unit), load)


@dataclass(frozen=True, eq=False, kw_only=True)
class _InRegion(_BesideTests):
    """At a tested load the trained models count as far as the history goes, and then the tested effects."""

    region: Region

    @property
    def source(self) -> str:
        tests, load = listed(dict.fromkeys(test.label for test in self.tested.pool.tables), 3), self.unit.load
        low, high = covered_loads(self.tested.regions, self.unit)
        at = "" if load is None else f", from {figure(low, 3)} to {amount(high, self.unit.tags[load])}"
        return f"This uses {tests} within the tested settings{at}."

    def within_history(self, inputs: FloatArray) -> FloatArray:
        reach = [(self.controls[place].below, self.controls[place].above) for place in self.region.places]
        return self._taken_back(inputs, *np.array(reach).T)

    def steady(self, inputs: FloatArray) -> FloatArray:
        within = self.within_history(inputs)
        nox = self.responses[0].after(self.unit.steady_of(0, within), within, inputs)
        return np.vstack([nox, super().steady(inputs)[1:]])

    def past_the_runs(
        self, number: int, level: FloatArray, before: FloatArray, after: FloatArray
    ) -> FloatArray:
        """CO that stayed low in a test says nothing of its knee, which may lie just past the deepest run."""
        unit, region = self.unit, self.region
        start, end = (each[:, list(unit.controls)] @ region.staging for each in (before, after))
        highest = finite(self.tested.pool.means([unit.measured[number].target])[self._runs]).max(initial=0)
        start, end = (_STEEPEST * (each - self._deepest).clip(0, _FAR) for each in (start, end))
        return np.asarray(np.maximum(highest, level * np.exp(-start)) * np.exp(end) * (end > start + 1e-9))

    @cached_property
    def _runs(self) -> BoolArray:
        """Those at the nearest tested load, and at any that is nearly as near."""
        gaps = np.abs(self.unit.loads_of(self.tested.inputs) - self.region.load)
        return np.asarray(gaps <= gaps.min() + NEAR_SHARE * self.unit.full_load)

    @cached_property
    def _deepest(self) -> float:
        """Of the runs, or of usual operation where operators go deeper."""
        rows = self.unit.rows_near(self.load)[:, list(self.unit.controls)]
        return max(self.region.deepest, float(np.quantile(rows @ self.region.staging, USUAL_RANGE[1])))

    def distance(self, inputs: FloatArray) -> FloatArray:
        unit, usual = self.unit, self.curves.usual(inputs)[:, : len(self.controls)]
        beyond = self.region.distance(inputs[:, list(unit.controls)], usual)
        on_curves = unit.distance(self._taken_back(inputs, 0.0, 0.0))
        return np.minimum(unit.distance(inputs), np.maximum(beyond, on_curves))

    def ranges(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        low, high = super().ranges(points)
        for place in self.region.places:
            own = (low[place], high[place]) if place in self.tested.agreed else ()
            ends = self.region.low[place], self.region.high[place], *own
            low[place], high[place] = min(ends), max(ends)
        return low, high

    def settling_rows(self, place: int) -> int:
        seconds = max(table.settling_s for table in self.tested.pool.tables)
        return max(super().settling_rows(place) or 0, rows_in(seconds, self.unit.nox.step_s))

    def _taken_back(
        self, inputs: FloatArray, below: FloatArray | float, above: FloatArray | float
    ) -> FloatArray:
        """The rows with each tested control no further than this from its curve."""
        places, columns = self.region.places, list(self.unit.controls)
        biases = np.nan_to_num(self.curves.deviations(inputs)[:, places])
        moving = self.followers.copy()
        moving[:, columns] = np.eye(len(columns))
        return np.asarray(inputs - (biases - biases.clip(below, above)) @ moving[places])


def _combined(history: Evidence, tested: Tested, region: Region | None, load: float) -> Evidence:
    unit = _guarded(history.unit, region) if region else history.unit
    controls = tuple(
        _by_test(unit, known, tested, region, place)
        if region and place in region.places
        else _by_history(unit, known, tested, place)
        for place, known in enumerate(history.controls)
    )
    kind: type[_BesideTests] = _InRegion if region else _BesideTests
    source = tested if region else history
    responses = tuple(region.widened(each) if region else each for each in source.responses)
    parts = history.curves, source.followers, responses[: len(unit.measured)], controls, history.noise
    return kind(
        unit, *parts, history=history, tested=tested, region=region, load=load, estimate=history.estimate
    )


def _guarded(unit: Unit, region: Region) -> Unit:
    """An analyser that only tests have read guards near and between the loads of those tests."""
    for guard in unit.near_tests.measured[len(unit.measured) :]:
        loads = unit.loads_of(guard.signals.inputs)
        if max(loads.min() - region.load, region.load - loads.max()) > NEAR_SHARE * unit.full_load:
            return unit
    return unit.near_tests


def _by_test(
    unit: Unit, past: ControlEvidence, tested: Tested, region: Region, place: int
) -> ControlEvidence:
    leader, ratio = tested.leaders.get(place, (None, 0.0))
    lowest, highest = min(past.lowest, float(region.low[place])), max(past.highest, float(region.high[place]))
    effect = effect_in(unit, tested, region, place)
    known = ControlEvidence(
        effect, region.runs, lowest, highest, past.below, past.above, False, leader, ratio
    )
    return replace(known, testable=bool(known.doubt) and leader is None)


def _by_history(unit: Unit, known: ControlEvidence, tested: Tested, place: int) -> ControlEvidence:
    if place in tested.overruled:
        known = replace(
            known, effect=Unknown(known.effect.tag, "A test has contradicted its moves."), testable=True
        )
    loads = sorted(region.load for region in tested.regions if place in region.places)
    if not (known.doubt and loads and unit.load is not None):
        return known
    at = listed(amount(load, unit.tags[unit.load]) for load in loads)
    effect, told = known.effect, f"{known.doubt} Its test at {at} does not reach this load."
    return replace(
        known,
        effect=replace(effect, doubt=told) if isinstance(effect, Effect) else replace(effect, reason=told),
    )
