"""Doing in the window what a user does."""

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QAbstractButton, QApplication


def settle(qtbot, tab):
    """Wait until the tab's background work has landed."""
    qtbot.waitUntil(lambda: not tab.busy, timeout=120_000)


def click(qtbot, parent, text):
    """Click the one visible button with this text."""
    (button,) = [b for b in parent.findChildren(QAbstractButton) if b.isVisible() and b.text() == text]
    qtbot.mouseClick(button, Qt.MouseButton.LeftButton)


def type_into(qtbot, table, row, column, text):
    """Type into a table's cell and press Enter."""
    index = table.model().index(row, column)
    table.setFocus()
    table.setCurrentIndex(index)
    table.edit(index)
    qtbot.keyClicks(QApplication.focusWidget(), text)
    qtbot.keyClick(QApplication.focusWidget(), Qt.Key.Key_Return)
    qtbot.waitUntil(lambda: table.state() != table.State.EditingState)


def paste_into(table, row, column, text):
    QGuiApplication.clipboard().setText(text)
    table.setCurrentIndex(table.model().index(row, column))
    table.paste()


def choose_from_menu(window, text):
    (action,) = [
        a
        for menu in window.menuBar().actions()
        for a in menu.menu().actions()
        if a.text().replace("&", "") == text
    ]
    action.trigger()


def pixel_at(plot, position):
    view = plot.item.vb
    x = plot.view.mapFromScene(view.mapViewToScene(QPointF(position, 0))).x()
    return QPoint(x, plot.view.mapFromScene(view.sceneBoundingRect().center()).y())


def drag(qtbot, plot, start, end):
    surface, first, last = plot.view.viewport(), pixel_at(plot, start), pixel_at(plot, end)
    for step in (-1, 0):
        # pyqtgraph heeds at most a hundred moves of the mouse a second.
        qtbot.wait(15)
        qtbot.mouseMove(surface, first + QPoint(0, step))
    qtbot.mousePress(surface, Qt.MouseButton.LeftButton, pos=first)
    for point in ((first + last) / 2, last):
        qtbot.wait(15)
        qtbot.mouseMove(surface, point)
    qtbot.mouseRelease(surface, Qt.MouseButton.LeftButton, pos=last)


def follow_link(qtbot, table, row):
    header = table.verticalHeader()
    qtbot.mouseClick(
        header.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(5, header.sectionViewportPosition(row) + 5)
    )
