"""An output's response to the controls, by the prediction-error method (Ljung, System Identification).

The changes of the output are `Σ G(changes of an input) + v`, with a delay and a first-order lag in each G,
and v autoregressive. Fitted together, these make a move count by what follows it and not by what led to it.
Only distinct moves carry a control's coefficients. Its other changes are explained apart, like the load's.
"""

from copy import copy
from itertools import compress

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine.core.arrays import BoolArray, FloatArray
from engine.core.series import filtered, lag_kernel, scatter
from engine.effects.history.causes import Causes, hidden_shifts
from engine.effects.unit import Unit
from engine.plant.tag import Quantity

_NOISE_ORDER = 12  # Enough rows to average out an analyser's noise, and to follow a loop's swing.
_PASSES = 2  # A further one moves the effects by far less than their standard errors.
_LEAD = 8  # Rows by which an output may seem to come before an input, whose sensor can be the slower one.
_DELAYS = range(-_LEAD, 16)
_TIME_CONSTANTS = (0.0, 0.7, 1.4, 2.8, 5.6, 11.0)
_LAG_ROWS = 36
_QUICK_ROWS = 6  # A response that is over by then shows its steady gain whatever its lag.
_OWN_KERNEL_CHI2 = 30.0  # By less than this, the best of all kernels may beat the shared one by chance.
_BEND_SHARE = 0.3  # Before the data speaks, a bend is expected to be this share of the slopes beside it.
_KNEE_BEND_SHARE = 0.05  # The same for CO, whose scale already holds its knee.
_WILD_DEVIATIONS = 4.0  # Huber's limit. A response is itself a large error until it is fitted, so it is wide.
_RUN_UP_ROWS = 4  # About as long as an operator watches a change before answering it.
_GROUP_ROWS = 30  # Errors further apart than this count as independent.

_KERNELS = np.array(
    [
        np.pad(lag_kernel(lag, _LAG_ROWS), (_LEAD + delay, _DELAYS[-1] - delay))
        for delay in _DELAYS
        for lag in _TIME_CONSTANTS
    ]
)
_KERNEL_DELAYS = np.repeat(_DELAYS, len(_TIME_CONSTANTS))
_TAIL = lag_kernel(_LAG_ROWS, 4 * _LAG_ROWS)  # What comes too late for any of the kernels.


class Fit:
    """Gauss-Newton steps on the gains and the noise model, with a search for each input's kernel.

    The rows that are `shifted` do not count. Unless they are given, the fit finds them.
    """

    def __init__(self, unit: Unit, causes: Causes, shifted: BoolArray | None, *, is_nox: bool) -> None:
        self._measured, self._output = np.isfinite(causes.output), np.nan_to_num(causes.output)
        self._causes, self._pairs, self._steps = causes, causes.form.pairs, causes.steps
        self._drivers = [terms[:, place] for place, terms in enumerate(self._steps.values())]
        self._drivers += [*causes.loops, *causes.others]
        self._tags = [unit.tags[column] for column in self._steps]
        self._signed = [is_nox and column in unit.reagents for column in self._steps]
        self._chosen, self._gains = [0] * len(self._drivers), np.zeros(len(self._drivers))
        self.shifted = np.zeros(len(self._output), dtype=bool) if shifted is None else shifted
        count = len(self._pairs)
        self.coefficients, self.covariance = np.zeros(count), np.zeros((count, count))
        if not self._steps or self._measured.sum() < 4 * (len(self._drivers) + count + _NOISE_ORDER):
            return
        self._residuals, self._weights = self._output, self._measured.astype(np.float64)
        lagged = _lagged(self._residuals)
        self._whitening = np.append(1.0, -np.linalg.lstsq(lagged.T @ lagged, lagged.T @ self._output)[0])
        self._share_kernel()
        self._columns = self._design()
        self._solve(self._columns, slice(count))
        for number in range(_PASSES):
            if shifted is None:
                self.shifted = hidden_shifts(self._residuals, causes.step_s)
            # Only timing tells a move's effect from that of a loop's answer, so then all share one kernel.
            if not (number or causes.loops) and self._search_kernels():
                self._columns = self._design()
            self.coefficients, self.covariance = self._solve(self._columns, slice(count))

    def settling(self, place: int) -> int:
        """The rows until all but a twentieth of the response to one of the moved controls is there."""
        return max(int(np.searchsorted(np.cumsum(_KERNELS[self._chosen[place]]), 0.95)) - _LEAD, 0)

    def is_slowest(self, place: int) -> bool:
        """Whether that response may be slower than any kernel."""
        delay, lag = divmod(self._chosen[place], len(_TIME_CONSTANTS))
        return delay == len(_DELAYS) - 1 or lag == len(_TIME_CONSTANTS) - 1

    def without_loops(self) -> FloatArray:
        """The output's changes, less what the loops did."""
        places = range(len(self._steps), len(self._steps) + len(self._causes.loops))
        parts = (self._gains[p] * self._through(self._drivers[p], _KERNELS[self._chosen[p]]) for p in places)
        return np.asarray(self._causes.output - sum(parts))

    def tails(self) -> tuple[FloatArray, FloatArray]:
        """How much each slope changes if part of its response may take hours, and the standard error."""
        moved = len(self._steps)
        slow = np.array([filtered(values, _TAIL) * self._measured for values in self._drivers[:moved]])
        design = np.vstack([self._columns, slow - self._columns[:moved]])
        slopes, covariance = copy(self)._solve(design, slice(moved))
        return slopes - self.coefficients[:moved], np.sqrt(np.diag(covariance))

    def run_ups(self) -> tuple[FloatArray, FloatArray]:
        """How far the output had already gone just before a move, as a slope, and the standard error."""
        window = np.append(np.full(_RUN_UP_ROWS, 1 / _RUN_UP_ROWS), 0.0)
        coming = np.array([filtered(d, window, _RUN_UP_ROWS) for d in self._drivers[: len(self._steps)]])
        coming *= self._weights * ~self.shifted
        inverse = np.linalg.pinv(coming @ coming.T)
        covariance = clustered(inverse, slice(None), coming, self._unmended, _GROUP_ROWS)
        return inverse @ coming @ self._unmended, np.sqrt(np.diag(covariance))

    def _through(self, values: FloatArray, kernel: FloatArray) -> FloatArray:
        return np.asarray(filtered(values, kernel, _LEAD) * self._measured)

    def _white(self, values: FloatArray) -> FloatArray:
        return filtered(values, self._whitening)

    def _share_kernel(self) -> None:
        """Start from the one kernel that suits all inputs, since most of it is the analyser's.

        A search of one input at a time would take a feed-forward flow for the echo of what it follows.
        """
        white = [self._white(driver * self._measured) for driver in self._drivers]
        errors, explained = self._white(self._output), np.full((len(_DELAYS), len(_TIME_CONSTANTS)), -np.inf)
        later = sliding_window_view(np.pad(errors, (0, _DELAYS[-1])), len(errors)).T.copy()
        for number, lag in enumerate(_TIME_CONSTANTS):
            columns = np.array([filtered(values, lag_kernel(lag, _LAG_ROWS)) for values in white])
            crossed = columns @ later
            gains = np.linalg.lstsq(columns @ columns.T, crossed)[0]
            right = (gains[np.flatnonzero(self._signed)] < 0).all(axis=0)
            explained[_LEAD:, number] = right * np.sum(gains * crossed, axis=0)
        self._shared = int(np.argmax(explained))
        self._chosen = [self._shared] * len(white)

    def _search_kernels(self) -> bool:
        """One input at a time, the kernel that explains most of what the others leave. True if any is new."""
        errors, width, before = self._white(self._unmended) - self._wild, _KERNELS.shape[1], self._chosen[:]
        apart, variance = np.abs(np.subtract.outer(np.arange(width), np.arange(width))), self._variance()
        for place, driver in enumerate(self._drivers):
            white = self._white(driver * self._measured)
            errors += self._gains[place] * self._through(white, _KERNELS[self._chosen[place]])
            crossed = _KERNELS @ np.correlate(np.pad(errors, (_LEAD, width - _LEAD - 1)), white)
            own = np.correlate(np.pad(white, (0, width - 1)), white)[apart]
            gains = crossed / (np.sum(_KERNELS @ own * _KERNELS, axis=1) + 1e-300)
            explained = gains * crossed
            explained[self._shared] += _OWN_KERNEL_CHI2 * variance
            best = int(np.argmax(explained * self._allowed(place, gains)))
            self._chosen[place], self._gains[place] = best, gains[best]
            errors -= gains[best] * self._through(white, _KERNELS[best])
        return self._chosen != before

    def _allowed(self, place: int, gains: FloatArray) -> BoolArray:
        """An effect follows its cause, unless the cause is itself read by a slow analyser."""
        causal = _KERNEL_DELAYS >= 0
        if place >= len(self._steps):
            return np.asarray(causal)
        if self._signed[place]:
            # A dosing loop answers NOx at once, and that would drown the reagent's own, later effect.
            return np.asarray(causal & (gains < 0) if (gains[causal] < 0).any() else causal)
        return np.asarray(causal | (self._tags[place].quantity is Quantity.OXYGEN))

    def _variance(self) -> float:
        return float(np.mean((self._white(self._residuals) * self._weights)[self._measured] ** 2))

    def _solve(self, design: FloatArray, wanted: slice) -> tuple[FloatArray, FloatArray]:
        """One step. It gives the `wanted` coefficients and their covariance."""
        count, moved = len(self._pairs), len(self._steps)
        white = np.array([*map(self._white, design), *_lagged(self._residuals).T])
        weights, target = self._weights * ~self.shifted, self._white(self._output)
        rooted = white * np.sqrt(weights)
        products = rooted @ rooted.T
        prior, variance = 1e-9 * np.diag(products) + 1e-100, self._variance()
        slopes = np.zeros(self._pairs.max() + 2)
        slopes[list(self._steps)] = np.abs(self._gains[:moved])
        bends = (_KNEE_BEND_SHARE if self._causes.has_base else _BEND_SHARE) * slopes[
            self._pairs[moved:]
        ].max(axis=1)
        prior[moved:count] += variance / (bends**2 + 1e-12 * variance + 1e-300)
        inverse = np.linalg.inv(products + np.diag(prior))
        solution = inverse @ (white @ (weights * target))
        errors = target - solution @ white
        self._whitening = self._whitening - np.append(0.0, solution[-_NOISE_ORDER:])
        self._residuals = self._output - solution[:-_NOISE_ORDER] @ design
        driven = count + len(self._drivers) - moved
        plain = driven + len(self._causes.purges)
        self._unmended = self._output - solution[:plain] @ design[:plain]
        self._gains = np.append(solution[:moved], solution[count:driven])
        limit = _WILD_DEVIATIONS * scatter(errors[self._measured])
        self._weights = self._measured * (limit / np.maximum(np.abs(errors), limit) if limit else 1.0)
        self._wild = errors * (1 - self._weights * ~self.shifted)
        return solution[wanted], clustered(
            inverse, wanted, white * weights, errors * (weights > 0), _GROUP_ROWS
        )

    def _design(self) -> FloatArray:
        """(columns, rows): the terms, the other causes, and shapes without gain that mend the kernels.

        They shift a response by part of a row, also forwards, as a historian's interpolation does. A
        reagent shifted forwards would explain its own cause, and a loop shifted at all would pass for a move.
        """
        terms, moved = np.zeros((len(self._pairs), len(self._output))), len(self._steps)
        for steps, column, chosen in zip(self._steps.values(), self._steps, self._chosen, strict=False):
            for term in np.flatnonzero((self._pairs == column).any(axis=1)):
                terms[term] += self._through(steps[:, term], _KERNELS[chosen])
        driven = [self._through(*each) for each in zip(self._drivers, _KERNELS[self._chosen], strict=True)]
        others = driven[moved + len(self._causes.loops) :]
        shapes = [np.diff(values, prepend=0.0) for values in (*driven[:moved], *others)]
        uncaused = [*compress(driven, np.logical_not(self._signed)), *others]
        shapes += [np.diff(values, append=0.0) for values in uncaused]
        for place in range(moved):
            if self.settling(place) > _QUICK_ROWS:
                # The steady gain of a slow response depends on a lag that lies between those of the kernels.
                shapes.append(filtered(shapes[place], np.trim_zeros(_KERNELS[self._chosen[place]])))
        return np.array([*terms, *driven[moved:], *self._causes.purges, *shapes]) * self._measured


def _lagged(values: FloatArray) -> FloatArray:
    """(rows, order): the values before each row, newest first."""
    return sliding_window_view(np.pad(values, (_NOISE_ORDER, 0)), _NOISE_ORDER)[:-1, ::-1]


def clustered(
    inverse: FloatArray, wanted: slice, columns: FloatArray, errors: FloatArray, group: int
) -> FloatArray:
    """The covariance of the `wanted` coefficients, widened where the moves disagree by more than their noise.

    `inverse` is that of the normal equations, and `columns` is (columns, rows).
    """
    plain = inverse[wanted, wanted] * (errors @ errors) / max(int(np.count_nonzero(errors)), 1)
    influences = np.add.reduceat(inverse[wanted] @ columns * errors, np.arange(0, len(errors), group), axis=1)
    widening = np.sqrt(np.maximum(np.sum(influences**2, axis=1) / (np.diag(plain) + 1e-300), 1))
    return np.asarray(plain * np.outer(widening, widening))
