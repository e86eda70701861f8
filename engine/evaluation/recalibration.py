"""Following a drifting plant: a linear correction to a model, updated as measurements arrive.

The model's error is taken to be `fast(t) + offset(t) + slopes(t) · features(t) + noise`. The fast part dies
away, while the offset and the slopes wander, and a Kalman filter tracks all three. How quickly they wander
differs from plant to plant, so a bank of filters runs side by side, and each row trusts those that have
lately predicted best. No row is touched by a measurement that it may not read.
"""

from collections.abc import Callable, Sequence

import numpy as np

from engine.core.arrays import FloatArray, IntArray, block_means
from engine.core.progress import Progress, Update, silent
from engine.core.series import BLOCK_S, rows_in, trailing_medians
from engine.data.signals import Signals
from engine.evaluation.envelope import evenly
from engine.models.lags import past_outputs, row_ages
from engine.models.model import AnyModel
from engine.models.simulation import member_inputs, member_runs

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
_OUTLIER_SIZES = 3.0  # A surprise of more than this many usual ones is taken for a purge or a spike.
_SURPRISE_RATE = 0.05  # The usual surprise follows the last 20 rows or so, so a lasting step soon counts.
_LEAST_LIMIT = 1e-3  # Of the typical error, so that a run of exact rows cannot stop all learning.
_TRUST_ROWS = 2000  # Filters are judged on the latest rows, since the plant's rate of drift changes too.
_TRUST_SHARPNESS = 20.0  # A filter that errs 5% more than the best gets 1/e of its weight.
_PROGRESS_ROWS = 1000  # Often enough for Stop to act at once.
_DIRECTIONS, _REGIONS = 24, 24  # A filter's cost per row grows with the square of their sum.
_REGION_WIDTH = 0.25  # A squared distance, of a total variance of 1: neighbouring regions overlap.
_SAMPLE_ROWS = 5000  # Bounds the memory of a committee's features.
_FARTHEST = 8.0  # In standard deviations, so that a wild input cannot make a wild correction.
_OFFSET_BLOCKS = 3  # Half an hour: the fewest whose median passes over one bad block.


def recent_offsets(residuals: FloatArray, step_s: float | None) -> FloatArray:
    """How far the readings lay above a model just before each row; NaN where there were too few.

    It is the correction of a model that runs beside its analyser, and costs next to nothing.
    """
    size = rows_in(BLOCK_S, step_s)
    offsets = trailing_medians(block_means(residuals, size), _OFFSET_BLOCKS, fewest=2)
    # A block's offset is known only once the block is over.
    return np.asarray(np.append(np.nan, offsets)[np.arange(len(residuals)) // size])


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
        if row % _PROGRESS_ROWS == 0:
            progress(Update("Recalibrating", row / rows))
        state[:, 0] *= decay[:, None]
        covariance[:, 0] *= decay[:, None]
        covariance[:, :, 0] *= decay[:, None]
        variances += drift
        if usable[row]:
            spread = covariance @ design[row]
            gain = spread / (spread @ design[row] + 1)[:, None]
            limit = _OUTLIER_SIZES * usual_surprise + _LEAST_LIMIT * typical_error
            surprise = np.minimum(np.maximum(residuals[row] - design[row] @ state, -limit), limit)
            usual_surprise += _SURPRISE_RATE * (np.abs(surprise) - usual_surprise)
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


def drift_features(model: AnyModel, trained_on: Signals, signals: Signals) -> FloatArray:
    """(rows, features) for `signals`, each set having a total variance of about 1 in `trained_on`.

    First come the main directions of the model's inputs and hidden outputs. Then each row's share in a number
    of operating regions, so that an error at low load, say, is corrected at low load alone.
    """
    complete = np.flatnonzero(row_ages(trained_on, model.inputs) >= 0)
    sample = _raw_features(model, trained_on)(complete[evenly(len(complete), _SAMPLE_ROWS)])
    centre, spread = sample.mean(axis=0), np.where(np.ptp(sample, axis=0) > 1e-9, sample.std(axis=0), np.inf)
    sample = (sample - centre) / spread
    _, sizes, axes = np.linalg.svd(sample, full_matrices=False)
    # Halfway to whitening: drift is likelier along the main directions, but not confined to them.
    sizes = sizes[:_DIRECTIONS] / np.sqrt(len(sample)) + 1e-3
    projection = axes[:_DIRECTIONS].T / np.sqrt(sizes * sizes.sum())
    features = _raw_features(model, signals)
    chunks = np.array_split(np.arange(len(signals)), len(signals) // _SAMPLE_ROWS + 1)
    standard = (np.clip((features(rows) - centre) / spread, -_FARTHEST, _FARTHEST) for rows in chunks)
    directions = np.concatenate([chunk @ projection for chunk in standard])
    return np.column_stack([directions, _region_shares(sample @ projection, directions)])


def _raw_features(model: AnyModel, signals: Signals) -> Callable[[IntArray], FloatArray]:
    """A function of the rows that are wanted: a committee has too many features to hold for all at once."""
    ages = row_ages(signals, model.inputs)
    delayed = member_inputs(model, signals, ages)
    states = []
    for member, output in zip(model.members, member_runs(model, signals), strict=True):
        past = past_outputs(output, member.order, ages)
        states.append((member, np.where(np.isnan(past), output[:, None], past)))

    def on(rows: IntArray) -> FloatArray:
        hidden = (member.features(delayed[member.lags][rows], past[rows]) for member, past in states)
        return np.column_stack([signals.inputs[rows][:, model.inputs], *hidden])

    return on


def _region_shares(sample: FloatArray, points: FloatArray) -> FloatArray:
    from scipy.cluster.vq import kmeans

    centres, _ = kmeans(sample, sample[evenly(len(sample), _REGIONS)], thresh=1e-3)
    closeness = (2 * points @ centres.T - np.sum(centres**2, axis=1)) / _REGION_WIDTH
    weights = np.exp(closeness - closeness.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
