"""A chart with a named row for each value, from the top down."""

from collections.abc import Sequence

from PySide6.QtCore import Qt

from gui.widgets.plot import Plot

_NAME_WIDTH = 230  # In pixels. A longer name is cut, and shown whole under the cursor.
_FEWEST_ROWS = 5  # Fewer leave room below them, and do not grow to fill it.


class RowsPlot(Plot):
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
