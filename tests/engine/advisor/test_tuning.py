from dataclasses import replace
from functools import cache
from itertools import cycle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from engine import api
from engine.advisor.optimisation.room import room_of
from engine.advisor.optimisation.what_if import what_if
from engine.advisor.settings import Limit
from engine.advisor.state import out_of_date
from engine.advisor.tuning.curves import work_out_curves
from engine.advisor.tuning.evaluation import evaluate_test
from engine.advisor.tuning.plan import plan_test
from engine.advisor.tuning.settings import TuningSettings
from engine.advisor.tuning.settling import settling_s
from engine.api.advisor import with_limits
from engine.core.errors import InputError, InputWarning
from engine.core.progress import silent
from engine.effects.effect import Basis, Effect, Unknown
from engine.effects.judge import gather_evidence
from engine.effects.steady_runs import SteadyRuns
from engine.plant.tag import Quantity, Tag
from engine.simulator.equations import steady_co
from engine.simulator.tags import CO, LOAD, O2, OVERFIRE
from tests.engine.advisor.boilers import LINEAR, boiler_project, case_of, project_of
from tests.engine.advisor.habits import AMMONIA, advice_on, boiler_case, dataset_of, fitted
from tests.engine.advisor.operated import CONTROLS, LIMITS, Boiler, lagged, wander
from tests.engine.advisor.tuned import (
    disturbed,
    evaluated,
    judge_tuned,
    limited,
    planned,
    runs_of,
    true_slopes,
)

BOILER = Boiler(1)


def untuned():
    return limited(boiler_case("load_curves")[0])


@cache
def without_co():
    return case_of(fitted(BOILER.history("load_curves", days=3).drop(columns="CO")))


@cache
def plan():
    return planned(untuned())


@cache
def tuned():
    return evaluated(untuned(), BOILER.test(runs_of(plan())), plan=plan())


def advice_at(case, load=500, **settings):
    """After three hours at this load and these settings."""
    table = BOILER.test([{"minutes": 180, "settings": settings}], load, seed=5)
    return advice_on(case, gather_evidence(case.unit, silent), table)


def moves_of(advice):
    return {move.tag: move.end for move in advice.moves}


def settings_of(plan):
    return np.array([run.settings for run in plan.runs])


def test_a_plan_keeps_the_limits_and_the_hours_repeats_the_baseline_and_widens():
    settings, (low, high) = settings_of(plan()), np.array(list(LIMITS.values())).T
    widths = np.maximum(
        (settings - settings[0]) / (high - settings[0]), (settings - settings[0]) / (low - settings[0])
    )
    assert widths.max(axis=0) == pytest.approx(1)
    assert (widths.max(axis=1)[1:5] < [0.45, 0.6, 0.75, 0.9]).all()
    assert 7 < plan().hours <= 8
    assert (settings[-1] == settings[0]).all()
    assert (settings == settings[0]).all(axis=1).sum() == 3
    assert 0.6 < plan().smallest_if_doubled / plan().smallest < 0.85


def test_a_plan_keeps_the_largest_step_and_lowers_o2_only_with_a_guard():
    settings = settings_of(planned(limited(without_co(), O2=Limit(high=4.2), OFA=Limit(28, 60, step=10))))
    assert settings[:, 0].min() == settings[0, 0]
    assert 9 < np.abs(np.diff(settings[:, 1])).max() <= 10


def test_a_plan_keeps_clear_of_the_knee_whatever_limits_are_typed():
    case = case_of(boiler_project(), limits={O2: Limit(2.2, 4), OVERFIRE: Limit(30, 75), CO: Limit(high=120)})
    runs = runs_of(planned(case, controls=(O2, OVERFIRE), loads=(450,)))
    co = [steady_co({LOAD: np.array(450), **run["settings"]}) for run in runs]
    assert max(co) <= 120 < steady_co({LOAD: np.array(450), O2: 2.2, OVERFIRE: 75})
    assert max(run["settings"][OVERFIRE] for run in runs) == 75


@pytest.mark.parametrize(
    ("quantity", "unit", "usual", "limit", "ends"),
    [
        (Quantity.TILT, "%", 98, Limit(), (93, 100)),
        (Quantity.TILT, "deg", 28, Limit(), (23, 30)),
        (Quantity.DAMPER, "mA", 19, Limit(), (15.2, 20)),
        (Quantity.DAMPER, "%", 40, Limit(0, 100), (16, 64)),
        (Quantity.OXYGEN, "%", 3.4, Limit(2.6, 6), (2.6, 4.4)),
    ],
)
def test_a_run_stays_within_the_stops_and_does_not_fill_a_wide_limit(quantity, unit, usual, limit, ends):
    tag = Tag("x", unit=unit, quantity=quantity)
    rows = np.full((9, 1), float(usual))
    held = SimpleNamespace(
        control_tags=[tag], controls=[0], history=rows, rows_near=lambda _: rows, constraint_tags=()
    )
    settings = untuned().settings.with_limit("x", limit)
    low, _, high, _ = room_of(SimpleNamespace(unit=held), settings, 0, usual, 500)
    assert (low, high) == pytest.approx(ends)


@pytest.mark.parametrize("noise", [0.5, 0])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_furnace_test_does_not_step_the_reagent(noise):
    table = BOILER.history("load_curves", days=2)
    table[AMMONIA] = 0.2 * table["Load"] + np.random.default_rng(0).normal(0, noise, len(table))
    project = project_of(dataset_of(table), "NOx", ["Load", "O2", AMMONIA], ["O2", AMMONIA])
    assert (np.ptp(settings_of(planned(case_of(project))), axis=0) > 0).tolist() == [True, False]


def test_runs_are_spent_on_the_air_and_on_what_the_history_has_not_settled():
    settings = settings_of(planned(limited(boiler_case("ofa_loop")[0])))
    assert (np.ptp(settings, axis=0) > 0).tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("asked", "words"), [({"hours": 2}, "Allow 4 hours"), ({"loads": (900,)}, "has run from")]
)
def test_a_plan_that_cannot_be_made_says_what_it_needs(asked, words):
    with pytest.raises(InputError, match=words):
        planned(untuned(), **asked)


def test_a_test_leads_from_no_advice_to_most_of_the_possible_cut():
    assert not advice_at(untuned()).tasks
    verdict = judge_tuned(tuned()[0], BOILER, moments=3)
    assert verdict.cut > 0.85 * verdict.possible
    assert not verdict.raising
    effects = tuned()[1].findings.outputs[0].effects
    truths = true_slopes(BOILER, np.array([500, *plan().runs[0].settings]))
    assert [effect.per_unit for effect in effects] == pytest.approx(truths, rel=0.12)
    assert all(effect.low < truth < effect.high for effect, truth in zip(effects, truths, strict=True))
    assert {effect.basis for effect in effects} == {Basis.TEST}


def test_runs_are_found_when_skipped_short_reordered_and_amid_ordinary_operation():
    runs = disturbed(runs_of(plan()), 1)
    runs[2], runs[8] = runs[8], runs[2]
    before = BOILER.history("load_curves", days=1)
    table = pd.concat([before, BOILER.test(runs, start="2025-05-06")], ignore_index=True)
    case, day = evaluated(untuned(), table, plan=plan())
    assert sum(map(bool, day.planned)) >= len(runs) - 2
    assert any("not found" in warning for warning in day.findings.warnings)
    assert moves_of(advice_at(case)) == pytest.approx(moves_of(advice_at(tuned()[0])), rel=0.06)


def test_advice_says_that_it_rests_on_the_test_and_stops_away_from_its_load():
    case = tuned()[0]
    assert "the test of 2025-05-21" in advice_at(case).sentence
    far = advice_at(case, 380)
    assert not far.tasks
    assert "does not reach this load" in far.withheld["O2"]
    both = evaluated(untuned(), *(BOILER.test(runs_of(plan()), load) for load in (390, 530)))[0]
    assert len(advice_at(both, 460).moves) == 3


def test_advice_and_sliders_stay_within_the_tested_settings():
    narrow = limited(untuned(), O2=Limit(3.0, 3.6), OFA=Limit(38, 52))
    case = evaluated(untuned(), BOILER.test(runs_of(planned(narrow))))[0]
    moves = moves_of(advice_at(case))
    assert 2.9 < moves["O2"] < 3.1
    assert 50 < moves["OFA"] < 53
    sliders = what_if(replace(case, dataset=dataset_of(BOILER.test([{"minutes": 180, "settings": {}}]))))
    assert not sliders.trial(np.array([3.1, 50, np.nan])).outside
    assert sliders.trial(np.array([2.7, 50, np.nan])).outside


def test_a_unit_that_follows_the_advice_is_no_stranger_and_its_probe_is_still_watched():
    case = tuned()[0]
    followed = advice_at(case, **moves_of(advice_at(case)))
    assert not followed.tasks
    assert "outside" not in followed.obstacle
    assert not any("probe" in warning for warning in followed.warnings)
    table = BOILER.test([{"minutes": 480, "settings": {"O2": 2.7}}]).assign(O2=lambda t: t["O2"] + 0.6)
    assert "O2" not in moves_of(advice_on(case, gather_evidence(case.unit, silent), table))


def test_advice_stays_short_of_a_run_that_starved_the_flame():
    wide, runs = limited(untuned(), O2=Limit(2.2, 4.2)), runs_of(plan())
    runs[9]["settings"] = {"O2": 2.2, "OFA": 60}
    case, day = evaluated(wide, BOILER.test(runs))
    moves = moves_of(advice_at(case))
    assert day.table.starved.any()
    assert moves
    assert BOILER.co(500, moves.get("O2", 3.275), moves.get("OFA", 45.25), 0) < 200


def test_a_run_whose_co_is_over_its_range_counts_as_starved():
    table = BOILER.test(runs_of(plan())).astype({"CO": object})
    table.loc[60:90, "CO"] = ">500"
    with pytest.warns(InputWarning, match="whose CO was too high: 5 and 6"):
        api.evaluate(fitted(BOILER.history("load_curves", days=7)), table)


def test_a_run_sheet_goes_out_of_date_with_the_permit_that_it_names():
    assert not out_of_date(made := plan_test(untuned(), TuningSettings()), untuned())
    assert out_of_date(made, untuned().with_limit(300, 60))


def test_controls_that_only_moved_together_or_on_a_loop_get_no_effect():
    runs = [
        {"minutes": 30, "settings": {"O2": 3.3 - 0.4 * (n % 2), "OFA": 45 + 10 * (n % 2)}} for n in range(12)
    ]
    day = evaluated(untuned(), BOILER.test(runs))[1]
    assert {type(effect) for effect in day.findings.outputs[0].effects} == {Unknown}
    table = BOILER.test([{"minutes": 30, "settings": {"O2": 3.0 + 0.8 * (n % 2)}} for n in range(12)])
    table["OFA"] += 4 * lagged(table["O2"] - 3.4, 25) + 0.05 * lagged(table["NOx"] - 300, 25)
    case, day = evaluated(untuned(), table)
    assert "'OFA' answered" in day.findings.sentence
    assert not advice_at(case).tasks


def with_o2_trim(trimmed):
    """The plan's runs, with O2 where `trimmed(OFA, tilt)` takes it."""
    runs = runs_of(plan())
    for settings in (run["settings"] for run in runs):
        settings["O2"] = trimmed(settings["OFA"], settings["Tilt"])
    return BOILER.test(runs)


def test_an_o2_trim_on_co_spoils_only_the_staging_that_it_answered():
    day = evaluated(untuned(), with_o2_trim(lambda ofa, _: 3.3 + 0.02 * (ofa - 45)), plan=plan())[1]
    assert day.table.spoilt == ("O2", "OFA")
    assert [type(effect) for effect in day.findings.outputs[0].effects] == [Unknown, Unknown, Effect]
    assert any("'O2' answered" in warning for warning in day.findings.warnings)


@pytest.mark.parametrize("with_plan", [True, False])
def test_an_o2_trim_on_nox_spoils_the_whole_test(with_plan):
    table = with_o2_trim(lambda ofa, tilt: 3.3 + 0.02 * (ofa - 45) - 0.022 * tilt)
    assert evaluated(untuned(), table, plan=plan() if with_plan else None)[1].loops == ("O2",)


def test_co_that_only_the_test_measured_keeps_advice_from_the_run_that_starved_the_flame():
    runs = runs_of(plan())
    runs[9]["settings"] = {"O2": 2.2, "OFA": 60}
    case, day = evaluated(limited(without_co(), O2=Limit(2.2, 4.2)), BOILER.test(runs))
    moves = moves_of(advice_at(case))
    assert np.flatnonzero(day.table.starved).tolist() == [9]
    assert BOILER.co(500, moves["O2"], moves.get("OFA", 45.25), 0) < 200


def test_co_that_only_the_test_measured_takes_a_limit_and_has_a_profile_near_the_tested_load():
    case = evaluated(limited(without_co()), BOILER.test(runs_of(plan())))[0]
    case = replace(case, settings=with_limits(case, [("CO", (None, 50))], {}))
    found, advice = work_out_curves(case, TuningSettings()), advice_at(case)
    at_500 = [np.interp(500, found.breakpoints, curve.advised) for curve in found.curves]
    assert found.cuts.max() > 5
    assert max(BOILER.co(500, *at_500), advice.outcomes[1].expected) < 50
    assert np.isnan(found.profiles[1].advised[0])
    assert np.nanmax(found.profiles[1].advised) < found.profiles[1].high == 50
    assert Quantity.CO not in {each.quantity for each in found.unguarded}


def test_co_that_stayed_low_in_a_test_does_not_open_a_corner_that_no_run_tried():
    runs = runs_of(plan())
    for run, (o2, ofa) in zip(runs[1:-1], cycle([(2.9, 30), (4.1, 60), (3.3, 45), (4.1, 30)]), strict=False):
        run["settings"] |= {"O2": o2, "OFA": ofa}
    case = evaluated(limited(untuned(), CO=Limit(high=60)), BOILER.test(runs))[0]
    moves = moves_of(advice_at(case))
    assert moves
    assert moves.get("O2", 3.275) > 3 or moves.get("OFA", 45.25) < 55


def test_a_value_that_stands_through_each_test_shows_no_effect():
    case, name = tuned()[0], "CO"
    (table,) = case.unit.tests
    means = np.where(np.equal(table.names, name), 21.3, table.means)
    tests = tuple(replace(table, means=means + n * np.equal(table.names, name)) for n in (0, 1))
    assert not len(gather_evidence(replace(case.unit, tests=tests), silent).tested.drifts[1])


def test_a_noisy_output_is_called_slow_only_if_it_surely_is():
    random = np.random.default_rng(0)
    steps = np.repeat(random.normal(size=16), 15)
    fast, slow = (lagged(steps, minutes) for minutes in (1, 15))
    noisy = [fast + wander(random, len(steps), 0.8, 0.2) for _ in range(5)]
    assert max(settling_s(steps[:, None], each, 120, least=True) or 0 for each in noisy) < 600
    assert settling_s(steps[:, None], slow + random.normal(0, 0.03, len(steps)), 120, least=True) > 1800


def test_a_change_of_coal_while_the_runs_widen_is_not_taken_for_an_effect():
    table = BOILER.test(runs_of(plan()))
    table.loc[3 * len(table) // 16 :, "NOx"] += 40
    found = evaluated(untuned(), table)[1].findings.outputs[0]
    before = tuned()[1].findings.outputs[0]
    assert [e.per_unit for e in found.effects] == pytest.approx(
        [e.per_unit for e in before.effects], rel=0.05
    )
    assert found.drift - before.drift == pytest.approx(40, abs=5)


def test_a_test_overrules_a_history_that_had_the_effect_backwards():
    case = limited(boiler_case("steps")[0])
    table = BOILER.test(runs_of(planned(case, controls=CONTROLS))).assign(Tilt=lambda t: -t["Tilt"])
    case = evaluated(case, table)[0]
    assert advice_at(case).effects[2].high < 0
    assert "contradicted" in advice_at(case, 380).withheld["Tilt"]


def test_a_test_counts_once_and_a_run_can_be_left_out():
    day = tuned()[1]
    runs = [replace(run, used=number != 3) for number, run in enumerate(day.runs)]
    (again,) = evaluate_test(untuned(), [day], None, day.dataset, runs)
    assert again.findings.outputs[0].effects[0].moves == len(runs) - 1
    with pytest.raises(InputError, match="overlaps"):
        evaluate_test(untuned(), [], None, day.dataset, [replace(runs[0], end=runs[1].end), *runs[1:]])


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (BOILER.test([{"minutes": 300, "settings": {}}]), "holds no test"),
        (BOILER.test([{"minutes": 300, "settings": {}}]).drop(columns="NOx"), "no readings of 'NOx'"),
    ],
)
def test_a_file_without_a_test_is_refused(table, words):
    with pytest.raises(InputError, match=words):
        evaluated(untuned(), table)


def test_the_confirmation_run_is_proposed_and_gives_the_record():
    case, first = tuned()
    confirming = planned(case, confirm=True)
    tables = BOILER.test(runs_of(plan())), BOILER.test(runs_of(confirming), start="2025-05-22")
    found = evaluated(untuned(), *tables)[1].findings
    (record,) = found.records
    before, after = (BOILER.nox(500, *run.settings) for run in confirming.runs[:2])
    assert first.findings.confirmable
    assert not found.confirmable
    assert [tag.name for tag in record.tags[:3]] == ["NOx", "CO", "O2"]
    assert record.before[0] - record.after[0] == pytest.approx(before - after, rel=0.15)


def test_a_table_of_runs_at_several_loads_without_an_order_is_evidence_too():
    random = np.random.default_rng(0)
    points = np.column_stack([np.repeat([390, 520], 10), *(random.uniform(*LIMITS[n], 20) for n in CONTROLS)])
    means = np.column_stack([points, BOILER.nox(*points.T) + random.normal(0, 1, 20)])
    table = SteadyRuns(
        "a table", ("Load", *CONTROLS, "NOx"), means, 0 * means, 0 * means, None, np.zeros(20, bool)
    )
    evidence = gather_evidence(replace(untuned().unit, tests=(table,)), silent)
    point = np.array([520, 3.4, 44, 0])
    effects = evidence.near(point[None]).effects(point, 300)
    assert [effect.per_unit for effect in effects] == pytest.approx(true_slopes(BOILER, point), rel=0.15)


def test_dampers_that_act_in_opposite_ways_are_told_apart_and_the_next_plan_takes_those_left():
    names, random = [f"Damper {letter}" for letter in "ABCDEFGHIJKLMN"], np.random.default_rng(0)

    def logged(load, dampers, start):
        nox = lagged(100 + 0.4 * load - dampers[:, 4:6] @ [1.5, -1], 3) + random.normal(0, 2, len(load))
        table = pd.DataFrame(dampers + random.normal(0, 0.1, dampers.shape), columns=names)
        time = pd.date_range(start, periods=len(load), freq="2min")
        return table.assign(Load=load + random.normal(0, 1, len(load)), NOx=nox, Time=time)

    def run(test, start):
        dampers = np.repeat(
            [run.settings for run in test.runs], [run.minutes // 2 for run in test.runs], axis=0
        )
        return logged(np.full(len(dampers), 500), dampers, start)

    load = 470 + 80 * np.sin(np.arange(1500) / 115)
    past = dataset_of(logged(load, np.tile(load[:, None] / 10, 14), "2025-05-01"))
    project = project_of(past, "NOx", ["Load", *names], names, settings=replace(LINEAR, delays={}))
    case, day = evaluated(case_of(project), run(planned(case_of(project)), "2025-05-10"))
    effects = day.findings.outputs[0].effects
    assert [effect.per_unit for effect in effects[3:7]] == pytest.approx([0, -1.5, 1, 0], abs=0.2)
    moved = np.ptp(settings_of(planned(case)), axis=0) > 0
    assert moved.tolist() == [isinstance(effect, Unknown) for effect in effects] != [False] * 14


def test_the_feed_forward_table_holds_the_set_point():
    case = boiler_case("scr")[0]
    found = work_out_curves(replace(case, settings=replace(case.settings, hold=40)), TuningSettings())
    stack = [BOILER.stack_nox(dose.load, dose.inlet, dose.flow) for dose in found.feed_forward.doses]
    assert [curve.tag.name for curve in found.curves] == [AMMONIA]
    assert stack == pytest.approx([40] * 18, abs=4)
