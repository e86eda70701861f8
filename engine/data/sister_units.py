"""Copying one unit's description, derived tags and permit to a sister unit, whose tags have other names."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from engine.core.errors import InputError
from engine.core.text import counted, quoted
from engine.data.edits import with_derived, with_formula
from engine.data.formula import with_names
from engine.data.permit import EmissionLimit, Permit
from engine.data.plant import PlantData
from engine.data.recipe import Recipe, formula_of
from engine.data.roles import with_described, with_role, with_target
from engine.data.tag_table import default_roles
from engine.importing.dataset import Column, Dataset, name_key
from engine.plant.aspects import values_of
from engine.plant.description import Description
from engine.plant.measures import same_unit
from engine.plant.tag import Aspect, Role, Signal, Tag
from engine.plant.units import has_marks, own_name

_PERMIT_TAGS = {"load": "load", "flow": "flue-gas flow", "oxygen": "O2"}


@dataclass(frozen=True, eq=False)
class Copy:
    """`matches` lead from the source's tags to the sister's. `remarks` say what could not be copied."""

    plant: PlantData
    matches: dict[str, str]
    remarks: tuple[str, ...]

    @property
    def report(self) -> str:
        return " ".join([f"{counted(len(self.matches), 'tag')} matched.", *self.remarks])


def copied(source: PlantData, sister: PlantData) -> Copy:
    """The sister with what the user said of the source. Its own marked calibrations stay."""
    matches, remarks = _matches(source, sister)
    dataset, unmarked = sister.dataset, _unmarking(source.dataset)
    tags = [_like(source.recipe.tag(old), sister.recipe.tag(new), unmarked) for old, new in matches.items()]
    recipe = with_described(dataset, sister.recipe, tags)
    for derived in source.recipe.derived:
        try:
            recipe, matches[derived.name] = _with_twin(source, dataset, recipe, derived.name, matches)
        except InputError as error:
            remarks.append(f"The derived tag '{derived.name}' was not copied. {error}")
    recipe = _with_roles(source, sister, recipe, matches, remarks)
    permit = _permit(source.permit, sister.permit, matches, remarks)
    return Copy(replace(sister, recipe=recipe, permit=permit), matches, tuple(remarks))


def _matches(source: PlantData, sister: PlantData) -> tuple[dict[str, str], list[str]]:
    """By name without the unit's mark, and else by description. A tag of both units is nobody's twin."""
    ours, theirs = ({c.name for c in plant.dataset.columns if not c.plant_unit} for plant in (source, sister))
    common = ours & theirs if has_marks(source.dataset) or has_marks(sister.dataset) else set()
    judging = _judging(source.recipe.description) | _judging(sister.recipe.description)
    matches = {name: name for name in source.recipe.names if name in common and name not in judging}
    for text in (lambda tag: tag.name, lambda tag: tag.description):
        own = _by_key(source, common | matches.keys(), text)
        others = _by_key(sister, common | set(matches.values()), text)
        matches |= {name: others[key] for key, name in own.items() if key in others}
    units = {old: (source.recipe.tag(old).unit, sister.recipe.tag(new).unit) for old, new in matches.items()}
    unlike = [name for name, pair in units.items() if all(pair) and not same_unit(*pair)]
    unmatched = [column.name for column in source.dataset.columns if column.name not in matches]
    sentences = (
        ([name for name in unmatched if name not in common], "There is no match for {}."),
        ([name for name in unmatched if name in common], "Both units hold {}, which was left as it is."),
        (unlike, "Nothing was copied for {}, which the two measure in different units."),
    )
    remarks = [sentence.format(quoted(names, 4)) for names, sentence in sentences if names]
    return {old: new for old, new in matches.items() if old not in unlike}, remarks


def _judging(description: Description) -> set[str]:
    """The tags that a unit is judged by. Though both units hold such a tag, it may be one unit's alone."""
    measuring = (tag for slot in description.slots for tag in slot.candidates)
    return {tag.name for tag in (*measuring, *description.pollutants)}


def _by_key(plant: PlantData, taken: Iterable[str], text: Callable[[Tag], str]) -> dict[str, str]:
    """The tags by their text without the unit's mark, where only one tag has that text."""
    found, taken = defaultdict(list), set(taken)
    for column in (column for column in plant.dataset.columns if column.name not in taken):
        found[name_key(own_name(replace(column, name=text(plant.recipe.tag(column.name)))))].append(
            column.name
        )
    return {key: names[0] for key, names in found.items() if key and len(names) == 1}


def _unmarking(dataset: Dataset) -> Callable[[str], str]:
    """Takes this unit's mark out of a text, so that the sister's tags are not called after it."""
    own: Column = max(dataset.columns, key=lambda column: bool(column.plant_unit))
    return lambda text: own_name(replace(own, name=text))


def _like(tag: Tag, twin: Tag, unmarked: Callable[[str], str]) -> Tag:
    for aspect in tag.stated:
        twin = twin.stating(aspect, **values_of(tag, aspect))
    return replace(
        twin,
        unit=twin.unit or tag.unit,
        description=twin.description or unmarked(tag.description),
        display_name=unmarked(tag.display_name) or twin.display_name,
        actuator=unmarked(twin.actuator) if Aspect.ACTUATOR in tag.stated else twin.actuator,
        valid_low=tag.valid_low,
        valid_high=tag.valid_high,
    )


def _with_twin(
    source: PlantData, dataset: Dataset, recipe: Recipe, name: str, matches: dict[str, str]
) -> tuple[Recipe, str]:
    """With a derived tag of the source, and its name there. One that an earlier copy made is updated."""
    tag, unmarked = source.recipe.tag(name), _unmarking(source.dataset)
    formula = formula_of(source.recipe, name)
    if formula is None:
        raise InputError("It stands for a word in a column of text.")
    reads = formula.tags
    if lacking := [each for each in reads if each not in matches]:
        raise InputError(f"It reads {quoted(lacking, 3)}.")
    probed = recipe.description.actuator_of(matches[reads[0]])
    if probed and tag.signal is probed.signal.signal is Signal.MEAN:
        # The sister has its own mean of the probes already.
        return with_described(dataset, recipe, [_like(tag, probed.signal, unmarked)]), probed.signal.name
    # A converted emission is named after its reading.
    reading = max((each for each in reads if name.startswith(each)), key=len, default=None)
    new = matches[reading] + name.removeprefix(reading) if reading else unmarked(name)
    text = with_names(source.recipe.formula(name) or "", source.recipe.names, matches)
    if recipe.formula(new) is None:
        fresh = replace(tag, name=new, role=Role.IGNORED, description="", display_name="")
        recipe = with_derived(recipe, fresh, text)
    recipe = with_formula(recipe, new, text)
    return with_described(dataset, recipe, [_like(tag, recipe.tag(new), unmarked)]), new


def _with_roles(
    source: PlantData, sister: PlantData, recipe: Recipe, matches: dict[str, str], remarks: list[str]
) -> Recipe:
    """Where the source has a default role, the sister has its own: the one chosen for it, or its default."""
    dataset, usual = sister.dataset, default_roles(source.dataset, source.recipe)
    roles = {new: source.recipe.tag(old).role for old, new in matches.items() if new in recipe.names}
    by_default = {new for old, new in matches.items() if roles.get(new) is usual[old]}
    unchosen = default_roles(dataset, sister.recipe)
    chosen = {t.name: t.role for t in sister.recipe.tags if t.role is not unchosen[t.name]}
    target = matches.get(source.recipe.target or "")
    if target and target != recipe.target and not (target in by_default and recipe.target in chosen):
        recipe = with_target(dataset, recipe, target)
    roles |= {name: role for name, role in chosen.items() if name in by_default}
    for name in (name for name, role in roles.items() if role is Role.CONSTRAINT and name != recipe.target):
        recipe = with_role(recipe, name, Role.CONSTRAINT)
    own = default_roles(dataset, recipe)
    for name, role in roles.items():
        if not role.is_output and name != recipe.target:
            try:
                recipe = with_role(recipe, name, own[name] if name in by_default - chosen.keys() else role)
            except InputError as error:
                remarks.append(str(error))
    return recipe


def _permit(source: Permit, own: Permit, matches: dict[str, str], remarks: list[str]) -> Permit:
    """The sister keeps those of its limits that the source has no counterpart to."""
    limits = [replace(limit, tag=matches[limit.tag]) for limit in source.limits if limit.tag in matches]
    remarks += [
        f"The {_named(limit)} was not copied, because that tag has no match. Type it in the Emissions tab."
        for limit in source.limits
        if limit.tag not in matches
    ]
    periods = {(limit.tag, limit.averaging) for limit in limits}
    kept = [limit for limit in own.limits if (limit.tag, limit.averaging) not in periods]
    remarks += [
        f"Its own {_named(limit)} was {'kept' if limit in kept else 'replaced'}."
        for limit in own.limits
        if limit not in limits and limit.value is not None
    ]
    permit = replace(source, limits=(*limits, *kept), calibrations=own.calibrations)
    for field, what in _PERMIT_TAGS.items():
        if name := getattr(source, field):
            permit = replace(permit, **{field: matches.get(name, getattr(own, field))})  # type: ignore[arg-type]
            if name not in matches:
                remarks.append(f"The permit's {what}, '{name}', has no match. Check it in the Emissions tab.")
    return permit


def _named(limit: EmissionLimit) -> str:
    value = "" if limit.value is None else f" of {limit.value:g}"
    return f"limit{value} on the {limit.averaging.label} of '{limit.tag}'"
