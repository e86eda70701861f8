import math
from dataclasses import replace

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtWidgets import QApplication

from engine.advisor.monitoring.events import Event, EventKind
from engine.api.inputs import open_unit
from engine.data.permit import EmissionLimit, parse_averaging
from engine.plant.timeline import parse_position
from engine.project.project import PlantUnit, Project
from gui.tabs import Tab
from tests.engine.emissions.units import during, plant_of, stack_table
from tests.gui.acting import click, drag, follow_link, paste_into, settle, type_into

LEFT = Qt.MouseButton.LeftButton
SIX = parse_position("2025-01-07 06:00", True)
HOUR = 3600


def plant_with(*hours, period="hour"):
    table = stack_table(minutes=5)
    for hour in hours:
        table.loc[during(table, hour, 1), "NOx"] += 200
    plant = plant_of(table)
    limit = EmissionLimit("NOx", 200, parse_averaging(period))
    return replace(plant, permit=replace(plant.permit, limits=(limit,)))


@pytest.fixture
def tab(qtbot, window):
    window.document.open(
        Project((PlantUnit(plant_with(30), name="U1"), PlantUnit(plant_with(), name="U2", key=1)))
    )
    tab = window.tabs.go_to(Tab.EMISSIONS)
    settle(qtbot, tab)
    return tab


def show(qtbot, tab, page):
    is_part = tab.parts.indexOf(page) >= 0
    tab.parts.setCurrentWidget(page if is_part else tab.parts.widget(0))
    if not is_part:
        tab.pages.setCurrentWidget(page)
    settle(qtbot, tab)


def test_an_exceedance_is_explained_and_logged_from_the_overview(qtbot, window, tab):
    settle(qtbot, start := window.tabs.go_to(Tab.START))
    click(qtbot, start, "Why was it exceeded?")
    settle(qtbot, tab)
    why = tab.why
    assert why.isVisible()
    assert (why.start.text(), why.end.text()) == ("2025-01-07 06:00", "2025-01-07 07:00")
    assert float(why.causes.texts()[-1][1]) == pytest.approx(200, abs=10)

    cause, note = why.entry.fields["cause"], why.entry.fields["note"]
    why.entry.causes.setFocus()
    qtbot.keyClicks(cause, "Valve <b>stuck")
    note.setFocus()
    qtbot.keyClicks(note, "Half ty")
    tab.document.edit("New export", lambda project: project.with_data(lambda _: plant_with(5, 30)))
    settle(qtbot, tab)
    qtbot.keyClicks(note, "ped")
    window.document.select(1)
    assert window.document.project.log.entries == ()
    window.document.select(0)
    (entry,) = tab.project.log.entries
    assert (entry.start, entry.cause, entry.note) == (SIX, "Valve <b>stuck", "Half typed")

    show(qtbot, tab, tab.trend)
    flag = tab.trend.view.mapFromScene(tab.trend.flags._boxes()[0][0].center())
    for step in (1, 0):
        qtbot.wait(15)
        qtbot.mouseMove(tab.trend.view.viewport(), flag + QPoint(step, 0))
    assert "Valve &lt;b&gt;stuck" in tab.trend.flags.toolTip()
    show(qtbot, tab, why)
    window.document.history.undo()
    assert (cause.text(), note.text()) == ("Valve <b>stuck", "")


def test_an_explanation_outlasts_a_note_but_not_its_data(qtbot, tab):
    show(qtbot, tab, why := tab.why)
    found = why.found
    assert "Limit&nbsp;200" in why.trends[0].legend.text()
    why.entry.fields["note"].setText("Seen")
    why.entry.keep()
    settle(qtbot, tab)
    assert why.found is found
    tab.document.edit("New export", lambda project: project.with_data(lambda _: plant_with(5, 30)))
    why.display(tab.account)
    assert why.found is None
    settle(qtbot, tab)

    tab.explain("NOx", SIX - 30 * HOUR, math.inf)
    settle(qtbot, tab)
    assert "whole record" in tab.headline.text()
    assert [plot.isVisible() for plot in why.trends] == [True, True, False, False]


def test_a_text_that_the_log_refuses_stays_with_its_period(qtbot, tab):
    show(qtbot, tab, tab.why)
    tab.why.entry.fields["name"].setText("Other times")
    tab.explain("NOx", SIX - HOUR, SIX)
    assert "label already" in tab.banner.text
    assert (tab.why.period.start, tab.why.entry.fields["name"].text()) == (SIX, "Other times")


def test_a_cause_that_is_being_typed_stays_with_its_exceedance_when_rows_are_added(qtbot, tab):
    show(qtbot, tab, tab.exceedances)
    table = tab.exceedances.table
    table.setFocus()
    table.setCurrentIndex(index := table.model().index(0, table.keys.index("cause")))
    table.edit(index)
    qtbot.keyClicks(QApplication.focusWidget(), "Valve")
    tab.document.edit("New export", lambda project: project.with_data(lambda _: plant_with(5, 30)))
    settle(qtbot, tab)
    assert [row[index.column()] for row in table.texts()] == ["", "Valve"]
    follow_link(qtbot, table, 1)
    assert tab.why.entry.fields["cause"].text() == "Valve"

    show(qtbot, tab, tab.log)
    table = tab.log.table
    assert [row[2] for row in tab.log.ranking.texts()] == ["Valve", "No cause yet"]
    type_into(qtbot, table, 0, table.keys.index("cause"), long := "Valve " * 20 + "stuck")
    assert tab.project.log.causes == [long]
    type_into(qtbot, table, 0, table.keys.index("name"), "New coal")
    paste_into(table, 0, table.keys.index("end"), "2025-01-07 18:00")
    show(qtbot, tab, tab.groups)
    assert tab.groups.table.texts()[0][:3] == ["New coal", "Too few runs", "12.0"]
    show(qtbot, tab, tab.log)
    table.selectRow(0)
    click(qtbot, tab, "Delete")
    assert tab.project.log.entries == ()


def test_a_drag_pans_unless_it_is_to_be_explained(qtbot, window, tab):
    trend = tab.trend
    drag(qtbot, trend, SIX, SIX + 2 * HOUR)
    assert trend.isVisible()
    click(qtbot, trend, "Explain a period")
    drag(qtbot, trend, SIX + 3 * HOUR, SIX - HOUR)
    assert tab.why.isVisible()
    assert tab.why.period == (
        "NOx",
        pytest.approx(SIX - HOUR, abs=600),
        pytest.approx(SIX + 3 * HOUR, abs=600),
    )

    show(qtbot, tab, trend)
    mean = tab.account.limits[0].exceedances[0].mean
    mark = trend.view.mapFromScene(trend.item.vb.mapViewToScene(QPointF(SIX + HOUR - 300, mean)))
    qtbot.mouseClick(trend.view.viewport(), LEFT, pos=mark)
    assert tab.why.period == ("NOx", SIX, SIX + HOUR)
    show(qtbot, tab, tab.calendar)
    tab.calendar.clicked.emit(1.2, 9.5)
    assert tab.why.period == ("NOx", SIX + 3 * HOUR, SIX + 4 * HOUR)

    data = window.tabs.go_to(Tab.DATA)
    data.pages.setCurrentWidget(data.trends)
    settle(qtbot, data)
    click(qtbot, data, "Select a period")
    drag(qtbot, plot := data.trends.plots[1], SIX, SIX + 2 * HOUR)
    click(qtbot, data, f"Explain {plot.trends[0].name}")
    assert tab.why.period.tag == tab.why.tag.value == plot.trends[0].name != "NOx"


def test_a_rolling_mean_is_explained_over_the_time_that_it_averaged(qtbot, window):
    window.document.open(Project((PlantUnit(plant_with(30, 31, 32, 33, period="4h")),)))
    settle(qtbot, tab := window.tabs.go_to(Tab.EMISSIONS))
    ((_, episode, _),) = tab.account.listed
    first, last = tab.account.clock.positions[episode.slots][[0, -1]]
    tab.explain(*Event(EventKind.LIMIT, "NOx", ((first, last),), "").subject(tab.project.plant.dataset))
    assert tab.why.period == ("NOx", SIX, SIX + 4 * HOUR)


def test_rows_without_a_clock_or_a_permit_are_explained_by_their_numbers(qtbot, window):
    table = stack_table(minutes=5).select_dtypes("number")
    table.loc[300:311, "NOx"] += 200
    window.document.open(open_unit(table).project)
    settle(qtbot, tab := window.tabs.go_to(Tab.EMISSIONS))
    show(qtbot, tab, why := tab.why)
    for line, text in ((why.start, "301"), (why.end, "312")):
        qtbot.keyClicks(line, text)
        qtbot.keyClick(line, Qt.Key.Key_Return)
    settle(qtbot, tab)
    assert (why.period, why.end.text()) == (("NOx", 300, 312), "row 312")
    assert why.found.mean == pytest.approx(table["NOx"][300:312].mean())
    window.document.open(Project())
    assert why.period is None
