"""What a model has learnt: each input's importance, response curve and step response."""

from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QSplitter

from engine.core.text import figure, with_unit
from engine.study.diagnosis import Influence
from engine.study.trained import TrainedModel
from gui.widgets.cells import Cell
from gui.widgets.colours import colour
from gui.widgets.plot import Plot
from gui.widgets.table import Table
from gui.workspaces.compare.axes import elapsed

_BAR_SIZE = (56, 10)
_IMPORTANCE = "This input's share of the model's movement. Inputs that move together share theirs."


class LearntPage(QSplitter):
    def __init__(self) -> None:
        super().__init__(childrenCollapsible=False)
        self.inputs, self.response, self.step = Table(whole_rows=True), Plot(), Plot()
        self.inputs.horizontalHeader().setStretchLastSection(True)
        for pane in (self.inputs, self.response, self.step):
            self.addWidget(pane)
        self.setSizes([3800, 3100, 3100])
        self._shown: tuple[TrainedModel, Sequence[Influence]] | None = None
        self._input = ""
        self.inputs.picked.connect(self._draw)

    def show_influences(self, model: TrainedModel, influences: Sequence[Influence]) -> None:
        self._shown = model, influences
        names = [influence.tag.name for influence in influences]
        row = names.index(self._input) if self._input in names else 0
        with QSignalBlocker(self.inputs):
            self.inputs.fill(
                ["Input", "Importance", ""], [_cells(each, influences[0]) for each in influences]
            )
            self.inputs.setColumnWidth(0, min(self.inputs.columnWidth(0), 230))
            self.inputs.setColumnWidth(2, _BAR_SIZE[0] + 8)
            self.inputs.selectRow(row)
        self._draw(row)

    def _draw(self, row: int) -> None:
        if self._shown is None or row >= len(self._shown[1]):
            return
        model, influence = self._shown[0], self._shown[1][row]
        tag, target, curve, step = influence.tag, model.target_tag, influence.response, influence.step
        self._input = tag.name
        self.response.start(
            with_unit(tag.name, tag.unit), with_unit(target.name, target.unit), title="Steady response"
        )
        self.response.line(curve.values, curve.output, width=2)
        if len(model.delivered.members) > 1:
            self.response.band(curve.values, curve.low, curve.high, "Range of the committee")
        times, unit = elapsed(step.rows, model.step_s)
        title = f"After a step of +{figure(step.size)} {tag.unit}"
        self.step.start(f"Time since the step ({unit})", with_unit("Change", target.unit), title=title)
        self.step.line(times, step.change, width=2)
        self.step.level(0)


def _cells(influence: Influence, strongest: Influence) -> list[Cell]:
    width, height = _BAR_SIZE
    bar = QPixmap(max(round(width * influence.share / (strongest.share or 1)), 1), height)
    bar.fill(colour(5))
    return [
        Cell(influence.tag.label),
        Cell(influence.share, f"{influence.share:.0%}", tooltip=_IMPORTANCE),
        Cell(picture=bar),
    ]
