"""What a unit's tests and advice have found of its controls, for explanations."""

from engine.effects.effect import Effect, Unknown, is_tested
from engine.explain.slopes import Known
from engine.project.project import PlantUnit


def known_effects(unit: PlantUnit) -> Known:
    """Those of the last test and the last advice, unless the plant has responded differently since."""
    plant, study, advisor = unit.data, unit.study, unit.advisor
    model = study.chosen_for(plant.recipe.target) if plant else None
    changes = study.changes_of(model, plant) if plant and model else ()
    since = max((change.since for change in changes if not change.correction), default=-float("inf"))
    known: dict[str, list[Effect | Unknown]] = {}
    for test in advisor.tests[-1:]:
        if (test.runs[0].start if test.trend.time_axis else test.evaluated_at) >= since:
            known = {each.tag.name: list(filter(is_tested, each.effects)) for each in test.findings.outputs}
    if (advice := advisor.advice) and advice.outcomes and advice.position >= since:
        known.setdefault(advice.nox.tag.name, []).extend(advice.effects)
    return known
