import threading

import pytest
from PySide6.QtCore import QSettings
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QFileDialog

from gui.window import MainWindow


@pytest.fixture(scope="session", autouse=True)
def laptop_look(qapp):
    """The application's own style, and letters of the size that Windows uses."""
    qapp.setStyle("Fusion")
    qapp.setFont(QFont("DejaVu Sans", 9))


@pytest.fixture(autouse=True)
def own_user_folders(qapp, tmp_path, monkeypatch):
    """Settings, logs and recovery files go to the test's folder, not the user's."""
    qapp.setOrganizationName("Fluewise")
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "settings"))
    for module in ("gui.problems", "gui.autosave"):
        monkeypatch.setattr(f"{module}.data_folder", lambda: tmp_path / "user")


@pytest.fixture(scope="session")
def spare_workers():
    """An idle worker passes from one window to the next, since a new one needs a second for its imports."""
    yield (spare := [])
    for worker in spare:
        worker.end()


@pytest.fixture
def new_window(qtbot, caplog, spare_workers):
    """Makes windows. Afterwards none may have left a process behind, or logged an unexpected error."""
    windows = []

    def make():
        windows.append(MainWindow())
        windows[-1].jobs._idle = spare_workers.pop() if spare_workers else None
        windows[-1].show()
        windows[-1].activateWindow()
        qtbot.waitUntil(windows[-1].isActiveWindow)
        return windows[-1]

    yield make
    for window in windows:
        if window.jobs._idle and not spare_workers:
            spare_workers.append(window.jobs._idle)
            window.jobs._idle = None
        window.shut_down()
        window.hide()
        window.deleteLater()
    spared = {thread for worker in spare_workers for thread in worker._threads}
    assert {thread for thread in threading.enumerate() if thread.name == "worker"} <= spared
    assert [record.getMessage() for record in caplog.get_records("call") if record.name == "fluewise"] == []


@pytest.fixture
def window(new_window):
    return new_window()


@pytest.fixture
def pick_files(monkeypatch):
    """`pick_files(path, ...)` answers the file dialogs that follow; with no path it cancels them."""

    def pick(*paths):
        monkeypatch.setattr(QFileDialog, "exec", lambda dialog: bool(paths))
        monkeypatch.setattr(QFileDialog, "selectedFiles", lambda dialog: [str(path) for path in paths])

    return pick
