"""The review of a simulated plant with little noise and no wandering fuel, whose load moves in steps."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from engine import api
from engine.advisor.settings import Period
from engine.core.progress import silent
from engine.data.recipe import Exclusion
from engine.update.actions import carried_out
from engine.update.diagnosis import diagnose
from engine.update.new_rows import checked, run_of
from engine.update.review import advised, reviewed

DAY = 144  # Rows.
OWN, NEW = 14 * DAY, 7 * DAY
ROW = np.arange(NEW)


@cache
def record(seed=2):
    random, rows = np.random.default_rng(seed), OWN + NEW

    def steps(low, high):
        return np.repeat(random.uniform(low, high, rows), random.integers(8, 30, rows))[:rows]

    load, oxygen, air = steps(330, 580), steps(2.8, 4.2), steps(35, 65)
    nox = 187.5 + 0.25 * load + 30 * oxygen - 1.5 * air + random.normal(0, 3, rows)
    table = pd.DataFrame(
        {"Load (MW)": load, "O2 (%)": oxygen, "OFA": air},
        pd.date_range("2025-03-03", periods=rows, freq="10min", name="Time"),
    )
    return (table + random.normal(0, [1, 0.02, 0.1], table.shape)).assign(**{"NOx (mg/Nm3)": nox})


@cache
def updated(seed=2):
    project = api.fit(record(seed)[:OWN], "NOx", controls=["O2", "OFA"], kind="linear")
    return api.update(project, record(seed)[OWN:]).project


@cache
def new_rows(seed=2):
    project, period = updated(seed), Period(position(0), np.inf)
    return run_of(checked(project.model(), project.plant.dataset, period), project.plant)


def position(row):
    return record().index[OWN + row].timestamp()


def decided(factor=1.0, offset=0.0, seed=2):
    rows = new_rows(seed)
    return diagnose(updated(seed).model(), replace(rows, measured=factor * rows.measured + offset))


@pytest.mark.parametrize("first", [0, NEW // 2])
@pytest.mark.parametrize("factor", [0.5, 0.7, 0.8, 0.9, 1.1, 1.2, 1.3, 1.5])
def test_a_factor_is_recalibrated_by_that_factor(factor, first):
    decision = decided(np.where(first <= ROW, factor, 1))
    assert decision.action == "recalibrate"
    assert decision.change.correction.factor == pytest.approx(factor, abs=0.005)
    assert decision.change.since == pytest.approx(position(first), abs=1800)


@pytest.mark.parametrize(("gain", "action"), [(-0.1, "keep"), (0.1, "keep"), (0.4, "retrain")])
def test_coal_that_scales_all_effects_alike_is_no_change_of_response(gain, action):
    predicted = new_rows().predicted
    assert decided(offset=gain * (predicted - predicted.mean())).action == action


def test_advice_that_a_change_stops_names_it_and_the_remedy():
    new = record()[OWN:].assign(**{"NOx (mg/Nm3)": lambda t: t["NOx (mg/Nm3)"] + 3 * (t["OFA"] - 50)})
    own = api.fit(record()[:OWN], "NOx", controls=["O2", "OFA"], kind="linear")
    changed = api.update(own, new).project
    assert "differently since 2025-03-17" in (told := advised(changed, silent).advisor.advice.obstacle)
    assert "Retrain 'Linear'" in told


def test_errors_beyond_the_data_alone_are_no_change_of_the_plant():
    rows, column = new_rows(), updated().model().recipe.inputs.index("OFA")
    further = 25.0 * (ROW % 60 < 20)
    inputs = rows.inputs + np.outer(2 * further, np.arange(3) == column)
    decision = diagnose(updated().model(), replace(rows, inputs=inputs, measured=rows.measured + further))
    assert (decision.action, decision.change) == ("retrain", None)


def test_an_offset_stays_an_offset_and_its_error_is_that_since_the_change():
    decision = decided(offset=80 * (ROW >= 6 * DAY))
    assert decision.change.correction.offset == pytest.approx(80, abs=1)
    times = float(decision.reason.split("errs ")[1].split()[0])
    assert times * updated().model().assessment.errors.mae == pytest.approx(80, abs=1)


def test_a_second_factor_or_the_end_of_one_is_no_change_of_response():
    change = decided(np.where(ROW < 4 * DAY, 1.5, 0.8)).change
    assert change.correction.factor == pytest.approx(0.8, abs=0.005)
    assert decided(np.where(ROW < 4 * DAY, 1.5, 1)).action == "keep"


@pytest.mark.parametrize("offset", [60 + 20 * (ROW >= NEW - 12), 0.1 * ROW, 60 + 10 * np.sin(ROW / 30)])
def test_a_level_that_is_far_off_and_still_moves_is_acted_on(offset):
    assert decided(offset=offset).action != "keep"


def test_a_few_hours_far_off_are_not_called_drift():
    decision = decided(offset=60 * (ROW >= NEW - 48))
    assert (decision.action, "too briefly" in decision.reason) == ("keep", True)
    assert "was off until" in decided(offset=60 * (ROW < NEW - 24)).reason


def test_another_response_at_another_level_also_casts_doubt_on_the_analyser():
    decision = decided(offset=1.5 * record()["OFA"].to_numpy()[OWN:])
    assert (decision.action, "analyser" in decision.reason) == ("retrain", True)


@pytest.mark.parametrize("how", ["removed", "excluded"])
def test_a_model_that_has_lost_all_its_rows_is_retrained(how):
    def without(plant):
        if how == "removed":
            return replace(plant, dataset=plant.dataset.between(OWN, OWN + NEW))
        return plant.excluding(Exclusion(position(-OWN), position(-1)))

    project = reviewed(updated().with_data(without))
    assert (project.study.review.action, how in project.study.review.reason) == ("retrain", True)
    project = reviewed(carried_out(project))
    assert (project.study.review.action, project.model().out_of_date(project.data)) == ("keep", False)


@pytest.mark.parametrize(("wandering", "action"), [(0, "recalibrate"), (1, "keep")])
def test_a_level_no_further_off_than_it_has_wandered_is_no_change(wandering, action):
    model, rows = updated().model(), new_rows()
    walk = wandering * np.cumsum(np.random.default_rng(3).normal(0, 0.5, OWN))
    model = replace(model, signals=replace(model.signals, target=model.signals.target + walk - walk.mean()))
    assert diagnose(model, replace(rows, measured=rows.measured + 16)).action == action


def test_bursts_are_no_level():
    model, rows = updated().model(), new_rows()
    earlier = np.resize([80, *[0] * 6, -80, *[0] * 6], OWN)
    model = replace(model, signals=replace(model.signals, target=model.signals.target + earlier))
    assert diagnose(model, replace(rows, measured=rows.measured + 80 * (ROW % 7 == 0))).action == "keep"


@pytest.mark.parametrize(("days", "action"), [(2, "keep"), (6, "recalibrate")])
def test_a_level_near_what_cargoes_do_must_last(days, action):
    model, rows = updated().model(), new_rows()
    cargoes = np.repeat(np.random.default_rng(3).normal(0, 10, OWN // DAY), DAY)
    model = replace(model, signals=replace(model.signals, target=model.signals.target + cargoes))
    offset = 47 * (NEW - days * DAY <= ROW)
    assert diagnose(model, replace(rows, measured=rows.measured + offset)).action == action


@pytest.mark.filterwarnings("ignore:The 90% intervals")
def test_a_repaired_analyser_is_no_shift():
    own, new, nox = record()[:OWN].copy(), record()[OWN:].copy(), "NOx (mg/Nm3)"
    own.loc[own.index[-3 * DAY :], nox] += 60
    project = api.fit(own, "NOx", kind="linear")
    assert not api.monitor(project, new)["events"]
    new[nox] -= 60
    assert [each["kind"] for each in api.monitor(project, new)["events"]] == ["shift"]
