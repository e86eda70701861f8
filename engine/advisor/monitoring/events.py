"""Events, the time scales on which they are looked for, and how many occurrences become a short list."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from engine.advisor.recording import Recording
from engine.core.arrays import BoolArray, FloatArray, block_means
from engine.core.series import trailing_medians
from engine.effects.unit import Unit
from engine.importing.dataset import Dataset
from engine.plant.timeline import TagPeriod, time_of_rows
from engine.plant.wording import span_text

_FEWEST_RECURRING = 3  # Two are no pattern.
_MOST_STANDING_OUT = 2  # More would make the list long again.
_STANDING_OUT = 3.0  # Times the usual length.
_REGULAR_SCATTER = 0.2  # Of the interval. A timer keeps within it, and chance does not.

SHORT = 6
"""In blocks, so usually an hour: how long something must last to be an event."""
QUIET = 6 * SHORT
"""How long it must be gone for its return to be another."""
LONG = 24 * SHORT
OVER_RECORD = 1.2
"""Times the most that the history has shown, which was healthy."""


class EventKind(StrEnum):
    LIMIT = "limit"
    SHIFT = "shift"
    FROZEN = "frozen"
    SENSOR = "sensor"
    OUTSIDE = "outside"


@dataclass(frozen=True)
class Event:
    """`spans` are the first and last position of each occurrence: several for a recurring event.

    `ongoing` says that it had not ended on the last row.
    """

    kind: EventKind
    tag: str
    spans: tuple[tuple[float, float], ...]
    message: str
    ongoing: bool = False

    @property
    def start(self) -> float:
        return self.spans[0][0]

    @property
    def end(self) -> float:
        return self.spans[-1][1]

    def subject(self, dataset: Dataset) -> TagPeriod:
        """The last occurrence. A limit's positions are the clock's, which begin where their rows do."""
        start, end = time_of_rows(dataset, first := self.spans[-1][0], self.end)
        shift = first - start if self.kind is EventKind.LIMIT else 0
        return TagPeriod(self.tag, start + shift, end + shift)


@dataclass(frozen=True)
class Episode:
    """One occurrence, from row `start` up to row `stop`. `size` is whatever measures it."""

    start: int
    stop: int
    size: float = 0.0

    @property
    def rows(self) -> int:
        return self.stop - self.start

    def covers(self, row: int, before: int = 0, after: int = 0) -> bool:
        return self.start - before <= row < self.stop + after


@dataclass(frozen=True, eq=False)
class Rows:
    """Where the rows that episodes count lie."""

    positions: FloatArray
    step_s: float | None

    def events(
        self,
        kind: EventKind,
        tag: str,
        episodes: Sequence[Episode],
        tell: Callable[[list[Episode], str], str],
    ) -> list[Event]:
        """`tell` words a group of episodes, given when it happened: 'for 3 h', '12 times, every 8 h, ...'."""
        last = len(self.positions)
        return [
            Event(
                kind,
                tag,
                tuple(
                    (float(self.positions[e.start]), float(self.positions[min(e.stop, last) - 1]))
                    for e in group
                ),
                tell(group, self._when(group)),
                ongoing=len(group) == 1 and group[0].stop >= last,
            )
            for group in self._grouped(episodes, lone_if_ongoing=kind is not EventKind.FROZEN)
        ]

    def _grouped(self, episodes: Sequence[Episode], lone_if_ongoing: bool) -> list[list[Episode]]:
        """Like occurrences are one event. One that is far longer must not hide among them."""
        if not episodes:
            return []
        usual = np.quantile([episode.rows for episode in episodes], 0.5, method="lower")
        longest = sorted(episodes, key=lambda episode: -episode.rows)[:_MOST_STANDING_OUT]
        lone = [
            episode
            for episode in episodes
            if (
                (episode in longest or episode.stop >= len(self.positions))
                and episode.rows > _STANDING_OUT * usual
            )
            or (lone_if_ongoing and episode.stop >= len(self.positions))
        ]
        alike = [episode for episode in episodes if episode not in lone]
        if len(alike) < _FEWEST_RECURRING:
            return [[episode] for episode in episodes]
        return [alike, *([episode] for episode in lone)]

    def _when(self, group: list[Episode]) -> str:
        length = span_text(float(np.median([episode.rows for episode in group])), self.step_s)
        if len(group) == 1:
            return f"for {length}"
        intervals = np.diff([episode.start for episode in group])
        interval = float(np.median(intervals))
        regular = len(intervals) > 2 and np.median(np.abs(intervals - interval)) < _REGULAR_SCATTER * interval
        every = f", about every {span_text(interval, self.step_s)}" if regular else ""
        return f"{len(group):,} times{every}, typically for {length}"


@dataclass(frozen=True, eq=False)
class Watch:
    """Evidence is weighed on block means, so that it does not matter how fast the historian samples."""

    unit: Unit
    recording: Recording

    @property
    def rows(self) -> Rows:
        return Rows(self.recording.positions, self.recording.signals.step_s)

    def blocks(self, values: FloatArray) -> FloatArray:
        return block_means(values, self.unit.block_rows)

    def lasting(self, values: FloatArray) -> FloatArray:
        """For each block, the level that the rows' values have held over the last hour."""
        return trailing_medians(self.blocks(values), SHORT)

    def in_rows(self, episode: Episode) -> Episode:
        size = self.unit.block_rows
        return Episode(
            episode.start * size, min(episode.stop * size, len(self.recording.signals)), episode.size
        )

    def mask(self, episodes: list[Episode]) -> BoolArray:
        """The rows of these episodes."""
        rows = np.zeros(len(self.recording.signals), dtype=bool)
        for episode in episodes:
            rows[episode.start : episode.stop] = True
        return rows
