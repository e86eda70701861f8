"""The weighted sum E = Σ s w, for rows that may have missing or inapplicable indicators."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray

# Scores this close are one score summed in two orders.
TIE = 1e-12


def ratio(top: FloatArray, bottom: FloatArray, otherwise: float = np.nan) -> FloatArray:
    """top / bottom, and `otherwise` where the bottom is zero."""
    result = np.full(np.broadcast_shapes(top.shape, bottom.shape), otherwise)
    np.divide(top, bottom, out=result, where=bottom > 0)
    return result


@dataclass(frozen=True, eq=False)
class Sums:
    """Arrays are by row, or rows by indicators."""

    weights: FloatArray
    """Each row's own weights: an inapplicable indicator's weight is shared out within its criterion."""
    low: FloatArray
    high: FloatArray
    """The score if every missing indicator scored 0, and if it scored 1."""
    score: FloatArray
    """With the missing indicators taken to be as good as the known ones. NaN where none is known."""
    contributions: FloatArray
    """Each known indicator's part of the score. A row adds up to its score."""


def weighted_sums(
    scaled: FloatArray, applicable: BoolArray, weights: FloatArray, criterion: IntArray
) -> Sums:
    """`criterion` numbers the criterion of each indicator."""
    siblings = (criterion[:, None] == criterion).astype(float)
    own = applicable * weights
    own = own * ratio(weights @ siblings, own @ siblings, 0.0)
    # Where a whole criterion does not apply, this shares its weight among the others.
    own = ratio(own, own.sum(axis=1, keepdims=True), 0.0)
    unknown = np.isnan(scaled)
    earned = own * np.nan_to_num(scaled)
    low, known = earned.sum(axis=1), (own * ~unknown).sum(axis=1)
    high = low + (own * unknown).sum(axis=1)
    return Sums(own, low, high, ratio(low, known), ratio(earned, known[:, None], 0.0))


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
