"""The table that every tab uses. It copies to and pastes from Excel."""

from bisect import bisect_right
from collections.abc import Callable, Sequence

from PySide6.QtCore import QAbstractItemModel, Qt, Signal
from PySide6.QtGui import QAction, QFont, QFontMetrics, QKeySequence, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import (
    QComboBox,
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from engine.core.table import ResultTable
from gui.widgets.cells import Cell, CellModel, Entry, Index, Value, cell_of, copy_cells, pasted_cells
from gui.widgets.colours import Tone, colour

_CELLS_MEASURED = 600
_BOLD_WIDTH = 1.125  # Roughly, against plain text.
# In pixels.
_WIDEST_COLUMN = 320  # In a table that must scroll whatever is cut.
_NARROWEST_CUT = 180  # Text that is cut shorter no longer tells one row from another.
_PADDING = 16
_TICK_BOX = 22


class Table(QTableView):
    """Shows what it is filled with. The owner turns `entered` into an edit, and fills it again.

    `entered` carries a list of `Entry`: one for typing, many for a paste or Delete. With `grows`, a paste may
    run past the last row. `picked` carries the row that the user moves to. `placeholder` is the sentence that
    stands in place of the rows while there are none.
    """

    entered = Signal(object)
    toggled = Signal(int, int, bool)
    picked = Signal(int)

    def __init__(self, *, whole_rows: bool = False, grows: bool = False, placeholder: str = "") -> None:
        super().__init__(wordWrap=False)
        self.setAlternatingRowColors(True)
        self.setTabKeyNavigation(False)
        self._grows = grows
        self.placeholder = placeholder
        self.keys: list[str] = []
        self.widest_column = _WIDEST_COLUMN
        # For each column: the width that it needs, the least that it can do with, and what it was given.
        self._needed: list[int] = []
        self._least: list[int] = []
        self._given: dict[int, int] = {}
        self.cells = CellModel()
        self.cells.setParent(self)
        self.cells.entered.connect(self.entered)
        self.cells.toggled.connect(self.toggled)
        self.setModel(self.cells)
        self.setItemDelegate(_Editor(self))
        self.selectionModel().currentRowChanged.connect(self._report_row)
        if whole_rows:
            self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.horizontalHeader().setHighlightSections(False)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.add_action("Copy", self.copy, QKeySequence.StandardKey.Copy)
        self.add_action("Copy the whole table", self.copy_all)
        self.add_action("Paste", self.paste, QKeySequence.StandardKey.Paste)
        self.add_action("Clear", self.clear_cells, QKeySequence.StandardKey.Delete)

    def add_action(
        self, text: str, action: Callable[[], object], keys: QKeySequence.StandardKey | None = None
    ) -> None:
        """Add to the right-click menu."""
        item = QAction(text, self, shortcutContext=Qt.ShortcutContext.WidgetShortcut)
        if keys is not None:
            item.setShortcuts(keys)
        item.triggered.connect(lambda: action())
        self.addAction(item)

    def add_link(self, text: str, follow: Callable[[int], object]) -> None:
        """Head each row with a word to click, which stays in view. `follow` gets the row."""
        self.cells.link, header = text, self.verticalHeader()
        header.setStyleSheet("QHeaderView { font-weight: bold; text-decoration: underline; }")
        header.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header.sectionClicked.connect(follow)
        self.add_action(text, lambda: self.currentIndex().isValid() and follow(self.currentIndex().row()))

    def finish_typing(self) -> None:
        """Enter what is being typed, before other rows take the place of the one that it is meant for."""
        if editor := self.indexWidget(self.currentIndex()):
            self.commitData(editor)
            self.closeEditor(editor, QStyledItemDelegate.EndEditHint.NoHint)

    def draw(self, table: ResultTable) -> None:
        """Draw a result. `keys` then tells which column an entry is for."""
        self.keys, rows = table.keys, table.all_rows
        self.fill_lazily(
            table.titles,
            len(rows),
            lambda row, column: cell_of(table.columns[column], rows[row], rows[row] is table.total),
        )

    def fill(
        self, headers: Sequence[str], rows: Sequence[Sequence[Cell | Value]], row_headers: Sequence[str] = ()
    ) -> None:
        self.fill_lazily(headers, len(rows), lambda row, column: rows[row][column], row_headers)

    def fill_lazily(
        self,
        headers: Sequence[str],
        rows: int,
        source: Callable[[int, int], Cell | Value],
        row_headers: Sequence[str] = (),
    ) -> None:
        """For long tables: `source(row, column)` is asked only for the cells that are shown."""
        widened = {
            column: self.columnWidth(column)
            for column, given in self._given.items()
            if tuple(headers) == self.cells.headers and self.columnWidth(column) > given
            if not self._stretches(column)
        }
        reshaped = self.cells.fill(headers, rows, source, row_headers)
        self.verticalHeader().setVisible(bool(row_headers or self.cells.link))
        earlier, self._needed, self._least = self._needed, [], []
        for column in range(len(headers)):
            heading = self.horizontalHeader().sectionSizeHint(column)
            # While the rows stay the same, no column shrinks under the mouse.
            needed = max(self.sizeHintForColumn(column), heading, 0 if reshaped else earlier[column])
            self._needed.append(widened.get(column, needed))
            least = min(needed, max(min(heading, _WIDEST_COLUMN), _NARROWEST_CUT))
            self._least.append(widened.get(column, least))
        self._given = {}
        self._fit_columns(range(len(headers)))
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._fit_columns([c for c, given in self._given.items() if self.columnWidth(c) == given])

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.placeholder and not self.cells.rowCount():
            with QPainter(self.viewport()) as painter:
                painter.setPen(colour(Tone.MUTED))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect().adjusted(12, 0, -12, 0), flags, self.placeholder)

    # An entry may refill the table and so close its own editor, and Enter on a choice finishes it twice.
    def commitData(self, editor: QWidget) -> None:
        if not editor.property("closed"):
            super().commitData(editor)

    def closeEditor(self, editor: QWidget, hint: QStyledItemDelegate.EndEditHint) -> None:
        if not editor.property("closed"):
            super().closeEditor(editor, hint)

    def sizeHintForColumn(self, column: int) -> int:
        """From the longest texts in a sample of rows. Qt's own way stalls the window at fifty columns."""
        count = self.cells.rowCount()
        rows = range(0, count, count * self.cells.columnCount() // _CELLS_MEASURED + 1)
        cells = [self.cells.cell(row, column) for row in rows]
        longest = sorted(cells, key=lambda cell: len(cell.shown) * (_BOLD_WIDTH if cell.bold else 1))[-3:]
        return _PADDING + max(map(self._width_of, longest), default=0)

    def fit_height(self) -> None:
        """Be just as high as its rows, which are few."""
        rows = self.verticalHeader().length() + self.horizontalHeader().sizeHint().height()
        self.setFixedHeight(rows + 2 * self.frameWidth())

    def texts(self) -> list[list[str]]:
        """Every row as it is shown."""
        return [[cell.shown for cell in row] for row in self._block(*self._everything())]

    def selected_rows(self) -> list[int]:
        return sorted({index.row() for index in self.selectedIndexes()})

    def copy(self) -> None:
        columns = sorted({index.column() for index in self.selectedIndexes()})
        copy_cells(self._block(self.selected_rows(), columns))

    def copy_all(self) -> None:
        rows = [[Cell(name) for name in self.cells.headers], *self._block(*self._everything())]
        if self.cells.row_headers:
            rows = [[Cell(name), *row] for name, row in zip(("", *self.cells.row_headers), rows, strict=True)]
        copy_cells(rows)

    def paste(self) -> None:
        """Paste from the selection's top left corner. One value fills the whole selection."""
        block, selected = pasted_cells(), self.selectedIndexes()
        if len(block) == 1 and len(block[0]) == 1 and selected:
            self._enter([Entry(index.row(), index.column(), block[0][0]) for index in selected])
            return
        top = min((index.row() for index in selected), default=0)
        left = min((index.column() for index in selected), default=0)
        self._enter(
            [Entry(top + r, left + c, text) for r, row in enumerate(block) for c, text in enumerate(row)]
        )

    def clear_cells(self) -> None:
        self._enter([Entry(index.row(), index.column(), "") for index in self.selectedIndexes()])

    def _fit_columns(self, columns: Sequence[int]) -> None:
        """Give these columns what they need. Where that is too much, the longest texts are cut first."""
        others = sum(
            self._least[column] if self._stretches(column) else self.columnWidth(column)
            for column in range(len(self._needed))
            if column not in columns
        )
        room = self.viewport().width() - others

        def cut_to(widest: int) -> list[int]:
            return [max(min(self._needed[column], widest), self._least[column]) for column in columns]

        if sum(cut_to(0)) <= room:
            widths = cut_to(bisect_right(range(room + 1), room, key=lambda widest: sum(cut_to(widest))) - 1)
        else:
            widths = cut_to(self.widest_column)
            if len(self._needed) - 1 in columns:
                widths[-1] = cut_to(3 * self.widest_column)[-1]
        for column, width in zip(columns, widths, strict=True):
            self._given[column] = width
            if self.horizontalHeader().sectionResizeMode(column) is QHeaderView.ResizeMode.Interactive:
                self.setColumnWidth(column, width)

    def _stretches(self, column: int) -> bool:
        header = self.horizontalHeader()
        last = header.stretchLastSection() and column == header.count() - 1
        return last or header.sectionResizeMode(column) is QHeaderView.ResizeMode.Stretch

    def _width_of(self, cell: Cell) -> int:
        font = QFont(self.font())
        font.setBold(cell.bold)
        beside = cell.picture.deviceIndependentSize().width() if cell.picture else 0
        tick_box = 0 if cell.checked is None else _TICK_BOX
        return QFontMetrics(font).size(0, cell.shown).width() + int(beside) + tick_box

    def _enter(self, entries: list[Entry]) -> None:
        if accepted := [entry for entry in entries if self._accepts(entry)]:
            self.entered.emit(accepted)

    def _accepts(self, entry: Entry) -> bool:
        if entry.column >= self.cells.columnCount():
            return False
        if entry.row >= self.cells.rowCount():
            return self._grows
        cell = self.cells.cell(entry.row, entry.column)
        return cell.editable or entry.text in cell.choices

    def _everything(self) -> tuple[range, range]:
        return range(self.cells.rowCount()), range(self.cells.columnCount())

    def _block(self, rows: Sequence[int], columns: Sequence[int]) -> list[list[Cell]]:
        return [[self.cells.cell(row, column) for column in columns] for row in rows]

    def _report_row(self, index: Index) -> None:
        if index.isValid():
            self.picked.emit(index.row())


class _Editor(QStyledItemDelegate):
    """Offers a cell's choices as a drop-down list."""

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        model = index.model()
        assert isinstance(model, CellModel)
        cell = model.cell(index.row(), index.column())
        if not cell.choices:
            return super().createEditor(parent, option, index)
        editor = QComboBox(parent, editable=cell.editable)
        editor.addItems(cell.choices)
        if line := editor.lineEdit():
            # Completion would turn a typed 'ppm' into the first choice that begins so.
            line.setCompleter(None)  # type: ignore[arg-type]
        editor.view().setMinimumWidth(editor.view().sizeHintForColumn(0) + 24)
        editor.activated.connect(lambda: self._finish(editor))
        return editor

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: Index) -> None:
        if not isinstance(editor, QComboBox) or editor.isEditable() or editor.currentIndex() >= 0:
            super().setModelData(editor, model, index)

    def setEditorData(self, editor: QWidget, index: Index) -> None:
        # Qt calls this again whenever the table is filled, which would wipe out what is being typed.
        if editor.property("filled"):
            return
        editor.setProperty("filled", True)
        if isinstance(editor, QComboBox):
            # Otherwise a cell that is merely opened would take the first choice.
            editor.setCurrentIndex(-1)
        super().setEditorData(editor, index)
        if isinstance(editor, QComboBox) and (line := editor.lineEdit()):
            line.selectAll()

    def destroyEditor(self, editor: QWidget, index: Index) -> None:
        editor.setProperty("closed", True)
        super().destroyEditor(editor, index)

    def _finish(self, editor: QWidget) -> None:
        self.commitData.emit(editor)
        self.closeEditor.emit(editor)
