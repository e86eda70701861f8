"""Whether a model is good, rough or of no use, by how much of the target it explains on unseen rows."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from engine.core.arrays import FloatArray

# Each skill is the share by which the model's mean absolute error is less than that of a constant.
_GOOD = 0.5  # It halves the error, which is an R² of about 0.75.
_SOME_LEVEL = 0.2  # Less can come from one or two changes of level that an input happened to share.
_SOME_MOVES = 0.05  # An R² of about 0.1. Less leaves the prediction all but flat.
_BLOCKS = 20  # A day of a three-week record: the load moves within one, and the fuel hardly.
_FEWEST_BLOCK_ROWS = 10  # With fewer, a block's own mean would take up much of its moves.


class Grade(StrEnum):
    GOOD = "good"
    ROUGH = "rough"
    NO_USE = "no_use"


@dataclass(frozen=True)
class Skill:
    """`level` is over all unseen rows, and `test` over the test period, which is the latest.

    `moves` is that of a typical block of rows once its level is known, so drift does not lower it.
    """

    level: float
    test: float
    moves: float

    @property
    def grade(self) -> Grade:
        if min(self.level, self.test) >= _GOOD:
            return Grade.GOOD
        return Grade.ROUGH if self.level >= _SOME_LEVEL or self.moves >= _SOME_MOVES else Grade.NO_USE

    @property
    def only_drifts(self) -> bool:
        """Whether it follows the moves well, so that its level is all that it lacks."""
        return self.moves >= _GOOD


def skill_of(measured: FloatArray, residuals: FloatArray, test_start: int) -> Skill:
    """`residuals` are of fits that had not seen their rows."""
    rows = np.flatnonzero(np.isfinite(residuals))
    test, spread = rows[rows >= test_start], _spread(measured[rows])
    blocks = np.array_split(rows, np.clip(len(rows) // _FEWEST_BLOCK_ROWS, 1, _BLOCKS))
    return Skill(
        _gain(np.abs(residuals[rows]).mean(), spread),
        # A test period in which the plant hardly moved is held against the moves of the whole record.
        _gain(np.abs(residuals[test]).mean(), max(spread, _spread(measured[test]))),
        float(np.median([_gain(_spread(residuals[each]), _spread(measured[each])) for each in blocks])),
    )


def _spread(values: FloatArray) -> float:
    return float(np.abs(values - values.mean()).mean())


def _gain(error: float, spread: float) -> float:
    return float(1 - error / spread) if spread else 0.0
