"""The report's first page: what a manager needs to know about the unit, and to decide."""

from collections.abc import Iterator

from engine.advisor.case import Case
from engine.advisor.monitoring.events import EventKind
from engine.advisor.state import Result, out_of_date
from engine.advisor.worth import worth_of
from engine.core.errors import InputError
from engine.core.text import counted, quoted
from engine.emissions.account import Account
from engine.emissions.causes import causes_sentence
from engine.emissions.tables import permit_text, permit_verdicts
from engine.plant.timeline import position_text
from engine.project.project import Project
from engine.reports.cells import Shade
from engine.reports.emissions import SIMULATED
from engine.reports.sheet import Sheet
from engine.scr import wording
from engine.scr.assessment import Assessment
from engine.study.verdict import acceptance, verdict, warnings_of
from engine.update.actions import pending, review_text

# More of each would run onto a second page.
_MOST_EVENTS, _MOST_TASKS, _MOST_WARNINGS = 4, 4, 3
_MOST_FINDINGS = 3

_Line = tuple[str, Shade | None]


def write_first_page(sheet: Sheet, project: Project, account: Account | str, scr: Assessment | None) -> None:
    """In place of an account comes the reason why there is none."""
    sheet.worksheet.page_setup.fitToHeight = 1
    plant = project.plant
    sheet.title(
        f"{project.unit.title}: emissions report", account.period if isinstance(account, Account) else ""
    )
    if plant.dataset.simulated:
        sheet.paragraph(SIMULATED, "warning")
    if isinstance(account, Account):
        _write_permit(sheet, account)
    else:
        sheet.heading("Permit")
        sheet.paragraph(f"Not checked. {account}", "warning")
    try:
        case = project.advisor.case(plant, project.study)
    except InputError:
        case = None
    measured = account if isinstance(account, Account) else None
    sections = {
        "Events that need action": _events(project, case, measured),
        **({f"The {wording.title(scr)}": _scr(scr)} if scr else {}),
        "Advice and the next test": _advice(project, case, measured),
        "The model": _model(project),
    }
    for heading, lines in sections.items():
        sheet.heading(heading)
        for text, shade in lines:
            sheet.paragraph(text, shade)


def _write_permit(sheet: Sheet, account: Account) -> None:
    sheet.heading("Permit")
    sheet.paragraph(account.verdict)
    if (table := permit_verdicts(account)).rows:
        sheet.draw(table)
        sheet.paragraph(permit_text(account))
    sheet.heading("Emissions")
    for text in filter(None, [account.mass, account.ledger.obstacle, account.trend, account.availability]):
        sheet.paragraph(text)
    warnings = [warning for warning in account.warnings if warning != account.ledger.obstacle]
    for warning in warnings[:_MOST_WARNINGS]:
        sheet.paragraph(warning, "warning")
    if more := len(warnings[_MOST_WARNINGS:]):
        sheet.paragraph(f"The sheet 'Emissions' has {counted(more, 'more warning')}.")


def _stale(result: Result, case: Case | None) -> Iterator[_Line]:
    if out_of_date(result, case):
        yield (
            "What follows is out of date: the models, the data or the settings have changed since.",
            "warning",
        )


def _events(project: Project, case: Case | None, account: Account | None) -> Iterator[_Line]:
    if account and any(each.exceedances for each in account.limits):
        yield f"{causes_sentence(account, project.log)} The sheet 'Exceedances' lists each.", "bad"
    if account and (doubts := sum(len(each.doubts) for each in account.limits)):
        told = f"{counted(doubts, 'period')} over a limit could not be judged."
        yield f"{told} The sheet 'Exceedances' lists each.", "warning"
    if (found := project.advisor.monitoring) is None:
        yield (
            "Sensors and shifts are not checked. With a model, press 'Check the data' in the Advisor tab.",
            None,
        )
        return
    yield from _stale(found, case)
    events = [event for event in found.events if event.kind is not EventKind.LIMIT]
    events.sort(key=lambda event: (not event.ongoing, len(event.spans) > 1, -event.end))
    for event in events[:_MOST_EVENTS]:
        state = ", still going on" if event.ongoing else ""
        yield f"{position_text(event.start, found.time_axis)[:16]}{state}: {event.message}", None
    if events[_MOST_EVENTS:]:
        yield f"The sheet 'Monitoring' has {counted(len(events) - _MOST_EVENTS, 'more event')}.", None
    if not events:
        yield f"Monitoring found no faulty sensor{' and no shift' * found.knows_shifts}.", None
    if not found.knows_shifts:
        yield "Shifts are not checked, for want of a useful model or of readings.", "warning"


def _scr(found: Assessment) -> Iterator[_Line]:
    yield f"{wording.headline(found)} See the sheet 'SCR'.", None
    news = found.news[:_MOST_FINDINGS]
    for finding, text in zip(news, wording.sentences(found, news), strict=True):
        yield text, "warning" if finding.ongoing else None


def _advice(project: Project, case: Case | None, account: Account | None) -> Iterator[_Line]:
    state = project.advisor
    if (advice := state.advice) is None:
        step = "Press 'Find the best settings' in the Advisor tab" if case else "Train a model first"
        yield f"There is no advice yet. {step}.", None
        return
    yield from _stale(advice, case)
    yield advice.sentence, None
    if advice.tasks:
        yield " ".join([*advice.notes, "The sheet 'Advice' has every step."]), None
    yield from ((told, None) for told in advice.suggestions)
    if advice.tasks and case and account:
        yield (
            worth_of(advice, case, account),
            "warning" if advice.worth and advice.worth.total < 0 else "good" if advice.cut > 0 else None,
        )
    if state.curves and not out_of_date(state.curves, case, state.tuning):
        yield f"For the control room: {state.curves.sentence}", None
    plan = state.plan if state.plan and not out_of_date(state.plan, case, state.tuning) else None
    # A plan outlives its test, so after one it is the next test only for controls that are still in doubt.
    if plan and (not state.tests or any(tag.name in advice.step_tests for tag in plan.controls)):
        controls = quoted((tag.title for tag in plan.controls), _MOST_TASKS)
        yield f"The next test, of {controls}, is on the sheet 'Run sheet': {plan.sentence}", None
    elif advice.step_tests:
        first = next(iter(advice.step_tests.values()))
        controls = quoted(map(project.plant.recipe.title, advice.step_tests), _MOST_TASKS)
        yield f"The next test should settle {controls}. {first}", None


def _model(project: Project) -> Iterator[_Line]:
    study, plant = project.study, project.plant
    if (model := study.chosen_for(plant.recipe.target)) is None:
        yield (
            "No model has been trained yet." if not study.models else "No model of the target is chosen.",
            None,
        )
        return
    yield verdict(model, followed=bool(project.folder)), "warning" if model.of_no_use else None
    try:
        check = acceptance(model)
        yield check.verdict, "good" if check.passed else "warning"
    except InputError as problem:
        if not model.of_no_use:
            yield str(problem), "warning"
    waiting = pending(project)
    if study.review and study.review.decisions:
        yield (
            f"On {study.review.period}: {review_text(project)}",
            "warning" if waiting else None,
        )
    if not waiting and (outdated := study.outdated(model, plant)):
        yield outdated, "warning"
    if doubts := warnings_of(model):
        yield f"The sheet 'Model summary' has {counted(len(doubts), 'warning')} on it.", None
