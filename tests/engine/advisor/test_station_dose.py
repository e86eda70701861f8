"""The dose on the simulated station, judged by the equations of its SCR."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from engine import api
from engine.advisor.optimisation.advice import advise_from
from engine.advisor.optimisation.dosing import NEEDS_SET_POINT
from engine.advisor.optimisation.reagent import Loop
from engine.advisor.optimisation.what_if import what_if
from engine.advisor.savings import estimate_savings
from engine.advisor.settings import AdvisorSettings, Limit
from engine.advisor.tuning.feed_forward import feed_forward
from engine.core.errors import InputError
from engine.core.progress import silent
from engine.data.permit import EmissionLimit, Permit, Reporting
from engine.data.scr_settings import ScrSettings
from engine.effects.judge import gather_evidence
from tests.engine.advisor import station
from tests.engine.advisor.boilers import case_of
from tests.engine.advisor.habits import fitted
from tests.engine.scr.records import DAY, STACK, dataset_of, simulated, table_of

FLOWS = "SCR A NH3 FLOW", "SCR B NH3 FLOW"
SLIPS = "SCR A NH3 SLIP", "SCR B NH3 SLIP"
STARVED = 5 * DAY + 900, 6 * DAY, "B"
HISTORIAN, STATE = simulated(6, starved=STARVED)


@cache
def trained(target=STACK, without=()):
    table, units = table_of(HISTORIAN[: 4 * DAY].drop(columns=list(without)))
    case = case_of(fitted(table, target, units=units))
    return case, gather_evidence(case.unit, silent)


def steady(count, low=0, high=700, rows=slice(4 * DAY, STARVED[0])):
    span = STATE[["load", "purge"]].rolling(30)
    is_steady = ((span.max() - span.min()) < [12, 0.005]).all(axis=1) & STATE["load"].between(low, high)
    found = np.arange(len(STATE))[rows][is_steady.to_numpy()[rows]]
    return found[np.linspace(0, len(found) - 1, count).astype(int)]


def advice_at(row, permit=None, historian=HISTORIAN, model=(), **settings):
    case, evidence = trained(*model)
    limits = Permit((EmissionLimit(STACK, permit),) if permit else ())
    dataset = dataset_of(historian[row - 300 : row + 1])
    return advise_from(
        evidence, replace(case, dataset=dataset, permit=limits, settings=AdvisorSettings(**settings))
    )


def truth(row, advice=None):
    flows = {f"NH3 {move.tag.split()[1]}": move.end for move in advice.moves} if advice else {}
    return tuple(map(float, station.scr(STATE.iloc[row].to_dict() | flows)))


def shares(advice):
    return [move.end / move.start for move in advice.moves]


@pytest.mark.parametrize("target", [STACK, "SCR A OUTLET NOX"])
def test_a_set_point_is_held_with_the_ducts_as_one_dose(target):
    advised = {row: advice_at(row, hold=45, model=(target,)) for row in steady(8)}
    stack = [truth(row, advice)[0] for row, advice in advised.items() if advice.moves]
    assert len(stack) >= 6
    assert np.mean(stack) == pytest.approx(45, abs=3.5)
    for advice in filter(lambda advice: advice.moves, advised.values()):
        first, second = shares(advice)
        assert first == pytest.approx(second, abs=0.005)


def test_one_duct_s_largest_step_holds_back_both():
    moves = advice_at(steady(3, low=500)[1], hold=55, limits={FLOWS[1]: Limit(step=1)}).moves
    assert [move.start - move.end for move in moves] == pytest.approx([0.9, 0.9], abs=0.2)


def test_the_slider_moves_both_ducts_by_the_balance():
    (case, evidence), row = trained(), steady(3, low=500)[1]
    found = what_if(replace(case, dataset=dataset_of(HISTORIAN[row - 300 : row + 1])), evidence)
    first, second = map(case.unit.place_of, FLOWS)
    now, settings = found.trial(found.surface.unmoved), found.surface.unmoved
    settings[first], state = 0.8 * found.surface.present[first], STATE.iloc[row].to_dict()
    rise = station.scr(state | {name: 0.8 * state[name] for name in ("NH3 A", "NH3 B")})[0] - truth(row)[0]
    assert found.trial(settings).outputs[0] - now.outputs[0] == pytest.approx(rise, rel=0.15)
    effect = next(effect for effect, _ in found.effects if effect.tag.name == FLOWS[0])
    assert effect in advice_at(row).effects
    assert (found.why_fixed(first), "one dose" in found.why_fixed(second)) == ("", True)


def test_a_permit_s_saving_over_the_history_is_the_set_point_s():
    case = replace(
        trained()[0], permit=Permit((EmissionLimit(STACK, 60),)), prices=Reporting(reagent_price=1)
    )
    savings, advised = estimate_savings(case), Loop(case).set_point
    assert savings.share == pytest.approx(advised.saved / advised.flows[0], rel=0.2)
    assert "reagent +" in savings.sentence


def test_with_neither_a_permit_nor_a_set_point_one_is_asked_for():
    advice = advice_at(steady(1)[0])
    assert not advice.moves
    assert {advice.withheld[flow] for flow in FLOWS} == {advice.obstacle} == {NEEDS_SET_POINT}


def test_a_permit_that_is_kept_gives_a_set_point_and_never_more_reagent():
    advised = [advice_at(row, permit=50) for row in steady(4)]
    assert all(share < 1 for advice in advised for share in shares(advice))
    assert any(advice.moves for advice in advised)
    assert 40 < advised[0].dosing.advised.value < 47
    assert advised[0].sentence.startswith("A set-point of")


def test_more_reagent_stops_at_the_slip_limit_and_the_conflict_is_said():
    for row in (*steady(2, high=300), *steady(2, low=500)):
        advice = advice_at(row, permit=20)
        assert truth(row, advice)[1] <= max(3, truth(row)[1])
        assert "conflict" in advice.sentence
    assert min(shares(advice)) > 1
    assert not advice_at(row, permit=20, limits={SLIPS[1]: Limit(high=1)}).moves


def test_slip_comes_before_the_set_point_as_far_as_the_permit_leaves_room():
    row = steady(3, low=500)[1]
    usual = advice_at(row, permit=55)
    slip = max(outcome.expected for outcome in usual.outcomes[1:] if outcome.tag.name in SLIPS)
    eased = advice_at(row, permit=55, limits={name: Limit(high=slip) for name in SLIPS})
    assert usual.nox.expected + 2 < eased.nox.expected < eased.tasks[0].checks[0].high <= 55.5


@pytest.mark.filterwarnings("ignore::engine.api.InputWarning")
def test_the_dose_is_the_same_for_a_second_nox_tag_and_flows_in_two_units_that_are_no_controls():
    row, table, rate = steady(3, low=500)[1], HISTORIAN.copy(), "CEMS NOX RATE"
    table[f"{FLOWS[1]} (t/h)"] = table.pop(f"{FLOWS[1]} (kg/h)") / 1000
    table[f"{rate} (lb/MMBtu)"] = table[f"{STACK} (mg/Nm3)"] / 1230
    project = api.fit(table[: 4 * DAY], target=rate, kind="linear", controls=["SCR INLET GAS TEMP"])
    advice = api.advise(project, table[row - 300 : row + 1], limits={rate: (None, 55 / 1230)})
    assert advice["reagent"]["saved"] == pytest.approx(advice_at(row, 55).dosing.saved, rel=0.15)
    assert advice["reagent"]["molar_ratio"]["now"] == pytest.approx(0.88, abs=0.05)


def test_a_typed_set_point_s_advice_is_outdated_by_the_permit_and_the_coldest_gas():
    case = replace(trained()[0], settings=AdvisorSettings(hold=30))
    colder = replace(case, unit=replace(case.unit, plant=replace(case.unit.plant, scr=ScrSettings(400))))
    cases = case, colder, replace(case, permit=Permit((EmissionLimit(STACK, 25),)))
    assert len({each.advice_fingerprint for each in cases}) == 3


def test_a_starved_duct_gets_a_dose_of_its_own():
    (row,) = steady(1, low=450, rows=slice(STARVED[0] + 60, STARVED[1]))
    advice = advice_at(row, hold=40)
    ends = {move.tag: move.end / move.start for move in advice.moves}
    assert ends[FLOWS[1]] > 1.1 * ends.get(FLOWS[0], 1)
    assert truth(row, advice)[0] < truth(row)[0]


@pytest.mark.parametrize("aim", [{"permit": 50}, {"hold": 48}])
def test_the_healthy_duct_is_not_cut_while_a_starved_one_keeps_the_stack_too_high(aim):
    (row,) = steady(1, low=450, rows=slice(STARVED[0] + 60, STARVED[1]))
    advice = advice_at(row, **aim, limits={name: Limit(high=0.5) for name in SLIPS})
    assert truth(row)[0] > 55
    assert not advice.moves
    assert "is not reached" in advice.withheld[FLOWS[1]]
    assert f"nozzles of '{FLOWS[1]}'" in " ".join(advice.warnings)


def test_a_cut_does_not_count_on_a_deviation_passing_at_once():
    row = steady(3, low=500)[1]
    historian = HISTORIAN[: row + 1].copy()
    historian.loc[historian.index[row - 20 :], historian.filter(regex="NH3 FLOW").columns] *= 1.03
    advice = advice_at(row, hold=55, historian=historian)
    assert 1 > shares(advice)[0] > shares(advice_at(row, hold=55))[0] - 0.012


def test_slip_that_stays_near_its_limit_is_said():
    row = steady(3, low=500)[1]
    limits = {name: Limit(high=1.1 * truth(row)[1]) for name in SLIPS}
    assert "may pass its limit" in " ".join(advice_at(row, limits=limits).warnings)


def test_no_flow_is_advised_in_a_ramp_but_the_set_point_is():
    row = 4 * DAY + int(np.argmax(STATE["load"].diff(12).to_numpy()[4 * DAY : STARVED[0]]))
    advice = advice_at(row, permit=50)
    assert not advice.moves
    assert "steady" in advice.withheld[FLOWS[0]]
    assert advice.dosing.advised.value > 40


def frozen(row, pattern):
    historian = HISTORIAN[: row + 1].copy()
    columns = historian.filter(regex=pattern).columns
    historian.loc[historian.index[row - 120 :], columns] = historian[columns].iloc[row - 120].to_numpy() * 0.8
    return historian


@pytest.mark.parametrize("analyser", ["A INLET NOX", "STACK", "B OUTLET"])
def test_the_other_analysers_stand_in_for_a_frozen_one(analyser):
    row = steady(3, low=500)[1]
    advice = advice_at(row, hold=48, historian=frozen(row, analyser))
    # Believed, an inlet that is a fifth too low would take a tenth off the dose.
    assert shares(advice) == pytest.approx(shares(advice_at(row, hold=48)), abs=0.03)
    assert advice.moves


def test_frozen_inlets_withhold_the_dose_and_frozen_slip_any_more_of_it():
    row = steady(3, low=500)[1]
    assert "INLET NOX" in advice_at(row, hold=48, historian=frozen(row, "INLET NOX")).obstacle
    assert advice_at(row, hold=25).moves
    assert "slip is not being read" in advice_at(row, hold=25, historian=frozen(row, "B NH3 SLIP")).obstacle
    unread = HISTORIAN.assign(**{"SCR INLET GAS TEMP (degC)": np.nan})
    assert "temperature" in advice_at(row, hold=25, historian=unread).obstacle


def test_without_a_slip_analyser_the_dose_stays_within_what_the_unit_has_run_at():
    row, model = steady(3, low=500)[1], (STACK, tuple(f"{slip} (ppm)" for slip in SLIPS))
    advice = advice_at(row, hold=5, model=model)
    assert truth(row, advice)[1] < 3
    assert "without a slip analyser" in " ".join([advice.obstacle, *advice.warnings])
    assert "Nothing measures the slip" in " ".join(advice.warnings)


def test_advice_on_the_inlet_has_no_dose():
    model = ("SCR A INLET NOX",)
    advice = advice_at(steady(1)[0], permit=50, model=model)
    assert advice.dosing is None
    assert not set(FLOWS) & {*advice.withheld, *(move.tag for move in advice.moves)}
    with pytest.raises(InputError, match="no reagent flow acts on"):
        estimate_savings(replace(trained(*model)[0], settings=AdvisorSettings(hold=45)))


def test_the_feed_forward_table_has_both_ducts_and_holds_the_set_point():
    case, evidence = trained()
    loads, history = np.array([350.0, 550.0]), STATE[: 4 * DAY]
    near = [history[abs(history["load"] - load) < 10].median() for load in loads]
    today = np.zeros((2, len(case.unit.controls)))
    today[:, [tag.name in FLOWS for tag in case.unit.control_tags]] = [s[["NH3 A", "NH3 B"]] for s in near]
    table = feed_forward(replace(case, settings=AdvisorSettings(hold=45)), evidence, loads, today)
    for dose, state in zip(table.doses, np.repeat([dict(each) for each in near], 3), strict=True):
        inlets = {"inlet A": 1.03 * dose.inlet, "inlet B": 0.97 * dose.inlet, "load": dose.load}
        stack, _ = station.scr(state | inlets | {"NH3 A": dose.flow, "NH3 B": dose.others[0]})
        assert stack == pytest.approx(45, abs=6)
