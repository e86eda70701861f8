"""The local step that follows the genetic search."""

from collections.abc import Iterator, Sequence

from engine.core.progress import Progress, Update, portion
from engine.greybox.genetic import front_of
from engine.greybox.genome import Genome, Product, genome_of
from engine.greybox.library import Library
from engine.greybox.scoring import Scorer
from engine.greybox.timing import shifted, traded, with_tag_delay
from engine.greybox.variation import stepped

_MOST_SWEEPS = 3
_STEPS = (-3, -1, 1, 3)


def polished_front(front: Sequence[Genome], scorer: Scorer, progress: Progress) -> list[Genome]:
    polished = []
    for number, genome in enumerate(front):
        report = portion(progress, number / len(front), (number + 1) / len(front))
        polished.append(polish(genome, scorer, report, reshape=True))
    return front_of(polished, scorer)


def polish(genome: Genome, scorer: Scorer, progress: Progress, *, reshape: bool) -> Genome:
    """Step constants and lags while that makes it fitter. `reshape` also moves delays and drops factors."""
    for sweep in range(_MOST_SWEEPS):
        before = genome
        for term in before.terms:
            progress(Update("Polishing the constants", sweep / _MOST_SWEEPS))
            others = [other for other in genome.terms if other != term]
            nudged = _nudged(term, scorer.library, reshape)
            candidates = [genome_of([*others, near], genome.time_constants) for near in nudged]
            genome = min(
                (genome, *(c for c in candidates if reshape or c.size == genome.size)), key=scorer.fitness
            )
        genome = min((genome, *_with_lag_nudged(genome, scorer.library)), key=scorer.fitness)
        if reshape:
            genome = min((genome, *_retimed(genome, scorer.library)), key=scorer.fitness)
        if genome == before:
            break
    return genome


def _nudged(term: Product, library: Library, reshape: bool) -> Iterator[Product]:
    for place, gene in enumerate(term):
        rest, grid = term[:place] + term[place + 1 :], library.offers[gene.offer].constants
        for steps in _STEPS:
            yield (*rest, gene._replace(constant=stepped(gene.constant, grid, steps)))
        if reshape:
            delays = (0, max(gene.delay - 1, 0), min(gene.delay + 1, library.max_delay))
            yield from ((*rest, gene._replace(delay=delay)) for delay in delays)
            yield rest or term


def _retimed(genome: Genome, library: Library) -> Iterator[Genome]:
    """Changes of timing that add no lag, which could take the equation past the most terms allowed."""
    if library.max_delay:
        trades = (trade for rows in _STEPS for trade in traded(genome, rows, library))
        yield from (trade for trade in trades if trade.size <= genome.size)
        for gene in genome.genes:
            yield from (with_tag_delay(genome, shifted(gene, rows, library), library) for rows in (-1, 0, 1))


def _with_lag_nudged(genome: Genome, library: Library) -> Iterator[Genome]:
    lags = genome.time_constants
    for place, lag in enumerate(lags):
        for steps in _STEPS:
            moved = stepped(lag, library.time_constants, steps)
            yield genome_of(genome.terms, (*lags[:place], moved, *lags[place + 1 :]))
