from dataclasses import asdict, replace
from datetime import datetime

import numpy as np
import pytest
from openpyxl import load_workbook

from engine.advisor.monitoring.monitor import monitor
from engine.advisor.optimisation.advice import advise
from engine.advisor.proof import prove
from engine.advisor.settings import Limit, Period
from engine.advisor.state import AdvisorState, log_entry, out_of_date
from engine.reports.advice import add_advice
from engine.reports.book import Book
from engine.simulator.settings import NoxShift
from engine.simulator.tags import CONTROLS
from engine.study.study import Study
from tests.engine.advisor.boilers import at, boiler_project, case_of, joined, later
from tests.engine.advisor.habits import AMMONIA, INLET, STACK, fitted
from tests.engine.advisor.operated import Boiler
from tests.support import saved_and_reopened


@pytest.fixture(scope="module")
def project():
    whole = joined(boiler_project(), later(NoxShift(10, 5)).dataset)
    periods = {
        "before": Period(at(-48), at(-1)),
        "after": Period(at(20), at(72)),
        "replay": Period(at(0), at(23)),
    }
    case = case_of(whole, permit=450, **periods)
    advice = advise(case)
    entry = log_entry(advice, True, "=SUM(A1)", datetime(2025, 3, 18))
    results = monitor(case), advice, None, None, prove(case), (entry,)
    permitted = whole.with_data(lambda plant: replace(plant, permit=case.permit))
    return permitted.with_unit(advisor=AdvisorState(case.settings, *results))


def texts_by_sheet(project, path):
    book = Book()
    add_advice(book, project)
    book.save(path)
    cells = {
        sheet.title: [cell for row in sheet.iter_rows() for cell in row] for sheet in load_workbook(path)
    }
    assert not any(cell.data_type == "f" for sheet in cells.values() for cell in sheet)
    return {name: [cell.value for cell in sheet if cell.value is not None] for name, sheet in cells.items()}


def test_the_sheets_say_what_the_window_says(project, tmp_path):
    state, sheets = project.advisor, texts_by_sheet(project, tmp_path / "advice.xlsx")
    assert state.monitoring.events[0].message in sheets["Monitoring"]
    assert {state.advice.sentence, *(row["moves"] for row in state.advice.steps.rows)} <= set(
        sheets["Advice"]
    )
    assert state.proof.sentence in sheets["Proof"]
    assert "=SUM(A1)" in sheets["Advice log"]
    assert all(any("simulated" in str(text) for text in texts) for texts in sheets.values())
    assert not any("Out of date" in str(texts) for texts in sheets.values())


def advice_rows(project, path, **settings):
    """The advice, and its sheet's rows by their first cell. Of two rows with one name, the upper counts."""
    case, book = case_of(project, **settings), Book()
    advice = advise(case, traced=False)
    add_advice(book, project.with_unit(advisor=AdvisorState(case.settings, advice=advice)))
    book.save(path)
    return advice, {row[0]: row[1:] for row in reversed(list(load_workbook(path)["Advice"].values))}


def test_effects_are_numbers_also_when_nothing_is_advised(tmp_path):
    pinned = dict.fromkeys(CONTROLS, Limit(step=0))
    advice, rows = advice_rows(boiler_project(), tmp_path / "advice.xlsx", limits=pinned)
    assert not advice.tasks
    oxygen, *_, windbox = (rows[e.tag.heading] for e in advice.effects)
    assert 0 < oxygen[1] < oxygen[0] < oxygen[2]
    assert oxygen[0] == pytest.approx(advice.effects[0].per_unit)
    assert oxygen[3].endswith("distinct moves")
    assert windbox[:4] == ("Not known", None, None, "Nothing yet")
    assert "Reagent flow" not in rows


def test_the_dosing_figures_agree_with_the_task(tmp_path):
    table = Boiler(1).scr_history(days=7)
    advice, rows = advice_rows(fitted(table, STACK), tmp_path / "advice.xlsx", hold=30.0)
    (task,) = advice.tasks
    assert task.tag == AMMONIA
    assert rows["Reagent flow"][:2] == pytest.approx((task.start, task.end), abs=0.05)
    assert rows["Extra reagent"][1] == pytest.approx(task.end - task.start, abs=0.05)
    assert rows["NOx set-point"][1] == 30
    assert rows["Removal efficiency (%)"][1] == pytest.approx(100 * (1 - 30 / table[INLET].iloc[-1]), abs=1)
    assert "Molar ratio" not in rows


def test_results_whose_model_is_gone_are_marked(project, tmp_path):
    sheets = texts_by_sheet(project.with_unit(study=Study()), tmp_path / "advice.xlsx")
    assert all("Out of date" in str(sheets[name]) for name in ("Monitoring", "Advice", "Proof"))


def test_results_reopen_as_they_were_and_up_to_date(project):
    reopened = saved_and_reopened(project)
    state, case = reopened.advisor, reopened.advisor.case(reopened.data, reopened.study)
    # An effect that is not known is NaN, which == never finds equal.
    np.testing.assert_equal(asdict(state.advice), asdict(project.advisor.advice))
    assert state.log == project.advisor.log
    assert state.monitoring.events == project.advisor.monitoring.events
    assert not any(out_of_date(result, case) for result in (state.monitoring, state.advice, state.proof))
