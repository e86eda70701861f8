from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt

from engine.advisor.settings import AdvisorSettings, Limit
from engine.advisor.state import AdvisorState
from engine.audit.example import simulated_audit
from engine.core.progress import silent
from engine.project.project import PlantUnit, Project
from engine.simulator.settings import NoxShift
from engine.simulator.tags import CONTROLS, O2
from gui.tabs import Tab
from gui.widgets.importing.dialog import ImportDialog
from tests.engine.advisor.boilers import at, boiler_project, later, project_of, written
from tests.engine.advisor.habits import AMMONIA, STACK, dataset_of, fitted
from tests.engine.advisor.operated import Boiler
from tests.gui.acting import click, follow_link, paste_into, settle, type_into


def turn_to(qtbot, tab, page):
    tab.pages.setCurrentWidget(page)
    settle(qtbot, tab)


def press(qtbot, tab, text):
    click(qtbot, tab, text)
    settle(qtbot, tab)


def enter(qtbot, line, text):
    line.setFocus()
    line.selectAll()
    qtbot.keyClicks(line, text)
    qtbot.keyClick(line, Qt.Key.Key_Return)


def load_export(qtbot, tab, pick_files, path):
    pick_files(path)
    click(qtbot, tab, "Add an export…")
    dialog = [child for child in tab.findChildren(ImportDialog) if child.isVisible()][-1]
    settle(qtbot, dialog)
    click(qtbot, dialog, "Import")
    settle(qtbot, tab)
    tab.window().activateWindow()
    qtbot.waitUntil(tab.window().isActiveWindow)


def test_without_a_model_the_tab_leads_to_one(qtbot, window):
    window.document.open(Project((PlantUnit(boiler_project().data),)))
    tab = window.tabs.go_to(Tab.ADVISOR)
    qtbot.waitUntil(tab.empty.buttons[0].isVisible)
    click(qtbot, tab, "Go to Compare")
    assert window.tabs.title == "Compare"


def test_from_an_export_to_a_logged_decision_and_a_proof(qtbot, window, pick_files, tmp_path):
    window.document.open(replace(boiler_project(), audit=simulated_audit(silent)))
    tab, dataset = window.tabs.go_to(Tab.ADVISOR), later(NoxShift(40, 8), purges=False).dataset

    rows = len(tab.project.plant.dataset)
    load_export(qtbot, tab, pick_files, written(dataset, tmp_path / "latest.csv"))
    window.document.history.undo()
    assert len(tab.project.plant.dataset) == rows
    window.document.history.redo()
    settle(qtbot, tab)
    assert len(tab.project.plant.dataset) == rows + len(dataset)
    ((when, kind, _),) = tab.monitor.events.texts()
    assert (when[:15], kind) == ("2025-03-16 16:0", "Shift")
    follow_link(qtbot, tab.monitor.events, 0)
    assert window.tabs.current.why.start.text() == when[:16]
    window.tabs.go_to(Tab.ADVISOR)

    enter(qtbot, tab.replay.end, "2025-03-15 23:00")
    assert tab.project.advisor.settings.replay.end == at(23)
    assert "Out of date" in tab.warnings.text
    press(qtbot, tab, "Check the data")
    assert "Nothing to report" in tab.headline.text()

    turn_to(qtbot, tab, tab.optimise)
    before = float(tab.optimise.outputs.texts()[0][2])
    qtbot.keyClick(tab.optimise.sliders.sliders[0], Qt.Key.Key_PageDown)
    assert float(tab.optimise.outputs.texts()[0][2]) < before
    assert not tab.optimise.sliders.sliders[3].isEnabled()
    press(qtbot, tab, "Find the best settings")
    advice = tab.project.advisor.advice
    assert abs(float(tab.optimise.outputs.texts()[0][2]) - advice.nox.expected) < 0.1
    assert (
        "planned test" in {row[0]: row[-1] for row in tab.optimise.effects.texts()}["Windbox pressure (kPa)"]
    )

    turn_to(qtbot, tab, tab.tasks)
    ends = [[float(line.split()[-1]) for line in row[1].split("\n")] for row in tab.tasks.tasks.texts()]
    assert ends == [[move.end for move in task.moves] for task in advice.tasks]
    qtbot.keyClicks(tab.tasks.note, "<b>Night shift</b>")
    click(qtbot, tab, "Accept")
    assert tab.tasks.entries.texts()[0][2::4] == ["Accepted", "<b>Night shift</b>"]
    window.document.history.undo()
    assert tab.project.advisor.log == ()

    turn_to(qtbot, tab, tab.prove)
    tab.prove.regions["before"].setRegion((at(-48), at(-1)))
    press(qtbot, tab, "Compare the periods")
    assert tab.prove.facts.texts()[0][1] == "2025-03-13 00:00:00 to 2025-03-14 23:00:00"
    assert "At matched conditions" in tab.headline.text()
    measures = len(tab.project.audit.measures)
    press(qtbot, tab, "Estimate the saving")
    click(qtbot, tab, "Try it in the audit")
    assert len(tab.project.audit.measures) == measures + 1
    assert "would go from" in tab.banner.text


def test_limits_and_periods_are_checked_as_they_are_typed(qtbot, window):
    window.document.open(boiler_project())
    tab = window.tabs.go_to(Tab.ADVISOR)
    enter(qtbot, tab.replay.start, "yesterday")
    assert "not a time" in tab.banner.text
    assert tab.replay.start.text() == ""
    turn_to(qtbot, tab, tab.optimise)
    paste_into(tab.limits, 0, 1, "3,8\t4,4\t0,2")
    assert tab.project.advisor.settings.limits[O2] == Limit(3.8, 4.4, 0.2)
    type_into(qtbot, tab.limits, 0, 1, "5")
    assert "above its high limit" in tab.banner.text
    assert tab.limits.texts()[0][1] == "3.8"


def test_a_limit_on_a_tag_that_is_no_control_has_a_row_in_which_to_clear_it(qtbot, window):
    project = boiler_project()
    load = project.plant.recipe.description.load.tag
    settings = project.advisor.settings.with_limit(load.name, Limit(high=500))
    tab = optimising(qtbot, window, project.with_advisor(lambda state: replace(state, settings=settings)))
    assert tab.limits.texts()[-1][:3] == [load.title, "", "500"]
    type_into(qtbot, tab.limits, len(tab.limits.texts()) - 1, 2, " ")
    assert load.name not in tab.project.advisor.settings.limits


def optimising(qtbot, window, project):
    window.document.open(project)
    tab = window.tabs.go_to(Tab.ADVISOR)
    turn_to(qtbot, tab, tab.optimise)
    return tab


def test_effects_show_before_any_advice_and_when_nothing_is_advised(qtbot, window):
    tab = optimising(qtbot, window, boiler_project())
    table = tab.optimise.effects
    before = table.texts()
    assert table.isVisible()
    assert [row[0] for row in before] == [tab.project.plant.recipe.tag(name).heading for name in CONTROLS]
    _, size, low, high, basis, reason = before[0]
    assert 0 < float(low) < float(size.split()[0]) < float(high)
    assert (basis.split(" ", 1)[1], reason) == ("distinct moves", "")
    assert before[-1][1:5] == ["Not known", "", "", "Nothing yet"]
    assert "mostly moved together" in before[-1][5]
    assert not tab.set_point.line.isVisible()

    paste_into(tab.limits, 0, 3, "0\n0\n0")
    press(qtbot, tab, "Find the best settings")
    assert "No move is advised" in tab.headline.text()
    assert [row[:5] for row in table.texts()] == [row[:5] for row in before]
    assert all(row[5] for row in table.texts())
    assert not tab.optimise.dosing.isVisible()


def test_fourteen_controls_fit_a_laptop_and_a_click_unfolds_a_reason(qtbot, window):
    names, random = [f"Damper {number}" for number in range(14)], np.random.default_rng(0)
    data = pd.DataFrame(random.normal(50, 1, (200, 15)), columns=[*names, "NOx"])
    data["Time"] = pd.date_range("2025-03-01", periods=len(data), freq="4min")
    window.resize(1366, 728)
    tab = optimising(qtbot, window, project_of(dataset_of(data), "NOx", names, names))
    press(qtbot, tab, "Find the best settings")
    table = tab.optimise.effects
    last = table.model().index(13, 5)
    qtbot.waitUntil(lambda: table.viewport().rect().contains(table.visualRect(last).bottomLeft()))
    folded = table.rowHeight(13)
    qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=table.visualRect(last).center())
    assert table.rowHeight(13) > 1.5 * folded
    assert "planned test" in table.texts()[13][5]


def test_a_set_point_gives_the_least_reagent_and_no_measure_for_the_audit(qtbot, window):
    project = replace(fitted(Boiler(1).scr_history(days=7), STACK), audit=simulated_audit(silent))
    tab = optimising(qtbot, window, project)
    press(qtbot, tab, "Find the best settings")
    assert "lowest" in tab.act_button.toolTip()
    assert "or a NOx set-point" in tab.headline.text()

    enter(qtbot, tab.set_point.line, "55,5")
    for refused in ("0", "-4", "low"):
        enter(qtbot, tab.set_point.line, refused)
        assert f"'{refused}' cannot be a set-point" in tab.banner.text
        assert tab.set_point.line.text() == "55.5"
    assert "least reagent" in tab.act_button.toolTip()
    assert not tab.optimise.dosing.isVisible()
    press(qtbot, tab, "Find the best settings")
    (task,), (_, flow, saved, removal) = tab.project.advisor.advice.tasks, tab.optimise.dosing.texts()
    assert (task.tag, saved[0], removal[0]) == (AMMONIA, "Reagent saved", "Removal efficiency (%)")
    shown = [float(text) for text in (*flow[1:], saved[2])]
    assert shown == pytest.approx([task.start, task.end, task.start - task.end], abs=0.05)

    turn_to(qtbot, tab, tab.prove)
    assert "How much reagent" in tab.prove.savings.sentence.text()
    press(qtbot, tab, "Estimate the saving")
    assert "less reagent" in tab.prove.savings.sentence.text()
    assert not tab.prove.savings.audit.isVisible()


def test_a_set_point_can_be_cleared_on_a_unit_without_a_reagent(qtbot, window):
    tab = optimising(
        qtbot, window, boiler_project().with_unit(advisor=AdvisorState(AdvisorSettings(hold=45.0)))
    )
    press(qtbot, tab, "Find the best settings")
    assert "clear the set-point" in tab.banner.text
    assert tab.set_point.line.isVisible()
    enter(qtbot, tab.set_point.line, " ")
    assert tab.project.advisor.settings.hold is None
    assert not tab.set_point.line.isVisible()
