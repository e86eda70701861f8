"""The pages that show the SCR's assessment, and the settings that they share."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QGridLayout

from engine.core.errors import InputError
from engine.core.table import ResultTable
from engine.data.scr_settings import ScrSettings
from engine.project.project import PlantUnit, Project
from engine.scr import tables
from engine.scr.assessment import Assessment
from engine.scr.set_point import SetPoint
from engine.scr.wording import headline, not_known, sentence
from engine.update.scr import assess_unit, slip_analysers, typed_slip_limit, with_slip_limit
from gui.advising.page import TextTable, inner_form
from gui.jobs.threads import wait_for
from gui.tabs import Tab
from gui.widgets.colours import Tone
from gui.widgets.controls import label, row, split
from gui.widgets.files import ask_save_path
from gui.widgets.plot import Plot
from gui.widgets.table import Table
from gui.workspace import Workspace
from gui.workspaces.scr.page import ScrPage

_MEANS_DRAWN = 720
_PLOTS_ACROSS = 2
_SCROLL_BAR = 20  # In pixels.


@dataclass(frozen=True)
class _Limits:
    slip_ppm: float | None
    lowest_celsius: float | None


@dataclass(frozen=True)
class _Worked:
    unit: PlantUnit
    found: Assessment
    over_time: ResultTable
    by_load: ResultTable


class Settings:
    """They keep the last assessment, so that turning a page does not work it out again."""

    def __init__(self, tab: Workspace) -> None:
        self.form = form = inner_form()
        self.last: _Worked | None = None
        tip = "Usual is 3 ppm, or 10 for an SNCR. Advice keeps it too."
        form.number("slip_ppm", "Slip limit", tip, (0.1, 100), decimals=1, unit="ppm", none="Usual")
        tip = "The lowest gas temperature for dosing, from the maker. Usual is 300 °C, or 850 for an SNCR."
        form.number("lowest_celsius", "Coldest gas", tip, (100, 1200), unit="°C", none="Usual")
        self.caption, self.unknown = form.add(label("Not known", bold=True)), form.add(label())
        tab.bind(form, self._read, self._written)

    def show_unknown(self, found: Assessment) -> None:
        self.unknown.setText("\n\n".join(not_known(found)))
        # A form within a form gives a wrapping label too little height.
        self.unknown.setMinimumHeight(max(self.unknown.heightForWidth(self.form.width() - _SCROLL_BAR), 0))
        self.caption.setVisible(bool(self.unknown.text()))

    @staticmethod
    def _read(project: Project) -> _Limits:
        return _Limits(typed_slip_limit(project.unit), project.plant.scr.lowest_celsius)

    def _written(self, project: Project, limits: _Limits) -> Project:
        if limits.slip_ppm != typed_slip_limit(project.unit):
            return with_slip_limit(project, limits.slip_ppm)
        return project.with_data(lambda plant: replace(plant, scr=ScrSettings(limits.lowest_celsius)))


class AssessmentPage(ScrPage):
    action, action_tip = "Save the SCR's report…", "The findings, tables and charts, as an Excel workbook."

    def __init__(self, tab: Workspace, settings: Settings) -> None:
        super().__init__(tab, settings.form)
        self.settings = settings

    def display(self, worked: _Worked) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        last, unit = self.settings.last, self.tab.project.unit
        if last and last.unit.data is unit.data and last.unit.advisor.settings == unit.advisor.settings:
            self.tab.cancel("assessment")
            self._show(last)
        else:
            self.tab.headline.setText("Assessing the SCR…")
            self.tab.compute(partial(_worked_out, self.tab.project), self._show, "assessment")

    def act(self) -> None:
        if path := ask_save_path(self, "Save the SCR's report", f"{self.tab.document.name} SCR.xlsx"):
            wait_for(self, "Saving…", partial(_write, self.tab.project, path))
            self.tab.banner.tell(f"Saved as {path}", Tone.GOOD)

    def _show(self, result: _Worked | str) -> None:
        tab, self.settings.last = self.tab, None if isinstance(result, str) else result
        if not self.isVisible():
            return
        for part in self.findChildren(Plot) + self.findChildren(Table):
            part.setVisible(not isinstance(result, str))
        if isinstance(result, str):
            tab.headline.setText(result)
            tab.warnings.clear()
            return
        found = result.found
        tab.headline.setText(("Simulated data. " if found.plant.dataset.simulated else "") + headline(found))
        tab.warnings.tell([sentence(found, finding) for finding in found.findings if finding.ongoing])
        self.settings.show_unknown(found)
        self.settings.form.fields["slip_ppm"].setEnabled(bool(slip_analysers(result.unit)))
        self.display(result)


def _worked_out(project: Project) -> _Worked | str:
    try:
        found = assess_unit(project.unit, project.plant)
    except InputError as error:
        return str(error)
    _ = found.set_point
    return _Worked(project.unit, found, tables.time_table(found, _MEANS_DRAWN), tables.load_table(found))


def _write(project: Project, path: Path) -> None:
    # Imported here, so that the tab opens without loading the spreadsheet library.
    from engine.reports.scr import write_scr

    write_scr(assess_unit(project.unit, project.plant), project.unit.title, path)


class PlotsPage(AssessmentPage):
    """A plot for each figure that is known, with the ducts side by side."""

    def __init__(self, tab: Workspace, settings: Settings, *, over_time: bool) -> None:
        super().__init__(tab, settings)
        self.over_time, self.table, self._grid = over_time, Table(), QGridLayout()
        self.plots: list[Plot] = []
        self.box.addWidget(self.table)
        self.box.addLayout(self._grid, 1)

    def display(self, worked: _Worked) -> None:
        found = worked.found
        self.table.draw(tables.ducts_table(found).without_empty())
        self.table.fit_height()
        figures = tables.known_figures(found)
        self.plots += [Plot() for _ in range(len(figures) - len(self.plots))]
        across = _PLOTS_ACROSS if len(figures) > 3 or not self.over_time else 1
        for place in range(_PLOTS_ACROSS):
            self._grid.setColumnStretch(place, place < across)
        for place, plot in enumerate(self.plots):
            self._grid.addWidget(plot, *divmod(place, across))
            plot.setVisible(place < len(figures))
            plot.item.setXLink(self.plots[0].item if place else None)
        table, dated = worked.over_time if self.over_time else worked.by_load, found.readings.clock.dated
        series = {column: [column.cell(row).value for row in table.rows] for column in table.columns}
        x = np.array(series.pop(table.columns[0]), "datetime64[s]" if self.over_time and dated else float)
        for plot, (name, figure) in zip(self.plots, figures.items(), strict=False):
            is_time = x.dtype.kind == "M"
            plot.start("" if is_time else table.titles[0], title=figure.title, time=is_time)
            own = [column for column in series if column.key.startswith(f"{name} ")]
            for place, column in enumerate(own):
                key = column.heading.removeprefix(f"{figure.heading} ") if own[1:] else ""
                colour = Tone.MUTED if column.key.endswith("stack") else place
                plot.line(x, np.array(series[column], float), key, colour, width=1 if self.over_time else 2)
            if name == "slip":
                plot.level(found.slip_limit, "Limit", Tone.INK)
            if not table.rows:
                plot.explain("No tag is known to be the load. Say which is in the Data tab.")


class FindingsPage(AssessmentPage):
    def __init__(self, tab: Workspace, settings: Settings) -> None:
        super().__init__(tab, settings)
        self.table = TextTable(0, "Nothing was found in what these tags can show.")
        self.box.addWidget(self.table)

    def display(self, worked: _Worked) -> None:
        self.table.draw(tables.findings_table(worked.found))


class CatalystPage(AssessmentPage):
    def __init__(self, tab: Workspace, settings: Settings) -> None:
        super().__init__(tab, settings)
        self.trends, self.plot = Table(), Plot()
        self.months = Table(placeholder="The rows have no dates, so there are no months.")
        self.box.addWidget(self.trends)
        self.box.addWidget(split((self.plot, 3), (self.months, 2), vertical=True), 1)

    def display(self, worked: _Worked) -> None:
        found = worked.found
        self.trends.draw(tables.catalysts_table(found).without_empty())
        self.trends.fit_height()
        self.trends.setVisible(any(found.catalysts))
        self.months.draw(tables.months_table(found).without("inlet").without_empty())
        dated = found.readings.clock.dated
        self.plot.start("" if dated else "Row", "Activity (% of the first days')", time=dated)
        for place, catalyst in enumerate(found.catalysts):
            if catalyst:
                self.plot.points(catalyst.positions, catalyst.daily, found.readings.ducts[place].side, place)
        self.plot.setVisible(found.has_catalyst)
        if not any(found.catalysts):
            self.plot.explain("The catalyst's activity is not known. What it needs is listed on the left.")


class SetPointPage(AssessmentPage):
    def __init__(self, tab: Workspace, settings: Settings) -> None:
        super().__init__(tab, settings)
        self.table = Table()
        self.permit = tab.button("Go to the permit", "", lambda: tab.tab_wanted.emit(Tab.EMISSIONS))
        self.box.addWidget(self.table)
        self.box.addWidget(row(self.permit, None))
        self.box.addStretch()

    def display(self, worked: _Worked) -> None:
        found = worked.found
        advice = found.set_point
        self.tab.headline.setText(
            ("Simulated data. " if found.plant.dataset.simulated else "") + advice.sentence
        )
        self.table.setVisible(isinstance(advice, SetPoint))
        if isinstance(advice, SetPoint):
            self.table.draw(advice.table(found.plant.reporting))
            self.table.fit_height()
