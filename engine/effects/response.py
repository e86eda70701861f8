"""An output's steady response to the controls: a quadratic, with the covariance of its coefficients."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.series import finite

_LOG_FLOOR_SHARE = 0.05  # Of the mean, added before a logarithm so that a reading of zero does no harm.
_BASE_NOISE_SHARE = 0.2  # Of a base. So much of a rise above it may hide in the noise.
_LEAST_FEED_SHARE = 0.1  # Of the usual. Below it the unit is hardly running, and a dose would have no bound.


@dataclass(frozen=True, eq=False)
class Quadratic:
    """The terms in which a response is linear: products of two of the standardised inputs and a constant 1.

    `pairs` are (terms, 2) columns, with -1 for the constant. A reagent counts by its dose: its flow over that
    of the NOx that it meets, which goes with the sum of each group of columns in `feeds`.
    """

    reagents: list[int]
    feeds: tuple[list[int], ...]
    usual: FloatArray
    centre: FloatArray
    spread: FloatArray
    pairs: IntArray

    def feed(self, inputs: FloatArray) -> FloatArray:
        """The flow of NOx to the reagent on each row, as a share of the usual."""
        feed = np.ones(len(inputs))
        for columns in self.feeds:
            if columns and (usual := self.usual[columns].sum()) > 0:
                feed *= (inputs[:, columns].sum(axis=1) / usual).clip(_LEAST_FEED_SHARE)
        return feed

    def dosed(self, inputs: FloatArray) -> FloatArray:
        dosed = inputs.copy()
        if self.reagents:
            dosed[:, self.reagents] /= self.feed(inputs)[:, None]
        return dosed

    @property
    def middle(self) -> FloatArray:
        """The inputs at which every variable is 0."""
        middle = self.centre.copy()
        middle[self.reagents] *= self.feed(middle[None])
        return middle

    def variables(self, inputs: FloatArray) -> FloatArray:
        return np.column_stack([(self.dosed(inputs) - self.centre) / self.spread, np.ones(len(inputs))])

    def terms(self, inputs: FloatArray) -> FloatArray:
        return np.asarray(self.variables(inputs)[:, self.pairs].prod(axis=2))

    def slopes(self, inputs: FloatArray, column: int) -> FloatArray:
        """(rows, terms): how much each term changes for one unit of an input."""
        partners = self.variables(inputs)[:, self.pairs[:, ::-1]]
        slopes = np.where(self.pairs == column, partners, 0.0).sum(axis=2) / self.spread[column]
        return np.asarray(slopes / self.feed(inputs)[:, None] if column in self.reagents else slopes)


@dataclass(frozen=True, eq=False)
class Response:
    """The steady output, or its logarithm where there is a `log_floor`, is `terms @ coefficients` + a level.

    For each input column that was moved, `settling` is the model's rows until the output has settled.
    """

    form: Quadratic
    coefficients: FloatArray
    covariance: FloatArray
    log_floor: float | None
    settling: dict[int, int]

    def scaled(self, values: FloatArray) -> FloatArray:
        return on_scale(values, self.log_floor)

    def unscaled(self, values: FloatArray) -> FloatArray:
        if self.log_floor is None:
            return values
        excess = np.exp(values)
        return (excess - self.log_floor - _least_excess(self.log_floor) ** 2 / excess).clip(0)

    def after(self, level: FloatArray, before: FloatArray, after: FloatArray) -> FloatArray:
        """The output at each row of inputs `after`, where it stands at `level` with those `before`."""
        change = (self.form.terms(after) - self.form.terms(before)) @ self.coefficients
        return self.unscaled(self.scaled(level) + change)

    def rise(self, level: float, change: float) -> float:
        """How far an output at this level rises by a change on the response's scale; 0 from an open end."""
        return 0.0 if np.isinf(level) else float(self.unscaled(self.scaled(np.array(level)) + change) - level)

    def effect(self, level: float, terms: FloatArray) -> tuple[float, float]:
        """What a small change of the terms does to an output at this level, and its standard error."""
        floor = self.log_floor
        gain = 1.0 if floor is None else float(np.hypot(max(level, 0.0) + floor, 2 * _least_excess(floor)))
        return gain * float(terms @ self.coefficients), gain * float(np.sqrt(terms @ self.covariance @ terms))

    def slope(self, level: float, point: FloatArray, column: int) -> tuple[float, float]:
        """The same for one unit of an input, where the inputs stand at `point`."""
        return self.effect(level, self.form.slopes(point[None], column)[0])

    def clearness(self, first: int, second: int) -> float:
        """The coefficient of one of the form's pairs, in standard errors."""
        term = self.form.pairs.tolist().index([first, second])
        return float(self.coefficients[term] / np.sqrt(self.covariance[term, term] + 1e-300))


def log_floor_of(values: FloatArray) -> float:
    return _LOG_FLOOR_SHARE * float(np.abs(finite(values)).mean()) or 1.0


def on_scale(values: FloatArray, log_floor: float | None) -> FloatArray:
    """A negative floor is a base, from which the output rises. The logarithm is rounded off towards it."""
    if log_floor is None:
        return values
    excess = np.maximum(values, 0) + log_floor
    return np.asarray(np.log((excess + np.hypot(excess, 2 * _least_excess(log_floor))) / 2))


def _least_excess(log_floor: float) -> float:
    return _BASE_NOISE_SHARE * max(-log_floor, 0.0)
