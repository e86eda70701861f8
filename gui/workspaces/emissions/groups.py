"""The page that compares crews, coals, hours, mill patterns or ramps at like load."""

from functools import partial

import numpy as np
from PySide6.QtWidgets import QLineEdit

from engine.core.errors import InputError
from engine.core.table import ResultTable
from engine.core.text import figure, with_unit
from engine.emissions.account import Account
from engine.explain.groups.comparison import GroupComparison, compare_groups
from engine.explain.groups.grouping import SHIFT, groupings, parse_shifts
from engine.project.project import Project
from engine.update.known_effects import known_effects
from gui.widgets.colours import Tone
from gui.widgets.controls import column, label, pages, scrolling, split
from gui.widgets.form import Choice
from gui.widgets.table import Table
from gui.workspace import Workspace
from gui.workspaces.emissions.page import CausePage
from gui.workspaces.emissions.waterfall import RowsPlot

_AXIS_LINES = 3  # Each group has a line of its own, so the chart of many scrolls.


class GroupsPage(CausePage):
    def __init__(self, tab: Workspace) -> None:
        super().__init__(tab)
        self.by = self.form.add(
            Choice(), "Group by", "A label, a named period, the clock, the mills or ramps."
        )
        tip = "The times at which they begin, like 6 14 22:30."
        self.shifts = self.form.add(QLineEdit(placeholderText="Automatic"), "Shifts", tip)
        self.shifts.editingFinished.connect(partial(self.display, None))
        self.plot, self.table = RowsPlot(), Table()
        self.add_saving()
        self.notes, self.worst, self.mills, self.ramps = label(), Table(), Table(), Table()
        self.tables = pages({"Groups": self.table, "Mills by load": self.mills, "Over the limit": self.ramps})
        self._beside = column(self.notes, self.worst)
        chart = scrolling()
        chart.setWidget(self.plot)
        top = split((chart, 1), (self._beside, 1))
        self.box.addWidget(split((top, 5), (self.tables, 4), vertical=True))
        self.tag.chosen.connect(self._choose)
        self.by.chosen.connect(self._choose)
        self._show(({}, "", "Comparing the groups…"))

    def display(self, account: Account | None) -> None:
        asked = self.offer_tags(), self.by.value, self.shifts.text()
        self.tab.compute(partial(_worked_out, self.tab.project, *asked), self._show, "groups")

    def _choose(self) -> None:
        self._draw("Comparing the groups…")
        self.display(None)

    def _show(self, result: tuple[dict[str, str], str, GroupComparison | str]) -> None:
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
        self.announce(found.sentence)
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

    def _draw_effects(self, found: GroupComparison) -> None:
        plot, (tag, figures) = self.plot, found.charted
        plot.start(with_unit("Against the mean at like load", tag.unit), title=tag.title)
        plot.level(0, vertical=True)
        ends = [end for each in figures.values() for end in (each.low, each.high, np.nan)]
        plot.line(ends, np.arange(len(figures)).repeat(3), "95% interval", Tone.MUTED, width=2)
        rows, effects = np.arange(len(figures)), np.array([each.effect for each in figures.values()])
        repeated = np.array([each.repeated for each in found.groups])
        worst = np.array([bool(found.worst and name == found.worst.name) for name in figures])
        plot.points(effects[repeated], rows[repeated], size=9)
        for chosen, key, tone in ((worst, "Worst", Tone.BAD), (~repeated, "May be drift", Tone.MUTED)):
            if np.isfinite(effects[chosen]).any():
                plot.points(effects[chosen], rows[chosen], key, tone, size=12, symbol="d")
        told = [f"{name}: {figure(each.effect, 3) or 'not known'}" for name, each in figures.items()]
        plot.name_rows(list(figures), told)
        plot.view.setMinimumHeight((len(figures) + _AXIS_LINES) * self.fontMetrics().height())


def _worked_out(
    project: Project, tag: str, by: str | None, shifts: str
) -> tuple[dict[str, str], str, GroupComparison | str]:
    """What the rows can be grouped by, which of that is compared, and the comparison or its obstacle."""
    offered: dict[str, str] = {}
    try:
        offered = groupings(project.log)
        by = by if by in offered else next(iter(offered), None)
        if by is None:
            return offered, "", "The rows have no label, clock or load to group them by. Name a period first."
        begins = parse_shifts(shifts) if by == SHIFT else ()
        return offered, by, compare_groups(project.log, tag, by, known_effects(project.unit), begins)
    except InputError as error:
        return offered, by or "", str(error)
