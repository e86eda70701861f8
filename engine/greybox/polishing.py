"""The local step that follows the genetic search."""

from collections.abc import Iterator, Sequence

from engine.core.progress import Progress, Update
from engine.greybox.genetic import front_of
from engine.greybox.genome import Gene, Genome, genome_of
from engine.greybox.library import Library
from engine.greybox.scoring import Scorer
from engine.greybox.variation import stepped

_MOST_MOVES = 30


def polished_front(front: Sequence[Genome], scorer: Scorer, progress: Progress) -> list[Genome]:
    """Step each equation's constants, delays and lags, and drop factors, while that makes it fitter."""
    polished = []
    for number, genome in enumerate(front):
        for _ in range(_MOST_MOVES):
            progress(Update("Polishing constants and delays", number / len(front)))
            best = min((genome, *_neighbours(genome, scorer.library)), key=scorer.fitness)
            if best == genome:
                break
            genome = best
        polished.append(genome)
    return front_of(polished, scorer)


def _neighbours(genome: Genome, library: Library) -> Iterator[Genome]:
    lags = genome.time_constants
    for position, term in enumerate(genome.terms):
        others = genome.terms[:position] + genome.terms[position + 1 :]
        for place, gene in enumerate(term):
            rest = term[:place] + term[place + 1 :]
            yield from (genome_of([*others, (*rest, near)], lags) for near in _near(gene, library))
            if rest:
                yield genome_of([*others, rest], lags)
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
