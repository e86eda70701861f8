import os
from dataclasses import replace

import numpy as np
import pytest

from engine.core.errors import InputError
from engine.project.project import Project
from tests.gui import slow_work
from tests.gui.acting import click, settle


@pytest.fixture
def tab(window):
    return window.tabs.current


def test_a_job_runs_in_another_process_and_returns_large_arrays_whole(qtbot, tab):
    values, results, updates = np.arange(1_500_000.0), [], []
    tab.run("Doubling", slow_work.doubled, values, done=results.append, updated=updates.append)
    assert tab.job_bar.isVisible()
    settle(qtbot, tab)
    np.testing.assert_array_equal(results[0], 2 * values)
    assert updates[0].detail != os.getpid()
    assert not tab.job_bar.isVisible()


@pytest.mark.parametrize(("work", "same_process"), [(slow_work.endless, True), (slow_work.deaf, False)])
def test_stop_ends_work_whether_or_not_it_listens(qtbot, tab, work, same_process):
    results, updates = [], []
    tab.run("Working", work, done=results.append, updated=updates.append)
    qtbot.waitUntil(lambda: bool(updates), timeout=60_000)
    with pytest.raises(InputError, match="still working"):
        tab.run("More", work, done=results.append)
    click(qtbot, tab, "Stop")
    settle(qtbot, tab)
    assert (tab.banner.text, results) == ("Stopped.", [])

    tab.run("Doubling", slow_work.doubled, 4, done=results.append, updated=updates.append)
    settle(qtbot, tab)
    assert results == [8]
    assert (updates[0].detail == updates[-1].detail) == same_process


def test_errors_end_in_the_banner_and_only_unexpected_ones_in_the_log(qtbot, tab, caplog):
    tab.run("Working", slow_work.refused, done=print)
    settle(qtbot, tab)
    assert (tab.banner.text, caplog.text) == ("'<b>O2</b>' never changes.", "")
    for work, logged in ((slow_work.faulty, "ZeroDivisionError"), (slow_work.fatal, "ended unexpectedly")):
        tab.run("Working", work, done=print)
        settle(qtbot, tab)
        assert "Your work is still open" in tab.banner.text
        assert "Traceback" not in tab.banner.text
        assert logged in caplog.text
    caplog.clear()


def test_a_job_cannot_land_in_a_project_that_was_opened_after_it_began(qtbot, window, tab):
    tab.run("Doubling", slow_work.doubled, 4, done=lambda _: window.document.edit("Land", replace))
    window.document.open(Project())
    assert not tab.busy
    results = []
    tab.run("Doubling", slow_work.doubled, 1, done=results.append)
    settle(qtbot, tab)
    assert results == [2]
    assert not window.document.modified


def test_a_flood_of_updates_is_thinned_but_the_last_one_arrives(qtbot, tab):
    updates = []
    tab.run("Stepping", slow_work.hasty, done=print, updated=updates.append)
    settle(qtbot, tab)
    assert len(updates) < 500
    assert updates[-1].detail == 499


def test_only_the_newest_computation_is_shown(qtbot, tab):
    shown = []
    for number in range(5):
        tab.compute(lambda number=number: number, shown.append)
    settle(qtbot, tab)
    assert shown == [4]
