"""Where the unit stands on the last rows of the watched data."""

from dataclasses import dataclass

import numpy as np

from engine.advisor.case import Case
from engine.advisor.habits import Habits
from engine.advisor.optimising.surface import Surface
from engine.advisor.recording import Recording, record
from engine.advisor.series import HOUR_S, median, rows_in
from engine.advisor.settings import Period
from engine.core.arrays import FloatArray
from engine.core.text import quoted
from engine.models.running import free_run

_RAW_ROWS_READ = 20_000
_STEADY_S = 300.0
_STALE_S = 900.0


@dataclass(frozen=True, eq=False)
class Present:
    """`obstacle` says why the readings cannot carry advice, or is empty. A surface needs all readings."""

    position: float
    time_axis: bool
    surface: Surface | None
    obstacle: str


def present_of(case: Case, habits: Habits) -> Present:
    unit, replay = case.unit, case.settings.replay
    period = replay and Period(-np.inf, replay.end)
    recordings = [record(model, case.dataset, period, _RAW_ROWS_READ) for model in unit.models]
    nox = recordings[0]
    recent = unit.completed(nox.signals.inputs[-_recent_rows(nox, _STALE_S) :])
    steady_rows = rows_in(_STEADY_S, nox.signals.step_s)
    point = np.array([_reading(values, steady_rows) for values in recent.T])
    place = float(nox.raw_positions[-1]), nox.time_axis
    if missing := [tag.name for tag, value in zip(unit.tags, point, strict=True) if np.isnan(value)]:
        return Present(*place, None, f"The last rows have no usable reading of {quoted(missing)}.")
    offsets = np.array([_offset(recording) for recording in recordings])
    return Present(*place, Surface(unit, point[None], habits.response, offsets), _obstacle(nox))


def _recent_rows(recording: Recording, seconds: float) -> int:
    """How many of the last rows lie within this time, and after the last gap."""
    signals = recording.signals
    return min(rows_in(seconds, signals.step_s), len(signals) - int(np.flatnonzero(signals.restarts)[-1]))


def _reading(values: FloatArray, rows: int) -> float:
    """The mean of the last few readings where they only jitter, and the last one after a real move."""
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return float(values[-1]) if len(values) else np.nan
    last, jitter = values[-rows:], np.median(np.abs(np.diff(values)))
    return float(last[np.abs(last - last[-1]) <= 2 * jitter].mean())


def _offset(recording: Recording) -> float:
    """How far the output measured above its model over the last hour; 0 where it was not measured."""
    signals, fit = recording.signals, recording.model.delivered
    hour = max(_recent_rows(recording, HOUR_S), 1)
    tail = signals.between(max(len(signals) - 4 * hour - fit.memory, 0), len(signals))
    return float(np.nan_to_num(median((tail.target - free_run(fit, tail))[-hour:])))


def _obstacle(recording: Recording) -> str:
    if recording.prepared.excluded[-1]:
        return "On the last rows the unit is off, or runs in a way that was left out of the model's data."
    target = recording.model.target
    if frozen := [name for name, rows in recording.frozen.items() if rows[-1] and name != target]:
        return (
            f"The reading of {quoted(frozen)} is frozen or being purged, so the present state is not known."
        )
    return ""
