"""The log on a simulated stack: what it says of each exceedance, and the ranking of causes."""

from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest

from engine import api
from engine.api.tables import records
from engine.data.edits import with_stamps
from engine.data.permit import EmissionLimit, Permit, parse_averaging
from engine.emissions.account import account_of
from engine.emissions.causes import causes_sentence, causes_table, entry_for
from engine.emissions.tables import exceedances_table
from engine.project.project import PlantUnit, Project
from tests.engine.emissions.units import during, plant_of, stack_table

START = pd.Timestamp("2025-01-30")
HOURLY, DAILY = (200, "hour"), (175, "day")


def spoilt(*highs, minutes=10):
    """Four days, with NOx higher by so much from an hour on, for so many hours."""
    table = stack_table(4, START, minutes)
    return table.assign(NOx=table["NOx"] + sum(by * during(table, at, hours) for at, hours, by in highs))


def project_of(table, *limits, **settings):
    return Project((PlantUnit(plant_of(table, *limits, **settings)),))


def written(project, start_h, hours, tag="NOx", **texts):
    start, end = (START + pd.Timedelta(hours=each) for each in (start_h, start_h + hours))
    return api.log(project, start, end, tag=tag, **texts).project


def typed(project, row, cause):
    return project.with_entry(replace(entry_for(account_of(project.plant), project.log, row), cause=cause))


def listed(project, part="cause"):
    account = account_of(project.plant)
    return [row[part] for row in records(exceedances_table(account, account.listed, project.log))]


def ranked(project, **options):
    return records(causes_table(account_of(project.plant), project.log, **options))


def tonnes_above(table, limit, start_h, hours):
    rows = table[during(table, start_h, hours)]
    return ((rows["NOx"] - limit) * rows["Flue gas flow"]).mean() * hours / 1e9


def test_causes_are_ranked_by_tonnes_and_by_hours_in_each_month():
    table = spoilt((5, 2, 400), (30, 3, 100), (55, 4, 100), (80, 1, 100))
    project = project_of(table, HOURLY)
    assert ranked(project) == ranked(written(project, 15, 1, cause="Elsewhere")) == []
    for start, hours, cause in ((5, 2, "Mill trip"), (30, 3, "Duct B"), (55, 4, " duct  b")):
        project = written(project, start, hours, cause=cause)
    keys = "cause", "hours", "rank_by_tonnes", "rank_by_hours"
    rows = ranked(project)
    assert [tuple(map(row.get, keys)) for row in rows] == [
        ("Mill trip", pytest.approx(2), 1, 2),
        ("Duct B", pytest.approx(7), 2, 1),
        (None, pytest.approx(1), None, None),
    ]
    assert rows[0]["tonnes"] == pytest.approx(tonnes_above(table, 200, 5, 2), rel=0.01)
    assert [(row["month"], row["cause"], round(row["hours"])) for row in ranked(project, by_month=True)] == [
        *(("2025-01", "Mill trip", 2), ("2025-01", "Duct B", 3)),
        *(("2025-02", "Duct B", 4), ("2025-02", None, 1)),
    ]


@pytest.mark.parametrize("daily", [175, 120])
def test_an_hour_or_a_tonne_over_two_limits_counts_once(daily):
    table = spoilt((30, 4, 300))
    table = table[during(table, 24, 24)]
    table = table.assign(**{"Flue gas flow": 1.3e6 + table["Flue gas flow"] / 100})
    (row,) = ranked(written(project_of(table, HOURLY, (daily, "day")), 30, 4, cause="Duct B"))
    table = table.reset_index(drop=True)
    larger = max(tonnes_above(table, 200, 6, 4), tonnes_above(table, daily, 0, 24))
    high = (table.groupby(table.index // 6)["NOx"].mean() > daily).sum()
    assert (row["hours"], row["tonnes"]) == (pytest.approx(high), pytest.approx(larger, rel=0.01))


def test_an_hour_without_a_cause_does_not_take_that_of_its_day():
    project = written(project_of(spoilt((26, 4, 300), (40, 1, 100)), HOURLY, DAILY), 26, 4, cause="Duct B")
    assert listed(project) == ["Duct B", "Duct B", None]
    assert [row["hours"] for row in ranked(project)] == pytest.approx([4, 1])
    told = causes_sentence(account_of(project.plant), project.log)
    assert told == "6 exceedances: 5 put down to 'Duct B', and 1 to account for."


def test_tonnes_that_are_not_known_are_not_zero():
    table = spoilt((5, 2, 200)).drop(columns="Flue gas flow")
    (row,) = ranked(written(project_of(table, HOURLY), 5, 2, cause="Duct B"))
    assert (row["tonnes"], row["rank_by_tonnes"], row["rank_by_hours"]) == (None, None, 1)


@pytest.mark.parametrize(
    ("limit", "causes"),
    [
        ((300, "hour"), ["A", "A", "B"]),
        ((200, "hour"), ["A; B"]),
        ((175, "day"), ["A; B"]),
        ((200, "4h"), ["A; B"]),
    ],
)
def test_an_exceedance_that_grows_splits_or_merges_keeps_its_note(limit, causes):
    table = spoilt((26, 9, 90), (27, 1, 200), (29, 1, 200), (33, 1, 200))
    project = written(written(project_of(table, HOURLY), 27, 3, cause="A"), 33, 1, cause="B")
    project = project.with_unit(data=plant_of(table, limit))
    assert listed(project) == causes
    if limit == HOURLY:
        assert {row["cause"]: row["hours"] for row in ranked(project)} == pytest.approx({"A": 5.5, "B": 3.5})


def test_a_note_goes_with_its_row_when_the_stamps_turn_out_to_be_ends():
    project = written(project_of(spoilt((30, 1, 200), (32, 1, 200), minutes=60), HOURLY), 30, 1, cause="A")
    assert listed(project.with_data(lambda plant: with_stamps(plant, True))) == ["A", None]


def test_two_pollutants_have_their_own_notes_and_tonnes():
    table = spoilt((5, 2, 200))
    plant = plant_of(table.assign(SO2=2 * table["NOx"] + 3), units={"SO2": "mg/Nm3"})
    limits = (
        EmissionLimit(tag, value, parse_averaging("hour")) for tag, value in (("NOx", 200), ("SO2", 400))
    )
    project = written(
        Project((PlantUnit(replace(plant, permit=Permit(tuple(limits)))),)), 5, 2, cause="Duct B"
    )
    assert listed(project) == ["Duct B", None]
    project = written(written(project, 5, 2, "SO2", cause="Scrubber"), 4, 2, "Load", note="Ramp")
    assert (listed(project), listed(project, "note")) == (["Duct B", "Scrubber"], ["Ramp", "Ramp"])
    nox, sulphur = ranked(project)
    assert sulphur["tonnes"] == pytest.approx(2 * nox["tonnes"], rel=0.02)


def test_a_row_edits_its_own_entry_and_leaves_a_longer_one():
    project = written(project_of(spoilt((5, 2, 200), (30, 2, 200)), HOURLY), 0, 90, cause="Wet coal")
    project = written(project, 0, 96, name="Coal B", note="From the second pit")
    for cause in ("Mill trip", "Duct B"):
        project = typed(project, 0, cause)
    assert (listed(project), listed(project, "note")) == (["Duct B", "Wet coal"], [None, None])
    assert project.log.causes == ["Wet coal", "Duct B"]


@pytest.mark.parametrize("hours", [2, 14])
def test_writing_on_a_day_leaves_the_causes_of_its_hours(hours):
    project = project_of(spoilt((26, hours, 300), (44, 1, 300)), HOURLY, DAILY)
    project = typed(typed(project, 1, "Mill trip"), 2, "Duct B")
    assert listed(project) == ["Mill trip; Duct B", "Mill trip", "Duct B"]
    project = typed(typed(project, 0, "Bad col"), 0, "Bad coal")
    assert listed(project) == ["Bad coal", "Mill trip", "Duct B"]
    assert len(project.log.entries) == 3


def test_an_entry_must_share_half_of_its_time_or_of_the_exceedance():
    project = written(project_of(spoilt((5, 10, 200)), HOURLY), 2, 3.05, cause="Sootblowing")
    assert (listed(project), ranked(project)) == ([None], [])
    project = typed(written(project, 4.5, 9, cause="Duct A"), 0, "Duct B")
    assert (listed(project), project.log.causes) == (["Duct B"], ["Sootblowing", "Duct B"])


def test_a_text_too_long_for_its_cell_is_printed_below_the_table(tmp_path):
    note = " ".join(f"word{number}" for number in range(900))
    api.emissions(written(project_of(spoilt((5, 2, 200)), HOURLY), 5, 2, note=note), out=tmp_path / "a.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx")["Exceedances"]
    assert "See text 1." in [cell.value for cell in sheet[4]]
    assert note in " ".join(str(cell.value) for cell in sheet["A"])
    assert max(row.height or 0 for row in sheet.row_dimensions.values()) < 409


def test_rows_without_a_clock_take_notes_too():
    plant = plant_of(spoilt((5, 2, 200)), HOURLY)
    plant = replace(plant, dataset=replace(plant.dataset, time=None, interval_s=600.0))
    project = api.log(Project((PlantUnit(plant),)), 31, 42, cause="Duct B").project
    assert [(row["cause"], round(row["hours"])) for row in ranked(project)] == [("Duct B", 2)]


def test_the_result_and_the_workbook_hold_the_text_whole(tmp_path):
    texts = {"cause": "=1+1", "action": "Flushed it. " * 30 + "Done.", "note": "喷氨管路堵塞" * 50}
    project = written(project_of(spoilt((5, 2, 200)), HOURLY), 5, 2, **texts)
    result = api.emissions(project, out=tmp_path / "a.xlsx")
    assert texts.items() <= result["limits"][0]["episodes"][0].items()
    assert result["causes"][0]["cause"] == "=1+1"
    assert "Rank by hours" in str(result)
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    sheet = book["Exceedances"]
    cells = sheet[4][-4:]
    assert {(text, "s") for text in texts.values()} <= {(cell.value, cell.data_type) for cell in cells}
    assert sheet.page_setup.fitToWidth == 1
    assert sheet.row_dimensions[4].height < 409
    assert np.isclose(book["Causes"]["D4"].value, 2)
