"""The changes of the plant that a study holds, kept in step with the rows that showed them."""

from contextlib import suppress
from dataclasses import replace
from functools import reduce
from typing import cast

from engine.advisor.settings import Period
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.models.stability import instability
from engine.project.project import Project
from engine.study.correction import Change, Correction
from engine.study.kinds import Delivered, kind_for
from engine.study.study import Study
from engine.study.trained import TrainedModel
from engine.study.training import at_coming_level
from engine.update.new_rows import checked, diagnosed, last_decision, last_row, run_of

_TAKEN_BACK = "A recalibration was taken back, since its rows have changed."


def with_standing_changes(project: Project, progress: Progress) -> tuple[Study, list[str]]:
    """The study without what rested on rows that have since changed, and a sentence on each such thing.

    A change of response stays on record once the user has chosen a model that has seen it.
    """
    plant, study = project.plant, project.study

    def is_learnt(change: Change) -> bool:
        chosen = study.chosen_for(change.target)
        return chosen is not None and change.since <= chosen.extent_in(plant.dataset)[1]

    taken = [each for each in study.known_changes if each in study.changes or is_learnt(each)]
    kept = [each for each in study.standing_changes(plant) if each in taken]
    fallen, told = [each for each in taken if each not in kept], []
    for change in fallen:
        if not change.correction and (again := _found_again(change, project)):
            kept.append(again)
        else:
            what = "recalibration for the change" if change.correction else "change of response"
            told.append(
                f"The {what} of '{plant.recipe.title(change.target)}' on {change.date} is taken back, since "
                "the rows that showed it have been corrected, replaced or excluded."
            )

    def shown_to(model: TrainedModel, changes: list[Change]) -> list[Correction]:
        end, until = last_row(model, plant.dataset), last_decision(model, plant.dataset)
        own = (each for each in changes if each.target == model.target and end < each.since <= until)
        return [each.correction for each in own if each.correction]

    models = tuple(
        recalibrated(model, shown_to(model, kept), _TAKEN_BACK, progress)
        if shown_to(model, fallen)
        else model
        for model in study.models
    )
    return replace(study, models=models, changes=tuple(kept), review=None), told


def _found_again(change: Change, project: Project) -> Change | None:
    """As the last model from before a change of response sees the rows that there are now."""
    plant, models = project.plant, project.study.models_for(change.target)
    for model in [each for each in models if last_decision(each, plant.dataset) < change.since][-1:]:
        period = Period(last_decision(model, plant.dataset), change.after.span.end)
        with suppress(InputError):
            found = diagnosed(model, run_of(checked(model, plant.dataset, period), plant), plant).change
            return None if not found or found.correction else found
    return None


def recalibrated(
    model: TrainedModel, corrections: list[Correction], note: str, progress: Progress
) -> TrainedModel:
    """The same structure, fitted to its own rows as they would read today. So it holds in every export."""
    whole = reduce(lambda earlier, later: later.after(earlier), corrections, Correction())
    signals = replace(model.signals, target=whole.applied(model.signals.target))
    delivered = kind_for(model.settings).refit(model.fit, signals, progress)
    if delivered is model.assessed or instability(delivered, signals):
        delivered, corrections = cast(Delivered, model.assessed), []
    delivered = at_coming_level(delivered, signals if corrections else model.signals)
    correction = whole if corrections else None
    return replace(model, delivered=delivered, correction=correction, notes=(*model.notes, note))
