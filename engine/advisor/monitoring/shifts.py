"""Shifts of NOx from what the settings explain. One that an O2 probe accounts for is reported as that.

The residual is that of the free run. A model that is corrected as measurements arrive would absorb the fault.
Thresholds are multiples of what the same statistic did on held-out history, so a plant whose coal wanders
gets wider ones.
"""

from dataclasses import dataclass, replace

import numpy as np

from engine.advisor.case import Case
from engine.advisor.monitoring.events import LONG, OVER_RECORD, QUIET, SHORT, Episode, Event, EventKind, Watch
from engine.advisor.recording import Recording, recording_of
from engine.core.arrays import BoolArray, FloatArray, latest
from engine.core.constants import Z_90
from engine.core.errors import InputError
from engine.core.series import bridged_runs, finite, median, scatter, trailing_medians
from engine.core.text import quoted
from engine.models.simulation import free_run
from engine.plant.tag import Quantity
from engine.plant.wording import amount

_LOWEST_LEVEL = 0.3  # Of the mean. A residual relative to less would magnify noise.
_LIKE_SIZES = 0.3  # Two sizes of one shift that differ by less read as the same.
_OFFSETS = np.linspace(-2, 2, 21)  # Percent of O2, which is further than a probe drifts.
_ROWS_EXAMINED = 1500  # A day of minutes. The model is run on them for every offset.
_WITNESS_DEVIATIONS = 3.0  # A second output has gone astray from here on.
_LEFT_UNEXPLAINED = 0.4  # Of its miss. An offset that leaves more has not mended it.

_HOURLY_DEVIATIONS = 4.0  # A month has hundreds of hours, and none should pass by chance.
_DAILY_DEVIATIONS = 3.0  # It has only some thirty days.
_MOST_RAISED = 1.5  # Of a threshold. The history may hold a fault, which must not hide the next.
_STEP_DEVIATIONS = 5.0  # A step is tried at every block.
_CLEAR_RATIO = 1.5  # Of the threshold. Past it a shift counts, however small its median.
_SAMPLES = 48  # Of a long window, which fix its median well enough.


def shift_events(case: Case, watch: Watch, trusted: BoolArray) -> list[Event]:
    """`trusted` marks the rows whose inputs can be believed."""
    recording, nox = watch.recording, watch.unit.nox
    uncorrected = nox.correction.undone(recording.expected) if nox.correction else recording.expected
    measured = np.where(trusted, recording.signals.target, np.nan)
    floor = _LOWEST_LEVEL * float(np.mean(np.abs(finite(nox.signals.target))))

    def relative(values: FloatArray, expected: FloatArray) -> FloatArray:
        return watch.blocks((values - expected) / np.maximum(np.abs(expected), floor))

    history = relative(nox.signals.target, nox.signals.target - nox.held_out_residuals)
    usual, hidden = Z_90 * scatter(trailing_medians(history, SHORT)), _lacks_set_point(watch)
    # Operators may hold NOx anywhere in its usual band, and for however long.
    smallest = max(case.settings.smallest_shift_percent / 100, usual if hidden else 0)
    # A model that was moved to the plant's latest level must not blame the past, which is judged apart.
    dated = (recording.time_axis and nox.time_axis) or case.dataset is case.history
    past = bool(nox.own_error and dated) & (recording.positions <= nox.extent_in(case.dataset)[1])
    uncorrected = uncorrected + past * nox.own_error
    parts = (relative(np.where(rows, measured, np.nan), uncorrected) for rows in (past, ~past) if rows.any())
    shifts = [watch.in_rows(each) for part in parts for each in find_shifts(part, history, smallest)]
    if nox.own_error:
        # Nor is a return to the record's usual level a shift, as when a faulty analyser is repaired.
        own = np.where(past, np.nan, uncorrected + nox.own_error)
        off = (measured - own) / np.maximum(own, floor)
        shifts = [each for each in shifts if not abs(median(off[each.start : each.stop])) < smallest]
    witnesses = _witnesses(case, recording) if shifts else []

    def tell(group: list[Episode], when: str) -> str:
        rows = watch.mask(group) & np.isfinite(measured) & np.isfinite(uncorrected)
        size, target = median(np.array([episode.size for episode in group])), nox.target_tag
        level, expected = median(measured[rows]), median(uncorrected[rows])
        # A step that began far from the model's level is told from where it began.
        off_model = median(relative(np.where(rows, measured, np.nan), uncorrected))
        from_model = abs(off_model / size - 1) < _LIKE_SIZES
        return (
            f"'{target.title}' ran {abs(size):.0%} {'higher' if size > 0 else 'lower'} than "
            f"{'the settings explain' if from_model else 'before at like settings'} {when}: "
            f"{amount(level, target)} against {amount(expected, target)} expected. "
            "Check the analyser's calibration, the fuel and the burners."
        )

    events, unexplained = [], []
    for shift in shifts:
        probe = _probe_event(watch, witnesses, shift)
        events += probe
        unexplained += [] if probe else [shift]
    passed = [shift for shift in unexplained if shift.stop < len(measured)]
    if hidden and len(passed) > 1:
        events.append(_set_point_event(watch, passed))
        unexplained = [shift for shift in unexplained if shift not in passed]
    for side in (1, -1):
        episodes = [shift for shift in unexplained if side * shift.size > 0]
        events += watch.rows.events(EventKind.SHIFT, nox.target, episodes, tell)
    return events


def _lacks_set_point(watch: Watch) -> bool:
    """Whether a reagent is dosed to a level of NOx that the model is not told."""
    tags = watch.unit.tags
    told = any(tag.quantity is Quantity.NOX and not tag.is_reading for tag in tags)
    return not told and any(tag.quantity is Quantity.REAGENT_FLOW for tag in tags)


def _set_point_event(watch: Watch, shifts: list[Episode]) -> Event:
    """Shifts that came and went most likely have that one cause."""
    target, positions = watch.unit.target, watch.recording.positions
    spans = tuple((float(positions[shift.start]), float(positions[shift.stop - 1])) for shift in shifts)
    message = (
        f"'{target.title}' left what the settings explain {len(shifts)} times, by up to "
        f"{max(abs(shift.size) for shift in shifts):.0%}, and came back. If its set-point was changed, "
        "export that tag too. If not, check the analyser and the dosing."
    )
    return Event(EventKind.SHIFT, target.name, spans, message)


def _witnesses(case: Case, recording: Recording) -> list[Recording]:
    """The other modelled outputs, where the file can be read by their models."""
    try:
        models = (model for model in case.unit.models[1:] if not model.of_no_use)
        return [recording_of(model, case.dataset, case.settings.replay) for model in models]
    except InputError:
        return []


def _probe_event(watch: Watch, witnesses: list[Recording], shift: Episode) -> list[Event]:
    """A lone O2 probe has no twin to disagree with, but a false reading misleads the models of all outputs.

    It is blamed if the one offset that mends the NOx model also mends another that has gone astray. What
    the user has recalibrated for is no longer astray.
    """
    probes = watch.unit.of_quantity(Quantity.OXYGEN)
    if len(probes) != 1 or not witnesses:
        return []
    tag = watch.unit.tags[probes[0]]
    misses = np.array([_miss(watch.recording, shift, tag.name, offset) for offset in _OFFSETS])
    if not np.isfinite(misses).all() or misses[0] * misses[-1] > 0:
        return []
    offset = float(np.interp(0, np.sort(misses), _OFFSETS[np.argsort(misses)]))
    agreeing = []
    for witness in witnesses:
        meanwhile = Episode(*witness.rows_during(watch.recording, shift.start, shift.stop))
        before, after = (abs(_miss(witness, meanwhile, tag.name, by)) for by in (0.0, offset))
        usual = scatter(watch.lasting(witness.model.usual_misses))
        if after > max(before, _WITNESS_DEVIATIONS * usual):
            return []
        if before > _WITNESS_DEVIATIONS * usual and after < _LEFT_UNEXPLAINED * before:
            agreeing.append(witness.model.target_tag.title)

    def tell(_: list[Episode], when: str) -> str:
        return (
            f"{quoted([watch.unit.target.title, *agreeing])} behaved as if '{tag.title}' read "
            f"{amount(abs(offset), tag, 1)} too {'high' if offset > 0 else 'low'} {when}. "
            "Have the probe calibrated, and look for air leaking in near it."
        )

    return watch.rows.events(EventKind.SENSOR, tag.name, [shift] if agreeing else [], tell)


def _miss(recording: Recording, shift: Episode, name: str, offset: float) -> float:
    """The output's usual residual early in the shift, if the input really was `offset` below its reading."""
    signals = recording.signals.between(shift.start, min(shift.stop, shift.start + _ROWS_EXAMINED))
    mended = signals.inputs - offset * np.array([tag.name == name for tag in signals.input_tags])
    run = free_run(recording.model.delivered, replace(signals, inputs=mended))
    return median(signals.target - run)


@dataclass(frozen=True, eq=False)
class _Scale:
    """The residual's `level` over each trailing `window` of blocks, and the level that is a shift."""

    window: int
    level: FloatArray
    threshold: float


def find_shifts(residuals: FloatArray, history: FloatArray, smallest: float) -> list[Episode]:
    """Both series are block means of the relative residual. An episode's size is its relative shift.

    A level that is far from zero is a shift, however slowly it came. So is a step from the level of the hours
    before, which shows a fault sooner where drift has widened the first threshold or leans the other way.
    """
    scales = _scales(residuals, history, smallest)
    levels = [*_levels(residuals, scales, smallest, 1), *_levels(residuals, scales, smallest, -1)]
    steps = _steps(residuals, max(smallest, _threshold(_step_sizes(history)[0], _STEP_DEVIATIONS)), levels)
    found = steps
    for level, raised in levels:
        # The same shift, seen in two ways.
        twins = (e for e in found if e.covers(raised, SHORT, SHORT) or e.covers(level.start, SHORT))
        if twin := next((episode for episode in twins if episode.size * level.size > 0), None):
            size = level.size if level.stop > twin.stop + twin.rows else twin.size
            found[found.index(twin)] = Episode(twin.start, max(twin.stop, level.stop), size)
        else:
            found.append(level)
    return _without_overlaps(sorted(found, key=lambda episode: episode.start), len(residuals))


def _threshold(history: FloatArray, deviations: float) -> float:
    """Higher where the history itself went as far, as it does under a set-point that is not exported."""
    usual = deviations * scatter(history)
    return float(np.clip(OVER_RECORD * np.abs(finite(history)).max(initial=0), usual, _MOST_RAISED * usual))


def _scales(residuals: FloatArray, history: FloatArray, smallest: float) -> list[_Scale]:
    """An hour, a day, and then ever longer: the longer a shift lasts, the smaller it can be and still count.

    Few histories hold many periods of a week or a month, so their scatter is that of days over the root of
    their number.
    """
    hourly, usual = trailing_medians(residuals, SHORT), trailing_medians(history, SHORT)
    scales = [_Scale(SHORT, hourly, max(smallest, _threshold(usual, _HOURLY_DEVIATIONS)))]
    daily = scatter(_long_medians(usual, LONG) if len(history) > 3 * LONG else usual)
    days = 1
    while days * LONG <= 2 * len(residuals):
        threshold = max(smallest, _DAILY_DEVIATIONS * daily / np.sqrt(days))
        scales.append(_Scale(days * LONG, _long_medians(hourly, days * LONG), threshold))
        days *= 3
    return scales


def _long_medians(hourly: FloatArray, window: int) -> FloatArray:
    """Trailing medians from an even sample of each window, so that a long one costs no more."""
    stride = window // _SAMPLES
    return np.repeat(trailing_medians(hourly[::stride], _SAMPLES, _SAMPLES // 2), stride)[: len(hourly)]


def _levels(
    residuals: FloatArray, scales: list[_Scale], smallest: float, side: int
) -> list[tuple[Episode, int]]:
    """Each episode with the block on which it was raised. It lasts until the shift has fallen by half."""
    ratios = np.nan_to_num([side * scale.level / scale.threshold for scale in scales])
    episodes = []
    for start, stop in bridged_runs(_through_gaps(ratios.max(axis=0) > 0.5, residuals), QUIET):
        if (raised := np.flatnonzero(ratios[:, start:stop].max(axis=0) > 1)).size:
            first = start + int(raised[0])
            scale = scales[int(np.argmax(ratios[:, first]))]
            share = residuals / scale.level[first]
            onset = _onset(share, max(first - max(scale.window, QUIET), 0), first)
            end = _end(share, onset, stop)
            size = median(residuals[onset:end])
            # Drift that only grazes a threshold on its way is smaller than what the user asked to hear of.
            if abs(size) >= smallest or ratios[:, start:stop].max() > _CLEAR_RATIO:
                episodes.append((Episode(onset, end, size), first))
    return episodes


def _step_sizes(residuals: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The last hour's level less that of the hours before it, and the latter."""
    earlier = trailing_medians(residuals, QUIET, fewest=2 * SHORT)
    base = np.pad(earlier, (SHORT, 0), constant_values=np.nan)[: len(residuals)]
    return trailing_medians(residuals, SHORT) - base, base


def _steps(residuals: FloatArray, threshold: float, levels: list[tuple[Episode, int]]) -> list[Episode]:
    sizes, bases = _step_sizes(residuals)
    starts = [start for side in (1, -1) for start, _ in bridged_runs(side * sizes > threshold, SHORT)]
    steps: list[Episode] = []
    for raised in sorted(starts):
        base, side = bases[raised], np.sign(sizes[raised])
        size = side * np.nanmax(side * sizes[raised : raised + SHORT])
        earlier = [*steps, *(level for level, _ in levels)]
        ending = any(side * other.size < 0 and other.covers(raised, -SHORT, QUIET) for other in earlier)
        # A step back to the model's level is the end of something, not a beginning.
        if abs(base + size) < (abs(base) + threshold / 2 if ending else abs(base) / 2):
            continue
        share = (residuals - base) / size
        lasting = _through_gaps(trailing_medians(share, SHORT) > 0.5, residuals)[raised:]
        lasting[0] = True
        stop = raised + bridged_runs(lasting, QUIET)[0][1]
        onset = _onset(share, max(raised - QUIET, 0), raised)
        steps.append(Episode(onset, _end(share, onset, stop), float(size)))
    return steps


def _through_gaps(lasting: BoolArray, residuals: FloatArray) -> BoolArray:
    """While nothing is measured, a shift is taken to go on."""
    judged = np.isfinite(trailing_medians(residuals, SHORT))
    return np.asarray(lasting[latest(judged)])


def _onset(share: FloatArray, earliest: int, raised: int) -> int:
    """The likeliest first block of a series that rises from 0 to 1: where its sum less a half is lowest."""
    gains = np.nan_to_num(share[earliest : raised + 1] - 0.5, nan=-1e-9)
    return raised - int(np.argmax(np.cumsum(gains[::-1])))


def _end(share: FloatArray, onset: int, latest: int) -> int:
    """A trailing median outlasts its cause, so the end is found as the onset is."""
    end = onset + 1 + int(np.argmax(np.cumsum(np.nan_to_num(share[onset:latest] - 0.5))))
    # The last rows end a shift only if they show, for long enough, that it is over.
    seen_over = np.isfinite(share[end:]).sum() >= max(SHORT // 2, (end - onset) // 20)
    return end if seen_over else len(share)


def _without_overlaps(episodes: list[Episode], blocks: int) -> list[Episode]:
    """A passing step inside a longer shift of the same direction is part of it. One that lasts is news."""
    kept: list[Episode] = []
    for episode in episodes:
        inside = (other.size * episode.size > 0 and episode.stop <= other.stop for other in kept)
        if episode.stop == blocks or not any(inside):
            kept.append(episode)
    return kept
