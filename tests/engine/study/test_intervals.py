"""Free-run intervals under drift, and from a starting state that is not known."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from engine import api
from engine.evaluation.intervals import drift_ahead
from engine.models.level import AHEAD, level_ahead
from engine.models.model import Kind
from engine.models.simulation import free_run
from engine.study.prediction import Reading, Status, Use, apply_model
from tests.engine.networks.plants import lagged
from tests.engine.study.plants import ROWS, dataset_of, minutes, plant_of, readings, steady_nox, train_quickly


@pytest.mark.parametrize(
    ("kept", "step", "least", "most"),
    [(0, 0, 1.0, 1.1), (0.98, 0.3, 1.0, 1.5), (1, 0.1, 1.5, 4)],
    ids=["steady", "reverts", "walks"],
)
def test_the_interval_holds_and_grows_for_long_only_where_the_level_walks(kept, step, least, most):
    steps, noise = np.random.default_rng(0).normal(size=(2, 30, 3000))
    inside, growth = [], []
    for misses in lfilter([step], [1, -kept], steps) + noise:
        past, later = np.split(misses - misses[:2000].mean(), [2000])
        widths = np.interp(np.arange(1000) / 2000, AHEAD, ahead := drift_ahead(past, past, 1200)[0])
        inside.append(np.mean(np.abs(later - level_ahead(past).shift) <= widths))
        growth.append(np.divide(*np.interp([2, 0.25], AHEAD, ahead)))
    assert 0.85 < np.mean(inside) < 0.95
    assert least <= np.median(growth) < most


@pytest.mark.parametrize(("step", "least", "most"), [(0.0, 1.0, 1.3), (0.5, 1.5, 5.0)])
def test_the_interval_grows_with_time_only_for_a_plant_that_has_drifted(step, least, most):
    values = readings()
    values["NOx"] += np.cumsum(np.random.default_rng(0).normal(0, step, ROWS))
    model = train_quickly(plant_of(values), Kind.LINEAR)
    now, later = (
        apply_model(model, dataset_of(values, time=minutes(ROWS) + np.timedelta64(days, "D")))
        for days in (0, 9)
    )
    assert least <= np.median((later.high - later.low) / (now.high - now.low)) < most


@pytest.mark.parametrize(("rows", "followed"), [(30, 0), (200, 0), (900, 1)])
def test_a_jump_is_followed_only_once_it_has_lasted_and_the_interval_holds_it_till_then(rows, followed):
    errors = np.random.default_rng(0).normal(size=3000) + 8 * (np.arange(3000) >= 3000 - rows)
    shift = level_ahead(errors).shift
    assert shift == pytest.approx(8 * followed, abs=0.5)
    assert rows < 200 or drift_ahead(errors, errors, 2000)[0].min() > 8 - shift


def test_a_fault_that_grew_and_was_mended_just_before_the_end_is_not_followed():
    errors = np.random.default_rng(0).normal(size=3000)
    errors[2250:2850] += np.linspace(0, 8, 600)
    assert abs(level_ahead(errors).shift) < 1


@pytest.mark.parametrize("kind", [Kind.LINEAR, Kind.GREYBOX])
def test_the_level_of_a_skewed_target_moves_by_a_factor(kind):
    values, noise = readings(rows=1500), np.random.default_rng(1).normal(0, 0.05, 1500)
    values["NOx"] = 20 * np.exp(-0.9 * (values["O2"] - 3.5) + 0.5 * np.linspace(0, 1, 1500) ** 3 + noise)
    model = train_quickly(plant_of(values), kind)
    assert model.delivered.members[0].transform
    ratios = free_run(model.delivered, model.signals) / model.signals.target
    assert np.nanmedian(ratios[-100:]) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(("step", "followed"), [(0.0, 0), (0.5, 1)])
def test_a_warm_up_corrects_the_level_only_of_a_plant_that_drifts(step, followed):
    values, later = readings(), readings(seed=2, rows=150)
    values["NOx"] += np.cumsum(np.random.default_rng(0).normal(0, step, ROWS))
    model, later["NOx"] = train_quickly(plant_of(values), Kind.LINEAR), later["NOx"] + 15
    file = dataset_of(later, time=minutes(150) + np.timedelta64(9, "D"))
    free, warm = (apply_model(model, file, Use(Reading.WARMUP, rows)).predicted[100:] for rows in (0, 30))
    assert np.mean(warm - free) / np.mean(later["NOx"][100:] - free) == pytest.approx(followed, abs=0.25)


def test_a_model_that_follows_a_step_says_so_and_does_not_blame_the_rows_before_it():
    values = readings(rows=3000)
    values["NOx"] += 60 * (np.arange(3000) >= 2500)
    table = pd.DataFrame({"Time": minutes(3000), **values})
    with pytest.warns(UserWarning, match="hold only"):
        project = api.fit(table, "NOx", kind="linear")
    assert "latest level" in project.model().notes[-1]
    (shift,) = (event for event in api.monitor(project, table)["events"] if event["kind"] == "shift")
    assert "higher" in shift["message"]


def slow_plant(seed, rows):
    values = readings(seed, rows)
    response = lagged(lagged(steady_nox(values["Load"], values["O2"]), 12), 8)
    return {**values, "NOx": response + np.random.default_rng(seed).normal(0, 0.5, rows)}


def test_no_row_is_called_ok_while_a_wrong_start_still_puts_it_far_outside_its_interval():
    model, fresh = train_quickly(plant_of(slow_plant(0, 1500)), Kind.LINEAR), slow_plant(1, 1200)
    for warmup in (0, 2):
        inside = []
        for start in range(100, 1000, 75):
            values = {name: column[start : start + 150] for name, column in fresh.items()}
            found = apply_model(model, dataset_of(values), Use(Reading.WARMUP, warmup))
            misses = np.abs(found.predicted - values["NOx"]) / (found.high - found.predicted)
            assert misses[found.rows_that_are(Status.OK)].max() < 3
            inside.append(misses[warmup:30] <= 1)
        assert np.mean(inside) > 0.75
