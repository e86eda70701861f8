from dataclasses import replace

import pytest

from engine.models.model import Kind
from engine.plant.tag import Quantity, Tag
from engine.study.prediction import apply_model
from engine.study.verdict import input_suggestion, prediction_summary, warnings_of
from tests.engine.study.plants import dataset_of, plant_of, readings, train_quickly, usual_model

KINDS = {
    Quantity.LOAD: "load",
    Quantity.OXYGEN: "O2",
    Quantity.OVERFIRE_AIR: "damper",
    Quantity.MILL: "mill",
    Quantity.TILT: "tilt",
}


@pytest.mark.parametrize("lacking", [None, *KINDS])
def test_only_kinds_of_input_that_the_model_lacks_are_suggested(lacking):
    tags = tuple(Tag(str(quantity), quantity=quantity) for quantity in KINDS if quantity is not lacking)
    model = usual_model()
    told = input_suggestion(replace(model, signals=replace(model.signals, input_tags=tags)))
    assert [quantity for quantity, word in KINDS.items() if word in told] == [lacking] * bool(lacking)


def test_a_prediction_outside_names_the_tag_its_value_and_the_range():
    values, trained = readings(seed=3, rows=100), readings()["O2"]
    values["O2"] = 7 + values["O2"] / 1e4
    told = prediction_summary(usual_model(), apply_model(usual_model(), dataset_of(values)))
    assert f"'O2' was about 7%, where the data spans {trained.min():.4g} to {trained.max():.4g}%" in told
    assert "'Load'" not in told


def test_a_test_period_outside_is_held_against_the_rows_before_it():
    values, start = readings(), usual_model().periods.test_start
    values["Load"][start:] += 400
    model = train_quickly(plant_of(values), Kind.LINEAR)
    (told,) = (warning for warning in warnings_of(model) if "outside" in warning)
    assert "'Load' was about" in told
    assert f"to {values['Load'][:start].max():.4g} MW" in told
