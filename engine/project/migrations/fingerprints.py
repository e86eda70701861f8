"""Stamping anew the results that were current in formats 1 and 2, by those formats' own rules."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from engine.advisor.case import Case
from engine.advisor.monitoring.monitor import Monitoring
from engine.advisor.optimisation.advice import Advice
from engine.advisor.savings import Savings
from engine.advisor.state import AdvisorState, Result, fingerprint_of
from engine.advisor.tuning.curves import Curves
from engine.advisor.tuning.plan import Plan
from engine.core.errors import InputError
from engine.core.fingerprint import fingerprint, telling_fields
from engine.data.permit import Averaging, EmissionLimit, Permit
from engine.data.plant import PlantData
from engine.data.recipe import Recipe, outcomes, raw_sources, with_sources
from engine.effects.unit import Unit
from engine.greybox.equation import Equation, Factor
from engine.greybox.evolution import Evolution
from engine.greybox.train import problem_of
from engine.importing.dataset import Dataset
from engine.plant.clock import Interval
from engine.plant.proposal.names import words
from engine.plant.tag import Location, Quantity, Role, Tag
from engine.project.project import PlantUnit
from engine.study.trained import TrainedModel

_RENAMED = {(Factor, "basis"): None, (Factor, "variant"): "gene", (Equation, "transform"): "bend"}
_RENAMED_IN_TAGS = {"place": "location", "stated": None}
_RESULTS = ("monitoring", "advice", "curves", "savings", "proof", "plan")
_SET_POINT = r"\b(sp|set ?point|limit|demand|dmd|agc|target|predicted)\b|设定|给定|定值|限值|指令"


def is_set_point(name: str, description: str = "") -> bool:
    """As formats 1 and 2 knew one. Their models' cleaning and their fingerprints rest on it."""
    return bool(re.search(_SET_POINT, words(f"{name} {description}")))


def restamped(
    saved: PlantUnit, unit: PlantUnit, typed_units: dict[str, str], export: Dataset | None
) -> PlantUnit:
    """`unit` is the `saved` one with its tags described. What was out of date stays so."""
    if saved.data is None or unit.data is None:
        return unit
    stamps, confirmed = {}, {}
    for model in saved.study.models:
        if digests := _present_digests(saved.data, model):
            if model.data_fingerprint in digests:
                stamps[model.data_fingerprint] = unit.data.fingerprint(model.target)
            elif saved.data.confirmed.get(model.data_fingerprint) == digests[0]:
                confirmed[model.data_fingerprint] = unit.data.fingerprint(model.target)
    models = tuple(
        replace(
            _resumable(model), data_fingerprint=stamps.get(model.data_fingerprint, model.data_fingerprint)
        )
        for model in unit.study.models
    )
    unit = replace(
        unit, data=replace(unit.data, confirmed=confirmed), study=replace(unit.study, models=models)
    )
    with suppress(InputError):  # Without a chosen model, no result of the advisor is current.
        unit = replace(unit, advisor=_restamped_results(saved, unit, typed_units, export))
    return unit


def _resumable(model: TrainedModel) -> TrainedModel:
    """A grey box's search can go on from its last generation, on the rows that it was made from."""
    fit, periods = model.fit, model.periods
    if not isinstance(fit, Evolution):
        return model
    problem = problem_of(model.signals.between(0, periods.test_start), periods.validation_start, fit.settings)
    return replace(model, fit=replace(fit, checkpoint=replace(fit.checkpoint, problem=problem)))


def _restamped_results(
    saved: PlantUnit, unit: PlantUnit, typed_units: dict[str, str], export: Dataset | None
) -> AdvisorState:
    """No run sheet stays current: those took their ranges from all loads, and could raise the reagent."""
    state = unit.advisor
    case = state.case(unit.data, unit.study, export)
    then = replace(saved.advisor.case(saved.data, saved.study, export), location=case.location)
    models = [(model.data_fingerprint, model.delivered) for model in then.unit.models]
    # Every result's fingerprint is built on that of the models, which the unit remembers once it is known.
    vars(then.unit)["fingerprint"] = _digest(models, then.unit.controls)
    outdated = Plan if _advised_as_today(then.unit, case.unit) else Plan | Advice | Curves | Savings

    def stamped(result: Result | None) -> Any:
        if result is None or isinstance(result, outdated):
            return result
        monitors = isinstance(result, Monitoring)
        present = (
            _monitoring_digest(then, typed_units) if monitors else fingerprint_of(result, then, state.tuning)
        )
        stamp = fingerprint_of(result, case, state.tuning)
        return replace(result, fingerprint=stamp) if result.fingerprint == present else result

    results = {name: stamped(getattr(state, name)) for name in _RESULTS}
    return replace(state, tests=tuple(map(stamped, state.tests)), **results)


def _advised_as_today(then: Unit, now: Unit) -> bool:
    """Those formats guarded only by a model, could set two signals of one actuator, dosed by other rules, and
    took a load sweep for a test of whatever followed the load.
    """
    is_guarded = 0 < len(now.constraint_tags) < len(now.models)
    return is_guarded and then.controls == now.controls and not (now.dosed or now.points)


def _digest(*values: object, typed_units: dict[str, str] | None = None) -> str:
    def fields(value: Any) -> Iterator[tuple[str, object]]:
        items = list(telling_fields(value))
        if isinstance(value, Permit):
            before = sum(name in ("limits", "load", "flow", "oxygen") for name, _ in items)
            items.insert(before, ("units", typed_units or {}))
        for name, item in items:
            renamed = _RENAMED_IN_TAGS if isinstance(value, Tag) else {}
            if code := renamed.get(name, _RENAMED.get((type(value), name), name)):
                yield code, value.location if renamed and name == "place" else item

    return fingerprint(*values, fields=fields)


def _monitoring_digest(case: Case, typed_units: dict[str, str]) -> str:
    """Format 1 knew one rolling limit on the target, and format 2 digested such a permit in the same way."""
    settings, permit, target = case.settings, case.permit, case.unit.target.name
    first = (
        permit.limits[0] if permit.limits else EmissionLimit(target, None, Averaging(Interval.MINUTES, 60.0))
    )
    rolling = Averaging(Interval.MINUTES, first.averaging.length)
    only = permit == Permit((EmissionLimit(target, first.value, rolling),)) and not typed_units
    applies = case.recipe.tag(target).stated_location is not Location.BEFORE_SCR
    own = first.value if applies else None, rolling.length, settings.smallest_shift_percent
    more = () if only or not permit.limits else (permit, case.recipe.tags, case.recipe.derived)
    return _digest(case.unit.fingerprint, case.dataset, settings.replay, own, *more, typed_units=typed_units)


def _present_digests(plant: PlantData, model: TrainedModel) -> tuple[str, ...]:
    """Format 2's digest of the data for this model, and format 1's, which left out the set-points."""
    recipe, target, dataset = plant.recipe, model.target, plant.dataset
    if target not in recipe.names:
        return ()
    if (set_points := _described_set_points(recipe, target)) != _described_set_points(
        model.recipe.recipe, target
    ):
        return ()
    used = _used(recipe, target)
    tags = (tag for tag in recipe.tags if tag.name in used)
    relevant = replace(
        recipe,
        tags=tuple(replace(tag, description="", role=Role.IGNORED, place=None) for tag in tags),
        cleaning=tuple(rule for rule in recipe.cleaning if rule.tag is None or rule.tag in used),
        derived=tuple(derived for derived in recipe.derived if derived.name in used),
    )
    raw = raw_sources(recipe, used)
    columns = [column.values for column in dataset.columns if column.name in raw]
    digest = _digest(
        target, recipe.inputs, relevant, columns, dataset.time, dataset.breaks, dataset.interval_s
    )
    return _digest(digest, set_points) if set_points else digest, digest


def _used(recipe: Recipe, target: str) -> set[str]:
    return with_sources(recipe, [target, *recipe.inputs, *_ruling(recipe)])


def _ruling(recipe: Recipe) -> set[str]:
    """The loads that showed an outage, and the tags of the rules for rows."""
    raw = (tag for tag in recipe.tags if recipe.formula(tag.name) is None)
    loads = [tag for tag in raw if tag.quantity is Quantity.LOAD and tag.name not in outcomes(recipe)]
    loads = [tag for tag in loads if not is_set_point(tag.name, tag.description)] or loads
    loads = [tag for tag in loads if tag.role.is_input] or loads
    return {tag.name for tag in loads} | {rule.tag for rule in recipe.row_rules}


def _described_set_points(recipe: Recipe, target: str) -> set[str]:
    """The tags in use whose description alone kept them from being frozen, or from showing an outage."""
    bare = replace(recipe, tags=tuple(replace(tag, description="") for tag in recipe.tags))
    analysers = (tag for tag in recipe.tags if tag.quantity.is_analysed and not tag.role.is_output)
    held = {t.name for t in analysers if is_set_point(t.name, t.description) and not is_set_point(t.name)}
    return _used(recipe, target) & (held | _ruling(bare) - _ruling(recipe))
