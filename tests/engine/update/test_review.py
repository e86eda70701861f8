"""The models follow the plant: a simulated boiler with a steam temperature to keep, and planted changes."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

from engine import api
from engine.advisor.optimisation.advice import advise
from engine.advisor.optimisation.bounds import DOUBTED_PROBE
from engine.advisor.optimisation.present import present_of
from engine.advisor.settings import Limit, Period
from engine.advisor.tuning.evaluation import evaluate_test
from engine.core.errors import InputWarning
from engine.core.progress import silent
from engine.data.recipe import Exclusion
from engine.effects.effect import Basis, Unknown
from engine.effects.judge import gather_evidence
from engine.reports.tuning import write_record
from engine.study.training import train
from engine.update.actions import carried_out, pending, review_text
from engine.update.overview import needs_models
from engine.update.review import advised, reviewed
from tests.engine.advisor.boilers import case_of, imported
from tests.engine.advisor.habits import advice_on, dataset_of, fitted, typed_limits
from tests.engine.advisor.operated import CONTROLS, Boiler, lagged
from tests.engine.advisor.tuned import limited, planned, runs_of, true_slopes
from tests.engine.update.exports import with_new_export
from tests.support import saved_and_reopened

BOILER, START, OFA_GAIN = Boiler(2), pd.Timestamp("2025-05-05"), -1.3
OLDER, OWN, TESTED, CHANGED, END = 3, 13, 14, 17.25, 24
STEAM_LIMIT = Limit(538, 550)


def steam(o2, ofa, tilt):
    return 544 + 7 * (o2 - 3.4) - 0.1 * (ofa - 44) + 0.6 * tilt


def with_steam(table):
    noise = np.random.default_rng(0).normal(0, 0.4, len(table))
    return table.assign(Steam=lagged(steam(*(table[name] for name in CONTROLS)), 5) + noise)


def day(number):
    return START + pd.Timedelta(days=number)


def days(table, first, last):
    return table[(table["Time"] >= day(first)) & (table["Time"] < day(last))]


@cache
def record(change="healthy"):
    table = with_steam(BOILER.history("steps", days=END).drop(columns="CO"))
    added = {"healthy": 0, "factor": -0.3 * table["NOx"], "response": OFA_GAIN * (table["OFA"] - 44)}[change]
    return table.assign(NOx=table["NOx"] + added * (table["Time"] >= day(CHANGED)))


@cache
def trained():
    project = fitted(days(record(), OLDER, OWN), outputs=["Steam"])
    limits = typed_limits() | {"Steam": STEAM_LIMIT}
    return project.with_advisor(lambda state: replace(state, settings=replace(state.settings, limits=limits)))


def with_test(project, on_day):
    case = limited(case_of(project))
    table = BOILER.test(runs_of(planned(case, controls=CONTROLS)), start=day(on_day))
    tests = evaluate_test(case, (), None, dataset_of(with_steam(table.drop(columns="CO"))))
    return project.with_advisor(lambda state: replace(state, tests=tests))


@cache
def tuned():
    return with_test(trained(), TESTED)


def given(project, *tables):
    for table in tables:
        project = with_new_export(project, imported(dataset_of(table)))
    return project


@cache
def updated(change):
    return given(tuned(), days(record(change), OWN, END))


@cache
def mended(change):
    return saved_and_reopened(carried_out(updated(change)))


def raised(table, first, last, by):
    return table.assign(NOx=table["NOx"] + by * table.index.isin(days(table, first, last).index))


def evidence_of(project, *, tests=True):
    case = case_of(project)
    return gather_evidence(case.unit if tests else replace(case.unit, tests=()), silent)


def assert_true_effects(evidence, factor=1.0, added=0.0):
    point = np.array([500, 3.3, 45, 0])
    effects = evidence.near(point[None]).effects(point, factor * BOILER.nox(*point))
    for effect, slope, more in zip(effects, true_slopes(BOILER, point), (0, added, 0), strict=True):
        assert effect.low <= factor * slope + more <= effect.high
        # After a change, the weak tilt has made only some 16 moves.
        within = 0.25 if added and effect.tag.name == "Tilt" else 0.2
        assert effect.per_unit == pytest.approx(factor * slope + more, rel=within)
    return effects


@pytest.mark.parametrize("healthy_days", [0, 10])
def test_a_day_at_another_level_gets_one_action_however_it_arrives(healthy_days):
    first = OWN + healthy_days
    table = raised(record(), first, first + 1, 80)
    before = given(trained(), *[days(table, OWN, first)] * bool(healthy_days))
    whole = given(before, days(table, first, first + 1)).study.review
    pieces = [days(table, first + part / 3, first + (part + 1) / 3) for part in (1, 2, 0)]
    assert given(before, *pieces).study.review.decisions == whole.decisions
    assert (whole.action, whole.changed[:13]) == ("recalibrate", f"{day(first):%Y-%m-%d %H}")
    assert whole.decisions[0].change.correction.applied(np.array(300.0)) == pytest.approx(380, abs=10)


def test_an_hour_at_another_level_is_not_yet_a_reason_to_act():
    table = raised(days(record(), OWN, 16), 16 - 1 / 24, 16, 80)
    assert given(trained(), table).study.review.action == "keep"


def test_an_older_export_neither_recalibrates_nor_outdates_the_models():
    project = given(trained(), raised(days(record(), 0, OLDER), 0, OLDER, -35))
    assert (project.study.review.action, pending(project)) == ("keep", [])
    assert not any(model.out_of_date(project.data) for model in project.study.models)


@pytest.mark.parametrize(("length", "action"), [(0.01, "keep"), (2, "retrain")])
def test_a_correction_of_a_models_own_rows_outdates_it_if_it_matters(length, action):
    project = given(trained(), raised(days(record(), 5, 8), 5, 5 + length, 30))
    assert (project.study.review.action, project.study.review.changed) == (action, None)
    assert [model.out_of_date(project.data) for model in project.study.models] == [action == "retrain", False]
    if action == "retrain":
        assert reviewed(carried_out(project)).study.review.action == "keep"


def test_an_edit_of_the_recipe_still_outdates_a_model_after_an_export():
    recipe = trained().plant.recipe
    edited = recipe.with_tag(replace(recipe.tag("NOx"), valid_high=330))
    project = given(trained().with_data(lambda plant: plant.with_recipe(edited)), days(record(), OWN, 14))
    assert [model.out_of_date(project.data) for model in project.study.models] == [True, False]


def test_a_change_of_response_is_dated_and_withholds_advice_until_the_model_has_seen_it():
    project = updated("response")
    review, advice = project.study.review, advise(case_of(project), traced=False)
    assert review.action == "retrain"
    assert abs(pd.Timestamp(review.changed) - day(CHANGED)) < pd.Timedelta(hours=4)
    assert not advice.tasks
    assert all(isinstance(effect, Unknown) and review.changed in effect.reason for effect in advice.effects)
    keys = api.update(project, days(record("response"), 20, END))
    assert (keys["changed"], review.changed in keys["reason"]) == (review.changed, True)


def test_retraining_leaves_the_recipe_and_takes_the_effects_from_the_rows_since_the_change():
    project = mended("response")
    assert project.plant.recipe == trained().plant.recipe
    assert not project.model().out_of_date(project.data)
    assert {effect.basis for effect in assert_true_effects(evidence_of(project), added=OFA_GAIN)} == {
        Basis.MOVES
    }
    again = reviewed(project)
    assert (again.study.review.action, again.model().out_of_date(again.data)) == ("keep", False)


def test_a_model_trained_by_hand_on_all_the_rows_also_gives_todays_effects():
    project = updated("response")
    model = train(project.plant, "NOx", project.model().settings, silent)
    project = reviewed(project.with_study(lambda study: study.with_model(model).with_choice("Linear 2")))
    assert np.isfinite(model.signals.target).mean() > 0.95
    assert_true_effects(evidence_of(project), added=OFA_GAIN)
    assert [each.change.date for each in pending(project)] == [updated("response").study.review.changed]
    assert reviewed(carried_out(project)).study.review.action == "keep"


def test_a_fit_in_place_of_an_advised_retraining_learns_from_the_rows_since_the_change():
    project = api.fit(updated("response"), "NOx", outputs=["Steam"], kind="linear")
    assert project.model().positions[0] == mended("response").model().positions[0]
    assert project.model("Linear for Steam").positions[0] == day(OLDER).timestamp()
    assert (needs_models(project), project.plant.recipe) == (False, trained().plant.recipe)
    assert reviewed(project).study.review.action == "keep"


def test_a_later_fit_has_all_the_rows_but_does_not_displace_the_retrained_model():
    with pytest.warns(InputWarning, match="stays chosen"):
        project = api.fit(mended("response"), "NOx", outputs=["Steam"], kind="linear")
    assert project.study.models_for("NOx")[-1].positions[0] == day(OLDER).timestamp()
    assert project.model().name == mended("response").model().name


def test_advice_keeps_a_constraint_after_only_nox_was_retrained():
    project, table = mended("response"), record("response")
    case, evidence, count = case_of(project), evidence_of(project), 0
    assert case.unit.models[1].signals.time[-1] < day(OWN)
    for row in range(-1, -2400, -350):
        advice, now = advice_on(case, evidence, table, row), table.iloc[row]
        if moves := {move.tag: move.end for move in advice.moves}:
            truth, count = steam(*(moves.get(name, now[name]) for name in CONTROLS)), count + 1
            assert STEAM_LIMIT.low <= truth <= STEAM_LIMIT.high
            assert advice.outcomes[1].expected == pytest.approx(truth, abs=1.5)
    assert count >= 4


def test_a_control_whose_effect_on_a_constraint_is_not_known_gets_no_advice():
    plant = trained().plant
    brief = replace(plant, dataset=dataset_of(days(record(), OLDER, OLDER + 0.6)))
    model = train(brief, "Steam", trained().model().settings, silent)
    project = trained().with_study(lambda study: study.with_model(model, replacing="Linear for Steam"))
    advice = advise(case_of(project), traced=False)
    assert not advice.tasks
    assert ["does to 'Steam'" in advice.withheld[name] for name in CONTROLS] == [True] * 3


def test_a_test_from_before_the_change_is_doubtful_and_no_evidence(tmp_path):
    unit = case_of(mended("response")).unit
    assert (unit.tests, len(case_of(updated("healthy")).unit.tests)) == ((), 1)
    (doubt,) = unit.doubts
    assert doubt in unit.warnings
    write_record(mended("response"), tmp_path / "record.xlsx")
    assert doubt in {cell for row in load_workbook(tmp_path / "record.xlsx").active.values for cell in row}


@pytest.mark.parametrize("tests", [False, True])
def test_a_factor_scales_the_effects_of_the_history_and_of_the_tests(tests):
    project = mended("factor")
    assert project.model().correction.factor == pytest.approx(0.7, abs=0.02)
    effects = assert_true_effects(evidence_of(project, tests=tests), factor=0.7)
    assert {effect.basis for effect in effects} == {Basis.TEST if tests else Basis.MOVES}


def test_after_a_factor_nothing_blames_the_probe_for_a_cut_that_only_a_test_has_shown():
    table = with_steam(BOILER.history("load_curves", days=9).drop(columns="CO"))
    table["NOx"] += 0.2 * (table["Load"] - 500)  # On its curves alone, this boiler leaves nothing to model.
    project = with_test(fitted(days(table, 0, 5), outputs=["Steam"]), 5)
    project = carried_out(given(project, days(table.assign(NOx=1.4 * table["NOx"]), 6, 9)))
    advised_run = {"minutes": 480, "settings": {"O2": 2.7, "OFA": 60, "Tilt": -8}}
    run = with_steam(BOILER.test([advised_run], start=day(9)).drop(columns="CO"))
    project = given(project, run.assign(NOx=1.4 * run["NOx"]))
    assert present_of(case_of(project), evidence_of(project)).surface.missing_air < DOUBTED_PROBE
    assert "sensor" not in {event.kind for event in project.advisor.monitoring.events}


def test_the_next_advice_reuses_the_saved_estimate_until_the_plant_changes():
    project = saved_and_reopened(advised(trained(), silent))
    estimate, later = project.advisor.advice.estimate, given(project, days(record(), OWN, 14))
    assert later.advisor.advice.estimate is estimate
    assert repr(later.advisor.advice) == repr(advise(later.advisor.case(later.data, later.study)))
    changed = given(project, days(record("response"), OWN, END))
    assert all(isinstance(effect, Unknown) for effect in changed.advisor.advice.effects)


@pytest.mark.filterwarnings("ignore:The rows have no clock")
def test_rows_without_a_clock_are_dated_by_their_number():
    table = record("response").drop(columns="Time")
    project = api.fit(table[: 720 * OWN], "NOx", outputs=["Steam"], kind="linear", resample="2")
    result = api.update(project, table[720 * OWN :], apply=True)
    assert int(result["changed"].removeprefix("row ").replace(",", "")) == pytest.approx(
        720 * CHANGED, abs=120
    )
    project = reviewed(result.project)
    assert (project.study.review.rows, project.model().out_of_date(project.data)) == (
        720 * (END - OWN),
        False,
    )
    assert np.isnan(case_of(project).unit.outputs[0][: 360 * 17]).all()


def test_effects_are_withheld_after_an_early_retraining_until_later_rows_show_them():
    project = carried_out(given(trained(), days(record("response"), OWN, CHANGED + 1)))
    changed = project.study.review.changed
    assert any(isinstance(effect, Unknown) for effect in evidence_of(project).usual_effects())
    project = given(project, days(record("response"), CHANGED + 1, END))
    assert project.study.review.action == "retrain"
    assert project.study.review.changed == changed
    assert_true_effects(evidence_of(carried_out(project)), added=OFA_GAIN)


def test_fitting_later_files_into_a_project_finds_the_change_among_them():
    later = days(record("response"), OWN, END)
    project = api.fit(later, "NOx", outputs=["Steam"], kind="linear", project=trained())
    assert case_of(project).unit.changed("NOx").date == updated("response").study.review.changed


def excluding(project, first, last):
    return project.with_data(
        lambda plant: plant.excluding(Exclusion(*(day(n).timestamp() for n in (first, last))))
    )


@pytest.mark.parametrize("change", ["factor", "response"])
def test_a_corrected_export_takes_back_what_its_first_version_showed(change):
    project = given(mended(change), days(record(), OWN, END))
    assert any("is taken back" in note for note in project.study.review.notes)
    assert (project.study.changes, project.model().correction, case_of(project).unit.doubts) == ((), None, ())
    if change == "response":
        project = carried_out(project)
        assert project.model().positions[0] == trained().model().positions[0]
    assert reviewed(project).study.review.action == "keep"
    assert_true_effects(evidence_of(project))


@pytest.mark.parametrize("change", ["factor", "response"])
def test_a_small_correction_takes_nothing_back(change):
    project = given(mended(change), raised(days(record(change), 20, 21), 20, 20.1, 5))
    assert project.study.changes == case_of(mended(change)).unit.changes
    assert project.model().correction == mended(change).model().correction


def test_a_change_of_response_that_the_corrected_rows_still_show_stays():
    project = given(
        reviewed(mended("response")), raised(days(record("response"), 17, END), CHANGED, END, -20)
    )
    assert abs(pd.Timestamp(case_of(project).unit.changed().date) - day(CHANGED)) < pd.Timedelta(hours=4)


def test_data_in_place_of_the_record_knows_nothing_of_its_changes():
    for before, last in ((mended("factor"), END), (updated("response"), OWN)):
        project = api.fit(days(record(), 0, last), "NOx", kind="linear", project=before, replace=True)
        assert case_of(project).unit.changes == ()


@pytest.mark.parametrize("change", ["factor", "response"])
def test_an_action_falls_when_its_rows_are_excluded_and_not_for_other_rows(change):
    project = excluding(updated(change), 17, END)
    assert (pending(project), case_of(project).unit.changes) == ([], ())
    assert "have changed since" in review_text(project)
    assert pending(excluding(updated(change), 15, 16))


def test_an_action_that_fails_is_told_and_raises_nothing():
    project = carried_out(excluding(given(trained(), raised(days(record(), 5, 8), 5, 7, 30)), 0, END))
    assert any("'Linear' stays as it is" in note for note in project.study.review.notes)


@pytest.mark.filterwarnings("ignore:The new rows leave")
def test_a_row_dated_years_ahead_does_not_end_the_review():
    table = raised(days(record(), OWN, 17), OWN, 15, 40)
    stray = table[:1].assign(Time=pd.Timestamp("2052-01-01"))
    project = api.update(trained(), stray, odd_times="keep").project
    project = carried_out(given(project, days(table, OWN, 15)))
    assert project.model().correction.applied(np.array(300.0)) == pytest.approx(340, abs=10)
    assert given(project, days(table, 15, 17)).study.review.action == "recalibrate"


def test_a_level_that_was_far_off_is_not_said_to_hold():
    review = given(trained(), raised(days(record(), OWN, 18), OWN, 17, 60)).study.review
    assert (review.action, f"off until {day(17):%Y-%m-%d}" in review.reason) == ("keep", True)


def test_a_step_of_a_constraint_counts_against_its_spread():
    table = days(record(), OWN, 15)
    project = carried_out(given(trained(), table.assign(Steam=table["Steam"] - 6)))
    assert project.model("Linear for Steam").correction.applied(np.array(544.0)) == pytest.approx(
        538, abs=0.2
    )


def test_one_change_keeps_one_date_under_daily_actions_and_raises_no_event_before_it():
    project, dates = given(trained(), days(record("response"), OWN, 17)), []
    for first in range(17, END):
        project = given(project, days(record("response"), first, first + 1))
        if pending(project):
            dates.append(project.study.review.changed)
            project = carried_out(project)
    assert (len(set(dates)), len(dates) <= 2) == (1, True)
    assert all(event.start >= day(17).timestamp() for event in project.advisor.monitoring.events)


def test_new_rows_leave_a_replay_alone_and_are_still_monitored():
    replay = Period(day(4).timestamp(), day(6).timestamp())
    project = trained().with_advisor(lambda s: replace(s, settings=replace(s.settings, replay=replay)))
    project = given(project, days(record(), OWN, 14))
    assert project.advisor.settings.replay == replay
    assert project.advisor.monitoring.positions[-1] > day(OWN).timestamp()


def test_the_date_does_not_depend_on_a_last_odd_row():
    review = given(trained(), days(record("response"), OWN, END)[:-4]).study.review
    assert abs(pd.Timestamp(review.changed) - day(CHANGED)) < pd.Timedelta(hours=4)
