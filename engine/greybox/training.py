"""Finding a grey-box equation, and refitting it for delivery."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.fingerprint import fingerprint
from engine.core.progress import Progress, Update, portion
from engine.core.text import counted, figure, quoted
from engine.data.signals import Signals
from engine.greybox.bend import straightened
from engine.greybox.bending import choose_bend
from engine.greybox.choosing import smallest_within_noise
from engine.greybox.equation import Equation
from engine.greybox.evolution import Checkpoint, Evolution, FrontPoint
from engine.greybox.fitting import fit_equation
from engine.greybox.genetic import evolve, front_of
from engine.greybox.genome import Genome
from engine.greybox.library import Library, build_library
from engine.greybox.polishing import polish, polished_front
from engine.greybox.sample import ceiling_of, search_sample, usable_inputs
from engine.greybox.scoring import Scorer
from engine.greybox.settings import Element, GreyboxSettings
from engine.models.model import Kind, Model, Search
from engine.models.running import free_run

_NOTABLE_GAIN = 0.01


def search(
    signals: Signals,
    validation_start: int,
    settings: GreyboxSettings,
    progress: Progress,
    start: Checkpoint | None = None,
) -> Evolution:
    """Evolve equations on the training period, and choose among the best of each size with validation's help.

    The search tries so many equations that its own errors flatter the winner. So it never sees the validation
    period, and the result's `held_out` covers that period alone.

    `start` is a shortcut that never changes the result: the search goes on from an earlier run's checkpoint
    if that belongs to the same data and settings.
    """
    settings.check()
    progress(Update("Building the library of elements", 0.0))
    scorer = make_scorer(signals, validation_start, settings)
    problem = fingerprint(signals, validation_start, settings.posed_for(signals.target_tag.name))
    if start is None or start.problem != problem or start.generations > settings.generations:
        start = Checkpoint(problem, (), (), (), ())
    checkpoint = evolve(scorer, settings, start, portion(progress, 0, 0.85))
    genomes = polished_front(front_of(checkpoint.population, scorer), scorer, portion(progress, 0.85, 0.93))
    fitted = []
    for number, genome in enumerate(genomes):
        progress(Update("Fitting the best equation of each size", 0.93 + 0.07 * number / len(genomes)))
        fitted.append(_front_point(genome, scorer, signals))
    front, runs = zip(*fitted, strict=True)
    recommended = smallest_within_noise(list(map(scorer, genomes)), np.array(runs) - signals.target)
    wanted = settings.size or genomes[recommended].size
    adopted = min(range(len(genomes)), key=lambda point: abs(genomes[point].size - wanted))
    found = Search(_model(front[adopted].equation), runs[adopted], tuple(_notes(checkpoint, scorer, signals)))
    return Evolution(settings, found, front, recommended, adopted, checkpoint)


def refit(evolution: Evolution, signals: Signals, progress: Progress) -> Model[Equation]:
    """The adopted equation's elements and delays, with its constants and coefficients fitted on all rows."""
    progress(Update("Refitting the equation on all rows", 0.0))
    point = evolution.front[evolution.adopted]
    settings = replace(evolution.settings, own_terms=(), switched_off=())
    # The library is built again, so that its guards reach around all the rows.
    library = build_library(signals, settings, evolution.search.model.inputs).keeping(point.equation)
    scorer = _scorer(signals, library)
    return _model(_fitted(polish(point.genome, scorer, progress, reshape=False), scorer, signals))


def make_scorer(signals: Signals, validation_start: int, settings: GreyboxSettings) -> Scorer:
    """Judges equations on the training period. Only the choice of the square law also reads the rest."""
    training = signals.between(0, validation_start)
    library = build_library(signals, settings, usable_inputs(training))
    if Element.SQUARE_LAW not in settings.switched_off:
        library = replace(library, bend=choose_bend(signals, library))
    return _scorer(training, library)


def _scorer(signals: Signals, library: Library) -> Scorer:
    sample = search_sample(straightened(signals, library.bend), library.inputs, library.max_delay)
    return Scorer(sample, library)


def _front_point(genome: Genome, scorer: Scorer, signals: Signals) -> tuple[FrontPoint, FloatArray]:
    """The point, and its free run over the validation period with the training period's coefficients."""
    training = signals.between(0, len(scorer.sample.signals))
    run = free_run(_model(_fitted(genome, scorer, training)), signals)
    run[: len(training)] = np.nan
    misses = (run - signals.target)[np.isfinite(run - signals.target)]
    error = float(np.sqrt(np.mean(misses**2))) if len(misses) else np.nan
    return FrontPoint(genome, _fitted(genome, scorer, signals), scorer(genome).error, error), run


def _fitted(genome: Genome, scorer: Scorer, signals: Signals) -> Equation:
    library = scorer.library
    terms, lags = library.terms(genome), genome.time_constants
    return fit_equation(terms, lags, signals, library.signs, scorer.noise, library.bend)


def _model(equation: Equation) -> Model[Equation]:
    return Model(Kind.GREYBOX, (equation,), (1.0,))


def _notes(checkpoint: Checkpoint, scorer: Scorer, signals: Signals) -> Iterator[str]:
    best = checkpoint.best
    gaining = len(best) < 4 or best[-1] < (1 - _NOTABLE_GAIN) * best[len(best) * 3 // 4 - 1]
    outlook = "It was still gaining, so more may help" if gaining else "The last quarter gained under 1%"
    yield f"The search ran for {counted(len(best), 'generation')}. {outlook}."
    usable = usable_inputs(scorer.sample.signals)
    if empty := [tag.name for column, tag in enumerate(signals.input_tags) if column not in usable]:
        yield f"Left out for having too many gaps: {quoted(empty)}."
    if (ceiling := ceiling_of(signals.target)) is not None:
        name = signals.target_tag.name
        yield f"'{name}' often sits at {figure(ceiling)} and never passes it, so the equation stops there."
