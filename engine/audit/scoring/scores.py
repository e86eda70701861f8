"""An audit's scores and ranks. They are derived from the audit whenever needed, never stored."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from engine.audit.ahp.weighting import weigh
from engine.audit.audit import Audit
from engine.audit.index import Indicator
from engine.audit.plants.checks import refuse_impossible
from engine.audit.plants.rows import PlantYear
from engine.audit.scoring.scale import Span, is_relative, scaled, spans_of
from engine.audit.scoring.sums import TIE, Sums, ranks_among, ranks_by_year, ratio, weighted_sums
from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.errors import InputError
from engine.data.dataset import name_key


@dataclass(frozen=True, eq=False)
class Scores:
    """Arrays are by row, or rows by indicators, in the order of the audit's rows and index system."""

    audit: Audit
    weights: FloatArray
    spans: dict[str, Span]
    """The stored spans, and the rows' own for indicators that have none stored."""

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
    def membership(self) -> FloatArray:
        """Indicators by criteria: 1 where the indicator belongs to the criterion."""
        return np.eye(len(self.audit.index.criteria))[self.criterion]

    @cached_property
    def years(self) -> IntArray:
        return np.array([row.year for row in self.rows], dtype=np.int64)

    @cached_property
    def scaled(self) -> FloatArray:
        return self.scale(self.audit.values)

    @cached_property
    def sums(self) -> Sums:
        return weighted_sums(self.scaled, self.audit.applicable, self.weights, self.criterion)

    @property
    def score(self) -> FloatArray:
        return self.sums.score

    @cached_property
    def rank(self) -> IntArray:
        """Within the row's year; 0 for a row with no value at all."""
        return ranks_by_year(self.score, self.years)

    @property
    def latest_year(self) -> int:
        """The last year with a score. Rows may already stand empty for the next."""
        return int(self.years[self.rank > 0].max(initial=self.years.min()))

    @cached_property
    def missing(self) -> BoolArray:
        """The missing values that count: those of applicable indicators with some weight."""
        return np.isnan(self.scaled) & (self.sums.weights > 0)

    @cached_property
    def complete(self) -> BoolArray:
        return np.asarray(~self.missing.any(axis=1) & ~np.isnan(self.score))

    @cached_property
    def rank_range(self) -> tuple[IntArray, IntArray]:
        """The best and the worst rank that each row can end with once all missing values are known."""
        best, worst = self.rank.copy(), self.rank.copy()
        for year in np.unique(self.years):
            rows = (self.years == year) & (self.rank > 0)
            low, high = self.sums.low[rows], self.sums.high[rows]
            best[rows] = ranks_among(high, low)
            worst[rows] = ranks_among(low, high) - (high > low + TIE)
        return best, worst

    @cached_property
    def outside(self) -> BoolArray:
        """The values that lie outside the stored scale."""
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
        return sorted(rows, key=lambda at: (-self.years[at], self.rank[at] or np.inf, self.rows[at].identity))

    def ranked(self, year: int) -> list[int]:
        """The year's ranking without the rows that have no score."""
        return [row for row in self.ranking(year) if self.rank[row]]

    def year_means(self, year: int) -> FloatArray:
        """Each criterion's mean score over the year's rows that have one."""
        own = self.criterion_scores[self.years == year]
        return ratio(np.nansum(own, axis=0), np.sum(~np.isnan(own), axis=0, dtype=float))

    def trend(self, plant: str) -> FloatArray:
        """The plant's score in each of the audit's years, NaN where it has none."""
        rows = (self.audit.positions.get((name_key(plant), year)) for year in self.audit.years)
        return np.array([np.nan if row is None else self.score[row] for row in rows])

    def rank_text(self, row: int) -> str:
        """'2', or '2 (1 to 4)' where missing values leave the rank open."""
        best, worst = (ranks[row] for ranks in self.rank_range)
        return f"{self.rank[row]} ({best} to {worst})" if best != worst else str(self.rank[row] or "")


@lru_cache(maxsize=4)
def score(audit: Audit) -> Scores:
    """Score every row on the stored scale. Raises `InputError` where weights or values are lacking."""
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
