from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine.data.recipe import RowRule
from engine.models.model import Kind
from engine.project.project import PlantUnit, Project
from engine.study.prediction import Reading, Use, apply_model
from engine.study.study import Study
from gui.tabs import Tab
from gui.widgets.importing.dialog import ImportDialog
from tests.engine.study.plants import (
    QUICK_GREYBOX,
    QUICK_NETWORKS,
    dataset_of,
    readings,
    usual_model,
    usual_plant,
    write_export,
)
from tests.gui.acting import click, settle, type_into


@pytest.fixture
def tab(qtbot, window):
    study = Study().with_model(usual_model()).with_model(usual_model(Kind.NARX))
    window.document.open(Project((PlantUnit(usual_plant(), study),)))
    tab = window.tabs.go_to(Tab.COMPARE)
    settle(qtbot, tab)
    return tab


def column(table, number):
    return [row[number] for row in table.texts()]


def test_one_button_finds_a_model_that_is_then_recalibrated_on_a_file(qtbot, window, pick_files, tmp_path):
    tab = window.tabs.go_to(Tab.COMPARE)
    assert "Import plant data" in tab.empty.message.text()
    study = Study(network_settings=QUICK_NETWORKS, greybox_settings=QUICK_GREYBOX)
    window.document.open(Project((PlantUnit(usual_plant(), study),)))
    qtbot.waitUntil(tab.empty.buttons[0].isVisible)
    click(qtbot, tab, "Try every kind")
    settle(qtbot, tab)
    chosen = tab.project.study.chosen_for("NOx")
    assert {model.kind for model in tab.project.study.models} == set(Kind) - {Kind.GAUSSIAN}
    assert f"'{chosen.name}' is a good model of 'NOx'" in tab.headline.text()
    assert np.array_equal(tab.fit.trend.curves["Predicted"].points[1], chosen.assessment.predicted[400:])

    values = readings(seed=1, rows=100)
    pick_files(write_export(tmp_path / "new.csv", values))
    click(qtbot, tab, "Apply to a file…")
    dialog = tab.findChild(ImportDialog)
    settle(qtbot, dialog)
    click(qtbot, dialog, "Import")
    tab.new_file.reading.setCurrentText("To recalibrate")
    settle(qtbot, tab)
    assert "predicted 100 rows" in tab.new_file.page.summary.text()
    pick_files(tmp_path / "out.csv")
    click(qtbot, tab, "Save as CSV…")
    expected = apply_model(chosen, dataset_of(values), Use(Reading.RECALIBRATION, 24)).predicted
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv")["predicted"], expected)


def test_stopping_the_search_keeps_the_kinds_that_are_finished(qtbot, window):
    endless = replace(QUICK_GREYBOX, generations=100_000)
    window.document.open(
        Project((PlantUnit(usual_plant(), Study(network_settings=QUICK_NETWORKS, greybox_settings=endless)),))
    )
    tab = window.tabs.go_to(Tab.COMPARE)
    qtbot.waitUntil(tab.empty.buttons[0].isVisible)
    click(qtbot, tab, "Find the best model")
    qtbot.waitUntil(lambda: "Evolving" in tab.job_bar.message.text(), timeout=60_000)
    assert tab.table.isVisible()
    assert tab.project.model().kind is Kind.LINEAR
    assert tab.job_bar.message.text().startswith("Best so far")
    click(qtbot, tab, "Stop")
    settle(qtbot, tab)
    kept = [model.kind for model in tab.project.study.models]
    assert kept == [Kind.LINEAR, Kind.RECURRENT]
    assert tab.project.study.chosen_for("NOx")
    assert tab.banner.text.startswith("Stopped early")


def test_models_are_renamed_chosen_and_deleted_and_all_of_it_is_undone(qtbot, tab):
    type_into(qtbot, tab.table, 1, 0, "<b>Mine")
    settle(qtbot, tab)
    click(qtbot, tab, "Choose")
    settle(qtbot, tab)
    assert tab.project.study.chosen == {"NOx": "<b>Mine"}
    assert column(tab.table, 1) == ["", "Chosen", "Baseline", "Baseline"]
    type_into(qtbot, tab.table, 0, 0, "<b>Mine")
    assert "already a model" in tab.banner.text
    for _ in range(2):
        click(qtbot, tab, "Delete")
    assert "no model of NOx yet" in tab.empty.message.text()
    tab.document.history.setIndex(0)
    settle(qtbot, tab)
    assert column(tab.table, 0) == ["Linear", "NARX", "Straight-line fit", "Mean"]


def test_a_forecast_brings_the_last_measured_value_as_a_baseline(qtbot, tab):
    tab.run_kind.setCurrentText("One step ahead")
    settle(qtbot, tab)
    name, _, _, mae, *_ = tab.table.texts()[-1]
    assert name == "Last measured value"
    assert float(mae) == pytest.approx(np.abs(np.diff(readings()["NOx"][399:])).mean(), rel=1e-3)


def test_changing_the_data_marks_the_models_and_their_pages_still_show(qtbot, tab):
    recipe = replace(usual_plant().recipe, row_rules=(RowRule("Load", "above", 350),))
    tab.document.edit("Rule", lambda project: project.with_data(lambda plant: plant.with_recipe(recipe)))
    settle(qtbot, tab)
    assert column(tab.table, 1)[:2] == ["Chosen, out of date", "Out of date"]
    assert "out of date" in tab.warnings.text
    for page in (tab.residuals, tab.learnt, tab.acceptance):
        tab.pages.setCurrentWidget(page)
        settle(qtbot, tab)
    assert tab.residuals.against_load.item.getAxis("bottom").labelText == "Load (MW)"
    assert column(tab.learnt.inputs, 0)[:2] == ["Load", "O2"]
    assert tab.acceptance.criteria.texts()[0][2:] == ["at most 10", "Passes"]
