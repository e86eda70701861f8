"""The description as a workbook, to be corrected in Excel and read back."""

from collections.abc import Mapping
from pathlib import Path

from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from engine.core.text import display_width
from engine.data.plant import PlantData
from engine.data.tag_table import tag_table
from engine.plant.aspects import is_open
from engine.plant.tag import Aspect
from engine.reports.book import Book, check_name
from engine.reports.cells import write_cell

_GUIDE = (
    "Correct any cell, then import this file in the Data tab. An empty cell changes nothing, and the word "
    "none removes a value. Yellow cells are only guessed. To confirm one, delete its word in the last column."
)
_CLOSED = {*(aspect.value for aspect in Aspect if not is_open(aspect)), "role"}
_TEXT = "@"  # Otherwise Excel makes a date of a side that is typed as 1-2.
_ROOM_FOR_ARROW, _ROOM_TO_TYPE = 4, 24  # In digits.


def write_tag_list(path: Path, plants: Mapping[str, PlantData]) -> None:
    """`plants` are the station's units, by name."""
    check_name(path)
    table, book = tag_table(plants), Book()
    sheet = book.sheet("Tags")
    sheet.paragraph(_GUIDE)
    block = sheet.draw(table, freeze=True)
    first, last = block.first_row, block.first_row + block.rows - 1
    sheet.worksheet.auto_filter.ref = f"A{first - 1}:{get_column_letter(len(table.columns))}{last}"
    # A list inside the rule itself could hold neither a comma nor over 255 characters.
    lists = book.workbook.create_sheet("Choices")
    lists.sheet_state = "hidden"
    for number, column in enumerate(table.columns, 1):
        letter = get_column_letter(number)
        for row in range(first, last + 1):
            sheet.worksheet.cell(row, number).number_format = _TEXT
        for row, choice in enumerate(column.choices, 1):
            write_cell(lists.cell(row, number), choice)
            sheet.widen(number, display_width(choice) + _ROOM_FOR_ARROW)
        if column.choices:
            source = f"Choices!${letter}$1:${letter}${len(column.choices)}"
            rule = DataValidation("list", source, allow_blank=True, showErrorMessage=column.key in _CLOSED)
            rule.error = f"Pick a {column.heading.lower()} from the drop-down list."
            rule.add(f"{letter}{first}:{letter}{last}")
            sheet.worksheet.add_data_validation(rule)
    for key in ("description", "plant_unit"):
        sheet.widen(table.keys.index(key) + 1, _ROOM_TO_TYPE)
    book.save(path)
