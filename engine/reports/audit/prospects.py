"""What could change the ranking: improvements at the plants, and other weights."""

from collections.abc import Iterator

from engine.audit.findings import firmness_sentence
from engine.audit.scoring.firmness import ALIKE, spread_shares, swaps, twins
from engine.audit.scoring.measures import Effect, effect_of, measures_by_row, openings
from engine.audit.scoring.scores import Scores
from engine.core.text import with_unit
from engine.reports.audit.style import AS_TYPED, GAIN, SCORE, SHARE, YEAR, audit_sheet
from engine.reports.book import Book
from engine.reports.cells import Entry, Styled
from engine.reports.charts import category_chart

_OPENINGS, _TWINS, _FEW = 3, 20, 10
_EFFECT_HEADERS = ("Score now", "Score then", "Gain", "Rank now", "Rank then")
_EFFECT_FORMATS = (SCORE, SCORE, GAIN, "0", "0")


def add_improvement(book: Book, scores: Scores) -> None:
    year = scores.latest_year
    subtitle = "Scores and ranks are on the present scale, with the other plants as they are."
    sheet = audit_sheet(book, scores.audit, "Improvement", "Where the plants can gain", subtitle)
    formats = ("", YEAR, "", AS_TYPED, AS_TYPED, *_EFFECT_FORMATS)
    if rows := list(_measure_rows(scores)):
        sheet.heading("Improvement measures")
        headers = ("Plant", "Year", "Indicator", "Value now", "Value then", *_EFFECT_HEADERS, "Measure")
        sheet.table(headers, rows, formats)
    sheet.heading(f"The {_OPENINGS} indicators where each plant has most to gain")
    gains: list[list[Entry]] = [
        [
            *(scores.rows[row].plant, year, with_unit(opening.indicator.name, opening.indicator.unit)),
            *(float(f"{opening.value:.5g}"), opening.best, *_effect(opening.effect)),
        ]
        for row in scores.ranking(year)
        for opening in openings(scores, row)[:_OPENINGS]
    ]
    sheet.table(("Plant", "Year", "Indicator", "Value now", "Best value", *_EFFECT_HEADERS), gains, formats)


def _measure_rows(scores: Scores) -> Iterator[list[Entry]]:
    for at, measures in measures_by_row(scores.audit).items():
        row = scores.rows[at]
        for measure in measures:
            indicator = scores.audit.index.indicator(measure.indicator)
            yield [
                *(row.plant, row.year, with_unit(indicator.name, indicator.unit)),
                *(row.entry(indicator.key).number, measure.value),
                *(*_effect(effect_of(scores, [measure])), measure.title),
            ]
        if len(measures) > 1:
            together = Styled("All measures together", bold=True)
            yield [row.plant, row.year, together, None, None, *_effect(effect_of(scores, measures)), None]


def _effect(effect: Effect) -> list[float | None]:
    ranks = (effect.rank_before or None, effect.rank_after)
    return [effect.score_before, effect.score_after, effect.gain, *ranks]


def add_firmness(book: Book, scores: Scores) -> None:
    year = scores.latest_year
    if not (found := swaps(scores, year)):
        return
    subtitle = firmness_sentence(scores, year)
    sheet = audit_sheet(book, scores.audit, "Firmness", "How firm the ranking is", subtitle, landscape=False)
    sheet.heading(f"The smallest change of one weight that swaps two neighbours in {year}")
    rows = (
        [
            *(scores.rows[swap.ahead].plant, scores.rows[swap.behind].plant),
            scores.score[swap.ahead] - scores.score[swap.behind],
            *(
                (swap.lever.weight, swap.weight, swap.lever.name)
                if swap.lever
                else (None, None, swap.remedy(scores))
            ),
        ]
        for swap in found
    )
    headers = ("Ahead", "Behind", "Gap in score", "Weight now", "Level at", "Criterion or indicator")
    sheet.table(headers, rows, ("", "", SCORE, "0.00%", "0.00%"))

    if pairs := twins(scores):
        sheet.heading(f"Indicators that say the same thing twice (correlation of {ALIKE:g} or more)")
        if len(pairs) > _TWINS:
            sheet.paragraph(f"The closest {_TWINS} of {len(pairs):,} pairs.")
        alike = ((pair.first, pair.second, pair.correlation, pair.weight) for pair in pairs[:_TWINS])
        sheet.table(("Indicator", "Its twin", "Correlation", "Joint weight"), alike, ("", "", "0.000", SHARE))

    if len(scores.indicators) > _FEW:
        sheet.new_page()
    sheet.heading(f"Each indicator's weight, and its share of the spread of the scores in {year}")
    sheet.paragraph("A share is negative where the plants that lead overall trail on that indicator.")
    shares = zip(
        (item.name for item in scores.indicators), scores.weights, spread_shares(scores, year), strict=True
    )
    block = sheet.table(("Indicator", "Weight", "Share of spread"), shares, ("", SHARE, SHARE))
    chart = category_chart("bars", block, 0, (1, 2), "Weight and share of the spread")
    chart.height = min(chart.height, 16)
    sheet.add_chart(chart)
