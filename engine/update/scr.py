"""A unit's SCR, assessed against the same limits as its advice keeps."""

from dataclasses import replace

from engine.advisor.output_limits import permitted
from engine.core.series import significant
from engine.data.permit import EmissionLimit
from engine.data.plant import PlantData
from engine.data.treatment import usual_slip_ppm
from engine.plant.guards import from_ppm, ppm_of
from engine.plant.tag import Quantity, Tag
from engine.project.project import PlantUnit, Project
from engine.scr.assessment import Assessment, assess


def assess_unit(unit: PlantUnit, plant: PlantData, slip_ppm: float | None = None) -> Assessment:
    """The permit can lower the limit on slip. A high limit typed for the target is one on its hourly mean."""
    allowed = [permitted(plant, tag, plant.permit) * ppm_of(tag) for tag in slip_analysers(unit)]
    target = plant.recipe.target or ""
    high = unit.advisor.settings.limit(target).high
    typed = (EmissionLimit(target, high),) if high and high > 0 else ()
    usual = usual_slip_ppm(plant.dataset, plant.recipe)
    slip_ppm = min([slip_ppm or typed_slip_limit(unit) or usual, *allowed])
    return assess(plant, significant(slip_ppm), typed)


def typed_slip_limit(unit: PlantUnit) -> float | None:
    """In ppm, the lowest that is typed for any of its analysers."""
    typed = ((tag, unit.advisor.settings.limit(tag.name).high) for tag in slip_analysers(unit))
    limits = [high * ppm_of(tag) for tag, high in typed if high]
    return significant(min(limits)) if limits else None


def with_slip_limit(project: Project, ppm: float | None) -> Project:
    settings = project.advisor.settings
    for tag in slip_analysers(project.unit):
        settings = settings.with_limit(
            tag.name, replace(settings.limit(tag.name), high=ppm and from_ppm(ppm, tag))
        )
    return project.with_advisor(lambda state: replace(state, settings=settings))


def slip_analysers(unit: PlantUnit) -> list[Tag]:
    return unit.data.recipe.description.readings(Quantity.SLIP) if unit.data else []
