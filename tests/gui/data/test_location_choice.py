from engine.data.diagram import Standing
from engine.plant.tag import Aspect, Role
from engine.project.project import PlantUnit, Project
from gui.tabs import Tab
from gui.workspaces.data.tags import HEADERS
from tests.engine.advisor.boilers import project_of
from tests.engine.data.plants import dataset_of, healthy, plant_of, scr_tags
from tests.gui.acting import click, paste_into, settle
from tests.gui.data.test_unit_page import card_of, opened


def test_the_data_tab_asks_once_and_the_roles_follow_the_target(window, qtbot):
    window.document.open(Project((PlantUnit(plant_of(scr_tags("Boiler 1 NOx"), step_s=120)),)))
    tab = window.tabs.go_to(Tab.DATA)

    def choose(choice, text):
        choice.setCurrentText(text)
        settle(qtbot, tab)

    def seen():
        recipe = tab.project.plant.recipe
        return (
            recipe.tag("Ammonia flow").role,
            recipe.tag("SCR inlet NOx").role,
            "before or after" in tab.warnings.text,
        )

    choose(tab.settings.target, "Boiler 1 NOx")
    assert seen() == (Role.IGNORED, Role.IGNORED, True)
    assert card_of(tab, "Boiler 1 NOx").item.standing is Standing.GUESSED
    dialog = opened(qtbot, tab, "Boiler 1 NOx")
    dialog.fields[Aspect.PLACE].setCurrentText("stack")
    click(qtbot, dialog, "OK")
    settle(qtbot, tab)
    assert seen() == (Role.CONTROL, Role.DISTURBANCE, False)
    choose(tab.settings.target, "SCR inlet NOx")
    assert seen() == (Role.IGNORED, Role.TARGET, False)
    tab.pages.setCurrentWidget(tab.tags)
    row = tab.project.plant.recipe.names.index("Boiler 1 NOx")
    paste_into(tab.tags.table, row, HEADERS.index("Role"), "target")
    settle(qtbot, tab)
    assert seen() == (Role.CONTROL, Role.DISTURBANCE, False)


def test_the_advisor_can_be_told_that_nox_is_measured_before_the_scr(window, qtbot):
    tags = healthy()
    tags["Boiler 1 NOx"] = tags.pop("NOx")
    window.document.open(project_of(dataset_of(tags), "Boiler 1 NOx", None, None))
    tab = window.tabs.go_to(Tab.ADVISOR)
    settle(qtbot, tab)
    assert tab.location.value is None
    tab.location.setCurrentText("Before the SCR")
    settle(qtbot, tab)
    assert tab.project.plant.recipe.tag("Boiler 1 NOx").location == "before-scr"
    assert not tab.project.model().out_of_date(tab.project.data)
