import runpy

from openpyxl import load_workbook

from gui.tabs import Tab
from gui.workspaces.scr.nowcast import NowcastPage
from tests.engine.nowcast.test_nowcast import NAME, project
from tests.gui.acting import click, settle


def test_the_nowcast_is_drawn_and_saved_without_a_model(qtbot, window, pick_files, tmp_path):
    window.document.open(project())
    tab = window.tabs.go_to(Tab.SCR)
    page = tab.findChild(NowcastPage)
    tab.pages.setCurrentWidget(page)
    settle(qtbot, tab)
    assert " min sooner" in tab.headline.text()
    assert {"Analyser", "Nowcast"} <= set(page.plot.curves)
    assert page.table.texts()[0][:3] == [NAME, "4", "6"]
    for text, name in [("Save the sheet of blocks…", "n.xlsx"), ("Save as Python…", "n.py")]:
        pick_files(tmp_path / name)
        click(qtbot, tab, text)
    assert load_workbook(tmp_path / "n.xlsx").sheetnames == ["Summary", "Blocks 1"]
    assert runpy.run_path(str(tmp_path / "n.py"))["MODELS"][NAME]["delay"] == 240
