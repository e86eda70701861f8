"""From a project's data to a trained model: search without the test rows, assess, and refit on all rows."""

from dataclasses import dataclass
from time import perf_counter

import numpy as np

from engine.core.blas import on_one_thread
from engine.core.errors import InputError
from engine.core.progress import Progress, Update, portion
from engine.data.plant import PlantData
from engine.data.signals import Periods, Signals
from engine.evaluation.assessment import assess
from engine.evaluation.envelope import fit_envelope
from engine.evaluation.intervals import cautious_half_width
from engine.greybox.equation import Equation
from engine.greybox.evolution import Start
from engine.models.model import Model
from engine.models.stability import instability
from engine.networks.fit import NetworkFit
from engine.networks.network import Network
from engine.networks.settings import NetworkSettings
from engine.study.sufficiency import check_sufficient, unchanging
from engine.study.trained import Fit, Settings, TrainedModel

_SEARCH_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class Task:
    """One tag of a plant to be modelled, with its prepared rows."""

    plant: PlantData
    signals: Signals
    periods: Periods

    @property
    def seen(self) -> Signals:
        """The only rows from which any choice is made."""
        return self.signals.between(0, self.periods.test_start)


def train(
    plant: PlantData, target: str, settings: Settings, progress: Progress, start: Start = None
) -> TrainedModel:
    """A model of `target` from the plant's inputs. A grey-box search may go on from an earlier one."""
    return train_on(task_of(plant, target, progress), settings, progress, start)


def task_of(plant: PlantData, target: str, progress: Progress) -> Task:
    """The prepared rows, or an `InputError` that says why they cannot carry a model."""
    prepared = plant.prepared
    for name in (target, *plant.recipe.inputs):
        progress(Update(f"Preparing '{name}'", 0.0))
        prepared.cleaned(name)
    # Cleaning takes a constant analyser for a frozen one, which would be reported as missing rows.
    raw = prepared.raw(target)
    readings = raw[np.isfinite(raw)]
    if len(readings) > 1 and np.ptp(readings) == 0:
        raise InputError(unchanging(target))
    signals = prepared.signals(target, plant.recipe.inputs)
    check_sufficient(signals, prepared.periods)
    return Task(plant, signals, prepared.periods)


@on_one_thread()
def train_on(task: Task, settings: Settings, progress: Progress, start: Start = None) -> TrainedModel:
    began = perf_counter()
    plant, signals, periods = task.plant, task.signals, task.periods
    fit = _search(task, settings, portion(progress, 0, _SEARCH_SHARE), start)
    progress(Update("Running on the test period", _SEARCH_SHARE))
    assessment = assess(fit.search, signals, periods)
    delivered, notes = _deliver(fit, signals, portion(progress, _SEARCH_SHARE, 1))
    unseen = np.concatenate([fit.search.held_out, assessment.predicted[assessment.test]])
    target, kind = signals.target_tag.name, delivered.kind.label
    return TrainedModel(
        name=kind if target == plant.recipe.target else f"{kind} for {target}",
        recipe=plant.prepared.learnt(target, plant.recipe.inputs),
        signals=signals,
        fit=fit,
        assessment=assessment,
        delivered=delivered,
        envelope=fit_envelope(signals.inputs, delivered.inputs),
        half_width=cautious_half_width(unseen - signals.target, periods.validation_start),
        notes=(*fit.search.notes, *notes),
        instability=instability(fit.search.model, task.seen),
        training_s=perf_counter() - began,
        simulated=plant.dataset.simulated,
        data_fingerprint=plant.fingerprint(target),
    )


def _search(task: Task, settings: Settings, progress: Progress, start: Start) -> Fit:
    # The searches bring scipy with them. The window only names this module's functions as jobs.
    from engine.greybox import training as greybox
    from engine.networks import training as networks

    if isinstance(settings, NetworkSettings):
        return networks.search(task.seen, task.periods.validation_start, settings, progress)
    return greybox.search(task.seen, task.periods.validation_start, settings, progress, start)


def _deliver(
    fit: Fit, signals: Signals, progress: Progress
) -> tuple[Model[Network] | Model[Equation], tuple[str, ...]]:
    from engine.greybox import training as greybox
    from engine.networks import training as networks

    refitted: Model[Network] | Model[Equation]
    if isinstance(fit, NetworkFit):
        refitted = networks.refit(fit, signals, progress)
    else:
        refitted = greybox.refit(fit, signals, progress)
    progress(Update("Testing stability", 1.0))
    if refitted is not fit.search.model and instability(refitted, signals) is None:
        return refitted, ()
    return fit.search.model, ("The refit on all rows was unstable, so the assessed fit is delivered.",)
