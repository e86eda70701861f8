"""The Tuning tab: plan a test, evaluate it, and hand the control room its curves."""

from collections.abc import Sequence
from pathlib import Path

from gui.advising.dosing import SetPointField
from gui.advising.limits import LimitsTable
from gui.advising.page import inner_form, model_need
from gui.document import Document
from gui.jobs.pool import Jobs
from gui.widgets.controls import column, pages, plain_tip
from gui.workspace import Need, Workspace
from gui.workspaces.tuning.curves import CurvesPage
from gui.workspaces.tuning.evaluate import EvaluatePage
from gui.workspaces.tuning.page import TuningPage
from gui.workspaces.tuning.plan import PlanPage


class TuningTab(Workspace):
    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__(document, jobs)
        self.plan, self.curves = PlanPage(self), CurvesPage(self)
        self.evaluate = EvaluatePage(self, self._plan_next)
        self._named: dict[str, TuningPage] = {
            "Plan": self.plan,
            "Evaluate": self.evaluate,
            "Curves": self.curves,
        }
        self.pages = pages(self._named)
        for page in self._named.values():
            self.form.add(page.form)
        self.set_point = SetPointField(self, self.form)
        self._limits_form = self.form.add(inner_form())
        self._limits_form.heading("Limits")
        self.limits = self._limits_form.add(LimitsTable(self))
        self.form.add(column(None))
        self.act_button = self.set_primary("", "", lambda: self.page.act())
        self.set_body(self.pages, least_height=470)
        self.pages.currentChanged.connect(lambda: self.attempt(self.update_view))

    @property
    def page(self) -> TuningPage:
        return list(self._named.values())[self.pages.currentIndex()]

    def need(self) -> Need | None:
        return model_need(self.project)

    def refresh(self) -> None:
        page = self.page
        case = page.case
        self.limits.display(case)
        self.set_point.display(case, page.uses_limits)
        self.form.set_row_visible(self._limits_form, page.uses_limits)
        for each in self._named.values():
            self.form.set_row_visible(each.form, each is page)
        self.act_button.setText(page.action)
        self.act_button.setToolTip(plain_tip(page.action_tip))
        page.refresh(case)

    def take_files(self, paths: Sequence[Path]) -> bool:
        if self.need():
            return False
        self.pages.setCurrentWidget(self.evaluate)
        self.evaluate.load(paths)
        return True

    def _plan_next(self, confirm: bool) -> None:
        self.pages.setCurrentWidget(self.plan)
        self.plan.propose(confirm)
