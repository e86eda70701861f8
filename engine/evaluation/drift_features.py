"""The ways in which a plant may drift away from a model, as columns for a linear correction."""

from collections.abc import Callable

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.data.signals import Signals
from engine.evaluation.envelope import evenly
from engine.models.lags import delayed_inputs, past_outputs, row_ages
from engine.models.model import AnyModel
from engine.models.running import member_runs

_DIRECTIONS = 24
_REGIONS = 24
_REGION_WIDTH = 0.25
_SAMPLE_ROWS = 5000
_FARTHEST = 8.0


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
    delayed = {
        lags: delayed_inputs(signals, lags, ages) for lags in {member.lags for member in model.members}
    }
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
