"""Tuning tests and their outcome: `plan`, `evaluate` and `curves`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from engine.advisor.case import Case
from engine.advisor.tuning.curves import work_out_curves
from engine.advisor.tuning.evaluation import TuningDay, evaluate_test
from engine.advisor.tuning.plan import plan_test
from engine.api.advisor import (
    Range,
    described_effects,
    described_guards,
    moment,
    open_export,
    tag_meant,
    with_aim,
    with_hold,
    with_limits,
)
from engine.api.inputs import (
    File,
    Names,
    Source,
    Sources,
    has_model,
    names,
    open_unit,
    opened,
    output,
)
from engine.api.result import ProjectResult, Result, warn
from engine.api.tables import aligned
from engine.core.errors import InputError
from engine.core.progress import Progress, portion, silent
from engine.effects.effect import Basis, Effect
from engine.project.project import Project
from engine.reports.tuning import write_curves, write_plan, write_record

Limits = Mapping[str, Range] | Iterable[tuple[str, Range]]


def plan(
    project: Project | File,
    out: File | None = None,
    *,
    controls: Names | None = None,
    limits: Limits = (),
    steps: Mapping[str, float | None] | None = None,
    load: float | Sequence[float] | None = None,
    hours: float | None = None,
    confirm: bool = False,
    hold: float | str | None = None,
    aim: str | None = None,
    plant_unit: object = None,
    tags: Source | None = None,
    progress: Progress = silent,
) -> ProjectResult:
    """Plan a tuning test, and write its run sheet to `out`. The result's `project` holds the plan.

    `limits`, `steps`, `hold` and `aim` are as for `advise`, for this plan alone. `load` may be several.
    """
    path, project = _workbook(out, project, tags), _selected(project, plant_unit, tags)
    case = _case(project, limits, steps)
    case, named = replace(case, settings=with_aim(with_hold(case.settings, hold), aim)), names(controls)
    asked = replace(
        project.advisor.tuning,
        controls=tuple(tag_meant(name, "--controls", case) for name in named) if named else None,
        loads=() if load is None else tuple(map(float, load if isinstance(load, Iterable) else [load])),
        hours=project.advisor.tuning.hours if hours is None else hours,
        confirm=confirm,
    )
    found = plan_test(case, asked, progress)
    project = project.with_advisor(lambda state: replace(state, tuning=asked, plan=found))
    if path:
        write_plan(project.with_advisor(lambda state: replace(state, settings=case.settings)), path)
    set_tags = [tag.name for tag in found.controls]
    runs = [
        asdict(run)
        | {"settings": dict(zip(set_tags, run.settings, strict=True))}
        | {"only_below": {tag.name: most for tag, most in zip(found.analysers, run.only_below, strict=False)}}
        for run in found.runs
    ]
    keys = (
        "settling_minutes",
        "smallest",
        "smallest_if_doubled",
        "condition",
        "otherwise",
        "aborts",
        "notes",
    )
    lines = [found.sentence, *aligned(found.table), found.condition, found.otherwise, *found.notes]
    lines += _saved(path)
    return ProjectResult({"runs": runs} | {key: getattr(found, key) for key in keys}, lines, project)


def evaluate(
    project: Project | File,
    tables: Sources,
    out: File | None = None,
    *,
    plant_unit: object = None,
    tags: Source | None = None,
    progress: Progress = silent,
    **options: object,
) -> ProjectResult:
    """Find a test's runs in the tables. The result's `project` keeps what they show as evidence.

    The tune-up record is written to `out`.
    """
    path = _workbook(out, project, tables, tags)
    read = open_export(project, tables, plant_unit, tags, options, portion(progress, 0, 0.3))
    project, state, case = read.project, read.project.advisor, _case(read.project)
    tests = evaluate_test(case, state.tests, state.plan, read.export.dataset, None, portion(progress, 0.3, 1))
    project = project.with_advisor(lambda state: replace(state, tests=tests))
    if path:
        write_record(project, path)
    found = tests[-1].findings_in(case.unit)
    warnings = [*read.warnings, *found.warnings]
    result = {
        "runs": list(_runs(case, tests[-1])),
        "effects": described_effects(found.outputs[0].effects),
        "outputs": {each.tag.name: described_effects(each.effects) for each in found.outputs[1:]},
        "drift": {each.tag.name: each.drift for each in found.outputs},
        "shapes": found.shapes,
        "records": [
            {
                tag.name: {"before": old, "after": new}
                for tag, old, new in zip(r.tags, r.before, r.after, strict=True)
            }
            for r in found.records
        ],
        "next": found.next_steps,
        "warnings": warnings,
    }
    effects = [
        f"Effect of '{effect.tag.title}' on '{each.tag.name}': {effect.size(each.tag)} "
        f"(90% interval {effect.interval})."
        for each in found.outputs
        for effect in each.effects
        if isinstance(effect, Effect) and effect.basis is Basis.TEST
        if each is found.outputs[0] or effect.low * effect.high > 0
    ]
    warn(warnings)
    lines = [found.sentence, *found.next_steps, *effects, *found.remarks, *warnings, *_saved(path)]
    return ProjectResult(result, lines, project)


def curves(
    project: Project | File,
    out: File | None = None,
    *,
    limits: Limits = (),
    breakpoints: int | None = None,
    hold: float | str | None = None,
    aim: str | None = None,
    plant_unit: object = None,
    tags: Source | None = None,
    progress: Progress = silent,
) -> Result:
    """Each control's set-point against load, written to `out`. `hold` is the NOx for a reagent's table."""
    path, project = _workbook(out, project, tags), _selected(project, plant_unit, tags)
    case, asked = _case(project, limits), project.advisor.tuning
    case = replace(case, settings=with_aim(with_hold(case.settings, hold), aim))
    asked = asked if breakpoints is None else replace(asked, breakpoints=breakpoints)
    found = work_out_curves(case, asked, progress)
    if path:
        shown = replace(project.advisor, settings=case.settings, tuning=asked, curves=found)
        write_curves(project.with_unit(advisor=shown), path)
    result: dict[str, object] = {
        key: {
            each.tag.name: list(zip(found.breakpoints, getattr(each, part), strict=True))
            for each in found.curves
        }
        for key, part in (("curves", "advised"), ("today", "today"), ("bias", "bias"))
    }
    result |= {
        "cut": list(zip(found.loads, found.cuts, strict=True)),
        "outputs": {
            each.tag.name: list(zip(found.loads, each.advised, strict=True)) for each in found.profiles
        },
        "feed_forward": found.feed_forward and [asdict(dose) for dose in found.feed_forward.doses],
        "withheld": found.withheld,
        **described_guards(found.binding, found.unguarded),
        "warnings": found.warnings,
    }
    lines = [found.sentence, *(aligned(found.table) if found.changed else ()), *found.notes]
    lines += aligned(found.feed_forward.table(found.load)) if found.feed_forward else []
    lines += [f"'{row['control']}' keeps today's curve. {row['reason']}" for row in found.as_today.rows]
    warn(found.warnings)
    return Result(result, [*lines, *found.warnings, *_saved(path)])


def _workbook(out: File | None, *inputs: Project | Sources | None) -> Path | None:
    if out is not None and Path(out).suffix.lower() != ".xlsx":
        raise InputError(f"The sheets are an Excel workbook, so '{Path(out).name}' must end in .xlsx.")
    return None if out is None else output(out, *inputs)


def _selected(project: Project | File, plant_unit: object, tags: Source | None) -> Project:
    return open_unit(opened(project), plant_unit=plant_unit, tags=tags, can=has_model).project


def _case(project: Project, limits: Limits = (), steps: Mapping[str, float | None] | None = None) -> Case:
    case = project.advisor.case(project.data, project.study)
    given = limits.items() if isinstance(limits, Mapping) else limits
    return replace(case, settings=with_limits(case, given, steps or {}))


def _runs(case: Case, day: TuningDay) -> Iterator[dict[str, object]]:
    trend, controls = day.trend, [tag.name for tag in case.unit.control_tags]
    for number, run in enumerate(day.runs):
        means = dict(zip(day.table.names, day.table.means[number], strict=True))
        yield {
            "start": moment(run.start, trend.time_axis),
            "end": moment(run.end, trend.time_axis),
            "minutes": day.minutes(number),
            "planned": day.planned[number] or None,
            "settings": {name: means[name] for name in controls},
            "outputs": {tag.name: means[tag.name] for tag in trend.outputs},
            "remark": day.remark(number),
        }


def _saved(path: Path | None) -> list[str]:
    return [f"Saved in '{path}'."] if path else []
