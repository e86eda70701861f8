"""File dialogs that remember the last folder."""

from pathlib import Path

from PySide6.QtCore import QSettings, QStandardPaths
from PySide6.QtWidgets import QFileDialog, QWidget

TABLES = "Tables (*.csv *.tsv *.txt *.dat *.xlsx *.xlsm *.xls *.ods);;All files (*)"
WORKBOOK = "Excel workbook (*.xlsx)"


def ask_files(parent: QWidget, title: str, kinds: str = TABLES, *, several: bool = True) -> list[Path]:
    """The files that the user picks; none where the dialog is cancelled."""
    dialog = QFileDialog(parent, title, _folder(), kinds)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFiles if several else QFileDialog.FileMode.ExistingFile)
    return _ask(dialog)


def ask_save_path(parent: QWidget, title: str, name: str, kinds: str = WORKBOOK) -> Path | None:
    """Where to save. `name` is the suggestion, and its suffix is added to a name typed without one."""
    dialog = QFileDialog(parent, title, _folder(), kinds)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(Path(name).suffix)
    dialog.selectFile(name)
    return next(iter(_ask(dialog)), None)


def _folder() -> str:
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    return str(QSettings().value("folder", documents))


def _ask(dialog: QFileDialog) -> list[Path]:
    paths = [Path(name) for name in dialog.selectedFiles()] if dialog.exec() else []
    dialog.deleteLater()
    if paths:
        QSettings().setValue("folder", str(paths[0].parent))
    return paths
