"""Whether a plant calls for the square law."""

from collections.abc import Callable

import numpy as np

from engine.core.arrays import FloatArray
from engine.data.signals import Signals
from engine.greybox.bend import Bend, straightened
from engine.greybox.library import Library
from engine.greybox.sample import Sample, search_sample
from engine.greybox.variables import significant
from engine.models.lags import Lag

_SLOW_ROWS = 8.0
"""Where the output follows sooner, the terms can bend it themselves, and the equation reads more easily."""
_CLEAR_GAIN = 0.05


def choose_bend(signals: Signals, library: Library) -> Bend | None:
    """The square law, where a slow plant is clearly better fitted with it by parabolas in every input."""
    if library.pinned or not library.time_constants or not np.nanmin(signals.target, initial=np.inf) > 0:
        return None
    plain = search_sample(signals, library.inputs, library.max_delay)
    error, response_rows = _best_fit(plain, library, np.asarray)
    if response_rows < _SLOW_ROWS:
        return None
    bend = Bend(significant(float(np.nanmedian(signals.target))))
    bent = search_sample(straightened(signals, bend), library.inputs, library.max_delay)
    return bend if _best_fit(bent, library, bend.outer)[0] < (1 - _CLEAR_GAIN) * error else None


def _best_fit(
    sample: Sample, library: Library, output_of: Callable[[FloatArray], FloatArray]
) -> tuple[float, float]:
    """The least RMS error in the output over some pairs of lags, and the sum of their time constants."""
    columns = [sample.values(Lag(column)) for column in library.inputs]
    columns += [(column - column.mean()) ** 2 for column in columns]
    measured, fits = output_of(sample.target + sample.origin), []
    for lags in [(), *((rows, rows / 3) for rows in library.time_constants[::4])]:
        misses = output_of(sample.regression(columns, lags) + sample.origin) - measured
        fits.append((float(np.sqrt(np.mean(misses**2))), sum(lags)))
    return min(fits)
