"""What the best linear equation leaves unexplained: its drift, and how many independent rows it holds."""

from dataclasses import dataclass
from typing import Self

from engine.core.arrays import FloatArray
from engine.greybox.library import Library
from engine.greybox.sample import Sample
from engine.models.drift import block_rows_for, can_tell_drift, independent_rows, level_weight
from engine.models.lags import Lag


@dataclass(frozen=True)
class Noise:
    """The mean error of `block_rows` consecutive rows counts `level_weight` times: 1 where nothing drifts."""

    independent_rows: float = 1.0
    block_rows: int = 1
    level_weight: float = 1.0

    @classmethod
    def of(cls, sample: Sample, library: Library) -> Self:
        residuals = _linear_residuals(sample, library)
        lag = min(residuals, key=lambda rows: residuals[rows].var())
        least = residuals[lag]
        independent = max(independent_rows(least), 1.0)
        # Drift makes a slow lag look a little better than none, but only a slow plant makes it much better.
        response_rows = lag if least.var() < residuals[0.0].var() / 2 else 0.0
        block_rows = block_rows_for(len(sample.rows))
        if not can_tell_drift(block_rows, response_rows):
            return cls(independent)
        return cls(independent, block_rows, level_weight(least, sample.scored_among(block_rows)))


def _linear_residuals(sample: Sample, library: Library) -> dict[float, FloatArray]:
    """The residuals of a straight line in every input, by the time constant that it is run through."""
    columns = [sample.values(Lag(column)) for column in library.inputs]
    tried = [(), *((rows,) for rows in library.time_constants[::12])]
    return {float(sum(lags)): sample.target - sample.regression(columns, lags) for lags in tried}
