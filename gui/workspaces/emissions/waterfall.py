"""From ordinary operation to a period, with a bar for each part of the difference."""

import pyqtgraph as pg

from engine.core.text import figure
from engine.explain.explanation import Explanation, Step
from gui.widgets.colours import Colour, Tone, colour
from gui.widgets.rows_plot import RowsPlot

_FIGURE_ROOM = 0.25  # Of the bars' extent, for the figure that stands beside the longest.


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
