"""The permit's verdicts as events, with what the model adds: breaches that are hidden, or still to come."""

from dataclasses import dataclass, replace

import numpy as np

from engine.advisor.case import Case
from engine.advisor.monitoring.events import Event, EventKind
from engine.advisor.recording import Recording
from engine.core.arrays import FloatArray
from engine.emissions.cautions import evidence_warnings
from engine.emissions.compliance import Compliance, check_limits, judged, oxygen_warnings
from engine.emissions.evidence import conversion_of
from engine.emissions.exceedances import Exceedance, apart_from, episodes_of
from engine.emissions.means import Series
from engine.emissions.stack import Stack
from engine.emissions.verdict import Verdict
from engine.plant.clock import hours_text

_NO_CAPS = "Caps on tonnes are not monitored. The emissions account gives their use."


@dataclass(frozen=True, eq=False)
class PermitCheck:
    """`limit` is the first on the target in its own unit, and `means` are its means on the model's rows."""

    means: FloatArray
    limit: float | None = None
    events: tuple[Event, ...] = ()
    warnings: tuple[str, ...] = ()
    unchecked: int = 0


def check_permit(case: Case, recording: Recording, expected: FloatArray) -> PermitCheck:
    """`expected` is the model's free run, and runs on past the recording's rows into the forecast."""
    check = PermitCheck(np.full(len(expected), np.nan))
    caps = [_NO_CAPS] if case.permit.caps else []
    if not any(limit.value for limit in case.permit.limits):
        return replace(check, warnings=tuple(caps))
    # A rolling mean reaches back before a replayed period, but nothing after its end is read.
    dataset, nox = case.dataset.between(0, recording.raw_rows.stop), case.unit.nox
    recipe = replace(case.recipe, interval_s=dataset.interval_s or nox.recipe.raw_step_s)
    stack = Stack(dataset, recipe, case.permit)
    slots = slice(int(stack.clock.slots_of(recording.raw_rows.start)), len(stack.clock))
    limits, events = check_limits(stack, slots), []
    for found in limits:
        events += [_exceeded(stack, found, each) for each in found.episodes]
        doubts = list(found.doubts)
        if found.means and found.limit.tag == nox.target:
            modelled, means = _with_model(stack, found, recording, expected, slots)
            added = () if nox.of_no_use else modelled.exceedances
            foreseen = episodes_of(apart_from(added, found.exceedances))
            events += [_foreseen(stack, found, each) for each in foreseen]
            doubts = apart_from(doubts, added)
            if check.limit is None and not found.limit.unit:
                check = PermitCheck(means, found.value)
        events += [_doubted(stack, found, each) for each in episodes_of(doubts)]
    unchecked = [found for found in limits if found.verdict is Verdict.NOT_CHECKED]
    # A year's share may be open, or have been used up before these rows.
    untold = [found for found in limits if found.verdict is not Verdict.MET and not found.exceedances]
    tags = dict.fromkeys(found.limit.tag for found in limits if found.means)
    evidence = [text for tag in tags for text in evidence_warnings(stack, stack.readings(tag), slots)]
    warnings = (
        *(found.sentence for found in untold),
        *dict.fromkeys([*evidence, *oxygen_warnings(stack, limits)]),
        *caps,
    )
    return replace(check, events=tuple(events), warnings=warnings, unchecked=len(unchecked))


def _with_model(
    stack: Stack, found: Compliance, recording: Recording, expected: FloatArray, slots: slice
) -> tuple[Compliance, FloatArray]:
    """The verdict with the model in the analyser's gaps and in the forecast, and each model row's mean."""
    limit, timeline = found.limit, recording.prepared.timeline
    readings = stack.readings(limit.tag)
    ahead = len(expected) - len(timeline)
    predicted = stack.clock.placed(expected[timeline.row_of], first_row=recording.raw_rows.start)[slots]
    values = np.append(readings.values, expected[-ahead:] + readings.offsets(predicted, slots)[-1])
    values[slots] = np.fmin(values[slots], readings.stand_in(predicted, slots))
    factor, output = conversion_of(stack, limit.tag, limit.unit, limit.of_totals)
    clock = stack.clock.extended(ahead, timeline.step_s or stack.clock.step_s)
    counted = np.pad(readings.operation.counted, (0, ahead), "edge")
    values *= np.pad(factor, (0, ahead), "edge")
    output = None if output is None else np.pad(output, (0, ahead), "edge")
    series = Series(clock, stack.permit, values, counted, output, limit.deduction)
    modelled = judged(found, series, slice(slots.start, len(clock)))
    on_slots = modelled.means.on_slots(len(clock)) if modelled.means else np.full(len(clock), np.nan)
    rows = clock.slots_of(recording.raw_rows.start + timeline.last_raw)
    return modelled, np.append(on_slots[rows], on_slots[-ahead:])


def _event(stack: Stack, found: Compliance, exceedance: Exceedance, message: str) -> Event:
    clock = stack.clock
    ends = np.minimum([exceedance.slots.start, exceedance.slots.stop - 1], len(clock) - 1)
    first, last = clock.positions[ends].tolist()
    return Event(
        EventKind.LIMIT, found.limit.tag, ((first, last),), message, exceedance.slots.stop >= len(clock)
    )


def _subject(found: Compliance) -> tuple[str, str]:
    mean, share = f"{found.limit.averaging.label} of '{found.title}'", found.limit.share_percent
    kept = f" that {share:g}% of a year's means must keep" if share < 100 else ""
    return mean, f"the permit limit of {found.amount(found.value)}{kept}"


def _exceeded(stack: Stack, found: Compliance, exceedance: Exceedance) -> Event:
    (mean, limit), seconds = _subject(found), float(stack.clock.seconds[exceedance.slots].sum())
    lasting = f" for {hours_text(seconds)}" if found.limit.averaging.rolls or exceedance.periods > 1 else ""
    message = f"The {mean} exceeded {limit}{lasting}, and reached {found.amount(exceedance.mean)}."
    return _event(stack, found, exceedance, message)


def _doubted(stack: Stack, found: Compliance, doubt: Exceedance) -> Event:
    mean, limit = _subject(found)
    message = (
        f"The {mean} is not checked: it stands at {found.amount(doubt.mean)}, over {limit}, but on too few "
        "readings or doubtful ones."
    )
    return _event(stack, found, doubt, message)


def _foreseen(stack: Stack, found: Compliance, exceedance: Exceedance) -> Event:
    (mean, limit), peak = _subject(found), found.amount(exceedance.mean)
    if exceedance.averaged.stop > len(stack.clock):
        message = f"If nothing is moved, the {mean} will exceed {limit}, and reach {peak}."
    else:
        message = (
            f"With the model standing in for the analyser, the {mean} exceeded {limit}, and reached {peak}."
        )
    return _event(stack, found, exceedance, message)
