"""A simulated boiler whose export has a demand beside a damper's position, and a bias for O2."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest

from engine import api
from engine.advisor.optimisation.advice import advise
from engine.advisor.optimisation.what_if import what_if
from engine.advisor.settings import Limit
from engine.advisor.state import out_of_date
from engine.core.errors import InputError
from engine.plant.tag import Aspect
from tests.engine.advisor.operated import Boiler, on_curves
from tests.support import saved_and_reopened

pytestmark = pytest.mark.filterwarnings("ignore::engine.core.errors.InputWarning")
BOILER = Boiler(1)
BIAS, SET_POINT, DEMAND, POSITION = "O2 bias", "O2 SP", "OFA demand", "OFA position"
SLACK = 5.0  # The damper's position reads this much less than its demand.
FLOOR = {"O2": (2.5, None)}


def exported(table):
    bias = table["O2"] - on_curves(table["Load"].to_numpy())[0]
    signals = {BIAS: bias, SET_POINT: table["O2"], DEMAND: table["OFA"] + SLACK}
    return table.assign(**signals).rename(columns={"OFA": POSITION}).drop(columns="CO")


@cache
def history():
    return exported(BOILER.history("steps", days=7))


@cache
def project():
    return api.fit(history(), "NOx", kind="linear")


@cache
def later():
    return exported(BOILER.history("steps", days=2, seed=1))[:600]


def test_moves_name_the_tags_that_are_set_and_truly_give_the_promised_cut():
    advice, now = api.advise(project(), later(), limits=FLOOR), later().iloc[-1]
    moves = advice["moves"]
    assert {BIAS, DEMAND} <= set(moves) <= set(advice["effects"]) == {BIAS, DEMAND, "Tilt"}
    assert [moves[tag]["from"] for tag in (BIAS, DEMAND)] == pytest.approx([now[BIAS], now[DEMAND]])
    oxygen = now["O2"] + moves[BIAS]["to"] - now[BIAS]
    after = oxygen, moves[DEMAND]["to"] - SLACK, moves.get("Tilt", {"to": now["Tilt"]})["to"]
    cut = BOILER.nox(*now[["Load", "O2", POSITION, "Tilt"]]) - BOILER.nox(now["Load"], *after)
    assert cut == pytest.approx(advice["nox_now"] - advice["nox_expected"], abs=advice["margin"])


def test_each_limit_is_on_the_scale_of_the_signal_that_it_names():
    now = later().iloc[-1]
    floor, ceiling = round(now[BIAS] - 0.15, 2), round(now[DEMAND] + 4)
    moves = api.advise(project(), later(), limits={BIAS: (floor, None), DEMAND: (None, ceiling)})["moves"]
    assert floor <= moves[BIAS]["to"] < floor + 0.03
    assert moves[DEMAND]["to"] == ceiling
    limits = {"o2": (now["O2"] - 0.15, None), POSITION: (None, ceiling - SLACK)}
    same = api.advise(project(), later(), limits=limits)["moves"]
    assert (same[BIAS]["to"], same[DEMAND]["to"]) == pytest.approx((floor, ceiling), abs=0.02)
    stepped = api.advise(project(), later(), steps={"OFA": 3})["moves"][DEMAND]
    assert 2 < stepped["to"] - stepped["from"] <= 3


@pytest.mark.parametrize(("lacking", "named"), [([BIAS], SET_POINT), ([BIAS, SET_POINT], "O2")])
def test_an_export_without_the_setting_is_advised_under_a_signal_that_it_has(lacking, named):
    move = api.advise(project(), later().drop(columns=lacking), limits=FLOOR)["moves"][named]
    assert 2.5 <= move["to"] < move["from"] == pytest.approx(later()["O2"].iloc[-1], abs=0.05)


def test_a_damper_that_does_not_follow_its_demand_is_not_moved():
    advice = api.advise(project(), later().assign(**{DEMAND: later()[DEMAND] + 20}), limits=FLOOR)
    assert "Check that its drive" in advice["withheld"][DEMAND]
    assert DEMAND not in advice["moves"]


def test_a_demand_on_another_scale_is_not_named_and_takes_no_limit():
    table = history().assign(**{DEMAND: history()[DEMAND] / 100})
    other = api.fit(table, "NOx", kind="linear")
    assert POSITION in api.advise(other, table)["effects"]
    with pytest.raises(InputError, match=f"Give the limit for '{POSITION}'"):
        api.advise(other, table, limits={DEMAND: (0.3, 0.6)})


@pytest.mark.parametrize("scale", [0.2, -1.0, 12.0, 0.0])
def test_a_bias_that_is_not_shown_to_add_to_its_signal_is_not_named(scale):
    old, new = (table.assign(**{BIAS: scale * table[BIAS]}) for table in (history(), later()))
    moves = api.advise(api.fit(old, "NOx", kind="linear"), new, limits=FLOOR)["moves"]
    assert BIAS not in moves
    assert 2.5 <= moves[SET_POINT]["to"] < moves[SET_POINT]["from"]


def test_a_bias_is_found_to_add_to_the_mean_of_two_probes():
    def probed(table):
        return table.assign(**{"O2 A": table["O2"] + 0.2, "O2 B": table["O2"] - 0.2}).drop(columns="O2")

    fitted = api.fit(probed(history()), "NOx", kind="linear")
    move = api.advise(fitted, probed(later()), limits={BIAS: (-0.5, None)})["moves"][BIAS]
    assert -0.5 <= move["to"] < -0.45


@pytest.mark.parametrize(("rows", "words"), [(3, "just been moved"), (60, "Check that its drive")])
def test_a_bias_that_o2_has_not_followed_is_not_lowered_again(rows, words):
    table = later().drop(columns=SET_POINT)
    table.loc[table.index[-60:], BIAS] = table[BIAS].iloc[-1]
    table.loc[table.index[-rows:], BIAS] -= 0.6
    assert words in api.advise(project(), table, limits={"O2": (3.0, None)})["withheld"][BIAS]


@pytest.mark.parametrize("command", [api.curves, partial(api.plan, load=540)])
def test_limits_on_two_signals_that_conflict_at_a_load_are_refused(command):
    with pytest.raises(InputError, match=f"'O2' and the high limit of '{BIAS}' cannot both be kept at 5"):
        command(project(), limits={"O2": (3.3, None), BIAS: (-0.1, 0.1)})


def test_a_limit_on_a_tag_that_has_left_its_actuator_is_refused_until_it_is_cleared():
    apart = project().data.recipe.tag(DEMAND).stating(Aspect.ACTUATOR, actuator="")
    settings = project().advisor.settings.with_limit(DEMAND, Limit(high=50))
    corrected = project().with_data(lambda data: replace(data, recipe=data.recipe.with_tag(apart)))
    corrected = corrected.with_advisor(lambda state: replace(state, settings=settings))
    with pytest.raises(InputError, match=f"'{DEMAND}' is no signal of any control"):
        api.advise(corrected, later())
    assert POSITION in api.advise(corrected, later(), limits={DEMAND: (None, None)})["moves"]


def test_a_model_with_every_signal_and_stack_oxygen_as_controls_moves_each_actuator_once():
    old, new = (table.assign(**{"Stack O2": table["O2"] + 2}) for table in (history(), later()))
    controls = ["O2", SET_POINT, BIAS, "Stack O2", POSITION, DEMAND, "Tilt"]
    every = api.fit(old, "NOx", kind="linear", inputs=["Load", *controls], controls=controls)
    advice, plain = (api.advise(each, new, limits=FLOOR) for each in (every, project()))
    assert set(advice["effects"]) == {BIAS, DEMAND, "Tilt"}
    assert advice["moves"][DEMAND]["to"] == pytest.approx(plain["moves"][DEMAND]["to"], abs=3)


def test_a_run_sheet_of_biases_reaches_the_limits_of_o2_and_is_found_again_in_its_test():
    planned = api.plan(project(), controls=[SET_POINT, "OFA"], limits={"O2": (3.0, 4.0)}, load=500, hours=5)
    runs = planned["runs"]
    for run in runs:
        settings = run["settings"]
        run["settings"] = {"O2": on_curves(500)[0] + settings[BIAS], "OFA": settings[DEMAND] - SLACK}
    oxygen = [run["settings"]["O2"] for run in runs]
    assert (min(oxygen), max(oxygen)) == pytest.approx((3.0, 4.0), abs=0.03)
    found = api.evaluate(saved_and_reopened(planned.project), exported(BOILER.test(runs)))
    assert sum(run["planned"] is not None for run in found["runs"]) >= len(runs) - 2
    assert {BIAS, DEMAND} <= set(found["effects"])


def test_curves_give_set_points_and_keep_a_limit_on_the_bias():
    found = api.curves(project(), limits={BIAS: (-0.1, None), DEMAND: (None, 60)}, breakpoints=3)
    assert set(found["curves"]) == {SET_POINT, DEMAND, "Tilt"}
    loads, oxygen = np.transpose(found["curves"][SET_POINT])
    assert (oxygen - on_curves(loads)[0]).min() == pytest.approx(-0.1, abs=0.05)
    assert max(demand for _, demand in found["curves"][DEMAND]) <= 60


def test_a_correction_after_training_is_heeded_and_outdates_the_advice():
    def case_of(plant):
        return project().advisor.case(plant, project().study)

    plant = project().data
    advice = advise(case_of(plant), traced=False)
    apart = plant.recipe.tag(DEMAND).stating(Aspect.ACTUATOR, actuator="")
    corrected = case_of(replace(plant, recipe=plant.recipe.with_tag(apart)))
    assert out_of_date(advice, corrected)
    assert POSITION in {effect.tag.name for effect in advise(corrected, traced=False).effects}


def test_moves_list_a_damper_that_only_goes_along_with_another_unless_it_is_stuck():
    def twinned(table, miss=0):
        position = table[POSITION] * 0.8
        return table.assign(**{"OFA 2 position": position, "OFA 2 demand": position + miss})

    fitted = api.fit(twinned(history()), "NOx", kind="linear")
    stuck, advice = (api.advise(fitted, twinned(later(), miss)) for miss in (25, 0))
    assert all("Check that its drive" in stuck["withheld"][tag] for tag in (DEMAND, "OFA 2 demand"))
    leader, twin = (
        advice["moves"][tag]["to"] - advice["moves"][tag]["from"] for tag in (DEMAND, "OFA 2 demand")
    )
    assert twin == pytest.approx(0.8 * leader, abs=0.3)
    assert not set(advice["moves"]) & set(advice["withheld"])


def test_a_stuck_damper_cannot_be_tried_by_hand():
    case = project().advisor.case(project().data, project().study)
    place, demand = case.unit.place_of(DEMAND), case.dataset.find(DEMAND)
    columns = tuple(replace(c, values=c.values + 25) if c is demand else c for c in case.dataset.columns)
    stuck = replace(case, dataset=replace(case.dataset, columns=columns))
    assert not what_if(case).why_fixed(place)
    assert "Check that its drive" in what_if(stuck).why_fixed(place)


def test_the_commands_work_on_the_unit_that_is_named():
    def both(table):
        own = table[["Time", "Load", "O2", POSITION, "Tilt", "NOx"]].set_index("Time")
        return own.add_prefix("U1 ").join((own * 1.1).add_prefix("U2 "))

    station = api.fit(both(history()), "NOx", kind="linear", plant_unit="U2")
    moves = api.advise(station, both(later()), plant_unit="U2", limits={"O2": (3.3, None)})["moves"]
    assert 3.3 <= moves["U2 O2"]["to"] < 3.35
    assert set(api.plan(station)["runs"][0]["settings"]) == {"U2 O2", f"U2 {POSITION}", "U2 Tilt"}
    with pytest.raises(InputError, match="no chosen model"):
        api.curves(station, plant_unit="U1")
