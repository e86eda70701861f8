"""The set-point, on records whose scatter about the loop's own is planted."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine.data.permit import Cap, EmissionLimit, Permit, Reporting, parse_averaging
from engine.data.plant import new_plant_data
from engine.scr.ducts import read_ducts
from engine.scr.set_point import Bound, Lack, advise_set_point
from tests.engine.advisor.boilers import imported
from tests.engine.scr.records import STACK, dataset_of

HOURS, SCATTER = 40 * 24, 1.5


def record(change=None, *, tagged=False, tripped=False, outlet=None):
    """Rows of 15 minutes. The set-point changes with the shift, and hourly means scatter about it."""
    random = np.random.default_rng(0)
    wanted = np.repeat(random.choice([30.0, 35, 40], HOURS // 8), 32)
    stack = wanted + np.repeat(random.normal(0, SCATTER, HOURS), 4) + random.normal(0, 0.1, 4 * HOURS)
    load, inlet = random.normal([[500], [340]], 10, (2, 4 * HOURS))
    stack[400:408] += 200 * tripped
    tags = {"Load (MW)": load, "SCR inlet NOx (mg/Nm3)": inlet, f"{STACK} (mg/Nm3)": stack}
    tags["NH3 flow (kg/h)"] = load * (inlet - stack) / 1000
    tags |= {"SCR outlet NOx SP (mg/Nm3)": wanted - 4} if tagged else {}
    tags |= {"SCR outlet NOx (mg/Nm3)": stack + outlet} if outlet else {}
    table = pd.DataFrame(tags, pd.date_range("2026-01-01", periods=4 * HOURS, freq="15min"))
    if change:
        change(table, np.arange(len(table)) % 96, wanted)
    return new_plant_data(imported(dataset_of(table)))


PLANT, NOX = record(), f"{STACK} (mg/Nm3)"


def advised(*limits, plant=PLANT, caps=(), **prices):
    plant = replace(plant, permit=Permit(limits, caps=caps), reporting=Reporting(**prices))
    return advise_set_point(plant, read_ducts(plant.dataset, plant.recipe, plant.permit))


def limit(value, period="hour", **more):
    return EmissionLimit(STACK, value, parse_averaging(period), **more)


def test_it_leaves_the_scatter_of_the_hours_and_not_that_of_the_shifts_set_points():
    found = advised(limit(50))
    assert 50 - 4.5 * SCATTER < found.value < 50 - 2.5 * SCATTER
    assert found.risk[1] < 0.005
    assert found.saved == pytest.approx(500 * (found.value - found.usual) / 1000, rel=0.1)
    assert found.money(Reporting(reagent_price=0.5)) == pytest.approx(found.saved * 8760 * 0.5)


def test_the_tightest_of_all_limits_counts_on_its_own_basis():
    hourly, daily = advised(limit(50)), advised(limit(50, "day"))
    assert hourly.value + 2 < daily.value == advised(limit(50, "month")).value < 50
    assert advised(limit(50, "day"), limit(100)).limit == daily.limit
    assert advised(limit(50 / 2.0525, unit="ppm")).value == pytest.approx(hourly.value, abs=0.5)
    assert advised(limit(50, confidence_percent=10)).value == pytest.approx(hourly.value + 5, abs=1)
    assert advised(limit(50, share_percent=95)).value > hourly.value


def test_it_is_on_the_scale_of_the_loop_s_own_tag():
    found = advised(limit(50), plant=record(tagged=True))
    assert found.mean - found.value == pytest.approx(4, abs=0.2)
    assert 50 - 4 * SCATTER < found.mean < 50 - 2.5 * SCATTER


def test_where_the_outlet_and_the_stack_disagree_it_is_safe_for_a_loop_on_either():
    lower, higher = (advised(limit(50), plant=record(outlet=gap)).value for gap in (-10, 10))
    assert lower + 10 == pytest.approx(higher, abs=0.5)
    assert higher == advised(limit(50)).value


def test_a_trip_counts_in_the_risk_and_does_not_move_it():
    found = advised(limit(50), plant=record(tripped=True))
    assert found.value == pytest.approx(advised(limit(50)).value, abs=0.5)
    assert found.risk[1] == pytest.approx(2 / HOURS, rel=0.1)


def test_a_limit_that_was_broken_asks_for_more_reagent():
    found = advised(limit(36))
    assert found.value < 36 - 2.5 * SCATTER
    assert found.saved < 0
    assert found.risk[0] > 0.3


def test_a_cap_or_dear_nox_keeps_it_where_it_has_been_of_late():
    def lowered(table, _, wanted):
        table[NOX] -= (wanted - 24) * (table.index >= "2026-02-06")

    capped = advised(limit(50), plant=record(lowered), caps=(Cap(STACK, 100),))
    dear, cheap = (advised(limit(50), tonne_price=price, reagent_price=1) for price in (400, 340))
    assert (capped.bound, dear.bound, cheap.bound) == (Bound.CAP, Bound.PRICE, Bound.LIMIT)
    assert (capped.value, dear.value) == pytest.approx((24, dear.usual), abs=0.7)
    assert capped.saved == dear.saved == 0


def test_starts_that_the_permit_counts_take_their_part_of_the_limit():
    def two_shifts(table, row, _):
        table.loc[row < 16] = 0
        start = (row >= 16) & (row < 20)
        table.loc[start, ["Load (MW)", NOX, "NH3 flow (kg/h)"]] = np.outer(row[start] - 15, [25, 0, 0])
        table.loc[start, NOX] = np.random.default_rng(1).normal(200, 2, start.sum())

    assert 48 < (advised(limit(50, "day"), plant=record(two_shifts)).value * 19 + 200) / 20 < 50


def test_it_is_not_raised_while_upsets_keep_breaking_the_limit():
    def nightly(table, row, _):
        table[NOX] += 60 * (row < 8)

    found = advised(limit(55), plant=record(nightly))
    assert (found.bound, found.value) == (Bound.UPSETS, pytest.approx(found.usual, abs=0.1))
    assert "keeps the permit" not in found.sentence


def test_it_stays_near_what_the_unit_has_run_at():
    low, high = advised(limit(15)), advised(limit(400))
    assert (low.bound, high.bound) == (Bound.UNTRIED, Bound.STEP)
    assert low.needed < 15 < 28 < low.value < 45 < high.value < 55 < high.needed


def test_slip_that_stays_over_its_limit_is_said_and_the_loop_s_own_unit_is_given():
    def more(table, _, wanted):
        table["NH3 slip (ppm)"] = np.random.default_rng(1).normal(8, 0.2, len(table))
        table["SCR outlet NOx SP (ppm)"] = wanted / 2.0525

    found = advised(limit(50), plant=record(more))
    assert "Slip still passes 3 ppm in 100%" in found.sentence
    assert found.facts(Reporting())["loop"]["value"] == pytest.approx(found.value / 2.0525, rel=0.01)
    assert found.facts(Reporting()).keys() == advised().facts(Reporting()).keys()


def test_what_it_lacks_is_named():
    assert advised().lack is Lack.PERMIT
    assert advised(limit(0.1, unit="lb/MMBtu")).lack is Lack.BASIS
    assert (
        advised(limit(50), plant=replace(PLANT, dataset=PLANT.dataset.between(0, 20))).lack is Lack.READINGS
    )
