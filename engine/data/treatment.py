"""SCR or SNCR, whether the target is measured after it, and which tags then cause it."""

import re

from engine.core.series import median
from engine.data.recipe import Recipe, outcomes, raw_sources
from engine.importing.dataset import Dataset
from engine.plant.description import of_side
from engine.plant.guards import SCR_SLIP_PPM, SNCR_SLIP_PPM
from engine.plant.measures import kelvin_conversion
from engine.plant.tag import Location, Place, Quantity, Tag

# A coded NOx tag is of unknown quantity, or is taken for another emission by its unit.
_MAY_BE_NOX = (Quantity.NOX, Quantity.UNKNOWN, Quantity.OTHER_EMISSION)
_SCR = re.compile(r"(?<![a-z])(scr(?![a-z]{2})|catalyst)|(?<!非)催化", re.IGNORECASE)
_SNCR = re.compile(r"sncr|非催化", re.IGNORECASE)
FURNACE_KELVIN = 873.0  # No catalyst stands hotter gas, and an SNCR needs it far hotter.


def shows_catalyst(dataset: Dataset, recipe: Recipe) -> bool | None:
    """By gas that is too hot for one, the names of the ducts' tags, or cooler gas. None if nothing tells."""
    ducts = recipe.description.ducts
    kelvins = [
        median(column.values) * unit[0] + unit[1]
        for tag in filter(None, (duct.temperature.tag for duct in ducts))
        if (column := dataset.find(tag.name)) and (unit := kelvin_conversion(tag.unit))
    ]
    if kelvins and all(kelvin > FURNACE_KELVIN for kelvin in kelvins):
        return False
    tags = (tag for duct in ducts for slot in duct.slots for tag in slot.candidates)
    names = " ".join(f"{tag.name} {tag.description}" for tag in tags)
    if _SCR.search(names) or _SNCR.search(names):
        return bool(_SCR.search(names))
    return any(kelvin <= FURNACE_KELVIN for kelvin in kelvins) or None


def usual_slip_ppm(dataset: Dataset, recipe: Recipe) -> float:
    """In doubt the lower limit counts, which harms neither kind."""
    return SNCR_SLIP_PPM if shows_catalyst(dataset, recipe) is False else SCR_SLIP_PPM


def target_location(recipe: Recipe) -> Location | None:
    """The user's answer, or else what the tags settle; None where they do not."""
    if recipe.target is None:
        return None
    target = recipe.tag(recipe.target)
    # Nobody doses a reagent without measuring NOx after it, so a unit's only analyser is there.
    only = target.quantity is Quantity.NOX and not _unmodelled(recipe, Quantity.NOX)
    dosed = only and _unmodelled(recipe, Quantity.REAGENT_FLOW)
    return _location(recipe, target) or (Location.STACK if dosed else None)


def treatment_causes(recipe: Recipe) -> set[str]:
    """The reagent flows and the inlet NOx, if the target is measured after an SCR or SNCR."""
    if recipe.target is None or target_location(recipe) is not Location.STACK:
        return set()
    if recipe.tag(recipe.target).quantity not in _MAY_BE_NOX:
        return set()
    reagents = _unmodelled(recipe, Quantity.REAGENT_FLOW)
    inlets = [
        tag for tag in _unmodelled(recipe, Quantity.NOX) if _location(recipe, tag) is Location.BEFORE_SCR
    ]
    # With no treatment between them, NOx at the furnace is only a second reading of NOx at the stack.
    treated = reagents or any(tag.place is Place.SCR_INLET for tag in inlets)
    side = recipe.tag(recipe.target).side
    # What is measured for both ducts together, such as the total ammonia, repeats what each has of its own.
    causes = (of_side(tags, side) if side else _parts(tags) for tags in (reagents, inlets))
    return {tag.name for tags in causes for tag in tags} if treated else set()


def _parts(tags: list[Tag]) -> list[Tag]:
    """Those of the ducts, where several have their own."""
    sided = [tag for tag in tags if tag.side]
    return sided if len({tag.side for tag in sided}) > 1 else tags


def located(recipe: Recipe, location: Location) -> Recipe:
    """Note where the target is measured. No role changes."""
    return recipe.with_tag(recipe.tag(recipe.target or "").measured_at(location))


def location_question(recipe: Recipe) -> str | None:
    """What to ask the user, where the tags leave the place open and the default inputs depend on it."""
    if recipe.target is None or target_location(recipe):
        return None
    if not treatment_causes(located(recipe, Location.STACK)):
        return None
    return (
        f"Is '{recipe.target}' measured before or after the SCR or SNCR? "
        "Only after it are inlet NOx and the reagent its causes, and default inputs."
    )


def _location(recipe: Recipe, tag: Tag) -> Location | None:
    """A derived tag, such as NOx at reference oxygen, is measured where its reading is."""
    sources = map(recipe.tag, raw_sources(recipe, [tag.name]))
    tags = [tag, *(source for source in sources if source.quantity is Quantity.NOX)]
    places = [each.stated_location for each in tags] + [each.location for each in tags]
    return next(filter(None, places), None)


def _unmodelled(recipe: Recipe, quantity: Quantity) -> list[Tag]:
    modelled = outcomes(recipe)
    tags = (tag for tag in recipe.tags if tag.quantity is quantity and tag.name not in modelled)
    return [tag for tag in tags if tag.is_reading]
