import numpy as np
import pytest

from engine.models.model import Kind
from engine.project.project import PlantUnit, Project
from engine.study.study import Study
from gui.tabs import Tab
from tests.engine.study.plants import QUICK_NETWORKS, plant_of, readings, usual_model, usual_plant
from tests.gui.acting import choose_from_menu, click, paste_into, settle, type_into


def open_tab(window, plant, *models):
    study = Study(network_settings=QUICK_NETWORKS)
    for model in models:
        study = study.with_model(model)
    window.document.open(Project((PlantUnit(data=plant, study=study),)))
    return window.tabs.go_to(Tab.NETWORKS)


def show(tab, page):
    tab.pages.setCurrentWidget(page)
    return page


def test_without_data_it_leads_to_the_data_tab(qtbot, window):
    tab = window.tabs.go_to(Tab.NETWORKS)
    qtbot.waitUntil(tab.empty.buttons[0].isVisible)
    click(qtbot, tab, "Go to Data")
    assert window.tabs.tabText(window.tabs.currentIndex()) == "Data"


def test_training_a_second_output_and_reading_every_page(qtbot, window):
    values = readings()
    values["CO"] = 400 * np.exp(-values["O2"]) + np.random.default_rng(0).normal(0, 0.3, len(values["O2"]))
    tab = open_tab(window, plant_of(values, outputs=["CO"]))
    tab.target.setCurrentText("CO")
    assert "no network for CO yet" in tab.headline.text()
    tab.form.fields["max_nodes"].setValue(4)
    type_into(qtbot, show(tab, tab.delays).table, 0, 2, "0, 3")

    click(qtbot, tab, "Train a network")
    assert tab.training.isVisible()
    settle(qtbot, tab)

    model = window.document.project.study.chosen_for("CO")
    assert "'CO': it errs by" in tab.headline.text()
    assert "Training stopped because" in tab.notes.text()
    assert tab.unseen.isVisible()
    assert [row[0] for row in tab.unseen.errors.texts()] == [model.name, "Straight-line fit", "Mean"]
    rows = show(tab, tab.training).table.texts()
    assert [row[0] for row in rows[:2]] == ["4", "3"]
    assert float(rows[1][7]) == pytest.approx(model.fit.pruning[1].published.critical, abs=0.005)
    assert len(tab.training.curve.curves["Validation"].points[0]) == len(model.fit.trace.validation_errors)
    assert show(tab, tab.network).diagram.sources[0] == "Load (t, t−3)"
    assert show(tab, tab.delays).table.texts()[0][2:] == ["0, 3", "0, 3", "at once, 3 min"]

    tab.form.fields["seed"].setValue(5)
    assert "before the settings changed" in tab.warnings.text
    choose_from_menu(window, "Undo Change seed")
    assert "out of date" not in tab.warnings.text


def test_the_diagram_draws_each_model_that_is_picked(window):
    tab = open_tab(window, usual_plant(), usual_model(Kind.LINEAR), usual_model(Kind.RECURRENT))
    diagram, pictures = show(tab, tab.network).diagram, []
    for name in ("Linear", "Recurrent"):
        tab.models.setCurrentText(name)
        pictures.append(diagram.grab().toImage())
        assert f"'{name}'" in tab.headline.text()
    assert pictures[0] != pictures[1]
    assert diagram.sources[-1] == "NOx (t−1)"


def test_a_delay_that_is_no_number_is_refused_and_changes_nothing(window):
    tab = open_tab(window, usual_plant())
    paste_into(show(tab, tab.delays).table, 0, 2, "2\nsoon")
    assert "'soon' is not a list of delays" in tab.banner.text
    assert window.document.project.study.network_settings.delays == {}


def test_settings_that_a_kind_does_not_use_are_greyed_out(window):
    tab = open_tab(window, usual_plant())
    fields = tab.form.fields
    assert (fields["max_nodes"].isEnabled(), fields["order"].isEnabled()) == (True, False)
    fields["kind"].setCurrentText("Linear")
    assert (fields["max_nodes"].isEnabled(), fields["order"].isEnabled()) == (False, True)
    assert all(field.toolTip() for field in fields.values())
