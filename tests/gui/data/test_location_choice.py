from engine.plant.tag import Location, Role
from engine.project.project import PlantUnit, Project
from gui.tabs import Tab
from gui.workspaces.data.tags import HEADERS
from tests.engine.advisor.boilers import project_of
from tests.engine.data.plants import dataset_of, healthy, plant_of, scr_tags
from tests.gui.acting import paste_into, settle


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
    choose(tab.settings.location, "At the stack, or after the SCR")
    assert seen() == (Role.CONTROL, Role.DISTURBANCE, False)
    choose(tab.settings.target, "SCR inlet NOx")
    assert seen() == (Role.IGNORED, Role.TARGET, False)
    assert tab.settings.location.value is Location.BEFORE_SCR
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
