"""A station's units: in a column, in a file each, and from month to month."""

import numpy as np
import pandas as pd
import pytest

from engine.importing.dataset import Flag
from engine.importing.merge import combine
from engine.importing.options import Ambiguous, ImportOptions, Join
from engine.importing.read import read_files
from tests.engine.importing.exports import flags, labels, read, units, values, write, write_workbook
from tests.support import saved_and_reopened, shared

HOURS = range(12)
TAGS = (("NOx", "ppm"), ("Load", "MW"))


def plant_units(imported):
    return list(dict.fromkeys(column.plant_unit for column in imported.dataset.columns))


def month(number, level=0):
    lines = (f"2024-{number:02}-14 {hour:02}:00,{level + hour},{level + 300.5}\n" for hour in HOURS)
    return "Time,NOx,Load\n" + "".join(lines)


def table(header, *units, number=3):
    """Each of `units` is the cells between the time and the values."""
    lines = (
        f"2024-{number:02}-14 {h:02}:00,{u},{n + h}.5,30{n}\n" for h in HOURS for n, u in enumerate(units)
    )
    return f"Time,{header},NOx,Load\n" + "".join(lines)


def files(folder, options=None, **texts):
    paths = [write(folder, text, f"{name}.csv") for name, text in texts.items()]
    return read_files(paths, options or ImportOptions())


@pytest.mark.parametrize(
    ("header", "cells", "names"),
    [
        ("Unit", ["U1", "U2"], ["U1", "U2"]),
        ("Unit", ["A", "B", "C"], ["A", "B", "C"]),
        ("Boiler no.", ["1", "2"], ["1", "2"]),
        ("机组", ["#3机组", "#4机组"], ["#3机组", "#4机组"]),
        ("Laitos", ["Etelä", "Pohjoinen"], ["Etelä", "Pohjoinen"]),
        ("Kattila", ["1", "2"], ["1", "2"]),
        ("Plant,Unit ID,Unit name", ["Ash,31,North", "Ash,32,South"], ["North", "South"]),
        ("Facility ID,Facility,Unit", ["7,Ash,CT1", "8,Elm,CT2"], ["Ash CT1", "Elm CT2"]),
        ("Laitos,Kattila", ["Ash,1", "Ash,2", "Elm,1"], ["Ash 1", "Ash 2", "Elm 1"]),
    ],
)
def test_a_column_tells_the_units_apart(tmp_path, header, cells, names):
    imported = read(tmp_path, table(header, *cells))
    assert list(values(imported)) == [f"{name} {tag}" for name in names for tag in ("NOx", "Load")]
    assert (plant_units(imported), values(imported)[f"{names[1]} Load"]) == (names, [301] * 12)
    assert not imported.dataset.labels


@pytest.mark.parametrize("separator", ";\t")
def test_a_unit_or_a_label_that_is_typed_otherwise_once_is_the_same(tmp_path, separator):
    text = table("Unit,Crew,Coal", "North,A,Cargo no 1", "South,A,Cargo no 2").replace(",", separator)
    imported = read(tmp_path, text.replace("North", "NORTH", 1).replace("no 2", "No 2.", 1))
    assert (plant_units(imported), labels(imported)["South Coal"]) == (
        ["North", "South"],
        ["Cargo no 2"] * 12,
    )


def test_a_name_that_two_of_many_plants_share_joins_no_units(tmp_path):
    cells = [f"Plant {n % 3},CT{n}" for n in range(14)] + ["Plant 1,CT0"]
    assert len(plant_units(read(tmp_path, table("Facility,Unit", *cells)))) == 15


@pytest.mark.parametrize("header", ["Side", "污染物", "Parameter"])
def test_ducts_and_pollutants_are_no_units(tmp_path, header):
    imported = read(tmp_path, table(header, "East", "West"))
    assert (plant_units(imported), next(iter(values(imported)))) == ([""], "East NOx")


def test_units_with_a_row_per_value(tmp_path):
    lines = (
        f"{u},{tag},2024-03-14 0{h}:00,{h},{m}\n" for h in (1, 2) for u in ("U1", "U2") for tag, m in TAGS
    )
    imported = read(tmp_path, "Boiler,Tag,Time,Value,Unit\n" + "".join(lines))
    columns = [(column.plant_unit, column.name, column.unit) for column in imported.dataset.columns]
    assert columns == [(u, f"{u} {tag}", measure) for u in ("U1", "U2") for tag, measure in TAGS]


def test_a_column_of_units_of_measure_stays_that(tmp_path):
    lines = (f"2024-03-14 0{h}:00,{name},{h}.5,ppm\n" for h in (1, 2) for name in ("U1", "U2"))
    imported = read(tmp_path, "Time,Boiler,NOx,Unit\n" + "".join(lines))
    assert (units(imported), labels(imported)) == ({"U1 NOx": "ppm", "U2 NOx": "ppm"}, {})


@pytest.mark.parametrize("states", [["Firing", "Idle", "Firing", "Idle"], ["Startup"] * 2 + ["Firing"] * 2])
def test_the_states_of_a_boiler_are_no_units(tmp_path, states):
    lines = (f"2024-03-14 0{hour}:00,{state},{hour}.5\n" for hour, state in enumerate(states))
    imported = read(tmp_path, "Time,Boiler,NOx\n" + "".join(lines))
    assert (plant_units(imported), labels(imported)) == ([""], {"Boiler": states})


def test_a_tag_is_named_after_its_unit_only_once(tmp_path):
    imported = files(tmp_path, **{f"unit{n}": month(3, n).replace("NOx", f"U{n}_NOx") for n in (1, 2)})
    assert list(values(imported)) == ["Unit 1 NOx", "Unit 1 Load", "Unit 2 NOx", "Unit 2 Load"]


def test_units_whose_rows_share_no_time_are_still_apart(tmp_path):
    imported = read(tmp_path, "Time,Unit,NOx\n2024-03-14 08:00,North,1\n2024-03-14 09:00,South,2\n")
    assert values(imported) == {"North NOx": [1, None], "South NOx": [None, 2]}
    assert flags(imported)["North NOx"] == [Flag.NONE, Flag.NOT_EXPORTED]


@pytest.mark.parametrize("header", ["Facility,Unit", "Laitos,Kattila"])
@pytest.mark.parametrize("left", [["Ash,CT1"], ["Ash,CT1", "Ash,CT2"]])
def test_a_unit_that_one_file_lacks_changes_no_name(tmp_path, header, left):
    few, every = table(header, *left, number=4), table(header, "Ash,CT1", "Ash,CT2", "Elm,CT1")
    first = files(tmp_path, march=every)
    later = combine(first, files(tmp_path, saved_and_reopened(first).options, april=few))
    for imported in (later, files(tmp_path, april=few, march=every)):
        assert values(imported).keys() == values(first).keys()
        assert values(imported)["Ash CT1 Load"] == [300] * 24
        assert flags(imported)["Elm CT1 NOx"] == [Flag.NONE] * 12 + [Flag.NOT_EXPORTED] * 12


def test_files_that_are_named_after_their_units_need_no_question(tmp_path):
    texts = {"unit1_march": month(3), "U2_march": month(3, 50), "U1 april": month(4), "2号机组": month(4, 60)}
    weather = "Time,Air\n2024-03-14 00:00,8\n"
    imported = files(tmp_path, **texts, weather=weather)
    assert list(values(imported)) == ["Unit 1 NOx", "Unit 1 Load", "U2 NOx", "U2 Load", "Air"]
    assert values(imported)["U2 Load"] == [350.5] * 12 + [360.5] * 12
    may = files(tmp_path, imported.options, unit_2_may=month(5).replace(",3,", ",Bad,"))
    assert (plant_units(may), may.summary.missing[0].tag) == (["U2"], "U2 NOx")


def test_the_files_of_one_unit_or_of_batches_keep_their_names(tmp_path):
    assert plant_units(files(tmp_path, unit1_march=month(3), unit1_april=month(4))) == [""]
    assert plant_units(files(tmp_path, B1=month(3), B2=month(4))) == [""]
    assert plant_units(files(tmp_path, B1=month(3), B2=month(3, 50))) == ["B1", "B2"]


def test_folders_sheets_and_constant_columns_name_units_too(tmp_path):
    for name in ("U1", "U2"):
        (tmp_path / name).mkdir()
    paths = [write(tmp_path / f"U{n}", month(3, n), "march.csv") for n in (1, 2)]
    assert plant_units(read_files(paths)) == ["U1", "U2"]
    sheets = {f"Unit {n}": [line.split(",") for line in month(3, n).splitlines()] for n in (1, 2)}
    assert plant_units(read_files([write_workbook(tmp_path, sheets)])) == ["Unit 1", "Unit 2"]
    imported = read(tmp_path, table("Unit ID,Coal", "1,Hard"), table("Unit ID,Coal", "2,Soft"))
    assert list(values(imported)) == ["1 NOx", "1 Load", "2 NOx", "2 Load"]
    assert labels(imported) == {"1 Coal": ["Hard"] * 12, "2 Coal": ["Soft"] * 12}


def test_other_files_are_asked_about_and_named_by_what_differs(tmp_path):
    texts = {
        f"cems_{name}_2024-0{m}": month(m, n) for m in (3, 4) for name, n in (("north", 0), ("south", 50))
    }
    with pytest.raises(Ambiguous, match="--join units"):
        files(tmp_path, **texts)
    imported = files(tmp_path, ImportOptions(join=Join.UNITS), **texts)
    assert (plant_units(imported), len(imported.dataset)) == (["north", "south"], 24)
    assert plant_units(files(tmp_path, imported.options, South_May=month(5))) == ["south"]


def test_the_epa_zips_agree_with_their_own_columns():
    paths = [shared(f"data/epa_hourly/2018id0{number}.zip") for number in (7, 8, 9)]
    dataset = read_files(paths).dataset
    frames = pd.concat(map(pd.read_csv, paths)).astype({"UNITID": str}).groupby(["FACILITY_NAME", "UNITID"])
    assert (frames.ngroups, len(dataset.columns), dataset.labels) == (8, 8 * 9, ())
    for name, frame in frames:
        mass, rate = (dataset.find(" ".join([*name, tag])) for tag in ("NOX_MASS", "NOX_RATE"))
        assert mass.plant_unit == " ".join(name)
        np.testing.assert_array_equal(mass.values, frame["NOX_MASS (lbs)"])
        for word, flag in (("Measured", Flag.MEASURED), ("Substitute", Flag.SUBSTITUTED)):
            np.testing.assert_array_equal(rate.flags == flag, frame["NOX_RATE_MEASURE_FLG"] == word)
