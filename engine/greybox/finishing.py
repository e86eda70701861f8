"""From the search's last population to the front that an engineer picks from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.progress import Progress, Update, portion
from engine.data.signals import Signals
from engine.greybox.choosing import smallest_within_noise
from engine.greybox.equation import Equation
from engine.greybox.evolution import Checkpoint, FrontPoint
from engine.greybox.fitting import fit_equation
from engine.greybox.genetic import evolve, front_of
from engine.greybox.genome import Genome
from engine.greybox.polishing import polished_front
from engine.greybox.scoring import Scorer
from engine.greybox.settings import GreyboxSettings
from engine.models.model import Kind, Model
from engine.models.running import free_run

_FEW_INDEPENDENT_ROWS = 30
_MOST_FURTHER_GENERATIONS = 30


@dataclass(frozen=True, eq=False)
class Trial:
    """An equation found and fitted on the training period alone, and its free run on the validation rows."""

    genome: Genome
    run: FloatArray
    error: float


def trials_of(checkpoint: Checkpoint, scorer: Scorer, signals: Signals, progress: Progress) -> list[Trial]:
    """The best equation of each size, polished and tried on the rows that follow the scorer's."""
    training = signals.between(0, len(scorer.sample.signals))
    genomes = polished_front(front_of(checkpoint.population, scorer), scorer, portion(progress, 0, 0.7))
    trials = []
    for number, genome in enumerate(genomes):
        progress(Update("Trying the best equation of each size", 0.7 + 0.3 * number / len(genomes)))
        run = free_run(model_of(fitted(genome, scorer, training)), signals)
        run[: len(training)] = np.nan
        misses = (run - signals.target)[np.isfinite(run - signals.target)]
        trials.append(Trial(genome, run, float(np.sqrt(np.mean(misses**2))) if len(misses) else np.nan))
    return trials


def trial_for(size: int, trials: Sequence[Trial]) -> Trial:
    """The trial that vouches for an equation of this size: the largest that is no larger."""
    return next((trial for trial in reversed(trials) if trial.genome.size <= size), trials[0])


def is_scant(scorer: Scorer) -> bool:
    """Whether the training period shows so few changes of the plant that no later one can be spared."""
    return scorer.noise.independent_rows < _FEW_INDEPENDENT_ROWS


def finish(
    trials: Sequence[Trial],
    checkpoint: Checkpoint,
    scorer: Scorer,
    signals: Signals,
    settings: GreyboxSettings,
    progress: Progress,
) -> tuple[tuple[FrontPoint, ...], int]:
    """The front, and the position on it that is recommended.

    Where the data is scant, the equations evolve further with the validation period. Nothing is then left
    to check them on, so the recommended one is no larger than the trials called for.
    """
    genomes = [trial.genome for trial in trials]
    residuals = np.array([trial.run for trial in trials]) - signals.target
    recommended = smallest_within_noise(list(map(scorer, genomes)), residuals)
    if is_scant(scorer):
        most_terms, scorer = genomes[recommended].size, Scorer.on(signals, scorer.library)
        genomes = _evolved_further([*checkpoint.population, *genomes], scorer, settings, progress)
        allowed = [genome for genome in genomes if genome.size <= most_terms] or genomes[:1]
        recommended = smallest_within_noise(list(map(scorer, allowed)), np.empty((len(allowed), 0)))
    front = []
    for genome in genomes:
        progress(Update("Fitting the best equation of each size", 1.0))
        errors = scorer(genome).error, trial_for(genome.size, trials).error
        front.append(FrontPoint(genome, fitted(genome, scorer, signals), *errors))
    return tuple(front), recommended


def fitted(genome: Genome, scorer: Scorer, signals: Signals) -> Equation:
    library = scorer.library
    terms, lags = library.terms(genome), genome.time_constants
    return fit_equation(terms, lags, signals, library.signs, scorer.noise, library.bend)


def model_of(equation: Equation) -> Model[Equation]:
    return Model(Kind.GREYBOX, (equation,), (1.0,))


def _evolved_further(
    genomes: list[Genome], scorer: Scorer, settings: GreyboxSettings, progress: Progress
) -> list[Genome]:
    def report(update: Update) -> None:
        # Without its checkpoint, from which a stopped search must not go on: it has seen the validation rows.
        progress(Update("Evolving further, with the validation period", update.fraction))

    start = Checkpoint("", tuple(sorted(dict.fromkeys(genomes), key=scorer.fitness)), (), (), ())
    further = replace(settings, generations=min(settings.generations // 2, _MOST_FURTHER_GENERATIONS))
    population = evolve(scorer, further, start, portion(report, 0, 0.8)).population
    return polished_front(front_of(population, scorer), scorer, portion(progress, 0.8, 1))
