"""A report sheet that is written from the top down, and comes out ready to read and to print."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from textwrap import wrap
from typing import Any

from openpyxl.styles import Alignment, Border, Font, Side
from openpyxl.utils import get_column_letter, quote_sheetname
from openpyxl.worksheet.pagebreak import Break
from openpyxl.worksheet.worksheet import Worksheet

from engine.core.table import Column, Kind, ResultTable, Row
from engine.core.text import display_width
from engine.reports.cells import Entry, Shade, Styled, shared_format, write_cell

MOST_SERIES_ROWS = 500
"""A longer series is averaged, so that its chart stays quick and its sheet printable."""

ALIKE = "alike"
"""In place of a column's number format: it holds one quantity, so all of its rows get the same decimals."""

_FORMATS = {
    Kind.COUNT: "#,##0",
    Kind.SETTING: "General",
    Kind.HOURS: "#,##0.0",
    Kind.PERCENT: "0.0",
    Kind.CHANGE: "+0.0%;-0.0%;0.0%",
}
_INK = "0B4F79"
_ROWS_UNDER_HEADING = 4
# Widths are in digits, as Excel counts them.
_NUMBER_WIDTH = 11
_DATE_WIDTH = 17
_WIDEST_COLUMN = 48
_PAGE_WIDTH = 125
_UPRIGHT_PAGE_WIDTH = 94
_SMALLEST_SCALE = 0.8  # Of the print, at which 11 points become 9.
_NARROWEST_TEXT = 18  # Wrapped text is hard to read in less.
_NARROWEST_NUMBER = 9
_TALLEST_ROW_POINTS = 409  # Excel's limit.
_LONGEST_PARAGRAPH = 1000  # In characters. Even Chinese then fits the tallest row.
_RULE = Border(bottom=Side("thin", color="BFC5CA"))
_WRAPPED = Alignment(wrap_text=True, vertical="top", horizontal="left")
_TOP = Alignment(vertical="top")
# Indented, or text would touch the number in the column before it.
_TEXT = Alignment(vertical="top", horizontal="left", indent=1, wrap_text=True)
_LINE_POINTS = 15

_A4_POINTS = (595, 842)
# Of Calibri 11. Where a wider font stands in, the sheet prints smaller, and the pages merely end early.
_DIGIT_POINTS = 5.25


@dataclass(frozen=True)
class Block:
    """Where a table's values lie. Its rows and columns count from 0, and its header is row -1."""

    worksheet: Worksheet
    first_row: int
    rows: int

    def cell(self, row: int, column: int) -> str:
        """An address for a formula on any sheet."""
        return f"{quote_sheetname(self.worksheet.title)}!{self._address(row, column)}"

    def span(self, first: tuple[int, int], last: tuple[int, int]) -> str:
        return f"{self.cell(*first)}:{self._address(*last)}"

    def column(self, column: int) -> str:
        return self.span((0, column), (self.rows - 1, column))

    def _address(self, row: int, column: int) -> str:
        return f"${get_column_letter(column + 1)}${self.first_row + row}"


class Sheet:
    """`row` is where the next thing goes. `worksheet` is openpyxl's, for drop-downs and the like."""

    def __init__(self, worksheet: Worksheet) -> None:
        self.worksheet = worksheet
        self.row = 1
        self.page_width = _PAGE_WIDTH
        """In digits. A sheet without charts can be narrower, and then prints larger."""
        self.is_one_page_wide = False
        """For rows that must be read whole. The print is then made smaller, to give their text room."""
        self._widths: dict[int, float] = {}
        self._long_cells: list[Any] = []
        self._wide_cells: list[Any] = []
        self._on_one_page: list[range] = []
        self._charts: list[Any] = []

    def put(self, row: int, column: int, entry: Entry, number_format: str = "") -> Any:
        """Write one cell, counting rows and columns from 1, and return it."""
        cell = self.worksheet.cell(row, column)
        write_cell(cell, entry, number_format)
        return cell

    def title(self, text: str, subtitle: str = "") -> None:
        self._across(1, text).font = Font(name="Calibri", size=16, bold=True, color=_INK)
        if subtitle:
            self._across(1, subtitle).font = Font(name="Calibri", size=11, color="5F6368")

    def heading(self, text: str, rows: int = _ROWS_UNDER_HEADING) -> None:
        """It is printed on one page with the `rows` that follow it."""
        self.row += 1
        self._on_one_page.append(range(self.row, self.row + 1 + rows))
        self._across(1, text).font = Font(name="Calibri", size=12, bold=True, color=_INK)

    def paragraph(self, text: str, shade: Shade | None = None) -> None:
        self._across(1, Styled(text, shade=shade))

    def long_text(self, text: str) -> None:
        """In as many paragraphs as it takes, since a row's height has a limit."""
        for part in wrap(text, _LONGEST_PARAGRAPH):
            self.paragraph(part)

    def facts(self, facts: Iterable[tuple[str, Entry]]) -> Block:
        """Names in the first column, with their values beside them."""
        first_row = self.row
        for name, entry in facts:
            self._fit(self.put(self.row, 1, Styled(name, bold=True)))
            self._across(2, entry)
        return Block(self.worksheet, first_row, self.row - first_row)

    def next_table(self, rows: int) -> Block:
        """Where the next table will lie, for formulas that refer to their own table."""
        return Block(self.worksheet, self.row + 1, rows)

    def table(
        self,
        headers: Sequence[str],
        rows: Iterable[Sequence[Entry]],
        formats: Sequence[str] = (),
        *,
        freeze: bool = False,
    ) -> Block:
        """`formats` are the columns' number formats. With `freeze`, the header always stays in view."""
        header_row = self.row
        for column, header in enumerate(headers, 1):
            cell = self.put(header_row, column, Styled(header, shade="header", bold=True))
            cell.alignment = Alignment("left", "bottom", indent=1, wrap_text=True)
            self.widen(column, max([display_width(header) / 3, *map(display_width, header.split())]) + 4)
            self._long_cells.append(cell)
        rows, undecided = list(rows), set(range(1, len(headers) + 1))
        formats = [
            shared_format(entries[n] for entries in rows) if style == ALIKE else style
            for n, style in enumerate(formats)
        ]
        for entries in rows:
            self.row += 1
            for column, entry in enumerate(entries, 1):
                cell = self.put(
                    self.row, column, entry, formats[column - 1] if column <= len(formats) else ""
                )
                cell.border = _RULE
                self._fit(cell)
                if column in undecided and cell.value is not None:
                    undecided.remove(column)
                    if cell.data_type != "s":
                        self.worksheet.cell(header_row, column).alignment = Alignment("right", wrap_text=True)
        block = Block(self.worksheet, header_row + 1, self.row - header_row)
        self.row += 1
        if freeze:
            self.worksheet.freeze_panes = f"B{header_row + 1}"
            self.worksheet.print_title_rows = f"{header_row}:{header_row}"
        return block

    def draw(self, table: ResultTable, *, freeze: bool = False) -> Block:
        """The block leaves out the row of totals, so that a chart or a sum can take whole columns."""
        rows = [[_entry(each, row, row is table.total) for each in table.columns] for row in table.all_rows]
        formats = [
            # A total is larger than its rows, and would cost them their decimals.
            shared_format(entries[place] for entries in rows[: len(table.rows)])
            if column.kind is Kind.NUMBER
            else _FORMATS.get(column.kind, "")
            for place, column in enumerate(table.columns)
        ]
        return replace(self.table(table.titles, rows, formats, freeze=freeze), rows=len(table.rows))

    def grid(self, headers: Sequence[str], rows: Sequence[Sequence[Entry]]) -> Block:
        """A table of workings that nobody reads, left plain because that is much quicker to write."""
        block = replace(self.table(headers, (), freeze=True), rows=len(rows))
        for entries in rows:
            for column, entry in enumerate(entries, 1):
                self.put(self.row, column, entry)
            self.row += 1
        return block

    def add_chart(self, *charts: Any) -> None:
        """Place charts of `engine.reports.charts` one below the other."""
        for chart in charts:
            self.worksheet.add_chart(chart, f"A{self.row + 1}")
            self._charts.append(chart)
            self._on_one_page.append(
                range(self.row, self.row + math.ceil(chart.height / 2.54 * 72 / _LINE_POINTS) + 2)
            )
            self.row = self._on_one_page[-1].stop

    def new_page(self) -> None:
        self.worksheet.row_breaks.append(Break(id=self.row - 1))

    def fit_to_paper(self) -> None:
        """Keep the print of a written sheet readable: wrap its text, turn the page, or take more pages."""
        setup, least = self.worksheet.page_setup, self._least_widths()
        if sum(least.values()) * _SMALLEST_SCALE > _UPRIGHT_PAGE_WIDTH and not self.is_one_page_wide:
            setup.orientation = "landscape"
        self.page_width = _PAGE_WIDTH if setup.orientation == "landscape" else _UPRIGHT_PAGE_WIDTH
        wanted, needed = sum(self._widths.values()), sum(least.values())
        if self.is_one_page_wide:
            self.page_width = math.ceil(
                max(min(wanted, self.page_width / _SMALLEST_SCALE), needed, self.page_width)
            )
        if wanted > max(self.page_width, needed):
            kept = max(self.page_width - needed, 0) / (wanted - needed)
            self._widths = {n: least[n] + kept * (width - least[n]) for n, width in self._widths.items()}
            self._long_cells = [cell for cell in self._table_cells() if cell.data_type == "s"]
        setup.fitToWidth = max(math.ceil(needed * _SMALLEST_SCALE / self.page_width), 1)
        if setup.fitToWidth > 1:
            self.worksheet.print_title_cols = "A:A"
        for chart in self._charts:
            chart.width = min(chart.width, self.page_width * _DIGIT_POINTS / 72 * 2.54)

    def _table_cells(self) -> list[Any]:
        """Text across the page, and the cells that it covers, need no width of a column."""
        starts = {cell.row: cell.column for cell in self._wide_cells}
        cells = (cell for row in self.worksheet.iter_rows() for cell in row if cell.value is not None)
        return [cell for cell in cells if cell.column < starts.get(cell.row, math.inf)]

    def _least_widths(self) -> dict[int, float]:
        """Of each column, so that no word is split and no number hidden."""
        least = dict.fromkeys(self._widths, 0.0)
        for cell in self._table_cells():
            if cell.data_type == "s":
                longest = max(map(_unbroken_width, cell.value.split()), default=0)
                # Capitals are wider than digits.
                room = longest * (1.15 if re.search("[A-Z+]{4}", cell.value) else 1) + 3
                room = max(room, min(display_width(cell.value) / 3, _NARROWEST_TEXT))
                if "\n" in cell.value:  # It has been broken into lines already.
                    room = max(map(display_width, cell.value.split("\n"))) + 4
                room = max(room, _room_for(cell.value))
            elif cell.data_type == "d":
                room = _DATE_WIDTH
            else:
                is_short = isinstance(cell.value, int | float) and not 0 < abs(cell.value) < 1e-3
                room = _NARROWEST_NUMBER if is_short and abs(cell.value) < 1e6 else _NUMBER_WIDTH
            least[cell.column] = max(least.get(cell.column, 0), room)
        return {n: min(max(least[n], _NARROWEST_NUMBER), width) for n, width in self._widths.items()}

    def finish(self) -> None:
        """Set the widths, and the heights of wrapped rows, which spreadsheets do not fit to merged cells."""
        widths = [
            self._widths.get(column, _NUMBER_WIDTH) for column in range(1, max(self._widths, default=1) + 1)
        ]
        if sum(widths) < self.page_width:
            widths.append(self.page_width - sum(widths))
        for column, width in enumerate(widths, 1):
            self.worksheet.column_dimensions[get_column_letter(column)].width = width
        last = next((n for n in range(2, len(widths)) if sum(widths[:n]) >= self.page_width), len(widths))
        for cell in self._wide_cells:
            self.worksheet.merge_cells(None, cell.row, cell.column, cell.row, last)
            self._heighten(cell, sum(widths[cell.column - 1 : last]))
        for cell in self._long_cells:
            self._heighten(cell, widths[cell.column - 1] - 2)
        _break_pages(
            self.worksheet, sum(widths) / (self.worksheet.page_setup.fitToWidth or 1), self._on_one_page
        )

    def _across(self, column: int, entry: Entry) -> Any:
        cell = self.put(self.row, column, entry)
        cell.alignment = _WRAPPED
        self._wide_cells.append(cell)
        self.row += 1
        return cell

    def _fit(self, cell: Any) -> None:
        wanted = (
            max(map(display_width, cell.value.split("\n"))) + 4
            if cell.data_type == "s"
            else _DATE_WIDTH
            if cell.data_type == "d"
            else 0
        )
        self.widen(cell.column, wanted)
        if wanted > _WIDEST_COLUMN:
            self._widths[cell.column] = max(self._widths[cell.column], _room_for(cell.value))
        cell.alignment = _TEXT if cell.data_type == "s" else _TOP
        if wanted > _WIDEST_COLUMN or "\n" in str(cell.value):
            self._long_cells.append(cell)

    def widen(self, column: int, width: float) -> None:
        self._widths[column] = max(self._widths.get(column, _NUMBER_WIDTH), min(width, _WIDEST_COLUMN))

    def narrow(self, column: int, width: float) -> None:
        self._widths[column] = min(self._widths[column], width)
        self._long_cells += [cell for cell in self._table_cells() if cell.column == column]

    def _heighten(self, cell: Any, width: float) -> None:
        scale = cell.font.sz / 11
        lines = sum(
            math.ceil(1.08 * scale * display_width(line) / width) or 1 for line in str(cell.value).split("\n")
        )
        dimension = self.worksheet.row_dimensions[cell.row]
        if cell.data_type == "s" and lines * scale > 1:
            dimension.height = min(
                max(dimension.height or 0, lines * scale * _LINE_POINTS + 2), _TALLEST_ROW_POINTS
            )


def _unbroken_width(word: str) -> int:
    """Chinese has no spaces, and a long run of it breaks anywhere."""
    width = display_width(word)
    return width if width <= len(word) else min(width, _NARROWEST_TEXT)


def _room_for(text: str) -> float:
    """The narrowest column in which the tallest row shows all of a text. Words leave lines partly empty."""
    return 1.15 * display_width(text) / (_TALLEST_ROW_POINTS // _LINE_POINTS) + 2


def _entry(column: Column, row: Row, bold: bool) -> Entry:
    """A number stays a number, whatever text stands for it elsewhere."""
    cell = column.cell(row)
    is_number = column.kind.is_numeric and cell.value is not None and cell.text != ""
    value = cell.value if is_number or cell.text is None else cell.text
    return Styled(
        None if value == "" else value, shade=None if cell.tone == "muted" else cell.tone, bold=bold
    )


def _break_pages(worksheet: Worksheet, width: float, whole: Sequence[range]) -> None:
    """Break a sheet of `width` digits, printed one page wide, so that no chart or heading is cut off."""
    across, down = _A4_POINTS[:: -1 if worksheet.page_setup.orientation == "landscape" else 1]
    margins = worksheet.page_margins
    scale = min(1.0, (across - 72 * (margins.left + margins.right)) / (_DIGIT_POINTS * width))
    room = (down - 72 * (margins.top + margins.bottom)) / scale - 3 * _LINE_POINTS
    asked = {page_break.id or 0 for page_break in worksheet.row_breaks.brk}
    ranges = {rows.start: rows for rows in whole}
    heights = {row: size.height for row, size in worksheet.row_dimensions.items() if size.height}
    ends, used = [], 0.0
    for row in range(1, max([*asked, *ranges], default=0) + 2):
        needed = sum(heights.get(kept, _LINE_POINTS) for kept in ranges.get(row, [row]))
        if used and (row - 1 in asked or used + needed > room):
            ends.append(row - 1)
            used = 0.0
        used += heights.get(row, _LINE_POINTS)
    worksheet.row_breaks.brk = [Break(id=row) for row in ends]
