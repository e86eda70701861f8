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
from engine.scr.wording import headline, not_known, sentence, tags_text, title

SERIES_SHEET = "SCR series"
_CHART_HEIGHT = 6.8  # In centimetres, so that three fill a page.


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
    _section(sheet, "By month", tables.months_table(found).without("hours", "inlet", "molar_ratio"))
    sheet.heading("The set-point")
    sheet.paragraph(found.set_point.sentence)
    if isinstance(found.set_point, SetPoint):
        sheet.draw(found.set_point.table(found.plant.reporting))
    sheet.heading("What the tags can tell")
    sheet.paragraph(tags_text(found))
    for text in not_known(found):
        sheet.paragraph(text)
    _add_charts(sheet, book.sheet(SERIES_SHEET), found)


def _section(sheet: Sheet, heading: str, table: ResultTable) -> None:
    if table.rows:
        sheet.heading(heading)
        sheet.draw(table.without_empty())


def _add_charts(sheet: Sheet, series: Sheet, found: Assessment) -> None:
    """Those that say the most. The series of the others are there too."""
    series.title("The means behind the SCR's charts")
    known = {column.key: column for column in (*tables.known_figures(found).values(), tables.ACTIVITY)}
    by_load = ["removal" if "removal" in known else "outlet", "slip" if "slip" in known else "reagent"]
    views = (
        ("over time", tables.time_table(found, MOST_SERIES_ROWS), ["outlet", "reagent", "slip"]),
        ("against load", tables.load_table(found), by_load),
        ("of the catalyst", tables.activity_table(found), ["activity"]),
    )
    for view, table, names in (each for each in views if each[1].rows):
        block = series.draw(table)
        for name in names:
            if places := [place for place, key in enumerate(table.keys) if key.startswith(f"{name} ")]:
                column = known[name]
                heading, axes = f"{column.heading} {view}", (table.titles[0], column.title)
                chart = xy_chart(block, 0, places, heading, axes, lines=name != "activity")
                chart.height = _CHART_HEIGHT
                sheet.add_chart(chart)
