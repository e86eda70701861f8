"""The changes that a user makes to a recipe. Each is checked, and gives a new recipe."""

from dataclasses import dataclass, replace

import numpy as np

from engine.core.errors import InputError
from engine.core.text import quoted
from engine.data.formula import reference
from engine.data.pipeline import PreparedData, prepare
from engine.data.plant import PlantData
from engine.data.recipe import Derived, Exclusion, Recipe, RowRule, Split, formula_of, outcomes, with_sources
from engine.data.roles import with_described, with_role
from engine.importing.dataset import Dataset, name_key
from engine.importing.options import Stamps
from engine.importing.time.zones import zone_name
from engine.plant.description import Slot
from engine.plant.measures import AIR_OXYGEN, MG_PER_PPM, NEAR_AIR, tag_basis
from engine.plant.proposal import proposed
from engine.plant.tag import Aspect, Place, Quantity, Role, Signal, Tag
from engine.plant.timeline import Step


def with_slot_filled(dataset: Dataset, recipe: Recipe, slot: Slot, name: str) -> Recipe:
    """Say which tag a measurement is. An earlier answer for another tag no longer stands against it."""
    telling = (Aspect.QUANTITY, Aspect.PLACE)
    tag = recipe.tag(name).stating(Aspect.QUANTITY, quantity=slot.quantity)
    tag = tag.stating(Aspect.PLACE, place=slot.place)
    if slot.side:
        tag = tag.stating(Aspect.SIDE, side=slot.side)
    if not tag.is_reading:
        tag = tag.stating(Aspect.SIGNAL, signal=Signal.READING)
    if (slot.quantity, slot.place) == (Quantity.OXYGEN, Place.FURNACE):
        tag = tag.stating(Aspect.ACTUATOR, actuator=slot.quantity.value)
    elif tag.actuator:
        tag = tag.stating(Aspect.ACTUATOR, actuator="")
    rivals = [
        replace(rival, stated=tuple(aspect for aspect in rival.stated if aspect not in telling))
        for rival in slot.candidates
        if rival.name != name and rival.place in (None, slot.place)
    ]
    return with_described(dataset, recipe, [tag, *rivals])


def with_valid_range(recipe: Recipe, name: str, low: float | None, high: float | None) -> Recipe:
    if low is not None and high is not None and low >= high:
        raise InputError(
            f"The valid range of '{name}' would run from {low:g} to {high:g}. Put the lower end first."
        )
    return recipe.with_tag(replace(recipe.tag(name), valid_low=low, valid_high=high))


def with_exclusion(prepared: PreparedData, first: float, second: float) -> Recipe:
    """Leave out the rows between two positions. Periods that overlap become one."""
    recipe, positions = prepared.recipe, prepared.timeline.positions
    covered = positions[(positions >= min(first, second)) & (positions <= max(first, second))]
    if len(covered) == 0:
        raise InputError("There are no rows in that period, so nothing was excluded.")
    start, end = float(covered[0]), float(covered[-1])
    touched = [period for period in recipe.exclusions if period.start <= end and period.end >= start]
    merged = Exclusion(min([start, *(p.start for p in touched)]), max([end, *(p.end for p in touched)]))
    periods = [merged, *(period for period in recipe.exclusions if period not in touched)]
    return replace(recipe, exclusions=tuple(sorted(periods, key=lambda period: period.start)))


def with_row_rule(recipe: Recipe, rule: RowRule) -> Recipe:
    """Add the rule, in place of any for the same side of the same tag."""
    others = [known for known in recipe.row_rules if (known.tag, known.side) != (rule.tag, rule.side)]
    return replace(recipe, row_rules=(*others, replace(rule, tag=recipe.tag(rule.tag).name)))


def with_split(prepared: PreparedData, validation_from: float, test_from: float) -> Recipe:
    """Begin the validation and the test period with the first rows from these positions on."""
    positions = prepared.timeline.prepared_positions
    validation, test = np.searchsorted(positions, [validation_from, test_from])
    if not 0 < validation < test < len(positions):
        raise InputError(
            "Training, validation and test follow each other in this order, and each needs some rows."
        )
    return replace(prepared.recipe, split=Split(float(positions[validation]), float(positions[test])))


def with_timing(dataset: Dataset, recipe: Recipe, interval_s: float | None, resample: Step | None) -> Recipe:
    """Set the row interval and the resampling, which must fit the data and each other."""
    return prepare(dataset, replace(recipe, interval_s=interval_s, resample=resample)).recipe


def with_stamps(plant: PlantData, at_end: bool) -> PlantData:
    """Say whether a row covers the time up to its stamp. Later files are read in the same way."""
    stamps = Stamps.END if at_end else Stamps.START
    options = replace(plant.options, stamps=stamps, usual_stamps=stamps)
    return replace(plant, dataset=replace(plant.dataset, stamps_at_end=at_end), options=options)


def with_time_zone(plant: PlantData, zone: str) -> PlantData:
    """Say whose summer time the clock follows, also in later files. An empty zone is a fixed clock."""
    zone = zone and zone_name(zone)
    if zone == plant.dataset.time_zone:
        return plant
    options = replace(plant.options, time_zone=zone or None)
    return replace(plant, dataset=replace(plant.dataset, time_zone=zone), options=options)


def with_derived(recipe: Recipe, tag: Tag, formula: str) -> Recipe:
    """Add a derived tag. Its quantity is guessed unless it is given."""
    name = tag.name.strip()
    if not name:
        raise InputError("The new tag needs a name.")
    if name_key(name) in map(name_key, recipe.names):
        raise InputError(f"There is already a tag '{name}'. Give the new one another name.")
    if tag.quantity is Quantity.UNKNOWN:
        tag = proposed(Dataset(()), [*recipe.tags, replace(tag, name=name)])[-1]
    added = replace(
        recipe,
        tags=(*recipe.tags, replace(tag, name=name)),
        derived=(*recipe.derived, Derived(name, formula)),
    )
    return _checked(added, name)


def with_formula(recipe: Recipe, name: str, formula: str) -> Recipe:
    derived = tuple(Derived(name, formula) if known.name == name else known for known in recipe.derived)
    return _checked(replace(recipe, derived=derived), name)


def without_derived(recipe: Recipe, name: str) -> Recipe:
    """Remove a derived tag, with the rules that name it."""
    others = [derived for derived in recipe.derived if derived.name != name]
    if users := [derived.name for derived in others if name in with_sources(recipe, [derived.name])]:
        raise InputError(f"'{name}' is used in {quoted(users)}. Remove that first.")
    return replace(
        recipe,
        tags=tuple(tag for tag in recipe.tags if tag.name != name),
        derived=tuple(others),
        cleaning=tuple(rule for rule in recipe.cleaning if rule.tag != name),
        row_rules=tuple(rule for rule in recipe.row_rules if rule.tag != name),
    )


def _checked(recipe: Recipe, name: str) -> Recipe:
    formula_of(recipe, name)
    if tied := sorted(outcomes(recipe).intersection(recipe.inputs)):
        raise InputError(
            f"The formula would tie the input {quoted(tied)} to a modelled tag. Ignore that input first."
        )
    return recipe


@dataclass(frozen=True)
class Conversion:
    """How a permit states an emission. Without an `oxygen` tag, only the unit changes."""

    tag: str
    oxygen: str | None = None
    reference_oxygen: float = 6.0
    to_mg: bool = True
    air_oxygen: float = AIR_OXYGEN


def with_conversion(recipe: Recipe, conversion: Conversion) -> Recipe:
    """Derive `C × (21 − O₂,ref) / (21 − O₂)`, in mg/Nm³ if wanted. It takes a modelled tag's role."""
    tag = recipe.tag(conversion.tag)
    name, unit, formula = tag.name, tag.unit, reference(tag.name)
    basis = tag_basis(tag)
    if conversion.oxygen is not None and (tag.corrected or basis.oxygen is not None):
        level_text = "reference oxygen" if basis.oxygen is None else f"{basis.oxygen:g}% O2"
        raise InputError(f"'{name}' is already stated at {level_text}. Convert it without an O2 tag.")
    if conversion.to_mg and basis.unit not in ("mg/Nm³", "mg/m³"):
        if basis.unit != "ppm" or tag.quantity not in MG_PER_PPM:
            raise InputError(
                f"Only NOx or CO in ppm can become mg/Nm³. Set the quantity and unit of '{name}' first."
            )
        name, unit, formula = f"{name} in mg", "mg/Nm³", f"{MG_PER_PPM[tag.quantity]} * {formula}"
        unit += "" if basis.oxygen is None else f" @{basis.oxygen:g}% O2"
        unit += " wet" if basis.wet else ""
    if conversion.oxygen is not None:
        air, level = conversion.air_oxygen, conversion.reference_oxygen
        if not 0 <= level < air:
            raise InputError(f"The reference oxygen must lie between 0 and {air:g}%.")
        oxygen = reference(recipe.tag(conversion.oxygen).name)
        # Dividing by the failed comparison leaves the rows near air missing.
        formula += f" * ({air:g} - {level:g}) / ({air:g} - {oxygen}) / ({oxygen} < {air - NEAR_AIR:g})"
        name = f"{name} at {level:g}% O2"
    if name == tag.name:
        raise InputError(f"There is nothing to convert in '{name}'. Choose an O2 tag to correct it with.")
    stated_at = basis.oxygen if conversion.oxygen is None else conversion.reference_oxygen
    new = Tag(name, unit, tag.description, place=tag.place, side=tag.side, one_oxide=tag.one_oxide)
    new = replace(
        new, wet=basis.wet, corrected=tag.corrected or stated_at is not None, reference_oxygen=stated_at
    )
    # The user has said that this is how the permit states it, so it goes before its source.
    converted = with_derived(recipe, new.stating(Aspect.QUANTITY, quantity=tag.quantity), formula)
    if not tag.role.is_output:
        return converted
    return with_role(with_role(converted, tag.name, Role.IGNORED), name, tag.role)
