import pandas as pd
from openpyxl import load_workbook
from PySide6.QtCore import Qt

from engine.api.inputs import open_unit
from gui.tabs import Tab
from tests.engine.scr.reactor import reactor, without
from tests.gui.acting import click, follow_link, settle
from tests.support import saved_and_reopened


def test_the_tab_is_for_the_unit_with_an_scr_and_follows_its_settings(qtbot, window, pick_files, tmp_path):
    apart = reactor(11, 60, outlets=(12, 20))
    table = pd.concat([apart.add_prefix("U1 "), without(apart, "SCR").add_prefix("U2 ")], axis=1)
    window.document.open(open_unit(table, every=True).project)
    button = window.tabs.steps.buttons[Tab.SCR]
    qtbot.waitUntil(button.isVisible)
    qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
    settle(qtbot, tab := window.tabs.current)
    assert "Trim the reagent" in tab.warnings.text
    assert [list(plot.curves) for plot in tab.page.plots][1:3] == [["A", "B"], ["A", "B", "Stack NOx"]]

    tab.page.form.fields["lowest_celsius"].setValue(330)
    tab.page.form.fields["slip_ppm"].setValue(0.5)
    tab.pages.setCurrentIndex(2)
    settle(qtbot, tab)
    findings = " ".join(row[0] for row in tab.page.table.texts())
    assert "below 330 °C" in findings
    assert "over the limit of 0.5" in findings
    assert saved_and_reopened(tab.project.plant.scr).lowest_celsius == 330

    slip = next(row for row, texts in enumerate(tab.page.table.texts()) if "limit of 0.5" in texts[0])
    follow_link(qtbot, tab.page.table, slip)
    assert "SLIP" in window.tabs.current.why.period.tag.upper()
    settle(qtbot, emissions := window.tabs.current)
    assert "whole record" in emissions.headline.text()
    assert emissions.why.trends[0].isVisible()
    window.tabs.go_to(Tab.SCR)

    pick_files(tmp_path / "scr.xlsx")
    click(qtbot, tab, "Save the SCR's report…")
    assert any("below 330 °C" in str(cell.value) for cell in load_workbook(tmp_path / "scr.xlsx")["SCR"]["A"])
    window.document.select(1)
    qtbot.waitUntil(button.isHidden)
    assert window.tabs.current.empty.isVisible()
