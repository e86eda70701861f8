"""The units against their permits: `emissions` and `permit`."""

from collections.abc import Iterable

from engine.api.accounts import account_keys, account_lines, permit_lines, station_keys, station_lines
from engine.api.inputs import File, Source, Sources, is_project, open_unit, opened, output
from engine.api.permit_options import (
    Limit,
    PermitFile,
    PermitOptions,
    remedies,
    typed_limits,
    with_peaks_marked,
)
from engine.api.result import Result, warn
from engine.api.tables import records
from engine.core.errors import InputError
from engine.core.progress import Progress, Update, portion, silent
from engine.emissions.account import Account
from engine.emissions.permit_table import permit_table
from engine.emissions.station import Station, station_of
from engine.project.permits import permit_rows
from engine.project.project import Project
from engine.reports.emissions import SIMULATED, write_emissions
from engine.reports.permit import write_permit


def emissions(
    tables: Project | Sources,
    tag: object = None,
    *,
    plant_unit: object = None,
    tags: Source | None = None,
    permit: Source | None = None,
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
    fuel: str | float | None = None,
    mark_peaks: str | None = None,
    startup: float | None = None,
    shutdown: float | None = None,
    out: File | None = None,
    progress: Progress = silent,
    **options: object,
) -> Result:
    """The verdicts and tonnes of each unit's NOx, or of `tag`. A limit is `(200, "day")` or `"200:day"`.

    A project brings its own permits. For this call only, the table `permit` takes their place, and the other
    keywords overrule both.
    """
    path = output(out, tables, tags, permit) if out else None
    table = PermitFile.read(permit)
    given = PermitOptions(
        tag=tag,
        limits=typed_limits(limits, limit_unit),
        flow=flow,
        load=load,
        oxygen=oxygen,
        min_load=min_load,
        moisture=moisture,
        fuel=fuel,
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
    # A station's cap counts the tonnes of every unit, whichever of them are reported.
    others = [place for place in range(len(source.project.units)) if place not in source.places]
    source = table.applied(source, others)
    unreported = [source.project.units[place] for place in others]
    progress(Update("Checking the limits", 0.8))
    units, pollutant = given.applied(source.units), None if tag is None else str(tag)
    station = station_of(units, pollutant=pollutant, unreported=unreported)
    given.check(station)
    if mark_peaks is not None:
        marked = with_peaks_marked(units, station, mark_peaks)
        station = station_of(marked, pollutant=pollutant, unreported=unreported)
    advised = [*remedies(units, station), *source.warnings]
    first = station.units[0]
    found: Account | Station
    if station.units[1:]:
        found, keys, lines = station, station_keys(station), list(station_lines(station))
    elif first.account is None:
        raise InputError(" ".join([first.lack, *remedies(units, station)]))
    else:
        found = first.account
        # Without --tag the tonnes were asked for, so their absence needs its reason.
        doubts = dict.fromkeys(filter(None, [first.obstacle if tag is None else "", *found.warnings]))
        lines = [*account_lines(found, units[0].log, first.name), *doubts]
        keys = station_keys(station) | account_keys(found, units[0].log)
    if path:
        write_emissions(station, path)
    warnings = list(dict.fromkeys([*found.warnings, *advised]))
    warn(warnings)
    simulated = [SIMULATED] if station.simulated else []
    saved = [f"Saved in '{path}'."] if path else []
    return Result(keys | {"warnings": warnings}, [*lines, *simulated, *advised, *saved])


def permit(source: Project | Source, *, out: File | None = None) -> Result:
    """The table of a project's permit, of a permit's file, or of the example 'us', 'eu' or 'china'."""
    path = output(out, source) if out else None
    if isinstance(source, Project) or (isinstance(source, File) and is_project(source)):
        given = PermitFile(permit_rows(opened(source)))
    else:
        given = PermitFile.read(source)
    table = permit_table(given.rows)
    if path:
        write_permit(table, path)
    warn(given.warnings)
    lines = [f"Saved in '{path}'."] if path else permit_lines(table)
    return Result({"rows": records(table), "warnings": given.warnings}, [*lines, *given.warnings])
