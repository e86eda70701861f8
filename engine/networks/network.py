"""A trained network as a member of a committee: scaling, weights and bounds, in the tags' own units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray
from engine.models.expression import Expression, Past, apply, clipped
from engine.models.lags import Lag
from engine.networks.layers import Layers
from engine.networks.recurrence import Feedback
from engine.networks.scaling import Scaling


@dataclass(frozen=True, eq=False)
class Network:
    """A linear model is a network without hidden nodes; a feedforward one reads no past outputs."""

    lags: tuple[Lag, ...]
    scaling: Scaling
    layers: Layers

    @property
    def order(self) -> int:
        return len(self.scaling.past_spread)

    @property
    def nodes(self) -> int:
        return self.layers.nodes

    @property
    def parameter_count(self) -> int:
        return self.layers.size

    def simulate(self, delayed: FloatArray, past: FloatArray) -> FloatArray:
        if self.order == 0:
            runs, steps, lags = delayed.shape
            return self.steady_state(delayed.reshape(runs * steps, lags)).reshape(runs, steps)
        feedback = Feedback.of(self.layers, self.scaling)
        drive = feedback.drive(self.scaling.inputs(delayed))
        return self.scaling.restore(feedback.run_long(drive, self.scaling.target(past)))

    def steady_state(self, delayed: FloatArray) -> FloatArray:
        feedback = Feedback.of(self.layers, self.scaling)
        return self.scaling.restore(feedback.settle(feedback.drive(self.scaling.inputs(delayed))))

    def features(self, delayed: FloatArray, past: FloatArray) -> FloatArray:
        columns = np.column_stack([self.scaling.inputs(delayed), self.scaling.past(past)])
        return np.column_stack([columns[:, 1:], np.tanh(columns @ self.layers.hidden.T)])

    def expression(self) -> Expression:
        scaling, layers = self.scaling, self.layers
        columns = [
            _standardised(clipped(lag, low, high), mean, spread)
            for lag, low, high, mean, spread in zip(
                self.lags, scaling.low, scaling.high, scaling.mean, scaling.spread, strict=True
            )
        ]
        past = [
            _standardised(Past(back + 1), scaling.target_mean, scaling.target_spread)
            for back in range(self.order)
        ]
        columns += [_weighted_sum(0.0, weights, past) for weights in scaling.past_map.T]
        nodes = [apply("tanh", _weighted_sum(weights[0], weights[1:], columns)) for weights in layers.hidden]
        weights = scaling.target_spread * np.concatenate([layers.direct[1:], layers.output])
        output = _weighted_sum(float(scaling.restore(layers.direct[:1])[0]), weights, [*columns, *nodes])
        return clipped(output, scaling.target_low, scaling.target_high)


def _standardised(value: Expression, mean: float, spread: float) -> Expression:
    return apply("divide", apply("add", value, -float(mean)), float(spread))


def _weighted_sum(constant: float, weights: FloatArray, values: Sequence[Expression]) -> Expression:
    terms = [apply("multiply", float(w), value) for w, value in zip(weights, values, strict=True) if w]
    return apply("add", float(constant), *terms)
