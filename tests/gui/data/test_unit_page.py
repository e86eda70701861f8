from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QDialog

from engine.data.permit import EmissionLimit, Permit
from engine.plant.tag import Aspect, Place, Quantity, Role, Signal
from engine.project.allocation import parts_of
from engine.project.project import PlantUnit, Project
from engine.project.station import new_units, with_units
from gui.tabs import Tab
from gui.workspaces.data.tags import DESCRIPTION_HEADERS
from tests.engine.data.plants import healthy, imported, plant_of, wander
from tests.gui.acting import click, paste_into, settle


def card_of(tab, text):
    """The first card with this title or this tag."""
    cards = tab.unit.drawing.cards
    return next(c for c in cards if text == c.item.title or text in (tag.name for tag in c.item.tags))


def dialog_of(tab):
    (dialog,) = [dialog for dialog in tab.findChildren(QDialog) if dialog.isVisible()]
    return dialog


def opened(qtbot, tab, text):
    qtbot.mouseClick(card_of(tab, text), Qt.MouseButton.LeftButton)
    return dialog_of(tab)


@pytest.fixture
def tab(window, qtbot):
    """A damper whose demand has a coded name, and a NOx whose place is only guessed."""
    damper = 50 + 10 * wander(600, 7)
    plant = plant_of(
        healthy(600) | {"SOFA damper": damper, "AI7": damper + wander(600, 8, 3), "AI8": wander(600, 9)}
    )
    guessed = replace(plant.recipe.tag("NOx"), place=Place.STACK, guessed=(Aspect.PLACE,))
    window.document.open(Project((PlantUnit(plant.with_recipe(plant.recipe.with_tag(guessed))),)))
    tab = window.tabs.go_to(Tab.DATA)
    settle(qtbot, tab)
    return tab


def test_joining_a_tag_to_an_actuator_is_one_edit_that_carries_the_roles(tab, qtbot):
    before = tab.project.plant.recipe
    dialog = opened(qtbot, tab, "AI7")
    dialog.fields[Aspect.ACTUATOR].setCurrentText(before.tag("SOFA damper").actuator.lower())
    dialog.fields[Aspect.SIGNAL].setCurrentText("demand")
    dialog.fields[Aspect.BASIS].setCurrentText("moist")
    click(qtbot, dialog, "OK")
    assert "'moist' is not a basis" in dialog.problem.text
    dialog.fields[Aspect.BASIS].setCurrentText("none")
    click(qtbot, dialog, "OK")
    tag = tab.project.plant.recipe.tag("AI7")
    assert (tag.signal, tag.role, tag.stated) == (
        Signal.DEMAND,
        Role.IGNORED,
        (Aspect.ACTUATOR, Aspect.SIGNAL),
    )
    assert card_of(tab, "AI7") is card_of(tab, "SOFA damper")
    assert card_of(tab, "AI7").item.setting == "demand"
    tab.document.history.undo()
    assert tab.project.plant.recipe is before


def test_a_missing_item_is_given_its_tag_and_then_another(tab, qtbot):
    assert "no tag for CO" in tab.unit.summary.text()
    dialog = opened(qtbot, tab, "flue-gas flow")
    qtbot.keyClicks(dialog.search, "ai8")
    click(qtbot, dialog, "OK")
    tag = tab.project.plant.recipe.description.stack.flow.tag
    assert (tag.name, tag.quantity, tag.place) == ("AI8", Quantity.FLUE_GAS_FLOW, Place.STACK)
    click(qtbot, opened(qtbot, tab, "flue-gas flow"), "Pick another tag…")
    qtbot.keyClicks(dialog_of(tab).search, "ai7")
    click(qtbot, dialog_of(tab), "OK")
    assert tab.project.plant.recipe.description.stack.flow.tag.name == "AI7"


def test_a_guess_is_confirmed_only_on_purpose(tab, qtbot):
    click(qtbot, opened(qtbot, tab, "NOx"), "OK")
    assert not tab.document.history.canUndo()
    click(qtbot, opened(qtbot, tab, "NOx"), "Confirm")
    assert tab.project.plant.recipe.tag("NOx").stated == (Aspect.PLACE,)
    tab.document.history.undo()
    tab.pages.setCurrentWidget(tab.tags)
    tab.tags.view.setCurrentText("Show the description")
    place = DESCRIPTION_HEADERS.index("Place")
    assert tab.tags.table.texts()[3][place] == "stack ?"
    paste_into(tab.tags.table, 3, place, "stack")
    assert tab.tags.table.texts()[3][place] == "stack"


def test_the_keyboard_reaches_every_item(window, tab, qtbot):
    tab.pages.tabBar().setFocus()
    qtbot.keyClick(window.focusWidget(), Qt.Key.Key_Tab)
    reached, waiting = set(), [QApplication.focusWidget()]
    while waiting:
        reached.add(card := waiting.pop())
        for key in (Qt.Key.Key_Left, Qt.Key.Key_Right, Qt.Key.Key_Up, Qt.Key.Key_Down):
            card.setFocus()
            qtbot.keyClick(card, key)
            waiting += {QApplication.focusWidget()} - reached
    assert reached == set(tab.unit.drawing.cards)
    qtbot.keyClick(card_of(tab, "load"), Qt.Key.Key_Return)
    assert dialog_of(tab).windowTitle() == "Load"


def test_a_stations_table_reads_back_unchanged_and_a_unit_is_copied(window, qtbot, tmp_path, pick_files):
    tags = {f"U{n} {name}": values for n in (1, 2, 3) for name, values in healthy(600, n).items()}
    whole = imported(tags | {"Ambient temperature": 20 + wander(600, 5)})
    project = with_units(Project(), new_units(whole, parts_of(whole)))
    window.document.open(
        project.with_data(lambda p: replace(p, permit=Permit((EmissionLimit("U1 NOx", 50),))))
    )
    tab = window.tabs.go_to(Tab.DATA)
    pick_files(tmp_path / "tags.xlsx")
    for text in ("Save tag list…", "Import tag list…"):
        click(qtbot, tab, text)
    assert (tab.banner.text, window.document.history.canUndo()) == ("The list changes nothing.", False)
    tab.unit.copy.menu().actions()[-1].trigger()
    assert [unit.data.permit.limits[0].tag for unit in tab.project.units] == ["U1 NOx", "U2 NOx", "U3 NOx"]
    assert window.document.history.count() == 1


def test_picking_a_tag_that_was_another_measurement_says_so(tab, qtbot):
    dialog = opened(qtbot, tab, "flue-gas flow")
    dialog.picked.emit("Load")
    assert tab.banner.text == "'Load' is no longer the load."
