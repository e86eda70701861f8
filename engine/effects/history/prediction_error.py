"""An output's response to the controls, by the prediction-error method (Ljung, System Identification).

The changes of the output are `Σ G(changes of an input) + v`, with a delay and a first-order lag in each G,
and v autoregressive. Fitted together, these make a move count by what follows it and not by what led to it.
Only distinct moves carry a control's coefficients. Its other changes are explained apart, like the load's.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine.core.arrays import BoolArray, FloatArray
from engine.core.series import filtered, finite, lag_kernel, median, scatter
from engine.effects.history.moves import History, Moves, recent_past
from engine.effects.operating_curves import regression
from engine.effects.response import Quadratic, Response, log_floor_of, on_scale
from engine.effects.unit import Unit
from engine.plant.tag import Quantity

_NOISE_ORDER = 16  # Enough rows to average out an analyser's noise, and to follow a loop's swing.
_PASSES = 3  # A further one moves the effects by far less than their standard errors.
_LEAD = 8  # Rows by which an output may seem to come before an input, whose sensor can be the slower one.
_DELAYS = range(-_LEAD, 16)
_TIME_CONSTANTS = (0.0, 0.7, 1.4, 2.8, 5.6, 11.0)
_LAG_ROWS = 36
_MOST_INTERACTING = 5  # More controls have more pairs than a history has moves.
_BEND_SHARE = 0.3  # Before the data speaks, a bend is expected to be this share of the slopes beside it.
_WILD_DEVIATIONS = 4.0  # Huber's limit. A response is itself a large error until it is fitted, so it is wide.
_GROUP_ROWS = 60  # Errors further apart than this count as independent.
_ANSWERING_F = 3.0  # The F ratio from which a control is taken to answer the others' moves.

_KERNELS = np.array(
    [
        np.pad(lag_kernel(lag, _LAG_ROWS), (_LEAD + delay, _DELAYS[-1] - delay))
        for delay in _DELAYS
        for lag in _TIME_CONSTANTS
    ]
)
_KERNEL_DELAYS = np.repeat(_DELAYS, len(_TIME_CONSTANTS))


def quadratic_of(unit: Unit, history: History, moved: Sequence[int]) -> Quadratic:
    """For the `moved` columns: a slope, a bend, a slope that changes with load, and their interactions."""
    usual = np.array([median(values) for values in history.inputs.T])
    pairs = [(column, -1) for column in moved] + [(column, column) for column in moved]
    pairs += [(column, unit.load) for column in moved if unit.load is not None and column != unit.load]
    pairs += combinations(moved, 2) if len(moved) <= _MOST_INTERACTING else []
    form = Quadratic(
        unit.reagents, unit.feeds, usual, usual, usual, np.array(pairs, dtype=np.int64).reshape(-1, 2)
    )
    known = [finite(values) for values in form.dosed(history.inputs).T]
    centre = np.array([values.mean() if len(values) else 0.0 for values in known])
    spread = np.array([values.std() if len(values) else 0.0 for values in known])
    return replace(form, centre=centre, spread=np.where(spread > 0, spread, 1.0))


def fit_response(
    unit: Unit, form: Quadratic, number: int, followers: FloatArray, history: History, moves: dict[int, Moves]
) -> Response:
    """The response of one modelled output to the input columns that have these `moves` in its `history`.

    `followers` is (controls, inputs), and not zero where an input moves with a control.
    """
    model = unit.measured[number]
    unmoved = [column for column in form.pairs[:, 0].tolist() if column not in moves]
    form = replace(form, pairs=form.pairs[~np.isin(form.pairs, unmoved).any(axis=1)])
    inputs = np.nan_to_num(np.where(np.isnan(history.inputs), form.usual, history.inputs))
    changes = np.nan_to_num(history.changes(form.dosed(history.inputs)))
    halfway = inputs - np.nan_to_num(history.changes(history.inputs)) / 2
    changes[:, unit.reagents] *= form.feed(halfway)[:, None]
    # A quadratic's change is exactly its slope half-way, times the move.
    steps = {c: form.slopes(halfway, c) * (changes[:, c] * moves[c].rows)[:, None] for c in moves}
    others = _other_changes(unit, followers, np.nan_to_num(history.changes(history.inputs)), halfway, moves)
    # CO, and the NOx that a reagent leaves, change by shares. Before a reagent NOx hardly varies twofold.
    by_shares = model.target_tag.quantity.is_emission and bool(number or unit.reagents)
    floor = log_floor_of(model.signals.target) if by_shares else None
    fit = _Fit(unit, form, history.changes(on_scale(history.output, floor)), steps, others, not number)
    settling = {column: history.size * fit.settling(column) for column in moves}
    return Response(form, fit.coefficients, fit.covariance, floor, settling, fit.anticipated)


def _other_changes(
    unit: Unit, followers: FloatArray, changes: FloatArray, inputs: FloatArray, moves: dict[int, Moves]
) -> list[FloatArray]:
    """Every change of an input but the moves, standardised.

    What follows a move, such as air flow, is part of its effect. A loop's answer to a move is set apart from
    the loop's other changes, since those answer a hidden cause and would give it the wrong gain.
    """
    moved = [changes[:, column] * moves[column].rows for column in moves if column not in unit.reagents]
    for column, found in moves.items():
        changes[np.ix_(found.rows, followers[unit.controls.index(column)] != 0)] = 0
    others = list(changes.T)
    if moved:
        past = recent_past(np.column_stack(moved))
        for column in unit.controls:
            answer = past @ regression(past, others[column])
            if answer @ answer > _ANSWERING_F * past.shape[1] * others[column].var():
                others[column] = others[column] - answer
                others.append(answer)
    if unit.load is not None:
        others.append(changes[:, unit.load] * (inputs[:, unit.load] - inputs[:, unit.load].mean()))
    return [values / values.std() for values in others if values.std() > 0]


class _Fit:
    """Gauss-Newton steps on the gains and the noise model, between searches for each input's kernel."""

    def __init__(
        self,
        unit: Unit,
        form: Quadratic,
        output: FloatArray,
        steps: dict[int, FloatArray],
        others: list[FloatArray],
        is_nox: bool,
    ) -> None:
        self._measured, self._output, self._pairs = np.isfinite(output), np.nan_to_num(output), form.pairs
        self._steps, self._others = steps, others
        self._drivers = [*(terms[:, place] for place, terms in enumerate(steps.values())), *others]
        self._tags = [unit.tags[column] for column in steps]
        self._signed = [is_nox and column in unit.reagents for column in steps]
        self._kernels = [_KERNELS[0]] * len(self._drivers)
        self._gains = np.zeros(len(self._drivers))
        self.anticipated = dict.fromkeys(steps, False)
        self.coefficients, self.covariance = np.zeros(len(form.pairs)), np.zeros((len(form.pairs),) * 2)
        if not steps or self._measured.sum() < 4 * (len(self._drivers) + len(form.pairs) + _NOISE_ORDER):
            return
        self._residuals, self._weights = self._output, self._measured.astype(np.float64)
        lagged = _lagged(self._residuals)
        self._whitening = np.append(1.0, -np.linalg.lstsq(lagged.T @ lagged, lagged.T @ self._output)[0])
        self._share_kernel()
        for _ in range(_PASSES):
            self._search_kernels()
            self._solve()

    def settling(self, column: int) -> int:
        """The rows until all but a twentieth of the response is there."""
        kernel = self._kernels[list(self._steps).index(column)]
        return max(int(np.searchsorted(np.cumsum(kernel), 0.95)) - _LEAD, 0)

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
        later = sliding_window_view(np.pad(errors, (0, _DELAYS[-1])), len(errors))
        for number, lag in enumerate(_TIME_CONSTANTS):
            columns = np.array([filtered(values, lag_kernel(lag, _LAG_ROWS)) for values in white])
            crossed = np.array([columns @ values for values in later]).T
            gains = np.linalg.lstsq(columns @ columns.T, crossed)[0]
            right = (gains[np.flatnonzero(self._signed)] < 0).all(axis=0)
            explained[_LEAD:, number] = right * np.sum(gains * crossed, axis=0)
        self._kernels = [_KERNELS[np.argmax(explained)]] * len(white)
        self._solve()

    def _search_kernels(self) -> None:
        """One input at a time, the kernel that explains most of what the others leave."""
        errors, width = self._white(self._unmended) - self._wild, _KERNELS.shape[1]
        apart = np.abs(np.subtract.outer(np.arange(width), np.arange(width)))
        for place, driver in enumerate(self._drivers):
            white = self._white(driver * self._measured)
            errors += self._gains[place] * self._through(white, self._kernels[place])
            crossed = _KERNELS @ np.correlate(np.pad(errors, (_LEAD, width - _LEAD - 1)), white)
            own = np.correlate(np.pad(white, (0, width - 1)), white)[apart]
            gains = crossed / (np.sum(_KERNELS @ own * _KERNELS, axis=1) + 1e-300)
            best = int(np.argmax(gains * crossed * self._allowed(place, gains, gains * crossed)))
            self._kernels[place], self._gains[place] = _KERNELS[best], gains[best]
            errors -= gains[best] * self._through(white, _KERNELS[best])

    def _allowed(self, place: int, gains: FloatArray, explained: FloatArray) -> BoolArray:
        """An effect follows its cause, unless the cause is itself read by a slow analyser."""
        causal = _KERNEL_DELAYS >= 0
        if place >= len(self._steps):
            return np.asarray(causal)
        self.anticipated[list(self._steps)[place]] = bool(not causal[np.argmax(explained)])
        if self._signed[place]:
            # A dosing loop answers NOx at once, and that would drown the reagent's own, later effect.
            return np.asarray(causal & (gains < 0) if (gains[causal] < 0).any() else causal)
        return np.asarray(causal | (self._tags[place].quantity is Quantity.OXYGEN))

    def _solve(self) -> None:
        count, moved = len(self._pairs), len(self._steps)
        design = self._design()
        white = np.column_stack([*map(self._white, design.T), _lagged(self._residuals)])
        weighted, target = white * self._weights[:, None], self._white(self._output)
        products = weighted.T @ white
        prior = 1e-9 * np.diag(products) + 1e-300
        variance = float(np.mean((self._white(self._residuals) * self._weights)[self._measured] ** 2))
        slopes = np.zeros(self._pairs.max() + 2)
        slopes[list(self._steps)] = np.abs(self._gains[:moved])
        bends = _BEND_SHARE * slopes[self._pairs[moved:]].max(axis=1)
        prior[moved:count] += variance / (bends**2 + 1e-12 * variance + 1e-300)
        inverse = np.linalg.inv(products + np.diag(prior))
        solution = inverse @ (weighted.T @ target)
        errors = target - white @ solution
        self._whitening[1:] -= solution[-_NOISE_ORDER:]
        self._residuals = self._output - design @ solution[:-_NOISE_ORDER]
        plain = count + len(self._others)
        self._unmended = self._output - design[:, :plain] @ solution[:plain]
        self.coefficients = solution[:count]
        self._gains = np.append(solution[:moved], solution[count:plain])
        self.covariance = _covariance(inverse, weighted, errors * self._measured, count)
        limit = _WILD_DEVIATIONS * scatter(errors[self._measured])
        self._weights = self._measured * (limit / np.maximum(np.abs(errors), limit) if limit else 1.0)
        self._wild = errors * (1 - self._weights)

    def _design(self) -> FloatArray:
        """The terms, the other changes, and for each move two shapes without gain that mend its kernel."""
        terms, shapes = np.zeros((len(self._output), len(self._pairs))), []
        for place, (column, steps) in enumerate(self._steps.items()):
            for term in np.flatnonzero((self._pairs == column).any(axis=1)):
                terms[:, term] += self._through(steps[:, term], self._kernels[place])
            kernel = self._kernels[place]
            rise = np.diff(kernel, prepend=0.0, append=0.0)
            slow_rise = np.convolve(rise, np.trim_zeros(kernel))
            shapes += [self._through(self._drivers[place], shape) for shape in (rise, slow_rise)]
        others = map(self._through, self._others, self._kernels[len(self._steps) :])
        return np.column_stack([terms, *others, *shapes])


def _lagged(values: FloatArray) -> FloatArray:
    """(rows, order): the values before each row, newest first."""
    return sliding_window_view(np.pad(values, (_NOISE_ORDER, 0)), _NOISE_ORDER)[:-1, ::-1]


def _covariance(inverse: FloatArray, columns: FloatArray, errors: FloatArray, count: int) -> FloatArray:
    """Of the first `count` coefficients, widened where the moves disagree by more than their noise."""
    plain = inverse[:count, :count] * (errors @ errors) / max(int(np.count_nonzero(errors)), 1)
    starts = np.arange(0, len(errors), _GROUP_ROWS)
    influences = np.add.reduceat(columns * errors[:, None], starts) @ inverse[:, :count]
    widening = np.sqrt(np.maximum(np.sum(influences**2, axis=0) / (np.diag(plain) + 1e-300), 1))
    return np.asarray(plain * np.outer(widening, widening))
