"""Changes to when an equation's tags act, for mutation and polishing."""

from collections.abc import Iterator

from engine.greybox.genome import MOST_LAGS, Gene, Genome, genome_of
from engine.greybox.library import Library


def shifted(gene: Gene, rows: int, library: Library) -> Gene:
    return gene._replace(delay=min(max(gene.delay + rows, 0), library.max_delay))


def all_shifted(genome: Genome, rows: int, library: Library) -> Genome:
    """Every tag acts so many rows later, as behind a slower analyser."""
    terms = ([shifted(gene, rows, library) for gene in term] for term in genome.terms)
    return genome_of(terms, genome.time_constants)


def with_tag_delay(genome: Genome, like: Gene, library: Library) -> Genome:
    """The first tag of `like` has that factor's delay wherever it appears."""
    offers = library.offers
    column = offers[like.offer].inputs[0]
    terms = (
        [gene._replace(delay=like.delay) if column in offers[gene.offer].inputs else gene for gene in term]
        for term in genome.terms
    )
    return genome_of(terms, genome.time_constants)


def traded(genome: Genome, rows: int, library: Library) -> Iterator[Genome]:
    """Each way to add these rows to every delay and take them off a lag, or the reverse if they are negative.

    A long lag imitates a delay and a short lag. Changing either alone then makes the equation worse, because
    it changes the mean response time, which is their sum.
    """
    terms, lags = all_shifted(genome, rows, library).terms, genome.time_constants
    for place, lag in enumerate((*lags, 0.0)[:MOST_LAGS]):
        others = lags[:place] + lags[place + 1 :]
        if lag > rows:
            nearest = min(library.time_constants, key=lambda listed: abs(listed - (lag - rows)))
            yield genome_of(terms, (*others, nearest))
        else:
            yield genome_of(terms, others)
