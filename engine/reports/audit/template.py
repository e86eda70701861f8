"""The Excel template in which plants report their values. `read_plants` reads it back."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from engine.audit.audit import Audit
from engine.audit.index import Indicator, Kind
from engine.audit.plants.cells import BANDS, NOT_APPLICABLE, entry_text
from engine.audit.plants.columns import EXPERT, OVERALL_MARK, PLANT, YEAR
from engine.audit.plants.reading import MARKS_SHEET, SOURCES_SHEET, VALUES_SHEET
from engine.audit.plants.rows import Entry, PlantYear
from engine.core.progress import Progress, Update
from engine.core.text import listed, with_unit
from engine.reports.book import Book
from engine.reports.cells import Styled, Value

_BLANK_ROWS = 25
_INSTRUCTIONS = (
    f"Fill in the sheet '{VALUES_SHEET}', with one row for each plant and year. Keep the headings.",
    "Give each value in the unit of its heading. Type a percentage as 85, without the sign.",
    f"Leave a cell empty where the value is not known, and never type 0. Type {NOT_APPLICABLE} where the "
    "indicator does not apply to the plant.",
    f"A qualitative indicator takes a mark from 0 to 1, or one of {listed(BANDS)}. If several experts mark "
    f"it, give each a row on the sheet '{MARKS_SHEET}': their mean replaces a mark on '{VALUES_SHEET}'.",
    f"On the sheet '{SOURCES_SHEET}', say where each value comes from. This is optional.",
    "'Overall mark' is optional too: a verdict on the whole plant from an independent source, on any scale.",
)


def write_template(audit: Audit, path: Path, filled: bool, progress: Progress) -> None:
    """The template for the audit's indicators: blank, or `filled` with its present rows."""
    progress(Update("Writing the workbook"))
    book, indicators, rows = Book(), audit.index.indicators, audit.rows if filled else ()
    guide = book.sheet("Instructions")
    guide.title("Plants' indicators", audit.index.name)
    for line in _INSTRUCTIONS:
        guide.paragraph(line)
    guide.heading("The indicators")
    definitions = ((item.name, item.unit, item.kind.label, item.definition) for item in indicators)
    guide.table(("Indicator", "Unit", "Kind", "Definition"), definitions)

    values = ([r.plant, r.year, *(_value(r.entry(i.key)) for i in indicators), r.overall_mark] for r in rows)
    _form(book, VALUES_SHEET, [PLANT[0], YEAR[0], *indicators, OVERALL_MARK[0]], values)
    if marked := [item for item in indicators if item.kind is Kind.QUALITATIVE]:
        marks = (line for row in rows for line in _marks(row, marked))
        _form(book, MARKS_SHEET, [PLANT[0], YEAR[0], EXPERT[0], *marked], marks)
    sources = ([r.plant, r.year, *(r.entry(i.key).source or None for i in indicators)] for r in rows)
    _form(book, SOURCES_SHEET, [PLANT[0], YEAR[0], *(item.name for item in indicators)], sources)
    book.save(path)


def _by_expert(entry: Entry) -> dict[str, float]:
    """The marks that go on the experts' sheet, which is all or none."""
    return {mark.expert: mark.value for mark in entry.marks} if all(m.expert for m in entry.marks) else {}


def _value(entry: Entry) -> Value:
    if entry.applicable and not entry.marks:
        return entry.value
    return None if _by_expert(entry) else entry_text(entry)


def _marks(row: PlantYear, marked: Sequence[Indicator]) -> list[list[Value]]:
    columns = [_by_expert(row.entry(item.key)) for item in marked]
    experts = dict.fromkeys(expert for column in columns for expert in column)
    return [[row.plant, row.year, expert, *(column.get(expert) for column in columns)] for expert in experts]


def _form(book: Book, name: str, columns: Sequence[str | Indicator], rows: Iterable[Sequence[Value]]) -> None:
    sheet = book.sheet(name)
    headers = [
        column if isinstance(column, str) else with_unit(column.name, column.unit) for column in columns
    ]
    lines = [*rows, *[[None] * len(columns)] * _BLANK_ROWS]
    inputs = ([Styled(value, shade="input") for value in line] for line in lines)
    block = sheet.table(headers, inputs, ["General"] * len(columns), freeze=True)
    # Numbers may be typed too, so the list offers and does not insist.
    bands = DataValidation(type="list", formula1=f'"{",".join([*BANDS, NOT_APPLICABLE])}"', allow_blank=True)
    for at, column in enumerate(columns, 1):
        if isinstance(column, Indicator) and column.kind is Kind.QUALITATIVE:
            letter = get_column_letter(at)
            bands.add(f"{letter}{block.first_row}:{letter}{block.first_row + block.rows + 1000}")
    if bands.ranges:
        sheet.worksheet.add_data_validation(bands)
