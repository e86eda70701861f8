"""Which factors of the library are worth a score: all are judged roughly, in the time of a few scores."""

from functools import lru_cache

import numpy as np

from engine.core.arrays import FloatArray
from engine.greybox.fitness import Scorer
from engine.greybox.genome import Gene, Genome, Product
from engine.models.drift import discount_levels

_ROWS, _FACTORS, _FEWEST_CONSTANTS, _SHORTLIST = 800, 700, 5, 8
"""About so many factors are tried on a sample of the rows. The functions share them among their constants."""
_LEAST_NEW, _ROUNDING = 0.003, 1e-5
"""Shares of a factor's variance and mean square. One that adds less to the other terms only cancels them."""


class Screen:
    """Holds every factor on a sample of the scorer's rows, in single precision for speed."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer, library, scored = scorer, scorer.library, scorer.runs.scored
        codes = [code for code in library.functions if code not in library.pinned] or library.pinned
        grids = {code: library.functions[code].constants for code in codes}
        share = max(_FACTORS // len(grids), _FEWEST_CONSTANTS)
        self.genes = [
            Gene(code, 0, at)
            for code, grid in grids.items()
            for at in grid[len(grid) // (2 * share) :: 1 + len(grid) // share]
        ]
        self._rows = scored[:: 1 + len(scored) // _ROWS]
        self._bank = _scaled(np.array([scorer.values((gene,), self._rows) for gene in self.genes]).T).T
        self._squares = self._bank**2
        self.shortlist = lru_cache(None)(self._shortlist)

    def _shortlist(self, genome: Genome, rest: Product, delay: int) -> list[Gene]:
        """The functions at this delay that, times the `rest`, would remove most of the equation's error."""
        scorer, ones = self.scorer, np.ones(len(self._rows))
        later = np.minimum(self._rows + delay, len(scorer.runs.rows) - 1)
        known = np.linalg.qr(np.array([ones, *(scorer.values(term, later) for term in genome.terms)]).T)[0]
        wanted = self._unexplained(genome)[later]
        wanted = _scaled((wanted - known @ (wanted @ known))[:, None])
        partner = _scaled((scorer.values(rest, later) if rest else ones)[:, None])
        shared = (self._bank @ (np.hstack([known, wanted], dtype=np.float32) * partner)) ** 2
        whole = self._squares @ partner[:, 0] ** 2
        new = whole - shared[:, :-1].sum(axis=1) + _LEAST_NEW * (whole - shared[:, 0])
        gains = shared[:, -1] / (np.abs(new) + _ROUNDING * whole + _ROUNDING**4)
        best: dict[str, Gene] = {}
        for place in np.argsort(-gains, kind="stable")[: _SHORTLIST**2]:
            best.setdefault(self.genes[place].basis, self.genes[place])
        return [gene._replace(delay=delay) for gene in list(best.values())[:_SHORTLIST]]

    def _unexplained(self, genome: Genome) -> FloatArray:
        """The equation's errors, run backwards through its filters so that no factor need run forwards."""
        runs, noise = self.scorer.runs, self.scorer.noise
        table = self.scorer.table(genome).T
        table = discount_levels(table, runs.scored_among(noise.block_rows), noise.level_weight)
        gram, errors = table.T @ table, np.zeros(len(runs.rows))
        weights = np.linalg.solve(gram[:-1, :-1] + _ROUNDING * np.eye(len(gram) - 1), gram[:-1, -1])
        errors[runs.scored] = table @ np.append(-weights, 1)
        return runs.filtered(errors[::-1], genome.time_constants)[::-1]


def _scaled(columns: FloatArray) -> FloatArray:
    """Each column over its largest value, clear of the subnormal numbers that are slow to multiply."""
    return np.asarray(columns / (np.abs(columns).max(axis=0) + 1e-300) + 1e-7, dtype=np.float32)
