"""The period that is selected on the trends: its ends, each tag's statistics, and its actions."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.data.analysis.statistics import Statistics, period_statistics
from engine.data.edits import with_exclusion
from engine.plant.timeline import parse_position, position_text, time_of_rows
from gui.widgets.controls import label, row
from gui.widgets.status import make_primary
from gui.widgets.table import Table
from gui.workspaces.data.page import Page, text_field

_HEADERS = ("Tag", "Minimum", "Mean", "Maximum", "Std. dev.", "Median", "95% below", "Rows")
_MOST_ROWS_SHOWN = 4  # More scroll, to leave room for the trends.


class PeriodPanel(QWidget):
    """Hidden while `period` is None. `tag` is that of the trend which was dragged across."""

    changed = Signal()

    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page, tab = page, page.tab
        self.period: tuple[float, float] | None = None
        self.tag = ""
        self.start = text_field("The first moment of the selected period.")
        self.end = text_field("The last moment of the selected period.")
        for field in (self.start, self.end):
            field.setMaximumWidth(self.fontMetrics().horizontalAdvance("2000-00-00 00:00:00") + 16)
            field.editingFinished.connect(self._take_typing)
        self.table = Table(placeholder="Working out the statistics…")
        self.explain = make_primary(tab.button("Explain", "See why it was high or low here.", self._explain))
        exclude = tab.button("Exclude", "Leave this period out of the models.", self._exclude)
        close = tab.button("Close", "Select nothing (Esc).", lambda: self.select(None))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(row(self.start, label("to"), self.end, None, self.explain, exclude, close))
        layout.addWidget(self.table)
        self.hide()

    def select(self, period: tuple[float, float] | None) -> None:
        self.period = period and (min(period), max(period))
        self.setVisible(period is not None)
        for field, position in zip((self.start, self.end), self.period or (), strict=False):
            field.setText(position_text(position, self._page.plant.prepared.timeline.time_axis))
        self.changed.emit()

    def refresh(self, names: Sequence[str]) -> None:
        if (period := self.period) is None:
            return
        self.tag = self.tag if self.tag in names else names[0]
        self.explain.setText(f"Explain {self._page.recipe.title(self.tag)}".replace("&", "&&"))
        rows = min(len(names), _MOST_ROWS_SHOWN) + 1
        self.table.setFixedHeight(rows * self.table.verticalHeader().defaultSectionSize() + 4)
        self._page.compute(
            lambda prepared: {name: period_statistics(prepared, name, period) for name in names},
            self._fill,
            "statistics",
        )

    def _fill(self, found: dict[str, Statistics]) -> None:
        rows: list[list[str | float]] = []
        for name, of in found.items():
            tag = self._page.recipe.tag(name)
            figures = of.least, of.mean, of.greatest, of.deviation, of.median, of.high, of.rows
            rows.append([tag.heading, *figures])
        self.table.fill(_HEADERS, rows)

    def _take_typing(self) -> None:
        if self.start.isModified() or self.end.isModified():
            self._page.tab.attempt(self._select_typed)

    def _select_typed(self) -> None:
        time_axis = self._page.plant.prepared.timeline.time_axis
        start = parse_position(self.start.text(), time_axis)
        self.select((start, parse_position(self.end.text(), time_axis, end=True)))

    def _explain(self) -> None:
        if self.period:
            self._page.tab.explain(self.tag, *time_of_rows(self._page.plant.dataset, *self.period))

    def _exclude(self) -> None:
        period = self.period
        if period and self._page.edit(
            "Exclude period", lambda plant: with_exclusion(plant.prepared, *period)
        ):
            self.select(None)
