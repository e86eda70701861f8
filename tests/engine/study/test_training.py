from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from engine.core.errors import InputError
from engine.core.progress import silent
from engine.evaluation.influence import influences
from engine.models.model import Kind
from engine.models.simulation import free_run
from engine.study.comparison import compare
from engine.study.prediction import apply_model
from engine.study.selection import select_models
from engine.study.verdict import warnings_of
from tests.engine.study.plants import (
    QUICK_GREYBOX,
    QUICK_NETWORKS,
    ROWS,
    dataset_of,
    plant_of,
    readings,
    steady_nox,
    train_quickly,
    usual_model,
)


def test_ten_rows_are_refused():
    with pytest.raises(InputError, match="only 10 rows"):
        train_quickly(plant_of(readings(rows=10)), Kind.LINEAR)


@pytest.mark.parametrize("name", ["NOx", "y"])
def test_a_constant_target_is_refused(name):
    values = readings()
    del values["NOx"]
    with pytest.raises(InputError, match=f"'{name}' never changes"):
        train_quickly(plant_of({**values, name: np.full(ROWS, 42.0)}, name), Kind.LINEAR)


def test_an_input_that_empties_a_period_is_named():
    values = readings()
    values["Spare"][400:] = np.nan
    with pytest.raises(InputError, match=r"test period has 0 usable rows.*in 'Spare'\."):
        train_quickly(plant_of(values, inputs=["Load", "Spare"]), Kind.LINEAR)


def test_the_delivered_fit_learns_from_the_test_period_too():
    values = readings()
    values["NOx"][400:] += 15
    model = train_quickly(plant_of(values), Kind.LINEAR)
    assert model.assessment.errors.bias == pytest.approx(-15, abs=1)
    assert np.mean(free_run(model.delivered, model.signals) - model.assessment.predicted) > 2
    assert any("intervals" in warning for warning in warnings_of(model))


def test_falling_back_to_the_linear_model_is_a_warning():
    linear = usual_model()
    fallen = replace(linear, fit=replace(linear.fit, settings=replace(linear.settings, kind=Kind.NARX)))
    (warning,) = set(warnings_of(fallen)) - set(warnings_of(linear))
    assert "no NARX network" in warning


def test_best_leaves_out_the_dynamic_kinds_on_static_data_and_sees_a_curve():
    values = readings()
    noise = np.random.default_rng(0).normal(0, 1, ROWS)
    values["NOx"] = steady_nox(values["Load"], values["O2"]) + 25 * (values["O2"] - 3.5) ** 2 + noise
    (selection,) = select_models(plant_of(values), None, (QUICK_NETWORKS, QUICK_GREYBOX), silent)
    assert [model.kind for model in selection.models] == [Kind.LINEAR, Kind.FEEDFORWARD, Kind.GREYBOX]
    assert selection.models[selection.winner].assessment.errors.rmse < 6
    assert selection.models[0].assessment.errors.rmse > 12


def test_models_and_baselines_are_compared_on_the_same_rows():
    narx = usual_model(Kind.NARX)
    holed = np.where(np.arange(ROWS) % 10 == 0, np.nan, narx.assessment.predicted)
    narx = replace(narx, assessment=replace(narx.assessment, predicted=holed))
    older = replace(usual_model(Kind.GREYBOX), data_fingerprint="older")
    standings = compare([older, usual_model(), narx])
    assert [(s.errors.rows, s.comparable) for s in standings] == [(100, False), *[(90, True)] * 4]


def test_the_comparison_shows_the_held_out_errors_on_which_best_chooses():
    grey, linear = usual_model(Kind.GREYBOX), usual_model()
    of_grey, of_linear, *_ = compare([grey, linear])
    misses = np.abs(linear.held_out_residuals[:400])
    assert (of_linear.folds_mae, of_linear.validation_mae) == pytest.approx(
        (np.nanmean(misses), misses[300:].mean())
    )
    shared = np.isfinite(misses)
    assert of_grey.folds_mae == pytest.approx(np.abs(grey.held_out_residuals[:400][shared]).mean())
    assert of_grey.validation_mae == pytest.approx(np.abs(grey.held_out_residuals[300:400]).mean())


def test_a_forecast_is_shown_beside_the_last_measured_value():
    measured = readings()["NOx"]
    last = compare([usual_model(Kind.NARX)], horizon=3)[-1]
    assert last.name == "Last measured value"
    assert last.errors.mae == pytest.approx(np.mean(np.abs(measured[400:] - measured[397:-3])))


def test_what_is_learnt_is_the_planted_law():
    model = usual_model(Kind.RECURRENT)
    load, oxygen, *others = influences(model.delivered, model.signals)
    assert (load.tag.name, oxygen.tag.name) == ("Load", "O2")
    assert load.share / oxygen.share == pytest.approx(0.5 * 300 / (20 * 3), rel=0.2)
    assert all(other.share < 0.02 for other in others)
    assert np.polyfit(oxygen.response.values, oxygen.response.output, 1)[0] == pytest.approx(20, rel=0.05)
    expected = 0.5 * load.step.size * (1 - 0.6 ** np.maximum(load.step.rows + 1, 0))
    np.testing.assert_allclose(load.step.change, expected, atol=0.05 * expected[-1])


@pytest.mark.parametrize(("memory", "share"), [(1.0, 1), (0.8, 0)])
def test_a_level_that_walks_is_predicted_from_its_end_and_one_that_reverts_from_its_mean(memory, share):
    values, later = readings(), readings(seed=2, rows=100)
    level = lfilter([1], [1, -memory], np.random.default_rng(3).normal(0.1, 0.8, len(values["NOx"])))
    model = train_quickly(plant_of(values | {"NOx": values["NOx"] + level}), Kind.LINEAR)
    predicted = np.mean(apply_model(model, dataset_of(later)).predicted - later["NOx"])
    assert predicted == pytest.approx(level.mean() + share * (level[-1] - level.mean()), rel=0.15, abs=0.5)
    seen = level[: model.periods.test_start]
    assert np.mean(model.assessment.shift) == pytest.approx(
        share * (seen[-1] - seen.mean()), rel=0.4, abs=0.5
    )
