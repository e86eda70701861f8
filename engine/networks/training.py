"""Training a network kind: the search on training and validation rows, and the refit on all rows."""

import numpy as np

from engine.core.progress import Progress, Update
from engine.data.signals import Signals
from engine.models.lags import Lag
from engine.models.model import Kind, Model, Search
from engine.models.ridge import fit_ridge
from engine.models.running import free_run
from engine.networks.fit import NetworkFit, Trace
from engine.networks.layers import Layers
from engine.networks.network import Network
from engine.networks.scaling import Scaling
from engine.networks.settings import NetworkSettings


def search(
    signals: Signals, validation_start: int, settings: NetworkSettings, progress: Progress
) -> NetworkFit:
    settings.check()
    progress(Update("Fitting", 0.0))
    held_out = free_run(_linear(signals.between(0, validation_start)), signals)
    held_out[:validation_start] = np.nan
    found = Search(_linear(signals), held_out, ("A linear model was fitted.",))
    return NetworkFit(found, settings, Trace(np.empty(0), np.empty(0), ()), (), 0.0, 0.0)


def refit(fit: NetworkFit, signals: Signals, progress: Progress) -> Model[Network]:
    progress(Update("Refitting", 0.0))
    return _linear(signals)


def _linear(signals: Signals) -> Model[Network]:
    rows = np.isfinite(signals.inputs).all(axis=1) & np.isfinite(signals.target)
    scaling = Scaling.of(signals.inputs[rows], signals.target[rows], np.empty(0))
    ridge = fit_ridge(scaling.inputs(signals.inputs)[:, 1:], scaling.target(signals.target))
    lags = tuple(Lag(column) for column in range(signals.inputs.shape[1]))
    layers = Layers.linear(np.append(ridge.intercept, ridge.coefficients))
    return Model(Kind.LINEAR, (Network(lags, scaling, layers),), (1.0,))
