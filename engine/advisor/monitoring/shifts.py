"""Finding where NOx has left what the settings explain.

The residual is that of the free run. A model that is corrected as measurements arrive would absorb the fault.
Thresholds are multiples of what the same statistic did on held-out history, so a plant whose coal wanders gets
wider ones.
"""

from dataclasses import replace

import numpy as np

from engine.advisor.monitoring.events import Episode
from engine.advisor.monitoring.watch import LONG, QUIET, SHORT
from engine.advisor.series import bridged_runs, median, scatter, trailing_medians
from engine.core.arrays import BoolArray, FloatArray

_LEVEL_DEVIATIONS = {SHORT: 4.0, LONG: 3.0}
_STEP_DEVIATIONS = 5.0


def find_shifts(residuals: FloatArray, history: FloatArray, smallest: float) -> list[Episode]:
    """Both series are block means of the relative residual. An episode's size is its relative shift.

    A level that is far from zero is a shift, however slowly it came. So is a step from the level of the hours
    before, which shows a fault sooner where drift has widened the first threshold or leans the other way.
    """
    levels = [episode for side in (1, -1) for episode in _levels(residuals, history, smallest, side)]
    steps = _steps(residuals, max(smallest, _STEP_DEVIATIONS * scatter(_step_sizes(history)[0])), levels)
    found = list(steps)
    for level, raised in levels:
        same = [step for step in found if step.size * level.size > 0 and step.covers(raised, SHORT, SHORT)]
        if same:
            found[found.index(same[0])] = replace(same[0], stop=max(same[0].stop, level.stop))
        else:
            found.append(level)
    return _without_overlaps(sorted(found, key=lambda episode: episode.start))


def _levels(
    residuals: FloatArray, history: FloatArray, smallest: float, side: int
) -> list[tuple[Episode, int]]:
    """Each episode with the block on which it was raised. It lasts until the shift has fallen by half."""
    raised, lasting = np.zeros((2, len(residuals)), dtype=bool)
    for window, deviations in _LEVEL_DEVIATIONS.items():
        usual = trailing_medians(history, window if len(history) > 3 * window else SHORT)
        threshold = max(smallest, deviations * scatter(usual))
        level = side * trailing_medians(residuals, window)
        raised |= level > threshold
        lasting |= level > threshold / 2
    lasting = _through_gaps(lasting, residuals)
    episodes = []
    for start, stop in bridged_runs(lasting, QUIET):
        if raised[start:stop].any():
            first = start + int(np.argmax(raised[start:stop]))
            size = median(residuals[max(first - SHORT, 0) : stop])
            onset = _onset(residuals / size, max(start - LONG, 0), first)
            end = stop if stop == len(residuals) and median(residuals[-SHORT:] / size) > 0.5 else None
            end = end or _end(residuals / size, onset, stop)
            episodes.append((Episode(onset, end, median(residuals[onset:end])), first))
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
        earlier = [*steps, *(level for level, _ in levels)]
        ending = any(side * other.size < 0 and other.covers(raised, -SHORT, QUIET) for other in earlier)
        if ending and abs(base + sizes[raised]) < abs(base) + threshold / 2:
            continue
        size = side * max(side * median(residuals[raised : raised + SHORT] - base), threshold)
        share = (residuals - base) / size
        lasting = _through_gaps(trailing_medians(share, SHORT) > 0.5, residuals)[raised:]
        lasting[0] = True
        stop = raised + bridged_runs(lasting, QUIET)[0][1]
        onset = _onset(share, max(raised - QUIET, 0), raised)
        steps.append(Episode(onset, stop if stop == len(share) else _end(share, onset, stop), float(size)))
    return steps


def _through_gaps(lasting: BoolArray, residuals: FloatArray) -> BoolArray:
    """While nothing is measured, a shift is taken to go on."""
    judged = np.isfinite(trailing_medians(residuals, SHORT))
    return np.asarray(lasting[np.maximum.accumulate(np.where(judged, np.arange(len(judged)), 0))])


def _onset(share: FloatArray, earliest: int, raised: int) -> int:
    """The likeliest first block of a series that rises from 0 to 1: where its sum less a half is lowest."""
    gains = np.nan_to_num(share[earliest : raised + 1] - 0.5, nan=-1e-9)
    return raised - int(np.argmax(np.cumsum(gains[::-1])))


def _end(share: FloatArray, onset: int, latest: int) -> int:
    """A trailing median outlasts its cause, so the end is found as the onset is."""
    return onset + 1 + int(np.argmax(np.cumsum(np.nan_to_num(share[onset:latest] - 0.5))))


def _without_overlaps(episodes: list[Episode]) -> list[Episode]:
    """A passing step inside a longer shift of the same direction is part of it. One that lasts is news."""
    kept: list[Episode] = []
    for episode in episodes:
        inside = (other.size * episode.size > 0 and episode.stop + QUIET < other.stop for other in kept)
        if not any(inside):
            kept.append(episode)
    return kept
