"""Which tag is the target and which are inputs: by default, by where NOx is measured, and as chosen."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from engine.core.arrays import BoolArray
from engine.core.errors import InputError
from engine.core.text import quoted
from engine.data.analysis.leaks import find_leaks
from engine.data.cleaning.thresholds import FEWEST_ROWS
from engine.data.pipeline import PreparedData, prepare
from engine.data.points import unfit_for_points
from engine.data.recipe import Recipe, outcomes, raw_sources
from engine.importing.dataset import Dataset, name_key
from engine.plant.names import words
from engine.plant.proposal import proposed
from engine.plant.tag import Location, Place, Quantity, Role, Tag

_CONTROLLED = (Quantity.OXYGEN, Quantity.OVERFIRE_AIR, Quantity.DAMPER, Quantity.TILT, Quantity.REAGENT_FLOW)
UNFIT: dict[Quantity, str] = {
    Quantity.COUNTER: "it is a clock or a counter",
    Quantity.NOX: "it is another NOx value, which follows the target instead of causing it",
    **{
        quantity: "it is another emission, a result of combustion and not a cause"
        for quantity in Quantity
        if quantity.is_emission and quantity is not Quantity.NOX
    },
    Quantity.REAGENT_FLOW: "it is a reagent flow, which follows NOx instead of causing it",
    Quantity.REAGENT_SYSTEM: "it belongs to the reagent's supply, and is not its flow",
}
# A coded NOx tag is of unknown quantity, or is taken for another emission by its unit.
_MAY_BE_NOX = (Quantity.NOX, Quantity.UNKNOWN, Quantity.OTHER_EMISSION)
_WHOLE_SHARE, _WHOLE_IN_PERIOD = 0.5, 0.2  # The rows that must have every input, to train and to judge.
_GAPPY_SHARE = 0.1  # Giving up a tag that lacks fewer rows than this would win too little.


def guess_target(tags: Sequence[Tag]) -> str | None:
    """The NOx measurement nearest the furnace, where the settings act."""
    found = [tag for tag in tags if tag.quantity is Quantity.NOX and tag.is_reading]
    places = [Location.BEFORE_SCR, None, Location.STACK]
    found.sort(key=lambda tag: (_is_one_oxide(tag), places.index(tag.location)))
    return found[0].name if found else None


def _is_one_oxide(tag: Tag) -> bool:
    return not re.search(r"\bnox\b|氮氧化物|oxides", words(tag.label))


def input_role(tag: Tag) -> Role:
    return Role.CONTROL if tag.quantity in _CONTROLLED else Role.DISTURBANCE


def unfit_by_quantity(recipe: Recipe) -> dict[str, str]:
    """The tags that cannot cause the target for what they measure, each with the reason."""
    causes = treatment_causes(recipe)
    unfit = (tag for tag in recipe.tags if tag.quantity in UNFIT and tag.name not in causes)
    return {tag.name: UNFIT[tag.quantity] for tag in unfit}


def with_target(dataset: Dataset, recipe: Recipe, name: str) -> Recipe:
    """Change the target. A tag whose default role changes with it takes that role, and others keep theirs."""
    changed = with_role(recipe, name, Role.TARGET)
    before, after = (set(with_default_inputs(dataset, each).inputs) for each in (recipe, changed))
    return _with_changed_defaults(changed, before, after)


def with_described(dataset: Dataset, recipe: Recipe, changed: Sequence[Tag]) -> Recipe:
    """Put these tags in place of those of their names, and propose again what the user has not stated.

    A tag whose default role changes takes that role, and others keep theirs.
    """
    by_name = {tag.name: tag for tag in changed}
    new = replace(recipe, tags=proposed(dataset, [by_name.get(tag.name, tag) for tag in recipe.tags]))
    before, after = (set(with_default_inputs(dataset, each).inputs) for each in (recipe, new))
    return _with_changed_defaults(new, before, after)


def with_location(recipe: Recipe, location: Location) -> Recipe:
    """Say where the target is measured."""
    return with_treatment_roles(recipe, _located(recipe, location))


def with_treatment_roles(old: Recipe, new: Recipe) -> Recipe:
    """`new`, with the roles of reagent and inlet NOx changed if they have become causes or ceased to be."""
    before = {name for name in treatment_causes(old) if new.tag(name).quantity in UNFIT}
    return _with_changed_defaults(new, before, treatment_causes(new))


def _with_changed_defaults(recipe: Recipe, before: set[str], after: set[str]) -> Recipe:
    """Tags that have joined the default inputs become inputs, and those that have left become ignored."""
    tags = [tag for tag in map(recipe.tag, before ^ after) if not tag.role.is_output]
    return _with_roles(
        recipe, {tag.name: input_role(tag) if tag.name in after else Role.IGNORED for tag in tags}
    )


def with_default_inputs(dataset: Dataset, recipe: Recipe) -> Recipe:
    """Make an input of every tag that is not modelled and that nothing speaks against."""
    cleared = _with_roles(recipe, dict.fromkeys(recipe.inputs, Role.IGNORED))
    unfit = unfit_inputs(prepare(dataset, cleared))
    fit = [tag for tag in recipe.tags if not tag.role.is_output and tag.name not in unfit]
    return _with_roles(cleared, {tag.name: tag.role if tag.role.is_input else input_role(tag) for tag in fit})


def unfit_inputs(prepared: PreparedData) -> dict[str, str]:
    """Why each of the ignored tags that would make a bad input would do so."""
    recipe, rows = prepared.recipe, max(prepared.periods.test_start, min(len(prepared), 3))
    ignored = [tag for tag in recipe.tags if tag.role is Role.IGNORED]
    reasons = {name: why for name, why in unfit_by_quantity(recipe).items() if recipe.tag(name) in ignored}
    reasons |= {
        tag.name: "a formula ties it to a modelled tag" for tag in ignored if tag.name in prepared.outcomes
    }
    present = {}
    for name in (tag.name for tag in ignored if tag.name not in reasons):
        values = prepared.values(name)
        early = values[:rows][np.isfinite(values[:rows])]
        # What a test held still is the condition under which its results count.
        if len(early) == 0 or (early.min() == early.max() and not recipe.points):
            later = np.isfinite(values[rows:]) & ~np.isin(values[rows:], early[:1])
            reason = "it never changes" if len(early) else "it has no values"
            reasons[name] = f"{reason} before the test period" if later.any() else reason
        else:
            present[name] = np.isfinite(values)
    doubts = leaks_among(prepared, [*recipe.inputs, *present])
    present = {name: known for name, known in present.items() if name not in doubts}
    if recipe.inputs or present:
        reasons |= doubts | _too_gappy(prepared, present)
    return {tag.name: reasons[tag.name] for tag in ignored if tag.name in reasons}


def leaks_among(prepared: PreparedData, names: Sequence[str]) -> dict[str, str]:
    """The tags that give the target away by their readings before the test period, each with the reason."""
    recipe, rows = prepared.recipe, prepared.periods.test_start
    if recipe.points:
        return unfit_for_points(prepared, names)
    if recipe.target is None or rows <= FEWEST_ROWS:
        return {}
    tags = {recipe.tag(name): prepared.values(name)[:rows] for name in names}
    return find_leaks(tags, prepared.values(recipe.target)[:rows], prepared.timeline)


def _too_gappy(prepared: PreparedData, candidates: dict[str, BoolArray]) -> dict[str, str]:
    """The tags to give up, gappiest first, until half of the rows and a fifth of each period are whole."""
    present = candidates | {name: np.isfinite(prepared.values(name)) for name in prepared.recipe.inputs}
    # Where most tags are missing together, the logger or the unit was off, and no tag is to blame.
    logged = 2 * np.sum(list(present.values()), axis=0) >= len(present)
    borders = [0, prepared.periods.validation_start, prepared.periods.test_start, len(prepared)]
    spans = zip(("training", "validation", "test"), pairwise(borders), strict=True)
    needs = [("", 0, borders[2], _WHOLE_SHARE)]
    needs += [(f" in the {name} period", start, stop, _WHOLE_IN_PERIOD) for name, (start, stop) in spans]
    reasons: dict[str, str] = {}
    for where, start, stop, share in needs:
        rows = start + np.flatnonzero(logged[start:stop])
        gaps = {name: ~known[rows] for name, known in present.items() if name not in reasons}
        lacking = np.sum(list(gaps.values()), axis=0)
        for name in sorted(gaps, key=lambda name: -gaps[name].sum()):
            too_few = (lacking == 0).sum() < share * len(rows)
            missing = gaps[name].mean() if too_few else 0
            if name in candidates and missing > _GAPPY_SHARE and len(reasons) < len(present) - 1:
                reasons[name] = f"it is missing or faulty on {missing:.0%} of the rows{where}"
                lacking -= gaps[name]
    return reasons


def choose_roles(
    dataset: Dataset,
    recipe: Recipe,
    target: str,
    inputs: Sequence[str] | None,
    controls: Sequence[str] | None,
    outputs: Sequence[str],
) -> Recipe:
    """Give the named tags their roles. Inputs and controls that are not named are guessed."""
    modelled = {tag_meant(dataset, recipe, name): Role.CONSTRAINT for name in outputs} | {target: Role.TARGET}
    named = [tag_meant(dataset, recipe, name) for name in inputs or ()]
    settable = [tag_meant(dataset, recipe, name) for name in controls or ()]
    if both := [name for name in modelled if name in named or name in settable]:
        raise InputError(
            f"{quoted(both)} cannot be both modelled and an input. Name each tag in one place only."
        )
    recipe = _with_roles(recipe, dict.fromkeys(recipe.names, Role.IGNORED) | modelled)
    if inputs is None:
        named = list(with_default_inputs(dataset, recipe).inputs)
    unfit = unfit_by_quantity(recipe)
    guessed = [name for name in named if controls is None and name not in unfit]
    roles = dict.fromkeys(named, Role.DISTURBANCE) | {name: input_role(recipe.tag(name)) for name in guessed}
    return _with_roles(recipe, roles | dict.fromkeys(settable, Role.CONTROL))


def with_role(recipe: Recipe, name: str, role: Role) -> Recipe:
    """Change one role. Inputs that would then give a modelled tag away become ignored."""
    changed = recipe.with_tag(replace(recipe.tag(name), role=role))
    tied = [tag for tag in changed.inputs if tag in outcomes(changed)]
    if name in tied:
        raise InputError(
            f"'{name}' cannot be an input: a formula ties it to a modelled tag, which it would give away."
        )
    return _with_roles(changed, dict.fromkeys(tied, Role.IGNORED))


def _with_roles(recipe: Recipe, roles: dict[str, Role]) -> Recipe:
    return replace(
        recipe, tags=tuple(replace(tag, role=roles.get(tag.name, tag.role)) for tag in recipe.tags)
    )


def tag_meant(dataset: Dataset, recipe: Recipe, typed: str) -> str:
    """The tag that the user means by its name or, failing that, by its description."""
    if typed not in recipe.names:
        if column := dataset.find(typed):
            return column.name
        key = name_key(typed)
        alike = [
            tag.name for tag in recipe.tags if key and key in (name_key(tag.name), name_key(tag.description))
        ]
        if len(alike) == 1:
            return alike[0]
    return recipe.tag(typed).name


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
    return {tag.name for tag in reagents + inlets} if treated else set()


def _located(recipe: Recipe, location: Location) -> Recipe:
    """Note where the target is measured. No role changes."""
    return recipe.with_tag(recipe.tag(recipe.target or "").measured_at(location))


def location_question(recipe: Recipe) -> str | None:
    """What to ask the user, where the tags leave the place open and the default inputs depend on it."""
    if recipe.target is None or target_location(recipe):
        return None
    if not treatment_causes(_located(recipe, Location.STACK)):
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
