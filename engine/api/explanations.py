"""Why a tag was high or low: `explain`."""

from collections.abc import Sequence
from dataclasses import replace

from engine.api.groups import group_keys, group_lines
from engine.api.inputs import File, Source, Sources, open_unit, output
from engine.api.result import Result, warn
from engine.api.tables import aligned
from engine.core.errors import InputError
from engine.core.progress import Progress, Update, portion, silent
from engine.data.roles import tag_meant
from engine.explain.explanation import Explanation
from engine.explain.groups.comparison import compare_groups
from engine.explain.groups.grouping import parse_period
from engine.explain.period import explain_period, usual_tag
from engine.plant.timeline import has_time_axis, parse_span, position_text
from engine.project.project import Project
from engine.reports.emissions import SIMULATED
from engine.reports.explanation import write_explanation
from engine.update.known_effects import known_effects


def explain(
    tables: Project | Sources,
    tag: object = None,
    start: object = None,
    end: object = None,
    *,
    by: object = None,
    shifts: Sequence[float] = (),
    load: object = None,
    plant_unit: object = None,
    tags: Source | None = None,
    out: File | None = None,
    progress: Progress = silent,
    **options: object,
) -> Result:
    """Why a tag differed from ordinary from `start` up to `end`, or how it differs `by` groups.

    By default the tag is the stack's NOx. `shifts` are the hours at which they begin.
    """
    if by is None and None in (start, end):
        raise InputError("Give either a period with --from and --to, or what to group by with --by.")
    path = output(out, tables, tags) if out else None
    source = open_unit(
        tables,
        plant_unit=plant_unit,
        tags=tags,
        tag=tag,
        can=lambda unit: unit.data,
        for_models=False,
        options=options,
        progress=portion(progress, 0, 0.8),
    )
    unit, plant = source.project.unit, source.project.plant
    if load is not None:
        permit = replace(plant.permit, load=tag_meant(plant.dataset, plant.recipe, str(load)))
        unit = replace(unit, data=(plant := replace(plant, permit=permit)))
    if tag is not None:
        name = tag_meant(plant.dataset, plant.recipe, str(tag))
    elif usual := usual_tag(plant):
        name = usual.name
    else:
        raise InputError("Name the tag to explain with --tag.")
    progress(Update("Comparing at like load", 0.8))
    if by is None:
        span = parse_span(start, end, has_time_axis(plant.dataset))
        found = explain_period(plant, name, *span, known_effects(unit), unit.log)
        keys, warnings = _keys(found), [*found.notes, *source.warnings]
        lines = [found.headline, *found.notes, "", *aligned(found.table.without_empty())]
        lines += ["", *aligned(found.differed_table)] if found.differed else []
    else:
        span = parse_period(start, end, has_time_axis(plant.dataset))
        groups = compare_groups(unit.log, name, str(by), known_effects(unit), shifts, span)
        keys, warnings, lines = (
            group_keys(groups),
            [*groups.warnings, *source.warnings],
            list(group_lines(groups)),
        )
    warn(warnings)
    lines[0] = (f"{unit.title}: " if source.project.units[1:] else "") + lines[0]
    lines += [*source.warnings, *([SIMULATED] if plant.dataset.simulated else [])]
    if path:
        write_explanation(found if by is None else groups, unit, path)
        lines.append(f"Saved in '{path}'.")
    return Result(keys | {"warnings": warnings}, lines)


def _keys(found: Explanation) -> dict[str, object]:
    figures = "hours", "ordinary_hours", "mean", "ordinary", "difference", "margin", "differs", "unexplained"
    return {
        "tag": found.tag.name,
        "unit": found.tag.unit,
        "start": position_text(found.start, found.dated),
        "end": position_text(found.end - (not found.dated), found.dated),
        "headline": found.headline,
        **{name: getattr(found, name) for name in figures},
        "causes": [
            vars(cause) | {key: [tag.name for tag in getattr(cause, key)] for key in ("tags", "witnesses")}
            for cause in found.causes
        ],
        "stages": {stage.value: effect for stage, effect in found.stages.items()},
        "differed": [vars(each) | {"tag": each.tag.name} for each in found.differed],
    }
