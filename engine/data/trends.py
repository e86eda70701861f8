"""Tags as lines to draw, with the stretches that cleaning marked or that are left out."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, true_runs
from engine.core.thinning import thinned
from engine.data.preparing import Prepared
from engine.data.recipe import Fault
from engine.data.timeline import GAP_STEPS, Timeline

Line = tuple[FloatArray, FloatArray]
"""Positions and values, with NaN where the line is broken."""

Spans = tuple[FloatArray, FloatArray]
"""The first and the last position of each stretch."""


@dataclass(frozen=True, eq=False)
class Trend:
    """`removed` has the raw readings that cleaning changed, joined to their neighbours."""

    name: str
    line: Line
    removed: Line | None
    faults: dict[Fault, Spans]

    def value_at(self, position: float) -> float:
        """The last reading up to a position; NaN in a gap."""
        row = np.searchsorted(self.line[0], position, "right") - 1
        return float(self.line[1][row]) if row >= 0 else np.nan

    def faults_at(self, position: float) -> list[Fault]:
        return [
            fault
            for fault, (first, last) in self.faults.items()
            if np.any((first <= position) & (position <= last))
        ]


def trend_of(prepared: Prepared, name: str) -> Trend:
    cleaned, timeline = prepared.cleaned(name), prepared.timeline
    faults, near = {}, np.zeros(len(cleaned.values), dtype=bool)
    for fault, rows in cleaned.marks.items():
        marked = np.zeros_like(near)
        marked[rows] = True
        faults[fault] = spans_of(marked, timeline)
        near[np.clip([rows - 1, rows, rows + 1], 0, len(near) - 1)] = True
    line = _line(timeline, cleaned.values)
    if not faults:
        return Trend(name, line, None, faults)
    # An error code of 1e30 only needs to point off the plot.
    low, high = (np.fmin.reduce(line[1]), np.fmax.reduce(line[1])) if len(line[1]) else (0, 0)
    reach = 3 * (high - low) + 1
    raw = np.where(near, np.clip(prepared.raw(name), low - reach, high + reach), np.nan)
    return Trend(name, line, _line(timeline, raw), faults)


def spans_of(raw_mask: BoolArray, timeline: Timeline) -> Spans:
    starts, stops = true_runs(raw_mask)
    return timeline.positions[starts], timeline.positions[stops - 1]


def visible_spans(spans: Spans, view: tuple[float, float], least: float) -> Spans:
    """The stretches in view, each at least `least` wide. Those that then touch become one."""
    shown = slice(np.searchsorted(spans[1], view[0] - least), np.searchsorted(spans[0], view[1] + least))
    starts, ends = spans[0][shown] - least / 2, spans[1][shown] + least / 2
    apart = np.flatnonzero(starts[1:] > ends[:-1])
    return np.append(starts[:1], starts[apart + 1]).clip(*view), np.append(ends[apart], ends[-1:]).clip(*view)


def borders_of(prepared: Prepared) -> tuple[float, float]:
    """The positions at which the validation and the test period begin."""
    rows = [prepared.periods.validation_start, prepared.periods.test_start]
    validation, test = prepared.timeline.prepared_positions.take(rows, mode="clip").tolist()
    return validation, test


def _line(timeline: Timeline, values: FloatArray) -> Line:
    """A tag that is logged less often than others is still one line, broken only at its own gaps."""
    rows = np.flatnonzero(np.isfinite(values))
    x, y = (
        (timeline.positions, values) if len(rows) == len(values) else (timeline.positions[rows], values[rows])
    )
    if len(rows) < 2:
        return x, y
    spacing = np.diff(x)
    sample = spacing[:: 1 + len(spacing) // 20_000]
    usual = np.median(sample)
    even = np.mean(sample == usual) > 0.5
    gaps = np.flatnonzero(spacing > GAP_STEPS * (usual if even else np.quantile(sample, 0.99))) + 1
    if not timeline.time_axis:
        gaps = np.union1d(gaps, np.flatnonzero(timeline.raw_restarts[rows[1:]]) + 1)
    return (np.insert(x, gaps, x[gaps - 1]), np.insert(y, gaps, np.nan)) if len(gaps) else (x, y)


@dataclass(frozen=True, eq=False)
class Glance:
    """The share of raw rows without a value, the cleaned extremes, and a trend scaled to 0..1 both ways."""

    missing: float
    low: float
    high: float
    line: Line


def glance_at(prepared: Prepared, name: str, columns: int = 100) -> Glance:
    values = prepared.cleaned(name).values
    missing = float(np.isnan(prepared.raw(name)).mean())
    x, y = _line(prepared.timeline, values)
    if len(x) == 0:
        return Glance(missing, np.nan, np.nan, (x, y))
    first, last = prepared.timeline.extent
    x, y = thinned(x, y, (first, last), columns)
    low, high = float(np.fmin.reduce(y)), float(np.fmax.reduce(y))
    scaled = (y - low) / (high - low) if high > low else y - low + 0.5
    return Glance(missing, low, high, ((x - first) / (last - first or 1), scaled))
