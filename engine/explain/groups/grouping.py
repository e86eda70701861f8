"""The ways to divide a unit's rows into groups: by a label, a code, the clock, the mills or the ramps."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray, IntArray, sampled
from engine.core.constants import DAY_S, HOUR_S
from engine.core.errors import InputError
from engine.core.series import finite
from engine.core.text import quoted
from engine.data.log import Log
from engine.explain.rows import UnitRows, unit_rows
from engine.importing.dataset import name_key
from engine.plant.tag import Tag
from engine.plant.timeline import parse_span

MILLS, RAMP, SHIFT, HOUR, WEEKDAY = "mills", "ramp", "shift", "hour", "weekday"
USUAL_SHIFTS = (6.0, 14.0, 22.0)
"""The hours at which shifts begin, where no label shows them."""

_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_EPOCH_DAY = 3  # 1 January 1970 was a Thursday.
_MOST_CODES = 12  # A tag with no more values than this is a code, such as a fuel's number.
_RARE, _CODED = 0.005, 0.9  # Shares of the rows. A mean across a change of code is none of its values.
_MOST_GROUPS = 500  # More than a cargo a day for a year.
_HANDOVER_S = 900.0  # Shifts begin on a quarter of an hour.
_MOST_SHIFTS, _ON_TIME = 4, 0.8  # A crew's label makes this share of its changes at so few times of day.


@dataclass(frozen=True, eq=False)
class Grouping:
    """`codes` give each slot's place in `names`, or -1. The groups are told by the `tags`, if by any."""

    by: str
    title: str
    names: tuple[str, ...]
    codes: IntArray
    tags: tuple[Tag, ...] = ()


def groupings(log: Log) -> dict[str, str]:
    """What the unit's rows can be grouped by, each with its title."""
    rows, plant = unit_rows(log.plant), log.plant
    found = {label.name: label.name for label in log.labels}
    clocked = {SHIFT: "Shift", HOUR: "Hour", WEEKDAY: "Weekday"} if rows.clock.dated else {}
    found |= {by: title for by, title in clocked.items() if by not in found}
    found |= {MILLS: "Mills in service"} if rows.mills else {}
    found |= {RAMP: "Ramp"} if rows.load_tag else {}
    for tag in rows.described.tags:
        column = plant.dataset.find(tag.name)
        if len(_codes(column.values if column else rows.values(tag.name))) > 1:
            found.setdefault(tag.name, tag.title)
    if not found:
        raise InputError("The rows have no label, clock or load to group them by. Name a period first.")
    return found


def grouping_of(log: Log, typed: str, shifts: Sequence[float] = ()) -> Grouping:
    """`shifts` are the hours at which they begin. A label that is spelt just so goes first."""
    rows, offered, column = unit_rows(log.plant), groupings(log), log.plant.dataset.find(typed)
    meant = [typed, name_key(typed), *(by for by in offered if name_key(by) == name_key(typed))]
    unprefixed = [by for by in offered if name_key(by).endswith(name_key(typed))]  # Without the unit's name.
    meant += [column.name] if column else unprefixed * (len(unprefixed) == 1)
    if (by := next((each for each in meant if each in offered), None)) is None:
        raise InputError(f"The rows cannot be grouped by '{typed}'. They can by {quoted(offered, 20)}.")
    wall, tags = rows.clock.wall, tuple[Tag, ...]()
    names: Sequence[str]
    if label := next((each for each in log.labels if each.name == by), None):
        names, codes = label.words, rows.clock.placed(label.values)
    elif by == SHIFT:
        names, codes = _shifts(wall, shifts or _shifts_shown(log, rows) or USUAL_SHIFTS)
    elif by == HOUR:
        names, codes = [f"{hour:02}" for hour in range(24)], wall // HOUR_S % 24
    elif by == WEEKDAY:
        names, codes = _DAYS, (wall // DAY_S + _EPOCH_DAY) % 7
    elif by == RAMP:
        names, codes = ("up", "steady", "down"), 1 - np.trunc(rows.ramp.clip(-1, 1))
    elif by == MILLS:
        patterns, codes = numbered(np.where(settled_pattern(rows) > 0, rows.pattern, np.nan))
        names, tags = [pattern_name(rows.mills, int(each)) for each in patterns], rows.mills
    else:
        values = rows.values(by)
        values, codes = numbered(np.where(np.isin(values, _codes(values)), values, np.nan))
        names, tags = [f"{each:.15g}" for each in values], (log.plant.recipe.tag(by),)
    if len(names) > _MOST_GROUPS:
        raise InputError(
            f"'{offered[by]}' has {len(names):,} values. At most {_MOST_GROUPS} can be compared."
        )
    known = rows.in_use & np.isfinite(codes)
    return Grouping(by, offered[by], tuple(names), np.where(known, codes, -1).astype(np.int64), tags)


def _codes(values: FloatArray) -> FloatArray:
    """The few values that a tag takes, or none if it is no code."""
    distinct, counts = np.unique(sampled(finite(values)), return_counts=True)
    usual = counts >= _RARE * counts.sum()
    is_code = usual.sum() <= _MOST_CODES and counts[usual].sum() >= _CODED * counts.sum()
    return np.asarray(distinct[usual & is_code])


def numbered(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The distinct values in order, and each slot's place among them; NaN where it has none."""
    distinct = np.unique(finite(values))
    return distinct, np.where(np.isfinite(values), distinct.searchsorted(values), np.nan)


def settled_pattern(rows: UnitRows) -> IntArray:
    """The mills in service, and 0 during a change and on the slots that are not in use."""
    return np.where(rows.in_use & ~rows.mill_change, rows.pattern, 0)


def mills_in(mills: Sequence[Tag], pattern: int) -> tuple[Tag, ...]:
    return tuple(tag for place, tag in enumerate(mills) if pattern >> place & 1)


def pattern_name(mills: Sequence[Tag], pattern: int) -> str:
    """Such as 'A+B+D': what is left of the mills' titles without the words that they all share."""
    words = {tag: re.findall(r"[A-Za-z]+|\d+|\S", tag.title) for tag in mills}
    shared = set.intersection(*map(set, words.values()))
    own = ("".join(w for w in words[tag] if w not in shared) or tag.title for tag in mills_in(mills, pattern))
    return "+".join(sorted(own, key=lambda name: (len(name), name)))


def parse_shifts(text: str) -> list[float]:
    """The hours in such as '6 14 22' or '06:30, 18:30'."""
    times = [re.fullmatch(r"(\d\d?)(?::([0-5]\d))?", each) for each in re.findall(r"[^\s,;]+", text)]
    if not all(times):
        raise InputError(f"'{text}' are not times of day. Type when the shifts begin, like 6 14 22:30.")
    return [int(time[1]) + int(time[2] or 0) / 60 for time in times if time]


def parse_period(start: object, end: object, dated: bool) -> tuple[float, float]:
    """Either end may be None, for all the rows on that side."""
    first, stop = parse_span(start or end, end, dated) if start or end else (0, np.inf)
    return first if start else -np.inf, stop


def _shifts(wall: FloatArray, begins: Sequence[float]) -> tuple[list[str], FloatArray]:
    hours = sorted({hour % 24 for hour in begins})
    if len(hours) < 2 or not all(0 <= hour <= 24 for hour in begins):
        raise InputError("Give the hours at which two or more shifts begin, such as 6, 14 and 22.")
    times = ["{:02}:{:02}".format(*divmod(round(60 * hour), 60)) for hour in hours]
    names = [f"{start} to {end}" for start, end in zip(times, [*times[1:], times[0]], strict=True)]
    return names, (np.digitize(wall % DAY_S / HOUR_S, hours) - 1).astype(np.float64) % len(hours)


def _shifts_shown(log: Log, rows: UnitRows) -> list[float]:
    """The hours of the first label that changes at the same few times on most days, as the crew's does."""
    clock = rows.clock
    for label in log.plant.dataset.labels:
        codes = clock.placed(label.values)
        changes = clock.wall[1:][np.abs(np.diff(codes)) > 0]
        quarters, counts = np.unique(
            np.round(changes / _HANDOVER_S) * _HANDOVER_S % DAY_S, return_counts=True
        )
        days = clock.seconds[np.isfinite(codes)].sum() / DAY_S
        regular = counts >= max(days / 2, 2)
        if 1 < regular.sum() <= _MOST_SHIFTS and counts[regular].sum() >= _ON_TIME * len(changes):
            return list(quarters[regular] / HOUR_S)
    return []
