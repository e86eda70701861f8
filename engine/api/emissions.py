"""The unit against its permit, and the routine for a new month: `emissions` and `update`."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from engine.api.accounts import account_keys, account_lines
from engine.api.advisor import described_events
from engine.api.inputs import File, Sources, choice, opened, output, read_plant_data
from engine.api.result import ProjectResult, Result, warn
from engine.core.errors import InputError
from engine.core.progress import Progress, Update, portion, silent
from engine.core.text import counted, figure
from engine.data.permit import EmissionLimit, Permit, parse_averaging
from engine.data.plant import PlantData
from engine.data.recipe import Recipe
from engine.data.roles import input_role, tag_meant
from engine.emissions.account import account_of
from engine.importing.numbers import parse_number
from engine.plant.measures import in_unit
from engine.plant.names import guess_tag
from engine.plant.tag import Quantity
from engine.project.project import Project
from engine.reports.emissions import write_emissions
from engine.update.actions import carried_out, pending
from engine.update.new_export import is_reviewed, with_new_export

Limit = str | tuple[float, str]


def emissions(
    tables: Sources,
    tag: object,
    *,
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
    startup: float = 0.0,
    shutdown: float = 0.0,
    out: File | None = None,
    progress: Progress = silent,
    **options: object,
) -> Result:
    """`tag` against each limit, and its tonnes. A limit is `(200, "day")` or `"200:day"`."""
    path = output(out, None, tables) if out else None
    typed = _limits(limits)
    _check_range("min_load", min_load, np.inf)
    _check_range("moisture", moisture, 100)
    _check_range("startup", startup, np.inf)
    _check_range("shutdown", shutdown, np.inf)
    imported = read_plant_data(tables, options, Project(), portion(progress, 0, 0.8))
    dataset = imported.dataset
    recipe = Recipe(tuple(replace(each, role=input_role(each)) for each in map(guess_tag, dataset.columns)))
    name = tag_meant(dataset, recipe, str(tag))
    if gas:
        recipe = recipe.with_tag(replace(recipe.tag(name), quantity=choice(Quantity, gas, "gas")))
    flow_tag, load_tag, oxygen_tag = (
        None if given is None else tag_meant(dataset, recipe, str(given)) for given in (flow, load, oxygen)
    )
    permit = Permit(
        tuple(replace(limit, tag=name, unit=limit_unit) for limit in typed),
        load=load_tag,
        flow=flow_tag or "",
        oxygen=oxygen_tag,
        moisture_percent=moisture,
        min_load=min_load,
        startup_minutes=startup,
        shutdown_minutes=shutdown,
    )
    for typed_tag, typed_unit in ((name, unit), (flow_tag, flow_unit)):
        if typed_tag and typed_unit:
            recipe = recipe.with_tag(in_unit(recipe.tag(typed_tag), typed_unit))
    progress(Update("Checking the limits", 0.8))
    account = account_of(PlantData(dataset, imported.options, imported.summary, recipe, permit), None, name)
    if min_load is not None and account.stack.load_tag is None:
        raise InputError("--min-load needs the load, and no tag is known to be one. Name it with --load.")
    if path:
        write_emissions(account, path)
    warnings = [*account.warnings, *imported.summary.warnings()]
    warn(warnings)
    saved = [f"Saved in '{path}'."] if path else []
    return Result(
        account_keys(account) | {"warnings": warnings}, [*account_lines(account), *warnings, *saved]
    )


def _limits(given: Iterable[Limit] | str) -> list[EmissionLimit]:
    return [_limit(each) for each in ([given] if isinstance(given, str) else given)]


def _limit(given: Limit) -> EmissionLimit:
    value, _, period = given.rpartition(":") if isinstance(given, str) else (str(given[0]), "", given[1])
    if (number := parse_number(value.strip())) is None or number <= 0:
        raise InputError(
            f"The limit '{given}' is not understood. Give a value above 0 and a period, like 200:day."
        )
    return EmissionLimit("", number, parse_averaging(str(period)))


def _check_range(keyword: str, value: float | None, end: float) -> None:
    if value is not None and not 0 <= value < end:
        under = f" and under {end:g}" if np.isfinite(end) else ""
        raise InputError(f"--{keyword.replace('_', '-')} must be 0 or more{under}, not {value:g}.")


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
    project = project.with_data(lambda plant: _with_permit(plant, _limits(limits), flow))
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


def _with_permit(plant: PlantData, limits: list[EmissionLimit], flow: object) -> PlantData:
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
