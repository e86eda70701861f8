"""The Data tab: importing, the settings on the left, and the pages."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, cast

from engine.core.text import Notice
from engine.data.analysis.summary import data_warnings, headline
from engine.data.plant import PlantData
from engine.data.points import HINT, looks_like_points
from engine.data.treatment import location_question
from gui.document import Document
from gui.jobs.pool import Jobs
from gui.widgets.lazy_pages import LazyPages
from gui.workspace import ANALYSE, ANALYSE_TIP, Need, Workspace
from gui.workspaces.data.importer import Importer
from gui.workspaces.data.page import Page
from gui.workspaces.data.settings import Settings

if TYPE_CHECKING:
    from gui.workspaces.data.tags import TagsPage
    from gui.workspaces.data.trends import TrendsPage
    from gui.workspaces.data.unit import UnitPage

# A page's module is imported only when the page is first shown.
_PAGES = {
    "Unit": "unit:UnitPage",
    "Tags": "tags:TagsPage",
    "Trends": "trends:TrendsPage",
    "Cleaning": "cleaning:CleaningPage",
    "Periods": "periods:PeriodsPage",
    "Derived tags": "derived:DerivedPage",
    "Correlations": "correlations:CorrelationsPage",
    "Delays": "delays:DelaysPage",
    "Summary": "summary:SummaryPage",
}


class DataTab(Workspace):
    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__(document, jobs)
        self.importer = Importer(self)
        self.settings = Settings(self, self.importer)
        self.pages = LazyPages({title: partial(self._build, page) for title, page in _PAGES.items()})
        self.pages.currentWidget()  # The first page is built with the tab, and so ahead of the first click.
        self.pages.currentChanged.connect(self.update_view)
        self.set_body(self.pages, least_height=400)
        self.set_primary(ANALYSE, ANALYSE_TIP, self.analysis_wanted.emit)
        self.warnings.dismissed.connect(self._dismiss)

    def need(self) -> Need | None:
        if self.project.data is not None:
            return None
        return Need(
            "Import a historian export as it is: CSV, text or Excel. You can also drop files on this window.",
            (("Import files…", self.importer.pick),),
        )

    @property
    def unit(self) -> "UnitPage":
        return cast("UnitPage", self.pages.page("Unit"))

    @property
    def tags(self) -> "TagsPage":
        return cast("TagsPage", self.pages.page("Tags"))

    @property
    def trends(self) -> "TrendsPage":
        return cast("TrendsPage", self.pages.page("Trends"))

    def take_files(self, paths: Sequence[Path]) -> bool:
        self.importer.read(paths)
        return True

    def refresh(self) -> None:
        plant, page = self.project.plant, self.pages.currentWidget()
        self.pages.setTabVisible(list(_PAGES).index("Delays"), not plant.recipe.points)
        self.settings.refresh()
        self.compute(lambda: _verdict(plant), self._show_verdict, "verdict")
        if isinstance(page, Page):
            page.refresh()

    def _show_verdict(self, verdict: tuple[str, list[str | Notice]]) -> None:
        self.headline.setText(verdict[0])
        self.warnings.tell(verdict[1])

    def _dismiss(self, notice: Notice) -> None:
        self.document.edit(
            "Dismiss a warning",
            lambda project: project.with_data(lambda plant: plant.with_judged(notice.keys)),
        )

    def _show_trend(self, name: str, start: float, end: float) -> None:
        self.trends.look_at(name, start, end)
        self.pages.setCurrentWidget(self.trends)

    def _build(self, place: str) -> Page:
        page: Page = resolve_name(f"gui.workspaces.data.{place}")(self)
        page.trend_wanted.connect(self._show_trend)
        return page


def _verdict(plant: PlantData) -> tuple[str, list[str | Notice]]:
    sentence = ("Simulated data. " if plant.dataset.simulated else "") + headline(plant.prepared)
    question = location_question(plant.recipe)
    asked = [f"{question} Click it on the Unit page, and give its place."] if question else []
    asked += [HINT] if looks_like_points(plant.prepared) else []
    return sentence, [*asked, *data_warnings(plant)]
