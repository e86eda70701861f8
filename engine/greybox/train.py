"""Finding a grey-box equation, and refitting it for delivery."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from engine.core.fingerprint import fingerprint
from engine.core.progress import Progress, Update, portion, silent
from engine.core.series import significant
from engine.core.text import counted, figure, quoted
from engine.data.signals import Signals
from engine.greybox.equation import Equation, straightened
from engine.greybox.evolution import Checkpoint, Evolution, Start
from engine.greybox.fitness import Scorer
from engine.greybox.free_runs import search_runs, usable_inputs
from engine.greybox.front import finish, fitted, held_out_run, model_of, polish, trial_for, trials_of
from engine.greybox.genetic import evolve
from engine.greybox.library import Library, build_library
from engine.greybox.settings import Element, GreyboxSettings
from engine.models.lags import Lag
from engine.models.model import Model, Search
from engine.models.poles import PoleSearch
from engine.models.requirements import ceiling_of
from engine.models.transform import Transform

_NOTABLE_GAIN = 0.01
"""A search whose last quarter gained this share of the error may gain from going on."""
_CLEAR_GAIN = 0.05
"""The share of the error that a transform must remove, to be worth an equation that is harder to read."""
_GRID_STRIDE, _SECOND_SHORTER = 4, 3
"""A rough fit will do: every few time constants of the grid, each with a second so many times shorter."""


def search(
    signals: Signals,
    validation_start: int,
    settings: GreyboxSettings,
    progress: Progress,
    start: Start = None,
) -> Evolution:
    """Evolve equations on the training period, and choose among the best of each size with validation's help.

    The search tries so many equations that its own errors flatter the winner. So on the validation period,
    the result's `held_out` comes from an equation that was found without it.

    `start` is a shortcut, taken if it belongs to the same data and settings. The search goes on from its
    last generation, and a finished one that needs no more keeps its front.
    """
    settings.check()
    progress(Update("Building the library of elements", 0.0))
    scorer = make_scorer(signals, validation_start, settings, progress)
    problem = problem_of(signals, validation_start, settings)
    resumed = start.checkpoint if isinstance(start, Evolution) else start
    if resumed is None or resumed.problem != problem or resumed.generations > settings.generations:
        resumed = Checkpoint(problem, (), (), (), ())
    checkpoint = evolve(scorer, settings, resumed, portion(progress, 0, 0.85))
    trials = trials_of(checkpoint, scorer, signals, portion(progress, 0.85, 0.95))
    if isinstance(start, Evolution) and start.checkpoint is checkpoint:
        front, recommended = start.front, start.recommended
    else:
        front, recommended = finish(trials, scorer, signals, portion(progress, 0.95, 1))
    wanted = settings.size or front[recommended].genome.size
    adopted = min(range(len(front)), key=lambda point: abs(front[point].genome.size - wanted))
    held_out = held_out_run(trial_for(front[adopted].genome.size, trials), scorer, signals, progress)
    found = Search(model_of(front[adopted].equation), held_out, tuple(_notes(checkpoint, scorer, signals)))
    return Evolution(settings, found, front, recommended, adopted, checkpoint)


def refit(evolution: Evolution, signals: Signals, progress: Progress) -> Model[Equation]:
    """The adopted equation's elements and delays, with its constants and coefficients fitted on all rows."""
    progress(Update("Refitting the equation on all rows", 0.0))
    point = evolution.front[evolution.adopted]
    settings = replace(evolution.settings, own_terms=(), switched_off=())
    # The library is built again, so that its guards reach around all the rows.
    library = build_library(signals, settings, evolution.search.model.inputs).keeping(point.equation)
    scorer = Scorer.on(signals, library)
    return model_of(fitted(polish(point.genome, scorer, progress, reshape=False), scorer, signals))


def make_scorer(
    signals: Signals, validation_start: int, settings: GreyboxSettings, progress: Progress = silent
) -> Scorer:
    """Judges equations on the training period. Only the choice of a transform also reads the rest."""
    training = signals.between(0, validation_start)
    library = _with_oscillation(build_library(signals, settings, usable_inputs(training)), training, progress)
    if Element.TRANSFORM not in settings.switched_off:
        library = replace(library, transform=_choose_transform(signals, library))
    return Scorer.on(training, library)


def _notes(checkpoint: Checkpoint, scorer: Scorer, signals: Signals) -> Iterator[str]:
    best = checkpoint.best
    gaining = len(best) < 4 or best[-1] < (1 - _NOTABLE_GAIN) * best[len(best) * 3 // 4 - 1]
    outlook = "It was still gaining, so more may help" if gaining else "The last quarter gained under 1%"
    yield f"The search ran for {counted(len(best), 'generation')}. {outlook}."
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
    """The logarithm or root of a positive output, where parabolas in every input clearly fit it better."""
    if library.pinned or not np.nanmin(signals.target, initial=np.inf) > 0:
        return None
    centre = significant(float(np.nanmedian(signals.target)))
    errors = {one: _rough_error(signals, library, one) for one in (Transform(centre), Transform(centre, 0.0))}
    best = min(errors, key=errors.__getitem__)
    return best if errors[best] < (1 - _CLEAR_GAIN) * _rough_error(signals, library, None) else None


def _rough_error(signals: Signals, library: Library, transform: Transform | None) -> float:
    """The least RMS error in the output over some pairs of time constants."""
    runs = search_runs(straightened(signals, transform), library.inputs, library.max_delay)
    runs = replace(runs, oscillation=library.oscillation)
    output_of = transform.outer if transform else np.asarray
    columns = [runs.values(Lag(column)) for column in library.inputs]
    columns += [(column - column.mean()) ** 2 for column in columns]
    measured = output_of(runs.target + runs.origin)
    chains = [(), *((rows, rows / _SECOND_SHORTER) for rows in library.time_constants[::_GRID_STRIDE])]
    fits = (output_of(runs.regression(columns, filters) + runs.origin) for filters in chains)
    return min(float(np.sqrt(np.mean((fit - measured) ** 2))) for fit in fits)


def problem_of(signals: Signals, validation_start: int, settings: GreyboxSettings) -> str:
    """A digest of what a search depends on. Saying where a tag is measured must not restart one."""
    tags = [(tag.name, tag.unit, tag.quantity) for tag in (*signals.input_tags, signals.target_tag)]
    rows = signals.inputs, signals.target, signals.restarts, signals.step_s
    return fingerprint(tags, rows, validation_start, settings.posed_for(signals.target_tag.name))
