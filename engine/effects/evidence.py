"""What history and tests show of each control: its effect or why that is unknown, and how far it was run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.constants import Z_90
from engine.core.series import median
from engine.core.text import counted, figure, listed
from engine.effects.history.moves import Moves
from engine.effects.operating_curves import OperatingCurves
from engine.effects.region import Region, loads_of, region_at
from engine.effects.response import Response
from engine.effects.runs.estimation import Tested
from engine.effects.unit import Unit
from engine.plant.tag import Quantity, Tag
from engine.plant.wording import amount

CLEAR_ERRORS = 3.5
"""Standard errors from zero. The best of many delays would pass two or three by chance."""
CLEAR_IN_TEST = 3.0
"""The same for a test, in which no delay is sought."""
EFFECT_HEADERS = ("Control", "Effect of one unit", "90% interval", "Shown by")
NOX_SIGNS = {Quantity.OXYGEN: 1, Quantity.OVERFIRE_AIR: -1, Quantity.REAGENT_FLOW: -1}
"""Which way NOx must go when such a control is raised. Tilt and dampers can work either way."""

_FORM_ERROR = 0.08  # Of an effect, for a true law that is no quadratic behind one delay and one lag.
_LOOP_FORM_ERROR = 0.11  # A control without distinct moves may be on a loop, which answers the others' moves.
_DOSING_FORM_ERROR = 0.2  # A reagent's effect comes from under its own loop, and varies with the time scale.
_TEST_FORM_ERROR = 0.01  # Run means need no delay or lag, and their bends have errors of their own.


class Basis(StrEnum):
    """What shows a control's effect."""

    TEST = "test"
    MOVES = "moves"
    NONE = "none"


@dataclass(frozen=True)
class Effect:
    """The steady change of NOx for one unit of a control, and its 90% interval. NaN without a basis.

    `moves` counts its distinct moves, or the runs of its test. `leader` names the control with which this
    one always moves, and whose effect is that of both.
    """

    tag: Tag
    basis: Basis
    per_unit: float = np.nan
    low: float = np.nan
    high: float = np.nan
    moves: int = 0
    leader: str = ""

    def row(self, target: Tag) -> tuple[str, ...]:
        if self.leader:
            return self.tag.title, f"Counted in '{self.leader}'", "", "Their moves together"
        if self.basis is Basis.NONE:
            return self.tag.title, "Not known", "", "Nothing yet"
        dosed, digits = self.tag.quantity is Quantity.REAGENT_FLOW, 3 if self.basis is Basis.TEST else 2
        shown = "Its changes of dose" if dosed else counted(self.moves, "distinct move")
        return (
            self.tag.title,
            amount(self.per_unit, target, signed=True) + (f" per {self.tag.unit}" if self.tag.unit else ""),
            f"{figure(self.low, digits)} to {figure(self.high, digits)}",
            f"A test of {self.moves} runs" if self.basis is Basis.TEST else shown,
        )


@dataclass(frozen=True)
class ControlEvidence:
    """`doubt` says why the control gets no advice, or is empty, and `testable` that a test would help.

    It has been run from `below` to `above` its usual value, and from `lowest` to `highest` in all.
    """

    basis: Basis
    moves: Moves
    doubt: str
    testable: bool
    below: float
    above: float
    lowest: float
    highest: float


@dataclass(frozen=True, eq=False)
class Evidence:
    """`responses` go with the unit's models, and `followers` is the curves' `response` with twins added.

    `noise` is the scatter of NOx from one settled period to the next, which no input explains.

    What is `tested` counts only near its loads, so `near` gives the evidence for given conditions. That has
    the tested `region`, if they lie in one, and the `history`'s own evidence from which it was made.
    """

    unit: Unit
    curves: OperatingCurves
    followers: FloatArray
    responses: tuple[Response, ...]
    controls: tuple[ControlEvidence, ...]
    noise: float
    tested: Tested | None = None
    region: Region | None = None
    history: "Evidence | None" = None

    def near(self, points: FloatArray) -> "Evidence":
        """The evidence that holds at the load of these rows."""
        history, tested = self.history or self, self.tested
        if tested is None:
            return history
        region = region_at(tested.regions, float(loads_of(self.unit, points).mean()), tested.full_load)
        controls = tuple(_with_tests(history, tested, region, place) for place in range(len(self.controls)))
        local = replace(history, controls=controls, region=region, history=history)
        responses = tested.responses[: len(self.responses)]
        return replace(local, responses=responses, followers=tested.followers) if region else local

    @property
    def source(self) -> str:
        """A sentence on the tests that count here, or nothing."""
        if not (self.tested and self.region):
            return ""
        tests, load = listed(dict.fromkeys(test.label for test in self.tested.pool.tables), 3), self.unit.load
        spans = (f"{figure(a, 3)} to {amount(b, self.unit.tags[load or 0])}" for a, b in self.tested.loads)
        at = "" if load is None else f", from {listed(spans)}"
        return f"This uses {tests} within the tested settings{at}."

    def at_home(self, inputs: FloatArray, *, on_curve: bool = False) -> FloatArray:
        """The rows with each tested control taken back into the history's range, or right to its curve.

        The trained models know nothing of settings that only a test has seen.
        """
        if self.region is None:
            return inputs
        places, columns = self.region.places, list(self.unit.controls)
        biases = np.nan_to_num(self.curves.deviations(inputs)[:, places])
        if not on_curve:
            biases -= biases.clip(
                *np.array([(self.controls[p].below, self.controls[p].above) for p in places]).T
            )
        moving = self.followers.copy()
        moving[:, columns] = np.eye(len(columns))
        return np.asarray(inputs - biases @ moving[places])

    def steady(self, inputs: FloatArray) -> FloatArray:
        """(models, rows): the trained models as far as the history goes, and then the tested effects."""
        home = self.at_home(inputs)
        levels = self.unit.steady(home)
        if self.region is None:
            return levels
        return np.array(
            [r.after(level, home, inputs) for r, level in zip(self.responses, levels, strict=True)]
        )

    def distance(self, inputs: FloatArray) -> FloatArray:
        """Over 1 for a row outside both the history's envelope and the tested region."""
        distances, count = self.unit.distance(inputs), len(self.controls)
        if self.region is None:
            return distances
        beyond = self.region.distance(
            inputs[:, list(self.unit.controls)], self.curves.usual(inputs)[:, :count]
        )
        return np.minimum(
            distances, np.maximum(beyond, self.unit.distance(self.at_home(inputs, on_curve=True)))
        )

    def test_margin(self, number: int, level: float) -> float:
        """How far an output at this level may pass what the tests predict of it."""
        if not (self.tested and self.region):
            return 0.0
        return self.responses[number].rise(level, Z_90 * self.tested.error(number))

    @property
    def shows_dosing(self) -> bool:
        pairs = zip(self.unit.controls, self.controls, strict=True)
        return any(column in self.unit.reagents and not known.doubt for column, known in pairs)

    def ranges(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """From where to where each control has been run in conditions like those of these rows."""
        usual = self.curves.usual(points).mean(axis=0)[: len(self.controls)]
        pairs = list(zip(self.controls, usual, strict=True))
        low = [max(known.lowest, curve + known.below) for known, curve in pairs]
        high = [min(known.highest, curve + known.above) for known, curve in pairs]
        if self.tested and (region := self.region):
            for place in region.places:
                own = (low[place], high[place]) if place in self.tested.agreed else ()
                ends = region.low[place], region.high[place], *own
                low[place], high[place] = min(ends), max(ends)
        return np.array(low), np.array(high)

    def form_error(self, place: int, point: FloatArray, nox: float) -> float:
        """How far NOx may stray from the response's form for each unit of a move, signed as the effect is.

        It goes with the usual slope too, since the slope here may be near zero and the error is not.
        """
        response, column = self.responses[0], self.unit.controls[place]
        slopes = response.form.slopes(np.vstack([point, response.form.usual]), column)
        share = _FORM_ERROR if all(known.moves.are_enough for known in self.controls) else _LOOP_FORM_ERROR
        share = _DOSING_FORM_ERROR if column in self.unit.reagents else share
        share = _TEST_FORM_ERROR if self.controls[place].basis is Basis.TEST else share
        return share * max((response.effect(nox, terms)[0] for terms in slopes), key=abs)

    def effects(self, point: FloatArray | None = None, nox: float = np.nan) -> tuple[Effect, ...]:
        """Where the inputs and NOx stand, or else where they usually do."""
        unit, response, effects = self.unit, self.responses[0], []
        if point is None:
            point = response.form.usual
            return self.near(point[None]).effects(point, median(unit.nox.signals.target))
        for place, (tag, known) in enumerate(zip(unit.control_tags, self.controls, strict=True)):
            if known.basis is Basis.NONE:
                leader = known.moves.leader
                shown = leader is not None and self.controls[leader].basis is not Basis.NONE
                effects.append(
                    Effect(tag, known.basis, leader=unit.control_tags[leader or 0].title if shown else "")
                )
                continue
            slope, error = response.effect(nox, response.form.slopes(point[None], unit.controls[place])[0])
            margin = Z_90 * float(np.hypot(error, self.form_error(place, point, nox)))
            effects.append(Effect(tag, known.basis, slope, slope - margin, slope + margin, known.moves.count))
        return tuple(effects)


def _with_tests(history: Evidence, tested: Tested, region: Region | None, place: int) -> ControlEvidence:
    """What is known of a control in a tested region, or away from all."""
    unit, known = history.unit, history.controls[place]
    if region is None or place not in region.places:
        if place in tested.overruled:
            known = replace(
                known, basis=Basis.NONE, doubt="A test has contradicted its moves.", testable=True
            )
        loads = [each.load for each in tested.regions if place in each.places]
        if not (known.doubt and loads and unit.load is not None):
            return known
        at = listed(amount(load, unit.tags[unit.load]) for load in sorted(loads))
        return replace(known, doubt=f"{known.doubt} Its test at {at} does not reach this load.")
    leader, ratio = tested.leaders.get(place, (None, 0.0))
    if leader is None:
        middle = tested.inputs.mean(axis=0)
        middle[[] if unit.load is None else [unit.load]] = region.load
        basis, doubt = judged_by_test(
            unit, tested.responses[: len(unit.models)], middle, unit.controls[place]
        )
    else:
        name = unit.control_tags[leader].title
        basis, doubt = (
            Basis.NONE,
            f"It was tested in one group with '{name}', so move it whenever that is moved.",
        )
    return replace(
        known,
        basis=basis,
        moves=replace(known.moves, count=region.runs, leader=leader, ratio=ratio),
        doubt=doubt,
        testable=bool(doubt) and leader is None,
        lowest=min(known.lowest, float(region.low[place])),
        highest=max(known.highest, float(region.high[place])),
    )


def judged_by_test(
    unit: Unit, responses: Sequence[Response], middle: FloatArray, column: int
) -> tuple[Basis, str]:
    """The basis of a control's effect in the `middle` of its test, and the doubt that remains."""
    effects = [r.effect(1.0, r.form.slopes(middle[None], column)[0]) for r in responses]
    slope, *others = (size / (error + 1e-300) for size, error in effects)
    sign = NOX_SIGNS.get(unit.tags[column].quantity, 0)
    if sign * slope < -CLEAR_IN_TEST:
        return Basis.NONE, (
            f"In the test '{unit.target.title}' {'rose' if slope > 0 else 'fell'} when it was raised, which "
            "is against physics. Check that no loop moved it, and which way its signal runs."
        )
    shown = [sign * slope if sign else max(abs(slope), abs(responses[0].clearness(column, column)))]
    shown += [abs(other) for other in others if column not in unit.reagents]
    faint = max(shown) < CLEAR_IN_TEST
    return Basis.TEST, "The test shows no effect that stands out from the noise." if faint else ""
