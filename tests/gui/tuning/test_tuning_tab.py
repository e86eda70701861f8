from openpyxl import load_workbook

from engine.advisor.state import out_of_date
from gui.tabs import Tab
from gui.widgets.importing.dialog import ImportDialog
from tests.engine.advisor.habits import fitted
from tests.engine.advisor.operated import Boiler
from tests.engine.advisor.tuned import runs_of
from tests.engine.update.test_review import updated
from tests.gui.acting import click, paste_into, settle


def press(qtbot, tab, text):
    click(qtbot, tab, text)
    settle(qtbot, tab)


def printed(qtbot, tab, pick_files, text, path):
    pick_files(path)
    click(qtbot, tab, text)
    return list(load_workbook(path).active.values)


def test_from_no_advice_through_a_test_to_the_curves(qtbot, window, pick_files, tmp_path):
    boiler = Boiler(1)
    window.document.open(fitted(boiler.history("load_curves", days=4)))
    advisor = window.tabs.go_to(Tab.ADVISOR)
    advisor.pages.setCurrentWidget(advisor.optimise)
    press(qtbot, advisor, "Find the best settings")
    assert "No move is advised" in advisor.headline.text()
    click(qtbot, advisor, "Plan a test")
    tab = window.tabs.current
    paste_into(tab.limits, 0, 1, "2.7\t4.2\n28\t60\n-10\t10")
    press(qtbot, tab, "Plan the test")
    plan = tab.project.advisor.plan
    sheet = printed(qtbot, tab, pick_files, "Save the run sheet…", tmp_path / "runs.xlsx")
    assert (plan.runs[1].load, *plan.runs[1].settings, *plan.runs[1].only_below) in [r[4:9] for r in sheet]

    boiler.test(runs_of(plan), plan.runs[0].load).to_csv(tmp_path / "day.csv", index=False)
    assert tab.take_files([tmp_path / "day.csv"])
    dialog = [child for child in tab.findChildren(ImportDialog) if child.isVisible()][-1]
    settle(qtbot, dialog)
    click(qtbot, dialog, "Import")
    qtbot.waitUntil(lambda: bool(tab.project.advisor.tests), timeout=60_000)
    assert [row[1] for row in tab.evaluate.effects.texts()[:3]] == ["O2", "OFA", "Tilt"]
    state = tab.project.advisor
    assert out_of_date(state.advice, tab.page.case)
    first = state.tests[0].runs[0]
    tab.evaluate.editor.regions[0].setRegion((first.start + 240, first.end))
    settle(qtbot, tab)
    assert [day.runs[0].start for day in tab.project.advisor.tests] == [first.start + 240]
    record = printed(qtbot, tab, pick_files, "Save the tune-up record…", tmp_path / "record.xlsx")
    assert {"NOx", "CO", "O2"} <= {row[0] for row in record}

    tab.pages.setCurrentWidget(tab.curves)
    press(qtbot, tab, "Work out the curves")
    assert "should cut" in tab.headline.text()
    curves = printed(qtbot, tab, pick_files, "Save for printing…", tmp_path / "curves.xlsx")
    first = tab.project.advisor.curves.changed[0]
    assert (first.tag.heading, "Set-point", *first.advised) in [row[:8] for row in curves]


def test_a_test_from_before_a_change_of_response_is_marked_as_doubtful(window):
    window.document.open(project := updated("response"))
    tab = window.tabs.go_to(Tab.TUNING)
    tab.pages.setCurrentWidget(tab.evaluate)
    assert tab.evaluate.tests.currentText().startswith("Doubtful")
    assert project.study.review.changed in tab.headline.text()
