"""Random candidates, mutation and crossover."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from random import Random

from engine.greybox.genome import MOST_FACTORS, MOST_FILTERS, Gene, Genome, Product, genome_of
from engine.greybox.screening import Screen
from engine.greybox.settings import Element

_FILTER_DRAWS = 4
"""A new candidate starts from the best of so many random filters: terms would make up for wrong ones."""
_BLIND_RATE = 0.15
"""The share of new factors that are drawn at random. The screen misses those that only help in pairs."""
_NEW_DELAY_RATE = 0.2
"""Tags often share the analyser's delay, so few new factors try another."""
_ADD_FILTER_BELOW, _DROP_FILTER_FROM = 0.15, 0.85
"""Of a draw from 0 to 1. Most changes to the filters only move a time constant."""


def stepped(value: float, grid: Sequence[float], steps: int) -> float:
    """The value `steps` further along a rising grid, stopping at its ends."""
    return grid[min(max(bisect_left(grid, value) + steps, 0), len(grid) - 1)]


class Breeder:
    """Makes candidates that hold every pinned term and at most `max_terms` terms."""

    def __init__(self, screen: Screen, max_terms: int, random: Random) -> None:
        self.screen, self.max_terms, self.random = screen, max_terms, random
        self.library = library = screen.scorer.library
        fixed = (one for one in library.functions.values() if one.constants == (0.0,))
        self._laws = [one.code for one in fixed if one.element not in (Element.LINEAR, Element.OWN)]
        # The odds of each mutation.
        mutations: dict[Callable[[Genome], Genome], int] = {
            self._add_term: 5,
            self._drop_term: 2,
            self._replace_term: 3,
            self._add_factor: 3,
            self._drop_factor: 2,
            self._swap_factor: 6,
            self._move_constant: 3,
        }
        if library.max_delay:
            mutations |= {self._move_delay: 4, self._trade_delay_for_filter: 3}
        if library.time_constants:
            mutations |= {self._change_filters: 4}
        self._mutations, self._odds = list(mutations), list(mutations.values())

    def fresh(self, size: int) -> Genome:
        """A candidate of about this size, with random filters."""
        grid, delay = self.library.time_constants, self._new_delay()
        counts = self.random.choices(range(MOST_FILTERS + 1), k=_FILTER_DRAWS) if grid else [0]
        starts = (self._completed(genome_of((), self.random.choices(grid, k=k)), (), delay) for k in counts)
        genome = min(starts, key=self.screen.scorer.fitness)
        for _ in range(size - genome.size):
            genome = self._add_term(genome)
        return self.repaired(genome)

    def mutated(self, genome: Genome) -> Genome:
        return self.repaired(self.random.choices(self._mutations, self._odds)[0](genome))

    def crossed(self, mother: Genome, father: Genome) -> Genome:
        """The terms that both parents have, and each of the others by the toss of a coin."""
        terms = [term for term in mother.terms if term in father.terms or self.random.random() < 0.5]
        terms += [term for term in father.terms if term not in mother.terms and self.random.random() < 0.5]
        return self.repaired(genome_of(terms, mother.time_constants))

    def repaired(self, genome: Genome) -> Genome:
        pins = {key: (Gene(key),) for key in self.library.pinned}
        free = []
        for term in genome.terms:
            if len(term) == 1 and term[0].basis in pins:
                pins[term[0].basis] = term
            else:
                free.append(term)
        if not free and not pins:
            free += self._completed(genome.with_terms(()), (), self._new_delay()).terms
        filters = genome.time_constants[: self.max_terms - max(len(pins), 1)]
        room = self.max_terms - len(pins) - len(filters)
        free = self.random.sample(free, room) if len(free) > room else free
        return genome_of([*pins.values(), *free], filters)

    def _completed(self, genome: Genome, rest: Product, delay: int) -> Genome:
        """With one more term: the `rest` times a promising factor, most likely at this delay."""
        random = self.random
        delay = self._new_delay() if random.random() < _NEW_DELAY_RATE else delay
        if random.random() < _BLIND_RATE:
            gene = random.choice(self.screen.genes)._replace(delay=delay)
        else:
            genes = self.screen.shortlist(genome, rest, delay)
            gene = genes[int(len(genes) * random.random() ** 2)]
        return genome.with_terms([*genome.terms, (*rest, gene)])

    def _new_delay(self) -> int:
        return int((self.library.max_delay + 1) * self.random.random() ** 3)

    def _steps(self, reach: float) -> int:
        """Mostly a small step, sometimes a leap, never none."""
        return self.random.choice((-1, 1)) * round(math.pow(max(reach, 1), self.random.random() ** 2))

    def _split(self, genome: Genome) -> tuple[list[Product], Product, Gene]:
        """A random factor, after the other terms and the other factors of its own term."""
        terms = list(genome.terms)
        factors = list(terms.pop(self.random.randrange(len(terms))))
        gene = factors.pop(self.random.randrange(len(factors)))
        return terms, tuple(factors), gene

    def _add_term(self, genome: Genome) -> Genome:
        """A factor on its own, or its interaction with a part of another term."""
        _, rest, gene = self._split(genome)
        return self._completed(genome, self.random.choice(((), (), (gene,), rest)), gene.delay)

    def _drop_term(self, genome: Genome) -> Genome:
        return genome.with_terms(self._split(genome)[0])

    def _replace_term(self, genome: Genome) -> Genome:
        """By a mechanism and its best partner, as √O₂ and Arrhenius: one factor at a time would miss them."""
        terms, _, gene = self._split(genome)
        rest = (Gene(self.random.choice(self._laws), gene.delay),) if self._laws else ()
        return self._completed(genome.with_terms(terms), rest, gene.delay)

    def _add_factor(self, genome: Genome) -> Genome:
        terms, rest, gene = self._split(genome)
        return self._completed(genome.with_terms(terms), (gene, *rest)[: MOST_FACTORS - 1], gene.delay)

    def _drop_factor(self, genome: Genome) -> Genome:
        terms, rest, _ = self._split(genome)
        return genome.with_terms([*terms, rest])

    def _swap_factor(self, genome: Genome) -> Genome:
        terms, rest, gene = self._split(genome)
        return self._completed(genome.with_terms(terms), rest, gene.delay)

    def _move_constant(self, genome: Genome) -> Genome:
        gene = self.random.choice(genome.genes)
        grid = self.library.functions[gene.basis].constants
        constant = stepped(gene.constant, grid, self._steps(len(grid) / 2))
        return genome.with_gene(gene, gene._replace(constant=constant))

    def _move_delay(self, genome: Genome) -> Genome:
        gene = self.random.choice(genome.genes)
        return genome.with_gene(gene, self._later(gene, self._steps(self.library.max_delay)))

    def _trade_delay_for_filter(self, genome: Genome) -> Genome:
        """Add some rows, which may be negative, to every delay and take them off a time constant.

        A slow filter imitates a delay and a quick filter. Changing either alone then makes the equation
        worse, because it changes the mean response time, which is their sum.
        """
        rows, grid = self._steps(self.library.max_delay), self.library.time_constants
        filters = [*genome.time_constants, 0.0][:MOST_FILTERS]
        left = filters.pop(self.random.randrange(len(filters))) - rows
        if left > 0 and grid:
            filters.append(stepped(left, grid, 0))
        terms = ([self._later(gene, rows) for gene in term] for term in genome.terms)
        return genome_of(terms, filter(None, filters))

    def _later(self, gene: Gene, rows: int) -> Gene:
        return gene._replace(delay=min(max(gene.delay + rows, 0), self.library.max_delay))

    def _change_filters(self, genome: Genome) -> Genome:
        filters, grid, luck = list(genome.time_constants), self.library.time_constants, self.random.random()
        if not filters or (luck < _ADD_FILTER_BELOW and len(filters) < MOST_FILTERS):
            return genome_of(genome.terms, [*filters, self.random.choice(grid)])
        time_constant = filters.pop(self.random.randrange(len(filters)))
        if luck >= _DROP_FILTER_FROM:  # The other filter takes its time over.
            return genome_of(genome.terms, [stepped(other + time_constant, grid, 0) for other in filters])
        steps = self._steps(len(grid) / 2)
        filters = [stepped(other, grid, self.random.choice((0, -steps))) for other in filters]
        return genome_of(genome.terms, [*filters, stepped(time_constant, grid, steps)])
