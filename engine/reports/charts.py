"""Native Excel charts of a table's columns. The table's headers name the series.

A chart holds a copy of all that it shows (`numCache` and `strCache` of ECMA-376, part 1, 21.2.2), since
Protected View and previews draw it from that and not from the cells.
"""

import math
from collections.abc import Sequence
from datetime import date
from typing import Any, Literal

from openpyxl.chart import BarChart, LineChart, RadarChart, ScatterChart
from openpyxl.chart.data_source import (
    AxDataSource,
    NumData,
    NumDataSource,
    NumRef,
    NumVal,
    StrData,
    StrRef,
    StrVal,
)
from openpyxl.chart.error_bar import ErrorBars
from openpyxl.chart.marker import DataPoint
from openpyxl.chart.series import Series, SeriesLabel, XYSeries
from openpyxl.chart.shapes import GraphicalProperties
from openpyxl.chart.text import RichText
from openpyxl.drawing.line import LineProperties
from openpyxl.drawing.text import CharacterProperties, Paragraph, ParagraphProperties
from openpyxl.utils.datetime import to_excel

from engine.reports.cells import printable
from engine.reports.sheet import Block

CategoryKind = Literal["columns", "bars", "stacked bars", "lines", "radar"]

# After Okabe and Ito, for colour-blind readers.
_COLOURS = ("0072B2", "D55E00", "009E73", "CC79A7", "E69F00", "56B4E9", "6B4C2A", "999999")
_POINT = 12700  # In the units of Office drawings.
# Round distances between the labels of a time axis, in days: from a minute to a quarter.
_TIME_STEPS = (1 / 1440, 1 / 144, 1 / 24, 1 / 8, 1 / 4, 1 / 2, 1, 2, 7, 14, 28, 91)
# More names than a month's days run together on an axis, unless they slant. That is in 60,000ths of a degree.
_MOST_LEVEL_NAMES, _SLANT = 31, -30 * 60_000
_MOST_STEPS = 7  # Between the labels of an axis. More would crowd it.


def category_chart(
    kind: CategoryKind, block: Block, names: int, values: Sequence[int], title: str, axis: str = ""
) -> Any:
    """The columns `values` against the names in column `names`. `axis` names the values, with their unit."""
    chart: Any = {"lines": LineChart, "radar": RadarChart}.get(kind, BarChart)()
    for number, column in enumerate(values):
        name, numbers = _name(block, column), NumDataSource(_numbers(block, column))
        chart.series.append(Series(idx=number, order=number, tx=name, cat=_places(block, names), val=numbers))
    for number, series in enumerate(chart.series):
        if isinstance(chart, BarChart):
            series.graphicalProperties = GraphicalProperties(solidFill=_colour(number))
            series.invertIfNegative = False
        else:
            _draw(series, number, line=2, markers=kind == "lines")
    _dress(chart, title, "", axis)
    (_fit_axis if kind == "lines" else _start_at_zero)(chart.y_axis, _cells(block, *values))
    if kind in ("columns", "lines") and block.rows > _MOST_LEVEL_NAMES:
        chart.x_axis.txPr.bodyPr.rot = _SLANT
    if kind in ("bars", "stacked bars"):
        chart.type, chart.gapWidth = "bar", 50
        chart.x_axis.scaling.orientation = "maxMin"
        chart.y_axis.crosses = "max"
        chart.height = min(max(6.5, 3.5 + 0.5 * block.rows), 18)
    if kind == "stacked bars":
        chart.grouping, chart.overlap = "stacked", 100
    return chart


def waterfall_chart(block: Block, colours: Sequence[int], title: str, axis: str) -> Any:
    """The columns are the names, each bar's gap from zero, and its lengths above and below zero.

    `colours` has a series' number for each bar, or -1 for grey.
    """
    chart = category_chart("stacked bars", block, 0, [1, 2, 3], title, axis)
    gaps, *lengths = chart.series
    gaps.graphicalProperties, chart.legend = GraphicalProperties(noFill=True), None
    # A spreadsheet drops every second name unless each has room for two lines.
    chart.height, chart.x_axis.tickLblSkip = 3 + 0.95 * block.rows, 1
    for series in lengths:
        series.dPt = [
            DataPoint(row, invertIfNegative=False, spPr=GraphicalProperties(solidFill=_colour(colour)))
            for row, colour in enumerate(colours)
        ]
    return chart


def interval_chart(block: Block, title: str, axis: str) -> Any:
    """The columns are the names, the values, their margins to either side, and the intervals' ends."""
    chart = category_chart("columns", block, 0, [1], title, axis)
    margins = NumDataSource(_numbers(block, 2))
    chart.series[0].errBars = ErrorBars(errValType="cust", noEndCap=False, plus=margins, minus=margins)
    _fit_axis(chart.y_axis, _cells(block, 3, 4))
    return chart


def xy_chart(
    block: Block,
    x: int,
    ys: Sequence[int],
    title: str,
    axes: tuple[str, str],
    *,
    lines: bool = True,
    markers: bool = False,
) -> Any:
    """The columns `ys` against the numbers or times in column `x`."""
    chart = ScatterChart(scatterStyle="lineMarker")
    for number, column in enumerate(ys):
        name, numbers = _name(block, column), NumDataSource(_numbers(block, column))
        series = XYSeries(idx=number, order=number, tx=name, xVal=_places(block, x), yVal=numbers)
        _draw(series, number, line=1.25 if lines else 0, markers=markers or not lines)
        chart.series.append(series)
    _dress(chart, title, *axes)
    across = _cells(block, x)
    (_fit_time_axis if any(cell.is_date for cell in across) else _fit_axis)(chart.x_axis, across)
    _fit_axis(chart.y_axis, _cells(block, *ys))
    return chart


def _cells(block: Block, *columns: int) -> list[Any]:
    rows = range(block.first_row, block.first_row + block.rows)
    return [block.worksheet.cell(row, column + 1) for column in columns for row in rows]


def _number(cell: Any) -> float | None:
    """As a spreadsheet holds it: a time is a number of days."""
    if cell.data_type == "f":
        raise ValueError(f"The formula in {cell.coordinate} has no value to store. Chart a column of values.")
    if isinstance(cell.value, date):
        return float(to_excel(cell.value))  # type: ignore[no-untyped-call]
    return cell.value if isinstance(cell.value, int | float) else None


def _drawn(cells: Sequence[Any]) -> list[float]:
    return [number for cell in cells if (number := _number(cell)) is not None]


def _numbers(block: Block, column: int) -> NumRef:
    """An empty cell is counted but has no point, which leaves a gap."""
    cells = _cells(block, column)
    points = [
        NumVal(row, v=number) for row, cell in enumerate(cells) if (number := _number(cell)) is not None
    ]
    style = cells[points[0].idx].number_format if points else "General"
    return NumRef(block.column(column), NumData(style, len(cells), points))


def _texts(address: str, cells: Sequence[Any]) -> StrRef:
    points = [StrVal(row, str(cell.value)) for row, cell in enumerate(cells) if cell.value is not None]
    return StrRef(address, StrData(len(cells), points))


def _name(block: Block, column: int) -> SeriesLabel:
    return SeriesLabel(
        _texts(block.cell(-1, column), [block.worksheet.cell(block.first_row - 1, column + 1)])
    )


def _places(block: Block, column: int) -> AxDataSource:
    """The categories, or the x values."""
    cells = _cells(block, column)
    if any(cell.data_type == "s" for cell in cells):
        return AxDataSource(strRef=_texts(block.column(column), cells))
    return AxDataSource(numRef=_numbers(block, column))


def _fit_axis(axis: Any, cells: Sequence[Any]) -> None:
    """Round ends just beyond the values. A spreadsheet would often start at zero, and flatten the trend."""
    if not (values := _drawn(cells)):
        return
    low, high = min(values), max(values)
    if math.isclose(low, high, rel_tol=1e-6):
        low, high = low - (abs(low) / 20 or 1), high + (abs(low) / 20 or 1)
    least = (high - low) / _MOST_STEPS
    if all(isinstance(value, int) for value in values):
        least = max(least, 1)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    decimals = max(-math.floor(math.log10(step) + 1e-9), 0)
    axis.scaling.min = round(math.floor(low / step) * step, decimals)
    axis.scaling.max = round(math.ceil(high / step) * step, decimals)
    axis.majorUnit = round(step, decimals)
    percent = "%" if _are_shares(cells) else ""
    axis.number_format = f"#,##0.{'0' * (decimals - 2 * len(percent))}".rstrip(".") + percent


def _start_at_zero(axis: Any, cells: Sequence[Any]) -> None:
    """A bar's length stands for its value, yet Excel cuts off the feet of bars that are nearly alike."""
    values = _drawn(cells) or [0]
    if min(values) >= 0:
        axis.scaling.min = 0
    elif max(values) <= 0:
        axis.scaling.max = 0
    # Round labels need fewer digits than the cells have.
    shares = "0%" if max(map(abs, values)) >= 0.1 else "0.0%"
    axis.number_format = shares if _are_shares(cells) else "General"


def _are_shares(cells: Sequence[Any]) -> bool:
    return any("%" in cell.number_format for cell in cells)


def _fit_time_axis(axis: Any, cells: Sequence[Any]) -> None:
    """Left to itself, a spreadsheet pads the axis with empty days and crowds it with long labels."""
    if not (days := _drawn(cells)):
        return
    first, last = min(days), max(days)
    least = (last - first) / _MOST_STEPS
    step = next((size for size in _TIME_STEPS if size >= least), least)
    axis.scaling.min, axis.scaling.max = first // min(step, 1) * min(step, 1), last + step / 20
    axis.majorUnit = step
    axis.number_format = "mm-dd hh:mm" if step < 1 else "yyyy-mm-dd"


def _colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def _draw(series: Any, number: int, *, line: float, markers: bool) -> None:
    pen = (
        LineProperties(solidFill=_colour(number), w=int(line * _POINT))
        if line
        else LineProperties(noFill=True)
    )
    series.graphicalProperties = GraphicalProperties(ln=pen)
    series.smooth = False
    series.marker.symbol, series.marker.size = "circle" if markers else "none", 5 if line else 3
    series.marker.graphicalProperties = GraphicalProperties(
        solidFill=_colour(number), ln=LineProperties(noFill=True)
    )


def _dress(chart: Any, title: str, x: str, y: str) -> None:
    chart.width, chart.height = 23, 8.5
    chart.varyColors, chart.roundedCorners = False, False
    for owner, text, points in ((chart, title, 12), (chart.x_axis, x, 10), (chart.y_axis, y, 10)):
        if text:
            owner.title = printable(text)
            owner.title.overlay = False
            owner.title.tx.rich.p[0].pPr = _font(points, bold=owner is chart)
    for axis in (chart.x_axis, chart.y_axis):
        # Excel hides an axis that does not say it is shown.
        axis.delete = False
        axis.txPr = RichText(p=[Paragraph(pPr=_font(9, bold=False))])
        if axis.majorGridlines is not None:
            axis.majorGridlines.spPr = GraphicalProperties(ln=LineProperties(solidFill="E3E6E8"))
        # At the edge, and not across the curves where an axis runs through zero.
        if axis is chart.x_axis or isinstance(chart, ScatterChart):
            axis.tickLblPos = "low"
    if len(chart.series) > 1:
        chart.legend.position, chart.legend.overlay = "b", False
    else:
        chart.legend = None


def _font(points: int, *, bold: bool) -> ParagraphProperties:
    return ParagraphProperties(defRPr=CharacterProperties(sz=100 * points, b=bold))
