import numpy as np
import pytest

from engine.core.progress import silent
from engine.models.lags import Lag, delayed_inputs, row_ages
from engine.models.model import Kind
from engine.models.simulation import free_run
from engine.networks.adam import back_propagate, random_layers
from engine.networks.deep import respond
from engine.networks.deep_training import search
from engine.networks.settings import NetworkSettings
from tests.engine.networks.plants import delayed, rms, steps
from tests.support import make_signals

SETTINGS = NetworkSettings(Kind.DEEP, committee=1)


def rugged(seed, rows):
    random = np.random.default_rng(seed)
    inputs = steps(random, rows, 3, count=3)
    first, second, third = inputs[:, 0], delayed(inputs[:, 1], 2), inputs[:, 2]
    output = np.sin(3 * first) * np.cos(3 * second) + np.abs(third) * first
    return make_signals(inputs, output + random.normal(0, 0.02, rows))


def test_the_gradient_agrees_with_finite_differences():
    random = np.random.default_rng(0)
    layers, columns, target = (
        random_layers([3, 4, 4], random),
        random.normal(size=(9, 3)),
        random.normal(size=9),
    )
    slopes = [np.empty_like(layer) for layer in layers]
    back_propagate(layers, columns, target, slopes)
    for layer, slope in zip(layers, slopes, strict=True):
        for place in np.ndindex(layer.shape):
            losses = []
            for change in (1e-6, -2e-6):
                layer[place] += change
                losses.append(np.mean((respond(columns, layers) - target) ** 2) / 2)
            layer[place] += 1e-6
            assert slope[place] == pytest.approx((losses[0] - losses[1]) / 2e-6, abs=1e-7)


def test_a_lag_with_a_span_is_a_mean_that_crosses_no_gap():
    values = np.random.default_rng(0).normal(size=40)
    signals = make_signals(values, values, restarts=[20])
    means = delayed_inputs(signals, [Lag(0, 2, 4)], row_ages(signals, [0]))[:, 0]
    expected = [values[np.maximum(row - np.arange(2, 6), row // 20 * 20)].mean() for row in range(40)]
    np.testing.assert_allclose(means, expected)


def test_a_rugged_law_with_a_delay_is_learnt():
    model, fresh = search(rugged(0, 9000), 7000, SETTINGS, silent).search.model, rugged(1, 1000)
    assert rms(free_run(model, fresh) - fresh.target) < 0.15 * fresh.target.std()
