"""Finding what separates the columns of a text file."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from engine.data.reading.cells import Kind, kind_of

# Runs of two spaces, which leave names with a space whole; any space but those within a stamp; any space.
_GAPS = (
    re.compile(r"\s{2,}|\t"),
    re.compile(r'\s+(?!\s|\d\d?:\d\d|[AaPp][Mm]\b)(?=(?:[^"]*"[^"]*")*[^"]*$)'),
    re.compile(r'\s+(?!\s|[AaPp][Mm]\b)(?=(?:[^"]*"[^"]*")*[^"]*$)'),
)


@dataclass(frozen=True)
class Dialect:
    """Columns that are set apart by spaces have a `gap`, which is turned into tabs before splitting."""

    separator: str
    gap: re.Pattern[str] | None = None

    @property
    def delimiter(self) -> str:
        return "\t" if self.gap else self.separator

    def delimited(self, lines: Iterable[str]) -> Iterable[str]:
        gap = self.gap
        return (gap.sub("\t", line.strip()) + "\n" for line in lines) if gap else lines

    def split(self, lines: Iterable[str]) -> Iterator[list[str]]:
        return csv.reader(self.delimited(lines), delimiter=self.delimiter, skipinitialspace=True)


def find_dialect(lines: list[str], separator: str | None = None) -> Dialect:
    """The dialect that makes the most regular table of `lines`.

    `csv.Sniffer` will not do: title rows mislead it, and so do decimal commas.
    """
    spaced = [Dialect(" ", gap) for gap in _GAPS]
    if separator not in (None, " "):
        return Dialect(str(separator))
    lines = [line for line in lines if line.strip()]
    if separator:
        return max(spaced, key=lambda dialect: _merit(dialect, lines))
    # Commas and spaces also occur within cells, so they lose a tie.
    candidates = [Dialect(mark) for mark in "\t;|," if any(mark in line for line in lines)]
    if not any(
        2 * sum(dialect.separator in line for line in lines) > len(lines) for dialect in candidates[:-1]
    ):
        candidates += [dialect for dialect in spaced if _holds_values(dialect, lines)]
    alone = (Kind.NUMBER, Kind.STATUS)
    if (
        len(lines) > 1
        and re.fullmatch(r"[^,;|\t]*", lines[0])
        and all(kind_of(line) in alone and "\t" not in line for line in lines[1:])
    ):
        return Dialect(";")  # One column, whose commas are within numbers.
    return max(candidates, key=lambda dialect: _merit(dialect, lines), default=Dialect(","))


def _merit(dialect: Dialect, lines: list[str]) -> float:
    """The share of rows that are split, plus that of rows of the usual width, plus that of values."""
    rows = list(dialect.split(lines))
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0.0
    return (widths.total() + max(widths.values())) / len(rows) + _value_share(rows)


def _holds_values(dialect: Dialect, lines: list[str]) -> bool:
    rows = list(dialect.split(lines[-20:]))
    still_joined = sum(any("," in cell and kind_of(cell) is Kind.TEXT for cell in row) for row in rows)
    split = sum(len(row) > 1 for row in rows)
    return 2 * split > len(rows) > 2 * still_joined and _value_share(rows) >= 0.4


def _value_share(rows: list[list[str]]) -> float:
    kinds = Counter(kind_of(cell) for row in rows[-20:] for cell in row[:50] if cell)
    return (kinds[Kind.NUMBER] + kinds[Kind.STAMP]) / max(kinds.total(), 1)
