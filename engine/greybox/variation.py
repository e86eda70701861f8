"""Random candidates, mutation and crossover."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from random import Random

from engine.greybox.genome import MOST_FACTORS, MOST_LAGS, Gene, Genome, Product, genome_of
from engine.greybox.library import Library
from engine.greybox.settings import Element
from engine.greybox.timing import all_shifted, shifted, traded, with_tag_delay


def stepped(value: float, grid: Sequence[float], steps: int) -> float:
    """The value `steps` further along a rising grid, stopping at its ends."""
    return grid[min(max(bisect_left(grid, value) + steps, 0), len(grid) - 1)]


class Breeder:
    """Makes candidates that hold every pinned term and at most `max_terms` terms."""

    def __init__(self, library: Library, max_terms: int, random: Random) -> None:
        self.library, self.max_terms, self.random = library, max_terms, random
        self._keys = [key for key in library.offers if key not in library.pinned] or list(library.pinned)
        self._alike = {
            column: [key for key in self._keys if column in library.offers[key].inputs] or self._keys
            for column in library.inputs
        }
        self._rate_factors = [
            [key for key in self._keys if library.offers[key].element in elements]
            for elements in ({Element.ARRHENIUS}, {Element.OXYGEN_ORDER, Element.SATURATION})
        ]
        mutations: dict[Callable[[Genome], Genome], int] = {
            self._add_term: 5,
            self._drop_term: 2,
            self._replace_term: 2,
            self._add_factor: 3,
            self._drop_factor: 2,
            self._branch_term: 2,
            self._merge_terms: 1,
            self._swap_element: 4,
            self._move_constant: 3,
        }
        if library.max_delay:
            mutations |= {self._move_delay: 3, self._move_tag_delay: 2, self._trade_delay_for_lag: 2}
        if library.time_constants:
            mutations |= {self._change_lags: 2}
        self._mutations, self._odds = list(mutations), list(mutations.values())

    def fresh(self, size: int) -> Genome:
        """A random candidate of about this size."""
        lags = self.random.choice((0, 1, 1, MOST_LAGS)) if self.library.time_constants else 0
        genome = Genome((), tuple(self.random.choice(self.library.time_constants) for _ in range(lags)))
        for _ in range(max(size - lags, 1)):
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
            if len(term) == 1 and term[0].offer in pins:
                pins[term[0].offer] = term
            else:
                free.append(term)
        if not free and not pins:
            free.append(self.new_term(genome))
        lags = genome.time_constants[: self.max_terms - max(len(pins), 1)]
        room = self.max_terms - len(pins) - len(lags)
        free = self.random.sample(free, room) if len(free) > room else free
        return genome_of([*pins.values(), *free], lags)

    def new_term(self, genome: Genome) -> Product:
        """One to three random factors or, now and then, the textbook rate: Arrhenius times oxygen."""
        if all(self._rate_factors) and self.random.random() < 0.15:
            return tuple(self._new_gene(genome, keys) for keys in self._rate_factors)
        return tuple(self._new_gene(genome) for _ in range(self.random.choice((1, 1, 1, 2, 2, MOST_FACTORS))))

    def _new_gene(self, genome: Genome, keys: Sequence[str] = ()) -> Gene:
        """A random factor, most likely with a delay that its tag already has in the equation."""
        key = self.random.choice(keys or self._keys)
        offer, offers = self.library.offers[key], self.library.offers
        delays = [gene.delay for gene in genome.genes if offer.inputs[0] in offers[gene.offer].inputs]
        if not delays or self.random.random() < 0.2:
            anew = int((self.library.max_delay + 1) * self.random.random() ** 2)
            delays = [0, anew, anew, self.random.choice(genome.genes).delay if genome.terms else anew]
        return Gene(key, self.random.choice(delays), self.random.choice(offer.constants))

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
        return genome_of([*genome.terms, self.new_term(genome)], genome.time_constants)

    def _drop_term(self, genome: Genome) -> Genome:
        return genome_of(self._split(genome)[0], genome.time_constants)

    def _replace_term(self, genome: Genome) -> Genome:
        return genome_of([*self._split(genome)[0], self.new_term(genome)], genome.time_constants)

    def _add_factor(self, genome: Genome) -> Genome:
        terms, rest, gene = self._split(genome)
        return genome_of(
            [*terms, (self._new_gene(genome), *rest, gene)[:MOST_FACTORS]], genome.time_constants
        )

    def _drop_factor(self, genome: Genome) -> Genome:
        terms, rest, _ = self._split(genome)
        return genome_of([*terms, rest], genome.time_constants)

    def _branch_term(self, genome: Genome) -> Genome:
        """Keep a term, and add its interaction with one more factor."""
        _, rest, gene = self._split(genome)
        other = self.random.choice((self.random.choice(genome.genes), self._new_gene(genome)))
        return genome_of([*genome.terms, (other, gene, *rest)[:MOST_FACTORS]], genome.time_constants)

    def _merge_terms(self, genome: Genome) -> Genome:
        """Put a product of their factors in the place of two terms, which may have been imitating it."""
        pair = self.random.sample(genome.terms, min(len(genome.terms), 2))
        merged = [self.random.choice(term) for term in pair]
        return genome_of(
            [*(term for term in genome.terms if term not in pair), merged], genome.time_constants
        )

    def _swap_element(self, genome: Genome) -> Genome:
        """Another function of the same tag or, less often, of any tag, at the same delay."""
        terms, rest, gene = self._split(genome)
        alike = self._alike[self.random.choice(self.library.offers[gene.offer].inputs)]
        other = self._new_gene(genome, alike if self.random.random() < 0.7 else ())
        return genome_of([*terms, (*rest, other._replace(delay=gene.delay))], genome.time_constants)

    def _move_constant(self, genome: Genome) -> Genome:
        terms, rest, gene = self._split(genome)
        grid = self.library.offers[gene.offer].constants
        moved = gene._replace(constant=stepped(gene.constant, grid, self._steps(len(grid) / 2)))
        return genome_of([*terms, (*rest, moved)], genome.time_constants)

    def _move_delay(self, genome: Genome) -> Genome:
        terms, rest, gene = self._split(genome)
        moved = shifted(gene, self._steps(self.library.max_delay), self.library)
        return genome_of([*terms, (*rest, moved)], genome.time_constants)

    def _move_tag_delay(self, genome: Genome) -> Genome:
        """Give a tag one delay wherever it appears, or shift every tag."""
        steps = self._steps(self.library.max_delay)
        if self.random.random() < 0.3:
            return all_shifted(genome, steps, self.library)
        like = shifted(self.random.choice(genome.genes), self.random.choice((0, steps, steps)), self.library)
        return with_tag_delay(genome, like, self.library)

    def _trade_delay_for_lag(self, genome: Genome) -> Genome:
        return self.random.choice(list(traded(genome, self._steps(self.library.max_delay), self.library)))

    def _change_lags(self, genome: Genome) -> Genome:
        lags, grid, luck = list(genome.time_constants), self.library.time_constants, self.random.random()
        if not lags or (luck < 0.15 and len(lags) < MOST_LAGS):
            return genome_of(genome.terms, [*lags, self.random.choice(grid)])
        lag = lags.pop(self.random.randrange(len(lags)))
        if luck < 0.85:
            lags.append(stepped(lag, grid, self._steps(len(grid) / 2)))
        return genome_of(genome.terms, lags)
