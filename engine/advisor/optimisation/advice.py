"""Advice on the last rows of the watched data."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from engine.advisor.case import Case
from engine.advisor.optimisation.aim import decide_for
from engine.advisor.optimisation.bounds import DOUBTED_PROBE, check_limits
from engine.advisor.optimisation.decision import Decision, withhold
from engine.advisor.optimisation.dosing import DoseAdvice, Dosing, advise_dose
from engine.advisor.optimisation.efficiency import Efficiency, TradeOff, trade_off
from engine.advisor.optimisation.guards import Binding, Unguarded, guard_notes, unguarded, unknown_after
from engine.advisor.optimisation.mills import MillGain, mill_gain
from engine.advisor.optimisation.money import Rates, Tariff, Worth
from engine.advisor.optimisation.present import Present, present_of
from engine.advisor.optimisation.room import way_forward
from engine.advisor.optimisation.step_sizes import step_sizes
from engine.advisor.optimisation.surface import Surface
from engine.advisor.optimisation.tasks import Move, Task, destination, plan_tasks, steps_table
from engine.advisor.output_limits import limits_of
from engine.advisor.settings import Aim
from engine.core.progress import Progress, Update, portion, silent
from engine.core.table import ResultTable
from engine.core.text import figure, listed, quoted
from engine.effects.effect import Effect, Unknown
from engine.effects.evidence import Estimate, Evidence
from engine.effects.judge import gather_evidence
from engine.plant.tag import Quantity, Tag
from engine.plant.wording import amount, bounds_text

_ONLY_REAGENT = "With a set-point, only the reagent is advised on."
_MOST_TESTS = 3  # More are only named. The Tuning tab plans them as one.

_STICKS = "It sticks, and would not follow so small a move."

NO_CONTROLS = (
    "No input is marked as a control. Give that role to those that an operator can set: in the Data tab, "
    "or with --controls."
)


@dataclass(frozen=True)
class Outcome:
    """An output now, and once the advice is followed. NaN where the present state is not known."""

    tag: Tag
    now: float
    expected: float


@dataclass(frozen=True)
class Advice:
    """`outcomes` begin with NOx, whose cut is good to `margin` either way with 90% confidence.

    `tasks` are the steps, in order. `withheld` says why each other control stays, `step_tests` how to settle
    a doubt, and `obstacle` why nothing is advised, if so. `efficiency` is in points gained, or NaN, and
    leaves out the `uncounted` losses. There is a `worth` where there are prices. `effects` has every
    control, and `dosing` the reagent of an SCR or SNCR. The `stopped` controls stay for the obstacle alone.
    `source` names the tests on which the moves rest. The `estimate` spares the advice for the next rows most
    of its work. Better `mills` are suggested beside the moves, and are no part of the cut.
    """

    position: float
    time_axis: bool
    outcomes: tuple[Outcome, ...]
    fingerprint: str
    tasks: tuple[Task, ...] = ()
    margin: float = 0.0
    efficiency: float = np.nan
    trade_off: tuple[TradeOff, ...] = ()
    withheld: dict[str, str] = field(default_factory=dict)
    step_tests: dict[str, str] = field(default_factory=dict)
    obstacle: str = ""
    warnings: tuple[str, ...] = ()
    effects: tuple[Effect | Unknown, ...] = ()
    dosing: Dosing | None = None
    stopped: tuple[str, ...] = ()
    source: str = ""
    estimate: Estimate | None = field(default=None, compare=False, repr=False)
    aim: Aim = Aim.NOX
    uncounted: tuple[Quantity, ...] = ()
    worth: Worth | None = None
    binding: tuple[Binding, ...] = ()
    unguarded: tuple[Unguarded, ...] = ()
    mills: MillGain | None = None

    @property
    def nox(self) -> Outcome:
        return self.outcomes[0]

    @property
    def cut(self) -> float:
        return self.nox.now - self.nox.expected

    @property
    def moves(self) -> tuple[Move, ...]:
        """The destination, of every actuator that is to move."""
        return destination(self.tasks)

    @property
    def steps(self) -> ResultTable:
        return steps_table(self.tasks, *([each.tag for each in of] for of in (self.effects, self.outcomes)))

    @property
    def stays(self) -> Iterator[str]:
        """Each reason once, with the controls that stay for it, and then the tests that would settle them."""
        own = {name: reason for name, reason in self.withheld.items() if name not in self.stopped}
        for reason in dict.fromkeys(own.values()):
            names = [name for name in own if own[name] == reason]
            yield f"{'Each of ' * bool(names[1:])}{quoted(names, len(names))} stays. {reason}"
        tests = dict.fromkeys(self.step_tests.values())
        is_long = len(tests) > _MOST_TESTS
        yield from [f"A planned test would settle {quoted(self.step_tests, 20)}."] if is_long else tests

    def reason(self, control: str) -> str:
        """Why the control stays, and the test that would settle it."""
        test = self.step_tests.get(control)
        return self.withheld[control] + (f" {test}" if test else "")

    @property
    def sentence(self) -> str:
        """The loop's set-point, or else the first step and what all the steps should do."""
        return self.dosing.advised.sentence if self.dosing and self.dosing.advised else self._moved

    @property
    def _moved(self) -> str:
        if not self.tasks:
            return f"No move is advised. {self.obstacle}"
        nox, worth, first = self.nox, self.worth, self.tasks[0].move
        now, then = figure(nox.now, 3), amount(nox.expected, nox.tag)
        told = f"hold '{nox.tag.title}', now {now}, at {then}"
        if not (self.dosing and self.dosing.set_point is not None):
            share = f" ({abs(self.cut) / nox.now:.0%})" if nox.now > 0 else ""
            told = f"{'cut' if self.cut >= 0 else 'raise'} '{nox.tag.title}' from {now} to {then}{share}"
        told += f", give or take {figure(self.margin, 2)}"
        if worth and np.isfinite(worth.total):
            unknown = listed(part for part, gain in worth.parts.items() if np.isnan(gain))
            told += f", and {worth.gain()} an hour{f', not counting {unknown}' * bool(unknown)}"
        if len(self.tasks) == 1:
            return f"{first} That should {told}. {self.source}".strip()
        told = f"In all, {len(self.tasks)} steps should {told}. {self.source}"
        return f"First {first[0].lower()}{first[1:]} {told}".strip()

    @property
    def suggestions(self) -> tuple[str, ...]:
        return (self.mills.sentence,) if self.mills else ()

    @property
    def notes(self) -> tuple[str, ...]:
        """What the moves cost, and what bounds them."""
        told = [self._moved if self.tasks else self.obstacle] if self.dosing and self.dosing.advised else []
        if not self.tasks:
            return tuple(told)
        told.append(self.worth.sentence if self.worth else "")
        if self.aim is Aim.COST and self.worth and self.worth.total < 0:
            told.append("It takes that cost to keep the limits.")
        if self.dosing and abs(self.dosing.saved) > 0:
            told.append(self.dosing.sentence)
        elif np.isnan(self.efficiency):
            told.append("The change of efficiency is not known.")
        else:
            but = f", not counting {listed(self.uncounted)}" if self.uncounted else ""
            told.append(f"Efficiency changes by {self.efficiency:+.2g} points{but}.")
        return tuple(filter(None, [*told, *guard_notes(self.binding, self.unguarded)]))


def advise(
    case: Case, progress: Progress = silent, *, traced: bool = True, earlier: Advice | None = None
) -> Advice:
    """Unless it is `traced`, the trade-off, which takes longer than the advice itself, is left out."""
    check_limits(case.unit, case.settings)
    evidence = gather_evidence(
        case.unit, portion(progress, 0, 0.4), earlier=earlier.estimate if earlier else None
    )
    return advise_from(evidence, case, portion(progress, 0.4, 1), traced=traced)


def advise_from(
    evidence: Evidence, case: Case, progress: Progress = silent, *, traced: bool = False
) -> Advice:
    """The evidence depends on the models and the tests alone, so it can serve many moments."""
    progress(Update("Reading the present state", 0.0))
    present = present_of(case, evidence)
    unit, surface, faceplates, settings = (
        case.unit,
        present.surface,
        present.faceplates,
        present.faceplates.limits,
    )
    evidence = surface.evidence if surface else evidence
    decision = withhold(evidence, present.obstacle if unit.controls else NO_CONTROLS)
    unknown = tuple(Outcome(each.target_tag, np.nan, np.nan) for each in evidence.unit.measured)
    advice = Advice(present.position, present.time_axis, unknown, case.advice_fingerprint, aim=case.aim)
    tariff, rates = Tariff(case), None
    if surface:
        rates = tariff.rates(surface)
    if settings.hold is not None:
        decision = withhold(evidence, _ONLY_REAGENT)
    elif surface and not decision.obstacle:
        progress(Update("Searching for the best settings", 0.2))
        decision, tasks = _decided(case, present, surface, rates)
        progress(Update("Tracing NOx against efficiency", 0.5))
        curve = trade_off(surface, faceplates) if traced else ()
        advice = replace(
            advice,
            tasks=tasks,
            trade_off=curve,
            binding=decision.binding,
            unguarded=unguarded(surface, decision.settings),
        )
    if surface:
        outputs = surface.outputs(np.vstack([surface.unmoved, decision.settings]))
        outputs[0, : 1 if advice.tasks else 2] = present.nox
        outputs[unknown_after(surface, decision.settings), 1] = np.nan
        efficiency = Efficiency(surface, settings.o2_price)
        advice = replace(
            advice,
            outcomes=tuple(
                Outcome(each.tag, *row) for each, row in zip(unknown, outputs.tolist(), strict=True)
            ),
            efficiency=efficiency.change(decision.settings),
            uncounted=efficiency.uncounted,
        )
        if advice.tasks and np.isnan(advice.efficiency):
            advice = replace(advice, trade_off=())
    names, moved = [tag.name for tag in faceplates.tags], {move.tag for move in advice.moves}
    effects = evidence.effects(surface.points[0], present.nox) if surface else evidence.usual_effects()
    advice = replace(
        advice,
        margin=decision.margin,
        withheld={
            names[p]: reason for p, reason in sorted(decision.reasons.items()) if names[p] not in moved
        },
        step_tests=_step_tests(evidence, present, decision),
        obstacle=decision.obstacle,
        source=evidence.source,
        estimate=evidence.estimate,
        stopped=tuple(names[place] for place in sorted(decision.stopped)),
        effects=faceplates.named(effects),
    )
    if dose := advise_dose(case, present, waits=bool(advice.tasks)):
        furnace = (p for p, column in enumerate(unit.controls) if column not in unit.reagents)
        leads = settings.hold is not None or all(evidence.controls[place].doubt for place in furnace)
        advice = _with_dose(advice, dose, [tag.name for tag in unit.dosed], leads=leads)
    if rates and advice.tasks and case.is_priced:
        worth = tariff.worth(
            rates, advice.cut, advice.efficiency, dose.dosing.saved if dose and dose.task else 0
        )
        advice = replace(advice, worth=worth)
    levels = {o.tag.name: np.nan_to_num(o.expected, nan=o.now) for o in advice.outcomes}
    if surface and not present.obstacle and unit.description.readings(Quantity.MILL):
        advice = replace(advice, mills=mill_gain(case, present.position, levels))
    permit = case.permit_warnings(levels)
    return replace(
        advice, warnings=(*advice.warnings, *permit, *unit.warnings, *_past_limits(case, present, advice))
    )


def _with_dose(advice: Advice, dose: DoseAdvice, reagents: list[str], *, leads: bool) -> Advice:
    """Where the dose `leads`, its reason for no move is that of the whole advice."""
    tasks = (dose.task,) if dose.task else advice.tasks
    moved, leads = {move.tag for move in destination(tasks)}, leads or bool(dose.task)
    stays = {name: dose.reason for name in (*reagents, *dose.effects) if name not in moved}
    others = tuple(name for name in advice.stopped if name not in reagents)
    effects = {effect.tag.name: effect for effect in advice.effects} | dose.effects
    return replace(
        advice,
        tasks=tasks,
        outcomes=tuple(
            Outcome(each.tag, *dose.outputs.get(each.tag.name, (each.now, each.expected)))
            for each in advice.outcomes
        ),
        margin=dose.margin or advice.margin,
        withheld={name: why for name, why in advice.withheld.items() if name not in moved} | stays,
        step_tests={name: test for name, test in advice.step_tests.items() if name not in dose.effects},
        obstacle=("" if dose.task else dose.reason) if leads else advice.obstacle,
        stopped=(() if dose.task else tuple(stays)) if leads else others,
        effects=tuple(effects.values()),
        dosing=dose.dosing,
        warnings=dose.warnings,
    )


def _decided(
    case: Case, present: Present, surface: Surface, rates: Rates | None
) -> tuple[Decision, tuple[Task, ...]]:
    """A move that a sticking damper would ignore is left out, and the others are sought again."""
    faceplates = present.faceplates
    pinned, sizes = faceplates.pinned(surface.evidence), None
    while True:
        bounds, decision = decide_for(case, surface, faceplates.limits, rates, pinned)
        if decision.obstacle:
            return decision, ()
        sizes = sizes or step_sizes(case, surface, faceplates)
        if not (stuck := np.flatnonzero(abs(decision.settings - surface.present) < sizes.smallest).tolist()):
            return decision, plan_tasks(surface, bounds, faceplates, sizes, decision.settings)
        pinned |= dict.fromkeys(stuck, _STICKS)


def _step_tests(evidence: Evidence, present: Present, decision: Decision) -> dict[str, str]:
    """For the controls on which more data could turn silence into advice."""
    settled = present.surface and not present.obstacle
    point = present.surface.points[0] if present.surface and settled else evidence.responses[0].form.usual
    return {
        tag.name: way_forward(evidence, present.faceplates, place, point)
        for place, (tag, known) in enumerate(zip(present.faceplates.tags, evidence.controls, strict=True))
        if evidence.allows_tests and (known.testable or place in decision.unsure)
    }


def _past_limits(case: Case, present: Present, advice: Advice) -> Iterator[str]:
    settings, nox, surface = present.faceplates.limits, advice.nox, present.surface
    if surface is None:
        return
    moved = {move.tag for move in advice.moves}
    for own, setting, signal in zip(
        case.unit.control_tags, present.faceplates.settings, surface.present, strict=True
    ):
        tag, now = setting.tag, setting.value(signal)
        low, high = settings.limit(own.name).shifted(setting.offset).bounds
        if tag.name not in moved and not low <= now <= high:
            limits = bounds_text(low, high, tag)
            yield f"'{tag.title}' stands at {amount(now, tag)}, outside its limits ({limits})."
    for guard, outcome in zip(surface.unit.measured[1:], advice.outcomes[1:], strict=False):
        tag, high = guard.target_tag, limits_of(guard, settings)[1]
        stays_high = outcome.now > high and not outcome.expected <= high
        if tag.quantity is Quantity.CO and stays_high and not present.obstacle:
            yield (
                f"'{tag.title}' stands at {amount(outcome.now, tag)}, above its limit of "
                f"{amount(high, tag)}. More air usually lowers it, and raises NOx."
            )
    if surface.missing_air >= DOUBTED_PROBE:
        yield "The emissions suggest less air than the O2 reading does. Have the probe checked."
    highest = settings.limit(nox.tag.name).high
    if highest is not None and nox.expected > highest:
        yield f"'{nox.tag.title}' cannot be brought down to its limit of {amount(highest, nox.tag)}."
