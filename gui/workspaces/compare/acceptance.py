"""The acceptance check in the manner of PS-16."""

import numpy as np
from PySide6.QtWidgets import QSplitter

from engine.core.errors import InputError
from engine.core.text import with_unit
from engine.evaluation.acceptance import BLOCKS_PER_LEVEL, LEVELS, Criterion
from engine.study.diagnosis import acceptance_of
from engine.study.trained import TrainedModel
from gui.widgets.cells import Cell
from gui.widgets.colours import Tone
from gui.widgets.controls import column, label
from gui.widgets.plot import Plot
from gui.widgets.table import Table

_RESULTS = {
    True: Cell("Passes", tone=Tone.GOOD),
    False: Cell("Fails", tone=Tone.BAD),
    None: Cell("Unit unknown", tone=Tone.WARNING),
}


class AcceptancePage(QSplitter):
    def __init__(self) -> None:
        super().__init__(childrenCollapsible=False)
        self.summary, self.criteria, self.blocks = label(), Table(), Plot()
        self.summary.setMargin(6)
        self.criteria.horizontalHeader().setStretchLastSection(True)
        self.addWidget(column(self.summary, self.criteria))
        self.addWidget(self.blocks)
        self.setSizes([5500, 4500])

    def show_model(self, model: TrainedModel, load: int) -> None:
        try:
            check = acceptance_of(model, load)
        except InputError as error:
            self.summary.setText(str(error))
            self.criteria.fill([], [])
            self.blocks.start()
            return
        across = model.input_tags[load].name
        advice = (
            "" if check.in_ppm else " Set its unit to ppm or mg/Nm³ in the Data tab for the exact limits."
        )
        self.summary.setText(
            f"{check.verdict} It compares {len(check.model)} block means of {model.target} in the test "
            f"period, across low, middle and high {across}, in the manner of US EPA PS-16. It is a check, "
            f"not a certification.{advice}"
        )
        self.criteria.fill(["Criterion", "Value", "Required", "Result"], list(map(_cells, check.criteria)))
        unit = "ppm" if check.in_ppm else model.target_tag.unit
        self.blocks.start(with_unit("Measured", unit), with_unit("Predicted", unit), title=across)
        for number, (level, symbol) in enumerate(zip(LEVELS, ("t", "o", "t1"), strict=True)):
            blocks = slice(number * BLOCKS_PER_LEVEL, (number + 1) * BLOCKS_PER_LEVEL)
            self.blocks.points(
                check.reference[blocks], check.model[blocks], level, number, size=9, symbol=symbol
            )
        ends = np.sort(check.reference)[[0, -1]]
        self.blocks.line(ends, ends, "Perfect", Tone.INK, dashed=True)


def _cells(criterion: Criterion) -> list[Cell]:
    return [
        Cell(criterion.name),
        Cell(criterion.value),
        Cell(criterion.requirement),
        _RESULTS[criterion.passed],
    ]
