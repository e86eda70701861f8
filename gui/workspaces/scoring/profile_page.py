"""The chosen plant beside the leaders: by criterion, and over the years."""

from engine.audit.findings import profile_sentence
from gui.widgets.controls import split
from gui.widgets.plot import Plot
from gui.widgets.table import Table
from gui.workspaces.scoring.page import Page, View, number, shortened
from gui.workspaces.scoring.radar import Outline, Radar


class ProfilePage(Page):
    def __init__(self) -> None:
        super().__init__()
        self.radar, self.trend, self.table = Radar(), Plot(), Table()
        self.set_content(split((self.radar, 6), (split((self.trend, 1), (self.table, 1), vertical=True), 5)))

    def headline(self, view: View) -> str:
        return profile_sentence(view.scores, view.row)

    def display(self, view: View) -> None:
        scores, rows, years = view.scores, view.leaders(), view.scores.audit.years
        criteria = [criterion.name for criterion in scores.audit.index.criteria]
        outlines = [Outline(scores.rows[r].plant, scores.criterion_scores[r], r == view.row) for r in rows]
        self.radar.setVisible(len(criteria) >= 3)
        self.radar.display(criteria, outlines)

        self.trend.start("Year", "Score")
        for which, outline in enumerate(outlines):
            trend = scores.trend(outline.name)
            self.trend.line(years, trend, shortened(outline.name), which, width=3 if outline.chosen else 1.3)
            self.trend.points(years, trend, "", which)
        self.trend.whole_numbers(years[:: len(years) // 8 + 1])
        self.trend.item.setXRange(years[0] - 0.3, years[-1] + 0.3, padding=0)

        weights = scores.weights @ scores.membership
        columns = weights, scores.criterion_scores[view.row], scores.year_means(view.year)
        self.table.fill(
            ("Criterion", "Weight", "This plant", "Mean"),
            [
                [name, number(weight, ".1%"), number(own, ".3f", bold=True), number(mean, ".3f")]
                for name, weight, own, mean in zip(criteria, *columns, strict=True)
            ],
        )
