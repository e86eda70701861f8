"""A unit's one limit on slip, which the advice and the SCR's assessment both keep."""

from dataclasses import replace

from engine.plant.guards import from_ppm
from engine.plant.measures import ppm_per_unit
from engine.plant.tag import Quantity, Tag
from engine.project.project import PlantUnit, Project


def slip_limit_of(unit: PlantUnit) -> float | None:
    """In ppm, the lowest that is typed for any of its analysers."""
    typed = ((tag, unit.advisor.settings.limit(tag.name).high) for tag in _analysers(unit))
    limits = [high * (ppm_per_unit(tag.unit, tag.quantity) or 1) for tag, high in typed if high]
    return float(f"{min(limits):.3g}") if limits else None


def with_slip_limit(project: Project, ppm: float | None) -> Project:
    settings = project.advisor.settings
    for tag in _analysers(project.unit):
        settings = settings.with_limit(
            tag.name, replace(settings.limit(tag.name), high=ppm and from_ppm(ppm, tag))
        )
    return project.with_advisor(lambda state: replace(state, settings=settings))


def _analysers(unit: PlantUnit) -> list[Tag]:
    return unit.data.recipe.description.readings(Quantity.SLIP) if unit.data else []
