"""Following a drifting plant: a linear correction to a model, updated as measurements arrive.

The model's error is taken to be `fast(t) + offset(t) + slopes(t) · features(t) + noise`. The fast part dies
away, while the offset and the slopes wander, and a Kalman filter tracks all three. How quickly they wander
differs from plant to plant, so a bank of filters runs side by side, and each row trusts those that have
lately predicted best. No row is touched by a measurement that it may not read.
"""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.progress import Progress, Update, silent

# A filter a line, from a steady plant with a noisy analyser to a wandering one with a quiet analyser. In
# units of the noise's variance: the drift per row of the offset and of the slopes, and the fast part's
# variance. Last is the share of the fast part that is left a row later.
_BANK = np.array(
    [
        (1e-4, 1e-5, 0.1, 0.5),
        (1e-3, 1e-3, 1, 0.5),
        (1e-2, 1e-4, 5, 0.8),
        (1e-2, 1e-2, 1, 0.5),
        (3e-2, 3e-2, 5, 0.8),
        (0.1, 1, 10, 0.8),
        (0.3, 0.1, 30, 0.8),
        (1, 1e-2, 30, 0.95),
        (10, 1, 1000, 0.98),
        (100, 1e-3, 10, 0.5),
    ]
)
_OUTLIER_SIZES = 3.0
_TRUST_ROWS = 2000
_TRUST_SHARPNESS = 20.0


def corrected(
    runs: Sequence[FloatArray],
    features: FloatArray,
    measured: FloatArray,
    known: IntArray,
    typical_error: float,
    progress: Progress = silent,
) -> FloatArray:
    """The prediction on each row after correcting by its `known` leading measurements.

    `runs` are alternative uncorrected predictions, which agree on the rows that know no measurement.
    """
    bases = np.column_stack(runs)
    corrections = _filtered(measured[:, None] - bases, features, known, typical_error, progress)
    candidates = np.concatenate([bases[:, None], bases[:, None] + corrections], axis=1)
    return _trusted(candidates.reshape(len(bases), -1), measured, known, typical_error)


def _filtered(
    residuals: FloatArray, features: FloatArray, known: IntArray, typical_error: float, progress: Progress
) -> FloatArray:
    """(rows, filters, runs): each filter's forecast of each run's residual."""
    rows, runs = residuals.shape
    design = np.column_stack([np.ones((rows, 2)), np.nan_to_num(features)])
    size = design.shape[1]
    offset_drift, slope_drift, fast_variance, decay = _BANK.T
    drift = np.column_stack([fast_variance * (1 - decay**2), offset_drift, *[slope_drift] * (size - 2)])
    covariance = np.eye(size) * (1 + fast_variance)[:, None, None]
    variances = np.einsum("fii->fi", covariance)
    state = np.zeros((len(_BANK), size, runs))
    usual_surprise = np.full((len(_BANK), runs), typical_error)
    usable = np.isfinite(residuals.sum(axis=1))
    served = np.searchsorted(known, np.arange(rows + 2))
    forecasts = np.zeros((rows, len(_BANK), runs))
    for row in range(int(known[-1])):
        if row % 1000 == 0:
            progress(Update("Recalibrating", row / rows))
        state[:, 0] *= decay[:, None]
        covariance[:, 0] *= decay[:, None]
        covariance[:, :, 0] *= decay[:, None]
        variances += drift
        if usable[row]:
            spread = covariance @ design[row]
            gain = spread / (spread @ design[row] + 1)[:, None]
            # A purge or a spike must not drag the correction; a lasting step soon raises the limit.
            limit = _OUTLIER_SIZES * usual_surprise + 1e-3 * typical_error
            surprise = np.minimum(np.maximum(residuals[row] - design[row] @ state, -limit), limit)
            usual_surprise += 0.05 * (np.abs(surprise) - usual_surprise)
            state += gain[:, :, None] * surprise[:, None]
            covariance -= gain[:, :, None] * spread[:, None]
        start, stop = served[row + 1], served[row + 2]
        if stop > start:
            fast = (decay ** np.arange(start - row, stop - row)[:, None])[:, :, None] * state[:, 0]
            forecasts[start:stop] = fast + (design[start:stop, 1:] @ state[:, 1:]).swapaxes(0, 1)
    return forecasts


def _trusted(
    candidates: FloatArray, measured: FloatArray, known: IntArray, typical_error: float
) -> FloatArray:
    """The mean of (rows, candidates), weighted by how each did on the latest known rows."""
    totals = np.zeros((len(measured) + 1, candidates.shape[1]))
    misses = np.abs(candidates - measured[:, None])
    # What every candidate missed, such as a spike, says nothing about which is better.
    misses -= np.maximum(misses.min(axis=1, keepdims=True) - _OUTLIER_SIZES * typical_error, 0)
    np.cumsum(np.where(np.isfinite(misses).all(axis=1, keepdims=True), misses, 0), axis=0, out=totals[1:])
    recent = totals[known] - totals[np.maximum(known - _TRUST_ROWS, 0)] + 1e-12
    weights = np.exp(-_TRUST_SHARPNESS * (recent / recent.min(axis=1, keepdims=True) - 1))
    return np.asarray(np.sum(weights * candidates, axis=1) / weights.sum(axis=1))
