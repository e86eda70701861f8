"""The smallest changes of weight that swap two plants, and a slider to try any weight."""

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QSlider

from engine.audit.findings import firmness_sentence
from engine.audit.scoring.firmness import Lever, Swap, levers, swaps, with_weight
from gui.widgets.cells import Cell
from gui.widgets.colours import Tone
from gui.widgets.controls import button, column, label, plain_tip, row, split
from gui.widgets.form import Choice
from gui.widgets.plot import Plot
from gui.widgets.table import Table
from gui.workspaces.scoring.page import Page, View, captioned, number, shortened

_STEPS = 1000
_CURVE_WEIGHTS = np.linspace(0, 1, 11)


class FirmnessPage(Page):
    def __init__(self) -> None:
        super().__init__()
        self._view: View | None = None
        self._swaps: tuple[Swap, ...] = ()
        self._levers: dict[str, Lever] = {}
        self.swaps, self.tried, self.plot = Table(whole_rows=True), Table(), Plot()
        self.swaps.horizontalHeader().setStretchLastSection(True)
        self.lever, self.slider, self.weight = Choice(), QSlider(Qt.Orientation.Horizontal), label(bold=True)
        self.lever.setMinimumWidth(220)
        self.lever.setToolTip(plain_tip("The criterion or indicator whose weight you want to try."))
        self.slider.setRange(0, _STEPS)
        self.slider.setToolTip(
            plain_tip("The other weights keep their proportions. The audit is not changed.")
        )
        self.weight.setMinimumWidth(56)
        reset = button("Reset", "Back to the audit's own weight.", self._show_lever)
        self.trial = column(
            row(label("Try", bold=True), self.lever, self.slider, self.weight, reset),
            split((self.plot, 1), (self.tried, 1)),
        )
        neighbours = captioned("The smallest change of one weight that swaps two neighbours", self.swaps)
        self.set_content(split((neighbours, 1), (self.trial, 2), vertical=True))
        self.swaps.picked.connect(self._show_swap)
        self.lever.chosen.connect(self._show_lever)
        self.slider.valueChanged.connect(lambda step: self._try(step / _STEPS))

    def headline(self, view: View) -> str:
        return firmness_sentence(view.scores, view.year) or f"There are no two plants to rank in {view.year}."

    def display(self, view: View) -> None:
        scores, first = view.scores, self._view is None
        found = self._swaps = swaps(scores, view.year)
        self._view, self._levers = view, {_title(lever): lever for lever in levers(scores)}

        def cell(line: int, at: int) -> Cell | str:
            swap = found[line]
            ahead, behind = (f"{scores.rank[r]}. {scores.rows[r].plant}" for r in (swap.ahead, swap.behind))
            gap = number(scores.score[swap.ahead] - scores.score[swap.behind])
            return (ahead, behind, gap, swap.remedy(scores))[at]

        self.swaps.fill_lazily(("Ahead", "Behind", "Gap", "They would draw level"), len(found), cell)
        self.lever.offer({name: name for name in self._levers})
        if first and found and found[0].lever:
            self.lever.display(_title(found[0].lever))
        self.trial.setVisible(bool(self._levers))
        self._show_lever()

    def _show_swap(self, line: int) -> None:
        swap = self._swaps[line]
        if swap.lever is not None:
            self.lever.display(_title(swap.lever))
            self.row_chosen.emit(swap.behind)
            self._show_lever()
            # The first step past the tie, so that the swap shows.
            self.slider.setValue(int(swap.weight * _STEPS) + (swap.change > 0))

    def _show_lever(self) -> None:
        view, lever = self._view, self._levers.get(self.lever.value)
        if view is None or lever is None:
            return
        curves = np.array([with_weight(view.scores, lever, weight).score for weight in _CURVE_WEIGHTS])
        self.plot.start(f"Weight of {shortened(lever.name, 40)} (%)", "Score")
        for which, at in enumerate(view.leaders()):
            name = shortened(view.scores.rows[at].plant)
            self.plot.line(
                100 * _CURVE_WEIGHTS, curves[:, at], name, which, width=2.5 if at == view.row else 1.3
            )
        self.plot.level(100 * lever.weight, "Audit's weight", vertical=True)
        self._marker = self.plot.level(100 * lever.weight, "Tried", Tone.INK, vertical=True)
        with QSignalBlocker(self.slider):
            self.slider.setValue(round(lever.weight * _STEPS))
        self._try(lever.weight)

    def _try(self, weight: float) -> None:
        assert self._view is not None
        scores = self._view.scores
        tried = with_weight(scores, self._levers[self.lever.value], weight)
        rows = tried.ranking(self._view.year)
        self.weight.setText(f"{weight:.1%}")
        self._marker.setValue(100 * weight)

        def cell(line: int, at: int) -> Cell | str:
            place = rows[line]
            climb = int(scores.rank[place] - tried.rank[place])
            move = Cell(f"{'▲' if climb > 0 else '▼'} {abs(climb)}", tone=Tone.WARNING) if climb else Cell()
            rank = Cell(int(tried.rank[place]) or None)
            return (rank, scores.rows[place].plant, number(tried.score[place]), move)[at]

        self.tried.fill_lazily(("Rank", "Plant", "Score", "Change"), len(rows), cell)


def _title(lever: Lever) -> str:
    return f"{lever.name} (criterion)" if lever.is_criterion else lever.name
