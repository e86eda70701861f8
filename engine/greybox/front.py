"""From the search's last population to the front: polished, tried, and with one equation recommended."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.errors import InputError
from engine.core.progress import Progress, Update, portion
from engine.data.signals import Signals
from engine.greybox.equation import Equation
from engine.greybox.evolution import Checkpoint, FrontPoint
from engine.greybox.fitness import Scorer
from engine.greybox.genetic import evolve, front_of
from engine.greybox.genome import Genome, Product, genome_of
from engine.greybox.least_squares import fit_equation
from engine.greybox.library import Library
from engine.greybox.mutation import shifted, stepped, traded, with_tag_delay
from engine.greybox.settings import GreyboxSettings
from engine.models.model import Kind, Model
from engine.models.ridge import FOLDS
from engine.models.simulation import free_run

_FURTHER_GENERATIONS = 10
"""The population is already fit, and only has to take in the validation period."""
_MOST_SWEEPS, _STEPS = 3, (-3, -1, 1, 3)
"""Polishing is local: a few sweeps of a few steps along a grid, or of rows of delay."""


@dataclass(frozen=True, eq=False)
class Trial:
    """An equation found and fitted on the training period alone, and its free run on the validation rows."""

    genome: Genome
    run: FloatArray
    error: float


def trials_of(checkpoint: Checkpoint, scorer: Scorer, signals: Signals, progress: Progress) -> list[Trial]:
    """The best equation of each size, tried on the rows that follow the scorer's."""
    training = signals.between(0, len(scorer.runs.signals))
    genomes = front_of(checkpoint.population, scorer)
    trials = []
    for number, genome in enumerate(genomes):
        progress(Update("Trying the best equation of each size", number / len(genomes)))
        run = free_run(model_of(fitted(genome, scorer, training)), signals)
        run[: len(training)] = np.nan
        misses = (run - signals.target)[np.isfinite(run - signals.target)]
        trials.append(Trial(genome, run, float(np.sqrt(np.mean(misses**2))) if len(misses) else np.nan))
    return trials


def trial_for(size: int, trials: Sequence[Trial]) -> Trial:
    """The trial that vouches for an equation of this size: the largest that is no larger."""
    return next((trial for trial in reversed(trials) if trial.genome.size <= size), trials[0])


def held_out_run(trial: Trial, scorer: Scorer, signals: Signals, progress: Progress) -> FloatArray:
    """The trial's run, and on each quarter of the training period that of coefficients fitted without it."""
    run, measured = trial.run.copy(), np.isfinite(scorer.runs.signals.target)
    for rows in np.array_split(np.flatnonzero(measured), FOLDS - 1):
        progress(Update("Trying the equation on each fold", 1.0))
        target = signals.target.copy()
        target[rows] = np.nan
        # Too few rows may be left, and the fold then goes without.
        with suppress(InputError):
            equation = fitted(trial.genome, scorer, replace(signals, target=target))
            run[rows] = free_run(model_of(equation), signals)[rows]
    return run


def finish(
    checkpoint: Checkpoint,
    trials: Sequence[Trial],
    scorer: Scorer,
    signals: Signals,
    settings: GreyboxSettings,
    progress: Progress,
) -> tuple[tuple[FrontPoint, ...], int]:
    """The front, evolved further with a scorer that also has the validation period, and its fittest point."""

    def report(update: Update) -> None:
        # Without its checkpoint, from which a stopped search must not go on: it has seen the validation rows.
        portion(progress, 0, 0.5)(Update("Evolving further, with the validation period", update.fraction))

    start = Checkpoint("", tuple(sorted(checkpoint.population, key=scorer.fitness)), (), (), ())
    further = replace(settings, generations=min(checkpoint.generations, _FURTHER_GENERATIONS))
    population = evolve(scorer, further, start, report, further.generations).population
    genomes = polished_front(front_of(population, scorer), scorer, portion(progress, 0.5, 0.8))
    front = []
    for number, genome in enumerate(genomes):
        progress(Update("Fitting the best equation of each size", 0.8 + 0.2 * number / len(genomes)))
        errors = scorer(genome).error, trial_for(genome.size, trials).error
        front.append(FrontPoint(genome, fitted(genome, scorer, signals), *errors))
    return tuple(front), genomes.index(min(genomes, key=scorer.fitness))


def fitted(genome: Genome, scorer: Scorer, signals: Signals) -> Equation:
    library = scorer.library
    terms, filters = library.terms(genome), genome.time_constants
    return fit_equation(
        terms, filters, signals, library.signs, scorer.noise, library.transform, library.oscillation
    )


def model_of(equation: Equation) -> Model[Equation]:
    return Model(Kind.GREYBOX, (equation,), (1.0,))


def polished_front(front: Sequence[Genome], scorer: Scorer, progress: Progress) -> list[Genome]:
    polished = []
    for number, genome in enumerate(front):
        report = portion(progress, number / len(front), (number + 1) / len(front))
        polished.append(polish(genome, scorer, report, reshape=True))
    return front_of(polished, scorer)


def polish(genome: Genome, scorer: Scorer, progress: Progress, *, reshape: bool) -> Genome:
    """Step constants and filters while that helps. `reshape` also moves delays and drops factors."""
    for sweep in range(_MOST_SWEEPS):
        before = genome
        for term in before.terms:
            progress(Update("Polishing the constants", sweep / _MOST_SWEEPS))
            others = [other for other in genome.terms if other != term]
            nudged = _nudged(term, scorer.library, reshape)
            candidates = [genome.with_terms([*others, near]) for near in nudged]
            genome = min(
                (genome, *(c for c in candidates if reshape or c.size == genome.size)), key=scorer.fitness
            )
        genome = min((genome, *_with_filter_nudged(genome, scorer.library)), key=scorer.fitness)
        if reshape:
            genome = min((genome, *_retimed(genome, scorer.library)), key=scorer.fitness)
        if genome == before:
            break
    return genome


def _nudged(term: Product, library: Library, reshape: bool) -> Iterator[Product]:
    for place, gene in enumerate(term):
        rest, grid = term[:place] + term[place + 1 :], library.functions[gene.basis].constants
        for steps in _STEPS:
            yield (*rest, gene._replace(constant=stepped(gene.constant, grid, steps)))
        if reshape:
            delays = (0, max(gene.delay - 1, 0), min(gene.delay + 1, library.max_delay))
            yield from ((*rest, gene._replace(delay=delay)) for delay in delays)
            yield rest or term


def _retimed(genome: Genome, library: Library) -> Iterator[Genome]:
    """Changes of timing that add no filter, which could take the equation past the most terms allowed."""
    if library.max_delay:
        trades = (trade for rows in _STEPS for trade in traded(genome, rows, library))
        yield from (trade for trade in trades if trade.size <= genome.size)
        for gene in genome.genes:
            yield from (with_tag_delay(genome, shifted(gene, rows, library), library) for rows in (-1, 0, 1))


def _with_filter_nudged(genome: Genome, library: Library) -> Iterator[Genome]:
    filters = genome.time_constants
    for place, time_constant in enumerate(filters):
        for steps in _STEPS:
            moved = stepped(time_constant, library.time_constants, steps)
            yield genome_of(genome.terms, (*filters[:place], moved, *filters[place + 1 :]))
