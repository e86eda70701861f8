"""Telling from a tag's readings that it is a result of the target and not a cause."""

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.data.delays import MOST_ROWS, moves, smoothed
from engine.data.relations import correlation
from engine.data.tags import Quantity, Tag
from engine.data.timeline import Timeline, rows_text

_COPY_CORRELATION = 0.99999
_NEAR_COPY_CORRELATION = 0.999
_LONGEST_LEAD = 120


def sign_of_leak(values: FloatArray, target: FloatArray, timeline: Timeline) -> str | None:
    """What gives the tag away on these first rows of the timeline, if anything does."""
    return _sign(abs(correlation(values, target)), values, target, timeline)


def reason_to_leave_out(tag: Tag, values: FloatArray, target: FloatArray, timeline: Timeline) -> str | None:
    """A tag that is known to be a cause may trail the target for its slow sensor, and is only warned of."""
    likeness = abs(correlation(values, target))
    if likeness > _COPY_CORRELATION:
        return "it is a copy of the target"
    return _sign(likeness, values, target, timeline) if tag.quantity is Quantity.UNKNOWN else None


def _sign(likeness: float, values: FloatArray, target: FloatArray, timeline: Timeline) -> str | None:
    if likeness > _NEAR_COPY_CORRELATION:
        return "it is all but a copy of the target"
    recent = slice(max(len(target) - MOST_ROWS, 0), len(target))
    if rows := _trailing_rows(values[recent], target[recent], timeline.restarts[recent]):
        return f"it follows the target by about {rows_text(rows, timeline.step_s)} instead of causing it"
    return None


def _trailing_rows(values: FloatArray, target: FloatArray, restarts: BoolArray) -> int:
    """By how many rows a tag's moves clearly come after the target's; 0 if they do not."""
    reach = min(_LONGEST_LEAD, len(target) // 10)
    if reach < 5:
        return 0
    size = 2 * len(target)
    first, second = (np.fft.rfft(smoothed(moves(series, restarts), 0.5), size) for series in (values, target))
    own = [np.fft.irfft(np.abs(spectrum) ** 2, size)[:reach] for spectrum in (first, second)]
    if min(own[0][0], own[1][0]) <= 0:
        return 0
    crossed = np.abs(np.fft.irfft(first * second.conj(), size)) / np.sqrt(own[0][0] * own[1][0])
    after, before = crossed[1:reach], max(crossed[0], crossed[-reach:].max())
    # Bartlett's variance of a cross-correlation between unrelated series that are each autocorrelated.
    chance = np.sqrt(max(2 * (own[0] @ own[1]) / (own[0][0] * own[1][0]) - 1, 1) / len(target))
    return int(np.argmax(after)) + 1 if after.max() > max(0.2, 5 * chance, 1.15 * before) else 0
