"""What the genetic algorithm varies. Named tuples, because a search hashes and sorts very many of them."""

from collections.abc import Iterable
from typing import NamedTuple

MOST_FACTORS = 3
MOST_LAGS = 2


class Gene(NamedTuple):
    """One factor: the key of an offer in the library, its delay in rows, and its nonlinear constant."""

    offer: str
    delay: int = 0
    constant: float = 0.0


Product = tuple[Gene, ...]
"""The factors of one term."""


class Genome(NamedTuple):
    """An equation without its coefficients. Each time constant, in rows, is one first-order lag."""

    terms: tuple[Product, ...]
    time_constants: tuple[float, ...] = ()

    @property
    def size(self) -> int:
        """Terms, counting each lag as the term in the past output that it is."""
        return len(self.terms) + len(self.time_constants)

    @property
    def genes(self) -> list[Gene]:
        return [gene for term in self.terms for gene in term]


def genome_of(terms: Iterable[Iterable[Gene]], time_constants: Iterable[float] = ()) -> Genome:
    """The one way to spell this equation: sorted, without repeated or empty terms."""
    products = {tuple(sorted(term)) for term in terms} - {()}
    return Genome(tuple(sorted(products)), tuple(sorted(time_constants)))
