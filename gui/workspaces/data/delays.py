"""The delay finder's table, and the evidence for each input."""

import numpy as np

from engine.core.errors import InputError
from engine.core.text import counted
from engine.data.analysis.delays import LONGEST_DELAY, SIGNIFICANT, Delay, Delays, delay_rows, find_delays
from engine.data.plant import PlantData
from engine.plant.timeline import rows_text
from gui.widgets.cells import Cell
from gui.widgets.colours import Tone
from gui.widgets.controls import row, split
from gui.widgets.plot import Plot
from gui.widgets.table import Table
from gui.workspace import Workspace
from gui.workspaces.data.page import Page, hint, tag_label

_PURPOSE = (
    "Find how long after each input moves the target begins to answer, from the rows before the test period. "
    "The models choose their delays themselves; these are for you to check against what you know of the "
    "plant."
)


class DelaysPage(Page):
    def __init__(self, tab: Workspace) -> None:
        super().__init__(tab)
        self.table, self.plot, self.sentence = Table(whole_rows=True), Plot(), hint("")
        self.table.horizontalHeader().setStretchLastSection(True)
        self.table.placeholder = "Press 'Find delays' to list each input's delay here."
        self.table.picked.connect(self._plot)
        self._delays: Delays | None = None
        self._found_for: tuple[str, PlantData] | None = None
        find = tab.button(
            "Find delays", f"Try every delay up to {LONGEST_DELAY} rows for each input.", self._find
        )
        self.box.addWidget(row(find, self.sentence))
        self.box.addWidget(split((self.table, 4), (self.plot, 3)), 1)

    def refresh(self) -> None:
        if self._found_for is None:
            self._show(None)
            return
        target, earlier = self._found_for
        plant = self.plant
        self.compute(
            lambda _: (
                target == plant.recipe.target and earlier.fingerprint(target) == plant.fingerprint(target)
            ),
            lambda current: self._show(self._delays if current else None),
        )

    def _find(self) -> None:
        plant = self.plant
        target = plant.recipe.target
        if target is None or not plant.recipe.inputs:
            raise InputError("Choose a target and at least one input first.")

        def land(delays: Delays) -> None:
            self._delays, self._found_for = delays, (target, plant)
            self.tab.update_view()

        self.compute(
            lambda prepared: delay_rows(prepared.signals(target, plant.recipe.inputs), prepared.periods),
            lambda signals: self.tab.run("Looking for delays", find_delays, signals, done=land),
            "delays",
        )

    def _show(self, delays: Delays | None) -> None:
        rows = [self._cells(delay, delays.step_s) for delay in delays.inputs] if delays else []
        self.table.fill(("Input", "Delay", "Could be", "Target then"), rows)
        self.plot.explain("The evidence for the selected input is drawn here.")
        if delays is None:
            self.sentence.setText(_PURPOSE)
            return
        found = sum(delay.found for delay in delays.inputs)
        target = self.recipe.title(self.recipe.target)
        sentence = f"'{target}' clearly answers {found} of {counted(len(rows), 'input')}"
        if found and delays.time_constant >= 1:
            time_constant = rows_text(round(delays.time_constant), delays.step_s)
            sentence += f", with a time constant of about {time_constant}"
        self.sentence.setText(
            f"{sentence}. An input that always moves with others shows no delay of its own."
        )
        strongest = max(range(len(rows)), key=lambda row: delays.inputs[row].evidence.max())
        self.table.selectRow(strongest)
        self._plot(strongest)

    def _cells(self, delay: Delay, step_s: float | None) -> list[Cell]:
        name = tag_label(self.recipe.tag(delay.tag))
        if not delay.found:
            return [Cell(name, tone=Tone.MUTED), Cell("unclear", tone=Tone.MUTED), Cell(), Cell()]
        earliest, latest = rows_text(delay.earliest, step_s), rows_text(delay.latest, step_s)
        if delay.latest == len(delay.evidence) - 1:
            span = Cell(
                "longer",
                tone=Tone.WARNING,
                tooltip="The search ends here. Average over a longer time to look further.",
            )
        else:
            span = Cell("" if earliest == latest else f"{earliest} to {latest}")
        return [
            Cell(name),
            Cell(rows_text(delay.rows, step_s), bold=True),
            span,
            Cell(
                "rises" if delay.rising else "falls",
                tooltip="What the target does when this input is raised.",
            ),
        ]

    def _plot(self, row: int) -> None:
        if self._delays is None:
            return
        delay, step_s = self._delays.inputs[row], self._delays.step_s
        unit, size = "rows", 1.0
        if step_s:
            unit = "s" if step_s < 10 else "min" if step_s < 3600 else "h"
            size = step_s / {"s": 1, "min": 60, "h": 3600}[unit]
        self.plot.start(
            f"Delay ({unit})", "Evidence (noise variances)", title=tag_label(self.recipe.tag(delay.tag))
        )
        self.plot.line(size * np.arange(len(delay.evidence)), delay.evidence, width=2)
        self.plot.level(SIGNIFICANT, "Clear above this")
