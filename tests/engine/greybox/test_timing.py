from dataclasses import replace

import numpy as np
import pytest

from engine.core.progress import silent
from engine.greybox.evolution import Checkpoint
from engine.greybox.front import model_of, polish
from engine.greybox.genetic import evolve
from engine.greybox.genome import Gene, Genome
from engine.greybox.least_squares import Noise, fit_equation
from engine.greybox.screening import Screen
from engine.greybox.settings import GreyboxSettings
from engine.greybox.train import make_scorer
from engine.models.level import moved_to_level
from tests.engine.greybox.planted import smoothed
from tests.support import make_signals


def steps(rows, hold, seed=0):
    return np.repeat(np.random.default_rng(seed).uniform(-2, 2, rows // hold), hold)


def scorer_for(signals):
    return make_scorer(signals, len(signals), GreyboxSettings(max_delay=12))


def straight(scorer, delays, lags):
    keys = [key for key in scorer.library.functions if key.startswith("proportional")]
    return Genome(tuple((Gene(key, delay),) for key, delay in zip(keys, delays, strict=True)), lags)


def test_the_search_trades_a_lag_that_is_too_long_for_the_delay_that_all_tags_share():
    inputs = np.column_stack([smoothed(steps(2000, 20, seed), 6) for seed in range(4)])
    late = inputs.sum(axis=1)[np.maximum(np.arange(2000) - 3, 0)]
    noise = np.random.default_rng(0).normal(0, 0.02, 2000)
    scorer = scorer_for(make_signals(inputs, smoothed(late, 2) + noise))
    start = Checkpoint("", (straight(scorer, [0] * 4, (5.0,)),), (), (), ())
    found = evolve(scorer, GreyboxSettings(max_terms=5, generations=6), start, silent, 6).population[0]
    assert [gene.delay for gene in found.genes] == [3] * 4
    assert polish(found, scorer, silent).time_constants == pytest.approx([2], rel=0.1)


def test_a_record_that_begins_far_from_steady_gives_the_true_gain():
    flow = steps(400, 25)
    level = smoothed(np.append(30.0, 3 * flow), 40)[1:]
    signals = make_signals(flow, level)
    scorer = scorer_for(signals)
    truth = straight(scorer, [0], (40.0,))
    assert scorer(truth).error < 1e-3
    equation = fit_equation(scorer.library.terms(truth), (40.0,), signals, {}, Noise())
    assert equation.terms[0].coefficient == pytest.approx(3, rel=1e-3)


def test_a_slow_lag_earns_nothing_by_holding_the_measurement_after_each_gap():
    flow, unexplained = steps(1200, 10), steps(1200, 120, seed=1)
    signals = replace(make_signals(flow, unexplained), restarts=np.arange(1200) % 20 == 0)
    scorer = scorer_for(signals)
    assert scorer(straight(scorer, [0], (36.0,))).error > 0.8 * unexplained.std()


def test_drift_is_discounted_over_the_same_time_where_the_target_is_seldom_measured():
    rows = np.arange(12_800)
    drift = np.repeat(np.random.default_rng(1).normal(0, 3, 100), 128)
    flow = steps(12_800, 16) + drift
    signals = make_signals(flow, np.where(rows % 16 == 0, 2 * flow + drift, np.nan))
    scorer = scorer_for(signals)
    terms = scorer.library.terms(straight(scorer, [0], ()))
    equation = fit_equation(terms, (), signals, {}, Noise(100, 128, 1e-4))
    assert equation.terms[0].coefficient == pytest.approx(2, abs=0.05)


def test_the_screen_names_the_missing_factor_behind_a_slow_filter():
    inputs = np.column_stack([steps(2000, 10, seed) for seed in range(6)])
    steady = inputs[:, 0] * (1 + inputs[np.maximum(np.arange(2000) - 4, 0), 3])
    screen = Screen(scorer_for(make_signals(inputs, smoothed(steady, 20))))
    known = (Gene("proportional:u0"),)
    best = screen.shortlist(Genome((known,), (20.0,)), known, 4)[0]
    assert (best.basis.partition(":")[2], best.delay) == ("u3", 4)


@pytest.mark.parametrize(("time_constant", "moves"), [(2.0, True), (60.0, False)])
def test_a_slow_equation_does_not_take_its_misses_for_a_new_level(time_constant, moves):
    flow = steps(1000, 10)
    signals = make_signals(flow, flow)
    scorer = scorer_for(signals)
    terms = scorer.library.terms(straight(scorer, [0], ()))
    model = model_of(fit_equation(terms, (time_constant,), signals, {}, Noise()))
    moved, _ = moved_to_level(model, flow[None], flow + np.linspace(0, 3, 1000))
    assert (moved is not model) == moves
