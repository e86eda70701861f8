"""Labels, buttons and layouts as every tab makes them."""

import html
from collections.abc import Callable, Mapping
from typing import TypeVar

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QFont, QPalette
from PySide6.QtWidgets import (
    QHBoxLayout,
    QLabel,
    QPushButton,
    QScrollArea,
    QSplitter,
    QTabWidget,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

W = TypeVar("W", bound=QWidget)


def plain_tip(text: str) -> str:
    """A tooltip that wraps, and in which users' text is never taken for markup."""
    return f"<qt>{html.escape(text).replace(chr(10), '<br>')}</qt>" if text else ""


def label(text: str = "", *, bold: bool = False, scale: float = 1.0) -> QLabel:
    """A wrapping label in which users' text is never taken for markup."""
    made = QLabel(text, wordWrap=True, textFormat=Qt.TextFormat.PlainText)
    made.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    font = QFont(made.font())
    font.setBold(bold)
    font.setPointSizeF(font.pointSizeF() * scale)
    made.setFont(font)
    return made


def button(text: str, tooltip: str, action: Callable[[], object]) -> QPushButton:
    made = QPushButton(text, autoDefault=False)
    made.setToolTip(plain_tip(tooltip))
    made.clicked.connect(lambda: action())
    return made


def flat_button(text: str, *, checkable: bool = False) -> QToolButton:
    made = QToolButton(autoRaise=True)
    made.setText(text)
    made.setCheckable(checkable)
    return made


def as_paper(widget: W) -> W:
    """Give a widget the background of plots and tables."""
    widget.setAutoFillBackground(True)
    widget.setBackgroundRole(QPalette.ColorRole.Base)
    return widget


def row(*widgets: QWidget | None) -> QWidget:
    """Widgets side by side. None is a space that takes up the slack."""
    return _box(QHBoxLayout(), widgets)


def column(*widgets: QWidget | None, spacing: int = -1) -> QWidget:
    """Widgets one above the other. None is a space that takes up the slack."""
    layout = QVBoxLayout()
    layout.setSpacing(spacing)
    return _box(layout, widgets)


def split(*panes: tuple[QWidget, int], vertical: bool = False) -> QSplitter:
    """Panes with a border that can be dragged, each with its share of the room."""
    splitter = QSplitter(Qt.Orientation.Vertical if vertical else Qt.Orientation.Horizontal)
    splitter.setChildrenCollapsible(False)
    for pane, _ in panes:
        splitter.addWidget(pane)
    splitter.setSizes([1000 * share for _, share in panes])
    return splitter


def pages(named: Mapping[str, QWidget]) -> QTabWidget:
    """A workspace's views, one at a time."""
    tabs = QTabWidget()
    for name, page in named.items():
        tabs.addTab(page, name)
    return tabs


def scrolling() -> QScrollArea:
    """A frameless area that its widget fills, and that scrolls only when the widget cannot fit."""
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QScrollArea.Shape.NoFrame)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return area


class AtLeast(QWidget):
    """Holds a widget in a scroll area, which then scrolls only below the height that the widget must have.

    Left alone, the area would scroll below the most comfortable height of anything with a wrapping label.
    """

    def __init__(self, inner: QWidget, height: int) -> None:
        super().__init__()
        self._height = height
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(inner)

    def minimumSizeHint(self) -> QSize:
        return super().minimumSizeHint().expandedTo(QSize(0, self._height))

    def heightForWidth(self, width: int) -> int:
        return self.minimumSizeHint().height()


def _box(layout: QHBoxLayout | QVBoxLayout, widgets: tuple[QWidget | None, ...]) -> QWidget:
    box = QWidget()
    box.setLayout(layout)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        if widget is None:
            layout.addStretch()
        else:
            layout.addWidget(widget)
    return box
