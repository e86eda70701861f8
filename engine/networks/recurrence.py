"""Stepping a network on its own past outputs, many runs at once. Everything here is in scaled units."""

from dataclasses import dataclass
from math import isqrt
from typing import Self

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.networks.layers import Layers
from engine.networks.scaling import Scaling

_SAME = 1e-13
_SHORTEST_PIECE = 150
_WIDE = 64
"""With this many runs side by side, arithmetic outweighs the cost of the loop over time."""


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
        self, drive: FloatArray, starts: FloatArray, restarts: BoolArray | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """The (steps, runs) outputs for a (steps, runs, nodes + 1) drive, and the past that each step read.

        `starts` is (steps, runs, order). A run takes its past from it at step 0 and at `restarts`.
        """
        steps, runs, _ = drive.shape
        past = np.empty((steps + 1, runs, len(self.from_past)))
        past[0] = starts[0]
        restarting = set() if restarts is None else set(np.flatnonzero(restarts.any(axis=1)).tolist())
        for step in range(steps):
            now = past[step]
            if restarts is not None and step in restarting:
                now[restarts[step]] = starts[step, restarts[step]]
            sums = np.dot(now, self.from_past)
            sums += drive[step]
            outputs = np.dot(np.tanh(sums[:, :-1]), self.output)
            outputs += sums[:, -1]
            np.minimum(np.maximum(outputs, self.low, out=outputs), self.high, out=past[step + 1, :, 0])
            past[step + 1, :, 1:] = now[:, :-1]
        outputs = past[1:, :, 0].copy()
        if restarts is not None and restarting - {0}:
            # A restart has overwritten the output of the step before it.
            before = np.nonzero(restarts[1:])
            outputs[before] = self._respond(drive[before] + past[before] @ self.from_past)
        return outputs, past[:-1]

    def run_long(self, drive: FloatArray, past: FloatArray) -> FloatArray:
        """The (runs, steps) outputs for a (runs, steps, nodes + 1) drive, from a (runs, order) past.

        A long run is cut into pieces that are stepped side by side, each from where the one before it ended
        in the last sweep, until they all join. A stable network forgets a wrong start, so that takes two or
        three sweeps; at worst each sweep makes one more piece exact.
        """
        runs, steps, width = drive.shape
        length = max(_SHORTEST_PIECE, isqrt(steps))
        if steps < 4 * length or runs >= _WIDE:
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
        for attempt in range(80):
            level = settled[rows]
            sums = drive[rows] + level[:, None] * gains
            nodes = np.tanh(sums[:, :-1])
            free = nodes @ self.output + sums[:, -1]
            excess = free - level
            below, above = np.where(excess > 0, level, below), np.where(excess > 0, above, level)
            slope = (1 - nodes**2) @ (self.output * gains[:-1]) + gains[-1]
            newton = level + excess / np.maximum(1 - slope, 1e-9)
            trusted = (below <= newton) & (newton <= above) & (attempt < 25)
            settled[rows] = np.clip(np.where(trusted, newton, (below + above) / 2), self.low, self.high)
            moving = np.abs(settled[rows] - level) > 1e-12
            rows, below, above = rows[moving], below[moving], above[moving]
            if not len(rows):
                break
        return settled

    def _respond(self, sums: FloatArray) -> FloatArray:
        return np.clip(np.tanh(sums[:, :-1]) @ self.output + sums[:, -1], self.low, self.high)
