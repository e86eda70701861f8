"""An analyser as it read. Cleaning drops the very readings that must raise an alarm."""

from dataclasses import replace

import numpy as np

from engine.advisor.case import Case
from engine.advisor.recording import Recording, latest_running
from engine.core.arrays import BoolArray, FloatArray
from engine.plant.states import State
from engine.plant.tag import Tag


def as_read(case: Case, recording: Recording, tag: Tag) -> tuple[FloatArray, BoolArray]:
    """The raw rows, with the least that those over its range can be, and which those are."""
    prepared = recording.prepared
    record, values = prepared.record, prepared.raw(tag.name)
    if tag.name not in record.columns and (column := case.dataset.find(tag.name)):
        # The recording holds only what its model reads.
        column = replace(column.take(recording.raw_rows), name=tag.name)
        past = latest_running(case.unit, case.history, case.recipe).record
        usual = past.usual(tag.name) if tag.name in past.tags else None
        stored = {**(record.learning.stored or {}), **({tag.name: usual} if usual else {})}
        columns, learning = {**record.columns, tag.name: column}, replace(record.learning, stored=stored)
        record, values = replace(record, columns=columns, learning=learning), column.values
    readings = replace(record, tags={**record.tags, tag.name: tag}).readings(tag.name)
    over_range = readings.are(State.OVER_RANGE)
    return np.where(over_range, readings.raw, values), over_range
