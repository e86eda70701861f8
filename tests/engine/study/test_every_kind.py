"""The checks that every kind of model of a trend must pass."""

from dataclasses import replace

import numpy as np
import pytest

from engine.core.progress import Stopped
from engine.evaluation.metrics import errors_of
from engine.models.expression import Past, evaluate
from engine.models.lags import delayed_inputs, past_outputs, row_ages
from engine.models.simulation import forecast_run, free_run, known_at_horizon, member_runs
from engine.study.prediction import Status, apply_model
from engine.study.training import at_coming_level
from tests.engine.study.plants import (
    NOISE,
    TREND_KINDS,
    dataset_of,
    minutes,
    plant_of,
    readings,
    steady_nox,
    train_quickly,
    usual_model,
    usual_plant,
)
from tests.support import saved_and_reopened

pytestmark = pytest.mark.parametrize("kind", TREND_KINDS)


def test_learns_the_law_and_beats_the_baselines(kind):
    model = usual_model(kind)
    assert model.kind is kind
    assert model.instability is None
    assert model.assessment.beats_baselines
    assert model.assessment.errors.rmse < 3 * NOISE
    held = np.array([[400.0, 3.0, 0.5], [520.0, 4.0, 0.5]])
    assert model.delivered.steady_state(held) == pytest.approx(steady_nox(held[:, 0], held[:, 1]), abs=4)


def test_the_test_periods_target_changes_no_assessed_prediction(kind):
    """Training twice with one seed must also give the same model, or this could not hold."""
    model, values = usual_model(kind), readings()
    test = model.assessment.test
    values["NOx"][test] = np.random.default_rng(1).uniform(900, 950, len(values["NOx"][test]))
    other = train_quickly(plant_of(values), kind)
    np.testing.assert_array_equal(other.assessment.predicted, model.assessment.predicted)
    np.testing.assert_array_equal(other.fit.search.held_out, model.fit.search.held_out)
    np.testing.assert_array_equal(other.assessment.ridge, model.assessment.ridge)
    assert other.assessment.half_width == model.assessment.half_width
    assert other.assessment.errors.rmse > 100


@pytest.mark.parametrize("gap", ["pause", "border", "missing input"])
def test_no_lag_crosses_a_gap(kind, gap):
    model, values = usual_model(kind), readings(seed=2, rows=120)
    after = apply_model(model, dataset_of({name: column[60:] for name, column in values.items()}))
    if gap == "missing input":
        values["Load"][59] = np.nan
    late = minutes(120) + np.timedelta64(1, "h") * (np.arange(120) >= 60)
    changes = {"pause": {"time": late}, "border": {"breaks": (60,)}}.get(gap, {})
    whole = apply_model(model, dataset_of(values, **changes))
    np.testing.assert_allclose(whole.predicted[60:], after.predicted, rtol=1e-9)
    np.testing.assert_array_equal(whole.status[60:], after.status)
    empty = [59] if gap == "missing input" else []
    assert np.flatnonzero(whole.rows_that_are(Status.MISSING_INPUT)).tolist() == empty
    assert np.flatnonzero(np.isnan(whole.predicted)).tolist() == empty


def test_duplicate_and_constant_inputs_odd_names_and_holes_do_no_harm(kind):
    usual, fresh = readings(), readings(seed=3)
    usual["Load"][100:110] = usual["NOx"][200:230] = np.nan

    def oddly_named(values):
        return {
            "=1+1": values["Load"],
            "炉膛 O₂ <b>[A]": values["O2"],
            "lambda": values["Load"].copy(),
            'it\'s "1"': np.full(len(values["NOx"]), 0.1),
            "{y} %s\\": values["NOx"],
        }

    *inputs, target = oddly_named(usual)
    model = saved_and_reopened(train_quickly(plant_of(oddly_named(usual), target, inputs=inputs), kind))
    assert model.target == target
    assert {tag.name for tag in model.input_tags} >= set(inputs[:2])
    predicted = apply_model(model, dataset_of(oddly_named(fresh))).predicted
    assert errors_of(fresh["NOx"], predicted).rmse < 4 * NOISE


def test_it_follows_a_level_that_has_moved_and_no_other(kind):
    fit, signals = usual_model(kind).delivered, usual_model(kind).signals
    assert at_coming_level(fit, signals) is fit
    moved = at_coming_level(fit, replace(signals, target=signals.target - 20))
    assert np.median(free_run(fit, signals) - free_run(moved, signals)) == pytest.approx(20, rel=0.1)


def test_reopens_with_identical_predictions(kind):
    model, file = usual_model(kind), dataset_of(readings(seed=4, rows=80))
    reopened = saved_and_reopened(model)
    for field in ("predicted", "low", "high", "status"):
        expected = getattr(apply_model(model, file), field)
        np.testing.assert_array_equal(getattr(apply_model(reopened, file), field), expected)
    assert reopened.assessment.errors == model.assessment.errors
    assert reopened.settings == model.settings
    assert not reopened.out_of_date(saved_and_reopened(usual_plant()))


def test_the_expression_is_the_model(kind):
    model = usual_model(kind)
    ages = row_ages(model.signals, model.delivered.inputs)
    for member, run in zip(model.delivered.members, member_runs(model.delivered, model.signals), strict=True):
        values = dict(zip(member.lags, delayed_inputs(model.signals, member.lags, ages).T, strict=True))
        values |= {Past(back + 1): past for back, past in enumerate(past_outputs(run, member.order, ages).T)}
        settled = ages >= member.order
        np.testing.assert_allclose(evaluate(member.expression(), values)[settled], run[settled], rtol=1e-9)


def test_held_inputs_stay_at_the_steady_state(kind):
    model = usual_model(kind)
    held = replace(model.signals, inputs=np.tile(model.signals.inputs[40], (len(model.signals), 1)))
    steady = model.delivered.steady_state(held.inputs[:1])[0]
    np.testing.assert_allclose(free_run(model.delivered, held), steady, rtol=1e-5)


def test_wild_inputs_are_marked_and_give_finite_values(kind):
    values = readings(seed=5, rows=60)
    values["Load"][30:] *= 20
    prediction = apply_model(usual_model(kind), dataset_of(values))
    assert prediction.rows_that_are(Status.OUTSIDE)[40:].all()
    assert np.abs(prediction.predicted).max() < 5000


def test_an_n_step_run_is_a_free_run_from_the_last_known_row(kind):
    model = usual_model(kind)
    forecast = forecast_run(model.assessed, model.signals, known_at_horizon(len(model.signals), 4))
    for row in (2, 30, 77):
        restarted = free_run(model.assessed, model.signals, warmup=max(row - 3, 0))
        assert forecast[row] == pytest.approx(restarted[row], rel=1e-6)


def test_training_can_be_stopped(kind):
    def stop_once_begun(update):
        if update.fraction:
            raise Stopped

    with pytest.raises(Stopped):
        train_quickly(usual_plant(), kind, stop_once_begun)
