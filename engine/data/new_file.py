"""Preparing a new file as a model's own data was prepared."""

from dataclasses import replace

import numpy as np

from engine.core.errors import InputError
from engine.core.text import quoted
from engine.data.dataset import Dataset
from engine.data.lineage import outcomes, raw_sources
from engine.data.norms import Norms, spacing_of
from engine.data.preparing import LearntRecipe, Prepared
from engine.data.reading.durations import format_duration
from engine.data.recipe import Step
from engine.data.timeline import clock_step_s, lay_out
from engine.data.units import same_unit

_STEP_TOLERANCE = 1.1


def prepare_new(dataset: Dataset, learnt: LearntRecipe, *, live: bool = True) -> Prepared:
    """The file under the stored recipe and thresholds. It need not hold the target.

    Excluded periods belong to the model's own data and do not apply. With `live`, a measured target is judged
    from the rows up to it alone, so that a forecast can use it. Rows with neither clock nor interval are
    taken to be spaced as the model's were.
    """
    dataset = _renamed(dataset, learnt)
    _check_units(dataset, learnt)
    interval_s = dataset.interval_s or learnt.raw_step_s
    step_s = interval_s if dataset.time is None else clock_step_s(dataset.time)
    resample = learnt.recipe.resample
    if step_s is None and dataset.time is not None:
        resample = None
    elif step_s and learnt.step_s:
        if step_s > _STEP_TOLERANCE * learnt.step_s:
            raise InputError(
                f"The file has a row every {format_duration(step_s)}, but the model needs one every "
                f"{format_duration(learnt.step_s)}. Export the data at that interval or faster."
            )
        faster = _STEP_TOLERANCE * step_s < learnt.step_s
        resample = Step(learnt.step_s, "s") if faster or resample else None
    pace = learnt.raw_step_s / step_s if step_s and learnt.raw_step_s else 1
    norms = {name: _at_pace(usual, pace) for name, usual in learnt.norms.items()}
    if resample:
        # The new export may log each input on its own clock, although the model's own data did not.
        for column in dataset.columns:
            if column.name in norms and column.name not in outcomes(learnt.recipe):
                every = spacing_of(np.flatnonzero(np.isfinite(column.values)))
                norms[column.name] = replace(norms[column.name], every=every)
    return Prepared(dataset, learnt.recipe, lay_out(dataset, interval_s, resample), norms, live)


def _at_pace(norms: Norms, pace: float) -> Norms:
    """In faster rows an analyser repeats each reading more often without being frozen."""
    return replace(norms, frozen_rows=norms.frozen_rows and round(norms.frozen_rows * max(pace, 1)))


def _renamed(dataset: Dataset, learnt: LearntRecipe) -> Dataset:
    """The tags that the model knows, under the model's spelling of their names."""
    found = {name: dataset.find(name) for name in learnt.units}
    if absent := [name for name in raw_sources(learnt.recipe, learnt.inputs) if found[name] is None]:
        raise InputError(
            f"The file lacks {quoted(absent)}, which the model needs. It has "
            f"{quoted(column.name for column in dataset.columns)}. "
            "Export the tags that the model was trained on."
        )
    columns = tuple(replace(column, name=name) for name, column in found.items() if column)
    return replace(dataset, columns=columns or dataset.columns)


def _check_units(dataset: Dataset, learnt: LearntRecipe) -> None:
    units = {column.name: column.unit for column in dataset.columns}
    for name, stated in learnt.units.items():
        known = [unit for unit in (learnt.recipe.tag(name).unit, stated) if unit]
        if units.get(name) and known and not any(same_unit(units[name], unit) for unit in known):
            raise InputError(
                f"'{name}' is in {units[name]} in this file, but the model learnt it in {known[0]}. "
                f"Export it in {known[0]}, or train a model on data in {units[name]}."
            )
