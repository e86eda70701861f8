"""Groups compared on a small boiler with planted differences, and on the simulated station."""

from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from engine import api
from engine.advisor.optimisation.advice import advise_from
from engine.advisor.settings import AdvisorSettings, Limit, Period
from engine.api.inputs import open_unit
from engine.core.errors import InputError
from engine.core.progress import silent
from engine.data.log import Log
from engine.data.permit import EmissionLimit, Permit
from engine.effects.judge import gather_evidence
from engine.explain.groups.comparison import compare_groups
from engine.explain.groups.grouping import groupings
from tests.engine.advisor import station
from tests.engine.advisor.boilers import case_of
from tests.engine.advisor.habits import fitted
from tests.engine.advisor.operated import wander
from tests.engine.scr.records import table_of

ROWS, DAY = 4032, 144  # Four weeks of ten minutes.
ROW = np.arange(ROWS)
CREW = ROW // 48 % 4
NOX = "Stack NOx (mg/Nm3)"


def boiler(added=0.0, more_oxygen=0.0, **columns):
    """Without an SCR. NOx goes with the load, the O2 and a coal that no tag shows."""
    random = np.random.default_rng(1)
    load = 400 + 120 * np.sin(ROW / 19) + wander(random, ROWS, 20, 1)
    oxygen = 3.5 + np.repeat(random.uniform(-0.3, 0.3, ROWS), 31)[:ROWS] + more_oxygen
    nox = 100 + 0.4 * load + 30 * oxygen + wander(random, ROWS, 12, 5) + random.normal(0, 2, ROWS) + added
    tags = {"Load (MW)": load, "O2 (%)": oxygen + random.normal(0, 0.01, ROWS), NOX: nox}
    clock = pd.date_range("2026-03-02", periods=ROWS, freq="10min")
    return pd.DataFrame({"Time": clock, **tags, "Crew": np.array(list("ABCD"))[CREW], **columns})


def log_of(table):
    return Log(open_unit(table, for_models=False).project.plant)


def compared(table, by, tag="Stack NOx", **options):
    return compare_groups(table if isinstance(table, Log) else log_of(table), tag, by, {}, **options)


def named(found):
    return {each.name: each for each in found.groups}


@cache
def plain():
    return log_of(boiler())


@cache
def on_station():
    historian, state = station.simulate(1, 8, ("agc", "mills", "probes", "analysers"), labels=True)
    plant = log_of(historian.reset_index()).plant
    return Log(replace(plant, permit=Permit((EmissionLimit("STACK NOX", 50),)))), historian, state


def test_the_crew_with_more_oxygen_is_the_worst_and_the_others_are_alike():
    table = boiler(more_oxygen=0.5 * (CREW == 2), **{"Fan current (A)": 80 + 5 * (CREW == 2) + np.sin(ROW)})
    result = api.explain(table, "Stack NOx", by="crew")
    groups = {each["name"]: each for each in result["groups"]}
    assert [each["hours"] for each in groups.values()] == pytest.approx([168] * 4)
    for name, truth in zip("ABCD", 15 * (np.eye(4)[2] - 0.25), strict=True):
        assert groups[name]["low"] < truth < groups[name]["high"] < truth + 4
        assert groups[name]["differs_from"] == (list("ABD") if name == "C" else ["C"])
    oxygen, fan = result["worst"]["habits"]
    assert (result["worst"]["name"], oxygen["tags"]) == ("C", ["O2"])
    assert oxygen["difference"] == pytest.approx(0.5, rel=0.15)
    assert oxygen["effect"] == pytest.approx(15, rel=0.25)
    assert (fan["tags"], fan["effect"]) == (["Fan current (A)"], None)
    assert "O2" in result["headline"]


def test_a_period_shows_that_a_crew_has_improved():
    table = boiler(40.0 * (CREW == 2) * (ROW < ROWS // 2)).rename(columns={"Crew": "U1 Crew"})
    before, after = (api.explain(table, by="Crew", **{side: "2026-03-16"}) for side in ("end", "start"))
    assert (before["worst"]["name"], after["worst"], after["start"]) == ("C", None, "2026-03-16 00:00")
    assert sum(each["hours"] for each in after["groups"]) == pytest.approx(14 * 24)


def test_the_most_efficient_crew_is_the_highest_and_not_the_worst():
    table = boiler(**{"Boiler efficiency (%)": 94 + 0.3 * (CREW == 1) + 0.02 * np.sin(ROW)})
    result = api.explain(table, "Boiler efficiency", by="Crew")
    assert (result["worst"], result["highest"]["name"]) == (None, "B")
    assert "worst" not in str(result).lower()


def test_groups_that_only_differ_in_load_or_by_drift_have_no_worst():
    found = [compared(plain(), by) for by in ("Crew", "shift", "hour", "weekday")]
    assert not any(each.worst for each in found)
    assert np.mean([group.low < 0 < group.high for each in found for group in each.groups]) >= 0.85


def test_one_good_crew_does_not_make_another_the_worst():
    found = compared(boiler(-30.0 * (CREW == 1)), "Crew")
    assert found.worst is None
    assert "'B'" in found.sentence


def test_one_upset_does_not_make_its_hour_the_worst():
    assert compared(boiler(150.0 * (ROW // 6 == 300)), "hour").worst is None


def test_cargoes_that_ran_once_keep_their_effect_and_are_not_told_from_drift():
    levels = np.random.default_rng(2).normal(0, 25, 28)
    found = compared(boiler(levels[ROW // DAY], Coal=[f"Cargo {row // DAY}" for row in ROW]), "Coal")
    effects = [named(found)[f"Cargo {day}"].effect for day in range(28)]
    assert np.polyfit(levels, effects, 1)[0] == pytest.approx(1, abs=0.2)
    assert found.worst is None
    assert all(not each.repeated and each.high - each.effect > 1.5 * levels.std() for each in found.groups)
    assert "drift" in found.sentence


def test_a_named_period_is_compared_with_the_other_times():
    log = log_of(boiler(-60.0 * (ROW >= ROWS // 2)))
    entry = replace(log.draft(log.plant.dataset.seconds[ROWS // 2]), name="New burners")
    new, old = compared(Log(log.plant, (entry,)), "new burners").groups
    assert new.mean - old.mean == pytest.approx(-60, abs=8)
    assert not new.repeated


def test_a_fuel_that_acts_hours_after_its_code_changes_keeps_its_effect():
    fuel = 1.0 + ROW // (2 * DAY) % 2
    code = np.where(np.diff(fuel, prepend=1) != 0, 1.3 + ROW / 1e5, fuel)  # The mean across each change.
    first, second = compared(boiler(40 * np.roll(fuel, 30), **{"Fuel number": code}), "fuel number").groups
    assert (first.name, second.name) == ("1", "2")
    assert second.effect - first.effect == pytest.approx(40, abs=8)


def test_a_group_at_loads_of_its_own_is_not_known():
    table = boiler()
    table.loc[:100, ["Crew", "Load (MW)"]] = "Peak", 700
    table["Load (MW)"] += np.sin(ROW)
    groups = named(compared(table, "Crew"))
    assert np.isnan([groups["Peak"].effect, groups["Peak"].high]).all()
    assert np.isfinite(groups["A"].high)


def test_shifts_follow_the_crews_or_else_the_usual_hours_or_those_given():
    def starts(table, **options):
        return [name[:5] for name in named(compared(table, "shift", **options))]

    assert starts(plain()) == ["00:00", "08:00", "16:00"]
    assert starts(boiler().drop(columns="Crew")) == ["06:00", "14:00", "22:00"]
    assert starts(plain(), shifts=(19, 7.5)) == ["07:30", "19:00"]
    with pytest.raises(InputError, match="two or more shifts"):
        starts(plain(), shifts=(6, 30))


@pytest.mark.parametrize(
    "change",
    [lambda t: t[::6], lambda t: t.drop(columns="Time"), lambda t: t.drop(columns="Load (MW)")],
    ids=["hourly", "no clock", "no load"],
)
def test_the_worst_is_found_in_poorer_exports(change):
    assert compared(change(boiler(40.0 * (CREW == 3))), "Crew").worst.name == "D"


def test_what_cannot_be_grouped_by_is_refused_with_the_choices():
    assert list(groupings(plain())) == ["Crew", "shift", "hour", "weekday", "ramp"]
    with pytest.raises(InputError, match="They can by 'Crew', 'shift'"):
        compared(plain(), "mills")
    with pytest.raises(InputError, match="No two groups ran at like load"):
        compared(boiler()[45:52], "Crew")
    with pytest.raises(InputError, match="either a period"):
        api.explain(boiler(), start="2026-03-03")
    with pytest.raises(InputError, match="No rows lie in this period"):
        compared(plain(), "Crew", span=(0, 1))
    assert "permit" in compared(plain(), "ramp").ramps.obstacle


def with_mills(more=30.0, **columns):
    """Two of three mills run, and the upper pair makes `more` NOx, with 50 ppm less CO."""
    upper = ROW // 37 % 2 == 0
    table = boiler(more * upper, **columns)
    for mill, runs in zip("ABC", (~upper, True, upper), strict=True):
        table[f"{mill}磨给煤量 (t/h)"] = 0.2 * table["Load (MW)"] * runs
    table["CO (ppm)"] = 60 + wander(np.random.default_rng(3), ROWS, 5, 1) + 50 * ~upper
    return table, upper


def test_the_best_mills_save_tonnes_only_where_the_gas_is_metered():
    table, upper = with_mills(**{"Stack flow (Nm3/h)": 1e6 + 1e3 * np.sin(ROW)})
    found = compared(table, "mills")
    assert {each.name for each in found.mills.patterns if each.is_best} == {"A+B"}
    assert found.mills.saved("tonnes") == pytest.approx(30 * 8.766 * upper.mean(), rel=0.2)
    assert found.groups[0].outputs["heat_rate"].mean == pytest.approx(400, rel=0.01)
    assert np.isnan(compared(with_mills()[0], "mills").mills.saved("tonnes"))


def test_mills_that_are_alike_have_no_best():
    ranking = compared(with_mills(0.0, **{"Stack flow (Nm3/h)": 1e6 + 1e3 * np.sin(ROW)})[0], "mills").mills
    assert not any(each.is_best for each in ranking.patterns)
    assert np.isnan(ranking.saved("tonnes"))


def test_rows_without_a_clock_give_no_hours_or_tonnes():
    table = with_mills(**{"Stack flow (Nm3/h)": 1e6 + 1e3 * np.sin(ROW)})[0].drop(columns="Time")
    with pytest.warns(match="no clock"):
        result = api.explain(table[table.columns[::-1]], "Stack NOx", by="mills")
    assert {each["hours"] for each in (*result["groups"], *result["mills"]["patterns"])} == {None}
    assert (result["mills"]["tonnes"], result["over_limit"]) == (None, None)
    assert {each["name"] for each in result["groups"]} == {"A+B", "B+C"}


def test_with_a_fixed_dose_the_best_mills_lower_the_stack_and_save_no_reagent():
    table = with_mills(**{"NH3 flow (kg/h)": 100 + np.sin(ROW)})[0]
    table["SCR inlet NOx (mg/Nm3)"], table[NOX] = table[NOX], 0.2 * table[NOX]
    ranking = compared(table, "mills").mills
    assert ranking.stack_cut == pytest.approx(0.2 * 30, rel=0.2)
    assert np.isnan(ranking.saved("reagent"))
    assert "hardly" not in ranking.sentence
    table[NOX] = 50 + np.sin(ROW)
    assert "hardly" in compared(table, "mills").mills.sentence


def test_minutes_over_the_limit_are_not_known_without_a_valid_reading():
    table = boiler()
    table["SCR inlet NOx (mg/Nm3)"], table[NOX] = table[NOX], 150.0
    plant = replace(log_of(table).plant, permit=Permit((EmissionLimit("Stack NOx", 100),)))
    assert "not known" in compared(Log(plant), "ramp", "SCR inlet NOx").ramps.sentence


def test_better_mills_are_suggested_unless_they_break_a_guard():
    table, upper = with_mills()
    table, units = table_of(table[: 8 * DAY].drop(columns="Crew").set_index("Time"))
    case = case_of(fitted(table, "Stack NOx", units=units))
    evidence = gather_evidence(case.unit, silent)

    def gain(row, **limits):
        settings = AdvisorSettings(limits=limits, replay=Period(-np.inf, case.dataset.seconds[row]))
        return advise_from(evidence, replace(case, settings=settings)).mills

    steady = np.flatnonzero((table.index % 37 > 5) & table["Load"].between(490, 510))
    high, low = steady[upper[steady]][-1], steady[~upper[steady]][-1]
    found = gain(high)
    assert (found.present, found.better, found.cut) == ("B+C", "A+B", pytest.approx(30, abs=6))
    assert gain(high, CO=Limit(high=100)) is None
    assert gain(low) is None
    assert gain(steady[upper[steady]][0]) is None  # A replay does not know the later runs.


def test_behind_the_scr_the_crew_shows_in_the_reagent():
    found = compared(on_station()[0], "CREW", "STACK NOX")
    worst = found.worst
    assert (found.table.keys[:4], found.table.rows[0]["name"]) == (
        ["name", "verdict", "hours", "reagent"],
        "C",
    )
    assert (worst.name, worst.tag.name, worst.habits[0].title) == ("C", "Reagent", "O2")


def test_the_stations_mills_are_ranked_by_the_height_of_their_fire():
    log, historian, state = on_station()
    found = compared(log, "mills", "STACK NOX")
    long = [each for each in found.mills.patterns if each.hours > 5]
    heights = [(each.band, np.mean(["ABCDE".index(mill) for mill in each.name[::2]])) for each in long]
    assert len(long) > 6
    assert all(a[1] <= b[1] for a, b in combinations(heights, 2) if a[0] == b[0])
    # By the equations, the ammonia that holds the stack against one more mg/Nm3, slip included.
    stack = station.scr(state)[0]
    by_nox, by_ammonia = (
        station.scr(state.assign(**{f"{name} {side}": state[f"{name} {side}"] + 0.01 for side in "AB"}))[0]
        - stack
        for name in ("inlet", "NH3")
    )
    per_tonne = np.median(-2 * by_nox / by_ammonia / (state["gas"] / 1000))
    assert found.mills.saved("reagent") / found.mills.saved("tonnes") == pytest.approx(per_tonne, rel=0.03)
    assert not found.mills.stack_cut > 0
    assert "furnace NOx" in found.mills.sentence
    costs = {each.name: each for each in found.ramps.costs}
    over = (historian["STACK NOX (mg/Nm3)"] > 50).sum()
    assert sum(each.minutes_over for each in costs.values()) == pytest.approx(over, rel=0.02)
    assert costs["mill change"].extra_minutes > over / 3
