"""What the readers of an auditor's tables have in common."""

import re
from dataclasses import replace

from engine.core.errors import InputError
from engine.importing.dataset import name_key
from engine.importing.options import ImportOptions
from engine.importing.small_tables import Table

NO_OPTIONS = ImportOptions()

# Excel writes #N/A for a value that exists but is not known. A stroke says no more than a dash does.
_BLANKS = {
    "",
    "?",
    "/",
    "\\",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "none",
    "missing",
    "nodata",
    "缺失",
    "无数据",
    "未监测",
}
_YES = re.compile(
    r"y(es)?|true|1|ok|pass(ed)?|met|complie[sd]|compliant|conforms?|[√✓✔]|是|有|已?(符合|满足|达标|合格"
    r"|通过|达到|建立)(要求)?"
)
_NO = re.compile(
    r"no?|false|0|fail(ed|s)?|notmet|no[nt]-?compliant|[×✗✘]|否|无|[不未](符合|满足|达标|合格"
    r"|通过|达到|建立)(要求)?"
)
_STARS = "*＊★☆※ "
_GENERIC_SHEET = re.compile(r"(sheet|tabelle|feuil|hoja|foglio|planilha|лист|工作表|表|data|数据)?\d*")


def is_blank(text: str) -> bool:
    return name_key(text).strip("-–—−_") in _BLANKS


def yes_or_no(text: str) -> bool | None:
    word = name_key(text)
    return True if _YES.fullmatch(word) else False if _NO.fullmatch(word) else None


def unstarred(name: str) -> str:
    """Standards star their restrictive indicators."""
    return name.strip(_STARS)


def unit_key(unit: str) -> str:
    """The same for g/(kW·h) and g/kWh."""
    return re.sub(r"[()·•⋅.*^]", "", name_key(unit))


def sheet_name(sheet: Table) -> str:
    """Empty for a text file, and for a name such as Sheet1 that nobody chose."""
    key = name_key(sheet.sheet)
    return "" if _GENERIC_SHEET.fullmatch(key) and not key.isdigit() else sheet.sheet


def without_units(table: Table, column: int) -> Table:
    """For a table with no row of units. Short names such as 'A' and 'C' in `column` can pass for one."""
    if not table.units[column].strip("-"):
        return table
    rows, numbers = (table.units, *table.rows), (table.row_numbers[0] - 1, *table.row_numbers)
    return replace(table, rows=rows, cells=(table.units, *table.cells), row_numbers=numbers)


def refuse_overlong_rows(table: Table) -> None:
    """A number beyond the last header means that a row has slipped, as on an unquoted decimal comma."""
    beyond = max(column for column, header in enumerate(table.header) if header) + 1
    for row, cells in enumerate(table.rows):
        if beyond < len(cells) and cells[beyond].isdigit():
            raise InputError(
                f"The number in {table.where(row, beyond)} has no header. If it belongs to the number before "
                "it, write that with a decimal point. Otherwise name the column."
            )


def refuse_mixed_percents(table: Table, column: int, rows: list[int]) -> None:
    """Where no unit settles it, a bare 0.6 among percentages may be 60% or 0.6%."""
    signed = [row for row in rows if table.rows[row][column].endswith("%")]
    for row in rows:
        if signed and not table.rows[row][column].endswith("%") and table.number(row, column):
            raise InputError(
                f"'{table.rows[row][column]}' in {table.where(row, column)} has no % sign, but "
                f"'{table.rows[signed[0]][column]}' in the same column has. Write them all in one way."
            )
