"""An emission in the form that permits state: mg/Nm³, at a reference oxygen."""

from dataclasses import dataclass

from engine.core.errors import InputError
from engine.data.editing import with_derived
from engine.data.formula import reference
from engine.data.recipe import Recipe
from engine.data.roles import with_role
from engine.data.tags import Role, Tag
from engine.data.units import AIR_OXYGEN, MG_PER_PPM, standard_unit


@dataclass(frozen=True)
class Conversion:
    """Without an `oxygen` tag, only the unit changes. US rules take air to hold 20.9% oxygen."""

    tag: str
    oxygen: str | None = None
    reference_oxygen: float = 6.0
    to_mg: bool = True
    air_oxygen: float = AIR_OXYGEN


def with_conversion(recipe: Recipe, conversion: Conversion) -> Recipe:
    """Derive `C × (21 − O₂,ref) / (21 − O₂)`, in mg/Nm³ if wanted. It takes a modelled tag's role."""
    tag = recipe.tag(conversion.tag)
    name, unit, formula = tag.name, tag.unit, reference(tag.name)
    if conversion.to_mg and standard_unit(unit) not in ("mg/Nm³", "mg/m³"):
        if standard_unit(unit) != "ppm" or tag.quantity not in MG_PER_PPM:
            raise InputError(
                f"Only NOx or CO in ppm can become mg/Nm³. Set the quantity and unit of '{name}' first."
            )
        name, unit, formula = f"{name} in mg", "mg/Nm³", f"{MG_PER_PPM[tag.quantity]} * {formula}"
    if conversion.oxygen is not None:
        air, level = conversion.air_oxygen, conversion.reference_oxygen
        if not 0 <= level < air:
            raise InputError(f"The reference oxygen must lie between 0 and {air:g}%.")
        oxygen = reference(recipe.tag(conversion.oxygen).name)
        # Near air the factor has no bound. Dividing by the failed comparison leaves such rows missing.
        formula = f"{formula} * ({air:g} - {level:g}) / ({air:g} - {oxygen}) / ({oxygen} < {air - 1:g})"
        name = f"{name} at {level:g}% O2"
    if name == tag.name:
        raise InputError(f"There is nothing to convert in '{name}'. Choose an O2 tag to correct it with.")
    converted = with_derived(recipe, Tag(name, unit, tag.description, tag.quantity), formula)
    if not tag.role.is_output:
        return converted
    return with_role(with_role(converted, tag.name, Role.IGNORED), name, tag.role)
