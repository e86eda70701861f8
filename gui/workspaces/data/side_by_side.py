"""Two periods, or two ranges of a tag such as two fuels, compared tag by tag."""

import math
from functools import partial

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QSizePolicy

from engine.core.arrays import FloatArray, sampled
from engine.core.errors import InputError
from engine.data.analysis.side_by_side import (
    SIDES,
    Contrast,
    Question,
    Range,
    SideBySide,
    compare_sides,
    histograms,
    usual_load,
    usual_ranges,
)
from engine.data.pipeline import PreparedData
from engine.plant.timeline import parse_position, position_text
from gui.widgets.assessment import aligned
from gui.widgets.cells import Cell, Value
from gui.widgets.colours import Tone
from gui.widgets.controls import column, label, plain_tip, row, split
from gui.widgets.form import Choice
from gui.widgets.plot import Plot
from gui.widgets.table import Table
from gui.workspace import Workspace
from gui.workspaces.data.page import Page, tag_labels, text_field, typed_number
from gui.workspaces.data.search import TagSearch

_FIGURES = {"Std. dev.": "deviation", "Minimum": "least", "Maximum": "greatest", "Rows": "rows"}
HEADERS = (
    *("Tag", "Mean A", "Mean B", "B − A", "At like load", "±"),
    *(f"{name} {side}" for name in _FIGURES for side in SIDES),
)
_LIKE_TIP = "B − A, compared within bands of the loads at which both ran. Bold where it exceeds its ±."
_MARGIN_TIP = "Half of the 95% interval, from how the difference varies between eighths of the rows."
_RANGE_TIP = "Both ends count, and an empty one is open. For one value, such as a fuel's code, type it twice."
_QUESTION = "question"  # The key under which the sides are compared.
_MOST_POINTS = 1500  # Of each side, so that neither buries the other.


class SideBySidePage(Page):
    def __init__(self, tab: Workspace) -> None:
        super().__init__(tab)
        self.by, self.load = Choice(), Choice()
        self.by.setToolTip(plain_tip("Compare two periods, or the rows on which a tag has two values."))
        self.load.setToolTip(plain_tip("The tag whose differences between A and B are allowed for."))
        for choice in (self.by, self.load):
            choice.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.by.chosen.connect(self._start_afresh)
        self.load.chosen.connect(self._choose_load)
        self.fields = [(text_field(_RANGE_TIP, "from"), text_field(_RANGE_TIP, "to")) for _ in SIDES]
        for field in (field for ends in self.fields for field in ends):
            field.editingFinished.connect(self._typed)
        self.sentence, self.search = label(), TagSearch(self._fill)
        self.sentence.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self.table, self.plot = Table(whole_rows=True), Plot()
        self.table.widest_column = 220
        self.table.picked.connect(lambda row: self._show_tag(self._names[row]))
        self._found: SideBySide | None = None
        self._names: list[str] = []
        self._viewed, self._load_chosen, self._time_axis = "", False, False
        self.box.addWidget(row(label("Rows"), self.by, label("Load"), self.load))
        (a_from, a_to), (b_from, b_to) = self.fields
        a, b = (label(side, bold=True) for side in SIDES)
        self.box.addWidget(row(a, a_from, label("to"), a_to, b, b_from, label("to"), b_to))
        self.box.addWidget(self.sentence)
        self.box.addWidget(split((column(self.search, self.table), 11), (self.plot, 9)), 1)
        tab.document.replaced.connect(self._forget)

    def take_period(self, side: int, start: float, end: float) -> None:
        """From the next refresh on, this period is one side. Until the other is given, it is all the rest."""
        if self.by.value is not None:
            self.by.display(None)
            self._clear_fields()
        self._time_axis = self.plant.prepared.timeline.time_axis
        self._write(side, (start, end))

    def refresh(self) -> None:
        recipe, timeline = self.recipe, self.plant.prepared.timeline
        labels, by = tag_labels(recipe), self.by.value
        self.by.offer({None: "Two periods"} | {name: f"By {text}" for name, text in labels.items()})
        self.load.offer({None: "No allowance for load"} | labels)
        if not self._load_chosen:
            self.load.display(usual_load(recipe))
        if by != self.by.value or timeline.time_axis != self._time_axis:
            self._clear_fields()
        self._time_axis, by, load = timeline.time_axis, self.by.value, self.load.value
        names = list(dict.fromkeys([*recipe.outputs, *filter(None, [load]), *recipe.inputs, *recipe.names]))
        try:
            typed = self._ranges()
        except InputError as error:
            self._land(str(error))
            return

        def work(prepared: PreparedData) -> tuple[Question, SideBySide] | str:
            try:
                question = Question(by, typed or usual_ranges(prepared, by), load)
                return question, compare_sides(prepared, question, names)
            except InputError as error:
                return str(error)

        if self._found is None:
            self.table.placeholder = "Comparing A and B…"
            self.plot.explain("")
        self.compute(work, self._land, _QUESTION)

    def _ranges(self) -> tuple[Range, Range] | None:
        if not any(field.text().strip() for ends in self.fields for field in ends):
            return None
        a, b = ((self._end(low.text(), -1), self._end(high.text(), 1)) for low, high in self.fields)
        return a, b

    def _end(self, text: str, sign: int) -> float:
        if self.by.value is None and text.strip():
            return parse_position(text, self._time_axis, end=sign > 0)
        number = typed_number(text)
        return sign * math.inf if number is None else number

    def _write(self, side: int, ends: Range) -> None:
        for field, end in zip(self.fields[side], ends, strict=True):
            field.setText(f"{end:.10g}" if self.by.value else position_text(end, self._time_axis))

    def _clear_fields(self) -> None:
        for ends in self.fields:
            for field in ends:
                field.clear()

    def _forget(self) -> None:
        self._found, self._load_chosen = None, False
        self.by.display(None)
        self._clear_fields()

    def _start_afresh(self) -> None:
        self._clear_fields()
        self.refresh()

    def _choose_load(self) -> None:
        self._load_chosen = True
        self.refresh()

    def _typed(self) -> None:
        if changed := [field for ends in self.fields for field in ends if field.isModified()]:
            for field in changed:
                field.setModified(False)
            self.refresh()

    def _land(self, result: tuple[Question, SideBySide] | str) -> None:
        if isinstance(result, str):
            self.tab.cancel(_QUESTION)
            self._found = None
            self.sentence.setText(result)
        else:
            question, self._found = result
            if not any(field.text() for ends in self.fields for field in ends):
                for side, ends in enumerate(question.ranges):
                    self._write(side, ends)
        self._fill()

    def _fill(self) -> None:
        contrasts = self._found.contrasts if self._found else {}
        self._names = names = self.search.among([found.tag for found in contrasts.values()])
        self.table.placeholder = self.search.nothing_found if contrasts else "There is nothing to compare."
        with QSignalBlocker(self.table):
            self.table.fill_lazily(HEADERS, len(names), lambda row, at: _cell(contrasts[names[row]], at))
            if names:
                self.table.selectRow(names.index(self._viewed) if self._viewed in names else 0)
        if names:
            self._show_tag(names[self.table.currentIndex().row()])
        else:
            self.plot.explain("The selected tag is drawn here.")

    def _show_tag(self, name: str) -> None:
        if (found := self._found) is None:
            return
        self._viewed = name
        self.sentence.setText(found.sentence(name))
        names = [name, found.load.name] if found.load and found.contrasts[name].like_load else [name]
        self.compute(
            lambda prepared: [[prepared.values(each)[rows] for rows in found.rows] for each in names],
            partial(self._draw, found, found.contrasts[name]),
            "sides",
        )

    def _draw(self, found: SideBySide, contrast: Contrast, values: list[list[FloatArray]]) -> None:
        if found is not self._found:
            return
        plot, like, name = self.plot, contrast.like_load, contrast.tag.heading
        if not (found.load and like):
            plot.start(name, "Share of the rows (%)")
            edges, shares = histograms(*values[0])
            for side, share in enumerate(shares):
                plot.line(edges.repeat(2)[1:-1], share.repeat(2), SIDES[side], side, width=2)
            return
        plot.start(found.load.heading, name)
        for side, (y, x) in enumerate(zip(*values, strict=True)):
            points = plot.points(
                sampled(x, _MOST_POINTS), sampled(y, _MOST_POINTS), SIDES[side], side, size=3
            )
            points.setOpacity(0.7)
        for side, (loads, means) in enumerate(zip(like.loads, like.means, strict=True)):
            if len(loads):
                plot.line(loads, means, f"Mean of {SIDES[side]}", side, width=3)


def _cell(found: Contrast, column: int) -> Cell | Value:
    like = found.like_load
    if column == 0:
        return Cell(found.tag.heading, bold=found.tag.role.is_output)
    # A row's figures have the decimals that show the tag's own spread.
    scale = max(found.a.deviation, found.b.deviation) or abs(found.a.mean)
    if column < 4:
        return aligned((found.a.mean, found.b.mean, found.difference)[column - 1], scale, "")
    if column >= 6:
        which, side = divmod(column - 6, 2)
        value: float = getattr((found.a, found.b)[side], list(_FIGURES.values())[which])
        return value
    if like is None:
        return None
    if column == 5:
        return aligned(like.margin, scale, _MARGIN_TIP, Tone.MUTED)
    cell = aligned(like.difference, scale, _LIKE_TIP)
    return Cell(cell.value, cell.text, cell.tooltip, bold=abs(like.difference) > like.margin)
