"""The table of every control's effect on NOx, and of why it stays."""

from PySide6.QtCore import Qt

from engine.advisor.optimisation.advice import Advice, controls_table
from engine.advisor.optimisation.what_if import WhatIf
from engine.effects.effect import EFFECT_COLUMNS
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
            self.draw(advice.controls)
        elif what_if:
            surface, evidence = what_if.surface, what_if.surface.evidence
            effects = what_if.faceplates.named(evidence.effects(surface.points[0], surface.levels[0, 0]))
            self.draw(
                controls_table(surface.unit.target, effects, [each.doubt for each in evidence.controls])
            )
        else:
            self.fill([], [])
        self.setVisible(self.cells.rowCount() > 0)
