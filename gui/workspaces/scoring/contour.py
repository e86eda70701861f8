"""The grid search as a contour map."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF

from engine.audit.lssvm.evaluator import Evaluator
from engine.audit.lssvm.search import Grid
from engine.core.arrays import FloatArray
from gui.widgets.colours import Tone, colour
from gui.widgets.plot import Plot
from gui.workspaces.scoring.page import METHOD_COLOURS

_BANDS, _PIXELS = 12, 400
_MARKS = (("star", 22), ("d", 11), ("s", 9))


class ContourMap(Plot):
    def __init__(self) -> None:
        super().__init__()
        self._grid: Grid | None = None
        self._colours = pg.colormap.get("viridis")
        self._key = pg.ColorBarItem(interactive=False, width=12, colorMap=self._colours)
        self.item.layout.addItem(self._key, 2, 5)
        self.item.layout.setColumnFixedWidth(4, 8)

    def display(self, evaluator: Evaluator) -> None:
        grid = self._grid = evaluator.grid
        heights = grid.log10_mse
        low, high = heights.min(), max(heights.max(), heights.min() + 1e-9)
        pixels = _smooth(_smooth(heights).T).T
        bands = np.minimum((pixels - low) / (high - low) * _BANDS, _BANDS - 1).astype(int)
        picture = self._colours.map((np.arange(_BANDS) + 0.5) / _BANDS)[bands]
        borders = (np.diff(bands, axis=0, prepend=bands[:1]) != 0) | (
            np.diff(bands, axis=1, prepend=bands[:, :1]) != 0
        )
        picture[borders, :3] //= 2
        area = QRectF(grid.log2_c[0], grid.log2_sigma[0], np.ptp(grid.log2_c), np.ptp(grid.log2_sigma))

        self.start("log₂ C", "log₂ σ")
        self.item.showGrid(x=False, y=False)
        self.add(pg.ImageItem(picture, axisOrder="col-major", levels=(0, 255), rect=area))
        self._key.setLevels((low, high))
        axis = self._key.getAxis("right")
        axis.setTextPen(colour(Tone.INK))
        axis.setLabel("log₁₀ of cross-validated MSE", siPrefixEnableRanges=(), color=colour(Tone.INK).name())
        marked = list(zip(evaluator.trials, _MARKS, METHOD_COLOURS, strict=False))
        for trial, (symbol, size), which in marked:
            if trial.c and trial.sigma:
                spot = self.points(
                    [np.log2(trial.c)], [np.log2(trial.sigma)], trial.name, which, size=size, symbol=symbol
                )
                spot.setPen("white")

    def describe(self, x: float, y: float) -> str:
        if (grid := self._grid) is None:
            return ""
        row, column = np.abs(grid.log2_c - x).argmin(), np.abs(grid.log2_sigma - y).argmin()
        c, sigma = 2 ** grid.log2_c[row], 2 ** grid.log2_sigma[column]
        return f"C {c:.4g}   σ {sigma:.4g}   MSE {grid.mse[row, column]:.3g}"


def _smooth(heights: FloatArray) -> FloatArray:
    """Each row, drawn out to one value per pixel."""
    points = np.arange(heights.shape[1])
    return np.array([np.interp(np.linspace(0, points[-1], _PIXELS), points, line) for line in heights])
