"""The sheets on the SCR: its page, and the series behind the page's charts."""

from pathlib import Path

from engine.core.table import ResultTable
from engine.plant.timeline import position_text
from engine.reports.book import Book, check_name
from engine.reports.charts import xy_chart
from engine.reports.emissions import SIMULATED
from engine.reports.sheet import MOST_SERIES_ROWS, Sheet
from engine.scr import tables
from engine.scr.assessment import Assessment
from engine.scr.set_point import SetPoint
from engine.scr.wording import headline, not_known, sentence, title

SERIES_SHEET = "SCR series"
_CHART_HEIGHT = 6.0  # In centimetres, so that three fill a page.


def write_scr(found: Assessment, unit: str, path: Path) -> None:
    check_name(path)
    book = Book()
    add_scr(book, found, unit)
    book.fit_to_paper()
    book.set_aside([SERIES_SHEET])
    book.save(path)


def add_scr(book: Book, found: Assessment, unit: str) -> None:
    sheet, clock = book.sheet("SCR", landscape=False), found.readings.clock
    first, last = (position_text(clock.positions[end], clock.dated)[:16] for end in (0, -1))
    sheet.title(f"{unit}: {title(found)}", f"From {first} to {last}. {headline(found)}")
    if found.plant.dataset.simulated:
        sheet.paragraph(SIMULATED, "warning")
    for finding in found.findings:
        sheet.paragraph(sentence(found, finding), "warning" if finding.ongoing else None)
    _section(sheet, "Means while the unit ran", tables.ducts_table(found))
    if any(found.catalysts):
        _section(sheet, "The catalyst", tables.catalysts_table(found))
    _section(sheet, "By month", tables.months_table(found))
    sheet.heading("The set-point")
    sheet.paragraph(found.set_point.sentence)
    if isinstance(found.set_point, SetPoint):
        sheet.draw(found.set_point.table(found.plant.reporting))
    if unknown := list(not_known(found)):
        sheet.heading("What these tags cannot tell")
        for text in unknown:
            sheet.paragraph(text)
    _section(sheet, "The tags", tables.tags_table(found))
    _add_charts(sheet, book.sheet(SERIES_SHEET), found)


def _section(sheet: Sheet, heading: str, table: ResultTable) -> None:
    if table.rows:
        sheet.heading(heading)
        sheet.draw(table.without_empty())


def _add_charts(sheet: Sheet, series: Sheet, found: Assessment) -> None:
    series.title("The means behind the SCR's charts")
    means = found.trend(MOST_SERIES_ROWS)
    views = {
        "over time": tables.time_table(found, means),
        "against load": tables.load_table(found, found.trend(5000)),
    }
    for view, table in views.items():
        block = series.draw(table)
        for name, column in tables.known_figures(found).items() if table.rows else ():
            columns = [place for place, key in enumerate(table.keys) if key.startswith(f"{name} ")]
            axes = table.titles[0], column.title
            chart = xy_chart(block, 0, columns, f"{column.heading} {view}", axes, markers="load" in view)
            chart.height = _CHART_HEIGHT
            sheet.add_chart(chart)
