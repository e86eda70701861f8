"""A table as a command gives it: aligned text for people, and records for scripts."""

from datetime import datetime
from itertools import zip_longest

from engine.core.table import Plain, ResultTable
from engine.core.text import display_width


def aligned(table: ResultTable) -> list[str]:
    """The headings, and the lines of each row. Numbers stand to the right of their column."""
    rows = ([column.text(row).split("\n") for column in table.columns] for row in table.all_rows)
    texts = [table.titles, *(line for row in rows for line in zip_longest(*row, fillvalue=""))]
    widths = [max(map(display_width, column)) for column in zip(*texts, strict=True)]

    def padded(text: str, place: int) -> str:
        room = " " * (widths[place] - display_width(text))
        return room + text if table.columns[place].kind.is_numeric else text + room

    return ["  ".join(padded(text, place) for place, text in enumerate(line)).rstrip() for line in texts]


def records(table: ResultTable) -> list[dict[str, Plain]]:
    """Each row's values by their keys, without the total."""
    return [{column.key: _for_json(column.cell(row).value) for column in table.columns} for row in table.rows]


def _for_json(value: Plain) -> Plain:
    return value.isoformat(timespec="seconds") if isinstance(value, datetime) else value
