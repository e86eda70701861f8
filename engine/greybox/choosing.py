"""Which equation of the front to recommend."""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import FloatArray
from engine.greybox.scoring import Score

_VALIDATION_BLOCKS = 2
"""With the default split, these are about as long as the search's own blocks, and so count alike."""

_MOST_NOISE = 0.01
"""One odd block can make a large gain look uncertain, so no more than this share of the error is given up."""


def smallest_within_noise(scores: Sequence[Score], validation_residuals: FloatArray) -> int:
    """The first of the equations whose priced error is within one standard error of the least.

    The errors are compared in pairs, on the search's blocks and on those of the validation period.
    `validation_residuals` has a row for each equation.
    """
    residuals = validation_residuals[:, np.isfinite(validation_residuals).all(axis=0)]
    blocks = [block for block in np.array_split(residuals, _VALIDATION_BLOCKS, axis=1) if block.size]
    unseen = (np.sqrt(np.mean(block**2, axis=1)) for block in blocks)
    errors = np.column_stack([[score.block_errors for score in scores], *unseen])
    errors *= [[score.markup] for score in scores]
    best = errors[errors.mean(axis=1).argmin()]
    excess = errors - best
    noise = np.minimum(excess.std(axis=1, ddof=1) / np.sqrt(len(best)), _MOST_NOISE * best.mean())
    return int(np.argmax(excess.mean(axis=1) <= noise))
