"""The account of an import: every row and value that was left out or reinterpreted is counted here."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from engine.core.text import counted, listed, quoted
from engine.data.dataset import Dataset
from engine.data.reading.durations import format_duration
from engine.data.reading.options import ImportOptions

_ROWS_FOR_STEP = 100_000


@dataclass(frozen=True)
class Note:
    """Something that the reader did to `count` rows, columns or values. `kind` is a key for scripts."""

    kind: str
    count: int
    message: str
    file: str = ""
    warning: bool = False


@dataclass(frozen=True)
class Missing:
    """How many of a tag's values became missing for one reason: a status text or a quality flag."""

    tag: str
    reason: str
    count: int


@dataclass(frozen=True)
class ImportSummary:
    """`files` are names without their folders, since a project is passed on to other people."""

    files: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()
    missing: tuple[Missing, ...] = ()

    def lines(self) -> list[str]:
        """The whole account in sentences, warnings first."""
        others = [self._sentence(note) for note in self.notes if not note.warning]
        return [*self.warnings(), *self._missing_lines(), *others]

    def warnings(self) -> list[str]:
        """The sentences that the user should not overlook."""
        return [self._sentence(note) for note in self.notes if note.warning]

    def _sentence(self, note: Note) -> str:
        return f"{note.file}: {note.message}" if note.file and len(self.files) > 1 else note.message

    def _missing_lines(self) -> list[str]:
        if not self.missing:
            return []
        reasons: Counter[str] = Counter()
        for entry in self.missing:
            reasons[entry.reason] += entry.count
        kinds = listed((f"{count:,} × '{reason}'" for reason, count in reasons.most_common()), most=10)
        tags = quoted(dict.fromkeys(entry.tag for entry in self.missing), most=4)
        return [f"{counted(reasons.total(), 'value')} of {tags} became missing: {kinds}."]


@dataclass(frozen=True, eq=False)
class Import:
    """The data, the options to remember for the next file, and the account of the reading."""

    dataset: Dataset
    options: ImportOptions
    summary: ImportSummary


def describe(dataset: Dataset) -> str:
    """'1,440 rows of 3 tags, from 2024-03-14 00:00 to 2024-03-14 23:59, every 1 min.'"""
    size = f"{counted(len(dataset), 'row')} of {counted(len(dataset.columns), 'tag')}"
    if dataset.time is None:
        step = f"every {format_duration(dataset.interval_s)}" if dataset.interval_s else "without a clock"
        return f"{size}, {step}."
    start, end = (str(time).replace("T", " ") for time in np.datetime_as_string(dataset.time[[0, -1]], "m"))
    steps_ms = np.diff(dataset.time[:_ROWS_FOR_STEP]).astype(np.int64)
    step = f", every {format_duration(float(np.median(steps_ms)) / 1000)}" if len(steps_ms) else ""
    return f"{size}, from {start} to {end}{step}."
