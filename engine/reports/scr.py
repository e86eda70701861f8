"""The sheets on the SCR: its page, and the series behind the page's charts."""

from dataclasses import replace
from pathlib import Path

from engine.core.arrays import FloatArray
from engine.core.table import Column, Kind, ResultTable
from engine.emissions.periods import period_text
from engine.plant.timeline import datetime_of
from engine.reports.book import Book, check_name
from engine.reports.charts import xy_chart
from engine.reports.emissions import SIMULATED
from engine.reports.sheet import MOST_SERIES_ROWS, Sheet
from engine.scr import tables
from engine.scr.assessment import Assessment
from engine.scr.findings import Kind as Found
from engine.scr.set_point import SetPoint
from engine.scr.wording import headline, not_known, period, sentences, tags_text, title

SERIES_SHEET = "SCR series"
_CHART_HEIGHT = 6.3  # In centimetres, so that three fill a page.
_MOST_FINDINGS, _MOST_MONTHS = 4, 3  # More would take a third page. All are on the sheet of series.


def write_scr(found: Assessment, unit: str, path: Path) -> None:
    check_name(path)
    book = Book()
    add_scr(book, found, unit)
    book.fit_to_paper()
    book.set_aside([SERIES_SHEET])
    book.save(path)


def add_scr(book: Book, found: Assessment, unit: str) -> None:
    sheet, series = book.sheet("SCR", landscape=False), book.sheet(SERIES_SHEET)
    record = period_text(found.readings.clock, slice(0, len(found.readings.clock)))
    sheet.title(f"{unit}: {title(found)}", f"The record of {record}. {headline(found)}")
    if found.plant.dataset.simulated:
        sheet.paragraph(SIMULATED, "warning")
    findings, months = found.findings[:_MOST_FINDINGS], tables.months_table(found)
    for finding, text in zip(findings, sentences(found, findings), strict=True):
        sheet.paragraph(text, "warning" if finding.ongoing else None)
    if found.findings != findings:
        sheet.paragraph(f"The sheet '{SERIES_SHEET}' has all {len(found.findings)} findings.")
    _section(sheet, f"Means while the unit ran, {period(found)}", tables.ducts_table(found))
    if any(found.catalysts):
        _section(sheet, "The catalyst", tables.catalysts_table(found))
    if months.rows[len(found.catalysts) :]:
        latest = replace(months, rows=months.rows[-_MOST_MONTHS * len(found.catalysts) :])
        _section(sheet, "The latest months", latest.without("hours", "inlet", "molar_ratio"))
    sheet.heading("The set-point")
    sheet.paragraph(found.set_point.sentence)
    if isinstance(found.set_point, SetPoint):
        table = found.set_point.table(found.plant.reporting)
        name, *columns = table.columns  # As a table, its long names would stand in the ducts' narrow column.
        for row in table.rows:
            figures = (f"{each.heading.lower()} {each.text(row)}" for each in columns if each.text(row))
            sheet.paragraph(f"{name.text(row)}: {', '.join(figures)}")
    if unknown := " ".join(not_known(found)):
        sheet.heading("What the tags cannot tell", rows=1)
        sheet.paragraph(unknown)
    series.title("The SCR's findings, months and series")
    for text in [*sentences(found, found.findings), tags_text(found)]:
        series.paragraph(text)
    _section(series, "By month", months)
    _add_charts(sheet, series, found)


def _section(sheet: Sheet, heading: str, table: ResultTable) -> None:
    if table.rows:
        sheet.heading(heading)
        sheet.draw(table.without_empty())


def _add_charts(sheet: Sheet, series: Sheet, found: Assessment) -> None:
    """Those that say the most, as far as two pages hold them. The series of the others are there too."""
    views = {
        "over time": tables.over_time(found, MOST_SERIES_ROWS),
        "against load": tables.against_load(found),
        "of the catalyst": tables.by_day(found),
    }
    in_time, by_load = ["outlet", "reagent"], ["slip" if found.readings.ducts[0].slip else "removal"]
    if any(found.catalysts):
        apart = any(each.kind in (Found.IMBALANCE, Found.STARVED, Found.STACK) for each in found.news)
        in_time, by_load = ["outlet"] * apart, ["slip"] * (not apart)
    elif "per_load" in tables.figure_columns(found):
        by_load = ["outlet", "per_load"]
    for (view, curves), keys in zip(views.items(), [in_time, by_load, ["activity"]], strict=True):
        if not len(curves.x):
            continue
        lines = {
            (figure, name): values for figure, own in curves.figures.items() for name, values in own.items()
        }
        limits = {
            (figure, "limit"): 0 * curves.x + found.slip_limit for figure, _ in lines if figure.key == "slip"
        }
        series.heading(view.capitalize())
        block = series.draw(_table(curves, lines := lines | limits))
        for figure in (each for each in curves.figures if each.key in keys):
            places = [place for place, (each, _) in enumerate(lines, 1) if each == figure]
            heading, axes = f"{figure.heading} {view}", (curves.axis.title, figure.title)
            chart = xy_chart(block, 0, places, heading, axes, lines=figure is not tables.ACTIVITY)
            chart.height = _CHART_HEIGHT
            sheet.add_chart(chart)


def _table(curves: tables.Curves, lines: dict[tuple[Column, str], FloatArray]) -> ResultTable:
    x = [datetime_of(each) if curves.axis.kind is Kind.MOMENT else each for each in curves.x.tolist()]
    titles = (name if name == tables.STACK else f"{figure.heading} {name}".strip() for figure, name in lines)
    columns = [replace(each, key=text, heading=text) for (each, _), text in zip(lines, titles, strict=True)]
    keys, rows = ["x", *(column.key for column in columns)], zip(x, *lines.values(), strict=True)
    return ResultTable([curves.axis, *columns], [dict(zip(keys, row, strict=True)) for row in rows])
