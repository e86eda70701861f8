"""From values to scaled values, scores and ranks. They are derived whenever needed, never stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from engine.audit.ahp.weights import weigh
from engine.audit.audit import Audit, PlantYear, Span
from engine.audit.index import Indicator, Kind
from engine.audit.plants.plausibility import refuse_impossible
from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.errors import InputError
from engine.importing.dataset import name_key

# Scores this close are one score summed in two orders.
TIE = 1e-12


def is_relative(indicator: Indicator) -> bool:
    """Whether the indicator is scaled against the other rows, for want of reference values."""
    return indicator.kind.is_measured and indicator.best is None


def spans_of(indicators: Sequence[Indicator], values: FloatArray) -> dict[str, Span]:
    """The span of each relative indicator that has a value in some row."""
    return {
        indicator.key: Span(float(np.nanmin(column)), float(np.nanmax(column)))
        for indicator, column in zip(indicators, values.T, strict=True)
        if is_relative(indicator) and not np.isnan(column).all()
    }


def scaled(indicator: Indicator, span: Span | None, values: FloatArray) -> FloatArray:
    """The scaled values s. NaN stays NaN.

    With reference values, s = (x − worst) / (best − worst). Otherwise s = x / max where higher is better, and
    s = (max + min − x) / max where lower is (Ye, Sun and Huang 2019, eq. 5 and 6). A mark is its own s.
    Reference values bound s to [0, 1]. On a span it passes 1 where a value beats the best that was signed.
    """
    if not indicator.kind.is_measured:
        raw = values
    elif indicator.worst is not None and indicator.best is not None:
        raw = (values - indicator.worst) / (indicator.best - indicator.worst)
    elif span is None:
        raw = np.full_like(values, np.nan)
    elif span.high == 0:
        raw = np.sign(values) if indicator.kind is Kind.HIGHER else 1 - np.sign(values)
    elif indicator.kind is Kind.HIGHER:
        raw = values / span.high
    else:
        raw = 1 - (values - span.low) / span.high
    return np.clip(raw, 0.0, np.inf if is_relative(indicator) else 1.0)


def full_mark_value(indicator: Indicator, span: Span | None) -> float | None:
    """The value at which the indicator scores 1, if the scale has one."""
    if not indicator.kind.is_measured:
        return 1.0
    if indicator.best is not None or span is None:
        return indicator.best
    return span.low if indicator.kind is Kind.LOWER else span.high or None


def ratio(top: FloatArray, bottom: FloatArray, otherwise: float = np.nan) -> FloatArray:
    """top / bottom, and `otherwise` where the bottom is zero."""
    result = np.full(np.broadcast_shapes(top.shape, bottom.shape), otherwise)
    np.divide(top, bottom, out=result, where=bottom > 0)
    return result


@dataclass(frozen=True, eq=False)
class Sums:
    """Arrays are by row, or rows by indicators."""

    weights: FloatArray
    """Each row's own weights: an inapplicable indicator's weight goes to its nearest siblings."""
    low: FloatArray
    high: FloatArray
    """The score if every missing indicator scored 0, and if it scored 1."""
    score: FloatArray
    """NaN where a value that counts is missing."""
    contributions: FloatArray
    """Each known indicator's part of the score. A row adds up to `low`."""


def weighted_sums(scaled: FloatArray, applicable: BoolArray, weights: FloatArray, parents: IntArray) -> Sums:
    """E = Σ s w for each row. `parents` is that of `Scores`."""
    own = applicable * weights
    for parent in parents:
        siblings = (parent[:, None] == parent).astype(float)
        own = own * ratio(weights @ siblings, own @ siblings, 0.0)
    # Where a whole criterion does not apply, this shares its weight among the others.
    own = ratio(own, own.sum(axis=1, keepdims=True), 0.0)
    unknown = np.isnan(scaled)
    earned = own * np.nan_to_num(scaled)
    low, open_weight = earned.sum(axis=1), (own * unknown).sum(axis=1)
    complete = (open_weight == 0) & own.any(axis=1)
    return Sums(own, low, low + open_weight, np.where(complete, low, np.nan), earned)


def ranks_among(scores: FloatArray, others: FloatArray) -> IntArray:
    """For each score, 1 plus the number of `others` that are higher. Ties share a rank."""
    ordered = np.sort(others[~np.isnan(others)])
    return (1 + len(ordered) - np.searchsorted(ordered, scores + TIE, side="right")).astype(np.int64)


def ranks_by_year(scores: FloatArray, years: IntArray) -> IntArray:
    """Each row's rank within its year, or 0 where it has no score."""
    ranks = np.zeros(len(scores), dtype=np.int64)
    for year in np.unique(years):
        rows = (years == year) & ~np.isnan(scores)
        ranks[rows] = ranks_among(scores[rows], scores[rows])
    return ranks


@dataclass(frozen=True, eq=False)
class Scores:
    """Arrays are by row, or rows by indicators, in the order of the audit's rows and index system."""

    audit: Audit
    weights: FloatArray
    spans: dict[str, Span]
    """The signed spans, and the rows' own for indicators that have none."""

    @property
    def rows(self) -> tuple[PlantYear, ...]:
        return self.audit.rows

    @cached_property
    def indicators(self) -> tuple[Indicator, ...]:
        return self.audit.index.indicators

    @cached_property
    def criterion(self) -> IntArray:
        """For each indicator, the position of its criterion."""
        sizes = [len(criterion.indicators) for criterion in self.audit.index.criteria]
        return np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def parents(self) -> IntArray:
        """Two rows, which number each indicator's sub-criterion (or itself) and its criterion."""
        homes = [
            (criterion, name_key(item.subcriterion) or at)
            for at, (criterion, item) in enumerate(zip(self.criterion, self.indicators, strict=True))
        ]
        return np.array([list(map(homes.index, homes)), self.criterion])

    @cached_property
    def membership(self) -> FloatArray:
        """Indicators by criteria: 1 where the indicator belongs to the criterion."""
        return np.eye(len(self.audit.index.criteria))[self.criterion]

    @property
    def criterion_weights(self) -> FloatArray:
        return self.weights @ self.membership

    @cached_property
    def years(self) -> IntArray:
        return np.array([row.year for row in self.rows], dtype=np.int64)

    @cached_property
    def scaled(self) -> FloatArray:
        return self.scale(self.audit.values)

    @cached_property
    def sums(self) -> Sums:
        return weighted_sums(self.scaled, self.audit.applicable, self.weights, self.parents)

    @property
    def score(self) -> FloatArray:
        return self.sums.score

    @cached_property
    def reported(self) -> BoolArray:
        """The rows that have some value. Others only stand ready to be filled in."""
        return np.asarray(~np.isnan(self.audit.values).all(axis=1))

    @cached_property
    def place(self) -> IntArray:
        """The rank among the year's complete rows alone, and 0 for the others."""
        return ranks_by_year(self.score, self.years)

    @cached_property
    def rank(self) -> IntArray:
        """Within the row's year; 0 where values are missing, or where other rows' gaps leave it open."""
        best, worst = self.rank_range
        return np.where(self.complete & (best == worst), best, 0)

    @property
    def latest_year(self) -> int:
        """The last year with values. Rows may already stand empty for the next."""
        return int(self.years[self.reported].max(initial=self.years.min()))

    @property
    def lone(self) -> bool:
        """Whether one row is scaled against itself, so that its score says nothing."""
        return (
            self.relative and self.reported.sum() == 1 and all(s.low == s.high for s in self.spans.values())
        )

    @cached_property
    def left_out(self) -> FloatArray:
        """The share of the weight from which each row is exempt."""
        return np.asarray(~self.audit.applicable @ self.weights)

    @cached_property
    def missing(self) -> BoolArray:
        """The missing values that count: those of applicable indicators with some weight."""
        return np.isnan(self.scaled) & (self.sums.weights > 0)

    @cached_property
    def complete(self) -> BoolArray:
        return np.asarray(~np.isnan(self.score))

    @cached_property
    def rank_range(self) -> tuple[IntArray, IntArray]:
        """The best and the worst rank that each row can end with once all missing values are known."""
        best, worst = np.zeros((2, len(self.rows)), dtype=np.int64)
        signed = self.audit.scale.spans if self.audit.scale else {}
        follows = [is_relative(i) and i.kind is Kind.LOWER and i.key not in signed for i in self.indicators]
        # A withheld value may be so high that it would stretch the scale, and give all rivals the full mark.
        gaps, room = self.missing & follows, self.sums.weights * np.nan_to_num(1 - self.scaled)
        for year in np.unique(self.years):
            rows = np.flatnonzero((self.years == year) & self.reported)
            low, high = self.sums.low[rows], self.sums.high[rows]
            best[rows] = ranks_among(high, low)
            patterns, pattern_of = np.unique(gaps[rows], axis=0, return_inverse=True)
            for number, pattern in enumerate(patterns):
                own, rivals = pattern_of.ravel() == number, high + room[rows] @ pattern
                worst[rows[own]] = ranks_among(low[own], rivals) - (rivals[own] > low[own] + TIE)
        return best, worst

    @cached_property
    def outside(self) -> BoolArray:
        """The values that lie outside the signed scale."""
        spans = [self.spans.get(indicator.key, Span(-np.inf, np.inf)) for indicator in self.indicators]
        low, high = np.array([(span.low, span.high) for span in spans]).T
        return np.asarray((self.audit.values < low) | (self.audit.values > high))

    @cached_property
    def contributions(self) -> FloatArray:
        """Rows by criteria: each criterion's part of the score."""
        return self.sums.contributions @ self.membership

    @cached_property
    def criterion_scores(self) -> FloatArray:
        """Rows by criteria: the weighted mean of the criterion's known scaled values, or NaN."""
        known = self.sums.weights * ~np.isnan(self.scaled)
        return ratio((known * np.nan_to_num(self.scaled)) @ self.membership, known @ self.membership)

    @property
    def relative(self) -> bool:
        """Whether the scores depend on who else was in the table."""
        return any(is_relative(item) and w > 0 for item, w in zip(self.indicators, self.weights, strict=True))

    def scale(self, values: FloatArray) -> FloatArray:
        """Any rows of values, on this audit's scale."""
        columns = zip(self.indicators, values.T, strict=True)
        return np.column_stack([scaled(item, self.spans.get(item.key), column) for item, column in columns])

    def ranking(self, year: int | None = None) -> list[int]:
        """Row positions, best first, of one year or of every year from the latest back."""
        rows = range(len(self.rows)) if year is None else np.flatnonzero(self.years == year).tolist()
        sure = np.where(self.reported, self.sums.low.round(12), -1.0)
        return sorted(rows, key=lambda at: (-self.years[at], -sure[at], self.rows[at].identity))

    def ranked(self, year: int) -> list[int]:
        """The year's ranking without the rows that lack values."""
        return [row for row in self.ranking(year) if self.complete[row]]

    def rivals(self, year: int) -> int:
        """How many plants are ranked in the year, with a rank or a range."""
        return int((self.reported & (self.years == year)).sum())

    def year_means(self, year: int) -> FloatArray:
        """Each criterion's mean score over the year's rows that have one."""
        own = self.criterion_scores[self.years == year]
        return ratio(np.nansum(own, axis=0), np.sum(~np.isnan(own), axis=0, dtype=float))

    def trend(self, plant: str) -> FloatArray:
        """The plant's score in each of the audit's years, NaN where it has none."""
        rows = (self.audit.position(plant, year) for year in self.audit.years)
        return np.array([np.nan if row is None else self.score[row] for row in rows])

    def score_text(self, row: int, form: str = ".3f") -> str:
        """The score, or those between which the row's missing values leave it."""
        if self.lone or not self.reported[row]:
            return ""
        low, high = self.sums.low[row], self.sums.high[row]
        return format(low, form) if self.complete[row] else f"{low:{form}} to {high:{form}}"

    def rank_text(self, row: int) -> str:
        """'2', or '1 to 4' where missing values leave the rank open."""
        best, worst = (ranks[row] for ranks in self.rank_range)
        if self.rank[row] or not self.reported[row]:
            return str(self.rank[row] or "")
        return f"{best} to {worst}" if best != worst else f"{best} (provisional)"


@lru_cache(maxsize=4)
def score(audit: Audit) -> Scores:
    """Score every row. Raises `InputError` where weights or values are lacking."""
    weights = weigh(audit.index, audit.panel).require()
    if np.isnan(audit.values).all():
        raise InputError("There are no values to score. Enter or import the plants' indicators.")
    refuse_impossible(audit)
    indicators = audit.index.indicators
    spans = spans_of(indicators, audit.values)
    if audit.scale is not None:
        relative = {indicator.key for indicator in indicators if is_relative(indicator)}
        spans |= {key: span for key, span in audit.scale.spans.items() if key in relative}
    return Scores(audit, np.array([weights[indicator.key] for indicator in indicators]), spans)
