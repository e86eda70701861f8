"""A network as a member of a committee: its weights, scaling and bounds, and how it is run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isqrt
from typing import NamedTuple, Self

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.models.dynamics import Dynamics
from engine.models.expression import Expression, Past, apply, clipped, evaluate
from engine.models.lags import Lag
from engine.models.ratios import Ratio
from engine.models.requirements import ceiling_of
from engine.models.ridge import spreads
from engine.models.transform import Transform

MARGIN = 0.25
"""How far past the range of the training data, as a share of it, inputs are followed and outputs may go."""
_SAME = 1e-13
"""Pieces of a run join where they differ by no more than rounding."""
_SHORTEST_PIECE, _FEWEST_PIECES = 150, 4
"""A piece must be long enough to forget a wrong start, and with fewer the extra sweeps would save nothing."""
_NEWTON_STEPS, _SETTLING_STEPS = 25, 80
"""Newton's method can cycle, so bisection takes over, with enough halvings left to reach rounding."""
_WIDE = 64
"""With this many runs side by side, arithmetic outweighs the cost of the loop over time."""


@dataclass(frozen=True, eq=False)
class Layers:
    """`direct · x + output · tanh(hidden @ x)`. Column 0 of x is the constant 1, which carries the biases."""

    hidden: FloatArray
    output: FloatArray
    direct: FloatArray

    @classmethod
    def linear(cls, direct: FloatArray) -> Self:
        return cls(np.empty((0, len(direct))), np.empty(0), direct)

    @classmethod
    def from_vector(cls, vector: FloatArray, width: int) -> Self:
        nodes = (len(vector) - width) // (width + 1)
        return cls(
            vector[: nodes * width].reshape(nodes, width), vector[nodes * width : -width], vector[-width:]
        )

    @property
    def nodes(self) -> int:
        return len(self.output)

    @property
    def size(self) -> int:
        return self.hidden.size + self.output.size + self.direct.size

    def vector(self) -> FloatArray:
        return np.concatenate([self.hidden.ravel(), self.output, self.direct])

    def respond(self, columns: FloatArray) -> FloatArray:
        """The output for (width, rows) columns."""
        return self.direct @ columns + self.output @ np.tanh(self.hidden @ columns)


@dataclass(frozen=True, eq=False)
class Scaling:
    """`mean`, `spread`, `low` and `high` have an entry per delayed input.

    Past outputs become the last one and the changes between them, divided by `past_spread`. Successive
    outputs are nearly equal, so a node would otherwise need huge weights to see which way they are moving.
    With a `transform`, `target_mean` and `target_spread` are of the transformed target.
    """

    mean: FloatArray
    spread: FloatArray
    low: FloatArray
    high: FloatArray
    target_mean: float
    target_spread: float
    target_low: float
    target_high: float
    past_spread: FloatArray
    transform: Transform | None = None

    @classmethod
    def of(
        cls,
        delayed: FloatArray,
        target: FloatArray,
        past_spread: FloatArray,
        transform: Transform | None = None,
    ) -> Self:
        """The scaling for complete rows of (rows, lags) inputs and their target."""
        margin = MARGIN * np.ptp(delayed, axis=0)
        lowest, inner = -_upper_bound(-target), transform.inner(target) if transform else target
        floor = MARGIN * float(target.min()) if transform else 0.0
        return cls(
            mean=delayed.mean(axis=0),
            spread=spreads(delayed),
            low=delayed.min(axis=0) - margin,
            high=delayed.max(axis=0) + margin,
            target_mean=float(inner.mean()),
            target_spread=float(inner.std()),
            # A concentration that has never been negative will not become so.
            target_low=max(lowest, floor) if target.min() >= 0 else lowest,
            target_high=_upper_bound(target),
            past_spread=past_spread,
            transform=transform,
        )

    @property
    def past_map(self) -> FloatArray:
        """The matrix that turns scaled past outputs into their columns."""
        order = len(self.past_spread)
        changes = np.eye(order, k=1) - np.eye(order)
        changes[:1, :1] = 1.0
        return changes / self.past_spread

    @property
    def scaled_bounds(self) -> tuple[float, float]:
        low, high = self.target(np.array([self.target_low, self.target_high]))
        return float(low), float(high)

    def inputs(self, delayed: FloatArray) -> FloatArray:
        """The constant 1 and the bounded, scaled inputs, along the last axis."""
        columns = np.ones((*delayed.shape[:-1], len(self.mean) + 1))
        columns[..., 1:] = (np.clip(delayed, self.low, self.high) - self.mean) / self.spread
        return columns

    def input_expressions(self, columns: Sequence[Expression]) -> list[Expression]:
        return [
            _standardised(clipped(column, low, high), mean, spread)
            for column, low, high, mean, spread in zip(
                columns, self.low, self.high, self.mean, self.spread, strict=True
            )
        ]

    def past(self, outputs: FloatArray) -> FloatArray:
        return self.target(outputs) @ self.past_map

    def target(self, values: FloatArray) -> FloatArray:
        if self.transform:  # The logarithm of one reading near zero would outweigh all else.
            values = self.transform.inner(np.clip(values, self.target_low, self.target_high))
        return (values - self.target_mean) / self.target_spread

    def restore(self, scaled: FloatArray) -> FloatArray:
        inner = self.target_mean + self.target_spread * scaled
        return self.transform.outer(inner) if self.transform else inner


def _upper_bound(values: FloatArray) -> float:
    ceiling = ceiling_of(values)
    return float(values.max()) + MARGIN * float(np.ptp(values)) if ceiling is None else ceiling


class Guide(NamedTuple):
    """After each of (steps, runs), a run's past moves by `shares` of its distance from `measured`."""

    shares: FloatArray
    measured: FloatArray


@dataclass(frozen=True, eq=False)
class Feedback:
    """A network split into what the inputs drive and what past outputs add.

    Both matrices have a column per hidden node, and a last one for the direct path.
    """

    from_inputs: FloatArray
    from_past: FloatArray
    output: FloatArray
    low: float
    high: float

    @classmethod
    def of(cls, layers: Layers, scaling: Scaling) -> Self:
        weights = np.vstack([layers.hidden, layers.direct]).T
        inputs = len(scaling.mean) + 1
        return cls(
            weights[:inputs], scaling.past_map @ weights[inputs:], layers.output, *scaling.scaled_bounds
        )

    def drive(self, inputs: FloatArray) -> FloatArray:
        """The inputs' part of each node's sum and of the direct path."""
        flat = inputs.reshape(-1, inputs.shape[-1]) @ self.from_inputs
        return flat.reshape(*inputs.shape[:-1], self.from_inputs.shape[1])

    def run(
        self,
        drive: FloatArray,
        starts: FloatArray,
        restarts: BoolArray | None = None,
        guide: Guide | None = None,
    ) -> tuple[FloatArray, FloatArray]:
        """The (steps, runs) outputs for a (steps, runs, nodes + 1) drive, and the past that each step read.

        `starts` is (steps, runs, order). A run takes its past from it at step 0 and at `restarts`.
        """
        steps, runs, _ = drive.shape
        past, outputs = np.empty((steps + 1, runs, len(self.from_past))), np.empty((steps, runs))
        past[0] = starts[0]
        restarting = set() if restarts is None else set(np.flatnonzero(restarts.any(axis=1)).tolist())
        for step, output in enumerate(outputs):
            now, following = past[step], past[step + 1]
            if restarts is not None and step in restarting:
                now[restarts[step]] = starts[step, restarts[step]]
            sums = np.dot(now, self.from_past)
            sums += drive[step]
            np.dot(np.tanh(sums[:, :-1]), self.output, out=output)
            output += sums[:, -1]
            following[:, 0] = np.minimum(np.maximum(output, self.low, out=output), self.high, out=output)
            following[:, 1:] = now[:, :-1]
            if guide:
                following += (guide.shares[step] * (guide.measured[step] - output))[:, None]
        return outputs, past[:-1]

    def run_long(self, drive: FloatArray, past: FloatArray) -> FloatArray:
        """The (runs, steps) outputs for a (runs, steps, nodes + 1) drive, from a (runs, order) past.

        A long run is cut into pieces that are stepped side by side, each from where the one before it ended
        in the last sweep, until they all join. A stable network forgets a wrong start, so that takes two or
        three sweeps; at worst each sweep makes one more piece exact.
        """
        runs, steps, width = drive.shape
        length = max(_SHORTEST_PIECE, isqrt(steps))
        if steps < _FEWEST_PIECES * length or runs >= _WIDE:
            return self.run(drive.swapaxes(0, 1), past[None])[0].T
        pieces, order = -(-steps // length), past.shape[1]
        padded = np.pad(drive, [(0, 0), (0, pieces * length - steps), (0, 0)], mode="edge")
        cut = padded.reshape(runs * pieces, length, width).swapaxes(0, 1)
        starts = np.repeat(past, pieces, axis=0)
        follows = np.arange(runs * pieces) % pieces > 0
        outputs = np.empty((length, runs * pieces))
        pending = np.arange(runs * pieces)
        while len(pending):
            outputs[:, pending] = self.run(cut[:, pending], starts[None, pending])[0]
            handed_on = np.roll(outputs[: -order - 1 : -1].T, 1, axis=0)
            pending = np.flatnonzero(follows & (np.abs(handed_on - starts).max(axis=1) > _SAME))
            starts[pending] = handed_on[pending]
        return outputs.T.reshape(runs, -1)[:, :steps]

    def settle(self, drive: FloatArray) -> FloatArray:
        """The output that reproduces itself under each row of a held drive.

        Newton's method inside a bracket, which the bounds on the output always provide.
        """
        if not len(self.from_past):
            return self._respond(drive)
        gains = self.from_past.sum(axis=0)
        settled = np.where(np.isfinite(drive).all(axis=1), 0.0, np.nan)
        rows = np.flatnonzero(settled == 0)
        below, above = np.full(len(rows), self.low - 1), np.full(len(rows), self.high + 1)
        for attempt in range(_SETTLING_STEPS):
            level = settled[rows]
            sums = drive[rows] + level[:, None] * gains
            nodes = np.tanh(sums[:, :-1])
            free = nodes @ self.output + sums[:, -1]
            excess = free - level
            below, above = np.where(excess > 0, level, below), np.where(excess > 0, above, level)
            slope = (1 - nodes**2) @ (self.output * gains[:-1]) + gains[-1]
            newton = level + excess / np.maximum(1 - slope, 1e-9)
            trusted = (below <= newton) & (newton <= above) & (attempt < _NEWTON_STEPS)
            settled[rows] = np.clip(np.where(trusted, newton, (below + above) / 2), self.low, self.high)
            moving = np.abs(settled[rows] - level) > 1e-12
            rows, below, above = rows[moving], below[moving], above[moving]
            if not len(rows):
                break
        return settled

    def _respond(self, sums: FloatArray) -> FloatArray:
        return np.clip(np.tanh(sums[:, :-1]) @ self.output + sums[:, -1], self.low, self.high)


@dataclass(frozen=True, eq=False)
class Network:
    """A linear model is a network without hidden nodes; a feedforward one reads no past outputs.

    The layers see `own_lags` and then the `ratios`, which alone read the rest of the `lags`.
    """

    lags: tuple[Lag, ...]
    scaling: Scaling
    layers: Layers
    oscillation: Dynamics | None = None
    ratios: tuple[Ratio, ...] = ()

    @property
    def own_lags(self) -> tuple[Lag, ...]:
        return self.lags[: len(self.scaling.mean) - len(self.ratios)]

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
        drive = feedback.drive(self._inputs(delayed))
        return self.scaling.restore(feedback.run_long(drive, self.scaling.target(past)))

    def steady_state(self, delayed: FloatArray) -> FloatArray:
        feedback = Feedback.of(self.layers, self.scaling)
        return self.scaling.restore(feedback.settle(feedback.drive(self._inputs(delayed))))

    def features(self, delayed: FloatArray, past: FloatArray) -> FloatArray:
        columns = np.column_stack([self._inputs(delayed), self.scaling.past(past)])
        return np.column_stack([columns[:, 1:], np.tanh(columns @ self.layers.hidden.T)])

    @property
    def transform(self) -> Transform | None:
        return self.scaling.transform

    def shifted(self, by: float) -> Self:
        return replace(self, scaling=replace(self.scaling, target_mean=self.scaling.target_mean + by))

    def expression(self) -> Expression:
        scaling, layers = self.scaling, self.layers
        columns = scaling.input_expressions([*self.own_lags, *(ratio.expression for ratio in self.ratios)])
        past: list[Expression] = [Past(back + 1) for back in range(self.order)]
        if scaling.transform:
            bounded = (clipped(each, scaling.target_low, scaling.target_high) for each in past)
            past = list(map(scaling.transform.inner_expression, bounded))
        past = [_standardised(each, scaling.target_mean, scaling.target_spread) for each in past]
        columns += [_weighted_sum(0.0, weights, past) for weights in scaling.past_map.T]
        nodes = [apply("tanh", _weighted_sum(weights[0], weights[1:], columns)) for weights in layers.hidden]
        weights = scaling.target_spread * np.concatenate([layers.direct[1:], layers.output])
        level = scaling.target_mean + scaling.target_spread * layers.direct[0]
        output = _weighted_sum(level, weights, [*columns, *nodes])
        output = scaling.transform.outer_expression(output) if scaling.transform else output
        return clipped(output, scaling.target_low, scaling.target_high)

    def _inputs(self, delayed: FloatArray) -> FloatArray:
        return self.scaling.inputs(columns_of(delayed, self.lags, len(self.own_lags), self.ratios))


def columns_of(delayed: FloatArray, lags: Sequence[Lag], own: int, ratios: Sequence[Ratio]) -> FloatArray:
    """The first `own` of the delayed inputs and then the ratios, along the last axis."""
    if not ratios:
        return delayed
    values = dict(zip(lags, np.moveaxis(delayed, -1, 0), strict=True))
    derived = (evaluate(ratio.expression, values)[..., None] for ratio in ratios)
    return np.concatenate([delayed[..., :own], *derived], axis=-1)


def _standardised(value: Expression, mean: float, spread: float) -> Expression:
    return apply("divide", apply("add", value, -float(mean)), float(spread))


def _weighted_sum(constant: float, weights: FloatArray, values: Sequence[Expression]) -> Expression:
    terms = [apply("multiply", float(w), value) for w, value in zip(weights, values, strict=True) if w]
    return apply("add", float(constant), *terms)
