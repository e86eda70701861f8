import numpy as np
import pytest
from openpyxl import load_workbook

from engine.reports.book import Book
from engine.reports.cells import Formula
from engine.reports.charts import category_chart, xy_chart
from tests.support import recalculated

ODD_TEXTS = ["=1+1", "+SUM(A1)", "-5", "@x", "#N/A", "007", "入口氮氧化物", "a_x0041_b"]


@pytest.fixture
def workbook(tmp_path):
    book = Book()
    sheet = book.sheet("It's a sheet")
    sheet.title("Title", "Subtitle")
    sheet.paragraph("A long sentence. " * 30, "warning")
    sheet.facts([("Bell\x07", "Not a character\ufffe")])
    texts = sheet.table(
        ["Tag", "Value"], [[text, np.float64(n)] for n, text in enumerate(ODD_TEXTS)], freeze=True
    )
    sheet.add_chart(
        category_chart("bars", texts, 0, [1], "Bars\x00"), xy_chart(texts, 1, [1], "XY", ("x", "y"))
    )
    book.sheet("Sums").table(["Sum", "Gap"], [[Formula(f"SUM({texts.column(1)})"), np.nan]])
    book.save(tmp_path / "report.xlsx")
    return tmp_path / "report.xlsx"


def test_text_stays_text_and_formulas_calculate_in_a_spreadsheet(workbook):
    first, sums = load_workbook(recalculated(workbook), data_only=True)
    assert [(cell.value, cell.data_type) for cell in first["A"][5:13]] == [(text, "s") for text in ODD_TEXTS]
    assert [cell.value for cell in sums[2]] == [28, None]


def test_a_sheet_is_ready_to_read_and_print(workbook):
    sheet = load_workbook(workbook).worksheets[0]
    assert (sheet["A4"].value, sheet["B4"].value) == ("Bell ", "Not a character ")
    assert sheet.row_dimensions[3].height >= 60
    assert sheet.freeze_panes == "B6"
    assert sheet.page_setup.fitToHeight == 0
    assert len(sheet._charts) == 2


def test_no_page_break_cuts_a_chart(tmp_path):
    book = Book()
    sheet = book.sheet("Long")
    chart_rows = []
    for _ in range(6):
        block = sheet.table(["x", "y"], [[n, n] for n in range(11)])
        first = sheet.row
        sheet.add_chart(xy_chart(block, 0, [1], "XY", ("x", "y")))
        chart_rows += range(first, sheet.row - 1)
    book.save(tmp_path / "long.xlsx")
    ends = [page.id for page in load_workbook(tmp_path / "long.xlsx").active.row_breaks.brk]
    assert len(ends) >= 5
    assert not set(ends) & set(chart_rows)
