"""Monitoring a recording."""

from dataclasses import dataclass, replace

import numpy as np

from engine.advisor.case import Case
from engine.advisor.monitoring.events import Event, EventKind, Watch
from engine.advisor.monitoring.inputs import disagreements, frozen_events, outside_events
from engine.advisor.monitoring.permit import check_permit
from engine.advisor.monitoring.shifts import shift_events
from engine.advisor.recording import Recording, recording_of
from engine.core.arrays import BoolArray, FloatArray, latest
from engine.core.errors import InputError
from engine.core.progress import Progress, Update, silent
from engine.core.series import rows_in
from engine.core.text import counted, listed
from engine.data.signals import Signals
from engine.evaluation.recalibration import recent_offsets
from engine.models.simulation import free_run
from engine.plant.timeline import position_text

_FORECAST_S = 1800.0  # By then the moves already made have worked through.
_SHORTEST_FORECAST_ROWS = 3  # Enough to draw, where rows are slow.
_WARM_UP_FORECASTS = 20  # The run begins this many forecasts back, so that its start is forgotten.
_TOLERATED_GAPS = 0.05  # Of the rows. Purges alone take a few percent.


@dataclass(frozen=True, eq=False)
class Monitoring:
    """The arrays run over the rows of `signals`, and on into a forecast with the inputs held.

    `expected` is the model's free run, good to `half_width` on 90% of rows. `estimate` is the measurement or,
    where there is none, the model with its latest offset. `permit_mean` is the mean that the limit
    `permit` applies to, or NaN. `unchecked` counts the limits that could not be judged.
    `tracked_width` is the half-width with the analyser read as it comes. A model of no use expects nothing.
    """

    signals: Signals
    positions: FloatArray
    time_axis: bool
    expected: FloatArray
    half_width: FloatArray
    estimate: FloatArray
    permit: float | None
    permit_mean: FloatArray
    events: tuple[Event, ...]
    warnings: tuple[str, ...]
    fingerprint: str
    unchecked: int = 0
    tracked_width: float | None = None

    @property
    def now(self) -> int:
        """The first row of the forecast."""
        return len(self.signals)

    @property
    def stood_in(self) -> BoolArray:
        """The rows on which the model stands in for the analyser."""
        return np.isnan(self.signals.target) & np.isfinite(self.estimate[: self.now])

    @property
    def knows_shifts(self) -> bool:
        """Whether any reading could be held against a model."""
        return bool(np.isfinite(self.signals.target - self.expected[: self.now]).any())

    def interval(self, *, followed: bool) -> tuple[FloatArray, FloatArray]:
        """The 90% interval before the forecast. If `followed`, recent readings correct and narrow it."""
        centre, width = self.expected[: self.now], self.half_width[: self.now]
        if followed and self.tracked_width:
            offsets = recent_offsets(self.signals.target - centre, self.signals.step_s)
            centre = centre + np.nan_to_num(offsets)
            width = np.where(np.isnan(offsets), width, self.tracked_width)
        return centre - width, centre + width

    @property
    def sentence(self) -> str:
        first, last = (position_text(self.positions[row], self.time_axis) for row in (0, self.now - 1))
        period = f"from {first} to {last}"
        lacking = [counted(self.unchecked, "limit")] * bool(self.unchecked)
        lacking += [] if self.knows_shifts else ["shifts"]
        unchecked = f" Not checked: {listed(lacking)}." if lacking else ""
        if not self.events:
            return f"No event {period}.{unchecked}" if unchecked else f"Nothing to report {period}."
        ongoing = sum(event.ongoing for event in self.events)
        state = f"{ongoing} still going on" if ongoing else "none still going on"
        return f"{counted(len(self.events), 'event')} {period}, {state}.{unchecked}"


def monitor(case: Case, progress: Progress = silent) -> Monitoring:
    unit, settings = case.unit, case.settings
    progress(Update("Preparing the rows", 0.0))
    recording = recording_of(unit.nox, case.dataset, settings.replay)
    for name in (unit.target.name, *unit.nox.recipe.inputs):
        progress(Update(f"Cleaning '{name}'", 0.1))
        recording.prepared.cleaned(name)
    signals, watch = recording.signals, Watch(unit, recording)
    progress(Update("Running the model", 0.3))
    if not np.isfinite(recording.expected).any():
        raise InputError("No row has all of the model's inputs. Check the export's tags and its period.")
    ahead = max(rows_in(_FORECAST_S, signals.step_s), _SHORTEST_FORECAST_ROWS)
    expected = np.append(recording.expected, _forecast(recording, ahead))
    if unit.unexplained:
        expected[:] = np.nan
    progress(Update("Checking for extrapolation", 0.5))
    distance = unit.distance(signals.inputs)
    events, trusted = _input_events(watch, distance, _outgrown(case, recording))
    progress(Update("Looking for shifts", 0.8))
    events += [] if unit.unexplained else shift_events(case, watch, trusted)
    progress(Update("Checking the permit", 0.9))
    permit = check_permit(case, recording, expected)
    events += permit.events
    return Monitoring(
        signals,
        _extended_positions(recording, ahead),
        recording.time_axis,
        expected,
        np.pad(unit.nox.half_widths(signals, distance), (0, ahead), "edge"),
        _estimate(recording, expected),
        permit.limit,
        permit.means,
        tuple(sorted(events, key=lambda event: (event.start, list(EventKind).index(event.kind)))),
        (*permit.warnings, *_warnings(case, recording)),
        case.monitoring_fingerprint,
        permit.unchecked,
        unit.nox.tracked[1] if unit.nox.tracked else None,
    )


def _outgrown(case: Case, recording: Recording) -> BoolArray:
    """The rows from before a change of the plant that the model has learnt. It says nothing of them."""
    model = case.unit.nox
    on_its_clock = (recording.time_axis and model.time_axis) or case.dataset is case.history
    dates = [each.since for each in case.unit.changes if each.target == model.target and on_its_clock]
    return recording.positions < max((date for date in dates if date <= model.positions[-1]), default=-np.inf)


def _input_events(watch: Watch, distance: FloatArray, outgrown: BoolArray) -> tuple[list[Event], BoolArray]:
    """What is wrong with the inputs, and the rows on which nothing is. One cause should raise one event."""
    recording = watch.recording
    frozen = [rows for name, rows in recording.frozen.items() if name != watch.unit.target.name]
    doubtful = outgrown | recording.prepared.excluded | recording.rows_with(np.any(frozen, axis=0))
    inputs = np.where(doubtful[:, None], np.nan, watch.unit.completed(recording.signals.inputs))
    events = frozen_events(watch)
    for found in disagreements(watch, inputs):
        events.append(found.event)
        doubtful = doubtful | found.rows
    outside = outside_events(watch, inputs, np.where(doubtful, np.nan, distance))
    for event in outside:
        for start, end in event.spans:
            doubtful = doubtful | (
                (recording.positions >= start) & (recording.positions <= end) & (distance > 1)
            )
    return events + outside, ~doubtful


def _forecast(recording: Recording, ahead: int) -> FloatArray:
    """With the inputs held: the moves already made work through the delays, and the output settles."""
    signals, fit = recording.signals, recording.model.delivered
    tail = signals.between(max(len(signals) - _WARM_UP_FORECASTS * ahead - fit.memory, 0), len(signals))
    held = replace(
        tail,
        inputs=np.pad(tail.inputs, ((0, ahead), (0, 0)), "edge"),
        target=np.pad(tail.target, (0, ahead), constant_values=np.nan),
        restarts=np.pad(tail.restarts, (0, ahead)),
        time=None,
    )
    return free_run(fit, held)[-ahead:]


def _estimate(recording: Recording, expected: FloatArray) -> FloatArray:
    """The model takes over from the analyser at the level that was last measured, not with a jump."""
    ahead = len(expected) - len(recording.signals)
    measured = np.pad(recording.signals.target, (0, ahead), constant_values=np.nan)
    offsets = recent_offsets(measured - expected, recording.signals.step_s)
    modelled = expected + np.nan_to_num(offsets[latest(np.isfinite(offsets))])
    modelled[np.pad(recording.prepared.excluded, (0, ahead), "edge")] = np.nan
    return np.asarray(np.where(np.isfinite(measured), measured, modelled.clip(0)))


def _extended_positions(recording: Recording, ahead: int) -> FloatArray:
    positions = recording.positions
    step = recording.signals.step_s if recording.time_axis else len(recording.raw_positions) / len(positions)
    return np.append(positions, positions[-1] + (step or 1.0) * np.arange(1, ahead + 1))


def _warnings(case: Case, recording: Recording) -> tuple[str, ...]:
    target, warnings = case.unit.target.title, list(case.unit.warnings)
    if case.unit.unexplained:
        return tuple(warnings)
    if correction := case.unit.nox.correction:
        warnings.append(
            f"The model is recalibrated by {correction.text(case.unit.target.unit)}. Shifts are still "
            "measured from its first level, so that no correction hides a fault."
        )
    if _outgrown(case, recording).any():
        warnings.append("No shift is looked for before the plant's last change, which the model has learnt.")
    if not np.isfinite(recording.signals.target).any():
        warnings.append(f"There is no measured '{target}', so the model stands in and no shift can be seen.")
    if (missing := np.mean(np.isnan(recording.expected))) > _TOLERATED_GAPS:
        warnings.append(f"An input is missing on {missing:.0%} of the rows, on which NOx cannot be judged.")
    return tuple(warnings)
