"""From ordinary operation to a period, with a bar for each part of the difference."""

from collections.abc import Sequence

import pyqtgraph as pg
from PySide6.QtCore import Qt

from engine.core.text import figure
from engine.explain.explanation import Explanation, Step
from gui.widgets.colours import Colour, Tone, colour
from gui.widgets.plot import Plot

_NAME_WIDTH = 230  # In pixels. A longer name is cut, and shown whole under the cursor.
_FEWEST_ROWS = 5  # Fewer leave room below them, and do not grow to fill it.
_FIGURE_ROOM = 0.25  # Of the bars' extent, for the figure that stands beside the longest.


class RowsPlot(Plot):
    """A chart with a named row for each value, from the top down."""

    def __init__(self, hint: str = "") -> None:
        self._told: Sequence[str] = ()
        super().__init__(hint)
        self.item.invertY()
        self.item.setMouseEnabled(x=False, y=False)
        self.item.hideButtons()

    def name_rows(self, names: Sequence[str], told: Sequence[str]) -> None:
        """`told` is each row's read-out."""
        self._told, metrics = told, self.fontMetrics()
        cut = [metrics.elidedText(name, Qt.TextElideMode.ElideRight, _NAME_WIDTH) for name in names]
        self.categories(cut, "left")
        self.item.getAxis("left").setWidth(max(map(metrics.horizontalAdvance, cut), default=0) + 16)
        self.item.showGrid(x=True, y=False)
        self.item.setYRange(-0.6, max(len(names), _FEWEST_ROWS) - 0.4, padding=0)

    def describe(self, x: float, y: float) -> str:
        return self._told[round(y)] if 0 <= round(y) < len(self._told) else ""


class Waterfall(RowsPlot):
    def display(self, found: Explanation) -> None:
        steps, keys = found.steps, set[str]()
        told = [figure(s.end, 3) if s.is_level else found.rounded(s.end - s.start).text for s in steps]
        self.start(found.tag.heading)
        for row, step in enumerate(steps):
            key, shade = _look(step)
            size = step.end - step.start
            if step.is_level:  # A bar from a cut axis would not show the level to scale.
                self.points([step.end], [row], which=shade, size=14, symbol="d")
            else:
                self.bars([row], [size], "" if key in keys else key, shade, base=step.start, horizontal=True)
            keys.add(key)
            text = pg.TextItem(f" {told[row]}", colour(Tone.INK), anchor=(0, 0.5))
            text.setPos(step.end if step.is_level else max(step.start, step.end), row)
            self.add(text, ignoreBounds=True)
            if row:
                self.line([steps[row - 1].end] * 2, [row - 1, row], which=Tone.MUTED)
        self.name_rows(
            [step.title for step in steps],
            [f"{step.title}: {text}" for step, text in zip(steps, told, strict=True)],
        )
        # From zero, small parts would vanish. Closer than what is ordinary, chance would look large.
        low, high = min(step.end for step in steps), max(step.end for step in steps)
        width = max(high - low, 2 * found.margin)
        self.item.setXRange(low - _FIGURE_ROOM * width / 3, low + (1 + _FIGURE_ROOM) * width, padding=0)


def _look(step: Step) -> tuple[str, Colour]:
    """Its key in the legend, and its colour."""
    if step.stage and not step.is_unexplained:
        return step.stage.heading, step.stage.colour
    return ("", 0) if step.is_level else ("Unexplained", Tone.MUTED)
