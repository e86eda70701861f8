"""The page that compares crews, coals, hours, mill patterns or ramps at like load."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit

from engine.core.errors import InputError
from engine.core.table import ResultTable
from engine.core.text import figure, with_unit
from engine.emissions.account import Account
from engine.explain.groups.comparison import GroupComparison, compare_groups
from engine.explain.groups.grouping import SHIFT, groupings, parse_period, parse_shifts
from engine.plant.timeline import has_time_axis
from engine.project.project import Project
from engine.update.known_effects import known_effects
from gui.widgets.colours import Tone
from gui.widgets.controls import AtLeast, column, label, pages, scrolling, split
from gui.widgets.form import Choice
from gui.widgets.rows_plot import RowsPlot
from gui.widgets.table import Table
from gui.workspace import Workspace
from gui.workspaces.emissions.page import CausePage

_AXIS_LINES = 3  # Each group has a line of its own, so the chart of many scrolls.
_MOST_STACKED = 10  # Groups. With more, the chart and the table each need a laptop's whole height.
_WAIT = "Comparing the groups…"


class GroupsPage(CausePage):
    def __init__(self, tab: Workspace) -> None:
        super().__init__(tab)
        self.by = self.form.add(
            Choice(), "Group by", "A label, a named period, the clock, the mills or ramps."
        )
        tip = "The times at which they begin, like 6 14 22:30."
        self.shifts = self.form.add(QLineEdit(placeholderText="Automatic"), "Shifts", tip)
        tip = "A time like 2024-03-14 08:00, or a row number. Leave it empty for all rows."
        self.start, self.end = (self.form.add(QLineEdit(), name, tip) for name in ("From", "To"))
        for line in (self.shifts, self.start, self.end):
            line.editingFinished.connect(partial(self.display, None))
            tab.document.replaced.connect(line.clear)
        self._grounds: object = None
        self.plot, self.table = RowsPlot(), Table()
        self.add_saving()
        self.notes, self.worst, self.mills, self.ramps = label(), Table(), Table(), Table()
        self.tables = pages({"Groups": self.table, "Mills by load": self.mills, "Over the limit": self.ramps})
        self._beside = column(self.notes, self.worst)
        chart = scrolling()
        chart.setWidget(AtLeast(self.plot, 0))
        self._top = split((chart, 1), (self._beside, 1))
        self._panes = split((self._top, 1), (self.tables, 1), vertical=True)
        self.box.addWidget(self._panes)
        for choice in (self.tag, self.by):
            choice.chosen.connect(lambda: self.display(None))
        self._show(None, ({}, "", _WAIT))

    def display(self, account: Account | None) -> None:
        project, typed = (
            self.tab.project,
            (line.text().strip() for line in (self.shifts, self.start, self.end)),
        )
        asked = self.offer_tags(), self.by.value, *typed
        if (
            grounds := (project.plant, project.log.saved, known_effects(project.unit), asked)
        ) != self._grounds:
            self._grounds = None
            self._draw(_WAIT)
            self.tab.compute(partial(_worked_out, project, *asked), partial(self._show, grounds), "groups")

    def _show(self, grounds: object, result: tuple[dict[str, str], str, GroupComparison | str]) -> None:
        self._grounds = grounds
        self.by.offer(result[0])
        self.by.display(result[1])
        self.form.set_row_visible(self.shifts, result[1] == SHIFT)
        self._draw(result[2])

    def _draw(self, found: GroupComparison | str) -> None:
        self.found = None if isinstance(found, str) else found
        self.tables.setVisible(self.found is not None)
        self._beside.hide()
        if isinstance(found, str):
            self.announce(found)
            self.plot.explain(found)
            return
        self.announce(found.sentence, found.warnings)
        self.start.setPlaceholderText(found.start)
        self.end.setPlaceholderText(found.end)
        self.table.draw(found.table)
        for table, part in ((self.worst, found.worst), (self.mills, found.mills), (self.ramps, found.ramps)):
            table.draw(part.table if part else ResultTable((), ()))
        for table in (self.mills, self.ramps):
            self.tables.setTabVisible(self.tables.indexOf(table), bool(table.cells.rowCount()))
        self.notes.setText("\n\n".join(found.notes))
        self.notes.setVisible(bool(found.notes))
        self.worst.setVisible(has_habits := bool(self.worst.cells.rowCount()))
        self._beside.setVisible(has_habits or bool(found.notes))
        self._draw_effects(found)
        if found.worst:
            place = [each.name for each in found.listed].index(found.worst.name)
            self.table.scrollTo(self.table.cells.index(place, 0))
        is_stacked, ways = (
            len(found.groups) <= _MOST_STACKED,
            (Qt.Orientation.Horizontal, Qt.Orientation.Vertical),
        )
        self._panes.setOrientation(ways[is_stacked])
        self._panes.setSizes([4400, 5600] if is_stacked else [3500, 6500])
        self._top.setOrientation(ways[not is_stacked])
        self._top.setSizes([5000, 5000] if is_stacked else [9000, 1000])

    def _draw_effects(self, found: GroupComparison) -> None:
        plot, (tag, figures) = self.plot, found.charted
        plot.start(with_unit("Against the mean at like load", tag.unit), title=tag.title)
        plot.level(0, vertical=True)
        ends = [end for each in figures.values() for end in (each.low, each.high, np.nan)]
        plot.line(ends, np.arange(len(figures)).repeat(3), "95% interval", Tone.MUTED, width=2)
        rows, effects = np.arange(len(figures)), np.array([each.effect for each in figures.values()])
        repeated = np.array([each.repeated for each in found.listed])
        worst = np.array([bool(found.worst and name == found.worst.name) for name in figures])
        plot.points(effects[repeated], rows[repeated], size=9)
        top = worst, found.superlative.capitalize(), Tone.BAD if found.superlative == "worst" else Tone.INK
        for chosen, key, tone in (top, (~repeated, "Too few runs", Tone.MUTED)):
            if np.isfinite(effects[chosen]).any():
                plot.points(effects[chosen], rows[chosen], key, tone, size=12, symbol="d")
        told = [f"{name}: {figure(each.effect, 3) or 'not known'}" for name, each in figures.items()]
        plot.name_rows(list(figures), told)
        plot.view.setMinimumHeight((len(figures) + _AXIS_LINES) * self.fontMetrics().height())


def _worked_out(
    project: Project, tag: str, by: str | None, shifts: str, start: str, end: str
) -> tuple[dict[str, str], str, GroupComparison | str]:
    """What the rows can be grouped by, which of that is compared, and the comparison or its obstacle."""
    offered: dict[str, str] = {}
    try:
        offered = groupings(project.log)
        by = by if by in offered else next(iter(offered))
        begins = parse_shifts(shifts) if by == SHIFT else ()
        span = parse_period(start or None, end or None, has_time_axis(project.plant.dataset))
        return offered, by, compare_groups(project.log, tag, by, known_effects(project.unit), begins, span)
    except InputError as error:
        return offered, by or "", str(error)
