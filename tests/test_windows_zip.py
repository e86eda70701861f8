"""What the Windows zip keeps of Qt, and the licences that it carries."""

import json
import runpy
import subprocess
import sys

import pytest

from engine.core.files import INSTALL_FOLDER

QT = runpy.run_path(str(INSTALL_FOLDER / ".ci" / "qt_parts.py"))
NOTICES = runpy.run_path(str(INSTALL_FOLDER / ".ci" / "licence_notices.py"))


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_every_tab_loads_with_only_the_modules_that_are_kept():
    script = f"""
import sys, pkgutil, PySide6
sys.modules.update({{f"PySide6.{{name}}": None for name in set(PySide6.__all__) - {set(QT["MODULES"])}}})
from gui.tabs import TABS
print(len([pkgutil.resolve_name("gui.workspaces." + tab.workspace) for tab in TABS.values()]))
"""
    loaded = subprocess.run(
        [sys.executable, "-c", script], cwd=INSTALL_FOLDER, capture_output=True, text=True
    )
    assert (loaded.stdout.split(), loaded.stderr) == (["12"], "")


def test_only_libraries_that_are_loaded_stay(tmp_path):
    wanted = [*(f"{name}.pyd" for name in QT["MODULES"]), *(f"plugins/{name}" for name in QT["PLUGINS"])]
    libraries = {"Qt6Gui.dll": "\0qt6core.DLL\0", "Qt6Core.dll": "", "Qt6Charts.dll": "\0Qt6Gui.dll\0"}
    write(tmp_path, dict.fromkeys(wanted, "\0Qt6Gui.dll\0") | libraries)
    with pytest.raises(SystemExit, match="Qt6Charts"):
        QT["refuse_gpl_only"](tmp_path)
    QT["trim_qt"](tmp_path)
    assert {path.name for path in tmp_path.glob("*.dll")} == {"Qt6Gui.dll", "Qt6Core.dll"}


def test_qt_gets_the_lgpl_and_a_package_without_a_licence_stops_the_build(tmp_path):
    info = "Lib/site-packages/shiboken6-6.1.0.dist-info"
    write(tmp_path, {f"{info}/METADATA": "Name: shiboken6\nVersion: 6.1.0\n", f"{info}/RECORD": ""})
    NOTICES["write_licences"](tmp_path, tmp_path / "Licences")
    assert "LESSER" in (tmp_path / "Licences/shiboken6-6.1.0/LGPL-3.0.txt").read_text()
    record = {
        "name": "bare",
        "version": "1",
        "license": "MIT",
        "files": ["a"],
        "extracted_package_dir": "none",
    }
    write(tmp_path, {"conda-meta/bare.json": json.dumps(record)})
    with pytest.raises(SystemExit, match="bare"):
        NOTICES["write_licences"](tmp_path, tmp_path / "Again")
