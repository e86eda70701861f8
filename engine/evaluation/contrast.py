"""Whether one model really predicts better than another, on rows that are noisy and drift."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray

_BLOCKS = 6
_T_90 = 1.476
"""Student's t at 90%, one-sided, with the blocks' five degrees of freedom."""


@dataclass(frozen=True)
class Contrast:
    """`gain` is the share by which the challenger's mean absolute error is less; `clear` if not by luck."""

    gain: float
    clear: bool


def contrast(holder: FloatArray, challenger: FloatArray) -> Contrast:
    """Compare two models' held-out residuals on the rows that both cover.

    Neighbouring residuals are nearly copies, so the evidence is a few long blocks, not many rows. And a plant
    that has drifted rewards whichever model happens to err the same way, so a clear gain must remain once
    each model's mean error is taken off.
    """
    pair = np.array([holder, challenger])
    pair = pair[:, np.isfinite(pair).all(axis=0)]
    if pair.shape[1] < _BLOCKS or not pair[0].any():
        return Contrast(0.0, clear=False)
    sizes, centred = np.abs(pair), np.abs(pair - pair.mean(axis=1, keepdims=True))
    gain = 1 - float(sizes[1].mean() / sizes[0].mean())
    return Contrast(gain, _beyond_noise(sizes[0] - sizes[1]) and _beyond_noise(centred[0] - centred[1]))


def _beyond_noise(savings: FloatArray) -> bool:
    blocks = np.array([block.mean() for block in np.array_split(savings, _BLOCKS)])
    return bool(blocks.mean() > _T_90 * blocks.std(ddof=1) / np.sqrt(_BLOCKS))
