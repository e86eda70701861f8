"""Curves for the control system, judged by the equations of simulated boilers."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from engine.advisor.settings import Limit
from engine.advisor.tuning.curves import work_out_curves
from engine.advisor.tuning.settings import TuningSettings
from engine.core.progress import silent
from engine.effects.judge import gather_evidence
from engine.plant.tag import Quantity
from engine.simulator.equations import steady_co, steady_nox
from engine.simulator.tags import LOAD, WINDBOX
from tests.engine.advisor.boilers import boiler_project, case_of, history
from tests.engine.advisor.habits import advice_on, boiler_case
from tests.engine.advisor.operated import CONTROLS, LIMITS, Boiler
from tests.engine.advisor.tuned import evaluated, limited, planned, runs_of

BOILER, LOADS = Boiler(1), np.arange(340, 571)


@cache
def tuned_at(*loads):
    case = limited(boiler_case("load_curves")[0])
    days = [
        BOILER.test(runs_of(planned(case, loads=(load,))), load, seed=day, start=f"2025-06-1{day}")
        for day, load in enumerate(loads, 1)
    ]
    return evaluated(case, *days)[0]


@cache
def curves_after(*loads):
    return work_out_curves(tuned_at(*loads), TuningSettings())


def on_curves(found, loads, part="advised"):
    return {c.tag.name: np.interp(loads, found.breakpoints, getattr(c, part)) for c in found.curves}


def true_cuts(found):
    today, advised = (on_curves(found, LOADS, part).values() for part in ("today", "advised"))
    return BOILER.nox(LOADS, *today) - BOILER.nox(LOADS, *advised)


@pytest.mark.parametrize("loads", [(500,), (380, 560)])
def test_curves_keep_todays_direction_and_a_margin_to_each_limit(loads):
    found = curves_after(*loads)
    assert len(found.breakpoints) == 6
    assert true_cuts(found).min() >= 0
    for curve in found.curves:
        low, high = LIMITS[curve.tag.name]
        assert low < min(curve.advised) <= max(curve.advised) < high
        assert (np.diff(curve.advised) * (curve.today[-1] - curve.today[0]) >= 0).all()


def test_the_bias_of_one_test_fades_out_beyond_it():
    found = curves_after(500)
    cuts = true_cuts(found)
    assert cuts[LOADS == 500] > 30
    assert 0 < cuts[LOADS == 410] < cuts[LOADS == 440]
    assert not cuts[LOADS < 385].any()
    assert any("would give fuller curves" in warning for warning in found.warnings)


def test_between_two_tests_the_bias_is_interpolated_with_a_wider_margin_and_advice_agrees():
    case, found = tuned_at(380, 560), curves_after(380, 560)
    cuts = true_cuts(found)
    assert 30 < cuts[LOADS == 560] < cuts[LOADS == 470] < cuts[LOADS == 380]
    low, middle, high = np.interp([380, 470, 560], found.loads, found.margins / found.cuts)
    assert middle > 1.3 * max(low, high)
    table = BOILER.test([{"minutes": 180, "settings": {}}], 470, seed=5)
    moves = {move.tag: move.end for move in advice_on(case, gather_evidence(case.unit, silent), table).moves}
    for name in CONTROLS:
        assert moves[name] == pytest.approx(on_curves(found, 470)[name], abs=0.1 * np.ptp(LIMITS[name]))


def test_co_holds_the_curves_back_and_is_named():
    case = tuned_at(380, 560)
    limits = case.settings.limits | {"CO": Limit(None, 35)}
    found = work_out_curves(replace(case, settings=replace(case.settings, limits=limits)), TuningSettings())
    freer, held = (
        BOILER.co(LOADS, *on_curves(each, LOADS).values()) for each in (curves_after(380, 560), found)
    )
    assert held.max() < 35 < freer.max()
    assert [each.tag.name for each in found.binding] == ["CO"]
    lacking = {each.quantity for each in found.unguarded}
    assert lacking == {Quantity.STEAM_TEMPERATURE, Quantity.UNBURNT_CARBON}


def test_curves_are_smooth_and_keep_the_limits_between_breakpoints():
    found, past = work_out_curves(case_of(boiler_project()), TuningSettings()), history().truth
    advised, today = (past | on_curves(found, past[LOAD], part) for part in ("advised", "today"))
    assert list(found.withheld) == [WINDBOX]
    assert steady_co(advised).max() <= 90 < steady_co(today).max()
    assert steady_nox(advised).mean() < steady_nox(today).mean() - 10
    for curve in found.curves:
        low, high = boiler_project().advisor.settings.limit(curve.tag.name).bounds
        assert low <= min(curve.advised) <= max(curve.advised) <= high
        assert np.abs(np.diff(curve.advised)).sum() < np.ptp(curve.advised) + 0.2 * (high - low)
