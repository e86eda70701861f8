import numpy as np
import pandas as pd
import pytest

from engine.project.file import save_project
from engine.project.project import PlantUnit, Project
from engine.study.study import Study
from tests.engine.study.plants import readings, usual_model, usual_plant, write_export
from tests.support import run_fluewise


@pytest.fixture
def predict(capsys, tmp_path):
    save_project(
        Project((PlantUnit(usual_plant(), Study().with_model(usual_model())),)), tmp_path / "unit.fluewise"
    )

    def run(values, *options, step_minutes=1):
        export = write_export(tmp_path / "new.csv", values, step_minutes)
        arguments = [tmp_path / "unit.fluewise", export, "--out", tmp_path / "out.csv", *options]
        return run_fluewise(capsys, "predict", *arguments)

    return run


def test_a_row_is_written_for_each_row_of_inspect(predict, capsys, tmp_path):
    values = readings(seed=1, rows=100)
    measured = values.pop("NOx")
    values["Load"][50], values["O2"][90:] = np.nan, 9.0
    assert predict(dict(reversed(values.items())))[0] == 0
    run_fluewise(capsys, "inspect", tmp_path / "new.csv", "--out", tmp_path / "read.csv")
    table = pd.read_csv(tmp_path / "out.csv")
    assert list(table) == ["time", "predicted", "low", "high", "status"]
    assert table["time"].equals(pd.read_csv(tmp_path / "read.csv")["time"])
    assert table["status"][[0, 20, 50, 51, 95]].tolist() == [
        "warmup",
        "ok",
        "missing_input",
        "warmup",
        "outside",
    ]
    assert np.flatnonzero(table["predicted"].isna()).tolist() == [50]
    np.testing.assert_allclose(table["predicted"][:50], measured[:50], atol=4)


@pytest.mark.parametrize("option", ["--horizon", "--recalibrate-every"])
def test_measurements_remove_an_offset(predict, tmp_path, option):
    values = readings(seed=1, rows=200)
    values["NOx"] += 10
    status, printed = predict(values, option, 10)
    assert status == 0
    assert "It errs by" in printed.out
    assert np.abs(pd.read_csv(tmp_path / "out.csv")["predicted"] - values["NOx"])[50:].mean() < 1.5


@pytest.mark.parametrize(
    ("options", "step_minutes", "cause"),
    [
        (["--horizon", "0"], 1, "1 or more"),
        (["--warmup", "-3"], 1, "0 or more"),
        (["--warmup", "5", "--horizon", "2"], 1, "not allowed with"),
        (["--model", "Other"], 1, "'Linear'"),
        ([], 15, "every 15 min"),
    ],
)
def test_bad_input_is_refused_and_the_old_output_stays(predict, tmp_path, options, step_minutes, cause):
    (tmp_path / "out.csv").write_text("old")
    status, printed = predict(readings(rows=50), *options, step_minutes=step_minutes)
    assert status == 2
    assert cause in printed.err
    assert (tmp_path / "out.csv").read_text() == "old"


def test_a_project_without_a_model_is_refused(predict, tmp_path):
    save_project(Project((PlantUnit(usual_plant()),)), tmp_path / "unit.fluewise", replace=True)
    status, printed = predict(readings(rows=50))
    assert status == 2
    assert "no chosen model of 'NOx'" in printed.err
