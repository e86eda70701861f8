"""A made-up furnace whose NOx is a product, and follows the firing height and a coal that no tag names."""

import runpy
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from engine.core.progress import silent
from engine.models.model import Kind
from engine.models.ratios import suggested_ratios
from engine.models.simulation import forecast_run, free_run, known_at_horizon
from engine.networks.train import refit
from engine.networks.wiring import dead_times, wiring_of
from engine.plant.tag import Quantity, Tag
from engine.reports.export.model_file import export_model
from engine.study.prediction import apply_model
from tests.engine.networks.plants import lagged, rms, steps, trained
from tests.engine.study.plants import dataset_of, plant_of, train_quickly, usual_model
from tests.support import saved_and_reopened

MILLS = ["Mill A coal flow", "Mill B coal flow"]


def furnace(seed, rows=900):
    random = np.random.default_rng(seed)
    load, oxygen, upper, coal = (steps(random, rows, hold)[:, 0] for hold in (7, 5, 11, 60))
    fuel, share = (400 + 200 * load) * (0.4 + 0.04 * coal), 0.5 + 0.3 * upper
    nox = lagged(300 * np.exp(0.3 * oxygen + 0.2 * upper + 0.2 * coal), 1.5)
    values = {"Load": 400 + 200 * load, "O2": 4 + oxygen, "NOx": nox}
    values |= dict(zip(MILLS, (fuel * share, fuel * (1 - share)), strict=True))
    return {name: column * random.normal(1, 0.002, rows) for name, column in values.items()}


@cache
def model_of(kind):
    return train_quickly(plant_of(furnace(0)), kind)


def test_ratios_and_the_logarithm_explain_what_a_sum_of_the_tags_cannot():
    model = model_of(Kind.LINEAR)
    signals, (member, *_) = model.signals, model.delivered.members
    assert member.scaling.transform
    assert {ratio.above[0].span for ratio in member.ratios} == {1, 4, 16, 64}
    assert wiring_of(member).direct.shape == (5,)
    assert {lag.span for lag in dead_times(member)} == {1}
    assert "the mean fuel per load" in model.notes[1]
    undescribed = replace(signals, input_tags=tuple(Tag(tag.name) for tag in signals.input_tags))
    errors = [
        rms(trained(each, Kind.LINEAR).search.held_out - each.target) for each in (signals, undescribed)
    ]
    assert errors[0] < 0.4 * errors[1]


def test_readings_of_zero_in_the_test_period_do_not_reach_the_logarithm():
    signals = model_of(Kind.LINEAR).signals
    spoilt = replace(signals, target=np.where(np.arange(len(signals)) % 40 == 0, 0, signals.target))
    delivered = refit(model_of(Kind.LINEAR).fit, spoilt, silent)
    assert rms(free_run(delivered, signals) - signals.target) < 0.25 * signals.target.std()


def test_one_reading_of_zero_does_not_throw_a_forecast_far():
    model = model_of(Kind.LINEAR)
    signals, known = model.signals, known_at_horizon(len(model.signals), 1)
    spoilt = replace(signals, target=np.where(np.arange(len(signals)) == 100, 0, signals.target))
    assert forecast_run(model.delivered, spoilt, known)[101] > 0.3 * signals.target[101]


def test_a_plant_whose_effects_add_up_keeps_its_straight_line():
    assert usual_model().fit.structure.transform is None


@pytest.mark.parametrize("kind", [Kind.LINEAR, Kind.RECURRENT])
def test_they_survive_saving_and_export_and_a_unit_that_is_off(kind, tmp_path):
    model, values = model_of(kind), furnace(1, 100)
    for name in ("Load", *MILLS):
        values[name][70:80] = 0
    expected = apply_model(model, dataset_of(values)).predicted
    assert np.isfinite(expected).all()
    np.testing.assert_array_equal(
        apply_model(saved_and_reopened(model), dataset_of(values)).predicted, expected
    )
    export_model(model, None, tmp_path / "model.py", silent)
    rows = [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)]
    assert runpy.run_path(str(tmp_path / "model.py"))["predict"](rows) == pytest.approx(expected, rel=1e-9)


def test_a_current_is_not_added_to_flows_and_hourly_rows_are_not_averaged():
    mills = (
        Tag(name, unit, quantity=Quantity.MILL) for name, unit in (("a", "A"), ("b", "t/h"), ("c", "t/h"))
    )
    tags = (*mills, Tag("d", quantity=Quantity.LOAD))
    signals = replace(model_of(Kind.LINEAR).signals, input_tags=tags, step_s=3600.0)
    shares, (fuel,) = suggested_ratios(signals, range(4))
    assert [lag.input for lag in fuel.above] == [share.above[0].input for share in shares] == [1, 2]
    assert suggested_ratios(signals, [0]) == []
