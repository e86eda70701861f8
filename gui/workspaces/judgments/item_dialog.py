"""The dialog in which a criterion or an indicator is added or described."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLineEdit, QVBoxLayout, QWidget

from engine.audit.index import IndexSystem, Indicator, Item
from engine.core.errors import InputError
from gui.widgets.banner import Banner
from gui.widgets.cells import Cell
from gui.widgets.colours import Tone
from gui.widgets.form import Choice, Form
from gui.workspaces.judgments.item_fields import DIRECTION, KINDS, NUMBERS, TIPS, values_of, with_texts

Change = Callable[[IndexSystem], IndexSystem]


class ItemDialog(QDialog):
    """Stays open, with all that was typed, until the item makes sense. An item without a key is new."""

    def __init__(
        self,
        parent: QWidget,
        index: IndexSystem,
        item: Item,
        under: str,
        apply: Callable[[str, Change], object],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"{'Edit' if item.key else 'Add'} {type(item).__name__.lower()}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(560)
        self._index, self._item, self._under, self._apply = index, item, under, apply
        self.banner, form = Banner(), Form()
        self.lines: dict[str, QLineEdit] = {}
        self.direction = Choice({text: text for text in KINDS})
        self.criterion = Choice({criterion.key: criterion.name for criterion in index.criteria})
        for field, value in values_of(item).items():
            if field == DIRECTION:
                form.add(self.direction, field, TIPS[field]).display(value)
                form.add(self.criterion, "Criterion", "Choose another to move it there.").display(under)
            else:
                line = QLineEdit(Cell(value).exact, placeholderText="optional" if field in NUMBERS else "")
                line.setCursorPosition(0)
                self.lines[field] = form.add(line, field, TIPS[field])
        buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        for widget in (self.banner, form, buttons):
            layout.addWidget(widget)

    def resume(self, texts: Mapping[str, str], problem: str) -> None:
        """Carry on from a cell of the table that needs others filled in with it."""
        for field, text in texts.items():
            self.lines[field].setText(text)
            self.lines[field].setFocus()
        self.banner.tell(problem)

    def accept(self) -> None:
        try:
            self._change(self._index)
        except InputError as error:
            self.banner.tell(str(error), Tone.BAD)
            return
        self._apply(self.windowTitle(), self._change)
        super().accept()

    def _change(self, index: IndexSystem) -> IndexSystem:
        texts = {field: line.text() for field, line in self.lines.items()}
        item = with_texts(self._item, texts | {DIRECTION: self.direction.value})
        under = self.criterion.value if isinstance(item, Indicator) else ""
        if not item.key:
            return index.with_added(item, under)
        index = index.with_changed(item)
        return index if under == self._under else index.with_moved(item.key, under)
