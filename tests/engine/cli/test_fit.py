import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from engine.audit.example import simulated_audit
from engine.core.fingerprint import fingerprint
from engine.data.recipe import Derived, Exclusion
from engine.plant.tag import Role, Tag
from engine.project.file import load_project, save_project
from engine.project.project import Project
from tests.engine.study.plants import QUICK_GREYBOX, QUICK_NETWORKS, ROWS, readings, write_export
from tests.support import run_fluewise


@pytest.fixture
def fit(capsys, tmp_path):
    def run(values, *options):
        export = write_export(tmp_path / "export.csv", values)
        return run_fluewise(capsys, "fit", export, "--out", tmp_path / "unit.fluewise", *options)

    return run


def test_the_defaults_choose_inputs_and_a_kind_and_say_what_was_left_out(fit, tmp_path, monkeypatch):
    monkeypatch.setattr("engine.api.study.GreyboxSettings", partial(replace, QUICK_GREYBOX))
    monkeypatch.setattr("engine.api.study.NetworkSettings", partial(replace, QUICK_NETWORKS))
    values = readings(rows=200)
    values |= {"Ammonia flow": values["NOx"] / 3, "SO2": values["Spare"] * 9, "Valve": np.ones(200)}
    status, printed = fit(values, "--target", "nox", "--max-nodes", 2, "--json")
    result = json.loads(printed.out)
    assert status == 0
    assert result["inputs"] == ["Load", "O2", "Spare"]
    assert result["tried"][:5] == ["linear", "feedforward", "narx", "recurrent", "greybox"]
    assert result["hidden_nodes"] <= 2
    assert result["test"]["model"]["rmse"] < 2 < result["test"]["ridge"]["rmse"]
    for name in ("Ammonia flow", "SO2", "Valve"):
        assert any(warning.startswith(f"'{name}' is not an input: ") for warning in result["warnings"])
    assert load_project(tmp_path / "unit.fluewise").study.chosen_for("NOx").kind == result["kind"]


def test_a_second_output_is_modelled_and_the_audit_is_left_alone(fit, tmp_path):
    audit = simulated_audit()
    save_project(Project(audit=audit), tmp_path / "unit.fluewise")
    values = readings()
    values["CO"] = 200 - 30 * values["O2"] + np.random.default_rng(0).normal(0, 1, ROWS)
    status, printed = fit(
        values, "--target", "NOx", "--controls", "O2", "--outputs", "CO", "--kind", "linear"
    )
    project = load_project(tmp_path / "unit.fluewise")
    assert status == 0
    assert "'CO': it errs by" in printed.out
    assert project.study.chosen == {"NOx": "Linear", "CO": "Linear for CO"}
    assert project.study.chosen_for("CO").assessment.errors.rmse < 1.5
    assert project.data.recipe.with_role(Role.CONTROL) == ("O2",)
    assert fingerprint(project.audit) == fingerprint(audit)


def test_fitting_again_keeps_the_engineers_preparation_and_the_older_model(fit, tmp_path):
    options = ("--target", "NOx", "--kind", "linear")
    fit(readings(), *options)
    project = load_project(tmp_path / "unit.fluewise")
    start = project.data.prepared.timeline.positions[100]
    recipe = replace(
        project.data.recipe,
        tags=(*project.data.recipe.tags, Tag("Air")),
        derived=(Derived("Air", "[Load] * [O2]"),),
        exclusions=(Exclusion(start, start + 9 * 60),),
    )
    save_project(project.with_data(lambda plant: plant.with_recipe(recipe)), tmp_path / "unit.fluewise")
    assert fit(readings(seed=1), *options, "--replace", "--inputs", "Load", "Air")[0] == 0
    project = load_project(tmp_path / "unit.fluewise")
    older, newer = project.study.models
    assert older.out_of_date(project.data)
    assert project.study.chosen_for("NOx") is newer
    assert newer.recipe.inputs == ("Load", "Air")
    assert np.flatnonzero(np.isnan(newer.signals.target)).tolist() == list(range(100, 110))


@pytest.mark.parametrize(
    ("values", "options", "cause"),
    [
        (readings(rows=10), [], "only 10 rows"),
        ({**readings(), "NOx": np.full(ROWS, 300.0)}, [], "'NOx' never changes"),
        (readings(), ["--inputs", "Lode"], "'Lode'"),
        (readings(), ["--inputs", "Load", "NOx"], "'NOx'"),
        (readings(), ["--max-nodes", "0"], "hidden nodes"),
        (readings(), ["--seed", "-1"], "seed"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_the_project_as_it_was(fit, tmp_path, values, options, cause):
    save_project(Project(), tmp_path / "unit.fluewise")
    before = (tmp_path / "unit.fluewise").read_bytes()
    status, printed = fit(values, "--target", "NOx", *options)
    assert (status, printed.out, printed.err.count("\n")) == (2, "", 1)
    assert cause in printed.err
    assert (tmp_path / "unit.fluewise").read_bytes() == before
