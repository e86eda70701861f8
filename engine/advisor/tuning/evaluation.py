"""Evaluating a test day, and keeping it as evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from engine.advisor.actuators import SignalOffsets
from engine.advisor.case import Case
from engine.advisor.tuning.findings import Findings, findings_of
from engine.advisor.tuning.plan import Plan
from engine.advisor.tuning.runs import Measured, Run, find_runs, measure
from engine.advisor.tuning.trend import Trend, trend_of
from engine.core.arrays import FloatArray, IntArray
from engine.core.blas import on_one_thread
from engine.core.errors import InputError
from engine.core.fingerprint import fingerprint
from engine.core.progress import Progress, Update, portion, silent
from engine.core.series import significant
from engine.core.text import counted, listed, quoted
from engine.data.points import FEWEST_RUNS, SAME_LOAD_SHARE
from engine.effects.judge import gather_evidence
from engine.effects.operating_curves import fit_curves
from engine.effects.runs.steps import Loop, loops_in
from engine.effects.steady_runs import SteadyRuns
from engine.effects.unit import Unit
from engine.importing.dataset import Dataset
from engine.plant.tag import Quantity, Tag
from engine.plant.timeline import position_text, positions_of

_FEWEST_FOUND = 3  # There and back.
_MOST_RUNS = 120  # A week of testing. More is ordinary operation, which belongs in the history.
_MISS_SHARE = 0.25  # Of a control's planned range. A run that is further off is another run.
_WELL_MATCHED = 0.85  # Of the runs found. The rest are those before and after the test, and a slip or two.
_ORDER_COST = 0.1  # Of two runs that fit a planned one equally, that nearer its place in the order is it.


@dataclass(frozen=True, eq=False)
class TuningDay:
    """An evaluated test. `table` has a row for each of the `runs`, and `planned` each one's number, or 0.

    It is no evidence if it names `loops` that spoilt all of it. A test without a clock counts as made
    at the position `evaluated_at`, where the record then ended.
    """

    dataset: Dataset
    trend: Trend
    runs: tuple[Run, ...]
    planned: tuple[int, ...]
    table: SteadyRuns
    loops: tuple[str, ...]
    findings: Findings
    fingerprint: str
    evaluated_at: float = 0.0

    @property
    def evidence(self) -> SteadyRuns:
        return _used(self.table, self.runs, self.loops)

    def position_in(self, unit: Unit) -> float:
        return self.runs[0].start if self.trend.time_axis and unit.nox.time_axis else self.evaluated_at

    def doubts(self, unit: Unit) -> tuple[str, ...]:
        """A sentence if the plant's response has changed since."""
        if (change := unit.changed()) is None or change.since <= self.position_in(unit):
            return ()
        return (
            f"The plant's response changed on {change.date}, so {self.table.label} is doubtful, and carries "
            "no advice. Test again.",
        )

    def findings_in(self, unit: Unit) -> Findings:
        """A doubtful test keeps what it measured, and promises nothing."""
        for doubt in self.doubts(unit):
            return replace(self.findings, sentence=doubt, next_steps=("Test again.",), confirmable=False)
        return self.findings

    def remark(self, number: int) -> str:
        """Why a run does not count, or what else stands out in it."""
        if not self.runs[number].used:
            return "Left out"
        if not self.table.measures([self.trend.outputs[0].name])[number]:
            return "Too short, or not measured"
        return "CO too high" if self.table.starved[number] else ""

    def minutes(self, number: int) -> float:
        run, positions = self.runs[number], self.trend.positions
        return np.count_nonzero((run.start <= positions) & (positions <= run.end)) * self.trend.step_s / 60

    @property
    def title(self) -> str:
        start = position_text(self.runs[0].start, self.trend.time_axis)
        return f"{start[:16]}, {counted(len(self.runs), 'run')}"

    @property
    def listing(self) -> tuple[list[str], list[list[str | float | None]]]:
        """The headers and rows of the table of runs, as the window shows it and the record prints it."""
        tags = [self.trend.series(name)[0] for name in self.findings.shown_tags]
        means = self.table.pick(self.table.means, self.findings.shown_tags)
        rows: list[list[str | float | None]] = [
            [
                number + 1,
                *(position_text(position, self.trend.time_axis) for position in (run.start, run.end)),
                self.planned[number] or None,
                *(significant(mean, 4) for mean in means[number]),
                self.remark(number),
            ]
            for number, run in enumerate(self.runs)
        ]
        return [
            "Run",
            "From",
            "To",
            "In plan",
            *(tag.heading for tag in tags),
            "Remark",
        ], rows


def with_tests(unit: Unit, days: Sequence[TuningDay]) -> Unit:
    """With the tests that still hold, as they would read at today's levels."""
    tests = []
    for day in (day for day in days if not day.doubts(unit)):
        table, position = day.evidence, day.position_in(unit)
        if unit.changes:
            means, scatter, errors = (
                np.column_stack(
                    [unit.levelled(*each, position) for each in zip(table.names, values.T, strict=True)]
                )
                for values in (table.means, table.means + table.scatter, table.means + table.errors)
            )
            table = replace(table, means=means, scatter=scatter - means, errors=errors - means)
        tests.append(table)
    unit = replace(unit, doubts=tuple(text for day in days for text in day.doubts(unit)))
    return _with_tables(unit, tests, [tag for day in days for tag in day.trend.outputs])


def _with_tables(unit: Unit, tests: Sequence[SteadyRuns], read: Sequence[Tag]) -> Unit:
    """CO that was `read` in enough runs is a guard, even if the record has none."""
    recipe, guards = unit.plant.recipe, {}
    for tag in (recipe.tag(each.name) if each.name in recipe.names else each for each in read):
        is_new = tag.quantity is Quantity.CO and not (tag.set_aside or tag in unit.constraint_tags)
        if is_new and sum(test.measures([tag.name]).sum() for test in tests) >= FEWEST_RUNS:
            guards[tag.name] = tag
    return replace(unit, tests=tuple(tests), tested_guards=tuple(guards.values()))


def day_fingerprint(case: Case) -> str:
    """Of the findings. The runs remain evidence whatever changes."""
    return fingerprint(case.unit.fingerprint, case.capped.limits, *case.money)


def _used(table: SteadyRuns, runs: Sequence[Run], loops: Sequence[str] = ()) -> SteadyRuns:
    used = np.array([run.used and not loops for run in runs])
    return replace(table, means=np.where(used[:, None], table.means, np.nan))


@on_one_thread()
def evaluate_test(
    case: Case,
    earlier: Sequence[TuningDay],
    plan: Plan | None,
    dataset: Dataset,
    runs: Sequence[Run] | None = None,
    progress: Progress = silent,
) -> tuple[TuningDay, ...]:
    """The project's tests with this one last, in the place of any earlier evaluation of the same hours.

    The `runs` are found from the data unless they are given.
    """
    unit = case.unit
    unit.require_history()
    progress(Update("Finding the runs", 0.0))
    trend = trend_of(case, dataset)
    runs = _checked(unit, find_runs(unit, fit_curves(unit), trend) if runs is None else runs, trend)
    measured = measure(case, trend, runs)
    planned, wanted = _matched(case, plan, measured.table)
    noticed = loops_in(unit, _used(measured.table, runs), wanted)
    spoilt = tuple(dict.fromkeys(name for loop in noticed for name in loop.spoilt))
    measured = replace(measured, table=replace(measured.table, spoilt=spoilt))
    loops = tuple(loop.control for loop in noticed if loop.spoils_all)
    table = _used(measured.table, runs, loops)
    others = [day for day in earlier if not _is_same(unit, day, dataset, runs, measured.table)]
    unit = with_tests(unit, others)
    unit = _with_tables(unit, (*unit.tests, table), (*unit.tested_guards, *trend.outputs))
    evidence = gather_evidence(unit, portion(progress, 0.2, 0.8))
    warnings = (
        *_warnings(unit, plan, planned, measured),
        *(_on_loop(unit, loop) for loop in noticed if not loops),
    )
    findings = findings_of(replace(case, unit=unit), evidence, trend.outputs, warnings)
    if loops:
        sentence = (
            f"This test is no evidence: {quoted(unit.nox.titles(loops))} answered the other controls' "
            "steps, which hides their effects. Put its loop in manual, and test again."
        )
        findings = replace(findings, sentence=sentence)
    found = runs, planned, measured.table, loops, findings
    return *others, TuningDay(
        dataset, trend, *found, day_fingerprint(case), float(positions_of(case.history)[-1])
    )


def _checked(unit: Unit, runs: Sequence[Run], trend: Trend) -> tuple[Run, ...]:
    runs = sorted(runs, key=lambda run: run.start)
    if len(runs) < _FEWEST_FOUND:
        controls = quoted(tag.title for tag in unit.control_tags) or "a control"
        raise InputError(
            f"The file holds no test: it has not even {_FEWEST_FOUND} runs at steady load between steps of "
            f"{controls}. Export the hours of the test, with a row every minute or two."
        )
    if len(runs) > _MOST_RUNS:
        raise InputError(
            f"The file holds {len(runs)} steady periods, and a test has at most {_MOST_RUNS}. Export only "
            "the hours of the test. Ordinary operation belongs in the Data tab."
        )
    for run in runs:
        if not trend.positions[0] <= run.start <= run.end or run.start > trend.positions[-1]:
            first, last = (position_text(position, trend.time_axis) for position in trend.positions[[0, -1]])
            raise InputError(f"A run must begin before it ends, and between {first} and {last}.")
    for before, after in pairwise(runs):
        if after.start <= before.end:
            start = position_text(after.start, trend.time_axis)
            raise InputError(f"The run from {start} overlaps the one before it. Shorten one of them.")
    return tuple(runs)


def _is_same(unit: Unit, day: TuningDay, dataset: Dataset, runs: Sequence[Run], table: SteadyRuns) -> bool:
    """Counting one test twice would make its effects look surer than they are."""
    if fingerprint(day.dataset) == fingerprint(dataset):
        return True
    if not day.trend.time_axis or runs[0].start > day.runs[-1].end or day.runs[0].start > runs[-1].end:
        return False
    names = [tag.name for tag in unit.tags]
    old, new = (unit.loads_of(each.pick(each.means, names)) for each in (day.table, table))
    return bool((np.abs(np.subtract.outer(old, new)) <= SAME_LOAD_SHARE * unit.full_load).any())


def _matched(case: Case, plan: Plan | None, table: SteadyRuns) -> tuple[tuple[int, ...], FloatArray | None]:
    """Each run's number in the plan, or 0, and (runs, controls) as planned.

    One control may be off the plan throughout, as a loop takes it. A plan that most runs do not fit even so
    was for another test.
    """
    unit, history, unplanned = case.unit, SignalOffsets(case), ((0,) * len(table), None)
    if plan is None:
        return unplanned
    wanted, loads = np.zeros((len(plan.runs), len(unit.controls))), np.nan_to_num([r.load for r in plan.runs])
    for tag, values in zip(plan.controls, np.transpose([run.settings for run in plan.runs]), strict=True):
        if (place := unit.place_of(tag.name)) is not None:
            offsets = {load: history.offset(tag.name, load) for load in set(loads.tolist())}
            wanted[:, place] = np.nan_to_num(values - [offsets[load] for load in loads.tolist()])
    found, spans = table.pick(table.means, [tag.name for tag in unit.control_tags]), np.ptp(wanted, axis=0)
    misses = np.nan_to_num(np.abs(found[:, None] - wanted)[:, :, spans > 0] / spans[spans > 0], nan=1.0)
    if plan.load:
        gaps = np.abs(table.pick(table.means, [plan.load.name]) - loads)
        misses += (gaps > 2 * SAME_LOAD_SHARE * unit.full_load)[:, :, None]
    numbers = _assigned(misses)
    if misses.shape[2] > 1 and np.mean(numbers > 0) < _WELL_MATCHED:
        tries = [_assigned(np.delete(misses, place, axis=2)) for place in range(misses.shape[2])]
        numbers = max([numbers, *tries], key=np.count_nonzero)
    if 2 * np.count_nonzero(numbers) <= len(numbers):
        return unplanned
    return tuple(numbers.tolist()), np.where(numbers[:, None] > 0, wanted[numbers - 1], np.nan)


def _assigned(misses: FloatArray) -> IntArray:
    """From (runs found, runs planned, controls)."""
    from scipy.optimize import linear_sum_assignment  # The window starts without SciPy.

    numbers, is_off = np.zeros(len(misses), dtype=np.int64), misses.max(axis=2, initial=0) > _MISS_SHARE
    order = np.subtract.outer(*(np.linspace(0, 1, count) for count in is_off.shape))
    costs = np.where(is_off, 1, _ORDER_COST * order**2 + np.sum(misses**2, axis=2) / max(misses.shape[2], 1))
    rows, columns = linear_sum_assignment(costs)
    numbers[rows] = np.where(is_off[rows, columns], 0, columns + 1)
    return numbers


def _on_loop(unit: Unit, loop: Loop) -> str:
    told = f"'{unit.nox.titles([loop.control])[0]}' answered the others' steps, as a loop in automatic does."
    if not loop.spoilt:
        return f"{told} It made its own steps too, so the effects hold."
    return f"{told} So the test does not count for {quoted(unit.nox.titles(loop.spoilt))}. Put it in manual."


def _warnings(unit: Unit, plan: Plan | None, planned: tuple[int, ...], measured: Measured) -> Iterator[str]:
    table = measured.table
    if plan and any(planned) and (lost := [str(n) for n in range(1, len(plan.runs) + 1) if n not in planned]):
        yield f"Of the planned runs, these were not found in the data: {listed(lost, 10)}."
    if (short := np.flatnonzero(~table.measures([model.target for model in unit.models])) + 1).size:
        yield f"These runs were too short to settle, or lack a reading: {listed(map(str, short), 10)}."
    if (starved := np.flatnonzero(table.starved) + 1).size:
        yield f"Advice stays short of these runs, whose CO was too high: {listed(map(str, starved), 10)}."
    if measured.unsettled:
        yield (
            f"{quoted(unit.nox.titles(measured.unsettled))} had not settled within the runs, so the "
            "effects are understated. Hold each run longer."
        )
