"""Horizontal bars with a name each, the first on top."""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import FloatArray
from gui.widgets.plot import Plot
from gui.workspaces.scoring.page import shortened


class NamedBars(Plot):
    def __init__(self) -> None:
        super().__init__()
        self._names: Sequence[str] = ()
        self._series: list[tuple[str, FloatArray, FloatArray]] = []
        self.item.invertY(True)
        self.item.setMouseEnabled(x=False, y=False)

    def begin(self, names: Sequence[str], axis: str) -> None:
        self.start(axis)
        self._names, self._series = names, []
        self.categories([shortened(name, 34) for name in names], "left")
        self.setMinimumHeight((len(names) + 3) * self.fontMetrics().height())
        self.item.showGrid(y=False)
        self.item.setYRange(-0.6, len(names) - 0.4, padding=0)

    def series(
        self, name: str, sizes: FloatArray, which: int, *, base: FloatArray | float = 0.0, shift: float = 0
    ) -> None:
        """Stacked on `base`, or else side by side, `shift` from the middle of their row."""
        width = 2 * abs(shift) or 0.7
        self._series.append((name, sizes, np.zeros_like(sizes) + base))
        self.bars(np.arange(len(sizes)) + shift, sizes, name, which, base=base, width=width, horizontal=True)

    def describe(self, x: float, y: float) -> str:
        """The series under the cursor, or all of them where bars stand side by side."""
        if not 0 <= (at := round(y)) < len(self._names):
            return ""
        stacked = any(base[at] for _, _, base in self._series)
        under = (
            f"{name} {sizes[at]:.3g}"
            for name, sizes, base in self._series
            if not stacked or base[at] <= x < base[at] + sizes[at]
        )
        return "   ".join([self._names[at], *under])
