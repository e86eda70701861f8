"""A table's cells, as Qt's views and the clipboard ask for them."""

import csv
import html
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from numbers import Integral
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QLocale,
    QMimeData,
    QModelIndex,
    QPersistentModelIndex,
    Qt,
    Signal,
)
from PySide6.QtGui import QFont, QGuiApplication, QPixmap

from engine.core.table import Column, Row
from engine.core.text import figure
from gui.widgets.colours import Tone, colour
from gui.widgets.controls import plain_tip

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
Value = str | float | None
# A text of more characters may be cut off by its column, so a tooltip repeats it.
_TOOLTIP_FROM = 24
# Excel's and LibreOffice's marks for a cell that is text, whatever it looks like.
_AS_TEXT = ' style=\'mso-number-format:"\\@"\' sdnum="1033;0;@"'


@dataclass(frozen=True)
class Cell:
    """`value` is what is copied and edited. `text`, where given, is what is shown in its place."""

    value: Value = None
    text: str | None = None
    tooltip: str = ""
    tone: Tone | None = None
    bold: bool = False
    editable: bool = False
    choices: tuple[str, ...] = ()
    checked: bool | None = None
    picture: QPixmap | None = None

    @property
    def is_number(self) -> bool:
        return self.value is not None and not isinstance(self.value, str)

    @property
    def shown(self) -> str:
        if self.text is not None:
            return self.text
        if self.value is None or isinstance(self.value, str):
            return self.value or ""
        return f"{self.value:,}" if isinstance(self.value, Integral) else figure(self.value)

    @property
    def exact(self) -> str:
        """The value in full, for the clipboard and the editor."""
        if self.value is None or isinstance(self.value, str):
            return self.shown if self.value is None else self.value
        return f"{self.value:.15g}".replace("nan", "")


def cell_of(column: Column, row: Row, bold: bool = False) -> Cell:
    """A result's value, as its column writes it."""
    found, text = column.cell(row), column.text(row)
    # A code such as 'not_checked' is for scripts. What is copied is what was read.
    reads_as_text = not (column.kind.is_numeric or column.editable)
    return Cell(
        text if reads_as_text or isinstance(found.value, datetime) else found.value,
        text,
        found.note or column.note,
        Tone[found.tone.upper()] if found.tone else None,
        bold,
        column.editable,
        column.choices,
    )


@dataclass(frozen=True)
class Entry:
    """Text that the user typed, chose or pasted into a cell."""

    row: int
    column: int
    text: str


_ROLES: dict[int, Callable[[Cell], object]] = {
    Role.DisplayRole: lambda cell: cell.shown,
    Role.EditRole: lambda cell: cell.exact,
    Role.ToolTipRole: lambda cell: plain_tip(
        cell.tooltip or (cell.shown if len(cell.shown) > _TOOLTIP_FROM else "")
    ),
    Role.DecorationRole: lambda cell: cell.picture,
    Role.ForegroundRole: lambda cell: colour(Tone.MUTED) if cell.tone is Tone.MUTED else None,
    Role.BackgroundRole: lambda cell: (
        colour(cell.tone, 0.2) if cell.tone and cell.tone is not Tone.MUTED else None
    ),
    Role.FontRole: lambda cell: _bold() if cell.bold else None,
    Role.CheckStateRole: lambda cell: {
        True: Qt.CheckState.Checked,
        False: Qt.CheckState.Unchecked,
        None: None,
    }[cell.checked],
    Role.TextAlignmentRole: lambda cell: (
        Qt.AlignmentFlag.AlignVCenter
        | (Qt.AlignmentFlag.AlignRight if cell.is_number else Qt.AlignmentFlag.AlignLeft)
    ),
}


def _bold() -> QFont:
    font = QFont()
    font.setBold(True)
    return font


class CellModel(QAbstractTableModel):
    """Asks for cells only as they are shown. It stores no edit: it reports it, and is filled again."""

    entered = Signal(object)
    toggled = Signal(int, int, bool)

    def __init__(self) -> None:
        super().__init__()
        self.headers: tuple[str, ...] = ()
        self.row_headers: tuple[str, ...] = ()
        self.link = ""
        self._rows = 0
        self._source: Callable[[int, int], Cell | Value] = lambda row, column: None
        self._cells: dict[tuple[int, int], Cell] = {}

    def fill(
        self,
        headers: Sequence[str],
        rows: int,
        source: Callable[[int, int], Cell | Value],
        row_headers: Sequence[str],
    ) -> bool:
        """Show new cells, and say whether the shape changed.

        The cursor, the selection and an open editor stay, unless rows are gone or the columns change.
        """
        shape = (tuple(headers), rows, tuple(row_headers))
        reshaped = shape != (self.headers, self._rows, self.row_headers)
        grows = shape[0] == self.headers and rows > self._rows
        if grows:
            self.beginInsertRows(QModelIndex(), self._rows, rows - 1)
        elif reshaped:
            self.beginResetModel()
        self.headers, self._rows, self.row_headers = shape
        self._source, self._cells = source, {}
        if grows:
            self.endInsertRows()
        elif reshaped:
            self.endResetModel()
        if rows and headers:
            self.dataChanged.emit(self.index(0, 0), self.index(rows - 1, len(headers) - 1))
        return reshaped

    def cell(self, row: int, column: int) -> Cell:
        if (row, column) not in self._cells:
            found = self._source(row, column)
            self._cells[row, column] = found if isinstance(found, Cell) else Cell(found)
        return self._cells[row, column]

    def rowCount(self, parent: Index | None = None) -> int:
        return 0 if parent is not None and parent.isValid() else self._rows

    def columnCount(self, parent: Index | None = None) -> int:
        return 0 if parent is not None and parent.isValid() else len(self.headers)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        return _ROLES[role](self.cell(index.row(), index.column())) if role in _ROLES else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if self.link and orientation == Qt.Orientation.Vertical:
            return self.link if role == Role.DisplayRole else None
        names = self.headers if orientation == Qt.Orientation.Horizontal else self.row_headers
        if section < len(names) and role in (Role.DisplayRole, Role.ToolTipRole):
            return names[section] if role == Role.DisplayRole else plain_tip(names[section])
        return None

    def flags(self, index: Index) -> Qt.ItemFlag:
        flags = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
        if not index.isValid():
            return flags
        cell = self.cell(index.row(), index.column())
        if cell.editable or cell.choices:
            flags |= Qt.ItemFlag.ItemIsEditable
        return flags if cell.checked is None else flags | Qt.ItemFlag.ItemIsUserCheckable

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        if role == Role.CheckStateRole:
            self.toggled.emit(index.row(), index.column(), Qt.CheckState(value) == Qt.CheckState.Checked)
        elif value != self.cell(index.row(), index.column()).exact:
            self.entered.emit([Entry(index.row(), index.column(), str(value).strip())])
        return True


def copy_cells(rows: Sequence[Sequence[Cell]]) -> None:
    """Copy as tab-separated text, and as the HTML that spreadsheets prefer, in which text stays text."""
    plain = io.StringIO()
    csv.writer(plain, csv.excel_tab, lineterminator="\n").writerows(map(_spelled, row) for row in rows)
    body = "".join(f"<tr>{''.join(map(_tagged, row))}</tr>" for row in rows)
    contents = QMimeData()
    contents.setText(plain.getvalue())
    contents.setHtml(f'<meta charset="utf-8"><table>{body}</table>')
    QGuiApplication.clipboard().setMimeData(contents)


def pasted_cells() -> list[list[str]]:
    """The clipboard's rows. An empty line is one empty cell, as Excel means it."""
    lines = io.StringIO(QGuiApplication.clipboard().text(), newline="")
    return [[text.strip() for text in row] or [""] for row in csv.reader(lines, csv.excel_tab)]


def _spelled(cell: Cell) -> str:
    # A spreadsheet reads numbers with the system's decimal sign.
    return cell.exact.replace(".", QLocale.system().decimalPoint()) if cell.is_number else cell.exact


def _tagged(cell: Cell) -> str:
    return f"<td{'' if cell.is_number else _AS_TEXT}>{html.escape(_spelled(cell))}</td>"
