"""A line that stays smooth with millions of points and with gaps."""

from typing import Any

import numpy as np
import pyqtgraph as pg

from engine.core.arrays import FloatArray
from engine.core.thinning import thinned

_THIN_FROM = 3000


class Curve(pg.PlotCurveItem):
    """A long line whose x ascends is drawn from its least and greatest value in each pixel column."""

    def __init__(self, x: FloatArray, y: FloatArray, **style: Any) -> None:
        self._long = False
        super().__init__(connect="finite", **style)
        self.set_points(x, y)

    def set_points(self, x: FloatArray, y: FloatArray) -> None:
        self.points = (x, y)
        self._long = len(x) > _THIN_FROM and bool(np.all(x[1:] >= x[:-1]))
        self._drawn: tuple[tuple[float, float], int] | None = None
        if self._long:
            self._extent = ((float(x[0]), float(x[-1])), (float(np.fmin.reduce(y)), float(np.fmax.reduce(y))))
            self._draw(self._extent[0], 1000)
        else:
            self.setData(x, y, connect="finite")
        self.opts["antialias"] = len(x) <= _THIN_FROM

    def dataBounds(self, ax: int, frac: float = 1.0, orthoRange: Any = None) -> Any:
        # The whole line's bounds, or showing all would never get past the part that is drawn now.
        if self._long and (ax == 0 or orthoRange is None):
            return self._extent[ax] if np.isfinite(self._extent[ax]).all() else (None, None)
        return super().dataBounds(ax, frac, orthoRange)

    def viewRangeChanged(self, *_: object) -> None:
        view = self.getViewBox()
        if self._long and isinstance(view, pg.ViewBox):
            start, end = view.viewRange()[0]
            self._draw((start, end), max(int(view.width()), 600))

    def _draw(self, span: tuple[float, float], columns: int) -> None:
        if self._drawn != (span, columns):
            self._drawn = (span, columns)
            self.setData(*thinned(*self.points, span, columns), connect="finite")
