from dataclasses import replace

import pytest
from PySide6.QtCore import Qt

from engine.audit.audit import Audit
from engine.audit.index import Criterion, IndexSystem, Indicator
from engine.project.project import PlantUnit, Project
from gui.tabs import Tab
from gui.widgets.form import Choice
from gui.widgets.importing.dialog import ImportDialog
from tests.engine.emissions.test_station import epa_totals, epa_zips
from tests.engine.emissions.units import during, plant_of, stack_table
from tests.engine.update.test_update import trained, week
from tests.gui.acting import click, paste_into, settle, type_into


def opened(qtbot, window, project):
    window.document.open(project)
    tab = window.tabs.go_to(Tab.EMISSIONS)
    settle(qtbot, tab)
    return tab


def test_limits_are_typed_and_judged_without_a_model(qtbot, window):
    table = stack_table(minutes=5)
    table.loc[during(table, 30, 1), "NOx"] += 200
    index = IndexSystem(
        criteria=(Criterion("air", "Air", indicators=(Indicator("nox", "NOx emission", unit="g/kWh"),)),)
    )
    tab = opened(qtbot, window, Project((PlantUnit(plant_of(table)),), audit=replace(Audit(), index=index)))
    assert "not checked" in tab.headline.text()
    assert not tab.pages.isTabVisible(tab.pages.indexOf(tab.station))
    type_into(qtbot, tab.limits, 0, 1, "200")
    paste_into(tab.limits, 1, 0, "NOx\t190,5\tday\nNOx\t180\t30d")
    settle(qtbot, tab)
    assert [row[4] for row in tab.limits.texts()] == ["Exceeded", "Met", "Not checked", ""]
    paste_into(tab.limits, 1, 2, "fortnight")
    assert "not an averaging period" in tab.banner.text
    settle(qtbot, tab)
    for page in (tab.trend, tab.calendar, tab.load, tab.time, tab.totals):
        tab.pages.setCurrentWidget(page)
    assert tab.calendar.describe(1, 6.5).startswith("2025-01-07 06:00   3")
    click(qtbot, tab, "Send to the audit")
    settle(qtbot, tab)
    rate = (table["NOx"] * table["Flue gas flow"]).sum() / table["Load"].sum() / 1e6
    assert tab.project.audit.rows[0].entry("nox").value == pytest.approx(rate, rel=1e-3)
    tab.pages.setCurrentWidget(tab.exceedances)
    settle(qtbot, tab)
    assert tab.exceedances.table.texts()[0][:2] == ["2025-01-07 06:00", "2025-01-07 07:00"]
    tab.exceedances.table.selectRow(0)
    click(qtbot, tab, "Mark as calibration")
    settle(qtbot, tab)
    assert tab.limits.texts()[0][4] == "Met"
    window.document.history.undo()
    settle(qtbot, tab)
    assert tab.limits.texts()[0][4] == "Exceeded"


def test_a_new_month_is_loaded_once_and_one_click_recalibrates(qtbot, window, pick_files, tmp_path):
    tab = opened(qtbot, window, trained())
    week("offset").to_csv(tmp_path / "week.csv", index=False)
    pick_files(tmp_path / "week.csv")
    click(qtbot, tab, "Add a new month…")
    (dialog,) = tab.findChildren(ImportDialog)
    settle(qtbot, dialog)
    click(qtbot, dialog, "Import")
    settle(qtbot, tab)
    assert "2025-05-15 to 2025-05-21" in tab.headline.text()
    click(qtbot, tab, "Recalibrate")
    settle(qtbot, tab)
    assert "is recalibrated" in tab.new_month.decision.text()
    assert tab.project.model().correction is not None


def test_the_epa_zips_give_eight_units_and_a_click_shows_one(qtbot, window):
    window.take_files(epa_zips())
    (dialog,) = window.findChildren(ImportDialog)
    qtbot.waitUntil(dialog.import_button.isEnabled, timeout=60_000)
    click(qtbot, dialog, "Import")
    qtbot.waitUntil(window.tabs.selector.isVisible, timeout=60_000)
    tab = window.tabs.go_to(Tab.EMISSIONS)
    tab.pages.setCurrentWidget(tab.station)
    settle(qtbot, tab)
    table = tab.station.table
    columns = [table.keys.index(key) for key in ("tonnes", "operating_hours")]
    shown = [tuple(table.cells.cell(row, column).value for column in columns) for row in range(8)]
    assert sorted(shown) == [pytest.approx(pair, rel=0.01) for pair in epa_totals()]
    assert [row[0] for row in table.texts()[8:]] == ["Station"]

    last = table.visualRect(table.model().index(7, 0)).center()
    qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=last)
    settle(qtbot, other := window.tabs.current)
    assert f"It emitted {table.texts()[7][columns[0]]} t" in other.headline.text()
    assert other.station.table.selected_rows() == [7]


def test_a_new_limit_is_on_the_pollutant_that_was_picked(qtbot, window):
    table = stack_table(minutes=60)
    tab = opened(qtbot, window, Project((PlantUnit(plant_of(table.assign(CO=table["NOx"] / 9))),)))
    next(each for each in tab.findChildren(Choice) if each.value == "NOx").chosen.emit("CO")
    settle(qtbot, tab)
    type_into(qtbot, tab.limits, 0, 1, "50")
    assert [limit.tag for limit in tab.project.plant.permit.limits] == ["CO"]
