"""The way to the advised settings, as steps for the operator."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import starmap

import numpy as np

from engine.advisor.actuators import Faceplates
from engine.advisor.optimisation.bounds import Bounds
from engine.advisor.optimisation.guards import Guard, unknown_after
from engine.advisor.optimisation.search import judge
from engine.advisor.optimisation.step_sizes import StepSizes
from engine.advisor.optimisation.surface import Surface
from engine.core.arrays import FloatArray
from engine.core.series import round_size, rows_in, significant
from engine.core.table import Column, Kind, ResultTable, Row
from engine.core.text import figure, listed
from engine.effects.evidence import Evidence
from engine.plant.tag import Quantity, Tag
from engine.plant.wording import amount, bounds_text, named, span_text

GOING_BACK = "After each wait, undo the step and stop if a reading has settled outside its brackets."

_WANTED_STEPS = 5  # With their waits, about two hours: as long as a load can be expected to hold.
_SEEN_NOISES = 2.0  # Times NOx's noise. An operator cannot see a smaller change.
_CO_MISS, _CO_NOISE = 2.0, 0.1  # Times the cautious estimate, and of the limit. More CO is no chance reading.
_FINE_STOPS = 5  # Within one stop of a control, which is as finely as an operator can set it.
_WAIT_GRAIN_S = 300.0  # Operators wait in round minutes.


@dataclass(frozen=True)
class Move:
    """Of the tag that the operator sets, in that tag's own terms."""

    tag: str
    start: float
    end: float


@dataclass(frozen=True)
class Check:
    """Where an output should settle after a step, which is undone if it is not from `low` to `high`."""

    tag: str
    expected: float
    low: float
    high: float


@dataclass(frozen=True)
class Task:
    """One step: a move, the `twins` that are made with it, and the `checks` after them, NOx first.

    The other fields say the same in sentences.
    """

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
    checks: tuple[Check, ...] = ()

    @property
    def moves(self) -> tuple[Move, ...]:
        return Move(self.tag, self.start, self.end), *self.twins


def destination(tasks: Sequence[Task]) -> tuple[Move, ...]:
    """Each actuator's whole move."""
    whole: dict[str, Move] = {}
    for move in (move for task in tasks for move in task.moves):
        whole[move.tag] = replace(whole.get(move.tag, move), end=move.end)
    return tuple(whole.values())


def steps_table(tasks: Sequence[Task], controls: Sequence[Tag], outputs: Sequence[Tag]) -> ResultTable:
    """A row for each step: its moves, a line each, how long to wait, and what each output should do."""
    tags = {tag.name: tag for tag in controls}

    def told(move: Move) -> str:
        name = named(tags[move.tag]) if move.tag in tags else move.tag
        return f"{name}: {figure(move.start)} to {figure(move.end)}"

    rows: list[Row] = [
        {
            "step": number,
            "moves": "\n".join(map(told, task.moves)),
            "wait": task.wait,
            **{f"at {check.tag}": _cell(check) for check in task.checks},
        }
        for number, task in enumerate(tasks, 1)
    ]
    columns = Column("step", "Step", Kind.COUNT), Column("moves", "Set"), Column("wait", "Wait")
    readings = (Column(f"at {tag.name}", tag.heading) for tag in outputs)
    return ResultTable((*columns, *readings), rows).without_empty()


def _cell(check: Check) -> str:
    low, high = figure(check.low), figure(check.high)
    kept = f"up to {high}" if math.isinf(check.low) else f"{low} to {high}"
    return (
        f"{figure(check.expected, 3) or 'not known'}\n({f'from {low}' if math.isinf(check.high) else kept})"
    )


def plan_tasks(
    surface: Surface, bounds: Bounds, faceplates: Faceplates, sizes: StepSizes, settings: FloatArray
) -> tuple[Task, ...]:
    tasks: list[Task] = []
    before = surface.unmoved
    stops, change = _stops(surface, bounds, faceplates, sizes, settings), surface.change(before, settings)[0]
    seen = abs(change) / (_SEEN_NOISES * surface.evidence.noise or math.inf) or _WANTED_STEPS
    for places, after in _steps(surface, bounds, stops, int(np.clip(seen, 2, _WANTED_STEPS))):
        starts = {move.tag: move.end for move in destination(tasks)}
        moves = _moves(surface, bounds, faceplates, places, after, starts)
        tasks.append(_task(surface, bounds, faceplates, moves, before, after, len(tasks) + 1))
        before = after
    return tuple(tasks)


def _with_twins(surface: Surface, place: int) -> list[int]:
    return [place, *(twin for twin, known in enumerate(surface.evidence.controls) if known.leader == place)]


def _signals(surface: Surface, settings: FloatArray) -> FloatArray:
    """Of every control, with each twin where its leader takes it."""
    moved = surface.inputs(settings[None])[0, list(surface.unit.controls)]
    return np.where(np.isnan(settings), moved, settings)


def _stops(
    surface: Surface, bounds: Bounds, faceplates: Faceplates, sizes: StepSizes, settings: FloatArray
) -> dict[int, list[float]]:
    """Each moved control's way in even parts, which end on round values of the tag that is set."""
    travel, stops = np.abs(_signals(surface, settings) - surface.present), {}
    for place in np.flatnonzero(np.isfinite(settings)).tolist():
        group, resolution = _with_twins(surface, place), round_size(bounds.grain[place] / 2)
        largest, offset = sizes.largest[group], faceplates.settings[place].offset
        # Rounding may lengthen a part by the resolution.
        parts = np.where(travel[group] > largest, travel[group] / (largest - resolution).clip(resolution), 1)
        most = min(travel[place] // max(sizes.smallest[place], bounds.grain[place]), _WANTED_STEPS)
        way = np.linspace(surface.present[place], settings[place], int(min(np.ceil(parts.max()), most)) + 1)
        rounded = np.round((way[1:-1] + offset) / resolution) * resolution - offset
        stops[place] = [*rounded.tolist(), float(settings[place])]
    return stops


def _steps(
    surface: Surface, bounds: Bounds, stops: dict[int, list[float]], wanted: int
) -> Iterator[tuple[list[int], FloatArray]]:
    """The controls of each step, and the settings after it.

    The next move strains the limits least. The first, which is made alone, gains most, and after it the
    longest way goes first. Moves share a step where there would be more than `wanted`, unless together they
    would use over half of the room that a guard has left. A step does not end further past a limit than it
    began while another move can join it.
    """
    done, most = surface.unmoved, 1
    together = math.ceil((sum(map(len, stops.values())) - 1) / (wanted - 1))
    limits = np.array([(guard.low, guard.high) for guard in bounds.guards]).reshape(-1, 2)
    while any(stops.values()):
        strain = allowed = judge(surface, bounds, done[None])[1][0]
        levels, places = surface.outputs(done[None])[1:], list[int]()
        low, high = (
            np.minimum((limits[:, :1] + levels) / 2, levels),
            np.maximum((limits[:, 1:] + levels) / 2, levels),
        )
        while waiting := [place for place, left in stops.items() if left and place not in places]:
            options = np.tile(done, (len(waiting), 1))
            options[range(len(waiting)), waiting] = [stops[place][0] for place in waiting]
            (cost, excess), guarded = judge(surface, bounds, options), surface.outputs(options)[1:]
            optional = bool(places) and strain <= allowed
            hasty = optional & (((guarded < low) | (guarded > high)).any(axis=0) | (excess > allowed))
            urgency = [len(stops[place]) * np.isfinite(done).any() for place in waiting]
            best = int(np.lexsort([cost, np.negative(urgency), excess, hasty])[0])
            if optional and (hasty[best] or len(places) >= most):
                break
            done, strain = options[best], excess[best]
            places.append(waiting[best])
            del stops[waiting[best]][0]
        yield places, done
        most = together


def _moves(
    surface: Surface,
    bounds: Bounds,
    faceplates: Faceplates,
    places: Sequence[int],
    after: FloatArray,
    starts: Mapping[str, float],
) -> dict[int, Move]:
    """An offset or a twin's ratio spoils a round setting. Rounding towards the start keeps every limit."""
    moves, signals = {}, _signals(surface, after)
    for place in (each for leader in places for each in _with_twins(surface, leader)):
        setting, signal = faceplates.settings[place], signals[place]
        start, end = setting.value(surface.present[place]), setting.value(signal)
        if (setting.offset or place not in places) and signal not in bounds.typed[place]:
            resolution = round_size(bounds.grain[place] / 2)
            stops = (math.floor if end > start else math.ceil)(round(end / resolution, 6))
            end = sorted((start, round(stops * resolution, 10), end))[1]
        moves[place] = Move(setting.tag.name, starts.get(setting.tag.name, significant(start, 6)), end)
    return moves


def _task(
    surface: Surface,
    bounds: Bounds,
    faceplates: Faceplates,
    moves: Mapping[int, Move],
    before: FloatArray,
    after: FloatArray,
    number: int,
) -> Task:
    evidence, unit, target = surface.evidence, surface.unit, surface.unit.target
    outputs = surface.outputs(np.vstack([before, after]))
    (nox_before, nox_after), unknown = outputs[0].tolist(), unknown_after(surface, after)
    # The higher of the two levels is as uncertain as the way to it, and the fuel wanders during each wait.
    doubt = surface.change(surface.unmoved, after if nox_after > nox_before else before)[1]
    highest = max(nox_before, nox_after) + _SEEN_NOISES * math.hypot(evidence.noise * number**0.5, doubt)
    checks = {target: Check(target.name, nox_after, -math.inf, significant(highest))}
    cautious = surface.modelled(after[None], cautious=True)[:, 0].max(axis=1) + surface.offsets
    for n, (tag, guard) in enumerate(zip(unit.constraint_tags, bounds.guards, strict=True), 1):
        is_read = tag.quantity is not Quantity.SLIP and not unit.measured[n].is_slow
        if is_read and np.isfinite([guard.low, guard.high]).any():
            check = _check(tag, guard, float(outputs[n, 1]))
            if n in unknown:
                check = replace(check, expected=math.nan)
            elif tag.quantity is Quantity.CO:
                most = _CO_MISS * max(cautious[n], *outputs[n]) + _CO_NOISE * guard.high
                check = replace(check, high=min(check.high, significant(most, 2)))
            checks[tag] = check
    expect = f"'{target.title}' goes from {figure(nox_before, 3)} to about {amount(nox_after, target)}."
    shown = {}
    for place, move in moves.items():
        resolution = round_size(bounds.grain[place] / _FINE_STOPS)
        shown[faceplates.tags[place]] = move, round(move.start / resolution) * resolution
    return worded_task(shown, checks, _wait(evidence, list(moves)), expect, "The flame")


def worded_task(
    moves: Mapping[Tag, tuple[Move, float]],
    checks: Mapping[Tag, Check],
    wait: str,
    expect: str,
    unwatched: str,
) -> Task:
    """Each move comes with its start as the operator reads it. `unwatched` stands in for missing guards."""
    watch = [
        f"'{tag.title}'" + f" about {amount(check.expected, tag)}" * math.isfinite(check.expected)
        for tag, check in checks.items()
    ][1:]
    told, backs = [], [amount(start, tag, 4) for tag, (_, start) in moves.items()]
    for (tag, (move, _)), back in zip(moves.items(), backs, strict=True):
        verb = "raise" if move.end > move.start else "lower"
        told.append(f"{verb} {named(tag)} from {back} to {amount(move.end, tag, 4)}")
    (first, *twins), sentence = (move for move, _ in moves.values()), listed(told, len(told))
    return Task(
        first.tag,
        next(iter(moves)).unit,
        first.start,
        first.end,
        move=f"{sentence[0].upper()}{sentence[1:]}.",
        wait=wait,
        expect=expect,
        watch=f"{listed(watch, len(watch)) or unwatched}.",
        go_back=f"Go back to {listed(backs, len(backs))} if {', or '.join(starmap(_alarm, checks.items()))}.",
        twins=tuple(twins),
        checks=tuple(checks.values()),
    )


def _check(output: Tag, guard: Guard, expected: float) -> Check:
    """While one step waits for the next, an output may still be on its way back inside its limits."""
    low = guard.low if expected >= guard.low else expected - guard.spread / 4
    high = guard.high if expected <= guard.high else expected + guard.spread / 4
    return Check(output.name, expected, low, high)


def _alarm(output: Tag, check: Check) -> str:
    if math.isinf(check.low):
        return f"'{output.title}' settles above {amount(check.high, output, 4)}"
    if math.isinf(check.high):
        return f"'{output.title}' settles below {amount(check.low, output, 4)}"
    return f"'{output.title}' leaves {bounds_text(check.low, check.high, output)}"


def _wait(evidence: Evidence, places: Sequence[int]) -> str:
    """Until the outputs have settled, and then long enough to read a mean."""
    unit, times = evidence.unit, [rows for rows in map(evidence.settling_rows, places) if rows is not None]
    if not times:
        return "until steady"
    grain = rows_in(_WAIT_GRAIN_S, unit.nox.step_s)
    return span_text(max(unit.block_rows, grain * math.ceil(max(times) / grain + 1)), unit.nox.step_s)
