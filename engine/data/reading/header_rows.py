"""Telling which of the rows above the data holds the names, the units and the descriptions."""

import re
from dataclasses import dataclass

from engine.data.reading.cells import Kind
from engine.data.reading.options import ImportOptions
from engine.data.reading.structure import Structure
from engine.data.reading.words import (
    CLOCK_NAME,
    DESCRIPTION_NAME,
    DETAIL,
    TAG_NAME,
    TIME_NAME,
    UNIT,
    UNIT_NAME,
)

_LONGEST_UNKNOWN_UNIT = 8


@dataclass(frozen=True)
class HeaderRows:
    """`rows` are those above the data that are not blank, by their numbers. `columns` hold no times."""

    structure: Structure
    rows: dict[int, list[str]]
    columns: list[int]

    def choose(self, options: ImportOptions) -> tuple[int, int, int]:
        """The numbers of the rows with names, units and descriptions, 0 for none."""
        if options.header_row == 0:
            return 0, options.unit_row or 0, options.description_row or 0
        said_units = [n for n in self._captioned(UNIT_NAME) if self._unit_share(n) > 0.2]
        units = [n for n in reversed(self.rows) if self._unit_share(n) >= 0.5]
        descriptions = self._captioned(DESCRIPTION_NAME)
        taken = {*said_units, *units, *descriptions, options.unit_row, options.description_row}
        free = [n for n in self.rows if n not in taken]
        names = options.header_row or self._names_row(free)

        below = [n for n in free if n > names > 0 and self._is_text(n)]
        short = [n for n in below if max(map(len, self._cells(n))) <= _LONGEST_UNKNOWN_UNIT]
        units = said_units + [n for n in units if n > names] + [n for n in short if not self._caption(n)]
        unit_row = next((n for n in units if n != names), 0) if options.unit_row is None else options.unit_row
        if names - 1 in free and len(self.columns) > 1 and not self._caption(names - 1):
            below.append(names - 1)
        descriptions += [n for n in below if self._spans(n) and self._varies(n) and self._is_text(n)]
        description_row = next((n for n in descriptions if n not in (names, unit_row)), 0)
        return (
            names,
            unit_row,
            description_row if options.description_row is None else options.description_row,
        )

    def _names_row(self, free: list[int]) -> int:
        best = max(free, key=lambda number: self._merit(number, free), default=0)
        if not (best and (self._spans(best) or self._clock_merit(best))):
            # Tags may be named like units: T, F, P.
            best = max(self.rows, key=lambda number: self._merit(number, list(self.rows)), default=0)
        if not best or self._spans(best) or self._clock_merit(best):
            return best
        is_title = sum(map(bool, self.rows[best])) == 1 and len(self.structure.used_columns) > 2
        return 0 if is_title or Kind.STAMP in self._kinds(best) else best

    def _merit(self, number: int, candidates: list[int]) -> tuple[int, ...]:
        """How well a row serves as the names. Each test decides only where those before it tie."""
        kinds = self._kinds(number)
        clock = self._clock_merit(number)
        # Tags may be numbered, but then the clock's column still has a name.
        wordy = 2 * kinds.count(Kind.NUMBER) <= len(kinds) or clock == 2
        if not (self._spans(number) and wordy and Kind.STAMP not in kinds):
            return 0, Kind.TEXT in kinds, number
        adjoins = all(later in self.rows for later in range(number, max(candidates)))
        if not self._varies(number):
            return 1, adjoins, False, number  # The lower row of a merged header holds the names.
        heads_a_tag_list = any(map(DESCRIPTION_NAME.fullmatch, self._cells(number)))
        says_so = number in self._captioned(TAG_NAME) and not heads_a_tag_list
        is_detail = bool(DETAIL.fullmatch(self.rows[number][0]))
        fills = sum(map(bool, self.rows[number])) >= len(self.structure.used_columns)
        return 1, adjoins, True, says_so, clock, not is_detail, fills, -number

    def _clock_merit(self, number: int) -> int:
        """2 where the row has 'Time' or the like, 1 where it has a name such as 'TimeString'."""
        cells = [cell for cell in self.rows[number] if len(cell) <= 25 and not DETAIL.fullmatch(cell)]
        return 2 if any(map(CLOCK_NAME.fullmatch, cells)) else int(any(map(TIME_NAME.search, cells)))

    def _caption(self, number: int) -> str:
        """What a row says of itself in the clock's column, such as 'Unit'."""
        first = min(self.structure.used_columns, default=0)
        return "" if first in self.columns else self.rows[number][first].rstrip(": ")

    def _captioned(self, pattern: re.Pattern[str]) -> list[int]:
        return [number for number in self.rows if pattern.fullmatch(self._caption(number))]

    def _cells(self, number: int) -> list[str]:
        return [self.rows[number][column] for column in self.columns]

    def _kinds(self, number: int) -> list[Kind]:
        return [self.structure.kinds[number - 1][column] for column in self.columns]

    def _spans(self, number: int) -> bool:
        return sum(map(bool, self._cells(number))) > 0.8 * len(self.columns)

    def _varies(self, number: int) -> bool:
        return 2 * len(set(self._cells(number))) > len(self.columns)

    def _is_text(self, number: int) -> bool:
        return Kind.TEXT in self._kinds(number) and Kind.NUMBER not in self._kinds(number)

    def _unit_share(self, number: int) -> float:
        units = [unit for cell in self._cells(number) if (unit := bare_unit(cell))]
        return sum(bool(UNIT.fullmatch(unit)) for unit in units) / max(len(units), 1)


def bare_unit(cell: str) -> str:
    """The unit without its brackets, and nothing for a dash."""
    bare = cell[1:-1].strip() if cell[:1] + cell[-1:] in ("()", "[]", "（）") else cell
    return bare if bare.strip("-–—/") else ""
