"""A period of plant data, prepared as a model's own data was."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.advisor.settings import Period
from engine.core.arrays import BoolArray, ByteArray, FloatArray, true_runs
from engine.core.errors import InputError
from engine.data.pipeline import PreparedData, prepare, prepare_new
from engine.data.recipe import Fault, Recipe, raw_sources
from engine.data.signals import Signals
from engine.effects.unit import Unit
from engine.importing.dataset import Dataset
from engine.models.simulation import free_run
from engine.plant.states import State
from engine.plant.timeline import has_time_axis, position_text, positions_of
from engine.study.trained import TrainedModel

_USUAL_ROWS = 45_000  # A month of minutes shows how a tag usually reads. Years would only slow the advice.
_FAILED = (State.HELD, State.FROZEN, State.ZERO, State.CALIBRATION, State.DOUBTFUL)


@dataclass(frozen=True, eq=False)
class Recording:
    """`raw_rows` and `raw_positions` place the period's raw rows in the whole data set."""

    model: TrainedModel
    prepared: PreparedData
    raw_positions: FloatArray
    time_axis: bool
    raw_rows: slice

    @cached_property
    def signals(self) -> Signals:
        return self.prepared.signals(self.model.target, self.model.recipe.inputs)

    @property
    def positions(self) -> FloatArray:
        """Of the prepared rows."""
        return self.raw_positions[self.prepared.timeline.first_raw]

    @cached_property
    def expected(self) -> FloatArray:
        """The model's free run, which never reads the measured target."""
        return free_run(self.model.delivered, self.signals)

    @cached_property
    def frozen(self) -> dict[str, BoolArray]:
        """For each sensor that the model depends on, the raw rows on which it stands still or is purged."""
        names = raw_sources(self.prepared.recipe, [self.model.target, *self.model.recipe.inputs])
        return {name: self.failed(name) for name in names}

    @cached_property
    def operating(self) -> ByteArray:
        """Each raw row's `Operating` state. How low the unit runs steadily is known from the model's data."""
        operation, trained = self.prepared.record.operation, self.model.signals
        names = [tag.name for tag in trained.input_tags]
        if (load := next(iter(self.prepared.record.witnesses.loads), None)) in names:
            operation = replace(operation, history=trained.inputs[:, names.index(load)])
        return operation.states

    def rows_during(self, other: "Recording", start: int, stop: int) -> tuple[int, int]:
        """The prepared rows that cover these of another model's, which may average over another time."""
        timeline = other.prepared.timeline
        first, last = self.prepared.timeline.row_of[[timeline.first_raw[start], timeline.last_raw[stop - 1]]]
        return int(first), int(last) + 1

    def rows_with(self, raw_rows: BoolArray) -> BoolArray:
        """The prepared rows that hold any of these raw rows."""
        return np.logical_or.reduceat(raw_rows, self.prepared.timeline.first_raw)

    def failed(self, name: str) -> BoolArray:
        """With the rows beside a purge, which the model does not read either."""
        prepared = self.prepared
        analysed = prepared.recipe.tag(name).quantity.is_analysed
        found = prepared.record.readings(name).are(*_FAILED, *[State.OVER_RANGE] * analysed)
        purged, stood = np.zeros(len(found), dtype=bool), np.pad(prepared.outage, 1)
        purged[prepared.cleaned(name).marks.get(Fault.PURGE, [])] = True
        for start, stop in zip(*true_runs(purged & ~prepared.outage), strict=True):
            # The zero of a stop is no purge, and nor are the readings that settle beside it.
            found[start:stop] |= not (stood[start] or stood[stop + 1])
        return found & ~prepared.outage


def running_end(unit: Unit, history: Dataset) -> Dataset:
    """It reaches back past any outage, so that it holds `_USUAL_ROWS` at load if the record does."""
    rows = np.arange(len(history))
    if unit.load is not None and (load := history.find(unit.tags[unit.load].name)):
        rows = rows[load.values >= unit.load_range[0]]
    return history if len(rows) <= _USUAL_ROWS else history.between(int(rows[-_USUAL_ROWS]), len(history))


def latest_running(unit: Unit, history: Dataset, recipe: Recipe) -> PreparedData:
    """The end of the unit's record, from which tags that no model reads are known."""
    end = running_end(unit, history)
    return prepare(end, recipe if end is history else replace(recipe, split=None))


def recording_of(
    model: TrainedModel, dataset: Dataset, period: Period | None = None, most_rows: int | None = None
) -> Recording:
    """The period, or its last `most_rows` raw rows. Nothing after its end is read."""
    positions, time_axis = positions_of(dataset), has_time_axis(dataset)
    start, stop = 0, len(dataset)
    if period:
        start = int(np.searchsorted(positions, period.start))
        stop = int(np.searchsorted(positions, period.end, "right"))
    if start >= stop:
        first, last = (position_text(position, time_axis) for position in positions[[0, -1]])
        raise InputError(f"The period holds no rows. Choose one between {first} and {last}.")
    start = max(start, stop - (most_rows or stop))
    prepared = prepare_new(dataset.between(start, stop), model.recipe, live=False)
    return Recording(model, prepared, positions[start:stop], time_axis, slice(start, stop))
