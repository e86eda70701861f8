"""Each group's effect at like load, with errors that allow for drift.

The rows are averaged in cells: one for each group in each window of time. A cell's mean is the sum of its
group's effect, a curve of load, a level that drifts (an Ornstein-Uhlenbeck process) and scatter. Generalised
least squares then compares a group mostly with its neighbours in time, as far as the drift makes that better.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.constants import HOUR_S
from engine.core.errors import InputError
from engine.core.series import BLOCK_S
from engine.effects.operating_curves import curve_terms, regression
from engine.explain.like_load import LikeLoad
from engine.explain.rows import UnitRows

_CHANCE = 0.025  # On either side, for 95% intervals.
_FINE = 8  # Windows in a usual stretch of a group.
_LATE = 1 / 3  # Of a usual stretch. An effect that comes late has come by then.
_SHORTEST_S = 1800.0  # Of a window. The furnace and its analysers settle well within it.
_MIXED_S = 4 * HOUR_S  # A window that holds long steady running too, and little drift.
_WINDOWS = (60, 4000)  # In the record. Fewer show too little of the drift, and more only take time.
_LIKE_S = 1800.0  # A group needs so long, or all of its time, at loads at which others ran too.
_CLUSTER = 3 * _FINE  # Windows. The errors at both ends of a stretch go together, so most must share one.
_LASTING, _SCATTER = (1, 6, 36, 216), (0.03, 0.3, 3, 30)  # The noises that are tried. See `_Noise`.
_SPARE_CELLS, _CELLS_PER_TERM = 5, 10  # Beyond the terms that must be fitted; for each term that may be.
_LONG = 8  # A stretch is long if the record holds fewer of its length. It shows little of such slow drift.
_MOST_LEVERAGE = 0.9  # A group's only cell is fitted exactly, and shows no error at all.
_RIDGE = 1e-10  # What the cells cannot tell gets a vast error. A pseudo-inverse would give it none.
_ROUNDING = 1e-6  # Of a level. No error is smaller.

_Noise = tuple[float, float]
"""For how many windows the drift lasts, and the variance of a full cell over that of one window's drift."""
_USUAL_NOISE, _NO_DRIFT = (36, 0.3), (1, 1e9)


@dataclass(frozen=True, eq=False)
class Contrasts:
    """The groups' `effects` against their `mean`, by time. NaN for a group that cannot be compared.

    There are two `covariances`, of which the larger counts: the fitted noise's, and that of the errors as
    they fell, so that one upset does not make a group stand out. A `repeated` group ran twice or more.
    """

    mean: float
    effects: FloatArray
    covariances: FloatArray
    shares: FloatArray
    freedom: FloatArray
    repeated: BoolArray

    def student(self, tests: float = 1) -> FloatArray:
        """For each group, the errors that chance passes once in twenty sets of so many tests (Bonferroni)."""
        from scipy.special import stdtrit  # The window starts without it.

        return np.asarray(stdtrit(self.freedom, 1 - _CHANCE / max(tests, 1)))

    def margins(self, tests: float = 1) -> FloatArray:
        return np.asarray(self.student(tests) * np.sqrt(self.covariances.diagonal(0, 1, 2).max(axis=0)))

    def any_stands_out(self, tests: float) -> bool:
        """Whether a group differs from the mean, in one of so many tags."""
        return bool((np.abs(self.effects) > self.margins(tests * np.count_nonzero(self.shares))).any())

    def excess(self, group: int, others: FloatArray, tests: float = 1) -> tuple[float, float]:
        """A group's effect less the mean of the others by these weights, and its margin."""
        weights = np.where(np.arange(len(others)) == group, 0, -others)
        weights /= -weights.sum() or np.nan
        student = self.student(tests)[[group, int(weights.argmin())]].max()
        weights[group] = 1
        variance = np.abs(self.covariances @ weights @ weights).max()
        return float(weights[weights != 0] @ self.effects[weights != 0]), float(student * np.sqrt(variance))

    @property
    def differing(self) -> BoolArray:
        """(groups, groups): whether two differ by more than chance, among all the pairs."""
        count, own = self.repeated.sum(), self.covariances.diagonal(0, 1, 2)
        student = self.student(count * (count - 1) / 2)
        variances = np.abs(own[:, :, None] + own[:, None] - 2 * self.covariances).max(axis=0)
        margins = np.maximum.outer(student, student) * np.sqrt(variances)
        apart = np.abs(np.subtract.outer(self.effects, self.effects)) > margins
        return np.asarray(apart & np.outer(self.repeated, self.repeated))

    @property
    def worst(self) -> int | None:
        """The highest that stands out. Against the lowest third, one good group would make all others bad."""
        ranked = [each for each in np.argsort(-self.effects).tolist() if self.repeated[each]]
        usual = self.shares * np.isin(np.arange(len(self.shares)), ranked[: len(ranked) - len(ranked) // 3])
        high, tests = self.effects > self.margins(), len(ranked) / 2  # Only one side is tested.
        return next((g for g in ranked if high[g] and np.greater(*self.excess(g, usual, tests))), None)


class Cells:
    """The slots that have a group among the `codes`, in cells in order of time.

    A group that shares no load with the others is left out. Where most of the time belongs to groups that
    ran only once, as cargoes do, they are the drift. It is then left in, and the means are `unadjusted`.
    Where the groups divide `parents`, as load does a mill pattern, a stretch is the parent's.
    With `late`, the first part of each long stretch is left out.
    """

    def __init__(
        self,
        rows: UnitRows,
        codes: IntArray,
        count: int,
        parents: IntArray | None = None,
        *,
        late: bool = False,
    ) -> None:
        self.count, self._slots = count, np.flatnonzero(_comparable(rows, codes, count)[codes] & (codes >= 0))
        if not len(self._slots):
            raise InputError("No two groups ran at like load for long enough to be compared.")
        codes, self._seconds = codes[self._slots], rows.clock.seconds[self._slots]
        begins = np.flatnonzero(np.diff(codes, prepend=-1))
        runs = begins if parents is None else np.cumsum(np.diff(parents[codes[begins]], prepend=-1) != 0)
        self.stretches = np.bincount(np.unique(runs * count + codes[begins]) % count, minlength=count)
        total = self._seconds.sum()
        repeated = np.bincount(codes, self._seconds, count)[self.stretches > 1]
        self.unadjusted = len(repeated) < 2 or repeated.sum() < total / 2
        usual_s = np.median(np.add.reduceat(self._seconds, begins))
        # Groups that take turns within minutes, as ramps do, spill into the minutes next to them.
        wanted_s = _MIXED_S if usual_s < _SHORTEST_S and parents is None else usual_s / _FINE
        fitting_s = np.clip(wanted_s, total / _WINDOWS[1], total / _WINDOWS[0])
        self.window_s = rows.clock.step_s * np.ceil(max(fitting_s, _SHORTEST_S) / rows.clock.step_s)
        elapsed = rows.clock.elapsed[self._slots]
        # In its first minutes, a long stretch still shows the one before.
        self.settles = usual_s > _FINE * _SHORTEST_S and not self.unadjusted
        if self.settles:
            since = elapsed - np.repeat(elapsed[begins], np.diff(begins, append=len(codes)))
            settled = since + self._seconds / 2 > (_LATE * usual_s if late else BLOCK_S)
            self._slots, self._seconds = self._slots[settled], self._seconds[settled]
            codes, elapsed = codes[settled], elapsed[settled]
        times = (elapsed - rows.clock.elapsed[0]) / self.window_s
        keys, cells = np.unique(times.astype(np.int64) * count + codes, return_inverse=True)
        order = np.argsort(middles := np.bincount(cells, times) / np.bincount(cells))
        self._cells, self._times, self._groups = np.argsort(order)[cells], middles[order], keys[order] % count
        self._filled = np.bincount(self._cells, self._seconds) / self.window_s
        self._runs = np.flatnonzero(np.diff(self._cells, prepend=-1))
        self._loads = np.column_stack([self._means(each) for each in curve_terms(rows.load[self._slots]).T])

    def __len__(self) -> int:
        return len(self._times)

    def means(self, values: FloatArray) -> FloatArray:
        """In each cell. NaN where over half of it has no value, as its load would then be another."""
        return self._means(values[self._slots])

    def _means(self, values: FloatArray) -> FloatArray:
        if np.isfinite(sums := self._sums(values)).all():
            return np.asarray(sums / self._filled / self.window_s)
        known = np.isfinite(values)
        sums, seconds = self._sums(np.where(known, values, 0)), self._sums(known)
        return np.asarray(sums / np.where(2 * seconds >= self._filled * self.window_s, seconds, np.nan))

    def _sums(self, values: FloatArray | BoolArray) -> FloatArray:
        """By time. Neighbouring slots are added up first, which is several times quicker."""
        parts = np.add.reduceat(values * self._seconds, self._runs)
        return np.asarray(np.bincount(self._cells[self._runs], parts), dtype=np.float64)

    def compare(self, means: FloatArray, covariates: FloatArray | None = None) -> Contrasts | None:
        """None with too few readings. The noise that the `covariates` (cells, terms) make is taken out."""
        used = np.isfinite(means)
        if covariates is None or self.unadjusted or used.sum() < _CELLS_PER_TERM * covariates.shape[1]:
            covariates = np.empty((len(self), 0))
        values = means[used, None]
        found, residuals = self._fit(used, values, covariates, _NO_DRIFT if self.unadjusted else _USUAL_NOISE)
        if found and not self.unadjusted:
            noise = min(product(_LASTING, _SCATTER), key=lambda each: self._misfit(used, residuals, each))
            found, residuals = self._fit(used, values, covariates, noise)
        return self._widened(found[0], used, residuals[:, 0]) if found else None

    def screen(self, columns: FloatArray) -> list[Contrasts]:
        """For many (cells, tags) without gaps at once. All are taken to drift as a hand-set control does."""
        return self._fit(np.ones(len(self), dtype=bool), columns, columns[:, :0], _USUAL_NOISE)[0]

    def part(self, means: FloatArray, terms: FloatArray) -> FloatArray:
        """(cells, 1): what the terms make of these means, by their changes from cell to cell."""
        changes = np.diff(
            np.column_stack([means, terms, self._loads, np.eye(self.count)[self._groups]]), axis=0
        )
        changes = changes[np.isfinite(changes[:, 0])]
        slopes = regression(changes[:, 1:], changes[:, :1]) if len(changes) else np.zeros((terms.shape[1], 1))
        return terms @ slopes[: terms.shape[1]]

    def _fit(
        self, used: BoolArray, values: FloatArray, covariates: FloatArray, noise: _Noise
    ) -> tuple[list[Contrasts], FloatArray]:
        """For each column of the `used` cells' values. Also what the fit leaves of them."""
        count, groups, filled = self.count, self._groups[used], self._filled[used]
        terms = np.column_stack([np.eye(count)[groups], self._loads[used, 1:], covariates[used]])
        seen = np.bincount(groups, minlength=count) > 0
        spare = len(terms) - terms.shape[1] + (~seen).sum()
        if spare < _SPARE_CELLS or seen.sum() < 2:
            return [], values
        shares, means = np.bincount(groups, filled, count) / filled.sum(), filled @ values / filled.sum()
        x, y = np.hsplit(self._whitened(used, np.hstack([terms, values - means]), noise)[0], [terms.shape[1]])
        products = x.T @ x
        inverse = np.linalg.inv(products + np.diag(_RIDGE * products.diagonal() + (products.diagonal() == 0)))
        coefficients, against = inverse @ (x.T @ y), inverse[:count] - shares @ inverse[:count]
        pulls, fitted = x @ against.T, against[:, :count] - (against[:, :count] @ shares)[:, None]
        # A cell draws the fit towards itself, and so hides a part of its error (HC2).
        pulls /= np.sqrt(1 - ((x @ inverse) * x).sum(axis=1, keepdims=True).clip(0, _MOST_LEVERAGE))
        clusters = np.flatnonzero(np.diff(self._times[used] // _CLUSTER, prepend=-1))
        # A stretch is told from its neighbours at its two ends. The fitted noise backs up a few clusters.
        freedom = np.minimum(2 * self.stretches - 1.0, min(spare, 2 * len(clusters))).clip(1)
        found = []
        for mean, own, errors in zip(means, coefficients[:count].T, (y - x @ coefficients).T, strict=True):
            scores = np.add.reduceat(pulls * errors[:, None], clusters)
            variance = max(errors @ errors / spare, (_ROUNDING * mean) ** 2, 1e-24)
            covariances = np.array([fitted * variance, scores.T @ scores])
            effects = np.where(seen, own - shares @ own, np.nan)
            found.append(Contrasts(mean, effects, covariances, shares, freedom, seen & (self.stretches > 1)))
        return found, values - means - terms @ coefficients

    def _whitened(self, used: BoolArray, columns: FloatArray, noise: _Noise) -> tuple[FloatArray, FloatArray]:
        """Each cell less what the earlier ones foretell, over its scatter; and that scatter."""
        from scipy.linalg import cholesky_banded, solve_banded  # The window starts without it.

        kept = np.exp(-np.diff(self._times[used], prepend=-np.inf) / noise[0])
        white = noise[1] * -np.expm1(-2 / noise[0]) / self._filled[used]
        bands = [1 - kept**2 + white + kept**2 * np.roll(white, 1), -np.roll(kept, -1) * white]
        root = cholesky_banded(bands, lower=True)
        return solve_banded((1, 0), root, columns - kept[:, None] * np.roll(columns, 1, axis=0)), root[0]

    def _misfit(self, used: BoolArray, residuals: FloatArray, noise: _Noise) -> float:
        """The negative logarithm of the noise's likelihood, at its best size."""
        white, scatter = self._whitened(used, residuals, noise)
        return float(len(residuals) * np.log(np.linalg.norm(white) + 1e-300) + np.log(scatter).sum())

    def _widened(self, found: Contrasts, used: BoolArray, residuals: FloatArray) -> Contrasts:
        """A group that drift cannot be told from may stray as far as any stretch of its length does."""
        groups, filled = self._groups[used], self._filled[used]
        repeated = found.repeated & (not self.unadjusted)
        drifting = np.where(repeated | (found.shares > 1 / _LONG), 0, found.effects)
        ends = np.append(0, np.cumsum(filled)) / filled.sum()
        sums = np.append(0, np.cumsum(filled * (residuals + drifting[groups]))) / filled.sum()
        variances, freedom = np.zeros(self.count), found.freedom.copy()
        for group in np.flatnonzero(~repeated & (found.shares > 0)):
            length = min(found.shares[group], 1 / _LONG)
            starts = ends[ends <= 1 - length]
            strays = (np.interp(starts + length, ends, sums) - sums[: len(starts)]) / length
            variances[group], freedom[group] = np.mean(strays**2) * (1 - found.shares[group]), 1 / length - 1
        fitted = found.covariances * (not self.unadjusted)
        return replace(found, covariances=fitted + np.diag(variances), freedom=freedom, repeated=repeated)


def cells_for(rows: UnitRows, codes: IntArray, count: int, values: FloatArray) -> Cells:
    """A group's effect shows most sharply where it begins, unless it comes late, as a coal's does through the
    bunkers. It is taken to be late where that changes the result by more than chance (Hausman's test)."""
    prompt = Cells(rows, codes, count)
    if not prompt.settles:
        return prompt
    late = Cells(rows, codes, count, late=True)
    sharp, slow = (each.compare(each.means(values)) for each in (prompt, late))
    return (
        late if sharp and slow and (np.abs(sharp.effects - slow.effects) > slow.margins()).any() else prompt
    )


def _comparable(rows: UnitRows, codes: IntArray, count: int) -> BoolArray:
    bands, used = LikeLoad(rows, rows.in_use).bands, codes >= 0
    width = bands.max() + 1
    seconds = np.bincount((codes * width + bands)[used], rows.clock.seconds[used], count * width)
    seconds = seconds.reshape(count, width)
    shared = np.minimum(seconds, seconds.sum(axis=0) - seconds).sum(axis=1)
    return np.asarray((shared > 0) & (shared >= np.minimum(seconds.sum(axis=1) / 2, _LIKE_S)))
