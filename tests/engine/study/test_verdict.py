"""Whether a model is good, rough or of no use, and what may then rest on it."""

import re
from dataclasses import replace
from functools import cache
from warnings import catch_warnings

import numpy as np
import pandas as pd
import pytest

from engine import api
from engine.advisor.monitoring.monitor import monitor
from engine.advisor.optimisation.advice import advise
from engine.advisor.proof import prove
from engine.advisor.settings import Period
from engine.core.errors import InputError, InputWarning
from engine.emissions.account import account_of
from engine.evaluation.skill import Grade, skill_of
from engine.models.model import Kind
from engine.plant.tag import Quantity, Tag
from engine.project.folder import Folder
from engine.study.prediction import apply_model
from engine.study.verdict import (
    acceptance,
    comparison_verdict,
    prediction_summary,
    services_of,
    verdict,
    wanted_tags,
    warnings_of,
)
from engine.update.actions import carried_out
from engine.update.overview import overview_of
from engine.update.scores import scores_table
from tests.engine.study.plants import dataset_of, plant_of, readings, steady_nox, train_quickly, usual_model

KINDS = {
    Quantity.LOAD: "load",
    Quantity.OXYGEN: "O2",
    Quantity.OVERFIRE_AIR: "damper",
    Quantity.MILL: "mill",
    Quantity.TILT: "tilt",
}
NOX, OWN, ROW = "NOx (mg/Nm3)", 1500, np.arange(2000)
MOVES, NOISE = np.sin(ROW / 5), np.random.default_rng(0).normal(0, 0.1, len(ROW))


@pytest.mark.parametrize(
    ("predicted", "unexplained", "grade"),
    [
        (MOVES, NOISE, Grade.GOOD),
        (MOVES * (ROW < 1600), NOISE, Grade.GOOD),
        (ROW // 500 % 2, NOISE, Grade.GOOD),
        (MOVES, NOISE + ROW / 200, Grade.ROUGH),
        (MOVES, 10 * NOISE, Grade.ROUGH),
        (0 * ROW, NOISE, Grade.NO_USE),
        (0.1 * (ROW < 500), NOISE, Grade.NO_USE),
        (MOVES * (ROW % 1000 < 300), NOISE + ROW / 200, Grade.ROUGH),
        (300 + MOVES, 25 * NOISE, Grade.ROUGH),
    ],
    ids=["plain", "calm test", "long plateaus", "drift", "noisy", "flat", "one step", "base load", "quiet"],
)
def test_the_grade_tells_drift_and_a_calm_test_period_from_a_flat_prediction(predicted, unexplained, grade):
    assert skill_of(predicted + unexplained, unexplained, 1600).grade is grade


def test_a_trend_that_is_shared_by_chance_is_no_skill():
    walks = np.cumsum(np.random.default_rng(0).normal(size=(40, 2, len(ROW))), axis=2) + ROW / 5
    skills = [skill_of(target, target - other, 1600) for target, other in walks]
    assert sum(each.level > 0.5 for each in skills) > 20
    assert {each.grade for each in skills} == {Grade.NO_USE}


def test_tags_that_stop_explaining_are_not_taken_for_drift():
    assert not skill_of(MOVES + NOISE, NOISE + MOVES * (ROW >= 1600), 1600).only_drifts


@cache
def record(explained):
    """Ten-minute rows. The level wanders, jumps in the new rows, and the last hours have no reading."""
    values, random = readings(rows=len(ROW)), np.random.default_rng(1)
    nox = steady_nox(values["Load"], values["O2"]) if explained else random.normal(400, 10, len(ROW))
    nox = nox + explained * np.cumsum(random.normal(0, 1, len(ROW))) + 200 * (ROW > 1700)
    columns = {"Load (MW)": values["Load"], "O2 (%)": values["O2"], NOX: np.where(ROW < 1980, nox, np.nan)}
    columns["Stack flow (Nm3/h)"] = 3000 * values["Load"]
    return pd.DataFrame(columns, pd.date_range("2025-03-03", periods=len(ROW), freq="10min", name="Time"))


@cache
def fitted(explained):
    with catch_warnings(action="ignore", category=InputWarning):
        return api.fit_result(record(explained)[:OWN], "NOx", inputs=["Load", "O2"], kind="linear")


@cache
def updated(explained):
    with catch_warnings(action="ignore", category=InputWarning):
        return api.update(fitted(explained).project, record(explained)[OWN:]).project


def test_fit_gives_the_verdict_what_it_serves_for_and_one_error():
    good, useless = fitted(True), fitted(False)
    assert (good["verdict"], good["serves"][-2:], good["would_help"]) == (
        "good",
        ["follow", "notice_shifts"],
        [],
    )
    assert (useless["verdict"], useless["serves"], useless["would_help"][0]) == ("no_use", [], "the dampers")
    (error,) = re.findall(r"\d+\.\d+", verdict(good.project.model()))
    assert float(error) == pytest.approx(good["test"]["model"]["mae"], rel=0.01)


@pytest.mark.parametrize("useful", [True, False])
def test_only_a_useful_model_raises_a_shift_or_stands_in(useful):
    project = updated(useful)
    found = monitor(project.advisor.case(project.plant, project.study))
    assert any(event.kind == "shift" for event in found.events) is useful
    assert (found.knows_shifts, "Not checked: shifts" not in found.sentence) == (useful, useful)
    assert found.stood_in.any() == np.isfinite(found.estimate[-1]) == useful
    assert (project.study.review.action != "keep") is useful
    assert ("not known" in project.study.review.reason) is not useful
    account = account_of(project.plant, project.study)
    assert (account.total.modelled_tonnes > 0, "of no use" not in account.mass) == (useful, useful)


def test_a_model_of_no_use_gets_no_acceptance_check_and_gives_advice_no_present_level():
    project = updated(False)
    with pytest.raises(InputError, match="cannot stand in"):
        acceptance(project.model())
    assert np.isnan(advise(project.advisor.case(project.plant, project.study)).nox.now)


def test_a_proof_does_not_rest_on_what_a_model_of_no_use_predicts():
    project = fitted(False).project
    case, model = project.advisor.case(project.plant, project.study), project.model()
    before, after = Period(*model.positions[[0, 700]]), Period(*model.positions[[701, -1]])
    case = replace(case, settings=replace(case.settings, before=before, after=after, changed=()))
    other = replace(model, delivered=fitted(True).project.model().delivered)
    assert prove(replace(case, unit=replace(case.unit, models=(other,)))).change == prove(case).change


def test_a_quiet_unit_is_told_why_is_still_watched_and_is_retrained_once_it_has_moved():
    table = record(True)[:1700].copy()
    table.iloc[:500, :3] = np.random.default_rng(2).normal([450, 3.5, 400], [2, 0.02, 3], (500, 3))
    with catch_warnings(action="ignore", category=InputWarning):
        project = api.fit(table[:500], "NOx", inputs=["Load", "O2"], kind="linear")
        assert "hardly moved" in verdict(project.model())
        faulty = table[:500].shift(500, "10min")
        faulty.iloc[100:140, 1], faulty.iloc[300:, 2] = 3.5, 1.4 * faulty.iloc[300:, 2]
        assert {each["kind"] for each in api.monitor(project, faulty, permit=(500, 1))["events"]} == {
            "frozen",
            "limit",
        }
        project = api.update(project, table[500:]).project
    assert project.study.review.action == "retrain"
    assert not carried_out(project).model().of_no_use


def test_only_a_passed_check_lets_a_model_stand_in():
    model = usual_model()
    assert f"erring by {model.assessment.errors.mae:.3g}" in verdict(model, followed=True)
    unchecked = replace(model, assessment=replace(model.assessment, measured=model.signals.target * np.nan))
    assert (unchecked.skill.grade, "stand_in" in services_of(unchecked)) == (Grade.GOOD, False)


def test_a_project_that_follows_a_folder_shows_errors_with_the_analyser_read():
    project = replace(updated(True), folder=Folder("exports"))
    model, found = project.model(), project.advisor.monitoring
    assert model.tracked[0] < model.assessment.errors.mae / 3
    assert any("with the analyser read" in line for line in overview_of(project).model)
    assert scores_table(project.study, followed=True).rows[0]["tracked_mae"] < 3
    low, high = found.interval(followed=True)
    measured = found.signals.target
    assert 0.8 < np.mean(((low <= measured) & (measured <= high))[np.isfinite(measured)]) < 0.98
    changed = replace(found, signals=replace(found.signals, target=measured + (np.arange(found.now) >= 99)))
    assert np.array_equal(changed.interval(followed=True)[0][:100], low[:100], equal_nan=True)


@pytest.mark.parametrize("lacking", [None, *KINDS])
def test_only_kinds_of_input_that_the_model_lacks_are_suggested(lacking):
    tags = tuple(Tag(str(quantity), quantity=quantity) for quantity in KINDS if quantity is not lacking)
    model = fitted(False).project.model()
    told = " ".join(wanted_tags(replace(model, signals=replace(model.signals, input_tags=tags))))
    assert [quantity for quantity, word in KINDS.items() if word in told] == [lacking] * bool(lacking)


def test_a_prediction_outside_names_the_tag_its_value_and_the_range():
    values, trained = readings(seed=3, rows=100), readings()["O2"]
    values["O2"] = 7 + values["O2"] / 1e4
    told = prediction_summary(usual_model(), apply_model(usual_model(), dataset_of(values)))
    assert f"'O2' was about 7%, where the data spans {trained.min():.4g} to {trained.max():.4g}%" in told
    assert "'Load'" not in told


def test_a_test_period_outside_is_held_against_the_rows_before_it():
    values, start = readings(), usual_model().periods.test_start
    values["Load"][start:] += 400
    model = train_quickly(plant_of(values), Kind.LINEAR)
    (told,) = (warning for warning in warnings_of(model) if "outside" in warning)
    assert "'Load' was about" in told
    assert f"to {values['Load'][:start].max():.4g} MW" in told


def test_a_useful_model_that_only_matches_a_baseline_says_so():
    model = usual_model()
    matched = replace(model, assessment=replace(model.assessment, ridge=model.assessment.predicted))
    assert comparison_verdict([matched], matched).endswith("No model beats the baselines.")
    assert "baselines" not in comparison_verdict([model], model)
