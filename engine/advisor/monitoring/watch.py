"""The time scales on which a recording is watched."""

from dataclasses import dataclass

import numpy as np

from engine.advisor.monitoring.events import Episode, Rows
from engine.advisor.recording import Recording
from engine.advisor.series import trailing_medians
from engine.advisor.unit import Unit
from engine.core.arrays import BoolArray, FloatArray, block_means

SHORT = 6
"""In blocks, so usually an hour: how long something must last to be an event."""
QUIET = 6 * SHORT
"""How long it must be gone for its return to be another."""
LONG = 24 * SHORT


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
