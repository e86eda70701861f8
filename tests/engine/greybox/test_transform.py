from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from engine.core.progress import silent
from engine.greybox.format import Typesetter, dynamics_line
from engine.greybox.front import model_of
from engine.greybox.settings import Element, GreyboxSettings
from engine.greybox.train import make_scorer, refit, search
from engine.models.expression import Past, evaluate
from engine.models.simulation import free_run
from tests.engine.greybox.planted import planted, smoothed
from tests.support import make_signals, saved_and_reopened

QUICK = GreyboxSettings(generations=40, population=60, max_terms=3, max_delay=10)


def slow_plant(seed, power=2):
    """The output is a power of the input's response through lags of 24 and 8 rows."""
    random = np.random.default_rng(seed)
    flow = np.repeat(random.uniform(1, 5, 30), 40)
    return make_signals(flow, smoothed(smoothed(flow, 24), 8) ** power + random.normal(0, 0.02, 1200))


@cache
def delivered():
    signals = slow_plant(0)
    return saved_and_reopened(refit(search(signals, 900, QUICK, silent), signals, silent).members[0])


def run_of(signals):
    return free_run(model_of(delivered()), signals)


def test_a_planted_transform_is_found_and_holds_on_new_data():
    fresh = slow_plant(1)
    assert np.std(run_of(fresh) - fresh.target) < 0.03 * fresh.target.std()
    line = dynamics_line(delivered(), Typesetter(delivered(), None))
    assert line.startswith(f"y = (Z + {delivered().transform.centre:g})² / ")
    assert ", where Z = " in line


@pytest.mark.parametrize(
    ("signals", "settings"),
    [
        (slow_plant(0, power=1), QUICK),
        (planted(0, 1200), QUICK),
        (slow_plant(0), replace(QUICK, switched_off=(Element.TRANSFORM,))),
        (replace(slow_plant(0), target=slow_plant(0).target - 5), QUICK),
    ],
    ids=["linear", "quick", "switched off", "negative"],
)
def test_the_transform_is_left_out_where_it_has_no_place(signals, settings):
    assert make_scorer(signals, 900, settings).library.transform is None


def test_an_emission_whose_hidden_causes_multiply_is_taken_by_its_logarithm():
    signals = planted(0, 1200, noise=0)
    hidden = np.exp(np.random.default_rng(0).normal(0, 0.1, 1200))
    assert (
        make_scorer(replace(signals, target=signals.target * hidden), 900, QUICK).library.transform.power == 0
    )


def test_the_expression_gives_the_free_run_of_one_stretch_and_of_several():
    equation, whole = delivered(), slow_plant(1)
    for signals in (whole, replace(whole, restarts=np.arange(1200) % 600 == 0)):
        run, rows = run_of(signals), np.arange(20, 600)
        values = {lag: signals.inputs[rows - lag.delay, lag.input] for lag in equation.lags}
        values |= {Past(back): run[rows - back] for back in (1, 2)}
        assert evaluate(equation.expression(), values) == pytest.approx(run[rows], rel=1e-12)
