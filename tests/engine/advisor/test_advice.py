import itertools
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from engine.advisor.optimisation.advice import advise, advise_from
from engine.advisor.optimisation.what_if import what_if
from engine.advisor.settings import AdvisorSettings, Limit
from engine.core.errors import InputError
from engine.core.progress import silent
from engine.effects.judge import gather_evidence
from engine.importing.dataset import Column
from engine.simulator.equations import steady_co, steady_nox
from engine.simulator.settings import ControlChange, FrozenSensor
from engine.simulator.tags import CO, COAL, INPUTS, LOAD, NOX, O2, OVERFIRE, TILT, WINDBOX
from tests.engine.advisor.boilers import (
    LIMITS,
    at,
    boiler_project,
    case_of,
    changed,
    history,
    later,
    project_of,
    true_inputs,
    until,
)

HOURS = range(7, 72, 8)


@cache
def evidence():
    return gather_evidence(case_of(boiler_project()).unit, silent)


def advice_at(hours, dataset=None, **settings):
    return advise_from(
        evidence(), case_of(boiler_project(), dataset or later().dataset, replay=until(hours), **settings)
    )


@cache
def advised():
    return [(advice_at(hour), true_inputs(later(), at(hour))) for hour in HOURS]


def moves_of(advice):
    return {move.tag: move.end for move in advice.moves}


def test_advice_gains_most_of_the_true_best_cut_and_promises_what_it_gains():
    grid = np.array(
        list(itertools.product(*(np.linspace(*LIMITS[c].bounds, 17) for c in (O2, OVERFIRE, TILT))))
    )
    best, gained, promised = 0, 0, 0
    for advice, now in advised():
        tried = now | dict(zip((O2, OVERFIRE, TILT), grid.T, strict=True))
        best += max(steady_nox(now) - steady_nox(tried)[steady_co(tried) <= 90].min(), 0)
        gained += steady_nox(now) - steady_nox(now | moves_of(advice))
        promised += advice.cut
    assert gained > 0.7 * best
    assert promised == pytest.approx(gained, rel=0.3)


def test_a_linear_model_s_margin_allows_for_the_curves_that_it_cannot_see():
    project = project_of(history().dataset, outputs=[CO])
    known, held = gather_evidence(case_of(project).unit, silent), []
    for hour in range(5, 72, 3):
        advice = advise_from(known, case_of(project, later().dataset, replay=until(hour), limits=LIMITS))
        if advice.tasks:
            now = true_inputs(later(), at(hour))
            cut = steady_nox(now) - steady_nox(now | moves_of(advice))
            assert cut > 0
            held.append(abs(cut - advice.cut) <= advice.margin)
    assert len(held) >= 10
    assert np.mean(held) >= 0.85


def test_advice_never_raises_nox_or_breaks_a_limit():
    for advice, now in filter(lambda pair: pair[0].tasks, advised()):
        after = now | moves_of(advice)
        assert steady_nox(after) < steady_nox(now)
        assert steady_co(after) <= 90
        assert all(LIMITS[name].low <= after[name] <= LIMITS[name].high for name in moves_of(advice))


def test_every_control_is_moved_or_has_a_reason():
    for advice, _ in advised():
        assert sorted([*moves_of(advice), *advice.withheld]) == sorted([O2, OVERFIRE, TILT, WINDBOX])


def test_a_control_tied_to_load_gets_a_step_test_instead_of_advice():
    for advice, _ in advised():
        assert "together with 'Generator load'" in advice.withheld[WINDBOX]
        assert "test" in advice.step_tests[WINDBOX]


@pytest.mark.parametrize("tie", ["bent", "lagging", "noisy"])
def test_a_tie_to_load_is_seen_through_a_curve_a_lag_or_noise(tie):
    simulation = history(days=8, tied_to_load=(OVERFIRE,))
    load, random = simulation.truth[LOAD], np.random.default_rng(0)
    damper = {
        "bent": 30 + 40 * np.exp(-(((load - 450) / 90) ** 2)),
        "lagging": np.convolve(np.pad(load, (3, 0), "edge"), np.ones(4) / 4, "valid") / 10,
        "noisy": load / 10 + random.normal(0, 2, len(load)),
    }[tie]
    unit = case_of(project_of(changed(simulation.dataset, OVERFIRE, lambda _: damper))).unit
    doubted = [
        tag.name
        for tag, c in zip(unit.control_tags, gather_evidence(unit, silent).controls, strict=True)
        if c.doubt
    ]
    assert OVERFIRE in doubted
    assert O2 not in doubted


def test_many_steps_in_the_history_settle_the_doubt_and_one_does_not():
    def doubt(*faults):
        unit = case_of(project_of(history(tied_to_load=(O2,), faults=faults).dataset)).unit
        return gather_evidence(unit, silent).controls[0].doubt

    steps = [ControlChange(250 + step * 2 / 3, 2 / 3, tag=O2, by=0.25 * (-1) ** step) for step in range(12)]
    assert doubt(ControlChange(150, tag=O2, by=0.5))
    assert not doubt(*steps)


def test_air_flow_that_follows_o2_moves_with_it():
    simulation = history(days=8)
    truth = simulation.truth
    air = Column("Total air flow", 8.0 * truth[COAL] * 21 / (21 - truth[O2]), "t/h")
    dataset = replace(simulation.dataset, columns=(*simulation.dataset.columns, air))
    advice = advise(case_of(project_of(dataset, inputs=[*INPUTS, air.name]), limits={O2: Limit(2.6, 4)}))
    now = {name: truth[name][-1] for name in INPUTS}
    assert O2 in moves_of(advice)
    assert advice.cut == pytest.approx(steady_nox(now) - steady_nox(now | moves_of(advice)), rel=0.35)


def test_largest_steps_are_kept():
    steps = {O2: 0.15, OVERFIRE: 4, TILT: 5}
    tasks = [
        task
        for hour in HOURS[:4]
        for task in advice_at(hour, limits={name: Limit(step=step) for name, step in steps.items()}).tasks
    ]
    assert tasks
    assert all(abs(task.end - task.start) <= steps[task.tag] + 1e-6 for task in tasks)


def test_without_limits_advice_stays_where_the_unit_has_run():
    past = history().truth
    for hour in HOURS[:4]:
        now = true_inputs(later(), at(hour))
        after = now | moves_of(advice_at(hour, limits={}))
        alike = np.abs(past[LOAD] - now[LOAD]) < 40
        assert after[O2] >= past[O2][alike].min() - 0.05
        assert steady_co(after) <= max(200, steady_co(now))


def test_no_task_on_the_way_breaks_a_limit_that_held():
    for advice, now in advised():
        state = dict(now)
        for task in advice.tasks:
            state[task.tag] = task.end
            assert steady_co(state) <= max(90, steady_co(now))
            assert task.wait.endswith("min")
            assert task.go_back.startswith("Go back to")


def test_a_limit_that_cannot_be_kept_withholds_all_advice():
    advice = advice_at(30, limits={CO: Limit(high=3)})
    assert not advice.tasks
    assert "'Stack CO'" in advice.obstacle
    assert advice.nox.expected == advice.nox.now


def test_a_gain_within_the_noise_is_withheld():
    advice = advice_at(23, limits={O2: Limit(step=0), OVERFIRE: Limit(step=3), TILT: Limit(step=0)})
    assert not advice.tasks
    assert "within the noise" in advice.withheld[OVERFIRE]
    assert OVERFIRE in advice.step_tests


def test_a_model_without_skill_gives_no_advice():
    noise = changed(history(days=5).dataset, NOX, lambda values: np.random.default_rng(0).permutation(values))
    advice = advise(case_of(project_of(noise)))
    assert not advice.tasks
    assert any("is of no use" in warning for warning in advice.warnings)


@pytest.mark.parametrize(
    ("dataset", "words"),
    [
        (later(FrozenSensor(28, tag=O2)).dataset, "'Economiser outlet O2' is frozen"),
        (
            changed(later().dataset, TILT, lambda v: np.where(np.arange(len(v)) > 400, np.nan, v)),
            "no usable reading",
        ),
        (
            changed(later().dataset, LOAD, lambda values: values + 250),
            "training data: 'Generator load' was about",
        ),
    ],
)
def test_readings_that_cannot_be_trusted_withhold_advice(dataset, words):
    advice = advice_at(30, dataset)
    assert not advice.tasks
    assert words in advice.obstacle


def test_less_oxygen_gains_efficiency_along_the_trade_off():
    def slope(price):
        case = case_of(boiler_project(), later().dataset, replay=until(23), o2_price=price)
        first, *_, last = advise_from(evidence(), case, traced=True).trade_off
        assert first.nox < last.nox
        return (last.efficiency - first.efficiency) / (last.oxygen - first.oxygen)

    # More air also warms the steam and burns the CO, which gives back a part of its price.
    assert -0.25 < slope(0.25) < -0.15
    assert slope(0.5) - slope(0.25) == pytest.approx(-0.25, abs=0.01)


def test_the_sliders_agree_with_the_advice():
    case = case_of(boiler_project(), later().dataset, replay=until(23))
    advice, sliders = advice_at(23), what_if(case, evidence())
    trial = sliders.trial(
        np.array([moves_of(advice).get(tag.name, np.nan) for tag in case.unit.control_tags])
    )
    assert trial.outputs.tolist() == pytest.approx([outcome.expected for outcome in advice.outcomes])
    assert not trial.outside
    assert sliders.trial(np.array([1.0, np.nan, np.nan, np.nan])).outside


def test_a_guard_gives_the_same_advice_with_and_without_a_model():
    project = boiler_project().with_study(lambda study: study.without(study.chosen[CO]))
    advice = advise(case_of(project, later().dataset, replay=until(23)), traced=False)
    assert moves_of(advice) == pytest.approx(moves_of(advice_at(23)), rel=0.1)


def test_crossed_limits_are_refused():
    with pytest.raises(InputError, match="above its high limit"):
        AdvisorSettings().with_limit(O2, Limit(4, 3))
