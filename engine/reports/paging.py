"""Page breaks that never cut through a chart or leave a heading at the foot of a page."""

from collections.abc import Sequence

from openpyxl.worksheet.pagebreak import Break
from openpyxl.worksheet.worksheet import Worksheet

LINE_POINTS = 15

_A4_POINTS = (595, 842)
# Of Calibri 11. Where a wider font stands in, the sheet prints smaller, and the pages merely end early.
_DIGIT_POINTS = 5.25


def break_pages(worksheet: Worksheet, width: float, whole: Sequence[range]) -> None:
    """Break a sheet of `width` digits, printed one page wide, so that no range of rows is cut."""
    across, down = _A4_POINTS[:: -1 if worksheet.page_setup.orientation == "landscape" else 1]
    margins = worksheet.page_margins
    scale = min(1.0, (across - 72 * (margins.left + margins.right)) / (_DIGIT_POINTS * width))
    room = (down - 72 * (margins.top + margins.bottom)) / scale - 3 * LINE_POINTS
    asked = {page_break.id or 0 for page_break in worksheet.row_breaks.brk}
    ranges = {rows.start: rows for rows in whole}
    heights = {row: size.height for row, size in worksheet.row_dimensions.items() if size.height}
    ends, used = [], 0.0
    for row in range(1, max([*asked, *ranges], default=0) + 2):
        needed = sum(heights.get(kept, LINE_POINTS) for kept in ranges.get(row, [row]))
        if used and (row - 1 in asked or used + needed > room):
            ends.append(row - 1)
            used = 0.0
        used += heights.get(row, LINE_POINTS)
    worksheet.row_breaks.brk = [Break(id=row) for row in ends]
