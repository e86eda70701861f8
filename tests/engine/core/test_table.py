"""One table, as a command and a workbook draw it."""

import math
from datetime import datetime

from engine.api.tables import aligned, records
from engine.core.table import Column, Kind, Marked, ResultTable
from engine.reports.book import Book

TABLE = ResultTable(
    [
        Column("name", "Unit"),
        Column("tonnes", "NOx", Kind.NUMBER, "t"),
        Column("change", "Change", Kind.CHANGE),
        Column("since", "Since", Kind.MOMENT),
        Column("verdict", "Verdict"),
    ],
    [
        {"name": "3号机组", "tonnes": 1234.56, "change": 0.125, "since": datetime(2025, 3, 14, 8)},
        {"name": "=U4", "tonnes": math.nan, "verdict": Marked("not_checked", "Not checked", "warning")},
    ],
    total={"name": "Station", "tonnes": Marked(1234.56, "≥ 1,235", "warning")},
)


def test_text_is_aligned_with_chinese_characters_two_wide() -> None:
    assert aligned(TABLE) == [
        "Unit     NOx (t)  Change  Since             Verdict",
        "3号机组    1,235  +12.5%  2025-03-14 08:00",
        "=U4                                         Not checked",
        "Station  ≥ 1,235",
    ]


def test_records_hold_values_by_key_and_none_for_what_is_unknown() -> None:
    assert records(TABLE) == [
        {
            "name": "3号机组",
            "tonnes": 1234.56,
            "change": 0.125,
            "since": "2025-03-14T08:00:00",
            "verdict": None,
        },
        {"name": "=U4", "tonnes": None, "change": None, "since": None, "verdict": "not_checked"},
    ]


def test_a_sheet_keeps_numbers_and_moments_and_leaves_the_unknown_empty() -> None:
    sheet = Book().sheet("Units")
    block = sheet.draw(TABLE)

    assert list(sheet.worksheet.values)[1:] == [
        ("3号机组", 1234.56, 0.125, datetime(2025, 3, 14, 8), None),
        ("=U4", None, None, None, "Not checked"),
        ("Station", 1234.56, None, None, None),
    ]
    assert sheet.worksheet["A3"].data_type == "s"
    assert sheet.worksheet["B4"].font.bold
    assert block.rows == 2


def test_a_column_with_nothing_to_show_can_be_left_out() -> None:
    assert ResultTable(TABLE.columns, TABLE.rows[1:]).without_empty().keys == ["name", "verdict"]
