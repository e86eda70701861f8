import shutil
import weakref
from dataclasses import replace

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QMessageBox

from engine.core.files import EXAMPLE
from engine.project.file import load_project, save_project
from engine.project.project import Project
from engine.project.recovery import snapshot_time
from tests.engine.project.projects import having_read, small_project, with_rows, with_seed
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
    window.document.edit("Change seed", lambda project: with_seed(project, seed))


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


@pytest.fixture
def unit(window, path):
    """The window, on a saved project of 300 rows."""
    save_project(with_rows(small_project(), 0, 300), path)
    window.files.open(path)
    return window


def rows_of(project):
    return len(project.plant.dataset)


def state_of(window):
    return rows_of(window.document.project), seed_of(window.document.project), window.document.modified


def save_elsewhere(path, rows):
    save_project(with_rows(load_project(path), 0, rows), path)


def absorb(window, rows):
    began = window.document.project
    window.document.absorb(began, with_rows(began, 0, rows))


def test_the_window_takes_in_what_a_task_saved_and_undo_keeps_it(qtbot, unit, path):
    set_seed(unit, 7)
    save_elsewhere(path, 400)
    unit.files.look_at_file()
    qtbot.waitUntil(lambda: state_of(unit) == (400, 7, True))
    assert "another program saved" in unit.tabs.current.banner.text
    choose_from_menu(unit, "Undo Change seed")
    assert state_of(unit) == (400, 0, False)
    choose_from_menu(unit, "Redo Change seed")
    assert state_of(unit) == (400, 7, True)


def test_saving_keeps_what_a_task_saved_without_a_question(unit, path):
    set_seed(unit, 7)
    save_elsewhere(path, 400)
    choose_from_menu(unit, "Save")
    assert (rows_of(load_project(path)), seed_of(load_project(path))) == (400, 7)
    choose_from_menu(unit, "Undo Change seed")
    choose_from_menu(unit, "Save")
    assert (rows_of(load_project(path)), seed_of(load_project(path))) == (400, 0)


@pytest.mark.parametrize(("choice", "seed"), [(Answer.No, 7), (Answer.Ignore, 2), (Answer.Cancel, 2)])
def test_the_user_decides_only_what_both_changed(qtbot, unit, path, answer, choice, seed):
    set_seed(unit, 7)
    save_project(with_seed(with_rows(load_project(path), 0, 400), 2), path)
    unit.files.look_at_file()
    qtbot.waitUntil(lambda: "networks' settings" in unit.tabs.current.banner.text)
    assert state_of(unit) == (300, 7, True)
    answer(choice)
    choose_from_menu(unit, "Save")
    assert (rows_of(load_project(path)), seed_of(load_project(path))) == (400, seed)
    assert unit.document.modified is (choice == Answer.Cancel)


def test_a_file_that_was_damaged_meanwhile_is_replaced_only_on_request(unit, path, answer):
    set_seed(unit, 7)
    path.write_bytes(path.read_bytes()[:100])
    asked = answer(Answer.Cancel, Answer.Discard)
    assert (unit.files.save(), path.stat().st_size, "damaged" in asked[0]) == (False, 100, True)
    assert (unit.files.save(), seed_of(load_project(path))) == (True, 7)


@pytest.mark.parametrize("rows", [350, 400, 450])
def test_the_window_and_a_task_may_both_have_read_a_folder(unit, path, rows):
    document = unit.document
    document.edit("Follow a folder", lambda project: having_read(project, 300))
    choose_from_menu(unit, "Save")
    set_seed(unit, 7)
    document.absorb(document.project, having_read(document.project, 400))
    save_project(having_read(load_project(path), rows), path)
    choose_from_menu(unit, "Save")
    saved = load_project(path)
    assert (rows_of(saved), len(saved.folder.files), seed_of(saved)) == (
        max(rows, 400),
        max(rows, 400) // 50,
        7,
    )


def test_a_folders_files_whose_rows_gave_way_do_not_count_as_read(unit, path, answer):
    document = unit.document
    document.edit("Follow a folder", lambda project: having_read(project, 400))
    save_elsewhere(path, 250)
    answer(Answer.Ignore)
    choose_from_menu(unit, "Save")
    assert (rows_of(load_project(path)), load_project(path).folder.files) == (250, {})


def test_undoing_the_choice_of_a_folder_takes_back_its_rows(unit):
    document = unit.document
    document.edit("Follow a folder", lambda project: replace(project, folder=having_read(project, 50).folder))
    document.absorb(document.project, having_read(document.project, 400))
    choose_from_menu(unit, "Undo Follow a folder")
    assert (document.project.folder, rows_of(document.project)) == (None, 300)


def test_what_is_absorbed_is_no_step_and_keeps_no_old_copy_of_the_data(unit):
    set_seed(unit, 7)
    set_seed(unit, 8)
    choose_from_menu(unit, "Undo Change seed")
    absorb(unit, 400)
    earlier = weakref.ref(unit.document.project.plant.dataset)
    absorb(unit, 500)
    history = unit.document.history
    steps = [history.command(place).step for place in range(history.count())]
    assert not any(each.plant.dataset is earlier() for step in steps for each in (step.before, step.after))
    choose_from_menu(unit, "Redo Change seed")
    assert state_of(unit) == (500, 8, True)
    history.setIndex(0)
    assert state_of(unit) == (500, 0, True)


def test_no_undo_takes_back_rows_that_a_command_added_after_the_users(unit, path):
    unit.document.edit("Add files", lambda project: with_rows(project, 0, 400))
    choose_from_menu(unit, "Save")
    save_elsewhere(path, 500)
    set_seed(unit, 7)
    choose_from_menu(unit, "Save")
    unit.document.history.setIndex(0)
    assert state_of(unit) == (500, 0, True)


def test_undo_forgets_old_copies_of_the_data_but_never_the_last(unit, monkeypatch):
    monkeypatch.setattr("gui.undo._MOST_BYTES", 1)
    for rows in (400, 450, 500):
        unit.document.edit("Add files", lambda project, rows=rows: with_rows(project, 0, rows))
    assert state_of(unit) == (500, 0, True)
    unit.document.history.setIndex(0)
    assert state_of(unit) == (450, 0, True)


def test_restored_work_is_merged_with_what_was_saved_since_the_crash(qtbot, unit, new_window, path):
    set_seed(unit, 7)
    unit.autosave.write_now()
    qtbot.waitUntil(lambda: snapshot_time(unit.autosave.folder) is not None, timeout=30_000)
    shutil.copytree(unit.autosave.folder, unit.autosave.folder.with_name("crashed"))
    save_elsewhere(path, 400)
    click(qtbot, after := new_window(), "Restore it")
    choose_from_menu(after, "Save")
    assert (rows_of(load_project(path)), seed_of(load_project(path))) == (400, 7)


def test_undoing_an_import_while_the_unit_is_analysed_leaves_no_models(qtbot, window, monkeypatch):
    monkeypatch.setattr("gui.model_search.select_models", slow_work.a_selection)
    window.document.edit("Import files", lambda project: project.with_unit(data=small_project().data))
    click(qtbot, window, "Analyse the unit")
    choose_from_menu(window, "Undo Import files")
    qtbot.waitUntil(lambda: not window.tabs.current.job_running, timeout=60_000)
    assert (window.document.project.data, window.document.project.study.models) == (None, ())
    assert "result was not kept" in window.tabs.current.banner.text
    assert window.document.history.canRedo()
