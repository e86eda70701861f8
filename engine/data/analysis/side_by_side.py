"""Two sets of rows compared, such as two periods or two fuels: as they are, and at like load."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.errors import InputError
from engine.core.text import counted, figure
from engine.data.analysis.correlation import LARGEST
from engine.data.analysis.statistics import Statistics, statistics_of
from engine.data.cleaning.rows import load_tags
from engine.data.pipeline import PreparedData
from engine.data.recipe import Recipe, outcomes
from engine.plant.tag import Tag

SIDES = ("A", "B")
_BANDS = 12  # Narrow enough for a tag to be nearly straight against load within each.
_USUAL_LOADS = (0.01, 0.99)  # A few rows of a start-up do not make a load one that the unit ran at.
_FEWEST_IN_BAND = 5  # On each side. Fewer give no mean worth comparing.
_FEWEST_MATCHED = 30  # On each side, the customary least for a mean.
# Neighbouring rows are alike, so the scatter is taken between long stretches. 2.365 is Student's t for 95%.
_STRETCHES, _T_95 = 8, 2.365
_MOST_CODES = 8  # A tag with no more values than this is a code, such as a fuel's number.
_CODE_TOLERANCE = 1e-9  # Relative. The mean of equal values may differ from them in its last digit.
_HISTOGRAM_BINS = 30

Range = tuple[float, float]
"""Both ends count. An open one is infinite."""


@dataclass(frozen=True)
class Question:
    """`ranges` pick the rows of A and of B by the values of the tag `by`, or without one by position."""

    by: str | None
    ranges: tuple[Range, Range]
    load: str | None


@dataclass(frozen=True, eq=False)
class LikeLoad:
    """B minus A at like load, with the half width of its 95% interval; NaN where it cannot be told.

    `matched` counts each side's rows in the bands that both have. `loads` and `means` are (side, band).
    """

    difference: float
    margin: float
    matched: tuple[int, int]
    loads: FloatArray
    means: FloatArray


@dataclass(frozen=True, eq=False)
class Contrast:
    tag: Tag
    a: Statistics
    b: Statistics
    like_load: LikeLoad | None

    @property
    def difference(self) -> float:
        return self.b.mean - self.a.mean


@dataclass(frozen=True, eq=False)
class SideBySide:
    """`rows` are each side's prepared rows. `shared` rows lay in both ranges, and count for the smaller."""

    rows: tuple[IntArray, IntArray]
    shared: int
    load: Tag | None
    contrasts: dict[str, Contrast]

    def sentence(self, name: str) -> str:
        found = self.contrasts[name]
        if not (found.a.rows and found.b.rows):
            return f"'{found.tag.title}' has no value in {'B' if found.a.rows else 'A'}."
        plain = (
            f"'{found.tag.title}' is {_change(found.difference, found.tag.unit)} in B "
            f"({counted(found.b.rows, 'row')}) than in A ({found.a.rows:,})."
            if found.difference
            else f"'{found.tag.title}' has the same mean in A and B."
        )
        shared = f" The {counted(self.shared, 'row')} in both ranges count for the smaller side."
        return plain + self._at_like_load(found) + (shared if self.shared else "")

    def _at_like_load(self, found: Contrast) -> str:
        like, unit = found.like_load, found.tag.unit
        if self.load is None:
            return " No allowance is made for load."
        if like is None:
            return ""
        if np.isnan(like.difference):
            return f" A and B have too few rows at like '{self.load.title}' to tell how much is due to load."
        rows = f"{like.matched[0] / found.a.rows:.0%} of A and {like.matched[1] / found.b.rows:.0%} of B"
        start = f" At like load, which covers {rows}, it is {_change(like.difference, unit)}"
        if np.isnan(like.margin):
            return f"{start}, but on too short a stretch to tell that from chance."
        chance = "" if abs(like.difference) > like.margin else ", which may be chance"
        return f"{start} (± {figure(like.margin, 2)}){chance}."


def _change(difference: float, unit: str) -> str:
    return f"{figure(abs(difference), 3)} {unit}".strip() + (" higher" if difference > 0 else " lower")


def usual_load(recipe: Recipe) -> str | None:
    return next(iter(load_tags(recipe, outcomes(recipe))), None)


def usual_ranges(prepared: PreparedData, by: str | None) -> tuple[Range, Range]:
    """The two halves of the rows in use, or the two commonest values of a code."""
    keys = _keys(prepared, by)
    values, counts = np.unique(keys[np.isfinite(keys)], return_counts=True)
    if len(values) < 2:
        what = f"'{prepared.recipe.tag(by).label}' has" if by else "The data has"
        raise InputError(f"{what} too few different values to divide the rows in two.")
    if by and len(values) <= _MOST_CODES:
        first, second = np.sort(values[np.argsort(-counts, kind="stable")[:2]]).tolist()
        return (first, first), (second, second)
    middle = min(int(np.searchsorted(np.cumsum(counts), counts.sum() / 2)), len(values) - 2)
    return (float(values[0]), float(values[middle])), (float(values[middle + 1]), float(values[-1]))


def compare_sides(prepared: PreparedData, question: Question, names: Sequence[str]) -> SideBySide:
    """On the rows that models use: cleaned, averaged, and without outages and excluded periods."""
    rows, shared = _rows_of(_keys(prepared, question.by), question.ranges)
    recipe, contrasts = prepared.recipe, {}
    loads = [prepared.values(question.load)[side] for side in rows] if question.load else None
    bands = _Bands(loads) if loads else None
    for name in names:
        values = prepared.values(name)
        a, b = values[rows[0]], values[rows[1]]
        like = bands.compare(a, b) if bands and name != question.load else None
        contrasts[name] = Contrast(recipe.tag(name), statistics_of(a), statistics_of(b), like)
    return SideBySide(rows, shared, recipe.tag(question.load) if question.load else None, contrasts)


def histograms(a: FloatArray, b: FloatArray) -> tuple[FloatArray, list[FloatArray]]:
    """The edges of common bins, and the percentage of each side's values in each."""
    sides = [values[np.abs(values) < LARGEST] for values in (a, b)]
    both = np.concatenate(sides)
    low, high = (float(both.min()), float(both.max())) if len(both) else (0.0, 1.0)
    edges = np.linspace(low, high if high > low else low + 1, _HISTOGRAM_BINS + 1)
    return edges, [100 * np.histogram(values, edges)[0] / max(len(values), 1) for values in sides]


def _keys(prepared: PreparedData, by: str | None) -> FloatArray:
    if by is None:
        return np.where(prepared.excluded, np.nan, prepared.timeline.prepared_positions)
    return prepared.values(by)


def _rows_of(keys: FloatArray, ranges: tuple[Range, Range]) -> tuple[tuple[IntArray, IntArray], int]:
    inside = []
    for side, (low, high) in zip(SIDES, ranges, strict=True):
        if low > high:
            raise InputError(f"{side} ends before it begins. Put the lower end first.")
        slack = _CODE_TOLERANCE * min(abs(low), 1e3) if low == high else 0
        inside.append((keys >= low - slack) & (keys <= high + slack))
        if not inside[-1].any():
            raise InputError(f"No row that is in use lies in {side}. Widen its range.")
    both = inside[0] & inside[1]
    larger = int(inside[1].sum() > inside[0].sum())
    inside[larger] &= ~both
    if not inside[larger].any():
        raise InputError("A and B hold the same rows. Change one of the ranges.")
    return (np.flatnonzero(inside[0]), np.flatnonzero(inside[1])), int(both.sum())


class _Bands:
    """Equal bands across the loads at which both sides ran."""

    def __init__(self, loads: Sequence[FloatArray]) -> None:
        known = [load[np.abs(load) < LARGEST] for load in loads]
        ends = np.array([np.quantile(load, _USUAL_LOADS) if len(load) else [np.nan] * 2 for load in known])
        self._low, high = ends[:, 0].max(), ends[:, 1].min()
        # Each side's rows at such a load, their loads, and their stretch and band as one number.
        self._sides: list[tuple[IntArray, FloatArray, IntArray]] = []
        for load in loads:
            rows = np.flatnonzero((load >= self._low) & (load <= high))
            above = load[rows] - self._low
            band = np.minimum(_BANDS * above / (high - self._low or 1), _BANDS - 1).astype(np.int64)
            stretch = np.arange(len(rows)) * _STRETCHES // max(len(rows), 1)
            self._sides.append((rows, above, stretch * _BANDS + band))

    def compare(self, a: FloatArray, b: FloatArray) -> LikeLoad:
        """The margin is a jackknife's: the difference is worked out again without each stretch in turn."""
        sums = np.stack([self._sums(0, a), self._sums(1, b)], axis=1)
        total = sums.sum(axis=2)
        counts = total[0]
        usable = counts.min(axis=0) >= _FEWEST_IN_BAND
        matched = counts[:, usable].sum(axis=1).astype(int).tolist()
        loads, means = (
            self._low + total[1][:, usable] / counts[:, usable],
            total[2][:, usable] / counts[:, usable],
        )
        difference = margin = np.nan
        if min(matched) >= _FEWEST_MATCHED:
            difference = _difference(total[..., usable])
            without = [_difference((total - sums[:, :, k])[..., usable]) for k in range(_STRETCHES)]
            margin = _T_95 * float(np.std(without) * np.sqrt(_STRETCHES - 1))
            # What is left of a constant is rounding.
            if abs(difference) < _CODE_TOLERANCE * np.abs(means).max():
                difference = 0.0
        return LikeLoad(difference, margin, (matched[0], matched[1]), loads, means)

    def _sums(self, side: int, values: FloatArray) -> FloatArray:
        """Of 1, x, y, x² and xy, with x the load and y the tag, as (sum, stretch, band)."""
        rows, x, cells = self._sides[side]
        known = np.abs(y := values[rows]) < LARGEST
        x, y, cells = x[known], y[known], cells[known]
        sums = [np.bincount(cells, term, _STRETCHES * _BANDS) for term in (None, x, y, x * x, x * y)]
        return np.array(sums, np.float64).reshape(-1, _STRETCHES, _BANDS)


def _difference(sums: FloatArray) -> float:
    """Analysis of covariance: each band has its own level and slope against load, and B one offset in all.

    `sums` are those of `_Bands._sums`, as (sum, side, band). A band counts by n_A n_B / (n_A + n_B), and
    for less the further the sides' loads lie apart within it.
    """
    n, x, y, xx, xy = sums[..., sums[0].min(axis=0) > 0]
    weight = n.prod(axis=0) / n.sum(axis=0)
    dx, dy = (x / n)[1] - (x / n)[0], (y / n)[1] - (y / n)[0]
    spread = (xx - x * x / n).sum(axis=0) + weight * dx * dx
    joint = (xy - x * y / n).sum(axis=0) + weight * dx * dy
    lean = weight * dx / np.where(spread > _CODE_TOLERANCE * xx.sum(axis=0), spread, np.inf)
    information = (weight - lean * weight * dx).sum()
    if information <= _CODE_TOLERANCE * weight.sum():
        return np.nan
    return float((weight * dy - lean * joint).sum() / information)
