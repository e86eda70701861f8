"""Warnings on the evidence behind a verdict."""

from collections.abc import Iterator

import numpy as np

from engine.core.arrays import BoolArray, true_runs
from engine.core.text import figure
from engine.emissions.analyser import STATE_LABELS, State
from engine.emissions.stack import Readings, Stack
from engine.plant.clock import hours_text, moment_text
from engine.plant.tag import Location


def evidence_warnings(stack: Stack, readings: Readings, slots: slice) -> Iterator[str]:
    """What was counted although it might have been dropped, and the other way round."""
    clock, tag, operation = stack.clock, readings.gas.tag, readings.operation
    states, raw = readings.screened.states, readings.screened.raw

    def when(marked: BoolArray) -> str:
        if not (seconds := float(clock.seconds[slots] @ marked[slots])):
            return ""
        starts = true_runs(marked[slots])[0] + slots.start
        first = moment_text(clock.positions[starts[0]], clock.dated)
        return f"for {hours_text(seconds)}" + (
            f" in {len(starts):,} stretches, first at {first}" if starts[1:].size else f" from {first}"
        )

    load = f"'{stack.load_tag.title}'" if stack.load_tag else "The load"
    if told := when(operation.unmetered & operation.counted):
        yield (
            f"{load} read zero {told}, while the analyser saw flue gas. That time counts as operation. "
            "Check the tag."
        )
    if told := when(operation.contested):
        yield (
            f"The analyser saw flue gas {told}, while both the load and the fuel, flow or O2 show a stop. "
            "That time is not checked."
        )
    if told := when(operation.counted & (states == State.OFF_SCALE)):
        top = figure(raw[slots][states[slots] == State.OFF_SCALE].max())
        yield (
            f"'{tag.title}' rested at the top of its range, {top}, {told}. It counts, and the true value may "
            "be higher."
        )
    if len(values := readings.values[slots][np.isfinite(readings.values[slots])]) > 1 and not np.ptp(values):
        yield f"'{tag.title}' never changes. If its analyser was not measuring, no verdict on it holds."
    for state in (State.CODE, State.ZERO, State.FROZEN, State.CALIBRATION, State.DOUBTFUL):
        if told := when(operation.counted & (states == state)):
            yield f"Set aside from '{tag.title}': {STATE_LABELS[state].lower()} {told}."
    if told := when(~clock.logged & (operation.running | clock.between_exports)):
        yield f"The log has no rows {told}, so that time is not checked."
    if stack.load_tag is None and (told := when(~operation.running & clock.logged)):
        yield f"Without a load tag, the unit is taken to be off {told}, when the analyser read nothing."
    yield from _limit_warnings(stack, readings)


def _limit_warnings(stack: Stack, readings: Readings) -> Iterator[str]:
    tag = readings.gas.tag
    limited = [limit for limit in stack.permit.limits if limit.tag == tag.name and limit.value]
    if limited and tag.stated_location is None and tag.location is Location.BEFORE_SCR:
        yield f"By its name, '{tag.title}' may be measured before the SCR. Its limit is checked all the same."
    if readings.gas.basis.oxygen is None and any(
        readings.gas.wanted(each.unit).oxygen is not None for each in limited
    ):
        yield from oxygen_warning(stack)


def oxygen_warning(stack: Stack) -> Iterator[str]:
    tag = stack.oxygen_tag
    if tag and stack.permit.oxygen is None and tag.location is not Location.STACK:
        yield f"'{tag.title}' is taken for the O2 at the stack. If it is not, choose another tag."
