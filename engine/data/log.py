"""A unit's log: the user's cause, action and note on a period, and the names that make periods a label.

It is kept beside the unit's data and not in it, so that no result depends on it and no import replaces it.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from uuid import uuid4

import numpy as np

from engine.core.errors import InputError
from engine.core.table import Column, Kind, Marked, ResultTable, Row
from engine.data.plant import PlantData
from engine.importing.dataset import Column as Label
from engine.importing.dataset import Dataset, name_key
from engine.plant.clock import moment_cell
from engine.plant.tag import Quantity
from engine.plant.timeline import clock_step_s, has_time_axis, positions_of

ALL_NAMES, OTHER_TIMES = "Named periods", "Other times"
_TEXTS = "name", "cause", "action", "note"
WRITTEN = tuple(Column(part, part.capitalize(), editable=True) for part in ("cause", "action", "note"))


@dataclass(frozen=True)
class LogEntry:
    """From position `start` up to `end`, which is infinite while the period goes on. `Log.draft` makes one.

    `tag` is what it was written about, and `pollutant` what that tag measured, if any. `stamps_at_end` is how
    the clock was read then. Rows without a clock are known again by each tag's `first_readings`.
    """

    start: float
    end: float = math.inf
    cause: str = ""
    action: str = ""
    note: str = ""
    name: str = ""
    tag: str = ""
    pollutant: Quantity | None = None
    stamps_at_end: bool = False
    first_readings: tuple[float, ...] = ()
    key: str = field(default_factory=lambda: uuid4().hex)

    @property
    def text(self) -> str:
        """All that was written, for a marker on a trend. Empty where nothing was."""
        return " · ".join(filter(None, (getattr(self, each) for each in _TEXTS)))


@dataclass(frozen=True, eq=False)
class Log:
    """The `saved` entries as they lie on the plant's rows today."""

    plant: PlantData
    saved: tuple[LogEntry, ...] = ()

    @cached_property
    def entries(self) -> tuple[LogEntry, ...]:
        """In order of time. Those on the rows of another file without a clock wait for that file."""
        return tuple(sorted(filter(None, map(self._placed, self.saved)), key=lambda entry: entry.start))

    @property
    def causes(self) -> list[str]:
        """Those used so far, to offer again."""
        return distinct(entry.cause for entry in self.saved)

    @property
    def names(self) -> list[str]:
        return distinct(entry.name for entry in self.entries)

    @property
    def table(self) -> ResultTable:
        """A row for each of the `entries`."""
        columns = [
            Column("start", "From", Kind.MOMENT),
            Column("end", "To", Kind.MOMENT),
            *(Column("tag", "Tag"), *WRITTEN, Column("name", "Name", editable=True)),
        ]
        return ResultTable(columns, [self._row(entry) for entry in self.entries])

    def _row(self, entry: LogEntry) -> Row:
        dated = not entry.first_readings
        end = entry.end - (not dated)  # The last row, as it is typed.
        return {
            "start": moment_cell(entry.start, dated),
            "end": Marked(None, "Goes on") if math.isinf(end) else moment_cell(end, dated),
            "tag": Marked(entry.tag or None, self.plant.recipe.title(entry.tag)),
            **{part: getattr(entry, part) or None for part in _TEXTS},
        }

    def touching(self, start: float, end: float, tag: str = "") -> list[LogEntry]:
        """The entries that overlap a period. With a `tag`, those about another pollutant are left out."""
        end = _some_length(start, end)
        overlapping = (entry for entry in self.entries if entry.start < end and start < entry.end)
        return [entry for entry in overlapping if not tag or self._concerns(entry, tag)]

    def draft(self, start: float, end: float = math.inf, tag: str = "") -> LogEntry:
        """The entry to fill in for a period: the one that it has already, or else an empty one."""
        end = _some_length(start, end)
        same = [each for each in self.touching(start, end, tag) if (each.start, each.end) == (start, end)]
        own = (each for each in same if each.tag == tag or not (same[1:] or (each.tag and tag)))
        return next(own, None) or LogEntry(
            start,
            end,
            tag=tag,
            pollutant=self._pollutant(tag),
            stamps_at_end=self.plant.dataset.stamps_at_end,
            first_readings=self._first_readings,
        )

    def with_entry(self, entry: LogEntry) -> tuple[LogEntry, ...]:
        """What to save, with the entry added or changed. One that says nothing is removed."""
        entry = replace(
            entry,
            cause=_as_before(entry.cause, (each.cause for each in self.saved if each.key != entry.key)),
            name=_as_before(entry.name, (each.name for each in self.saved if each.key != entry.key)),
            action=entry.action.strip(),
            note=entry.note.strip(),
        )
        if not -math.inf < entry.start < entry.end:
            raise InputError("The period must end after it begins.")
        taken = (ALL_NAMES, OTHER_TIMES, *(label.name for label in self.plant.dataset.labels))
        if name_key(entry.name) in map(name_key, taken):
            raise InputError(f"'{entry.name}' is a label already. Give the period another name.")
        return tuple(
            each for each in ({e.key: e for e in self.saved} | {entry.key: entry}).values() if each.text
        )

    @cached_property
    def labels(self) -> tuple[Label, ...]:
        """The imported labels, and one for each name, which sets its periods against the other times.

        Several names make one more, with a word for each. Where they overlap, the later start holds.
        """
        dataset, names = self.plant.dataset, self.names
        named = [self._label(name, [name]) for name in names]
        return (*dataset.labels, *named, *([self._label(ALL_NAMES, names)] if names[1:] else []))

    def _label(self, title: str, names: list[str]) -> Label:
        dataset, keys = self.plant.dataset, [name_key(name) for name in names]
        positions, codes = positions_of(dataset), np.full(len(dataset), float(len(names)))
        at_end = dataset.stamps_at_end and not self._first_readings
        for entry in self.entries:
            if name_key(entry.name) in keys:
                first, stop = positions.searchsorted([entry.start, entry.end], "right" if at_end else "left")
                codes[first:stop] = keys.index(name_key(entry.name))
        return Label(title, codes, words=(*names, OTHER_TIMES))

    def _concerns(self, entry: LogEntry, tag: str) -> bool:
        """A tag with a limit of its own is a matter of its own. A damper's note bears on every pollutant."""
        limited, pollutant = {limit.tag for limit in self.plant.permit.limits}, self._pollutant(tag)
        if entry.tag == tag or {entry.tag, tag} <= limited:
            return entry.tag == tag
        return entry.pollutant in (None, pollutant) or (pollutant is None and tag not in limited)

    def _pollutant(self, tag: str) -> Quantity | None:
        recipe = self.plant.recipe
        return (
            recipe.tag(tag).quantity if tag in recipe.names and recipe.tag(tag).quantity.is_emission else None
        )

    @cached_property
    def _first_readings(self) -> tuple[float, ...]:
        """Empty where positions are times."""
        return () if has_time_axis(self.plant.dataset) else _first_readings(self.plant.dataset)

    def _placed(self, entry: LogEntry) -> LogEntry | None:
        dataset, own, present = self.plant.dataset, set(entry.first_readings), set(self._first_readings)
        if own:
            # A unit that was split off has some of the tags, and a joined one has more.
            return entry if present and (own <= present or present <= own) else None
        if dataset.time is None:
            return None
        if present:
            # Recordings that overlap in time were appended since, and now go by row.
            first, stop = (
                np.maximum.accumulate(dataset.seconds).searchsorted([entry.start, entry.end]).tolist()
            )
            end = entry.end if math.isinf(entry.end) else stop
            return replace(entry, start=first, end=end, first_readings=self._first_readings)
        if entry.stamps_at_end == dataset.stamps_at_end:
            return entry
        # Each row now stands for the time on the other side of its stamp, and the entry goes with its rows.
        shift_s = (clock_step_s(dataset.time) or 0) * (-1 if dataset.stamps_at_end else 1)
        return replace(
            entry, start=entry.start + shift_s, end=entry.end + shift_s, stamps_at_end=dataset.stamps_at_end
        )


def distinct(texts: Iterable[str]) -> list[str]:
    """Texts that differ only in case or spaces are one, as it was first written."""
    first: dict[str, str] = {}
    for text in filter(None, texts):
        first.setdefault(name_key(text), text)
    return list(first.values())


def _some_length(start: float, end: float) -> float:
    """A rolling mean may exceed at a single moment, which counts as a second or a row."""
    return end + 1 if end == start else end


def _as_before(typed: str, earlier: Iterable[str]) -> str:
    return next((text for text in earlier if name_key(text) == name_key(typed)), " ".join(typed.split()))


def _first_readings(dataset: Dataset) -> tuple[float, ...]:
    firsts = np.array([column.values[np.isfinite(column.values).argmax()] for column in dataset.columns])
    return tuple(np.unique(np.nan_to_num(firsts)).tolist())
