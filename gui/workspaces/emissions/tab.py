"""The Emissions tab: the permit's verdicts, the tonnes, their causes, and the action for a new month."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from engine.core.errors import InputError
from engine.emissions.account import Account, account_of
from engine.emissions.permit_tags import pollutants
from engine.emissions.station import shared_caps
from engine.plant.timeline import TagPeriod
from engine.project.project import Project
from gui.document import Document
from gui.jobs.pool import Jobs
from gui.station_totals import StationPanel
from gui.tabs import Tab
from gui.widgets.controls import column, label, pages
from gui.workspace import Need, Workspace
from gui.workspaces.emissions.exceedances import ExceedancesPage
from gui.workspaces.emissions.groups import GroupsPage
from gui.workspaces.emissions.limits import LimitsTable
from gui.workspaces.emissions.log import LogPage
from gui.workspaces.emissions.new_month import NewMonthPage
from gui.workspaces.emissions.page import CausePage
from gui.workspaces.emissions.plots import CalendarPage, LoadPage, TrendPlot
from gui.workspaces.emissions.question import QuestionBar
from gui.workspaces.emissions.settings import Settings
from gui.workspaces.emissions.totals import TimePage, TotalsPage
from gui.workspaces.emissions.why import WhyPage


class EmissionsTab(Workspace):
    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__(document, jobs)
        self.account: Account | None = None
        self.settings = Settings(self)
        self.limits = LimitsTable(self, self.settings)
        self.question, self.grounds = QuestionBar(self), label()
        self.trend, self.exceedances, self.calendar = TrendPlot(), ExceedancesPage(self), CalendarPage()
        self.load, self.totals, self.time = LoadPage(), TotalsPage(self), TimePage()
        self.station, self.new_month = StationPanel(self), NewMonthPage(self)
        self.why, self.groups, self.log = WhyPage(self), GroupsPage(self), LogPage(self)
        self.form.add(column(None))
        self._unchecked = ""
        self._grounds: object = None
        self.pages = pages(
            {
                "Trend": self.trend,
                "Exceedances": self.exceedances,
                "Calendar": self.calendar,
                "Against load": self.load,
                "Totals": self.totals,
                "Availability": self.time,
                "Station": self.station,
                "New month": self.new_month,
            }
        )
        permit = column(self.question, self.limits, self.grounds, self.pages)
        permit.setContentsMargins(6, 6, 6, 6)
        self.parts = pages({"Permit": permit, "Why?": self.why, "Groups": self.groups, "Log": self.log})
        self.set_body(self.parts, least_height=450)
        tip = "Add the latest export. Emissions and monitoring follow, and every model is checked."
        self.set_primary("Add a new month…", tip, self.new_month.pick)
        self.parts.currentChanged.connect(self._show_page)
        self.pages.currentChanged.connect(self._show_page)
        self.settings.details.toggled.connect(lambda: self.limits.display(self.account))
        self.limits.picked.connect(self._show_page)
        self.new_month.reviewed.connect(lambda: self.pages.setCurrentWidget(self.new_month))
        self.new_month.reviewed.connect(lambda: self.parts.setCurrentWidget(permit))

    def need(self) -> Need | None:
        plant, data = self.project.data, (("Go to Data", Tab.DATA),)
        if plant is None:
            return Need("Import plant data first. No model is needed to check the permit.", data)
        if not pollutants(plant.recipe, plant.permit):
            return Need(
                "No tag is known to be an emission. Choose the target, or set a tag's quantity.", data
            )
        return None

    def take_files(self, paths: Sequence[Path]) -> bool:
        if self.need():
            return False
        self.new_month.read(paths)
        return True

    def explain(self, tag: str, start: float, end: float) -> None:
        if not self.need():
            self.parts.setCurrentWidget(self.why)
            self.why.ask(TagPeriod(tag, start, end))

    def refresh(self) -> None:
        self.settings.refresh()
        self.limits.display(None)
        self.new_month.refresh()
        self.pages.setTabVisible(self.pages.indexOf(self.station), len(self.project.units) > 1)
        project, pollutant = self.project, self.settings.pollutant
        grounds = [pollutant, project.study, *((unit.name, unit.data) for unit in project.units)]
        # Writing in the log changes no account.
        if self.account and grounds == self._grounds:
            self.cancel("")
            self._show(grounds, self.account)
        else:
            self.compute(partial(_worked_out, project, pollutant), partial(self._show, grounds))

    def _show(self, grounds: object, account: Account | str) -> None:
        self._grounds = grounds
        self.account = account if isinstance(account, Account) else None
        for page in (self.trend, self.exceedances, self.calendar, self.load, self.totals, self.time):
            self.pages.setTabEnabled(self.pages.indexOf(page), self.account is not None)
        self.question.display(self.account.questions if self.account else ())
        if isinstance(account, str):
            self._unchecked = f"The permit is not checked. {account}"
        else:
            self.settings.show_periods(account)
            self.limits.display(account)
        self._show_page()

    def _forget(self) -> None:
        super()._forget()
        self.account = None

    def _announce(self, account: Account | None) -> None:
        if account is None:
            self.headline.setText(self._unchecked)
            self.warnings.clear()
            return
        simulated = "Simulated data. " if account.stack.dataset.simulated else ""
        self.headline.setText(f"{simulated}{account.period}: {account.verdict} {account.mass}")
        # The table would cut these findings short, and they name a remedy or a possible breach.
        unasked = (each for each in account.limits if each.obstacle and not each.question)
        long = [each.sentence for each in unasked if each.doubts or not each.means]
        self.warnings.tell([*long, *account.cautions, *(question.text for question in account.questions[1:])])

    def _show_page(self) -> None:
        page = self.parts.currentWidget() if self.parts.currentIndex() else self.pages.currentWidget()
        account = self.account
        on_permit = not isinstance(page, CausePage)
        self.form.set_row_visible(self.settings.form, on_permit)
        for each in (self.why, self.groups):
            self.form.set_row_visible(each.form, each is page)
        if on_permit:
            self._announce(account)
        self.grounds.setText(self.limits.explanation(account) if account else "")
        self.grounds.setVisible(bool(self.grounds.text()))
        if page is self.station:
            self.station.refresh()
        elif isinstance(page, CausePage | LogPage):
            page.display(account)
        elif account and isinstance(page, TrendPlot | CalendarPage):
            page.display(account, self.limits.selected(account))
        elif account and isinstance(page, ExceedancesPage | LoadPage | TotalsPage | TimePage):
            page.display(account)


def _worked_out(project: Project, pollutant: str) -> Account | str:
    """With the sums that the headline needs already made, or else the reason why there is no account."""
    try:
        account = account_of(
            project.plant, project.study, pollutant, shared_caps(project.units, project.period)
        )
    except InputError as error:
        return str(error)
    _ = account.total, account.warnings, account.questions
    return account
