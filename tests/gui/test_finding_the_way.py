"""The marks on the steps, the one action from an export to advice, and the strip of messages."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel, QTabWidget

from engine.core.files import EXAMPLE
from engine.data.analysis.summary import preparation_lines
from engine.data.permit import Permit
from engine.data.plant import new_plant_data, with_choices
from engine.data.recipe import RowRule
from engine.greybox.settings import GreyboxSettings
from engine.importing.read import read_files
from engine.networks.settings import NetworkSettings
from engine.project.file import load_project, save_project
from engine.project.project import PlantUnit, Project
from engine.study.study import Study
from gui.steps import Mark, marks_of
from gui.tabs import JOBS, Tab
from gui.widgets.colours import Tone
from gui.widgets.importing.dialog import ImportDialog
from gui.widgets.plot import Plot
from gui.widgets.table import Table
from tests.gui.acting import click, settle


def marked(marks, mark):
    return [tab for tab in Tab if marks.get(tab) is mark]


def export(path, rows=400, **further):
    """O2 sits on its load curve, so the history cannot show what it does."""
    random = np.random.default_rng(0)
    load = random.uniform(300, 600, rows)
    columns = {"Load (MW)": load, "O2 (%)": 6 - load / 200, "NOx (mg/Nm3)": load + random.normal(0, 25, rows)}
    time = pd.date_range("2024-03-01", periods=rows, freq="min", name="Time")
    pd.DataFrame(columns | further, time).round(2).to_csv(path)
    return path


def test_an_empty_project_points_to_the_first_step_of_each_job():
    marks = marks_of(Project())
    assert (marked(marks, Mark.NEXT), marked(marks, Mark.DONE)) == ([Tab.DATA, Tab.JUDGMENTS], [])


def test_a_change_to_the_data_marks_all_that_rests_on_it():
    project = load_project(EXAMPLE)
    assert not marked(marks_of(project), Mark.STALE)
    rule = RowRule(project.plant.recipe.inputs[0], "above", 0)
    changed = project.with_data(lambda plant: plant.with_recipe(replace(plant.recipe, row_rules=(rule,))))
    assert marked(marks_of(changed), Mark.STALE)[:3] == [Tab.NETWORKS, Tab.GREYBOX, Tab.COMPARE]


def test_three_clicks_lead_from_a_dropped_export_to_a_report_with_the_next_test(
    qtbot, window, pick_files, tmp_path
):
    quick = Study(
        network_settings=NetworkSettings(max_nodes=2), greybox_settings=GreyboxSettings(generations=3)
    )
    window.document.open(Project((PlantUnit(study=quick),)))
    window.take_files([export(tmp_path / "march.csv")])
    data = window.tabs.current
    preview = data.findChild(ImportDialog)
    qtbot.waitUntil(preview.import_button.isEnabled, timeout=60_000)
    click(qtbot, preview, "Import")
    qtbot.waitUntil(lambda: "can be used" in data.headline.text(), timeout=60_000)
    qtbot.waitUntil(lambda: window.tabs.steps.buttons[Tab.EMISSIONS].mark is Mark.NEXT)

    click(qtbot, data, "Analyse the unit")
    start = window.tabs.current
    settle(qtbot, start)
    overview = start.overview
    assert "No limit" in overview.emissions.lead.text()
    assert "NOx" in overview.model.lead.text()
    assert overview.advice.lead.text().startswith("No move is advised")
    assert window.document.project.advisor.plan.sentence in overview.advice.body.text()
    qtbot.waitUntil(lambda: window.tabs.steps.buttons[Tab.TUNING].mark is Mark.NEXT)

    pick_files(tmp_path / "report.xlsx")
    click(qtbot, start, "Save the report…")
    settle(qtbot, start)
    assert "Advice" in load_workbook(tmp_path / "report.xlsx").sheetnames
    click(qtbot, start, "See the test")
    assert window.tabs.in_view is Tab.TUNING


@pytest.fixture
def doubtful(qtbot, window, tmp_path):
    """The Data tab, with twelve constant inputs and one that is mostly missing."""
    further = {f"Valve {number}": 5.0 for number in range(12)}
    further["Wind"] = np.where(np.arange(400) < 200, np.nan, np.arange(400) % 7)
    plant = new_plant_data(read_files([export(tmp_path / "march.csv", **further)]))
    window.document.open(Project((PlantUnit(with_choices(plant, "NOx", ["Load", *further])),)))
    settle(qtbot, tab := window.tabs.go_to(Tab.DATA))
    return tab


def test_like_warnings_are_one_and_a_dismissed_one_stays_on_record(qtbot, doubtful, tmp_path):
    constant, gappy = doubtful.warnings.messages
    assert constant.startswith("12 inputs never change")
    doubtful.warnings.more.click()
    qtbot.keyClick(QApplication.activePopupWidget(), Qt.Key.Key_Escape)
    assert QApplication.activePopupWidget() is None
    doubtful.warnings.more.click()
    popup = QApplication.activePopupWidget()
    assert [line.text() for line in popup.findChildren(QLabel)] == [constant, gappy]
    popup.findChild(QAbstractButton).click()
    settle(qtbot, doubtful)
    assert doubtful.warnings.messages == (gappy,)

    save_project(doubtful.project, tmp_path / "unit.fluewise")
    assert constant in preparation_lines(load_project(tmp_path / "unit.fluewise").plant)[-1]
    doubtful.document.history.undo()
    settle(qtbot, doubtful)
    assert doubtful.warnings.messages == (constant, gappy)


def test_no_message_moves_the_page_and_an_outcome_goes_with_the_next_edit(qtbot, window, doubtful):
    def place():
        qtbot.wait(10)
        return doubtful.pages.mapTo(window, QPoint()), doubtful.pages.size(), doubtful.primary.pos()

    before = place()
    doubtful.banner.tell("A long sentence. " * 60, Tone.BAD)
    assert place() == before
    assert (doubtful.warnings.more.text(), doubtful.banner.more.isVisible()) == ("2 warnings", True)
    doubtful.document.edit("Change", replace)
    assert doubtful.banner.text == ""
    settle(qtbot, doubtful)
    doubtful.warnings.clear()
    assert place() == before


@pytest.mark.parametrize("worked_out", ["nothing", "a model"])
def test_no_page_is_a_bare_empty_grid(qtbot, window, worked_out):
    example, bare = load_project(EXAMPLE), []
    audit = replace(example.audit, evaluator=None, measures=())
    study = example.study if worked_out == "a model" else Study()
    window.document.open(Project((PlantUnit(replace(example.plant, permit=Permit()), study),), audit=audit))
    for code in JOBS["NOx"][1:] if study.models else list(Tab)[1:]:
        tab = window.tabs.go_to(code)
        pages = tab.findChild(QTabWidget)
        for page in range(0 if tab.need() else pages.count()):
            pages.setCurrentIndex(page)
            settle(qtbot, tab)
            tables = [t for t in tab.findChildren(Table) if not (t.cells.rowCount() or t.placeholder)]
            plots = [p for p in tab.findChildren(Plot) if not (p.item.items or p.placeholder.isVisible())]
            bare += [
                (code.value, pages.tabText(page), type(w).__name__) for w in tables + plots if w.isVisible()
            ]
    assert bare == []
