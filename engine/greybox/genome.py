"""What the genetic algorithm varies. Named tuples, because a search hashes and sorts very many of them."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from engine.greybox.settings import Element

MOST_FACTORS, MOST_FILTERS = 3, 2
"""A longer product is hard to read. Two filters stand for the plant and its analyser."""

FORMS = {
    "proportional": (Element.LINEAR, "proportional to {}"),
    "line": (Element.LINEAR, "straight line in {}"),
    "parabola": (Element.OPTIMUM, "turning point in {}"),
    "above": (Element.THRESHOLD, "{} above a threshold"),
    "below": (Element.THRESHOLD, "{} below a threshold"),
    "power": (Element.POWER, "power law in {}"),
    "power-from-zero": (Element.POWER, "power law in {} from zero"),
    "arrhenius": (Element.ARRHENIUS, "thermal NO from {}"),
    "half-order": (Element.OXYGEN_ORDER, "half order in {}"),
    "saturation": (Element.SATURATION, "fuel NO saturating with {}"),
    "excess-air": (Element.EXCESS_AIR, "excess air from {}"),
    "stoichiometry": (Element.STOICHIOMETRY, "burner-zone air from {}"),
    "ratio": (Element.RATIO, "ratio of {}"),
    "mill-share": (Element.MILL_SHARE, "share of the firing on {}"),
    "firing-height": (Element.MILL_SHARE, "height of the fire"),
    "air-temperature": (Element.AMBIENT, "intake air temperature {}"),
    "air-pressure": (Element.AMBIENT, "intake air pressure {}"),
    "humidity": (Element.HUMIDITY, "flame cooled by moisture from {}"),
    "own": (Element.OWN, "own term {}"),
}
"""The element and label of each form of basis function, whose saved code is `form:variable`.

Genes sort by label. Rewording one changes what a seed gives, but no saved result.
"""


@cache
def label_of(code: str) -> str:
    form, _, variable = code.partition(":")
    return FORMS[form][1].format(variable)


class Gene(NamedTuple):
    """One factor: the code of a basis function, its delay in rows, and its nonlinear constant."""

    basis: str
    delay: int = 0
    constant: float = 0.0


Product = tuple[Gene, ...]
"""The factors of one term."""


class Genome(NamedTuple):
    """An equation without its coefficients. Each time constant, in rows, is one first-order filter."""

    terms: tuple[Product, ...]
    time_constants: tuple[float, ...] = ()

    @property
    def size(self) -> int:
        """Terms, counting each filter as the term in the past output that it is."""
        return len(self.terms) + len(self.time_constants)

    @property
    def genes(self) -> list[Gene]:
        return [gene for term in self.terms for gene in term]

    def with_terms(self, terms: Iterable[Iterable[Gene]]) -> "Genome":
        return genome_of(terms, self.time_constants)

    def with_gene(self, old: Gene, new: Gene) -> "Genome":
        """With one factor changed wherever it appears."""
        return self.with_terms([new if gene == old else gene for gene in term] for term in self.terms)


def genome_of(terms: Iterable[Iterable[Gene]], time_constants: Iterable[float] = ()) -> Genome:
    """The one way to spell this equation: sorted, without repeated or empty terms."""
    products = {tuple(sorted(term, key=_rank)) for term in terms} - {()}
    ordered = sorted(products, key=lambda term: list(map(_rank, term)))
    return Genome(tuple(ordered), tuple(sorted(time_constants)))


def _rank(gene: Gene) -> tuple[str, Gene]:
    return label_of(gene.basis), gene
