"""What the Scoring tab's pages share."""

from dataclasses import dataclass, replace
from math import isnan

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.audit.findings import ranking_sentence
from engine.audit.lssvm.applying import Verdicts
from engine.audit.scoring.scores import Scores
from gui.widgets.cells import Cell
from gui.widgets.colours import Colour, Tone
from gui.widgets.controls import column, label

PLANTS_DRAWN = 6
METHOD_COLOURS: tuple[Colour, ...] = (1, 3, 5, Tone.MUTED)
"""Of the evaluator's trials, in their order."""


@dataclass(frozen=True)
class View:
    """The scores, and the row whose plant and year the user is looking at."""

    scores: Scores
    row: int

    @property
    def year(self) -> int:
        return self.scores.rows[self.row].year

    def leaders(self, most: int = PLANTS_DRAWN) -> list[int]:
        """The year's best rows. The chosen one takes the last place if it is not among them."""
        rows = self.scores.ranking(self.year)[:most]
        return rows if self.row in rows else [*rows[:-1], self.row]


class Page(QWidget):
    """`edit_wanted` carries a label and a function of the audit, `row_chosen` a row's position."""

    edit_wanted = Signal(str, object)
    row_chosen = Signal(int)

    about_evaluator = False

    def set_content(self, content: QWidget) -> None:
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 4, 4, 4)
        layout.addWidget(content)

    def display(self, view: View) -> None:
        raise NotImplementedError

    def headline(self, view: View) -> str:
        return ranking_sentence(view.scores, view.year)


def captioned(caption: str, *widgets: QWidget) -> QWidget:
    return column(label(caption, bold=True), *widgets, spacing=3)


def number(value: float | None, form: str = ".4f", *, bold: bool = False) -> Cell:
    """A cell that shows the number in this format and copies it in full."""
    if value is None or isnan(value):
        return Cell()
    return Cell(float(value), format(value, form), bold=bold)


def shortened(name: str, most: int = 26) -> str:
    return name if len(name) <= most else name[: most - 1].rstrip() + "…"


def evaluator_cell(evaluated: Verdicts, row: int) -> Cell:
    """The evaluator's value, flagged where a new row lies outside its experience."""
    cell = number(evaluated.predicted[row])
    if evaluated.roles[row] == "new" and (caution := evaluated.cautions[row]):
        return replace(
            cell, text=f"? {cell.text}", tone=Tone.WARNING, tooltip=f"Doubtful: this row is {caution}."
        )
    return cell
