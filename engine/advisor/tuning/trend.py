"""The export of a test day, cleaned as the models' own data was, at about a row a minute."""

from dataclasses import dataclass, replace

import numpy as np

from engine.advisor.case import Case
from engine.advisor.optimisation.analysers import as_read
from engine.advisor.recording import Recording, recording_of
from engine.core.arrays import BoolArray, FloatArray, block_means
from engine.core.errors import InputError
from engine.core.series import rows_in
from engine.data.pipeline import PreparedData
from engine.importing.dataset import Dataset
from engine.importing.numbers import is_code
from engine.plant.alignment import standing_rows
from engine.plant.proposal import proposed
from engine.plant.tag import Quantity, Tag

_STEP_S = 60.0  # Faster rows add only noise to a run's mean.
_HELD_S = 600.0  # An analyser's reading stands for this long, where it is logged more slowly than the rest.


@dataclass(frozen=True, eq=False)
class Trend:
    """`values` are (rows, `tags`): first the unit's `input_count` inputs, and then the outputs."""

    positions: FloatArray
    time_axis: bool
    step_s: float
    restarts: BoolArray
    tags: tuple[Tag, ...]
    input_count: int
    values: FloatArray

    @property
    def inputs(self) -> FloatArray:
        return self.values[:, : self.input_count]

    @property
    def outputs(self) -> tuple[Tag, ...]:
        """NOx and the guards, and then those that are only watched."""
        return self.tags[self.input_count :]

    def series(self, name: str) -> tuple[Tag, FloatArray]:
        column = [tag.name for tag in self.tags].index(name)
        return self.tags[column], self.values[:, column]


def watched_tags(case: Case) -> list[Tag]:
    """What a test reads beside the inputs and the guards: O2, and a guard that the history does not hold."""
    unit = case.unit
    taken = {tag.name for tag in (*unit.tags, unit.target, *unit.constraint_tags)}
    # A contractor may have brought a CO analyser for the day.
    new = [t for t in proposed(case.dataset) if t.quantity is Quantity.CO and t.name not in case.recipe.names]
    return [tag for tag in new if tag.is_reading] + [
        tag
        for tag in case.recipe.tags
        if tag.name not in taken and tag.is_reading and case.history.find(tag.name)
        if (tag.quantity is Quantity.OXYGEN and not unit.oxygen) or tag.name in unit.unguarded
    ]


def trend_of(case: Case, dataset: Dataset) -> Trend:
    unit = case.unit
    if not _holds(dataset, unit.target.name, case):
        raise InputError(
            f"The file has no readings of '{unit.target.name}', so it cannot show what the test did to it. "
            "Export the test day with the tags that the models were trained on."
        )
    recording = recording_of(unit.reader, dataset)
    prepared = recording.prepared
    step_s = prepared.timeline.raw_step_s or _STEP_S
    size = rows_in(_STEP_S, step_s)
    inputs = np.column_stack([_cleaned(prepared, tag.name) for tag in unit.tags])
    case = replace(case, dataset=dataset)
    outputs = {each.target_tag: _measured(case, recording, each.target_tag) for each in unit.measured}
    for tag in watched_tags(case):
        values = as_read(case, recording, tag)[0]
        if (logged := np.isfinite(values)).any():
            outputs[tag] = _held(
                prepared, np.where(is_code(values) & (values < 0), np.nan, values), logged, _HELD_S
            )
    values = np.where(prepared.raw_excluded[:, None], np.nan, np.column_stack(list(outputs.values())))
    starts = np.arange(0, len(dataset), size)
    return Trend(
        recording.raw_positions[starts],
        recording.time_axis,
        size * step_s,
        np.logical_or.reduceat(prepared.timeline.raw_restarts, starts),
        (*unit.tags, *outputs),
        len(unit.tags),
        block_means(np.column_stack([inputs, values]), size),
    )


def _holds(dataset: Dataset, name: str, case: Case) -> bool:
    column = dataset.find(name)
    derived = case.unit.nox.recipe.recipe.formula(name) is not None
    return derived or (column is not None and bool(np.isfinite(column.values).any()))


def _cleaned(prepared: PreparedData, name: str) -> FloatArray:
    return _held(prepared, prepared.cleaned(name).values, np.isfinite(prepared.raw(name)), np.inf)


def _measured(case: Case, recording: Recording, tag: Tag) -> FloatArray:
    """A run's CO is at least as high as its analyser's range, so such rows must not drop out of its mean."""
    prepared = recording.prepared
    read, over_range = as_read(case, recording, tag)
    values = np.where(over_range & (tag.quantity is Quantity.CO), read, prepared.cleaned(tag.name).values)
    return _held(prepared, values, np.isfinite(read), _HELD_S)


def _held(prepared: PreparedData, values: FloatArray, logged: BoolArray, lasting_s: float) -> FloatArray:
    """A tag that is logged slowly, or only when it changes, keeps its value meanwhile."""
    return values[standing_rows(logged, prepared.record.seconds, lasting_s)]
