"""The editor of the index system: a tree of criteria and indicators, with a column for each field."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.audit.index import Criterion, IndexSystem, Indicator, Item
from engine.audit.index_file import LEVEL_COLUMNS
from engine.core.errors import InputError
from gui.widgets.cells import Cell, Entry
from gui.widgets.controls import button, row
from gui.widgets.table import Table
from gui.workspaces.judgments import item_fields as fields
from gui.workspaces.judgments.context import Edits
from gui.workspaces.judgments.item_dialog import Change, ItemDialog

_GO_TOGETHER = {fields.WORST, fields.BEST, *LEVEL_COLUMNS}


class IndexPage(QWidget):
    def __init__(self, edits: Edits, *file_buttons: QWidget) -> None:
        super().__init__()
        self._edits = edits
        self._index = IndexSystem()
        self._items: list[Item] = []
        self.table = Table()
        self.table.setAccessibleName("Index system")
        self.table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.table.entered.connect(self._enter)
        up = button("↑", "Move up, or into the criterion above (Alt+Up).", partial(self._step, -1))
        down = button("↓", "Move down, or into the criterion below (Alt+Down).", partial(self._step, 1))
        for arrow, keys in ((up, "Alt+Up"), (down, "Alt+Down")):
            arrow.setShortcut(keys)
            arrow.setAccessibleName(f"Move {keys.removeprefix('Alt+').lower()}")
            arrow.setFixedWidth(32)
        buttons = row(
            button("Add criterion…", "Add a heading under which indicators are grouped.", self.add_criterion),
            button("Add indicator…", "Add an indicator to the selected criterion.", self._add_indicator),
            button("Edit…", "Describe the selected row, or move it to another criterion.", self._describe),
            button(
                "Delete", "Delete the selected rows. A criterion takes its indicators along.", self._delete
            ),
            *(up, down, None),
        )
        layout = QVBoxLayout(self)
        layout.addWidget(buttons)
        layout.addWidget(self.table)
        layout.addWidget(row(*file_buttons, None))

    def display(self, index: IndexSystem) -> None:
        current, place = self._current, self.table.currentIndex()
        self._index = index
        self._items = list(index.outline)
        self.table.fill(fields.FIELDS, [_cells(item) for item in self._items])
        keys = [item.key for item in self._items]
        # The selection follows its item, or stays in place where that is gone.
        row = keys.index(current.key) if current and current.key in keys else min(place.row(), len(keys) - 1)
        if row != self.table.currentIndex().row() or row < 0:
            self.table.setCurrentIndex(self.table.cells.index(max(row, 0), max(place.column(), 0)))

    def add_criterion(self) -> None:
        self._dialog(Criterion("", ""), "").open()

    @property
    def _current(self) -> Item | None:
        row = self.table.currentIndex().row()
        return self._items[row] if 0 <= row < len(self._items) else None

    def _parent_of(self, item: Item) -> str:
        return self._index.criterion_of(item.key).key if isinstance(item, Indicator) else ""

    def _dialog(self, item: Item, under: str) -> ItemDialog:
        return ItemDialog(self.window(), self._index, item, under, self._apply)

    def _apply(self, label: str, change: Change) -> None:
        """Make the dialog's edit, and select what it has added."""
        known = {item.key for item in self._items}
        self._edits.index(label, change)
        for number, item in enumerate(self._items):
            if item.key not in known:
                self.table.setCurrentIndex(self.table.cells.index(number, 0))

    def _add_indicator(self) -> None:
        if item := self._current:
            self._dialog(Indicator("", ""), self._parent_of(item) or item.key).open()

    def _describe(self) -> None:
        if item := self._current:
            self._dialog(item, self._parent_of(item)).open()

    def _delete(self) -> None:
        if keys := [self._items[row].key for row in self.table.selected_rows()]:
            self._edits.index("Delete from the index system", lambda index: index.without(*keys))

    def _step(self, direction: int) -> None:
        if item := self._current:
            self._edits.index(f"Move '{item.name}'", lambda index: index.with_stepped(item.key, direction))

    def _enter(self, entries: list[Entry]) -> None:
        texts: dict[Item, dict[str, str]] = defaultdict(dict)
        for entry in entries:
            texts[self._items[entry.row]][fields.FIELDS[entry.column]] = entry.text

        def change(index: IndexSystem) -> IndexSystem:
            return index.with_changed(*(fields.with_texts(item, own) for item, own in texts.items()))

        (item, own), *others = texts.items()
        if not others and own.keys() <= _GO_TOGETHER:
            try:
                change(self._index)
            except InputError as error:
                dialog = self._dialog(item, self._parent_of(item))
                dialog.resume(own, str(error))
                dialog.open()
                return
        self._edits.index("Edit the index system", change)


def _cells(item: Item) -> list[Cell]:
    values = fields.values_of(item)
    cells = []
    for field in fields.FIELDS:
        value = values.get(field)
        cell = Cell(value, editable=field in values, bold=isinstance(item, Criterion))
        if field in fields.NUMBERS and cell.editable:
            cell = replace(cell, text=cell.exact, tooltip=fields.TIPS[field])
        elif field == fields.DIRECTION and cell.editable:
            cell = replace(cell, editable=False, choices=tuple(fields.KINDS))
        elif field == fields.NAME and isinstance(item, Indicator):
            cell = replace(cell, text=f"    {value}", tooltip=item.definition)
        cells.append(cell)
    return cells
