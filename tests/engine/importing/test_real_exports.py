import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from engine.core.errors import InputError
from engine.importing.options import Ambiguous, DateOrder, ImportOptions
from engine.importing.read import read_files
from tests.engine.importing.exports import counts, times, units, values
from tests.support import saved_and_reopened, shared

CASES = Path(__file__).parent / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", [name for name, case in EXPECTED.items() if "tags" in case])
def test_case_reads_as_expected(name):
    case, imported = EXPECTED[name], read_files([CASES / name])
    assert values(imported) == case["tags"]
    assert units(imported) == case.get("units", {})
    assert "time" not in case or times(imported) == case["time"]


def test_ambiguous_dates_are_refused_with_the_option_named():
    with pytest.raises(InputError, match=EXPECTED["ambiguous_dates.csv"]["refuse"] + ".*--date-order"):
        read_files([CASES / "ambiguous_dates.csv"])


def test_emission_reports_read_as_expected_or_are_asked_about():
    folder = shared("cases/reports/expected.json").parent
    answers = {"mostly_bad.csv": {"good_quality": "0"}, "yy_first.csv": {"date_order": DateOrder.YMD}}
    for name, case in json.loads((folder / "expected.json").read_text(encoding="utf-8")).items():
        if name in answers:
            with pytest.raises(Ambiguous):
                read_files([folder / name])
        imported = read_files([folder / name], ImportOptions(**answers.get(name, {})))
        assert {tag: values(imported).get(tag) for tag in case["tags"]} == case["tags"], name
        assert case.get("units", {}).items() <= units(imported).items(), name
        assert "time" not in case or times(imported) == case["time"], name


def test_an_import_can_be_saved():
    imported = read_files([CASES / "long_with_quality.csv"])
    reopened = saved_and_reopened(imported)
    assert (reopened.options, reopened.summary) == (imported.options, imported.summary)
    assert (values(reopened), times(reopened)) == (values(imported), times(imported))


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("gas_turbine/gt_2015.csv", "ascii"),
        ("cascaded_tanks/dataBenchmark.csv", "ascii"),
        ("coal_unit/211009.csv", "gbk"),
    ],
)
def test_plain_tables_agree_with_pandas(name, encoding):
    path = shared(f"data/{name}")
    frame = pd.read_csv(path, encoding=encoding).dropna(axis=1, how="all")
    dataset = read_files([path]).dataset
    assert dataset.time is None
    assert [column.name for column in dataset.columns] == [name.strip() for name in frame]
    np.testing.assert_array_equal(np.column_stack([c.values for c in dataset.columns]), frame.to_numpy())


def test_rows_sorted_by_load_are_put_in_time_order():
    path = shared("data/coal_idaes/data_small.csv")
    frame = pd.read_csv(path, index_col=0, parse_dates=True, date_format="%m/%d/%Y %H:%M").sort_index()
    imported = read_files([path])
    np.testing.assert_array_equal(imported.dataset.time, frame.index)
    np.testing.assert_array_equal(np.column_stack([c.values for c in imported.dataset.columns]), frame)
    assert "clock_change" not in counts(imported)


def test_pi_datalink_keeps_both_blocks_and_twelve_autumn_hours():
    path = shared("data/historian_exports/pi_datalink_uiowa_solar.csv")
    frame = pd.read_csv(path, header=1, dtype=str)
    imported = read_files([path])
    hourly, daily = imported.dataset.columns
    np.testing.assert_allclose(hourly.values, pd.to_numeric(frame[hourly.name], errors="coerce"))
    totals = pd.to_numeric(frame[daily.name], errors="coerce").dropna()
    np.testing.assert_allclose(daily.values[~np.isnan(daily.values)], totals)
    assert counts(imported)["clock_change"] == 12


def test_wincc_agrees_with_a_pivot_of_its_valid_rows():
    path = shared("data/historian_exports/wincc_long_lect.csv")
    frame = pd.read_csv(path, sep=";", decimal=",").query("Validity == 1")
    frame["TimeString"] = pd.to_datetime(frame["TimeString"], format="%d/%m/%Y %H:%M:%S")
    dataset = read_files([path]).dataset
    pivot = frame.pivot(index="TimeString", columns="VarName", values="VarValue").reindex(dataset.time)
    assert (len(dataset), len(dataset.columns)) == (439, 47)
    for column in dataset.columns:
        np.testing.assert_array_equal(column.values, pivot[column.name])


def test_utf16_pairs_share_one_clock():
    imported = read_files([shared("data/historian_exports/trend_pairs_utf16.csv")])
    assert values(imported)["CV3 ValueY"] == [None, 64, None, 65, None, 66, 67, 68, 69]


def test_a_dashboard_may_scale_its_units():
    imported = read_files([CASES / "scaled_units.csv"])
    assert values(imported) == {
        "Load": [940, 965, 990, 1010, 1030, 980],
        "NOx mass": [850, 900, 980, 1050, 1200, 940],
    }
    assert units(imported) == {"Load": "MW", "NOx mass": "kg"}


def test_a_tag_is_called_by_its_name_and_not_its_number():
    imported = read_files([CASES / "tag_id_and_name.csv"])
    assert list(values(imported)) == ["NOX_STACK", "O2_ECON", "UNIT_LOAD"]


def test_dates_are_known_by_their_values_under_any_heading():
    imported = read_files([CASES / "unknown_date_heading.csv"])
    assert times(imported) == [f"2024-03-{day:02}T00:00:00" for day in range(1, 15)]
    firsts = {name: own[0] for name, own in values(imported).items()}
    assert firsts == {"1호기 NOX": 20, "1호기 산소": 4, "2호기 NOX": 60, "2호기 산소": 6}
