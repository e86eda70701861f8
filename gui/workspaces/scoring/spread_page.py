"""Which indicators really part the plants, and which say the same thing twice."""

import numpy as np
from PySide6.QtWidgets import QHeaderView

from engine.audit.scoring.firmness import ALIKE, FEWEST_ALIKE_ROWS, spread_shares, twins
from gui.widgets.controls import label, split
from gui.widgets.table import Table
from gui.workspaces.scoring.bars import NamedBars
from gui.workspaces.scoring.page import Page, View, captioned, number

_BARS = 15


class SpreadPage(Page):
    def __init__(self) -> None:
        super().__init__()
        self.plot, self.shares, self.twins, self.twins_note = NamedBars(), Table(), Table(), label()
        tables = split(
            (self.shares, 1),
            (captioned("Indicators that say the same thing twice", self.twins_note, self.twins), 1),
            vertical=True,
        )
        self.set_content(split((self.plot, 1), (tables, 1)))

    def headline(self, view: View) -> str:
        shares = spread_shares(view.scores, view.year)
        if np.isnan(shares).all():
            return f"There is no spread in {view.year}: that needs two complete rows whose scores differ."
        at = int(np.argmax(shares))
        return (
            f"'{view.scores.indicators[at].name}' parts the plants most in {view.year}: it has "
            f"{view.scores.weights[at]:.0%} of the weight and makes {shares[at]:.0%} of the spread."
        )

    def display(self, view: View) -> None:
        scores, shares = view.scores, spread_shares(view.scores, view.year)
        order = np.lexsort((-scores.weights, -np.nan_to_num(shares)))
        names = [scores.indicators[at].name for at in order]
        weights, shares = scores.weights[order], shares[order]
        self.plot.begin(names[:_BARS], "%")
        self.plot.series("Weight", 100 * weights[:_BARS], 0, shift=-0.19)
        self.plot.series("Share of the spread", 100 * shares[:_BARS], 1, shift=0.19)
        self.shares.fill(
            ("Indicator", "Weight", "Share of spread"),
            [[n, number(w, ".1%"), number(s, ".1%")] for n, w, s in zip(names, weights, shares, strict=True)],
        )

        self.shares.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        pairs = twins(scores)
        note = f"Over all years, these correlate by r = {ALIKE:g} or more, so their weights act as one."
        if len(scores.rows) < FEWEST_ALIKE_ROWS:
            note = f"Telling that takes {FEWEST_ALIKE_ROWS} rows or more."
        elif not pairs:
            note = f"No two indicators correlate by {ALIKE:g} or more."
        self.twins_note.setText(note)
        self.twins.fill(
            ("r", "Joint weight", "Indicators"),
            [
                [number(p.correlation, ".2f"), number(p.weight, ".1%"), f"{p.first} and {p.second}"]
                for p in pairs
            ],
        )
