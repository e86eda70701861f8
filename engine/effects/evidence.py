"""What is known of the controls in given conditions: all that advice, tests and curves ask of a source."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.constants import Z_90
from engine.effects.effect import Effect, Unknown, is_tested
from engine.effects.levels import Level, level_of
from engine.effects.operating_curves import OperatingCurves
from engine.effects.region import Region
from engine.effects.response import Response
from engine.effects.significance import CLEAR_ERRORS
from engine.effects.tested import Tested
from engine.effects.unit import Unit

FEWEST_MOVES = 6
"""Fewer could each have met a change of coal."""

_FAINT_ALLOWANCE = 0.25  # Of a control's range, on either side.
_FORM_ERROR = 0.08  # Of an effect, for a true law that is no quadratic behind one delay and one lag.
_TEST_FORM_ERROR = 0.02  # Run means need no delay or lag, but lack about so much of each step.


@dataclass(frozen=True)
class ControlEvidence:
    """A control has made so many `moves`, from `lowest` to `highest`, `below` to `above` its usual value.

    `testable` says that a test would help. `leader` is the place of an earlier control of the same kind with
    which it always moves, by `ratio`.
    """

    effect: Effect | Unknown
    moves: int
    lowest: float
    highest: float
    below: float = 0.0
    above: float = 0.0
    testable: bool = False
    leader: int | None = None
    ratio: float = 0.0

    @property
    def is_known(self) -> bool:
        return isinstance(self.effect, Effect)

    @property
    def doubt(self) -> str:
        """Why the control gets no advice, or nothing."""
        return self.effect.doubt if isinstance(self.effect, Effect) else self.effect.reason


@dataclass(frozen=True, eq=False)
class Estimate:
    """The parts of the history's `Evidence` that take seconds to work out, and that no new row changes."""

    curves: OperatingCurves
    followers: FloatArray
    responses: tuple[Response, ...]
    controls: tuple[ControlEvidence, ...]
    noise: float
    fingerprint: str


@dataclass(frozen=True, eq=False)
class Evidence:
    """As it stands, the history's. `responses` go with the unit's models.

    `followers` is the curves' `response` with twins added, and `noise` the scatter of NOx from one settled
    period to the next, which no input explains. What is `tested` counts only near its loads, so `near` gives
    the evidence for given conditions, with the tested `region` if they lie in one.
    """

    allows_tests: ClassVar[bool] = True
    allows_trades: ClassVar[bool] = False
    """Whether it is sure enough for a move that raises NOx to make room for a larger cut."""

    unit: Unit
    curves: OperatingCurves
    followers: FloatArray
    responses: tuple[Response, ...]
    controls: tuple[ControlEvidence, ...]
    noise: float
    tested: Tested | None = None
    region: Region | None = None
    estimate: Estimate | None = None

    def near(self, points: FloatArray) -> "Evidence":
        """The evidence that holds in the conditions of these rows."""
        return self

    @property
    def nothing_shown(self) -> str:
        """Why no control gets advice, and the remedy."""
        unit = self.unit
        if not (change := unit.changed(unit.nox.target)):
            return "The history does not show what any control does, but a planned test will."
        changed = f"'{unit.target.title}' has responded differently since {change.date}"
        if np.isfinite(unit.outputs[0]).any():
            return f"{changed}, and the controls have moved too little since. Add more rows, or plan a test."
        return f"{changed}. Retrain '{unit.nox.name}', as the review of new rows advises."

    @property
    def source(self) -> str:
        """A sentence on the tests that count here, or nothing."""
        return ""

    @property
    def pinned(self) -> dict[int, str]:
        """Why each of these controls gets no advice, by its place."""
        return {place: known.doubt for place, known in enumerate(self.controls) if known.doubt}

    def within_history(self, inputs: FloatArray) -> FloatArray:
        """The rows as the trained models can judge them, which know nothing of what only a test has seen."""
        return inputs

    def past_the_runs(
        self, number: int, level: FloatArray, before: FloatArray, after: FloatArray
    ) -> FloatArray:
        """How high this CO may go on rows with less air than any test had. It is 0 on the others."""
        return np.zeros(len(after))

    def steady(self, inputs: FloatArray) -> FloatArray:
        """(outputs, rows): where they usually settle."""
        return np.array([self.unit.steady_of(0, inputs), *(level.at(inputs) for level in self.levels)])

    @cached_property
    def levels(self) -> tuple[Level, ...]:
        """Of each guard."""
        return tuple(level_of(self.unit, *each) for each in enumerate(self.responses[1:], 1))

    def distance(self, inputs: FloatArray) -> FloatArray:
        """Over 1 for a row that the data does not cover.

        Among many dampers, one often stands a little beyond its range. That is allowed if it does little.
        """
        inputs = inputs.copy()
        for column, known in zip(self.unit.controls, self.controls, strict=True):
            if known.is_known and known.doubt:
                allowance = _FAINT_ALLOWANCE * (known.highest - known.lowest)
                beyond = inputs[:, column] - inputs[:, column].clip(known.lowest, known.highest)
                inputs[:, column] -= beyond.clip(-allowance, allowance)
        return self.unit.distance(inputs)

    def ranges(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """From where to where each control has been run in conditions like those of these rows."""
        usual = self.curves.usual(points).mean(axis=0)[: len(self.controls)]
        pairs = list(zip(self.controls, usual, strict=True))
        low = [max(known.lowest, curve + known.below) for known, curve in pairs]
        high = [min(known.highest, curve + known.above) for known, curve in pairs]
        return np.array(low), np.array(high)

    def margin(self, number: int, limit: float, side: int) -> float:
        """How far a guard that is not being read may lie past its usual level near this limit."""
        return self.levels[number - 1].margin(limit, side)

    def settling_rows(self, place: int) -> int | None:
        """Until the slowest output that a control acts on has settled. None where the source has no time."""
        column = self.unit.controls[place]
        timed = (response for response in self.responses if column in response.settling)
        return max(
            (r.settling[column] for r in timed if abs(r.clearness(column, -1)) > CLEAR_ERRORS), default=0
        )

    def form_error(self, place: int, point: FloatArray, nox: float) -> float:
        """How far NOx may stray from the response's form for each unit of a move, signed as the effect is.

        It goes with the usual slope too, since the slope here may be near zero and the error is not.
        """
        response, column = self.responses[0], self.unit.controls[place]
        share = _TEST_FORM_ERROR if is_tested(self.controls[place].effect) else _FORM_ERROR
        return share * max(
            (response.slope(nox, at, column)[0] for at in (point, response.form.usual)), key=abs
        )

    def effects(self, point: FloatArray, nox: float) -> tuple[Effect | Unknown, ...]:
        """On NOx, where it and the inputs stand."""
        return tuple(self._effect(place, point, nox) for place in range(len(self.controls)))

    def usual_effects(self) -> tuple[Effect | Unknown, ...]:
        point = self.responses[0].form.usual
        return self.near(point[None]).effects(point, self.unit.usual_nox)

    def _effect(self, place: int, point: FloatArray, nox: float) -> Effect | Unknown:
        effect, leader = self.controls[place].effect, self.controls[place].leader
        if isinstance(effect, Unknown):
            if leader is None or not self.controls[leader].is_known:
                return effect
            return replace(effect, leader=self.unit.control_tags[leader].title)
        slope, error = self.responses[0].slope(nox, point, self.unit.controls[place])
        margin = Z_90 * float(np.hypot(error, self.form_error(place, point, nox)))
        return replace(effect, per_unit=slope, low=slope - margin, high=slope + margin)
