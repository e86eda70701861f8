"""From an export to a model: `fit`."""

import dataclasses
from collections.abc import Iterator
from functools import reduce
from typing import Any, cast
from warnings import catch_warnings

from engine.api.inputs import (
    File,
    Names,
    Source,
    Sources,
    choice,
    is_project,
    meant,
    names,
    naming_the_option,
    no_such_unit,
    not_held,
    open_unit,
    opened,
    paths_among,
    read_plant_data,
    tag_list_of,
)
from engine.api.result import ProjectResult, warn
from engine.core.errors import InputError, InputWarning
from engine.core.fingerprint import fingerprint
from engine.core.progress import Progress, Update, portion, silent
from engine.core.text import counted, quoted
from engine.data.analysis.summary import input_warnings
from engine.data.permit import Permit
from engine.data.plant import (
    PlantData,
    is_table_of_points,
    left_out,
    with_choices,
    with_points,
    with_preparation_of,
)
from engine.data.points import TAKEN
from engine.data.treatment import location_question
from engine.greybox.format import as_text
from engine.greybox.settings import GreyboxSettings
from engine.importing.log import Import
from engine.importing.options import Ambiguous
from engine.importing.tag_changes import reconciled
from engine.models.model import Kind
from engine.networks.settings import NetworkSettings, PruningTest
from engine.plant.tag import Location, Role
from engine.plant.units import full_name, has_marks
from engine.project.allocation import Allocation, allocate, parts_of
from engine.project.descriptions import as_listed, stated_units
from engine.project.project import Project
from engine.project.station import (
    check_name,
    fresh_data,
    place_named,
    unsplit_warnings,
    with_new_units,
    with_units,
)
from engine.study.points import ONLY_KIND
from engine.study.selection import select_models, stopped_text
from engine.study.study import Selection
from engine.study.trained import TrainedModel
from engine.study.verdict import services_of, verdict, wanted_tags, warnings_of
from engine.update.actions import with_selections
from engine.update.all_units import with_export_in_units
from engine.update.import_list import entry_lines, entry_warnings
from engine.update.review import reviewed

BEST, ALL = "best", "all"
"""As `kind`: try the kinds that could win on the data, or all of them, and keep what validates best."""


def fit(tables: Project | Sources, target: object, **keywords: Any) -> Project:
    """A project with a model of `target`. The keywords are those of `fit_result`."""
    with catch_warnings(action="ignore", category=InputWarning):
        result = fit_result(tables, target, **keywords)
    warn(result["warnings"])
    return result.project


def fit_result(
    tables: Project | Sources,
    target: object,
    *,
    inputs: Names | None = None,
    controls: Names | None = None,
    outputs: Names | None = None,
    measured_at: str | None = None,
    kind: str = BEST,
    resample: str | int | None = None,
    max_nodes: int = NetworkSettings.max_nodes,
    pruning: str = NetworkSettings.pruning,
    seed: int = 0,
    points: bool | None = None,
    project: Project | File | None = None,
    replace: bool = False,
    keep_faults: bool = False,
    keep_if_stopped: bool = False,
    plant_unit: object = None,
    tags: Source | None = None,
    progress: Progress = silent,
    **options: object,
) -> ProjectResult:
    """Train a model of `target`, add it to `project` or to a new one, and describe it.

    With `points`, each row is one steady test run. By default, the rows decide. The tables are merged
    into the project's data, unless they are to `replace` it. With `keep_faults`, this model and later ones
    learn from the periods in which monitoring has so far found a sensor faulty. With `keep_if_stopped`,
    Ctrl+C gives the best models so far, if there are any.
    """
    networks = NetworkSettings(
        max_nodes=max_nodes, pruning=choice(PruningTest, pruning, "pruning"), seed=seed
    )
    networks.check()
    only = None if kind in (BEST, ALL) else choice(Kind, kind, "kind")
    location = choice(Location, measured_at, "measured_at") if measured_at else None
    project, reading = opened(project), portion(progress, 0, 0.05)
    earlier = {unit.key: unit.data for unit in project.units if unit.data}
    doubts: tuple[str, ...] = ()
    if is_project(tables):
        source = opened(tables if isinstance(tables, Project) else paths_among(tables)[0])
        found = open_unit(source, plant_unit=plant_unit, tags=tags, tag=target, options=options)
        is_same = source is project or fingerprint(source) == fingerprint(project)
        project, doubts = (
            (found.project, ()) if is_same else _with_unit_of(project, found.project, tags, replace)
        )
    else:
        imported = read_plant_data(cast(Sources, tables), options, project, reading)
        project, doubts = _with_files(project, imported, target, plant_unit, tags, replace)
    plant = project.plant.with_faults_overruled() if keep_faults else project.plant
    step = None if resample is None else str(resample)
    typed = (names(each) for each in (inputs, controls, outputs))
    ins, knobs, outs = (each and [full_name(plant.dataset, name) for name in each] for each in typed)
    choices = full_name(plant.dataset, str(target)), ins, knobs, outs, step, location
    fresh, plant = plant, with_choices(plant.with_recipe(with_points(plant, bool(points))), *choices)
    if guessed := points is None and only is None and step is None and is_table_of_points(plant):
        plant = with_choices(fresh.with_recipe(with_points(fresh, True)), *choices)
    selections: list[Selection] = []

    def noting(update: Update) -> None:
        if isinstance(update.detail, list):
            selections[:] = update.detail
        portion(progress, 0.05, 1)(update)

    settings, stopped = (networks, GreyboxSettings(seed=seed)), False
    try:
        selections = select_models(plant, only, settings, noting, project.study, every_kind=kind == ALL)
    except KeyboardInterrupt:
        if not (stopped := keep_if_stopped and bool(selections)):
            raise
    fitted = with_selections(project.with_unit(data=plant), selections)
    study = fitted.study
    winners = [study.named(study.chosen[each.models[0].target]) for each in selections]
    unused = left_out(plant) if inputs is None else {}
    told, moved = _history(earlier.get(project.unit.key), plant, replace)
    question = location_question(plant.recipe)
    warnings = [
        *([stopped_text(plant, selections)] if stopped else []),
        *([f"{question} Answer with --measured-at stack or --measured-at before-scr."] if question else []),
        *(
            f"'{model.name}' stays chosen: it predicts unseen rows better than the new model."
            for model, selection in zip(winners, selections, strict=True)
            if model.fit is not selection.models[selection.winner].fit
        ),
        *([f"--kind does not apply. {ONLY_KIND}"] if points and only not in (None, Kind.GAUSSIAN) else []),
        *([TAKEN] if guessed else []),
        *moved,
        *doubts,
        *["If a sensor that looked faulty was sound, add --keep-faults."] * bool(plant.standing_faults),
        *plant.summary.warnings(),
        *unsplit_warnings(plant),
        *input_warnings(plant.prepared),
        *_not_inputs(plant, unused),
        *(warning for model in winners for warning in warnings_of(model)),
    ]
    result = {
        **_described(winners[0], selections[0]),
        "plant_unit": project.unit.name or None,
        "outputs": {
            model.target: _described(model, selection)
            for model, selection in zip(winners[1:], selections[1:], strict=True)
        },
        "controls": plant.recipe.with_role(Role.CONTROL),
        "left_out": unused,
        "stopped": stopped,
        "warnings": warnings,
    }
    followed = bool(project.folder)
    lines = [line for pair in zip(winners, selections, strict=True) for line in _told(*pair, followed)]
    if not stopped and any(each.untried for each in selections):
        lines.append("To train every kind, add --kind all.")
    lines += [f"Inputs: {quoted(plant.recipe.inputs, most=60)}."]
    if project.units[1:]:
        held = quoted((unit.title for unit in project.units), 12)
        lines.append(f"The model is of '{project.unit.title}'. The project holds {held}.")
    lines += [*told, *warnings]
    warn(warnings)
    return ProjectResult(result, lines, fitted)


def _history(earlier: PlantData | None, plant: PlantData, replaced: bool) -> tuple[list[str], list[str]]:
    """What the files did to the unit's data, and the warnings on it."""
    if earlier is None or earlier.dataset is plant.dataset:
        return [], []
    if replaced:
        return [f"The files replace the unit's earlier {counted(len(earlier.dataset), 'row')}."], []
    entry, rows = plant.imports.entries[-1], counted(len(plant.dataset), "row")
    lines = [*entry_lines(entry, plant.recipe), f"The unit now holds {rows}."]
    return lines, list(entry_warnings(entry, plant.recipe))


def _not_inputs(plant: PlantData, unused: dict[str, str]) -> Iterator[str]:
    """A sentence for each tag, but only one for all the further signals of the actuators."""
    actuators = {name: plant.recipe.description.actuator_of(name) for name in unused}
    signals = [name for name, each in actuators.items() if each and any(t.role.is_input for t in each.tags)]
    if signals:
        yield f"The models read each actuator from one tag, so these are not inputs: {quoted(signals, 4)}."
    yield from (
        f"'{name}' is not an input: {reason}." for name, reason in unused.items() if name not in signals
    )


def _with_files(
    project: Project, imported: Import, target: object, plant_unit: object, tags: Source | None, afresh: bool
) -> tuple[Project, tuple[str, ...]]:
    """The files join the data of the unit to fit, and add the units that the project lacks."""
    imported = reconciled(imported) if afresh or project.data is None else imported
    tag_list = None if tags is None else tag_list_of(tags, project, imported)
    allocation = _allocation(project, imported, plant_unit, stated_units(tag_list) if tag_list else {})
    project = with_new_units(project, allocation)
    new = range(len(project.units) - len(allocation.new), len(project.units))
    places = [*allocation.exports, *new]
    if plant_unit is not None:
        if (wanted := place_named(project, str(plant_unit))) is None:
            raise no_such_unit(project, str(plant_unit))
        if wanted not in places:
            raise not_held(project, allocation, wanted)
        places = [wanted]
    doubts: dict[int, tuple[str, ...]] = {}

    def with_files(project: Project, place: int) -> Project:
        unit, project = project.units[place], project.selecting(place)
        if place in allocation.exports and not afresh:
            project, doubts[place] = _with_merged(project, allocation.only([place]))
        elif export := allocation.exports.get(place):
            project = project.with_unit(data=with_preparation_of(unit.data, fresh_data(unit, export)))
        return as_listed(project, tag_list) if tag_list else project

    project = reduce(with_files, new, project)
    renewed = reduce(with_files, (place for place in places if place in allocation.exports), project)
    (place,) = meant(renewed, places, target)
    unit = renewed.units[place]
    return project.selecting(place).with_unit(data=unit.data, study=unit.study), doubts.get(place, ())


def _with_merged(project: Project, allocation: Allocation) -> tuple[Project, tuple[str, ...]]:
    """The selected unit with all its history, ready for a model of the whole, and the merge's warnings."""
    earlier = project.plant
    try:
        update = with_export_in_units(project, allocation, review=False)
    except InputError as error:
        if isinstance(error, Ambiguous) and error.question.option != "join":
            raise
        raise InputError(f"{error} To drop the project's data for these files, add --replace.") from error
    plant, doubts = update.project.plant, update.intakes[project.selected].warnings
    if plant.dataset is not earlier.dataset:
        plant = plant.with_recipe(dataclasses.replace(plant.recipe, split=None)).with_permit_of(earlier)
        # Only the present models can tell whether the plant has changed within these rows.
        checked = reviewed(project.with_unit(data=plant))
        return project.with_unit(data=checked.plant, study=checked.study), doubts
    return project.with_unit(data=plant), doubts


def _allocation(project: Project, imported: Import, plant_unit: object, stated: dict[str, str]) -> Allocation:
    """With a name that the project lacks, a file that names no unit becomes that unit."""
    wanted = None if plant_unit is None else place_named(project, str(plant_unit))
    part, *others = parts_of(imported, stated)
    if plant_unit is not None and wanted is None and not others and not has_marks(part.dataset):
        return Allocation(imported, {}, (dataclasses.replace(part, mark=check_name((), str(plant_unit))),))
    with naming_the_option(project):
        return allocate(project, imported, wanted, stated)


def _with_unit_of(
    project: Project, source: Project, tags: Source | None, afresh: bool
) -> tuple[Project, tuple[str, ...]]:
    """A project that is written to keeps all that it holds, and takes the rows as it would a file's."""
    if project.data is None:
        return source if project.audit.is_empty else dataclasses.replace(source, audit=project.audit), ()
    unit = source.unit
    for place, own in enumerate(project.units):
        if (own.name, own.mark) == (unit.name, unit.mark):
            rows = Import(source.plant.dataset, source.plant.options, source.plant.summary)
            if afresh:
                plant, doubts = with_preparation_of(own.data, source.plant), tuple[str, ...]()
            else:
                merged, doubts = _with_merged(project.selecting(place), Allocation(rows, {place: rows}))
                plant = merged.plant
            plant = (
                dataclasses.replace(plant, permit=source.plant.permit) if plant.permit == Permit() else plant
            )
            project = project.selecting(place).with_unit(data=plant)
            return project if tags is None else as_listed(project, tag_list_of(tags, project)), doubts
    project = with_units(project, [unit])
    return project.selecting(len(project.units) - 1), ()


def _described(model: TrainedModel, selection: Selection) -> dict[str, object]:
    found, equation = model.assessment, model.equation
    return {
        "kind": model.kind.value,
        "name": model.name,
        "verdict": model.skill.grade.value,
        "serves": [each.value for each in services_of(model)],
        "would_help": wanted_tags(model),
        "inputs": model.recipe.inputs,
        "hidden_nodes": model.hidden_nodes,
        "equation": as_text(equation) if equation else None,
        "terms": equation.size if equation else None,
        "test": {
            "model": vars(found.errors),
            "ridge": vars(found.ridge_errors),
            "mean": vars(found.mean_errors),
        },
        "tried": [tried.kind.value for tried in selection.models],
        "not_tried": {kind.value: why for kind, why in selection.untried.items()},
        "notes": [*filter(None, [selection.reason]), *model.notes],
    }


def _told(model: TrainedModel, selection: Selection, followed: bool) -> Iterator[str]:
    yield verdict(model, followed=followed)
    yield from filter(None, [selection.reason, *model.notes])
    if model.equation:
        yield as_text(model.equation)
