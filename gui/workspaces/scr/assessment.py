"""The pages that show the SCR's assessment, and the settings that they share."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QGridLayout

from engine.core.errors import InputError
from engine.core.table import Kind
from engine.data.scr_settings import ScrSettings
from engine.data.treatment import usual_slip_ppm
from engine.project.project import PlantUnit, Project
from engine.scr import tables
from engine.scr.assessment import Assessment
from engine.scr.set_point import SetPoint
from engine.scr.wording import headline, not_known, sentences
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
    over_time: tables.Curves
    by_load: tables.Curves


class Settings:
    """They keep the last assessment, so that turning a page does not work it out again."""

    def __init__(self, tab: Workspace) -> None:
        self.form = form = inner_form()
        self.last: _Worked | None = None
        tip = "Advice keeps it too, and the permit can lower it. It needs a slip analyser."
        slip = form.number("slip_ppm", "Slip limit", tip, (0.1, 100), decimals=1, unit="ppm", none="Usual")
        tip = "The lowest gas temperature for dosing, from the maker."
        coldest = form.number("lowest_celsius", "Coldest gas", tip, (100, 1200), unit="°C", none="Usual")
        self._boxes = slip, coldest
        self.caption, self.unknown = form.add(label("Not known", bold=True)), form.add(label())
        tab.bind(form, self._read, self._written)

    def show(self, unit: PlantUnit, found: Assessment) -> None:
        slip, coldest = self._boxes
        slip.setEnabled(bool(slip_analysers(unit)))
        slip.setSpecialValueText(f"Usual: {usual_slip_ppm(found.plant.dataset, found.plant.recipe):g} ppm")
        coldest.setSpecialValueText(
            "Usual" if found.plant.scr.lowest_celsius else f"Usual: {found.lowest_celsius:g} °C"
        )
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

    def headline(self, found: Assessment) -> str:
        return headline(found)

    def refresh(self) -> None:
        last, unit = self.settings.last, self.tab.project.unit
        if last and last.unit.data is unit.data and last.unit.advisor.settings == unit.advisor.settings:
            self.tab.cancel("assessment")
            self._show(last)
        else:
            self.settings.last = None
            self.tab.headline.setText("Assessing the SCR…")
            self.tab.compute(partial(_worked_out, self.tab.project), self._show, "assessment")

    def act(self) -> None:
        if not (worked := self.settings.last):
            raise InputError("There is no assessment to save.")
        if path := ask_save_path(self, "Save the SCR's report", f"{self.tab.document.name} SCR.xlsx"):
            wait_for(self, "Saving…", partial(_write, worked, path))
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
        tab.headline.setText("Simulated data. " * found.plant.dataset.simulated + self.headline(found))
        tab.warnings.tell(sentences(found, [each for each in found.findings if each.ongoing]))
        self.settings.show(result.unit, found)
        self.display(result)


def _worked_out(project: Project) -> _Worked | str:
    try:
        found = assess_unit(project.unit, project.plant)
    except InputError as error:
        return str(error)
    _ = found.set_point
    return _Worked(project.unit, found, tables.over_time(found, _MEANS_DRAWN), tables.against_load(found))


def _write(worked: _Worked, path: Path) -> None:
    # Imported here, so that the tab opens without loading the spreadsheet library.
    from engine.reports.scr import write_scr

    write_scr(worked.found, worked.unit.title, path)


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
        curves = worked.over_time if self.over_time else worked.by_load
        figures, is_time = curves.figures, curves.axis.kind is Kind.MOMENT
        self.plots += [Plot() for _ in range(len(figures) - len(self.plots))]
        across = _PLOTS_ACROSS if len(figures) > 3 or not self.over_time else 1
        for place in range(_PLOTS_ACROSS):
            self._grid.setColumnStretch(place, place < across)
        for place, plot in enumerate(self.plots):
            self._grid.addWidget(plot, *divmod(place, across))
            plot.setVisible(place < len(figures))
            plot.item.setXLink(self.plots[0].item if place else None)
        for plot, (figure, lines) in zip(self.plots, figures.items(), strict=False):
            plot.start("" if is_time else curves.axis.title, title=figure.title, time=is_time)
            for place, (name, values) in enumerate(lines.items()):
                key = (name or "Outlet") if len(lines) > 1 else ""
                colour = Tone.MUTED if name == tables.STACK else place
                line = plot.line(curves.x, values, key, colour, width=1 if self.over_time else 2)
                line.tag = tables.tag_behind(found, figure.key, name)
            if self.over_time:
                plot.follow(line.tag, first_row=0)
            if figure.key == "slip":
                plot.level(found.slip_limit, "Limit", Tone.INK)
            if not len(curves.x):
                plot.explain("No tag is known to be the load. Say which is in the Data tab.")


class FindingsPage(AssessmentPage):
    def __init__(self, tab: Workspace, settings: Settings) -> None:
        super().__init__(tab, settings)
        self.table = TextTable(0, "Nothing was found in what these tags can show.")
        self.table.add_link("Why?", lambda row: tab.attempt(partial(self._explain, row)))
        self.box.addWidget(self.table)

    def display(self, worked: _Worked) -> None:
        self.table.draw(tables.findings_table(worked.found))

    def _explain(self, row: int) -> None:
        if worked := self.settings.last:
            if not (subject := worked.found.subject(worked.found.findings[row])):
                raise InputError("This finding has no tag of its own to explain.")
            self.tab.explain(*subject)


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
        self.months.draw(tables.months_table(found).without("hours", "inlet", "molar_ratio").without_empty())
        curves, dated = tables.by_day(found), found.readings.clock.dated
        self.plot.start("" if dated else "Row", "Activity (% of the first days')", time=dated)
        for place, (name, values) in enumerate(curves.figures.get(tables.ACTIVITY, {}).items()):
            self.plot.points(curves.x, values, name, place)
        self.plot.follow(tables.tag_behind(found, "outlet", tables.STACK), first_row=0)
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

    def headline(self, found: Assessment) -> str:
        return found.set_point.sentence

    def display(self, worked: _Worked) -> None:
        found = worked.found
        advice = found.set_point
        self.table.setVisible(isinstance(advice, SetPoint))
        if isinstance(advice, SetPoint):
            self.table.draw(advice.table(found.plant.reporting))
            self.table.fit_height()
