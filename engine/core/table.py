"""A result as a table with typed columns. It is built once, and everything else only draws it.

The drawers are `Table.draw` in the window, `Sheet.draw` in a workbook, and `engine.api.tables` for commands.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum, auto
from typing import Literal, Self

from engine.core.text import figure, with_unit

Tone = Literal["good", "warning", "bad", "muted"]
Plain = str | float | datetime | None
"""None and NaN are not known. They are drawn as an empty cell, and never as zero."""


class Kind(Enum):
    """What a column holds, and so how it is written."""

    TEXT = auto()
    COUNT = auto()  # 1,250
    NUMBER = auto()  # A result, to four significant digits.
    SETTING = auto()  # A number that the user typed, with all its digits.
    HOURS = auto()  # 1,250.5
    PERCENT = auto()  # 99.5, for the value 99.5.
    CHANGE = auto()  # +12.5%, for the share 0.125.
    MOMENT = auto()  # 2025-03-14 08:00

    @property
    def is_numeric(self) -> bool:
        return self not in (Kind.TEXT, Kind.MOMENT)


_FORMATS = {
    Kind.COUNT: ",.0f",
    Kind.SETTING: ".15g",
    Kind.HOURS: ",.1f",
    Kind.PERCENT: ".1f",
    Kind.CHANGE: "+.1%",
    Kind.MOMENT: "%Y-%m-%d %H:%M",
}


@dataclass(frozen=True)
class Marked:
    """A value with more to say: a verdict, a guess, a sum that lacks a part.

    Scripts get `value`. People read `text` in its place, where there is one, and `note` on pointing at it.
    An empty `text` shows them nothing.
    """

    value: Plain
    text: str | None = None
    tone: Tone | None = None
    note: str = ""


Row = Mapping[str, Plain | Marked]
"""Values by their columns' keys. One that is left out is not known."""


@dataclass(frozen=True)
class Column:
    """`key` is its identity for code and JSON, and `heading` is only for people.

    In the window, a value can be typed where the column is `editable`, and picked from its `choices`.
    `note` is shown for each cell without one of its own.
    """

    key: str
    heading: str
    kind: Kind = Kind.TEXT
    unit: str = ""
    editable: bool = False
    choices: tuple[str, ...] = ()
    note: str = ""

    @property
    def title(self) -> str:
        return with_unit(self.heading, "%" if self.kind is Kind.PERCENT else self.unit)

    def cell(self, row: Row) -> Marked:
        """This column's value in the row, with None for all that is not known."""
        found = row.get(self.key)
        cell = found if isinstance(found, Marked) else Marked(found)
        unknown = isinstance(cell.value, float) and not math.isfinite(cell.value)
        return replace(cell, value=None) if unknown else cell

    def text(self, row: Row) -> str:
        cell = self.cell(row)
        if cell.text is not None:
            return cell.text
        if cell.value is None or isinstance(cell.value, str):
            return cell.value or ""
        if self.kind in _FORMATS or isinstance(cell.value, datetime):
            return format(cell.value, _FORMATS[self.kind])
        return figure(cell.value)


@dataclass(frozen=True)
class ResultTable:
    """`total` stands below the rows, and is not one of them."""

    columns: Sequence[Column]
    rows: Sequence[Row]
    total: Row | None = None

    @property
    def keys(self) -> list[str]:
        return [column.key for column in self.columns]

    @property
    def titles(self) -> list[str]:
        return [column.title for column in self.columns]

    @property
    def all_rows(self) -> Sequence[Row]:
        return self.rows if self.total is None else [*self.rows, self.total]

    def only(self, *keys: str) -> Self:
        """With these columns, in this order."""
        return replace(self, columns=[self.columns[self.keys.index(key)] for key in keys])

    def without(self, *keys: str) -> Self:
        return self.only(*(key for key in self.keys if key not in keys))

    def without_empty(self) -> Self:
        """Without the columns that have nothing to show."""
        return self.only(*(column.key for column in self.columns if any(map(column.text, self.all_rows))))
