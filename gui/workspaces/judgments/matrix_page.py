"""The matrix view: quick by keyboard, and takes a block pasted from Excel."""

import textwrap
from collections.abc import Sequence
from itertools import combinations
from math import isnan

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QAbstractItemDelegate, QVBoxLayout, QWidget

from engine.audit.ahp.conventions import Merging, in_words, ratio_text
from engine.audit.ahp.matrix_edits import with_cells, with_pasted_matrix
from engine.audit.ahp.repair import Repair
from engine.importing.dataset import name_key
from gui.widgets.cells import Cell, Entry, pasted_cells
from gui.widgets.colours import Tone
from gui.widgets.controls import column, label, split
from gui.widgets.table import Table
from gui.workspaces.judgments.context import Edits, View, percent
from gui.workspaces.judgments.verdict import Verdict

# Headings wrap at this width, to keep the columns narrow.
_HEADER_LETTERS = 15
_HINT = (
    "Type how many times as important the row is as the column: 1 equally, 3 moderately, 5 strongly, "
    "7 very strongly, 9 extremely. Type 1/3 where the column wins."
)
_MERGED_HINTS = {
    Merging.JUDGMENTS: "The experts' judgments, merged. To change one, choose its expert on the left.",
    Merging.WEIGHTS: "The experts' judgments, merged for comparison only: the audit uses the mean of the "
    "experts' own weights, which the page 'Experts' shows.",
}


class _Grid(Table):
    """Enter moves on to the next pair. `named_block` carries a pasted matrix that brings its own names."""

    named_block = Signal(str)

    def paste(self) -> None:
        names = set(map(name_key, self.cells.row_headers))
        if any(name_key(text) in names for row in pasted_cells() for text in row if not text.isdigit()):
            self.named_block.emit(QGuiApplication.clipboard().text())
        else:
            super().paste()

    def closeEditor(self, editor: QWidget, hint: QAbstractItemDelegate.EndEditHint) -> None:
        super().closeEditor(editor, hint)
        if hint is QAbstractItemDelegate.EndEditHint.SubmitModelCache:
            here = self.currentIndex().row(), self.currentIndex().column()
            pairs = list(combinations(range(self.cells.rowCount()), 2))
            if here[0] > here[1]:
                pairs = sorted((column, row) for row, column in pairs)
            self.setCurrentIndex(self.cells.index(*next((pair for pair in pairs if pair > here), here)))


class MatrixPage(QWidget):
    def __init__(self, edits: Edits) -> None:
        super().__init__()
        self._edits = edits
        self._view: View | None = None
        self.table = _Grid()
        self.table.setAlternatingRowColors(False)
        self.table.setAccessibleName("Judgment matrix")
        self.table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignCenter)
        self._hint, self.words = label(), label(bold=True)
        self.verdict = Verdict(edits)
        self.table.entered.connect(self._enter)
        self.table.named_block.connect(self._paste)
        self.table.selectionModel().currentChanged.connect(self._say)
        self._upper = column(self._hint, self.table, self.words)
        QVBoxLayout(self).addWidget(split((self._upper, 2), (self.verdict, 1), vertical=True))

    def display(self, view: View, repairs: Sequence[Repair]) -> None:
        self._view = view
        self._upper.setVisible(bool(view.compared))
        # Once the expert has the knack, a small screen needs the room more.
        self._hint.setVisible(not (view.expert and view.opinion.result))
        self._hint.setText(_HINT if view.expert else _MERGED_HINTS[view.panel.merging])
        names, result = view.compared, view.opinion.result
        blamed = {frozenset((repair.row, repair.column)) for repair in repairs}
        rows = []
        for row in range(len(names)):
            cells = [_cell(view, row, at, frozenset((row, at)) in blamed) for at in range(len(names))]
            weight = percent(result.weights[row] if result else None, bold=True)
            rows.append([*cells, weight])
        headers = [
            textwrap.fill(name, _HEADER_LETTERS, break_long_words=not name.isascii()) for name in names
        ]
        self.table.fill([*headers, "Weight"], rows, names)
        if not self.table.currentIndex().isValid() and len(names) > 1:
            self.table.setCurrentIndex(self.table.cells.index(0, 1))
        self._say()
        self.verdict.display(view, repairs)

    def _say(self) -> None:
        index = self.table.currentIndex()
        tip = self.table.cells.cell(index.row(), index.column()).tooltip if index.isValid() else ""
        self.words.setText(tip.partition("\n")[0] or " ")

    def _enter(self, entries: list[Entry]) -> None:
        if (view := self._view) and view.expert:
            cells = [(entry.row, entry.column, entry.text) for entry in entries]
            self._edits.expert("Enter judgments", view.expert, lambda old: with_cells(old, view.group, cells))

    def _paste(self, text: str) -> None:
        if (view := self._view) and view.expert:
            self._edits.expert("Paste matrix", view.expert, lambda e: with_pasted_matrix(e, view.group, text))


def _cell(view: View, row: int, column: int, blamed: bool) -> Cell:
    if row == column:
        return Cell(1, tone=Tone.MUTED)
    a, b, value = view.group.names[row], view.group.names[column], float(view.opinion.matrix[row, column])
    editable = view.expert is not None
    if isnan(value):
        question = f"How many times as important is '{a}' as '{b}'?"
        estimate = view.opinion.result and f"({ratio_text(view.opinion.result.filled[row, column])})"
        note = "\nThe value in brackets is estimated from the other judgments." if estimate else ""
        return Cell(value, estimate or "", question + note, Tone.MUTED, editable=editable)
    judgment = view.expert and view.expert.judgment(view.group.keys[row], view.group.keys[column])
    tip, tone = f"{in_words(a, b, value)}.", Tone.BAD if blamed else None
    if judgment and judgment.original:
        tip, tone = f"{tip}\nThe first answer was {ratio_text(judgment.original)}.", tone or Tone.WARNING
    return Cell(value, ratio_text(value), tip, tone, editable=editable)
