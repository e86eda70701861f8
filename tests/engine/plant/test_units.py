import numpy as np
import pytest

from engine.importing.dataset import Column, Dataset, Flag
from engine.plant.units import full_name, own_name, split, unit_key


def dataset_of(*names):
    random = np.random.default_rng(0)
    return Dataset(tuple(Column(name, random.uniform(2, 5, 40)) for name in names))


def names_by_unit(*names, stated=None):
    return {part.mark: [c.name for c in part.dataset.columns] for part in split(dataset_of(*names), stated)}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("U1 {}", "U2 {}"),
        ("{}_U1", "{}_U2"),
        ("#3机组{}", "#4机组{}"),
        ("GT1 {}", "GT2 {}"),
        ("B1.{}", "B2.{}"),
    ],
)
def test_marks_give_units_that_share_the_common_tags(first, second):
    names = [pattern.format(tag) for pattern in (first, second) for tag in ("Load", "NOx")]
    one, two = split(dataset_of(*names, "Ambient temperature"))
    for part, own in ((one, names[:2]), (two, names[2:])):
        assert [column.name for column in part.dataset.columns] == [*own, "Ambient temperature"]
        assert list(map(own_name, part.dataset.columns)) == ["Load", "NOx", "Ambient temperature"]
    assert one.dataset.columns[2].values is two.dataset.columns[2].values
    assert one.ownerless == ()


@pytest.mark.parametrize(
    "names",
    [
        ("Boiler 1 NOx", "Load", "O2"),
        ("Load", "NOx", "B1 damper", "B2 damper"),
        ("Load", "Stack A NOx", "Stack B NOx"),
        ("负荷", "#1出口氮氧化物", "#2出口氮氧化物", "1号磨电流", "2号磨电流"),
        ("U1 Load", "U2 Load", "Stack NOx"),
    ],
)
def test_one_mark_or_numbered_equipment_or_one_shared_analyser_is_one_unit(names):
    (part,) = split(dataset_of(*names))
    assert (tuple(column.name for column in part.dataset.columns), part.ownerless) == (names, ())


def test_a_neighbours_mark_on_one_tag_makes_no_unit():
    assert list(names_by_unit("Load", "O2", "NOx", "Unit 2 load")) == [""]
    assert list(names_by_unit("U1 Load", "U1 O2", "U1 NOx", "Steam pressure from unit 2")) == ["U1"]


def test_inputs_that_are_only_numbered_are_no_units():
    assert names_by_unit("u1", "u2", "u3", "y") == {"": ["u1", "u2", "u3", "y"]}


def test_the_first_unit_may_have_no_mark():
    assert names_by_unit("Load", "NOx", "U2 Load", "U2 NOx", "Ambient temperature") == {
        "": ["Load", "NOx", "Ambient temperature"],
        "U2": ["U2 Load", "U2 NOx", "Ambient temperature"],
    }


def test_a_load_or_flow_without_a_mark_is_ownerless_unless_it_is_stated():
    dataset = dataset_of("U1 NOx", "U2 NOx", "Load", "Stack flow", "Ambient temperature")
    assert split(dataset)[0].ownerless == ("Load", "Stack flow")
    one, two = split(dataset, {"Load": "Unit 2", "Stack flow": ""})
    assert (one.ownerless, one.dataset.find("Load"), two.dataset.find("Load").plant_unit) == ((), None, "U2")


def test_a_mark_may_stand_in_the_description():
    columns = (
        Column(f"{n}0HNA{tag}", np.ones(9), "", f"#{n}机组{tag}") for n in (1, 2) for tag in ("负荷", "NOx")
    )
    assert [part.mark for part in split(Dataset(tuple(columns)))] == ["#1机组", "#2机组"]


def test_a_unit_has_the_rows_that_were_exported_for_it():
    def column(unit, exported):
        flags = np.where(exported, Flag.NONE, Flag.NOT_EXPORTED).astype(np.uint8)
        return Column(f"{unit} NOx", np.where(exported, np.arange(6.0), np.nan), flags=flags, plant_unit=unit)

    columns = column("East", np.arange(6) < 3), column("West", np.arange(6) > 1)
    east, west = (
        part.dataset for part in split(Dataset(columns, np.arange(6).astype("M8[ms]"), breaks=(4,)))
    )
    assert (east.columns[0].values.tolist(), east.breaks) == ([0, 1, 2], ())
    assert (west.columns[0].values.tolist(), west.breaks, len(west.time)) == ([2, 3, 4, 5], (2,), 4)


def test_a_tag_is_found_without_its_mark_but_not_under_another():
    dataset = split(dataset_of("U1 NOx", "U2 NOx"))[1].dataset
    assert [full_name(dataset, typed) for typed in ("nox", "Unit 2 NOx", "U1 NOx")] == [
        "U2 NOx",
        "U2 NOx",
        "U1 NOx",
    ]
    assert len({unit_key(name) for name in ("U2", "unit 02", "2", "#2机组")}) == 1
