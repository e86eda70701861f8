"""Finding a grey-box equation, and refitting it for delivery."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from engine.core.fingerprint import fingerprint
from engine.core.progress import Progress, Update, portion, silent
from engine.core.series import significant
from engine.core.text import counted, figure, quoted
from engine.data.signals import Signals
from engine.greybox.equation import Equation
from engine.greybox.evolution import Checkpoint, Evolution, Start
from engine.greybox.fitness import Scorer
from engine.greybox.free_runs import usable_inputs
from engine.greybox.front import finish, fitted, held_out_run, model_of, polish, trial_for, trials_of
from engine.greybox.genetic import evolve
from engine.greybox.library import Library, build_library
from engine.greybox.settings import Element, GreyboxSettings
from engine.models.lags import Lag
from engine.models.model import Model, Search
from engine.models.poles import PoleSearch
from engine.models.requirements import ceiling_of
from engine.models.transform import Transform

_CLEARLY, _LIKELY = 1.05, 1.01
"""Ratios of errors: one that is worth an equation that is harder to read, and one that is seldom chance."""
_FEW_INDEPENDENT_ROWS = 30
"""A plant with fewer is slow. Its search gains by rare leaps, so a pause is no reason to end it."""
_GRID_STRIDE, _SECOND_SHORTER = 4, 3
"""A rough fit will do: every few time constants of the grid, each with a second so many times shorter."""


def search(
    signals: Signals,
    validation_start: int,
    settings: GreyboxSettings,
    progress: Progress,
    start: Start = None,
) -> Evolution:
    """Evolve equations on the training period, and then briefly with the validation period too.

    The search tries so many equations that its own errors flatter the winner. So on the validation period,
    the result's `held_out` comes from an equation that was found without it.

    `start` is a shortcut, taken if it belongs to the same data and settings. The search goes on from its
    last generation. A finished one keeps its front or, if more generations are asked for, runs them all.
    """
    settings.check()
    progress(Update("Building the library of elements", 0.0))
    scorer = make_scorer(signals, validation_start, settings, progress)
    problem = problem_of(signals, validation_start, settings)
    checkpoint = start.checkpoint if isinstance(start, Evolution) else start
    if checkpoint is None or checkpoint.problem != problem or checkpoint.generations > settings.generations:
        start = checkpoint = Checkpoint(problem, (), (), (), ())
    if isinstance(start, Evolution) and settings.generations == start.settings.generations:
        front, recommended = start.front, start.recommended
        trials = trials_of(checkpoint, scorer, signals, portion(progress, 0, 1))
    else:
        runs_all = isinstance(start, Evolution) or scorer.noise.independent_rows < _FEW_INDEPENDENT_ROWS
        patience = settings.generations if runs_all else settings.patience
        checkpoint = evolve(scorer, settings, checkpoint, portion(progress, 0, 0.7), patience)
        trials = trials_of(checkpoint, scorer, signals, portion(progress, 0.7, 0.75))
        whole = Scorer.on(signals, scorer.library)
        front, recommended = finish(checkpoint, trials, whole, signals, settings, portion(progress, 0.75, 1))
    wanted = settings.size or front[recommended].genome.size
    adopted = min(range(len(front)), key=lambda point: abs(front[point].genome.size - wanted))
    held_out = held_out_run(trial_for(wanted, trials), scorer, signals, progress)
    notes = tuple(_notes(checkpoint, settings.patience, scorer, signals))
    found = Search(model_of(front[adopted].equation), held_out, notes)
    return Evolution(settings, found, front, recommended, adopted, checkpoint)


def refit(evolution: Evolution, signals: Signals, progress: Progress) -> Model[Equation]:
    """The adopted equation's elements and delays, with its constants and coefficients fitted on all rows."""
    progress(Update("Refitting the equation on all rows", 0.0))
    point = evolution.front[evolution.adopted]
    settings = replace(evolution.settings, own_terms=(), switched_off=())
    # The library is built again, so that its guards reach around all the rows.
    library = build_library(signals, settings, evolution.search.model.inputs).keeping(point.equation)
    scorer = Scorer.on(signals, library)
    return model_of(fitted(polish(point.genome, scorer, progress), scorer, signals))


def make_scorer(
    signals: Signals, validation_start: int, settings: GreyboxSettings, progress: Progress = silent
) -> Scorer:
    """Judges equations on the training period. Only the choice of a transform also reads the rest."""
    training = signals.between(0, validation_start)
    library = _with_oscillation(build_library(signals, settings, usable_inputs(training)), training, progress)
    if Element.TRANSFORM not in settings.switched_off:
        library = replace(library, transform=_choose_transform(signals, library))
    return Scorer.on(training, library)


def _notes(checkpoint: Checkpoint, patience: int, scorer: Scorer, signals: Signals) -> Iterator[str]:
    outlook = (
        "had stopped gaining" if checkpoint.has_settled(patience) else "was still gaining, so more may help"
    )
    yield f"The search ran for {counted(checkpoint.generations, 'generation')}. It {outlook}."
    usable = usable_inputs(scorer.runs.signals)
    if empty := [tag.title for column, tag in enumerate(signals.input_tags) if column not in usable]:
        yield f"Left out for having too many gaps: {quoted(empty)}."
    if (ceiling := ceiling_of(signals.target)) is not None:
        name = signals.target_tag.title
        yield f"'{name}' often sits at {figure(ceiling)} and never passes it, so the equation stops there."


def _with_oscillation(library: Library, signals: Signals, progress: Progress) -> Library:
    """With a swing in the place of the filters, where that clearly fits straight lines better."""
    if not library.time_constants:
        return library
    poles, prompt = PoleSearch(signals, library.inputs, 1.0, progress), [Lag(at) for at in library.inputs]
    swing = poles.swing(prompt)
    return replace(library, time_constants=(), oscillation=swing) if swing else library


def _choose_transform(signals: Signals, library: Library) -> Transform | None:
    """The root or logarithm of a positive output, where parabolas in every input clearly fit it better.

    The effects on an emission multiply, the hidden ones too. So it takes the logarithm unless that fits
    clearly worse, if Box and Cox's likelihood gains: the errors of Z about the geometric mean.
    """
    if library.pinned or not np.nanmin(signals.target, initial=np.inf) > 0:
        return None
    centre = significant(float(np.exp(np.nanmean(np.log(signals.target)))))
    options = None, Transform(centre), Transform(centre, 0.0)
    runs = [library.runs(signals, one) for one in options]
    columns = [runs[0].values(Lag(column)) for column in library.inputs]
    columns += [(column - column.mean()) ** 2 for column in columns]

    def errors(filters: tuple[float, ...]) -> Iterator[tuple[float, float]]:
        design = runs[0].design(columns, filters)
        for transform, run in zip(options, runs, strict=True):
            misses, measured = run.residuals(design, filters), run.origin + run.target
            outer = transform.outer if transform else np.asarray
            yield (outer(measured) - outer(measured - misses)).std(), misses.std()

    chains = [(), *((rows, rows / _SECOND_SHORTER) for rows in library.time_constants[::_GRID_STRIDE])]
    own, in_z = np.min([list(errors(filters)) for filters in chains], axis=0).T
    multiplies = in_z[-1] * _LIKELY < in_z[0] and own[-1] < _CLEARLY * own[0]
    if multiplies and signals.target_tag.quantity.is_emission:
        return options[-1]
    return options[np.argmin(own * _CLEARLY ** np.arange(len(options)))]


def problem_of(signals: Signals, validation_start: int, settings: GreyboxSettings) -> str:
    """A digest of what a search depends on. Saying where a tag is measured must not restart one."""
    tags = [(tag.name, tag.unit, tag.quantity) for tag in (*signals.input_tags, signals.target_tag)]
    rows = signals.inputs, signals.target, signals.restarts, signals.step_s
    return fingerprint(tags, rows, validation_start, settings.posed_for(signals.target_tag.name))
