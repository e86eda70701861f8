"""From the search's last population to the front: tried, evolved further, polished and fitted."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.errors import InputError
from engine.core.progress import Progress, Update
from engine.data.signals import Signals
from engine.greybox.equation import Equation
from engine.greybox.evolution import NOTABLE_GAIN, Checkpoint, FrontPoint
from engine.greybox.fitness import Scorer
from engine.greybox.genetic import evolve, front_of
from engine.greybox.genome import Genome, genome_of
from engine.greybox.least_squares import fit_equation
from engine.greybox.mutation import stepped
from engine.greybox.settings import GreyboxSettings
from engine.models.model import Kind, Model
from engine.models.ridge import FOLDS
from engine.models.simulation import free_run

_FURTHER_GENERATIONS = 15
"""The population is already fit, and only has to take in the validation period."""
_MOST_SWEEPS, _STEPS = 3, (-3, -1, 1, 3)
"""Polishing is local: a few sweeps of a few steps along a grid."""


@dataclass(frozen=True, eq=False)
class Trial:
    """An equation found and fitted on the training period alone, and its free run on the validation rows."""

    genome: Genome
    run: FloatArray
    error: float


def trials_of(checkpoint: Checkpoint, scorer: Scorer, signals: Signals, progress: Progress) -> list[Trial]:
    """The best equation of each size, tried on the rows that follow the scorer's."""
    training = signals.between(0, len(scorer.runs.signals))
    trials = []
    for genome in front_of(checkpoint.population, scorer):
        progress(Update("Trying the best equation of each size", 0.0))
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
    """The front, evolved further with the validation period, and its first point about as fit as any."""

    def report(_: Update) -> None:
        # Without its checkpoint, from which a stopped search must not go on: it has seen the validation rows.
        progress(Update("Evolving further, with the validation period", 0.5))

    start = Checkpoint("", tuple(sorted(checkpoint.population, key=scorer.fitness)), (), (), ())
    further = replace(settings, generations=min(checkpoint.generations, _FURTHER_GENERATIONS))
    population = evolve(scorer, further, start, report, further.generations).population
    genomes = front_of([polish(genome, scorer, report) for genome in front_of(population, scorer)], scorer)
    front = []
    for genome in genomes:
        progress(Update("Fitting the best equation of each size", 1.0))
        errors = scorer(genome).error, trial_for(genome.size, trials).error
        front.append(FrontPoint(genome, fitted(genome, scorer, signals), *errors))
    fitness = np.array([scorer.fitness(genome) for genome in genomes])
    return tuple(front), int(np.argmax(fitness <= (1 + NOTABLE_GAIN) * fitness.min()))


def fitted(genome: Genome, scorer: Scorer, signals: Signals) -> Equation:
    library = scorer.library
    terms, filters = library.terms(genome), genome.time_constants
    return fit_equation(
        terms, filters, signals, library.signs, scorer.noise, library.transform, library.oscillation
    )


def model_of(equation: Equation) -> Model[Equation]:
    return Model(Kind.GREYBOX, (equation,), (1.0,))


def polish(genome: Genome, scorer: Scorer, progress: Progress) -> Genome:
    """Step constants and time constants along their grids while that helps."""
    for sweep in range(_MOST_SWEEPS):
        progress(Update("Polishing the constants", sweep / _MOST_SWEEPS))
        before = genome
        for gene in dict.fromkeys(genome.genes):
            grid = scorer.library.functions[gene.basis].constants
            nudged = (gene._replace(constant=stepped(gene.constant, grid, steps)) for steps in _STEPS)
            candidates = (genome.with_gene(gene, near) for near in nudged)
            genome = min(
                (genome, *(one for one in candidates if one.size == genome.size)), key=scorer.fitness
            )
        for place in range(len(genome.time_constants)):
            others, grid = list(genome.time_constants), scorer.library.time_constants
            own = others.pop(place)
            candidates = (genome_of(genome.terms, [*others, stepped(own, grid, steps)]) for steps in _STEPS)
            genome = min((genome, *candidates), key=scorer.fitness)
        if genome == before:
            break
    return genome
