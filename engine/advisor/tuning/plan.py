"""Planning a tuning test."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from engine.advisor.actuators import Faceplates, SignalOffsets
from engine.advisor.case import Case
from engine.advisor.optimisation.advice import NO_CONTROLS
from engine.advisor.output_limits import limits_of
from engine.advisor.tuning.co_risk import co_ceilings, readings_that_allow
from engine.advisor.tuning.design import Noise, slope_errors
from engine.advisor.tuning.layout import WATCH_CO, Layout, confirmation, layout_at
from engine.advisor.tuning.settings import HOURS_RANGE, TuningSettings
from engine.advisor.tuning.settling import settling_s
from engine.advisor.tuning.trend import watched_tags
from engine.advisor.tuning.usual_operation import untested_load
from engine.core.arrays import FloatArray, block_means
from engine.core.blas import on_one_thread
from engine.core.constants import HOUR_S
from engine.core.errors import InputError
from engine.core.progress import Progress, Update, portion, silent
from engine.core.series import median, rows_in, scatter, significant
from engine.core.table import Column, Kind, Marked, Plain, ResultTable, Row
from engine.core.text import counted, figure, listed
from engine.data.points import SAME_LOAD_SHARE
from engine.effects.evidence import Evidence
from engine.effects.history.moves import history_of
from engine.effects.judge import gather_evidence
from engine.effects.measured import Measured
from engine.effects.significance import CLEAR_IN_TEST
from engine.effects.unit import Unit
from engine.plant.measures import kelvin_conversion
from engine.plant.tag import Quantity, Tag
from engine.plant.wording import amount, bounds_text

_GRAIN_MINUTES = 5  # Operators wait in round minutes.
_SETTLING_MINUTES = (10, 30)  # No furnace and analyser are faster, and a longer estimate is the load's own.
_USUAL_SETTLING_MINUTES = 15
_MEASURING_MINUTES = 15  # Longer runs gain less than more of them, since the coal drifts meanwhile.
_BRIEF_MINUTES, _MANY_CONTROLS = 10, 8  # From so many controls on, the number of runs counts for still more.
_LOAD_CHANGE_MINUTES = 30
_MOST_RUNS = 36  # They fit two pages. With more hours, the runs get longer.
_CONFIRMING_RUNS = 7  # Three times there and back.
_POWER = 0.84  # Standard errors by which an effect must pass the threshold to be found four times in five.
_DRIFT_RUNS = 4  # The history's drift is read over so many runs.
_USUAL_RANGE = (0.05, 0.5, 0.95)
_STEAM_BAND_K = 10.0  # Twice the band of lasting operation, for a run's half hour under an engineer's eyes.
_TOO_LITTLE_ROOM = (
    "This test is not worth running: a control moves too little for any real effect of it to show. Check the "
    "limits of the controls and of the constraints."
)


@dataclass(frozen=True)
class PlannedRun:
    """`settings` go with the plan's controls, which are the tags that are set.

    `load` is NaN for a unit without one. The run may start only if, at the end of the one before, each of the
    plan's `analysers` reads below its value in `only_below`.
    """

    minutes: int
    load: float
    settings: tuple[float, ...]
    purpose: str
    only_below: tuple[float, ...] = ()


@dataclass(frozen=True)
class Plan:
    """Each run is measured after `settling_minutes`, and `readings` are the tags to note down then.

    `smallest` is the least change of NOx across a control's range that the test finds four times in five, and
    `smallest_if_doubled` that with twice the hours. `aborts` say when to break off, and `notes` the rest.
    """

    load: Tag | None
    controls: tuple[Tag, ...]
    readings: tuple[Tag, ...]
    runs: tuple[PlannedRun, ...]
    settling_minutes: int
    smallest: float
    smallest_if_doubled: float
    aborts: tuple[str, ...]
    notes: tuple[str, ...]
    fingerprint: str
    analysers: tuple[Tag, ...] = ()

    @property
    def hours(self) -> float:
        return sum(run.minutes for run in self.runs) / 60

    @property
    def sentence(self) -> str:
        target, loads = self.readings[0], dict.fromkeys(figure(run.load) for run in self.runs)
        at = f" at {f'{listed(loads)} {self.load.unit}'.strip()}" if self.load else ""
        return (
            f"{counted(len(self.runs), 'run')} in {round(self.hours, 1):g} hours{at} should find any control "
            f"that moves '{target.title}' by {amount(self.smallest, target, 2)} or more. Twice the hours "
            f"would find {amount(self.smallest_if_doubled, target, 2)}."
        )

    @property
    def instructions(self) -> str:
        return (
            "Hold the load and the mills, blow no soot, and put any loop that trims these controls in "
            "manual. Add air before taking any away, and take it away in small steps while watching CO. "
            f"Note the readings from {self.settling_minutes} minutes into each run. A run may be skipped or "
            "late, since the runs are found in the data."
        )

    @property
    def condition(self) -> str:
        """What allows each run."""
        below = "CO below the value that the run gives" if self.analysers else "a steady flame"
        return f"Start a run only if the one before ended with {below}, and gave no reason to break off."

    @property
    def otherwise(self) -> str:
        return (
            f"Otherwise hold the baseline in its place, and in place of every later run marked '{WATCH_CO}'."
        )

    @property
    def table(self) -> ResultTable:
        """A control's key is `set:` and its name."""
        gates = [
            Column(f"below:{t.name}", f"If {t.title} below", Kind.SETTING, t.unit) for t in self.analysers
        ]
        controls = [Column(f"set:{t.name}", t.title, Kind.SETTING, t.unit) for t in self.controls]
        load = [Column("load", self.load.title, Kind.SETTING, self.load.unit)] if self.load else []
        rows: list[Row] = []
        for number, run in enumerate(self.runs):
            hours, minutes = divmod(sum(earlier.minutes for earlier in self.runs[:number]), 60)
            purpose = Marked(run.purpose, tone="warning" if run.purpose == WATCH_CO else None)
            row: dict[str, Plain | Marked] = {"run": number + 1, "start": f"{hours}:{minutes:02}"}
            row |= {"minutes": run.minutes, "load": run.load, "purpose": purpose}
            row |= zip((each.key for each in gates), run.only_below, strict=False)
            row |= zip((each.key for each in controls), run.settings, strict=True)
            rows.append(row)
        timing = Column("start", "Start", unit="h:min"), Column("minutes", "Minutes", Kind.COUNT)
        first = Column("run", "Run", Kind.COUNT), *timing, Column("purpose", "Purpose")
        return ResultTable([*first, *load, *controls, *gates], rows)

    @property
    def by_control(self) -> ResultTable:
        """With a column for each run, since many controls' names are wider than their set-points."""
        table, numbers = self.table, [str(number + 1) for number in range(len(self.runs))]
        rows: list[Row] = [
            {"": each.title, **dict(zip(numbers, map(each.cell, table.rows), strict=True))}
            for each in table.columns[1:]
        ]
        return ResultTable([Column("", "Run"), *(Column(n, n, Kind.SETTING) for n in numbers)], rows)


@on_one_thread()
def plan_test(case: Case, asked: TuningSettings, progress: Progress = silent) -> Plan:
    unit = case.unit
    unit.require_history()
    if not unit.controls:
        raise InputError(NO_CONTROLS)
    if not HOURS_RANGE[0] <= asked.hours <= HOURS_RANGE[1]:
        raise InputError(
            f"A test takes from {HOURS_RANGE[0]} to {HOURS_RANGE[1]} hours. Give the hours anew."
        )
    evidence = gather_evidence(unit, portion(progress, 0, 0.5))
    progress(Update("Designing the test", 0.5))
    loads = _loads(evidence, asked)
    settling, timing = _settling(evidence)
    minutes = (int(60 * asked.hours) - _LOAD_CHANGE_MINUTES * (len(loads) - 1)) // len(loads)
    many = len(asked.controls or unit.controls) >= _MANY_CONTROLS and not asked.confirm
    shortest = settling + (_BRIEF_MINUTES if many else _MEASURING_MINUTES)
    count = min(minutes // shortest, max(_MOST_RUNS // len(loads), 12))
    by_load = list(map(SignalOffsets(case).at_load, loads))
    cases = [replace(case, settings=faceplates.limits) for faceplates in by_load]
    layouts = [
        confirmation(own, evidence, load) if asked.confirm else layout_at(own, evidence, asked, load, count)
        for own, load in zip(cases, loads, strict=True)
    ]
    if count < (fewest := max(layout.fewest_runs for layout in layouts)):
        needed = len(loads) * (fewest * shortest + _LOAD_CHANGE_MINUTES)
        raise InputError(
            f"This test needs {fewest} runs of {shortest} minutes at each load. Allow "
            f"{math.ceil((needed - _LOAD_CHANGE_MINUTES) / 60)} hours, or choose fewer controls or loads."
        )
    hold = minutes // count // _GRAIN_MINUTES * _GRAIN_MINUTES
    count = min(count - 1 + count % 2, _CONFIRMING_RUNS) if asked.confirm else count
    noise = _noise(evidence, hold, hold - settling)
    runs: list[PlannedRun] = []
    errors, ceilings = [], co_ceilings(case)
    for layout, faceplates in zip(layouts, by_load, strict=True):
        order = layout.order(count, noise, case.settings.seed)
        first, *rest = _runs(layout, faceplates, order, hold, list(ceilings.values()))
        runs += [
            replace(first, minutes=hold + _LOAD_CHANGE_MINUTES, purpose="New load") if runs else first,
            *rest,
        ]
        errors.append([slope_errors(layout.coded[order * n], noise, layout.screening).max() for n in (1, 2)])
    notes = [*_past_limits(case, loads), timing, *(note for layout in layouts for note in layout.notes)]
    smallest = 2 * (CLEAR_IN_TEST + _POWER) * np.max(errors, axis=0)
    if smallest[0] > median(unit.nox.signals.target):
        notes = [_TOO_LITTLE_ROOM, *notes]
    shown = [place for place in range(len(unit.controls)) if any(place in each.listed for each in layouts)]
    return Plan(
        None if unit.load is None else unit.tags[unit.load],
        tuple(by_load[0].tags[place] for place in shown),
        _readings(case),
        tuple(replace(run, settings=tuple(run.settings[place] for place in shown)) for run in runs),
        settling,
        float(smallest[0]),
        float(smallest[1]),
        _aborts(case, loads),
        tuple(dict.fromkeys(notes)),
        asked.plan_fingerprint(case),
        tuple(ceilings),
    )


def _runs(
    layout: Layout, faceplates: Faceplates, order: list[int], hold: int, ceilings: list[float]
) -> Iterator[PlannedRun]:
    """The baseline needs no reading to allow it."""
    for before, n in pairwise([0, *order]):
        gate = readings_that_allow(ceilings, layout.risks[before], layout.risks[n]) if n else ()
        yield PlannedRun(hold, layout.load, faceplates.values(layout.settings[n]), layout.purposes[n], gate)


def _loads(evidence: Evidence, asked: TuningSettings) -> list[float]:
    unit, tested = evidence.unit, evidence.tested
    if unit.load is None:
        if asked.loads:
            raise InputError("No input is the load. Set its quantity in the Data tab, or give no load.")
        return [math.nan]
    tag, (low, high), slack = unit.tags[unit.load], unit.load_range, SAME_LOAD_SHARE * unit.full_load
    for load in asked.loads:
        if not low - slack <= load <= high + slack:
            raise InputError(
                f"The unit has run from {figure(low, 3)} to {amount(high, tag)}, so its settings at "
                f"{amount(load, tag, 4)} are not known. Choose a load in that range."
            )
    if asked.loads:
        return list(dict.fromkeys(asked.loads))
    if tested and (asked.confirm or tested.leaders):
        return [significant(tested.regions[0].load)]
    return [min(max(untested_load(evidence)[0], math.ceil(low)), high)]


def _settling(evidence: Evidence) -> tuple[int, str]:
    """The minutes to wait after a move, and a sentence on where they come from."""
    unit, step_s = evidence.unit, evidence.unit.nox.step_s
    seconds, source = max((test.settling_s for test in unit.tests), default=0) or None, "in an earlier test"
    if seconds is None and step_s:
        drivers, times = [*unit.controls, *([] if unit.load is None else [unit.load])], []
        for number, model in enumerate(unit.measured):
            if model.target_tag.quantity is Quantity.SLIP and not unit.reagents:
                continue  # It goes at the pace of the reagent's loop, which a furnace test need not wait for.
            own, source = history_of(unit, number=number), "after changes in the history"
            times.append(settling_s(own.inputs[:, drivers], own.output, own.size * (model.step_s or step_s)))
        seconds = max((time for time in times if time is not None), default=None)
    if seconds is None:
        return _USUAL_SETTLING_MINUTES, (
            f"The history does not show how fast '{unit.target.title}' answers, so each run is given "
            f"{_USUAL_SETTLING_MINUTES} minutes to settle. The test will measure it."
        )
    # One grain more, since the moves themselves take a few minutes.
    minutes = int(np.clip(_GRAIN_MINUTES * round(seconds / 60 / _GRAIN_MINUTES + 1), *_SETTLING_MINUTES))
    return minutes, (
        f"The readings settled within {max(round(seconds / 60), 1)} minutes {source}, so each run is given "
        f"{minutes} minutes for its moves and to settle."
    )


def _noise(evidence: Evidence, hold: int, measuring: int) -> Noise:
    """From how NOx has strayed from its model between periods as long, and as far apart, as runs."""
    model = evidence.unit.nox
    size = rows_in(60 * measuring, model.step_s)
    means = block_means(model.held_out_residuals, size)
    apart = max(round(_DRIFT_RUNS * hold / measuring), 2)
    near, far = (scatter(means[lag:] - means[:-lag]) ** 2 for lag in (1, apart))
    each_block = max(far - near, 0) / (apart - 1)
    white = max(near - each_block, near / 4, 1e-12) / 2
    return Noise(white, each_block * 60 * hold / (size * (model.step_s or HOUR_S / 60)))


def _readings(case: Case) -> tuple[Tag, ...]:
    unit = case.unit
    oxygen = [unit.tags[column] for column in unit.oxygen[:1]]
    return tuple(dict.fromkeys((unit.target, *unit.near_tests.constraint_tags, *watched_tags(case), *oxygen)))


def _usual_ranges(unit: Unit, guard: Measured, loads: list[float]) -> FloatArray:
    """(low, median and high, loads) of its history."""
    values, at = guard.signals.target, unit.loads_of(guard.signals.inputs)
    read = np.isfinite(values + at)
    near = [values[read][unit.near_load(at[read], np.nan_to_num(load))] for load in loads]
    return np.column_stack([np.quantile(each, _USUAL_RANGE) for each in near])


def _break_off_limits(case: Case, guard: Measured, loads: list[float]) -> tuple[float, float]:
    """Default limits give way to what is usual at the test's loads: low load has cool steam and more slip."""
    low, high = limits_of(guard, case.capped)
    if case.capped.limit(guard.target).bounded:
        return low, high
    lows, usual, highs = _usual_ranges(case.unit, guard, loads)
    if guard.target_tag.quantity is Quantity.STEAM_TEMPERATURE:
        band = _STEAM_BAND_K / (kelvin_conversion(guard.target_tag.unit) or (1,))[0]
        return round(usual.min() - band), round(usual.max() + band)
    return min(low, significant(lows.min())), max(high, significant(highs.max()))


def _past_limits(case: Case, loads: list[float]) -> Iterator[str]:
    """On each guard that the baseline itself would take past a limit."""
    for guard in case.unit.measured[1:]:
        tag, (low, high) = guard.target_tag, limits_of(guard, case.capped)
        is_firm = case.capped.limit(guard.target).bounded or tag.quantity is Quantity.CO
        for usual in _usual_ranges(case.unit, guard, loads)[1] if is_firm or tag.quantity.is_emission else ():
            if not low <= usual <= high:
                remedy = "Mend that first, or test at another load." if is_firm else "It must not get worse."
                yield (
                    f"At the test's load, '{tag.title}' usually reads {amount(usual, tag)}, which is already "
                    f"past its limits ({bounds_text(low, high, tag)}). {remedy}"
                )


def _aborts(case: Case, loads: list[float]) -> tuple[str, ...]:
    unit, settings, ceilings, aborts = case.unit, case.capped, co_ceilings(case), []
    guards = {each.target: each for each in unit.measured[1:]}
    for tag in _readings(case):
        limit, guard = settings.limit(tag.name), guards.get(tag.name)
        if tag in ceilings:
            aborts.append(f"'{tag.title}' stays above {amount(ceilings[tag], tag)} for two minutes.")
        elif tag not in unit.control_tags and not (guard and guard.is_slow):
            ends = _break_off_limits(case, guard, loads) if guard else limit.bounds
            if np.isfinite(ends).any():
                aborts.append(f"'{tag.title}' leaves its limits ({bounds_text(*ends, tag)}).")
    aborts += [
        f"The {limit.averaging.label} of '{case.recipe.title(limit.tag)}' is about to break its permit "
        f"of {limit.value:g} {limit.unit or case.recipe.tag(limit.tag).unit}".rstrip()
        + "."
        for limit in case.permit.limits
        if limit.value is not None
    ]
    if unit.reagents:
        aborts.append("Ammonia slip rises.")
    aborts.append("A flame scanner weakens, the furnace pressure swings, a mill trips, or any alarm comes.")
    return tuple(dict.fromkeys(aborts))
