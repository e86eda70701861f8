"""How far predictions lie from measurements."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray


@dataclass(frozen=True)
class Errors:
    """In the target's unit, but for `r2`. `bias` is positive where the prediction is too high.

    With no rows to compare, every figure is NaN.
    """

    rmse: float
    mae: float
    bias: float
    r2: float
    rows: int


def errors_of(measured: FloatArray, predicted: FloatArray) -> Errors:
    """The errors over the rows that have both values."""
    both = np.isfinite(measured) & np.isfinite(predicted)
    if not both.any():
        return Errors(np.nan, np.nan, np.nan, np.nan, 0)
    miss = predicted[both] - measured[both]
    square, variance = float(np.mean(miss**2)), float(np.var(measured[both]))
    return Errors(
        rmse=square**0.5,
        mae=float(np.mean(np.abs(miss))),
        bias=float(np.mean(miss)),
        r2=1 - square / variance if variance > 0 else np.nan,
        rows=len(miss),
    )


def autocorrelation(residuals: FloatArray, most_lags: int) -> FloatArray:
    """The correlation of the residuals with themselves 0 to `most_lags` rows later.

    Missing rows keep their place and add nothing, so that a lag is a true distance in time.
    """
    known = np.isfinite(residuals)
    centred = np.where(known, residuals - (residuals[known].mean() if known.any() else 0.0), 0.0)
    spectrum = np.fft.rfft(centred, 2 * len(centred))
    products = np.fft.irfft(np.abs(spectrum) ** 2)[: min(most_lags + 1, len(centred))]
    return products / products[0] if products[0] > 0 else np.zeros(len(products))
