"""Display names: what people read, while files, options and results keep the tags' own names."""

from dataclasses import replace

from engine.data.recipe import Recipe
from engine.models.model import Kind
from engine.plant.tag import Tag
from engine.project.project import PlantUnit, Project
from engine.study.study import Study
from engine.study.verdict import verdict
from tests.engine.advisor.boilers import boiler_project
from tests.engine.study.plants import usual_model, usual_plant
from tests.support import saved_and_reopened


def renamed(project, name, title):
    tag = replace(project.plant.recipe.tag(name), display_name=title)
    return project.with_data(lambda plant: plant.with_recipe(plant.recipe.with_tag(tag)))


def test_a_title_is_the_display_name_or_else_the_description():
    assert [Tag("43").title, Tag("43", "ppm", "Stack NOx").heading] == ["43", "Stack NOx (ppm)"]
    assert Tag("43", description="Stack NOx", display_name="NOx").label == "43 – NOx"


def test_tags_with_one_description_are_told_apart_for_as_long_as_they_share_it():
    recipe = Recipe((Tag("A1", description="Damper"), Tag("A2", description="damper"), Tag("Damper")))
    assert [tag.title for tag in recipe.tags] == ["Damper (A1)", "damper (A2)", "Damper"]
    recipe = Recipe(recipe.tags[:2]).with_tag(replace(recipe.tag("A2"), display_name="Top damper"))
    assert [tag.title for tag in recipe.tags] == ["Damper", "Top damper"]


def test_a_new_display_name_reaches_a_trained_model_and_outdates_nothing():
    before = Project((PlantUnit(usual_plant(), Study().with_model(usual_model(Kind.LINEAR))),))
    project = saved_and_reopened(renamed(before, "NOx", "Stack NOx"))
    model = project.model()
    assert "'Stack NOx': it errs" in verdict(model)
    assert (model.target, model.out_of_date(project.data)) == ("NOx", False)
    assert renamed(before, "NOx", "Stack NOx").model().delivered is before.model().delivered
    assert "'NOx': it errs" in verdict(renamed(project, "NOx", "").model())


def test_advice_stays_current_after_a_renaming():
    before = boiler_project()
    after = renamed(before, before.plant.recipe.target, "NOx at the chimney")
    was, now = (project.advisor.case(project.data, project.study) for project in (before, after))
    assert now.unit.target.title == "NOx at the chimney"
    assert now.advice_fingerprint == was.advice_fingerprint
