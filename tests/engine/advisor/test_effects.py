"""Effects and advice on a simulated boiler whose controls answer NOx or the coal."""

import numpy as np
import pytest

from engine.advisor.optimisation.advice import advise_from
from engine.core.progress import silent
from engine.effects.effect import Unknown
from engine.effects.judge import gather_evidence
from tests.engine.advisor.boilers import case_of
from tests.engine.advisor.habits import UNKNOWABLE, boiler_case, fitted, judge_advice
from tests.engine.advisor.operated import CONTROLS, HABITS, Boiler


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
