"""The log outlives whatever is done to a unit's data."""

import json

import pytest

from engine import api
from engine.api.inputs import read_plant_data
from engine.cli.commands import run_command
from engine.core.errors import InputError, InputWarning
from engine.core.progress import silent
from engine.project.merge import Conflict, merged
from engine.project.project import Project
from engine.project.regrouping import as_one_unit, as_several_units
from engine.project.station import started_afresh
from tests.engine.project.stations import station_table, unit_table

DAY = "2025-03-02", "2025-03-02"


def imported(table, project=None):
    return started_afresh(project or Project(), read_plant_data(table, {}, Project(), silent))


def causes(project):
    return [[entry.cause for entry in unit.log.entries] for unit in project.units]


@pytest.fixture(scope="module")
def plain():
    return imported(unit_table("U1"))


@pytest.fixture(scope="module")
def noted(plain):
    return api.log(plain, *DAY, tag="NOx", cause="Duct B").project


def test_an_entry_touches_neither_the_data_nor_the_models(plain, noted):
    assert noted.data is plain.data
    assert noted.study is plain.study
    assert noted.advisor is plain.advisor


def test_another_tag_has_another_entry_on_the_same_period(noted):
    assert causes(api.log(noted, *DAY, tag="O2", cause="Probe").project) == [["Duct B", "Probe"]]


def test_it_outlives_exports_removals_and_other_names(noted):
    later = api.update(noted, unit_table("U1", 4)).project
    removed = api.remove(later, *DAY).project
    renamed = imported(unit_table("U1").rename(columns={"NOx (mg/Nm3)": "Stack NOx (mg/Nm3)"}), removed)
    assert causes(later) == causes(removed) == [["Duct B"]]
    assert renamed.log.touching(0, 2e9, "Stack NOx") == list(noted.log.entries)


def test_entries_on_rows_wait_for_their_own_file():
    rows, others = (unit_table(unit).reset_index(drop=True) for unit in ("U1", "U2"))
    project = api.log(imported(rows[:200]), 11, 20, cause="Duct B").project
    elsewhere = imported(others, project)
    assert causes(elsewhere) == [[]]
    (entry,) = api.log(imported(rows, elsewhere))["entries"]
    assert (entry["start"], entry["end"], entry["cause"]) == (11, 20, "Duct B")


def test_entries_follow_their_tags_when_units_are_joined_and_split():
    project = imported(station_table())
    for unit in ("U1", "U2"):
        project = api.log(project, *DAY, tag=f"{unit} NOx", cause=unit).project
    assert [(each["unit"], each["cause"]) for each in api.log(project)["entries"]] == [
        ("U1",) * 2,
        ("U2",) * 2,
    ]
    whole = api.log(as_one_unit(project), "2025-03-05", "2025-03-06", cause="Wet coal").project
    assert causes(whole) == [["U1", "U2", "Wet coal"]]
    assert causes(as_several_units(whole)) == [["U1", "Wet coal"], ["U2", "Wet coal"]]


def test_the_merge_keeps_what_each_side_wrote(plain, noted):
    other = api.log(plain, *DAY, tag="NOx", cause="Mill trip").project
    assert causes(merged(plain, noted, other)) == [["Duct B", "Mill trip"]]
    for theirs in (api.update(plain, unit_table("U1", 4)).project, imported(unit_table("U2", 5), plain)):
        both = merged(plain, noted, theirs)
        assert causes(both) == [["Duct B"]]
        assert both.plant.dataset is theirs.plant.dataset
    acted, told, retold = (
        api.log(noted, *DAY, **text).project for text in ({"action": "A"}, {"note": "B"}, {"note": "C"})
    )
    assert [entry.text for entry in merged(noted, acted, told).log.entries] == ["Duct B · A · B"]
    with pytest.raises(Conflict, match="an entry of the log"):
        merged(noted, told, retold)


def test_periods_of_one_name_are_one_group(plain):
    project = api.log(plain, *DAY, name="Coal B").project
    project = api.log(project, "2025-03-10", name="coal  b").project
    project = api.log(project, "2025-03-12", name="Coal C").project

    def hours(project):
        return {
            label.name: {word: (label.values == code).sum() for code, word in enumerate(label.words)}
            for label in project.log.labels
        }

    assert hours(project) == {
        "Coal B": {"Coal B": 108, "Other times": 192},
        "Coal C": {"Coal C": 36, "Other times": 264},
        "Named periods": {"Coal B": 72, "Coal C": 36, "Other times": 192},
    }
    ended = api.log(project, "2025-03-10", "2025-03-11", name="Coal B").project
    assert hours(ended)["Coal B"]["Coal B"] == 72


@pytest.mark.parametrize(
    ("period", "texts", "message"),
    [
        (("2025-03-05", "2025-03-02"), {"cause": "A"}, "must end after"),
        (("2025-03-05",), {"cause": "A"}, "--to"),
        ((), {"cause": "A"}, "--from"),
        (DAY, {}, "what to write"),
        (DAY, {"name": "other times"}, "a label already"),
    ],
)
def test_a_wrong_entry_is_refused(plain, period, texts, message):
    with pytest.raises(InputError, match=message):
        api.log(plain, *period, **texts)


def test_a_period_outside_the_data_is_saved_with_a_warning(plain):
    with pytest.warns(InputWarning, match="outside the data"):
        assert causes(api.log(plain, "2024-03-02", "2024-03-03", cause="A").project) == [["A"]]


def test_the_command_saves_lists_and_clears(noted, tmp_path, capsys):
    api.save(noted, path := tmp_path / "a.fluewise")

    def entries(*options):
        assert run_command(["log", str(path), "--json", *options]) == 0
        return [
            (each["end"], each["cause"], each["name"])
            for each in json.loads(capsys.readouterr().out)["entries"]
        ]

    entries("--from", "2025-03-10", "--name", "新煤")
    assert entries() == [("2025-03-03T00:00:00", "Duct B", None), (None, None, "新煤")]
    assert entries("--from", DAY[0], "--to", DAY[1], "--cause", "") == [(None, None, "新煤")]
