from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from engine.core.errors import InputError
from engine.core.fingerprint import fingerprint
from engine.core.progress import silent
from engine.models.lags import Lag
from engine.models.model import Kind
from engine.models.simulation import free_run
from engine.networks import ensemble
from engine.networks.fit import Trace
from engine.networks.settings import NetworkSettings
from engine.networks.train import refit
from tests.engine.networks.plants import lagged, rms, sluggish, steady_output, steps, three_nodes, trained
from tests.support import make_signals, saved_and_reopened

QUICK = {"max_nodes": 3, "committee": 2, "max_steps": 6, "weight_decay": 1e-3}


@cache
def sluggish_fit(kind):
    return trained(sluggish(), kind, max_nodes=5, committee=2, weight_decay=1e-4)


@pytest.mark.parametrize("kind", [Kind.NARX, Kind.RECURRENT])
def test_finds_the_planted_delays_and_lag_and_predicts_a_new_recording_to_its_noise(kind):
    fit, unseen = sluggish_fit(kind), sluggish(seed=1)
    assert fit.structure.lags == (Lag(0, 2), Lag(1, 5), Lag(2, 0))
    assert fit.structure.time_constants == pytest.approx((3,), rel=0.2)
    assert rms(free_run(fit.search.model, unseen) - unseen.target) < 0.3


@pytest.mark.parametrize("kind", [Kind.FEEDFORWARD, Kind.NARX, Kind.RECURRENT])
def test_the_steady_state_has_the_true_gains(kind):
    model = refit(sluggish_fit(kind), sluggish(), silent)
    points = np.random.default_rng(0).uniform(-0.8, 0.8, (200, 3))
    assert rms(model.steady_state(points) - steady_output(points)) < 0.1 * steady_output(points).std()


def test_drift_is_kept_out_of_the_gains():
    random = np.random.default_rng(0)
    creeping = np.linspace(-1, 1, 4000) + 0.3 * steps(random, 4000, 10)[:, 0]
    target = 2 * creeping + np.linspace(-3, 3, 4000) ** 3 / 9 + random.normal(0, 0.2, 4000)
    model = trained(make_signals(creeping, target), Kind.LINEAR).search.model
    assert np.polyfit(creeping, target, 1)[0] > 3.5
    assert np.diff(model.steady_state(np.array([[0.0], [1.0]]))) == pytest.approx(2, abs=0.5)


def test_noise_gets_stronger_decay_than_a_clean_law():
    clean = three_nodes(0, rows=400)
    noise = replace(clean, target=np.random.default_rng(0).normal(size=400))
    decays = [trained(signals, max_nodes=4, committee=1).weight_decay for signals in (clean, noise)]
    assert 10 * decays[0] <= decays[1]


def test_members_disagree_where_there_was_no_data():
    signals = three_nodes(1, rows=600)
    model = refit(trained(signals, max_nodes=4, weight_decay=1e-4), signals, silent)
    corners = np.array(np.meshgrid(*[[-3.5, 3.5]] * 3)).reshape(3, -1).T
    seen, unseen = (model.member_steady_states(rows).std(axis=0).mean() for rows in (signals.inputs, corners))
    assert unseen > 2 * seen > 0


@pytest.mark.parametrize("kind", [Kind.LINEAR, Kind.FEEDFORWARD, Kind.RECURRENT])
def test_the_seed_fixes_the_model_and_it_reopens_unchanged(kind):
    first, again, other = (trained(sluggish(rows=300), kind, seed=seed, **QUICK) for seed in (1, 1, 2))
    assert fingerprint(first) == fingerprint(again) == fingerprint(saved_and_reopened(first))
    assert (fingerprint(first.search) == fingerprint(other.search)) == (kind == Kind.LINEAR)


def test_held_out_predictions_have_not_seen_their_rows():
    random = np.random.default_rng(0)
    signals = make_signals(random.normal(size=(200, 6)), random.normal(size=200))
    fit = trained(signals, max_nodes=6, pruning="none", weight_decay=1e-4, committee=5, max_steps=20)
    assert np.isfinite(fit.search.held_out).all()
    assert (
        rms(free_run(fit.search.model, signals) - signals.target)
        < 0.8
        < 1
        < rms(fit.search.held_out - signals.target)
    )


def test_what_is_set_by_hand_is_used():
    delays = NetworkSettings().with_delays("u0", " 3; 0,3").delays
    fit = trained(sluggish(rows=600), Kind.RECURRENT, delays=delays, order=3, **QUICK)
    model = fit.search.model
    assert [lag for lag in fit.structure.lags if lag.input == 0] == [Lag(0, 0), Lag(0, 3)]
    assert (model.order, len(model.members), fit.weight_decay) == (3, 2, 1e-3)
    assert any("the allowed number of steps was reached" in note for note in fit.search.notes)


@pytest.mark.parametrize("typed", ["two", "-1", "1.5", "99999", "²", " ".join(map(str, range(13)))])
def test_bad_delays_are_refused(typed):
    with pytest.raises(InputError, match="delay"):
        NetworkSettings().with_delays("O2", typed)


def test_progress_carries_the_growing_trace():
    updates = []
    fit = trained(sluggish(rows=300), progress=updates.append, **QUICK)
    lengths = [len(update.detail.training_errors) for update in updates if isinstance(update.detail, Trace)]
    fractions = [update.fraction for update in updates if update.fraction is not None]
    assert sorted(set(lengths)) == list(range(1, len(fit.trace.training_errors) + 1))
    assert fractions == sorted(fractions)


def test_unstable_networks_give_way_to_the_linear_model(monkeypatch):
    signals = sluggish(rows=300)
    stable = trained(signals, Kind.RECURRENT, **QUICK)
    monkeypatch.setattr(ensemble, "instability", lambda model, signals: "swings")
    fit = trained(signals, Kind.RECURRENT, **QUICK)
    assert fit.search.model.kind == refit(fit, signals, silent).kind == Kind.LINEAR
    assert "The network is unstable: it swings. The linear model is used instead." in fit.search.notes
    assert refit(stable, signals, silent) is stable.search.model


def test_a_target_sampled_now_and_then_suits_the_recurrent_kind_but_not_narx():
    signals = sluggish()
    signals.target[np.arange(len(signals)) % 3 > 0] = np.nan
    narx, recurrent = (trained(signals, kind, **QUICK) for kind in (Kind.NARX, Kind.RECURRENT))
    assert narx.search.model.kind == Kind.LINEAR
    assert "needs measurements on consecutive rows" in narx.search.notes[0]
    assert rms(recurrent.search.held_out - signals.target) < 0.7 * rms(narx.search.held_out - signals.target)


def test_of_very_many_inputs_those_that_matter_are_kept():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(120, 30))
    inputs[:, 1], inputs[:, 2] = 7.3, inputs[:, 0]
    fit = trained(make_signals(inputs, inputs[:, 29] + inputs[:, 25] ** 2), Kind.LINEAR)
    assert {25, 29} <= set(fit.search.model.inputs)
    assert len(fit.search.model.inputs) == 20
    assert "Left out, as constant or a copy of another input: 'u1' and 'u2'." in fit.search.notes


def awkward_signals():
    random = np.random.default_rng(0)
    inputs = steps(random, 240, 3, count=2)
    target = lagged(inputs[:, 0], 2) + random.normal(0, 0.05, 240)
    late = np.column_stack([inputs[:, 0], np.arange(240) > 200])
    return {
        "barely enough rows": make_signals(inputs[:40], target[:40]),
        "an exact law": make_signals(inputs, 3 * inputs[:, 0] + 1),
        "every row on its own": make_signals(inputs, target, restarts=range(240)),
        "a gap every few rows": make_signals(inputs, target, restarts=range(0, 240, 6)),
        "a switch that moves only in validation": make_signals(late, target),
        "a target flat until validation": make_signals(inputs, np.where(np.arange(240) < 180, 1.0, target)),
        "huge and tiny units": make_signals(inputs * [1e12, 1e-12] + [1e13, 0], 1e-9 * target),
    }


@pytest.mark.parametrize("kind", [Kind.NARX, Kind.RECURRENT])
@pytest.mark.parametrize("name", awkward_signals())
def test_awkward_data_gives_finite_predictions(name, kind):
    signals = awkward_signals()[name]
    fit = trained(signals, kind, max_nodes=2, committee=1, max_steps=3)
    assert np.isfinite(free_run(refit(fit, signals, silent), signals)).all()
    assert np.isfinite(fit.search.held_out[len(signals) * 3 // 4 :]).all()


@pytest.mark.parametrize(
    ("inputs", "target", "message"),
    [
        (np.arange(10), np.arange(10), "training period has 7 usable rows"),
        (np.arange(100), np.ones(100), "'y' never changes"),
        (np.ones(100), np.arange(100), "No input changes"),
        (np.where(np.arange(100) < 50, np.arange(100), np.nan), np.arange(100), "often missing: 'u0'"),
    ],
)
def test_data_that_cannot_carry_a_model_is_refused(inputs, target, message):
    with pytest.raises(InputError, match=message):
        trained(make_signals(inputs, target))


def test_the_linear_model_joins_the_committee_only_where_it_costs_little():
    curved = three_nodes(0, rows=400)
    straight = replace(curved, target=curved.inputs[:, 0] + np.random.default_rng(0).normal(0, 0.3, 400))
    settings = {"max_nodes": 4, "pruning": "none", "weight_decay": 1e-4, "max_steps": 15}
    without, mixed = (trained(signals, **settings) for signals in (curved, straight))
    assert all(member.nodes for member in without.search.model.members)
    delivered = refit(mixed, straight, silent)
    assert delivered.members[-1].nodes == 0
    assert delivered.shares == pytest.approx(mixed.search.model.shares)
    assert sum(delivered.shares) == pytest.approx(1)


def test_dead_times_among_many_inputs_are_found_without_a_search_for_further_poles(monkeypatch):
    monkeypatch.delattr("engine.networks.lag_selection._Search._with_free_poles")
    random = np.random.default_rng(0)
    inputs = random.normal(size=(1500, 10))
    target = np.roll(inputs[:, 0], 5) + np.roll(inputs[:, 1], 9) + random.normal(0, 0.1, 1500)
    lags = trained(make_signals(inputs, target), Kind.LINEAR).structure.lags
    assert [(lag.input, lag.delay) for lag in lags if lag.delay] == [(0, 5), (1, 9)]
