"""The race of the kinds for one tag: the linear model first, and then those that could still beat it.

What is trained depends on the data alone, never on which kind finishes first, so a seed fixes the result on
any number of cores.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.blas import on_one_thread
from engine.core.pool import Job, side_by_side
from engine.core.progress import Progress, Update, portion
from engine.core.text import figure, listed
from engine.evaluation.metrics import contrast
from engine.models.model import Kind, Model
from engine.networks.fit import NetworkFit
from engine.study.blend import AnyMember, PartFit, joined
from engine.study.choice import NEGLIGIBLE, SIZEABLE, choose
from engine.study.kinds import KINDS, Settings, blend_of, residuals_less_drift
from engine.study.study import Dropped, Selection
from engine.study.trained import TrainedModel
from engine.study.training import Task, assessed_model, assessment_of, train_on

_TRIAL_ROWS, _DEEP_ROWS = 3_000, 8_000
"""On fewer rows, a brief trial is mostly luck; and a deep network has under two for each weight."""
_DEPTH_GAIN = 0.15
"""The share of a small network's error that a deep one must remove in every brief trial, to be trained."""
_OUTCLASSED = 0.3
"""A kind that errs this much less in every brief trial is out of the other's reach."""
_WHY = {
    Dropped.NOISE: "Not tried, as the linear model leaves only noise",
    Dropped.STATIC: "Not tried, as the plant shows no lag",
    Dropped.SHORT: "Not tried, as the record is too short",
    Dropped.NO_GAIN: "Dropped after a brief trial",
    Dropped.OUTCLASSED: "Not tried, as a deep network led by far in a brief trial",
    Dropped.FURTHER: "Not tried, as a further output gets one network",
    Dropped.STOPPED: "Not finished",
}


@on_one_thread()
def race(task: Task, settings: Sequence[Settings], every_kind: bool, progress: Progress) -> Selection:
    """Train the kinds, and say which validates best. The progress's detail is the result if stopped now."""
    return _Race(task, settings, progress).run(every_kind)


class _Race:
    def __init__(self, task: Task, settings: Sequence[Settings], progress: Progress) -> None:
        self._task, self._settings, self._progress = task, settings, progress
        self._models: list[TrainedModel] = []
        self._rivals: list[Kind] = [
            code for code, kind in KINDS.items() if kind.effort and code is not Kind.LINEAR
        ]
        self._untried = dict.fromkeys(self._rivals, Dropped.STOPPED)
        self._rows = int(np.isfinite(task.seen.target).sum())
        self._leader, self._fraction = "", 0.0

    def run(self, every_kind: bool) -> Selection:
        opening: list[Job[object]] = [self._open]
        if self._rows >= _DEEP_ROWS and not every_kind:
            opening.append(self._trial(Kind.DEEP))
        elif not every_kind:
            self._untried[Kind.DEEP] = Dropped.SHORT
        _, *deep = side_by_side(opening, portion(self._report, 0, 0.15))
        dropped = {} if every_kind else self._dropped(cast(list[FloatArray], deep))
        self._untried |= dropped
        kinds = [code for code in self._rivals if code not in dropped]
        side_by_side(
            [self._training(code) for code in kinds],
            portion(self._report, 0.15, 1),
            [KINDS[code].effort for code in kinds],
            lambda place, model: self._finish(kinds[place], model),
        )
        self._models += filter(None, [_blended(self._task, self._models, portion(self._report, 1, 1))])
        return self._selection()

    def _open(self, progress: Progress) -> None:
        self._finish(Kind.LINEAR, self._training(Kind.LINEAR)(progress))

    def _training(self, code: Kind) -> Job[TrainedModel]:
        return partial(train_kind, self._task, code, self._settings)

    def _trial(self, code: Kind) -> Job[FloatArray]:
        kind, task = KINDS[code], self._task
        return partial(
            kind.trial, task.seen, task.periods.validation_start, kind.settings_from(self._settings)
        )

    def _dropped(self, deep: Sequence[FloatArray]) -> dict[Kind, Dropped]:
        """The kinds that cannot win. A long record brings the errors of the `deep` kind's brief trial."""
        from engine.networks.trials import leaves_only_noise  # The window starts without its SciPy.

        task, (linear,) = self._task, self._models
        if leaves_only_noise(cast(NetworkFit, linear.fit), task.seen, task.periods.validation_start):
            return dict.fromkeys(self._rivals, Dropped.NOISE)
        dropped = {} if deep else {Kind.DEEP: Dropped.SHORT}
        if not _shows_dynamics(linear):
            dropped |= {code: Dropped.STATIC for code in self._rivals if KINDS[code].needs_dynamics}
        return dropped if self._rows < _TRIAL_ROWS else self._after_trials(dropped, *deep)

    def _after_trials(
        self, dropped: dict[Kind, Dropped], deep: FloatArray | None = None
    ) -> dict[Kind, Dropped]:
        """Those `dropped` so far, and the kinds that a brief trial of each network rules out."""
        progress, dropped = portion(self._report, 0.15, 0.15), dict(dropped)
        # Means of past inputs follow a swing only roughly, and a small network learns one slowly.
        swings = any(member.oscillation for member in self._models[0].assessed.members)
        small = Kind.FEEDFORWARD if Kind.RECURRENT in dropped else Kind.RECURRENT
        errors = {small: self._trial(small)(progress)}
        if deep is not None:
            lead = (1 - deep / errors[small]).min()
            if lead > _OUTCLASSED and not swings:
                return {code: Dropped.OUTCLASSED for code in self._rivals if code is not Kind.DEEP}
            if lead > _DEPTH_GAIN:
                errors[Kind.DEEP] = deep
            else:
                dropped[Kind.DEEP] = Dropped.NO_GAIN
        for code in {Kind.FEEDFORWARD, Kind.NARX} - errors.keys() - dropped.keys():
            errors[code] = self._trial(code)(progress)
        straight = self._trial(Kind.LINEAR)(progress)
        gains = {code: 1 - (errors[code] / straight).mean() for code in self._rivals if code in errors}
        for code, gain in gains.items():
            if gain < SIZEABLE and not (swings and code is small):
                dropped[code] = Dropped.NO_GAIN
            elif gain < max(gains.values()) and not self._task.is_target:
                dropped[code] = Dropped.FURTHER
        return dropped

    def _report(self, update: Update) -> None:
        self._fraction = max(self._fraction, update.fraction or 0.0)
        self._progress(Update(self._leader + update.message, self._fraction))

    def _finish(self, code: Kind, model: TrainedModel) -> None:
        self._untried.pop(code, None)
        if model.kind is code:  # A search that fell back has found the linear model again.
            self._models = sorted([*self._models, model], key=lambda each: list(Kind).index(each.kind))
        if any(each.instability is None for each in self._models):
            so_far = self._selection()
            leader = so_far.models[so_far.winner]
            error = f"{figure(leader.assessment.errors.mae, 3)} {leader.target_tag.unit}".strip()
            self._leader = f"Best so far: '{leader.name}', which errs by {error}. "
            self._progress(Update(self._leader.strip(), self._fraction, so_far))

    def _selection(self) -> Selection:
        winner, reason = choose(self._models)
        said = [reason] if len(self._models) > 1 else []
        for why in dict.fromkeys(self._untried.values()):
            kinds = listed(KINDS[code].label for code, own in self._untried.items() if own is why)
            said.append(f"{_WHY[why]}: {kinds}.")
        return Selection(tuple(self._models), winner, " ".join(said), dict(self._untried))


def train_kind(task: Task, code: Kind, settings: Sequence[Settings], progress: Progress) -> TrainedModel:
    """Nobody draws the details of its progress, so they are not passed on."""
    label = KINDS[code].label
    return train_on(
        task,
        KINDS[code].settings_from(settings),
        lambda update: progress(Update(f"{label}: {update.message}", update.fraction)),
    )


def _shows_dynamics(linear: TrainedModel) -> bool:
    """Whether the past has helped the linear model enough for the kinds that read their own to be tried."""
    if linear.assessed.order:
        return True
    found, seen = linear.assessment, slice(linear.periods.test_start)
    static, fitted = (found.measured - found.ridge)[seen], found.residuals[seen]
    # Changes from row to row too, because drift would hide the delays in the errors themselves.
    return max(contrast(np.diff(static), np.diff(fitted)).gain, contrast(static, fitted).gain) > SIZEABLE


def _blended(task: Task, models: Sequence[TrainedModel], progress: Progress) -> TrainedModel | None:
    """The blend of the stable models; None where one would do, or where its parts all err alike."""
    stable = {model.fit: model for model in models if model.instability is None}
    target = task.signals.target
    fit = blend_of([one for one in stable if isinstance(one, PartFit)], target)
    blend, *own = np.abs(residuals_less_drift([fit, *fit.parts], target)).sum(axis=1)
    if blend >= (1 - NEGLIGIBLE) * np.dot(fit.shares, own):
        return None
    parts = [stable[part] for part in fit.parts]
    delivered = [cast(Model[AnyMember], part.delivered) for part in parts]
    model = assessed_model(task, fit, joined(delivered, fit.shares), assessment_of(task, fit, progress))
    return replace(model, training_s=sum(part.training_s for part in parts))
