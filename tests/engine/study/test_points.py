"""Tables of steady test runs, against the law that made them and on a real engine test."""

import json
import runpy
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

from engine import api
from engine.core.errors import InputError, InputWarning
from engine.models.model import Kind
from tests.support import saved_and_reopened, shared

pytestmark = pytest.mark.filterwarnings("ignore::engine.core.errors.InputWarning")
CONTROLS = ["O2", "OFA", "Tilt"]
CASES = Path(__file__).parent / "points"
EXPECTED = json.loads((CASES / "expected.json").read_text())


def true_nox(table):
    return 300 + 40 * (table["O2"] - 3) - 1.5 * (table["OFA"] - 40) + 0.05 * table["Tilt"] ** 2


def runs(count, seed=0):
    random = np.random.default_rng(seed)
    settings = random.uniform([2.5, 20, -10], [4, 60, 10], (count, 3)).round(1)
    table = pd.DataFrame(settings, columns=CONTROLS).assign(Load=500.0)
    return table.assign(NOx=true_nox(table) + random.normal(0, 2, count))


@cache
def fitted(count=12):
    return api.fit(runs(count), "NOx", controls=CONTROLS, points=True)


def test_twelve_runs_predict_others_within_their_intervals():
    later = runs(200, seed=1)
    found = api.predict(fitted(), later)
    assert fitted().model().kind is Kind.GAUSSIAN
    assert np.abs(found["predicted"] - true_nox(later)).mean() < 4
    assert later["NOx"].between(found["low"], found["high"]).mean() > 0.75


def test_the_order_of_the_runs_means_nothing():
    shuffled = api.fit(runs(12).sample(frac=1, random_state=1), "NOx", controls=CONTROLS, points=True)
    first, second = (api.predict(project, runs(5, seed=1))["predicted"] for project in (fitted(), shuffled))
    np.testing.assert_allclose(first, second)


def test_a_run_has_no_part_in_its_own_assessed_prediction():
    table = runs(12)
    table.loc[3, "NOx"] += 25
    other = api.fit(table, "NOx", controls=CONTROLS, points=True)
    assert other.model().assessment.predicted[3] == pytest.approx(fitted().model().assessment.predicted[3])


def test_advice_lowers_true_nox_inside_the_tested_ranges():
    table = runs(20)
    now = table.loc[[table["NOx"].idxmax()]]
    advice = api.advise(fitted(20), now, limits={"O2": (2.8, None)})
    moved = now.assign(**{name: move["to"] for name, move in advice["moves"].items()})
    assert (true_nox(now) - true_nox(moved)).item() > 40
    assert moved["O2"].item() >= 2.8
    assert all(table[name].min() <= moved[name].item() <= table[name].max() for name in CONTROLS)


def test_the_model_is_reopened_exported_and_reported(tmp_path):
    later, project = runs(5, seed=1), saved_and_reopened(fitted())
    expected = api.predict(fitted(), later)["predicted"].tolist()
    assert api.predict(project, later)["predicted"].tolist() == expected
    api.export(project, tmp_path / "model.py")
    exported = runpy.run_path(str(tmp_path / "model.py"))
    assert exported["predict"](later.to_dict("records")) == pytest.approx(expected)
    api.report(project, tmp_path / "report.xlsx")
    assert "Errors" in load_workbook(tmp_path / "report.xlsx").sheetnames


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: api.fit(runs(6), "NOx", points=True), "needs at least 8"),
        (lambda: api.fit(runs(12), "NOx", points=True, resample=2), "cannot be averaged"),
        (lambda: api.fit(runs(25), "NOx", points=False), "--points"),
        (lambda: api.fit(runs(14_000), "NOx", points=True), "at most 2,000 runs, and this one has 14,000"),
        (lambda: api.predict(fitted(), runs(5), warmup=2), "no order"),
    ],
)
def test_what_does_not_apply_is_refused(attempt, words):
    with pytest.raises(InputError, match=words):
        attempt()


def test_a_real_test_is_known_for_one_and_its_confirmation_runs_are_predicted():
    table, later = (pd.read_csv(shared(f"data/engine_test/{name}.csv")) for name in ("runs", "confirmation"))
    with pytest.warns(InputWarning, match="--no-points"):
        found = api.predict(api.fit(table.drop(columns="bsfc"), "nox"), later)
    assert np.abs(found["predicted"] / later["nox"] - 1).mean() < 0.045


def effects_of(project, table):
    effects = api.advise(project, table)["effects"]
    shown = {name: each for name, each in effects.items() if each["basis"] != "none"}
    return {name: each["per_unit"] for name, each in shown.items() if each["low"] * each["high"] > 0}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_table_as_it_is_delivered_gives_its_inputs_and_effects(name):
    expected = EXPECTED[name]
    project = api.fit(CASES / name, "NOx", controls=expected["controls"])
    assert list(project.plant.recipe.inputs) == expected.get("inputs", list(project.plant.recipe.inputs))
    assert effects_of(project, CASES / name) == pytest.approx(expected["effects"], rel=0.1)


def test_bookkeeping_is_known_by_its_numbers_under_any_name():
    table = pd.read_csv(CASES / "minitab.csv")
    table = table.rename(columns={"StdOrder": "x1", "RunOrder": "x2", "PtType": "x3", "Blocks": "x4"})
    terms = table[CONTROLS].assign(level=1.0)
    fits = terms @ np.linalg.lstsq(terms, table["NOx"])[0]
    table = table.assign(x5=fits.round(2), x6=((table["NOx"] - fits) / 1.7).round(2))
    assert api.fit(table, "NOx", controls=CONTROLS).plant.recipe.inputs == tuple(CONTROLS)


def test_a_balanced_factor_that_is_no_control_is_no_residual():
    table = pd.read_csv(CASES / "minitab.csv").rename(columns={"Tilt": "x"})
    table["x"] += np.random.default_rng(0).normal(0, 0.1, len(table))
    assert api.fit(table, "NOx", controls=["O2", "OFA"]).plant.recipe.inputs == ("O2", "OFA", "x")


def test_a_factor_is_read_from_a_later_file_by_its_words(tmp_path):
    table = pd.read_csv(CASES / "text_factor.csv")
    project = saved_and_reopened(api.fit(table, "NOx"))
    later = table.iloc[[-1] * 3].assign(Mills=["LOWER", "Upper", "Middle"])
    lower, upper, unknown = api.predict(project, later)["predicted"]
    assert upper - lower == pytest.approx(90, abs=8)
    assert np.isnan(unknown)
    with pytest.raises(InputError, match="lacks 'Mills'"):
        api.predict(project, later.drop(columns="Mills"))
    api.report(project, tmp_path / "report.xlsx")
    book = load_workbook(tmp_path / "report.xlsx")
    assert any("Mills: Lower" in str(cell) for sheet in book for row in sheet.values for cell in row)


def test_runs_as_columns_may_have_a_title_numbered_items_a_baseline_and_a_mean(tmp_path):
    table = pd.read_csv(CASES / "runs_as_columns.csv")
    table.columns = ["项目", "单位", "基准工况", *(f"工况{number}" for number in range(1, 15))]
    table.insert(0, "序号", range(1, 5))
    table["平均值"] = table.iloc[:, 3:].mean(axis=1)
    table.assign(备注="").to_excel(tmp_path / "test.xlsx", index=False, startrow=2)
    columns = api.fit(tmp_path / "test.xlsx", "NOx").plant.dataset.columns
    assert [(each.name, each.unit) for each in columns] == list(
        zip(table["项目"], table["单位"], strict=True)
    )
    assert columns[-1].values.tolist() == table.iloc[-1, 3:-1].tolist()


@pytest.mark.parametrize("condition", ["BMEP (bar)", "Air flow (kg/h)", "x"])
def test_controls_on_an_engines_map_have_no_known_effect(condition):
    """Simulated load sweeps at two speeds. NOx depends on the load alone."""
    random = np.random.default_rng(0)
    load, speed = np.tile(np.linspace(2, 20, 14), 2) + random.normal(0, 0.2, 28), np.repeat([1200, 1800], 14)
    table = pd.DataFrame({"Speed (rpm)": speed, condition: load})
    table["Rail"] = 500 + 45 * load + speed / 6 + random.normal(0, 10, 28)
    table["Timing"] = 4 + 0.06 * (load - 10) ** 2 + speed / 900 + random.normal(0, 0.1, 28)
    table["NOx"] = 200 + 40 * load + random.normal(0, 8, 28)
    project = api.fit(table, "NOx", controls=["Rail", "Timing"], points=True)
    advice, name = api.advise(project, table.iloc[[8]]), condition.split(" (")[0]
    assert name in project.plant.recipe.inputs
    assert not advice["moves"]
    assert all(f"only moved with '{name}'" in reason for reason in advice["withheld"].values())


def test_a_result_of_several_settings_is_no_input_under_any_name():
    table = runs(20)
    table["x"] = 200 + 4 * table["O2"] + 0.2 * table["OFA"] + np.random.default_rng(1).normal(0, 0.3, 20)
    table["Air flow"] = 1500 * 21 / (21 - table["O2"])
    project = api.fit(table, "NOx", controls=CONTROLS, points=True)
    assert project.plant.recipe.inputs == (*CONTROLS, "Load")


def test_measured_co_keeps_advice_from_the_runs_that_starved_the_flame():
    def co(table):
        return 30 * np.exp((3.6 - table["O2"]) / 0.35)

    table = runs(24)
    table["CO (ppm)"] = co(table)
    now = table.loc[[table["O2"].idxmax()]]
    moved = api.advise(api.fit(table, "NOx", points=True), now)["moves"]
    assert co(table).max() > 400 > 200 > co({"O2": moved["O2"]["to"]}) > co(now).item()


def test_a_real_engines_load_stays_a_cause_under_an_unknown_name():
    table = pd.read_csv(shared("data/engine_test/confirmation.csv"))
    table["x"] = table.pop("load_kW") * np.random.default_rng(0).normal(1, 0.01, len(table))
    assert "x" in api.fit(table, "nox", points=True).plant.recipe.inputs


def test_a_column_of_remarks_is_no_input(tmp_path):
    remarks = np.random.default_rng(0).permutation(["ok"] * 9 + ["windy"] * 5 + [""] * 10)
    runs(24).assign(Remarks=remarks).to_csv(tmp_path / "runs.csv", index=False)
    assert api.fit(tmp_path / "runs.csv", "NOx", points=True).plant.recipe.inputs == (*CONTROLS, "Load")


def test_letters_are_a_factor_under_any_name():
    table = pd.read_csv(CASES / "letter_factor.csv").rename(columns={"Coal": "Supplier"})
    assert api.fit(table, "NOx").plant.recipe.inputs == (*CONTROLS, "Supplier: B")


def test_advice_keeps_a_typed_limit_that_is_close_beside_the_spread_of_all_runs():
    def fuel(table):
        return table["Load"] / 2 + 0.2 * table["OFA"]

    table = pd.concat([runs(12), runs(12, seed=1).assign(Load=300.0)], ignore_index=True)
    table["BSFC"] = fuel(table)
    project = api.fit(table, "NOx", controls=CONTROLS, outputs=["BSFC"], points=True)
    now = table.loc[[table["OFA"].idxmin()]]
    moves = api.advise(project, now, limits={"BSFC": (None, now["BSFC"].item() + 1)})["moves"]
    assert (
        fuel(now.assign(**{name: move["to"] for name, move in moves.items()})).item()
        <= now["BSFC"].item() + 1
    )
