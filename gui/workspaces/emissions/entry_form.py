"""The log's fields for the period that is being explained."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtGui import QFocusEvent
from PySide6.QtWidgets import QComboBox, QLineEdit, QPlainTextEdit

from engine.core.table import ResultTable
from engine.data.log import Log, LogEntry, distinct
from engine.project.project import Project
from gui.widgets.form import Form
from gui.workspace import Workspace

_NOTE_LINES = 4


class _Paragraph(QPlainTextEdit):
    """Several lines, which are read, written and reported as a `QLineEdit`'s one is."""

    editingFinished = Signal()
    text, setText = QPlainTextEdit.toPlainText, QPlainTextEdit.setPlainText

    def __init__(self, hint: str) -> None:
        super().__init__(tabChangesFocus=True, placeholderText=hint)
        self.setFixedHeight(_NOTE_LINES * self.fontMetrics().lineSpacing() + 12)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.editingFinished.emit()


class EntryForm:
    """A field is kept when the user leaves it. Until then, nothing overwrites what they have typed."""

    def __init__(self, tab: Workspace, form: Form, entry: Callable[[], LogEntry | None]) -> None:
        self._tab, self._entry = tab, entry
        form.heading("For the log")
        self.causes = form.add(QComboBox(editable=True), "Cause", "A month's causes are ranked in the log.")
        self.causes.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.causes.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.causes.setLineEdit(cause := QLineEdit(placeholderText="Choose or type"))
        self.causes.activated.connect(self.keep)
        name = QLineEdit(placeholderText="Such as New coal")
        self.fields: dict[str, QLineEdit | _Paragraph] = {
            "cause": cause,
            "action": form.add(_Paragraph("What was done"), "Action"),
            "note": form.add(_Paragraph(""), "Note"),
            "name": form.add(name, "Name", "A named period can be compared with the others under Groups."),
        }
        self._written = dict.fromkeys(self.fields, "")
        for field in self.fields.values():
            field.editingFinished.connect(self.keep)

    def display(self) -> None:
        entry, typed = self._entry(), self._typed()
        for key, field in self.fields.items():
            (self.causes if key == "cause" else field).setEnabled(entry is not None)
            if key not in typed and field.text() != (text := getattr(entry, key, "")):
                self._write(key, text)

    def offer(self, found: Iterable[str]) -> None:
        """The causes that were found come first, and then those of earlier entries."""
        causes, text = distinct([*found, *self._tab.project.log.causes]), self.causes.currentText()
        if causes != [self.causes.itemText(row) for row in range(self.causes.count())]:
            with QSignalBlocker(self.causes):
                self.causes.clear()
                self.causes.addItems(causes)
                self.causes.setCurrentIndex(-1)
                self.causes.setEditText(text)
            self.causes.view().setMinimumWidth(self.causes.view().sizeHintForColumn(0) + 24)

    def keep(self) -> bool:
        """Put what was typed into the log. What the log refuses stays in its field."""
        if not (typed := self._typed()) or (entry := self._entry()) is None:
            return True
        if kept := write_entries(self._tab, [(entry, typed)]):
            self._written |= typed
            self.display()
        return kept

    def clear(self) -> None:
        for key in self.fields:
            self._write(key, "")

    def _typed(self) -> dict[str, str]:
        return {key: field.text() for key, field in self.fields.items() if field.text() != self._written[key]}

    def _write(self, key: str, text: str) -> None:
        self.fields[key].setText(text)
        self._written[key] = self.fields[key].text()


def offering_causes(table: ResultTable, log: Log) -> ResultTable:
    """With the earlier causes to choose from."""
    offers = [replace(c, choices=tuple(log.causes)) if c.key == "cause" else c for c in table.columns]
    return replace(table, columns=offers)


def write_entries(tab: Workspace, changes: Iterable[tuple[LogEntry, Mapping[str, Any]]]) -> bool:
    """Change these fields of these entries, as one step to undo."""
    # A table may not show the last change yet, and must not take it back.
    saved = {entry.key: entry for entry in tab.project.log.entries}
    entries = [replace(saved.get(entry.key, entry), **fields) for entry, fields in changes]
    tab.banner.clear()
    return tab.document.edit("Write in the log", partial(reduce, Project.with_entry, entries))
