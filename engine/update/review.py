"""The models, judged on the record since their last decision: its end of training, or its recalibration.

Nothing here knows which file brought which rows, so the same record always gets the same review.
"""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import numpy as np

from engine.advisor.monitoring.events import EventKind
from engine.advisor.monitoring.monitor import Monitoring, monitor
from engine.advisor.optimisation.advice import advise
from engine.advisor.recording import Recording, recording_of
from engine.advisor.settings import Period
from engine.core.arrays import FloatArray
from engine.core.blas import on_one_thread
from engine.core.constants import DAY_S
from engine.core.errors import InputError
from engine.core.fingerprint import fingerprint
from engine.core.progress import Progress, Update, portion, silent
from engine.core.series import rows_in
from engine.core.text import counted, figure, quoted
from engine.data.cleaning.faults import can_have
from engine.data.cleaning.rows import in_exclusions
from engine.data.plant import PlantData
from engine.data.recipe import Exclusion, Fault, raw_sources
from engine.data.sample import SensorFault
from engine.effects.history.moves import newly_moved
from engine.effects.unit import unit_of
from engine.evaluation.metrics import errors_of
from engine.evaluation.recalibration import recent_offsets
from engine.importing.dataset import Dataset
from engine.models.requirements import FEWEST_ROWS_IN
from engine.plant.timeline import has_time_axis, position_text, positions_of
from engine.project.project import Project
from engine.study.comparison import dates_of
from engine.study.correction import levelled
from engine.study.review import Action, Decision, Review, Score
from engine.study.study import Study
from engine.study.trained import TrainedModel
from engine.update.changes import with_standing_changes
from engine.update.diagnosis import JUDGED_ROWS, is_one_response
from engine.update.new_rows import (
    checked,
    diagnosed,
    first_judged,
    last_decision,
    last_row,
    measured_in,
    rows_back,
    run_of,
)
from engine.update.own_rows import corrected_by, is_prepared_alike

_FEWEST_TRUSTED = 0.1  # Of the new rows. The few that a long fault leaves say little about a model.
_ENOUGH_S = 14 * DAY_S  # A control that hardly moves in two weeks needs a test, and not more rows.
_FEWEST_TO_RETRAIN = 2 * sum(FEWEST_ROWS_IN.values())  # Twice the least, since some rows are not usable.
_OUTGROWN = 4  # Times its own rows, which halves the uncertainty of every effect.
_LEAST_WATCHED_S = DAY_S  # An event shows against the hours before it.


@on_one_thread()
def reviewed(project: Project, progress: Progress = silent) -> Project:
    """With the selected unit's models judged on its record, and its monitoring and advice up to date."""
    if project.plant.recipe.points:
        return project.with_study(lambda study: replace(study, review=None))
    plant, (study, taken_back) = project.plant, with_standing_changes(project, portion(progress, 0, 0.1))
    alike = [model for model in study.models if is_prepared_alike(model, plant)]
    corrected = {model: corrected_by(model, plant) for model in alike}
    current = [model for model in alike if corrected[model] == 0]
    project = project.with_unit(data=with_confirmed(plant, current), study=study)
    # Both are array work, so the models run on the other core while years of readings are judged.
    with ThreadPoolExecutor(1) as thread:
        recordings = thread.submit(_recordings, study, plant.dataset)
        project = _watched(project, portion(progress, 0.1, 0.7))
    progress(Update("Scoring the models", 0.7))
    review, plant = _review(project, recordings.result()), _with_faults(project)
    review = replace(review, notes=(*taken_back, *review.notes))
    decisions = tuple(
        _unless_outdated(_unless_mixed(each, project), project, corrected) for each in review.decisions
    )
    failed = {each.target for each in decisions if each.action is Action.RETRAIN}
    project = project.with_unit(
        data=with_confirmed(plant, [model for model in current if model.target not in failed]),
        study=replace(study, review=replace(review, decisions=decisions)),
    )
    return advised(project, portion(progress, 0.8, 1)) if project.advisor.advice else project


def _watched(project: Project, progress: Progress) -> Project:
    """With the monitoring of the rows that a chosen model has not seen. A recalibration hides no event."""
    plant, state = project.plant, project.advisor
    starts = [
        min(
            first_judged(last_row(model, plant.dataset), model, plant.dataset),
            rows_back(model, plant.dataset, min(rows_in(_LEAST_WATCHED_S, model.step_s), JUDGED_ROWS)),
        )
        for model in filter(None, map(project.study.chosen_for, plant.recipe.outputs))
    ]
    positions = positions_of(plant.dataset)
    replay = Period(float(positions[positions.searchsorted(min(starts))]), np.inf) if starts else None
    watching = replace(state, settings=replace(state.settings, replay=replay), monitoring=None)
    with suppress(InputError):
        watching = replace(watching, monitoring=monitor(watching.case(plant, project.study), progress))
    is_replaying = state.settings.replay and np.isfinite(state.settings.replay.end)
    return project.with_unit(advisor=replace(watching, settings=state.settings) if is_replaying else watching)


def followed_up(project: Project, progress: Progress) -> Project:
    """With the monitoring, and any advice, of the models as they now are."""
    project = _watched(project, portion(progress, 0, 0.5))
    return advised(project, portion(progress, 0.5, 1)) if project.advisor.advice else project


def advised(project: Project, progress: Progress) -> Project:
    """With advice for the latest rows, or as it is where none can be worked out."""
    with suppress(InputError):
        advice = advise(
            project.advisor.case(project.data, project.study), progress, earlier=project.advisor.advice
        )
        return project.with_advisor(lambda state: replace(state, advice=advice))
    return project


def with_confirmed(plant: PlantData, models: list[TrainedModel]) -> PlantData:
    """These models are not out of date on this data."""
    return replace(
        plant, confirmed={model.data_fingerprint: plant.fingerprint(model.target) for model in models}
    )


def sensor_faults(plant: PlantData, found: Monitoring | None) -> dict[Exclusion, str]:
    """The periods that no model should learn from, each with its sensor.

    An analyser's freezes and purges are not among them, since cleaning takes those out reading by reading.
    """
    return {
        Exclusion(*span): event.tag
        for event in (found.events if found else ())
        if event.kind is EventKind.SENSOR
        or (event.kind is EventKind.FROZEN and not can_have(plant.recipe.tag(event.tag), Fault.FROZEN))
        for span in event.spans
        if not plant.is_overruled(Exclusion(*span))
    }


def without_faults(project: Project, progress: Progress) -> Project:
    """The user knows the sensors to have been sound, so their rows are judged and learnt from."""
    return reviewed(project.with_data(PlantData.with_faults_overruled), progress)


def _with_faults(project: Project) -> PlantData:
    """What was found on the watched rows takes the place of what was known of them."""
    plant, found = project.plant, project.advisor.monitoring
    if found is None:
        return plant
    positions, model = positions_of(plant.dataset), project.model()
    start = max(float(found.positions[0]), last_row(model, plant.dataset))
    spans = {span: tag for span, tag in sensor_faults(plant, found).items() if span.end > start}
    names = raw_sources(model.recipe.recipe, model.recipe.inputs)
    faults = [each for each in plant.standing_faults if each.span.start < start]
    for span in () if _is_mostly_faulty(positions[positions > start], spans) else spans:
        rows = positions[in_exclusions(positions, [span])]
        faults = [each for each in faults if each.span.start != span.start]
        faults.append(replace(SensorFault.of(plant.dataset, names, rows), sensor=spans[span]))
    return replace(plant, faults=tuple(faults))


def _judged_period(study: Study, target: str, dataset: Dataset) -> Period:
    newest = study.chosen_for(target) or study.models_for(target)[-1]
    return Period(first_judged(last_decision(newest, dataset), newest, dataset), np.inf)


def _recordings(study: Study, dataset: Dataset) -> dict[TrainedModel, Recording | str]:
    """Each model's run on the rows that its tag is judged on, or why it has none."""
    recordings: dict[TrainedModel, Recording | str] = {}
    prepared: dict[str, Recording] = {}  # Models of the same data prepare the new rows alike.
    periods = {target: _judged_period(study, target, dataset) for target in study.targets}
    for model in study.models:
        key = fingerprint(model.recipe, period := periods[model.target])
        try:
            recordings[model] = prepared[key] = checked(model, dataset, period, prepared.get(key))
        except InputError as error:
            recordings[model] = f"'{model.name}' is not checked. {error}"
    return recordings


def _review(project: Project, recordings: Mapping[TrainedModel, Recording | str]) -> Review:
    plant, study, dataset = project.plant, project.study, project.plant.dataset
    positions, sensors = positions_of(dataset), sensor_faults(plant, project.advisor.monitoring)
    faults = {span: plant.recipe.title(tag) for span, tag in sensors.items()}
    scores: list[Score] = []
    decisions, notes, firsts = [], [], []
    for target in sorted(study.targets, key=lambda target: target != plant.recipe.target):
        chosen, runs, obstacles = study.chosen_for(target), {}, {}
        newest = chosen or study.models_for(target)[-1]
        new = positions[positions.searchsorted(_judged_period(study, target, dataset).start) :]
        firsts += [len(positions) - len(new)] if len(new) else []
        in_doubt = _is_mostly_faulty(new, faults)
        why = "no later row shows the unit running" if len(new) else "it has seen all the rows"
        decision = _kept(newest, f"'{newest.name}' is not checked: {why}.")
        for model in study.models_for(target) if len(new) else ():
            if isinstance(recording := recordings[model], str):
                obstacles[model.name] = recording
                continue
            if recording.prepared.outage.all():
                break
            measured = measured_in(recording, [*plant.recipe.exclusions, *(() if in_doubt else faults)])
            predicted = model.floored(recording.expected)
            offsets = np.nan_to_num(recent_offsets(measured - predicted, model.step_s))
            run = np.array([measured, predicted, predicted + offsets])
            runs[model.name] = run[:, recording.prepared.timeline.row_of]
            if model is chosen:
                decision = _in_doubt(model, faults) if in_doubt else _decided(project, recording, faults)
        if chosen and target in plant.recipe.outputs:
            obstacle = obstacles.get(chosen.name, "")
            decisions.append(_kept(chosen, obstacle) if obstacle else decision)
            notes.append(obstacle)
        scores += _scores(study.models_for(target) if runs else (), runs, obstacles)
    # The dates stand before the reason, which is first of all of the target's model.
    first, told_from = min(firsts, default=len(positions)), next(iter(firsts), len(positions))
    start, *ends = positions.take([first, told_from, len(positions)], mode="clip").tolist()
    dates = " to ".join(position_text(position, has_time_axis(dataset))[:16] for position in ends)
    notes.append(_left_out({span: sensor for span, sensor in faults.items() if span.end >= start}))
    found = tuple(scores), tuple(decisions), tuple(filter(None, notes))
    return Review(start, ends[1], dates, len(positions) - first, fingerprint(dataset), *found)


def _decided(project: Project, recording: Recording, faults: Iterable[Exclusion]) -> Decision:
    """A model that has seen little since the last change may err for that reason, and not for a new one.

    It is retrained again once that would bring advice, or with a week of rows and several times its own.
    """
    plant, model = project.plant, recording.model
    decision = diagnosed(model, run_of(recording, plant, faults), plant)
    changes, enough = project.study.changes_of(model, plant), rows_in(_ENOUGH_S, model.step_s)
    change = next((each for each in reversed(changes) if not each.correction), None)
    seen = np.sum(model.positions >= change.since) if change else 0
    if not change or seen >= max(enough, len(model.positions) / 2):
        return decision
    since = f"since the plant changed, on {change.date}"
    if found := decision.change:
        # The model of the most rows knows best how the errors usually run.
        alike = (m for m in project.study.models_for(model.target) if m.recipe.inputs == model.recipe.inputs)
        judge = max(alike, key=lambda each: len(each.signals) * (each.step_s == model.step_s))
        rows = run_of(recording_of(judge, plant.dataset, Period(change.since, np.inf)), plant, faults)
        rows = replace(rows, measured=levelled(changes, rows.measured, rows.positions))
        if not is_one_response(judge, rows, found.since):
            return decision
        errs = f"'{model.name}' errs on the new rows, as it has seen too little {since}."
        if len(rows) >= max(enough / 2, 2 * seen):
            return replace(decision, action=Action.RETRAIN, reason=f"{errs} Retrain it.", change=change)
        decision = _kept(model, f"{errs} Keep it until there are more rows to retrain on.")
    if decision.action is not Action.KEEP or not project.study.chosen_for(plant.recipe.target):
        return decision
    if seen + np.isfinite(recording.signals.target).sum() >= max(enough / 2, _OUTGROWN * seen):
        reason = f"Retrain '{model.name}': it has seen only a small part of the rows {since}."
        return replace(decision, action=Action.RETRAIN, reason=reason, change=change)
    unit = unit_of(plant, project.study)
    targets, signals = [each.target for each in unit.measured], recording.signals.between(0, enough)
    if model.target not in targets or not (moved := newly_moved(unit, targets.index(model.target), signals)):
        return decision
    reason = (
        f"Retrain '{model.name}': it has seen too few moves of {quoted(moved, 3)} {since}. "
        "The new rows have enough to show their effects."
    )
    return replace(decision, action=Action.RETRAIN, reason=reason, change=change)


def _kept(model: TrainedModel, reason: str) -> Decision:
    return Decision(model.target, fingerprint(model.delivered), Action.KEEP, reason)


def _unless_mixed(decision: Decision, project: Project) -> Decision:
    """A model that has learnt from both sides of a change of response fits neither."""
    model = project.study.named(project.study.chosen[decision.target])
    change = project.study.last_response(model.target, project.plant)
    if decision.action is Action.RETRAIN or not change or not change.outdates(model.learnt_positions):
        return decision
    since = np.sum(positions_of(project.plant.dataset) >= change.since) / model.recipe.raw_rows_each
    if since < _FEWEST_TO_RETRAIN:
        return decision
    reason = f"Retrain '{model.name}': it has learnt from rows before the plant changed, on {change.date}."
    return Decision(decision.target, decision.model, Action.RETRAIN, reason, change)


def _unless_outdated(
    decision: Decision, project: Project, corrected: dict[TrainedModel, float | None]
) -> Decision:
    """`corrected` has each model whose rows are still prepared as they were."""
    model = project.study.named(project.study.chosen[decision.target])
    if decision.action is Action.RETRAIN or not model.out_of_date(project.plant):
        return decision
    if model not in corrected:
        how = "excluded, or are now prepared in another way"
    elif (size := corrected[model]) and np.isfinite(size):
        how = f"corrected, by {f'{figure(size, 3)} {model.target_tag.unit}'.strip()} on average"
    else:
        how = "removed, or flagged as no readings"
    reason = f"Retrain '{model.name}': rows that it was trained on have been {how}."
    return Decision(decision.target, decision.model, Action.RETRAIN, reason)


def _is_mostly_faulty(positions: FloatArray, faults: Iterable[Exclusion]) -> bool:
    return bool(np.sum(~in_exclusions(positions, faults)) < _FEWEST_TRUSTED * len(positions))


def _in_doubt(model: TrainedModel, faults: dict[Exclusion, str]) -> Decision:
    """A sensor that seems faulty all the time may be just that, or the plant may have changed for good."""
    return _kept(
        model,
        f"Keep '{model.name}' for now: {quoted(dict.fromkeys(faults.values()))} looks faulty on nearly all "
        "the new rows, so their scores prove nothing. Have the sensor checked. If it is sound, the plant "
        "has changed: train again in the Compare tab.",
    )


def _left_out(faults: dict[Exclusion, str]) -> str:
    sensors = quoted(dict.fromkeys(faults.values()))
    note = f"No action rests on {counted(len(faults), 'period')} with a fault of {sensors}."
    return note if faults else ""


def _scores(
    models: Iterable[TrainedModel], runs: dict[str, FloatArray], obstacles: dict[str, str]
) -> Iterator[Score]:
    """On the rows that all have. `runs` hold each raw row's measured, predicted and tracked value."""
    # A model that lacks an input altogether must not cost the others their rows.
    known = [rows for run in runs.values() if (rows := np.isfinite(run).all(axis=0)).any()]
    for model in models:
        run = runs[model.name][:, np.all(known, axis=0)] if known and model.name in runs else np.empty((3, 0))
        errors, tracked = (errors_of(run[0], each) for each in run[1:])
        usual, note = model.assessment.errors.mae, obstacles.get(model.name, "")
        score = Score(model.name, model.target, dates_of(model), errors, usual, note)
        if tracked.rows and model.tracked:
            score = replace(score, tracked_mae=tracked.mae, tracked_width=model.tracked[1])
        yield score
