"""Taking a plot or a diagram out of the window."""

from PySide6.QtCore import QBuffer, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from engine.core.files import replacing
from gui.widgets.files import ask_save_path


def add_picture_actions(widget: QWidget) -> None:
    """Offer copying and saving the widget's picture in its right-click menu."""
    widget.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
    widget.addAction("Copy picture").triggered.connect(
        lambda: QGuiApplication.clipboard().setPixmap(widget.grab())
    )
    widget.addAction("Save as PNG…").triggered.connect(lambda: _save(widget))


def _save(widget: QWidget) -> None:
    if path := ask_save_path(widget, "Save picture", "plot.png", "PNG picture (*.png)"):
        picture = QBuffer()
        widget.grab().save(picture, "PNG")
        with replacing(path) as file:
            file.write(picture.data().data())
