"""The list of values that need a second look."""

import numpy as np
from PySide6.QtCore import Signal

from engine.audit.audit import Audit
from engine.audit.scoring.remarks import Gravity, Remark, value_remarks
from gui.widgets.cells import Cell
from gui.widgets.table import Table
from gui.workspaces.indicators.grid import TONES

_MISSING = Remark("The value is missing.", Gravity.NONE)


class ChecksPage(Table):
    """`wanted` carries the row and indicator position of the value that the user opens."""

    wanted = Signal(int, int)

    def __init__(self) -> None:
        super().__init__(whole_rows=True)
        self._places: list[tuple[int, int]] = []
        self.horizontalHeader().setStretchLastSection(True)
        self.activated.connect(lambda index: self.wanted.emit(*self._places[index.row()]))

    def display(self, audit: Audit) -> None:
        remarks, indicators = value_remarks(audit), audit.index.indicators
        missing = [(row, at) for row, at in np.argwhere(np.isnan(audit.values) & audit.applicable).tolist()]
        places = [*sorted(remarks, key=lambda place: (-remarks[place].gravity, place)), *missing]
        self._places = places

        def cell(line: int, column: int) -> Cell | str:
            row, at = places[line]
            remark = remarks.get((row, at), _MISSING)
            finding = Cell(remark.text, None, "Double-click to go to the value.", TONES[remark.gravity])
            return (audit.rows[row].label, indicators[at].name, Cell(audit.values[row, at]), finding)[column]

        if places:
            self.fill_lazily(("Plant and year", "Indicator", "Value", "Finding"), len(places), cell)
        else:
            self.fill(("Finding",), [["No value is missing, implausible, over a limit or off the scale."]])
        self.setEnabled(bool(places))
