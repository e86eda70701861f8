import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

from engine import api
from engine.api.inputs import open_unit
from engine.update.overview import overview_of
from tests.engine.advisor import station
from tests.engine.scr.reactor import assessed, found, reactor, without
from tests.support import error_cells, run_fluewise, shared

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

AMMONIA_B, SLIP_B = "SCR B ammonia flow (kg/h)", "SCR B NH3 slip (ppm)"


def ageing(day):
    return 0.95 ** (day / 30.44)


def test_a_healthy_unit_raises_nothing_and_both_ways_give_one_molar_ratio():
    table = reactor(minutes=20)
    table.iloc[200:350] = 0  # An outage.
    table.iloc[::37, table.columns.get_loc("SCR A outlet NOx (ppm)")] = -9999
    by_meters, by_slip = assessed(table), assessed(without(table, "gas flow"))
    for result in (by_meters, by_slip):
        assert result["findings"] == []
        assert result["imbalance"] < 0.1
        for duct in result["ducts"]:
            assert duct["removal"] == pytest.approx(1 - 16 / 162.5, abs=0.003)
            assert duct["molar_ratio"] == pytest.approx(0.907, abs=0.005)
            assert duct["activity_per_month_low"] < 0 < duct["activity_per_month_high"]
    assert by_meters["not_known"] == []


def test_the_trim_is_the_reagent_that_equal_outlets_take():
    apart, even = reactor(outlets=(12, lambda day: np.where(day < 9, 12, 20))), reactor()
    result = assessed(apart)
    assert found(result) == [("imbalance", "B")]
    assert result["imbalance"] == pytest.approx(8, abs=0.3)
    for duct in result["ducts"]:
        name = f"SCR {duct['name']} ammonia flow (kg/h)"
        needed = even[name][-432:].sum() / apart[name][-432:].sum() - 1
        assert duct["trim"] == pytest.approx(needed, abs=0.003)
        assert f"{duct['trim']:+.1%} in duct {duct['name']}" in result["warnings"][0]


def test_a_duct_that_slips_already_gets_no_more_reagent():
    table = reactor(2, outlets=(12, 20))
    table[SLIP_B] *= 3.2 / table[SLIP_B].mean()
    result = assessed(table)
    assert [duct["trim"] for duct in result["ducts"]] == [None, None]
    assert "add no reagent" in next(text for text in result["warnings"] if "outlets" in text)


def test_an_imbalance_that_has_been_mended_asks_for_no_trim():
    result = assessed(reactor(outlets=(16, lambda day: np.where(day < 9, 26, 16))))
    assert [(each["kind"], each["ongoing"]) for each in result["findings"]] == [("imbalance", False)]
    assert [abs(duct["trim"]) < 0.002 for duct in result["ducts"]] == [True, True]


@pytest.mark.parametrize(
    ("lacking", "tag", "factor", "since", "expected"),
    [
        ((), AMMONIA_B, 1.3, 0, [("unaccounted", "B")]),
        (("gas flow",), AMMONIA_B, 1.3, 0, [("uneven_reagent", "B")]),
        (("gas flow",), AMMONIA_B, 1.3, 9, [("more_reagent", "B")]),
        (("gas flow", "outlet"), AMMONIA_B, 1.3, 0, [("uneven_reagent", "B")]),
        (("gas flow",), AMMONIA_B, 0, 9, [("more_reagent", "B")]),
        ((), SLIP_B, 2.7, 0, [("uneven_slip", "B")]),
        ((), SLIP_B, 6, 0, [("slip", "B"), ("uneven_slip", "B")]),
        ((), "Stack NOx (ppm)", 1.4, 8, [("stack", None)]),
        ((), "SCR inlet temperature (degF)", 0.92, 11, [("cold", None)]),
    ],
)
def test_a_planted_fault_is_found_and_nothing_else(lacking, tag, factor, since, expected):
    table = without(reactor(minutes=30), *lacking).copy()
    table.iloc[since * 48 :, table.columns.get_loc(tag)] *= factor
    assert found(assessed(table)) == expected


def test_cold_hours_count_only_while_dosing_and_follow_the_setting():
    table = reactor(2, outlets=(16,))
    table.iloc[60:120, table.columns.get_loc("SCR inlet temperature (degF)")] = 530 + np.arange(60) / 10
    table.iloc[60:84, table.columns.get_loc("SCR ammonia flow (kg/h)")] = 0
    assert [(each["kind"], each["hours"]) for each in assessed(table)["findings"]] == [("cold", 6)]
    assert found(assessed(table, lowest_temperature=270)) == []


def test_a_starved_duct_is_named_and_its_neighbour_is_not_blamed_for_the_rebound():
    healthy = [feature for feature in station.FEATURES if feature != "ageing"]
    table, _ = station.simulate(1, 3, healthy, starved=(3010, 3250, "B"))
    (finding,) = assessed(table)["findings"]
    assert (finding["kind"], finding["duct"], finding["start"]) == ("starved", "B", "2026-03-03 02:00:00")
    assert finding["hours"] == 4


def test_ageing_and_the_month_in_which_slip_reaches_its_limit_match_the_planted_truth():
    whole = reactor(400, 60, activity=ageing, outlets=(16,))
    full = whole[whole["Unit load (MW)"] > 300]["SCR NH3 slip (ppm)"].rolling("14D", center=True).mean()
    months = (full.index[full > 3][0] - whole.index[60 * 24]).days / 30.44
    result = assessed(whole[: 60 * 24])
    (duct,) = result["ducts"]
    assert found(result) == [("ageing", "")]
    assert duct["activity_per_month_low"] < -5 < duct["activity_per_month_high"]
    assert duct["activity_per_month"] == pytest.approx(-5, abs=0.7)
    assert duct["months_to_slip_limit"] == pytest.approx(months, rel=0.2)
    june = result["months"][1]
    assert (june["month"], june["hours"]) == ("2025-06", 720)
    assert june["low"] < ageing(27 - 2) < june["high"]


def test_a_new_layer_after_an_outage_starts_the_trend_afresh():
    table = reactor(60, 30, activity=lambda day: ageing(day) * np.where(day < 30, 1, 1.25), outlets=(16,))
    table.iloc[25 * 48 : 30 * 48] = 0
    result = assessed(table)
    jump = next(each for each in result["findings"] if each["kind"] == "jump")
    assert (jump["start"][:10], jump["value"]) == ("2025-06-19", pytest.approx(0.23, abs=0.04))
    assert result["ducts"][0]["activity_per_month"] == pytest.approx(-5, abs=1)


def test_what_the_tags_cannot_tell_is_null_and_is_said():
    table = without(reactor(2), "gas flow", "outlet")
    table.loc[:, ["SCR A NH3 slip (ppm)", SLIP_B]] = 0.0  # Analysers that never worked.
    result = assessed(table)
    assert result["imbalance"] is None
    for duct in result["ducts"]:
        assert [duct[key] for key in ("slip", "molar_ratio", "activity_per_month", "trim")] == [None] * 4
        assert duct["removal"] == pytest.approx(0.9, abs=0.005)
    assert len(result["not_known"]) == 6
    assert "'SCR A NH3 slip' was valid for only 0%" in result["not_known"][0]


def test_a_frozen_analyser_is_no_imbalance_and_is_said_to_be_unchecked():
    table = reactor(6)
    table.iloc[432:, table.columns.get_loc("SCR B outlet NOx (ppm)")] = 33.3
    result = assessed(without(table, "ammonia"))
    assert found(result) == []
    assert "'SCR B outlet NOx' was valid for only 50%" in result["not_known"][0]
    assert result["ducts"][0]["molar_ratio"] == pytest.approx(0.907, abs=0.005)


def test_a_permits_limit_on_slip_counts_in_the_analysers_unit():
    limit = {"Entry": "Limit", "Pollutant": "SCR NH3 slip", "Value": 0.38, "In": "mg/Nm3", "Period": "day"}
    permit = pd.DataFrame([limit])
    (finding,) = assessed(reactor(4, outlets=(16,)), permit=permit)["findings"]
    assert (finding["kind"], finding["usual"]) == ("slip", 0.5)


def test_units_and_oxygen_bases_that_differ_are_brought_together():
    table = reactor(3, outlets=(16,)).rename(columns={"SCR ammonia flow (kg/h)": "SCR urea flow (l/h)"})
    oxygen = table["SCR inlet O2 (%)"] = 4 + np.sin(np.arange(len(table)) / 9)
    table["Stack NOx (mg/Nm3 @6% O2)"] = table.pop("Stack NOx (ppm)") * 2.0525 * 15 / (21 - oxygen)
    result = assessed(table)
    assert found(result) == []
    assert result["ducts"][0]["outlet"] == pytest.approx(16 * 2.0525 * 15 / 17, rel=0.02)
    unsure = assessed(without(table, "inlet O2"))
    assert found(unsure) == []
    assert "basis" in unsure["not_known"][0]


def test_the_findings_reach_the_overview_and_the_report_of_a_reopened_project(tmp_path, capsys):
    apart, plain = reactor(3, 20, outlets=(12, 20)), without(reactor(3, 20), "SCR")
    table = pd.concat([apart.add_prefix("U1 "), plain.add_prefix("U2 ")], axis=1)
    api.save(open_unit(table, every=True).project, path := tmp_path / "station.fluewise")
    project = api.load(path)
    assert "out of balance" in overview_of(project).scr[0]
    assert overview_of(project.selecting(1)).scr == ()
    run_fluewise(capsys, "report", path, "--plant-unit", "U1", "--out", tmp_path / "report.xlsx")
    book = load_workbook(tmp_path / "report.xlsx")
    for name in ("NOx summary", "SCR"):
        assert any("Trim the reagent" in str(cell.value) for cell in book[name]["A"])
    assert not error_cells(book)
    _, printed = run_fluewise(capsys, "scr", path, "--limit", "25:hour", "--json")
    assert 16 <= json.loads(printed.out)["set_point"]["value"] < 25
    with pytest.raises(api.InputError, match="No tag belongs to an SCR"):
        api.scr(project, plant_unit="U2")


def test_the_real_coal_units_outlet_reads_below_its_stack():
    result = assessed(shared("data/coal_unit/211009.csv"))
    (finding,) = result["findings"]
    assert (finding["kind"], finding["hours"]) == ("stack", None)
    assert (finding["value"], finding["usual"]) == pytest.approx((23.3, 33.7), abs=0.2)


def test_a_high_limit_that_was_typed_for_the_advisor_binds_the_set_point():
    project = open_unit(without(reactor(4, 20, outlets=(16,)), "inlet", "outlet")).project
    target, settings = project.plant.recipe.target, project.advisor.settings
    settings = settings.with_limit(target, replace(settings.limit(target), high=21))
    typed = project.with_advisor(lambda state: replace(state, settings=settings))
    assert 16 <= assessed(typed, limits="25:hour")["set_point"]["value"] < 20


@pytest.mark.parametrize(
    ("name", "lacking", "limit"),
    [("SCR", "temperature", 3), ("SCR", "inlet NOx", 3), ("DeNOx", "inlet", 3), ("SNCR", "inlet", 10)],
)
def test_only_a_plain_sncr_is_allowed_more_slip(name, lacking, limit):
    table = without(reactor(1, outlets=(80,)), lacking).rename(columns=lambda tag: tag.replace("SCR", name))
    table[f"{name} NH3 slip (ppm)"] += 25
    assert [each["usual"] for each in assessed(table)["findings"] if each["kind"] == "slip"] == [limit]


def test_the_ducts_reagent_is_in_one_unit():
    table = reactor(1)
    table["SCR B ammonia flow (t/h)"] = table.pop(AMMONIA_B) / 1000
    first, second = assessed(table)["ducts"]
    for key in ("reagent", "molar_ratio"):
        assert second[key] == pytest.approx(first[key], rel=0.01)


def test_the_trim_stops_at_the_slip_limit_and_waits_for_analysers_that_agree():
    table = reactor(2, outlets=(12, 20))
    whole = assessed(table)["ducts"][1]["trim"]
    table[SLIP_B] *= 2.5 / table[SLIP_B].mean()
    part = assessed(table)["ducts"][1]["trim"] / whole
    assert 2.5 * (20 / (20 - 4 * part)) ** 2 == pytest.approx(3, abs=0.05)
    table["Stack NOx (ppm)"] *= 1.4
    assert [duct["trim"] for duct in assessed(table)["ducts"]] == [None, None]


def test_a_day_of_high_slip_is_a_finding_and_hides_no_ageing():
    table = reactor(20, 30, activity=lambda day: 0.9 ** (day / 30.44), outlets=(16,))
    table.iloc[-60:, table.columns.get_loc("SCR NH3 slip (ppm)")] += 3.5
    result = assessed(table)
    assert found(result) == [("slip", ""), ("ageing", "")]
    assert result["ducts"][0]["activity_per_month"] == pytest.approx(-10, abs=1.5)


def test_a_slip_analyser_that_dies_or_fades_is_named_and_the_good_duct_is_not_blamed():
    table = reactor(12, 30)
    dead = assessed(table.assign(**{SLIP_B: table[SLIP_B] * (np.arange(len(table)) < 500)}))
    assert found(dead) == []
    assert "'SCR B NH3 slip'" in str(dead).splitlines()[0]
    faded = assessed(table.assign(**{SLIP_B: table[SLIP_B] * np.linspace(1, 0.6, len(table))}))
    assert found(faded) == [("rising", "B")]
    assert faded["ducts"][1]["activity_per_month"] is None


def test_a_new_month_is_assessed_and_the_means_are_of_the_reporting_period():
    table = reactor(16, 30, outlets=(lambda day: np.where(day < 12, 16, 24),))
    project = api.update(open_unit(table[:"2025-05-31"]).project, table["2025-06-01":]).project
    assert [month["month"] for month in assessed(project)["months"]] == ["2025-05", "2025-06"]
    june = tuple(pd.Timestamp(day).timestamp() for day in ("2025-06-01", "2025-07-01"))
    assert assessed(project.with_period(june))["ducts"][0]["outlet"] == pytest.approx(24, abs=0.5)
    assert assessed(project.with_period(None))["ducts"][0]["outlet"] == pytest.approx(18, abs=0.5)
