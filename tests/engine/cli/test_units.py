"""Several units through the commands' functions: the right data reaches the right unit, or none does."""

import json
from dataclasses import replace
from functools import cache

import pandas as pd
import pytest
from openpyxl import load_workbook

from engine import api
from engine.api.inputs import open_unit
from engine.core.fingerprint import fingerprint
from engine.data.edits import with_split
from engine.data.permit import EmissionLimit, Permit
from engine.project.regrouping import as_one_unit, as_several_units, regrouped
from engine.project.station import renamed, without_unit
from engine.update.overview import station_overview
from tests.engine.project.stations import LEVELS, long_table, station_table, unit_table, written
from tests.support import run_fluewise

pytestmark = pytest.mark.filterwarnings("ignore::engine.core.errors.InputWarning")


@cache
def first_fitted():
    return api.fit(station_table(), "U1 NOx", kind="linear")


@cache
def both_fitted():
    return api.fit(first_fitted(), "NOx", plant_unit="2", kind="linear")


def rows_of(project):
    return {unit.name: len(unit.data.dataset) for unit in project.units}


def error_of(table, unit, month=4):
    return abs(table["predicted"].to_numpy() - unit_table(unit, month)["NOx (mg/Nm3)"].to_numpy()).mean()


def test_a_fit_keeps_every_unit_and_reads_only_its_own_and_the_common_tags():
    one, two = first_fitted().units
    assert (one.name, two.name, two.study.models, len(two.data.dataset)) == ("U1", "U2", (), 300)
    assert set(first_fitted().model().recipe.inputs) == {"U1 Load", "U1 O2", "Ambient temperature"}
    assert one.data.recipe.tag("U1 NOx").title == "NOx"
    assert both_fitted().units[0] is one


def test_a_fit_on_new_files_leaves_the_other_units_alone():
    result = api.fit_result(station_table(month=4), "U2 NOx", kind="linear", project=first_fitted())
    project = result.project
    assert "Added 300 rows" in str(result)
    assert project.units[0] is first_fitted().units[0]
    assert rows_of(project) == {"U1": 300, "U2": 600}


def test_a_file_for_each_unit_may_come_one_at_a_time():
    project = api.fit(unit_table("U1"), "NOx", kind="linear", plant_unit="East")
    project = api.fit(unit_table("U2"), "NOx", kind="linear", plant_unit="West", project=project)
    assert [unit.name for unit in project.units] == ["East", "West"]
    assert error_of(api.predict(project, unit_table("U2", 4), plant_unit="west"), "U2") < 2
    with pytest.raises(api.InputError, match="'East' and 'West' with --plant-unit"):
        api.predict(project, unit_table("U2", 4))


def test_without_the_option_only_a_unit_that_alone_can_be_meant_is_taken():
    later = station_table(month=4)
    assert error_of(api.predict(first_fitted().selecting(1), later), "U1") < 2
    for attempt in (
        lambda: api.predict(both_fitted(), later),
        lambda: api.fit(station_table(), "NOx", kind="linear"),
        lambda: api.advise(both_fitted(), later),
    ):
        with pytest.raises(api.InputError, match="'U1' and 'U2' with --plant-unit"):
            attempt()
    with pytest.raises(api.InputError, match=r"no unit 'U7'\. Choose among 'U1' and 'U2'"):
        api.predict(both_fitted(), later, plant_unit="U7")


@pytest.mark.parametrize(
    ("name", "table", "plant_unit"),
    [
        ("all.csv", station_table(month=4), "U2"),
        ("all.csv", station_table(month=4, spelt=lambda unit: f"Unit {unit[1]}"), "unit 2"),
        ("all.csv", long_table(month=4), "u2"),
        ("april.csv", station_table(["U2"], 4), None),
        ("april.csv", unit_table("U2", 4), "2"),
        ("unit2_april.csv", unit_table("U2", 4), None),
    ],
)
def test_a_later_export_reaches_its_unit_however_it_is_marked(tmp_path, name, table, plant_unit):
    project = api.fit(long_table(), "U2 NOx", kind="linear")
    assert error_of(api.predict(project, written(table, tmp_path / name), plant_unit=plant_unit), "U2") < 2


@pytest.mark.parametrize(
    ("name", "table"), [("a.csv", station_table(["U1"], 4)), ("U1.csv", unit_table("U1", 4))]
)
def test_one_units_file_is_refused_for_another(tmp_path, name, table):
    with pytest.raises(api.InputError, match="data of 'U1', and none that is marked as 'U2'"):
        api.predict(both_fitted(), written(table, tmp_path / name), plant_unit="U2")


def test_a_renamed_unit_is_still_reached_by_its_mark():
    project = renamed(both_fitted().selecting(1), "North")
    assert error_of(api.predict(project, station_table(month=4), plant_unit="north"), "U2") < 2
    with pytest.raises(api.InputError, match="already has the unit 'U1'"):
        renamed(project, "Unit 1")


def test_update_takes_a_stations_export_into_every_unit_and_adds_a_new_one():
    later = station_table(LEVELS, 4)
    result = api.update(first_fitted(), later)
    assert rows_of(result.project) == {"U1": 600, "U2": 600, "U3": 300}
    assert ([each["name"] for each in result["units"]], result["new_units"]) == (["U1", "U2"], ["U3"])
    assert (result["action"], result["rows"]) == ("keep", 600)
    assert rows_of(api.update(result.project, later).project) == rows_of(result.project)
    result = api.update(first_fitted(), later, plant_unit="U2")
    assert rows_of(result.project) == {"U1": 300, "U2": 600}
    assert any("'U1' were left out" in warning for warning in result["warnings"])


def test_files_whose_tags_bear_different_marks_are_two_units(tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for path, other in zip(paths, ("U2", "U1"), strict=True):
        station_table().filter(regex=f"^(?!{other})").to_csv(path)
    assert rows_of(open_unit(paths, every=True).project) == {"U1": 300, "U2": 300}


def test_a_unit_that_cannot_take_its_part_does_not_stop_the_others():
    result = api.update(both_fitted(), station_table(month=4).rename(columns={"U1 O2 (%)": "U1 O2 (ppm)"}))
    assert rows_of(result.project) == {"U1": 300, "U2": 600}
    assert result["warnings"][0].startswith("Nothing was added to 'U1'")


def test_a_unit_that_stood_all_month_takes_its_rows_and_keeps_its_model():
    later = station_table(month=4).assign(**{"U1 Load (MW)": 0.0, "U1 O2 (%)": None, "U1 NOx (mg/Nm3)": None})
    result = api.update(first_fitted(), later)
    assert rows_of(result.project) == {"U1": 600, "U2": 600}
    assert (result["units"][0]["action"], result["units"][0]["emissions"]["operating_hours"]) == ("keep", 0)
    assert not result.project.model().out_of_date(result.project.data)


def test_the_new_months_account_has_every_row_where_stamps_stand_at_the_end():
    project = open_unit(station_table(), every=True, options={"stamps": "end"}).project
    units = api.update(project, station_table(month=4))["units"]
    assert [unit["emissions"]["operating_hours"] for unit in units] == [300, 300]


def test_a_typed_limit_is_for_one_unit():
    with pytest.raises(api.InputError, match="--plant-unit"):
        api.update(both_fitted(), station_table(month=4), limits="200:day")


def test_a_unit_without_a_mark_is_named_once_among_a_stations():
    project, later = api.fit(unit_table("U2"), "NOx", kind="linear"), station_table(month=4)
    with pytest.raises(api.InputError, match="--plant-unit"):
        api.update(project, later)
    project = api.update(project, later, plant_unit="U2").project
    assert rows_of(project) == {"U2": 600}
    assert error_of(api.predict(project, station_table(month=5)), "U2", 5) < 2


def test_units_that_are_joined_keep_their_model_and_read_later_exports_whole():
    project = as_one_unit(first_fitted())
    assert (len(project.units), len(project.data.dataset.columns)) == (1, 7)
    assert project.data.recipe.tag("U1 NOx").title == "U1 NOx"
    assert error_of(api.predict(project, station_table(month=4)), "U1") < 2
    assert rows_of(api.update(project, station_table(month=4)).project) == {"": 600}


def test_one_unit_is_split_with_each_limit_and_model_going_to_its_tag():
    one = as_one_unit(api.fit(station_table().assign(Load=500.0), "U2 NOx", kind="linear"))
    permit = Permit((EmissionLimit("U1 NOx", 200), EmissionLimit("U2 NOx", 400)), load="U1 Load")
    units = as_several_units(one.with_data(lambda plant: replace(plant, permit=permit))).units
    assert [(unit.name, len(unit.study.models)) for unit in units] == [("U1", 0), ("U2", 1)]
    assert [unit.data.permit for unit in units] == [
        replace(permit, limits=permit.limits[:1]),
        Permit(permit.limits[1:]),
    ]
    assert [unit.data.recipe.description.load.tag.name for unit in units] == ["U1 Load", "U2 Load"]
    assert [unit.data.recipe.tag(unit.data.recipe.target).title for unit in units] == ["NOx", "NOx"]


def test_units_with_different_rows_are_joined_by_time_and_stay_joined():
    march, april = (long_table(month=month).replace({"U1": "East", "U2": "West"}) for month in (3, 4))
    project = as_one_unit(open_unit(march.iloc[:-100], every=True).project)
    columns = (project.data.dataset.find(f"{unit} NOx") for unit in ("East", "West"))
    assert [pd.notna(column.values).sum() for column in columns] == [300, 200]
    assert rows_of(api.update(project, april).project) == {"": 600}


def test_a_flow_without_a_mark_gives_no_unit_tonnes_until_the_tag_list_says_whose_it_is():
    table = station_table().assign(**{"Stack flow (Nm3/h)": 1e6 + 1e3 * unit_table("U2")["Load (MW)"]})
    tags = pd.DataFrame({"Tag": ["Stack flow"], "Unit of the station": ["Unit 2"]})
    found = api.emissions(table)
    assert [unit["tonnes"] for unit in found["units"]] == [None, None]
    assert any("'Stack flow'" in warning for warning in found["warnings"])
    expected = (table["Stack flow (Nm3/h)"] * table["U2 NOx (mg/Nm3)"]).sum() / 1e9
    for source in (table, open_unit(table, every=True).project):
        tonnes = [unit["tonnes"] for unit in api.emissions(source, tags=tags)["units"]]
        assert tonnes == [None, pytest.approx(expected, rel=0.01)]


def test_inspect_describes_files_and_projects_and_its_table_overrules_the_split(capsys, tmp_path):
    export, tags = written(station_table(), tmp_path / "march.csv"), tmp_path / "tags.xlsx"
    api.save(both_fitted(), saved := tmp_path / "station.fluewise")
    for source in (saved, export):
        found = json.loads(run_fluewise(capsys, "inspect", source, "--json", "--tags-out", tags)[1].out)
        assert [(unit["name"], unit["load"]) for unit in found["units"]] == [
            ("U1", "U1 Load"),
            ("U2", "U2 Load"),
        ]
        described = {tag["name"]: (tag["plant_unit"], tag["quantity"]) for tag in found["tags"]}
        assert described["U2 NOx"] == ("U2", "NOx")
        assert described["Ambient temperature"] == (None, "ambient temperature")
    assert api.inspect(export, tags=tags)["units"] == found["units"]
    as_one = pd.DataFrame({"Tag": list(described), "Unit of the station": "Block"})
    for source in (export, open_unit(export, every=True).project):
        assert [len(unit["tags"]) for unit in api.inspect(source, tags=as_one)["units"]] == [7]
    with pytest.raises(api.InputError, match="No tag would be left in 'U1', which has models"):
        api.inspect(saved, tags=as_one)


def test_a_tag_that_one_unit_alone_has_does_not_claim_a_file_of_bare_names():
    tags = pd.DataFrame({"Tag": ["Coal flow"], "Unit of the station": ["U2"]})
    project = open_unit(station_table().assign(**{"Coal flow": 50.0}), tags=tags, every=True).project
    with pytest.raises(api.InputError, match="--plant-unit"):
        api.update(project, unit_table("U1", 4).assign(**{"Coal flow": 50.0}))


def test_a_stations_report_names_its_unit_and_has_the_totals(tmp_path):
    with pytest.raises(api.InputError, match="--plant-unit"):
        api.report(both_fitted(), tmp_path / "report.xlsx")
    api.report(first_fitted(), tmp_path / "report.xlsx", plant_unit="U2")
    book = load_workbook(tmp_path / "report.xlsx")
    assert book["NOx summary"]["A1"].value.startswith("U2: ")
    assert {"U1", "U2", "Station"} <= {row[0].value for row in book["Station"].iter_rows()}
    api.export(both_fitted(), tmp_path / "model.py", plant_unit="U2")
    assert "U1" not in (tmp_path / "model.py").read_text(encoding="utf-8")


def test_saving_and_reopening_keeps_every_unit(tmp_path):
    project = without_unit(api.update(both_fitted(), station_table(LEVELS, 4)).project.selecting(0))
    api.save(project := replace(project, selected=1), tmp_path / "station.fluewise")
    assert fingerprint(api.load(tmp_path / "station.fluewise")) == fingerprint(project)


@pytest.mark.parametrize(
    ("heading", "one", "two"), [("Unit", "U1", "U2"), ("Unit ID", 1, 2), ("机组", "#1机组", "#2机组")]
)
def test_a_column_that_names_the_only_unit_keeps_another_units_file_out(heading, one, two):
    project = api.fit(unit_table("U1").assign(**{heading: one}), "NOx", kind="linear")
    own, other = unit_table("U1", 4).assign(**{heading: one}), unit_table("U2", 4).assign(**{heading: two})
    assert project.model().target == "NOx"
    for later in (own, own.drop(columns=heading)):
        result = api.update(project, later)
        assert (rows_of(result.project), result["action"]) == ({str(one): 600}, "keep")
    assert rows_of(api.update(project, other).project) == {str(one): 300, str(two): 300}
    with pytest.raises(api.InputError, match=f"data of '{two}'"):
        api.predict(project, other)


def test_a_common_file_on_its_own_stamps_gives_each_row_its_last_reading(tmp_path):
    paths = [written(unit_table(unit), tmp_path / f"{unit}.csv") for unit in ("U1", "U2")]
    weather = pd.DataFrame({"Air": range(100)}, unit_table("U1").index[:100] + pd.Timedelta("20min"))
    for plant in open_unit([*paths, written(weather, tmp_path / "weather.csv")], every=True).project.plants:
        air = pd.Series(plant.dataset.find("Air").values)
        assert (len(air), air.dropna().to_dict()) == (300, {row + 1: row for row in range(100)})


def test_a_unit_that_lacks_the_typed_tag_is_not_checked_even_if_it_keeps_its_own_limits():
    table = station_table().rename(columns={"U2 NOx (mg/Nm3)": "U2 CEMS NOx (mg/Nm3)"})
    permit = Permit((EmissionLimit("U2 CEMS NOx", 900),))
    project = open_unit(table, plant_unit="U2").project.with_data(lambda plant: replace(plant, permit=permit))
    for source in (table, project):
        found = api.emissions(source, "NOx", limits="250:hour")
        assert [unit["verdict"] for unit in found["units"]] == ["met", "not_checked"]
        assert [unit["name"] for unit in api.emissions(source, "Unit 1 NOx")["units"]] == ["U1"]


def test_moving_a_tag_that_no_model_uses_changes_nothing_else():
    def prepared(plant):
        positions = plant.prepared.timeline.prepared_positions
        return plant.with_recipe(with_split(plant.prepared, positions[80], positions[110])).with_judged(["x"])

    project = api.fit(station_table(), "U1 NOx", inputs=["Load"], resample="2h", kind="linear")
    before = project.with_data(prepared)
    after = regrouped(before, {"Ambient temperature": "U2"}).plant
    assert "Ambient temperature" not in after.recipe.names
    assert (after.fingerprint("U1 NOx"), after.judged) == (before.plant.fingerprint("U1 NOx"), ("x",))


def test_the_clean_csv_warns_of_what_it_cannot_hold(tmp_path):
    table, out = unit_table("U1"), tmp_path / "clean.csv"
    assert api.inspect(table, out=out)["warnings"] == []
    flagged = table.assign(**{"NOx flag": ["N"] * 299 + ["T"]})
    assert "quality flags" in api.inspect(flagged, out=out)["warnings"][0]
    assert "stamps" in api.inspect(table, out=out, stamps="end")["warnings"][0]


@pytest.mark.parametrize("command", ["predict", "monitor", "advise", "plan", "evaluate", "curves"])
def test_every_command_on_plant_data_reads_a_tag_list(capsys, tmp_path, command):
    api.save(first_fitted(), saved := tmp_path / "station.fluewise")
    (tags := tmp_path / "tags.csv").write_text("Tag,Unit of the station\nU1 NOx,U2\nU1 O2,U2\nU1 Load,U2\n")
    files = [] if command in ("plan", "curves") else [written(station_table(month=4), tmp_path / "april.csv")]
    out = [] if command in ("monitor", "advise") else ["--out", tmp_path / "out.xlsx"]
    status, printed = run_fluewise(capsys, command, saved, *files, *out, "--tags", tags)
    assert (status, "No tag would be left in 'U1'" in printed.err) == (2, True)


def test_a_limit_of_update_is_on_the_stack_and_not_on_the_models_target():
    def table(month):
        own = unit_table("U1", month).rename(columns={"NOx (mg/Nm3)": "SCR inlet NOx (mg/Nm3)"})
        return own.assign(**{"Stack NOx (mg/Nm3)": unit_table("U2", month)["NOx (mg/Nm3)"] / 10})

    project = api.fit(table(3), "SCR inlet NOx", kind="linear")
    for tag, limited in ((None, "Stack NOx"), ("scr inlet nox", "SCR inlet NOx")):
        permit = api.update(project, table(4), limits="30:hour", tag=tag).project.plant.permit
        assert [limit.tag for limit in permit.limits] == [limited]


def test_a_month_with_a_dead_input_still_counts_for_the_permit():
    later = station_table(month=4).assign(**{"U1 O2 (%)": "Bad"})
    result = api.update(first_fitted(), later, plant_unit="U1", limits="150:hour")
    assert (rows_of(result.project)["U1"], result["emissions"]["limits"][0]["verdict"]) == (600, "exceeded")
    assert any("no new row has 'U1 O2'" in warning for warning in result["warnings"])


def test_marks_that_are_not_understood_are_pointed_out_and_can_be_stated_later():
    march, april = (station_table(month=m, spelt={"U1": "North", "U2": "South"}.get) for m in (3, 4))
    result = api.fit_result(march, "South NOx", inputs=["North Load", "South Load"], kind="linear")
    for warnings in (result["warnings"], api.inspect(march)["warnings"]):
        assert any("Unit of the station" in warning for warning in warnings)
    names = [f"{unit} {tag}" for unit in ("North", "South") for tag in ("Load", "O2", "NOx")]
    tags = pd.DataFrame({"Tag": names, "Unit of the station": [name[:5] for name in names]})
    updated = api.update(result.project, april, tags=tags)
    assert (rows_of(updated.project), "Train it again" in " ".join(updated["warnings"])) == (
        {"North": 600, "South": 600},
        True,
    )


@pytest.mark.parametrize(
    "table", [long_table().replace({"U1": "1", "U2": "GT11"}), station_table(spelt="Block {0[1]}".format)]
)
def test_a_tag_lists_row_without_a_mark_is_for_every_unit_whatever_it_is_called(table):
    tags = pd.DataFrame({"Tag": ["O2"], "Place": ["stack"]})
    for source in (table, open_unit(table, every=True).project):
        found = api.inspect(source, tags=tags)["tags"]
        assert [tag["place"] for tag in found if tag["name"].endswith("O2")] == ["stack", "stack"]


def test_a_fit_from_another_project_keeps_the_permit_and_the_preparation():
    def prepared(plant):
        recipe = plant.recipe.with_tag(replace(plant.recipe.tag("U1 O2"), valid_low=1.0))
        return replace(plant, recipe=recipe, permit=Permit((EmissionLimit("U1 NOx", 200),)))

    own, source = first_fitted().with_data(prepared), open_unit(station_table(month=4), every=True).project
    plant = api.fit(source, "U1 NOx", kind="linear", project=own).plant
    assert (plant.permit, plant.recipe.tag("U1 O2").valid_low) == (own.plant.permit, 1)
    assert len(plant.dataset) == 600
    replaced = api.fit(source, "U1 NOx", kind="linear", project=own, replace=True).plant
    assert (replaced.dataset, replaced.permit) == (source.plant.dataset, own.plant.permit)


def test_inspect_does_not_write_one_output_over_the_other(tmp_path):
    with pytest.raises(api.InputError, match="same file"):
        api.inspect(unit_table("U1"), out=tmp_path / "a.xlsx", tags_out=tmp_path / "a.xlsx")


def test_a_month_without_a_common_input_is_taken_and_can_be_completed():
    result = api.update(first_fitted(), station_table(month=4).drop(columns="Ambient temperature (°C)"))
    assert (rows_of(result.project), result["models"]) == ({"U1": 600, "U2": 600}, [])
    assert any("no new row has 'Ambient temperature'" in warning for warning in result["warnings"])
    result = api.update(result.project, station_table(month=4))
    assert (rows_of(result.project), result["models"][0]["mae"] < 2) == ({"U1": 600, "U2": 600}, True)


def test_the_stations_totals_do_not_depend_on_the_unit_in_view():
    project = api.update(first_fitted(), station_table(month=4)).project
    project = api.update(project, station_table(["U1"], 5)).project
    one, two = (station_overview(project.selecting(place)).sentence for place in (0, 1))
    assert (one, one[:24]) == (two, "2025-04-01 to 2025-05-13")


def test_the_new_month_begins_where_the_last_ended_though_its_stamp_was_early():
    table = unit_table("U1", rows=600)
    table = table.rename(index={table.index[299]: table.index[299] - pd.Timedelta("20s")})
    project = open_unit(table[:300], options={"stamps": "end"}).project
    assert api.update(project, table[300:])["emissions"]["operating_hours"] == pytest.approx(300, abs=0.1)
