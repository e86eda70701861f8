"""Operation outside the model's experience."""

import numpy as np

from engine.advisor.monitoring.events import Episode, Event, EventKind
from engine.advisor.monitoring.watch import QUIET, SHORT, Watch
from engine.advisor.series import bridged_runs, evenly
from engine.advisor.unit import FAR_OUTSIDE
from engine.advisor.wording import amount
from engine.core.arrays import FloatArray
from engine.core.text import figure

_SO_FAR_THAT_IT_IS_NEWS = 3.0
_ROWS_EXAMINED = 60


def outside_events(watch: Watch, inputs: FloatArray, distance: FloatArray) -> list[Event]:
    """One event for each input that is most to blame.

    Any week sets a small record or two. While the analyser bears the model out, that is no event.
    """
    recording, lasting = watch.recording, watch.lasting(distance)
    holds = np.abs(watch.lasting(recording.signals.target - recording.expected)) <= watch.unit.nox.half_width
    by_column: dict[int, list[Episode]] = {}
    for start, stop in bridged_runs(lasting > FAR_OUTSIDE, QUIET):
        if holds[start:stop].mean() > 0.5 and np.nanmax(lasting[start:stop]) < _SO_FAR_THAT_IT_IS_NEWS:
            continue
        episode = watch.in_rows(Episode(max(start - SHORT // 2, 0), stop))
        rows = episode.start + evenly(
            np.flatnonzero(distance[episode.start : episode.stop] > 1), _ROWS_EXAMINED
        )
        if len(rows):
            column = _most_to_blame(watch, inputs[rows])
            value = float(np.median(inputs[rows, column]))
            by_column.setdefault(column, []).append(Episode(episode.start, episode.stop, value))
    events = []
    for column, episodes in by_column.items():

        def tell(group: list[Episode], when: str, column: int = column) -> str:
            return _message(watch, column, max(group, key=lambda episode: episode.rows).size, when)

        events += watch.rows.events(EventKind.OUTSIDE, watch.unit.tags[column].name, episodes, tell)
    return events


def _most_to_blame(watch: Watch, rows: FloatArray) -> int:
    """The input that is furthest out of range or, failing that, furthest from what the others suggest."""
    envelope = watch.unit.nox.envelope
    values = rows[:, list(envelope.columns)]
    middle = np.median(values, axis=0)
    beyond = np.maximum(envelope.low - middle, middle - envelope.high)
    if beyond.max() > 0:
        return envelope.columns[int(np.argmax(beyond / np.maximum(envelope.high - envelope.low, 1e-12)))]
    offsets = (values - envelope.low) @ envelope.whitening - envelope.landmarks.mean(axis=0)
    pulls = (offsets @ envelope.whitening.T) ** 2 / np.sum(envelope.whitening**2, axis=1)
    return envelope.columns[int(np.argmax(pulls.mean(axis=0)))]


def _message(watch: Watch, column: int, value: float, when: str) -> str:
    envelope, tag = watch.unit.nox.envelope, watch.unit.tags[column]
    low, high = (ends[envelope.columns.index(column)] for ends in (envelope.low, envelope.high))
    evidence = (
        "which the data never had with the other inputs as they were"
        if low <= value <= high
        else f"where the data spans {figure(low)} to {amount(high, tag, 4)}"
    )
    return (
        f"The unit ran outside the model's experience {when}: '{tag.name}' was about "
        f"{amount(value, tag, 4)}, {evidence}. If this is normal now, train again with this data."
    )
