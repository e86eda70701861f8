from dataclasses import replace

import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QGuiApplication

from engine.greybox.format import as_text
from engine.greybox.settings import Element, OwnTerm, Sign
from engine.models.model import Kind
from engine.project.project import PlantUnit, Project
from engine.study.study import Study
from gui.tabs import Tab
from tests.engine.study.plants import QUICK_GREYBOX, plant_of, readings, usual_model, usual_plant
from tests.gui.acting import click, paste_into, settle, type_into


@pytest.fixture
def tab(window):
    study = Study(greybox_settings=QUICK_GREYBOX).with_model(usual_model(Kind.GREYBOX))
    window.document.open(Project((PlantUnit(usual_plant(), study),)))
    return window.tabs.go_to(Tab.GREYBOX)


def tick(table, row, on):
    state = Qt.CheckState.Checked if on else Qt.CheckState.Unchecked
    table.model().setData(table.model().index(row, 0), state, Qt.ItemDataRole.CheckStateRole)


def test_a_search_is_watched_stopped_and_continued_and_another_size_adopted(qtbot, window):
    tab = window.tabs.go_to(Tab.GREYBOX)
    assert "needs plant data" in tab.empty.message.text()
    window.document.open(Project((PlantUnit(usual_plant(), Study(greybox_settings=QUICK_GREYBOX)),)))
    tab.form.fields["generations"].setValue(100_000)
    click(qtbot, tab, "Evolve an equation")
    curves = lambda: tab.evolution.fitness.curves  # noqa: E731
    qtbot.waitUntil(lambda: "Best" in curves() and len(curves()["Best"].points[0]) > 5, timeout=120_000)
    assert tab.evolution.isVisible()
    click(qtbot, tab, "Stop")
    settle(qtbot, tab)
    (stopped,) = tab.project.study.models
    assert f"Stopped after {stopped.fit.checkpoint.generations:,} generations" in tab.banner.text
    assert "'Grey box' is a good model of" in tab.headline.text()
    assert "Load" in tab.equation.typeset.toPlainText()

    tab.form.fields["generations"].setValue(2)
    click(qtbot, tab, "Continue evolving")
    settle(qtbot, tab)
    (continued,) = tab.project.study.models
    assert continued.fit.checkpoint.best[:-2] == stopped.fit.checkpoint.best

    plot, smallest = tab.equation.front, continued.fit.front[0]
    qtbot.waitUntil(lambda: plot.item.vb.viewRange()[0][1] > 2)
    place = plot.item.vb.mapViewToScene(QPointF(smallest.genome.size, smallest.search_error))
    qtbot.mouseClick(plot.view.viewport(), Qt.MouseButton.LeftButton, pos=plot.view.mapFromScene(place))
    assert tab.sizes.currentText() == "1 term"
    click(qtbot, tab, "Adopt this equation")
    settle(qtbot, tab)
    adopted = tab.project.study.chosen_for("NOx")
    assert (adopted.name, adopted.equation.size, len(tab.equation.terms.texts())) == ("Grey box", 1, 1)
    click(qtbot, tab, "Copy the equation")
    assert QGuiApplication.clipboard().text() == as_text(adopted.equation)
    window.document.history.undo()
    assert tab.project.study.models == (continued,)


def test_the_engineer_states_what_they_know(qtbot, tab):
    page = tab.physics
    tab.pages.setCurrentWidget(page)
    settle(qtbot, tab)
    offered = {row[0]: row[1] for row in page.elements.texts()}
    assert (offered["Oxygen order"], offered["Mill share"]) == ("O2", "no input")
    tick(page.elements, 1, False)
    type_into(qtbot, page.own_terms, 0, 1, "SQRT([O2]) * [Load]")
    tick(page.own_terms, 0, True)
    paste_into(page.own_terms, 1, 1, "[Load] / [Spare]")
    paste_into(page.signs, 1, 1, "rise")
    settle(qtbot, tab)
    assert "near a pole" in page.problems.text
    page.own_terms.selectRow(1)
    page.own_terms.clear_cells()
    assert tab.project.study.greybox_settings == replace(
        QUICK_GREYBOX,
        switched_off=(Element.POWER,),
        own_terms=(OwnTerm("NOx", "SQRT([O2]) * [Load]", pinned=True),),
        signs=(Sign("NOx", "O2", rises=True),),
    )
    assert "before the settings changed" in tab.warnings.text
    assert not tab.continue_button.isEnabled()


def test_contributions_are_drawn_for_the_ticked_terms(qtbot, tab):
    tab.pages.setCurrentWidget(tab.parts)
    settle(qtbot, tab)
    first, *others = (row[0] for row in tab.parts.terms.texts())
    assert list(tab.parts.plot.curves) == [first, *others]
    tick(tab.parts.terms, 0, False)
    assert list(tab.parts.plot.curves) == others


def test_an_equation_of_other_data_is_out_of_date_and_stays_readable(window, tab):
    window.document.edit("Import", lambda project: project.with_unit(data=plant_of(readings(seed=1))))
    tab.sizes.setCurrentIndex(0)
    assert "before the data changed" in tab.warnings.text
    assert len(tab.equation.terms.texts()) == 1
    assert not tab.adopt_button.isEnabled()
