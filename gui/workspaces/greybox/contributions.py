"""The terms' contributions over time."""

from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.core.arrays import FloatArray
from engine.core.text import with_unit
from engine.greybox.equation import Equation
from engine.greybox.format import TermAccount, account_for
from engine.study.trained import TrainedModel
from gui.widgets.assessment import start_model_trend, with_gaps
from gui.widgets.cells import Cell
from gui.widgets.controls import split
from gui.widgets.plot import Plot
from gui.widgets.table import Table

_SHOWN_AT_FIRST = 4


class ContributionsPage(QWidget):
    """A dozen lines cannot be told apart, so the largest terms are ticked at first."""

    def __init__(self) -> None:
        super().__init__()
        self.plot = Plot("Once there is an equation, each term's part in the output is drawn here.")
        self.terms = Table(whole_rows=True, placeholder="The terms are listed here.")
        self.terms.horizontalHeader().setStretchLastSection(True)
        self.terms.toggled.connect(self._toggle)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(split((self.plot, 7), (self.terms, 3), vertical=True))
        self._shown: tuple[TrainedModel, Equation, FloatArray] | None = None
        self._accounts: list[TermAccount] = []
        self._ticked: set[int] = set()

    def show_nothing(self) -> None:
        self._shown = None
        self.plot.start()
        self.terms.fill([], [])

    def show_parts(self, model: TrainedModel, equation: Equation, parts: FloatArray) -> None:
        if self._shown is None or self._shown[1] is not equation:
            self._accounts = account_for(equation, model.step_s)
            self._ticked = set(range(len(parts))[:_SHOWN_AT_FIRST])
        self._shown = (model, equation, parts)
        self._draw()

    def _toggle(self, term: int, _: int, ticked: bool) -> None:
        self._ticked = self._ticked | {term} if ticked else self._ticked - {term}
        self._draw()

    def _draw(self) -> None:
        if self._shown is None:
            return
        model, _, parts = self._shown
        axis = with_unit(f"Change in steady {model.target_tag.title}", model.target_tag.unit)
        title = "Each term, from its mean" + (" (simulated)" if model.simulated else "")
        x = start_model_trend(self.plot, model, range(len(model.signals)), axis, title)
        for place, term in enumerate(sorted(self._ticked)):
            times, values = with_gaps(x, parts[term])
            self.plot.line(times, values, f"Term {term + 1}", place)
        rows = [
            [
                Cell(f"Term {term + 1}", checked=term in self._ticked),
                Cell(account.share, f"{account.share:.0%}"),
                Cell(account.formula, tooltip=account.meaning),
            ]
            for term, account in enumerate(self._accounts)
        ]
        self.terms.fill(["Drawn", "Share", "Formula"], rows)
