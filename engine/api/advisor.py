"""A project's models at work on new data: `monitor` and `advise`."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from engine.advisor.case import Case
from engine.advisor.monitoring.monitor import Monitoring
from engine.advisor.monitoring.monitor import monitor as monitor_case
from engine.advisor.optimisation.advice import Advice
from engine.advisor.optimisation.advice import advise as advise_case
from engine.advisor.optimisation.dosing import Dosing
from engine.advisor.optimisation.guards import Binding, Unguarded
from engine.advisor.optimisation.tasks import GOING_BACK
from engine.advisor.settings import AdvisorSettings, Aim, Limit
from engine.api.inputs import File, Opened, Source, Sources, choice, has_model, open_unit, opened
from engine.api.result import Result, warn
from engine.api.tables import aligned
from engine.core.errors import InputError
from engine.core.progress import Progress, portion, silent
from engine.core.text import quoted
from engine.data.permit import Reporting
from engine.effects.effect import Effect, Unknown, effects_table
from engine.importing.dataset import name_key
from engine.importing.numbers import parse_number
from engine.plant.tag import Location
from engine.plant.timeline import position_text
from engine.plant.units import full_name
from engine.project.project import Project

Range = tuple[float | None, float | None]

# A permit's longest averaging period is a year.
_LONGEST_PERIOD_MINUTES = 366 * 24 * 60
_PRICES = {"fuel": "fuel_price", "nox": "tonne_price", "reagent": "reagent_price"}


def monitor(
    project: Project | File,
    tables: Sources,
    *,
    permit: tuple[float, float] | None = None,
    measured_at: str | None = None,
    plant_unit: object = None,
    tags: Source | None = None,
    progress: Progress = silent,
    **options: object,
) -> Result:
    """The events in new data that need attention. `permit` is a limit and its averaging period in minutes."""
    if permit and not is_permit(*permit):
        raise InputError("A permit is a limit and its minutes, both above 0, such as (200, 60).")
    case, warnings = _open_case(project, tables, plant_unit, tags, options, portion(progress, 0, 0.4))
    case.unit.require_history()
    if permit:
        case = case.with_limit(*permit)
    if measured_at:
        case = case.measured_at(choice(Location, measured_at, "measured_at"))
    found = monitor_case(case, portion(progress, 0.4, 1))
    warnings += found.warnings
    lines = [
        f"{position_text(event.start, found.time_axis)}  {event.kind}: {event.message}"
        for event in found.events
    ]
    warn(warnings)
    return Result(
        {"events": described_events(found), "shifts_checked": found.knows_shifts, "warnings": warnings},
        [found.sentence, *lines, *warnings],
    )


def described_events(found: Monitoring) -> list[dict[str, object]]:
    return [
        {
            "kind": event.kind.value,
            "tag": event.tag,
            "start": moment(event.start, found.time_axis),
            "end": moment(event.end, found.time_axis),
            "message": event.message,
            "count": len(event.spans),
            "ongoing": event.ongoing,
        }
        for event in found.events
    ]


def is_permit(value: float, minutes: float) -> bool:
    return 0 < value < math.inf and 0 < minutes <= _LONGEST_PERIOD_MINUTES


def advise(
    project: Project | File,
    tables: Sources,
    *,
    limits: Mapping[str, Range] | Iterable[tuple[str, Range]] = (),
    steps: Mapping[str, float | None] | None = None,
    hold: float | str | None = None,
    aim: str | None = None,
    prices: Mapping[str, float | None] | None = None,
    plant_unit: object = None,
    tags: Source | None = None,
    progress: Progress = silent,
    **options: object,
) -> Result:
    """The settings to move, given the last rows. `limits` and `steps` take the place of the project's own.

    A limit is `(low, high)`, with None for an open end. `hold` asks for the least reagent at that NOx.
    The `aim` is 'nox' or 'cost', and `prices` are of 'fuel' for a MWh, a tonne of 'nox' and 'reagent'.
    """
    case, warnings = _open_case(project, tables, plant_unit, tags, options, portion(progress, 0, 0.4))
    settings = with_limits(case, limits.items() if isinstance(limits, Mapping) else limits, steps or {})
    settings = with_aim(with_hold(settings, hold), aim)
    case = replace(case, settings=settings, prices=_with_prices(case.prices, prices or {}))
    advice = advise_case(case, portion(progress, 0.4, 1), traced=False)
    warnings += advice.warnings
    result = {
        "moves": {move.tag: {"from": move.start, "to": move.end} for move in advice.moves},
        "nox_now": advice.nox.now,
        "nox_expected": advice.nox.expected,
        "withheld": advice.withheld,
        "effects": described_effects(advice.effects),
        "reagent": advice.dosing and _reagent(advice.dosing),
        "at": moment(advice.position, advice.time_axis),
        "margin": advice.margin,
        "efficiency": advice.efficiency,
        "uncounted": advice.uncounted,
        "aim": advice.aim,
        "money": advice.worth and {**asdict(advice.worth), "per_hour": advice.worth.total},
        "outputs": {
            other.tag.name: {"now": other.now, "expected": other.expected} for other in advice.outcomes[1:]
        },
        **described_guards(advice.binding, advice.unguarded),
        "tasks": [asdict(task) for task in advice.tasks],
        "mills": advice.mills and vars(advice.mills) | {"nox": advice.mills.nox.name},
        "step_tests": advice.step_tests,
        "warnings": warnings,
    }
    warn(warnings)
    return Result(result, [*_told(advice), *warnings])


def _with_prices(own: Reporting, given: Mapping[str, float | None]) -> Reporting:
    for name, price in given.items():
        if name.lower() not in _PRICES or not 0 <= (price or 0) < math.inf:
            raise InputError(f"A price is of {quoted(_PRICES)}, and is 0 or more, like --price fuel=35.")
    changes: dict[str, Any] = {_PRICES[name.lower()]: price for name, price in given.items()}
    return replace(own, **changes)


def described_guards(binding: Iterable[Binding], unguarded: Iterable[Unguarded]) -> dict[str, object]:
    return {
        "binding": {each.tag.name: {"low": each.low, "high": each.high} for each in binding},
        "unguarded": [asdict(each) for each in unguarded],
    }


def described_effects(effects: Iterable[Effect | Unknown]) -> dict[str, object]:
    return {
        effect.tag.name: {key: getattr(effect, key) for key in ("per_unit", "low", "high", "basis")}
        if isinstance(effect, Effect)
        else {"per_unit": math.nan, "low": math.nan, "high": math.nan, "basis": "none"}
        for effect in effects
    }


def _reagent(dosing: Dosing) -> dict[str, object]:
    pairs = {"flow": dosing.flows, "removal": dosing.removal, "molar_ratio": dosing.molar_ratio}
    return {name: {"now": now, "expected": then} for name, (now, then) in pairs.items()} | {
        "saved": dosing.saved,
        "set_point": dosing.advised and dosing.advised.facts(dosing.prices),
    }


def _told(advice: Advice) -> Iterator[str]:
    yield advice.sentence
    yield from advice.notes
    yield from advice.suggestions
    if advice.tasks:
        yield from ("", *aligned(advice.steps), GOING_BACK)
    if advice.dosing and advice.dosing.table.rows:
        yield from ("", *aligned(advice.dosing.table))
    if advice.effects:
        yield from ("", *aligned(effects_table(advice.nox.tag, advice.effects)), "")
    yield from advice.stays


def with_limits(
    case: Case, limits: Iterable[tuple[str, Range]], steps: Mapping[str, float | None]
) -> AdvisorSettings:
    unit, settings = case.unit.near_tests, case.settings
    outputs = [*(model.target for model in unit.measured), *unit.unguarded]
    outputs += [name for name in settings.limits if name not in outputs and unit.place_of(name) is None]
    ranges: dict[str, list[Limit]] = {}
    for name, ends in limits:
        low, high = (end if end is not None and math.isfinite(end) else None for end in ends)
        # A quantity, such as CO, means all of its analysers, unless a tag has that very name.
        alike = [
            t.name
            for t in unit.constraint_tags
            if name.casefold() in (t.quantity.casefold(), t.quantity.name.casefold())
        ]
        by_quantity = [] if case.history.find(name) else alike
        for tag in by_quantity or [tag_meant(name, "--limit", case, outputs)]:
            ranges.setdefault(tag, []).append(Limit(low, high))
    for name, given in ranges.items():
        # Where a tag is given several limits, they all hold.
        settings = settings.with_limit(name, replace(Limit.of_all(given), step=settings.limit(name).step))
    for typed, step in steps.items():
        name = tag_meant(typed, "--step", case)
        settings = settings.with_limit(name, replace(settings.limit(name), step=step))
    return settings


def with_aim(settings: AdvisorSettings, aim: str | None) -> AdvisorSettings:
    return replace(settings, aim=choice(Aim, aim, "aim")) if aim else settings


def with_hold(settings: AdvisorSettings, hold: float | str | None) -> AdvisorSettings:
    if hold is None:
        return settings
    if (value := parse_number(str(hold))) is None or value <= 0:
        raise InputError(f"'--hold {hold}' is not understood. Give a NOx value above 0, like --hold 45.")
    return replace(settings, hold=value)


def tag_meant(given: object, option: str, case: Case, outputs: Sequence[str] = ()) -> str:
    """Any signal of a control's actuator, or an output. An actuator's name means the signal that is read."""
    unit, name = case.unit, full_name(case.history, str(given))
    names = [*(each.name for each in unit.actuators), *outputs]
    tags = [*(tag.name for each in unit.actuators for tag in each.tags), *outputs]
    spellings = name_key(name), name_key(str(given))
    meanings = [
        *zip(tags, tags, strict=True),
        *zip(names, (tag.name for tag in unit.control_tags), strict=False),
    ]
    found = [name] if name in tags else [tag for known, tag in meanings if name_key(known) in spellings]
    if not found:
        raise InputError(
            f"{option} cannot apply to '{name}'. It can to {quoted(names, 12) or 'no tag of this project'}. "
            "Controls and further outputs are chosen with --controls and --outputs of 'fluewise fit'."
        )
    return found[0]


def _open_case(
    project: Project | File,
    tables: Sources,
    plant_unit: object,
    tags: Source | None,
    options: Mapping[str, object],
    progress: Progress,
) -> tuple[Case, list[str]]:
    """The case under the unit's own settings, and the warnings from reading the tables."""
    found = open_export(project, tables, plant_unit, tags, options, progress)
    unit = found.project.unit
    # A replay belongs to the record, on which it was marked.
    state = replace(unit.advisor, settings=replace(unit.advisor.settings, replay=None))
    return state.case(unit.data, unit.study, found.export.dataset), found.warnings


def open_export(
    project: Project | File,
    tables: Sources,
    plant_unit: object,
    tags: Source | None,
    options: Mapping[str, object],
    progress: Progress,
) -> Opened:
    project = opened(project)
    if not any(map(has_model, project.units)):
        # This says what the project lacks, before a large file is read.
        project.advisor.case(project.data, project.study)
    return open_unit(
        project, tables, plant_unit=plant_unit, tags=tags, can=has_model, options=options, progress=progress
    )


def moment(position: float, time_axis: bool) -> str | int:
    """An ISO time, or a row number that counts from 1."""
    return str(np.datetime64(round(position), "s")) if time_axis else round(position) + 1
