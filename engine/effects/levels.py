"""Where a guard stands, from its own readings: each is carried to other settings by the controls' effects."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray, block_means
from engine.core.series import BLOCK_S, finite, rows_in
from engine.effects.response import Response
from engine.effects.unit import Unit

_LOAD_BANDS = 8  # About as many as a control system's load curve has.
_KEPT_SHARE = 0.9  # Of the time. The rest are upsets, which no setting is chosen for.
_AHEAD = 2  # Blocks, from the readings that advice starts from to the time that it is followed.
_FEWEST_IN_BAND = 30  # Blocks. Fewer give no median to rely on.


@dataclass(frozen=True, eq=False)
class Level:
    """On the response's scale, and with the controls' part taken off, a guard is usually `bases` at `loads`.

    `misses` are how far it lay from that in each block of the history, and NaN where it was not read.
    """

    unit: Unit
    response: Response
    loads: FloatArray
    bases: FloatArray
    misses: FloatArray

    def scaled_at(self, inputs: FloatArray) -> FloatArray:
        base = np.interp(self.unit.loads_of(inputs), self.loads, self.bases)
        return np.asarray(base + self.response.form.terms(inputs) @ self.response.coefficients)

    def at(self, inputs: FloatArray) -> FloatArray:
        """Its usual value on each row."""
        return self.response.unscaled(self.scaled_at(inputs))

    def margin(self, limit: float, side: int, *, is_read: bool = False) -> float:
        """How far inside a limit it must be expected, to keep it. One that is read need only not wander."""
        misses = self.misses
        if is_read:
            misses = misses[_AHEAD:] - misses[:-_AHEAD]
        miss = np.quantile(side * known, _KEPT_SHARE) if len(known := finite(misses)) else 0.0
        return abs(self.response.rise(limit, -side * max(float(miss), 0.0)))


def level_of(unit: Unit, number: int, response: Response) -> Level:
    """After a change of response and before any new row, the old readings are all that there is."""
    measured, values = unit.measured[number], unit.outputs[number]
    values = values if np.isfinite(values).any() else measured.signals.target
    size = rows_in(BLOCK_S, measured.step_s)
    inputs = block_means(measured.signals.inputs, size)
    inputs = np.where(np.isnan(inputs), response.form.usual, inputs)
    # A laboratory's value fills only one row of its block.
    sums, counts = (block_means(each, size) for each in (np.nan_to_num(values), 1.0 * np.isfinite(values)))
    rests = response.scaled(sums / np.where(counts > 0, counts, np.nan))
    rests = rests - response.form.terms(inputs) @ response.coefficients
    loads, known = unit.loads_of(inputs), np.flatnonzero(np.isfinite(rests))
    count = int(np.clip(len(known) // _FEWEST_IN_BAND, 1, 1 if unit.load is None else _LOAD_BANDS))
    bands = np.array_split(known[np.argsort(loads[known])], count)
    middles, bases = (np.array([np.median(each[band]) for band in bands]) for each in (loads, rests))
    return Level(unit, response, middles, bases, rests - np.interp(loads, middles, bases))
