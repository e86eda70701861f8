"""How a unit's SCR or SNCR is doing: `scr`."""

from collections.abc import Iterable
from dataclasses import replace

from engine.api.inputs import File, Source, Sources, open_unit, output
from engine.api.permit_options import Limit, PermitFile, PermitOptions, typed_limits
from engine.api.result import Result, warn
from engine.api.tables import aligned, records
from engine.core.errors import InputError
from engine.core.progress import Progress, Update, portion, silent
from engine.core.table import Kind, Plain, ResultTable
from engine.data.scr_settings import ScrSettings
from engine.plant.timeline import position_text
from engine.project.project import Project
from engine.reports.emissions import SIMULATED
from engine.reports.scr import write_scr
from engine.scr.tables import catalysts_table, ducts_table, months_table
from engine.scr.wording import headline, not_known, sentences
from engine.update.scr import assess_unit


def scr(
    tables: Project | Sources,
    *,
    plant_unit: object = None,
    tags: Source | None = None,
    permit: Source | None = None,
    limits: Iterable[Limit] | str = (),
    tag: object = None,
    slip_limit: float | None = None,
    lowest_temperature: float | None = None,
    out: File | None = None,
    progress: Progress = silent,
    **options: object,
) -> Result:
    """The ducts, the slip, the catalyst and the set-point. `warnings` begins with the findings.

    A project brings its own permit and settings, which the keywords overrule for this call only.
    """
    path = output(out, tables, tags, permit) if out else None
    for option, value in (("slip-limit", slip_limit), ("lowest-temperature", lowest_temperature)):
        if value is not None and not value > 0:
            raise InputError(f"--{option} must be above 0.")
    table, given = PermitFile.read(permit), PermitOptions(tag=tag, limits=typed_limits(limits))
    source = open_unit(
        tables,
        plant_unit=plant_unit,
        tags=tags,
        can=lambda unit: unit.data and unit.data.recipe.description.ducts,
        for_models=False,
        options=options,
        progress=portion(progress, 0, 0.8),
    )
    source = table.applied(source, [])
    (unit,) = given.applied(source.units)
    plant = unit.data or source.project.plant
    if lowest_temperature:
        plant = replace(plant, scr=ScrSettings(lowest_temperature))
    progress(Update("Assessing the SCR", 0.8))
    found = assess_unit(unit, plant, slip_limit)
    if path:
        write_scr(found, unit.title, path)
    ducts, catalysts, unknown = ducts_table(found), catalysts_table(found), list(not_known(found))
    findings, dated = sentences(found, found.findings), found.readings.clock.dated
    warnings = [*findings, *source.warnings]
    warn(warnings)
    keys = {
        "ducts": [duct | more for duct, more in zip(_in_shares(ducts), records(catalysts), strict=True)],
        "unit": found.readings.nox_unit,
        "imbalance": found.imbalance,
        "months": _in_shares(months_table(found)),
        "set_point": found.set_point.facts(plant.reporting),
        "findings": [
            vars(each)
            | {"duct": None if each.duct is None else found.readings.ducts[each.duct].side}
            | {"start": position_text(each.start, dated), "end": position_text(each.end, dated)}
            | ({} if found.readings.timed else {"hours": None})
            for each in found.findings
        ],
        "not_known": unknown,
        "warnings": warnings,
    }
    named = f"{unit.title}: " if source.project.units[1:] else ""
    lines = [named + headline(found), *findings, "", *aligned(ducts.without_empty()), ""]
    lines += [*aligned(catalysts.without_empty()), ""] if any(found.catalysts) else []
    lines += [found.set_point.sentence, *unknown, *source.warnings]
    lines += [SIMULATED] if plant.dataset.simulated else []
    return Result(keys, [*lines, *([f"Saved in '{path}'."] if path else [])])


def _in_shares(table: ResultTable) -> list[dict[str, Plain]]:
    """People read percentages, and scripts get shares."""
    keys = {column.key for column in table.columns if column.kind is Kind.PERCENT}
    return [
        {
            key: value / 100 if key in keys and isinstance(value, float) else value
            for key, value in row.items()
        }
        for row in records(table)
    ]
