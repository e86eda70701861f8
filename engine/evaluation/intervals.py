"""90% intervals, set by errors on rows that the prediction had not seen."""

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.constants import Z_90
from engine.models.level import AHEAD, level_ahead

LEVEL = 0.9

_FEWEST_ERRORS = 20  # With fewer, the 90% rank is hardly more than the largest error.
_MOST_WIDENING = 3.0  # Far outside the envelope, a row's status warns better than an endless interval.
_MOST_WIDENING_AHEAD = 1.4  # Less, since what moves the held-out errors' level is partly extrapolation.
# The window of a tracking interval spans many updates, because the errors between two move together.
_WINDOW_ERRORS, _WINDOW_UPDATES = 500, 20


def half_width(misses: FloatArray) -> float:
    """The size that 90% of these errors stay within; the rank is that of split conformal prediction."""
    sizes = np.abs(misses[np.isfinite(misses)])
    return float(np.quantile(sizes, min(1.0, LEVEL * (1 + 1 / len(sizes))), method="higher"))


def cautious_half_width(misses: FloatArray, forward_from: int) -> float:
    """Rows from `forward_from` on were predicted from earlier rows alone, as new data will be.

    Their errors show the plant's drift, but one calm period must not make the interval narrower.
    """
    forward = misses[forward_from:]
    return max(half_width(misses), half_width(forward) if np.isfinite(forward).any() else 0.0)


def widened(width: float | FloatArray, distance: FloatArray, most: float = _MOST_WIDENING) -> FloatArray:
    """The half-width on each row. It grows with the distance outside the envelope, as errors do."""
    return np.asarray(width * np.sqrt(np.clip(distance, 1.0, most**2)))


def drift_ahead(fitted: FloatArray, held_out: FloatArray, forward_from: int) -> tuple[FloatArray, FloatArray]:
    """The half-width at each distance `AHEAD`, and the moments of the level there.

    A fit takes up some of the drift, so its `fitted` errors understate that. Held-out errors overstate it,
    since their level also steps from one fold's fit to the next. The two count equally.
    """
    unseen = level_ahead(held_out)
    moments = (level_ahead(fitted).moments + unseen.moments) / 2
    noise = cautious_half_width(unseen.deviations, int(np.isfinite(held_out[:forward_from]).sum()))
    return np.hypot(noise, Z_90 * np.sqrt(np.diag(moments))), moments


def free_half_widths(
    widths: FloatArray | None, usual: float, drift: float, distance: FloatArray, ahead: FloatArray
) -> FloatArray:
    """Of a free run, on rows that lie `ahead` of the data by so many of its own lengths.

    Rows within that data get the `usual` one. Formats 1 and 2 have no `widths`, but a random walk's `drift`.
    """
    if widths is not None:
        own = np.interp(ahead, AHEAD, widths, left=min(usual, widths[-1]))
        return widened(own, distance, _MOST_WIDENING_AHEAD)
    return np.hypot(widened(usual, distance), drift * np.sqrt(np.clip(ahead, 0, 1)))


def tracking_half_widths(misses: FloatArray, known: IntArray, initial: FloatArray) -> FloatArray:
    """The half-width on each row from the latest errors among its `known` leading rows.

    `initial` holds until enough have arrived.
    """
    scored = np.flatnonzero(np.isfinite(misses))
    arrived = np.searchsorted(scored, known) // _FEWEST_ERRORS * _FEWEST_ERRORS
    counts, first_rows = np.unique(arrived, return_index=True)
    widths = initial.copy()
    for count, start, stop in zip(counts, first_rows, [*first_rows[1:], len(known)], strict=True):
        lead = start - (known[start - 1] if start else 0)
        if count:
            window = max(_WINDOW_ERRORS, _WINDOW_UPDATES * lead)
            widths[start:stop] = half_width(misses[scored[max(0, count - window) : count]])
    return widths


def coverage(misses: FloatArray, widths: FloatArray) -> float:
    """The share of measured rows that lie inside their interval; NaN where there are none."""
    scored = np.isfinite(misses)
    return float(np.mean(np.abs(misses[scored]) <= widths[scored])) if scored.any() else np.nan
