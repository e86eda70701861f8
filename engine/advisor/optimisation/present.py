"""Where the unit stands on the last rows of the watched data, and whether that can carry advice."""

from dataclasses import dataclass, replace

import numpy as np

from engine.advisor.actuators import Faceplates, SignalOffsets
from engine.advisor.case import Case
from engine.advisor.optimisation.analysers import as_read
from engine.advisor.optimisation.surface import Surface, surface_at
from engine.advisor.output_limits import limits_of
from engine.advisor.recording import Recording, recording_of
from engine.advisor.settings import Period
from engine.core.arrays import BoolArray, FloatArray, block_means
from engine.core.constants import HOUR_S
from engine.core.series import BLOCK_S, finite, median, present_level, rows_in, scatter
from engine.core.text import figure, quoted
from engine.data.cleaning.faults import valid_bounds
from engine.data.recipe import raw_sources
from engine.effects.evidence import Evidence
from engine.effects.levels import Level
from engine.effects.points import PointsEvidence
from engine.effects.unit import Unit
from engine.importing.numbers import is_code
from engine.models.simulation import free_run
from engine.plant.alignment import logged_rows
from engine.plant.guards import co_ppm_of
from engine.plant.operation import Operating
from engine.plant.tag import Quantity
from engine.plant.wording import amount, span_text

_RAW_ROWS_READ = 20_000  # Days of minute data. More would only slow the advice.
_STEADY_S = 300.0  # Long enough to average a sensor's jitter, and too short for the plant to have moved on.
_STALE_S = 900.0  # An older reading no longer says how the unit stands.
_GUARD_S = 1200.0  # CO flickers from minute to minute, and drifts with the coal within the hour.
_WARM_S = 2 * HOUR_S  # After a start, mills, oil guns and metal temperatures take about this long to settle.
_RAMP_S, _RAMP_SHARE = 1800.0, 0.15  # Of full load. In such a ramp the controls are still on their way.
_CO_ALARM_RATIO = 2.0  # Of its limit. A smaller excess is for the advice to relieve.
_CO_ALARM_PPM = 50.0  # More than a clean flame's noise.
_PROBE_HOURS = (1, 6)  # A fault that has just begun, and one that the coal's wandering hides for an hour.
_PROBE_DEVIATIONS = 3.0  # From here on a shortfall of NOx is put down to the probe. A new coal often makes 2.
_CO_CHANCE = 1.0  # Squared deviations. An error that suits CO worse than none does by more is ruled out.
_PROBE_ERRORS = np.linspace(0, 1.5, 31)  # Percent of O2 by which a probe may read high.


@dataclass(frozen=True, eq=False)
class Present:
    """`obstacle` says why the readings cannot carry advice, or is empty. A surface needs all readings.

    `nox` is where NOx settles now.
    """

    position: float
    time_axis: bool
    faceplates: Faceplates
    surface: Surface | None
    nox: float
    obstacle: str


def present_of(case: Case, evidence: Evidence) -> Present:
    unit, replay = case.unit, case.settings.replay
    period, rows = replay and Period(-np.inf, replay.end), 1 if unit.points else _RAW_ROWS_READ
    nox = recording_of(unit.reader, case.dataset, period, rows)
    recent = unit.completed(nox.signals.inputs[-_recent_rows(nox, _STALE_S) :])
    steady_rows = rows_in(_STEADY_S, nox.signals.step_s)
    point = np.array([present_level(values, steady_rows) for values in recent.T])
    actuators = SignalOffsets(case)
    missing = [tag.title for tag, value in zip(unit.tags, point, strict=True) if np.isnan(value)]
    usual_load = float(unit.loads_of(evidence.responses[0].form.usual[None])[0])
    faceplates = (
        actuators.at_load(usual_load) if missing else actuators.at_moment(point, _recent_settings(case, nox))
    )
    place = float(nox.raw_positions[-1]), bool(nox.time_axis), faceplates
    if missing:
        return Present(*place, None, np.nan, f"The last rows have no usable reading of {quoted(missing)}.")
    commanded = point.copy()
    commanded[[unit.controls[each] for each in faceplates.commanded]] = list(faceplates.commanded.values())
    surface = surface_at(evidence, commanded[None])
    evidence = surface.evidence
    if isinstance(evidence, PointsEvidence):
        # The run's own readings are where its outputs stand.
        offsets = np.nan_to_num(
            [nox.prepared.values(each.target)[-1] for each in unit.measured] - surface.levels[:, 0]
        )
        levels = np.vstack([surface.levels[0] + offsets[0], surface.levels[1:]])
        surface = replace(surface, levels=levels, offsets=np.append(0.0, offsets[1:]))
        return Present(*place, surface, float(levels[0, 0]), evidence.obstacle)
    residuals = _residuals(evidence, nox)
    offset = median(residuals[-_recent_rows(nox, HOUR_S) :])
    if np.isnan(offset) and unit.unexplained:
        unread = f"'{unit.target.title}' has no recent reading, and its model is of no use in its place."
        return Present(*place, None, np.nan, unread)
    now = max(float(evidence.steady(point[None])[0, 0] + np.nan_to_num(offset)), 0.0)
    guards = [_guard_level(case, surface, nox, number) for number in range(1, len(unit.measured))]
    levels = np.array([now, *guards, *[np.nan] * (len(surface.levels) - len(unit.measured))])[:, None]
    surface = replace(
        surface,
        levels=np.where(np.isnan(levels), surface.levels, levels),
        read=frozenset(np.flatnonzero(np.isfinite(levels)).tolist()),
    )
    surface = replace(surface, missing_air=_missing_air(surface, nox, residuals))
    obstacle = _unsteady(unit, nox) or _co_alarm(case, nox) or _over_range(case, nox) or _frozen(nox)
    return Present(*place, surface, now, obstacle)


def _recent_settings(case: Case, recording: Recording) -> dict[str, FloatArray]:
    """The last few values of each tag that an operator may set, where the latest of them is sound."""
    rows, values = rows_in(_STALE_S, recording.prepared.timeline.raw_step_s), {}
    for tag in (tag for actuator in case.unit.actuators for tag in actuator.tags if not tag.is_reading):
        if column := case.dataset.find(tag.name):
            column = column.take(recording.raw_rows).take(slice(-rows, None))
            recent, (low, high) = column.values[logged_rows(column)], valid_bounds(tag)
            sound = (low <= recent) & (recent <= high) & ~is_code(recent)
            if sound[-1:].any():
                values[tag.name] = recent[sound]
    return values


def _guard_level(case: Case, surface: Surface, recording: Recording, number: int) -> float:
    """A guard's last readings, carried to the present settings; NaN if it is frozen or has none.

    Cleaning may take a reading past its limit for a fault. Here it counts, if it is the worse.
    """
    guard, rows = case.unit.measured[number], _recent_rows(recording, _GUARD_S)
    level = surface.evidence.levels[number - 1]
    misses = _misses(level, recording, guard.target)[-rows:]
    now = float(level.response.unscaled(level.scaled_at(surface.points) + median(misses))[0])
    low, high = limits_of(guard, case.capped)
    reading = _last_raw(recording, as_read(case, recording, guard.target_tag)[0])
    return reading if reading > np.fmax(high, now) or reading < np.fmin(low, now) else now


def _misses(level: Level, recording: Recording, name: str) -> FloatArray:
    """How far a guard has read above its usual level on each row, on its response's scale."""
    failed = [recording.failed(source) for source in raw_sources(recording.prepared.recipe, [name])]
    values = np.where(recording.rows_with(np.any(failed, axis=0)), np.nan, recording.prepared.values(name))
    inputs = level.unit.completed(recording.signals.inputs)
    return np.asarray(level.response.scaled(values) - level.scaled_at(inputs))


def _recent_rows(recording: Recording, seconds: float) -> int:
    """How many of the last rows lie within this time, and after the last gap."""
    signals = recording.signals
    return min(rows_in(seconds, signals.step_s), len(signals) - int(np.flatnonzero(signals.restarts)[-1]))


def _last_few(recording: Recording, values: FloatArray) -> FloatArray:
    step_s = recording.prepared.timeline.raw_step_s
    return finite(values[-rows_in(_STALE_S, step_s) :])[-rows_in(_STEADY_S, step_s) :]


def _last_raw(recording: Recording, values: FloatArray) -> float:
    """The level of a tag's last few readings as the file has them; NaN if none is recent."""
    return median(_last_few(recording, values))


def _residuals(evidence: Evidence, recording: Recording) -> FloatArray:
    """How far NOx measured above its model on the rows of the last few hours."""
    signals, fit = recording.signals, recording.model.delivered
    rows = rows_in((max(_PROBE_HOURS) + 3) * HOUR_S, signals.step_s) + fit.memory
    tail = signals.between(max(len(signals) - rows, 0), len(signals))
    unit, inputs = evidence.unit, evidence.unit.completed(tail.inputs)
    within = tail.inputs if evidence.region is None else evidence.within_history(inputs)
    expected = unit.steady_of(0, within) if unit.unexplained else free_run(fit, replace(tail, inputs=within))
    if evidence.region is not None:
        expected = evidence.responses[0].after(expected, within, inputs)
    return np.asarray(tail.target - expected)


def _missing_air(surface: Surface, recording: Recording, residuals: FloatArray) -> float:
    """How much too high the O2 may read, for NOx to run below its model or CO above its usual level.

    It is the error that explains all these outputs best. One that chance explains as well counts for little.
    """
    unit, evidence = surface.unit, surface.evidence
    signs: list[tuple[FloatArray, FloatArray, FloatArray, float | None, bool]] = []
    starved = np.vstack([unit.with_less_air(surface.points, error) for error in _PROBE_ERRORS])
    for tag, level in zip(unit.constraint_tags, evidence.levels, strict=True):
        if tag.quantity is Quantity.CO and tag not in unit.tested_guards:
            expected = np.maximum.accumulate(level.scaled_at(starved))
            signs.append((expected, _misses(level, recording, tag.name), level.misses, BLOCK_S, True))
    controls = zip(unit.control_tags, evidence.controls, strict=True)
    if any(tag.quantity is Quantity.OXYGEN and known.is_known for tag, known in controls):
        nox = evidence.responses[0].after(surface.levels[0], surface.points, starved)
        signs.append((np.minimum.accumulate(nox), residuals, unit.nox.usual_misses, unit.nox.step_s, False))
    errors = []
    for hours in _PROBE_HOURS:
        misfits, rows = np.zeros(len(_PROBE_ERRORS)), _recent_rows(recording, hours * HOUR_S)
        for expected, lately, misses, step_s, is_co in signs:
            usual = scatter(block_means(misses, rows_in(hours * HOUR_S, step_s)))
            left = median(lately[-rows:]) - (expected - expected[0])
            misfit = np.nan_to_num(left / (usual or np.inf)) ** 2
            # A better coal lowers NOx just as less air does. Only less air raises CO with it.
            misfits += np.where(is_co & (misfit > misfit[0] + _CO_CHANCE), np.inf, misfit)
        sureness = min((misfits[0] - misfits.min()) / _PROBE_DEVIATIONS**2, 1)
        errors.append(float(sureness * _PROBE_ERRORS[np.argmin(misfits)]))
    return max(errors)


def _unsteady(unit: Unit, recording: Recording) -> str:
    if recording.prepared.excluded[-1]:
        return "On the last rows the unit is off, or runs in a way that was left out of the model's data."
    step_s = recording.prepared.timeline.raw_step_s
    warming = recording.operating[-1 - rows_in(_WARM_S, step_s) :]
    if np.isin(warming, (Operating.OFF, Operating.STARTING, Operating.STOPPING)).any():
        return (
            "The unit has been starting up or shutting down within the last "
            f"{span_text(len(warming), step_s)}. Ask again once it has run steadily."
        )
    if unit.load is None or unit.load_range[0] <= 0:
        return ""
    tag, signals = unit.tags[unit.load], recording.signals
    ramp = finite(signals.inputs[-1 - rows_in(_RAMP_S, signals.step_s) :, unit.load])
    if len(ramp) and np.abs(ramp - ramp[-1]).max() > _RAMP_SHARE * unit.full_load:
        return (
            f"'{tag.title}' has just gone from {figure(ramp[0], 3)} to {amount(ramp[-1], tag)}. Advice is "
            "for steady load, so ask again once it has settled."
        )
    return ""


def _co_alarm(case: Case, recording: Recording) -> str:
    remedy = "See to the air supply and the analyser before any move for NOx."
    for guard in (each for each in case.unit.measured[1:] if each.target_tag.quantity is Quantity.CO):
        tag, high = guard.target_tag, limits_of(guard, case.capped)[1]
        values, over_range = as_read(case, recording, tag)
        floor = _CO_ALARM_PPM / (co_ppm_of(tag, guard.readings) or np.inf)
        if (reading := _last_raw(recording, values)) > max(_CO_ALARM_RATIO * high, floor):
            now, limit = amount(reading, tag), figure(high, 3)
            return f"'{tag.title}' reads {now}, where it should stay below {limit}. {remedy}"
        if _lately(recording, values, over_range):
            return f"'{tag.title}' is over its analyser's range. {remedy}"
    return ""


def _over_range(case: Case, recording: Recording) -> str:
    """The usual level would stand in for such an output, and is too low."""
    recipe = recording.prepared.recipe
    outputs = (each.target_tag for each in case.unit.measured)
    names = [tag.name for tag in outputs if case.unit.reagents or tag.quantity is not Quantity.SLIP]
    for tag in map(recipe.tag, raw_sources(recipe, names)):
        if _lately(recording, *as_read(case, recording, tag)):
            return f"'{tag.title}' is over its analyser's range, so the present state is not known."
    return ""


def _lately(recording: Recording, values: FloatArray, over_range: BoolArray) -> bool:
    """Whether one of the last few readings is over the range. Such a one may have no number."""
    return bool(_last_few(recording, np.where(over_range, 1.0, 0 * values)).any())


def _frozen(recording: Recording) -> str:
    target = recording.model.target
    if frozen := [name for name, rows in recording.frozen.items() if rows[-1] and name != target]:
        tags = quoted(recording.model.titles(frozen))
        return f"The reading of {tags} is frozen or being purged, so the present state is not known."
    return ""
