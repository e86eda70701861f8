"""The station's totals, and a unit at a glance: its emissions, its model, and the advice or next test."""

from dataclasses import dataclass, replace

from engine.advisor.case import Case
from engine.advisor.monitoring.events import EventKind
from engine.advisor.monitoring.monitor import Monitoring, monitor
from engine.advisor.optimisation.advice import Advice, advise
from engine.advisor.state import AdvisorState, out_of_date
from engine.advisor.tuning.plan import Plan, plan_test
from engine.advisor.tuning.settings import TuningSettings
from engine.core.errors import InputError
from engine.core.progress import Progress, portion
from engine.core.table import ResultTable
from engine.emissions.account import account_of
from engine.emissions.station import shared_caps, station_of
from engine.plant.timeline import TagPeriod, position_text
from engine.project.project import Project
from engine.scr import wording
from engine.scr.findings import Kind
from engine.study.review import Action
from engine.study.verdict import verdict, warnings_of
from engine.update.actions import pending
from engine.update.scr import assess_unit

_MOST_FINDINGS = 2  # The SCR tab lists them all.


@dataclass(frozen=True)
class Consultation:
    """All that the advisor works out unasked. `obstacle` says why a test that is due could not be planned."""

    monitoring: Monitoring
    advice: Advice
    plan: Plan | None = None
    obstacle: str = ""

    def added_to(self, state: AdvisorState) -> AdvisorState:
        return replace(state, monitoring=self.monitoring, advice=self.advice, plan=self.plan or state.plan)


def needs_models(project: Project) -> bool:
    """Whether the target or a further output lacks a current model from a search that was finished."""
    study, plant = project.study, project.plant
    if plant.recipe.target is None:
        raise InputError("No tag is the target. Choose one in the Data tab.")
    models = map(study.chosen_for, plant.recipe.outputs)
    return any(
        model is None or model.target in study.unfinished or study.outdated(model, plant) for model in models
    )


def consult(case: Case, tuning: TuningSettings, progress: Progress) -> Consultation:
    """Monitor and advise. Where no move is advised and a test would settle a doubt, plan that test."""
    found = Consultation(monitor(case, portion(progress, 0, 0.3)), advise(case, portion(progress, 0.3, 0.8)))
    if found.advice.tasks or not found.advice.step_tests:
        return found
    try:
        return replace(found, plan=plan_test(case, tuning, portion(progress, 0.8, 1)))
    except InputError as error:
        return replace(found, obstacle=str(error))


@dataclass(frozen=True)
class Overview:
    """Sentences on each subject, the main one first. A subject that is not worked out yet has none."""

    emissions: tuple[str, ...]
    model: tuple[str, ...] = ()
    advice: tuple[str, ...] = ()
    test_is_next: bool = False
    action: str = ""  # The name of what the review asks for.
    scr: tuple[str, ...] = ()
    exceedance: TagPeriod | None = None
    finding: TagPeriod | None = None  # A spell of slip, or of a starved duct.


@dataclass(frozen=True)
class StationOverview:
    sentence: str
    table: ResultTable


def station_overview(project: Project) -> StationOverview:
    station = station_of(project.units, project.period)
    return StationOverview(station.headline, station.table.without_empty())


def overview_of(project: Project) -> Overview:
    plant, study, state = project.plant, project.study, project.advisor
    try:
        account = account_of(plant, study, shared=shared_caps(project.units, project.period))
        told = [account.verdict, account.outside, f"{account.period}: {account.mass}", account.availability]
        overview = Overview(tuple(filter(None, told)), exceedance=account.last_exceedance)
    except InputError as error:
        overview = Overview((f"The permit is not checked. {error}",))
    if plant.recipe.description.ducts:
        overview = _with_scr(overview, project)
    if (model := study.chosen_for(plant.recipe.target)) is None:
        return overview
    action = max((each.action for each in pending(project)), key=list(Action).index, default="").capitalize()
    reason = study.review.reason if study.review and action else study.outdated(model, plant)
    told = [reason or "", verdict(model, followed=bool(project.folder)), *warnings_of(model)[:1]]
    overview = replace(overview, model=tuple(filter(None, told)), action=action)
    if (advice := state.advice) is None:
        return overview
    case = state.case(plant, study)
    if out_of_date(advice, case):
        stale = "The advice is out of date: the models, the data or the settings have changed."
        return replace(overview, advice=(stale,))
    if action and not advice.tasks:
        return replace(overview, advice=("No move is advised until the model follows the plant again.",))
    plan = (
        None if advice.tasks or not state.plan or out_of_date(state.plan, case, state.tuning) else state.plan
    )
    told = [advice.sentence]
    told += (
        [f"As of {position_text(advice.position, True)[:16]}."] if advice.time_axis and advice.tasks else []
    )
    told += [f"The next step is a test. {plan.sentence}"] if plan else []
    if state.monitoring and not out_of_date(state.monitoring, case):
        told += _ongoing(state.monitoring)
    return replace(overview, advice=tuple(told), test_is_next=plan is not None)


def _with_scr(overview: Overview, project: Project) -> Overview:
    try:
        found = assess_unit(project.unit, project.plant)
    except InputError as error:
        return replace(overview, scr=(str(error),))
    told = *(wording.dated_fact(found, each) for each in found.news[:_MOST_FINDINGS]), wording.headline(found)
    episodes = (each for each in found.news[:_MOST_FINDINGS] if each.kind in (Kind.SLIP, Kind.STARVED))
    return replace(overview, scr=told, finding=next(map(found.subject, episodes), None))


def _ongoing(monitoring: Monitoring) -> list[str]:
    """The emissions tell of an exceedance that is going on."""
    events = [event for event in monitoring.events if event.kind is not EventKind.LIMIT]
    if ongoing := [event.message for event in events if event.ongoing]:
        return [f"Still going on: {ongoing[0]}"]
    return [monitoring.sentence] if monitoring.events or not monitoring.knows_shifts else []
