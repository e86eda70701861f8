import json
from itertools import pairwise

import pytest
from openpyxl import load_workbook

from engine import api
from engine.cli.commands import run_command
from tests.engine.advisor.habits import fitted
from tests.engine.advisor.operated import CONTROLS, LIMITS, Boiler

BOILER = Boiler(1)
TYPED = [f"--limit={name}={low}:{high}" for name, (low, high) in LIMITS.items()]


@pytest.fixture
def project(tmp_path):
    api.save(fitted(BOILER.history("load_curves", days=4)), tmp_path / "unit.fluewise")
    return tmp_path / "unit.fluewise"


def test_plan_evaluate_advise_and_curves_follow_each_other(project, tmp_path, capsys):
    def run(*arguments):
        assert run_command([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    runs = run("plan", project, *TYPED, "--load", 500, "--out", tmp_path / "runs.xlsx")["runs"]
    rows = list(load_workbook(tmp_path / "runs.xlsx").active.values)
    assert "Out of date" not in str(rows)
    assert [below[0] for row, below in pairwise(rows) if row[0] == "Run"][:2] == [1, 11]
    BOILER.test(runs).to_csv(day := tmp_path / "day.csv", index=False, sep=";", decimal=",")
    found = run("evaluate", project, day)
    assert [each["planned"] for each in found["runs"]] == list(range(1, len(runs) + 1))
    assert found["effects"]["OFA"]["high"] < 0 < found["effects"]["O2"]["low"]
    assert found["outputs"]["CO"]["O2"]["high"] < 0
    advice = run("advise", project, day, *TYPED)
    assert set(advice["moves"]) == set(CONTROLS)
    assert {effect["basis"] for effect in advice["effects"].values()} == {"test"}
    curves = run("curves", project, *TYPED, "--breakpoints", 11, "--out", tmp_path / "curves.xlsx")["curves"]
    assert [len(points) for points in curves.values()] == [11] * 3
    api.report(project, tmp_path / "report.xlsx")
    assert {"Run sheet", "Tune-up record"} <= set(load_workbook(tmp_path / "report.xlsx").sheetnames)


def test_bad_input_is_named_and_leaves_the_project_alone(project, tmp_path, capsys):
    before, out = project.read_bytes(), str(tmp_path / "out.xlsx")
    for words, *arguments in (
        ("cannot apply to 'Load'", "plan", "--controls", "Load", "--out", out),
        ("hours", "plan", "--hours", "0", "--out", out),
        ("must end in .xlsx", "plan", "--out", str(project)),
        ("breakpoints", "curves", "--breakpoints", "1", "--out", out),
    ):
        assert run_command([arguments[0], str(project), *arguments[1:]]) == 2
        assert words in capsys.readouterr().err
    assert project.read_bytes() == before
