"""A shaded interval that stays quick on long series and leaves gaps open."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from engine.core.arrays import FloatArray, true_runs
from engine.core.thinning import thinned_band


class Band(pg.GraphicsObject):
    def __init__(self, x: FloatArray, low: FloatArray, high: FloatArray, shade: QColor) -> None:
        super().__init__()
        self._series, self._shade = (x, low, high), shade
        known = np.isfinite(low) & np.isfinite(high)
        self._extent = ((x[0], x[-1]), (low[known].min(), high[known].max())) if known.any() else None
        self.setZValue(-10)

    def dataBounds(self, ax: int, frac: float = 1.0, orthoRange: Any = None) -> Any:
        return self._extent[ax] if self._extent else (None, None)

    def boundingRect(self) -> QRectF:
        (left, right), (bottom, top) = self._extent or ((0, 0), (0, 0))
        return QRectF(left, bottom, right - left, top - bottom)

    def paint(self, painter: QPainter, *_: object) -> None:
        view = self.getViewBox()
        start, end = view.viewRange()[0]
        x, low, high = thinned_band(*self._series, (start, end), max(int(view.width()) // 2, 100))
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(self._shade)
        for first, stop in zip(*true_runs(np.isfinite(low) & np.isfinite(high)), strict=True):
            run = slice(first, stop)
            outline = pg.arrayToQPath(np.r_[x[run], x[run][::-1]], np.r_[low[run], high[run][::-1]])
            painter.drawPath(outline)
