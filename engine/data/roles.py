"""Which tag is the target and which are inputs: by default, by where NOx is measured, and as chosen."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np

from engine.core.arrays import BoolArray, IntArray
from engine.core.errors import InputError
from engine.core.text import quoted
from engine.data.analysis.leaks import find_leaks
from engine.data.pipeline import PreparedData, prepare
from engine.data.points import unfit_for_points
from engine.data.probes import NEARLY_AS_OFTEN, with_means, working
from engine.data.recipe import Recipe, outcomes, raw_sources
from engine.data.treatment import located, treatment_causes
from engine.importing.dataset import Dataset, name_key
from engine.plant.description import Actuator
from engine.plant.guards import GUARDED
from engine.plant.measures import is_emitted_mass
from engine.plant.proposal import revised
from engine.plant.tag import Aspect, Location, Place, Quantity, Role, Signal, Tag
from engine.plant.thresholds import FEWEST_ROWS

UNFIT: dict[Quantity, str] = {
    Quantity.COUNTER: "it is a clock or a counter",
    Quantity.RUN_NUMBER: "it numbers the runs",
    Quantity.LABEL: "it is a label, and no measurement",
    Quantity.OPERATING_TIME: "it says how long the unit ran, and not how",
    Quantity.NOX: "it is another NOx value, which follows the target instead of causing it",
    **{
        quantity: "it is another emission, a result of combustion and not a cause"
        for quantity in Quantity
        if quantity.is_emission and quantity is not Quantity.NOX
    },
    **dict.fromkeys(
        (Quantity.HEAT_RATE, Quantity.UNBURNT_CARBON), "it is a result of combustion and not a cause"
    ),
    Quantity.REAGENT_FLOW: "it is a reagent flow, which follows NOx instead of causing it",
    Quantity.REAGENT_SYSTEM: "it belongs to the reagent's supply, and is not its flow",
}
_WHOLE_SHARE, _WHOLE_IN_PERIOD = 0.5, 0.2  # The rows that must have every input, to train and to judge.
_GAPPY_SHARE = 0.1  # Giving up a tag that lacks fewer rows than this would win too little.


def guess_target(tags: Sequence[Tag]) -> str | None:
    """The NOx measurement nearest the furnace, where the settings act. After an SCR, the stack's."""
    found = [tag for tag in tags if tag.quantity is Quantity.NOX and tag.is_reading]
    places = [Place.FURNACE, Place.SCR_INLET, None, Place.STACK, Place.SCR_OUTLET]

    def rank(tag: Tag) -> tuple[object, ...]:
        return tag.one_oxide, is_emitted_mass(tag), places.index(tag.place), Aspect.PLACE in tag.guessed

    return min(found, key=rank).name if found else None


def input_role(tag: Tag) -> Role:
    return Role.CONTROL if tag.actuator or tag.quantity is Quantity.REAGENT_FLOW else Role.DISTURBANCE


def unfit_by_description(recipe: Recipe) -> dict[str, str]:
    """The tags that cannot be inputs for what they are, each with the reason."""
    causes = treatment_causes(recipe)
    unfit = (tag for tag in recipe.tags if tag.quantity in UNFIT and tag.name not in causes)
    reasons = {tag.name: UNFIT[tag.quantity] for tag in unfit}
    for actuator in recipe.description.actuators:
        if read := [tag for tag in actuator.signals if tag.role.is_input]:
            reasons |= _other_signals(recipe, actuator, read[0])
    return reasons


def _other_signals(recipe: Recipe, actuator: Actuator, read: Tag) -> dict[str, str]:
    """Beside the signal that is read, these would each take a part of its effect."""
    reason = f"it is another signal of '{actuator.name}', which the models read from '{read.title}'"
    reasons = {tag.name: reason for tag in actuator.tags if tag.name != read.name}
    if read.quantity is Quantity.OXYGEN:
        later = (tag for tag in recipe.tags if tag.quantity is Quantity.OXYGEN and not tag.actuator)
        reason = f"it follows the furnace's O2, which the models read from '{read.title}'"
        reasons |= {tag.name: reason for tag in later if recipe.formula(tag.name) is None}
    return reasons


def with_target(dataset: Dataset, recipe: Recipe, name: str) -> Recipe:
    """Change the target. A tag whose default role changes with it takes that role, and others keep theirs."""
    changed = with_role(recipe, name, Role.TARGET)
    return _with_changed_defaults(
        changed, _default_inputs(dataset, recipe), _default_inputs(dataset, changed)
    )


def with_described(dataset: Dataset, recipe: Recipe, changed: Sequence[Tag]) -> Recipe:
    """Put these tags in place of those of their names, with all that follows for the unit's description.

    A tag whose default role changes takes that role, and others keep theirs.
    """
    by_name = {tag.name: tag for tag in changed}
    corrected = tuple(by_name.get(tag.name, tag) for tag in recipe.tags)
    if corrected == recipe.tags:
        return recipe
    new = replace(recipe, tags=revised(dataset, recipe.tags, corrected))
    before, after = _probes(recipe), _probes(new)
    new = with_means(dataset, new, [name for name in before | after if before.get(name) != after.get(name)])
    usual = [tag.name for tag in recipe.tags if tag.role is input_role(tag) and tag.name in new.names]
    new = _with_roles(new, {tag.name: input_role(tag) for tag in map(new.tag, usual) if tag.role.is_input})
    new = _with_changed_defaults(new, _default_inputs(dataset, recipe), _default_inputs(dataset, new))
    return _with_roles(new, dict.fromkeys(outcomes(new).intersection(new.inputs), Role.IGNORED))


def _probes(recipe: Recipe) -> dict[str, list[object]]:
    """What each actuator's mean depends on."""
    probes: dict[str, list[object]] = {tag.actuator: [] for tag in recipe.tags if tag.actuator}
    for tag in recipe.tags:
        if tag.actuator and tag.is_reading and recipe.formula(tag.name) is None:
            probes[tag.actuator].append((tag.name, tag.signal, tag.unit, tag.place))
    return probes


def with_location(recipe: Recipe, location: Location) -> Recipe:
    """Say where the target is measured. Reagent and inlet NOx become causes, or cease to be."""
    placed = located(recipe, location)
    return _with_changed_defaults(placed, treatment_causes(recipe), treatment_causes(placed))


def _with_changed_defaults(recipe: Recipe, before: set[str], after: set[str]) -> Recipe:
    """Tags that have joined the default inputs become inputs, and those that have left become ignored."""
    tags = [tag for tag in recipe.tags if tag.name in before ^ after and not tag.role.is_output]
    changed = _with_roles(recipe, {tag.name: Role.IGNORED for tag in tags if tag.name in before})
    for tag in (tag for tag in tags if tag.name in after):
        changed = _with_roles(changed, _as_only_signal(changed, tag.name, input_role(tag)))
    return changed


def _as_only_signal(recipe: Recipe, name: str, role: Role) -> dict[str, Role]:
    """The roles with which a tag is an input, and no other signal of its actuator is."""
    actuator = recipe.description.actuator_of(name)
    others = (tag.name for tag in (actuator.tags if actuator else ()) if tag.role.is_input)
    return dict.fromkeys(others, Role.IGNORED) | {name: role}


def with_default_inputs(dataset: Dataset, recipe: Recipe) -> Recipe:
    """Make an input of every tag that is not modelled and that nothing speaks against."""
    lacking = [each.name for each in recipe.description.actuators if each.signal.signal is not Signal.MEAN]
    recipe = with_means(dataset, recipe, lacking)
    fit = map(recipe.tag, _default_inputs(dataset, recipe))
    roles = {tag.name: tag.role if tag.role.is_input else input_role(tag) for tag in fit}
    return _with_roles(recipe, dict.fromkeys(recipe.inputs, Role.IGNORED) | roles)


def _default_inputs(dataset: Dataset, recipe: Recipe) -> set[str]:
    cleared = _with_roles(recipe, dict.fromkeys(recipe.inputs, Role.IGNORED))
    return set(cleared.with_role(Role.IGNORED)) - unfit_inputs(prepare(dataset, cleared)).keys()


def unfit_inputs(prepared: PreparedData) -> dict[str, str]:
    """Why each of the ignored tags that would make a bad input would do so."""
    recipe, rows = prepared.recipe, max(prepared.periods.test_start, min(len(prepared), 3))
    ignored = recipe.with_role(Role.IGNORED)
    reasons = unfit_by_description(recipe)
    reasons |= dict.fromkeys(prepared.outcomes, "a formula ties it to a modelled tag")
    for actuator in recipe.description.actuators:
        if all(tag.role is Role.IGNORED for tag in actuator.tags):
            fit = [tag for tag in actuator.signals if tag.name not in reasons]
            reasons = (_other_signals(recipe, actuator, _best_signal(prepared, fit)) if fit else {}) | reasons
        elif modelled := [tag.title for tag in actuator.tags if tag.role.is_output]:
            reason = f"it is another signal of '{actuator.name}', whose '{modelled[0]}' is modelled"
            reasons = {tag.name: reason for tag in actuator.tags} | reasons
    present = {}
    for name in (name for name in ignored if name not in reasons):
        values = prepared.values(name)
        early = values[:rows][np.isfinite(values[:rows])]
        # What a test held still is the condition under which its results count.
        if len(early) == 0 or (early.min() == early.max() and not recipe.points):
            later = np.isfinite(values[rows:]) & ~np.isin(values[rows:], early[:1])
            reason = "it never changes" if len(early) else "it has no values"
            reasons[name] = f"{reason} before the test period" if later.any() else reason
        elif any(name == each.name for each in recipe.levels) and np.isnan(values).mean() > _GAPPY_SHARE:
            reasons[name] = "its column is often blank, as remarks are"
        else:
            present[name] = np.isfinite(values)
    doubts = leaks_among(prepared, [*recipe.inputs, *present])
    present = {name: known for name, known in present.items() if name not in doubts}
    if recipe.inputs or present:
        reasons |= doubts | _too_gappy(prepared, present)
    return {name: reasons[name] for name in ignored if name in reasons}


def _best_signal(prepared: PreparedData, signals: Sequence[Tag]) -> Tag:
    """The first of an actuator's signals that moves, and has values nearly as often as any in each period."""
    borders = [prepared.periods.validation_start, prepared.periods.test_start]

    @cache
    def rows(tag: Tag) -> IntArray:
        values = prepared.values(tag.name)
        good = working(tag, values)
        early = values[: borders[1]][good[: borders[1]]]
        moves = len(early) > 0 and bool(np.ptp(early))
        return np.array([part.sum() * moves for part in np.split(good, borders)])

    periods = np.diff([0, *borders, len(prepared)])
    # A first signal that is nearly whole needs no comparing, so the others need not be cleaned.
    if len(signals) == 1 or (rows(signals[0]) >= NEARLY_AS_OFTEN * periods).all():
        return signals[0]
    # A bias is only a part of the setting, so it is no measure for the others.
    whole = [tag for tag in signals if tag.signal is not Signal.BIAS] or signals
    most = np.max([rows(tag) for tag in whole], axis=0)
    return next((tag for tag in whole if (rows(tag) >= NEARLY_AS_OFTEN * most).all()), signals[0])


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
    """Give the named tags their roles. Inputs and controls that are not named are guessed.

    Any signal of an actuator names that actuator, and the models still read only one.
    """
    modelled = {tag_meant(dataset, recipe, name): Role.CONSTRAINT for name in outputs} | {target: Role.TARGET}
    named = [tag_meant(dataset, recipe, name) for name in inputs or ()]
    settable = [tag_meant(dataset, recipe, name) for name in controls or ()]
    if both := [name for name in modelled if name in named or name in settable]:
        raise InputError(
            f"{quoted(both)} cannot be both modelled and an input. Name each tag in one place only."
        )
    recipe = _with_roles(recipe, dict.fromkeys(recipe.names, Role.IGNORED) | modelled)
    if inputs is None:
        recipe = with_default_inputs(dataset, recipe)
        named = list(recipe.inputs)
        recipe = _with_roles(recipe, dict.fromkeys(named, Role.IGNORED))
    read = _signals_read(prepare(dataset, recipe), named, settable)
    named, settable = ([read.get(name, name) for name in names] for names in (named, settable))
    unfit = unfit_by_description(recipe)
    guessed = [name for name in named if controls is None and name not in unfit]
    roles = dict.fromkeys(named, Role.DISTURBANCE) | {name: input_role(recipe.tag(name)) for name in guessed}
    return _with_roles(recipe, roles | dict.fromkeys(settable, Role.CONTROL))


def _signals_read(prepared: PreparedData, inputs: Sequence[str], controls: Sequence[str]) -> dict[str, str]:
    """For each signal of a named actuator, the one that is read. One that alone is named as an input is."""
    recipe = prepared.recipe
    read: dict[str, str] = {}
    for actuator in recipe.description.actuators:
        free = [tag for tag in actuator.signals if not tag.role.is_output]
        named = [tag for tag in free if tag.name in inputs]
        if len(named) > 1:
            means = (tag for tag in free if recipe.formula(tag.name) and tag.signal is Signal.MEAN)
            named = [*(tag for tag in means if set(raw_sources(recipe, [tag.name])) <= set(inputs)), *named]
        if named or any(tag.name in controls for tag in free):
            read |= dict.fromkeys((tag.name for tag in free), _best_signal(prepared, named or free).name)
    return read


def with_role(recipe: Recipe, name: str, role: Role) -> Recipe:
    """Change one role. Inputs that would give a modelled tag away, or read the same actuator, are ignored."""
    changed = recipe.with_tag(replace(recipe.tag(name), role=role))
    tied = [tag for tag in changed.inputs if tag in outcomes(changed)]
    if name in tied:
        raise InputError(
            f"'{name}' cannot be an input: a formula ties it to a modelled tag, which it would give away."
        )
    only = _as_only_signal(changed, name, role) if role.is_input else {}
    return _with_roles(changed, dict.fromkeys(tied, Role.IGNORED) | only)


def with_chosen_role(recipe: Recipe, name: str, role: Role) -> Recipe:
    """As the user says. CO and its like guard the advice in any role, unless the user has them ignored."""
    tag = recipe.tag(name)
    recipe = recipe.with_tag(replace(tag, set_aside=role is Role.IGNORED and tag.quantity in GUARDED))
    return recipe if role is tag.role else with_role(recipe, name, role)


def _with_roles(recipe: Recipe, roles: dict[str, Role]) -> Recipe:
    tags = (replace(tag, role=roles.get(tag.name, tag.role)) for tag in recipe.tags)
    return replace(recipe, tags=tuple(replace(t, set_aside=False) if t.role.is_output else t for t in tags))


def tag_meant(dataset: Dataset, recipe: Recipe, typed: str) -> str:
    """The tag that the user means by its name or, failing that, by its description or its actuator."""
    if typed not in recipe.names:
        if column := dataset.find(typed):
            return column.name
        key = name_key(typed)
        alike = [
            tag.name for tag in recipe.tags if key and key in (name_key(tag.name), name_key(tag.description))
        ]
        if len(alike) == 1:
            return alike[0]
        if moved := [
            each for each in recipe.description.actuators if not alike and name_key(each.name) == key
        ]:
            return next((tag for tag in moved[0].signals if tag.role.is_input), moved[0].signal).name
    return recipe.tag(typed).name
