"""The units against their permits: `emissions`."""

from collections.abc import Iterable

from engine.api.accounts import account_keys, account_lines, station_keys, station_lines
from engine.api.inputs import File, Source, Sources, is_project, open_unit, output
from engine.api.permit_options import Limit, PermitOptions, typed_limits
from engine.api.result import Result, warn
from engine.core.errors import InputError
from engine.core.progress import Progress, Update, portion, silent
from engine.emissions.account import Account
from engine.emissions.station import Station, station_of
from engine.project.project import Project
from engine.reports.emissions import SIMULATED, write_emissions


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
    path = output(out, tables, tags) if out else None
    given = PermitOptions(
        tag=tag,
        limits=typed_limits(limits, limit_unit),
        flow=flow,
        load=load,
        oxygen=oxygen,
        min_load=min_load,
        moisture=moisture,
        startup=startup,
        shutdown=shutdown,
        gas=gas,
        unit=unit,
        flow_unit=flow_unit,
    )
    if limit_unit and not given.limits and is_project(tables):
        raise InputError("--limit-unit is for the limits of --limit. A project's own keep their units.")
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
        found, keys, lines = station, station_keys(station), list(station_lines(station))
    elif first.account is None:
        raise InputError(first.lack)
    else:
        found = first.account
        # Without --tag the tonnes were asked for, so their absence needs its reason.
        doubts = dict.fromkeys(filter(None, [first.obstacle if tag is None else "", *found.warnings]))
        lines = [*account_lines(found, first.name), *doubts]
        keys = station_keys(station) | account_keys(first.account)
    if path:
        write_emissions(found, path)
    warnings = list(dict.fromkeys([*found.warnings, *source.warnings]))
    warn(warnings)
    simulated = [SIMULATED] if station.simulated else []
    saved = [f"Saved in '{path}'."] if path else []
    return Result(keys | {"warnings": warnings}, [*lines, *simulated, *source.warnings, *saved])
