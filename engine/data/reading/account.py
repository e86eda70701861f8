"""What the reader has found in a file so far, and what it has done to it."""

from dataclasses import dataclass, field

from engine.core.errors import InputError
from engine.data.reading.numbers import Cell
from engine.data.reading.options import ImportOptions
from engine.data.reading.summary import Missing, Note


@dataclass
class Account:
    """Filled in while one file is read. It outlives an error, so the preview can show how far reading got.

    `found` holds the choices that were made, by the user or the reader.
    """

    file: str
    source: str = ""
    problem: InputError | None = None
    sheets: tuple[str, ...] = ()
    head: list[list[Cell]] = field(default_factory=list)
    found: ImportOptions = field(default_factory=ImportOptions)
    notes: list[Note] = field(default_factory=list)
    missing: list[Missing] = field(default_factory=list)

    def reset(self, source: str) -> None:
        """Begin the file, perhaps for the second time."""
        self.source, self.problem = source, None
        self.found, self.notes, self.missing = ImportOptions(), [], []

    def note(self, kind: str, count: int, message: str, *, warning: bool = False) -> None:
        """Record that something was done `count` times. Nothing is recorded for zero."""
        if count:
            self.notes.append(Note(kind, int(count), message, self.file, warning))
