"""A tag's figures over a period."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray
from engine.data.analysis.correlation import LARGEST
from engine.data.pipeline import PreparedData
from engine.plant.timeline import Timeline


@dataclass(frozen=True)
class Statistics:
    """Of the `rows` that have a value. 95% lie below `high`. `deviation` is the sample's standard one."""

    rows: int = 0
    mean: float = np.nan
    deviation: float = np.nan
    least: float = np.nan
    median: float = np.nan
    high: float = np.nan
    greatest: float = np.nan


def statistics_of(values: FloatArray) -> Statistics:
    known = values[np.abs(values) < LARGEST]
    if len(known) == 0:
        return Statistics()
    # About one of its own values, so that a constant has exactly no spread.
    deviation = float((known - known[0]).std(ddof=1)) if len(known) > 1 else np.nan
    least, median, high, greatest = np.quantile(known, [0, 0.5, 0.95, 1]).tolist()
    return Statistics(len(known), float(known.mean()), deviation, least, median, high, greatest)


def period_statistics(prepared: PreparedData, name: str, period: tuple[float, float]) -> Statistics:
    """Of what the trend shows between two positions: cleaned, not averaged, and with excluded rows."""
    positions = prepared.timeline.positions
    rows = slice(np.searchsorted(positions, period[0]), np.searchsorted(positions, period[1], "right"))
    return statistics_of(prepared.standing(name)[rows])


def nearest_row(timeline: Timeline, position: float) -> float:
    """The position of the raw row that is nearest to this one."""
    after = int(np.searchsorted(timeline.positions, position))
    around = timeline.positions[max(after - 1, 0) : after + 1]
    return float(around[np.argmin(np.abs(around - position))])
