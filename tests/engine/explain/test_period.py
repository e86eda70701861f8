"""A period's explanation, against causes that were planted in simulated plants."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from engine import api
from engine.core.errors import InputError
from engine.data.log import Log, LogEntry
from engine.data.plant import new_plant_data
from engine.effects.effect import Basis, Effect, Unknown
from engine.emissions.account import account_of
from engine.explain.explanation import Cause, Explanation, Reason, Stage
from engine.explain.period import explain_period
from engine.explain.rows import unit_rows
from engine.explain.slopes import slopes_of
from engine.plant.tag import Tag
from engine.update.known_effects import known_effects
from tests.engine.advisor import habits, operated, station
from tests.engine.advisor.boilers import imported
from tests.engine.emissions import units
from tests.engine.scr.reactor import reactor, without
from tests.engine.scr.records import dataset_of
from tests.support import run_fluewise

STARVED, DAY = (5000, 5240), 1440
START, END = "2025-05-25 00:00", "2025-05-25 06:00"
DURING = slice(START, "2025-05-25 05:59")


def plant_of(table):
    if "Time" in table:
        return new_plant_data(imported(habits.dataset_of(table)))
    return new_plant_data(imported(dataset_of(table)))


def between(plant, tag, start=START, end=END, known=None):
    span = (pd.Timestamp(each).timestamp() for each in (start, end))
    found = explain_period(plant, tag, *span, known or {})
    steps = found.steps
    assert [step.start for step in steps[1:-1]] == [step.end for step in steps[:-2]]
    assert steps[-2].end == pytest.approx(found.mean)
    return found


@cache
def simulated():
    table, state = station.simulate(2, 6, starved=(*STARVED, "B"))
    return table, state, plant_of(table)


def in_rows(plant, tag, first, stop):
    return between(plant, tag, *simulated()[0].index[[first, stop]])


def changed(table, **changes):
    """Each keyword is part of some tags' names, with what becomes of their values in the period."""
    table = table.copy()
    for part, change in changes.items():
        for name in table.filter(like=part.replace("_", " ")):
            table.loc[DURING, name] = change(table.loc[DURING, name])
    return table


def upset(day):
    return 16 + 20 * ((day >= 5) & (day < 5.25))


def test_a_starved_duct_comes_first_with_its_true_size():
    _, state, plant = simulated()
    found = in_rows(plant, "STACK NOX", *STARVED)
    first, period = found.causes[0], state.iloc[slice(*STARVED)]
    assert (first.reason, first.tags[0].name) == (Reason.REAGENT, "SCR B NH3 FLOW")
    assert first.effect == pytest.approx((period["outlet B"] - period["set-point"]).mean() / 2, rel=0.15)
    assert found.stages[Stage.FURNACE] == 0
    shown = ["STACK NOX", "SCR B NH3 FLOW", "SCR B OUTLET NOX", "SCR A OUTLET NOX"]
    assert [trend.tag.name for trend in found.trends[:4]] == shown
    assert "Duct B starved" in found.headline


def test_the_slip_after_a_starved_duct_is_fed_again_is_not_the_cause():
    table = reactor(outlets=(16.0, upset))
    table.loc["2025-05-25 06:00":"2025-05-25 08:00", table.columns.str.contains("B NH3 slip")] += 30
    (cause,) = between(plant_of(table), "Stack NOx", "2025-05-24 20:00", "2025-05-25 12:00").causes
    assert (cause.reason, cause.tags[0].name) == (Reason.REAGENT, "SCR B ammonia flow")
    assert ", for 6" in cause.detail


def test_an_overdosed_duct_does_not_make_the_other_look_starved():
    table = simulated()[0].filter(regex="SCR|STACK|POWER").copy()
    first = int(simulated()[1]["set-point"].argmax()) + 200
    for name, fall in (("B OUTLET", 10), ("STACK", 5)):
        table.iloc[first : first + 100, table.columns.str.contains(name)] -= fall
    table.iloc[first : first + 100, table.columns.str.contains("B NH3 FLOW")] *= 1.033
    found = in_rows(plant_of(table), "STACK NOX", first, first + 100)
    assert [each.title for each in found.causes if each.reason is Reason.REAGENT] == ["Duct B overdosed"]


def test_a_tag_that_the_load_sets_has_not_differed_by_the_curves_error():
    table = reactor(outlets=(16.0, upset))
    table["Fan current (A)"] = table["Unit load (MW)"]
    found = between(plant_of(changed(table, Fan=lambda x: x + 1)), "Stack NOx")
    assert "Fan current" not in {each.tag.name for each in found.differed}


@pytest.mark.parametrize("lacking", ["OUTLET", "INLET NOX", "POWER", None])
def test_it_is_found_with_fewer_tags_or_in_hourly_rows(lacking):
    table = simulated()[0].filter(regex="SCR|STACK|POWER")
    table = without(table, lacking) if lacking else table.resample("h").mean()
    assert in_rows(plant_of(table), "STACK NOX", *STARVED).causes[0].tags[0].name == "SCR B NH3 FLOW"


def test_a_spike_in_a_mill_change_is_late_reagent_and_a_calm_shift_its_set_point():
    _, state, plant = simulated()
    peak = int(state["stack"].iloc[: STARVED[0]].rolling(10).mean().argmax())
    assert in_rows(plant, "STACK NOX", peak - 6, peak + 5).causes[0].reason is Reason.LATE_REAGENT
    lowest = int(state["set-point"].argmin())
    first = in_rows(plant, "STACK NOX", lowest + 60, lowest + 420).causes[0]
    assert first.reason is Reason.SET_POINT
    assert first.effect == pytest.approx(state["set-point"].min() - state["set-point"].mean(), abs=1.5)


def test_the_mills_part_agrees_with_the_equations():
    _, state, plant = simulated()
    height = sum(place * state[mill] for place, mill in enumerate(station.MILLS))
    excess = (height - height.groupby(state["load"] // 30).transform("mean")).rolling(120).mean()
    stop = int(excess.argmax())
    found = in_rows(plant, "SCR A INLET NOX", stop - 120, stop)
    mills = next(cause for cause in found.causes if cause.reason is Reason.MILLS)
    assert mills.effect == pytest.approx(found.mean * (1 - np.exp(-0.13 * excess.max())), rel=0.3)


@pytest.mark.parametrize(
    ("changes", "tag", "reason", "named"),
    [
        ({"Stack": lambda x: x + 9}, "Stack NOx", Reason.ANALYSER, "Stack NOx"),
        ({"Stack": lambda x: 0 * x}, "Stack NOx", Reason.ANALYSER, "Stack NOx"),
        ({"B_outlet": lambda x: x + 20}, "SCR B outlet NOx", Reason.ANALYSER, "SCR B outlet NOx"),
        ({"A_inlet": lambda x: x + 50}, "SCR A inlet NOx", Reason.ANALYSER, "SCR A inlet NOx"),
        # The loop believes an outlet that reads low, and gives that duct less.
        (
            {"Stack": lambda x: x + 10, "B_ammonia": lambda x: x * 0.86},
            *("Stack NOx", Reason.ANALYSER, "SCR B outlet NOx"),
        ),
        (
            {"Stack": lambda x: x + 10, "B_outlet": lambda x: x + 20, "B_NH3": lambda x: x + 20},
            *("Stack NOx", Reason.CATALYST, "SCR B NH3 slip"),
        ),
        (
            {"Stack": lambda x: x + 10, "outlet": lambda x: x + 10, "temperature": lambda x: x - 70},
            *("Stack NOx", Reason.COLD, "SCR inlet temperature"),
        ),
    ],
)
def test_other_answers_at_the_scr(changes, tag, reason, named):
    first = between(plant_of(changed(reactor(), **changes)), tag).causes[0]
    assert (first.reason, first.tags[0].name) == (reason, named)


def test_a_high_inlet_that_the_loop_answers_is_no_cause():
    def high(values):
        return 1.4 * values

    sound = between(plant_of(changed(reactor(), inlet_NOx=high, ammonia=high)), "Stack NOx")
    assert (sound.differs, sound.causes) == (False, ())
    assert {"SCR A inlet NOx", "SCR A ammonia flow"} <= {each.tag.name for each in sound.differed}
    starved = plant_of(changed(reactor(outlets=(upset, 16.0)), inlet_NOx=high, ammonia=high))
    found = between(starved, "Stack NOx")
    assert [cause.tags[0].name for cause in found.causes] == ["SCR A ammonia flow"]
    # It got more than is usual at this load, so its trend is held against what it needed.
    flow = found.trends[1]
    lack = (flow.ordinary - flow.values)[(flow.positions >= found.start) & (flow.positions < found.end)]
    assert (flow.ordinary_title, np.nanmean(lack) > 0) == ("Needed", True)


def test_a_high_inlet_gets_through_a_valve_that_is_wide_open():
    table = reactor()
    flows = dict.fromkeys(["A_ammonia", "B_ammonia"], lambda x: table.filter(like="ammonia").max().max())
    rises = {"inlet_NOx": lambda x: x + 90, "outlet": lambda x: x + 20, "Stack": lambda x: x + 20}
    found = between(plant_of(changed(table, **flows, **rises)), "Stack NOx")
    assert found.stages[Stage.FURNACE] == pytest.approx(found.difference, rel=0.1)
    assert not found.causes


def test_the_other_days_of_a_long_upset_are_not_ordinary():
    table = reactor(outlets=(16.0, lambda day: 16 + 12 * ((day > 3) & (day < 7))))
    found = between(plant_of(table), "Stack NOx")
    assert found.ordinary == pytest.approx(16, abs=0.5)
    assert found.causes[0].tags[0].name == "SCR B ammonia flow"


def test_ordinary_is_near_in_time():
    table = reactor(200, 60, outlets=(lambda day: 16 + day / 10,))
    found = between(plant_of(table), "Stack NOx", "2025-11-01", "2025-11-02")
    assert (found.differs, found.causes) == (False, ())
    assert found.ordinary == pytest.approx(32.5, abs=0.5)


def test_a_set_point_with_a_tag():
    table = reactor(outlets=(upset, upset))
    table["SCR outlet NOx set-point (ppm)"] = upset(np.arange(len(table)) / 144).astype(float)
    (cause,) = between(plant_of(table), "Stack NOx").causes
    assert (cause.reason, cause.effect) == (Reason.SET_POINT, pytest.approx(20, abs=0.5))


def test_an_sncr_that_lost_its_urea():
    table = reactor(outlets=(upset,))[["Unit load (MW)", "Stack NOx (ppm)", "SCR ammonia flow (kg/h)"]]
    table = table.rename(columns={"SCR ammonia flow (kg/h)": "SNCR urea flow (kg/h)"})
    first = between(plant_of(changed(table, urea=lambda x: x / 3)), "Stack NOx").causes[0]
    assert (first.title, first.tags[0].name) == ("SNCR got less reagent", "SNCR urea flow")
    # A rise that is unusual, although other hours come near it.
    table = changed(table, urea=lambda x: 0 * x, Stack=lambda x: x - 20 + 2.5)
    assert "Main cause: SNCR got no reagent" in between(plant_of(table), "Stack NOx").headline


def test_one_duct_without_a_set_point_tag_is_not_called_starved():
    first = between(plant_of(reactor(outlets=(upset,))), "Stack NOx").causes[0]
    assert first.title == "SCR got less reagent for the NOx that entered"
    assert "or a higher set-point" in first.detail


def test_an_outlet_a_little_off_is_no_new_set_point():
    table = simulated()[0].filter(regex="SCR . (OUTLET|INLET NOX)|STACK|POWER").copy()
    table.loc[:, table.columns.str.contains("OUTLET|STACK")] = np.random.default_rng(0).normal(
        40, 0.5, (len(table), 3)
    )
    table.iloc[slice(*STARVED), table.columns.str.contains("OUTLET|STACK")] -= 1
    assert not in_rows(plant_of(table), "STACK NOX", *STARVED).causes


@pytest.mark.parametrize(("first", "reading"), [(0, 26.0), (10, 26.0), (0, 16.0)])
def test_a_frozen_stack_analyser_is_given_only_what_the_outlets_contradict(first, reading):
    table = reactor(outlets=(16.0, upset))
    table.iloc[720 + first : 756, -1] = reading
    effects = {cause.reason: cause.effect for cause in between(plant_of(table), "Stack NOx").causes}
    assert effects[Reason.REAGENT] == pytest.approx(10, abs=1.5)
    assert effects.get(Reason.ANALYSER, 0) == pytest.approx(reading - 26, abs=1.5)


@pytest.mark.parametrize(
    ("limit", "unit", "tag", "factor"),
    [(300, "kg/h", "Flue gas flow", 2), (180, "mg/Nm3 @6% O2", "Stack O2", 3)],
)
def test_an_exceedance_is_explained_in_its_limits_unit(limit, unit, tag, factor):
    table = units.stack_table(8, minutes=10)
    table.loc[units.during(table, 80, 4), tag] *= factor
    account = account_of(plant := units.plant_of(table, (limit, "hour"), limit_unit=unit))
    found = explain_period(plant, *account.subjects[0], {})
    assert (found.tag.unit, found.causes[0].title) == (unit, f"{tag} high")
    assert found.mean > limit > found.ordinary
    assert np.nanmax(found.trends[0].values) > limit


def test_an_exceedance_that_the_load_alone_causes():
    table = units.stack_table(8, minutes=10)
    table["NOx"] = 150 + 0.6 * (450 - table["Load"]) + np.random.default_rng(0).normal(0, 3, len(table))
    plant = units.plant_of(table, (200, "hour"))
    found = explain_period(plant, *account_of(plant).subjects[3], {})
    assert "over all loads. Main cause: Low load" in found.headline
    assert found.causes[0].effect == pytest.approx(found.mean - 150, abs=6)


def test_a_named_period_that_goes_on():
    table = units.stack_table(8, minutes=10)
    table.loc[units.during(table, 160, 99), "NOx"] += 60
    plant, start = units.plant_of(table), table["Time"][960].timestamp()
    found = explain_period(plant, "NOx", start, np.inf, {}, Log(plant, (LogEntry(start, name="New coal"),)))
    assert (found.end - start, found.notes) == (32 * 3600, ("The log calls this time 'New coal'.",))
    table.loc[units.during(table, 60, 100), "NOx"] += 60
    log = Log(plant := units.plant_of(table), (LogEntry(start := start - 100 * 3600, name="New coal"),))
    assert explain_period(plant, "NOx", start, start + 86400, {}, log).difference > 50


def test_a_mill_that_never_ran_is_not_in_service():
    table, _, plant = simulated()
    noise = np.random.default_rng(0).normal(0, 0.05, len(table))
    spare = plant_of(table.filter(regex="FEEDER|POWER").assign(**{"FEEDER F COAL FLOW (t/h)": noise}))
    assert np.mean(unit_rows(spare).pattern == unit_rows(plant).pattern) > 0.999


@pytest.mark.parametrize(
    ("mean", "effects", "told"),
    [
        (105, [-20], "NOx was 105, 25.0 above what the load and the settings explain."),
        (145, [3], "Most is unexplained."),
        (145, [15, 25], "To mend first: Fault (+15.0)."),
    ],
)
def test_the_headline_does_not_mislead(mean, effects, told):
    causes = tuple(Cause(Stage.SCR, Reason.REAGENT, "Fault", (), effect) for effect in effects)
    assert Explanation(Tag("NOx"), 0, 1, False, 1, 9, mean, 100, 10, causes, {}, (), ()).headline.endswith(
        told
    )


@cache
def history(habit):
    return operated.Boiler(1).history(habit, 8)


def on_curves(load):
    return dict(zip(operated.CONTROLS, operated.on_curves(load), strict=True))


def boiler_period(habit, moves, coal=0.0, known=None):
    """Four hours in which controls stand so far off their curves."""
    table, rows, boiler = history(habit).copy(), slice(3000, 3119), operated.Boiler(1)
    before = boiler.nox(*(table.loc[rows, name] for name in ("Load", *operated.CONTROLS)))
    for name, curve in on_curves(table.loc[rows, "Load"]).items():
        table.loc[rows, name] = curve + moves.get(name, 0)
    after = boiler.nox(*(table.loc[rows, name] for name in ("Load", *operated.CONTROLS)))
    table.loc[rows, "NOx"] += after - before + coal
    return between(plant_of(table), "NOx", *table["Time"][[3000, 3120]], known)


@pytest.mark.parametrize("moves", [{"O2": 1.2}, {"OFA": -16}])
def test_an_actuators_part_agrees_with_the_equations(moves):
    first, boiler, usual = (
        boiler_period("steps", moves).causes[0],
        operated.Boiler(1),
        on_curves(480),
    )
    after = {name: value + moves.get(name, 0) for name, value in usual.items()}
    assert first.tags[0].name in moves
    assert first.effect == pytest.approx(
        boiler.nox(480, *after.values()) - boiler.nox(480, *usual.values()), rel=0.4
    )


def test_a_slope_in_slow_rows_without_a_lag_is_whole():
    random, rows = np.random.default_rng(0), 1500
    oxygen = 3 + np.repeat(random.uniform(-0.5, 0.5, rows // 30), 30)
    table = {
        "O2": oxygen + random.normal(0, 0.01, rows),
        "NOx": 210 + 30 * oxygen + random.normal(0, 3, rows),
    }
    plant = plant_of(pd.DataFrame(table | {"Time": pd.date_range(START, periods=rows, freq="10min")}))
    (effect,) = slopes_of(
        view := unit_rows(plant), [plant.recipe.tag("NOx")], view.values("NOx"), {}
    ).controls
    assert effect.per_unit == pytest.approx(30, rel=0.1)


def test_a_new_coal_stays_unexplained():
    found = boiler_period("steps", {}, coal=70)
    assert found.unexplained == pytest.approx(found.difference, rel=0.15)
    assert found.differs


@pytest.mark.parametrize("habit", habits.UNKNOWABLE)
def test_a_control_that_follows_a_loop_or_the_coal_has_no_effect_known(habit):
    plant = plant_of(history(habit))
    rows = unit_rows(plant)
    effects = slopes_of(rows, [plant.recipe.tag("NOx")], rows.values("NOx"), {}).controls
    assert set(habits.UNKNOWABLE[habit]) <= {each.tag.name for each in effects if isinstance(each, Unknown)}


def test_a_tested_effect_turns_a_tag_that_differed_into_a_cause():
    unknown = boiler_period("coal_tilt", {"Tilt": 60})
    tilt = next(each for each in unknown.differed if each.tag.name == "Tilt")
    assert all(tilt.tag not in cause.tags for cause in unknown.causes)
    first = boiler_period(
        "coal_tilt", {"Tilt": 60}, known={"NOx": [Effect(tilt.tag, Basis.TEST, 0.8, 0.7, 0.9, 8)]}
    )
    assert first.causes[0].effect == pytest.approx(0.8 * (tilt.mean - tilt.ordinary), rel=0.15)


def test_saved_advice_gives_the_known_effects():
    unit = api.load("projects/simulated-example.fluewise").unit
    known = known_effects(unit)[unit.data.recipe.target]
    assert set(unit.advisor.advice.effects) <= set(known)
    assert not known_effects(replace(unit, advisor=replace(unit.advisor, advice=None, tests=())))


@pytest.mark.parametrize(
    ("changes", "span", "told"),
    [
        ({}, (END, START), "ends before it begins"),
        ({}, ("2024-01-01", "2024-01-02"), "outside the data"),
        ({}, ("2025-05-01", "2025-07-01"), "too little ordinary operation"),
        ({"load": lambda x: 0.45 * x}, (START, END), "too little ordinary operation"),
        (dict.fromkeys(["load", "NOx", "flow"], lambda x: 0 * x), (START, END), "was off"),
        ({"Stack": lambda x: np.nan * x}, (START, END), "no valid reading"),
    ],
)
def test_what_cannot_be_compared_says_so(changes, span, told):
    with pytest.raises(InputError, match=told):
        between(plant_of(changed(reactor(), **changes)), "Stack NOx", *span)


def test_the_command_on_an_export_with_and_without_a_clock(tmp_path, capsys):
    table = reactor(outlets=(16.0, upset))
    rise = table.loc[DURING, "Stack NOx (ppm)"].mean() - 16
    for clocked, (start, end) in ((True, (START, END)), (False, (721, 756))):
        table.to_csv(path := tmp_path / "export.csv", index=clocked)
        status, printed = run_fluewise(capsys, "explain", path, "--from", start, "--to", end, "--json")
        found = json.loads(printed.out)
        assert (status, found["causes"][0]["tags"][0]) == (0, "SCR B ammonia flow")
        assert found["causes"][0]["effect"] + found["unexplained"] == pytest.approx(rise, abs=1)
        assert found["hours"] == (6 if clocked else None)
