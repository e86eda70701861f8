"""Advice as an ordered list for the operator."""

import math
from dataclasses import dataclass
from itertools import starmap

import numpy as np

from engine.advisor.optimising.bounds import Bounds, Guard, round_size
from engine.advisor.optimising.evidence import Evidence
from engine.advisor.optimising.independence import FEWEST_TRIALS
from engine.advisor.optimising.surface import Surface
from engine.advisor.series import rows_in
from engine.advisor.unit import Unit
from engine.advisor.wording import amount, bounds_text, named, span_text
from engine.core.arrays import FloatArray
from engine.core.text import figure, listed
from engine.data.tags import Tag
from engine.evaluation.insight import operating_points, step_response

TASK_HEADERS = ("Move", "Wait", "Expect", "Watch", "When to go back")

_SETTLED_WITHIN = 0.05
_WAIT_GRAIN_S = 300.0


@dataclass(frozen=True)
class Task:
    """One move. The other fields are sentences for the operator."""

    tag: str
    unit: str
    start: float
    end: float
    move: str
    wait: str
    expect: str
    watch: str
    go_back: str

    @property
    def row(self) -> tuple[str, ...]:
        return self.move, self.wait, self.expect, self.watch, self.go_back


def plan_tasks(
    evidence: Evidence, surface: Surface, bounds: Bounds, settings: FloatArray
) -> tuple[Task, ...]:
    """One control at a time, so that each effect can be seen.

    The next move is the one that strains the limits least, and of those the one that gains most.
    """
    done, tasks = surface.unmoved, []
    waiting = np.flatnonzero(np.isfinite(settings)).tolist()
    while waiting:
        options = np.tile(done, (len(waiting), 1))
        options[range(len(waiting)), waiting] = settings[waiting]
        modelled = surface.modelled(options)
        best = int(np.lexsort([modelled[0, :, 0], bounds.excess(modelled).sum(axis=0)])[0])
        tasks.append(_task(evidence, surface, bounds, waiting.pop(best), done, options[best]))
        done = options[best]
    return tuple(tasks)


def step_test(evidence: Evidence, place: int) -> str:
    """The experiment that would show a control's effect."""
    unit = evidence.unit
    tag, size = unit.control_tags[place], evidence.controls[place].test_size
    move = amount(float(f"{size:.2g}"), tag) if size else "the largest step that is safe"
    hold = span_text(max(3 * unit.block_rows, 2 * _settling_rows(unit, place)), unit.nox.step_s)
    return (
        f"At steady load, with the other controls held, set '{tag.name}' above and below its usual value by "
        f"{move} in turn, for {hold} each, {FEWEST_TRIALS} times each way. Stay within its safe range. "
        "Then train again with that data."
    )


def _task(
    evidence: Evidence, surface: Surface, bounds: Bounds, place: int, before: FloatArray, after: FloatArray
) -> Task:
    unit = evidence.unit
    tag, target = unit.control_tags[place], unit.target
    start, end = float(surface.present[place]), float(after[place])
    (nox_before, nox_after), *others = surface.outputs(np.vstack([before, after]))
    resolution = round_size(bounds.grain[place] / 5)
    back = amount(round(start / resolution) * resolution, tag, 4)
    watched = list(zip(unit.constraint_tags, bounds.guards, (values[1] for values in others), strict=True))
    watch = listed((f"'{output.name}' about {amount(value, output)}" for output, _, value in watched), 20)
    highest = max(nox_before, nox_after) + 2 * evidence.noise
    alarms = [f"'{target.name}' settles above {amount(highest, target)}", *starmap(_alarm, watched)]
    expect = f"'{target.name}' goes from {figure(nox_before, 3)} to about {amount(nox_after, target)}."
    return Task(
        tag.name,
        tag.unit,
        float(f"{start:.6g}"),
        end,
        move=f"{'Raise' if end > start else 'Lower'} {named(tag)} from {back} to {amount(end, tag, 4)}.",
        wait=span_text(_settling_rows(unit, place), unit.nox.step_s),
        expect=expect + " This move is for the limits' sake." * bool(nox_after > nox_before),
        watch=f"{watch}." if watch else "CO, the flame and steam temperature: none is modelled.",
        go_back=f"Go back to {back} if {', or '.join(alarms)}.",
    )


def _alarm(output: Tag, guard: Guard, expected: float) -> str:
    """While one move waits for the next, an output may still be on its way back inside its limits."""
    low = guard.low if expected >= guard.low else expected - guard.spread / 4
    high = guard.high if expected <= guard.high else expected + guard.spread / 4
    if math.isinf(low):
        return f"'{output.name}' rises above {amount(high, output, 4)}"
    if math.isinf(high):
        return f"'{output.name}' falls below {amount(low, output, 4)}"
    return f"'{output.name}' leaves {bounds_text(low, high, output)}"


def _settling_rows(unit: Unit, place: int) -> int:
    """Until the slowest output has settled, and then long enough to read a mean."""
    slowest = 0.0
    for model, columns in zip(unit.models, unit.columns, strict=True):
        if unit.controls[place] in columns:
            points = operating_points(model.delivered, model.signals.inputs)
            response = step_response(model.delivered, points, columns.index(unit.controls[place]))
            unsettled = np.abs(response.change - response.change[-1]) > _SETTLED_WITHIN * np.ptp(
                response.change
            )
            slowest = max(slowest, response.rows[unsettled].max(initial=0))
    grain = rows_in(_WAIT_GRAIN_S, unit.nox.step_s)
    return max(unit.block_rows, grain * math.ceil(slowest / grain + 1))
