import json
from argparse import ArgumentParser

import pytest

from engine.api.import_options import import_options
from engine.cli.console import add_import_arguments, keywords
from engine.importing.options import DateOrder, ImportOptions
from tests.support import run_fluewise, shared


@pytest.fixture
def export(tmp_path):
    text = "Zeit;=10HLA01;NOx\n;°C;mg/m³\n02/02/2024;1.143,0;Bad\n01/02/2024;1.142,5;312,5\n"
    (tmp_path / "export.csv").write_text(text, encoding="cp1252")
    return tmp_path / "export.csv"


def test_json_and_the_clean_file(capsys, export):
    clean = export.with_name("clean.csv")
    status, printed = run_fluewise(capsys, "inspect", export, "--date-order", "dmy", "--out", clean, "--json")
    result = json.loads(printed.out)
    assert (status, result["rows"]) == (0, 2)
    tags = [(tag["name"], tag["unit"], tag["valid"], tag["missing"]) for tag in result["tags"]]
    assert tags == [("=10HLA01", "°C", 2, 0), ("NOx", "mg/m³", 1, 1)]
    assert clean.read_text(encoding="utf-8").splitlines() == [
        "\ufefftime,'=10HLA01,NOx",
        "2024-02-01 00:00:00,1142.5,312.5",
        "2024-02-02 00:00:00,1143.0,",
    ]
    again = json.loads(run_fluewise(capsys, "inspect", clean, "--json")[1].out)
    assert [tag["name"] for tag in again["tags"]] == ["=10HLA01", "NOx"]


def test_rows_without_any_value_survive_the_clean_file(capsys, tmp_path):
    (tmp_path / "export.csv").write_text("Load,NOx\n1,2\nBad,Bad\n3,4\n")
    run_fluewise(capsys, "inspect", tmp_path / "export.csv", "--out", tmp_path / "clean.csv")
    assert (tmp_path / "clean.csv").read_text("utf-8-sig").splitlines() == [
        "Load,NOx",
        "1.0,2.0",
        ",",
        "3.0,4.0",
    ]


def test_the_summary_is_printed(capsys, export):
    printed = run_fluewise(capsys, "inspect", export, "--date-order", "dmy")[1].out
    assert "2 rows of 2 tags" in printed
    assert "1 × 'Bad'" in printed


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "--date-order dmy"),
        (["--interval", "soon"], "not a length of time"),
        (["--decimal", "x"], "point|comma"),
    ],
)
def test_a_refusal_leaves_the_output_alone(capsys, export, options, cause):
    clean = export.with_name("clean.csv")
    clean.write_text("earlier")
    status, printed = run_fluewise(capsys, "inspect", export, "--out", clean, *options)
    assert (status, printed.out, clean.read_text()) == (2, "", "earlier")
    assert cause in printed.err


@pytest.mark.parametrize(
    ("name", "rows"),
    [("coal_idaes/meta_data", 99), ("us_coal_plants/indicators", 8), ("us_coal_plants/judgments", 36)],
)
def test_other_inputs_are_named_for_what_they_are(capsys, name, rows):
    status, printed = run_fluewise(capsys, "inspect", shared(f"data/{name}.csv"), "--json")
    assert (status, json.loads(printed.out)["rows"]) == (0, rows)


def test_the_command_line_overrules_what_a_project_remembers():
    parser = ArgumentParser()
    add_import_arguments(parser)
    args = parser.parse_args(
        ["--sheet", "auto", "--time-column", "AB", "--separator", "tab", "--interval", "5min"]
    )
    remembered = ImportOptions(sheet="March", date_order=DateOrder.DMY)
    expected = ImportOptions(date_order=DateOrder.DMY, time_column=28, separator="\t", interval_s=300)
    assert import_options(keywords(args), remembered) == expected
