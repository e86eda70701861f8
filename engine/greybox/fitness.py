"""The fitness of a candidate: its free-run error on time blocks that its coefficients did not see."""

import math
from dataclasses import replace
from functools import cache, lru_cache, partial, reduce
from typing import NamedTuple, Self

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.data.signals import Signals
from engine.greybox.equation import product_of
from engine.greybox.free_runs import Column, FreeRuns
from engine.greybox.genome import Genome, Product
from engine.greybox.least_squares import Noise, SignProbes, ridge_for, solve_rising
from engine.greybox.library import Library
from engine.greybox.settings import Element

BLOCKS = 6
"""Consecutive time blocks, each predicted with coefficients from the others."""
_PRICE_RANGE = (0.003, 0.04)
"""Of a unit of complexity, as a share of the error: never free on long records, nor prohibitive on short."""
_PROBED_ROWS = 60
"""Required signs are checked for every candidate, and so at few operating points."""
_CACHED_FACTORS, _CACHED_TERMS, _CACHED_FILTERS = 600, 2500, 200
"""Each entry holds a column of rows, so these bound a search's memory."""
_CURVES = {Element.LINEAR, Element.POWER, Element.OPTIMUM, Element.THRESHOLD}


class Score(NamedTuple):
    """`error` is the mean of the blocks' RMSEs, as users meet it. The lower the `fitness`, the fitter.

    Fitness is the error times a price on complexity. Drift counts even less in it than in the coefficients,
    by the square of its weight: among thousands of terms, some follow a few changes of level by chance.
    """

    error: float
    fitness: float


class Scorer:
    """Scores candidates, remembering their columns and scores.

    The filters are linear, so each term can be run through them on its own, and least squares on those
    columns minimises the free-run error directly.
    """

    def __init__(self, runs: FreeRuns, library: Library) -> None:
        self.runs = replace(runs, scored=runs.scored[len(runs.scored) % BLOCKS :])
        self.library, functions = library, library.functions
        self.scores: dict[Genome, Score] = {}
        self.noise = Noise.of(runs, library)
        # Akaike's price of a parameter, on the rows that count as independent.
        self.price = float(np.clip(1 / self.noise.independent_rows, *_PRICE_RANGE))
        self._levels = _level_map(len(runs.scored) // BLOCKS, runs.scored_among(self.noise.block_rows))
        self._probes = SignProbes(runs, library.signs, _PROBED_ROWS)
        self._undelayed = lru_cache(_CACHED_FACTORS)(lambda code, at: runs.values(functions[code].build(at)))
        self._earlier = cache(runs.earlier)
        self._column = lru_cache(_CACHED_TERMS)(self._term_column)
        self._constant = lru_cache(_CACHED_FILTERS)(partial(self.runs.response, np.ones(len(runs.rows))))
        self._driven = lru_cache(_CACHED_FILTERS)(self.runs.driven)
        self._peakedness = lru_cache(2 * _CACHED_TERMS)(self._term_peakedness)
        self._rises = lru_cache(_CACHED_TERMS)(self._term_rises)

    @classmethod
    def on(cls, signals: Signals, library: Library) -> Self:
        return cls(library.runs(signals, library.transform), library)

    def __call__(self, genome: Genome) -> Score:
        if genome not in self.scores:
            self.scores[genome] = self._score(genome)
        return self.scores[genome]

    def fitness(self, genome: Genome) -> float:
        return self(genome).fitness

    def values(self, term: Product, rows: IntArray | slice = slice(None)) -> FloatArray:
        """The term on these of the rows that are run, before any filter."""
        factors = (self._undelayed(code, at)[self._earlier(delay)[rows]] for code, delay, at in term)
        return reduce(np.multiply, factors)

    def table(self, genome: Genome) -> FloatArray:
        """A row each for the constant and the terms after the filters, and one for what they must explain."""
        filters = genome.time_constants
        columns = (self._column(term, filters).values for term in genome.terms)
        return np.array([self._constant(filters), *columns, self._driven(filters)])

    def _score(self, genome: Genome) -> Score:
        rows = self.table(genome)
        blocks = rows.reshape(len(rows), BLOCKS, -1).transpose(1, 0, 2)
        plain = grams = blocks @ blocks.transpose(0, 2, 1) / blocks.shape[2]
        if self.noise.level_weight < 1:
            levels = blocks @ self._levels
            grams = plain - (1 - self.noise.level_weight) * (levels @ levels.transpose(0, 2, 1))
        gram = grams.sum(axis=0) / BLOCKS
        ridge = ridge_for(gram)
        others = (BLOCKS * gram - grams) / (BLOCKS - 1) + ridge
        weights = np.full((BLOCKS, len(rows), 1), -1.0)
        weights[:, :-1] = np.linalg.solve(others[:, :-1, :-1], others[:, :-1, -1:])
        if self.library.signs:
            weights *= self._cost_of_signs(genome, gram + ridge)
        judged = _error(weights, grams + self.noise.level_weight * (grams - plain))
        return Score(_error(weights, plain), judged * math.exp(self.price * self._complexity(genome)))

    def _cost_of_signs(self, genome: Genome, gram: FloatArray) -> float:
        """How many times larger the error is once the coefficients obey the sign requirements."""
        filters = genome.time_constants
        rises = [self._rises(term) / self._column(term, filters).spread for term in genome.terms]
        constraints = np.array([np.zeros_like(rises[0]), *rises]).T
        bound, free = (
            np.append(solve_rising(gram[:-1, :-1], gram[:-1, -1], rows), -1)
            for rows in (constraints, constraints[:0])
        )
        return float(np.sqrt(abs(bound @ gram @ bound / (free @ gram @ free))))

    def _complexity(self, genome: Genome) -> float:
        """One for each term and curve, and a half for each constant and for each variable that is read.

        A factor that stands for a mechanism is no curve: there are few, and they seldom fit by chance.
        Each different delay costs the logarithm of its length: among many, one fits by chance.
        A term that rests on a few extreme rows costs more: it fits them, and runs wild just beyond them.
        """
        genes, functions = genome.genes, self.library.functions
        curves = sum(functions[gene.basis].element in _CURVES for gene in genes)
        constants = sum(len(functions[gene.basis].constants) > 1 for gene in genes)
        reads = {(gene.basis.partition(":")[2], gene.delay) for gene in genes}
        delays = sum(map(math.log1p, {gene.delay for gene in genes}))
        peaks = sum(map(self._peakedness, genome.terms))
        return genome.size + curves + (constants + len(reads)) / 2 + delays + 2 * peaks

    def _term_column(self, term: Product, time_constants: tuple[float, ...]) -> Column:
        return self.runs.standardised(self.values(term), time_constants)

    def _term_peakedness(self, term: Product) -> float:
        """How many times the term's kurtosis doubles that of a normal distribution."""
        values = self.values(term, self.runs.scored)
        squares = (values - values.mean()) ** 2
        normal = 3 * float(squares.sum()) ** 2 / len(squares)
        return math.log2(max(squares @ squares / normal, 1.0)) if normal else 0.0

    def _term_rises(self, term: Product) -> FloatArray:
        return self._probes.rises(product_of([self.library.factor(gene) for gene in term]))


def _level_map(rows: int, block_rows: int) -> FloatArray:
    """Turns a series into its blocks' means, scaled so that their squares add up to a mean over the rows."""
    blocks = max(rows // block_rows, 1)
    members = (np.arange(rows) * blocks // rows)[:, None] == np.arange(blocks)
    return np.asarray(members / np.sqrt(members.sum(axis=0) * rows))


def _error(weights: FloatArray, grams: FloatArray) -> float:
    """The mean of the blocks' RMSEs."""
    return float(np.sqrt(np.abs((weights * (grams @ weights)).sum(axis=(1, 2)))).sum() / BLOCKS)
