"""Advice on the last rows of the watched data."""

from dataclasses import dataclass, field

import numpy as np

from engine.advisor.case import Case
from engine.advisor.optimising.bounds import bounds_of, check_limits
from engine.advisor.optimising.deciding import DISAGREEMENT, NO_SKILL, Decision, decide, withhold
from engine.advisor.optimising.efficiency import TradeOff, efficiency_change, trade_off
from engine.advisor.optimising.evidence import Evidence, gather_evidence
from engine.advisor.optimising.present import present_of
from engine.advisor.optimising.tasks import Task, plan_tasks, step_test
from engine.advisor.wording import amount
from engine.core.progress import Progress, Update, portion, silent
from engine.core.text import counted, figure, quoted
from engine.data.tags import Quantity, Tag

NO_CONTROLS = (
    "No input is marked as a control. Give that role to those that an operator can set: in the Data tab, "
    "or with --controls."
)


@dataclass(frozen=True)
class Outcome:
    """A modelled output now, and once the advice is followed. NaN where the present state is not known."""

    tag: Tag
    now: float
    expected: float


@dataclass(frozen=True)
class Advice:
    """`outcomes` begin with NOx, whose cut is good to `margin` either way with 90% confidence.

    `tasks` are the moves, in order. `withheld` says why each other control stays, `step_tests` how to settle
    a doubt, and `obstacle` why nothing is advised, if so. `efficiency` is in points gained, or NaN.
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

    @property
    def nox(self) -> Outcome:
        return self.outcomes[0]

    @property
    def cut(self) -> float:
        return self.nox.now - self.nox.expected

    def reason(self, control: str) -> str:
        """Why the control stays, and the step test that would settle it."""
        test = self.step_tests.get(control)
        return self.withheld[control] + (f" Step test: {test}" if test else "")

    @property
    def sentence(self) -> str:
        nox = self.nox
        if not self.tasks:
            return f"No move is advised. {self.obstacle}"
        share = f" ({self.cut / nox.now:.0%})" if nox.now > 0 else ""
        price = f" Efficiency changes by {self.efficiency:+.2f} points." * (abs(self.efficiency) >= 0.005)
        return (
            f"{counted(len(self.tasks), 'move')} should cut '{nox.tag.name}' from {figure(nox.now, 3)} to "
            f"{amount(nox.expected, nox.tag)}{share}, give or take {figure(self.margin, 2)}.{price}"
        )


def advise(case: Case, progress: Progress = silent, *, traced: bool = True) -> Advice:
    """Unless it is `traced`, the trade-off, which takes longer than the advice itself, is left out."""
    check_limits(case.unit, case.settings)
    evidence = gather_evidence(case.unit, portion(progress, 0, 0.4))
    return advise_from(evidence, case, portion(progress, 0.4, 1), traced=traced)


def advise_from(
    evidence: Evidence, case: Case, progress: Progress = silent, *, traced: bool = False
) -> Advice:
    """The evidence depends on the models alone, so it can serve many moments."""
    unit, settings = case.unit, case.settings
    progress(Update("Reading the present state", 0.0))
    present = present_of(case, evidence.habits)
    surface, obstacle = present.surface, present.obstacle or NO_CONTROLS * (not unit.controls)
    outputs = np.full((len(unit.models), 2), np.nan)
    decision = withhold(evidence, obstacle)
    tasks: tuple[Task, ...] = ()
    curve: tuple[TradeOff, ...] = ()
    efficiency = np.nan
    if surface and not obstacle:
        progress(Update("Searching for the best settings", 0.2))
        bounds = bounds_of(evidence, surface, settings)
        decision = decide(evidence, surface, bounds, settings.seed)
        tasks = plan_tasks(evidence, surface, bounds, decision.settings)
        progress(Update("Tracing NOx against efficiency", 0.5))
        free = np.array([not known.doubt for known in evidence.controls]) & (bounds.low <= bounds.high)
        curve = trade_off(surface, bounds, free, settings) if traced and unit.has_skill else ()
    if surface:
        outputs = surface.outputs(np.vstack([surface.unmoved, decision.settings]))
        efficiency = efficiency_change(surface, decision.settings[None], settings.o2_price)[0]
    outcomes = tuple(
        Outcome(model.target_tag, *values)
        for model, values in zip(unit.models, outputs.tolist(), strict=True)
    )
    names = [tag.name for tag in unit.control_tags]
    return Advice(
        present.position,
        present.time_axis,
        outcomes,
        case.advice_fingerprint,
        tasks,
        decision.margin,
        float(efficiency),
        curve,
        withheld={names[place]: reason for place, reason in sorted(decision.reasons.items())},
        step_tests={names[place]: step_test(evidence, place) for place in _doubted(evidence, decision)},
        obstacle=decision.obstacle,
        warnings=_warnings(case, outcomes[0], bool(tasks)),
    )


def _doubted(evidence: Evidence, decision: Decision) -> list[int]:
    """The controls for which more data could turn silence into advice."""
    return [
        place
        for place, reason in sorted(decision.reasons.items())
        if evidence.controls[place].doubt or reason in (DISAGREEMENT, NO_SKILL) or decision.within_noise
    ]


def _warnings(case: Case, nox: Outcome, advised: bool) -> tuple[str, ...]:
    unit = case.unit
    warnings = list(unit.warnings)
    if unit.unguarded:
        warnings.append(f"The advice does not guard {quoted(unit.unguarded)}: train a model of it first.")
    elif advised and not any(tag.quantity is Quantity.CO for tag in unit.constraint_tags):
        warnings.append(
            "CO is not modelled, so nothing but the limits keeps the advice from starving the flame."
        )
    highest = case.settings.limit(nox.tag.name).high
    if highest is not None and nox.expected > highest:
        warnings.append(
            f"'{nox.tag.name}' cannot be brought down to its limit of {amount(highest, nox.tag)}."
        )
    return tuple(warnings)
