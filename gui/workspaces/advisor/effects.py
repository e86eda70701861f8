"""The table of every control's effect on NOx, and of why it stays."""

from collections.abc import Sequence

from PySide6.QtCore import Qt

from engine.advisor.optimisation.advice import Advice
from engine.advisor.optimisation.what_if import WhatIf
from engine.core.table import Column, ResultTable
from engine.effects.effect import EFFECT_COLUMNS, Effect, Unknown, effects_table
from engine.plant.tag import Tag
from gui.advising.page import TextTable

_MOST_UNFOLDED = 6  # The reasons of more controls would push most of them out of view.


class EffectsTable(TextTable):
    """In a long table each control has one line, and the one that is picked tells its whole reason."""

    def __init__(self) -> None:
        super().__init__(len(EFFECT_COLUMNS))
        self.setTextElideMode(Qt.TextElideMode.ElideRight)
        self.picked.connect(self.resizeRowsToContents)

    def sizeHintForRow(self, row: int) -> int:
        folded = self.cells.rowCount() > _MOST_UNFOLDED and row != max(self.currentIndex().row(), 0)
        return self.verticalHeader().defaultSectionSize() if folded else super().sizeHintForRow(row)

    def display(self, advice: Advice | None, what_if: WhatIf | None) -> None:
        """Until there is advice, the sliders' evidence says what is known. Advice puts its moves first."""
        if advice and advice.effects:
            reasons = [
                advice.reason(e.tag.name) if e.tag.name in advice.withheld else "" for e in advice.effects
            ]
            rows = sorted(zip(advice.effects, reasons, strict=True), key=lambda row: bool(row[1]))
            self._list(advice.nox.tag, rows)
        elif what_if:
            self._list(what_if.surface.unit.target, what_if.effects)
        else:
            self.fill([], [])
        self.setVisible(self.cells.rowCount() > 0)

    def _list(self, target: Tag, effects: Sequence[tuple[Effect | Unknown, str]]) -> None:
        table = effects_table(target, [effect for effect, _ in effects])
        rows = [{**row, "reason": reason} for row, (_, reason) in zip(table.rows, effects, strict=True)]
        self.draw(ResultTable([*EFFECT_COLUMNS, Column("reason", "Why it stays")], rows))
