"""The fitness of a candidate: its free-run error on time blocks that its coefficients did not see."""

from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np

from engine.core.arrays import FloatArray
from engine.greybox.genome import Gene, Genome, Product
from engine.greybox.library import Library
from engine.greybox.sample import Sample

BLOCKS = 6
RIDGE = 1e-5
PRICE = 0.002


class Score(NamedTuple):
    """`error` is the mean of the blocks' RMSEs. `fitness`, lower being fitter, adds a price on complexity."""

    fitness: float
    error: float
    block_errors: FloatArray


class Scorer:
    """Scores candidates, remembering their columns and scores.

    The lags are linear, so each term can be run through them on its own, and least squares on those columns
    minimises the free-run error directly.
    """

    def __init__(self, sample: Sample, library: Library) -> None:
        self.sample, self.library = sample, library
        self.scores: dict[Genome, Score] = {}
        self._scored = sample.scored[len(sample.scored) % BLOCKS :]
        target = sample.target[-len(self._scored) :]
        self._target = target - target.mean()
        self._ones = np.ones(len(target))
        self._factor = lru_cache(600)(self._evaluate_factor)
        self._column = lru_cache(2500)(self._evaluate_column)

    def __call__(self, genome: Genome) -> Score:
        if genome not in self.scores:
            self.scores[genome] = self._score(genome)
        return self.scores[genome]

    def _score(self, genome: Genome) -> Score:
        columns = [self._column(term, genome.time_constants) for term in genome.terms]
        blocks = np.array([self._ones, *columns, self._target]).reshape(len(columns) + 2, BLOCKS, -1)
        blocks = blocks.transpose(1, 0, 2)
        grams = blocks @ blocks.transpose(0, 2, 1) / blocks.shape[2]
        others = (grams.sum(axis=0) - grams) / (BLOCKS - 1)
        ridge = np.diag([0.0] + [RIDGE] * len(columns))
        weights = np.full((BLOCKS, len(columns) + 2, 1), -1.0)
        weights[:, :-1] = np.linalg.solve(others[:, :-1, :-1] + ridge, others[:, :-1, -1:])
        errors = np.sqrt(np.abs((weights * (grams @ weights)).sum(axis=(1, 2))))
        error = float(errors.sum() / BLOCKS)
        return Score(error * (1 + PRICE * self._complexity(genome)), error, errors)

    def _complexity(self, genome: Genome) -> float:
        genes, offers = genome.genes, self.library.offers
        constants = sum(len(offers[gene.offer].constants) > 1 for gene in genes)
        reads = {(column, gene.delay) for gene in genes for column in offers[gene.offer].inputs}
        delays = sum(delay > 0 for _, delay in reads)
        return genome.size + len(genes) + (constants + len(reads) + delays) / 2

    def _evaluate_factor(self, gene: Gene) -> FloatArray:
        return self.sample.values(self.library.offers[gene.offer].factor(gene).expression)

    def _evaluate_column(self, term: Product, time_constants: tuple[float, ...]) -> FloatArray:
        product = reduce(np.multiply, map(self._factor, term))
        column = self.sample.lagged(product, time_constants)[self._scored]
        mean = column.sum() / len(column)
        column -= mean
        spread = np.sqrt(column @ column / len(column))
        return column / spread if spread > 1e-9 * abs(mean) else np.zeros_like(column)
