"""Recognising the tables that users bring beside their plant data."""

from contextlib import suppress
from pathlib import Path

from engine.core.errors import InputError
from engine.data.reading.cells import Kind, kind_of
from engine.data.reading.options import ImportOptions
from engine.data.reading.table import Table, read_table
from engine.data.reading.words import UNIT

_COLUMNS = {"a list of judgments": ("a", "b", "value"), "a list of indicators": ("criterion", "indicator")}
_LARGEST_BYTES = 2_000_000
_FEWEST_TAGS = 3


def known_table(path: Path, options: ImportOptions) -> tuple[str, Table] | None:
    """What the file is, in words, and its table; None where it is none of these."""
    with suppress(InputError, OSError):
        if path.stat().st_size > _LARGEST_BYTES:
            return None
        for kind, names in _COLUMNS.items():
            table = read_table(path, options, expect=names)
            if all(table.column(name) is not None for name in names):
                return kind, table
        if _is_tag_list(table := read_table(path, options, header=False)):
            return "a tag list", table
    return None


def _is_tag_list(table: Table) -> bool:
    """Text only, with a column of units."""
    if any(kind_of(cell) in (Kind.NUMBER, Kind.STAMP) for row in table.rows for cell in row):
        return False
    units = [sum(bool(UNIT.fullmatch(cell)) for cell in column) for column in zip(*table.rows, strict=True)]
    return max(units[1:], default=0) >= max(len(table.rows) / 2, _FEWEST_TAGS)
