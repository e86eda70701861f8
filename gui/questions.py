"""Questions to the user. Names in them stay text, whatever they look like."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog, QMessageBox, QWidget

Button = QMessageBox.StandardButton


def confirmed(parent: QWidget, title: str, question: str) -> bool:
    box = QMessageBox(QMessageBox.Icon.Question, title, question, Button.Yes | Button.No, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    answer = box.exec()
    box.deleteLater()
    return answer == Button.Yes


def picked(parent: QWidget, title: str, question: str, choices: Sequence[str], first: int = 0) -> int | None:
    """The place of the user's choice, or None if they cancel."""
    choice, accepted = QInputDialog.getItem(parent, title, question, choices, first, editable=False)
    return choices.index(choice) if accepted else None


def typed(parent: QWidget, title: str, question: str, text: str = "") -> str | None:
    answer, accepted = QInputDialog.getText(parent, title, question, text=text)
    return answer if accepted else None
