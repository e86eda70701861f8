"""Ammonia on a simulated SCR, whose loop makes it rise and fall with NOx."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from engine.advisor.optimisation.dosing import NEEDS_SET_POINT
from engine.advisor.savings import estimate_savings
from engine.advisor.settings import AdvisorSettings, Limit
from engine.advisor.tuning.curves import work_out_curves
from engine.advisor.tuning.plan import plan_test
from engine.advisor.tuning.settings import TuningSettings
from engine.core.progress import silent
from engine.effects.effect import Unknown
from engine.effects.judge import gather_evidence
from tests.engine.advisor.boilers import case_of
from tests.engine.advisor.habits import AMMONIA, INLET, STACK, advice_on, boiler_case, fitted, judge_holding
from tests.engine.advisor.operated import Boiler

BOILER = Boiler(1)


@cache
def later():
    return BOILER.scr_history(days=3, seed=1)


def advice_at(row, **settings):
    return advice_on(*boiler_case("scr"), later(), row, **settings)


def true_nox(row, flow):
    return BOILER.stack_nox(later()["Load"][row], later()[INLET][row - 2 : row + 1].mean(), flow)


def test_more_ammonia_would_lower_nox_by_about_the_true_amount_but_needs_a_set_point():
    advice, flow = advice_at(1000), later()[AMMONIA][1000]
    *firing, ammonia = advice.effects
    assert ammonia.low < true_nox(1000, flow + 0.5) - true_nox(1000, flow - 0.5) < ammonia.high < 0
    assert not advice.tasks
    assert advice.withheld[AMMONIA] == advice.obstacle == NEEDS_SET_POINT
    assert {type(effect) for effect in firing} == {Unknown}
    assert np.isnan(advice.efficiency)
    assert not any(INLET in warning or AMMONIA in warning for warning in advice.warnings)


def test_a_set_point_is_held():
    misses = np.abs(judge_holding(1))
    assert misses.mean() < 2.5
    assert misses.max() < 6


def test_a_higher_set_point_saves_reagent_and_removes_less():
    advice = advice_at(1000, hold=later()[STACK][970:1000].mean() + 8)
    (task,), dosing = advice.tasks, advice.dosing
    assert dosing.saved == pytest.approx(task.start - task.end, abs=1e-3)
    assert dosing.removal[0] == pytest.approx(1 - later()[STACK][1000] / later()[INLET][1000], abs=0.02)
    assert dosing.saved > 0 < dosing.removal[0] - dosing.removal[1]


def test_reagent_is_not_cut_while_nox_is_above_the_set_point():
    for row in range(300, 2160, 150):
        advice = advice_at(row, hold=advice_at(row).nox.now - 0.5)
        assert advice.dosing.saved <= 0


def test_a_set_point_out_of_reach_stops_before_removal_levels_off():
    advice = advice_at(1000, hold=1, limits={AMMONIA: Limit(high=1000)})
    (task,) = advice.tasks
    slopes = [true_nox(1000, flow + 1) - true_nox(1000, flow) for flow in (task.start, task.end)]
    assert slopes[1] < 0.4 * slopes[0]
    assert any("not reached" in warning for warning in advice.warnings)


def test_a_step_test_of_a_still_reagent_keeps_its_limits():
    table = BOILER.scr_history(days=3).assign(**{AMMONIA: lambda t: np.where(t.index < 900, 66.0, 67.0)})
    table = table.drop(columns=INLET)
    case = case_of(fitted(table, STACK))
    advice = advice_on(case, gather_evidence(case.unit, silent), table, limits={AMMONIA: Limit(58, 75)})
    assert not advice.tasks
    low, high = map(float, re.search(r"to (\S+) and to (\S+) in turn", advice.step_tests[AMMONIA]).groups())
    assert 58 <= low < high - 3 < high <= 75


def test_the_molar_ratio_needs_the_flow_of_flue_gas():
    table = BOILER.scr_history(days=5)
    table["Flue gas flow"] = 3.2 * table["Load"] + np.random.default_rng(0).normal(0, 30, len(table))
    units = {"Flue gas flow": "kNm³/h", AMMONIA: "kg/h", INLET: "mg/Nm³", STACK: "mg/Nm³"}
    case = case_of(fitted(table, STACK, units=units))
    advice, now = advice_on(case, gather_evidence(case.unit, silent), table), table.iloc[-3:, 1:].mean()
    kmol_of_nox = now["Flue gas flow"] * now[INLET] / 1000 / 46.006
    assert advice.dosing.molar_ratio[0] == pytest.approx(now[AMMONIA] / 17.031 / kmol_of_nox, rel=0.03)
    assert np.isnan(advice_at(1000).dosing.molar_ratio).all()


def test_savings_with_a_set_point_are_of_the_reagent():
    case, past = boiler_case("scr")[0], BOILER.scr_history()
    savings = estimate_savings(replace(case, settings=replace(case.settings, hold=48)))
    flows = past[AMMONIA].to_numpy() * np.linspace(0.9, 1, 21)[:, None]
    means = BOILER.stack_nox(past["Load"].to_numpy(), past[INLET].to_numpy(), flows).mean(axis=1)
    assert savings.share == pytest.approx(np.interp(48, means[::-1], np.linspace(0, 0.1, 21)), abs=0.015)


def test_without_a_set_point_no_curve_and_no_run_adds_reagent():
    case = replace(boiler_case("scr")[0], settings=AdvisorSettings(limits={AMMONIA: Limit(0, 1000)}))
    (curve,) = work_out_curves(case, TuningSettings(breakpoints=3)).curves
    assert all(new <= old for old, new in zip(curve.today, curve.advised, strict=True))
    asked = TuningSettings((AMMONIA,), loads=(500,))
    usual, *flows = (run.settings[0] for run in plan_test(case, asked).runs)
    assert 0.87 * usual < min(flows) < max(flows) == usual
    held = replace(case, settings=replace(case.settings, hold=40))
    assert usual < max(run.settings[0] for run in plan_test(held, asked).runs) < 1.13 * usual
