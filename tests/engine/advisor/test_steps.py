"""Advice by steps, and for the lowest cost, on a simulated boiler whose equations are known."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from engine import api
from engine.advisor.optimisation.advice import advise_from
from engine.advisor.optimisation.step_sizes import move_sizes
from engine.advisor.settings import Aim, Limit, Period
from engine.advisor.state import out_of_date
from engine.core.arrays import block_means
from engine.core.errors import InputError
from engine.core.progress import silent
from engine.data.permit import EmissionLimit, Permit, Reporting
from engine.effects.judge import gather_evidence
from tests.engine.advisor.boilers import case_of
from tests.engine.advisor.habits import dataset_of
from tests.engine.advisor.operated import CONTROLS, Boiler, lagged
from tests.support import saved_and_reopened

pytestmark = pytest.mark.filterwarnings("ignore::engine.core.errors.InputWarning")
BOILER, GAS_PER_MW, FUEL = Boiler(1), 3.0, 35.0
NAMES = {"Load": "Load (MW)", "NOx": "Stack NOx (mg/Nm3)", "CO": "CO (ppm)"}


def heat_rate(load, o2, ofa, tilt):
    """Overfire air leaves carbon unburnt, which no rule of thumb here knows."""
    return 9000 * (1 + 0.003 * (o2 - 3.4) + 0.0003 * (ofa - 44) - (load - 450) / 9000)


@cache
def history():
    table = BOILER.history("steps", days=7)
    noise = np.random.default_rng(0).normal(0, 2, len(table))
    table["Heat rate (kJ/kWh)"] = lagged(heat_rate(*table[["Load", *CONTROLS]].to_numpy().T), 4) + noise
    table["Flue gas flow (kNm3/h)"] = GAS_PER_MW * (table["Load"] + noise)
    # It ends where overfire air has far to go.
    return table[: table["OFA"][-1000:].rolling(20).max().idxmin() + 1]


@cache
def project(metered=True):
    table = history() if metered else history().drop(columns="Heat rate (kJ/kWh)")
    return api.fit(table.rename(columns=NAMES), "Stack NOx", inputs=["Load", *CONTROLS], kind="linear")


@cache
def evidence(metered=True):
    return gather_evidence(case_of(project(metered)).unit, silent)


def state():
    return history()[["Load", *CONTROLS]].iloc[-1].to_dict()


def advised(prices=None, permit=None, metered=True, **settings):
    """The advice at the end of the history, and the true state once it is followed."""
    limits = (EmissionLimit("Stack NOx", permit),) if permit else ()
    case = replace(case_of(project(metered), **settings), prices=prices or Reporting(), permit=Permit(limits))
    advice = advise_from(evidence(metered), case)
    return advice, state() | {move.tag: move.end for move in advice.moves}


def gained(after, tonne_price):
    """Truly, in an hour."""
    now, then = state().values(), after.values()
    tonnes = (BOILER.nox(*now) - BOILER.nox(*then)) * GAS_PER_MW * after["Load"] / 1e6
    return tonne_price * tonnes + FUEL * after["Load"] * (1 - heat_rate(*then) / heat_rate(*now))


def test_an_inched_move_counts_as_one_and_the_load_curve_as_none():
    minutes = np.arange(10_000)
    load = 450 + 140 * np.sin(minutes / 53)
    inched = np.interp(minutes % 1000, [0, 300, 314, 800, 814], [0, 0, 8, 8, 0]).round()
    curve = np.interp(load, [300, 450, 600], [20, 50, 58])
    sizes = move_sizes(block_means(curve + inched, 10), block_means(load, 10))
    assert sizes.tolist() == pytest.approx([7.25] * 20, abs=0.8)


def test_steps_are_the_operators_own_and_lead_safely_to_the_destination():
    advice, destination = advised(limits={"CO": Limit(high=100)})
    made = history()[list(CONTROLS)].diff().abs()
    usual, now = made[made > [0.2, 2, 2]].quantile(0.75), state()
    assert any(abs(move.end - move.start) > usual[move.tag] for move in advice.moves)
    for task in advice.tasks:
        for move in task.moves:
            assert move.start == pytest.approx(now[move.tag], abs=0.4)
            assert 0 < abs(move.end - move.start) <= usual[move.tag]
            now[move.tag] = move.end
        nox, co = task.checks
        assert nox.expected == pytest.approx(BOILER.nox(*now.values()), abs=15)
        assert BOILER.co(*now.values()) < co.high <= min(100, 4 * co.expected + 10)
    assert now == destination
    assert len(advice.tasks) <= 6
    assert advice.sentence.lower().startswith(f"first {advice.tasks[0].move.lower()}")


def test_operators_who_only_trim_do_not_lengthen_the_way():
    case, random = case_of(project()), np.random.default_rng(0)
    trims = np.repeat(random.normal(0, 0.01, (400, 3)), 40, axis=0)[: len(history())] * [2, 30, 30]
    trimmed = history().assign(
        **dict(zip(CONTROLS, (history()[list(CONTROLS)].mean().to_numpy() + trims).T, strict=True))
    )
    units = {column.name: column.unit for column in case.history.columns}
    record = dataset_of(trimmed.set_axis(["Time", *units], axis=1), units)
    tasks = advise_from(evidence(), replace(case, history=record)).tasks
    assert len(tasks) <= 6
    assert min(abs(move.end - move.start) for task in tasks for move in task.moves if move.tag == "OFA") > 3


def test_with_prices_the_default_gains_money_where_the_lowest_nox_loses_it():
    prices = Reporting(None, "EUR", 300.0, FUEL)
    (lowest, at_lowest), (cheapest, at_cheapest) = advised(prices, aim=Aim.NOX), advised(prices)
    assert gained(at_lowest, 300) < 0 < gained(at_cheapest, 300)
    assert lowest.worth.total == pytest.approx(gained(at_lowest, 300), rel=0.3)
    assert cheapest.worth.total == pytest.approx(gained(at_cheapest, 300), rel=0.3)
    assert "and cost " in lowest.sentence
    assert cheapest.cut > 0


def test_the_cheapest_operation_lets_nox_rise_only_within_the_permit_and_pays_to_keep_it():
    prices, now = Reporting(None, "EUR", 0.0, FUEL), advised()[0].nox.now
    loose, at_loose = advised(prices, permit=now + 60)
    tight, at_tight = advised(prices, permit=now - 25)
    assert gained(at_loose, 0) > gained(advised(prices)[1], 0) > gained(at_tight, 0)
    assert loose.nox.expected < now + 60
    assert tight.nox.expected < now - 25


def test_a_guard_past_its_limit_is_brought_back_although_that_costs_money():
    row = history().loc[history()["CO"].rolling(30).min().idxmax()]
    now, replay = row[["Load", *CONTROLS]].to_dict(), Period(-np.inf, row["Time"].timestamp())
    most = 0.7 * BOILER.co(*now.values())
    limits = {"CO": Limit(high=most), "OFA": Limit(step=0)}
    advice, _ = advised(Reporting(None, "EUR", 0.0, FUEL), permit=450, limits=limits, replay=replay)
    assert BOILER.co(*(now | {move.tag: move.end for move in advice.moves}).values()) < most
    assert advice.worth.total < 0


def test_what_is_not_known_is_not_zero():
    still = {"O2": Limit(step=0)}
    advice, _ = advised(Reporting(None, "EUR", 300.0, FUEL), metered=False, limits=still, aim=Aim.NOX)
    assert np.isnan([advice.efficiency, advice.worth.parts["fuel"]]).all()
    assert advice.worth.total == advice.worth.parts["NOx"] > 0
    assert "not counting fuel" in advice.sentence


def test_overfire_air_is_not_free_where_no_tag_shows_its_loss():
    prices = Reporting(None, "EUR", 100.0, FUEL)
    lowest, at_lowest = advised(prices, metered=False, aim=Aim.NOX)
    assert gained(at_lowest, 100) < 0 <= gained(advised(prices, metered=False)[1], 100)
    assert "not counting" in lowest.sentence


def test_a_cut_before_an_scr_saves_reagent_by_the_balance():
    table = BOILER.scr_history(days=5)
    before = api.fit(table, "SCR inlet NOx", inputs=["Load", *CONTROLS], kind="linear")
    found = api.advise(before, table, prices={"reagent": 0.5}, limits={"O2": (2.7, None)})
    last = table.iloc[-30:].mean(numeric_only=True)
    per_unit = last["Ammonia flow"] / (last["SCR inlet NOx"] - last["Stack NOx"])
    saved = per_unit * (found["nox_now"] - found["nox_expected"])
    assert found["money"]["parts"] == {"reagent": pytest.approx(0.5 * saved, rel=0.1), "fuel": None}
    with pytest.raises(InputError, match="A price is of"):
        api.advise(before, table, prices={"coal": 1})


def test_a_price_outdates_advice_and_priced_advice_reopens():
    priced = project().with_data(lambda plant: replace(plant, reporting=Reporting(None, "EUR", None, FUEL)))
    assert out_of_date(advised()[0], case_of(priced))
    advice = advise_from(evidence(), case_of(priced))
    again = saved_and_reopened(priced.with_advisor(lambda state: replace(state, advice=advice)))
    assert (again.advisor.advice.sentence, again.advisor.advice.tasks) == (advice.sentence, advice.tasks)
    assert not out_of_date(again.advisor.advice, case_of(again))
