"""Whatever the record measures of CO, slip, steam temperature and carbon guards advice, with no model."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from engine import api
from engine.advisor.optimisation.bounds import bounds_of
from engine.advisor.optimisation.guards import Lack, unguarded
from engine.advisor.optimisation.present import present_of
from engine.advisor.output_limits import default_limits
from engine.advisor.tuning.settings import TuningSettings
from engine.api.advisor import with_limits
from engine.core.progress import silent
from engine.data.edits import with_valid_range
from engine.data.permit import EmissionLimit, Permit
from engine.data.signals import Signals
from engine.effects.judge import gather_evidence
from engine.effects.measured import Measured
from engine.plant.description import Description
from engine.plant.tag import Place, Quantity, Tag
from tests.engine.advisor.boilers import case_of
from tests.engine.advisor.habits import advice_on, boiler_case, dataset_of, fitted
from tests.engine.advisor.operated import CONTROLS, Boiler

pytestmark = pytest.mark.filterwarnings("ignore::engine.core.errors.InputWarning")

BOILER, STEAM, CARBON = Boiler(1), "Reheat steam temperature", "Unburnt carbon in fly ash"


@cache
def week():
    return BOILER.history("steps", days=7)


@cache
def later():
    table = BOILER.history("steps", days=7, seed=1)
    return table.assign(Time=table["Time"] + pd.Timedelta(days=7))


def known(project):
    case = case_of(project)
    return case, gather_evidence(case.unit, silent)


def with_much_air():
    """The later days, up to a row at which O2 has rested high, and the flame is far from its knee."""
    rested = later()["O2"].rolling(30)
    return later().iloc[: int(((rested.min() > 3.7) & (rested.max() < 4))[400:].idxmax()) + 1]


def moves(case, evidence, table):
    return {move.tag: move.end for move in advice_on(case, evidence, table, limits={}).moves}


def lacks(case, evidence, table):
    surface = present_of(replace(case, dataset=dataset_of(table)), evidence).surface
    return {each.title: each.reason for each in unguarded(surface, surface.present)}


def true_co(table, moved):
    now = table.iloc[-1]
    return BOILER.co(now["Load"], *(moved.get(name, now[name]) for name in CONTROLS))


def test_a_limit_on_co_holds_after_a_plain_fit():
    table = with_much_air()
    advice = api.advise(fitted(week()), table, limits={"CO": (None, 40)})
    assert "O2" in advice["moves"]
    assert "The uncertainty of 'CO' holds the cut back" in str(advice)
    assert advice["binding"] == {"CO": {"low": None, "high": 40}}
    assert {each["quantity"] for each in advice["unguarded"]} == {"steam temperature", "unburnt carbon"}
    assert true_co(table, {tag: move["to"] for tag, move in advice["moves"].items()}) < 40


def test_co_that_a_later_export_brings_guards_from_then_on():
    project, table = fitted(week().drop(columns="CO")), with_much_air()
    assert "O2" not in moves(*known(project), table)
    assert lacks(*known(project), table)["CO"] is Lack.NOT_MEASURED
    moved = moves(*known(api.update(project, later()).project), table)
    assert "O2" in moved
    assert true_co(table, moved) < 200


def test_co_that_the_user_has_ignored_is_named_as_unguarded():
    tags = pd.DataFrame({"Tag": ["CO"], "Role": ["ignored"]})
    case, evidence = known(api.fit(week(), target="NOx", kind="linear", tags=tags))
    assert "O2" not in moves(case, evidence, with_much_air())
    assert lacks(case, evidence, with_much_air())["CO"] is Lack.IGNORED


@pytest.mark.parametrize("reading", [np.nan, 21.0])
def test_a_missing_or_frozen_analyser_is_named_and_its_usual_level_stands_in(reading):
    table = with_much_air().copy()
    table.loc[len(table) - 200 :, "CO"] = reading
    assert true_co(table, moved := moves(*boiler_case("steps"), table)) < 200
    assert moved
    assert lacks(*boiler_case("steps"), table)["CO"] is Lack.NOT_READ


def test_every_analyser_guards_and_a_daily_sample_of_ash_stops_nothing():
    def measured(table):
        carbon = np.interp(table.index / 720, range(8), [3, 3.1, 2.9, 3, 4, 2, 4, 3]).round(3)
        more = {"CO B": 5 * table["CO"], STEAM: 540 + 0.3 * table["Tilt"] + np.cos(table.index) / 4}
        return table.assign(**more, **{CARBON: carbon}).rename(columns={"CO": "CO A"})

    project, table = fitted(measured(week())), measured(with_much_air())
    case, evidence = known(project)
    assert with_limits(case, [("co", (None, 90))], {}).limits.keys() == {"CO A", "CO B"}
    moved = moves(case, evidence, table)
    assert "O2" in moved
    assert 5 * true_co(table, moved) < 200
    assert lacks(case, evidence, table) == {CARBON: Lack.UNKNOWN_EFFECT}
    # A sample a little above all that the history holds.
    advice = advice_on(case, evidence, table.assign(**{CARBON: 4 + np.sin(table.index) / 50}), limits={})
    assert advice.moves
    assert advice.uncounted == (Quantity.UNBURNT_CARBON,)
    assert f"at {CARBON}" not in advice.steps.keys
    # A permit for CO names neither analyser.
    capped = replace(case, permit=Permit((EmissionLimit("CO", 60),))).capped
    assert [capped.limit(name).high for name in ("CO A", "CO B")] == [60, 60]
    smoking = advice_on(case, evidence, table.assign(**{"CO B": table["CO B"] + 150}), limits={})
    assert any(each.startswith("'CO B' stands at") for each in smoking.warnings)
    steam = evidence.responses[[each.target for each in case.unit.measured].index(STEAM)]
    tilt = [tag.name for tag in case.unit.tags].index("Tilt")
    assert steam.slope(540, steam.form.usual, tilt)[0] == pytest.approx(0.3, abs=0.05)


def test_co_that_holds_only_error_codes_is_named_as_unguarded():
    project = fitted(week()[:2000].assign(CO=np.where(np.arange(2000) % 2, -9999, -999.0)))
    assert case_of(project).unit.unguarded == ("CO",)


def test_results_are_out_of_date_once_a_guards_readings_are_edited():
    case = case_of(project := fitted(week()[:2000]))
    edited = case_of(project.with_data(lambda d: d.with_recipe(with_valid_range(d.recipe, "CO", 0, 30))))
    assert edited.unit.fingerprint == case.unit.fingerprint
    assert edited.limits_fingerprint != case.limits_fingerprint
    assert TuningSettings().plan_fingerprint(edited) != TuningSettings().plan_fingerprint(case)


def test_an_unknown_effect_on_co_forbids_only_less_air_and_more_staging():
    table = week().assign(CO=week()["CO"].where(week().index % 720 == 0))
    case, evidence = known(fitted(table))
    present = present_of(replace(case, dataset=dataset_of(with_much_air())), evidence)
    bounds = bounds_of(present.surface, present.faceplates.limits)
    assert [case.unit.control_tags[place].name for place in bounds.pinned] == ["O2", "OFA"]
    assert all("does to 'CO'" in reason for reason in bounds.pinned.values())


def test_more_air_than_ever_before_does_not_stop_the_advice():
    table = later().iloc[: int(later()["O2"].rolling(30).min()[400:].idxmax()) + 1]
    assert table["O2"].iloc[-1] > boiler_case("steps")[0].unit.history[:, 1].max()
    assert moves(*boiler_case("steps"), table)


def test_too_much_slip_does_not_stop_advice_on_the_furnace():
    def slipping(table):
        return table.assign(**{"NH3 slip": 5 + np.sin(table.index)})

    limits = {"NH3 slip": (None, 3)}
    assert api.advise(fitted(slipping(week())), slipping(with_much_air()), limits=limits)["moves"]


MILL, INLET = Tag("Mill", quantity=Quantity.MILL), Tag("Inlet", quantity=Quantity.NOX, place=Place.SCR_INLET)
REAGENT = Tag("Reagent", quantity=Quantity.REAGENT_FLOW)


@pytest.mark.parametrize(
    ("quantity", "unit", "usual", "beside", "limits"),
    [
        (Quantity.CO, "ppm", 15, [MILL], (-np.inf, 200)),
        (Quantity.CO, "mg/Nm³", 60, [MILL], (-np.inf, 250)),
        (Quantity.CO, "%", 0.006, [], (-np.inf, 0.02)),
        (Quantity.CO, "ppm", 2, [], (-np.inf, 25)),
        (Quantity.CO, "ppm", 700, [], (-np.inf, 700)),
        (Quantity.CO, "", 60, [], (-np.inf, 200)),
        (Quantity.CO, "", 0.006, [MILL], (-np.inf, 0.00601)),
        (Quantity.CO, "lb/MMBtu", 0.05, [MILL], (-np.inf, 0.05)),
        (Quantity.SLIP, "kg/h", 0.5, [REAGENT], (-np.inf, 0.5004)),
        (Quantity.SLIP, "ppm", 1, [INLET, REAGENT], (-np.inf, 3)),
        (Quantity.SLIP, "ppm", 1, [REAGENT], (-np.inf, 3)),
        (Quantity.STEAM_TEMPERATURE, "°F", 1000, [], (991, 1009)),
    ],
)
def test_default_limits_are_the_usual_engineering_figures(quantity, unit, usual, beside, limits):
    tag, values = Tag("Guard", unit, quantity=quantity), usual * np.linspace(0.999, 1.001, 101)
    signals = Signals((), tag, np.empty((101, 0)), values, np.zeros(101, dtype=bool))
    assert default_limits(Measured(signals, np.arange(101.0), Description((tag, *beside)))) == limits
