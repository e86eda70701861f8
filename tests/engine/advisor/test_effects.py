"""Effects and advice on a simulated boiler whose controls answer NOx or the coal."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from engine.advisor.optimisation.advice import advise_from
from engine.advisor.optimisation.surface import surface_at
from engine.core.progress import silent
from engine.core.series import evenly
from engine.effects.effect import Unknown
from engine.effects.judge import gather_evidence
from tests.benchmarks.station_advice import knob
from tests.engine.advisor import station
from tests.engine.advisor.boilers import LINEAR, case_of, project_of
from tests.engine.advisor.habits import UNKNOWABLE, boiler_case, dataset_of, fitted, judge_advice
from tests.engine.advisor.operated import CONTROLS, HABITS, Boiler, lagged


@pytest.mark.parametrize("habit", HABITS)
def test_an_effect_is_near_the_truth_or_is_not_given(habit):
    _, evidence = boiler_case(habit)
    usual = evidence.responses[0].form.usual
    for effect, step in zip(evidence.usual_effects(), np.eye(4)[1:] / 100, strict=True):
        truth = 100 * (Boiler(1).nox(*usual + step) - Boiler(1).nox(*usual))
        if effect.tag.name in UNKNOWABLE.get(habit, ()):
            assert isinstance(effect, Unknown)
        else:
            assert effect.per_unit == pytest.approx(truth, rel=0.25)
            assert effect.low * effect.high > 0


@pytest.mark.parametrize("habit", [habit for habit in HABITS if habit != "load_curves"])
def test_no_move_raises_nox_and_most_of_the_possible_cut_is_gained(habit):
    moments = judge_advice(habit, 1, moments=8)
    assert not any(moment.raising for moment in moments)
    assert sum(moment.cut for moment in moments) > 0.7 * sum(moment.possible for moment in moments)
    assert np.mean([abs(m.cut - m.promised) <= m.margin for m in moments if m.moves]) >= 0.75


def test_controls_on_their_load_curves_get_step_tests():
    advice = advise_from(*reversed(boiler_case("load_curves")))
    assert not advice.tasks
    assert tuple(advice.step_tests) == CONTROLS


def evidence_on(table):
    return gather_evidence(case_of(fitted(table)).unit, silent)


def test_an_effect_against_physics_is_not_believed():
    table = Boiler(1).history("steps", days=7)
    known = evidence_on(table.assign(OFA=88 - table["OFA"])).controls[1]
    assert isinstance(known.effect, Unknown)
    assert "against physics" in known.doubt


def test_a_historian_s_deadband_does_not_turn_a_loop_into_moves():
    table = Boiler(1).history("ofa_loop", days=7)
    assert not evidence_on(table.assign(OFA=table["OFA"].round())).controls[1].is_known


def test_two_probes_in_one_duct_share_one_effect():
    table = Boiler(1).history("steps", days=7)
    twin = table["O2"] + np.random.default_rng(0).normal(0.2, 0.03, len(table))
    evidence = evidence_on(table.assign(**{"O2 B": twin}))
    _, _, oxygen = evidence.usual_effects()
    assert oxygen.per_unit == pytest.approx(boiler_case("steps")[1].usual_effects()[0].per_unit, rel=0.15)


def quick_case(table, target, inputs, controls, units=None):
    quick = replace(LINEAR, delays=dict.fromkeys(inputs, (1,)))
    case = case_of(project_of(dataset_of(table, units), target, inputs, controls, settings=quick))
    return case, gather_evidence(case.unit, silent)


@cache
def station_case():
    table, state = station.simulate(1, 12)
    table = table.filter(regex="POWER|FEEDER|DMPR|O2|CO |SCR A INLET")
    units = dict(name[:-1].split(" (") for name in table)
    table = table.set_axis(list(units), axis=1).reset_index(names="Time")
    controls = [f"{name} POS" for name in station.DAMPERS] + ["O2 mean"]
    inputs = [name for name in units if "POWER" in name or "FEEDER" in name] + controls
    return *quick_case(table, "SCR A INLET NOX", inputs, controls, units), state


def test_advice_on_a_unit_as_its_historian_shows_it_gains_keeps_its_promise_and_keeps_co_down():
    case, evidence, state = station_case()
    span, found = state[["load", "purge"]].rolling(30), []
    steady = np.flatnonzero(((span.max() - span.min()) < [12, 0.005]).all(axis=1))
    for row in evenly(steady[steady > 600], 6).tolist():
        advice = advise_from(evidence, replace(case, dataset=case.dataset.between(row - 600, row + 1)))
        now = state.iloc[row].to_dict()
        moved = {knob(move.tag): now[knob(move.tag)] + move.end - move.start for move in advice.moves}
        (nox, co, _), (then, co_then, _) = station.furnace(now), station.furnace(now | moved)
        assert co_then <= max(co, 200)
        found.append(
            (nox - then, station.possible_cut(now, 200), abs(nox - then - advice.cut) <= advice.margin)
        )
    cuts, possible, held = np.transpose(found)
    assert cuts.min() >= 0
    assert cuts.sum() > 0.4 * possible.sum()
    assert held.mean() >= 0.8


def test_effects_on_nox_and_co_are_found_on_a_unit_as_its_historian_shows_it():
    case, evidence, state = station_case()
    assert -evidence.responses[1].log_floor == pytest.approx(12, rel=0.1)
    # At high load, from near CO's base to well up its knee.
    row = int(np.argmin(np.hypot(state["load"] - 550, state["CO"] - 30)))
    now, point = state.iloc[row].to_dict(), case.unit.history[[row]]
    moves = {"O2": -0.4, "SOFA 1 DMPR": 8, "SOFA 2 DMPR": 8, "SOFA 3 DMPR": 8}
    moved = point + np.array([0] * 6 + [moves.get(name, 0) for name in (*station.DAMPERS, "O2")])
    before, after = station.furnace(now), station.furnace(now | {k: now[k] + by for k, by in moves.items()})
    nox, co = (r.after(level, point, moved)[0] for r, level in zip(evidence.responses, before, strict=False))
    assert before[0] - nox == pytest.approx(before[0] - after[0], rel=0.2)
    assert co == pytest.approx(after[1], rel=0.35)
    assert not any(known.doubt for known in evidence.controls[-3:])
    # Its position slips hundreds of times.
    assert 10 < evidence.controls[1].moves < 30


def stepped(random, rows, size, stay):
    return np.repeat(random.uniform(-size, size, rows), random.integers(stay // 2, 2 * stay, rows))[:rows]


@pytest.mark.parametrize(("late_rows", "coal_minutes"), [(0, 20), (5, 20)])
def test_a_control_that_is_stepped_when_the_coal_changes_has_no_known_effect(late_rows, coal_minutes):
    table = Boiler(1).history("steps", days=7)
    coal = stepped(np.random.default_rng(0), len(table), 30, 200)
    tilt = -np.roll(coal, late_rows) / 3
    others = table[["Load", "O2", "OFA"]].to_numpy().T
    table["NOx"] += lagged(Boiler(1).nox(*others, tilt) - Boiler(1).nox(*others, table["Tilt"]), 4)
    table = table.assign(Tilt=tilt, NOx=table["NOx"] + lagged(coal, coal_minutes)).drop(columns="CO")
    *free, answering = quick_case(table, "NOx", ["Load", *CONTROLS], CONTROLS)[1].controls
    assert answering.moves > 10
    assert "new coal" in answering.doubt
    assert not any(known.doubt for known in free)


def slow_plant(minutes, fading=0.0):
    """A flow that goes with the square of a valve's opening."""
    random, table = np.random.default_rng(2), Boiler(1).history("steps", days=10)[["Time", "Load"]]
    valve = 50 + stepped(random, len(table), 40, 250)
    flow = lagged(valve**2 / 50, minutes) - fading * lagged(valve**2 / 50, 300)
    table = table.assign(Valve=valve, Flow=flow + 200 * fading + random.normal(0, 0.3, len(table)))
    return quick_case(table, "Flow", ["Load", "Valve"], ["Valve"])


def test_a_response_of_hours_is_followed_to_its_end_and_no_negative_flow_is_promised():
    case, evidence = slow_plant(200)
    (effect,), valve = evidence.usual_effects(), evidence.responses[0].form.usual[1]
    assert effect.per_unit == pytest.approx(2 * valve / 50, rel=0.3)
    nearly_shut = replace(surface_at(evidence, case.unit.history[-1:]), levels=np.array([[5.0]]))
    assert nearly_shut.outputs(nearly_shut.present[None] - 20).item() == 0


@pytest.mark.parametrize(("minutes", "fading"), [(900, 0), (4, 0.8)])
def test_a_transient_is_not_taken_for_the_steady_gain(minutes, fading):
    (known,) = slow_plant(minutes, fading)[1].controls
    assert "still changing" in known.doubt
