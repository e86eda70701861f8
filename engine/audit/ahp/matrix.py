"""One judgment matrix: its weights and its consistency.

A matrix is a square array in which cell (i, j) says how many times as important item i is as item j.
Mirrored cells are reciprocals, the diagonal is 1, and a pair that was not judged is NaN.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from engine.audit.ahp.completion import completed, islands, principal
from engine.audit.ahp.methods import CONSISTENT_BELOW, Method, RandomIndex
from engine.core.arrays import FloatArray
from engine.core.errors import InputError
from engine.core.text import counted, listed, quoted

MAX_ITEMS = 30


@dataclass(frozen=True, eq=False)
class Priorities:
    """What a connected matrix says."""

    weights: FloatArray
    filled: FloatArray
    """The matrix with its gaps filled."""
    lambda_max: float
    cr: float
    gaps: int

    @property
    def consistent(self) -> bool:
        return self.cr < CONSISTENT_BELOW

    @property
    def cross_checked(self) -> bool:
        """False where the judgments only just connect the items, so that a CR of 0 proves nothing."""
        size = len(self.weights)
        return self.gaps == 0 or size * (size - 1) // 2 - self.gaps >= size

    @property
    def cr_text(self) -> str:
        # Rounding must not carry a consistent matrix up to the threshold.
        return f"CR {min(self.cr, CONSISTENT_BELOW - 0.001) if self.consistent else self.cr:.3f}"


def check_size(size: int, what: str) -> None:
    if size > MAX_ITEMS:
        raise InputError(
            f"{what} has {size:,} items, and one judgment matrix holds at most {MAX_ITEMS}. "
            "Split them into smaller groups."
        )


def blank_matrix(size: int) -> FloatArray:
    return np.where(np.eye(size, dtype=bool), 1.0, np.nan)


def with_cell(matrix: FloatArray, row: int, column: int, value: float) -> FloatArray:
    changed = matrix.copy()
    changed[row, column], changed[column, row] = value, 1 / value
    return changed


def answered_pairs(matrix: FloatArray) -> list[tuple[int, int]]:
    return [(int(row), int(column)) for row, column in np.argwhere(np.triu(~np.isnan(matrix), 1))]


def priorities(
    matrix: FloatArray, method: Method = Method.EIGENVECTOR, table: RandomIndex = RandomIndex.SAATY_1980
) -> Priorities | None:
    """Weights, and CR = (λ_max − n) / (n − 1) / RI. None where the judgments leave items unconnected."""
    return _priorities(matrix.astype(np.float64).tobytes(), len(matrix), method, table)


# Every edit weighs the whole tree again, but changes one matrix.
@lru_cache(maxsize=1024)
def _priorities(cells: bytes, size: int, method: Method, table: RandomIndex) -> Priorities | None:
    matrix = np.frombuffer(cells).reshape(size, size)
    if not size or len(islands(matrix)) != 1:
        return None
    filled = completed(matrix)
    lambda_max, weights = principal(filled)
    if method is Method.GEOMETRIC:
        weights = np.exp(np.log(filled).mean(axis=1))
    elif method is Method.COLUMN_MEAN:
        weights = (filled / filled.sum(axis=0)).mean(axis=1)
    if lambda_max < size + 1e-10:
        lambda_max = float(size)
    cr = (lambda_max - size) / (size - 1) / table.of_size(size) if size > 2 else 0.0
    return Priorities(weights / weights.sum(), filled, lambda_max, cr, int(np.isnan(matrix).sum()) // 2)


def unconnected_text(matrix: FloatArray, names: Sequence[str]) -> str:
    """Why an unconnected matrix gives no weights, and which judgment would help."""
    first, *others = islands(matrix)
    rest = [item for island in others for item in island]
    return (
        f"No judgment links {quoted(names[item] for item in first)} with "
        f"{quoted(names[item] for item in rest)}. "
        f"Compare '{names[first[0]]}' with '{names[rest[0]]}', for example."
    )


def gaps_text(result: Priorities) -> str:
    """What became of the blanks."""
    verb = "is" if result.gaps == 1 else "are"
    text = f"{counted(result.gaps, 'pair')} {verb} blank and estimated from the other judgments"
    return f"{text}." if result.cross_checked else f"{text}, which nothing cross-checks."


def winner_text(weights: FloatArray, names: Sequence[str], *, loser: bool = True) -> str:
    """Which item wins. A transposed matrix has the same CR, so only words can show that mistake."""
    if len(weights) > 1 and np.allclose(weights, weights[0]):
        return "All matter equally."

    def at(weight: float, end: str) -> str:
        tied = [f"'{name}'" for name, own in zip(names, weights, strict=True) if np.isclose(own, weight)]
        verb, each = ("matters", "") if len(tied) == 1 else ("matter", " each")
        return f"{listed(tied, 3)} {verb} {end} ({weight:.1%}{each})"

    most = at(weights.max(), "most")
    return f"{most}; {at(weights.min(), 'least')}." if loser else f"{most}."
