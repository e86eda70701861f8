"""Free-run intervals under drift, and from a starting state that is not known."""

import numpy as np
import pytest
from scipy.signal import lfilter

from engine.evaluation.intervals import half_widths_ahead
from engine.models.level import AHEAD, level_ahead
from engine.models.model import Kind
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
        widths = np.interp(np.arange(1000) / 2000, AHEAD, ahead := half_widths_ahead(past, 1200))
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
