import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QComboBox, QMessageBox, QPushButton

from engine.plant.tag import Quantity, Role
from engine.plant.timeline import position_text
from engine.project.project import PlantUnit, Project
from gui.tabs import Tab
from gui.widgets.colours import Tone, colour
from gui.widgets.importing.dialog import ImportDialog
from gui.widgets.table import Table
from gui.workspaces.data.tags import DESCRIPTION_HEADERS, HEADERS
from tests.engine.data.plants import START, healthy, plant_of
from tests.gui.acting import click, drag, paste_into, pixel_at, settle, type_into

LEFT = Qt.MouseButton.LeftButton


def troubled():
    tags = healthy()
    tags["Mill A"][500], tags["NOx"][900:940] = 207, tags["NOx"][900]
    return tags


@pytest.fixture
def tab(window, qtbot):
    window.document.open(Project((PlantUnit(plant_of(troubled(), units={"NOx": "ppm"})),)))
    tab = window.tabs.go_to(Tab.DATA)
    settle(qtbot, tab)
    return tab


def turn_to(qtbot, tab, title):
    tab.pages.setCurrentWidget(page := tab.pages.page(title))
    settle(qtbot, tab)
    return page


def press(qtbot, tab, text):
    click(qtbot, tab, text)
    settle(qtbot, tab)


def enter(qtbot, field, text):
    field.selectAll()
    qtbot.keyClicks(field, text)
    qtbot.keyClick(field, Qt.Key.Key_Return)


def in_view(page):
    return " to ".join(position_text(end, True)[:16] for end in page.span)


def test_importing_then_adding_next_months_file(window, qtbot, tmp_path, pick_files):
    frame = pd.DataFrame(healthy(), index=pd.date_range(START, periods=3000, freq="min", name="Time"))
    frame[:2000].to_csv(tmp_path / "march.csv")
    frame[2000:].to_csv(tmp_path / "april.csv")
    tab = window.tabs.go_to(Tab.DATA)

    def accept_preview():
        (dialog,) = [dialog for dialog in tab.findChildren(ImportDialog) if dialog.isVisible()]
        qtbot.waitUntil(dialog.import_button.isEnabled, timeout=60_000)
        qtbot.mouseClick(dialog.import_button, LEFT)
        settle(qtbot, tab)

    pick_files(tmp_path / "march.csv")
    qtbot.waitUntil(tab.empty.buttons[0].isVisible)
    click(qtbot, tab, "Import files…")
    accept_preview()
    assert tab.headline.text() == "All 2,000 rows can be used to model 'NOx' from 3 inputs."
    assert tab.unit.isVisible()
    paste_into(turn_to(qtbot, tab, "Tags").table, 2, HEADERS.index("Role"), "ignored")

    window.take_files([tmp_path / "april.csv"])
    accept_preview()
    click(qtbot, tab.findChild(QMessageBox), "Add to the data")
    settle(qtbot, tab)
    assert tab.headline.text() == "All 3,000 rows can be used to model 'NOx' from 2 inputs."
    assert tab.banner.text == "Added 1,000 rows, 2024-03-02 09:20 to 2024-03-03 01:59."
    window.document.history.undo()
    assert len(tab.project.plant.dataset) == 2000


def test_editing_the_tag_table(tab, qtbot):
    table = turn_to(qtbot, tab, "Tags").table
    assert [row[HEADERS.index("Role")] for row in table.texts()] == [
        "disturbance",
        "control",
        "disturbance",
        "target",
    ]
    assert not table.cells.cell(0, HEADERS.index("Trend")).picture.isNull()

    type_into(qtbot, table, 0, HEADERS.index("Valid to"), "480,5")
    settle(qtbot, tab)
    usable = np.sum((troubled()["Load"] <= 480.5) & ~np.isin(np.arange(3000), range(901, 940)))
    assert tab.headline.text().startswith(f"{usable:,} of 3,000 rows")
    type_into(qtbot, table, 0, HEADERS.index("Valid from"), "high")
    assert tab.banner.text == "'high' is not a number."

    table.selectRow(0)
    qtbot.keyClicks(tab.tags.role, "c")
    assert tab.project.plant.recipe.with_role(Role.CONTROL) == ("Load", "O2")

    QGuiApplication.clipboard().setText("Mill A\t<b>Ammonia flow\tkg/h")
    press(qtbot, tab, "Paste tag list")
    assert tab.project.plant.recipe.tag("Mill A").quantity is Quantity.REAGENT_FLOW
    # The unit's only NOx is measured after the reagent, which is then a cause of it.
    assert tab.project.plant.recipe.tag("Mill A").role is Role.CONTROL
    assert table.texts()[2][HEADERS.index("Note")] == ""
    tab.tags.view.setCurrentText("Show the description")
    paste_into(table, 3, DESCRIPTION_HEADERS.index("Place"), "SCR inlet")
    tab.tags.view.setCurrentText("Show readings")
    settle(qtbot, tab)
    assert tab.project.plant.recipe.tag("Mill A").role is Role.IGNORED
    assert table.texts()[2][HEADERS.index("Note")].startswith("A reagent flow")

    qtbot.keyClicks(tab.settings.target, "O")
    settle(qtbot, tab)
    assert tab.project.plant.recipe.outputs == ("O2",)


def test_averaging_and_the_row_interval(tab, qtbot):
    assert not tab.settings.interval.isVisible()
    tab.document.open(Project((PlantUnit(plant_of(healthy(), step_s=None)),)))
    enter(qtbot, tab.settings.resample, "1 min")
    assert "Give the row interval" in tab.banner.text
    enter(qtbot, tab.settings.interval, "2 s")
    enter(qtbot, tab.settings.resample, "1 min")
    settle(qtbot, tab)
    assert tab.headline.text().startswith("All 100 rows")
    assert "averaged over 1 min into 100" in turn_to(qtbot, tab, "Summary").preparing.toPlainText()


def test_the_rows_span_and_summer_time_are_remembered_for_later_files(tab, qtbot):
    tab.settings.stamps.setCurrentText("Its end")
    enter(qtbot, tab.settings.time_zone, "Mars/Olympus")
    assert "not a time zone" in tab.banner.text
    tab.settings.time_zone.completer().activated.emit("Europe/Berlin")
    plant = tab.project.plant
    assert (plant.dataset.stamps_at_end, plant.dataset.time_zone) == (True, "Europe/Berlin")
    assert (plant.options.stamps, plant.options.time_zone) == ("end", "Europe/Berlin")
    tab.document.history.undo()
    assert tab.settings.time_zone.text() == tab.project.plant.dataset.time_zone == ""


def test_panning_excluding_and_moving_borders_on_the_trends(tab, qtbot):
    page, positions = turn_to(qtbot, tab, "Trends"), tab.project.plant.prepared.timeline.positions
    top, second = page.plots[:2]
    picture = second.view.grab().toImage()
    column = [picture.pixelColor(pixel_at(second, positions[1000]).x(), y) for y in range(picture.height())]
    assert colour(Tone.ACCENT) in column
    second.pointed.emit(positions[920] + 10)
    assert page.moment.text().startswith("Cursor at 2024-03-01 15:20")
    assert top.keys.values == ["Frozen"]
    assert float(second.keys.values[0]) == pytest.approx(troubled()["Load"][920], abs=0.06)
    assert top.cursor_line.x() == second.cursor_line.x() > 0

    drag(qtbot, second, positions[2400], positions[2700])
    settle(qtbot, tab)
    assert tab.project.plant.prepared.periods.test_start == pytest.approx(2700, abs=8)

    click(qtbot, tab, "Select a period")
    drag(qtbot, top, positions[600], positions[300])
    press(qtbot, tab, "Exclude")
    excluded = np.flatnonzero(tab.project.plant.prepared.excluded)
    assert excluded[[0, -1]] == pytest.approx([300, 600], abs=8)
    assert "Left out" in [key.name for key in second.keys.marks]

    page.show_span((positions[0], positions[1000]))
    drag(qtbot, second, positions[800], positions[300])
    assert top.item.vb.viewRange()[0] == pytest.approx(positions[[500, 1500]], abs=300)
    assert len(tab.project.plant.recipe.exclusions) == 1


def test_a_selected_period_has_statistics(tab, qtbot):
    page, positions = turn_to(qtbot, tab, "Trends"), tab.project.plant.prepared.timeline.positions
    page.panel.select((positions[0], positions[10]))
    enter(qtbot, page.panel.end, "2024-03-01 04:59")
    settle(qtbot, tab)
    nox = troubled()["NOx"]
    least, mean, greatest = (page.panel.table.cells.cell(0, column).value for column in (1, 2, 3))
    assert (least, mean, greatest) == pytest.approx([nox[:300].min(), nox[:300].mean(), nox[:300].max()])


def test_overlaid_tags_share_one_plot_and_each_has_its_scale(tab, qtbot):
    page = turn_to(qtbot, tab, "Trends")
    press(qtbot, tab, "Overlay")
    (plot,) = [plot for plot in page.plots if plot.isVisible()]
    for axis, trend in zip(plot.axes, plot.trends, strict=True):
        values = tab.project.plant.prepared.values(trend.name)
        assert axis.range[0] <= np.nanmin(values) < np.nanmax(values) <= axis.range[1]
        assert np.ptp(axis.range) < 2 * (np.nanmax(values) - np.nanmin(values))
    press(qtbot, tab, "Stack")
    assert sum(plot.isVisible() for plot in page.plots) == 4


def test_a_search_narrows_the_tag_table_and_an_edit_goes_to_the_tag_in_view(tab, qtbot):
    table = turn_to(qtbot, tab, "Tags").table
    qtbot.keyClicks(tab.tags.search, "mill")
    qtbot.waitUntil(lambda: [row[0] for row in table.texts()] == ["Mill A"])
    mean = table.cells.cell(0, HEADERS.index("Mean")).value
    assert mean == pytest.approx(np.nanmean(tab.project.plant.prepared.values("Mill A")))
    paste_into(table, 0, HEADERS.index("Unit"), "t/h")
    assert tab.project.plant.recipe.tag("Mill A").unit == "t/h"


def test_the_arrow_keys_zoom_and_pan_within_the_recording(tab, qtbot):
    page = turn_to(qtbot, tab, "Trends")
    page.stack.setFocus()
    qtbot.keyClick(page.stack, Qt.Key.Key_Up)
    assert in_view(page) == "2024-03-01 12:29 to 2024-03-02 13:29"
    for _ in range(3):
        qtbot.keyClick(page.stack, Qt.Key.Key_Left)
    assert in_view(page) == "2024-03-01 00:00 to 2024-03-02 00:59"


def test_every_page_fits_a_laptop_at_150_percent_and_the_tab_key_reaches_every_control(window, tab, qtbot):
    window.resize(910, 470)
    for number in range(tab.pages.count()):
        page, reached = turn_to(qtbot, tab, tab.pages.tabText(number)), set()
        qtbot.waitUntil(lambda: tab.size() == tab.parentWidget().size())
        for _ in range(60):
            qtbot.keyClick(window.focusWidget() or window, Qt.Key.Key_Tab)
            reached.add(window.focusWidget())
        controls = {c for kind in (QPushButton, QComboBox, Table) for c in page.findChildren(kind)}
        assert {control for control in controls if control.isEnabled() and control.isVisible()} <= reached


def test_cleaning_rules_and_findings(tab, qtbot):
    page = turn_to(qtbot, tab, "Cleaning")
    assert [row[:5] for row in page.found.texts()] == [
        ["NOx", "target", "Frozen", "exclude", "39"],
        ["Mill A", "disturbance", "Spike", "replace", "1"],
    ]
    paste_into(page.found, 1, 3, "keep")
    settle(qtbot, tab)
    assert tab.project.plant.prepared.values("Mill A")[500] == 207
    press(qtbot, tab, "Show on the trend")
    assert tab.trends.plots[0].trends[0].name == "Mill A"
    assert in_view(tab.trends) == "2024-03-01 07:20 to 2024-03-01 09:20"


def test_typing_periods_and_row_rules(tab, qtbot):
    page = turn_to(qtbot, tab, "Periods")
    type_into(qtbot, page.periods, 1, 1, "2024-03-02")
    qtbot.keyClicks(page.start, "2024-03-03")
    qtbot.keyClicks(page.end, "2024-03-03")
    press(qtbot, tab, "Exclude")
    assert [row[3:5] for row in page.periods.texts()] == [["1,440", "1,401"], ["960", "960"], ["600", "480"]]
    qtbot.keyClicks(page.rule_value, "420")
    press(qtbot, tab, "Add rule")
    assert page.rules.texts() == [["Load", "above", "420", ""]]
    for table, text in ((page.rules, "Remove rule"), (page.exclusions, "Use again")):
        table.selectRow(0)
        press(qtbot, tab, text)
    press(qtbot, tab, "Split 60/20/20")
    assert tab.project.plant.recipe == plant_of(troubled(), units={"NOx": "ppm"}).recipe


def test_deriving_tags(tab, qtbot):
    page = turn_to(qtbot, tab, "Derived tags")
    qtbot.keyClicks(page.name, "Twice")
    enter(qtbot, page.formula, "2 * Lod")
    assert "'Lod', which is not a tag" in tab.banner.text
    assert page.formula.text() == "2 * Lod"
    enter(qtbot, page.formula, "2 * [Load]")
    press(qtbot, tab, "Convert")
    assert [row[0] for row in page.table.texts()] == ["Twice", "NOx in mg at 6% O2"]
    assert page.table.cells.cell(0, 3).value == 2 * troubled()["Load"].max()
    assert "'NOx in mg at 6% O2'" in tab.headline.text()
    page.table.selectRow(0)
    press(qtbot, tab, "Remove")
    assert len(page.table.texts()) == 1


def test_clicking_the_correlation_map_plots_the_pair(tab, qtbot):
    page = turn_to(qtbot, tab, "Correlations")
    square = page.map.view.mapFromScene(page.map.item.vb.mapViewToScene(QPointF(2, 1)))
    qtbot.mouseClick(page.map.view.viewport(), LEFT, pos=square)
    settle(qtbot, tab)
    assert (page.up.value, page.across.value) == ("Load", "O2")
    assert f"r = {np.corrcoef(troubled()['Load'], troubled()['O2'])[0, 1]:.2f}" in page.scatter.legend.text()


def test_found_delays_are_shown_until_the_data_changes(tab, qtbot):
    tags = healthy()
    tags["Load"] += np.repeat(np.random.default_rng(0).normal(0, 20, 100), 30)
    tags["NOx"] = 0.3 * np.roll(tags["Load"], 7) + 200 + np.random.default_rng(1).normal(size=3000)
    tab.document.open(Project((PlantUnit(plant_of(tags)),)))
    page = turn_to(qtbot, tab, "Delays")
    press(qtbot, tab, "Find delays")
    assert [row[1] for row in page.table.texts()] == ["7 min", "unclear", "unclear"]
    enter(qtbot, tab.settings.resample, "5 min")
    settle(qtbot, tab)
    assert page.table.texts() == []


def test_every_page_copes_with_next_to_no_data(tab, qtbot):
    plant = plant_of({"<i>x": [np.nan], "y": [1]})
    tab.document.edit("Replace", lambda project: project.with_unit(data=plant))
    for number in range(tab.pages.count()):
        turn_to(qtbot, tab, tab.pages.tabText(number)).grab()
        assert tab.banner.text == ""
    assert "Choose the target" in tab.headline.text()


def test_a_long_trend_is_refused_as_test_runs(qtbot, window):
    tags = {name: np.resize(values, 14_000) for name, values in healthy().items()}
    window.document.open(Project((PlantUnit(plant_of(tags)),)))
    settle(qtbot, tab := window.tabs.go_to(Tab.DATA))
    tab.settings.points.click()
    settle(qtbot, tab)
    assert "at most 2,000 runs" in tab.banner.text
    assert not tab.settings.points.isChecked()
    assert not tab.project.plant.recipe.points
