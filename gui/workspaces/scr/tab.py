"""The SCR tab: the ducts, the catalyst, the set-point and the nowcast."""

from gui.document import Document
from gui.jobs.pool import Jobs
from gui.tabs import Tab
from gui.widgets.controls import column, pages, plain_tip
from gui.workspace import Need, Workspace
from gui.workspaces.scr.assessment import CatalystPage, FindingsPage, PlotsPage, SetPointPage, Settings
from gui.workspaces.scr.nowcast import NowcastPage
from gui.workspaces.scr.page import ScrPage


class ScrTab(Workspace):
    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__(document, jobs)
        settings = Settings(self)
        self._named: dict[str, ScrPage] = {
            "Over time": PlotsPage(self, settings, over_time=True),
            "Against load": PlotsPage(self, settings, over_time=False),
            "Findings": FindingsPage(self, settings),
            "Catalyst": CatalystPage(self, settings),
            "Set-point": SetPointPage(self, settings),
            "Nowcast": NowcastPage(self),
        }
        self.pages = pages(self._named)
        for form in dict.fromkeys(page.form for page in self._named.values()):
            self.form.add(form)
        self.form.add(column(None))
        self.act_button = self.set_primary("", "", lambda: self.page.act())
        self.set_body(self.pages, least_height=470)
        self.pages.currentChanged.connect(lambda: self.attempt(self.update_view))

    @property
    def page(self) -> ScrPage:
        return list(self._named.values())[self.pages.currentIndex()]

    def need(self) -> Need | None:
        if self.project.data and self.project.data.recipe.description.ducts:
            return None
        message = "No tag of this unit belongs to an SCR or SNCR. Import its tags, or say which they are."
        return Need(message, (("Go to Data", Tab.DATA),))

    def refresh(self) -> None:
        page = self.page
        has_inlet = any(duct.inlet.tag for duct in self.project.plant.recipe.description.ducts)
        self.pages.setTabText(list(self._named).index("Catalyst"), "Catalyst" if has_inlet else "By month")
        for each in self._named.values():
            self.form.set_row_visible(each.form, each.form is page.form)
        self.act_button.setText(page.action)
        self.act_button.setToolTip(plain_tip(page.action_tip))
        page.refresh()
