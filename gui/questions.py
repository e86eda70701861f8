"""Questions to the user. Names in them stay text, whatever they look like."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog, QMessageBox, QWidget

from gui.widgets.controls import plain_tip

Button = QMessageBox.StandardButton


def question_box(parent: QWidget, title: str, question: str, answers: Button) -> QMessageBox:
    box = QMessageBox(QMessageBox.Icon.Question, title, question, answers, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    return box


def answered(box: QMessageBox) -> Button:
    answer = Button(box.exec())
    box.deleteLater()
    return answer


def confirmed(parent: QWidget, title: str, question: str) -> bool:
    return answered(question_box(parent, title, question, Button.Yes | Button.No)) == Button.Yes


def picked(parent: QWidget, title: str, question: str, choices: Sequence[str], first: int = 0) -> int | None:
    """The place of the user's choice, or None if they cancel."""
    choice, accepted = QInputDialog.getItem(parent, title, _plain(question), choices, first, editable=False)
    return choices.index(choice) if accepted else None


def typed(parent: QWidget, title: str, question: str, text: str = "") -> str | None:
    answer, accepted = QInputDialog.getText(parent, title, _plain(question), text=text)
    return answer if accepted else None


def _plain(question: str) -> str:
    """An input dialog's label reads markup, and takes a single '&' for a shortcut."""
    return plain_tip(question.replace("&", "&&"))
