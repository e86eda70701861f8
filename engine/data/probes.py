"""The mean of an actuator's probes, as the derived tag through which models read that actuator."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import count

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, sampled
from engine.core.constants import TRAINING_SHARE
from engine.data.formula import reference
from engine.data.recipe import Derived, Recipe, with_sources
from engine.importing.dataset import Dataset, name_key
from engine.plant.description import Actuator
from engine.plant.measures import AIR_OXYGEN, NEAR_AIR, same_unit
from engine.plant.tag import Aspect, Quantity, Signal, Tag

NEARLY_AS_OFTEN = 0.75
"""A signal that works less often than this share of its best twin's time would cost too many rows."""

_DEAD_OXYGEN = (
    0.1  # Percent. A probe that has lost its power reads less, and one that is pulled out reads air.
)
_AIRY_OXYGEN = AIR_OXYGEN - NEAR_AIR


def working(tag: Tag, values: FloatArray) -> BoolArray:
    """The rows on which a signal has a value that a burning furnace can give."""
    if tag.quantity is Quantity.OXYGEN and tag.is_reading:
        return (values > _DEAD_OXYGEN) & (values < _AIRY_OXYGEN)
    return np.isfinite(values)


def with_means(dataset: Dataset, recipe: Recipe, actuators: Iterable[str]) -> Recipe:
    """Give each of these actuators the mean of its probes, if the file has several and no mean."""
    for name in actuators:
        actuator = Actuator(name, tuple(tag for tag in recipe.tags if tag.actuator == name))
        means = [tag for tag in actuator.tags if tag.signal is Signal.MEAN]
        probes = _comparable([tag for tag in actuator.probes if recipe.formula(tag.name) is None])
        own = next((tag.name for tag in means if recipe.formula(tag.name) is not None), None)
        if len(probes) > 1 and len(means) == (own is not None):
            recipe = _with_mean(recipe, own, actuator, _sound(dataset, probes))
        elif own:
            recipe = _without_mean(recipe, own)
    return recipe


def _comparable(probes: list[Tag]) -> list[Tag]:
    """There is no mean of a position and a flow."""
    unit = next((tag.unit for tag in probes if tag.unit), "")
    return [t for t in probes if t.quantity is probes[0].quantity and (not t.unit or same_unit(t.unit, unit))]


def _sound(dataset: Dataset, probes: list[Tag]) -> list[Tag]:
    """Without those that are dead or stuck for much of the training period."""
    columns = {column.name: column.values for column in dataset.columns}

    def rows(tag: Tag) -> int:
        values = sampled(columns[tag.name][: max(int(TRAINING_SHARE * len(dataset)), 3)])
        good = values[working(tag, values)]
        return len(good) if len(good) and np.ptp(good) else 0

    counts = list(map(rows, probes))
    return [tag for tag, own in zip(probes, counts, strict=True) if own >= NEARLY_AS_OFTEN * max(counts)]


def _with_mean(recipe: Recipe, name: str | None, actuator: Actuator, probes: list[Tag]) -> Recipe:
    """It is missing wherever one of its probes fails: the others alone would read higher or lower."""
    listed, first = ", ".join(reference(tag.name) for tag in probes), probes[0]
    formula = f"average({listed})"
    if first.quantity is Quantity.OXYGEN:
        # Dividing by the failed comparison leaves the row missing.
        formula += f" / (min({listed}) > {_DEAD_OXYGEN:g}) / (max({listed}) < {_AIRY_OXYGEN:g})"
    if name:
        derived = (Derived(name, formula) if each.name == name else each for each in recipe.derived)
        like_its_probes = replace(recipe.tag(name), unit=first.unit, place=first.place)
        return replace(recipe.with_tag(like_its_probes), derived=tuple(derived))
    taken = set(map(name_key, recipe.names))
    names = (f"{actuator.name} mean" + (f" {number}" if number > 1 else "") for number in count(1))
    name = next(each for each in names if name_key(each) not in taken)
    mean = Tag(name, first.unit, "", first.quantity, place=first.place, wet=first.wet)
    mean = mean.stating(Aspect.ACTUATOR, actuator=actuator.name).stating(Aspect.SIGNAL, signal=Signal.MEAN)
    return replace(recipe, tags=(*recipe.tags, mean), derived=(*recipe.derived, Derived(name, formula)))


def _without_mean(recipe: Recipe, name: str) -> Recipe:
    """One that the user has built on stays, as a derived tag like any other."""
    others = tuple(each for each in recipe.derived if each.name != name)
    ruled = {rule.tag for rule in recipe.row_rules} | {rule.tag for rule in recipe.cleaning}
    if name in ruled | with_sources(recipe, [each.name for each in others]):
        return recipe.with_tag(replace(recipe.tag(name), actuator="", signal=Signal.READING))
    return replace(recipe, tags=tuple(tag for tag in recipe.tags if tag.name != name), derived=others)
