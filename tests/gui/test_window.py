import re
import subprocess
import sys

import pytest
from openpyxl import load_workbook
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractSpinBox, QCheckBox, QComboBox, QInputDialog, QLineEdit, QTabWidget

from engine.core.errors import InputError
from engine.core.files import INSTALL_FOLDER, MANUAL
from engine.project.file import save_project
from gui.application import show_exception, show_on_screen
from gui.manual import PAGES
from gui.tabs import TABS, Tab
from tests.engine.project.projects import small_project
from tests.gui.acting import choose_from_menu, click, settle

WORKSPACES = list(TABS)[1:]


def test_the_example_opens_with_one_click_and_fills_every_tab(qtbot, window):
    click(qtbot, window, "Open the example")
    for code in WORKSPACES:
        tab = window.tabs.go_to(code)
        settle(qtbot, tab)
        if code is Tab.SCR and not tab.project.plant.recipe.description.ducts:
            continue
        assert not tab.empty.isVisible(), code
        said = f"{tab.headline.text()} {tab.warnings.text}".lower()
        assert "simulated" in said, code
        assert "out of date" not in said, code
        pages = tab.findChild(QTabWidget)
        for page in range(pages.count()):
            pages.setCurrentIndex(page)
            settle(qtbot, tab)
            tab.grab()
            assert tab.banner.text == "", (code, pages.tabText(page))
            assert tab.minimumSizeHint().boundedTo(window.size()) == tab.minimumSizeHint(), code
        fields = [
            field
            for kind in (QComboBox, QAbstractSpinBox, QCheckBox, QLineEdit)
            for field in tab.form.findChildren(kind)
        ]
        assert all(field.toolTip() or field.parentWidget() in fields for field in fields), code
    assert not window.document.modified


def test_on_a_small_screen_the_window_fits_and_the_primary_button_stays_in_view(qtbot, window):
    window.document.open(small_project())
    window.resize(window.screen().availableSize() * 2)
    show_on_screen(window)
    assert window.size().boundedTo(window.screen().availableSize()) == window.size()
    window.showNormal()
    window.resize(910, 460)
    for code in (Tab.DATA, Tab.COMPARE, Tab.SCORING):
        tab = window.tabs.go_to(code)
        settle(qtbot, tab)
        qtbot.waitUntil(lambda tab=tab: tab.primary.visibleRegion().boundingRect() == tab.primary.rect())
        assert tab.pages.height() > 250


def test_ctrl_enter_presses_the_blue_button_in_view(qtbot, window, pick_files, tmp_path):
    (index := tmp_path / "index.csv").write_text(
        "criterion,indicator,direction\nAir,SO2,lower\nAir,NOx,lower\n"
    )
    pick_files(index)
    window.tabs.go_to(Tab.JUDGMENTS)
    window.activateWindow()
    qtbot.waitUntil(window.isActiveWindow)
    qtbot.keyClick(window, Qt.Key.Key_Return, Qt.KeyboardModifier.ControlModifier)
    qtbot.waitUntil(lambda: len(window.document.project.audit.index.indicators) == 2)
    window.document.open(small_project())
    window.tabs.go_to(Tab.INDICATORS)
    qtbot.keyClick(window, Qt.Key.Key_Return, Qt.KeyboardModifier.ControlModifier)
    assert window.tabs.title == "Scoring"
    advisor = window.tabs.go_to(Tab.ADVISOR)
    qtbot.keyClick(window, Qt.Key.Key_Return, Qt.KeyboardModifier.ControlModifier)
    settle(qtbot, advisor)
    assert advisor.project.advisor.monitoring is not None


@pytest.mark.parametrize("code", WORKSPACES)
def test_an_empty_tab_says_what_it_needs(window, code):
    tab = window.tabs.go_to(code)
    assert tab.empty.message.isVisible()
    assert tab.empty.message.text()
    assert tab.empty.buttons[0].isEnabled()


def test_the_report_menu_writes_each_report_and_the_picked_model(
    qtbot, window, pick_files, tmp_path, monkeypatch
):
    choose_from_menu(window, "Audit…")
    assert "holds no audit" in window.tabs.current.banner.text
    window.document.open(small_project())
    monkeypatch.setattr(QInputDialog, "getItem", lambda *_, **__: ("Grey box", True))
    for item, name in (("NOx study…", "nox.xlsx"), ("Model as a Python file…", "model.py")):
        pick_files(tmp_path / name)
        choose_from_menu(window, item)
        settle(qtbot, window.tabs.current)
        assert window.tabs.current.banner.text == f"Saved as {tmp_path / name}"
    sheets = load_workbook(tmp_path / "nox.xlsx").sheetnames
    assert (sheets[0], "Weights" in sheets) == ("NOx summary", False)
    assert "'Grey box'" in (tmp_path / "model.py").read_text(encoding="utf-8")


def test_the_manual_opens_at_the_page_of_each_tab(window):
    for tab in Tab:
        window.manual.explain(tab)
        assert window.manual.browser.toPlainText().startswith(window.manual.contents.currentItem().text())
    assert window.manual.contents.currentItem().text().endswith("coring")


def test_the_manual_lists_every_page_and_its_links_lead_somewhere():
    assert sorted(PAGES) == sorted(path.stem for path in MANUAL.glob("*.md"))
    for page in [INSTALL_FOLDER / "README.md", *MANUAL.glob("*.md")]:
        for link, anchor in re.findall(
            r"\]\(([\w./-]+\.\w+|(?=#))#?([\w-]*)\)", page.read_text(encoding="utf-8")
        ):
            target = page.parent / link if link else page
            assert target.exists(), (page.name, link)
            headings = re.findall("^#+ (.*)", target.read_text(encoding="utf-8"), re.M) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], (
                page.name
            )


def test_tabs_are_built_ahead_without_leaving_the_one_in_view(qtbot, window, monkeypatch):
    monkeypatch.setattr("gc.freeze", lambda: None)
    window.tabs.building.setInterval(0)
    window.tabs.build_ahead()
    data = window.tabs.go_to(Tab.DATA)
    qtbot.waitUntil(lambda: not window.tabs.building.isActive(), timeout=60_000)
    assert (set(window.tabs.built), window.tabs.current) == (set(Tab), data)
    window.document.open(small_project())
    assert not window.tabs.go_to(Tab.COMPARE).empty.isVisible()


def test_an_exception_in_a_slot_ends_in_the_banner(window, caplog):
    show_exception(window, InputError, InputError("The disk is full."), None)
    assert (window.tabs.current.banner.text, caplog.text) == ("The disk is full.", "")
    show_exception(window, KeyError, KeyError("oops"), None)
    assert "Your work is still open" in window.tabs.current.banner.text
    assert "oops" in caplog.text
    caplog.clear()


def test_the_window_starts_without_the_slow_libraries():
    slow = {"pandas", "scipy", "openpyxl", "chardet", "pyqtgraph"}
    script = f"import sys, gui.application; print(*{slow} & set(sys.modules))"
    started = subprocess.run(
        [sys.executable, "-c", script], cwd=INSTALL_FOLDER, capture_output=True, text=True
    )
    assert (started.returncode, started.stdout.split()) == (0, [])


def test_an_export_never_replaces_a_project(qtbot, window, pick_files, tmp_path):
    save_project(small_project(), path := tmp_path / "unit.xlsx")
    saved = path.read_bytes()
    window.document.open(small_project())
    pick_files(path)
    choose_from_menu(window, "NOx study…")
    settle(qtbot, window.tabs.current)
    assert "is a Fluewise project" in window.tabs.current.banner.text
    assert path.read_bytes() == saved
