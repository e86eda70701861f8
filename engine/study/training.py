"""From a project's data to a trained model: search without the test rows, assess, and refit on all rows."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from time import perf_counter
from typing import Any, cast

import numpy as np

from engine.core.arrays import FloatArray, sampled
from engine.core.blas import on_one_thread
from engine.core.errors import InputError
from engine.core.pool import Job, side_by_side
from engine.core.progress import Progress, Update, portion
from engine.core.text import counted, quoted
from engine.data.pipeline import LearntRecipe
from engine.data.plant import PlantData
from engine.data.points import HINT, looks_like_points
from engine.data.signals import Periods, Signals
from engine.evaluation.assessment import Assessment, assess, settled_target
from engine.evaluation.envelope import fit_envelope
from engine.evaluation.intervals import cautious_half_width, drift_ahead
from engine.greybox.evolution import Start
from engine.models.lags import delayed_inputs, row_ages
from engine.models.level import moved_to_level
from engine.models.model import Kind, Model
from engine.models.requirements import FEWEST_ROWS_IN
from engine.models.simulation import member_runs
from engine.plant.wording import amount
from engine.points.process import PointsSettings
from engine.study.blend import AnyMember
from engine.study.kinds import KINDS, Delivered, Fit, Settings, kind_for
from engine.study.points import train_points
from engine.study.trained import TrainedModel

_SEARCH_SHARE = 0.8  # Of the progress bar: the refit makes no choices, and is quick.
_FAR_MOVED = 0.5  # Of the held-out errors' standard deviation. A smaller move of the level is lost in them.


@dataclass(frozen=True, eq=False)
class Task:
    """One tag of a plant to be modelled: its prepared rows, and what a model records of their origin."""

    signals: Signals
    periods: Periods
    recipe: LearntRecipe
    is_target: bool
    simulated: bool
    data_fingerprint: str
    extent: tuple[float, float]
    notes: tuple[str, ...] = ()

    @cached_property
    def seen(self) -> Signals:
        """The only rows from which any choice is made."""
        return self.signals.between(0, self.periods.test_start)


def train(
    plant: PlantData, target: str, settings: Settings, progress: Progress, start: Start = None
) -> TrainedModel:
    """A model of `target` from the plant's inputs. A grey-box search may go on from an earlier one."""
    if plant.recipe.points or isinstance(settings, PointsSettings):
        return train_points(plant, target, settings, progress)
    return train_on(task_of(plant, target, progress), settings, progress, start)


def task_of(plant: PlantData, target: str, progress: Progress) -> Task:
    """The prepared rows, or an `InputError` that says why they cannot carry a model."""
    faults = [each.span for each in plant.standing_faults]
    prepared = plant.excluding(*faults).prepared
    for name in (target, *plant.recipe.inputs):
        progress(Update(f"Preparing '{name}'", 0.0))
        prepared.cleaned(name)
    # Cleaning takes a constant analyser for a frozen one, which would be reported as missing rows.
    raw = prepared.raw(target)
    readings = raw[np.isfinite(raw)]
    if len(readings) > 1 and np.ptp(readings) == 0:
        raise InputError(_unchanging(target))
    signals = prepared.signals(target, plant.recipe.inputs)
    try:
        _check_sufficient(signals, prepared.periods)
    except InputError as error:
        raise InputError(f"{error} {HINT}" if looks_like_points(prepared) else str(error)) from None
    origin = target == plant.recipe.target, plant.dataset.simulated, plant.fingerprint(target)
    learnt = replace(prepared.learnt(target, plant.recipe.inputs), recipe=plant.recipe)
    note = f"It has not learnt from {plant.faults_text()}."
    return Task(signals, prepared.periods, learnt, *origin, prepared.timeline.extent, (note,) * bool(faults))


@on_one_thread()
def train_on(task: Task, settings: Settings, progress: Progress, start: Start = None) -> TrainedModel:
    began = perf_counter()
    settings.check()
    kind, searching = kind_for(settings), portion(progress, 0, _SEARCH_SHARE)
    fit = kind.search(task.seen, task.periods.validation_start, settings, searching, start)
    jobs: list[Job[Any]] = [partial(kind.refit, fit, task.signals), partial(assessment_of, task, fit)]
    delivered, assessment = side_by_side(jobs, portion(progress, _SEARCH_SHARE, 1))
    notes: tuple[str, ...] = ()
    progress(Update("Testing stability", 1.0))
    if delivered is fit.search.model or kind.instability(delivered, task.signals):
        delivered = fit.search.model
        notes = ("The refit on all rows was unstable, so the assessed fit is delivered.",)
    model = assessed_model(task, fit, delivered, assessment)
    fault = kind.instability(fit.search.model, task.seen)
    return replace(model, notes=model.notes + notes, instability=fault, training_s=perf_counter() - began)


@on_one_thread()
def assessment_of(task: Task, fit: Fit, progress: Progress) -> Assessment:
    progress(Update("Running on the test period", 0.0))
    return assess(fit.search, task.signals, task.periods)


def assessed_model(task: Task, fit: Fit, delivered: Delivered, assessment: Assessment) -> TrainedModel:
    """Two fits that are taken to be stable, with their errors, envelope and intervals."""
    signals, target, label = task.signals, task.signals.target_tag.name, KINDS[delivered.kind].label
    # The level's course must not have a step where the test period begins.
    unshifted = assessment.predicted[assessment.test] - assessment.shift
    misses = signals.target - np.concatenate([fit.search.held_out, unshifted])
    model = cast(Model[AnyMember], delivered)
    runs, measured = _runs(model, replace(signals, target=settled_target(signals, misses)))
    moved, run = moved_to_level(model, runs, measured)
    widths, moments = drift_ahead(measured - model.combine(runs), misses, task.periods.validation_start)
    own_error, notes = float(np.nanmean(measured - run)), (*fit.search.notes, *task.notes)
    if abs(own_error) > _FAR_MOVED * np.nanstd(misses):
        size, side = amount(abs(own_error), signals.target_tag), "below" if own_error > 0 else "above"
        notes += (f"It follows the plant's latest level, which is {size} {side} that of all its data.",)
    else:
        own_error = 0.0
    return TrainedModel(
        name=label if task.is_target else f"{label} for {target}",
        recipe=task.recipe,
        signals=signals,
        fit=fit,
        assessment=assessment,
        delivered=moved,
        envelope=fit_envelope(signals.inputs, delivered.inputs),
        half_width=cautious_half_width(misses, task.periods.validation_start),
        notes=notes,
        instability=None,
        training_s=0.0,
        simulated=task.simulated,
        data_fingerprint=task.data_fingerprint,
        drift=0.0,
        widths_ahead=widths,
        level_moments=moments,
        own_error=own_error,
        extent=task.extent,
    )


def at_coming_level(fit: Delivered, signals: Signals) -> Delivered:
    """Moved to where its errors on these rows say that the plant's level will be while the model is used."""
    model = cast(Model[AnyMember], fit)
    return moved_to_level(model, *_runs(model, signals))[0]


def _runs(model: Model[AnyMember], signals: Signals) -> tuple[FloatArray, FloatArray]:
    """The members' free runs, and the target on the same rows."""
    if model.kind is not Kind.DEEP:
        return member_runs(model, signals), signals.target
    # It is slow to run and reads no past outputs, so a sample of the rows gives the blocks' means.
    ages = row_ages(signals, model.inputs)
    rows = sampled(np.flatnonzero((ages >= 0) & np.isfinite(signals.target)))
    delayed = delayed_inputs(signals, model.members[0].lags, ages, rows)
    return np.array([each.steady_state(delayed) for each in model.members]), signals.target[rows]


def _check_sufficient(signals: Signals, periods: Periods) -> None:
    """Refuse rows that are too few or never change, naming the tag or period at fault."""
    target, needed = signals.target_tag.name, sum(FEWEST_ROWS_IN.values())
    if not signals.input_tags:
        raise InputError(f"'{target}' has no inputs. Make at least one tag a control or a disturbance.")
    if len(signals) < needed:
        raise InputError(
            f"The data has only {counted(len(signals), 'row')}, and a model needs at least {needed} to be "
            "trained and tested. Load a longer period, or resample to a shorter step."
        )
    present = np.column_stack([np.isfinite(signals.target), np.isfinite(signals.inputs)])
    names = np.array([target, *(tag.name for tag in signals.input_tags)])
    borders = [0, periods.validation_start, periods.test_start, len(signals)]
    for (period, fewest), start, stop in zip(FEWEST_ROWS_IN.items(), borders, borders[1:], strict=False):
        complete = int(present[start:stop].all(axis=1).sum())
        if complete >= fewest:
            continue
        problem = f"The {period} period has {counted(complete, 'usable row')}, and needs at least {fewest}."
        if stop - start < fewest:
            raise InputError(f"{problem} Move its borders in the Data tab, or load more data.")
        counts = present[start:stop].sum(axis=0)
        sparse = counts <= max(counts.min(), fewest - 1)
        remedy = "Move the period's borders" if sparse[0] else "Leave out such an input"
        raise InputError(
            f"{problem} Most values are missing, frozen or cleaned away in {quoted(names[sparse])}. "
            f"{remedy}, look at the cleaning in the Data tab, or load more data."
        )
    training = signals.between(0, periods.validation_start)
    complete_rows = present[: len(training)].all(axis=1)
    if np.ptp(training.target[complete_rows]) == 0:
        raise InputError(_unchanging(target))
    if not np.ptp(training.inputs[complete_rows], axis=0).any():
        raise InputError(
            f"No input changes in the training period, so nothing can explain '{target}'. "
            "Choose other inputs or load more data."
        )


def _unchanging(target: str) -> str:
    return (
        f"'{target}' never changes in the training period, so there is nothing to model. "
        "Choose another target or load more data."
    )
