"""The units against their permits, and the routine for a new month: `emissions` and `update`."""

from collections.abc import Iterable
from dataclasses import replace

from engine.api.accounts import account_keys, account_lines, station_keys, station_lines
from engine.api.advisor import described_events
from engine.api.inputs import File, Source, Sources, open_unit, opened, output, read_plant_data
from engine.api.permit_options import Limit, PermitOptions, typed_limits
from engine.api.result import ProjectResult, Result, warn
from engine.core.errors import InputError
from engine.core.progress import Progress, Update, portion, silent
from engine.core.text import counted, figure
from engine.data.permit import EmissionLimit
from engine.data.plant import PlantData
from engine.data.roles import tag_meant
from engine.emissions.account import Account, account_of
from engine.emissions.station import Station, station_of
from engine.project.project import Project
from engine.reports.emissions import write_emissions
from engine.update.actions import carried_out, pending
from engine.update.new_export import is_reviewed, with_new_export


def emissions(
    tables: Project | Sources,
    tag: object = None,
    *,
    plant_unit: object = None,
    tags: Source | None = None,
    limits: Iterable[Limit] | str = (),
    flow: object = None,
    load: object = None,
    min_load: float | None = None,
    oxygen: object = None,
    gas: str | None = None,
    unit: str = "",
    limit_unit: str = "",
    flow_unit: str = "",
    moisture: float | None = None,
    startup: float | None = None,
    shutdown: float | None = None,
    out: File | None = None,
    progress: Progress = silent,
    **options: object,
) -> Result:
    """The verdicts and tonnes of each unit's NOx, or of `tag`. A limit is `(200, "day")` or `"200:day"`.

    A project brings its own permits, which the keywords overrule for this call only.
    """
    path = output(out, None, tables) if out else None
    given = PermitOptions(
        tag,
        typed_limits(limits, limit_unit),
        flow,
        load,
        oxygen,
        min_load,
        moisture,
        startup,
        shutdown,
        gas,
        unit,
        flow_unit,
    )
    source = open_unit(
        tables,
        plant_unit=plant_unit,
        tags=tags,
        tag=tag,
        every=True,
        for_models=False,
        options=options,
        progress=portion(progress, 0, 0.8),
    )
    progress(Update("Checking the limits", 0.8))
    station = station_of(given.applied(source.units), pollutant=None if tag is None else str(tag))
    given.check(station)
    first, *others = station.units
    found: Account | Station
    if others:
        found, keys, lines = station, station_keys(station), station_lines(station)
    elif first.account is None:
        raise InputError(first.lack)
    else:
        found, lines = first.account, account_lines(first.account, source.units[0].name)
        keys = station_keys(station) | account_keys(first.account)
    if path:
        write_emissions(found, path)
    warnings = list(dict.fromkeys([*found.warnings, *source.warnings]))
    warn(warnings)
    saved = [f"Saved in '{path}'."] if path else []
    return Result(keys | {"warnings": warnings}, [*lines, *warnings, *saved])


def update(
    project: Project | File,
    tables: Sources,
    *,
    apply: bool = False,
    limits: Iterable[Limit] | str = (),
    flow: object = None,
    progress: Progress = silent,
    **options: object,
) -> ProjectResult:
    """Add the tables to the project, and review its models on them. With `apply`, the action is taken too.

    The tables that were added last are not added again, and get the same review. `limits` take the place
    of the permit's own on the target, and are kept in the project, as `flow` is.
    """
    project = opened(project)
    if project.data is None:
        raise InputError("The project holds no plant data to add to. Begin with 'fluewise fit'.")
    project = project.with_data(lambda plant: _with_permit(plant, typed_limits(limits), flow))
    imported = read_plant_data(tables, options, project, portion(progress, 0, 0.2))
    if not is_reviewed(project, imported):
        project = with_new_export(project, imported, portion(progress, 0.2, 0.4 if apply else 1))
    if apply and pending(project):
        project = carried_out(project, portion(progress, 0.4, 1))
    review, monitoring = project.study.review, project.advisor.monitoring
    assert review is not None
    warnings = [*imported.summary.warnings(), *review.notes]
    try:
        account = account_of(project.plant, project.study)
    except InputError as error:
        account, warnings = None, [*warnings, str(error)]
    watched = monitoring if review.decisions else None
    warnings = list(dict.fromkeys([*warnings, *(account.warnings if account else ())]))
    result = {
        "models": [
            {"name": each.name, "target": each.target, "dates": each.dates, **vars(each.errors)}
            for each in review.scores
        ],
        "action": review.action,
        "reason": review.reason,
        "outcome": review.outcome or None,
        "rows": review.rows,
        "emissions": account and account_keys(account),
        "events": described_events(watched) if watched else [],
        "warnings": warnings,
    }
    lines = [
        f"Added {counted(review.rows, 'row')}, {review.period}.",
        *(account_lines(account) if account else ()),
    ]
    lines += [watched.sentence] if watched else []
    lines += [
        f"'{each.name}' ({each.dates}): MAE {figure(each.errors.mae, 3)}, bias {figure(each.errors.bias, 3)}."
        for each in review.scores
        if each.errors.rows
    ]
    warn(warnings)
    return ProjectResult(result, filter(None, [*lines, review.reason, review.outcome, *warnings]), project)


def _with_permit(plant: PlantData, limits: tuple[EmissionLimit, ...], flow: object) -> PlantData:
    permit, target = plant.permit, plant.recipe.target
    if limits:
        if target is None:
            raise InputError(
                "The project has no target for the limits to apply to. Choose one in the Data tab."
            )
        others = (limit for limit in permit.limits if limit.tag != target)
        permit = replace(permit, limits=(*(replace(limit, tag=target) for limit in limits), *others))
    if flow is not None:
        permit = replace(permit, flow=tag_meant(plant.dataset, plant.recipe, str(flow)))
    return replace(plant, permit=permit)
