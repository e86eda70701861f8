from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.core.errors import InputError
from engine.data.edits import Conversion, with_conversion, with_derived, without_derived
from engine.data.formula import parse_formula, reference
from engine.plant.tag import Tag
from tests.engine.data.plants import healthy, plant_of

COLUMNS = {"A": np.array([4.0, 0, np.nan]), "Mill [B]": np.array([2.0, 2, 2]), "氧量": np.array([3.0, 3, 3])}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("=[Mill [B]]] / ([A] + [Mill [B]]])", [1 / 3, 1, np.nan]),
        ("a^2 - -氧量 × 2", [22, 6, np.nan]),
        ("1 / A", [0.25, np.nan, np.nan]),
        ("LN(A) + Sqrt(4)", [np.log(4) + 2, np.nan, np.nan]),
        ("IF(A >= 4; 1e1; .5)", [10, 0.5, np.nan]),
        ("(A > 1) + (氧量 > 1)", [2, 1, np.nan]),
        ("AVERAGE(A, 氧量, MAX(A, 2))", [11 / 3, 5 / 3, np.nan]),
        ("氧量 * 9^9^9^9", [np.nan] * 3),
    ],
)
def test_formulas_as_users_write_them(text, expected):
    np.testing.assert_allclose(parse_formula(text, COLUMNS).evaluate(COLUMNS.get), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("open(A)", "not one of the functions"),
        ("A.real", "cannot hold '.'"),
        ("[B] + 1", "'B', which is not a tag"),
        ("A * 1,5", "decimals with a point"),
        ("(A + 1", "incomplete"),
        ("2 A", "incomplete"),
        ("", "incomplete"),
        ("1 + 2", "reads no tag"),
        ("SQRT(A, A)", "takes 1, not 2"),
        ("-" * 200 + "A", "deep"),
        ("A+" * 3000 + "A", "characters long"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_no_arithmetic_is_refused_with_the_reason(text, message):
    with pytest.raises(InputError, match=message):
        parse_formula(text, COLUMNS)


@given(st.text(min_size=1))
def test_any_tag_name_can_be_referred_to(name):
    assert parse_formula(f"2 * {reference(name)}", [name]).tags == (name,)


@given(st.text("A[]()+-*/^<>=,;.12e MAX", max_size=14))
def test_any_typing_gives_a_result_or_a_message(text):
    try:
        values = parse_formula(text, COLUMNS).evaluate(COLUMNS.get)
    except InputError as error:
        values = str(error)
    assert len(values) >= 3


def test_200_ppm_at_3_5_percent_oxygen_is_351_9_mg_at_6_percent():
    plant = plant_of({"NOx": [200, 200], "O2": [3.5, 20.8]}, units={"NOx": "ppm"})
    recipe = with_conversion(plant.recipe, Conversion("NOx", "O2", reference_oxygen=6))
    assert recipe.tag(recipe.target).unit == "mg/Nm³"
    np.testing.assert_allclose(
        plant.with_recipe(recipe).prepared.values(recipe.target), [351.9, np.nan], atol=0.05
    )


def test_a_tag_that_is_corrected_to_an_unknown_level_stays_so_and_is_not_corrected_again():
    recipe = plant_of({"NOx": [200, 210], "O2": [3.5, 9]}, units={"NOx": "ppm"}).recipe
    recipe = recipe.with_tag(replace(recipe.tag("NOx"), corrected=True))
    with pytest.raises(InputError, match="already stated at reference oxygen"):
        with_conversion(recipe, Conversion("NOx", "O2"))
    converted = with_conversion(recipe, Conversion("NOx"))
    assert converted.description.stack.nox.tag == converted.tag("NOx in mg")
    assert converted.tag("NOx in mg").corrected


def test_an_emission_of_unknown_unit_is_not_converted():
    with pytest.raises(InputError, match="Set the quantity and unit of 'NOx'"):
        with_conversion(plant_of(healthy()).recipe, Conversion("NOx"))


def test_derived_tags_use_cleaned_values_and_each_other():
    tags = healthy()
    tags["Load"][5] = -9999
    plant = plant_of(tags)
    recipe = with_derived(with_derived(plant.recipe, Tag("Half"), "Load / 2"), Tag("Whole"), "Half * 2")
    np.testing.assert_array_equal(
        plant.with_recipe(recipe).prepared.values("Whole"), plant.prepared.values("Load")
    )
    with pytest.raises(InputError, match="'Half' is used in 'Whole'"):
        without_derived(recipe, "Half")
    with pytest.raises(InputError, match="already a tag"):
        with_derived(recipe, Tag("load"), "O2")
    assert without_derived(without_derived(recipe, "Whole"), "Half") == plant.recipe
