"""An explanation on one printed page: a period's waterfall or the groups' chart, and the tables."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from engine.core.arrays import block_means
from engine.core.table import ResultTable
from engine.core.text import with_unit
from engine.explain.explanation import Explanation, Trend
from engine.explain.groups.comparison import GroupComparison
from engine.explain.trends import panels
from engine.plant.timeline import datetime_of
from engine.plant.wording import amount
from engine.project.project import PlantUnit
from engine.reports.book import Book, check_name
from engine.reports.cells import Entry, alike
from engine.reports.charts import interval_chart, waterfall_chart, xy_chart
from engine.reports.emissions import SIMULATED
from engine.reports.sheet import MOST_SERIES_ROWS, Sheet

_MOST_TRENDS, _TRENDS_CM = 2, 10
_MOST_ROWS = 75  # More would print too small on one page, so they run on to a second.


def write_explanation(found: Explanation | GroupComparison, unit: PlantUnit, path: Path) -> None:
    check_name(path)
    book = Book()
    page, data = book.sheet("Explanation", landscape=False), book.sheet("Chart data")
    data.worksheet.sheet_state = "hidden"
    title = f"{unit.title}: {found.tag.title}"
    notes = [*found.notes, *([SIMULATED] if unit.plant.dataset.simulated else [])]
    if isinstance(found, Explanation):
        _begin(page, f"{title}, {found.period}", found.headline, notes, _waterfall(found, data))
        plots = panels(found)[:_MOST_TRENDS]
        page.add_chart(*(_trends(found, each, data, _TRENDS_CM / len(plots)) for each in plots))
        _draw(page, {"The parts": found.table})
        if found.differed:
            # Each row has a unit of its own, and so its own decimals.
            rows = [[each.tag.heading, *alike(each.mean, each.ordinary)] for each in found.differed]
            page.heading("Other tags", len(rows) + 1)
            page.table(found.differed_table.titles, rows)
        if entries := unit.log.touching(found.start, found.end, found.tag.name):
            page.heading("The log")
            for entry in entries:
                page.long_text(entry.text)
    else:
        title = f"{title} by {found.title}, {found.start} to {found.end}"
        _begin(page, title, found.sentence, [*notes, *found.warnings], _intervals(found, data))
        _draw(page, found.tables)
    page.is_one_page_wide, page.worksheet.page_setup.fitToHeight = True, int(page.row <= _MOST_ROWS)
    book.fit_to_paper()
    book.save(path)


def _begin(page: Sheet, title: str, headline: str, notes: Iterable[str], chart: Any) -> None:
    page.title(title)
    for text in (headline, *notes):
        page.paragraph(text, "warning" if text == SIMULATED else None)
    page.add_chart(chart)


def _draw(page: Sheet, tables: dict[str, ResultTable]) -> None:
    for heading, table in tables.items():
        if table.rows:
            page.heading(heading, len(table.all_rows) + 1)
            page.draw(table.without_empty())


def _waterfall(found: Explanation, data: Sheet) -> Any:
    """From ordinary, since small parts would vanish beside the whole level."""
    steps = found.steps[1:-1]
    bars = [(step.title, step.start - found.ordinary, step.end - found.ordinary) for step in steps]
    rows: list[list[Entry]] = []
    for title, start, end in [*bars, ("Difference", 0.0, found.difference)]:
        low, high = sorted((start, end))
        name = f"{title} ({found.rounded(end - start).text})"
        rows.append(
            [name, max(low, 0) + min(high, 0), max(high, 0) - max(low, 0), min(low, 0) - min(high, 0)]
        )
    block = data.table(["Part", "Gap from zero", "Above zero", "Below zero"], rows)
    colours = [step.stage.colour if step.stage and not step.is_unexplained else -1 for step in steps]
    title = f"From ordinary, {amount(found.ordinary, found.tag)}"
    return waterfall_chart(block, [*colours, 0], title, found.tag.unit)


def _trends(found: Explanation, trends: list[Trend], data: Sheet, height_cm: float) -> Any:
    own = trends[0]
    inside = (own.positions >= found.start) & (own.positions < found.end)
    lines = {
        "Before and after": np.where(inside, np.nan, own.values),
        "This period": np.where(inside, own.values, np.nan),
    }
    lines |= {each.tag.title: each.values for each in trends[1:]} or {own.ordinary_title: own.ordinary}
    size = len(own.positions) // MOST_SERIES_ROWS + 1
    places = [datetime_of(each) if found.dated else each + 1 for each in own.positions[::size].tolist()]
    rows = zip(places, *(block_means(values, size).tolist() for values in lines.values()), strict=False)
    block = data.table(["When", *lines], rows)
    chart = xy_chart(block, 0, range(1, 1 + len(lines)), own.tag.heading, ("" if found.dated else "Row", ""))
    chart.height, chart.legend.position = height_cm, "r"
    return chart


def _intervals(found: GroupComparison, data: Sheet) -> Any:
    tag, figures = found.charted
    rows = [
        (name, each.effect, each.high - each.effect, each.low, each.high) for name, each in figures.items()
    ]
    block = data.table([found.title, tag.title, "Margin", "Low", "High"], rows)
    title = "Against the mean at like load, with 95% intervals"
    return interval_chart(block, title, with_unit(tag.title, tag.unit))
