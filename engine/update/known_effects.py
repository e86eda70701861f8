"""What a unit's tests and advice have found of its controls, for explanations."""

from engine.effects.effect import Effect, Unknown, is_tested
from engine.explain.slopes import Known
from engine.project.project import PlantUnit


def known_effects(unit: PlantUnit) -> Known:
    """Those of the tests, latest first, and of the last advice, unless the plant has changed since."""
    plant, advisor = unit.data, unit.advisor
    change = unit.study.last_response(plant.recipe.target or "", plant) if plant else None
    since = change.since if change else -float("inf")
    known: dict[str, list[Effect | Unknown]] = {}
    for test in reversed(advisor.tests):
        if (test.runs[0].start if test.trend.time_axis else test.evaluated_at) >= since:
            for each in test.findings.outputs:
                known.setdefault(each.tag.name, []).extend(filter(is_tested, each.effects))
    if (advice := advisor.advice) and advice.outcomes and advice.position >= since:
        known.setdefault(advice.nox.tag.name, []).extend(advice.effects)
    return known
