"""The Advisor tab: its pages, and the settings that they share."""

from collections.abc import Sequence
from pathlib import Path

from engine.advisor.settings import Aim
from engine.plant.timeline import has_time_axis
from gui.advising.dosing import SetPointField
from gui.advising.limits import LimitsTable
from gui.advising.page import Page, bind_settings, inner_form, model_need
from gui.advising.periods import PeriodFields
from gui.document import Document
from gui.jobs.pool import Jobs
from gui.later_exports import add_files
from gui.widgets.controls import column, pages, plain_tip
from gui.widgets.files import ask_files
from gui.widgets.location import LocationChoice
from gui.workspace import Need, Workspace
from gui.workspaces.advisor.monitor import MonitorPage
from gui.workspaces.advisor.optimise import OptimisePage
from gui.workspaces.advisor.prove import ProvePage
from gui.workspaces.advisor.tasks import TasksPage

_ADD = "Add the latest export"
_AIM_TIP = "The cost is that of fuel, reagent and NOx within the permit, at the prices in the Emissions tab."


class AdvisorTab(Workspace):
    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__(document, jobs)
        self.monitor, self.optimise, self.tasks = MonitorPage(self), OptimisePage(self), TasksPage(self)
        self.prove = ProvePage(self)
        self._named: dict[str, Page] = {
            "Monitor": self.monitor,
            "Optimise": self.optimise,
            "Tasks": self.tasks,
            "Prove it": self.prove,
        }
        self.pages = pages(self._named)
        self._add_settings()
        self.act_button = self.set_primary("", "", lambda: self.page.act())
        self.set_body(self.pages, least_height=470)
        self.pages.currentChanged.connect(lambda: self.attempt(self.update_view))

    @property
    def page(self) -> Page:
        return list(self._named.values())[self.pages.currentIndex()]

    def need(self) -> Need | None:
        return model_need(self.project)

    def refresh(self) -> None:
        page = self.page
        case = page.case
        self.location.refresh(self.project.plant.recipe)
        self.replay.display(has_time_axis(case.dataset))
        self.limits.display(case)
        self.set_point.display(case, bool(page.holding_tip) or page is self.prove)
        shown = {self._replay_form: page.uses_replay, self._limits_form: page.uses_limits}
        shown[self._aim_form] = page is not self.monitor and case.settings.hold is None
        self.aim.display(case.aim)
        for form, visible in (shown | {each.form: each is page for each in self._named.values()}).items():
            self.form.set_row_visible(form, visible)
        self.act_button.setText(page.action)
        holding = page.holding_tip and case.settings.hold is not None
        self.act_button.setToolTip(plain_tip(page.holding_tip if holding else page.action_tip))
        page.refresh(case)

    def take_files(self, paths: Sequence[Path]) -> bool:
        if self.need():
            return False
        add_files(self, _ADD, paths)
        return True

    def _add_settings(self) -> None:
        form = self.form
        form.add(self.button("Add an export…", "Add the latest export to the data, and check it.", self._ask))
        self.location = LocationChoice(form, self.document)
        self._replay_form = form.add(inner_form())
        self._aim_form = form.add(inner_form())
        bind_settings(self, self._aim_form)
        self.aim = self._aim_form.choice(
            "aim", "Aim", _AIM_TIP, {Aim.NOX: "Lowest NOx", Aim.COST: "Lowest cost"}
        )
        self.set_point = SetPointField(self, form)
        self._limits_form = form.add(inner_form())
        self._replay_form.heading("Period")
        tip = "Replay a period as if its end were now. Advice is for its last rows."
        self.replay = PeriodFields(
            self, self._replay_form, "replay", tip, lambda: self.project.advisor.settings.replay
        )
        self._limits_form.heading("Limits")
        self.limits = self._limits_form.add(LimitsTable(self))
        for page in self._named.values():
            form.add(page.form)
        form.add(column(None))

    def _ask(self) -> None:
        if paths := ask_files(self, _ADD):
            self.take_files(paths)
