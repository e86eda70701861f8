"""Advice as an ordered list for the operator."""

import math
from dataclasses import dataclass
from itertools import starmap

import numpy as np

from engine.advisor.actuators import Faceplates
from engine.advisor.optimisation.bounds import Bounds, Guard
from engine.advisor.optimisation.surface import Surface
from engine.core.arrays import FloatArray
from engine.core.series import round_size, rows_in
from engine.core.text import figure, listed
from engine.effects.evidence import Evidence
from engine.plant.tag import Tag
from engine.plant.wording import amount, bounds_text, named, span_text

TASK_HEADERS = ("Move", "Wait", "Expect", "Watch", "When to go back")

_UNMODELLED = {
    False: "CO, the flame and steam temperature: none is modelled.",
    True: "Ammonia slip, which is not modelled.",
}
_FINE_STOPS = 5  # Within one stop of a control, which is as finely as an operator can set it.
_WAIT_GRAIN_S = 300.0  # Operators wait in round minutes.


@dataclass(frozen=True)
class Move:
    """Of the tag that the operator sets, in that tag's own terms."""

    tag: str
    start: float
    end: float


@dataclass(frozen=True)
class Task:
    """One move, and those of the `twins` that go with it. The other fields are sentences for the operator."""

    tag: str
    unit: str
    start: float
    end: float
    move: str
    wait: str
    expect: str
    watch: str
    go_back: str
    twins: tuple[Move, ...] = ()

    @property
    def row(self) -> tuple[str, ...]:
        return self.move, self.wait, self.expect, self.watch, self.go_back


def plan_tasks(
    surface: Surface, bounds: Bounds, faceplates: Faceplates, settings: FloatArray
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
        best = int(np.lexsort([modelled[0, :, 0], bounds.excess_of(modelled).sum(axis=0)])[0])
        tasks.append(_task(surface, bounds, faceplates, waiting.pop(best), done, options[best]))
        done = options[best]
    return tuple(tasks)


def _task(
    surface: Surface,
    bounds: Bounds,
    faceplates: Faceplates,
    place: int,
    before: FloatArray,
    after: FloatArray,
) -> Task:
    evidence, unit = surface.evidence, surface.unit
    tag, target = faceplates.tags[place], unit.target
    move = _move(surface, bounds, faceplates, place, float(after[place]))
    start, end = move.start, move.end
    (nox_before, nox_after), *others = surface.outputs(np.vstack([before, after]))
    resolution = round_size(bounds.grain[place] / _FINE_STOPS)
    back = amount(round(start / resolution) * resolution, tag, 4)
    watched = list(zip(unit.constraint_tags, bounds.guards, (values[1] for values in others), strict=True))
    watch = listed((f"'{output.title}' about {amount(value, output)}" for output, _, value in watched), 20)
    # A move that lets NOx rise on purpose may overshoot by its own uncertainty.
    doubt = surface.change(before, after)[1] if nox_after > nox_before else 0.0
    highest = max(nox_before, nox_after) + 2 * math.hypot(evidence.noise, doubt)
    alarms = [f"'{target.title}' settles above {amount(highest, target)}", *starmap(_alarm, watched)]
    expect = f"'{target.title}' goes from {figure(nox_before, 3)} to about {amount(nox_after, target)}."
    if bounds.hold is not None:
        expect = f"'{target.title}' settles at {amount(nox_after, target)} on average, and wanders about it."
    dosed = unit.controls[place] in unit.reagents
    moved = surface.inputs(after[None])[0, list(unit.controls)]
    places = (twin for twin, known in enumerate(evidence.controls) if known.leader == place)
    twins = {faceplates.tags[twin]: _move(surface, bounds, faceplates, twin, moved[twin]) for twin in places}
    verb = "Raise" if end > start else "Lower"
    along = listed((f"{named(twin)} to {amount(own.end, twin, 4)}" for twin, own in twins.items()), 20)
    group = f", and with it {along}" if twins else ""
    return Task(
        tag.name,
        tag.unit,
        start,
        end,
        move=f"{verb} {named(tag)} from {back} to {amount(end, tag, 4)}{group}.",
        wait=_wait(evidence, place),
        expect=f"{expect} This move is for the limits' sake."
        if nox_after > nox_before and not dosed
        else expect,
        watch=f"{watch}." if watch else _UNMODELLED[dosed],
        go_back=f"Go back to {back} if {', or '.join(alarms)}.",
        twins=tuple(twins.values()),
    )


def _move(surface: Surface, bounds: Bounds, faceplates: Faceplates, place: int, signal: float) -> Move:
    """An offset or a twin's ratio spoils a round setting. Rounding towards the start keeps every limit."""
    setting, present = faceplates.settings[place], surface.present[place]
    start, end = setting.value(present), setting.value(signal)
    is_round = not setting.offset and surface.evidence.controls[place].leader is None
    if not is_round and signal not in bounds.typed[place]:
        resolution = round_size(bounds.grain[place] / 2)
        stops = (math.floor if end > start else math.ceil)(round(end / resolution, 6))
        end = sorted((start, round(stops * resolution, 10), end))[1]
    return Move(setting.tag.name, float(f"{start:.6g}"), end)


def _alarm(output: Tag, guard: Guard, expected: float) -> str:
    """While one move waits for the next, an output may still be on its way back inside its limits."""
    low = guard.low if expected >= guard.low else expected - guard.spread / 4
    high = guard.high if expected <= guard.high else expected + guard.spread / 4
    if math.isinf(low):
        return f"'{output.title}' rises above {amount(high, output, 4)}"
    if math.isinf(high):
        return f"'{output.title}' falls below {amount(low, output, 4)}"
    return f"'{output.title}' leaves {bounds_text(low, high, output)}"


def _wait(evidence: Evidence, place: int) -> str:
    """Until the outputs have settled, and then long enough to read a mean."""
    unit, settling = evidence.unit, evidence.settling_rows(place)
    if settling is None:
        return "until steady"
    grain = rows_in(_WAIT_GRAIN_S, unit.nox.step_s)
    return span_text(max(unit.block_rows, grain * math.ceil(settling / grain + 1)), unit.nox.step_s)
