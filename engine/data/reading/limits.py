"""The most that is read, chosen so that a laptop with 8 GB of memory stays usable."""

from engine.core.errors import InputError

MAX_CELLS = 100_000_000
MAX_TABLE_CELLS = 2_000_000
"""For tables that are typed or edited: indicators, judgments and tag lists."""
MAX_COLUMNS = 16_384


def check_size(source: str, rows: int, columns: int, most_cells: int = MAX_CELLS) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{source} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Export fewer tags."
        )
    if rows * columns > most_cells:
        raise InputError(
            f"{source} is too large: {rows:,} rows of {columns:,} columns are over the limit of "
            f"{most_cells // 10**6} million cells. Export fewer rows or fewer columns."
        )
