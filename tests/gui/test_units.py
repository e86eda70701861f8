"""Several units in the window, as a user meets them."""

import threading
from dataclasses import replace
from functools import cache

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QTextDocumentFragment
from PySide6.QtWidgets import QApplication, QInputDialog, QLabel, QMessageBox

from engine.api.inputs import open_unit
from engine.project.project import Project
from engine.project.station import renamed
from gui.questions import picked
from gui.tabs import Tab
from gui.widgets.importing.dialog import ImportDialog
from tests.engine.project.stations import LEVELS, station_table, unit_table, written
from tests.gui.acting import choose_from_menu, click, settle


@cache
def station():
    return open_unit(station_table(), every=True).project


def drop(qtbot, window, path):
    window.take_files([path])
    preview = next(each for each in window.findChildren(ImportDialog) if each.isVisible())
    qtbot.waitUntil(preview.import_button.isEnabled, timeout=60_000)
    headline = preview.headline.text()
    click(qtbot, preview, "Import")
    qtbot.waitUntil(lambda: not any(each.isVisible() for each in window.findChildren(ImportDialog)))
    return headline


def rows_of(window):
    return {unit.name: len(unit.data.dataset) for unit in window.document.project.units}


@pytest.fixture
def box(window):
    window.document.open(station())
    return window.tabs.selector.box


def test_a_stations_export_gives_its_units_and_a_later_one_reaches_them_all(qtbot, window, tmp_path):
    assert not window.tabs.selector.isVisible()
    assert "2 units: U1 and U2" in drop(qtbot, window, written(station_table(), tmp_path / "march.csv"))
    qtbot.waitUntil(window.tabs.selector.isVisible)
    drop(qtbot, window, written(station_table(LEVELS, 4), tmp_path / "april.csv"))
    qtbot.waitUntil(lambda: window.findChild(QMessageBox) is not None)
    click(qtbot, window.findChild(QMessageBox), "Add to the data")
    assert rows_of(window) == {"U1": 600, "U2": 600, "U3": 300}
    window.document.history.undo()
    assert rows_of(window) == {"U1": 300, "U2": 300}


def test_a_file_that_names_no_unit_is_asked_about(qtbot, window, box, monkeypatch, tmp_path):
    monkeypatch.setattr(QInputDialog, "getItem", lambda *given, **_: (given[3][-1], True))
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("North", True))
    drop(qtbot, window, written(unit_table("U3"), tmp_path / "export.csv"))
    qtbot.waitUntil(lambda: box.currentText() == "North")
    assert rows_of(window) == {"U1": 300, "U2": 300, "North": 300}


def test_switching_is_no_edit_and_takes_nothing_along(qtbot, window, box):
    first = window.tabs.go_to(Tab.DATA)
    first.banner.tell("About the first unit.")
    first.pages.setCurrentIndex(1)
    qtbot.keyClick(window, Qt.Key.Key_PageDown, Qt.KeyboardModifier.ControlModifier)
    second = window.tabs.current
    settle(qtbot, second)
    assert (box.currentText(), second.project.plant.recipe.target) == ("U2", "U2 NOx")
    assert (second.banner.text, second.pages.currentIndex(), first.isVisible()) == ("", 1, False)
    assert (window.document.modified, window.document.history.canUndo()) == (False, False)
    window.tabs.go_to(Tab.JUDGMENTS)
    assert not box.isVisible()


def test_a_job_lands_on_the_unit_that_it_began_on_and_undo_shows_that_unit(qtbot, window, box):
    networks = window.tabs.go_to(Tab.NETWORKS)
    settle(qtbot, networks)
    networks.form.edited.emit("max_nodes", 2, "Nodes")
    qtbot.mouseClick(networks.primary, Qt.MouseButton.LeftButton)
    qtbot.keyClick(box, Qt.Key.Key_Down)
    assert (networks.job_running, window.tabs.current.job_running) == (True, False)
    assert window.tabs.selector.caption.text() == "Unit (1 more at work)"
    settle(qtbot, networks)
    assert window.tabs.selector.caption.text() == "Unit"
    assert [len(unit.study.models) for unit in window.document.project.units] == [1, 0]
    assert box.currentText() == "U2"
    window.document.history.undo()
    assert (box.currentText(), window.document.project.study.models) == ("U1", ())


def test_units_are_renamed_removed_and_joined_and_all_is_undone(qtbot, window, box, monkeypatch):
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("<b>North", True))
    choose_from_menu(window, "Rename…")
    assert (box.currentText(), window.tabs.current.overview.title.text()) == ("<b>North", "<b>North")
    choose_from_menu(window, "Remove")
    assert (rows_of(window), box.isVisible()) == ({"U2": 300}, False)
    window.document.history.undo()
    choose_from_menu(window, "Join all into one")
    assert len(window.document.project.plant.dataset.columns) == 7
    choose_from_menu(window, "Split by the tags' marks")
    assert rows_of(window) == {"U1": 300, "U2": 300}
    window.document.history.setIndex(0)
    assert (window.document.project.units, box.isVisible()) == (station().units, True)
    settle(qtbot, window.tabs.current)


def test_a_click_in_the_stations_table_selects_the_unit(qtbot, window, box):
    settle(qtbot, window.tabs.current)
    table = window.tabs.current.station.table
    assert [row[0] for row in table.texts()] == ["U1", "U2", "Station"]
    cell = table.visualRect(table.model().index(1, 0))
    qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=cell.center())
    start = window.tabs.current
    assert (box.currentText(), start.overview.title.text(), start.station.table.selected_rows()) == (
        "U2",
        "U2",
        [1],
    )


def test_an_edit_that_is_waited_for_keeps_what_lands_meanwhile(window, box):
    landed = threading.Event()

    def land():
        window.document.edit("Job", lambda project: renamed(project.selecting(1), "South").selecting(0))
        landed.set()

    QTimer.singleShot(0, land)
    window.tabs.current.edit_after("Slow", lambda project: landed.wait(30) and renamed(project, "North"))
    assert list(rows_of(window)) == ["North", "South"]


def test_joining_asks_before_it_ends_another_units_work(qtbot, window, box, monkeypatch):
    networks = window.tabs.go_to(Tab.NETWORKS)
    settle(qtbot, networks)
    networks.primary.click()
    box.setCurrentIndex(1)
    monkeypatch.setattr(QMessageBox, "exec", lambda _: QMessageBox.StandardButton.No)
    choose_from_menu(window, "Join all into one")
    assert (list(rows_of(window)), networks.job_running) == (["U1", "U2"], True)


def test_undo_of_a_change_to_another_unit_names_and_shows_that_unit(window, box):
    window.document.edit(
        "Copy", lambda project: project.with_unit_at(1, replace(project.units[1], name="A&B"))
    )
    assert (box.currentIndex(), window.document.history.undoText()) == (0, "Copy (A&&B)")
    window.document.history.undo()
    assert box.currentText() == "U2"


def test_a_closed_stations_totals_are_let_go(qtbot, window, box):
    settle(qtbot, window.tabs.current)
    assert window.document.totals.of(station())
    window.document.open(Project())
    assert window.document.totals.project is None


def test_a_name_in_a_question_stays_text(window):
    shown = []

    def look():
        dialog = QApplication.activeModalWidget()
        shown.append(QTextDocumentFragment.fromHtml(dialog.findChild(QLabel).text()).toPlainText())
        dialog.reject()

    QTimer.singleShot(0, look)
    assert (picked(window, "Unit", "Is it '<b>North'?", ["U1"]), shown) == (None, ["Is it '<b>North'?"])
