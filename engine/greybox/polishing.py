"""The local step that follows the genetic search."""

from collections.abc import Iterator, Sequence

from engine.core.progress import Progress, Update
from engine.greybox.genetic import front_of
from engine.greybox.genome import Gene, Genome, Product, genome_of
from engine.greybox.library import Library
from engine.greybox.scoring import Scorer
from engine.greybox.variation import stepped

_MOST_SWEEPS = 3


def polished_front(front: Sequence[Genome], scorer: Scorer, progress: Progress) -> list[Genome]:
    """Step each equation's constants, delays and lags, and drop factors, while that makes it fitter."""
    polished = []
    for number, genome in enumerate(front):
        for _ in range(_MOST_SWEEPS):
            before = genome
            for term in before.terms:
                progress(Update("Polishing constants and delays", number / len(front)))
                genome = min((genome, *_with_term_nudged(genome, term, scorer.library)), key=scorer.fitness)
            genome = min((genome, *_with_lag_nudged(genome, scorer.library)), key=scorer.fitness)
            if genome == before:
                break
        polished.append(genome)
    return front_of(polished, scorer)


def _with_term_nudged(genome: Genome, term: Product, library: Library) -> Iterator[Genome]:
    others = [other for other in genome.terms if other != term]
    for place, gene in enumerate(term):
        rest = term[:place] + term[place + 1 :]
        yield from (
            genome_of([*others, (*rest, near)], genome.time_constants) for near in _near(gene, library)
        )
        if rest:
            yield genome_of([*others, rest], genome.time_constants)


def _with_lag_nudged(genome: Genome, library: Library) -> Iterator[Genome]:
    lags = genome.time_constants
    for place, lag in enumerate(lags):
        for steps in (-3, -1, 1, 3):
            moved = stepped(lag, library.time_constants, steps)
            yield genome_of(genome.terms, (*lags[:place], moved, *lags[place + 1 :]))


def _near(gene: Gene, library: Library) -> Iterator[Gene]:
    for steps in (-3, -1, 1, 3):
        yield gene._replace(constant=stepped(gene.constant, library.offers[gene.offer].constants, steps))
    for delay in (0, gene.delay - 1, gene.delay + 1):
        if 0 <= delay <= library.max_delay:
            yield gene._replace(delay=delay)
