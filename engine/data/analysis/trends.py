"""Tags as lines to draw, with the stretches that cleaning marked or that are left out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, sampled, true_runs
from engine.core.thinning import thinned, thinned_band
from engine.data.pipeline import PreparedData
from engine.data.recipe import Fault
from engine.plant.timeline import GAP_STEPS, Timeline

_LEVEL_FACTOR = 12  # Each coarser copy of a line adds this little to its memory.
_COARSEST_POINTS = 4000  # No screen is wider.
_FILLED_SHARE, _MARGIN = 0.6, 0.1  # An axis stays while its values fill most of it, which calms panning.
_GAP_QUANTILE = 0.99  # An unevenly logged tag is broken only at its rare, longest silences.

Points = tuple[FloatArray, FloatArray]
"""Positions and values, with NaN where the line is broken."""

Spans = tuple[FloatArray, FloatArray]
"""The first and the last position of each stretch."""


class Line:
    """A long line with ever coarser copies of its extremes, so that any span is thinned in the same time."""

    def __init__(self, x: FloatArray, y: FloatArray) -> None:
        self.x, self.y = x, y
        self._levels = [(0.0, (x, y, y))]
        parts = len(x)
        while (parts := parts // _LEVEL_FACTOR) > _COARSEST_POINTS:
            self._levels.append(
                ((x[-1] - x[0]) / parts, thinned_band(*self._levels[-1][1], (x[0], x[-1]), parts))
            )

    def count(self, span: tuple[float, float]) -> int:
        return int(np.ptp(np.searchsorted(self.x, span)))

    def within(self, span: tuple[float, float], columns: int) -> Points:
        """The least and the greatest value in each of `columns` equal parts of the span."""
        fine_enough = (band for width, band in reversed(self._levels) if width * columns <= span[1] - span[0])
        x, least, greatest = thinned_band(*next(fine_enough), span, columns)
        return np.repeat(x, 2), np.column_stack([least, greatest]).ravel()


@dataclass(frozen=True, eq=False)
class Trend:
    """`removed` has the raw readings that cleaning changed, joined to their neighbours."""

    name: str
    line: Line
    removed: Line | None
    faults: dict[Fault, Spans]

    def value_at(self, position: float) -> float:
        """The latest reading; NaN within a gap, and beyond the ends of the line."""
        x, y = self.line.x, self.line.y
        row = int(np.searchsorted(x, position, "right")) - 1
        if row < 0 or (x[row] < position and (row + 1 == len(x) or np.isnan(y[row + 1]))):
            return np.nan
        return float(y[row])

    def faults_at(self, position: float) -> list[Fault]:
        return [
            fault
            for fault, (first, last) in self.faults.items()
            if np.any((first <= position) & (position <= last))
        ]


def trend_of(prepared: PreparedData, name: str) -> Trend:
    cleaned, timeline = prepared.cleaned(name), prepared.timeline
    faults, near = {}, np.zeros(len(cleaned.values), dtype=bool)
    for fault, rows in cleaned.marks.items():
        marked = np.zeros_like(near)
        marked[rows] = True
        faults[fault] = spans_of(marked, timeline)
        near[np.clip([rows - 1, rows, rows + 1], 0, len(near) - 1)] = True
    line = _line(timeline, cleaned.values)
    if not faults:
        return Trend(name, Line(*line), None, faults)
    # An error code of 1e30 only needs to point off the plot.
    low, high = _extremes(line[1])
    reach = 3 * (high - low) + 1
    raw = np.where(near, np.clip(prepared.raw(name), low - reach, high + reach), np.nan)
    return Trend(name, Line(*line), Line(*_line(timeline, raw)), faults)


def spans_of(raw_mask: BoolArray, timeline: Timeline) -> Spans:
    starts, stops = true_runs(raw_mask)
    return timeline.positions[starts], timeline.positions[stops - 1]


def covered(spans: Spans, view: tuple[float, float], columns: int) -> BoolArray:
    """Which of `columns` equal parts of the view a stretch touches, so that even one row stays visible."""
    edges = np.linspace(*view, columns + 1)
    return np.searchsorted(spans[0], edges[1:], "right") > np.searchsorted(spans[1], edges[:-1])


def moved_span(
    span: tuple[float, float], shift: float, factor: float, extent: tuple[float, float]
) -> tuple[float, float]:
    """The span moved by a share of its width and widened by a factor, but kept within the extent."""
    width = min(max(factor * (span[1] - span[0]), 1), extent[1] - extent[0])
    start = min(max((span[0] + span[1] - width) / 2 + shift * width, extent[0]), extent[1] - width)
    return start, start + width


def steady_range(lines: Sequence[Points], present: Sequence[float]) -> tuple[float, float]:
    """An axis range for the lines: the `present` one, if it still suits them."""
    low, high = _extremes(np.concatenate([y for _, y in lines]))
    bottom, top = present
    if np.isnan(low) or (bottom <= low and high <= top and high - low > _FILLED_SHARE * (top - bottom)):
        return bottom, top
    margin = _MARGIN * (high - low) or 0.01 * abs(high) or 1
    return low - margin, high + margin


def _extremes(values: FloatArray) -> tuple[float, float]:
    return float(np.fmin.reduce(values, initial=np.nan)), float(np.fmax.reduce(values, initial=np.nan))


def borders_of(prepared: PreparedData) -> tuple[float, float]:
    """The positions at which the validation and the test period begin."""
    rows = [prepared.periods.validation_start, prepared.periods.test_start]
    validation, test = prepared.timeline.prepared_positions.take(rows, mode="clip").tolist()
    return validation, test


def _line(timeline: Timeline, values: FloatArray) -> Points:
    """A tag that is logged less often than others is still one line, broken only at its own gaps."""
    rows = np.flatnonzero(np.isfinite(values))
    x, y = timeline.positions, values
    if len(rows) < len(values):
        x, y = x[rows], y[rows]
    if len(rows) < 2:
        return x, y
    spacing = np.diff(x)
    sample = sampled(spacing)
    usual = np.median(sample)
    even = np.mean(sample == usual) > 0.5
    gaps = np.flatnonzero(spacing > GAP_STEPS * (usual if even else np.quantile(sample, _GAP_QUANTILE))) + 1
    # Test points all start afresh, and would leave no line at all.
    if not timeline.time_axis and not timeline.raw_restarts.all():
        gaps = np.union1d(gaps, np.flatnonzero(timeline.raw_restarts[rows[1:]]) + 1)
    if len(gaps) == 0:
        return x, y
    return np.insert(x, gaps, (x[gaps - 1] + x[gaps]) / 2), np.insert(y, gaps, np.nan)


@dataclass(frozen=True, eq=False)
class Glance:
    """The share of raw rows without a value, the cleaned extremes and mean, and a trend scaled to 0..1."""

    missing: float
    low: float
    mean: float
    high: float
    line: Points


def glance_at(prepared: PreparedData, name: str, columns: int = 100) -> Glance:
    values = prepared.cleaned(name).values
    missing = float(np.isnan(prepared.raw(name)).mean())
    # By row, so that a few weeks far apart in time still fill the little room there is.
    x, y = thinned(np.linspace(0, 1, len(values)), values, (0, 1), columns)
    low, high = _extremes(y)
    scaled = (y - low) / (high - low) if high > low else y - low + 0.5
    mean = np.nan if np.isnan(low) else float(np.nanmean(prepared.standing(name)))
    return Glance(missing, low, mean, high, (x, scaled))
