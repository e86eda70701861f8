"""The ranking of every year, and its charts."""

from collections.abc import Sequence

import numpy as np

from engine.audit.findings import basis_sentence
from engine.audit.scoring.levels import levels
from engine.audit.scoring.remarks import score_remarks
from engine.audit.scoring.scores import Scores
from engine.reports.audit.style import SCORE, YEAR, audit_sheet, shaded
from engine.reports.book import Book
from engine.reports.cells import Entry
from engine.reports.charts import category_chart
from engine.reports.sheet import Block, Sheet

PLANT_COLUMN, SCORE_COLUMN = 0, 3
_BARS, _LINES = 12, 7


def ranking_table(sheet: Sheet, scores: Scores, rows: Sequence[int], *, full: bool = False) -> Block:
    """With `full`, the table is the sheet's main one and has each criterion's score too."""
    reached, remarks = levels(scores), score_remarks(scores)
    columns: list[tuple[str, str, list[Entry]]] = [
        ("Plant", "", [scores.rows[row].plant for row in rows]),
        ("Year", YEAR, [scores.rows[row].year for row in rows]),
        ("Rank", "0", [int(scores.rank[row]) or None for row in rows]),
        ("Score", SCORE, [scores.score[row] for row in rows]),
    ]
    if full and scores.missing.any():
        columns.append(("Lowest possible score", SCORE, [scores.sums.low[row] for row in rows]))
        columns.append(("Highest possible score", SCORE, [scores.sums.high[row] for row in rows]))
    best, worst = scores.rank_range
    if any(best[row] != worst[row] for row in rows):
        ranges: list[Entry] = [f"{best[r]} to {worst[r]}" if best[r] != worst[r] else None for r in rows]
        columns.append(("Possible ranks", "", ranges))
    if reached:
        columns.append(("Level", "", [reached.names[row] for row in rows]))
    for at, criterion in enumerate(scores.audit.index.criteria if full else ()):
        columns.append((criterion.name, "0.000", [scores.criterion_scores[row, at] for row in rows]))
    if any(remarks[row].text for row in rows):
        columns.append(("Remarks", "", [shaded(remarks[row]) for row in rows]))
    headers, formats, entries = zip(*columns, strict=True)
    return sheet.table(headers, zip(*entries, strict=True), formats, freeze=full)


def add_ranking(book: Book, scores: Scores) -> None:
    subtitle = f"Each criterion's column is its own score from 0 to 1. {basis_sentence(scores)}"
    sheet = audit_sheet(book, scores.audit, "Ranking", "Ranking within each year", subtitle)
    ranking_table(sheet, scores, scores.ranking(), full=True)


def add_charts(book: Book, scores: Scores) -> None:
    audit, year = scores.audit, scores.latest_year
    if not (ranked := scores.ranked(year)):
        return
    subtitle = (
        "The charts show the leading plants. The sheet 'Ranking' has all." if len(ranked) > _LINES else ""
    )
    sheet = audit_sheet(book, audit, "Score charts", "Scores by criterion and year", subtitle)
    criteria = [criterion.name for criterion in audit.index.criteria]

    sheet.heading(f"Each criterion's part of the score in {year}")
    rows = ([scores.rows[row].plant, *scores.contributions[row], scores.score[row]] for row in ranked[:_BARS])
    block = sheet.table(["Plant", *criteria, "Score"], rows, ["", *[SCORE] * (len(criteria) + 1)])
    parts = range(1, len(criteria) + 1)
    bars = category_chart("stacked bars", block, 0, parts, f"Score in {year}", "Score (0 to 1)")
    bars.height, bars.y_axis.number_format = 7 + 0.4 * block.rows, "0.0"
    sheet.add_chart(bars)

    shown = ranked[:_LINES]
    plants, series = [scores.rows[row].plant for row in shown], range(1, len(shown) + 1)
    formats = [SCORE] * len(shown)
    if len(criteria) >= 3:
        sheet.new_page()
        sheet.heading(f"Each criterion's own score in {year}")
        profile = zip(criteria, *scores.criterion_scores[shown], strict=True)
        block = sheet.table(["Criterion", *plants], profile, ["", *formats])
        radar = category_chart("radar", block, 0, series, f"Criterion scores in {year} (0 to 1)")
        radar.height, radar.y_axis.number_format = 11, "0.0"
        sheet.add_chart(radar)
    if len(audit.years) > 1:
        sheet.new_page()
        sheet.heading("Score by year")
        trends = np.array([scores.trend(plant) for plant in plants])
        block = sheet.table(["Year", *plants], zip(audit.years, *trends, strict=True), [YEAR, *formats])
        sheet.add_chart(category_chart("lines", block, 0, series, "Score by year", "Score (0 to 1)"))
