"""Carrying out a review's decision: recalibrating or retraining the chosen models."""

from dataclasses import replace

from engine.core.blas import on_one_thread
from engine.core.errors import InputError
from engine.core.fingerprint import fingerprint
from engine.core.progress import Progress, in_turn, portion, silent
from engine.plant.timeline import position_text, positions_of
from engine.project.project import Project
from engine.study.comparison import contest, dates_of
from engine.study.correction import Change, Correction
from engine.study.recent_rows import rows_from
from engine.study.review import Action, Decision
from engine.study.study import Selection
from engine.study.trained import TrainedModel
from engine.study.training import train
from engine.study.verdict import amount_of, verdict
from engine.update.changes import recalibrated
from engine.update.new_rows import last_decision
from engine.update.own_rows import corrected_by, is_prepared_alike
from engine.update.review import followed_up, with_confirmed

_CLEAR_GAIN = 0.9  # The model that was found wanting must be clearly the better to stay chosen.
_ALLOWANCE = 2.0  # Times its error, where it is known to have the plant's response wrong.


def standing(project: Project) -> list[Decision]:
    """The last review's decisions that are of the present data and the chosen models."""
    review, study = project.study.review, project.study
    if review is None or project.data is None or review.data != fingerprint(project.data.dataset):
        return []
    chosen = filter(None, map(study.chosen_for, study.targets))
    models = {(model.target, fingerprint(model.delivered)): model for model in chosen}
    if review.outcome:
        return list(review.decisions)
    shown = (each for each in review.decisions if not each.change or each.change.stands(project.plant))
    own = ((each, models.get((each.target, each.model))) for each in shown)
    # Earlier releases took the errors of a model of no use for a change.
    return [
        each for each, model in own if model and not (model.of_no_use and each.action is Action.RECALIBRATE)
    ]


def review_text(project: Project) -> str:
    """What the last review found or led to, unless that no longer holds."""
    if not (review := project.study.review):
        return ""
    if tuple(standing(project)) != review.decisions and not review.outcome and not pending(project):
        return "The rows or the models have changed since the last review. The next export brings a new one."
    return review.outcome or review.reason


def pending(project: Project) -> list[Decision]:
    """What the last review asks for, and can still be done."""
    is_done = project.study.review and project.study.review.outcome
    return [] if is_done else [each for each in standing(project) if each.action is not Action.KEEP]


@on_one_thread()
def carried_out(project: Project, progress: Progress = silent) -> Project:
    """An action that fails becomes a note of the review, and holds nothing else up."""
    review, decisions = project.study.review, pending(project)
    if review is None or not decisions:
        raise InputError("No model waits to be recalibrated or retrained. Add a new export first.")
    told, notes = [], list(review.notes)
    for decision, share in in_turn(decisions, portion(progress, 0, 0.9)):
        model = project.study.named(project.study.chosen[decision.target])
        try:
            if decision.change and decision.change.correction:
                project, outcome = _recalibrated(project, model, decision.change, share)
            else:
                project, outcome = _retrained(project, model, decision.change, share)
            told.append(outcome)
        except InputError as error:
            notes.append(f"'{model.name}' stays as it is. {error}")
    review = replace(review, notes=tuple(dict.fromkeys(notes)), outcome=" ".join(told))
    project = project.with_study(lambda study: replace(study, review=review))
    return followed_up(project, portion(progress, 0.9, 1))


def _recalibrated(
    project: Project, model: TrainedModel, change: Change, progress: Progress
) -> tuple[Project, str]:
    correction, study = change.correction or Correction(), project.study
    by, until = correction.text(model.target_tag.unit), position_text(correction.until, change.time_axis)[:16]
    note = f"Recalibrated by {by}, on the rows up to {until}."
    changed = recalibrated(model, [model.correction or Correction(), correction], note, progress)
    if not changed.correction:
        raise InputError("It is not stable at the new level. Train a model in the Compare tab.")
    models = tuple(changed if each is model else each for each in study.models)
    # This correction includes any that another model of the tag was given since this one's last decision.
    decided = last_decision(model, project.plant.dataset)
    earlier = (
        each
        for each in (*study.changes, *study.changes_of(model, project.plant))
        if not (each.target == model.target and each.correction and each.since > decided)
    )
    study = replace(study, models=models, changes=(*dict.fromkeys(earlier), change))
    outcome = f"'{model.name}' is recalibrated by {by}, its change since {change.date}."
    return project.with_unit(study=study), outcome


def _retrained(
    project: Project, old: TrainedModel, change: Change | None, progress: Progress
) -> tuple[Project, str]:
    """On the rows since the plant last responded otherwise. A model of both responses would fit neither.

    The rows and their split are this model's own, so the project's recipe stays as the user left it.
    """
    plant, dataset = project.plant, project.plant.dataset
    first = min(each.extent_in(dataset)[0] for each in project.study.models_for(old.target))
    dates = [each.since for each in project.study.changes_of(old, plant) if not each.correction]
    since = max([first, *dates])
    try:
        model = train(rows_from(plant, since, since), old.target, old.settings, portion(progress, 0, 0.8))
    except InputError:
        if since == first:
            raise
        model = train(rows_from(plant, first, since), old.target, old.settings, portion(progress, 0.8, 1))
    current = [each for each in project.study.models if not each.out_of_date(project.plant)]
    study = project.study.with_model(
        replace(model, name=f"{model.name} to {dates_of(model).split(' to ')[-1]}")
    )
    name, errors = study.models[-1].name, contest(old, model)
    # The last rows alone may not show what the old model has been found to get wrong.
    allowance = _ALLOWANCE if change else 1 / _CLEAR_GAIN
    # Nor does their level speak for it: the delivered fit of the new model has learnt that too.
    misses = [abs(each.rmse**2 - each.bias**2) ** 0.5 if change else each.mae for each in errors or ()]
    if not model.instability and (old.of_no_use or (misses and misses[1] < allowance * misses[0])):
        study = study.with_choice(name)
    told = f"'{name}' is trained on {dates_of(model)}"
    if study.chosen[old.target] == name:
        told += ", and is now the chosen model."
    else:
        told += f", but '{old.name}' stays chosen. Try 'Find the best model' in the Compare tab."
    if old.of_no_use:
        told += f" {verdict(model)}"
    elif errors and study.chosen[old.target] == name and errors[1].mae > _CLEAR_GAIN * errors[0].mae:
        told += f" The last rows do not tell the two apart, but '{old.name}' no longer fits the record."
    elif errors:
        before, after = (amount_of(old, each.mae) for each in errors)
        told += f" On rows that neither has seen, it errs by {after}, and '{old.name}' by {before}."
    if change:
        told += f" Effects come from the rows since the plant changed, on {change.date}."
    return project.with_unit(data=with_confirmed(project.plant, [*current, model]), study=study), told


def with_selections(project: Project, selections: list[Selection]) -> Project:
    """A model of only the rows since a change is as current as one of all the rows."""
    study = project.study.with_selections(selections)
    if (plant := project.data) is None:
        return project.with_unit(study=study)
    last = positions_of(plant.dataset)[-1]
    recent = [
        model
        for model in (selection.models[0] for selection in selections)
        if model.out_of_date(plant)
        and model.extent_in(plant.dataset)[1] == last
        and study.last_response(model.target, plant)
        and is_prepared_alike(model, plant)
        and corrected_by(model, plant) == 0
    ]
    current = [each for each in study.models if not each.out_of_date(plant)]
    return project.with_unit(data=with_confirmed(plant, current + recent) if recent else plant, study=study)
