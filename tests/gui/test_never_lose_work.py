import shutil
from dataclasses import replace

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QMessageBox

from engine.core.files import EXAMPLE
from engine.project.file import load_project, save_project
from engine.project.project import Project
from engine.project.recovery import snapshot_time
from tests.gui import slow_work
from tests.gui.acting import choose_from_menu, click

Answer = QMessageBox.StandardButton


@pytest.fixture
def answer(monkeypatch):
    """`answer(a, b)` answers the next questions in turn, and returns the list of those that were asked."""

    def prepare(*answers):
        waiting, asked = list(answers), []

        def reply(question):
            asked.append(question)
            return waiting.pop(0)

        monkeypatch.setattr(QMessageBox, "exec", lambda box: reply(box.text()))
        return asked

    return prepare


@pytest.fixture
def path(tmp_path):
    save_project(Project(), tmp_path / "unit.fluewise")
    return tmp_path / "unit.fluewise"


def set_seed(window, seed):
    def change(study):
        return replace(study, network_settings=replace(study.network_settings, seed=seed))

    window.document.edit("Change seed", lambda project: project.with_study(change))


def seed_of(project):
    return project.study.network_settings.seed


def test_edits_are_undone_and_redone_by_name_and_mark_the_title(window):
    set_seed(window, 7)
    assert window.isWindowModified()
    choose_from_menu(window, "Undo Change seed")
    assert (seed_of(window.document.project), window.isWindowModified()) == (0, False)
    choose_from_menu(window, "Redo Change seed")
    assert seed_of(window.document.project) == 7


def test_a_refused_edit_is_explained_and_changes_nothing(window):
    assert not window.document.edit("Clean", lambda project: project.with_data(replace))
    assert "no plant data" in window.tabs.current.banner.text
    assert not window.document.modified


def test_closing_asks_and_stays_open_unless_the_work_is_saved_or_given_up(
    window, answer, pick_files, tmp_path
):
    set_seed(window, 7)
    answer(Answer.Cancel, Answer.Save, Answer.Save, Answer.Save)
    assert not window.close()
    pick_files()
    assert not window.close()
    pick_files(tmp_path / "no such folder" / "unit.fluewise")
    assert not window.close()
    assert "folder does not exist" in window.tabs.current.banner.text
    pick_files(tmp_path / "unit.fluewise")
    assert window.close()
    assert seed_of(load_project(tmp_path / "unit.fluewise")) == 7


def test_closing_in_the_middle_of_a_job_asks_and_ends_its_process(qtbot, window, answer):
    updates = []
    window.tabs.current.run("Training", slow_work.deaf, done=print, updated=updates.append)
    qtbot.waitUntil(lambda: bool(updates), timeout=60_000)
    asked = answer(Answer.No, Answer.Yes)
    assert not window.close()
    assert window.tabs.current.job_running
    assert window.close()
    assert "still running" in asked[0]
    assert not window.tabs.current.job_running


def test_a_damaged_file_leaves_the_open_project_alone(window, answer, path):
    set_seed(window, 7)
    path.write_bytes(path.read_bytes()[:100])
    answer(Answer.Discard)
    window.take_files([path])
    assert "damaged" in window.tabs.current.banner.text
    assert seed_of(window.document.project) == 7


def test_a_dropped_project_opens_and_is_listed_as_recent(window, new_window, path):
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(path)])
    window.dropEvent(
        QDropEvent(
            QPointF(),
            Qt.DropAction.CopyAction,
            dropped,
            Qt.MouseButton.NoButton,
            Qt.KeyboardModifier.NoModifier,
        )
    )
    assert window.windowTitle().startswith("unit")
    assert new_window().tabs.current.recent.item(0).text().startswith("unit")


def test_two_windows_on_one_project_do_not_overwrite_each_other(new_window, answer, pick_files, path):
    first, second = new_window(), new_window()
    for window, seed in ((first, 1), (second, 22)):
        window.files.open(path)
        set_seed(window, seed)
    choose_from_menu(first, "Save")
    asked = answer(Answer.Yes)
    pick_files(path.with_stem("copy"))
    choose_from_menu(second, "Save")
    assert "another window" in asked[0]
    assert [seed_of(load_project(file)) for file in (path, path.with_stem("copy"))] == [1, 22]


def test_saving_the_example_asks_for_a_place_and_leaves_the_installed_one(window, pick_files, tmp_path):
    before = EXAMPLE.read_bytes()
    window.files.open(EXAMPLE)
    set_seed(window, 7)
    pick_files(tmp_path / "mine.fluewise")
    choose_from_menu(window, "Save")
    assert seed_of(load_project(tmp_path / "mine.fluewise")) == 7
    assert EXAMPLE.read_bytes() == before


def test_work_that_a_crash_left_is_offered_back_but_a_live_windows_is_not(qtbot, window, new_window, path):
    window.files.open(path)
    set_seed(window, 7)
    qtbot.waitUntil(lambda: snapshot_time(window.autosave.folder) is not None, timeout=30_000)
    assert not new_window().tabs.current.recovery.isVisible()

    # A crash leaves the folder, with no living process that holds its lock.
    shutil.copytree(window.autosave.folder, window.autosave.folder.with_name("crashed"))
    after = new_window()
    click(qtbot, after, "Restore it")
    assert (seed_of(after.document.project), after.document.path, after.document.modified) == (7, path, True)
    assert after.autosave.abandoned() == {}
