"""A test's runs on its trend and in a table, where they can be corrected by hand."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pyqtgraph as pg

from engine.advisor.tuning.evaluation import TuningDay
from engine.advisor.tuning.runs import Run, with_new_run
from engine.core.errors import InputError
from engine.effects.effect import is_tested
from engine.plant.tag import Role
from engine.plant.timeline import parse_position
from gui.advising.periods import TimePlot
from gui.widgets.cells import Cell, Entry, Value
from gui.widgets.colours import Tone, colour
from gui.widgets.controls import column, label, row
from gui.widgets.form import Choice
from gui.widgets.table import Table
from gui.workspace import Workspace

_FROM, _TO = 1, 2
_AXIS_WIDTH = 62  # The same for both plots, so that their times line up.


class RunsEditor:
    """`plots` and `panel` are placed by the page. `correct` is given the runs as the user wants them."""

    def __init__(self, tab: Workspace, correct: Callable[[Sequence[Run]], None]) -> None:
        self._tab, self._correct = tab, correct
        self._day: TuningDay | None = None
        self.nox = TimePlot("Drop the export of the test day here.")
        self.other, self.tags = TimePlot("The controls' steps are drawn here."), Choice()
        self.table = Table(placeholder="The runs that are found in the export are listed here.")
        self.regions: list[Any] = []
        self.other.item.setXLink(self.nox.item)
        self.tags.setMinimumContentsLength(14)
        self.tags.chosen.connect(lambda: self.display(self._day))
        self.table.entered.connect(lambda entries: tab.attempt(partial(self._typed, entries)))
        self.table.toggled.connect(
            lambda run, _, used: tab.attempt(partial(self._change, {run: {"used": used}}))
        )
        buttons = (
            tab.button("Add a run", "Put a run into the longest gap, or split the selected one.", self._add),
            tab.button("Delete", "Delete the selected runs.", self._delete),
        )
        hint = label("Drag a run's edges on the trend, type its times, or untick it.")
        shown = label("Lower trend")
        shown.setWordWrap(False)
        self.plots = column(self.nox, self.other, spacing=0)
        self.panel = column(self.table, row(*buttons, hint, shown, self.tags))

    def display(self, day: TuningDay | None) -> None:
        self._day, self.regions = day, []
        self.panel.setEnabled(day is not None)
        if day is None:
            self.nox.start()
            self.other.start()
            self.table.fill([], [])
            return
        trend, shown = day.trend, day.findings.shown_tags
        tested = [each.tag.actuator for each in day.findings.outputs[0].effects if is_tested(each)]
        tags = {name: trend.series(name)[0] for name in shown}
        controls_first = sorted(
            shown, key=lambda n: (tags[n].role is not Role.CONTROL, tags[n].actuator not in tested)
        )
        self.tags.offer(self._tab.project.plant.recipe.titles(controls_first))
        for plot, name in ((self.nox, trend.outputs[0].name), (self.other, self.tags.value)):
            tag, values = trend.series(name)
            plot.begin(tag, trend.time_axis)
            plot.item.getAxis("left").setWidth(_AXIS_WIDTH)
            plot.line(plot.places(trend.positions), values, "", Tone.INK if plot is self.nox else 1)
        for number, run in enumerate(day.runs):
            shade = Tone.BAD if day.remark(number) else 0
            edges = self.nox.places((run.start, run.end))
            region = pg.LinearRegionItem(edges, brush=colour(shade, 0.15), pen=pg.mkPen(colour(shade, 0.6)))
            pg.InfLineLabel(
                region.lines[0],
                str(number + 1),
                position=0.92,
                color=colour(Tone.INK),
                anchors=[(0, 0.5)] * 2,
            )
            region.sigRegionChangeFinished.connect(partial(self._dragged, number))
            self.regions.append(self.nox.add(region))
        headers, rows = day.listing
        self.table.fill(
            headers, [self._cells(run, values) for run, values in zip(day.runs, rows, strict=True)]
        )

    def _cells(self, run: Run, values: Sequence[Value]) -> list[Cell]:
        first = Cell(str(values[0]), checked=run.used)
        return [first, *(Cell(value, editable=n in (_FROM, _TO)) for n, value in enumerate(values) if n)]

    def _dragged(self, number: int, region: Any) -> None:
        start, end = map(self.nox.position, region.getRegion())
        self._tab.attempt(partial(self._change, {number: {"start": start, "end": end}}))

    def _typed(self, entries: list[Entry]) -> None:
        changes: dict[int, dict[str, Any]] = {}
        for entry in entries:
            position = parse_position(entry.text, bool(self._day and self._day.trend.time_axis))
            changes.setdefault(entry.row, {})["start" if entry.column == _FROM else "end"] = position
        self._change(changes)

    def _change(self, changes: dict[int, dict[str, Any]]) -> None:
        if self._day:
            self._correct(
                [replace(run, **changes.get(number, {})) for number, run in enumerate(self._day.runs)]
            )

    def _add(self) -> None:
        if self._day:
            self._correct(
                with_new_run(self._day.trend, self._day.runs, next(iter(self.table.selected_rows()), None))
            )

    def _delete(self) -> None:
        if not (selected := self.table.selected_rows()):
            raise InputError("No run is selected. Click one in the table first.")
        if self._day:
            self._correct([run for number, run in enumerate(self._day.runs) if number not in selected])
