from dataclasses import replace

import pytest

from engine.core.errors import InputError
from engine.data.recipe import Exclusion
from engine.greybox.settings import Sign
from engine.models.model import Kind
from engine.plant.tag import Role
from engine.study.study import Selection, Study
from tests.engine.study.plants import QUICK_GREYBOX, QUICK_NETWORKS, usual_model, usual_plant


def study_of(*kinds):
    study = Study()
    for kind in kinds:
        study = study.with_model(usual_model(kind))
    return study


def names(study):
    return [model.name for model in study.models]


def test_the_first_model_stays_chosen_until_one_is_made_from_newer_data():
    study = study_of(Kind.LINEAR, Kind.NARX)
    assert study.chosen == {"NOx": "Linear"}
    study = study.with_model(replace(usual_model(), data_fingerprint="newer"))
    assert names(study) == ["Linear", "NARX", "Linear 2"]
    assert study.chosen == {"NOx": "Linear 2"}


def test_training_the_same_again_keeps_one_model_under_the_users_name():
    study = study_of(Kind.LINEAR, Kind.NARX).renamed("Linear", "  March  model ").with_model(usual_model())
    assert names(study) == ["NARX", "March model"]
    assert study.chosen_for("NOx") is study.models[-1]


@pytest.mark.parametrize("name", ["NARX", " ", "x" * 81])
def test_a_taken_empty_or_endless_name_is_refused(name):
    with pytest.raises(InputError, match="name"):
        study_of(Kind.LINEAR, Kind.NARX).renamed("Linear", name)


def test_deleting_the_chosen_model_passes_the_choice_on():
    study = study_of(Kind.LINEAR, Kind.NARX).without("Linear")
    assert study.chosen == {"NOx": "NARX"}
    assert study.without("NARX").chosen == {}


def test_an_unstable_model_is_never_chosen():
    unstable = replace(usual_model(Kind.NARX), instability="runs away")
    assert Study().with_model(unstable).chosen == {}
    study = study_of(Kind.LINEAR).with_model(unstable)
    assert study.without("Linear").chosen == {}
    with pytest.raises(InputError, match="runs away"):
        study.with_choice("NARX")


def test_a_selections_winner_is_chosen_under_the_name_it_gets():
    old = Study().with_model(replace(usual_model(Kind.NARX), data_fingerprint="older"))
    study = old.with_selections([Selection((usual_model(), usual_model(Kind.NARX)), 1, "")])
    assert study.chosen == {"NOx": "NARX 2"}


def test_only_changes_that_training_would_notice_put_a_model_out_of_date():
    plant, model = usual_plant(), usual_model()
    recipe, load = plant.recipe, plant.recipe.tag("Load")
    harmless = recipe.with_tag(replace(load, description="Unit load", role=Role.CONTROL))
    assert not model.out_of_date(plant.with_recipe(harmless))
    assert model.out_of_date(plant.with_recipe(recipe.with_tag(replace(load, role=Role.IGNORED))))
    assert model.out_of_date(plant.with_recipe(replace(recipe, exclusions=(Exclusion(0, 2e9),))))


@pytest.mark.parametrize(
    ("networks", "greybox", "outdated"),
    [
        ({"kind": Kind.RECURRENT}, {"generations": 500, "signs": (Sign("CO", "O2"),)}, []),
        ({"max_nodes": 7}, {}, ["NARX"]),
        ({}, {"signs": (Sign("NOx", "O2"),)}, ["Grey box"]),
    ],
)
def test_only_settings_that_shape_a_model_put_it_out_of_date(networks, greybox, outdated):
    study = replace(
        study_of(Kind.NARX, Kind.GREYBOX),
        network_settings=replace(QUICK_NETWORKS, **networks),
        greybox_settings=replace(QUICK_GREYBOX, **greybox),
    )
    assert [model.name for model in study.models if study.outdated(model, usual_plant())] == outdated
