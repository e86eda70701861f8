"""An analyser's purges, as a historian shows them: held, flagged, or smoothed over by its compression."""

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, true_runs
from engine.core.constants import HOUR_S
from engine.nowcast.blocks import LONGEST_HOLD_S
from engine.plant.timeline import GAP_STEPS

_SHORTEST_S = 90.0  # No line is blown back and filled again in less.
_CHANCE = 1e-3  # A coarse reading repeats, but this seldom for as long as a purge.
_FEWEST = 5  # Fewer holds are faults, and no habit.
_STEEP, _STRAIGHT = 20, 0.25  # Noise seldom repeats a step of so many last digits. Interpolation often does.
_TIMERS_S = np.arange(600, 12 * HOUR_S + 1, 300)  # What a purge's timer may be set to.
_CLEAR = 10  # Standard errors, by which the step at a purge's end must stand out among so many tries.
_STILL = 0.55  # Of the usual step. In a smoothed purge the reading moves less.


def purge_times(held: BoolArray, seconds: FloatArray, step_s: float) -> tuple[float | None, float | None]:
    """The median length of the holds, and the median time from one to the next."""
    first, stop = true_runs(held)
    lengths = seconds[stop - 1] - seconds[first] + step_s
    waits = np.diff(seconds[~held])
    update_s = np.median(waits) if len(waits) else np.inf
    repeats = np.clip((waits > GAP_STEPS * update_s).sum() / (len(waits) + 1), _CHANCE, 0.5)
    least_s = max(_SHORTEST_S, update_s * np.log(_CHANCE) / np.log(repeats))
    long = (lengths >= least_s) & (lengths <= LONGEST_HOLD_S)
    if long.sum() < _FEWEST:
        return None, None
    return float(np.median(lengths[long])), float(np.median(np.diff(seconds[first[long]])))


def is_interpolated(values: FloatArray) -> bool:
    """Whether a historian has drawn straight lines between stored points, which shows the future."""
    steps = np.diff(values)
    digit = np.diff(np.unique(values[np.isfinite(values)])).min(initial=np.inf)
    # Each end of a step is rounded.
    repeated = (np.abs(steps[1:]) > _STEEP * digit) & (np.abs(np.diff(steps)) <= 2.5 * digit)
    return bool(repeated.sum() > max(_STRAIGHT * (np.abs(steps) > 0).sum(), _FEWEST))


def smoothed_purges(values: FloatArray, seconds: FloatArray, step_s: float) -> BoolArray:
    """Found by their timer: the reading hardly moves, and then steps, at the same moment of each cycle."""
    steps, ticks = np.abs(np.diff(values, prepend=np.nan)), np.round(seconds / step_s).astype(np.int64)
    known, found, clearest = np.isfinite(steps), np.zeros(len(values), dtype=bool), _CLEAR * np.nanstd(steps)
    for cycle in np.unique(np.round(_TIMERS_S / step_s).astype(np.int64).clip(1)):
        counts = np.bincount(ticks[known] % cycle, minlength=cycle).clip(1)
        means = np.bincount(ticks[known] % cycle, steps[known], cycle) / counts
        excess = (means - np.median(means)) * np.sqrt(counts) * (counts >= _FEWEST)
        if excess.max() > clearest:
            clearest, end = excess.max(), excess.argmax()
            length = np.argmin(np.roll(means, -end)[::-1] < _STILL * np.median(means))
            found = (end - 1 - ticks) % cycle < length
    return found
