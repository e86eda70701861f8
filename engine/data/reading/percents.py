"""Finding the cells that Excel shows as 85% and stores as 0.85. Calamine reads no number formats."""

import re
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path

MOST_ROWS = 1000
"""Formats are looked up in this many rows. The rows below are taken to have those of the last."""

_LITERAL = re.compile(r'"[^"]*"|\\.')
_PERCENT_STYLE = re.compile(rb'formatCode="[^"]*%|<(?:\w+:)?cellXfs.*numFmtId="(?:9|10)"', re.DOTALL)


def percent_columns(path: Path, sheet: str) -> list[list[int]]:
    """For each of an .xlsx sheet's first rows, the columns with a percent format, if it has any."""
    if not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        if "xl/styles.xml" not in archive.namelist() or not _PERCENT_STYLE.search(
            archive.read("xl/styles.xml")
        ):
            return []
    import openpyxl  # Slow to import, and rarely needed.

    # It warns of features that it would lose in saving, and rejects styles that Excel accepts.
    with (
        path.open("rb") as file,
        warnings.catch_warnings(action="ignore"),
        suppress(TypeError, ValueError, LookupError),
    ):
        cells = openpyxl.load_workbook(file, read_only=True, data_only=True)[sheet]
        return [
            [column for column, cell in enumerate(row) if "%" in _LITERAL.sub("", cell.number_format or "")]
            for row in cells.iter_rows(min_row=1, min_col=1, max_row=MOST_ROWS)
        ]
    return []


def as_percent(share: float) -> str:
    """The cell as a CSV file would have it. A fourth decimal keeps the point from passing for a separator."""
    return re.sub(r"(\.\d{3})$", r"\g<1>0", f"{share * 100:.12g}") + "%"
