import pytest

from engine.importing.unit_marks import unit_mark


@pytest.mark.parametrize(
    ("text", "name", "key", "rest"),
    [
        ("U1 NOx", "U1", "1", "NOx"),
        ("u2_march", "U2", "2", "march"),
        ("NOX_U02", "U02", "2", "NOX"),
        ("Unit 2 load", "Unit 2", "2", "load"),
        ("Unit 2 A side O2", "Unit 2", "2", "A side O2"),
        ("2024-03 unit01", "Unit 1", "1", "2024-03"),
        ("Unit1March", "Unit 1", "1", "March"),
        ("Unit II load", "Unit 2", "2", "load"),
        ("Boiler B O2", "Boiler B", "B", "O2"),
        ("No.3 unit load", "Unit 3", "3", "load"),
        ("U1 mill B2 flow", "U1", "1", "mill B2 flow"),
        ("#3机组负荷", "#3机组", "3", "负荷"),
        ("#3机组1号磨电流", "#3机组", "3", "1号磨电流"),
        ("1号机组", "1号机组", "1", ""),
        ("二号炉氧量", "二号炉", "2", "氧量"),
        ("2호기", "2호기", "2", ""),
    ],
)
def test_a_unit_is_known_by_its_mark(text, name, key, rest):
    assert unit_mark(text) == (name, key, rest, True)


def test_a_mark_that_may_be_a_burner_or_a_turbine_is_not_sure():
    assert unit_mark("B2.O2.PV") == ("B2", "2", "O2.PV", False)
    assert unit_mark("GT1 load") == ("GT1", "GT1", "load", False)


@pytest.mark.parametrize(
    "text",
    [
        *("SOFA 2", "Mill 1", "O2", "CO2", "Unit load", "Boiler O2", "unit 2024", "Cu2", "U1 and U2"),
        *("#1出口氮氧化物", "1号磨煤机", "机组负荷", "#2给煤机", "锅炉1号磨", "Burner B2", "Boiler CO"),
    ],
)
def test_other_numbers_mark_no_unit(text):
    assert unit_mark(text) is None
