"""The rows of a recording, and the random and lagged signals that can be drawn on them."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from engine.core.arrays import BoolArray, FloatArray
from engine.simulator.settings import Fault

HOUR_S = 3600.0


@dataclass(frozen=True, eq=False)
class Timeline:
    rows: int
    step_s: float
    random: np.random.Generator

    @property
    def hours(self) -> FloatArray:
        return np.arange(self.rows, dtype=np.float64) * self.step_s / HOUR_S

    def during(self, fault: Fault) -> BoolArray:
        return (self.hours >= fault.start_h) & (self.hours < fault.start_h + fault.hours)

    def white(self) -> FloatArray:
        return self.random.standard_normal(self.rows)

    def wander(self, time_constant_s: float) -> FloatArray:
        """Stationary first-order noise with a standard deviation of 1."""
        keep = np.exp(-self.step_s / time_constant_s)
        shocks = self.white()
        shocks[1:] *= np.sqrt(1 - keep**2)
        return np.asarray(lfilter([1.0], [1.0, -keep], shocks))

    def steps(self, mean_hold_s: float) -> FloatArray:
        """Levels between −1 and 1, each held for a random time."""
        changes = self.random.random(self.rows) < self.step_s / mean_hold_s
        return self.random.uniform(-1, 1, self.rows + 1)[np.cumsum(changes)]

    def lagged(self, values: FloatArray, time_constant_s: float) -> FloatArray:
        """A first-order lag that starts at rest: y(t) = a y(t − 1) + (1 − a) u(t)."""
        keep = np.exp(-self.step_s / time_constant_s)
        return np.asarray(values[0] + lfilter([1 - keep], [1.0, -keep], values - values[0]))

    def ramped(self, values: FloatArray, duration_s: float) -> FloatArray:
        """Each step turned into a straight ramp."""
        width = max(1, self.rows_in(duration_s))
        return np.convolve(np.pad(values, (width - 1, 0), "edge"), np.ones(width), "valid") / width

    def delayed(self, values: FloatArray, delay_s: float) -> FloatArray:
        return np.pad(values, (self.rows_in(delay_s), 0), "edge")[: self.rows]

    def rows_in(self, duration_s: float) -> int:
        return round(duration_s / self.step_s)
