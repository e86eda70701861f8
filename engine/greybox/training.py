"""Finding a grey-box equation, and refitting it for delivery."""

from dataclasses import replace

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.fingerprint import fingerprint
from engine.core.progress import Progress, Update, portion
from engine.core.text import counted
from engine.data.signals import Signals
from engine.greybox.equation import Equation
from engine.greybox.evolution import Checkpoint, Evolution, FrontPoint
from engine.greybox.fitting import fit_equation
from engine.greybox.genetic import evolve, front_of
from engine.greybox.library import build_library
from engine.greybox.polishing import polished
from engine.greybox.sample import take_sample, usable_inputs
from engine.greybox.scoring import Scorer
from engine.greybox.settings import GreyboxSettings
from engine.models.model import Kind, Model, Search
from engine.models.running import free_run


def make_scorer(signals: Signals, validation_start: int, settings: GreyboxSettings) -> Scorer:
    training = signals.between(0, validation_start)
    library = build_library(signals, settings, usable_inputs(training))
    return Scorer(take_sample(training, library.inputs, 3 * library.max_delay, 9600, 3600), library)


def search(
    signals: Signals,
    validation_start: int,
    settings: GreyboxSettings,
    progress: Progress,
    start: Checkpoint | None = None,
) -> Evolution:
    """Evolve equations on the training period, and choose among the best of each size on validation.

    `start` is a shortcut that never changes the result: an earlier run's checkpoint is gone on from where it
    belongs to the same data and settings.
    """
    scorer = make_scorer(signals, validation_start, settings)
    problem = fingerprint(signals, validation_start, replace(settings, generations=0, size=None))
    if start is None or start.problem != problem or start.generations > settings.generations:
        start = Checkpoint(problem, (), (), (), ())
    checkpoint = evolve(scorer, settings, start, portion(progress, 0, 0.85))
    genomes = front_of(checkpoint.population, scorer)
    genomes = front_of([polished(g, scorer.library, scorer.fitness) for g in genomes], scorer)
    front, runs = [], []
    for genome in genomes:
        progress(Update("Fitting the best equation of each size", 0.85 + 0.15 * len(front) / len(genomes)))
        terms = [tuple(map(scorer.library.factor, term)) for term in genome.terms]
        trial = fit_equation(terms, genome.time_constants, scorer.sample.signals, scorer.library.signs)
        run = free_run(_model(trial), signals)
        run[:validation_start] = np.nan
        runs.append(run)
        equation = fit_equation(terms, genome.time_constants, signals, scorer.library.signs)
        error = float(np.sqrt(np.nanmean((run - signals.target) ** 2)))
        front.append(FrontPoint(genome, equation, scorer(genome).error, error))
    recommended = _smallest_within_noise(np.array(runs) - signals.target)
    adopted = recommended
    if (size := settings.size) is not None:
        adopted = min(range(len(front)), key=lambda point: abs(front[point].genome.size - size))
    notes = (f"Evolved for {counted(checkpoint.generations, 'generation')}.",)
    found = Search(_model(front[adopted].equation), runs[adopted], notes)
    return Evolution(settings, found, tuple(front), recommended, adopted, checkpoint)


def refit(evolution: Evolution, signals: Signals, progress: Progress) -> Model[Equation]:
    """The adopted equation with its coefficients fitted on all rows."""
    progress(Update("Refitting the equation on all rows"))
    point = evolution.front[evolution.adopted]
    settings = replace(evolution.settings, own_terms=(), switched_off=())
    library = build_library(signals, settings, evolution.search.model.inputs)
    # Factors are built again, so that their guards reach around all the rows. One that the new rows rule
    # out keeps the guards it has, and with them stays clear of its pole.
    terms = [
        tuple(
            library.factor(gene) if gene.offer in library.offers else factor
            for gene, factor in zip(genes, term.factors, strict=True)
        )
        for genes, term in zip(point.genome.terms, point.equation.terms, strict=True)
    ]
    return _model(fit_equation(terms, point.genome.time_constants, signals, library.signs))


def _model(equation: Equation) -> Model[Equation]:
    return Model(Kind.GREYBOX, (equation,), (1.0,))


def _smallest_within_noise(residuals: FloatArray) -> int:
    residuals = residuals[:, np.isfinite(residuals).all(axis=0)]
    errors = np.array([np.sqrt((block**2).mean(axis=1)) for block in np.array_split(residuals, 6, axis=1)]).T
    excess = errors - errors[errors.mean(axis=1).argmin()]
    return int(np.argmax(excess.mean(axis=1) <= excess.std(axis=1, ddof=1) / np.sqrt(6)))
