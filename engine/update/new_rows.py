"""A model on the rows since its last decision: which those are, its run on them, and what that shows."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from engine.advisor.recording import Recording, recording_of
from engine.advisor.settings import Period
from engine.core.arrays import FloatArray
from engine.core.constants import HOUR_S
from engine.core.errors import InputError
from engine.core.text import quoted
from engine.data.cleaning.rows import in_exclusions
from engine.data.plant import PlantData
from engine.data.recipe import Exclusion, raw_sources
from engine.data.sample import Sample
from engine.importing.dataset import Dataset
from engine.plant.timeline import has_time_axis, positions_of
from engine.study.review import Decision
from engine.study.trained import TrainedModel
from engine.update.diagnosis import JUDGED_ROWS, Run, diagnose

_STRAY_ROWS, _STRAY_S = 24, 24 * HOUR_S  # Too few rows to judge, after a long gap.


def last_decision(model: TrainedModel, dataset: Dataset) -> float:
    """The position up to which the model has taken the record in. To keep a model is no decision."""
    return max(last_row(model, dataset), model.correction.until if model.correction else -np.inf)


def last_row(model: TrainedModel, dataset: Dataset) -> float:
    """Of those that it was trained on, unless that lies far past the others."""
    end, positions = model.extent_in(dataset)[1], model.positions
    dated = _well_dated(positions)
    return end if dated == len(positions) or not model.time_axis else float(positions[dated - 1])


def _well_dated(positions: FloatArray) -> int:
    """How many rows come before a last few that lie so far on that their time stamps may be wrong."""
    tail = positions[-_STRAY_ROWS:]
    jumps = np.flatnonzero(np.diff(tail) > _STRAY_S)
    return len(positions) - len(tail) + int(jumps[0]) + 1 if len(jumps) else len(positions)


def rows_back(model: TrainedModel, dataset: Dataset, rows: int) -> float:
    """The position so many of the model's rows before the end of the record, past any gap."""
    positions = positions_of(dataset)
    counted_back = positions[max(len(positions) - 1 - round(rows * model.recipe.raw_rows_each), 0)]
    # Rows may since have come faster than the model's own did.
    timed_back = positions[-1] - rows * (model.step_s or 0) * has_time_axis(dataset)
    return float(max(min(counted_back, timed_back), positions[0]))


def first_judged(position: float, model: TrainedModel, dataset: Dataset) -> float:
    return max(float(np.nextafter(position, np.inf)), rows_back(model, dataset, JUDGED_ROWS))


def checked(
    model: TrainedModel, dataset: Dataset, period: Period, alike: Recording | None = None
) -> Recording:
    """The model's run, or an `InputError` that says why it has none."""
    inputs = model.recipe.inputs
    if gone := [name for name in raw_sources(model.recipe.recipe, inputs) if not dataset.find(name)]:
        raise InputError(f"It reads {quoted(gone)}, which this unit lacks. Train it again.")
    recording = replace(alike, model=model) if alike else recording_of(model, dataset, period)
    if np.isnan(recording.expected).all() and not recording.prepared.outage.all():
        dead = quoted(name for name in inputs if np.isnan(recording.prepared.values(name)).all())
        raise InputError(f"It cannot run, as no new row has {dead or 'all of its inputs'}. Check the export.")
    return recording


def measured_in(recording: Recording, left_out: Iterable[Exclusion]) -> FloatArray:
    return np.where(
        recording.rows_with(in_exclusions(recording.raw_positions, left_out)),
        np.nan,
        recording.signals.target,
    )


def run_of(recording: Recording, plant: PlantData, faults: Iterable[Exclusion] = ()) -> Run:
    measured = measured_in(recording, [*plant.recipe.exclusions, *faults])
    predicted = recording.model.floored(recording.expected)
    rows = np.flatnonzero(np.isfinite(measured + predicted)[: _well_dated(recording.positions)])
    inputs, positions = recording.signals.inputs[rows], recording.positions[rows]
    return Run(measured[rows], predicted[rows], inputs, positions, bool(recording.time_axis))


def diagnosed(model: TrainedModel, rows: Run, plant: PlantData) -> Decision:
    """With samples of the rows on which any change rests."""
    decision = diagnose(model, rows)
    if not (change := decision.change):
        return decision
    names = raw_sources(model.recipe.recipe, [model.target, *model.recipe.inputs])
    before = Sample.of(plant.dataset, names, model.learnt_positions)
    after = Sample.of(plant.dataset, names, rows.positions[rows.positions >= change.since])
    return replace(decision, change=replace(change, before=before, after=after))
