"""How long an output takes to settle, from the delay and first-order lag that explain it best."""

from itertools import product

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.series import BLOCK_S, filtered, lag_kernel, rows_in
from engine.effects.operating_curves import regression

_DELAYS_S = (0, 60, 120, 180, 240, 360, 480, 720)
_LAGS_S = (0, 60, 90, 120, 180, 240, 330, 450, 600, 900)
_LAGS_TO_SETTLE = 3  # All but a twentieth of a step is then there, and a run's mean lacks about a hundredth.
_EXPLAINED_SHARE = 0.2  # Of the variance of the output's changes. With less, the timing is chance.
_CHANCE_ERRORS = 3.0  # Standard errors, by which a longer time must fit better to be sure.
_MOST_ROWS = 10_000


def settling_s(
    drivers: FloatArray, output: FloatArray, step_s: float, *, least: bool = False
) -> float | None:
    """None where the output hardly answers the (rows, drivers), or the rows are too slow to show how.

    The `least` time is the shortest that explains it about as well as the best one.
    """
    span = rows_in(BLOCK_S, step_s)
    steps = np.nan_to_num(np.diff(drivers[-_MOST_ROWS:], axis=0, prepend=np.nan))
    # Changes over some minutes stand out from the analyser's noise, and hardly hold any drift.
    changes = output[-_MOST_ROWS:][span:] - output[-_MOST_ROWS:][:-span]
    known = np.isfinite(changes)
    if span < 2 or known.sum() < 4 * (drivers.shape[1] + span) or not changes[known].any():
        return None
    left = {}
    for delay, lag in product(sorted({round(delay / step_s) for delay in _DELAYS_S}), _LAGS_S):
        kernel = np.pad(lag_kernel(lag / step_s, rows_in(6 * lag, step_s)), (delay, 0))
        columns = np.column_stack([filtered(each, np.convolve(kernel, np.ones(span))) for each in steps.T])
        columns = columns[span:][known]
        errors = changes[known] - columns @ regression(columns, changes[known])
        left[delay, lag] = float(errors @ errors / (changes[known] @ changes[known]))
    best = min(left.values())
    enough = best * (1 + least * _CHANCE_ERRORS**2 * span / known.sum())
    seconds = min(
        delay * step_s + _LAGS_TO_SETTLE * lag for (delay, lag), rest in left.items() if rest <= enough
    )
    # Each driver explains about one of the independent changes by chance.
    most = (1 - _EXPLAINED_SHARE) * (1 - drivers.shape[1] * span / known.sum())
    return seconds if best < most else None
