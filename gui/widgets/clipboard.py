"""Blocks of cells to and from a spreadsheet."""

import csv
import html
import io
from collections.abc import Sequence

from PySide6.QtCore import QLocale, QMimeData
from PySide6.QtGui import QGuiApplication

from gui.widgets.cells import Cell

# Excel's and LibreOffice's marks for a cell that is text, whatever it looks like.
_AS_TEXT = ' style=\'mso-number-format:"\\@"\' sdnum="1033;0;@"'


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
