"""Whether a model is good, rough or of no use, by how much of the target it explains on unseen rows."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from engine.core.arrays import FloatArray, block_means
from engine.data.analysis.correlation import correlation

# Each skill is the share by which the model's mean absolute error is less than that of a constant.
_GOOD = 0.5  # It halves the error, which is an R² of about 0.75.
_SOME_LEVEL = 0.2  # Less can come from one or two changes of level that an input happened to share.
_SOME_MOVES = 0.1  # An R² of about 0.2. Less leaves the prediction all but flat.
_BLOCKS = 20  # A day of a three-week record: the load moves within one, and the fuel hardly.
_FEWEST_BLOCK_ROWS = 10  # With fewer, a block's own mean would take up much of its moves.
_PACES = (50, 500)  # Blocks in a record. Slow causes show between long blocks, and weak ones between many.
_CLEAR = 3.5  # Standard errors of a correlation. Chance gives that once in thousands of records.
_QUIET = 0.02  # Of the level. An analyser's own calibration is no better.


class Grade(StrEnum):
    GOOD = "good"
    ROUGH = "rough"
    NO_USE = "no_use"


@dataclass(frozen=True)
class Skill:
    """`level` is over all unseen rows, and `test` over the test period, which is the latest.

    `moves` and `test_moves` are within blocks of rows whose level is known, so drift does not lower them.
    A model `follows` if it changes with the target more than chance explains. A `quiet` target hardly moved.
    """

    level: float
    test: float
    moves: float
    test_moves: float
    follows: bool
    quiet: bool

    @property
    def grade(self) -> Grade:
        if not self.follows:
            return Grade.NO_USE
        if min(self.level, self.test) >= _GOOD:
            return Grade.GOOD
        # Most of what a quiet target does is its analyser's noise, which no model explains.
        has_moves = self.moves > (0 if self.quiet else _SOME_MOVES)
        return Grade.ROUGH if has_moves or (self.level >= _SOME_LEVEL and self.test > 0) else Grade.NO_USE

    @property
    def only_drifts(self) -> bool:
        """Whether it follows the moves well, to the end, so that its level is all that it lacks."""
        return min(self.moves, self.test_moves) >= _GOOD


def skill_of(measured: FloatArray, residuals: FloatArray, test_start: int, *, in_time: bool = True) -> Skill:
    """`residuals` are of fits that had not seen their rows. Test points are not `in_time`."""
    known = np.isfinite(residuals)
    test = slice(int(known[:test_start].sum()), None)
    measured, residuals = measured[known], residuals[known]
    blocks = int(np.clip(len(measured) // _FEWEST_BLOCK_ROWS, 1, _BLOCKS))
    return Skill(
        *_gains(residuals, measured - measured.mean(), measured[test] - measured[test].mean(), test),
        *_gains(_within(residuals, blocks), moves := _within(measured, blocks), moves[test], test),
        follows=not in_time or any(_changes_agree(measured, measured - residuals, n) for n in _PACES),
        quiet=bool(np.abs(_within(measured, 1)).mean() < _QUIET * measured.mean()),
    )


def _gains(errors: FloatArray, moves: FloatArray, test_moves: FloatArray, test: slice) -> tuple[float, float]:
    """On all rows, and on the test period. If the plant hardly moved then, the whole record's moves count."""
    error, test_error, spread, own = (np.abs(x).mean() for x in (errors, errors[test], moves, test_moves))
    return (float(1 - error / spread), float(1 - test_error / max(spread, own))) if spread else (0.0, 0.0)


def _within(values: FloatArray, blocks: int) -> FloatArray:
    return np.concatenate([each - each.mean() for each in np.array_split(values, blocks)])


def _changes_agree(measured: FloatArray, predicted: FloatArray, blocks: int) -> bool:
    """Unrelated series that wander often share a trend, but not their changes (Granger and Newbold, 1974)."""
    size = max(len(measured) // blocks, 1)
    x, y = (np.diff(block_means(values, size)) for values in (measured, predicted))
    return bool(correlation(x, y) * np.sqrt(len(x)) > _CLEAR)
