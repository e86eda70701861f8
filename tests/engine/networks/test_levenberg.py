import numpy as np
import pytest
from scipy.optimize import least_squares

from engine.models.lags import Lag
from engine.networks.derivatives import Pass
from engine.networks.fit import Structure
from engine.networks.layers import Layers
from engine.networks.levenberg import Decay, Stop, minimise
from engine.networks.linear import LinearFit
from engine.networks.record import Record
from engine.networks.samples import Samples
from engine.networks.trainer import Lesson
from tests.engine.networks.plants import three_nodes


@pytest.fixture
def lesson():
    record = Record.of(three_nodes(0, rows=400), (0, 1, 2))
    linear = LinearFit.of(record, Structure((Lag(0), Lag(1), Lag(2)), (), 0.0, 1.0))
    return Lesson(Samples.free_running(linear), Decay(1e-4, linear.network(np.ones(5)).layers))


def test_ends_where_an_independent_solver_can_gain_nothing(lesson):
    samples, centre = lesson.samples, np.append(np.zeros(15), lesson.decay.linear.direct)
    inputs, target = samples.inputs.reshape(-1, 4), samples.target.ravel()

    def residuals(weights):
        outputs = np.tanh(inputs @ weights[:12].reshape(3, 4).T) @ weights[12:15] + inputs @ weights[15:]
        return np.append((outputs - target) / np.sqrt(len(target)), 0.01 * np.delete(weights - centre, 15))

    start = lesson.start(3, np.random.default_rng(0))
    found, stop = minimise(start, samples, lesson.decay, 300, lambda _: None, tolerance=1e-8)
    oracle = least_squares(residuals, found.layers.vector(), method="lm")
    assert stop != Stop.STEPS
    assert np.sum(residuals(found.layers.vector()) ** 2) == pytest.approx(2 * oracle.cost, rel=1e-5)
    assert found.loss < Pass.of(start, samples).loss / 4


def test_says_when_the_steps_ran_out(lesson):
    seen = []
    _, stop = minimise(
        lesson.start(3, np.random.default_rng(0)), lesson.samples, lesson.decay, 2, seen.append
    )
    assert (stop, len(seen)) == (Stop.STEPS, 2)


def test_dropping_a_twin_node_costs_nothing(lesson):
    layers = minimise(lesson.start(3, np.random.default_rng(0)), lesson.samples, lesson.decay, 60, id)[
        0
    ].layers
    halved = layers.output * [0.5, 1, 1]
    twins = Layers(layers.hidden[[0, 1, 2, 0]], halved[[0, 1, 2, 0]], layers.direct)
    smaller = lesson.without_cheapest_node(Pass.of(twins, lesson.samples))
    assert smaller.nodes == 3
    assert Pass.of(smaller, lesson.samples).loss == pytest.approx(
        Pass.of(layers, lesson.samples).loss, rel=0.02
    )
