"""Advice on a simulated boiler that is not as its history was."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from engine import api
from engine.advisor.actuators import SignalOffsets
from engine.advisor.optimisation.room import way_forward
from engine.advisor.settings import AdvisorSettings, Limit
from engine.core.progress import silent
from engine.effects.judge import gather_evidence
from tests.engine.advisor.boilers import case_of
from tests.engine.advisor.habits import advice_on, boiler_case, fitted, typed_limits
from tests.engine.advisor.operated import CONTROLS, Boiler

BOILER = Boiler(1)
ROWS = range(800, 2160, 170)


@cache
def later():
    return BOILER.history("steps", days=3, seed=1)


def guarded():
    return boiler_case("steps")


def altered(row, minutes, **changes):
    """The later days up to a row, with each tag's last readings passed through its change."""
    table = later().iloc[: row + 1].copy()
    for name, change in changes.items():
        table.loc[row + 1 - minutes // 2 :, name] = change(table.loc[row + 1 - minutes // 2 :, name])
    return table


def true_co(advice, row, probe_error=0.0):
    now, moves = later().iloc[row], {move.tag: move.end for move in advice.moves}
    moves = {name: value - probe_error * (name == "O2") for name, value in moves.items()}
    return BOILER.co(now["Load"], *(moves.get(name, now[name]) for name in CONTROLS))


@pytest.mark.parametrize("limits", [{"CO": Limit(high=100)}, {}])
def test_high_co_is_reported_as_read_and_stops_all_advice(limits):
    table = altered(1500, 26, CO=lambda values: 900.0)
    advice = advice_on(*guarded(), table, limits=limits)
    assert not advice.tasks
    assert "'CO' reads 900" in advice.obstacle
    assert [round(outcome.now) for outcome in advice.outcomes[1:]] == [900]


@pytest.mark.parametrize(("tag", "cell"), [("CO", ">2000"), ("CO", ">40"), ("NOx", ">500")])
def test_a_reading_over_its_range_stops_all_advice(tag, cell):
    table = later().iloc[:1501].astype({tag: object})
    table.loc[1490:, tag] = cell
    advice = api.advise(fitted(BOILER.history("steps", days=7)), table)
    assert not advice["moves"]
    assert re.match(f"'{tag}' (is over its analyser's range|reads 2,000)", advice["withheld"]["OFA"])


def test_a_limit_that_only_the_margin_reaches_is_not_said_to_be_passed():
    now = advice_on(*guarded(), later(), 1650, limits={}).outcomes[1].now
    advice = advice_on(*guarded(), later(), 1650, limits={"CO": Limit(high=now + 0.1)})
    assert "past" not in advice.obstacle
    assert advice.outcomes[1].expected <= now


def test_advice_that_co_holds_back_says_so():
    still = dict.fromkeys(("OFA", "Tilt"), Limit(step=0))
    held = (
        advice_on(*guarded(), later(), 1650, limits=still | {"CO": Limit(high=n)}) for n in range(15, 60, 2)
    )
    assert any("'CO' holds the cut back" in advice.obstacle for advice in held)


def test_a_probe_that_reads_high_does_not_starve_the_flame():
    for row in ROWS:
        table = altered(row, 720, O2=lambda values: values + 0.5)
        advice = advice_on(*guarded(), table, limits={"CO": Limit(high=100)})
        assert "O2" not in {move.tag for move in advice.moves if move.end < move.start}
        assert true_co(advice, row, 0.5) < max(100, true_co(advice_on(*guarded(), table, limits={}), row) + 1)
        assert any("probe" in warning for warning in advice.warnings)


def test_without_a_model_or_a_typed_limit_co_stays_below_its_default_ceiling():
    advised = [(advice_on(*boiler_case("steps"), later(), row, limits={}), row) for row in ROWS]
    assert any(move.tag == "O2" for advice, _ in advised for move in advice.moves)
    assert max(true_co(advice, row) for advice, row in advised) < 200


@pytest.mark.parametrize(
    ("load", "words"),
    [
        (lambda v: np.linspace(120, 400, len(v)), "starting up"),
        (lambda v: np.linspace(370, 540, len(v)), "steady"),
    ],
)
def test_no_advice_comes_in_a_start_up_or_a_fast_ramp(load, words):
    table = altered(1500, 90 if words == "starting up" else 30, Load=load)
    advice = advice_on(*boiler_case("steps"), table, limits=typed_limits())
    assert not advice.tasks
    assert words in advice.obstacle


def faceplates_of(habit, limits):
    return SignalOffsets(replace(boiler_case(habit)[0], settings=AdvisorSettings(limits=limits))).at_load(400)


@pytest.mark.parametrize(("habit", "place"), [("o2_loop", 0), ("ofa_loop", 1), ("steps", 2)])
@pytest.mark.parametrize("limits", [{}, typed_limits()])
def test_a_step_test_keeps_to_the_limits_or_else_the_history_at_its_load(habit, place, limits):
    name, evidence, past = CONTROLS[place], boiler_case(habit)[1], BOILER.history(habit)
    past = past[abs(past["Load"] - past["Load"].quantile(0.1)) < 15]
    point = past[[tag.name for tag in evidence.unit.tags]].median().to_numpy()
    test = way_forward(evidence, faceplates_of(habit, limits), place, point)
    low, high = map(float, re.search(r"to (\S+) and to (\S+) in turn", test).groups())
    floor, ceiling = limits[name].bounds if limits else (past[name].min(), past[name].max())
    assert floor <= low < high <= ceiling + (0.8 if name == "O2" and not limits else 0)


def test_a_control_that_never_leaves_its_load_curve_is_tested_a_step_either_way():
    evidence = boiler_case("load_curves")[1]
    told = way_forward(evidence, faceplates_of("load_curves", {}), 1, evidence.responses[0].form.usual)
    assert "to 36 and to 54 in turn" in told


def test_efficiency_counts_the_steam_temperature_that_advice_gives_up():
    steam = "Reheat steam temperature"
    past, now = (
        t.assign(**{steam: 540 + 0.8 * t["Tilt"]}) for t in (BOILER.history("steps", days=7), later())
    )
    case = case_of(fitted(past, outputs=[steam]))
    limits = {"O2": Limit(step=0), "OFA": Limit(step=0), steam: Limit(525)}
    row = int(np.argmax(now["Tilt"].rolling(10).min()[200:])) + 200
    advice = advice_on(case, gather_evidence(case.unit, silent), now, row, limits=limits)
    (move,) = advice.moves
    assert advice.efficiency == pytest.approx(0.023 * 0.8 * (move.end - move.start), rel=0.2)
