"""The weights that the scores will use."""

from PySide6.QtWidgets import QVBoxLayout, QWidget

from gui.widgets.banner import Banner
from gui.widgets.cells import Cell, Value
from gui.widgets.controls import label, split
from gui.widgets.plot import Plot
from gui.widgets.table import Table
from gui.workspaces.judgments.context import View
from gui.workspaces.judgments.marks import badge, percent


class WeightsPage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.warnings, self.table, self.plot, self.method = Banner(), Table(), Plot(), label()
        layout = QVBoxLayout(self)
        layout.addWidget(self.warnings)
        layout.addWidget(split((self.table, 4), (self.plot, 5)), 1)
        layout.addWidget(self.method)

    def display(self, view: View) -> None:
        weighting = view.weighting
        self.warnings.tell((*weighting.problems, *weighting.warnings))
        self.method.setText(weighting.method_text)
        top, *below = weighting.groups
        rows: list[list[Cell | Value]] = []
        for position, part in enumerate(below):
            name = Cell(part.group.name, bold=True, picture=badge(position))
            rows.append([name, None, percent(top.share(position), bold=True)])
            rows += [
                [f"      {item.name}", percent(part.share(at)), percent(weighting.weights.get(item.key))]
                for at, item in enumerate(part.group.items)
            ]
        self.table.fill(("Criterion and indicator", "In criterion", "Global"), rows)

        self.plot.start("Global weight (%)")
        names = [item.name for item in view.index.indicators] if weighting.weights else []
        # The first indicator goes on top, as in the table.
        self.plot.categories(names[::-1], "left")
        place = len(names)
        for number, part in enumerate(below if names else ()):
            sizes = [100 * weighting.weights[key] for key in part.group.keys]
            self.plot.bars([place - 1 - at for at in range(len(sizes))], sizes, which=number, horizontal=True)
            place -= len(sizes)
