"""A default test on the simulated station, whose controls never left their curves."""

import re
from functools import cache

import numpy as np
import pytest

from engine import api
from engine.core.progress import silent
from engine.effects.judge import gather_evidence
from tests.benchmarks.station_advice import CO, INLET, followed, knob, runs_of
from tests.engine.advisor import station

pytestmark = pytest.mark.filterwarnings("ignore::engine.core.errors.InputWarning")


@cache
def planned():
    history = station.simulate(1, 3, biased=False)[0].filter(regex="^(?!.*(NH3|OUTLET|STACK|SCR B))")
    return api.plan(api.fit(history, target=INLET, kind="linear"), load=540)


@cache
def day():
    runs = runs_of(planned(), first=180)
    historian, state = station.simulate(3, 0.5, runs=runs, biased=False)
    return historian[120 : runs[-1][1]].shift(5, "D"), state[runs[0][0] : runs[-1][1]]


def test_a_default_plan_needs_no_limits_keeps_co_down_and_says_what_allows_each_run():
    runs = planned()["runs"]
    assert np.ptp([list(run["settings"].values()) for run in runs], axis=0).all()
    assert station.furnace(day()[1])[1].max() < 300
    assert all(0 < run["only_below"][CO] <= 200 for run in runs if run["purpose"] != "Baseline")


def test_it_is_found_in_full_settles_the_air_and_leads_to_safe_advice():
    historian, state = day()
    found = api.evaluate(planned().project, historian)
    assert [run["planned"] for run in found["runs"] if run["planned"]] == list(
        range(1, len(planned()["runs"]) + 1)
    )
    effects = {knob(tag): effect for tag, effect in found["effects"].items()}
    assert max(effects[f"SOFA {n} DMPR"]["high"] for n in (1, 2, 3)) < 0 < effects["O2"]["low"]
    unit = found.project.advisor.case(found.project.data, found.project.study).unit
    followers = dict(zip(unit.tags, gather_evidence(unit, silent).tested.followers.T, strict=True))
    assert [each.any() for tag, each in followers.items() if "SOOT" in tag.name] == [False]
    advice = followed(found.project, [(historian, state.iloc[-1].to_dict())]).iloc[0]
    assert advice.cut > 5
    assert advice.held
    assert advice.co < 200


def test_the_drift_of_co_is_given_at_the_level_that_the_test_itself_read():
    project = planned().project
    for seed, plan in ((2, api.plan(project, load=300)), (4, planned())):
        runs = runs_of(plan, first=180)
        historian = station.simulate(seed, 0.5, runs=runs, biased=False)[0].shift(2 + seed, "D")
        project = (found := api.evaluate(project, historian[120 : runs[-1][1]])).project
    assert 0 < found["drift"][CO] < found["runs"][-1]["outputs"][CO]


def test_a_guard_that_is_already_past_its_default_limit_does_not_break_the_test_off():
    history = station.simulate(1, 2, biased=False)[0].filter(regex="^(?!.*(NH3|OUTLET|STACK|SCR B|SEC))")
    history["NH3 SLIP (ppm)"] = (
        5 - history["GEN ACTIVE POWER (MW)"] / 150 + np.sin(np.arange(len(history))) / 9
    )
    project = api.fit(history, target=INLET, kind="linear")
    for limits, ceiling, remedy in (({}, r"3\.\d+", "not get worse"), ({"NH3 SLIP": (None, 3)}, "3", "Mend")):
        plan = api.plan(project, load=230, limits=limits)
        assert re.search(rf"at most {ceiling} ppm", " ".join(plan["aborts"]))
        assert remedy in plan["notes"][0]
