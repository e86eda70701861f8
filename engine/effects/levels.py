"""Where a guard stands, from its own readings: each is carried to other settings by the controls' effects."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.arrays import FloatArray, block_means
from engine.core.series import BLOCK_S, finite, rows_in
from engine.data.points import SAME_LOAD_SHARE
from engine.effects.operating_curves import hats
from engine.effects.response import Response
from engine.effects.steady_runs import load_groups
from engine.effects.unit import Unit

_LOAD_BANDS = 8  # About as many as a control system's load curve has.
_KEPT_SHARE = 0.85  # Of the time. The rest are upsets, and the effects' own errors are allowed for apart.
_AHEAD = 2  # Blocks, from the readings that advice starts from to the time that it is followed.
_FLAT_SHARE = 0.1  # The quantile of CO from which the search for its flat level starts.
_SLIGHT_PULL = 1e-3  # Of one block's weight. It only settles what no block does.
_KNEE_ROUNDS = 30  # Of Gauss-Newton, each of which takes half its step.
_STEEPEST = 9.0  # E-folds of CO. So many are past any limit, and more might overflow.
_FEWEST_IN_BAND = 30  # Blocks. Fewer give no median to rely on.


@dataclass(frozen=True, eq=False)
class Level:
    """On the response's scale, and with the controls' part taken off, a guard is usually `bases` at `loads`.

    `inputs` and `readings` are the history's blocks. A reading is on that scale, and NaN where there is none.
    """

    unit: Unit
    response: Response
    loads: FloatArray
    bases: FloatArray
    inputs: FloatArray
    readings: FloatArray

    @cached_property
    def misses(self) -> FloatArray:
        """How far it lay above its usual value in each block."""
        return self.readings - self.scaled_at(self.inputs)

    def scaled_at(self, inputs: FloatArray) -> FloatArray:
        base = np.interp(self.unit.loads_of(inputs), self.loads, self.bases)
        return np.asarray(base + self.response.form.terms(inputs) @ self.response.coefficients)

    def at(self, inputs: FloatArray) -> FloatArray:
        """Its usual value on each row."""
        return self.response.unscaled(self.scaled_at(inputs))

    def margin(self, limit: float, side: int, *, is_read: bool = False, share: float = _KEPT_SHARE) -> float:
        """How far inside a limit it must be expected, to keep it. One that is read need only not wander."""
        misses = self.misses
        if is_read:
            misses = misses[_AHEAD:] - misses[:-_AHEAD]
        miss = np.quantile(side * known, share) if len(known := finite(misses)) else 0.0
        return abs(self.response.rise(limit, -side * max(float(miss), 0.0)))

    def up_the_knee(self, level: FloatArray, before: FloatArray, after: FloatArray) -> FloatArray:
        """A second opinion beside `Response.after`, from CO's levels instead of its changes after moves.

        CO is flat until the flame lacks air, and then climbs exponentially. A low reading says little of how
        near that knee is, so the history does.
        """
        flat, weights = self._knee
        start, end = (self._knee_terms(inputs) @ weights for inputs in (before, after))
        return np.asarray(
            level + np.maximum(np.exp(start), level - flat) * np.expm1(np.minimum(end - start, _STEEPEST))
        )

    def _knee_terms(self, inputs: FloatArray) -> FloatArray:
        form, slopes = self.response.form, self.response.coefficients * (self.response.form.pairs[:, 1] == -1)
        controls, curve = (
            form.variables(inputs)[:, self.unit.controls],
            hats(self.unit.loads_of(inputs), self.loads),
        )
        return np.column_stack([form.terms(inputs) @ slopes, curve, controls])

    @cached_property
    def _knee(self) -> tuple[float, FloatArray]:
        """`flat + exp(gain × the straight effects + a curve of load + the controls)`, fitted to logarithms.

        What the history cannot tell stays as the effects have it.
        """
        known, floor = np.isfinite(self.readings), self.response.log_floor or 0.0
        logs, terms, count = (
            self.readings[known],
            self._knee_terms(self.inputs[known]),
            len(self.unit.controls),
        )
        start = np.concatenate([[np.quantile(logs, _FLAT_SHARE), 1], self.bases - 1, np.zeros(count)])
        values, pull = start.copy(), np.diag([_SLIGHT_PULL] * (len(start) - count) + [1.0] * count)
        for _ in range(_KNEE_ROUNDS):
            total = np.logaddexp(values[0], rising := terms @ values[1:])
            share = np.exp(rising - total)[:, None]
            slopes = np.hstack([1 - share, share * terms])
            step = slopes.T @ (logs - total) - pull @ (values - start)
            values += np.linalg.solve(slopes.T @ slopes + pull, step).clip(-1, 1) / 2
        return float(np.exp(values[0])) - floor, values[1:]


def level_of(unit: Unit, number: int, response: Response) -> Level:
    """After a change of response and before any new row, the old readings are all that there is."""
    measured, values = unit.measured[number], unit.outputs[number]
    values = values if np.isfinite(values).any() else measured.signals.target
    size = rows_in(BLOCK_S, measured.step_s)
    inputs = block_means(measured.signals.inputs, size)
    inputs = np.where(np.isnan(inputs), response.form.usual, inputs)
    # A laboratory's value fills only one row of its block.
    sums, counts = (block_means(each, size) for each in (np.nan_to_num(values), 1.0 * np.isfinite(values)))
    readings = response.scaled(sums / np.where(counts > 0, counts, np.nan))
    rests = readings - response.form.terms(inputs) @ response.coefficients
    loads, known = unit.loads_of(inputs), np.flatnonzero(np.isfinite(rests))
    count = int(np.clip(len(known) // _FEWEST_IN_BAND, 1, 1 if unit.load is None else _LOAD_BANDS))
    bands = np.array_split(known[np.argsort(loads[known])], count)
    if measured.target_tag in unit.tested_guards:
        groups = load_groups(loads, SAME_LOAD_SHARE * unit.full_load)
        bands = sorted((np.flatnonzero(groups == each) for each in set(groups)), key=lambda b: loads[b[0]])
    middles, bases = (np.array([np.median(each[band]) for band in bands]) for each in (loads, rests))
    return Level(unit, response, middles, bases, inputs, readings)
